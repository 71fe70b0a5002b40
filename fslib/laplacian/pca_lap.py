"""PCA-LAP: principal components, ranked by Laplacian score and counted by clustering."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from fslib.core import checks
from fslib.core.arrays import Floats, Ints
from fslib.core.parameters import one_of, whole, with_parameters
from fslib.core.seeds import Seed, random_stream
from fslib.laplacian.clustering import cluster_sweep, require_clusterable
from fslib.laplacian.columns import distinct_rows
from fslib.laplacian.components import PrincipalComponents, count_components
from fslib.laplacian.kernels import LINKAGES
from fslib.laplacian.measures import agreement, class_codes, separation
from fslib.laplacian.selectors import LaplacianScore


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
    n_clusters: int | None = None
    linkage: str = one_of("complete", LINKAGES)
    max_test_rows: int | None = whole(None, low=2)
    random_state: Seed = 0

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Choose the components.

        ``y`` is used if it holds classes: text, categories, or up to 50 whole numbers that each
        recur often. A measurement or a count is ignored.
        """
        table = checks.training_inputs(self, X)
        labels = _class_labels(y, table)
        train, test = self._split(len(table))
        n_clusters = self.n_clusters
        if n_clusters is None:
            n_clusters = 2 if labels is None else int(labels.max()) + 1
        fixed = self.n_features_to_select
        if fixed is None:
            if labels is not None and not labels.any():
                raise ValueError("y has one class, so it cannot judge clusters. Fit without y.")
            require_clusterable(
                len(test),
                n_clusters,
                "Set max_test_rows, or n_features_to_select.",
                "Lower train_fraction or n_clusters, or set n_features_to_select.",
            )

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
        self.n_selected_ = fixed or self._choose_count(
            projected[test][:, order], None if labels is None else labels[test], n_clusters
        )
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


def _class_labels(y: ArrayLike | None, X: Floats) -> Any:
    """y as class numbers, or None if it holds no classes."""
    if y is None:
        return None
    labels = column_or_1d(y)
    check_consistent_length(X, labels)
    if labels.dtype.kind == "f":
        checks.require_finite(labels, name="y")
    return None if checks.target_kind(y) == "numbers" else class_codes(labels, "y")
