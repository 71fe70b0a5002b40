"""Hierarchical clustering on more and more columns."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from fslib.core.arrays import Ints
from fslib.core.checks import check_choice, check_count, checked_numbers
from fslib.core.progress import progress
from fslib.laplacian.kernels import LINKAGES, agglomerate

MAX_ROWS = 15_000


def require_clusterable(n_rows: int, n_clusters: int, if_many: str, if_few: str) -> None:
    """Refuse a clustering that is too large or too small, with the caller's advice."""
    check_count("n_clusters", n_clusters)
    if n_rows > MAX_ROWS:
        raise ValueError(
            f"Clustering {n_rows:,} test rows needs up to {16 * n_rows**2 / 1e9:.1f} GB of memory; "
            f"the limit is {MAX_ROWS:,} rows. {if_many}"
        )
    if n_rows < n_clusters:
        raise ValueError(
            f"There are fewer test rows ({n_rows}) than clusters ({n_clusters}). {if_few}"
        )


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
    require_clusterable(n, n_clusters, "Pass a sample of the rows.", "Lower n_clusters.")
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
