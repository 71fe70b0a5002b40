"""Penalised likelihood: reweighted least squares, with steps of REML at each reweighting."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fslib.basis.families import AnyFamily, Binomial, Gaussian
from fslib.basis.reml import Problem, Ridge, improve
from fslib.core.arrays import Bools, Floats, Ints

_MAX_STEPS = 100
_MOST_VARIANCE = 1e3  # of a block, which separated classes or zeros would raise for ever
_SETTLED, _NEARLY_SETTLED = 0.05, 10.0  # changes in the fit, in units of the noise variance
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
    """``eta`` is Z coef plus a constant. Blocks that are not ``alive`` have shrunk to nothing."""

    coef: Floats
    eta: Floats
    deviance: float
    ridge: Ridge
    alive: Bools

    def evidence(self, family: AnyFamily) -> float:
        """Twice the log of the marginal likelihood, by Laplace's approximation, less a constant."""
        penalty = self.coef**2 @ (1 / self.ridge.variances[self.ridge.problem.block])
        misfit = family.misfit(self.deviance + penalty)
        return -float(misfit) - self.ridge.log_determinant


def solve(
    columns: Columns, family: AnyFamily, terms: Sequence[slice] = (), start: float = 0.3
) -> Solution:
    """The coefficients, with a penalty for each block that REML has chosen.

    Those of ``terms``, which are runs of columns, that have little evidence are left out. The
    search begins where the blocks together vary ``start`` times as much as the noise.
    """
    block, cases = columns.block, len(family.y)
    coef, eta = np.zeros(len(block)), np.full(len(family.y), family.null_eta)
    weights = family.weights(eta)
    mean, gram = columns.gram(weights)
    information = np.bincount(block, gram.diagonal()) + 1e-9 * weights.sum()
    least, most = 1e-6 / information, np.full(len(information), 1e10 / weights.sum())
    if isinstance(family, Binomial):
        most, cases = most.clip(max=_MOST_VARIANCE), family.prior.sum()
    elif family.least_noise:
        most = most.clip(max=_MOST_VARIANCE / family.least_noise)
    variances = (start * cases / len(information) / information).clip(least, most)
    exact = isinstance(family, Gaussian)
    steps = _MAX_STEPS if exact else 2
    for _ in range(_MAX_STEPS):
        residuals = family.residuals(eta)
        shift = residuals.sum() / weights.sum()
        residuals -= shift * weights
        score = columns.products(residuals)
        problem = Problem(gram, gram @ coef + score, block)
        if not isinstance(family, Binomial):
            pearson = residuals @ (residuals / weights)
            if pearson < family.least_noise * len(eta):
                problem = problem._replace(noise=family.least_noise)
            else:
                total = float(pearson + coef @ (problem.products + score))
                problem = problem._replace(total=total, rows=len(eta) - 1)
        ridge, settled = improve(Ridge(problem, variances), least, most, steps)
        move = ridge.coef - coef
        if terms and (exact or (settled and move @ gram @ move < _NEARLY_SETTLED * ridge.noise)):
            for index in ridge.weak(terms, _LEAST_EVIDENCE):
                most[block[terms[index]]] = least[block[terms[index]]]
            if (ridge.variances > most).any():
                pruned = Ridge(problem, np.minimum(ridge.variances, most))
                ridge, settled = improve(pruned, least, most, steps)
            terms = ()
        variances, alive = ridge.variances, ridge.variances > least

        move = ridge.coef * alive[block] - coef
        change = columns.times(move) + (shift - mean @ move)
        size = 1.0
        if not exact and np.abs(change).max() > 1:  # the weights change much along the way
            penalties = (alive / variances)[block]
            size = _safe_size(family, eta, change, coef, move, penalties, ridge.noise)
        coef, eta = coef + size * move, eta + size * change
        if exact or (settled and weights @ change**2 < _SETTLED * ridge.noise):
            break
        if (latest := family.weights(eta)) is not weights:
            weights, (mean, gram) = latest, columns.gram(latest)
    return Solution(coef * alive[block], eta, family.deviances(eta).sum(), ridge, alive)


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
