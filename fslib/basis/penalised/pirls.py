"""PIRLS: penalised iteratively reweighted least squares (Wood, 2017, section 6.1).

REML updates the penalties at each reweighting, which is known as performance iteration.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fslib.basis.families import AnyFamily, Binomial, Gaussian
from fslib.basis.penalised.reml import Problem, Ridge, improve
from fslib.core.arrays import Floats, Ints

_MAX_STEPS = 100
_MOST_VARIANCE = 1e3  # of a block, which separated classes or zeros would raise for ever
_ROUGH, _CLOSE = 0.5, 0.01  # gains not worth a step of REML, before and after terms are dropped
_NEAR, _SETTLED = 10.0, 0.05  # changes in the fit, in units of the noise variance
_LEAST_EVIDENCE = 2.0  # in twice the log-likelihood: what AIC asks of one more parameter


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
    edf: Floats  # of each column
    ridge: Ridge
    used: Ints

    def covariance(self, term: slice) -> Floats:
        start, stop = self.used.searchsorted([term.start, term.stop])
        if start == stop:
            return np.zeros((term.stop - term.start,) * 2)
        return self.ridge.covariance(slice(start, stop))

    def evidence(self, family: AnyFamily) -> float:
        """Twice the log of the marginal likelihood, by Laplace's approximation, less a constant."""
        penalty = self.coef[self.used] ** 2 @ (1 / self.ridge.variances[self.ridge.problem.block])
        return -float(family.misfit(self.deviance + penalty)) - self.ridge.log_determinant


def solve(
    columns: Columns, family: AnyFamily, terms: Sequence[slice] = (), start: float = 0.3
) -> Solution:
    """The coefficients, with a penalty for each block that REML has chosen.

    Those of ``terms``, which are runs of columns, that have little evidence are left out. The
    search begins where the blocks together vary at least ``start`` times as much as the noise.
    """
    block, cases, exact = columns.block, len(family.y), isinstance(family, Gaussian)
    coef, eta, used = np.zeros(len(block)), np.full(cases, family.null_eta), np.arange(len(block))
    weights, steps = family.weights(eta), _MAX_STEPS if exact else 2
    mean, gram = columns.gram(weights)
    information = np.bincount(block, gram.diagonal()) + 1e-9 * weights.sum()
    least, most = 1e-6 / information, np.full(len(information), 1e10 / weights.sum())
    if isinstance(family, Binomial):
        most, cases = most.clip(max=_MOST_VARIANCE), family.prior.sum()
    elif family.least_noise:
        most = most.clip(max=_MOST_VARIANCE / family.least_noise)
    variances = start * cases / len(information) / information
    for turn in range(_MAX_STEPS):
        residuals = family.residuals(eta)
        shift = residuals.sum() / weights.sum()
        problem = _working(columns, family, coef, gram, residuals - shift * weights, weights)
        if turn == 0:  # a block starts with at least the variance that it would explain alone
            noise = problem.total / problem.rows if problem.rows else problem.noise
            alone = np.bincount(block, (problem.products / information[block]) ** 2) / noise
            variances = np.maximum(variances, alone).clip(least, most)
        ridge = Ridge(problem.on(used), variances)
        ridge, settled = improve(ridge, least, most, steps, _ROUGH if terms else _CLOSE)
        if terms and settled and (exact or _square(ridge.coef - coef, gram) < _NEAR * ridge.noise):
            for index in ridge.weak(terms, _LEAST_EVIDENCE):
                most[block[terms[index]]] = least[block[terms[index]]]
            # If every term goes, one column stays, held at zero, so that no matrix is empty.
            used = np.flatnonzero((most > least)[block]) if any(most > least) else used[:1]
            terms = ()
            if len(used) < len(block) or any(ridge.variances > most):
                ridge = Ridge(problem.on(used), np.minimum(ridge.variances, most))
            ridge, settled = improve(ridge, least, most, steps, _CLOSE)
        variances, alive = ridge.variances, (ridge.variances > least)[block]

        move = np.bincount(used, ridge.coef, len(block)) * alive - coef
        change = columns.times(move) + (shift - mean @ move)
        size = 1.0
        if not exact and np.abs(change).max() > 1:  # the weights change much along the way
            penalties = alive / variances[block]
            size = _safe_size(family, eta, change, coef, move, penalties, ridge.noise)
        coef, eta = coef + size * move, eta + size * change
        if exact or (settled and weights @ change**2 < _SETTLED * ridge.noise):
            break
        if (latest := family.weights(eta)) is not weights:
            weights, (mean, gram) = latest, columns.gram(latest)
    edf = np.bincount(used, ridge.edf, len(block)) * alive
    return Solution(coef * alive, eta, family.deviances(eta).sum(), edf, ridge, used)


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


def _square(move: Floats, gram: Floats) -> float:
    return float(move @ gram @ move)


def _safe_size(
    family: AnyFamily,
    eta: Floats,
    change: Floats,
    coef: Floats,
    move: Floats,
    penalties: Floats,
    slack: float,
) -> float:
    """The longest step, halving from 1, that raises the penalised deviance by at most ``slack``."""

    def objective(size: float) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            deviance = family.deviances(eta + size * change).sum()
        return deviance + penalties @ (coef + size * move) ** 2

    allowed = objective(0.0) + slack
    return next((size for size in 0.5 ** np.arange(30) if objective(size) <= allowed), 0.0)
