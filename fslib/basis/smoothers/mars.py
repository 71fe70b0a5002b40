"""Multivariate adaptive regression splines."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from fslib.basis.smoothers.hinges import ForwardPass, Hinge, evaluate, prune
from fslib.core import checks
from fslib.core.arrays import Floats
from fslib.core.parameters import number, whole, with_parameters
from fslib.core.scaling import WILD, median_and_scale, ordinary_range


@with_parameters
class MARS(RegressorMixin, BaseEstimator):
    """Regression on hinges, (x - t)+ and (t - x)+, and their products, chosen from the data.

    A forward pass adds the pair of hinges that lowers the residual sum of squares most. A backward
    pass deletes terms one by one and keeps the model with the lowest GCV. Both then run once more,
    from the terms that were kept.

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

    max_degree: int = whole(1)
    _: KW_ONLY
    max_terms: int | None = whole(None)
    penalty: float | None = number(None)
    tol: float = number(0.001, high=1)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Choose the terms and their coefficients.

        ``sample_weight`` multiplies each row's squared error; 0 leaves the row out.
        """
        table, target = checks.training_data(self, X, y)
        weights = checks.row_weights(sample_weight, len(table))
        if not weights.all():
            table, target, weights = (part[weights > 0] for part in (table, target, weights))
        self._limits = np.array(ordinary_range(table, WILD))
        table = table.clip(*self._limits)
        max_terms, penalty = self._settings(*table.shape)
        level, roots = np.average(target, weights=weights), np.sqrt(weights)
        forward = ForwardPass(table, roots * (target - level), max_terms, self.max_degree, roots)
        forward.grow(self.tol)
        best = prune(forward, penalty)
        if 1 < len(best.terms) < len(forward.terms):  # pruning has made room for better terms
            forward.start(best.terms)
            forward.grow(self.tol)
            again = prune(forward, penalty)
            best = again if again.gcv < (1 - self.tol) * best.gcv else best

        self.hinges_, self.coef_ = best.terms[1:], best.coef[1:]
        self.intercept_ = float(best.coef[0] + level)
        self.rss_, self.df_, self.gcv_ = best.rss, best.df, best.gcv
        self._limit_reach(table, target)
        hinges = {hinge for term in self.hinges_ for hinge in term}
        labels = _labels(hinges, table, checks.column_names(self))
        self.terms_ = [" * ".join(labels[hinge] for hinge in term) for term in self.hinges_]
        self.support_ = np.isin(range(table.shape[1]), [hinge.column for hinge in hinges])
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The fitted function.

        An outermost slope may rest on a few rows, so beyond the data it goes on only as far again
        as those rows reach. A column that has no knot goes on as a line. Products stop at the edge
        of the data, and keep within a quarter of y's range from it.
        """
        given = checks.new_inputs(self, X)
        table = np.empty(given.shape, order="F")
        table[:, self.support_] = given[:, self.support_].clip(*self._limits[:, self.support_])
        prediction = np.full(len(table), self.intercept_)
        for coef, term in zip(self.coef_, self.hinges_, strict=True):
            prediction += coef * evaluate(term, table)
        return prediction.clip(*self._y_limits)

    def _limit_reach(self, X: Floats, y: Floats) -> None:
        (lower, upper), low, high = self._limits, X.min(axis=0), X.max(axis=0)
        for term in self.hinges_:
            for j, knot, side in term:
                if side or len(term) > 1:
                    reach = len(term) == 1
                    lower[j] = max(lower[j], low[j] - reach * (knot - low[j]))
                    upper[j] = min(upper[j], high[j] + reach * (high[j] - knot))
        margin = np.ptp(y) / 4 if any(len(term) > 1 for term in self.hinges_) else np.inf
        self._y_limits = y.min() - margin, y.max() + margin

    def _settings(self, n_rows: int, n_columns: int) -> tuple[int, float]:
        if (penalty := self.penalty) is None:
            penalty = max(2 if self.max_degree == 1 else 3, 2 * np.log(n_columns) - 4)
        max_terms = self.max_terms or min(max(21, 2 * n_columns + 1), 201)
        # GCV is infinite once df reaches the number of rows.
        return min(max_terms, int(n_rows / (1 + penalty / 2)) + 2), penalty


def _labels(hinges: set[Hinge], X: Floats, names: list[str]) -> dict[Hinge, str]:
    """Each hinge in words, with the digits that place its knot in its column and tell it apart."""
    labels = {}
    for column in {hinge.column for hinge in hinges}:
        own = [hinge for hinge in hinges if hinge.column == column]
        knots, name = {hinge.knot for hinge in own}, names[column]
        slack = median_and_scale(X[:, column])[1] / 1e4
        for digits in range(6, 18):
            shown = {knot: float(f"{knot:.{digits}g}") for knot in knots}
            close = all(abs(knot - value) <= slack for knot, value in shown.items())
            if close and len(set(shown.values())) == len(knots):
                break
        for hinge in own:
            size, negative = repr(abs(shown[hinge.knot])).removesuffix(".0"), hinge.knot < 0
            above, below = f"{name} {'-+'[negative]} {size}", f"{'-' * negative}{size} - {name}"
            labels[hinge] = {1: f"h({above})", 0: f"({above})", -1: f"h({below})"}[hinge.side]
    return labels
