"""Smoothers that choose their own flexibility: splines, wavelets and MARS."""
