"""PIRLS: penalised iteratively reweighted least squares (Wood, 2017, section 6.1).

REML updates the penalties at each reweighting, which is known as performance iteration.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fslib.basis.families import AnyFamily, Binomial, Gaussian
from fslib.basis.penalised.reml import Problem, Ridge, improve
from fslib.core.arrays import Floats, Ints

_MAX_STEPS, _HALVINGS = 100, 0.5 ** np.arange(50)
_MOST_VARIANCE = 1e3  # of a block, which separated classes or zeros would raise for ever
_ROUGH, _CLOSE = 0.5, 0.01  # gains not worth a step of REML, before and after terms are dropped
_NEAR, _SETTLED = 10.0, 0.05  # changes in the fit, in units of the noise variance
_LEAST_EVIDENCE = 1.0  # in twice the restricted log-likelihood; a line gains that at |t| = 1.8


class Columns(Protocol):
    """A design matrix Z, and the ``block`` of each column."""

    block: Ints

    def times(self, coef: Floats) -> Floats:
        """Z coef."""

    def products(self, values: Floats) -> Floats:
        """Z'values."""

    def gram(self, weights: Floats) -> tuple[Floats, Floats]:
        """The weighted means of the columns, and Z'WZ about them."""


@dataclass(frozen=True)
class Solution:
    """``eta`` is Z coef plus a constant. ``ridge`` has the ``used`` columns alone."""

    coef: Floats
    eta: Floats
    deviance: float
    evidence: float  # twice the log marginal likelihood (Laplace's approximation), less a constant
    edf: Floats  # of each column
    ridge: Ridge
    used: Ints

    def covariance(self, term: slice) -> Floats:
        """Of a run of coefficients; 0 for those that were dropped."""
        inside = slice(*self.used.searchsorted([term.start, term.stop]))
        whole, own = np.zeros((term.stop - term.start,) * 2), self.used[inside] - term.start
        whole[own[:, None], own] = self.ridge.covariance(inside)
        return whole


def solve(
    columns: Columns,
    family: AnyFamily,
    repeats: float = 1.0,
    select: bool = False,
    start: float = 0.3,
) -> Solution:
    """The coefficients, with a penalty for each block that REML has chosen.

    It takes ``repeats`` rows to count as one. To ``select`` is to drop the blocks with little
    evidence, once the fit is near its end. The search begins where the blocks together vary at
    least ``start`` times as much as the noise.
    """
    block, exact = columns.block, isinstance(family, Gaussian)
    coef, used = np.zeros(len(block)), np.arange(len(block))
    eta = np.full(len(family.y), family.null_eta)
    weights, steps = family.weights(eta), _MAX_STEPS if exact else 2
    mean, gram = columns.gram(weights)
    for turn in range(_MAX_STEPS):
        residuals = family.residuals(eta)
        shift = residuals.sum() / weights.sum()  # the intercept's step
        problem = _working(columns, family, coef, gram, residuals - shift * weights, weights)
        problem = problem._replace(rows=problem.rows / repeats, noise=problem.noise * repeats)
        if turn == 0:
            least, variances, most = _starting_variances(problem, family, weights, start / repeats)
        ridge = Ridge(problem.on(used), variances)
        ridge, settled = improve(ridge, least, most, steps, _ROUGH if select else _CLOSE)
        step = ridge.coef - coef[used]
        if select and settled and (exact or step @ gram @ step < _NEAR * ridge.noise):
            select, (used, most) = False, _supported(ridge, least, most)
            ridge = Ridge(problem.on(used), np.minimum(ridge.variances, most))
            ridge, settled = improve(ridge, least, most, steps, _CLOSE)
        variances, alive = ridge.variances, (ridge.variances > least)[block]

        move = np.bincount(used, ridge.coef, len(block)) * alive - coef
        change, penalties = columns.times(move) + (shift - mean @ move), alive / variances[block]
        size = 1.0
        if not exact and np.abs(change).max() > 1:  # the weights change much along the way
            size = _step_size(family, (eta, change), (coef, move), penalties, ridge.noise)
        coef, eta = coef + size * move, eta + size * change
        if exact or (settled and weights @ change**2 < _SETTLED * ridge.noise):
            break
        if (latest := family.weights(eta)) is not weights:
            weights, (mean, gram) = latest, columns.gram(latest)
    deviance = family.deviances(eta).sum()
    edf = np.where(alive, np.bincount(used, ridge.edf, len(block)), 0.0)
    misfit = float(family.misfit(deviance + penalties @ coef**2)) / repeats
    return Solution(coef * alive, eta, deviance, -misfit - ridge.log_determinant, edf, ridge, used)


def _supported(ridge: Ridge, least: Floats, most: Floats) -> tuple[Ints, Floats]:
    """The columns of the blocks with enough evidence, and bounds that hold the others at zero.

    If all blocks are dropped, one column stays, so that no matrix is empty.
    """
    kept = ridge.supported(_LEAST_EVIDENCE)
    used = np.flatnonzero(kept[ridge.problem.block]) if kept.any() else np.arange(1)
    return used, np.where(kept, most, least)


def _working(
    columns: Columns, family: AnyFamily, coef: Floats, gram: Floats, left: Floats, weights: Floats
) -> Problem:
    """The least-squares problem that stands in for the likelihood, given the centred residuals."""
    score = columns.products(left)
    problem = Problem(gram, gram @ coef + score, columns.block)
    if isinstance(family, Binomial):
        return problem
    pearson = left @ (left / weights)
    if pearson < family.least_noise * len(left):
        return problem._replace(noise=family.least_noise)
    total = float(pearson + coef @ (problem.products + score))
    return problem._replace(total=total, rows=len(left) - 1)


def _starting_variances(
    problem: Problem, family: AnyFamily, weights: Floats, start: float
) -> tuple[Floats, Floats, Floats]:
    """Each block's least, first and greatest variance. At its least, a block counts as zero."""
    block = problem.block
    information = np.bincount(block, problem.gram.diagonal()) + 1e-9 * weights.sum()
    least, most = 1e-6 / information, np.full(len(information), 1e10 / weights.sum())
    if family.least_noise:
        most = most.clip(max=_MOST_VARIANCE / family.least_noise)
    cases = family.prior.sum() if isinstance(family, Binomial) else len(weights)
    # A block starts with at least the variance that it would explain alone.
    noise = problem.total / problem.rows if problem.rows else problem.noise
    alone = np.bincount(block, (problem.products / information[block]) ** 2) / noise
    first = np.maximum(start * cases / len(information) / information, alone)
    return least, first.clip(least, most), most


@np.errstate(over="ignore", invalid="ignore")  # after too long a step
def _step_size(family: AnyFamily, eta: tuple, coef: tuple, ridge: Floats, noise: float) -> float:
    """Halve a step until the penalised deviance rises by no more than the ``noise``.

    ``eta`` and ``coef`` each hold the present values and their whole step.
    """

    def objective(size: float) -> float:
        deviance = family.deviances(eta[0] + size * eta[1]).sum()
        return deviance + ridge @ (coef[0] + size * coef[1]) ** 2

    allowed = objective(0.0) + noise
    return next((size for size in _HALVINGS if objective(size) < allowed), 0.0)
