"""The augmented Lagrangian method for ||y - H coef||_1 + ||coef||^2 / C, at many C at once."""

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.linalg import row_blocks
from fslib.elm.ridge import RidgeInverse, invert

_FURTHEST = 1e4  # in units of a typical |y|
_FINE_STAGES = 4  # halvings of the threshold below a typical |y|


def alm(H: Floats, y: Floats, Cs: Floats, n_iter: int) -> Floats:
    """For each C, the coefficients after ``n_iter`` steps of the paper's method."""
    threshold = 0.5 * float(np.abs(y).sum()) / len(y) or 1.0  # the paper's 1 / mu
    inverse = invert(H.T @ H, 2.0 * threshold / Cs)
    coefs, duals = inverse.solve(y @ H), np.zeros((len(Cs), len(y)))
    for _ in range(n_iter - 1):
        coefs = inverse.solve(_step(H, y, coefs, duals, threshold))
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
        for _ in range(steps_per_stage):
            coefs = RidgeInverse(basis, stage).solve(_step(H, y, coefs, duals, threshold))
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


def _step(H: Floats, y: Floats, coefs: Floats, duals: Floats, threshold: float) -> Floats:
    """Advance the ``duals`` in place, and give H' times the targets of the next ridge fit.

    Each array has a line for each C. A dual is the paper's lambda / mu. The paper's error e cancels
    out of the next targets, y - e + lambda / mu, so y enters only through a clipped residual. A
    step reads H once, a block at a time: memory, not arithmetic, limits its speed.
    """
    moments = np.zeros(coefs.shape)
    for rows in row_blocks(len(y)):
        shifted = coefs @ H[rows].T - duals[:, rows]
        duals[:, rows] = new = (y[rows] - shifted).clip(-threshold, threshold)
        moments += (shifted + 2.0 * new) @ H[rows]
    return moments
