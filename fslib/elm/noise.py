"""The size of the noise, where tied or exact targets would make a robust estimate collapse."""

from typing import NamedTuple

import numpy as np

from fslib.core.arrays import Bools, Floats
from fslib.core.scaling import median, median_and_scale, rounding_step

MAD_OF_NORMAL = 0.6745  # rounded as in the authors' code, whose weights we match

_SHORT_SCALE = 3  # steps from the median, within which half of a dozen levels lie
_LEAST_NOISE = 0.02  # of the targets' spread: a smaller miss is the model's own, and no outlier


class Noise(NamedTuple):
    """The scale is measured on ``rows`` (None is all), and is never below ``least``."""

    rows: Bools | None = None
    least: float = 0.0

    def scale(self, sizes: Floats) -> float:
        """A robust standard deviation, from the absolute residuals."""
        typical = median(sizes if self.rows is None else sizes[self.rows]) / MAD_OF_NORMAL
        return max(typical, self.least) or np.finfo(float).eps * sizes.max() or 1.0


def noise_of(y: Floats) -> Noise:
    """A fit can pass through a value that many targets share, so those say nothing of the noise."""
    values, counts = np.unique(y, return_counts=True)
    others = y != values[counts.argmax()]
    is_tied = 0.1 <= others.mean() <= 0.75
    least = max(_LEAST_NOISE * median_and_scale(y)[1], rating_step(y) / 2)
    return Noise(others if is_tied else None, least if others.mean() >= 0.1 else 0.0)


def rating_step(y: Floats) -> float:
    """The ``rounding_step`` of a short scale such as 1 to 5, on which a median moves in jumps."""
    step = rounding_step(y)
    is_short = median(np.abs(y - median(y))) <= _SHORT_SCALE * step
    return step if is_short and np.ptp(y) > 1.5 * step else 0.0
