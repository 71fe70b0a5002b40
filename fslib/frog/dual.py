"""PLS on every fold at once, in the space of the rows (Rännar and others, 1994).

There PLS needs the spectra Z only through Z Z'r. One matrix product serves all folds, and also
gives the scores of their held-out rows. Rows come multiplied by the roots of their weights.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.folds import Splits

_ROUNDING = 8 * float(np.finfo(float).eps)
_EXACT = 1e-7  # of y's spread: exact fits tie here instead of being ranked by rounding errors


class DualPaths(NamedTuple):
    """Several models, each with 1, 2, ... components."""

    rmsecv: Floats  # (models, components), pooled over the targets
    steps: Floats  # (fits, components + 1): y's coefficient on each score; 0 is the intercept
    bases: Floats  # (fits, components + 1, rows): Z Z' turns these into the scores

    def duals(self, model: int, n_components: int) -> Floats:
        """A line for each fold and target. Times Z, it is the coefficients."""
        size = len(self.steps) // len(self.rmsecv)
        part = slice(model * size, (model + 1) * size), slice(n_components + 1)
        return (self.steps[part][:, None] @ self.bases[part])[:, 0]


class DualFolds(NamedTuple):
    """Targets and their splits. The last fold trains on every row."""

    train: Floats  # (folds, rows): how often each row is trained on
    held: Floats
    targets: Floats  # (targets, rows), each with a PLS1 model of its own
    intercept: Floats  # (rows,): the column of ones, weighted like the rest

    @classmethod
    def of(cls, splits: Splits, Y: Floats, weights: Floats) -> Self:
        train, held = np.zeros((2, len(splits) + 1, len(Y)))
        for fold, (fitted, tested) in enumerate(splits):
            np.add.at(train[fold], fitted, 1)
            np.add.at(held[fold], tested, 1)
        train[-1], roots = 1, np.sqrt(weights)
        return cls(train, held, (Y - weights @ Y / weights.sum()).T * roots, roots)

    def compressed(self, Z: Floats) -> tuple["DualFolds", Floats]:
        """The same problem in fewer rows, if Z is tall.

        Rows that have the same role in every fold act only through their cross-products, so as
        many rows as there are columns can stand for them.
        """
        n_folds, width = len(self.train), Z.shape[1] + len(self.targets) + 1
        if len(Z) < 1.5 * width * (n_folds - 1):
            return self, Z
        roles = np.r_[self.train, self.held]
        order = np.lexsort(roles)
        blocks, rows = [], []
        for alike in np.split(order, np.flatnonzero(np.diff(roles[:, order]).any(axis=0)) + 1):
            block = np.c_[self.intercept[alike], self.targets.T[alike], Z[alike]]
            if len(block) > width:
                gram = block.T @ block
                sizes = np.sqrt(gram.diagonal())
                values, vectors = np.linalg.eigh(gram / np.outer(*[sizes + (sizes == 0)] * 2))
                values[values < _ROUNDING * values[-1]] = 0.0
                block = (vectors * np.sqrt(values)).T * sizes
            blocks.append(block)
            rows += list(alike[: len(block)])
        intercept, targets, Z = np.hsplit(np.vstack(blocks), [1, 1 + len(self.targets)])
        train, held = self.train.take(rows, axis=1), self.held.take(rows, axis=1)
        return DualFolds(train, held, targets.T.copy(), intercept[:, 0]), Z.copy()

    def on_grams(self, grams: Floats, max_components: int) -> DualPaths:
        """A model for each of a stack of Z Z'."""
        sizes = np.trace(grams, axis1=1, axis2=2)
        return self._fit(lambda residuals: residuals @ grams, sizes[:, None], max_components)

    def on_spectra(self, Z: Floats, variances: Floats | None, max_components: int) -> DualPaths:
        """One model. Each line of ``variances`` rescales the columns for one fold and target."""
        factors = np.ones(Z.shape[1]) if variances is None else variances
        sizes = np.atleast_2d(factors @ np.einsum("ij,ij->j", Z, Z))
        return self._fit(lambda rest: (rest[0] @ Z * factors) @ Z.T, sizes, max_components)

    def _fit(self, multiply: Callable[[Floats], Floats], sizes: Floats, most: int) -> DualPaths:
        """A fit for each model, fold and target, one to a line. ``multiply`` applies Z Z'."""
        n_models, (n_targets, n) = len(sizes), self.targets.shape
        train = np.tile(self.train.repeat(n_targets, axis=0), (n_models, 1))
        held = np.tile(self.held.repeat(n_targets, axis=0), (n_models, 1))
        rest = np.tile(self.targets, (n_models * len(self.train), 1))  # what is left of y
        # The rounding error of Z Z'r for a unit vector r.
        noise = _ROUNDING * np.broadcast_to(sizes, (n_models, len(rest) // n_models)).flatten()
        scores, bases = np.empty((2, len(rest), most + 1, n))  # scores are orthonormal in training
        scores[:, 0], bases[:, 0] = self.intercept / np.sqrt(train @ self.intercept**2)[:, None], 0
        rest -= np.vecdot(rest * train, scores[:, 0])[:, None] * scores[:, 0]
        floor = _EXACT**2 * (rest**2 * held).sum() / n_models
        steps, missed = np.zeros((2, len(rest), most + 1))
        for a in range(1, most + 1):
            base = residuals = rest * train
            score = multiply(residuals.reshape(n_models, -1, n)).reshape(-1, n)
            for earlier in (slice(a - 1, a), slice(a)):  # Gram-Schmidt; the last overlaps most
                overlaps = (score * train)[:, None] @ scores[:, earlier].mT
                score = score - (overlaps @ scores[:, earlier])[:, 0]
                base = base - (overlaps @ bases[:, earlier])[:, 0]
            length = np.sqrt(np.vecdot(score * train, score))
            length[length <= noise * np.linalg.norm(residuals, axis=1)] = np.inf  # at the rank
            scores[:, a], bases[:, a] = score / length[:, None], base / length[:, None]
            steps[:, a] = np.vecdot(scores[:, a], residuals)
            rest -= steps[:, a, None] * scores[:, a]
            missed[:, a] = np.vecdot(rest * held, rest)
        squares = missed.reshape(n_models, -1, most + 1).sum(axis=1)[:, 1:].clip(floor)
        return DualPaths(np.sqrt(squares / (self.held @ self.intercept**2).sum()), steps, bases)
