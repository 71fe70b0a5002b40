"""The compiled loops: PLS1, its cross-validation, and the frog's walk.

A *block* holds the pretreated rows of some channels, one channel to a line and y last. PLS needs
a block Z only through Z Z'v, so a block may also be given as the cross-products Z Z' (``crossed``),
which makes the cost of a fit independent of the number of rows. Lines are padded with zeros to a
multiple of ``LANES``. Lists of channels are in ascending order.

numba compiles a kernel again within each kernel that calls it. So the steps between ``walk`` and
the two heavy kernels are ``spliced`` into it.
"""

from typing import NamedTuple

import numpy as np

from fslib.core.arrays import Floats, Ints
from fslib.core.jit import kernel, spliced

LANES = 8  # numbers in a cache line
NEGLIGIBLE = 1e-14  # a sum that cancels to this share of its terms is rounding error

# The lines of a fit: four results, the working vectors, and from _WEIGHTS on the weight vectors.
COEFFICIENTS, SELECTIVITY, EXPLAINED, ERRORS = range(4)
_SQUARES, _DIRECTION, _OVERLAPS, _INVERSES, _WEIGHTS = range(4, 9)


class Folds(NamedTuple):
    """A calibration set and its splits. The last fold trains on every row."""

    columns: Floats  # (channels + 1, rows), y last
    rows: Ints  # the parts: fold 0's training rows, its held-out rows, fold 1's training rows, ...
    roots: Floats  # of the weights of those rows, which makes all sums of squares weighted
    bounds: Ints  # where each part starts in ``rows``
    means: Floats  # (folds, channels + 1): a fold subtracts these from the lines,
    factors: Floats  # and multiplies by these
    held_weight: float  # of all held-out parts
    # Work done ahead: the lower triangles of the parts' cross-products, as (pairs of lines, parts).
    table: Floats = np.empty((0, 0))


class Rules(NamedTuple):
    """The settings of a walk. Its items are windows of ``width`` channels."""

    width: int
    max_size: int
    max_components: int
    size_spread: float
    oversampling: float
    accept_worse: float
    by_selectivity: bool


@kernel(inner=True)
def _lines(count: int, length: int) -> Floats:
    """Zeros, with each line padded to whole lanes and starting on a cache line."""
    length = (length + LANES - 1) // LANES * LANES
    space = np.zeros(count * length + LANES)
    start = -(np.intp(space.ctypes.data) // 8) % LANES
    return space[start : start + count * length].reshape(count, length)


@kernel(inner=True)
def _dot(left: Floats, i: int, right: Floats, j: int) -> float:
    """``left[i] @ right[j]``, without the cost of making views."""
    total = 0.0
    for k in range(left.shape[1]):
        total += left[i, k] * right[j, k]
    return total


@kernel(inner=True)
def _axpby(a: float, x: Floats, i: int, b: float, y: Floats, j: int) -> None:
    """``y[j] = a * x[i] + b * y[j]``, as in BLAS."""
    for k in range(y.shape[1]):
        y[j, k] = a * x[i, k] + b * y[j, k]


@kernel(inner=True)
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
def block(folds: Folds, part: int, channels: Ints, crossed: bool) -> Floats:
    """The block of one part: pretreated from its rows, or looked up in the table."""
    columns, table, q = folds.columns, folds.table, len(channels)
    rows, roots, start = folds.rows, folds.roots, folds.bounds[part]
    n = q + 1 if crossed else folds.bounds[part + 1] - start
    lines = _lines(q + 1, n)
    for j in range(q + 1):
        line = channels[j] if j < q else len(columns) - 1
        if crossed:
            for i in range(j + 1):
                pair = line * (line + 1) // 2 + (channels[i] if i < q else line)
                lines[i, j] = lines[j, i] = table[np.uintp(pair), np.uintp(part)]
        else:
            mean, factor = folds.means[part // 2, line], folds.factors[part // 2, line]
            for i in range(n):
                place = np.uintp(start + i)  # unsigned indices spare the test for negative ones
                lines[j, i] = (columns[line, np.uintp(rows[place])] - mean) * factor * roots[place]
    return lines


@kernel(inner=True)
def _project(lines: Floats, crossed: bool, fit: Floats, i: int, scores: Floats) -> float:
    """Put ``fit[i] @ lines`` in the one line of ``scores``, and return |Z'v|^2."""
    only = np.intp(0)  # a literal 0 would have its callees compiled again
    _gemv(scores, only, 0.0, fit, i, lines, len(lines))
    return _dot(scores, only, fit if crossed else scores, i if crossed else only)


@kernel()
def pls(train: Floats, held: Floats, crossed: bool, max_components: int) -> Floats:
    """PLS1 as conjugate gradients, which needs no deflation of X. It stops at the rank.

    The result has a line each for the last model's COEFFICIENTS, followed by -1; each channel's
    SELECTIVITY ratio; the sum of squares of y that it has EXPLAINED; and the held-out squared
    ERRORS of 1, 2, ... components.
    """
    q, only = len(train) - 1, np.intp(0)
    most = max_components if max_components < q else q
    fit = _lines(_WEIGHTS + most + 1, q + 1)
    scores, residuals = _lines(only + 1, train.shape[1]), _lines(only + 1, held.shape[1])
    weights = fit[_WEIGHTS:]
    for j in range(q):
        weights[0, j] = train[q, j] if crossed else _dot(train, q, train, j)
        fit[_SQUARES, j] = train[j, j] if crossed else _dot(train, j, train, j)
    fit[COEFFICIENTS, q], previous, explained = -1.0, 0.0, 0.0
    floor, at_rank = NEGLIGIBLE * (held[q, q] if crossed else _dot(held, q, held, q)), False
    for a in range(most):
        for earlier in range(a):  # the weights are orthogonal but for rounding
            fit[_OVERLAPS, earlier] = -_dot(weights, a, weights, earlier) * fit[_INVERSES, earlier]
        _gemv(weights, a, 1.0, fit, np.intp(_OVERLAPS), weights, a)
        length, terms = _dot(weights, a, weights, a), 0.0
        for j in range(q):  # this direction makes the scores orthogonal to all the earlier ones
            fit[_DIRECTION, j] = weights[a, j] + length * previous * fit[_DIRECTION, j]
            terms += fit[_DIRECTION, j] * fit[_DIRECTION, j] * fit[_SQUARES, j]
        variance = _project(train, crossed, fit, np.intp(_DIRECTION), scores)
        at_rank |= variance <= NEGLIGIBLE * terms
        at_rank |= a > 0 and length * fit[_INVERSES, 0] <= NEGLIGIBLE * NEGLIGIBLE
        if not at_rank:
            step, previous = length / variance, 1 / length
            fit[_INVERSES, a], explained = previous, explained + step * length
            for j in range(q):
                loading = scores[0, j] if crossed else _dot(train, j, scores, only)
                weights[a + 1, j] = weights[a, j] - step * loading  # what is left of X'y
                fit[COEFFICIENTS, j] += step * fit[_DIRECTION, j]
                fit[SELECTIVITY, j] += step * loading  # so far, X' times the fitted values
                fit[EXPLAINED, j] += step * weights[a, j] * weights[a, j]
        # Exact fits tie at the floor instead of being ranked by their rounding errors.
        error = _project(held, crossed, fit, np.intp(COEFFICIENTS), residuals)
        fit[ERRORS, a] = error if error > floor else floor
    for j in range(q if explained else 0):
        along, squares = fit[SELECTIVITY, j] * fit[SELECTIVITY, j] / explained, fit[_SQUARES, j]
        rest = squares - along if squares - along > NEGLIGIBLE * squares else NEGLIGIBLE * squares
        fit[SELECTIVITY, j] = along / rest if along else 0.0
    return fit


def fit_fold(folds: Folds, fold: int, channels: Ints, max_components: int) -> Floats:
    """``pls`` on one fold, from its blocks in the cheaper form."""
    crossed = len(folds.table) > 0 and 2 * len(channels) <= folds.columns.shape[1]
    train = block(folds, 2 * fold, channels, crossed)
    return pls(train, block(folds, 2 * fold + 1, channels, crossed), crossed, max_components)


_fit_fold = spliced(fit_fold)


@spliced
def _cover(items: Ints, count: int, width: int, space: Ints) -> Ints:
    """The channels under the first ``count`` windows. ``space`` has two lines to work in."""
    for i in range(count):
        rank = 0
        for j in range(count):
            rank += items[j] < items[i]
        space[0, rank] = items[i]
    size = 0
    for i in range(count):
        for channel in range(space[0, i], space[0, i] + width):
            if size == 0 or channel > space[1, size - 1]:
                space[1, size] = channel
                size += 1
    return space[1][:size]


@spliced
def _score(folds: Folds, rules: Rules, channels: Ints, give_up_at: float, errors: Floats) -> float:
    """The lowest RMSECV; or a lower bound, once it is sure to reach ``give_up_at``."""
    least = 0.0
    for fold in range(len(folds.means) - 1):
        fit, least = _fit_fold(folds, fold, channels, rules.max_components), np.inf
        for a in range(len(fit) - _WEIGHTS - 1):
            errors[a] = (errors[a] if fold else 0.0) + fit[ERRORS, a] / folds.held_weight
            least = errors[a] if errors[a] < least else least
        if least > give_up_at * give_up_at:
            break
    return least**0.5


@spliced
def _rank(folds: Folds, rules: Rules, pool: Ints, count: int, ranked: Ints, work: tuple) -> None:
    """Order the first ``count`` items by their importance in one fit on every row."""
    space, merit = work
    channels = _cover(pool, count, rules.width, space)
    fit = _fit_fold(folds, len(folds.means) - 1, channels, rules.max_components)
    for j in range(len(channels)):
        merit[channels[j]] = abs(fit[SELECTIVITY if rules.by_selectivity else COEFFICIENTS, j])
    for i in range(count):  # in ascending order, each window's first channel can take its total
        for channel in range(space[0, i] + 1, space[0, i] + rules.width):
            merit[space[0, i]] += merit[channel]
    for i in range(count):
        own, rank = merit[space[0, i]], 0
        for j in range(count):
            rank += (merit[space[0, j]] > own) | ((merit[space[0, j]] == own) & (j < i))
        ranked[rank] = space[0, i]


@kernel()
def walk(
    folds: Folds, rules: Rules, held: Ints, score: float, randoms: tuple, record: tuple
) -> int:
    """Step from the subset ``held``, whose RMSECV is ``score``. Returns the number of steps taken.

    ``held`` has the subset's size last, and room to grow; it is updated in place. ``randoms`` holds
    a normal and a uniform number for each step, and the picks from which new items are read,
    skipping repeats; the walk pauses if they run out. ``record`` holds each item's visits, and the
    trace of size and score.
    """
    (draws, picks), (visits, trace) = randoms, record
    n_items, used, q, is_ranked = len(visits), 0, held[-1], False
    lists = np.zeros((5, len(folds.columns)), np.intp)
    space, pool, pooled_at, ranked = lists[:2], lists[2], lists[3], lists[4]
    numbers = _lines(np.intp(3), len(folds.columns))
    merit, errors, lower_bounds = numbers[0], numbers[1], numbers[2]  # of each shrunken subset
    for step in range(len(draws)):
        size, uniform = int(q + rules.size_spread * q * draws[step, 0] + 0.5), draws[step, 1]
        size = rules.max_size if size > rules.max_size else 2 if size < 2 else size
        # Accepting if e* < e or u < eta e / e* is accepting if e* is below this threshold.
        threshold = score * rules.accept_worse / uniform if uniform < rules.accept_worse else score
        if size > q or (size < q and lower_bounds[size] < threshold):
            count, wanted = q, q + int(rules.oversampling * (size - q) + 0.5)
            for i in range(q):
                pool[i], ranked[i], pooled_at[held[i]] = held[i], held[i], step + 1
            while count < wanted and count < n_items:
                if used == len(picks):
                    return step
                item, used = picks[used], used + 1
                if pooled_at[item] <= step:
                    pool[count], pooled_at[item] = item, step + 1
                    count += 1
            if size > q or not is_ranked:
                _rank(folds, rules, pool, count, ranked, (space, merit))
            channels = _cover(ranked, size, rules.width, space)
            proposed = _score(folds, rules, channels, threshold, errors)
            if proposed < threshold:
                q, held[-1], score, is_ranked = size, size, proposed, False
                for i in range(q):
                    held[i], lower_bounds[i] = ranked[i], 0.0
            elif size < q:  # keep the ranking, and what is now known of this size
                is_ranked, lower_bounds[size] = True, proposed
                for i in range(q):
                    held[i] = ranked[i]
        for i in range(q):
            visits[held[i]] += 1
        trace[step, 0], trace[step, 1] = q, score
    return len(draws)
