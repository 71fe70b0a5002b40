"""Compiled loops. ``columns`` is X transposed, so that the inner loops run along memory.

Four query rows at a time meet four columns in each sweep, so that a value fetched from memory is
used four times: with plain loops, a fit takes 1.7 times as long. The work space is four rows of
distances.

|x - z| is 2 max(x, z) - x - z. Only the maximum is needed for each pair, which saves a third of the
arithmetic. The columns must be centred, or the rest would cancel its digits.

``order`` lists the columns in use. Its first ``n_plain`` are numbers; the rest are categories,
which are ``mismatch`` apart when they differ.

Kernels fill arrays that they are given: returning one can turn a Ctrl-C into a SystemError.
"""

import numpy as np

from fslib.core.arrays import Floats, Ints
from fslib.core.jit import kernel

_NEGLIGIBLE = 44.0  # exp(-44) is far below the rounding error of a sum that contains exp(0)


@kernel()
def _sweep(order: Ints, k: int, n_plain: int) -> tuple:
    """Four columns from place k on, and which count: a short last sweep repeats its first."""
    real = True, k + 1 < n_plain, k + 2 < n_plain, k + 3 < n_plain
    return (order[k], order[k + real[1]], order[k + 2 * real[2]], order[k + 3 * real[3]]), real


@kernel()
def _four(queries: Floats, i: int, r: tuple) -> tuple:
    return queries[i, r[0]], queries[i, r[1]], queries[i, r[2]], queries[i, r[3]]


@kernel()
def _max(x: float, z: float) -> float:
    return x if x > z else z  # one instruction, unlike max()


@kernel()
def _distance(a: tuple, x: tuple, z: tuple, total: float) -> float:
    total += a[0] * _max(x[0], z[0])
    total += a[1] * _max(x[1], z[1])
    total += a[2] * _max(x[2], z[2])
    return total + a[3] * _max(x[3], z[3])


@kernel()
def _gradient_term(c: tuple, x: float, z0: float, z1: float, z2: float, z3: float) -> float:
    return c[0] * _max(x, z0) + c[1] * _max(x, z1) + c[2] * _max(x, z2) + c[3] * _max(x, z3)


@kernel()
def _weighted_sums(columns: Floats, a: Floats, order: Ints, n_plain: int) -> Floats:
    """For each row j, the sum over the numeric columns r of a[r] columns[r, j]."""
    sums = np.zeros(columns.shape[1])
    for r in order[:n_plain]:
        for j in range(len(sums)):
            sums[j] += a[r] * columns[r, j]
    return sums


@kernel()
def _add_distances(
    work: Floats,
    queries: Floats,
    columns: Floats,
    a: Floats,
    mismatch: float,
    order: Ints,
    n_plain: int,
) -> None:
    """work[i, j] += sum over r of 2 a[r] max(queries[i, r], columns[r, j]), and the mismatches."""
    for k in range(0, n_plain, 4):
        r, real = _sweep(order, k, n_plain)
        a4 = 2 * a[r[0]], 2 * a[r[1]] * real[1], 2 * a[r[2]] * real[2], 2 * a[r[3]] * real[3]
        z0, z1 = _four(queries, 0, r), _four(queries, 1, r)
        z2, z3 = _four(queries, 2, r), _four(queries, 3, r)
        for j in range(work.shape[1]):
            x = columns[r[0], j], columns[r[1], j], columns[r[2], j], columns[r[3], j]
            work[0, j] = _distance(a4, x, z0, work[0, j])
            work[1, j] = _distance(a4, x, z1, work[1, j])
            work[2, j] = _distance(a4, x, z2, work[2, j])
            work[3, j] = _distance(a4, x, z3, work[3, j])
    for category in order[n_plain:]:
        price = a[category] * mismatch
        for i in range(4):
            z = queries[i, category]
            for j in range(work.shape[1]):
                work[i, j] += price if columns[category, j] != z else 0.0


@kernel()
def _add_gradient(
    gradient: Floats,
    work: Floats,
    queries: Floats,
    columns: Floats,
    mismatch: float,
    order: Ints,
    n_plain: int,
) -> None:
    """gradient[r] += sum over i and j of 2 work[i, j] max(queries[i, r], columns[r, j])."""
    for k in range(0, n_plain, 4):
        r, real = _sweep(order, k, n_plain)
        z0, z1 = _four(queries, 0, r), _four(queries, 1, r)
        z2, z3 = _four(queries, 2, r), _four(queries, 3, r)
        s0 = s1 = s2 = s3 = 0.0
        for j in range(work.shape[1]):
            c = work[0, j], work[1, j], work[2, j], work[3, j]
            s0 += _gradient_term(c, columns[r[0], j], z0[0], z1[0], z2[0], z3[0])
            s1 += _gradient_term(c, columns[r[1], j], z0[1], z1[1], z2[1], z3[1])
            s2 += _gradient_term(c, columns[r[2], j], z0[2], z1[2], z2[2], z3[2])
            s3 += _gradient_term(c, columns[r[3], j], z0[3], z1[3], z2[3], z3[3])
        gradient[r[0]] += 2 * s0
        gradient[r[1]] += 2 * s1 * real[1]
        gradient[r[2]] += 2 * s2 * real[2]
        gradient[r[3]] += 2 * s3 * real[3]
    for category in order[n_plain:]:
        total = 0.0
        for i in range(4):
            z = queries[i, category]
            for j in range(work.shape[1]):
                total += work[i, j] if columns[category, j] != z else 0.0
        gradient[category] += total * mismatch


@kernel()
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
    gradient: Floats,
    rows: Ints,
    losses: Floats,
    shares: Floats,
    groups: Ints,
    columns: Floats,
    a: Floats,
    mismatch: float,
    order: Ints,
    n_plain: int,
) -> float:
    """The sum over ``rows`` of shares[i] L_i. Its gradient in a = w^2 is added to ``gradient``.

    ``losses`` has a line of pair losses for each of ``rows``. No row picks one of its own group.
    """
    p, n = columns.shape
    work, queries = np.empty((4, n)), np.empty((4, p))
    sums, column_totals = _weighted_sums(columns, a, order, n_plain), np.zeros(n)
    loss = 0.0
    for first in range(0, len(rows), 4):
        for i in range(4):
            row = rows[first + i if first + i < len(rows) else first]
            for k in range(len(order)):
                queries[i, order[k]] = columns[order[k], row]
            group, own = groups[row], sums[row]
            for j in range(n):
                work[i, j] = np.inf if groups[j] == group else -own - sums[j]
        _add_distances(work, queries, columns, a, mismatch, order, n_plain)
        for i in range(4):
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
        _add_gradient(gradient, work, queries, columns, mismatch, order, n_plain)
    for r in order[:n_plain]:  # each line of work sums to 0, so the queries' own values drop out
        gradient[r] -= _dot(column_totals, columns[r])
    return loss


@kernel()
def closeness(
    near: Floats,
    new_rows: Floats,
    columns: Floats,
    a: Floats,
    mismatch: float,
    order: Ints,
    n_plain: int,
) -> None:
    """Fill ``near`` with exp(-distance) between new rows and training rows.

    Each line has a factor of its own. The number of new rows must be a multiple of four.
    """
    sums = _weighted_sums(columns, a, order, n_plain)
    for i in range(0, len(new_rows), 4):
        for k in range(i, i + 4):
            own = 0.0
            for r in order[:n_plain]:
                own += a[r] * new_rows[k, r]
            for j in range(len(sums)):
                near[k, j] = -own - sums[j]
        _add_distances(near[i : i + 4], new_rows[i : i + 4], columns, a, mismatch, order, n_plain)
        for k in range(i, i + 4):
            _to_closeness(near[k])


@kernel()
def _dot(u: Floats, v: Floats) -> float:
    total = 0.0
    for r in range(len(u)):
        total += u[r] * v[r]
    return total


@kernel()
def lbfgs_direction(
    direction: Floats, steps: Floats, changes: Floats, n_pairs: int, gamma: float
) -> None:
    """Turn -g into -H g by the two-loop recursion. Pair k is in line k modulo the memory."""
    memory, p = steps.shape
    oldest = n_pairs - memory if n_pairs > memory else 0
    along = np.empty(memory)
    for pair in range(n_pairs - 1, oldest - 1, -1):
        k = pair % memory
        along[k] = _dot(steps[k], direction) / _dot(steps[k], changes[k])
        for r in range(p):
            direction[r] -= along[k] * changes[k, r]
    for r in range(p):
        direction[r] *= gamma
    for pair in range(oldest, n_pairs):
        k = pair % memory
        back = _dot(changes[k], direction) / _dot(steps[k], changes[k])
        for r in range(p):
            direction[r] += (along[k] - back) * steps[k, r]
