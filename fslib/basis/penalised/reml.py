"""Ridge regression with a penalty for each block of columns, chosen by REML.

Block b's coefficients have the prior variance ``variances[b]`` times that of the noise, so its
penalty is the reciprocal. Nothing here touches the rows.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fslib.basis.penalised import kernels
from fslib.core.arrays import Bools, Floats, Ints

_LONGEST_STEP = 4.0  # in the logarithm of a variance
_NOTICEABLE = 0.1  # the other blocks hardly notice the loss of one with a lower Wald statistic


class Problem(NamedTuple):
    """Z'WZ and Z'Wz of centred columns Z and a centred target z, and each column's ``block``.

    Given z'Wz as ``total``, the noise variance is estimated on ``rows`` degrees of freedom;
    otherwise it is ``noise``.
    """

    gram: Floats
    products: Floats
    block: Ints
    total: float = 0.0
    rows: float = 0
    noise: float = 1.0

    def on(self, used: Ints) -> "Problem":
        """The same with some of the columns."""
        if len(used) == len(self.block):
            return self
        gram = self.gram.take(used, axis=0).take(used, axis=1)
        return self._replace(gram=gram, products=self.products[used], block=self.block[used])


class Ridge:
    """The fit at given variances; ``criterion`` is minus twice the restricted log-likelihood."""

    def __init__(self, problem: Problem, variances: Floats) -> None:
        self.problem, self.variances = problem, variances
        # In units of their prior deviations all coefficients have the penalty 1.
        self._deviations = deviations = np.sqrt(variances)[problem.block]
        system = problem.gram * deviations
        system *= deviations[:, None]
        system.flat[:: len(system) + 1] += 1
        self._root = lapack.dpotrf(system.T, overwrite_a=True)[0]
        self._standard = lapack.dpotrs(self._root, deviations * problem.products)[0]
        self.coef = deviations * self._standard
        explained = self.coef @ problem.products
        self.noise, self.criterion = problem.noise, -explained / problem.noise
        if problem.rows:
            self.noise = (max(problem.total - explained, 0) + 1e-10 * problem.total) / problem.rows
            self.criterion = problem.rows * np.log(self.noise)
        self.log_determinant = 2 * np.log(self._root.diagonal()).sum()
        self.criterion += self.log_determinant

    @cached_property
    def _inverse(self) -> Floats:
        """Its lower triangle."""
        return lapack.dpotri(self._root)[0].T

    @property
    def edf(self) -> Floats:
        """Each column's effective degrees of freedom."""
        return 1 - self._inverse.diagonal()

    def covariance(self, columns: slice) -> Floats:
        """The posterior covariance of some of the coefficients."""
        whole, deviations = _symmetric(self._inverse[columns, columns]), self._deviations[columns]
        return self.noise * deviations * whole * deviations[:, None]

    def supported(self, evidence: float) -> Bools:
        """Which blocks lower the criterion by at least ``evidence``: backward elimination.

        Each is judged without those that failed before it, so that one of two twins stays.
        """
        inverse, coef = _symmetric(self._inverse), self._standard / self.noise**0.5
        block, diagonal = self.problem.block, inverse.diagonal()
        # The weakest go first, going by what their columns would gain one at a time.
        rough = np.bincount(block, coef**2 / diagonal + np.log(diagonal))
        kept, starts = np.ones(len(rough), bool), block.searchsorted(np.arange(len(rough) + 1))
        for index in np.argsort(rough, kind="stable").tolist():
            own = slice(starts[index], starts[index + 1])
            root, solved, failed = lapack.dposv(inverse[own, own], coef[own])
            wald = coef[own] @ solved
            kept[index] = failed or wald + 2 * np.log(root.diagonal()).sum() >= evidence
            if not kept[index] and wald > _NOTICEABLE:  # the posterior, given that the block is 0
                coef = coef - solved @ inverse[own]
                inverse -= inverse[own].T @ lapack.dpotrs(root, inverse[own])[0]
        return kept

    def newton_step(self, least: Floats, most: Floats) -> tuple[Floats, Floats, float]:
        """Each block's shrinkage factor s, its step in u, and the gain that the steps promise.

        u = log(1 + variance * information). Unlike the log of the variance it reaches zero
        in one step, and the criterion of a block with one column is convex in it.
        """
        problem, count = self.problem, len(self.variances)
        sums = np.zeros((2, count, count))
        kernels.block_sums(self._inverse, self._standard, problem.block, sums)
        squares, products = sums + sums.mT
        edf = np.maximum(np.bincount(problem.block, self.edf, count), 1e-14)
        shrinkage = np.maximum(squares.diagonal() / edf, 1e-14)
        size = np.bincount(problem.block, self._standard**2, count) / self.noise + 1e-9 * edf
        gradient = edf - size
        hessian = 2 / self.noise * products - squares
        if problem.rows:
            hessian -= size[:, None] * size / problem.rows
        hessian.flat[:: count + 1] += gradient * shrinkage
        # With this factor, which is 1 at the optimum, a lone column gets there in one step.
        excess = np.minimum(edf / size, np.exp(_LONGEST_STEP)) - 1 + 1e-12
        factor = np.sqrt(excess / np.log1p(excess)) / shrinkage
        free = np.where(gradient > 0, self.variances > least, self.variances < most)
        step, gradient = np.zeros(count), gradient / shrinkage
        if free.any():
            values, vectors, _ = lapack.dsyev((hessian * factor * factor[:, None])[free][:, free])
            step[free] = -vectors @ (gradient[free] @ vectors / np.maximum(np.abs(values), 0.02))
        return shrinkage, step, -(gradient @ step) / 2


def improve(
    fit: Ridge, least: Floats, most: Floats, steps: int, tolerance: float
) -> tuple[Ridge, bool]:
    """Take up to ``steps`` Newton steps within bounds on the variances; say if that was enough."""
    for _ in range(steps):
        shrinkage, step, gain = fit.newton_step(least, most)
        if gain < tolerance:
            return fit, True
        step = step.clip(-_LONGEST_STEP, _LONGEST_STEP)
        for _ in range(8):
            variances = fit.variances * (1 + np.expm1(step) / shrinkage)
            trial = Ridge(fit.problem, variances.clip(least, most))
            if trial.criterion < fit.criterion:
                break
            step /= 3
        else:
            return fit, True
        fit = trial
    return fit, False


def _symmetric(triangle: Floats) -> Floats:
    whole = triangle + triangle.T
    whole.flat[:: len(whole) + 1] /= 2
    return whole
