"""Solvers that look at a batch of rows at a time."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from fslib.core.arrays import Floats, Ints
from fslib.core.progress import progress
from fslib.nca.lbfgs import Solution, lbfgs, reactivate
from fslib.nca.objective import Objective

_TUNING_ROWS, _TUNING_TRIALS = 100, 20
_BATCH_ITERATIONS = 10


def sgd(
    objective: Objective, start: Floats, batch_size: int, n_passes: int, rng: np.random.Generator
) -> Solution:
    """Stochastic gradient descent at a tuned rate, divided by the number of the pass."""
    rate, w = _tuned_rate(objective, start, batch_size, rng), start
    for done in range(n_passes):
        w = _descend(objective, w, rate / (done + 1), batch_size, rng)
    return _from_end_to_end(objective, start, w, n_passes)


def _descend(
    objective: Objective, w: Floats, rate: float, batch_size: int, rng: np.random.Generator
) -> Floats:
    for rows in progress(list(_batches(objective, batch_size, 1, rng)), "SGD pass"):
        w = w - rate * objective.batch(rows)(w)[1]
    return w


def _tuned_rate(
    objective: Objective, start: Floats, batch_size: int, rng: np.random.Generator
) -> float:
    """From 0.1, keep doubling (or else halving) while a pass over a few rows ends lower."""
    (sample,) = objective.pools
    few = sample.take(rng.permutation(len(sample))[:_TUNING_ROWS])
    trial = Objective([few], objective.loss, objective.alpha)

    def score(rate: float) -> float:
        return trial(_descend(trial, start, rate, batch_size, rng))[0]

    rate, lowest = 0.1, score(0.1)
    factor = 2.0 if score(0.2) < lowest else 0.5
    for _ in range(_TUNING_TRIALS):
        if (value := score(rate * factor)) < lowest:
            rate, lowest = rate * factor, value
    return rate


def minibatch_lbfgs(
    objective: Objective,
    start: Floats,
    cold: Floats,
    batch_size: int,
    n_batches: int,
    tol: float,
    rng: np.random.Generator,
) -> Solution:
    """A few L-BFGS steps on each batch in turn.

    Each batch pulls the weights its own way, so the answer is the median of the later half.
    """
    visited = [start]
    batches = islice(_batches(objective, batch_size, n_batches, rng), n_batches)
    for rows in progress(batches, "L-BFGS batches", n_batches):
        batch = objective.batch(rows)
        w = reactivate(batch, visited[-1], cold)
        visited.append(lbfgs(batch, w, _BATCH_ITERATIONS, tol).weights)
    w = np.median(visited[len(visited) // 2 :], axis=0)
    return _from_end_to_end(objective, start, w, n_batches)


def _batches(
    objective: Objective, batch_size: int, n_passes: int, rng: np.random.Generator
) -> Iterator[Ints]:
    n_rows = len(objective.pools[0])
    for _ in range(n_passes):
        yield from np.array_split(rng.permutation(n_rows), max(1, n_rows // batch_size))


def _from_end_to_end(objective: Objective, start: Floats, end: Floats, n_iter: int) -> Solution:
    """A log of two lines, since a value of F costs as much as a pass."""
    (first, steep), (last, flat) = objective(start), objective(end)
    length = np.linalg.norm(end - start)
    log = [(first, np.abs(steep).max(), np.nan), (last, np.abs(flat).max(), length)]
    return Solution(np.abs(end), np.array(log), n_iter)
