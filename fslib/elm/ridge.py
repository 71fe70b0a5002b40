"""Ridge regression on the hidden outputs, plain and with row weights."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from fslib.core.arrays import Floats
from fslib.core.linalg import weighted_gram
from fslib.elm.noise import Noise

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
        shifted = gram.copy()
        shifted.flat[:: size + 1] += penalties[0]
        with suppress(np.linalg.LinAlgError):  # the penalty was lost in rounding
            basis, _ = dtrtri(np.linalg.cholesky(shifted).T, overwrite_c=True)
            return RidgeInverse(np.ascontiguousarray(basis), np.ones((1, size)))
    values, vectors = np.linalg.eigh(gram)
    rounding = _EPS * values[-1] or 1.0
    gains = 1.0 / (np.maximum(values, rounding) + penalties[:, None])
    gains[penalties == 0] *= values > size * rounding
    return RidgeInverse(np.ascontiguousarray(vectors), gains)


def ridge(H: Floats, y: Floats, Cs: Floats, weights: Floats | None = None) -> Floats:
    """For each C, the coefficients that minimise sum weight (y - H coef)^2 + ||coef||^2 / C."""
    if weights is None:
        return invert(H.T @ H, 1.0 / Cs).solve(y @ H)
    return invert(weighted_gram(H, weights), 1.0 / Cs).solve((weights * y) @ H)


_HUGE = 1e3  # so far off that even the ramp's least weight would pull the fit away
WEIGHTINGS: dict[str, Callable[[Floats], Floats]] = {
    "ramp": lambda z: np.where(z < 3.0, np.minimum(2.0 * (3.0 - z), 1.0), 1e-4 * (z < _HUGE)),
    "bisquare": lambda z: (1.0 - np.minimum(z / 4.685, 1.0) ** 2) ** 2,
    "huber": lambda z: 1.345 / np.maximum(z, 1.345),
}


def residual_weights(residuals: Floats, weighting: str, noise: Noise) -> Floats:
    """A weight for each row, from its residual in robust standard deviations."""
    sizes = np.abs(residuals)
    return WEIGHTINGS[weighting](sizes / noise.scale(sizes))


class Reweighting(NamedTuple):
    """Iteratively reweighted least squares (IRLS). ``prior`` holds the user's sample weights."""

    H: Floats
    y: Floats
    prior: Floats | None
    weighting: str
    noise: Noise

    def refit(
        self, coef: Floats, C: float, max_iter: int, tol: float
    ) -> tuple[Floats, Floats, int]:
        """Until no row's weight moves by ``tol``: coefficients, weights and number of refits."""
        H, y, prior = self.H, self.y, self.prior
        weights, n_iter = np.ones(len(y)), 0
        while n_iter < max_iter:
            proposed = residual_weights(y - H @ coef, self.weighting, self.noise)
            if n_iter and np.abs(proposed - weights).max() <= tol:
                break
            weights, n_iter = proposed, n_iter + 1
            (coef,) = ridge(H, y, np.array([C]), weights if prior is None else weights * prior)
        return coef, weights, n_iter
