"""The model of a right target's centre: ridge regression on a random hidden layer."""

from typing import NamedTuple

import numpy as np
from scipy import special

from fslib.auto.audit.scales import POWERS, Scale
from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.linalg import weighted_gram
from fslib.core.scaling import ordinary_range, winsorised_mean_and_scale
from fslib.elm import HiddenLayer, draw_weights, with_gains

NODES = 100  # enough for a table's curves, and cheap; the penalty sets the smoothness
PENALTIES = 4.0 ** np.arange(-8, 5)  # from nearly interpolating to nearly constant
TINY = 1e-12  # keeps a weight or a divisor above 0

_MOST_LEVELS = 100  # the nodes could not tell more apart, and an id would cost a column per row
_INTERCEPT = 100.0  # so large a column is all but free of the penalty
_STEPS_EACH, _MOST_STEPS = 12, 60  # for one input and for all: a spline's usual number of knots
_SKEWED = 0.5  # the usual bound of a fairly symmetric column
_UNUSUAL = 0.001  # the share of normally distributed rows that are called unusual
_LEAST_VARIANCE = 0.001  # of standardised columns that move together; the rest is rounding


class Inputs:
    """Turns a table into standardised columns, Z, and those into the features of a model, H."""

    def __init__(self, X: Floats, categorical: list[int], seed: int) -> None:
        self.scales = {j: _unskewed(X[:, j]) for j in range(X.shape[1]) if j not in categorical}
        self.levels = {j: _common_levels(X[:, j]) for j in categorical}
        columns = self._columns(X)
        self.mean, self.unit = winsorised_mean_and_scale(columns)
        Z = (columns - self.mean) / self.unit
        self.limits = ordinary_range(Z)
        nodes = with_gains(*draw_weights(Z.shape[1], NODES, seed), np.isfinite(self.unit).sum())
        weights, biases = map(np.hstack, zip(nodes, _steps(Z), strict=True))
        self.layer = HiddenLayer(weights, biases, "sigmoid")

    def standardised(self, X: Floats) -> Floats:
        return (self._columns(X) - self.mean) / self.unit

    def curved(self, Z: Floats) -> Floats:
        """The hidden layer's outputs. A far input counts as if it were at its column's limit."""
        return straight(self.layer.outputs(Z.clip(*self.limits)))

    def _columns(self, X: Floats) -> Floats:
        columns = [scale.forward(X[:, j]) for j, scale in self.scales.items()]
        for j, (levels, shares) in self.levels.items():
            indicators = X[:, [j]] == levels
            # A level that is rare or new is a blend of the others, and has their average effect.
            columns += list(np.where(indicators.any(axis=1, keepdims=True), indicators, shares).T)
        return np.column_stack(columns or [np.zeros(len(X))])


def straight(Z: Floats) -> Floats:
    """The features of a straight line: an intercept, and the columns."""
    return np.c_[np.full(len(Z), _INTERCEPT), Z]


class Forecast(NamedTuple):
    """Predictions, and the variance of each as a multiple of that of the noise."""

    centre: Floats
    leverage: Floats


class Ridge(NamedTuple):
    """Weighted ridge regression, in the eigenvectors of its Gram matrix.

    ``gains`` and ``coefs`` have a column for each of ``PENALTIES``, until one is chosen.
    """

    mean: float
    basis: Floats
    gains: Floats
    coefs: Floats

    def forecast(self, H: Floats) -> Forecast:
        rotated = H @ self.basis
        return Forecast(self.mean + rotated @ self.coefs, (rotated * rotated) @ self.gains)


def cross_fit(H: Floats, u: Floats, weights: Floats, folds: list[Ints]) -> tuple[Ridge, Forecast]:
    """The ridge fit of least held-out absolute error, and its held-out forecast of each row.

    A row is held out with its fold. If it is in none, it is left out alone, by the exact formula.
    """
    mean = float(np.average(u, weights=weights))
    gram, pulls = weighted_gram(H, weights), weights * (u - mean)

    def solve(gram: Floats, moment: Floats) -> Ridge:
        values, basis = np.linalg.eigh(gram)
        gains = 1 / (values.clip(0)[:, None] + PENALTIES)
        return Ridge(mean, basis, gains, gains * (moment @ basis)[:, None])

    path = solve(gram, pulls @ H)
    fitted, leverage = path.forecast(H)
    others_share = np.maximum(1 - weights[:, None] * leverage, TINY)
    centre, leverage = u[:, None] - (u[:, None] - fitted) / others_share, leverage / others_share
    for held in folds:
        own = H[held]
        without = solve(gram - weighted_gram(own, weights[held]), pulls @ H - pulls[held] @ own)
        centre[held], leverage[held] = without.forecast(own)
    best = (np.sqrt(weights) @ np.abs(u[:, None] - centre)).argmin()
    chosen = path._replace(gains=path.gains[:, best], coefs=path.coefs[:, best])
    return chosen, Forecast(centre[:, best], leverage[:, best])


def unusual(Z: Floats, usual: Bools) -> Bools:
    """Rows whose Mahalanobis distance from the ``usual`` ones is more than chance explains.

    Columns of two values do not count, since a rare category is no outlier.
    """
    Z = Z[:, _many_valued(Z)]
    Z = Z - Z[usual].mean(axis=0)
    _, sizes, axes = np.linalg.svd(Z[usual], full_matrices=False)
    distances = (Z @ axes.T) ** 2 @ (1 / (sizes**2 / usual.sum() + _LEAST_VARIANCE))
    return distances > special.chdtri(max(Z.shape[1], 1), _UNUSUAL)


def _steps(Z: Floats) -> tuple[Floats, Floats]:
    """Nodes of one input each, at its quantiles. They follow bends, and level off at the ends."""
    columns = _many_valued(Z)
    each = min(_STEPS_EACH, _MOST_STEPS // max(len(columns), 1))
    places = np.quantile(Z[:, columns], (np.arange(each) + 0.5) / each, axis=0).T.ravel()
    gain = each / 2  # so that a step rises over the distance to its neighbours
    return gain * np.equal.outer(np.arange(Z.shape[1]), np.repeat(columns, each)), -gain * places


def _many_valued(Z: Floats) -> list[int]:
    return [j for j, column in enumerate(Z.T) if len(np.unique(column)) > 2]


def _unskewed(column: Floats) -> Scale:
    """The mildest of ``POWERS`` that pulls in a long tail, which would squeeze the other rows."""
    for power in POWERS:
        scale = Scale(column, power)
        u = scale.forward(column)
        u -= u.mean()
        if column.min() < 0 or np.mean(u * u * u) <= _SKEWED * u.std() ** 3:
            break
    return scale


def _common_levels(codes: Floats) -> tuple[Floats, Floats]:
    """The commonest levels that recur, and their shares. A lone row teaches no other its level."""
    levels, counts = np.unique(codes, return_counts=True)
    kept = np.argsort(-counts, kind="stable")[: min(_MOST_LEVELS, np.sum(counts > 1))]
    return levels[kept], counts[kept] / counts[kept].sum()
