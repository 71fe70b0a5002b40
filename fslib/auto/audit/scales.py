"""What a column shows by itself: the scales on which to model it, its rounding and its limits."""

from typing import NamedTuple

import numpy as np
from scipy import special

from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.scaling import is_far, median_and_scale, rounding_step

POWERS = (1.0, 0.5, 0.0)  # Tukey's ladder: the usual scales of measurements, counts and money
HUGE = 1e24  # stands for infinity, and can still be raised to a power

_STRAIGHT_BELOW = 0.05  # this quantile of the sizes, so that 0 has a place on every scale
_PRECISION = 1e-6  # of a value that is not rounded: finer than any noise, coarser than a float
_LEAST_MASS = 5  # rows that share a value; fewer may do so by chance
_STRAYS = 50  # a limit is this many times commoner than any value beyond it
_PEAK = 5  # a point mass is this many times commoner than its neighbours, as no rating is
_LEAST_PILE = 0.05  # of the rows; a popular price is not worth twice the candidates
_NEAR, _LEAST_INFLATED = 3.0, 0.25  # robust deviations; the share that makes even a far mass real


class Scale:
    """John and Draper's modulus transformation, which is Box-Cox for values of either sign."""

    def __init__(self, values: Floats, power: float) -> None:
        sizes = np.abs(values[values != 0])
        self.power = power
        self.unit = np.quantile(sizes, _STRAIGHT_BELOW) if len(sizes) else 1.0

    def forward(self, y: Floats) -> Floats:
        return np.sign(y) * special.boxcox1p(np.abs(y) / self.unit, self.power)

    def inverse(self, u: Floats) -> Floats:
        size = special.inv_boxcox1p(np.abs(u), self.power).clip(0, HUGE)
        return np.sign(u) * size * self.unit


class Recording(NamedTuple):
    """How a target was written down: rounded to a step, and censored at a floor or a ceiling.

    A recorded value thus stands for a cell of true values: half a step each way or, at a limit,
    everything beyond it. That covers counts, ratings, most zeros and limits of detection. Instead,
    the mode may be a point mass apart from the other values, as in a hurdle model.
    """

    mode: float
    spread: float
    step: float
    floor: float
    ceiling: float
    inflated: bool = False

    def resolution(self, y: Floats) -> Floats:
        """The width of each value's cell, were it not censored."""
        return np.maximum(self.step, _PRECISION * (self.spread + np.abs(y - self.mode)))

    def cells(self, y: Floats) -> Floats:
        """The lower and the upper end of each value's cell, as two rows."""
        half, endless = self.resolution(y) / 2, HUGE * self.spread
        below, above = (np.where(y == limit, endless, half) for limit in (self.floor, self.ceiling))
        return np.array([y - below, y + above])

    def is_censored(self, y: Floats) -> Bools:
        return (y == self.floor) | (y == self.ceiling)

    def is_inflated(self, y: Floats) -> Bools:
        return (y == self.mode) & self.inflated

    def allows(self, y: Floats) -> Bools:
        return (y >= self.floor) & (y <= self.ceiling)

    def record(self, true: Floats) -> Floats:
        """The values as they would be written down."""
        if self.step:
            true = self.mode + self.step * np.round((true - self.mode) / self.step)
        return true.clip(self.floor, self.ceiling)


def recordings(y: Floats) -> list[Recording]:
    """The ways in which y may have been written down: one, or two if it has a point mass."""
    values, counts = np.unique(y, return_counts=True)
    limits = _limit(values, counts, -np.inf), _limit(values[::-1], counts[::-1], np.inf)
    if limits[0] == limits[1]:  # a point mass with values on both sides is no limit
        limits = -np.inf, np.inf
    plain = Recording(values[counts.argmax()], median_and_scale(y)[1], rounding_step(y), *limits)
    peaks = counts / np.maximum(np.r_[1, counts[:-1]], np.r_[counts[1:], 1])
    # A few equal values far from the others are more likely a code for a gap.
    peaks[is_far(values, _NEAR) & (counts < _LEAST_INFLATED * len(y))] = 0
    top = peaks.argmax()
    if peaks[top] <= _PEAK or not _LEAST_PILE * len(y) < counts[top] <= len(y) - _LEAST_MASS:
        return [plain]
    floor, ceiling = np.where(values[[0, -1]] == values[top], values[top], [-np.inf, np.inf])
    return [plain, plain._replace(mode=values[top], floor=floor, ceiling=ceiling, inflated=True)]


def _limit(values: Floats, counts: Ints, otherwise: float) -> float:
    """The point mass at the start of the sorted values, which a few wrong ones may precede."""
    commonest_before = np.r_[0, np.maximum.accumulate(counts)[:-1]]
    is_mass = counts >= np.maximum(_STRAYS * commonest_before, _LEAST_MASS)
    is_mass &= counts.cumsum() - counts < counts  # it outnumbers all that precede it
    found = values[:-1][is_mass[:-1]]
    return found[-1] if len(found) else otherwise
