"""The compiled loops: the smoothing spline's filter, and MARS's searches."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.jit import kernel

# Smoothing spline
#
# The spline is the posterior mean of an integrated random walk with variance q = 1 / lambda. What
# the rows on one side of a point say about (value, slope) there is kept as information:
# the matrix [[a, b], [b, c]], its determinant, and the vector (g, h). Since b <= 0, the matrix is
# updated by adding terms of one sign, and nothing is divided by a gap: ties need no special case.

Information: TypeAlias = tuple[float, float, float, float, float, float]

LANES = 16  # penalties tried in one pass, side by side in the processor's vector registers
_SLOT = 6 * LANES
_BLOCK = 256  # rows whose information is held at once, so that it stays in the cache


@kernel(inner=True)
def _load(slot: Floats, lane: int) -> Information:
    return (
        slot[lane],
        slot[lane + LANES],
        slot[lane + 2 * LANES],
        slot[lane + 3 * LANES],
        slot[lane + 4 * LANES],
        slot[lane + 5 * LANES],
    )


@kernel(reorder=False, inner=True)
def _advance(slot: Floats, q: Floats, weight: float, y: float, gap: float) -> None:
    """Add one row to the information in ``slot``, then carry it across the gap to the next."""
    for lane in range(len(q)):
        a, b, c, det, g, h = _load(slot, lane)
        det, a, g = det + weight * c, a + weight, g + weight * y
        q11 = q[lane] * gap
        q01, q00 = q11 * (gap / 2), q11 * (gap * gap / 3)
        shrink = 1 / (1 + a * q00 - 2 * b * q01 + c * q11 + det * (q01 * q01 * (1 / 3)))
        g, h = (
            ((1 - b * q01 + c * q11) * g - (b * q11 - a * q01) * h),
            ((1 + a * q00 - b * q01) * h - (b * q00 - c * q01) * g),
        )
        slot[lane] = (a + det * q11) * shrink
        slot[lane + LANES] = (b - gap * a - det * q01) * shrink
        slot[lane + 2 * LANES] = (c + gap * (gap * a - 2 * b) + det * q00) * shrink
        slot[lane + 3 * LANES] = det * shrink
        slot[lane + 4 * LANES] = g * shrink
        slot[lane + 5 * LANES] = (h - gap * g) * shrink


@kernel(inner=True)
def _combine(left: Floats, right: Floats, lane: int) -> Information:
    """The information from all other rows. The right side sees the slope reversed."""
    a, b, c, det, g, h = _load(left, lane)
    a2, b2, c2, det2, g2, h2 = _load(right, lane)
    return a + a2, b - b2, c + c2, det + det2 + a * c2 + a2 * c + 2 * b * b2, g + g2, h - h2


@kernel(inner=True)
def _copy(source: Floats, target: Floats) -> None:
    for index in range(_SLOT):
        target[index] = source[index]


@kernel(reorder=False)
def smooth(gaps: Floats, weights: Floats, y: Floats, q: Floats, sums: Floats, rows: Floats) -> None:
    """Fit a smoothing spline for each of up to LANES values of ``q``.

    ``gaps[i]`` lies before row i, with a last one after all rows. ``sums`` gathers three runs of
    LANES numbers: the weighted squared residuals, the same left one out, and n - df. Unless it is
    empty, ``rows`` gets the first fit's value, slope, second derivative and posterior variance.
    """
    n = len(y)
    n_blocks = (n + _BLOCK - 1) // _BLOCK
    starts, lefts = np.zeros((n_blocks, _SLOT)), np.zeros((_BLOCK, _SLOT))
    left, right = np.zeros(_SLOT), np.zeros(_SLOT)
    for block in range(1, n_blocks):
        for i in range((block - 1) * _BLOCK, block * _BLOCK):
            _advance(left, q, weights[i], y[i], gaps[i + 1])
        _copy(left, starts[block])

    for block in range(n_blocks - 1, -1, -1):
        first, last = block * _BLOCK, min(n, (block + 1) * _BLOCK)
        _copy(starts[block], left)
        for i in range(first, last):
            _copy(left, lefts[i - first])
            _advance(left, q, weights[i], y[i], gaps[i + 1])
        for i in range(last - 1, first - 1, -1):
            before, weight, target = lefts[i - first], weights[i], y[i]
            for lane in range(len(q)):
                a, b, c, det, g, h = _combine(before, right, lane)
                miss, inverse = target * det - (c * g - b * h), 1 / (det + weight * c)
                sums[lane] += weight * (miss * inverse) ** 2
                sums[lane + LANES] += weight * (miss / det) ** 2
                sums[lane + 2 * LANES] += det * inverse
            if rows.size:
                a, b, c, det, g, h = _combine(before, right, 0)
                a, g, det = a + weight, g + weight * target, det + weight * c
                value, slope = (c * g - b * h) / det, (a * h - b * g) / det
                rows[0, i], rows[1, i], rows[3, i] = value, slope, c / det
                a, b, c, det, g, h = _load(before, 0)
                rows[2, i] = q[0] * (b * value + c * slope - h)
            _advance(right, q, weight, target, gaps[i])


# MARS
#
# A candidate is parent * (x - knot)+, and a column's first knot is its minimum, which makes that
# candidate linear. For the part of each candidate that the model does not span yet, a table holds
# its squared norm, its product with the linear candidate, and its product with y. A new term then
# costs one pass over the rows, however many terms came before. Rows come binned: ``bins`` is the
# last knot at or below each value, and ``offsets`` the distance from it.

NORM, WITH_LINEAR, WITH_Y = range(3)
_RIDGE = 1 + 1e-12  # a candidate that the model spans gains 0, not rounding over rounding
TIE = 1 + 1e-9  # the earlier of two equal candidates wins, whatever the rounding


@kernel()
def bin_values(
    values: Floats, order: Ints, places: Ints, knots: Floats, bins: NDArray[np.uint16]
) -> None:
    """Take the knots at ``places`` in the sorted column, and turn ``values`` into offsets."""
    for k in range(len(places)):
        knots[k] = values[order[places[k]]]
    k = 0
    for row in order:
        while k + 1 < len(knots) and knots[k + 1] <= values[row]:
            k += 1
        bins[row] = k
        values[row] -= knots[k]


@kernel(inner=True)
def _hinge_products(
    bins: NDArray[np.uint16], offsets: Floats, knots: Floats, rows: Ints, v: Floats, out: Floats
) -> None:
    """Set ``out[0, k]`` to the sum of v * (x - knots[k])+ over ``rows``; ``out[1]`` is scratch."""
    for k in range(len(knots)):
        out[0, k] = out[1, k] = 0.0
    for i in range(len(rows)):
        row = np.uintp(rows[i])
        out[0, bins[row]] += v[i] * offsets[row]
        out[1, bins[row]] += v[i]
    above, total = 0.0, out[0, -1]
    for k in range(len(knots) - 2, -1, -1):
        above += out[1, k + 1]
        total += out[0, k] + above * (knots[k + 1] - knots[k])
        out[0, k] = total


@kernel()
def start_candidates(
    bins: NDArray[np.uint16],
    offsets: Floats,
    knots: Floats,
    rows: Ints,
    parent: Floats,
    y: Floats,
    end_span: int,
    table: Floats,
) -> None:
    """Fill ``table`` for a parent and y, given on the ``rows`` where the parent is not zero.

    A knot with fewer than ``end_span`` of those rows on either side gets an infinite norm.
    """
    n_knots = knots.shape[1]
    products, moments = np.zeros((2, n_knots)), np.zeros((n_knots, 5))
    weighted = np.zeros(len(rows))
    for i in range(len(rows)):
        weighted[i] = parent[i] * y[i]
    for j in range(len(knots)):
        _hinge_products(bins[j], offsets[j], knots[j], rows, weighted, products)
        for i in range(len(rows)):
            k, offset, square = bins[j, rows[i]], offsets[j, rows[i]], parent[i] ** 2
            moments[k, 0] += square
            moments[k, 1] += square * offset
            moments[k, 2] += square * offset * offset
            moments[k, 3] += 1
            moments[k, 4] += offset == 0
        zeroth = first = second = count = 0.0
        for k in range(n_knots - 1, -1, -1):
            step = knots[j, min(k + 1, n_knots - 1)] - knots[j, k]
            second += step * (2 * first + step * zeroth) + moments[k, 2]
            first += step * zeroth + moments[k, 1]
            zeroth += moments[k, 0]
            count += moments[k, 3]
            enough = min(count - moments[k, 4], len(rows) - count) >= end_span
            inside = k == 0 or (enough and (step > 0 or k == n_knots - 1))  # tied knots count once
            table[j, NORM, k] = second * _RIDGE if inside and second > 0 else np.inf
            table[j, WITH_LINEAR, k] = second + (knots[j, k] - knots[j, 0]) * first
            table[j, WITH_Y, k] = products[0, k]
            for moment in range(5):
                moments[k, moment] = 0.0


@kernel()
def best_candidate(
    bins: NDArray[np.uint16],
    offsets: Floats,
    knots: Floats,
    rows: Ints,
    directions: Floats,
    along_y: Floats,
    table: Floats,
) -> tuple[float, int, int]:
    """Take the model's new directions out of ``table``; return the best gain, column and knot.

    ``directions`` holds the new orthonormal vectors times the parent, on its ``rows``, and
    ``along_y`` their products with y. The gain is the fall in the residual sum of squares.
    """
    products = np.zeros((2, knots.shape[1]))
    best, best_column, best_knot = 0.0, 0, 0
    for j in range(len(knots)):
        norm, with_linear, with_y = table[j, NORM], table[j, WITH_LINEAR], table[j, WITH_Y]
        if norm[0] == np.inf:
            continue
        for new in range(len(directions)):
            _hinge_products(bins[j], offsets[j], knots[j], rows, directions[new], products)
            linear, shared = products[0, 0], along_y[new]
            for k in range(len(norm)):
                norm[k] -= products[0, k] ** 2
                with_linear[k] -= products[0, k] * linear
                with_y[k] -= products[0, k] * shared
        inverse = 1 / norm[0] if norm[0] > 0 else 0.0
        for k in range(len(norm)):
            gain = with_y[0] ** 2 * inverse
            remaining = norm[k] - with_linear[k] ** 2 * inverse
            if k > 0 and remaining > 0:
                gain += (with_y[k] - with_linear[k] * with_y[0] * inverse) ** 2 / remaining
            if gain > best * TIE:
                best, best_column, best_knot = gain, j, k
    return best, best_column, best_knot


@kernel()
def best_subsets(inverse: Floats, along_y: Floats, rises: Floats, members: Bools) -> None:
    """Delete terms one by one, cheapest first, from each model that the forward pass went through.

    The best set of k + 1 terms goes in ``members[k]``, and its rise in the residual sum of squares
    in ``rises[k]``. A row of the triangle's ``inverse`` points along what only that term explains;
    deleting the term takes this direction out of the other rows. The intercept stays.
    """
    own, kept, beyond = inverse.copy(), members[0].copy(), 0.0
    for size in range(len(along_y), 0, -1):
        rise = beyond
        beyond += along_y[size - 1] ** 2
        for i in range(len(kept)):
            kept[i] = i < size
            for j in range(size):
                own[i, j] = inverse[i, j]
        for k in range(size - 1, -1, -1):
            if rise * TIE < rises[k]:
                rises[k] = rise
                for i in range(len(kept)):
                    members[k, i] = kept[i]
            least, gone, length = np.inf, 0, 1.0
            for i in range(1, size):
                if kept[i]:
                    square = _dot(own[i], own[i], size)
                    cost = _dot(own[i], along_y, size) ** 2 / square
                    if cost * TIE < least:
                        least, gone, length = cost, i, square
            rise, kept[gone] = rise + least, False
            for i in range(1, size):
                if kept[i]:
                    share = _dot(own[i], own[gone], size) / length
                    for j in range(size):
                        own[i, j] -= share * own[gone, j]


@kernel(inner=True)
def _dot(first: Floats, second: Floats, size: int) -> float:
    total = 0.0
    for j in range(size):
        total += first[j] * second[j]
    return total
