"""Wavelength selection for PLS calibrations: Random Frog and its usual rivals."""

from fslib.frog.comparisons import CARS, MCUVE, IntervalPLS
from fslib.frog.pls import PLSCV
from fslib.frog.random_frog import IntervalRandomFrog, RandomFrog
from fslib.frog.splits import KennardStone
from fslib.frog.validation import nested_error, prediction_statistics

__all__ = [
    "CARS",
    "MCUVE",
    "PLSCV",
    "IntervalPLS",
    "IntervalRandomFrog",
    "KennardStone",
    "RandomFrog",
    "nested_error",
    "prediction_statistics",
]
