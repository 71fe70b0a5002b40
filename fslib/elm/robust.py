"""What the robust machines share: the size of the noise, gross targets, and suspect rows."""

from typing import NamedTuple

import numpy as np

from fslib.core.arrays import Bools, Floats
from fslib.core.scaling import gross_values, median, median_and_scale, rounding_step
from fslib.elm.base import BaseELM, Rows

_MOST_GROSS = 3  # more rows than this may be a real, rare kind of sample
MAD_OF_NORMAL = 0.6745  # rounded as in the authors' code, whose weights we match

_SHORT_SCALE = 3  # steps from the median, within which half of a dozen levels lie
_LEAST_NOISE = 0.02  # of the targets' spread: a smaller miss is the model's own, and no outlier


class Noise(NamedTuple):
    """The size of the noise, where tied or exact targets would make a robust estimate collapse.

    The scale is measured on ``rows`` (None is all), and is never below ``least``.
    """

    rows: Bools | None = None
    least: float = 0.0

    def scale(self, sizes: Floats) -> float:
        """A robust standard deviation, from the absolute residuals."""
        typical = median(sizes if self.rows is None else sizes[self.rows]) / MAD_OF_NORMAL
        return max(typical, self.least) or np.finfo(float).eps * sizes.max() or 1.0

    def z_scores(self, residuals: Floats) -> Floats:
        """The residuals' sizes, in robust standard deviations."""
        return np.abs(residuals) / self.scale(np.abs(residuals))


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


class RobustELM(BaseELM):
    """A machine whose ``_solve`` keeps the training residuals of the rows that it is given.

    Attributes
    ----------
    residuals_ : ndarray of shape (n_rows,)
        Each training target minus its fit.
    residual_scale_ : float
        A robust standard deviation of the residuals. For ratings it is at least half a step.
    outliers_ : ndarray of shape (n_rows,)
        True for the training rows more than three ``residual_scale_`` from the fit.
    gross_ : ndarray of shape (n_rows,)
        With ``standardize``, up to three targets that lie 20 times further from the median than
        all the others are left out of the fit. This is true for their rows.
    """

    residuals_: Floats

    def _fit(self, data: Rows, Cs: Floats) -> None:
        # A robust loss is not enough for gross targets. On a row with unusual inputs no other row
        # pulls back, and the fit follows the target as far as C allows.
        self.gross_ = np.zeros(len(data.y), dtype=bool)
        self.gross_[data.used] = gross_values(data.y[data.used], _MOST_GROSS * self.standardize)
        self._used = data.used[~self.gross_[data.used]]
        data = data._replace(used=self._used)
        targets = self._targets(data)
        super()._fit(data._replace(y=targets), Cs)
        if len(self._used) < len(data.y) or targets is not data.y:
            self.residuals_ = data.y - self._predict(data.X)

        sizes, noise = np.abs(self.residuals_[self._used]), noise_of(data.y[self._used])
        # An l1 fit passes through some rows exactly. They too say nothing of the noise.
        exact = 1e-6 * self.target_scale_
        telling = (sizes > exact) & (True if noise.rows is None else noise.rows)
        noise = noise._replace(rows=telling if telling.any() else None)
        self.residual_scale_ = max(noise.scale(sizes), exact)
        self.outliers_ = self.gross_ | (np.abs(self.residuals_) > 3.0 * self.residual_scale_)

    def _targets(self, data: Rows) -> Floats:
        """What the machine is fitted to."""
        return data.y
