"""What all five machines share: scaling, the hidden layer, the choice of C, and prediction."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from fslib.core.arrays import Floats, Ints
from fslib.core.checks import check_choice, check_count, group_codes, new_inputs, training_data
from fslib.core.parameters import with_parameters
from fslib.core.scaling import median_and_scale
from fslib.elm import hidden, search

MAX_NODES = 10_000
MAX_HELD_OUTPUTS = 10**9  # 8 GB


@with_parameters
class BaseELM(RegressorMixin, BaseEstimator):
    """A subclass supplies ``_solve`` and, to choose among values of C, ``_path``."""

    n_hidden: int | None = None
    _: KW_ONLY
    C: Any = None
    cv: int = 5
    activation: str = "sigmoid"
    standardize: bool = True
    hidden_weights: Any = None
    random_state: Any = None

    _holds_outputs = True

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Draw the hidden layer, choose C if need be, and fit the output weights.

        Rows with the same label in ``groups``, such as replicates of one sample, stay in one fold
        while C is chosen.
        """
        Cs = self._checked_candidates()
        X, y = training_data(self, X, y)
        self._fit(X, y, None if groups is None else group_codes(groups, len(y)), Cs)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """``H @ coef_ + intercept_``, without ever holding all of H."""
        return self._predict(new_inputs(self, X))

    def _fit(self, X: Floats, y: Floats, groups: Ints | None, Cs: Floats) -> None:
        self.hidden_layer_ = self._draw_layer(X)
        n_hidden = len(self.hidden_layer_.biases)
        if self._holds_outputs and len(y) * n_hidden > MAX_HELD_OUTPUTS:
            raise ValueError(
                f"{len(y):,} rows x {n_hidden:,} nodes is over the limit of {MAX_HELD_OUTPUTS:,} "
                "hidden outputs. Lower n_hidden."
            )
        self.intercept_, self.target_scale_ = (
            median_and_scale(y) if self.standardize else (0.0, 1.0)
        )
        y = (y - self.intercept_) / self.target_scale_
        self.C_ = float(Cs[0]) if len(Cs) == 1 else self._choose(X, y, groups, Cs)
        self.coef_ = self.target_scale_ * self._fit_coef(X, y)

    def _predict(self, X: Floats) -> Floats:
        predicted = np.empty(len(X))
        for rows, block in self.hidden_layer_.blocks(X):
            predicted[rows] = block @ self.coef_
        return predicted + self.intercept_

    def _checked_candidates(self) -> Floats:
        """Check the subclass's own parameters, and give the values of C."""
        return search.candidates(self.C, allow_infinite=True)

    def _default_nodes(self, n_rows: int, n_inputs: int) -> int:
        return min(100 + 4 * (n_inputs - 1), 400)

    def _draw_layer(self, X: Floats) -> hidden.HiddenLayer:
        check_choice("activation", self.activation, hidden.ACTIVATIONS)
        check_choice("standardize", self.standardize, (True, False))
        scaling = hidden.input_scaling(X) if self.standardize else ()
        if self.hidden_weights is not None:
            pair = hidden.given_weights(self.hidden_weights, X.shape[1])
        else:
            n_hidden = self._default_nodes(*X.shape) if self.n_hidden is None else self.n_hidden
            check_count("n_hidden", n_hidden, high=MAX_NODES)
            pair = hidden.draw_weights(X.shape[1], n_hidden, self.random_state)
            if scaling:
                pair = hidden.with_gains(*pair, n_varying=np.isfinite(scaling[1]).sum())
        return hidden.HiddenLayer(*pair, self.activation, *scaling)

    def _choose(self, X: Floats, y: Floats, groups: Ints | None, Cs: Floats) -> float:
        def path(H: Floats, y: Floats) -> Floats:
            H, rotation = _at_most_square(H)
            coefs = self._path(H, y, Cs)
            return coefs if rotation is None else coefs @ rotation.T

        check_count("cv", self.cv, low=2)
        errors = search.held_out_errors(self.hidden_layer_, X, y, groups, self.cv, path)
        mean = errors.mean(axis=0)
        self.Cs_, self.cv_excess_ = Cs, self.target_scale_ * (mean - mean.min())
        return float(Cs[mean.argmin()])

    def _fit_coef(self, X: Floats, y: Floats) -> Floats:
        H, rotation = _at_most_square(self.hidden_layer_.outputs(X))
        coef = self._solve(H, y)
        return coef if rotation is None else rotation @ coef

    def _solve(self, H: Floats, y: Floats) -> Floats:
        """The output weights at ``C_``."""
        raise NotImplementedError

    def _path(self, H: Floats, y: Floats, Cs: Floats) -> Floats:
        """A row of output weights for each C, accurate enough to compare them."""
        raise NotImplementedError


def _at_most_square(H: Floats) -> tuple[Floats, Floats | None]:
    """With more nodes than rows, the best weights lie in the span of the rows: rotate onto it."""
    if H.shape[1] <= len(H):
        return H, None
    rotation, triangle = np.linalg.qr(H.T)
    return np.ascontiguousarray(triangle.T), rotation
