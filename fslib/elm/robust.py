"""What the robust machines share: setting gross targets aside, and flagging suspect rows."""

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.scaling import gross_values
from fslib.elm.base import BaseELM
from fslib.elm.noise import noise_of
from fslib.elm.search import Rows

_MOST_GROSS = 3  # more rows than this may be a real, rare kind of sample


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
