"""Compiled loops: nearest neighbours and agglomerative clustering."""

import numpy as np
from numpy.typing import NDArray

from fslib.core.arrays import Floats, Ints
from fslib.core.jit import kernel

LINKAGES = ("complete", "average", "ward", "single")
_COMPLETE, _AVERAGE, _WARD, _SINGLE = range(4)


@kernel()
def offer_neighbours(tile: tuple, rows: Floats | None, measure: tuple, found: tuple) -> None:
    """Update each row's sorted neighbours from a tile of inner ``products`` at (top, left).

    A squared distance is two ``norms`` less ``factor`` times a product.
    With ``rows``, the products may be rough and ``norms`` too small: together they give a lower
    bound, and only pairs whose bound is within a row's ``reach`` are measured exactly.
    """
    (products, top, left), (norms, factor, blur) = tile, measure
    nearest, distances, reach = found
    height, width = products.shape
    their_norms, their_reach = norms[left : left + width], reach[left : left + width]
    for a in range(height):
        i = top + a
        line, own_norm, own_reach = products[a], norms[i], reach[i]
        hits = 0
        for b in range(width):  # vectorises, and dismisses most lines of a large table
            bound = own_norm + their_norms[b] - factor * line[b]
            hits += (bound <= own_reach) | (bound <= their_reach[b])
        if hits == 0:
            continue
        for b in range(a + 1 if top == left else 0, width):
            squared = own_norm + their_norms[b] - factor * line[b]
            if squared > reach[i] and squared > their_reach[b]:
                continue
            j = left + b
            if rows is not None:
                squared = 0.0
                for column in range(rows.shape[1]):
                    step = rows[i, column] - rows[j, column]
                    squared += step * step
            reach[i] = _insert(nearest[i], distances[i], j, max(squared, 0.0), blur)
            reach[j] = _insert(nearest[j], distances[j], i, max(squared, 0.0), blur)


@kernel(reorder=False, inner=True)
def _insert(nearest: Ints, distances: Floats, row: int, squared: float, blur: float) -> float:
    """Put a row in its place in a sorted list, if it has one; return the list's new reach.

    Distances are compared to ten digits, after adding ``blur``. So ties survive rounding and
    go to the earlier row, whatever the columns' units.
    """
    key = _ten_digits(squared + blur)
    last = len(nearest) - 1
    for place in range(last, -1, -1):
        other = _ten_digits(distances[place] + blur)
        if other < key or (other == key and nearest[place] < row):
            break
        if place < last:
            nearest[place + 1], distances[place + 1] = nearest[place], distances[place]
        nearest[place], distances[place] = row, squared
    return distances[last] + 5e-10 * (distances[last] + blur)


@kernel(reorder=False, inner=True)
def _ten_digits(value: float) -> np.int64:
    """A key that orders non-negative numbers, rounded to 32 binary places."""
    return (np.float64(value).view(np.int64) + (1 << 19)) >> 20


@kernel(reorder=False)
def agglomerate(
    squared: Floats, columns: Floats, linkage: int, pool: Floats, pairs: Ints, heights: Floats
) -> None:
    """Add ``columns`` (one a line) to the squared distances, then merge by nearest-neighbour chain.

    Merge m joins cluster ``pairs[m, 0]`` to the later ``pairs[m, 1]`` at ``heights[m]``.

    Updating a column of a distance matrix misses the cache at every entry, so no column is ever
    updated. A cluster's distances are one line of ``pool``, which replays the merges that it has
    missed when the chain next reaches it.
    """
    n = len(squared)
    bits = pool.view(np.int64)  # ordered as the distances are, and their minimum vectorises
    chain, free = np.empty(n, np.intp), np.empty(n, np.intp)
    slot, seen = np.empty(n, np.intp), np.empty(n, np.intp)
    size, merged_sizes = np.empty(n), np.empty((n, 2))
    for i in range(n):
        free[i], slot[i], seen[i], size[i] = i, -1, 0, 1.0
    length = used = first = 0
    merges = pairs, merged_sizes, heights
    for merge in range(n - 1):
        if length == 0:
            while size[first] == 0:
                first += 1
            chain[0], length = first, 1
        while True:
            x = chain[length - 1]
            if slot[x] < 0:
                slot[x] = free[used]
                used += 1
                _load(pool[slot[x]], squared[x], columns, x, linkage)
            _replay(pool[slot[x]], size[x], seen[x], merge, merges, linkage)
            seen[x] = merge
            y = _first_minimum(bits[slot[x]])
            if length > 1 and pool[slot[x], chain[length - 2]] <= pool[slot[x], y]:
                break
            chain[length] = y
            length += 1
        y = chain[length - 2]
        length -= 2
        _replay(pool[slot[y]], size[y], seen[y], merge, merges, linkage)
        x, y = min(x, y), max(x, y)
        gone, kept = pool[slot[x]], pool[slot[y]]
        height, size_x, size_y = kept[x], size[x], size[y]
        for j in range(n):
            kept[j] = _joined(gone[j], kept[j], height, size_x, size_y, size[j], linkage)
        kept[x] = kept[y] = np.inf
        pairs[merge, 0], pairs[merge, 1], heights[merge] = x, y, height
        merged_sizes[merge, 0], merged_sizes[merge, 1] = size_x, size_y
        size[x], size[y], seen[y] = 0.0, size_x + size_y, merge + 1
        used -= 1
        free[used] = slot[x]


@kernel(reorder=False, inner=True)
def _load(line: Floats, squared: Floats, columns: Floats, row: int, linkage: int) -> None:
    for c in range(len(columns)):
        column, own = columns[c], columns[c, row]
        for j in range(len(line)):
            step = column[j] - own
            squared[j] += step * step
    if linkage == _AVERAGE:  # the other linkages give the same tree on squared distances
        for j in range(len(line)):
            line[j] = np.sqrt(squared[j])
    else:
        for j in range(len(line)):
            line[j] = squared[j]
    line[row] = np.inf


@kernel(reorder=False, inner=True)
def _replay(line: Floats, size: float, start: int, stop: int, merges: tuple, linkage: int) -> None:
    """Bring a cluster's distances up to date with the merges from ``start`` to ``stop``."""
    pairs, sizes, heights = merges
    # Unsigned indices spare the test for negative ones.
    for m in range(np.uintp(start), np.uintp(stop)):
        x, y = np.uintp(pairs[m, 0]), np.uintp(pairs[m, 1])
        line[y] = _joined(line[x], line[y], heights[m], sizes[m, 0], sizes[m, 1], size, linkage)
        line[x] = np.inf


@kernel(reorder=False, inner=True)
def _joined(
    to_x: float, to_y: float, between: float, nx: float, ny: float, size: float, linkage: int
) -> float:
    """Lance and Williams's distance from a cluster of ``size`` rows to the union of x and y."""
    if linkage == _COMPLETE:
        return max(to_x, to_y)
    if linkage == _SINGLE:
        return min(to_x, to_y)
    if linkage == _AVERAGE:
        joined = (nx * to_x + ny * to_y) / (nx + ny)
    else:
        joined = ((nx + size) * to_x + (ny + size) * to_y - size * between) / (nx + ny + size)
    return max(joined, min(to_x, to_y))  # true but for rounding, and the chain depends on it


@kernel(inner=True)
def _first_minimum(values: NDArray[np.int64]) -> int:
    least, place = values[0], len(values)
    for j in range(len(values)):
        least = min(least, values[j])
    for j in range(len(values)):
        place = min(place, j if values[j] == least else len(values))
    return place
