"""PIRLS: penalised iteratively reweighted least squares (Wood, 2017, section 6.1).

REML updates the penalties at each reweighting, which is known as performance iteration.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fslib.basis.families import AnyFamily, Binomial, Gaussian
from fslib.basis.penalised.reml import Problem, Ridge, improve
from fslib.core.arrays import Floats, Ints

_MAX_STEPS, _MOST_HALVINGS = 100, 50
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
    information = np.bincount(block, gram.diagonal()) + 1e-9 * weights.sum()
    # The bounds on each block's variance. At its ``least``, a block counts as zero.
    least, most = 1e-6 / information, np.full(len(information), 1e10 / weights.sum())
    if family.least_noise:
        most = most.clip(max=_MOST_VARIANCE / family.least_noise)
    cases = family.prior.sum() if isinstance(family, Binomial) else len(eta)
    variances = start * cases / repeats / len(information) / information
    for turn in range(_MAX_STEPS):
        residuals = family.residuals(eta)
        shift = residuals.sum() / weights.sum()  # the intercept's step
        problem = _working(columns, family, coef, gram, residuals - shift * weights, weights)
        problem = problem._replace(rows=problem.rows / repeats, noise=problem.noise * repeats)
        if turn == 0:  # a block starts with at least the variance that it would explain alone
            noise = problem.total / problem.rows if problem.rows else problem.noise
            alone = np.bincount(block, (problem.products / information[block]) ** 2) / noise
            variances = np.maximum(variances, alone).clip(least, most)
        ridge = Ridge(problem.on(used), variances)
        ridge, settled = improve(ridge, least, most, steps, _ROUGH if select else _CLOSE)
        step = ridge.coef - coef[used]
        if select and settled and (exact or step @ gram @ step < _NEAR * ridge.noise):
            kept, select = ridge.supported(_LEAST_EVIDENCE), False
            # A dropped block loses its columns, and its variance may not rise again. If all are
            # dropped, one column stays at zero, so that no matrix is empty.
            most = np.where(kept, most, least)
            used = np.flatnonzero(kept[block]) if kept.any() else used[:1]
            ridge = Ridge(problem.on(used), np.minimum(ridge.variances, most))
            ridge, settled = improve(ridge, least, most, steps, _CLOSE)
        variances, alive = ridge.variances, (ridge.variances > least)[block]

        move = np.bincount(used, ridge.coef, len(block)) * alive - coef
        change, penalties = columns.times(move) + (shift - mean @ move), alive / variances[block]
        size = 1.0
        if not exact and np.abs(change).max() > 1:  # the weights change much along the way
            # Halve the step until the penalised deviance rises by no more than the noise.
            allowed = _objective(family, eta, coef, penalties) + ridge.noise
            for size in 0.5 ** np.arange(_MOST_HALVINGS):
                if _objective(family, eta + size * change, coef + size * move, penalties) < allowed:
                    break
        coef, eta = coef + size * move, eta + size * change
        if exact or (settled and weights @ change**2 < _SETTLED * ridge.noise):
            break
        if (latest := family.weights(eta)) is not weights:
            weights, (mean, gram) = latest, columns.gram(latest)
    deviance, edf = family.deviances(eta).sum(), np.bincount(used, ridge.edf, len(block)) * alive
    misfit = float(family.misfit(deviance + penalties @ coef**2)) / repeats
    return Solution(coef * alive, eta, deviance, -misfit - ridge.log_determinant, edf, ridge, used)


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


def _objective(family: AnyFamily, eta: Floats, coef: Floats, penalties: Floats) -> float:
    """The penalised deviance, which may overflow after too long a step."""
    with np.errstate(over="ignore", invalid="ignore"):
        return family.deviances(eta).sum() + penalties @ coef**2
