"""Selectors that score each column without labels."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fslib.core.arrays import Bools, Floats
from fslib.core.checks import check_count, training_inputs
from fslib.core.parameters import number, one_of, whole, with_parameters
from fslib.core.ranking import ranks
from fslib.core.repeats import CONTINUOUS, tie_chances
from fslib.laplacian import columns, graphs, spectral
from fslib.laplacian.columns import Table
from fslib.laplacian.links import Pairs

_MOST_SCREENED = 1000  # among more columns, no single one can bend the graph
_SCREENING_ROWS = 2000


@with_parameters
class _RankingSelector(SelectorMixin, BaseEstimator):
    """Keeps the best columns of a ranking.

    Parameters
    ----------
    n_features_to_select : int or None
        The number of columns to keep. None keeps half of them.

    Attributes
    ----------
    ranking_ : ndarray of shape (n_features,)
        Each column's rank; 1 is best.

    References
    ----------
    He, Cai and Niyogi (2005). Laplacian score for feature selection. Advances in Neural
    Information Processing Systems 18.
    """

    n_features_to_select: int | None = None

    def _table(self, X: ArrayLike) -> Table:
        table = training_inputs(self, X, accept_sparse="csr")
        if self.n_features_to_select is not None:
            check_count("n_features_to_select", self.n_features_to_select, 1, table.shape[1])
        if sparse.issparse(table):
            table = sparse.csr_array(table, copy=True)
            table.sum_duplicates()
        return table

    def _rank(self, merit: Floats) -> None:
        # Ten digits, so that rounding does not decide between columns that tie.
        digits, exponents = np.frexp(merit)
        self.ranking_ = ranks(np.ldexp(digits.round(10), exponents))

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self, "ranking_")
        return self.ranking_ <= (self.n_features_to_select or max(self.n_features_in_ // 2, 1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@with_parameters
class MaxVariance(_RankingSelector):
    """Keep the columns of largest variance. They must share a unit for this to make sense.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The variances, with divisor n - 1. Largest is best.

    See Also
    --------
    LaplacianScore : Does not depend on the columns' units.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> MaxVariance().fit(load_iris().data).ranking_.tolist()
    [2, 4, 1, 3]
    """

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Score the columns of a dense or sparse X. ``y`` is ignored."""
        table = self._table(X)
        n, constant = table.shape[0], columns.constants(table)
        self.scores_ = np.where(constant, 0.0, columns.variances(table) * n / (n - 1))
        self._rank(self.scores_)
        return self


@with_parameters
class _GraphSelector(_RankingSelector):
    """Scores the columns on a graph that joins similar rows.

    Parameters
    ----------
    n_neighbors : int or None
        Two rows are joined if either is among this many nearest rows of the other. None joins all.
    weights : {"heat", "binary", "cosine"}
        An edge weighs exp(-d²/t) at distance d, or 1, or the cosine between the rows (0 if it is
        negative). With "cosine", nearness is by angle too.
    bandwidth : float or None
        The t of the heat weights. None is the mean of d² from each row to its neighbours.
    self_loops : bool
        Also join each row to itself, with weight 1.
    standardize : bool
        Give each column variance 1 first, so that units do not matter. A flag, or another column
        that mostly holds one value, is scaled so that its usual step is at most 2. It also turns
        ``screen`` on, unless that is set, and makes SPEC's φ1 and φ3 measure each column from its
        mean instead of from 0.
    screen : bool or None
        Build the graph only from the columns that are linked to another column, and give no credit
        for ties, so that noise cannot vouch for itself. None screens if ``standardize`` is set.
        Tables of more than 1,000 columns are not screened.
    merge_repeats : bool
        Count copies and close replicates of a row once. Otherwise they are its only neighbours.

    Attributes
    ----------
    bandwidth_ : float or None
        The t of the heat weights that was used.
    """

    _: KW_ONLY
    n_neighbors: int | None = whole(5)
    weights: str = one_of("heat", graphs.WEIGHTS)
    bandwidth: float | None = number(None, above=True)
    self_loops: bool | None = one_of(False, (True, False, None))
    standardize: bool = one_of(True)
    screen: bool | None = one_of(None, (True, False, None))
    merge_repeats: bool = one_of(True)

    function, n_clusters = "phi2", 2  # SPEC makes these parameters; phi2 is the Laplacian score

    def fit(self, X: Table, y: Any = None, graph: ArrayLike | None = None) -> Self:
        """Score the columns of a dense or sparse X. ``y`` is ignored.

        ``graph``, a symmetric n x n matrix of weights, replaces the graph built from X.
        """
        X, function, n_clusters = self._table(X), self.function, self.n_clusters
        if function == "phi3":
            check_count("n_clusters", n_clusters, 2, X.shape[0])
        constant = columns.constants(X)
        if self.merge_repeats and graph is None:
            rows = columns.distinct_rows(X)
            X = X[rows] if (self.n_neighbors or 0) < len(rows) < X.shape[0] else X
        n, p = X.shape
        Z, centre = columns.recentred(X)
        factors = 1 / np.where(constant, 1.0, columns.scales(Z) if self.standardize else 1.0)
        if self.standardize or constant.any():
            columns.rescale(Z, factors * ~constant)
        points = Z
        if self.weights == "cosine":  # angles are seen from the table's own origin
            points = X.copy()
            columns.rescale(points, factors * ~constant if self.standardize else factors)
        floor = np.zeros(p)
        screen = self.standardize if self.screen is None else self.screen
        if screen and graph is None and 1 < np.sum(~constant) <= _MOST_SCREENED:
            varying = np.flatnonzero(~constant)
            used, floor[varying] = _screened(X[:, varying])
            points = points[:, varying[used]]

        origin = np.ones(n) @ Z / n if self.standardize else -centre
        loops = self.bandwidth is not None if self.self_loops is None else self.self_loops
        loop = float(loops and graph is None)
        scores = spectral.scores(Z, self._graph(points, graph), loop, function, origin, n_clusters)
        largest_is_best = function == "phi3"
        scores = scores if largest_is_best else np.maximum(scores, floor)
        self.scores_ = np.nan_to_num(scores, nan=0.0 if largest_is_best else 2.0)
        self._rank(scores if largest_is_best else -scores)
        return self

    def _graph(self, X: Table, given: Any) -> graphs.Graph:
        self.bandwidth_ = None
        if given is not None:
            return graphs.given_graph(given, X.shape[0])
        t = float(self.bandwidth) if self.bandwidth and self.weights == "heat" else None
        if self.n_neighbors is None:
            graph, self.bandwidth_ = graphs.complete_graph(X, self.weights, t)
        else:
            graph, self.bandwidth_ = graphs.neighbour_graph(X, self.n_neighbors, self.weights, t)
        return graph


def _screened(X: Table) -> tuple[Bools, Floats]:
    """The columns from which to build the graph, and the best score that each may have."""
    n = X.shape[0]
    sample = columns.dense(X[np.random.default_rng(0).permutation(n)[:_SCREENING_ROWS]])
    pairs, ties = Pairs(sample), tie_chances(sample)
    links = pairs.links(count_copies=False)
    # With no link anywhere, a measurement may still fall into clusters of its own.
    choices = links.z > pairs.bonferroni_limit(), ties < CONTINUOUS, ties <= 1
    # A graph falls apart along any column of few values, which then scores 0. So, as far as it
    # ties like a coin, a column earns only what its partner explains.
    floor = np.minimum(2 * ties, 1) * (1 - links.strength)
    return next(used for used in choices if used.any()), floor


@with_parameters
class LaplacianScore(_GraphSelector):
    """Keep the columns that change least between neighbouring rows.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        From 0 to 2; smallest is best, and noise gets about 1. A constant column gets 2 and
        ranks last.

    See Also
    --------
    SPEC : Looks at the graph of all rows, for a few broad groups.
    PCALAP : Applies this score to principal components.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> LaplacianScore(2).fit(load_iris(as_frame=True).data).get_feature_names_out().tolist()
    ['petal length (cm)', 'petal width (cm)']
    """


@with_parameters
class SPEC(_GraphSelector):
    """Keep the columns that follow the smooth eigenvectors of a graph.

    Parameters
    ----------
    function : {"phi1", "phi2", "phi3"}
        The ranking function. φ1 uses all eigenvectors, and φ2 all but the trivial one: it is the
        Laplacian score on the same graph. φ3 uses the ``n_clusters - 1`` after the trivial one.
    n_clusters : int
        The number of clusters that φ3 expects. The other functions ignore it.
    self_loops : bool or None
        Join each row to itself, as the paper does. A loop makes a lone outlier look like a
        cluster, so by default there are loops only if you give ``bandwidth``.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        From 0 to 2. Smallest is best for φ1 and φ2, and largest for φ3. A constant column gets
        the worst score and ranks last.

    See Also
    --------
    LaplacianScore : Looks only at each row's nearest neighbours.

    References
    ----------
    Zhao and Liu (2007). Spectral feature selection for supervised and unsupervised learning.
    Proceedings of the 24th International Conference on Machine Learning, 1151-1157.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> SPEC(function="phi3").fit(load_iris().data).ranking_.tolist()
    [3, 4, 1, 2]
    """

    _: KW_ONLY
    function: str = one_of("phi2", ("phi1", "phi2", "phi3"))
    n_clusters: int = 2
    n_neighbors: int | None = whole(None)
    self_loops: bool | None = one_of(None, (True, False, None))
