"""Minimisers of F. It is not convex, so the details of a solver decide which minimum it finds."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from fslib.core.arrays import Floats, Ints
from fslib.core.progress import progress
from fslib.nca.kernels import lbfgs_direction
from fslib.nca.objective import Objective

_MEMORY = 15
_DECREASE, _CURVATURE, _LINE_TRIALS = 1e-4, 0.9, 20
_TUNING_ROWS, _TUNING_TRIALS = 100, 20
_BATCH_ITERATIONS = 10
_PRUNING_STEPS, _DYING, _WORTH_A_RESTART = 5, 0.005, 0.1
_ASLEEP, _AWAKE = 1e-3, 0.3


class Solution(NamedTuple):
    """Each line of ``log`` holds F, the largest absolute gradient, and the length of the step."""

    weights: Floats
    log: Floats
    n_iter: int
    converged: bool = True


def lbfgs(
    objective: Objective, w: Floats, max_iter: int, tol: float, prune: bool = False
) -> Solution:
    """Limited-memory BFGS, with the first step and the line search that give MATLAB's log.

    ``prune`` sets dying weights to zero from time to time. Their columns then cost nothing.
    """
    value, gradient = objective(w)
    steepest = np.abs(gradient).max()
    log = [(value, steepest, np.nan)]
    flat = tol * max(1.0, steepest)
    gamma = (0.5 * np.abs(w).max() + 0.1) / (steepest or 1.0)
    steps, changes = np.empty((2, _MEMORY, len(w)))
    n_pairs, converged = 0, steepest <= flat
    # An iterator has no length, so the bar counts steps and promises no end.
    for done in progress(iter(range(0 if converged else max_iter)), "L-BFGS steps"):
        if prune and done % _PRUNING_STEPS == _PRUNING_STEPS - 1:
            dying = (np.abs(w) < _DYING * np.abs(w).max()) & (w * gradient > 0)
            if dying.sum() > _WORTH_A_RESTART * np.count_nonzero(w):
                w, n_pairs = np.where(dying, 0.0, w), 0
                value, gradient = objective(w)
        direction = lbfgs_direction(gradient, steps, changes, n_pairs, gamma)
        found = _line_search(objective, w, value, gradient, direction)
        if found is None:  # rounding hides any further descent
            converged = True
            break
        step, value, new_gradient = found
        change = new_gradient - gradient
        w, gradient = w + step, new_gradient
        if (curvature := step @ change) > 0:
            steps[n_pairs % _MEMORY], changes[n_pairs % _MEMORY] = step, change
            n_pairs, gamma = n_pairs + 1, curvature / (change @ change)
        steepest, length = np.abs(gradient).max(), (step @ step) ** 0.5
        log.append((value, steepest, length))
        if converged := steepest <= flat or length <= tol:
            break
    return Solution(np.abs(w), np.array(log), len(log) - 1, bool(converged))


def _line_search(
    objective: Objective, w: Floats, value: float, gradient: Floats, direction: Floats
) -> tuple[Floats, float, Floats] | None:
    """A step that meets the weak Wolfe conditions, by doubling and bisection."""
    slope = gradient @ direction
    t, low, high = 1.0, 0.0, np.inf
    for _ in range(_LINE_TRIALS):
        step = t * direction
        new_value, new_gradient = objective(w + step)
        if not new_value <= value + _DECREASE * t * slope:
            high = t
        elif new_gradient @ direction < _CURVATURE * slope:
            low = t
        else:
            return step, new_value, new_gradient
        t = 2 * t if high == np.inf else (low + high) / 2
    return None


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
        w = wake(batch, visited[-1], cold)
        visited.append(lbfgs(batch, w, _BATCH_ITERATIONS, tol).weights)
    w = np.median(visited[len(visited) // 2 :], axis=0)
    return _from_end_to_end(objective, start, w, n_batches)


def wake(objective: Objective, w: Floats, cold: Floats) -> Floats:
    """Lift the vanished weights whose return would lower F, to a part of their cold start.

    The gradient in w is zero at zero, so no solver would bring them back.
    """
    _, slopes = objective.in_squares(np.maximum(w, _ASLEEP * cold))
    return np.where((w < _ASLEEP * cold) & (slopes < 0), _AWAKE * cold, w * (cold > 0))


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
