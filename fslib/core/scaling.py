"""Centres and scales that are never zero; far values; and the step of rounded values."""

import numpy as np

from fslib.core.arrays import Bools, Floats

MAD_OF_NORMAL = 0.6744897501960817
_ROUNDING = 4 * np.finfo(float).eps

# In robust standard deviations. A far value says nothing of its column's scale or smoothness.
# A wild one would cost the other values their digits in a sum of squares.
FAR, WILD = 10.0, 1e4
_GROSS = 20.0  # no real tail thins out so abruptly
_ON_THE_SCALE = 0.7  # of rounded values recur; the rest may be wrong ones, or the tails


def constant_columns(X: Floats) -> Bools:
    """Columns whose values differ by rounding at most."""
    low, high = X.min(axis=0), X.max(axis=0)
    return high - low <= _ROUNDING * np.maximum(np.abs(low), np.abs(high))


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


def ordinary_range(X: Floats, reach: float = FAR) -> tuple[Floats, Floats]:
    """Each column's limits, beyond which a value is far: Hampel's rule, on the distinct values.

    Counting each value once keeps a flag's rare level near, and a code such as 999 far however
    common it is. Gaps are ignored.
    """
    values = np.sort(np.array(X.T, np.float64, order="C", ndmin=2))
    is_repeat = values[:, 1:] - values[:, :-1] <= _ROUNDING * np.abs(values[:, 1:])
    if is_repeat.any():
        values[:, 1:][is_repeat] = np.nan
        values.sort()
    # The places of each sorted line's two middle values. Its NaNs come last.
    middle = np.arange(len(values)), ((values == values).sum(axis=1) - [[1], [0]]) // 2
    centre = values[middle].sum(axis=0) / 2
    spread = np.sort(np.abs(values - centre[:, None]))[middle].sum(axis=0) / 2 / MAD_OF_NORMAL
    centre, spread = centre.reshape(X.shape[1:]), spread.reshape(X.shape[1:])
    return centre - reach * spread, centre + reach * spread


def is_far(x: Floats, reach: float = FAR) -> Bools:
    """Which values lie outside their column's ``ordinary_range``."""
    low, high = ordinary_range(x, reach)
    return (x < low) | (x > high)


def winsorised_mean_and_scale(X: Floats) -> tuple[Floats, Floats]:
    """As ``mean_and_scale``, with the far values that would flatten a column clipped first."""
    return mean_and_scale(X.clip(*ordinary_range(X)))


def gross_values(y: Floats, most: int) -> Bools:
    """Up to ``most`` values that lie 20 times further from the median than all the others."""
    distances = np.abs(y - median(y))
    largest = np.sort(distances)[::-1]
    for count in range(min(most, len(y) // 5), 0, -1):
        if largest[count - 1] > _GROSS * largest[count] > 0:
            return distances > largest[count]
    return np.zeros(len(y), dtype=bool)


def rounding_step(y: Floats) -> float:
    """The step between the values of y, if most of them recur and are evenly spaced; else 0."""
    values, counts = np.unique(y, return_counts=True)
    recurring = counts > 2  # twice may be a copied row
    gaps = np.diff(values[recurring])
    if not len(gaps) or counts[recurring].sum() < _ON_THE_SCALE * len(y):
        return 0.0
    # Each gap counts for the rows on its rarer side, so recurring wrong values have little say.
    gaps = gaps.repeat(np.minimum(counts[recurring][1:], counts[recurring][:-1]))
    step = median(gaps)
    return step if np.mean(np.abs(gaps - step) < step / 4) > 0.5 else 0.0
