"""The minimiser of ||y - H coef||_1 + ||coef||^2 / C, by an interior-point method.

The dual problem is to maximise y'u - C ||H'u||^2 / 4 over -1 <= u <= 1. At the optimum, u is the
sign of a row's residual wherever that is not 0. So a row that is clearly above or below the fit
adds a constant to the gradient, however far it lies, and only the others need solving for.
"""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fslib.core.arrays import Floats
from fslib.core.linalg import row_blocks, weighted_gram
from fslib.elm.alm import annealed_alm, typical_size
from fslib.elm.ridge import invert

# Targets are divided by their typical size, so these have no units.
_GAP_PER_ROW = 1e-9
_FAR = 1e3
_WEAK_PENALTY = 1e10  # C x rows x nodes
_MAX_STEPS = 100
_NEARLY = 0.99  # of the way to where the first part or slack would reach 0
_SIDES = np.array([[-1.0], [1.0]])  # how the two slacks move with u
_MOST_COPIED = 0.4  # of the rows of H
_SMALL = 50_000  # entries of H, below which a rough fit saves nothing


class Optimum(NamedTuple):
    """``gap`` bounds how far the objective can lie above the least possible."""

    coef: Floats
    residuals: Floats
    gap: float
    n_iter: int


def exact(H: Floats, y: Floats, C: float) -> Optimum:
    """The optimum at this C.

    Far targets are pulled in to a limit, which grows only if the fit reaches it. That leaves the
    optimum as it is, and keeps their size out of the arithmetic.
    """
    unit = typical_size(y)
    y, C = y / unit, C / unit
    limit, n_iter = _FAR, 0
    while True:
        near = y.clip(-limit, limit)
        coef, dual, steps = _solve_near_rows(H, near, C)
        fit, far = H @ coef, near != y
        n_iter += steps
        if not np.any(fit[far] / near[far] > 0.99):
            break
        limit *= _FAR
    dual[far] = np.sign(y[far])
    size = np.abs(near).sum()
    # When most targets are 0 the optimum often is too, and iterations only come close to it.
    if size <= np.abs(near - fit).sum() + coef @ coef / C:
        coef[:], fit[:] = 0.0, 0.0
    gap = _gap(y - fit, dual, dual @ H, coef, C)
    if not gap <= 1e3 * _GAP_PER_ROW * max(len(y), size):
        warnings.warn(
            f"The duality gap is still {gap * unit:.3g}: C is too large for these hidden outputs "
            "in double precision. Lower C.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return Optimum(coef * unit, (y - fit) * unit, gap * unit, n_iter)


def _solve_near_rows(H: Floats, y: Floats, C: float) -> tuple[Floats, Floats, int]:
    """On a tall H, solve for the rows near a rough fit, and check that no other changed side.

    The idea is Portnoy and Koenker's (1997). Gives the coefficients, u and the number of steps.
    """
    n_rows, n_nodes = H.shape
    count, n_iter = int(np.sqrt(H.size)) + 2 * n_nodes, 0
    if count < _MOST_COPIED * n_rows and H.size > _SMALL:
        (rough,) = annealed_alm(H, y, np.array([C]), steps_per_stage=5)
        residuals = y - H @ rough
        distances, sides = np.abs(residuals), np.copysign(1.0, residuals)
        while count < _MOST_COPIED * n_rows:
            rows = np.sort(np.argpartition(distances, count)[:count])
            dual = sides.copy()
            dual[rows] = 0.0
            coef, solved, steps = _solve_rows(H[rows], y[rows], C, rough, dual @ H)
            n_iter += steps
            crossed = dual * (y - H @ coef) < 0
            if not crossed.any():
                dual[rows] = solved
                return coef, dual, n_iter
            few = crossed.sum() < 0.1 * count
            if few:
                distances[crossed] = -1.0
            count = int(count * (1.25 if few else 2))
    coef, dual, steps = _solve_rows(H, y, C, np.zeros(n_nodes), np.zeros(n_nodes))
    return coef, dual, n_iter + steps


def _solve_rows(
    H: Floats, y: Floats, C: float, start: Floats, offset: Floats
) -> tuple[Floats, Floats, int]:
    """Solve for these rows, given the H'u of all others as ``offset``.

    A weak penalty would be lost in the rounding of H'WH. On the principal axes of H, each entry
    is rounded in proportion to its own size, so H is turned onto them for the while, in place.
    """
    if C * H.size < _WEAK_PENALTY:
        return _interior_point(H, y, C, start, offset)
    _, axes = np.linalg.eigh(H.T @ H)
    _rotate(H, axes)
    coef, dual, n_iter = _interior_point(H, y, C, start @ axes, offset @ axes)
    _rotate(H, axes.T)
    return axes @ coef, dual, n_iter


def _rotate(H: Floats, rotation: Floats) -> None:
    for rows in row_blocks(len(H)):
        H[rows] = H[rows] @ rotation


def _interior_point(
    H: Floats, y: Floats, C: float, start: Floats, offset: Floats
) -> tuple[Floats, Floats, int]:
    """Newton steps until the duality gap closes.

    The two rows of ``parts`` are the residuals' positive and negative parts, and those of
    ``slacks`` are 1 - u and 1 + u. All stay positive while their products are driven to 0.
    """
    coef, penalty, residuals = start.copy(), np.array([2.0 / C]), y - H @ start
    parts = np.maximum([residuals, -residuals], 0.0) + (np.abs(residuals).mean() or 1.0)
    slacks = np.ones_like(parts)
    enough = _GAP_PER_ROW * len(y)
    least, best = np.inf, (start, np.zeros(len(y)))
    for n_iter in range(_MAX_STEPS + 1):
        total = np.vdot(parts, slacks)
        if total < 1e3 * enough or n_iter == _MAX_STEPS:
            dual = (0.5 * (slacks[1] - slacks[0])).clip(-1.0, 1.0)
            gap = _gap(parts[0] - parts[1], dual, dual @ H + offset, coef, C)
            if gap < least:
                least, best = gap, (coef.copy(), dual)
            # At the very end rounding can widen the gap again, so the best point is kept.
            if gap < enough or total < 1e-3 * enough:
                break
        coef += _newton_step(H, penalty, offset - penalty * coef, parts, slacks)
    return *best, n_iter


def _newton_step(
    H: Floats, penalty: Floats, offset: Floats, parts: Floats, slacks: Floats
) -> Floats:
    """Mehrotra's predictor and corrector: move ``parts`` and ``slacks``, and give coef's change.

    ``offset`` is the dual residual from the penalty and the fixed rows.
    """
    ratios = parts / slacks
    weights, dual = 1.0 / (ratios[0] + ratios[1]), 0.5 * (slacks[1] - slacks[0])
    inverse = invert(weighted_gram(H, weights), penalty)

    def towards(products: Floats | float) -> tuple[Floats, Floats, Floats, float]:
        """The changes that bring each part times its slack there, and how far they may go."""
        wanted = products / slacks - parts
        excess = wanted[1] - wanted[0]
        (d_coef,) = inverse.solve((weights * excess + dual) @ H + offset)
        d_slacks = _SIDES * (weights * (excess - H @ d_coef))
        d_parts = wanted - ratios * d_slacks
        fastest_fall = -min((d_parts / parts).min(), (d_slacks / slacks).min())
        return d_coef, d_parts, d_slacks, _NEARLY / max(fastest_fall, _NEARLY)

    # The predictor aims straight at 0. The less it gains, the more the corrector centres.
    _, d_parts, d_slacks, step = towards(0.0)
    now, then = np.vdot(parts, slacks), np.vdot(parts + step * d_parts, slacks + step * d_slacks)
    centre = (then / now) ** 3 * now / parts.size
    d_coef, d_parts, d_slacks, step = towards(centre - d_parts * d_slacks)
    parts += step * d_parts
    slacks += step * d_slacks
    return step * d_coef


def _gap(residuals: Floats, dual: Floats, moment: Floats, coef: Floats, C: float) -> float:
    """The objective minus the dual's, as two sums that cannot cancel; ``moment`` is H'u."""
    imbalance = coef - 0.5 * C * moment
    return float((np.abs(residuals) - dual * residuals).sum() + imbalance @ imbalance / C)
