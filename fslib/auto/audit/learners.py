"""The models of the correct targets. Each predicts every row from the folds that it is not in."""

from typing import NamedTuple

import numpy as np
from scipy import stats
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.linalg import weighted_gram
from fslib.core.scaling import winsorised_mean_and_scale
from fslib.elm import HiddenLayer, draw_weights, invert, with_gains

_PENALTIES = np.logspace(-9, 5, 15, base=4)
_LEAST_BOOSTED = 80  # rows


class Inputs(NamedTuple):
    """Standardises X, after taking logarithms of the columns that they make less skewed."""

    knees: Floats  # infinite where there is no logarithm
    mean: Floats | float = 0.0
    scale: Floats | float = 1.0

    @classmethod
    def learn(cls, X: Floats, logs: bool = True) -> "Inputs":
        knees = np.full(X.shape[1], np.inf)
        for j in np.flatnonzero(logs & (X.min(axis=0) >= 0) & (_skewness(X) > 1)):
            knee = np.quantile(X[X[:, j] > 0, j], 0.05) / 2
            if abs(_skewness(np.arcsinh(X[:, j] / knee))) < 0.75 * _skewness(X[:, j]):
                knees[j] = knee
        return cls(knees, *winsorised_mean_and_scale(cls(knees).apply(X)))

    def apply(self, X: Floats) -> Floats:
        logged, X = np.isfinite(self.knees), X.copy()
        X[:, logged] = np.arcsinh(X[:, logged] / self.knees[logged])
        return (X - self.mean) / self.scale


class Guess(NamedTuple):
    """Predictions, and two signs of how far to trust each."""

    value: Floats
    gap: Floats  # between the two models
    leverage: Floats  # the variance of the prediction, over that of the noise


class Blend(NamedTuple):
    """An extreme learning machine, and gradient boosting if that has a ``share``."""

    layer: HiddenLayer
    coef: Floats
    intercept: float
    root: Floats  # of the inverse of the penalised Gram matrix
    trees: HistGradientBoostingRegressor | None = None
    share: float = 0.0

    def predict(self, X: Floats) -> Guess:
        smooth, leverage = np.empty((2, len(X)))
        for rows, H in self.layer.blocks(X):
            smooth[rows] = H @ self.coef + self.intercept
            leverage[rows] = ((H @ self.root) ** 2).sum(axis=1)
        stepped = smooth if self.trees is None else self.trees.predict(X)
        return _blended(smooth, stepped, self.share, leverage)


class Learner:
    """A table's inputs, made ready once for the many fits of an audit."""

    def __init__(
        self, X: Floats, weights: Floats, groups: Ints, folds: list[Ints], seed: int
    ) -> None:
        self.weights, self.groups, self.folds, self.seed = weights, groups, folds, seed
        self.inputs = Inputs.learn(X)
        self.X = self.inputs.apply(X)
        nodes = draw_weights(X.shape[1], min(96 + 4 * X.shape[1], 300), seed)
        self.layer = HiddenLayer(*with_gains(*nodes, self.X.any(axis=0).sum()), "sigmoid")
        self.H = self.layer.outputs(self.X)

    def machine(self, u: Floats, weights: Floats) -> tuple[Blend, Floats]:
        """Ridge regression on H with the penalty of least held-out error, and those predictions."""
        weights = self._relative(weights)
        intercept = float(np.average(u, weights=weights))
        u = np.where(weights > 0, u - intercept, 0.0)
        grams = [weighted_gram(self.H[rows], weights[rows]) for rows in self.folds]
        moments = [(weights * u)[rows] @ self.H[rows] for rows in self.folds]
        gram, moment = np.sum(grams, axis=0), np.sum(moments, axis=0)
        held_out = np.empty((len(u), len(_PENALTIES)))
        for rows, own_gram, own_moment in zip(self.folds, grams, moments, strict=True):
            coefs = invert(gram - own_gram, _PENALTIES).solve(moment - own_moment)
            held_out[rows] = self.H[rows] @ coefs.T
        best = (weights @ np.abs(held_out - u[:, None])).argmin()
        inverse = invert(gram, _PENALTIES[[best]])
        (coef,), root = inverse.solve(moment), inverse.basis * np.sqrt(inverse.gains)
        return Blend(self.layer, coef, intercept, root), held_out[:, best] + intercept

    def cross_blend(self, u: Floats, weights: Floats, rows: Bools) -> tuple[float, Guess]:
        """Boosting's best share, and the held-out predictions.

        Both learn from the ``rows``, and the machine with these ``weights``.
        """
        weights = (weights + 1e-12) * rows
        model, smooth = self.machine(u, weights)
        leverage = model.predict(self.X).leverage
        leverage /= np.maximum(1 - self._relative(weights) * leverage, 1e-6)  # without the row
        stepped = smooth.copy()
        for held in self.folds:
            train = rows.copy()
            train[held] = False
            if train.sum() >= _LEAST_BOOSTED:
                stepped[held] = self._trees(u, train).predict(self.X[held])
        shares = np.linspace(0, 1, 11)
        errors = [
            np.abs(u - _blended(smooth, stepped, s, leverage).value) @ (self.weights * rows)
            for s in shares
        ]
        share = shares[np.argmin(errors)]
        return share, _blended(smooth, stepped, share, leverage)

    def blend(self, u: Floats, weights: Floats, rows: Bools, share: float) -> Blend:
        model = self.machine(u, (weights + 1e-12) * rows)[0]
        return model._replace(trees=self._trees(u, rows), share=share) if share else model

    def pockets(self, doubted: Bools) -> Bools:
        """The rows of regions of X in which most targets are doubted.

        Errors strike at random. Misses that the inputs can predict are something that the model
        has yet to learn, such as a threshold or a rare category.
        """
        if doubted.sum() < 3:
            return np.zeros_like(doubted)
        X = self.X.clip(-1e30, 1e30)  # the tree works in single precision
        tree = DecisionTreeRegressor(max_depth=6, max_leaf_nodes=16, min_samples_leaf=3)
        leaves = tree.set_params(random_state=self.seed).fit(X, doubted).apply(X)
        sizes, hits = np.bincount(leaves), np.bincount(leaves, doubted)
        by_chance = stats.binom.sf(hits - 1, sizes, doubted.mean())
        return ((hits > 0.6 * sizes) & (by_chance < 0.01 / X.size))[leaves]

    def _relative(self, weights: Floats) -> Floats:
        """Times the user's, with a mean of 1 so that the penalties keep their meaning."""
        weights = weights * self.weights
        return weights / weights[weights > 0].mean()

    def _trees(self, u: Floats, rows: Bools) -> HistGradientBoostingRegressor:
        n_rows, weights = rows.sum(), self.weights[rows]
        return HistGradientBoostingRegressor(
            learning_rate=0.15,
            max_iter=80,
            max_leaf_nodes=int(np.clip(n_rows // 50, 4, 24)),
            min_samples_leaf=int(np.clip(n_rows // 40, 3, 10)),
            max_bins=int(np.clip(20 * n_rows // self.X.shape[1], 16, 255)),
            early_stopping=False,
            random_state=self.seed,
        ).fit(self.X[rows], u[rows], weights if np.ptp(weights) else None)  # None is much faster


def _blended(smooth: Floats, stepped: Floats, share: float, leverage: Floats) -> Guess:
    gap = (stepped - smooth) * (share > 0)
    return Guess(smooth + share * gap, np.abs(gap), (1 - share) ** 2 * leverage)


def _skewness(X: Floats) -> Floats:
    """0 for a constant column, where SciPy's warns."""
    centred = (X - X.mean(axis=0)) / (np.ptp(X, axis=0) + 1e-300) * (np.ptp(X, axis=0) > 0)
    squares = centred * centred
    return (squares * centred).mean(axis=0) / (squares.mean(axis=0) ** 1.5 + 1e-300)
