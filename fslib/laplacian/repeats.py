"""Rows that repeat other rows. A copy is its original's nearest neighbour, and no new evidence."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import cdist

from fslib.core.arrays import Floats, Ints
from fslib.core.scaling import winsorised_mean_and_scale
from fslib.laplacian.columns import Table, dense
from fslib.laplacian.graphs import nearest_neighbours

_LEAST_ROWS = 12  # fewer distinct rows are patterns, not samples
_PROBES, _MOST_REPLICATES, _MOST_COLUMNS = 40, 30, 50
_APART = 3.0  # other samples lie this many times further away than a row's replicates


def distinct_rows(X: Table) -> Ints:
    """The first row of each set of copies or close replicates, in order. X may have gaps."""
    rows = _without_copies(X)
    if len(rows) < 2 * _LEAST_ROWS:
        return rows
    few = dense(X[:, :: -(-X.shape[1] // _MOST_COLUMNS)][rows])
    measured = few[:, (tie_chances(few) < 0.1) & ~np.isnan(few).any(axis=0)]
    return rows[_without_replicates(measured)] if measured.shape[1] >= 3 else rows


def tie_chances(X: Floats) -> Floats:
    """For each column, the chance that two rows drawn with replacement hold the same value."""
    ordered = np.sort(np.nan_to_num(X.T, nan=np.finfo(float).max), axis=1)
    places = np.arange(len(X))
    is_new = np.diff(ordered, axis=1, prepend=ordered[:, :1]) != 0
    equal_before = places - np.maximum.accumulate(is_new * places, axis=1)
    return (2 * equal_before + 1).sum(axis=1) / len(X) ** 2


def _without_copies(X: Table) -> Ints:
    if sparse.issparse(X):
        cuts = X.indptr[1:-1]
        parts = zip(np.split(X.indices, cuts), np.split(X.data, cuts), strict=True)
        keys = [
            where[values != 0].tobytes() + values[values != 0].tobytes() for where, values in parts
        ]
    else:
        keys = [row.tobytes() for row in np.add(X, 0.0, order="C")]  # -0.0 becomes 0.0
    pattern = pd.Series(pd.factorize(np.array(keys, dtype=object))[0])
    first, counts = np.flatnonzero(~pattern.duplicated()), np.bincount(pattern)
    if len(first) == len(pattern):
        return first
    if len(first) < _LEAST_ROWS:
        return np.arange(len(pattern))
    # Among a few columns of a few values, rows recur by chance, and their counts are the data.
    # Then only a factor that all counts share is a sign of copying.
    blocks = (
        dense(X[:, j : j + _MOST_COLUMNS][first]) for j in range(0, X.shape[1], _MOST_COLUMNS)
    )
    twins_by_chance = float(len(first))
    for block in blocks:
        twins_by_chance *= tie_chances(block).prod()
        if twins_by_chance < 0.25:
            return first
    wanted = counts // np.gcd.reduce(counts)
    return np.flatnonzero(pattern.groupby(pattern).cumcount() < wanted[pattern])


def _without_replicates(X: Floats) -> Ints:
    """Replicates show as a jump in the sorted distances from most rows to the others."""
    n = len(X)
    mean, scale = winsorised_mean_and_scale(X)
    Z = (X - mean) / scale
    probes = Z[np.linspace(0, n - 1, min(n, _PROBES)).astype(int)]
    most = min(n // _LEAST_ROWS, _MOST_REPLICATES)
    near = np.sort(np.partition(cdist(probes, Z), most, axis=1)[:, : most + 1], axis=1)[:, 1:]
    jumps = near[:, 1:] > _APART * near[:, :-1]
    if (found := jumps.any(axis=1)).mean() < 2 / 3:
        return np.arange(n)
    beyond = near[found, most - 1 - jumps[found, ::-1].argmax(axis=1)]  # after the last jump
    nearest, squared = nearest_neighbours(Z, most)
    is_replicate = (nearest < np.arange(n)[:, None]) & (squared < (np.median(beyond) / 2) ** 2)
    return np.flatnonzero(~is_replicate.any(axis=1))
