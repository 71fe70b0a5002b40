"""Transformers that replace each column by its spline basis."""

from __future__ import annotations

from dataclasses import KW_ONLY
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fslib.basis.splines import Spline, quantile_knots
from fslib.core.arrays import Floats
from fslib.core.checks import check_count, column_names, new_inputs, training_inputs
from fslib.core.parameters import one_of, whole, with_parameters
from fslib.core.scaling import constant_columns

MAX_DF = 2_000
MAX_PRODUCTS = 100_000
_BLOCK_CELLS = 2**18  # output cells filled at a time, so that they stay in the cache


class _SplineBasis(TransformerMixin, BaseEstimator):
    """A spline for each column; the subclasses say which kind.

    Parameters
    ----------
    knots : array-like or None
        The interior knots, for every column. They override ``df``. None puts them at quantiles
        of each column; if ties pile those up, at quantiles of its distinct values.
    boundary_knots : (float, float) or None
        The two ends of the basis. None takes each column's range.
    intercept : bool
        Whether each column's basis spans the constant too.

    Attributes
    ----------
    knots_ : ndarray of shape (n_features, n_knots)
        Each column's interior knots.
    boundary_knots_ : ndarray of shape (n_features, 2)
        Each column's boundary knots.
    splines_ : list
        For each column, a function from its values to their basis.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009). The Elements of Statistical Learning, 2nd edition,
    chapter 5.
    """

    # What a subclass does not make a parameter is that of a natural spline without an intercept.
    df, degree, intercept, _natural = 4, 3, False, True
    knots: ArrayLike | None = None
    boundary_knots: ArrayLike | None = None

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Place the knots."""
        table = training_inputs(self, X)
        fewest = (1 if self._natural else self.degree) + self.intercept
        if self.knots is None:
            check_count("df", self.df, fewest, MAX_DF)
        self.splines_ = []
        for name, column in zip(column_names(self), table.T, strict=True):
            ordered = np.sort(column)
            low, high = _boundary(ordered, self.boundary_knots)
            if self.knots is None:
                inner = _placed_knots(ordered, low, high, self.df - fewest, self.degree)
            else:
                inner = _given_knots(self.knots, low, high, name)
            spline = Spline(inner, low, high, self.degree, self._natural, self.intercept)
            self.splines_.append(spline)
        self.knots_ = np.array([spline.knots for spline in self.splines_])
        self.boundary_knots_ = np.array([(spline.low, spline.high) for spline in self.splines_])
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The basis of the first column, then that of the second, and so on."""
        return self._expand(new_inputs(self, X))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """``age_1``, ``age_2``, ... for a column named ``age``."""
        check_is_fitted(self)
        inputs = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        numbers = range(1, self.splines_[0].width + 1)
        return np.array([f"{name}_{number}" for name in inputs for number in numbers], dtype=object)

    def _expand(self, table: Floats) -> Floats:
        basis = np.empty((*table.shape, self.splines_[0].width))
        step = max(2048, _BLOCK_CELLS // basis[0].size)
        for start in range(0, len(table), step):
            rows = slice(start, start + step)
            for index, spline in enumerate(self.splines_):
                basis[rows, index] = spline(table[rows, index])
        return basis.reshape(len(table), -1)


@with_parameters
class NaturalSpline(_SplineBasis):
    """Natural cubic splines of each column, equal to R's ``ns``.

    A natural spline is a straight line beyond its boundary knots.

    Parameters
    ----------
    df : int
        The number of basis functions for each column. Without the intercept they need ``df - 1``
        interior knots.

    See Also
    --------
    BSplineBasis : Any degree, and polynomial beyond the boundary.
    AdditiveRegressor : Builds these bases and fits them.

    Examples
    --------
    >>> from fslib import NaturalSpline
    >>> basis = NaturalSpline(df=2).fit([[0], [1], [2], [6]])
    >>> basis.knots_
    array([[1.5]])
    >>> basis.transform([[3], [10]]).shape
    (2, 2)
    """

    df: int = 4
    _: KW_ONLY
    knots: ArrayLike | None = None
    boundary_knots: ArrayLike | None = None
    intercept: bool = one_of(False)


@with_parameters
class BSplineBasis(_SplineBasis):
    """B-splines of each column, equal to R's ``bs``.

    Beyond the boundary knots the end polynomials continue.

    Parameters
    ----------
    df : int
        The number of basis functions for each column. Without the intercept they need
        ``df - degree`` interior knots.
    degree : int
        The degree of the polynomial pieces; 3 is cubic.

    See Also
    --------
    NaturalSpline : Cubic, and straight beyond the boundary.

    Examples
    --------
    >>> from fslib import BSplineBasis
    >>> hats = BSplineBasis(knots=[1], degree=1, intercept=True).fit([[0], [2]])
    >>> hats.transform([[0.5]])
    array([[0.5, 0.5, 0. ]])
    """

    df: int = 6
    _: KW_ONLY
    degree: int = whole(3, high=20)
    knots: ArrayLike | None = None
    boundary_knots: ArrayLike | None = None
    intercept: bool = one_of(False)

    _natural = False


@with_parameters
class TensorProductSpline(_SplineBasis):
    """Each column's natural spline, then the products of the bases of every two columns.

    With a model's intercept, two columns give the full tensor product of ``(df + 1)**2``
    functions. More columns interact in pairs only.

    Parameters
    ----------
    df : int
        The number of basis functions for each column, without the constant.

    See Also
    --------
    NaturalSpline : The bases alone, without their products.
    ThinPlateSpline : A surface that chooses its own smoothness.

    Examples
    --------
    >>> from fslib import TensorProductSpline
    >>> basis = TensorProductSpline(df=1).fit([[0, 5], [1, 7], [2, 6]])
    >>> basis.get_feature_names_out(["a", "b"]).tolist()
    ['a_1', 'b_1', 'a_1:b_1']
    """

    df: int = 3

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Place the knots."""
        super().fit(X)
        count = len(self.splines_)
        if (products := self.df**2 * count * (count - 1) // 2) > MAX_PRODUCTS:
            raise ValueError(
                f"{count} columns with df={self.df} have {products:,} products; the limit is "
                f"{MAX_PRODUCTS:,}. Pass only the columns that interact."
            )
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The columns' own bases, followed by their products."""
        own = self._expand(new_inputs(self, X))
        pairs = combinations(np.split(own, len(self.splines_), axis=1), 2)
        products = [(a[:, :, None] * b[:, None]).reshape(len(own), -1) for a, b in pairs]
        return np.hstack([own, *products])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """``a_1``, ``a_2``, ..., ``b_1``, ..., then ``a_1:b_1``, ``a_1:b_2``, ..."""
        own = super().get_feature_names_out(input_features)
        pairs = combinations(np.split(own, len(self.splines_)), 2)
        products = [f"{a}:{b}" for first, second in pairs for a in first for b in second]
        return np.array([*own, *products], dtype=object)


def _boundary(ordered: Floats, given: ArrayLike | None) -> tuple[float, float]:
    if given is None:
        low, high = ends = ordered[[0, -1]]
        # Any interval gives a constant column a constant, finite basis.
        return (low, high + max(1.0, abs(high))) if constant_columns(ends) else (low, high)
    ends = np.asarray(given, dtype=np.float64)
    if ends.shape != (2,) or not np.isfinite(ends).all() or ends[0] >= ends[1]:
        raise ValueError(f"boundary_knots must be two finite, increasing numbers; got {given!r}.")
    return ends[0], ends[1]


def _placed_knots(ordered: Floats, low: float, high: float, count: int, degree: int) -> Floats:
    inside = ordered[ordered.searchsorted(low) : ordered.searchsorted(high, "right")]
    if inside.size and not constant_columns(inside[[0, -1]]):
        knots = quantile_knots(inside, count)
        jumps = np.any(knots[degree:] == knots[:-degree])
        if not (jumps or np.any(knots == high) or np.count_nonzero(knots == low) > 1):
            return knots
        return quantile_knots(np.unique(inside), count)
    return quantile_knots(np.array([low, high]), count)


def _given_knots(given: ArrayLike, low: float, high: float, name: str) -> Floats:
    knots = np.sort(np.asarray(given, dtype=np.float64).ravel())
    if not np.all((low <= knots) & (knots < high)):
        raise ValueError(
            f"knots must lie between the boundary knots, {low:g} and {high:g} for column "
            f"{name!r}; got {given!r}."
        )
    check_count("The number of knots", len(knots), 0, MAX_DF)
    return knots
