"""The compiled loops: PLS1, its cross-validation, the frog's walk and the Kennard-Stone order.

A *block* holds the pretreated rows of some channels, one channel to a line and y last. PLS needs
a block Z only through Z Z'v, so a block may also be given as the cross-products Z Z' (``crossed``),
which makes the cost of a fit independent of the number of rows. Lines are padded with zeros to a
multiple of ``LANES``. Lists of channels are in ascending order.
"""

from typing import NamedTuple

import numpy as np

from fslib.core.arrays import Floats, Ints
from fslib.core.jit import kernel

LANES = 8  # numbers in a cache line
_EPSILON = float(np.finfo(float).eps)
_NEGLIGIBLE = 1e-14  # a sum that cancels to this share of its terms is rounding error


class Folds(NamedTuple):
    """A calibration set and its splits. The last fold trains on every row."""

    columns: Floats  # (channels + 1, rows), y last
    rows: Ints  # fold 0's training rows, its held-out rows, fold 1's training rows, ...
    bounds: Ints  # where each of those parts starts in ``rows``
    standardize: bool
    weights: Floats  # of the rows
    # Work done ahead for a long search: nothing, the parts' blocks one below another, or, if
    # ``crossed``, the lower triangles of their cross-products as (pairs of lines, parts).
    table: Floats = np.empty((0, 0))
    crossed: bool = False


class DualFits(NamedTuple):
    """Many PLS fits in the space of the rows, one to a line. Component 0 is the intercept."""

    train: Floats  # (fits, rows): 1 on the training rows
    held: Floats  # 1 on the held-out rows
    rest: Floats  # what is left of y, on all rows
    residuals: Floats  # the same on the training rows alone
    noise: Floats  # (fits,): the rounding error of Z Z'r for a unit vector r
    scores: Floats  # (fits, components + 1, rows), orthonormal on the training rows
    duals: Floats  # Z Z' turns these into the scores
    steps: Floats  # (fits, components + 1): y's coefficient on each score
    missed: Floats  # the held-out sum of squares after each component


class Rules(NamedTuple):
    """The settings of a walk. Its items are windows of ``width`` channels."""

    width: int
    max_size: int
    max_components: int
    size_spread: float
    oversampling: float
    accept_worse: float
    by_selectivity: bool


@kernel()
def _lines(count: int, length: int) -> Floats:
    """Zeros, with each line padded to whole lanes and starting on a cache line."""
    length = (length + LANES - 1) // LANES * LANES
    space = np.zeros(count * length + LANES)
    start = -(np.intp(space.ctypes.data) // 8) % LANES
    return space[start : start + count * length].reshape(count, length)


@kernel()
def _dot(left: Floats, i: int, right: Floats, j: int) -> float:
    """``left[i] @ right[j]``, without the cost of making views."""
    total = 0.0
    for k in range(left.shape[1]):
        total += left[i, k] * right[j, k]
    return total


@kernel()
def _axpby(a: float, x: Floats, i: int, b: float, y: Floats, j: int) -> None:
    """``y[j] = a * x[i] + b * y[j]``, as in BLAS."""
    for k in range(y.shape[1]):
        y[j, k] = a * x[i, k] + b * y[j, k]


@kernel()
def pretreat(folds: Folds, fold: int, channels: Ints) -> tuple[Floats, Floats, Floats]:
    """A fold's training and held-out blocks, and the factor that scaled each line.

    Each row is multiplied by the root of its weight, which makes all sums of squares weighted.
    """
    columns, rows, bounds = folds.columns, folds.rows, folds.bounds
    training = rows[bounds[2 * fold] : bounds[2 * fold + 1]]
    testing = rows[bounds[2 * fold + 1] : bounds[2 * fold + 2]]
    q, n = len(channels), len(training)
    train, held, factors = _lines(q + 1, n), _lines(q + 1, len(testing)), np.zeros(q + 1)
    weights, roots = folds.weights[training], np.sqrt(folds.weights[training])
    total, held_roots = weights.sum(), np.sqrt(folds.weights[testing])
    for j in range(q + 1):
        line = channels[j] if j < q else len(columns) - 1
        origin = columns[line, training[0]]  # subtracting it leaves a constant exactly 0
        mean = 0.0
        for i in range(n):
            train[j, i] = value = columns[line, np.uintp(training[i])] - origin
            mean += weights[i] * value
        mean /= total
        for i in range(n):
            train[j, i] = (train[j, i] - mean) * roots[i]
        squares = _dot(train, j, train, j)
        factor = 1.0
        if j < q and squares <= total * (4 * _EPSILON * origin) ** 2:
            factor = 0.0
        elif j < q and folds.standardize:
            factor = np.sqrt((n - 1) / squares)
        if factor != 1.0:
            for i in range(n):
                train[j, i] *= factor
        for i in range(len(testing)):
            centred = columns[line, np.uintp(testing[i])] - (origin + mean)
            held[j, i] = centred * factor * held_roots[i]
        factors[j] = factor
    return train, held, factors


@kernel()
def _blocks(folds: Folds, fold: int, channels: Ints) -> tuple[Floats, Floats, bool]:
    """A fold's training and held-out blocks in the cheaper form, and whether that is crossed."""
    table, bounds, q, y = folds.table, folds.bounds, len(channels), len(folds.columns) - 1
    if len(table) == 0 or (folds.crossed and 2 * q > folds.columns.shape[1]):
        train, held, _ = pretreat(folds, fold, channels)
        return train, held, False
    if not folds.crossed:
        train = _lines(q + 1, bounds[2 * fold + 1] - bounds[2 * fold])
        held = _lines(q + 1, bounds[2 * fold + 2] - bounds[2 * fold + 1])
        for i in range(q + 1):
            line = 2 * fold * (y + 1) + (channels[i] if i < q else y)
            _axpby(1.0, table, line, 0.0, train, i)
            _axpby(1.0, table, line + y + 1, 0.0, held, i)
        return train, held, False
    train, held, part = _lines(q + 1, q + 1), _lines(q + 1, q + 1), np.uintp(2 * fold)
    for i in range(q + 1):
        line = channels[i] if i < q else y
        first = line * (line + 1) // 2
        for j in range(i + 1):
            pair = np.uintp(first + (channels[j] if j < q else y))
            train[i, j] = train[j, i] = table[pair, part]
            held[i, j] = held[j, i] = table[pair, part + np.uintp(1)]
    return train, held, True


@kernel()
def _product(block: Floats, crossed: bool, i: int, j: int) -> float:
    return block[i, j] if crossed else _dot(block, i, block, j)


@kernel()
def _gemv(out: Floats, i: int, keep: float, factors: Floats, k: int, block: Floats, n: int) -> None:
    """``out[i] = keep * out[i] + factors[k, :n] @ block[:n]``."""
    for j in range(0, n - 3, 4):  # one line at a time makes a frog's walk a fifth slower
        a, b, c, d = factors[k, j], factors[k, j + 1], factors[k, j + 2], factors[k, j + 3]
        for m in range(out.shape[1]):
            four = a * block[j, m] + b * block[j + 1, m] + c * block[j + 2, m] + d * block[j + 3, m]
            out[i, m] = keep * out[i, m] + four
        keep = 1.0
    for j in range(n - n % 4, n):
        _axpby(factors[k, j], block, j, keep, out, i)
        keep = 1.0


@kernel()
def _project(block: Floats, crossed: bool, vectors: Floats, i: int, scores: Floats) -> float:
    """Put ``vectors[i] @ block`` in the one line of ``scores``, and return |Z'v|^2."""
    _gemv(scores, np.intp(0), 0.0, vectors, i, block, len(block))
    return _dot(scores, 0, vectors, i) if crossed else _dot(scores, 0, scores, 0)


@kernel()
def pls(block: Floats, crossed: bool, max_components: int) -> tuple[Floats, Floats, Floats]:
    """PLS1 without deflating X, stopping at the rank. Returns ``path``, ``weights``, ``steps``.

    ``path[a]`` holds the coefficients of a components and then -1, so that it turns a block into
    residuals. Component a + 1 explains ``steps[a] * |weights[a]|^2`` of y's sum of squares.
    """
    q = len(block) - 1
    most = min(max_components, q)
    work, scores = _lines(2 * most + 7, q + 1), _lines(np.intp(1), block.shape[1])
    # The lines of work: the weights, five vectors, and the path.
    direction, squares, overlaps = most + 1, most + 2, most + 3
    inverses, steps, path = most + 4, most + 5, most + 6
    for j in range(q):
        work[0, j] = _product(block, crossed, q, j)
        work[squares, j] = _product(block, crossed, j, j)
    work[path, q], previous, fitted = -1.0, 0.0, 0
    for a in range(most):
        for earlier in range(a):  # the weights are orthogonal but for rounding
            work[overlaps, earlier] = -_dot(work, a, work, earlier) * work[inverses, earlier]
        _gemv(work, a, 1.0, work, overlaps, work, a)
        length, terms = _dot(work, a, work, a), 0.0
        # As in conjugate gradients, this makes the scores orthogonal to all the earlier ones.
        _axpby(1.0, work, a, length * previous, work, direction)
        variance = _project(block, crossed, work, direction, scores)
        if crossed:  # the loading goes where the next weights will be
            _axpby(1.0, scores, 0, 0.0, work, a + 1)
            work[a + 1, q] = 0.0
        else:
            for j in range(q):
                work[a + 1, j] = _dot(block, j, scores, 0)
        for j in range(q):
            terms += work[direction, j] ** 2 * work[squares, j]
        if variance <= _NEGLIGIBLE * terms or (a and length * work[inverses, 0] <= _NEGLIGIBLE**2):
            break
        work[steps, a] = step = length / variance
        work[inverses, a] = previous = 1 / length
        # Deflation: what is left of X'y is the next weight vector.
        _axpby(1.0, work, a, -step, work, a + 1)
        _axpby(step, work, direction, 0.0, work, path + a + 1)
        fitted += 1
    for a in range(path, path + most):
        _axpby(1.0, work, a, 1.0, work, a + 1)
    return work[path:], work[:fitted], work[steps, :fitted]


@kernel()
def selectivity_ratio(block: Floats, crossed: bool, path: Floats) -> Floats:
    """Each channel's variance along the last model's fitted values, over the rest of it."""
    q, scores = len(block) - 1, _lines(np.intp(1), block.shape[1])
    last, ratio = len(path) - 1, np.zeros(q)
    path[last, q] = 0.0  # fitted values instead of residuals
    variance = _project(block, crossed, path, last, scores)
    path[last, q] = -1.0
    for j in range(q):
        covariance = scores[0, j] if crossed else _dot(block, j, scores, 0)
        if covariance != 0 and variance > 0:
            along, squares = covariance**2 / variance, _product(block, crossed, j, j)
            ratio[j] = along / max(squares - along, _NEGLIGIBLE * squares)
    return ratio


@kernel()
def rmsecv(folds: Folds, channels: Ints, max_components: int, give_up_at: float) -> Floats:
    """RMSECV for 1, 2, ... components; lower bounds, once all are sure to reach ``give_up_at``."""
    bounds, held_weight = folds.bounds, 0.0
    n_splits = len(bounds) // 2 - 1
    for fold in range(n_splits):
        for place in range(bounds[2 * fold + 1], bounds[2 * fold + 2]):
            held_weight += folds.weights[folds.rows[place]]
    errors = np.zeros(min(max_components, len(channels)))
    for fold in range(n_splits):
        train, held, crossed = _blocks(folds, fold, channels)
        path = pls(train, crossed, max_components)[0]
        scores, least = _lines(np.intp(1), held.shape[1]), np.inf
        # Exact fits tie at this floor instead of being ranked by their rounding errors.
        floor = _NEGLIGIBLE * _product(held, crossed, len(channels), len(channels))
        for a in range(len(errors)):
            errors[a] += max(_project(held, crossed, path, a + 1, scores), floor) / held_weight
            least = min(least, errors[a])
        if least > give_up_at**2:
            break
    for a in range(len(errors)):
        errors[a] = np.sqrt(errors[a])
    return errors


@kernel()
def dual_step(fits: DualFits, a: int, product: Floats) -> None:
    """Add component ``a`` to each fit, given Z Z' times its ``residuals``."""
    train, rest, residuals, n = fits.train, fits.rest, fits.residuals, product.shape[1]
    scores, duals = fits.scores, fits.duals
    for f in range(len(rest)):
        least = fits.noise[f] ** 2 * _dot(residuals, f, residuals, f)
        length = step = missed = 0.0
        for i in range(n):
            scores[f, a, i], duals[f, a, i] = product[f, i], residuals[f, i]
        for earlier in range(a - 1, -1, -1):  # ending with the intercept, which centres
            overlap = 0.0
            for i in range(n):
                overlap += scores[f, a, i] * train[f, i] * scores[f, earlier, i]
            for i in range(n):
                scores[f, a, i] -= overlap * scores[f, earlier, i]
                duals[f, a, i] -= overlap * duals[f, earlier, i]
        for i in range(n):
            length += scores[f, a, i] ** 2 * train[f, i]
            step += scores[f, a, i] * residuals[f, i]
        factor = 1 / np.sqrt(length) if length > least else 0.0  # the rank is reached
        fits.steps[f, a] = step = step * factor
        for i in range(n):
            scores[f, a, i] *= factor
            duals[f, a, i] *= factor
            rest[f, i] -= step * scores[f, a, i]
            residuals[f, i] = rest[f, i] * train[f, i]
            missed += rest[f, i] ** 2 * fits.held[f, i]
        fits.missed[f, a] = missed


@kernel()
def _cover(items: Ints, width: int) -> tuple[Ints, Ints, Ints]:
    """The channels under the windows, the windows in order, and each one's first place."""
    space = np.zeros(len(items) * (width + 2), np.intp)
    ordered, places = space[: len(items)], space[len(items) : 2 * len(items)]
    channels, count, end = space[2 * len(items) :], 0, 0
    for item in items:
        rank = 0
        for j in range(len(items)):
            rank += items[j] < item
        ordered[rank] = item
    for i in range(len(items)):
        for channel in range(max(ordered[i], end), ordered[i] + width):
            channels[count] = channel
            count += 1
        places[i], end = count - width, ordered[i] + width
    return channels[:count], ordered, places


@kernel()
def _score(folds: Folds, rules: Rules, items: Ints, give_up_at: float) -> float:
    least = np.inf
    for error in rmsecv(folds, _cover(items, rules.width)[0], rules.max_components, give_up_at):
        least = min(least, error)
    return least


@kernel()
def _by_importance(folds: Folds, rules: Rules, items: Ints) -> Ints:
    """The items, most important first, according to one fit on every row."""
    channels, items, places = _cover(items, rules.width)
    block, _, crossed = _blocks(folds, len(folds.bounds) // 2 - 1, channels)
    path = pls(block, crossed, rules.max_components)[0]
    merit = selectivity_ratio(block, crossed, path) if rules.by_selectivity else path[-1]
    totals, ranked = np.zeros(len(items)), np.zeros(len(items), np.intp)
    for i in range(len(items)):
        for place in range(places[i], places[i] + rules.width):
            totals[i] += abs(merit[place])
    for i in range(len(items)):
        rank = 0
        for j in range(len(items)):
            rank += (totals[j] > totals[i]) | ((totals[j] == totals[i]) & (j < i))
        ranked[rank] = items[i]
    return ranked


@kernel()
def walk(
    folds: Folds, rules: Rules, held: Ints, draws: Floats, picks: Ints, visits: Ints, trace: Floats
) -> tuple[Ints, int]:
    """Step from the subset ``held``; return the last subset and the number of steps taken.

    ``draws`` holds a normal and a uniform number for each step, and ``trace`` receives its size
    and score. New items are read from ``picks``, skipping repeats; the walk pauses if they run out.
    """
    n_items, used = len(visits), 0
    pool, pooled_at = np.zeros(n_items, np.intp), np.zeros(n_items, np.intp)
    score, is_ranked = _score(folds, rules, held, np.inf), False
    lower_bounds = np.zeros(len(held))  # what is known of the score of each shrunken ``held``
    for step in range(len(draws)):
        q, uniform = len(held), draws[step, 1]
        size = min(max(int(q + rules.size_spread * q * draws[step, 0] + 0.5), 2), rules.max_size)
        # Accepting if e* < e or u < eta e / e* is accepting if e* is below this threshold.
        threshold = score * rules.accept_worse / uniform if uniform < rules.accept_worse else score
        if size > q or (size < q and lower_bounds[size] < threshold):
            count, wanted = q, min(q + int(rules.oversampling * (size - q) + 0.5), n_items)
            for i in range(q):
                pool[i], pooled_at[held[i]] = held[i], step + 1
            while count < wanted:
                if used == len(picks):
                    return held, step
                item, used = picks[used], used + 1
                if pooled_at[item] <= step:
                    pool[count], pooled_at[item] = item, step + 1
                    count += 1
            ranked = held if size < q and is_ranked else _by_importance(folds, rules, pool[:count])
            proposed = _score(folds, rules, ranked[:size], threshold)
            if proposed < threshold:
                held, score, is_ranked, lower_bounds = (
                    ranked[:size],
                    proposed,
                    False,
                    np.zeros(size),
                )
            elif size < q:
                held, is_ranked, lower_bounds[size] = ranked, True, proposed
        for item in held:
            visits[item] += 1
        trace[step, 0], trace[step, 1] = len(held), score
    return held, len(draws)


@kernel()
def _distance(X: Floats, i: int, j: int) -> float:
    total = 0.0
    for k in range(X.shape[1]):
        total += (X[i, k] - X[j, k]) ** 2
    return total


@kernel()
def kennard_stone(X: Floats, radii: Floats, count: int) -> Ints:
    """The first ``count`` rows in Kennard-Stone order. ``radii`` are distances from any point."""
    n, order, widest = len(X), np.empty(count, np.intp), -1.0
    for i in range(n):
        for j in range(i):
            gap = _distance(X, i, j) if (radii[i] + radii[j]) ** 2 > widest else -1.0
            if gap > widest:
                widest, order[0], order[1] = gap, i, j
    nearest, compared = np.full(n, np.inf), np.zeros(n, np.intp)
    nearest[order[0]] = nearest[order[1]] = -1.0
    for chosen in range(2, count):
        widest = -1.0
        for i in range(n):  # a row catches up with the chosen ones only while it can still win
            while nearest[i] > widest and compared[i] < chosen:
                nearest[i] = min(nearest[i], _distance(X, i, order[compared[i]]))
                compared[i] += 1
            if nearest[i] > widest:
                widest, order[chosen] = nearest[i], i
        nearest[order[chosen]] = -1.0
    return order
