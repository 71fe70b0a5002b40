"""Centres and scales that are never zero."""

import numpy as np

from fslib.core.arrays import Bools, Floats

MAD_OF_NORMAL = 0.6744897501960817


def constant_columns(X: Floats) -> Bools:
    """Columns whose values differ by rounding at most."""
    low, high = X.min(axis=0), X.max(axis=0)
    return high - low <= 4 * np.finfo(float).eps * np.maximum(np.abs(low), np.abs(high))


def mean_and_scale(X: Floats, ddof: int = 1) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation.

    A constant column gets an infinite scale, so that ``(X - mean) / scale`` is exactly 0 there,
    for new rows too.
    """
    return X.mean(axis=0), np.where(constant_columns(X), np.inf, X.std(axis=0, ddof=ddof))


def median_and_scale(y: Floats) -> tuple[float, float]:
    """The median, and a standard deviation that outliers do not move; 1 for constant values."""
    median = float(np.median(y))
    deviations = np.abs(y - median)
    typical = np.median(deviations)
    if typical == 0 and deviations.any():  # most values are tied: measure the others
        typical = np.quantile(deviations[deviations > 0], 0.5, method="lower")
    return median, float(typical / MAD_OF_NORMAL) or 1.0
