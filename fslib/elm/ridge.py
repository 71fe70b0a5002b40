"""Ridge regression on the hidden outputs, plain and with row weights."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from fslib.core.arrays import Floats
from fslib.core.linalg import weighted_gram

_EPS = np.finfo(float).eps


class RidgeInverse(NamedTuple):
    """(H'H + penalty I)^-1 for each penalty k, as ``basis @ diag(gains[k]) @ basis.T``."""

    basis: Floats
    gains: Floats

    def solve(self, moment: Floats) -> Floats:
        """A row of coefficients for each penalty, given H'y."""
        return (moment @ self.basis * self.gains) @ self.basis.T


def invert(gram: Floats, penalties: Floats) -> RidgeInverse:
    """One factorisation for all penalties. A penalty of 0 gives the pseudo-inverse."""
    size = len(gram)
    if len(penalties) == 1 and penalties[0] > 0:
        shifted = gram + penalties[0] * np.eye(size)
        with suppress(np.linalg.LinAlgError):  # the penalty was lost in rounding
            basis, _ = dtrtri(np.linalg.cholesky(shifted).T, overwrite_c=True)
            return RidgeInverse(basis, np.ones((1, size)))
    values, vectors = np.linalg.eigh(gram)
    rounding = _EPS * values[-1] or 1.0
    gains = 1.0 / (np.maximum(values, rounding) + penalties[:, None])
    gains[penalties == 0] *= values > size * rounding
    return RidgeInverse(vectors, gains)


def ridge(H: Floats, y: Floats, Cs: Floats, weights: Floats | None = None) -> Floats:
    """For each C, the coefficients that minimise sum weight (y - H coef)^2 + ||coef||^2 / C."""
    if weights is None:
        return invert(H.T @ H, 1.0 / Cs).solve(y @ H)
    return invert(weighted_gram(H, weights), 1.0 / Cs).solve((weights * y) @ H)
