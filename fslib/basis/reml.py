"""Ridge regression with a penalty for each block of columns, chosen by REML.

Block b's coefficients have the prior variance ``variances[b]`` times that of the noise, so its
penalty is the reciprocal. Nothing here touches the rows.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fslib.basis import kernels
from fslib.core.arrays import Floats, Ints

TOLERANCE = 0.01  # a gain in twice the log-likelihood that is not worth a step
_LONGEST_STEP = 4.0


class Problem(NamedTuple):
    """Z'WZ and Z'Wz of centred columns Z and a centred target z, and each column's ``block``.

    Given z'Wz as ``total``, the noise variance is estimated on ``rows`` degrees of freedom;
    otherwise it is 1.
    """

    gram: Floats
    products: Floats
    block: Ints
    total: float = 0.0
    rows: int = 0


class Ridge:
    """The fit at given variances; ``criterion`` is minus twice the restricted log-likelihood."""

    def __init__(self, problem: Problem, variances: Floats) -> None:
        self.problem, self.variances = problem, variances
        # In units of their prior deviations all coefficients have the penalty 1.
        self._deviations = deviations = np.sqrt(variances)[problem.block]
        system = problem.gram * deviations
        system *= deviations[:, None]
        system.flat[:: len(system) + 1] += 1
        self._root = lapack.dpotrf(system.T, lower=True, overwrite_a=True)[0]
        self._standard = lapack.dpotrs(self._root, deviations * problem.products, lower=True)[0]
        self.coef = deviations * self._standard
        self.noise, self.criterion = 1.0, problem.total - self.coef @ problem.products
        if problem.rows:
            self.noise = (max(self.criterion, 0) + 1e-13 * problem.total) / problem.rows
            self.criterion = problem.rows * np.log(self.noise)
        self.log_determinant = 2 * np.log(self._root.diagonal()).sum()
        self.criterion += self.log_determinant

    @cached_property
    def _inverse(self) -> Floats:
        """Its lower triangle."""
        return np.ascontiguousarray(lapack.dpotri(self._root, lower=True)[0])

    @property
    def edf(self) -> Floats:
        """Each block's effective degrees of freedom."""
        return np.bincount(self.problem.block, 1 - self._inverse.diagonal()).astype(float)

    def covariance(self, columns: slice) -> Floats:
        """The posterior covariance of some of the coefficients."""
        half, deviations = self._inverse[columns, columns], self._deviations[columns]
        whole = half + half.T
        whole.flat[:: len(whole) + 1] /= 2
        return self.noise * deviations * whole * deviations[:, None]

    def newton_step(self, least: Floats, most: float) -> tuple[Floats, Floats, float]:
        """Each block's shrinkage factor s, its step in u, and the gain that the steps promise.

        u = log(1 + variance * information). Unlike the log of the variance it reaches zero
        in one step, and the criterion of a block with one column is convex in it.
        """
        problem, count = self.problem, len(self.variances)
        sums = np.zeros((2, count, count))
        kernels.block_sums(self._inverse, self._standard, problem.block, sums)
        squares, products = sums + sums.mT
        edf = np.maximum(self.edf, 1e-14)
        shrinkage = np.clip(squares.diagonal() / edf, 1e-14, 1)
        size = np.bincount(problem.block, self._standard**2) / self.noise + 1e-9 * edf
        gradient = edf - size
        hessian = 2 / self.noise * products - squares
        if problem.rows:
            hessian -= size[:, None] * size / problem.rows
        hessian.flat[:: count + 1] += gradient * shrinkage
        # With this factor, which is 1 at the optimum, a lone column gets there in one step.
        excess = edf / size - 1 + 1e-12
        factor = np.sqrt(excess / np.log1p(excess)) / shrinkage
        free = np.where(gradient > 0, self.variances > least, self.variances < most)
        step, gradient = np.zeros(count), gradient / shrinkage
        if free.any():
            values, vectors, _ = lapack.dsyev((hessian * factor * factor[:, None])[free][:, free])
            step[free] = -vectors @ (gradient[free] @ vectors / np.maximum(np.abs(values), 0.02))
        return shrinkage, step, -(gradient @ step) / 2


def improve(fit: Ridge, least: Floats, most: float, steps: int) -> tuple[Ridge, bool]:
    """Take up to ``steps`` Newton steps within bounds on the variances; say if that was enough."""
    for _ in range(steps):
        shrinkage, step, gain = fit.newton_step(least, most)
        if gain < TOLERANCE:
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
