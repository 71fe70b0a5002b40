"""What the robust machines share: setting gross targets aside, and flagging suspect rows."""

import numpy as np

from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.scaling import MAD_OF_NORMAL
from fslib.elm.base import BaseELM

_MOST_GROSS = 3  # more rows than this may be a real, rare kind of sample
_VOID = 20.0


class RobustELM(BaseELM):
    """A machine whose ``_solve`` keeps the training residuals."""

    residuals_: Floats

    @property
    def residual_scale_(self) -> float:
        """A robust standard deviation of the residuals.

        An l1 fit passes through some rows exactly. They say nothing of the noise and are left out.
        """
        sizes = np.abs(self.residuals_[~self.gross_])
        exact = 1e-6 * self.target_scale_
        return (
            float(np.median(sizes[sizes > exact] if sizes.max() > exact else exact)) / MAD_OF_NORMAL
        )

    @property
    def outliers_(self) -> Bools:
        """True for the training rows more than three ``residual_scale_`` from the fit."""
        return self.gross_ | (np.abs(self.residuals_) > 3.0 * self.residual_scale_)

    def _fit(self, X: Floats, y: Floats, groups: Ints | None, Cs: Floats) -> None:
        self.gross_ = gross_targets(y) if self.standardize else np.zeros(len(y), dtype=bool)
        if not self.gross_.any():
            super()._fit(X, y, groups, Cs)
            return
        kept = ~self.gross_
        super()._fit(X[kept], y[kept], None if groups is None else groups[kept], Cs)
        self.residuals_ = y - self._predict(X)


def gross_targets(y: Floats) -> Bools:
    """Up to three targets that lie 20 times further from the median than all the others.

    A robust loss is not enough for these. On a row with unusual inputs, no other row pulls back,
    and the fit follows the target as far as C allows.
    """
    distances = np.abs(y - np.median(y))
    largest = np.sort(distances)[::-1]
    for count in range(min(_MOST_GROSS, len(y) // 5), 0, -1):
        if largest[count - 1] > _VOID * largest[count] > 0:
            return distances > largest[count]
    return np.zeros(len(y), dtype=bool)
