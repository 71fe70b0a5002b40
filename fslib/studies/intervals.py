"""Confidence intervals over repeated draws.

They are at 99%, so that a verdict all but never moves between two decided values with the seed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from fslib.display import number

CONFIDENCE = 0.99


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float

    def text(self, digits: int | str = 3) -> str:
        """Such as "0.12 (0.10 to 0.14)"."""
        return "{} ({} to {})".format(*(number(value, digits) for value in self))


def mean_interval(values: ArrayLike) -> Interval:
    """Student's interval of the mean. To compare two methods, give their paired differences."""
    draws = np.asarray(values, dtype=float)
    if len(draws) < 2:
        return Interval(draws.mean(), -np.inf, np.inf)
    reach = stats.t.ppf((1 + CONFIDENCE) / 2, len(draws) - 1) * stats.sem(draws)
    return Interval(draws.mean(), draws.mean() - reach, draws.mean() + reach)


def ratio_interval(ratios: ArrayLike) -> Interval:
    """Student's interval of the geometric mean, for paired ratios such as two methods' errors."""
    return Interval(*np.exp(mean_interval(np.log(np.asarray(ratios, dtype=float)))))


def distance_interval(value: float, values: ArrayLike) -> Interval:
    """How many standard deviations a printed value lies from the mean of our draws."""
    draws = np.asarray(values, dtype=float)
    if len(draws) < 2 or not np.ptp(draws):
        return Interval(np.nan, -np.inf, np.inf)
    distance, _, high = mean_interval((value - draws) / draws.std(ddof=1))
    # The standard deviation is an estimate too, which widens the interval of a large distance.
    reach = (high - distance) * np.sqrt(1 + distance**2 / 2)
    return Interval(distance, distance - reach, distance + reach)


def share_interval(hits: ArrayLike) -> Interval:
    """Clopper and Pearson's exact interval of the share of true values."""
    flags = np.asarray(hits, dtype=bool)
    ends = stats.binomtest(int(flags.sum()), len(flags)).proportion_ci(CONFIDENCE)
    return Interval(flags.mean(), *ends)


def median_interval(values: ArrayLike) -> Interval:
    """The interval of the median between two order statistics, whatever the distribution."""
    padded = np.r_[-np.inf, np.sort(np.asarray(values, dtype=float)), np.inf]
    rank = int(stats.binom.ppf((1 - CONFIDENCE) / 2, len(padded) - 2, 0.5))
    return Interval(float(np.median(padded)), padded[rank], padded[-1 - rank])
