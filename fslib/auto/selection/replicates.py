"""Rows that are no independent evidence. Counted as such, they make columns of noise pass."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from fslib.core.arrays import Bools, Floats, Ints
from fslib.nca.repeats import is_crowded, row_codes

_MOST_TWINS = 15
_JUMP = 2.0  # how much further than its twins the next row lies
_PROBES, _COMMON = 128, 0.05


def unrepeated_rows(X: Floats, y: Floats, groups: Ints | None) -> Ints:
    """The rows without any repetition of the whole table.

    Other copies stay, since a table of flags has them by chance, and dropping those would bias it.
    """
    whole = row_codes(np.column_stack([row_codes(X), y, y if groups is None else groups]))
    return np.sort(np.argsort(whole, kind="stable")[:: np.gcd.reduce(np.bincount(whole))])


def replicate_groups(X: Floats) -> Ints:
    """A label that equal or nearly equal rows share. The columns have equal scales.

    A wrong guess costs little, because the test measures how much noise a group's rows share.
    """
    _, first, copies = np.unique(row_codes(X), return_index=True, return_inverse=True)
    if is_crowded(X, len(first)):
        return np.arange(len(X))
    distinct, most = X[first], min(_MOST_TWINS, len(first) // 8)
    if X.shape[1] < 3 or not most:
        return copies
    finder = NearestNeighbors(n_neighbors=most + 2).fit(distinct)
    if _twins(finder, distinct[:: -(-len(first) // _PROBES)])[1].any(axis=1).mean() < _COMMON:
        return copies
    near, is_twin = _twins(finder, distinct)
    pairs = is_twin.nonzero()[0], near[is_twin]
    links = sparse.csr_array((is_twin[is_twin], pairs), shape=(len(first), len(first)))
    return connected_components(links.multiply(links.T), directed=False)[1][copies]


def _twins(finder: NearestNeighbors, rows: Floats) -> tuple[Ints, Bools]:
    """Each row's neighbours, and which of them come before a jump in the distance."""
    distances, near = (found[:, 1:] for found in finder.kneighbors(rows))
    jumps = distances[:, 1:] > _JUMP * distances[:, :-1]
    return near[:, :-1], np.logical_or.accumulate(jumps[:, ::-1], axis=1)[:, ::-1]
