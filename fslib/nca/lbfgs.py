"""L-BFGS. F is not convex, so the details of a solver decide which minimum it finds."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsv

from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.progress import progress
from fslib.nca.objective import Objective, Sample

Function = Callable[[Floats], tuple[float, Floats]]

_MEMORY = 15
_DECREASE, _CURVATURE, _LINE_TRIALS = 1e-4, 0.9, 20
_OPENING_STEPS = 5
_STARTING_COLUMNS = 15  # columns' worth of weight at which rows still have a choice of neighbour
_VANISHED, _RESTART = 1e-3, 0.3
_TRACE = 1e-100  # a weight that changes no distance, but keeps its column in the gradient


class Solution(NamedTuple):
    """Each line of ``log`` holds F, the largest absolute gradient, and the length of the step."""

    weights: Floats
    log: Floats
    n_iter: int
    converged: bool = True


class _Point(NamedTuple):
    x: Floats
    value: float
    gradient: Floats
    steepest: float
    step_length: float


def lbfgs(
    objective: Objective, w: Floats, max_iter: int, tol: float, droppable: Bools | None = None
) -> Solution:
    """The plain method, with the first step and the line search that give MATLAB's log.

    Given ``droppable``, the columns that may have weight, it goes on as ``_dropping_steps``.
    """
    point = _point(w, *objective(w))
    # MATLAB's test, unless F is so small that every gradient would pass it.
    flat = tol * max(point.steepest, min(1.0, 100 * abs(point.value)))
    steps = _steps(objective, point, 0.5 * np.abs(w).max() + 0.1, flat, tol, floor=False)
    if droppable is not None:
        steps = _dropping_steps(objective, steps, droppable, flat, tol)
    log = [(point.value, point.steepest, point.step_length)]
    for point in progress(islice(steps, max_iter), "L-BFGS steps"):
        log.append((point.value, point.steepest, point.step_length))
    converged = len(log) <= max_iter or point.steepest <= flat or point.step_length <= tol
    return Solution(np.abs(point.x), np.array(log), len(log) - 1, converged)


def _dropping_steps(
    objective: Objective, plain: Iterator[_Point], droppable: Bools, flat: float, short: float
) -> Iterator[_Point]:
    """A few plain steps, and then steps in v, where w^2 = v^2 + 2v and v >= 0.

    F is flat in w near zero, so plain L-BFGS spends most of its steps on weights that only fade.
    In v they land on zero, and from then on their columns cost nothing. The plain steps come
    first because columns that only work together would land there too, from a cold start.
    """
    for _ in range(_OPENING_STEPS):
        if (point := next(plain, None)) is None:
            return
        yield point
        v = np.sqrt(point.x**2 + 1) - 1

    def in_v(v: Floats) -> tuple[float, Floats]:
        value, slopes = objective.in_squares(np.sqrt(v * (v + 2)) + _TRACE * watched)
        return value, 2 * (v + 1) * np.where(v > 0, slopes, np.minimum(slopes, 0))

    watched = droppable
    start = _point(v, *in_v(v))
    while True:
        for point in _steps(in_v, start, 0.1, flat, short, floor=True):
            v, watched = point.x, (point.x > 0) | (point.gradient < 0)
            yield point._replace(x=np.sqrt(v * (v + 2)))
        if v is start.x or not (dropped := droppable & ~watched).any():
            return
        watched = droppable  # go on only if a dropped column would now lower F
        start = _point(v, *in_v(v))
        if start.gradient[dropped].min() >= -flat:
            return
        watched = (v > 0) | (start.gradient < 0)


def reactivate(objective: Objective, w: Floats, cold: Floats) -> Floats:
    """Lift the vanished weights whose return would lower F, to a part of their cold start.

    The gradient in w is zero at zero, so no solver would bring them back.
    """
    _, slopes = objective.in_squares(np.maximum(w, _VANISHED * cold))
    return np.where((w < _VANISHED * cold) & (slopes < 0), _RESTART * cold, w * (cold > 0))


def _steps(
    function: Function, point: _Point, reach: float, flat: float, short: float, *, floor: bool
) -> Iterator[_Point]:
    """Each new point, until the gradient is flat or the step short.

    The first trial moves no coordinate further than ``reach``. ``floor`` keeps x >= 0; the
    function must then give no slope to a coordinate that rests on the floor.
    """
    pairs: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
    gamma = reach / (point.steepest or 1.0)
    while point.steepest > flat and not point.step_length <= short:
        direction = _direction(-point.gradient, pairs, gamma) if pairs else -gamma * point.gradient
        if floor:
            direction *= (point.x > 0) | ((point.gradient < 0) & (direction > 0))
            if point.gradient @ direction >= 0:
                pairs.clear()
                direction = -gamma * point.gradient
        found = _line_search(function, point, direction, floor)
        if found is None:  # rounding hides any further descent
            return
        step, value, gradient = found
        change = gradient - point.gradient
        point = _point(point.x + step, value, gradient, float(step @ step) ** 0.5)
        if floor:
            free = (point.x > 0) | (gradient < 0)
            step, change = step * free, change * free
        if (curvature := step @ change) > 0:
            pairs.append((step, change))
            gamma = float(curvature / (change @ change))
        yield point


def _direction(downhill: Floats, pairs: deque[tuple[Floats, Floats]], gamma: float) -> Floats:
    """The two-loop recursion, from ``pairs`` of a step and the gradient's change along it.

    Each loop is one triangular solve (Byrd, Nocedal and Schnabel, 1994).
    """
    steps, changes = np.array(pairs).swapaxes(0, 1)
    products = steps @ changes.T
    along = dtrsv(products, steps @ downhill)
    scaled = gamma * (downhill - along @ changes)
    return scaled + dtrsv(products, products.diagonal() * along - changes @ scaled, trans=1) @ steps


def _line_search(
    function: Function, point: _Point, direction: Floats, floor: bool
) -> tuple[Floats, float, Floats] | None:
    """A step that meets the weak Wolfe conditions, by doubling and bisection."""
    t, low, high = 1.0, 0.0, np.inf
    for _ in range(_LINE_TRIALS):
        step = np.maximum(t * direction, -point.x) if floor else t * direction
        value, gradient = function(point.x + step)
        promised = point.gradient @ step
        if not (promised < 0 and value <= point.value + _DECREASE * promised):
            high = t
        elif gradient @ step < _CURVATURE * promised:
            low = t
        else:
            return step, value, gradient
        t = 2 * t if high == np.inf else (low + high) / 2
    return None


def _point(x: Floats, value: float, gradient: Floats, step_length: float = np.nan) -> _Point:
    return _Point(x, value, gradient, np.abs(gradient).max(), step_length)


def weights_for_pairs(columns: Floats, losses: Floats, groups: Ints, categorical: Bools) -> Floats:
    """Rough NCA weights of standardised ``columns``, given the loss of each pair of rows."""
    p, n = columns.shape
    sample = Sample(columns, np.arange(float(n)), np.ones(n), groups, categorical, mismatch=2.0)
    objective = Objective([sample], lambda rows, _: losses[rows.astype(np.intp)], 1 / n)
    # From ones, each row of a wide table would see its nearest neighbour only.
    start = np.full(p, min(1.0, np.sqrt(_STARTING_COLUMNS / p)))
    return lbfgs(objective, start, max_iter=20, tol=1e-4, droppable=start > 0).weights
