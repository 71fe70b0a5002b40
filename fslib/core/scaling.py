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


def median(values: Floats) -> float:
    """Of a finite vector. NumPy's own selects three values at once, which is much slower."""
    half = len(values) // 2
    parted = np.partition(values, half)
    return float(parted[half] if len(values) % 2 else (parted[:half].max() + parted[half]) / 2)


def median_and_scale(y: Floats) -> tuple[float, float]:
    """The median, and a standard deviation that outliers do not move; 1 for constant values."""
    centre = median(y)
    deviations = np.abs(y - centre)
    typical = median(deviations)
    if typical == 0 and deviations.any():  # most values are tied: measure the others
        typical = float(np.quantile(deviations[deviations > 0], 0.5, method="lower"))
    return centre, typical / MAD_OF_NORMAL or 1.0
