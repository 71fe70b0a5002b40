"""Solvers for ORELM's problem: minimise ||y - H coef||_1 + ||coef||^2 / C."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fslib.core.arrays import Floats
from fslib.elm.hidden import row_blocks
from fslib.elm.kernels import alm_steps
from fslib.elm.ridge import RidgeInverse, invert, normal_equations

_GAP_PER_ROW = 1e-9  # in units of a typical |y|
_MAX_NEWTON_STEPS = 100
_FAR = 1e3  # in units of a typical |y|
_FINE_STAGES, _STEPS_PER_STAGE = 4, 10
_WEAK_PENALTY = 1e10  # of C x rows x nodes


def alm(H: Floats, y: Floats, Cs: Floats, n_iter: int) -> Floats:
    """For each C, the coefficients after ``n_iter`` steps of the paper's method."""
    threshold = 0.5 * float(np.abs(y).sum()) / len(y) or 1.0  # the paper's 1 / mu
    inverse = invert(H.T @ H, 2.0 * threshold / Cs)
    coefs = inverse.solve(y @ H)
    alm_steps(H, y, *inverse, coefs, np.zeros((len(Cs), len(y))), threshold, n_iter - 1)
    return coefs


def annealed_alm(H: Floats, y: Floats, Cs: Floats) -> Floats:
    """For each C, nearly optimal coefficients, however far some targets lie.

    A step moves the fit by about the threshold. So that starts large enough to reach the far
    targets, and halves until it resolves the near ones.
    """
    unit = _typical_size(y)
    first = np.minimum(np.abs(y), 10 * _FAR * unit).mean() or unit
    thresholds = first * 0.5 ** np.arange(np.log2(first / unit) + _FINE_STAGES)
    basis, gains = invert(H.T @ H, np.outer(2.0 * thresholds, 1.0 / Cs).ravel())
    coefs, duals = np.zeros((len(Cs), H.shape[1])), np.zeros((len(Cs), len(y)))
    for threshold, stage in zip(thresholds, np.split(gains, len(thresholds)), strict=True):
        alm_steps(H, y, basis, stage, coefs, duals, threshold, _STEPS_PER_STAGE)
        duals *= 0.5
    return coefs


class Optimum(NamedTuple):
    coef: Floats
    residuals: Floats
    gap: float
    n_iter: int


def exact(H: Floats, y: Floats, C: float) -> Optimum:
    """The minimiser, with a bound on how far its objective can lie above the least possible.

    The optimum depends only on which side of the fit a target lies. So far targets are pulled in
    to a limit, which grows only if the fit reaches it, and their size never enters the arithmetic.
    H may be overwritten.
    """
    unit = _typical_size(y)
    y, C = y / unit, C / unit
    rotation = _decorrelate(H) if C * H.size > _WEAK_PENALTY else None
    limit, n_iter = _FAR, 0
    while True:
        near = y.clip(-limit, limit)
        coef, dual, steps = _interior_point(H, near, C)
        n_iter += steps
        far = np.flatnonzero(near != y)
        if np.all(H[far] @ coef / near[far] < 0.99):
            break
        limit *= _FAR
    dual[far] = np.sign(y[far])
    # When most targets are 0, the optimum often is too, and iterations only come close to it.
    if np.abs(near).sum() <= np.abs(near - H @ coef).sum() + coef @ coef / C:
        coef = np.zeros_like(coef)
    residuals = y - H @ coef
    gap = _gap(residuals, dual, dual @ H, coef, C)
    if not gap <= 1e3 * _GAP_PER_ROW * max(len(y), np.abs(near).sum()):
        warnings.warn(
            f"The duality gap is still {gap * unit:.3g}: C is too large for these hidden outputs "
            "in double precision. Lower C.",
            ConvergenceWarning,
            stacklevel=2,
        )
    coef = coef if rotation is None else rotation @ coef
    return Optimum(coef * unit, residuals * unit, gap * unit, n_iter)


def _decorrelate(H: Floats) -> Floats:
    """Rotate H in place onto its principal axes, which leaves the problem as it is.

    Rounding then perturbs each entry of H'WH in proportion to its own size, and so no longer
    swamps a weak penalty.
    """
    _, rotation = np.linalg.eigh(H.T @ H)
    for rows in row_blocks(len(H)):
        H[rows] = H[rows] @ rotation
    return rotation


def _typical_size(y: Floats) -> float:
    sizes = np.abs(y[y != 0])
    middle = (len(sizes) - 1) // 2
    return float(np.partition(sizes, middle)[middle]) if len(sizes) else 1.0


def _gap(residuals: Floats, dual: Floats, pull: Floats, coef: Floats, C: float) -> float:
    """The objective minus the dual's y'u - C ||H'u||^2 / 4, as two sums that cannot cancel."""
    imbalance = coef - 0.5 * C * pull
    return float((np.abs(residuals) - dual * residuals).sum() + imbalance @ imbalance / C)


def _interior_point(H: Floats, y: Floats, C: float) -> tuple[Floats, Floats, int]:
    """Mehrotra's predictor and corrector: the coefficients, the dual vector u, and the steps.

    The two rows of ``parts`` are the residuals' positive and negative parts, and those of
    ``slacks`` are 1 - u and 1 + u. All stay positive while their products are driven to 0.
    """
    coef, penalty = np.zeros(H.shape[1]), np.array([2.0 / C])
    parts = np.maximum([y, -y], 0.0) + (np.abs(y).mean() or 1.0)
    slacks = np.ones_like(parts)
    enough = _GAP_PER_ROW * len(y)
    for n_iter in range(_MAX_NEWTON_STEPS + 1):
        dual, residuals = 0.5 * (slacks[1] - slacks[0]), parts[0] - parts[1]
        products = parts * slacks
        total = products.sum()
        if n_iter == _MAX_NEWTON_STEPS or total < 1e-4 * enough:
            break
        if total < enough and _gap(residuals, dual, dual @ H, coef, C) < enough:
            break
        ratios = parts / slacks
        weights = 1.0 / (ratios[0] + ratios[1])
        gram, moment = normal_equations(H, weights, weights * residuals + dual)
        newton = _Newton(H, invert(gram, penalty), weights, ratios, parts, slacks)

        _, d_parts, d_slacks, reach = newton.direction(moment - penalty * coef, -parts)
        step = min(1.0, reach)
        shrinkage = np.vdot(parts + step * d_parts, slacks + step * d_slacks) / total
        goal = (shrinkage**3 * total / parts.size - d_parts * d_slacks) / slacks - parts

        moment = (weights * (goal[1] - goal[0]) + dual) @ H
        d_coef, d_parts, d_slacks, reach = newton.direction(moment - penalty * coef, goal)
        step = min(1.0, 0.99 * reach)
        coef += step * d_coef
        parts += step * d_parts
        slacks += step * d_slacks
    return coef, dual.clip(-1.0, 1.0), n_iter


class _Newton(NamedTuple):
    """The optimality conditions, linearised at one point and factorised once."""

    H: Floats
    inverse: RidgeInverse
    weights: Floats
    ratios: Floats
    parts: Floats
    slacks: Floats

    def direction(self, moment: Floats, goal: Floats) -> tuple[Floats, Floats, Floats, float]:
        """The changes to coef, parts and slacks, and the step at which one of them hits 0."""
        (d_coef,) = self.inverse.solve(moment)
        d_dual = self.weights * (goal[1] - goal[0] - self.H @ d_coef)
        d_slacks = np.array([-d_dual, d_dual])
        d_parts = goal - self.ratios * d_slacks
        fastest_fall = -min((d_parts / self.parts).min(), (d_slacks / self.slacks).min())
        return d_coef, d_parts, d_slacks, 1.0 / max(fastest_fall, 0.5)
