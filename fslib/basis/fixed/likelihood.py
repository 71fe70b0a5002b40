"""Least squares and logistic regression on chosen columns of a design, by IRLS (Newton)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from fslib.basis.families import PERFECT, Binomial, Gaussian
from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.linalg import weighted_gram

ALIASED = 1e-9  # a column is redundant if the others leave less than this share of its variance
_CONVERGED = 1e-10  # the fall in deviance that one more step promises
_MAX_STEPS = 100


Family = Gaussian | Binomial


@dataclass(frozen=True)
class Fit:
    """``coef`` belongs to ``columns``; ``root`` is the upper Cholesky factor of H'WH."""

    columns: Ints
    coef: Floats
    eta: Floats
    deviance: float
    root: Floats
    separated: bool = False

    @cached_property
    def inverse(self) -> Floats:
        """(H'WH)^-1: the covariance of ``coef``, up to the noise variance."""
        half = lapack.dtrtri(self.root)[0]
        return half @ half.T


class Likelihood:
    """Fits a family on any subset of the columns of ``matrix``, which starts with the ones."""

    def __init__(self, matrix: Floats, family: Family) -> None:
        self.matrix, self.family = matrix, family
        self._gram = weighted_gram(matrix, family.prior) if matrix.shape[1] <= len(matrix) else None

    def fit(self, columns: Ints, near: Fit | None = None) -> Fit:
        """The best fit, without any column that earlier ones explain; ``near`` is a warm start."""
        if self._gram is None:
            kept, root = _independent(weighted_gram(self.matrix[:, columns], self.family.prior))
        else:
            kept, root = _independent(self._gram[columns][:, columns])
        columns = columns[kept]
        H = self.matrix if len(columns) == self.matrix.shape[1] else self.matrix[:, columns]
        coef = np.zeros(len(columns))
        coef[0] = self.family.null_eta
        if isinstance(self.family, Gaussian):
            for _ in range(2):  # the second pass removes the rounding of the normal equations
                coef += _solve(root, self.family.residuals(H @ coef) @ H)
            eta = H @ coef
            return Fit(columns, coef, eta, self.family.deviances(eta).sum(), root)
        root *= np.sqrt(expit(coef[0]) * expit(-coef[0]))  # at the start, one variance
        if near is not None and not near.separated:
            weights = self.family.weights(near.eta)
            working = weights * near.eta + self.family.residuals(near.eta)
            warm = _solve(weighted_root(H, weights), working @ H)
            eta = H @ warm
            if self.family.deviances(eta).sum() < self.family.deviances(H @ coef).sum():
                coef, root = warm, weighted_root(H, self.family.weights(eta))
        return self._newton(H, columns, coef, root)

    def _newton(self, H: Floats, columns: Ints, coef: Floats, root: Floats) -> Fit:
        family, eta = self.family, H @ coef
        deviance = family.deviances(eta).sum()
        for _ in range(_MAX_STEPS):
            score = family.residuals(eta) @ H
            step = _solve(root, score)
            change = H @ step
            if step @ score < _CONVERGED * family.prior.mean():
                # Under separation the deviance settles while some log-odds march on.
                if np.abs(change).max() > 0.1:
                    break
                return Fit(columns, coef + step, eta + change, deviance, root)
            size = 1.0
            while (trial := family.deviances(eta + size * change).sum()) > deviance * (1 + 1e-13):
                size /= 2
            coef, eta, deviance = coef + size * step, eta + size * change, trial
            if deviance < PERFECT * family.prior.mean():
                break
            root = weighted_root(H, family.weights(eta))
        return Fit(columns, coef, eta, deviance, root, separated=True)


def weighted_root(H: Floats, weights: Floats) -> Floats:
    """The upper Cholesky factor of H'WH, with a tiny ridge if the weights have vanished."""
    information = weighted_gram(H, weights)
    root, failed = lapack.dpotrf(information)
    if failed:
        root, _ = lapack.dpotrf(information + 1e-12 * information.trace() * np.eye(H.shape[1]))
    return root


def _solve(root: Floats, right: Floats) -> Floats:
    return lapack.dpotrs(root, right)[0]


def _independent(gram: Floats) -> tuple[Bools, Floats]:
    """The columns that earlier ones do not explain, and the Cholesky factor of their products."""
    least = ALIASED * gram[0, 0]
    root, failed = lapack.dpotrf(gram)
    if not failed and root.diagonal().min() ** 2 > least:
        return np.ones(len(gram), dtype=bool), root
    # LAPACK's pivoting would mix the columns of two equal terms instead of keeping the first.
    root = np.zeros_like(gram, order="F")
    for j in range(len(gram)):
        rest = gram[j, j:] - root[:j, j] @ root[:j, j:]
        if rest[0] > least:
            root[j, j:] = rest / np.sqrt(rest[0])
    kept = root.diagonal() > 0
    return kept, root[kept][:, kept]
