"""Smoothers that choose their own flexibility: splines, wavelets and MARS."""

from fslib.basis.smoothers.logistic import LogisticSmoothingSpline
from fslib.basis.smoothers.mars import MARS
from fslib.basis.smoothers.spline import SmoothingSpline
from fslib.basis.smoothers.thin_plate import ThinPlateSpline
from fslib.basis.smoothers.wavelet import WaveletShrinkage

__all__ = [
    "MARS",
    "LogisticSmoothingSpline",
    "SmoothingSpline",
    "ThinPlateSpline",
    "WaveletShrinkage",
]
