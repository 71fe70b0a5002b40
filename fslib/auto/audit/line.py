"""The rows that a straight line rejects, even if they would pull an ordinary fit to themselves."""

import numpy as np
from scipy import special

from fslib.auto.audit.machine import TINY
from fslib.core.arrays import Bools, Floats
from fslib.core.scaling import MAD_OF_NORMAL, median

# The search is as in Rousseeuw and Van Driessen (2006), but shorter, since the tests refine it.
_STARTS, _SEARCHED_ROWS, _STEPS = 100, 200, 5
_JITTER = 1e-6  # a penalty, for the starts whose rows do not determine a line
_CUTOFF = 2.5  # robust standard deviations, as in Rousseeuw and Leroy (1987)
# With Bonferroni's correction. Trimming flatters the line, so its worst row must fail by far.
_EACH_LEVEL, _WORST_LEVEL = 0.1, 0.01


def rejected_rows(A: Floats, u: Floats, seed: int) -> Bools:
    """Least trimmed squares sets rows aside; then each returns, unless a t test rejects it."""
    n, p = A.shape
    misses = u - A @ _least_trimmed_squares(A, u, np.random.default_rng(seed))
    small_sample = 1 + 5 / (n - p)  # Rousseeuw and Leroy's correction of the scale
    kept = np.abs(misses) <= _CUTOFF * small_sample * median(np.abs(misses)) / MAD_OF_NORMAL
    while not kept.all():
        inverse, freedom = np.linalg.pinv(A[kept].T @ A[kept]), kept.sum() - p
        misses = u - A @ inverse @ (u[kept] @ A[kept])
        variances = misses[kept] @ misses[kept] / freedom * (1 + (A @ inverse * A).sum(axis=1))
        chances = 2 * n * special.stdtr(freedom, -np.abs(misses) / np.sqrt(variances + TINY))
        if chances[~kept].max() < _EACH_LEVEL:
            return ~kept & (chances[~kept].min() < _WORST_LEVEL)
        kept |= chances >= _EACH_LEVEL
    return ~kept


def _least_trimmed_squares(A: Floats, u: Floats, rng: np.random.Generator) -> Floats:
    """From each start, a line through p random rows, refit to the half that fits best."""
    rows = rng.permutation(len(u))[:_SEARCHED_ROWS]
    A, u = A[rows], u[rows]
    n, p = A.shape
    half = (n + p + 1) // 2
    chosen = rng.random((_STARTS, n)).argsort(axis=1)[:, :p]
    for _ in range(_STEPS):
        parts = A[chosen]
        grams = parts.mT @ parts + _JITTER * np.eye(p)
        coefs = np.linalg.solve(grams, parts.mT @ u[chosen, None])[..., 0]
        squares = (u - coefs @ A.T) ** 2
        chosen = squares.argpartition(half - 1, axis=1)[:, :half]
    return coefs[np.take_along_axis(squares, chosen, axis=1).sum(axis=1).argmin()]
