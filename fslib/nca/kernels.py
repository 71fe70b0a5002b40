"""Compiled loops. ``columns`` is X transposed, so that the inner loops run along memory.

Four query rows at a time meet four columns in each sweep, so that a value fetched from memory is
used four times: with plain loops, a fit takes 1.7 times as long. The work space is four rows of
distances.

|x - z| is 2 max(x, z) - x - z. Only the maximum is needed for each pair, which saves a third of the
arithmetic. The columns must be centred, or the rest would cancel its digits.

A ``metric`` is (a, mismatch, plain, categories): the squared weights; how far apart two different
categories are; the numeric columns in use; and the categorical columns in use.
"""

import numpy as np

from fslib.core.arrays import Floats, Ints
from fslib.core.jit import kernel, spliced

_NEGLIGIBLE = 44.0  # exp(-44) is far below the rounding error of a sum that contains exp(0)


@kernel(inner=True)
def _sweep(plain: Ints, k: int, queries: Floats) -> tuple:
    """Four columns from place k on, which of them count, and each one's four query values.

    A short last sweep repeats its first column.
    """
    real = True, k + 1 < len(plain), k + 2 < len(plain), k + 3 < len(plain)
    r = plain[k], plain[k + real[1]], plain[k + 2 * real[2]], plain[k + 3 * real[3]]
    z = _four(queries, r[0]), _four(queries, r[1]), _four(queries, r[2]), _four(queries, r[3])
    return r, real, z


@kernel(inner=True)
def _four(lines: Floats, j: int) -> tuple:
    return lines[0, j], lines[1, j], lines[2, j], lines[3, j]


@kernel(inner=True)
def _term(c: float, x: float, z: float) -> float:
    return c * (x if x > z else z)  # one instruction, unlike max()


@kernel(inner=True)
def _terms(c: tuple, x: tuple, z0: float, z1: float, z2: float, z3: float) -> float:
    """The sum of c max(x, z) over four of each."""
    total = _term(c[0], x[0], z0) + _term(c[1], x[1], z1)
    return total + _term(c[2], x[2], z2) + _term(c[3], x[3], z3)


@spliced
def _add_distances(work: Floats, queries: Floats, columns: Floats, metric: tuple) -> None:
    """work[i, j] += sum over r of 2 a[r] max(queries[i, r], columns[r, j]), and the mismatches."""
    a, mismatch, plain, categories = metric
    for k in range(0, len(plain), 4):
        r, real, (z0, z1, z2, z3) = _sweep(plain, k, queries)
        a4 = 2 * a[r[0]], 2 * a[r[1]] * real[1], 2 * a[r[2]] * real[2], 2 * a[r[3]] * real[3]
        for j in range(work.shape[1]):
            x = columns[r[0], j], columns[r[1], j], columns[r[2], j], columns[r[3], j]
            work[0, j] += _terms(a4, x, z0[0], z1[0], z2[0], z3[0])
            work[1, j] += _terms(a4, x, z0[1], z1[1], z2[1], z3[1])
            work[2, j] += _terms(a4, x, z0[2], z1[2], z2[2], z3[2])
            work[3, j] += _terms(a4, x, z0[3], z1[3], z2[3], z3[3])
    for category in categories:
        price = a[category] * mismatch
        for i in range(len(work)):
            z = queries[i, category]
            for j in range(work.shape[1]):
                work[i, j] += price if columns[category, j] != z else 0.0


@spliced
def _add_gradient(
    gradient: Floats, work: Floats, queries: Floats, columns: Floats, metric: tuple
) -> None:
    """gradient[r] += sum over i and j of 2 work[i, j] max(queries[i, r], columns[r, j])."""
    _, mismatch, plain, categories = metric
    for k in range(0, len(plain), 4):
        r, real, (z0, z1, z2, z3) = _sweep(plain, k, queries)
        s0 = s1 = s2 = s3 = 0.0
        for j in range(work.shape[1]):
            c = _four(work, j)
            x0, x1, x2, x3 = columns[r[0], j], columns[r[1], j], columns[r[2], j], columns[r[3], j]
            s0 += _terms(c, z0, x0, x0, x0, x0)
            s1 += _terms(c, z1, x1, x1, x1, x1)
            s2 += _terms(c, z2, x2, x2, x2, x2)
            s3 += _terms(c, z3, x3, x3, x3, x3)
        gradient[r[0]] += 2 * s0
        gradient[r[1]] += 2 * s1 * real[1]
        gradient[r[2]] += 2 * s2 * real[2]
        gradient[r[3]] += 2 * s3 * real[3]
    for category in categories:
        total = 0.0
        for i in range(len(work)):
            z = queries[i, category]
            for j in range(work.shape[1]):
                total += work[i, j] if columns[category, j] != z else 0.0
        gradient[category] += total * mismatch


@spliced
def _to_closeness(row: Floats) -> float:
    """Replace each distance d by exp(smallest - d), which cannot all underflow; return the sum."""
    # Non-negative floats sort as their bits do, and only the minimum of integers vectorises.
    # A negative distance is 0 but for rounding, so any of those will do.
    bits = row.view(np.int64)
    lowest = bits[0]
    for j in range(len(bits)):
        lowest = bits[j] if bits[j] < lowest else lowest
    smallest = np.int64(lowest).view(np.float64)
    total = 0.0
    for j in range(len(row)):
        # exp(t)^64 by Taylor's series, to 1e-14: a call of exp would not vectorise.
        excess = row[j] - smallest
        t = excess * (-1 / 64)
        e = 1 / 120 + t * (1 / 720 + t * (1 / 5040 + t * (1 / 40320)))
        e = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * e))))
        for _ in range(6):
            e *= e
        e = e if excess < _NEGLIGIBLE else 0.0
        row[j] = e
        total += e
    return total


@kernel()
def loss_and_gradient(
    rows: Ints, losses: Floats, sample: tuple, metric: tuple, out: tuple
) -> float:
    """The sum over ``rows`` of shares[i] L_i. No row picks one of its own group.

    ``losses`` has a line of pair losses for each of ``rows``, and ``sums`` each row's weighted sum
    of its numbers. The gradient in a = w^2 is added to ``gradient``, but for the part that
    ``column_totals`` times the numeric columns takes off.
    """
    (columns, sums, shares, groups), (_, _, plain, categories) = sample, metric
    n = columns.shape[1]
    gradient, work, queries, column_totals = out
    loss = 0.0
    for first in range(0, len(rows), 4):
        for i in range(len(work)):
            row = rows[first + i if first + i < len(rows) else first]
            for r in plain:
                queries[i, r] = columns[r, row]
            for r in categories:
                queries[i, r] = columns[r, row]
            group, own = groups[row], sums[row]
            for j in range(n):
                work[i, j] = np.inf if groups[j] == group else -own - sums[j]
        _add_distances(work, queries, columns, metric)
        for i in range(len(work)):
            line = first + i if first + i < len(rows) else first
            share = shares[rows[line]] if first + i < len(rows) else 0.0
            total = _to_closeness(work[i]) or 1.0  # 0 if a subset holds only this row's group
            expected = 0.0
            for j in range(n):
                expected += work[i, j] * losses[line, j]
            expected /= total
            loss += share * expected
            for j in range(n):
                work[i, j] *= share / total * (expected - losses[line, j])
                column_totals[j] += work[i, j]
        _add_gradient(gradient, work, queries, columns, metric)
    return loss


@kernel()
def closeness(near: Floats, new_rows: Floats, columns: Floats, metric: tuple) -> None:
    """Turn ``near`` into exp(-distance) between new rows and training rows.

    It comes holding minus the two rows' weighted sums. Each line gets a factor of its own. The
    number of new rows must be a multiple of four.
    """
    for i in range(0, len(new_rows), 4):
        _add_distances(near[i : i + 4], new_rows[i : i + 4], columns, metric)
        for k in range(i, i + 4):
            _to_closeness(near[k])
