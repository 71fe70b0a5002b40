"""Centres and scales that are never zero."""

import numpy as np

from fslib.core.arrays import Bools, Floats

MAD_OF_NORMAL = 0.6744897501960817

_SUSPECT, _WILD = 4.0, 10.0  # in standard deviations: plain, and robust
_GROSS = 20.0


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


def winsorised_mean_and_scale(X: Floats) -> tuple[Floats, Floats]:
    """As ``mean_and_scale``, with the wild values that would flatten a column clipped first."""
    mean, scale = mean_and_scale(X)
    reach = np.maximum(X.max(axis=0) - mean, mean - X.min(axis=0))
    for j in np.flatnonzero(reach > _SUSPECT * scale):
        centre, spread = median_and_scale(X[:, j])
        clipped = X[:, j].clip(centre - _WILD * spread, centre + _WILD * spread)
        mean[j], scale[j] = clipped.mean(), clipped.std(ddof=1)
    return mean, scale


def gross_values(y: Floats, most: int) -> Bools:
    """Up to ``most`` values that lie 20 times further from the median than all the others."""
    distances = np.abs(y - median(y))
    largest = np.sort(distances)[::-1]
    for count in range(min(most, len(y) // 5), 0, -1):
        if largest[count - 1] > _GROSS * largest[count] > 0:
            return distances > largest[count]
    return np.zeros(len(y), dtype=bool)
