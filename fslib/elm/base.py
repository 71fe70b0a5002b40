"""What all five machines share: scaling, the hidden layer, the choice of C, and prediction."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY
from math import ceil
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from fslib.core import checks
from fslib.core.arrays import Floats, Ints
from fslib.core.folds import make_splits
from fslib.core.linalg import row_blocks
from fslib.core.parameters import one_of, whole, with_parameters
from fslib.core.progress import progress
from fslib.core.scaling import median_and_scale, winsorised_mean_and_scale
from fslib.core.seeds import Seed, draw_seed
from fslib.elm import hidden

MAX_NODES = 10_000
MAX_HELD_OUTPUTS = 10**9  # 8 GB
DEFAULT_CS = np.array([2.0**power for power in range(-4, 31, 2)])
MAX_SEARCH_ROWS = 10_000


class Rows(NamedTuple):
    """The table as the user passed it, and the rows that the fit is to use."""

    X: Floats
    y: Floats
    weights: Floats | None
    groups: Ints | None
    used: Ints

    def take(self, rows: Ints) -> tuple[Floats, Floats, Floats | None]:
        if len(rows) == len(self.y) and rows is self.used:  # spare a large table the copy
            return self.X, self.y, self.weights
        return self.X[rows], self.y[rows], None if self.weights is None else self.weights[rows]


@with_parameters
class BaseELM(RegressorMixin, BaseEstimator):
    """A subclass supplies ``_solve`` and, to choose among values of C, ``_path``.

    Parameters
    ----------
    n_hidden : int or None
        The number of hidden nodes, which may exceed the number of rows. None gives 100, and 4
        more for each input after the first, up to 400.
    C : float, sequence of floats or None
        The inverse of the penalty: larger values regularise less, and ``numpy.inf`` not at all.
        Of several values, the one with the least cross-validated absolute error is used. None
        tries 2^-4, 2^-2, ..., 2^30.
    activation : {"sigmoid", "tanh"}
        The function of each hidden node.
    standardize : bool
        Standardise X, centre and scale y by its median and median absolute deviation, and draw
        nodes that range from gentle to steep. The robust machines also leave out up to three gross
        targets. ORELM then jitters ratings, the two reweighted machines start from a fit by
        absolute errors, and WeightedELM gives the noise a floor. False is the papers' setting: X
        and y as they are, with weights and biases drawn uniformly from -1 to 1.
    hidden_weights : pair of arrays of shapes (n_features, n_hidden) and (n_hidden,), or None
        The hidden layer's weights and biases, to use instead of random ones. They apply to the
        standardised X unless ``standardize=False``.

    Attributes
    ----------
    coef_ : ndarray of shape (n_hidden,)
        The output weights (beta), in the units of y.
    intercept_ : float
        The centre of y, which is added to every prediction.
    target_scale_ : float
        The scale of y. C applies to ``(y - intercept_) / target_scale_``.
    hidden_layer_ : HiddenLayer
        Has ``weights`` and ``biases``; its ``outputs(X)`` is the matrix H.
    C_ : float
        The value of C that was used.
    Cs_ : ndarray
        After a search, the values of C that were tried.
    cv_excess_ : ndarray
        After a search, each one's held-out mean absolute error above the best.

    References
    ----------
    Huang, Zhu and Siew (2006). Extreme learning machine: theory and applications.
    Neurocomputing 70, 489-501.
    """

    n_hidden: int | None = whole(None, high=MAX_NODES)
    _: KW_ONLY
    C: Any = None
    cv: Any = 5
    activation: str = one_of("sigmoid", hidden.ACTIVATIONS)
    standardize: bool = one_of(True)
    hidden_weights: Any = None
    random_state: Seed = 0

    _holds_outputs = _takes_infinite_C = True

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Draw the hidden layer, choose C if need be, and fit the output weights.

        Rows with the same label in ``groups``, such as replicates of one sample, stay in one fold
        while C is chosen. ``sample_weight`` multiplies each row's loss; 0 leaves the row out.
        """
        X, y = checks.training_data(self, X, y)
        weights = None if sample_weight is None else checks.row_weights(sample_weight, len(y))
        codes = None if groups is None else checks.group_codes(groups, len(y))
        used = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
        self._fit(Rows(X, y, weights, codes, used), self._candidates())
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """``H @ coef_ + intercept_``, without ever holding all of H."""
        return self._predict(checks.new_inputs(self, X))

    def _fit(self, data: Rows, Cs: Floats) -> None:
        X, y, weights = data.take(data.used)
        self.hidden_layer_ = self._draw_layer(X)
        n_hidden = len(self.hidden_layer_.biases)
        if self._holds_outputs and len(y) * n_hidden > MAX_HELD_OUTPUTS:
            raise ValueError(
                f"{len(y):,} rows x {n_hidden:,} nodes is over the limit of {MAX_HELD_OUTPUTS:,} "
                "hidden outputs. Lower n_hidden."
            )
        centre, scale = median_and_scale(y) if self.standardize else (0.0, 1.0)
        self.intercept_, self.target_scale_ = centre, scale
        data = data._replace(y=(data.y - centre) / scale)
        self.C_ = float(Cs[0]) if len(Cs) == 1 else self._choose(data, Cs)
        self.coef_ = self.target_scale_ * self._fit_coef(X, data.y[data.used], weights)

    def _predict(self, X: Floats) -> Floats:
        parts = [self.hidden_layer_.outputs(X[rows]) @ self.coef_ for rows in row_blocks(len(X))]
        return np.concatenate(parts) + self.intercept_

    def _candidates(self) -> Floats:
        """The values of C to choose from, in ascending order."""
        C = DEFAULT_CS if self.C is None else self.C
        values = list(C) if np.iterable(C) and not isinstance(C, str) else [C]
        for value in values or [C]:
            if not (self._takes_infinite_C and isinstance(value, float) and value == np.inf):
                checks.check_number("C", value, above=True)
        return np.array(sorted(values), dtype=float)

    def _default_nodes(self, n_rows: int, n_inputs: int) -> int:
        return min(100 + 4 * (n_inputs - 1), 400)

    def _draw_layer(self, X: Floats) -> hidden.HiddenLayer:
        scaling = winsorised_mean_and_scale(X) if self.standardize else ()
        if self.hidden_weights is not None:
            pair = hidden.given_weights(self.hidden_weights, X.shape[1])
        else:
            n_hidden = self.n_hidden or self._default_nodes(*X.shape)
            pair = hidden.draw_weights(X.shape[1], n_hidden, draw_seed(self.random_state))
            if scaling:
                pair = hidden.with_gains(*pair, n_varying=np.isfinite(scaling[1]).sum())
        return hidden.HiddenLayer(*pair, self.activation, *scaling)

    def _choose(self, data: Rows, Cs: Floats) -> float:
        """The C with the least mean absolute error on held-out rows.

        The rows are sorted along one random direction of X, so the folds cover X evenly and do not
        depend on the order of the table.
        """
        (X, y, _), layer = data.take(data.used), self.hidden_layer_
        position = np.einsum("ij,j->i", X, layer.weights[:, 0] / layer.scale)
        order = data.used[np.lexsort((y, position))[:: ceil(len(y) / MAX_SEARCH_ROWS)]]
        splits = make_splits(self.cv, data.X, data.y, data.groups, order)
        X, y, weights = data.take(order)
        H, errors, counts = layer.outputs(X), [], []
        for split in progress(splits, "Choosing C"):
            train, held = (np.isin(order, rows) for rows in split)
            own = None if weights is None else weights[train]
            predicted = H[held] @ _on_rows(self._path, H[train], y[train], own, Cs).T
            # Moving a target up to the nearest prediction changes all its errors alike. A gross
            # target would otherwise drown the differences between the values of C in rounding.
            nearest = y[held].clip(predicted.min(axis=1), predicted.max(axis=1))
            errors.append(np.abs(nearest[:, None] - predicted))
            counts.append(np.ones(len(nearest)) if weights is None else weights[held])
        mean = np.average(np.concatenate(errors), axis=0, weights=np.concatenate(counts))
        self.Cs_, self.cv_excess_ = Cs, self.target_scale_ * (mean - mean.min())
        return float(Cs[mean.argmin()])

    def _fit_coef(self, X: Floats, y: Floats, weights: Floats | None) -> Floats:
        return _on_rows(self._solve, self.hidden_layer_.outputs(X), y, weights)

    def _solve(self, H: Floats, y: Floats, weights: Floats | None) -> Floats:
        """The output weights at ``C_``."""
        raise NotImplementedError

    def _path(self, H: Floats, y: Floats, weights: Floats | None, Cs: Floats) -> Floats:
        """A row of output weights for each C, accurate enough to compare them."""
        raise NotImplementedError


def _on_rows(solve: Callable[..., Floats], H: Floats, *rest: Any) -> Floats:
    """``solve(H, *rest)``. With more nodes than rows, it need only search the span of the rows."""
    if H.shape[1] <= len(H):
        return solve(H, *rest)
    rotation, triangle = np.linalg.qr(H.T)
    return solve(np.ascontiguousarray(triangle.T), *rest) @ rotation.T
