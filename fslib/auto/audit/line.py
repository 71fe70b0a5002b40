"""A straight line that a cluster of wrong rows cannot pull, however unusual their inputs."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats

from fslib.auto.audit.learners import Inputs
from fslib.auto.audit.mixture import Expected, student
from fslib.auto.audit.target import Target
from fslib.core.arrays import Bools, Floats
from fslib.core.scaling import MAD_OF_NORMAL, median, median_and_scale
from fslib.elm import WEIGHTINGS

_STARTS, _SEARCHED_ROWS = 200, 300
_MOST_INPUTS = 20  # beyond that, a random start is hardly ever free of wrong rows
_ROW_LEVEL, _LIST_LEVEL = 0.1, 0.05  # of the tests, before Bonferroni's correction
_CERTAIN = 0.9
_FAR = 6.0  # robust standard deviations of one input


class Line(NamedTuple):
    """Least squares on the rows that are ``kept``."""

    target: Target
    inputs: Inputs
    coef: Floats
    inverse: Floats  # of the kept rows' Gram matrix
    scale: float
    kept: Bools

    def expected(self, X: Floats, y: Floats | None = None) -> Expected:
        """Given the training targets, each row is predicted as if it had been left out."""
        A = _design(self.inputs, X)
        centre, leverage = A @ self.coef, ((A @ self.inverse) * A).sum(axis=1)
        if y is not None:
            leverage = np.where(self.kept, leverage / np.maximum(1 - leverage, 1e-9), leverage)
            centre -= self.kept * (leverage < 1e3) * leverage * (self.target.warp(y) - centre)
        scale = np.maximum(self.scale * np.sqrt(1 + leverage), self.target.least_noise(centre))
        tails = max(self.kept.sum() - len(self.coef), 1)
        return Expected(self.target, centre, scale, scale, np.ones(len(X)), (tails, tails))

    def probability(self, expected: Expected, y: Floats) -> Floats:
        """Above one half where a t test, corrected for the number of rows, rejects the value."""
        level = _ROW_LEVEL / len(self.kept)
        return level / (level + 2 * special.stdtr(expected.tails[0], -np.abs(expected.distance(y))))


def best_line(
    targets: list[Target], X: Floats, y: Floats, weights: Floats, seed: int
) -> Line | None:
    """The likeliest, with and without logarithms on either side; None where no line can serve."""
    n, p = X.shape
    if p > _MOST_INPUTS or n < 3 * (p + 1) or not np.isnan(targets[0].heap):
        return None
    logged = Inputs.learn(X)
    choices = [Inputs.learn(X, logs=False)] + [logged] * bool(np.isfinite(logged.knees).any())
    wide = 3 * targets[0].spread
    of_wrong = 0.1 * student((y - median(y)) / wide, 1) / wide
    lines = [_fit(target, inputs, X, y, weights, seed) for target in targets for inputs in choices]
    scores = [
        np.log(line.expected(X, y).density(y) + of_wrong + 1e-300).sum()
        - 2
        * np.log(n)
        * (line.target.knee < np.inf)  # the plain scale has the benefit of the doubt
        for line in lines
    ]
    return lines[np.argmax(scores)]


def unusual(X: Floats, usual: Bools) -> Bools:
    """Rows whose inputs, taken together, lie far from those of the ``usual`` rows.

    Columns with few values do not count: a rare category is no outlier.
    """
    X = X[:, (np.diff(np.sort(X[usual], axis=0), axis=0) > 0).sum(axis=0) >= 10]
    if not X.size:
        return np.zeros(len(X), dtype=bool)
    # A few far rows would stretch the yardstick, and hide each other.
    centre, scale = np.transpose([median_and_scale(column) for column in X[usual].T])
    reach = (np.abs(X - centre) / scale).max(axis=1)
    usual = usual & (reach <= max(_FAR, np.quantile(reach[usual], 0.9)))
    n, p = int(usual.sum()), X.shape[1]
    X = ((X - X[usual].mean(axis=0)) / np.maximum(X[usual].std(axis=0), 0.1 * scale)).clip(
        -1e9, 1e9
    )
    if n < 5 * p:  # too few rows to learn how the columns go together
        return np.abs(X).max(axis=1) > stats.t.isf(0.0005 / p, n - 1)
    inverse = np.linalg.inv(X[usual].T @ X[usual] / n + 1e-3 * np.eye(p))
    return ((X @ inverse) * X).sum(axis=1) > p * (n + 1) / (n - p) * stats.f.isf(0.001, p, n - p)


def _fit(target: Target, inputs: Inputs, X: Floats, y: Floats, weights: Floats, seed: int) -> Line:
    """Least trimmed squares, then bisquare steps, then least squares on the rows that fit."""
    A, u = _design(inputs, X), target.warp(y)
    (n, p), least = A.shape, target.least_noise(u)
    coef = _trimmed(A, u, np.random.default_rng(seed))
    scale = np.maximum(median(np.abs(u - A @ coef)) / MAD_OF_NORMAL, least)
    for _ in range(20):
        coef = _least_squares(A, u, WEIGHTINGS["bisquare"](np.abs(u - A @ coef) / scale))[0]
    misses = np.abs(u - A @ coef)
    kept = misses <= 2.5 * (1 + 5 / (n - p)) * np.maximum(median(misses) / MAD_OF_NORMAL, least)
    return settle(target, inputs, X, y, weights, kept)


def settle(
    target: Target, inputs: Inputs, X: Floats, y: Floats, weights: Floats, kept: Bools
) -> Line:
    """Least squares on the ``kept`` rows, which the others join until all the rest fail a test."""
    A, u = _design(inputs, X), target.warp(y)
    n, p = A.shape
    of_all = ((u - A @ _least_squares(A, u, np.ones(n))[0]) ** 2).sum()
    while True:
        coef, inverse = _least_squares(A, u, kept * weights / weights.mean())
        of_kept, free = ((u - A @ coef)[kept] ** 2).sum(), max(kept.sum() - p, 1)
        line = Line(target, inputs, coef, inverse, np.sqrt(of_kept / free), kept)
        probability = np.where(kept, np.inf, line.probability(line.expected(X, y), y))
        if probability.min() <= 0.5:
            kept = kept | (probability <= 0.5)
        elif (
            kept.all()
            or probability[~kept].max() > _CERTAIN
            or _is_significant(of_kept, of_all, n, n - kept.sum(), free)
        ):
            return line
        else:
            kept = kept | (probability == probability.min())


def _is_significant(of_kept: float, of_all: float, n: int, n_out: int, free: int) -> bool:
    """An F test of leaving out these rows, corrected for all the ways to choose as many."""
    p_value = special.betainc(free / 2, n_out / 2, min(of_kept / of_all, 1))
    return bool(p_value * special.comb(n, n_out) < _LIST_LEVEL)


def _trimmed(A: Floats, u: Floats, rng: np.random.Generator) -> Floats:
    """Rousseeuw and Van Driessen's search: from each start, refit to the best-fitting half."""
    rows = rng.permutation(len(u))[:_SEARCHED_ROWS]
    A, u = A[rows], u[rows]
    n, p = A.shape
    half = (n + p + 1) // 2
    chosen = rng.random((_STARTS, n)).argsort(axis=1)[:, :p]
    for n_best in [_STARTS] * 2 + [10] * 10:
        coefs = _least_squares(A[chosen], u[chosen], np.ones(chosen.shape))[0]
        squares = (u - coefs @ A.T) ** 2
        chosen = squares.argpartition(half - 1, axis=1)[:, :half]
        order = np.take_along_axis(squares, chosen, axis=1).sum(axis=1).argsort()[:n_best]
        chosen = chosen[order]
    return coefs[order[0]]


def _least_squares(A: Floats, u: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For one problem or a stack of them. The slight penalty is for columns that coincide."""
    weighted = A.mT * weights[..., None, :]
    gram = weighted @ A
    penalties = 1e-6 + 1e-10 * np.diagonal(gram, axis1=-2, axis2=-1)[..., None]
    inverse: Any = np.linalg.inv(gram + penalties * np.eye(A.shape[-1]))
    return (inverse @ (weighted @ u[..., None]))[..., 0], inverse


def _design(inputs: Inputs, X: Floats) -> Floats:
    return np.c_[np.ones(len(X)), inputs.apply(X).clip(-1e9, 1e9)]
