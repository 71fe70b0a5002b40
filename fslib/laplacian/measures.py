"""How good a partition is, with known classes and without."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from fslib.core.arrays import Floats, Ints


def class_error(labels: ArrayLike, clusters: ArrayLike) -> float:
    """The share of misclassified rows, as ``classError`` of R's mclust defines it.

    Map each cluster to its commonest class, or each class to its commonest cluster: the error is
    the larger of the two. It never exceeds that of the best one-to-one (Hungarian) matching.

    Examples
    --------
    >>> class_error(["cat", "cat", "dog", "dog"], [2, 2, 2, 1])
    0.25
    """
    return float(agreement(labels, [class_codes(clusters, "clusters")])["class_error"][0])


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
    classes, clusters = class_codes(labels, "labels"), np.atleast_2d(np.asarray(partitions))
    if clusters.shape[1] != len(classes):
        raise ValueError(f"There are {len(classes)} labels for {clusters.shape[1]} clustered rows.")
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


def class_codes(values: ArrayLike, name: str) -> Ints:
    """Classes of any type as numbers from 0."""
    array = np.asarray(values)
    if array.ndim != 1 or not len(array):
        raise ValueError(f"{name} must hold one value for each row; got shape {array.shape}.")
    try:
        distinct, codes = np.unique(array, return_inverse=True)
    except TypeError:
        raise ValueError(f"{name} has missing values, or mixes text with numbers.") from None
    if (distinct != distinct).any():
        raise ValueError(f"{name} has missing values (NaN).")
    return codes
