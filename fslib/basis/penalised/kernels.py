"""Compiled loops of the penalised model.

The model cuts an input's range into cells. A row is known by its cell and its place in
it, from 0 to 1. At most four neighbouring basis functions are non-zero in a cell: ``first[cell]``
is the first of them, and ``pieces[cell, d, k]`` is the coefficient of place**d in the k-th.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fslib.core.arrays import Floats, Ints
from fslib.core.jit import kernel

Cells: TypeAlias = NDArray[np.int16]

_ROWS = 128  # taken at a time, so that their basis stays in the cache


@kernel(inner=True)
def _add_four(target: Floats, i: int, factor: float, source: Floats, j: int) -> None:
    """``target[i : i + 4] += factor * source[j : j + 4]``, with no test for negative indices."""
    at = np.uintp
    four = source[at(j)], source[at(j + 1)], source[at(j + 2)], source[at(j + 3)]
    for k in range(4):
        target[at(i + k)] += factor * four[k]


@kernel(reorder=False)
def locate(x: Floats, edges: Floats, cells: Cells, places: Floats) -> None:
    """Fill in each value's cell and place. Values are held at the ends; gaps get one more cell."""
    last = len(edges) - 1
    for start in range(0, len(x), 1024):
        part, found, within = x[start:][:1024], cells[start:][:1024], places[start:][:1024]
        for i in range(len(part)):
            found[i] = 0
        for k in range(1, last):  # counting is faster than a search, which cannot be vectorised
            edge = edges[k]
            for i in range(len(part)):
                found[i] += part[i] > edge
        for i in range(len(part)):
            cell = np.uintp(found[i])
            low, high = edges[cell], edges[cell + np.uintp(1)]
            place = (part[i] - low) / (high - low) if high > low else 1.0
            within[i] = min(max(place, 0.0), 1.0)
            if np.isnan(part[i]):
                found[i], within[i] = last, 0.0


@kernel()
def add_curve(
    cells: Cells, places: Floats, first: Ints, pieces: Floats, coef: Floats, total: Floats
) -> None:
    """``total += basis @ coef`` for one input."""
    cubics = np.zeros((len(first), 4))
    for cell in range(len(first)):
        for d in range(4):
            for k in range(min(4, len(coef) - first[cell])):
                cubics[cell, d] += pieces[cell, d, k] * coef[first[cell] + k]
    for i in range(len(cells)):
        c, t = np.uintp(cells[i]), places[i]
        total[i] += cubics[c, 0] + t * (cubics[c, 1] + t * (cubics[c, 2] + t * cubics[c, 3]))


@kernel()
def add_products(
    cells: Cells, places: Floats, first: Ints, pieces: Floats, values: Floats, total: Floats
) -> None:
    """``total += values @ basis`` for one input."""
    moments = np.zeros((len(first), 4))
    for i in range(len(cells)):
        c, t, value = np.uintp(cells[i]), places[i], values[i]
        for d in range(4):
            moments[c, d] += value
            value *= t
    for cell in range(len(first)):
        for d in range(4):
            for k in range(min(4, len(total) - first[cell])):
                total[first[cell] + k] += pieces[cell, d, k] * moments[cell, d]


@kernel()
def add_gram(located: tuple, functions: tuple, weights: Floats, rows: tuple, gram: Floats) -> None:
    """Add the blocks of B'WB on and above the diagonal, for all inputs' bases side by side.

    ``cells`` and ``places`` have a line for each input, whose cells begin at its ``first_cell``.
    ``rows`` is a start and a stop, and ``gram`` has three spare rows and columns.
    """
    (cells, places), (first_cell, first, pieces) = located, functions
    p, width = len(cells), len(gram)
    basis, columns = np.empty((_ROWS, p, 4)), np.empty((_ROWS, p), np.intp)
    values, cubics, sums = basis.reshape(-1), pieces.reshape(-1), gram.reshape(-1)
    for start in range(rows[0], rows[1], _ROWS):
        count = min(_ROWS, rows[1] - start)
        for j in range(p):
            for i in range(count):
                cell, power = first_cell[j] + cells[j, start + i], 1.0
                columns[i, j] = first[np.uintp(cell)]
                for k in range(4):
                    basis[i, j, k] = 0.0
                for d in range(4):
                    _add_four(values, 4 * (i * p + j), power, cubics, 16 * cell + 4 * d)
                    power *= places[j, start + i]
        for j in range(p):
            for i in range(count):
                w, top = weights[start + i], columns[i, j] * width
                a, b = w * basis[i, j, 0], w * basis[i, j, 1]
                c, d = w * basis[i, j, 2], w * basis[i, j, 3]
                for k in range(j, p):
                    corner, other = top + columns[i, np.uintp(k)], 4 * (i * p + k)
                    _add_four(sums, corner, a, values, other)
                    _add_four(sums, corner + width, b, values, other)
                    _add_four(sums, corner + 2 * width, c, values, other)
                    _add_four(sums, corner + 3 * width, d, values, other)


@kernel()
def block_sums(inverse: Floats, coef: Floats, block: Ints, sums: Floats) -> None:
    """For F = I - inverse and each two blocks b, c: add |F_bc|^2, and coef_b' F_bc coef_c.

    Only the lower triangle is read and summed, with half of the diagonal.
    """
    for i in range(len(coef)):
        b, squares, product = block[i], 0.0, 0.0
        for j in range(i):
            squares += inverse[i, j] ** 2
            product -= inverse[i, j] * coef[j]
            if block[j + 1] != block[j]:
                sums[0, b, block[j]] += squares
                sums[1, b, block[j]] += coef[i] * product
                squares, product = 0.0, 0.0
        own = 1 - inverse[i, i]
        sums[0, b, b] += squares + own**2 / 2
        sums[1, b, b] += coef[i] * (product + own * coef[i] / 2)
