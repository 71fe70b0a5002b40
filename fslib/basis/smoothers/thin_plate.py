"""The thin-plate spline."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack, solve_triangular
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, gen_batches

from fslib.basis.smoothers import tuning
from fslib.basis.smoothers.tuning import DECADE
from fslib.core.arrays import Floats
from fslib.core.checks import check_count, new_inputs, row_weights, training_data
from fslib.core.parameters import number, one_of, with_parameters
from fslib.core.repeats import merge_copies
from fslib.core.scaling import constant_columns, is_far, ordinary_range

_MOST_KNOTS = 5000  # the work grows with their cube
_BATCH = 2048  # rows whose distances to the knots are held at once
_NEGLIGIBLE = 1e-13  # an eigenvalue's share of their sum, below which it is rounding


@with_parameters
class ThinPlateSpline(RegressorMixin, BaseEstimator):
    """The surface that minimises the residual sum of squares + lambda * its bending energy.

    It is a plane plus a sum of r² log r, where r is the distance to a knot. It is meant for two
    inputs; with another number, it uses the same radial function.

    Parameters
    ----------
    df : float or None
        The effective degrees of freedom, from 3 (a plane, for two inputs) to the number of knots.
    alpha : float or None
        The penalty lambda. With neither this nor ``df``, generalised cross-validation chooses it.
    knots : int or array of shape (n_knots, n_features)
        The knots, or how many to use at most: all distinct rows if they are no more than that,
        and otherwise rows that lie far apart.
    standardize : bool
        Measure distances in standard deviations, so that the inputs' units do not matter. Far
        values, such as a code for missing data, have no part in these.

    Attributes
    ----------
    df_ : float
        The effective degrees of freedom of the fit.
    alpha_ : float
        The penalty that was used.
    gcv_ : float
        The squared prediction error by generalised cross-validation.
    knots_ : ndarray of shape (n_knots, n_features)
        The knots, in the units of X.

    See Also
    --------
    SmoothingSpline : For one input.
    MARS : For many inputs.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009). The Elements of Statistical Learning, 2nd edition,
    section 5.7.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    >>> ThinPlateSpline(df=30).fit(X, X[:, 0] * X[:, 1]).predict([[0.5, -0.6]]).round(1)
    array([-0.3])
    """

    df: float | None = number(None)
    _: KW_ONLY
    alpha: float | None = number(None)
    knots: int | ArrayLike = 500
    standardize: bool = one_of(True)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the surface, as a ridge regression on what the plane leaves.

        ``sample_weight`` multiplies each row's squared error; 0 leaves the row out.
        """
        table, target = training_data(self, X, y)
        weights = row_weights(sample_weight, len(table))
        table, target, weights = (part[weights > 0] for part in (table, target, weights))
        roots = np.sqrt(weights)
        self._learn_scales(table)
        self.knots_ = self._choose_knots(np.unique(table, axis=0))
        points, knots = self._locate(table), self._locate(self.knots_)
        plane, to_plane = _planes(self._rescale(table), roots[:, None])
        level = np.average(target, weights=weights)
        along_plane = (roots * (target - level)) @ plane
        rest = roots * (target - level) - plane @ along_plane

        basis = _radial_basis(knots)
        size = basis.shape[1]
        gram, with_y = np.zeros((size, size)), np.zeros(size)
        with_plane = np.zeros((plane.shape[1], size))
        for rows, radial in _radial_batches(points, knots):
            design = radial @ basis * roots[rows, None]
            gram += design.T @ design
            with_y += rest[rows] @ design
            with_plane += plane[rows].T @ design
        eigenvalues, eigenvectors = np.linalg.eigh(gram - with_plane.T @ with_plane)
        kept = eigenvalues > _NEGLIGIBLE * np.trace(gram)
        eigenvalues, eigenvectors = eigenvalues[kept], eigenvectors[:, kept]
        with_y = with_y @ eigenvectors

        n_rows = int(np.count_nonzero(merge_copies(table, target, weights)))
        floor = tuning.rounding_variance(target) * weights.sum() / n_rows
        self._tune(eigenvalues, with_y**2 / eigenvalues, rest @ rest, n_rows, plane.shape[1], floor)
        self.gcv_ *= n_rows / len(table)
        bending = eigenvectors @ (with_y / (eigenvalues + self.alpha_))
        self._radial_coef = basis @ bending
        self._plane_coef = to_plane @ (along_plane - with_plane @ bending)
        self._plane_coef[0] += level
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The height of the surface."""
        table = new_inputs(self, X)
        height = self._plane_coef[0] + self._rescale(table) @ self._plane_coef[1:]
        for rows, radial in _radial_batches(self._locate(table), self._locate(self.knots_)):
            height[rows] += radial @ self._radial_coef
        return height

    def _learn_scales(self, table: Floats) -> None:
        ordinary = np.ma.array(table, mask=is_far(table))
        self._limits, self._centre = ordinary_range(table), ordinary.mean(axis=0).data
        spread = ordinary.std(axis=0, ddof=1).data if self.standardize else 1.0
        self._unit = np.where(constant_columns(table), np.inf, spread)

    def _rescale(self, table: Floats) -> Floats:
        return (table - self._centre) / self._unit

    def _locate(self, table: Floats) -> Floats:
        """Where the radial functions see the rows: r² log r to a far one would drown the rest."""
        return self._rescale(table.clip(*self._limits))

    def _choose_knots(self, distinct: Floats) -> Floats:
        if np.ndim(self.knots) == 0:
            check_count("knots", self.knots, 1, _MOST_KNOTS)
            return distinct[_far_apart(self._locate(distinct), np.asarray(self.knots).item())]
        knots = check_array(self.knots, dtype=np.float64, input_name="knots")
        if knots.shape[1] != distinct.shape[1] or len(knots) > _MOST_KNOTS:
            raise ValueError(
                f"knots must have the {distinct.shape[1]} columns of X and at most {_MOST_KNOTS} "
                f"rows; got shape {knots.shape}."
            )
        return np.unique(knots, axis=0)

    def _tune(
        self, eigenvalues: Floats, shares: Floats, total: float, n: int, rank: int, floor: float
    ) -> None:
        """Set lambda, given each mode's eigenvalue and its share of the ``total`` squares."""
        tuning.check_smoothness(self.df, self.alpha, rank, rank + len(eigenvalues))
        spare = max(n - rank - len(eigenvalues), 0)
        unexplained = max(total - shares.sum(), 0) if spare else 0

        def scores_at(penalties: Floats) -> tuple[Floats, Floats]:
            left = 1 / (1 + np.outer(np.exp(-penalties), eigenvalues))
            residual_df = spare + left.sum(axis=1)
            return n * (unexplained + left**2 @ shares) / residual_df**2, residual_df

        def df_at(penalty: float) -> float:
            return float(rank + (eigenvalues / (eigenvalues + np.exp(penalty))).sum())

        low, high = np.log(eigenvalues[[0, -1]]) if len(eigenvalues) else (0.0, 0.0)
        if self.alpha is not None:
            penalty = np.log(self.alpha) if self.alpha else low - 14 * DECADE
        elif self.df is not None:
            penalty = tuning.penalty_for_df(df_at, self.df, low - 14 * DECADE, high + 14 * DECADE)
        elif len(eigenvalues) and n > rank + 1:
            penalty = tuning.best_penalty(scores_at, low - 2 * DECADE, high + 4 * DECADE, floor)
        else:  # nothing to choose by
            penalty = high + 14 * DECADE
        self.alpha_, self.df_ = float(np.exp(penalty)), df_at(penalty)
        self.gcv_ = float(scores_at(np.array([penalty]))[0][0]) if n > rank else np.nan


def _far_apart(points: Floats, count: int) -> list[int]:
    """Starting nearest the origin, take again and again the point farthest from those taken."""
    if len(points) <= count:
        return list(range(len(points)))
    taken, nearest = [int((points**2).sum(axis=1).argmin())], np.full(len(points), np.inf)
    while len(taken) < count:
        distances = cdist(points[taken[-1:]], points, "sqeuclidean")[0]
        np.minimum(nearest, distances, out=nearest)
        taken.append(int(np.argmax(nearest >= nearest.max() * (1 - 1e-9))))  # ties: the first
    return taken


def _radial_batches(points: Floats, knots: Floats) -> Iterator[tuple[slice, Floats]]:
    for rows in gen_batches(len(points), _BATCH):
        squares = cdist(points[rows], knots, "sqeuclidean")
        yield rows, squares * np.log(squares + np.finfo(float).tiny) / (16 * np.pi)


def _planes(points: Floats, roots: Floats | float = 1.0) -> tuple[Floats, Floats]:
    """An orthonormal basis of the planes over the points, and the map to their coefficients."""
    design = np.c_[np.ones(len(points)), points] * roots
    lengths = np.linalg.norm(design, axis=0)
    lengths[lengths == 0] = 1
    left, values, right = np.linalg.svd(design / lengths, full_matrices=False)
    kept = values > 1e-10 * values[0]
    return left[:, kept], right[kept].T / values[kept] / lengths[:, None]


def _radial_basis(knots: Floats) -> Floats:
    """Combinations of the radial functions that grow like planes and have unit bending energy."""
    plane = _planes(knots)[0]
    free = np.linalg.qr(plane, mode="complete").Q[:, plane.shape[1] :]
    radial = np.vstack([batch for _, batch in _radial_batches(knots, knots)])
    energy = free.T @ radial @ free
    # Pivoting leaves out what knots that nearly coincide would add.
    root, pivots, rank, _ = lapack.dpstrf(energy, tol=_NEGLIGIBLE * np.trace(energy))
    return solve_triangular(root[:rank, :rank], free[:, pivots[:rank] - 1].T, trans="T").T
