"""What the robust machines share: setting gross targets aside, and flagging suspect rows."""

import numpy as np

from fslib.core.arrays import Bools, Floats
from fslib.core.scaling import MAD_OF_NORMAL, gross_values
from fslib.elm.base import BaseELM
from fslib.elm.search import Rows

_MOST_GROSS = 3  # more rows than this may be a real, rare kind of sample


class RobustELM(BaseELM):
    """A machine whose ``_solve`` keeps the training residuals of the rows that it is given.

    Attributes
    ----------
    residuals_ : ndarray of shape (n_rows,)
        Each training target minus its fit.
    residual_scale_ : float
        A robust standard deviation of the residuals.
    outliers_ : ndarray of shape (n_rows,)
        True for the training rows more than three ``residual_scale_`` from the fit.
    gross_ : ndarray of shape (n_rows,)
        With ``standardize``, up to three targets that lie 20 times further from the median than
        all the others are left out of the fit. This is true for their rows.
    """

    residuals_: Floats

    @property
    def residual_scale_(self) -> float:
        """A robust standard deviation of the residuals.

        An l1 fit passes through some rows exactly. They say nothing of the noise and are left out.
        """
        sizes = np.abs(self.residuals_[self._used])
        exact = 1e-6 * self.target_scale_
        return (
            float(np.median(sizes[sizes > exact] if sizes.max() > exact else exact)) / MAD_OF_NORMAL
        )

    @property
    def outliers_(self) -> Bools:
        """True for the training rows more than three ``residual_scale_`` from the fit."""
        return self.gross_ | (np.abs(self.residuals_) > 3.0 * self.residual_scale_)

    def _fit(self, data: Rows, Cs: Floats) -> None:
        # A robust loss is not enough for gross targets. On a row with unusual inputs no other row
        # pulls back, and the fit follows the target as far as C allows.
        self.gross_ = np.zeros(len(data.y), dtype=bool)
        self.gross_[data.used] = gross_values(data.y[data.used], _MOST_GROSS * self.standardize)
        self._used = data.used[~self.gross_[data.used]]
        super()._fit(data._replace(used=self._used), Cs)
        if len(self._used) < len(data.y):
            self.residuals_ = data.y - self._predict(data.X)
