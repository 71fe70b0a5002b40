"""Multivariate adaptive regression splines."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from sklearn.base import BaseEstimator, RegressorMixin

from fslib.basis.smoothers.hinges import ForwardPass, Term, evaluate, prune
from fslib.core.arrays import Floats
from fslib.core.checks import (
    check_count,
    check_number,
    column_names,
    new_inputs,
    row_weights,
    training_data,
)
from fslib.core.parameters import with_parameters


@with_parameters
class MARS(RegressorMixin, BaseEstimator):
    """Regression on hinges, (x - t)+ and (t - x)+, and their products, chosen from the data.

    A forward pass adds the pair of hinges that lowers the residual sum of squares most. A backward
    pass deletes terms one by one and keeps the model with the lowest GCV.

    Parameters
    ----------
    max_degree : int
        The most hinges in one product; 1 gives an additive model.
    max_terms : int or None
        Where the forward pass stops, the intercept included. None is twice the number of
        columns plus one, but at least 21 and at most 201.
    penalty : float or None
        What GCV charges for a knot (c). None is 2, or 3 with products; with p columns it is at
        least 2 log(p) - 4, since a search of many columns finds more in noise.
    tol : float
        The forward pass stops after a step that raises R² by less than this.

    Attributes
    ----------
    terms_ : list of str
        The terms kept, such as ``"h(age - 51)"``, where h(z) = max(z, 0).
    hinges_ : list of tuple
        Each term's factors, as (column, knot, side).
    coef_ : ndarray
        One coefficient for each term.
    intercept_ : float
        The constant term.
    support_ : ndarray of bool
        The columns that the terms use.
    rss_ : float
        The residual sum of squares.
    df_ : float
        The effective number of parameters: M + c (M - 1) / 2, for M terms with the intercept.
    gcv_ : float
        The squared prediction error by generalised cross-validation: RSS / n / (1 - df / n)².

    See Also
    --------
    AdditiveRegressor : Smooth curves with error bands, and no products.

    References
    ----------
    Friedman (1991). Multivariate adaptive regression splines. Annals of Statistics 19(1), 1-67.

    Examples
    --------
    >>> x = np.arange(40.0)
    >>> model = MARS().fit(x[:, None], 3 * np.maximum(x - 19, 0))
    >>> model.terms_, model.coef_.round(6)
    (['h(x0 - 19)'], array([3.]))
    """

    max_degree: int = 1
    _: KW_ONLY
    max_terms: int | None = None
    penalty: float | None = None
    tol: float = 0.001

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Choose the terms and their coefficients.

        ``sample_weight`` multiplies each row's squared error; 0 leaves the row out.
        """
        table, target = training_data(self, X, y)
        weights = row_weights(sample_weight, len(table))
        if not weights.all():
            table, target, weights = (part[weights > 0] for part in (table, target, weights))
        n_rows, n_columns = table.shape
        max_terms, penalty = self._settings(n_rows, n_columns)
        level, roots = np.average(target, weights=weights), np.sqrt(weights)
        centred = roots * (target - level)
        forward = ForwardPass(table, centred, max_terms, self.max_degree, roots)
        forward.grow(self.tol)

        size = len(forward.terms)
        triangle, along_y = forward.triangle[:size, :size], forward.along_y[:size]
        residuals = centred - along_y @ forward.directions[:size]
        order, rises = prune(triangle, along_y)
        rss = residuals @ residuals + np.r_[0, rises.cumsum()]
        sizes = np.arange(size, 0, -1)
        df = sizes + penalty * (sizes - 1) / 2
        gcv = np.divide(n_rows * rss, (n_rows - df) ** 2, np.full(size, np.inf), where=df < n_rows)
        # Of fits that are exact but for rounding, take the smallest.
        n_deleted = np.flatnonzero(gcv <= gcv.min() + 1e-20 * gcv[-1])[-1]
        kept = [0, *sorted(order[n_deleted:])]

        rotation, reduced = np.linalg.qr(triangle[:, kept])
        coef = solve_triangular(reduced, along_y @ rotation, check_finite=False)
        self.intercept_, self.coef_ = float(coef[0] + level), coef[1:]
        self.hinges_ = [forward.terms[index] for index in kept[1:]]
        names = column_names(self)
        self.terms_ = [_describe(term, names) for term in self.hinges_]
        self.support_ = np.zeros(n_columns, dtype=bool)
        self.support_[[hinge.column for term in self.hinges_ for hinge in term]] = True
        self.rss_, self.df_, self.gcv_ = (float(path[n_deleted]) for path in (rss, df, gcv))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The fitted function, which goes on linearly in each column beyond the data."""
        table = new_inputs(self, X)
        prediction = np.full(len(table), self.intercept_)
        for coef, term in zip(self.coef_, self.hinges_, strict=True):
            prediction += coef * evaluate(term, table)
        return prediction

    def _settings(self, n_rows: int, n_columns: int) -> tuple[int, float]:
        check_count("max_degree", self.max_degree)
        check_number("tol", self.tol, 0, 1)
        max_terms, penalty = self.max_terms, self.penalty
        if penalty is None:
            penalty = max(2 if self.max_degree == 1 else 3, 2 * np.log(n_columns) - 4)
        if max_terms is None:
            max_terms = min(max(21, 2 * n_columns + 1), 201)
        check_number("penalty", penalty)
        check_count("max_terms", max_terms)
        # GCV is infinite once df reaches the number of rows.
        return min(max_terms, int(n_rows / (1 + penalty / 2)) + 2), penalty


def _describe(term: Term, names: list[str]) -> str:
    factors = []
    for column, knot, side in term:
        name = names[column]
        above = f"{name} {'+' if knot < 0 else '-'} {abs(knot):.6g}"
        factors.append({1: f"h({above})", 0: f"({above})", -1: f"h({knot:.6g} - {name})"}[side])
    return " * ".join(factors)
