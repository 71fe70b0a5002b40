"""Repeated rows. A row's copy is its perfect neighbour, which makes every column look useful."""

from typing import NamedTuple

import numpy as np

from fslib.core.arrays import Floats, Ints

# Rows coincide by chance in a table that holds over a tenth of the combinations of its values.
_CROWDED = 0.1


class Distinct(NamedTuple):
    """The rows to keep, in their order, with their weights and groups."""

    rows: Ints
    weights: Floats
    groups: Ints


def merge_repeats(X: Floats, y: Floats, weights: Floats, groups: Ints | None) -> Distinct:
    """Drop weightless rows, and merge the copies of a row into one that has their total weight.

    Without ``groups``, rows with equal inputs are taken for replicates and share a group.
    In a crowded table, such as a few yes/no columns, equal rows are true neighbours. There they
    stay, and only a repetition of the whole table is undone.
    """
    rows = np.flatnonzero(weights)
    if len(np.unique(X[:, 0])) == len(X):
        return Distinct(rows, weights[rows], rows if groups is None else groups[rows])
    inputs = row_codes(X[rows])
    whole = row_codes(np.column_stack([inputs, y[rows]]))
    _, first, counts = np.unique(whole, return_index=True, return_counts=True)
    totals = np.bincount(whole, weights[rows]).astype(np.float64)
    if is_crowded(X[rows[first]], int(inputs.max()) + 1):
        repetitions = np.gcd.reduce(counts)
        kept = np.sort(np.argsort(whole, kind="stable")[::repetitions])
        totals, own_groups = totals * repetitions / counts, kept
    else:
        kept = np.sort(first)
        own_groups = inputs[kept]
    rows = rows[kept]
    return Distinct(rows, totals[whole[kept]], own_groups if groups is None else groups[rows])


def row_codes(table: Floats) -> Ints:
    """The same number for equal rows."""
    table = np.ascontiguousarray(table + 0.0)  # -0.0 + 0.0 has the bytes of 0.0
    return np.unique(table.view(f"V{table[0].nbytes}").ravel(), return_inverse=True)[1]


def is_crowded(X: Floats, n_distinct: int) -> bool:
    combinations = 1
    for column in X.T:
        combinations *= len(np.unique(column))
        if combinations * _CROWDED > n_distinct:
            return False
    return True
