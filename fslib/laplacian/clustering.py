"""Hierarchical clustering on more and more columns, and how good each partition is."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from fslib.core.arrays import Floats, Ints
from fslib.core.checks import check_choice, check_count, checked_numbers, group_codes
from fslib.core.progress import progress
from fslib.laplacian.kernels import LINKAGES, agglomerate

MAX_ROWS = 15_000


def cluster_sweep(
    X: ArrayLike, n_clusters: int, counts: ArrayLike | None = None, linkage: str = "complete"
) -> Ints:
    """Cluster the rows on the first f columns, for each f in ``counts``.

    Parameters
    ----------
    X : array of shape (n_rows, n_columns)
        The rows to cluster, with the best column first.
    n_clusters : int
        K. Every partition has exactly this many clusters, even where distances tie.
    counts : increasing ints, optional
        The values of f. By default, all from 1 to ``n_columns``.
    linkage : {"complete", "average", "ward", "single"}
        On Euclidean distances.

    Returns
    -------
    ndarray of shape (n_counts, n_rows)
        Each row's cluster, from 0.

    Examples
    --------
    >>> cluster_sweep([[0, 0], [1, 9], [3, 0], [4, 9]], n_clusters=2).tolist()
    [[1, 1, 0, 0], [1, 0, 1, 0]]
    """
    table = checked_numbers(X, "cluster_sweep")
    n, p = table.shape
    check_choice("linkage", linkage, LINKAGES)
    check_count("n_clusters", n_clusters)
    if n > MAX_ROWS:
        raise ValueError(
            f"Clustering {n:,} test rows needs up to {16 * n**2 / 1e9:.1f} GB of memory; the limit "
            f"is {MAX_ROWS:,} rows. Take a sample, as PCALAP does with max_test_rows."
        )
    if n < n_clusters:
        raise ValueError(f"There are fewer test rows ({n}) than clusters ({n_clusters}).")
    stops = np.arange(1, p + 1) if counts is None else np.ravel(counts)
    starts = np.append(0, stops[:-1])
    if stops.dtype.kind not in "iu" or not len(stops) or (stops <= starts).any() or stops[-1] > p:
        raise ValueError(f"counts must be increasing whole numbers from 1 to {p}; got {counts!r}.")

    # Dividing by a power of two is exact, and no square can overflow afterwards.
    columns = np.ldexp(table.T, -np.frexp(np.abs(table).max())[1], order="C")
    squared, pool = np.zeros((n, n)), np.empty((n, n))
    pairs, heights = np.empty((n - 1, 2), np.intp), np.empty(n - 1)
    partitions = np.empty((len(stops), n), np.intp)
    for step in progress(range(len(stops)), "Clustering"):
        added = columns[starts[step] : stops[step]]
        agglomerate(squared, added, LINKAGES.index(linkage), pool, pairs, heights)
        lowest = np.argsort(heights, kind="stable")[: n - n_clusters]
        partitions[step] = _clusters(pairs[lowest], n)
    return partitions


def _clusters(merges: Ints, n: int) -> Ints:
    """Each row's cluster after these merges, found by following each row's parent to its root."""
    parent = np.arange(n)
    parent[merges[:, 0]] = merges[:, 1]
    while (parent[parent] != parent).any():
        parent = parent[parent]
    return np.unique(-parent, return_inverse=True)[1]


def class_error(labels: ArrayLike, clusters: ArrayLike) -> float:
    """The share of misclassified rows, as ``classError`` of R's mclust defines it.

    Map each cluster to its commonest class, or each class to its commonest cluster: the error is
    the larger of the two. It never exceeds that of the best one-to-one (Hungarian) matching.

    Examples
    --------
    >>> class_error(["cat", "cat", "dog", "dog"], [2, 2, 2, 1])
    0.25
    """
    partition = group_codes(clusters, np.size(clusters), "clusters")
    return float(agreement(labels, [partition])["class_error"][0])


def agreement(labels: ArrayLike, partitions: ArrayLike) -> dict[str, Floats]:
    """Four measures of how well each partition matches the classes.

    Parameters
    ----------
    labels : array of shape (n_rows,)
        Each row's class.
    partitions : ints of shape (n_partitions, n_rows)
        Clusters numbered from 0, as ``cluster_sweep`` returns them.

    Returns
    -------
    dict of arrays of shape (n_partitions,)
        "rand" is the share of pairs of rows that both put together or both apart, and
        "adjusted_rand" rescales it so that chance gives 0. For "class_error" and
        "hungarian_error", see ``class_error``.

    Examples
    --------
    >>> agreement(["a", "a", "b", "b"], [[0, 0, 1, 1], [0, 0, 0, 1]])["rand"].tolist()
    [1.0, 0.5]
    """
    clusters = np.atleast_2d(np.asarray(partitions))
    classes = group_codes(labels, clusters.shape[1], "labels")
    n, shape = len(classes), (clusters.max() + 1, classes.max() + 1)
    counts = np.empty((4, len(clusters)))
    for index, partition in enumerate(clusters):
        cells = np.bincount(partition * shape[1] + classes, minlength=shape[0] * shape[1])
        table, sizes = cells.reshape(shape), np.bincount(partition)
        counts[:, index] = (
            (cells @ cells - n) / 2,
            (sizes @ sizes - n) / 2,
            min(table.max(axis=0).sum(), table.max(axis=1).sum()),
            table[linear_sum_assignment(table, maximize=True)].sum(),
        )
    in_both, in_cluster, by_majority, by_matching = counts
    in_class, all_pairs = (np.sum(np.bincount(classes) ** 2) - n) / 2, max(n * (n - 1) / 2, 1)
    disputed = in_cluster + in_class - 2 * in_both
    by_chance = in_cluster + in_class - 2 * in_cluster * in_class / all_pairs
    return {
        "rand": 1 - disputed / all_pairs,
        "class_error": 1 - by_majority / n,
        "adjusted_rand": 1 - disputed / np.where(disputed > 0, by_chance, 1),
        "hungarian_error": 1 - by_matching / n,
    }


def separation(X: Floats, partitions: Ints) -> Floats:
    """The share of the variance of X that lies between each partition's clusters.

    For a fixed number of clusters it orders partitions as the Calinski-Harabasz index does.
    """
    centred = X - X.mean(axis=0)
    ones, starts = np.ones(len(X)), np.arange(len(X) + 1)
    between = np.empty(len(partitions))
    for index, partition in enumerate(partitions):
        sums = sparse.csc_array((ones, partition, starts)) @ centred
        between[index] = np.sum(sums**2 / np.bincount(partition)[:, None])
    return between / (np.sum(centred**2) or 1.0)
