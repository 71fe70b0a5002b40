"""What real readings do that misleads a smoother: they stray, are rounded, and are copied."""

import numpy as np
import pandas as pd

from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.scaling import median, median_and_scale

_LONELY = 3  # robust standard deviations to the nearest other row
_WIDE = 10  # the same from the median, beyond which a value says nothing about its column's scale
_TELLING = 0.75  # the share of rows that x or y alone identifies, from which twins are copies
_FEWEST_DISTINCT = 10  # rows that must remain to choose a penalty by


def centre_and_spread(x: Floats) -> tuple[float, float]:
    """The mean and standard deviation without the far values.

    Far is judged among the distinct values, so that a code such as 999 is far however common.
    """
    centre, scale = median_and_scale(np.unique(x))
    near = x[np.abs(x - centre) <= _WIDE * scale]
    if np.ptp(near) <= 1e-14 * abs(centre):  # one level, written with different rounding errors
        near = x
    return float(near.mean()), float(near.std(ddof=1))


def isolated(x: Floats) -> Bools:
    """Which of the sorted x have no neighbour near, so that the others cannot predict them."""
    gaps = np.diff(x, prepend=-np.inf, append=np.inf)
    return np.minimum(gaps[:-1], gaps[1:]) > _LONELY * centre_and_spread(x)[1]


def merge_copies(places: Ints, y: Floats, weights: Floats) -> Floats:
    """The weights, with those of a row's copies moved to the row. ``places`` numbers the inputs.

    Cross-validation would reward a curve for predicting a row from its own copy. Where both
    the inputs and y are coarse, equal rows are chance, and stay apart.
    """
    if places.max() + 1 == len(y):
        return weights
    values = pd.factorize(y)[0]
    pairs = pd.factorize(places * len(y) + values)[0]
    twins, same_place, same_y = (np.bincount(codes)[codes] for codes in (pairs, places, values))
    telling = (twins == same_place) | (twins == same_y)
    if telling.mean() < _TELLING or pairs.max() + 1 < _FEWEST_DISTINCT:
        return weights
    is_first = np.diff(np.maximum.accumulate(pairs), prepend=-1) > 0
    return np.where(telling, is_first * np.bincount(pairs, weights)[pairs], weights)


def rounding_step(y: Floats) -> float:
    """The step between the values of y, if they are evenly spaced and each recurs; else 0."""
    gaps = np.diff(np.unique(y))
    if not 0 < 4 * len(gaps) < len(y):
        return 0.0
    step = median(gaps)
    return step if np.mean(np.abs(gaps - step) < step / 4) > 0.5 else 0.0


def rounding_variance(y: Floats) -> float:
    """The variance that rounding has added to a smooth signal that crosses several steps."""
    step = rounding_step(y)
    crosses = step and np.ptp(y) > 1.5 * step and np.mean(y == median(y)) < 0.8
    return step**2 / 12 if crosses else 0.0
