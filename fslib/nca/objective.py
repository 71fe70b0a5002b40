"""The training rows, the objective F on them, and the neighbours of new rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.parallel import parallel_map
from fslib.core.progress import progress
from fslib.nca import kernels

# Given N and M targets, the N x M costs of answering one with the other.
PairLoss: TypeAlias = Callable[[Any, Any], Floats]

_BLOCK_PAIRS = 2**18  # pairs handled in one call: 2 MB of losses
_STORED_PAIRS = 2**23  # up to 67 MB of pair losses are kept between evaluations
_THREAD_WORK = 2**29  # pairs times columns, below which threads cost more than they save
_OVERHEAD_COLUMNS = 20  # a pair's loss and exponential cost as much as this many columns
_TASKS = 16


@dataclass(frozen=True)
class Sample:
    """Scaled rows. ``columns`` is X transposed; unequal categories are ``mismatch`` apart."""

    columns: Floats
    y: Floats
    weights: Floats
    groups: Ints
    categorical: Bools
    mismatch: float = 1.0

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints) -> "Sample":
        y, weights, groups = self.y[rows], self.weights[rows], self.groups[rows]
        columns = self.columns.take(rows, axis=1)
        return Sample(columns, y, weights, groups, self.categorical, self.mismatch)

    def split(self, n_parts: int, rng: np.random.Generator) -> list["Sample"]:
        """Random parts of equal size."""
        if n_parts == 1:
            return [self]
        return [self.take(rows) for rows in np.array_split(rng.permutation(len(self)), n_parts)]

    def metric(self, w: Floats) -> tuple[Floats, float, Ints, Ints]:
        """The distance as the kernels take it. Columns without weight are left out."""
        used = w.nonzero()[0]
        is_category = self.categorical[used]
        return w * w, self.mismatch, used[~is_category], used[is_category]

    def neighbours(self, X: Floats, w: Floats) -> Iterator[Floats]:
        """For each block of new rows, the probability q_j that they pick each training row."""
        # Unpickling can leave an array read-only, for which the kernel would compile again.
        columns = np.require(self.columns, requirements="W")
        metric, size = self.metric(w), _block_rows(len(self))
        plain = w * w * ~self.categorical
        for start in progress(range(0, len(X), size), "Predicting"):
            block = X[start : start + size]
            padded = np.zeros((len(block) + -len(block) % 4, X.shape[1]))
            padded[: len(block)] = block
            near = np.subtract.outer(-padded @ plain, plain @ columns)
            kernels.closeness(near, padded, columns, metric)
            q = near[: len(block)]
            q *= self.weights
            q /= q.sum(axis=1, keepdims=True)
            yield q


class Objective:
    """Calling it gives F(w) and its gradient.

    Each row picks its neighbour within its own pool; one pool gives the published F. ``rows``
    limits the mean to a batch of that one pool.
    """

    def __init__(
        self,
        pools: Sequence[Sample],
        loss: PairLoss,
        alpha: float,
        n_jobs: int | None = None,
        rows: Ints | None = None,
    ) -> None:
        self.pools, self.loss, self.alpha, self.n_jobs = pools, loss, alpha, n_jobs
        queries = [(pool, np.arange(len(pool)) if rows is None else rows) for pool in pools]
        self._total_weight = sum(pool.weights[own].sum() for pool, own in queries)
        self._n_pairs = sum(len(pool) * len(own) for pool, own in queries)
        blocks = []  # each has a pool, some of its rows, and their pair losses if these are stored
        for pool, own in queries:
            size = _block_rows(len(pool))
            for start in range(0, len(own), size):
                block = own[start : start + size]
                losses = loss(pool.y[block], pool.y) if self._n_pairs <= _STORED_PAIRS else None
                blocks.append((pool, block, losses))
        # The tasks do not depend on n_jobs, so neither does the order of the sums.
        self._tasks = [blocks[first::_TASKS] for first in range(min(_TASKS, len(blocks)))]

    def __call__(self, w: Floats) -> tuple[float, Floats]:
        value, slopes = self.in_squares(w)
        return value, 2 * w * slopes

    def in_squares(self, w: Floats) -> tuple[float, Floats]:
        """F and its gradient with respect to the squared weights that are not zero."""
        metric = self.pools[0].metric(w)
        run = partial(_sum_blocks, self.loss, metric)
        work = self._n_pairs * (len(metric[2]) + _OVERHEAD_COLUMNS)
        if self.n_jobs in (None, 1) or work < _THREAD_WORK:
            sums = [run(task) for task in self._tasks]
        else:
            sums = parallel_map(run, self._tasks, self.n_jobs, "NCA")
        total, gradient = sum(part for part, _ in sums), np.sum([part for _, part in sums], axis=0)
        value = total / self._total_weight + self.alpha * float(w @ w)
        return value, gradient / self._total_weight + self.alpha

    def batch(self, rows: Ints) -> "Objective":
        """The mean over these rows only. They still pick neighbours among all rows."""
        return Objective(self.pools, self.loss, self.alpha, self.n_jobs, rows)


def _sum_blocks(loss: PairLoss, metric: tuple, blocks: list[tuple]) -> tuple[float, Floats]:
    squares, _, plain, _ = metric
    total, gradient, queries = 0.0, np.zeros(len(squares)), np.empty((4, len(squares)))
    for pool, rows, stored in blocks:
        losses = loss(pool.y[rows], pool.y) if stored is None else stored
        numbers, column_totals = pool.columns[plain], np.zeros(len(pool))
        sample = pool.columns, squares[plain] @ numbers, pool.weights, pool.groups
        out = gradient, np.empty((4, len(pool))), queries, column_totals
        total += kernels.loss_and_gradient(rows, losses, sample, metric, out)
        # Each row's pulls sum to 0, so its own values drop out of |x - z| = 2 max(x, z) - x - z.
        gradient[plain] -= numbers @ column_totals
    return total, gradient


def _block_rows(n_neighbours: int) -> int:
    return 4 * max(1, min(_BLOCK_PAIRS // n_neighbours, 1024) // 4)
