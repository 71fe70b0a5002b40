"""PCA-LAP: principal components, ranked by Laplacian score and counted by clustering."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils.validation import check_is_fitted, column_or_1d

from fslib.core import checks
from fslib.core.arrays import Floats, Ints
from fslib.core.parameters import one_of, whole, with_parameters
from fslib.core.scaling import mean_and_scale
from fslib.core.seeds import Seed, random_stream
from fslib.laplacian.clustering import agreement, cluster_sweep, separation
from fslib.laplacian.columns import constants, distinct_rows
from fslib.laplacian.kernels import LINKAGES
from fslib.laplacian.selectors import LaplacianScore


class PrincipalComponents:
    """The PCA of a float64 table, without the components that have no variance.

    ``eigenvalues`` has divisor n - 1 and is sorted largest first. ``axes`` has the eigenvectors
    as rows, each with its largest loading positive.
    """

    def __init__(self, X: Floats, standardize: bool) -> None:
        n, p = X.shape
        constant = constants(X)
        if constant.all():
            raise ValueError("Every column of X is constant, so it has no principal components.")
        self.mean, scale = mean_and_scale(X)
        self.scale = scale if standardize else np.where(constant, np.inf, 1.0)
        self._centred = Z = (X - self.mean) / self.scale
        pca = PCA(svd_solver="covariance_eigh" if n >= p else "full").fit(Z)
        values = pca.explained_variance_
        real = values > values[0] * min(n, p) * 4 * np.finfo(float).eps
        axes = pca.components_[real]
        # scikit-learn leaves the sign to rounding where two loadings tie.
        largest = axes[np.arange(len(axes)), np.abs(axes).round(9).argmax(axis=1)]
        self.eigenvalues, self.axes = values[real], axes * np.sign(largest)[:, None]

    def scores(self, q: int) -> Floats:
        """The rows on the first q components, to seven digits.

        Discrete data have tied distances. Without the rounding, the last bits of the linear
        algebra would break those ties, differently on each machine.
        """
        return (self._centred @ self.axes[:q].T).astype(np.float32).astype(np.float64)


def count_components(eigenvalues: Floats, eps: float, gap: str, rule: str = "first") -> int:
    """q, from the gaps between adjacent eigenvalues. ``PCALAP`` describes the parameters.

    Examples
    --------
    >>> values = np.array([9.0, 5.0, 4.9, 4.8, 1.0])
    >>> [count_components(values, 0.5, "eigenvalue", rule) for rule in ("first", "last")]
    [2, 4]
    """
    checks.check_number("eps", eps)
    checks.check_choice("gap", gap, ("ratio", "eigenvalue"))
    checks.check_choice("rule", rule, ("first", "last"))
    large = -np.diff(eigenvalues / eigenvalues.sum() if gap == "ratio" else eigenvalues) > eps
    if rule == "last":
        return int(np.flatnonzero(large).max(initial=0)) + 1
    return len(eigenvalues) if large.all() else int(large.argmin()) + 1


def bootstrap_split(n: int, fraction: float = 1.0, random_state: Seed = 0) -> tuple[Ints, Ints]:
    """``fraction * n`` rows drawn with replacement to train on, and the rows never drawn."""
    checks.check_number("train_fraction", fraction, high=10, above=True)
    train = random_stream(random_state).randint(n, size=round(fraction * n))
    return train, np.setdiff1d(np.arange(n), train)


@with_parameters
class PCALAP(TransformerMixin, BaseEstimator):
    """Keep the principal components that best preserve neighbourhoods.

    ``fit`` takes the leading principal components, ranks them by Laplacian score on a bootstrap
    sample, and clusters the other rows on the best one, the best two, and so on. With class
    labels it keeps the number whose clusters have the highest Rand index. Without, it keeps the
    number whose clusters explain most of the variance. The smaller number wins a tie.

    Parameters
    ----------
    n_features_to_select : int or None
        The number of components to keep. If it is given, nothing is clustered.
    eps : float
        A gap between adjacent components is small if it is at most this (epsilon).
    gap : {"eigenvalue", "ratio"}
        Measure gaps between eigenvalues, or between shares of the total variance.
    rule : {"first", "last"}
        Rank the components before the first small gap, or before the last large one.
    standardize : bool
        Give each column variance 1 first, so that units do not matter.
    train_fraction : float
        The number of bootstrap draws, over the number of rows.
    n_neighbors : int
        The number of nearest rows to which the Laplacian score joins each row.
    bandwidth : float or None
        The t of the edge weights exp(-d²/t). None is the mean d² between neighbours.
    n_clusters : int or None
        The number of clusters. None is the number of classes, or 2 without labels.
    linkage : {"complete", "average", "ward", "single"}
        How the hierarchical clustering measures the distance between two clusters.
    max_test_rows : int or None
        Cluster a sample of this many test rows. Time and memory grow with their square.

    Attributes
    ----------
    n_components_ : int
        The number of leading components that were ranked.
    n_selected_ : int
        The number of them that were kept.
    eigenvalues_ : ndarray
        The variances of all principal components.
    scores_ : ndarray of shape (n_components_,)
        Each component's Laplacian score; smallest is best.
    ranking_ : ndarray of shape (n_components_,)
        Each component's rank; 1 is best.
    selected_ : ndarray of shape (n_selected_,)
        The chosen components, best first, numbered from 0.
    components_ : ndarray of shape (n_selected_, n_features)
        Their loadings, which apply to ``(X - mean_) / scale_``.
    mean_ : ndarray of shape (n_features,)
        Each column's mean.
    scale_ : ndarray of shape (n_features,)
        What each column is divided by; infinite for a constant one.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the chosen components' variance. They add up to 1.
    sweep_ : dict of ndarray
        For each "n_selected" tried, the "separation" (the share of variance between clusters),
        and with labels the measures of ``agreement``. The best value made the choice, so it
        flatters.

    See Also
    --------
    LaplacianScore : Selects among the columns themselves.
    sklearn.decomposition.PCA : Keeps the components of largest variance.

    References
    ----------
    He, Cai and Niyogi (2005). Laplacian score for feature selection. Advances in Neural
    Information Processing Systems 18.

    Laplacian dimension reduction based on principal component analysis, and its applications.
    Master's thesis, Lanzhou University (in Chinese).

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = PCALAP(2, random_state=0).fit(X)
    >>> model.get_feature_names_out().tolist(), model.transform(X).shape
    (['pc1', 'pc2'], (178, 2))
    """

    n_features_to_select: int | None = None
    _: KW_ONLY
    eps: float = 1e-3
    gap: str = "eigenvalue"
    rule: str = "first"
    standardize: bool = one_of(True)
    train_fraction: float = 1.0
    n_neighbors: int = 5
    bandwidth: float | None = None
    n_clusters: int | None = whole(None)
    linkage: str = one_of("complete", LINKAGES)
    max_test_rows: int | None = whole(None, low=2)
    random_state: Seed = 0

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Choose the components.

        ``y`` is used if it holds classes: text, categories, or up to 50 whole numbers that each
        recur often. A measurement or a count is ignored.
        """
        table = checks.training_inputs(self, X)
        labels = None if y is None else checks.group_codes(column_or_1d(y), len(table), "y")
        labels = None if y is None or checks.target_kind(y) == "numbers" else labels
        train, test = self._split(len(table))
        fixed = self.n_features_to_select
        if fixed is None and labels is not None and not labels.any():
            raise ValueError("y has one class, so it cannot judge clusters. Fit without y.")
        pca = PrincipalComponents(table, self.standardize)
        self.mean_, self.scale_, self.eigenvalues_ = pca.mean, pca.scale, pca.eigenvalues
        self.n_components_ = count_components(self.eigenvalues_, self.eps, self.gap, self.rule)
        if fixed is not None:
            checks.check_count("n_features_to_select", fixed, 1, len(pca.axes))
            self.n_components_ = max(self.n_components_, fixed)
        projected = pca.scores(self.n_components_)

        # The table's own repeats count once. Those that the bootstrap makes stay, as published.
        distinct = train[np.isin(train, distinct_rows(table))]
        scorer = LaplacianScore(n_neighbors=self.n_neighbors, bandwidth=self.bandwidth)
        scorer.set_params(standardize=False, merge_repeats=False)
        scorer.fit(projected[distinct if len(distinct) > self.n_neighbors else train])
        self.scores_, self.ranking_ = scorer.scores_, scorer.ranking_
        order = np.argsort(self.ranking_)
        self.sweep_: dict[str, Any] = {}
        truth = None if labels is None else labels[test]
        n_clusters = self.n_clusters or (2 if labels is None else int(labels.max()) + 1)
        self.n_selected_ = fixed or self._choose_count(projected[test][:, order], truth, n_clusters)
        self.selected_ = order[: self.n_selected_]
        self.components_ = pca.axes[self.selected_]
        variances = self.eigenvalues_[self.selected_]
        self.feature_importances_ = variances @ self.components_**2 / variances.sum()
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The chosen components of each row, best first."""
        return (checks.new_inputs(self, X) - self.mean_) @ (self.components_ / self.scale_).T

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Any:
        """The chosen components' names: pc1 is the one of largest variance."""
        check_is_fitted(self, "selected_")
        return np.array([f"pc{index + 1}" for index in self.selected_], dtype=object)

    def _split(self, n: int) -> tuple[Ints, Ints]:
        random = random_stream(self.random_state)
        train, test = bootstrap_split(n, self.train_fraction, random)
        if self.max_test_rows is not None:
            test = np.sort(random.permutation(test)[: self.max_test_rows])
        return train, test

    def _choose_count(self, ranked: Floats, labels: Any, n_clusters: int) -> int:
        partitions = cluster_sweep(ranked, n_clusters, linkage=self.linkage)
        self.sweep_["n_selected"] = np.arange(1, len(partitions) + 1)
        self.sweep_["separation"] = separation(ranked, partitions)
        if labels is not None:
            self.sweep_ |= agreement(labels, partitions)
        return int(self.sweep_["separation" if labels is None else "rand"].argmax()) + 1
