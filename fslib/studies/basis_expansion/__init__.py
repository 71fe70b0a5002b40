"""Spline bases and the heart-disease model of The Elements of Statistical Learning, chapter 5."""
