"""PLS on every fold at once, in the space of the rows (Rännar and others, 1994).

There PLS needs the spectra Z only through Z Z'r. One matrix product serves all folds, and also
gives the scores of their held-out rows. Rows come multiplied by the roots of their weights.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.folds import Splits
from fslib.core.jit import kernel

_ROUNDING = 8 * float(np.finfo(float).eps)
_EXACT = 1e-7  # of y's spread: exact fits tie here instead of being ranked by rounding errors


class DualFits(NamedTuple):
    """Many PLS fits in the space of the rows, one to a line. Component 0 is the intercept."""

    train: Floats  # (fits, rows): 1 on the training rows
    held: Floats  # 1 on the held-out rows
    rest: Floats  # what is left of y, on all rows
    residuals: Floats  # the same on the training rows alone
    noise: Floats  # (fits,): the rounding error of Z Z'r for a unit vector r
    scores: Floats  # (fits, components + 1, rows), orthonormal on the training rows
    duals: Floats  # Z Z' turns these into the scores
    steps: Floats  # (fits, components + 1): y's coefficient on each score
    missed: Floats  # the held-out sum of squares after each component


class DualPaths(NamedTuple):
    """Several models, each with 1, 2, ... components."""

    rmsecv: Floats  # (models, components), pooled over the targets
    fits: DualFits

    def duals(self, model: int, n_components: int) -> Floats:
        """A line for each fold and target. Times Z, it is the coefficients."""
        size = len(self.fits.steps) // len(self.rmsecv)
        part = slice(model * size, (model + 1) * size), slice(n_components + 1)
        return (self.fits.steps[part][:, None] @ self.fits.duals[part])[:, 0]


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
        n_models, (n_targets, n) = len(sizes), self.targets.shape
        train, held = (
            np.tile(rows.repeat(n_targets, axis=0), (n_models, 1))
            for rows in (self.train, self.held)
        )
        rest = np.tile(self.targets, (n_models * len(self.train), 1))
        noise = _ROUNDING * np.broadcast_to(sizes, (n_models, len(rest) // n_models)).flatten()
        scores, duals = np.empty((2, len(rest), most + 1, n))
        scores[:, 0], duals[:, 0] = self.intercept / np.sqrt(train @ self.intercept**2)[:, None], 0
        rest -= (rest * train * scores[:, 0]).sum(axis=1, keepdims=True) * scores[:, 0]
        floor = _EXACT**2 * (rest**2 * held).sum() / n_models
        steps, missed = np.zeros((2, len(rest), most + 1))
        fits = DualFits(train, held, rest, rest * train, noise, scores, duals, steps, missed)
        for a in range(1, most + 1):
            product = multiply(fits.residuals.reshape(n_models, -1, n))
            _add_component(fits, a, product.reshape(-1, n))
        squares = missed.reshape(n_models, -1, most + 1).sum(axis=1)[:, 1:].clip(floor)
        return DualPaths(np.sqrt(squares / (self.held @ self.intercept**2).sum()), fits)


@kernel()
def _add_component(fits: DualFits, a: int, product: Floats) -> None:
    """Add component ``a`` to each fit, given Z Z' times its ``residuals``."""
    train, rest, residuals, n = fits.train, fits.rest, fits.residuals, product.shape[1]
    scores, duals = fits.scores, fits.duals
    for f in range(len(rest)):
        least = length = step = missed = 0.0
        for i in range(n):
            least += (fits.noise[f] * residuals[f, i]) ** 2
            scores[f, a, i], duals[f, a, i] = product[f, i], residuals[f, i]
        for earlier in range(a - 1, -1, -1):  # ending with the intercept, which centres
            overlap = 0.0
            for i in range(n):
                overlap += scores[f, a, i] * train[f, i] * scores[f, earlier, i]
            for i in range(n):
                scores[f, a, i] -= overlap * scores[f, earlier, i]
                duals[f, a, i] -= overlap * duals[f, earlier, i]
        for i in range(n):
            length += scores[f, a, i] ** 2 * train[f, i]
            step += scores[f, a, i] * residuals[f, i]
        factor = 1 / np.sqrt(length) if length > least else 0.0  # the rank is reached
        fits.steps[f, a] = step = step * factor
        for i in range(n):
            scores[f, a, i] *= factor
            duals[f, a, i] *= factor
            rest[f, i] -= step * scores[f, a, i]
            residuals[f, i] = rest[f, i] * train[f, i]
            missed += rest[f, i] ** 2 * fits.held[f, i]
        fits.missed[f, a] = missed
