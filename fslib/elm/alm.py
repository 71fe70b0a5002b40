"""The augmented Lagrangian method for ||y - H coef||_1 + ||coef||^2 / C, at many C at once."""

import numpy as np

from fslib.core.arrays import Floats
from fslib.elm.kernels import alm_steps
from fslib.elm.ridge import invert

_FURTHEST = 1e4  # in units of a typical |y|
_FINE_STAGES = 4


def alm(H: Floats, y: Floats, Cs: Floats, n_iter: int) -> Floats:
    """For each C, the coefficients after ``n_iter`` steps of the paper's method."""
    threshold = 0.5 * float(np.abs(y).sum()) / len(y) or 1.0  # the paper's 1 / mu
    inverse = invert(H.T @ H, 2.0 * threshold / Cs)
    coefs = inverse.solve(y @ H)
    alm_steps(H, y, *inverse, coefs, np.zeros((len(Cs), len(y))), threshold, n_iter - 1)
    return coefs


def annealed_alm(H: Floats, y: Floats, Cs: Floats, steps_per_stage: int = 10) -> Floats:
    """For each C, nearly optimal coefficients, however far some targets lie.

    The fit starts from zero, and a step moves it by about the threshold. So that starts large
    enough to reach the far targets, and halves until it resolves the near ones.
    """
    unit = typical_size(y)
    first = max(np.minimum(np.abs(y), _FURTHEST * unit).mean(), unit)
    thresholds = first * 0.5 ** np.arange(round(np.log2(first / unit)) + _FINE_STAGES)
    basis, gains = invert(H.T @ H, np.outer(2.0 * thresholds, 1.0 / Cs).ravel())
    coefs, duals = np.zeros((len(Cs), H.shape[1])), np.zeros((len(Cs), len(y)))
    for threshold, stage in zip(thresholds, np.split(gains, len(thresholds)), strict=True):
        alm_steps(H, y, basis, stage, coefs, duals, threshold, steps_per_stage)
        duals *= 0.5
    return coefs


def typical_size(y: Floats) -> float:
    """The lower median of the sizes that are not 0."""
    sizes = np.abs(y[y != 0])
    middle = (len(sizes) - 1) // 2
    return float(np.partition(sizes, middle)[middle]) if len(sizes) else 1.0


def absolute_weighted(H: Floats, y: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """The rows for a weighted absolute loss: w |y - H coef| is |w y - w H coef|."""
    return (H, y) if weights is None else (H * weights[:, None], y * weights)
