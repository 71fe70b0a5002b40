"""Smoothers: the later experiments of chapter 5 of The Elements of Statistical Learning."""
