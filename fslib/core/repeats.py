"""Which rows are the same sample? Every estimator and report asks here.

A copy or a replicate of a row is its perfect neighbour, and no new evidence. Counted as a sample of
its own, it makes noise look useful and held-out errors look small.
"""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.utils import gen_batches

from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.checks import group_codes
from fslib.core.scaling import WILD, winsorised_mean_and_scale

CONTINUOUS = 0.1  # two rows tie less often than this in a column of measurements
MOST_SEARCHED = 100_000  # rows; the search for replicates compares all pairs

_BY_CHANCE = 0.1  # twins that a row expects by chance, from which a table is crowded
_LEAST_SAMPLES = 12  # fewer sets of like rows are patterns or clusters, not samples
_MOST_REPLICATES = 30
_BEYOND = 9  # further neighbours, which show how the rows are spread
_PROBES, _MOST_COLUMNS = 64, 50  # enough rows and columns to tell whether there are replicates
_JUMP = 1.5  # the next sample lies at least this many times further away than a replicate
_SURPRISE = 7.0  # in smoothly spread rows, a jump of this size has a chance of exp(-7), or 0.1%
_COMMON = 0.2  # of the rows must show a sign of replicates, which is far more than chance gives


def same_sample(X: Any, y: Any = None, groups: ArrayLike | None = None) -> Ints:
    """For each row, the number of its sample, from 0.

    ``groups`` settle the matter. Without them, rows are one sample if they are copies, have equal
    inputs, or are replicates: far closer to each other than to any other row. Where equal rows
    arise by chance, as among a few yes/no columns, each is a sample of its own.

    X may be a DataFrame with text and gaps. A y that is not of floats is taken for classes.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> scans = rng.normal(size=(60, 8)).repeat(3, axis=0) + rng.normal(0, 0.1, (180, 8))
    >>> same_sample(scans)[:7].tolist()
    [0, 0, 0, 1, 1, 1, 2]
    """
    if groups is not None:
        return group_codes(groups, len(X))
    table = _as_numbers(X)
    target = np.zeros(len(table)) if y is None else _as_numbers(np.ravel(y)[:, None])[:, 0]
    of_classes = y is not None and np.asarray(y).dtype.kind != "f"
    inputs = row_codes(table)
    first = first_rows(inputs)
    if len(first) < len(table) and _is_crowded(table[first]):
        return row_codes(copies(table, target)[:, None])
    distinct = table if len(first) == len(table) else table[first]
    samples = _replicates(distinct, np.zeros(len(first)) if of_classes else target[first])
    samples = samples[inputs]
    if of_classes and samples.max() + 1 < len(first):
        # A small, tight class is no sample: nothing could be learnt of it from the other rows.
        classes, pairs = row_codes(target[:, None]), row_codes(np.c_[samples, target])
        is_class = 2 * np.bincount(pairs)[pairs] > np.bincount(classes)[classes]
        samples = row_codes(np.c_[samples, np.where(is_class, inputs, -1)])
    return samples


def copies(X: Floats, y: Floats) -> Ints:
    """A number that a row shares with its copies: rows equal in X and y, and not by chance."""
    table = np.column_stack([X, y])
    codes = row_codes(table)
    first = first_rows(codes)
    # Resampling leaves most rows distinct, and never gives equal inputs two different targets.
    resampled = np.ptp(y) > 0 and len(y) / 2 < len(first) == row_codes(X).max() + 1
    if len(first) == len(y) or resampled or not _is_crowded(table[first]):
        return codes
    # Chance explains equal rows, but not a factor that all their counts share: that is pasting.
    times_pasted = np.gcd.reduce(np.bincount(codes))
    return np.argsort(np.argsort(codes, kind="stable")) // times_pasted


def merge_copies(X: Floats, y: Floats, weights: Floats) -> Floats:
    """The weights, with those of each row's copies moved to the first that has any."""
    used, merged = np.flatnonzero(weights), np.zeros(len(y))
    codes = copies(X[used], y[used])
    merged[used[np.unique(codes, return_index=True)[1]]] = np.bincount(codes, weights[used])
    return merged


def first_rows(samples: Ints) -> Ints:
    """The first row of each sample, in order."""
    return np.flatnonzero(~pd.Index(samples).duplicated())


def row_codes(table: np.ndarray) -> Ints:
    """The same number for equal rows, counted from 0 in order of appearance."""
    if pd.Index(table[:, 0]).is_unique:
        return np.arange(len(table))
    cells = pd.util.hash_array((table + 0.0).ravel())  # adding 0 turns -0.0 into 0.0
    mixers = np.random.default_rng(0).integers(2**63, size=table.shape[1], dtype=np.uint64) | 1
    return pd.factorize(cells.reshape(table.shape) @ mixers)[0]


def tie_chances(X: Floats) -> Floats:
    """For each column, the chance that two rows drawn with replacement hold the same value."""
    ordered = np.sort(np.nan_to_num(X.T, nan=np.finfo(float).max), axis=1)
    places = np.arange(len(X))
    is_new = np.diff(ordered, axis=1, prepend=ordered[:, :1]) != 0
    equal_before = places - np.maximum.accumulate(is_new * places, axis=1)
    return (2 * equal_before + 1).sum(axis=1) / len(X) ** 2


def _as_numbers(X: Any) -> Floats:
    """The table, with codes in place of its text."""
    if isinstance(X, np.ndarray) and X.dtype.kind == "f":
        return X
    frame = pd.DataFrame(X).infer_objects()
    for position in np.flatnonzero([dtype.kind not in "fiub" for dtype in frame.dtypes]):
        frame.isetitem(position, pd.factorize(frame.iloc[:, position], sort=True)[0])
    return frame.to_numpy(np.float64, na_value=np.nan)


def _is_crowded(distinct: Floats) -> bool:
    """Whether these rows fill so much of what their columns allow that twins arise by chance."""
    return bool(len(distinct) * tie_chances(distinct).prod() > _BY_CHANCE)


def _thinned(n: int, most: int) -> slice:
    """Up to ``most`` evenly spaced positions among n."""
    return slice(None, None, ceil(n / most))


def _replicates(X: Floats, y: Floats) -> Ints:
    """A number that the replicates among these distinct rows share."""
    n, alone = len(X), np.arange(len(X))
    most = min(n // _LEAST_SAMPLES, _MOST_REPLICATES)
    X = X[:, _thinned(X.shape[1], _MOST_COLUMNS)]
    seen = X[_thinned(n, 4 * _PROBES)]
    # With fewer than three measurements, close rows are commonplace.
    if not most or n > MOST_SEARCHED or np.sum(tie_chances(seen) < CONTINUOUS) < 3:
        return alone
    gaps = np.isnan(seen)
    typical = np.sort(seen, axis=0)[(~gaps).sum(axis=0) // 2, range(X.shape[1])]
    mean, scale = winsorised_mean_and_scale(np.where(gaps, typical, seen))
    Z = X - mean
    Z /= scale
    Z[np.isnan(Z)] = 0.0
    Z.clip(-WILD, WILD, out=Z)
    probes, k = _thinned(n, _PROBES), min(most + _BEYOND, n)
    distances, near = _nearest(Z[probes], Z, k)
    pairs = []
    if _jumps_are_common(distances, most):
        blocks = (_nearest(Z[rows], Z, k) for rows in gen_batches(n, _PROBES))
        distances, neighbours = map(np.vstack, zip(*blocks, strict=True))
        rows, ranks = _before_the_jump(distances, most).nonzero()
        twins = np.array([rows, neighbours[rows, ranks]])
        pairs.append(twins[:, np.isin([n, 1] @ twins, [1, n] @ twins)])  # each is the other's twin
    if _targets_recur(y, probes, near[:, 1:], most):
        _, first, value, counts = np.unique_all(y)
        pairs.append(np.array([alone, first[value]])[:, counts[value] <= 1 + most])
    if not pairs:
        return alone
    ends = np.hstack(pairs)
    return connected_components(sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), (n, n)))[1]


def _nearest(rows: Floats, Z: Floats, k: int) -> tuple[Floats, Ints]:
    """For each of a few rows of Z, its k nearest rows, itself first: their distances and places."""
    squares = (-2 * rows) @ Z.T
    squares += np.vecdot(Z, Z)
    near = np.argpartition(squares, k - 1)[:, :k]
    squares = np.take_along_axis(squares, near, 1) + np.vecdot(rows, rows)[:, None]
    return np.sqrt(np.sort(squares).clip(0)), np.take_along_axis(near, squares.argsort(), 1)


def _log_jumps(distances: Floats) -> tuple[Floats, Floats]:
    """The log of distance k + 1 over distance k, for k from 1; and k times that where it is a jump.

    Column 0 of ``distances`` is the row itself.
    """
    logs = np.diff(np.log(distances[:, 1:] + 1e-6), axis=1)  # a millionth of a deviation is nothing
    return logs, np.where(logs > np.log(_JUMP), logs * np.arange(1, logs.shape[1] + 1), 0.0)


def _jumps_are_common(distances: Floats, most: int) -> bool:
    """Whether many rows have a jump in their sorted distances that smooth data would not give.

    Where rows are spread smoothly in d dimensions, d k log(distance k + 1 / distance k) is a
    standard exponential variable (Levina and Bickel, 2004). Its median gives d, so that rows along
    a curve, which often come close by chance, are not taken for replicates.
    """
    logs, jumps = _log_jumps(distances)
    one_over_d = np.median(logs * np.arange(1, logs.shape[1] + 1)) / np.log(2)
    return np.mean(jumps[:, :most].max(axis=1) > _SURPRISE * one_over_d) >= _COMMON


def _before_the_jump(distances: Floats, most: int) -> Bools:
    """Which of each row's neighbours come before its most surprising jump."""
    jumps = _log_jumps(distances)[1][:, :most]
    n_twins = np.where(jumps.any(axis=1), jumps.argmax(axis=1) + 1, 0)
    return np.arange(distances.shape[1]) <= n_twins[:, None]


def _targets_recur(y: Floats, probes: slice, near: Ints, most: int) -> bool:
    """Whether a row's nearest neighbour often has its very target, as scans of one sample do.

    A rounded target that merely follows the inputs does that too, but it gives itself away: the
    nearest row with another target has the next value.
    """
    _, value, counts = np.unique(y, return_inverse=True, return_counts=True)
    steps = np.abs(value[probes, None] - value[near])[counts[value[probes]] <= 1 + most]
    first_other = steps[np.arange(len(steps)), (steps > 0).argmax(axis=1)]
    return np.sum(steps[:, 0] == 0) >= max(_COMMON * len(near), 2 * np.sum(first_other == 1))
