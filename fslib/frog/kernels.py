"""The compiled loops: PLS1, its cross-validation, the frog's walk and the Kennard-Stone order.

A *block* holds the pretreated rows of some channels, one channel to a line and y last. PLS needs
a block Z only through Z Z'v, so a block may also be given as the cross-products Z Z' (``crossed``),
which makes the cost of a fit independent of the number of rows. Lines are padded with zeros to a
multiple of ``LANES``.
"""

from typing import NamedTuple

import numpy as np

from fslib.core.arrays import Floats, Ints
from fslib.core.jit import kernel
from fslib.frog.lanes import LANES, blend, dot

_EPSILON = float(np.finfo(float).eps)
_NEGLIGIBLE = 1e-14  # a sum that cancels to this share of its terms is rounding error


class Folds(NamedTuple):
    """A calibration set and its splits. The last fold trains on every row."""

    columns: Floats  # (channels + 1, rows), y last
    rows: Ints  # fold 0's training rows, its held-out rows, fold 1's training rows, ...
    bounds: Ints  # where each of those parts starts in ``rows``
    products: Floats  # (pairs of lines, parts): the lower triangles of the cross-products, or empty
    standardize: bool


class Rules(NamedTuple):
    """The settings of a walk. Its items are windows of ``width`` channels."""

    width: int
    max_size: int
    max_components: int
    size_spread: float
    oversampling: float
    accept_worse: float
    by_selectivity: bool


@kernel(inline=True)
def _lines(count: int, length: int) -> Floats:
    return np.zeros((count, (length + LANES - 1) // LANES * LANES))


@kernel()
def pretreat(folds: Folds, fold: int, channels: Ints) -> tuple[Floats, Floats, Floats]:
    """A fold's training and held-out blocks, and the factor that scaled each line."""
    columns, rows, bounds = folds.columns, folds.rows, folds.bounds
    training = rows[bounds[2 * fold] : bounds[2 * fold + 1]]
    testing = rows[bounds[2 * fold + 1] : bounds[2 * fold + 2]]
    q, n = len(channels), len(training)
    train, held, factors = _lines(q + 1, n), _lines(q + 1, len(testing)), np.zeros(q + 1)
    for j in range(q + 1):
        line = channels[j] if j < q else len(columns) - 1
        origin = columns[line, training[0]]  # subtracting it leaves a constant exactly 0
        mean = 0.0
        for i in range(n):
            train[j, i] = value = columns[line, np.uintp(training[i])] - origin
            mean += value
        mean /= n
        for i in range(n):
            train[j, i] -= mean
        squares = dot(train, j, train, j)
        factor = 1.0
        if j < q and squares <= n * (4 * _EPSILON * origin) ** 2:
            factor = 0.0
        elif j < q and folds.standardize:
            factor = np.sqrt((n - 1) / squares)
        if factor != 1.0:
            blend(train, j, 0.0, (factor,), train, j)
        for i in range(len(testing)):
            held[j, i] = (columns[line, np.uintp(testing[i])] - (origin + mean)) * factor
        factors[j] = factor
    return train, held, factors


@kernel()
def _blocks(folds: Folds, fold: int, channels: Ints) -> tuple[Floats, Floats, bool]:
    """A fold's training and held-out blocks in the cheaper form, and whether that is crossed."""
    products, q, y = folds.products, len(channels), len(folds.columns) - 1
    if len(products) == 0 or 2 * q > folds.columns.shape[1]:
        train, held, _ = pretreat(folds, fold, channels)
        return train, held, False
    train, held, part = _lines(q + 1, q + 1), _lines(q + 1, q + 1), np.uintp(2 * fold)
    for i in range(q + 1):
        one = channels[i] if i < q else y
        for j in range(i + 1):
            other = channels[j] if j < q else y
            high, low = (one, other) if one > other else (other, one)
            pair = np.uintp((high * (high + 1) >> 1) + low)
            train[i, j] = train[j, i] = products[pair, part]
            held[i, j] = held[j, i] = products[pair, part + np.uintp(1)]
    return train, held, True


@kernel(inline=True)
def _product(block: Floats, crossed: bool, i: int, j: int) -> float:
    return block[i, j] if crossed else dot(block, i, block, j)


@kernel()
def _project(block: Floats, crossed: bool, vectors: Floats, i: int, scores: Floats) -> float:
    """Put ``vectors[i] @ block`` in the one line of ``scores``, and return |Z'v|^2."""
    keep, j = 0.0, 0
    while j < len(block):
        if j + 4 <= len(block):  # four lines at a time spare loads and stores
            four = (vectors[i, j], vectors[i, j + 1], vectors[i, j + 2], vectors[i, j + 3])
            blend(scores, 0, keep, four, block, j)
            j += 4
        else:
            blend(scores, 0, keep, (vectors[i, j],), block, j)
            j += 1
        keep = 1.0
    return dot(scores, 0, vectors, i) if crossed else dot(scores, 0, scores, 0)


@kernel()
def pls(block: Floats, crossed: bool, max_components: int) -> tuple[Floats, Floats, Floats]:
    """PLS1 without deflating X, stopping at the rank. Returns ``path``, ``weights``, ``steps``.

    ``path[a]`` holds the coefficients of a components and then -1, so that it turns a block into
    residuals. Component a + 1 explains ``steps[a] * |weights[a]|^2`` of y's sum of squares.
    """
    q = len(block) - 1
    most = min(max_components, q)
    path, work = _lines(most + 1, q + 1), _lines(most + 4, q + 1)
    direction, loading, squares = most + 1, most + 2, most + 3  # lines after the weights
    scores, sizes = _lines(1, block.shape[1]), _lines(3, most)
    lengths, steps, overlaps = sizes[0], sizes[1], sizes[2]
    for j in range(q):
        work[0, j], work[squares, j] = (
            _product(block, crossed, q, j),
            _product(block, crossed, j, j),
        )
    path[0, q], variance, exhausted = -1.0, 1.0, False
    for a in range(most):
        blend(path, a + 1, 0.0, (1.0,), path, a)
        if exhausted:
            continue
        for earlier in range(a):  # the weights are orthogonal but for rounding
            overlaps[earlier] = dot(work, a, work, earlier) / lengths[earlier]
        for earlier in range(a):
            blend(work, a, 1.0, (-overlaps[earlier],), work, earlier)
        lengths[a] = dot(work, a, work, a)
        # The new scores are already orthogonal to all but the previous component's.
        blend(work, direction, -dot(work, a, work, loading) / variance, (1.0,), work, a)
        variance, terms = _project(block, crossed, work, direction, scores), 0.0
        if crossed:
            blend(work, loading, 0.0, (1.0,), scores, 0)
            work[loading, q] = 0.0
        else:
            for j in range(q):
                work[loading, j] = dot(block, j, scores, 0)
        for j in range(q):
            terms += work[direction, j] ** 2 * work[squares, j]
        exhausted = lengths[a] <= _NEGLIGIBLE**2 * lengths[0] or variance <= _NEGLIGIBLE * terms
        if not exhausted:
            steps[a] = lengths[a] / variance
            blend(path, a + 1, 1.0, (steps[a],), work, direction)
            blend(work, a + 1, 0.0, (1.0,), work, a)
            blend(work, a + 1, 1.0, (-steps[a],), work, loading)
    return path, work[:most], steps[:most]


@kernel()
def selectivity_ratio(block: Floats, crossed: bool, path: Floats) -> Floats:
    """Each channel's variance along the last model's fitted values, over the rest of it."""
    q, scores = len(block) - 1, _lines(1, block.shape[1])
    last, ratio = len(path) - 1, np.zeros(q)
    path[last, q] = 0.0  # fitted values instead of residuals
    variance = _project(block, crossed, path, last, scores)
    path[last, q] = -1.0
    for j in range(q):
        covariance = scores[0, j] if crossed else dot(block, j, scores, 0)
        if covariance != 0 and variance > 0:
            along, squares = covariance**2 / variance, _product(block, crossed, j, j)
            ratio[j] = along / max(squares - along, _NEGLIGIBLE * squares)
    return ratio


@kernel()
def rmsecv(folds: Folds, channels: Ints, max_components: int, give_up_at: float) -> Floats:
    """RMSECV for 1, 2, ... components; lower bounds, once all are sure to reach ``give_up_at``."""
    bounds, n_held = folds.bounds, 0
    n_splits = len(bounds) // 2 - 1
    for fold in range(n_splits):
        n_held += bounds[2 * fold + 2] - bounds[2 * fold + 1]
    errors = np.zeros(min(max_components, len(channels)))
    for fold in range(n_splits):
        train, held, crossed = _blocks(folds, fold, channels)
        path = pls(train, crossed, max_components)[0]
        scores, least = _lines(1, held.shape[1]), np.inf
        # Exact fits tie at this floor instead of being ranked by their rounding errors.
        floor = _NEGLIGIBLE * _product(held, crossed, len(channels), len(channels))
        for a in range(len(errors)):
            errors[a] += max(_project(held, crossed, path, a + 1, scores), floor) / n_held
            least = min(least, errors[a])
        if least > give_up_at**2:
            break
    for a in range(len(errors)):
        errors[a] = np.sqrt(errors[a])
    return errors


@kernel()
def _cover(items: Ints, width: int, place: Ints) -> Ints:
    """The channels under the windows. ``place`` maps each to its position in the result."""
    channels, count = np.zeros(len(items) * width, np.intp), 0
    for item in items:
        for channel in range(item, item + width):
            if place[channel] >= count or channels[place[channel]] != channel:  # a stale entry
                place[channel], channels[count] = count, channel
                count += 1
    return channels[:count]


@kernel(inline=True)
def _score(folds: Folds, rules: Rules, items: Ints, place: Ints, give_up_at: float) -> float:
    least = np.inf
    for error in rmsecv(folds, _cover(items, rules.width, place), rules.max_components, give_up_at):
        least = min(least, error)
    return least


@kernel()
def _by_importance(folds: Folds, rules: Rules, items: Ints, place: Ints) -> Ints:
    """The items, most important first, according to one fit on every row."""
    channels = _cover(items, rules.width, place)
    block, _, crossed = _blocks(folds, len(folds.bounds) // 2 - 1, channels)
    path = pls(block, crossed, rules.max_components)[0]
    merit = selectivity_ratio(block, crossed, path) if rules.by_selectivity else path[-1]
    totals, ranked = np.zeros(len(items)), np.zeros(len(items), np.intp)
    for i in range(len(items)):
        for channel in range(items[i], items[i] + rules.width):
            totals[i] += abs(merit[place[channel]])
    for i in range(len(items)):
        rank = 0
        for j in range(len(items)):
            rank += (totals[j] > totals[i]) | ((totals[j] == totals[i]) & (items[j] < items[i]))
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
    place = np.zeros(len(folds.columns), np.intp)
    pool, pooled_at = np.zeros(n_items, np.intp), np.zeros(n_items, np.intp)
    score, is_ranked = _score(folds, rules, held, place, np.inf), False
    at_least = np.zeros(len(held))  # what is known of the score of each shrunken ``held``
    for step in range(len(draws)):
        q, luck = len(held), draws[step, 1]
        size = min(max(int(q + rules.size_spread * q * draws[step, 0] + 0.5), 2), rules.max_size)
        # Accepting if e* < e or u < eta e / e* is accepting if e* is below this bar.
        bar = score * rules.accept_worse / luck if luck < rules.accept_worse else score
        candidate, proposed = held, np.inf
        if size > q:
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
            candidate = _by_importance(folds, rules, pool[:count], place)[:size]
            proposed = _score(folds, rules, candidate, place, bar)
        elif size < q and at_least[size] < bar:
            if not is_ranked:
                held, is_ranked = _by_importance(folds, rules, held, place), True
            candidate = held[:size]
            proposed = at_least[size] = _score(folds, rules, candidate, place, bar)
        if proposed < bar:
            held, score, is_ranked, at_least = candidate, proposed, False, np.zeros(size)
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
