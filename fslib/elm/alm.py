"""The augmented Lagrangian method for ||y - H coef||_1 + ||coef||^2 / C, at many C at once."""

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.jit import kernel
from fslib.elm.ridge import invert

_FURTHEST = 1e4  # in units of a typical |y|
_FINE_STAGES = 4  # halvings of the threshold below a typical |y|
_BLOCK_ROWS = 128


def alm(H: Floats, y: Floats, Cs: Floats, n_iter: int) -> Floats:
    """For each C, the coefficients after ``n_iter`` steps of the paper's method."""
    threshold = 0.5 * float(np.abs(y).sum()) / len(y) or 1.0  # the paper's 1 / mu
    inverse = invert(H.T @ H, 2.0 * threshold / Cs)
    coefs = inverse.solve(y @ H)
    _steps(H, y, tuple(inverse), (coefs, np.zeros((len(Cs), len(y)))), threshold, n_iter - 1)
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
        _steps(H, y, (basis, stage), (coefs, duals), threshold, steps_per_stage)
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


@kernel()
def _steps(
    H: Floats, y: Floats, inverse: tuple, state: tuple, threshold: float, n_steps: int
) -> None:
    """Advance the ``state`` in place: coefs (values of C x nodes) and duals (values of C x rows).

    A dual is the paper's lambda / mu. The paper's error e cancels out of the next targets,
    y - e + lambda / mu, so y enters only through a clipped residual. A step reads H once, a
    block at a time: memory, not arithmetic, limits its speed.
    """
    (basis, gains), (coefs, duals) = inverse, state
    for _ in range(n_steps):
        moments = np.zeros(coefs.shape)
        for start in range(0, len(y), _BLOCK_ROWS):
            block = H[start : start + _BLOCK_ROWS]
            targets = np.dot(coefs, block.T)
            for k in range(len(coefs)):
                for i in range(len(block)):
                    fit, old = targets[k, i], duals[k, start + i]
                    new = min(max(y[start + i] - fit + old, -threshold), threshold)
                    duals[k, start + i], targets[k, i] = new, fit + 2.0 * new - old
            moments += np.dot(targets, block)
        rotated = np.dot(moments, basis)
        for k in range(len(coefs)):
            for j in range(len(basis)):
                rotated[k, j] *= gains[k, j]
        np.dot(rotated, basis.T, coefs)
