"""MARS's two passes: grow a basis of hinge products, then prune it."""

from dataclasses import dataclass
from functools import reduce
from itertools import compress
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.jit import kernel
from fslib.core.progress import progress
from fslib.core.scaling import constant_columns

_KNOTS_EACH = (32, 512)  # the limit on a column's candidates falls as the table widens
_KNOTS_IN_ALL = 25_000
_FALSE_ALARM = 0.05  # Friedman's chance that a run of noise attracts a knot
_NEGLIGIBLE = 1e-14  # a share of a sum of squares that is only rounding


class Hinge(NamedTuple):
    """(x - knot)+ if ``side`` is 1, (knot - x)+ if it is -1, and the line x - knot if it is 0."""

    column: int
    knot: float
    side: int


Term: TypeAlias = tuple[Hinge, ...]


class Subset(NamedTuple):
    """A least-squares fit of some terms, the intercept first."""

    terms: list[Term]
    coef: Floats
    rss: float
    df: float
    gcv: float


def evaluate(term: Term, X: Floats) -> Floats:
    factors = [_hinge_values(hinge, X[:, hinge.column]) for hinge in term]
    return reduce(np.multiply, factors) if factors else np.ones(len(X))


def _hinge_values(hinge: Hinge, x: Floats) -> Floats:
    shifted = hinge.knot - x if hinge.side < 0 else x - hinge.knot
    return np.maximum(shifted, 0.0, out=shifted) if hinge.side else shifted


class _Binned(NamedTuple):
    """The table, with a line for each column."""

    bins: NDArray[np.uint16]  # each value's last candidate knot
    offsets: Floats  # its distance from that knot
    knots: Floats


@dataclass
class _Parent:
    """A term that may be multiplied by another hinge, with the table of its candidates."""

    term: Term
    rows: Ints
    values: Floats
    table: Floats
    n_seen: int = 0


class ForwardPass:
    """A growing list of ``terms``, whose values are ``triangle.T @ directions``.

    Each row of y and of those values is multiplied by ``roots``, the root of its weight.
    """

    def __init__(self, X: Floats, y: Floats, max_terms: int, degree: int, roots: Floats) -> None:
        self.X, self.y, self.roots = X, y, roots
        self.max_terms, self.max_degree = max_terms, degree
        n_rows, n_columns = X.shape
        self.constant = constant_columns(X)
        self.end_span = int(3 + np.log2(n_columns / _FALSE_ALARM))
        self.binned = _bin_columns(X, self.end_span)
        self.directions = np.empty((max_terms, n_rows))
        self.triangle = np.zeros((max_terms, max_terms))
        self.along_y = np.zeros(max_terms)
        self.start([()])

    def start(self, terms: list[Term]) -> None:
        """Begin again from these terms, the intercept first."""
        self.terms: list[Term] = []
        self.parents: list[_Parent] = []
        for term in terms:
            self._add(term)

    def grow(self, tol: float) -> None:
        """Add the best pair of hinges until one explains less than ``tol`` of the variance."""
        total = self.y @ self.y
        for _ in progress(range(self.max_terms), "MARS"):
            size = len(self.terms)
            gain, pair = self._best_pair()
            if gain <= _NEGLIGIBLE * total:
                return
            for term in pair:
                self._add(term)
            if gain < tol * total or len(self.terms) in (size, self.max_terms):
                return

    def _best_pair(self) -> tuple[float, list[Term]]:
        size, best, pair = len(self.terms), 0.0, []
        for parent in self.parents:
            new = slice(parent.n_seen, size)
            directions = self.directions[new].take(parent.rows, axis=1) * parent.values
            news = directions, self.along_y[new]
            gain, column, index = _best_candidate(self.binned, parent.rows, *news, parent.table)
            parent.n_seen = size
            if gain > best * TIE:
                best, knot = gain, float(self.binned.knots[column, index])
                sides = (1, -1) if index else (0,)
                pair = [(*parent.term, Hinge(column, knot, side)) for side in sides]
        return best, pair

    def _add(self, term: Term) -> None:
        """Append the term, unless the model is full or spans it already."""
        size = len(self.terms)
        values, known = self.roots * evaluate(term, self.X), self.directions[:size]
        rest, shares = values, np.zeros(size)
        for _ in range(2):  # the second round removes the first one's rounding
            share = known @ rest
            rest, shares = rest - share @ known, shares + share
        if size == self.max_terms or rest @ rest <= _NEGLIGIBLE * (values @ values):
            return
        length = np.sqrt(rest @ rest)
        self.terms.append(term)
        self.directions[size] = rest / length
        self.triangle[:size, size], self.triangle[size, size] = shares, length
        self.along_y[size] = self.directions[size] @ self.y
        if len(term) < self.max_degree:
            self.parents.append(self._as_parent(term, values))

    def _as_parent(self, term: Term, values: Floats) -> _Parent:
        rows = np.flatnonzero(values)
        values = values[rows] / np.abs(values).max()
        n_columns, n_knots = self.binned.knots.shape
        table = np.empty((n_columns, 3, n_knots))
        end_span = self.end_span * (2 if term else 1)  # products are wilder near their edges
        _start_candidates(self.binned, rows, values, values * self.y[rows], end_span, table)
        table[self.constant, NORM] = np.inf
        table[[hinge.column for hinge in term], NORM] = np.inf
        return _Parent(term, rows, values, table)


def _bin_columns(X: Floats, end_span: int) -> _Binned:
    """Take each column's minimum as a candidate knot, and values that are evenly spaced in rank."""
    n_rows, n_columns = X.shape
    count = min(max(n_rows - 2 * end_span, 0), np.clip(_KNOTS_IN_ALL // n_columns, *_KNOTS_EACH))
    places = np.r_[0, np.linspace(end_span, n_rows - 1 - end_span, count).round().astype(int)]
    offsets, bins = np.array(X.T, order="C"), np.empty(X.T.shape, np.uint16)
    knots: Floats = np.ascontiguousarray(np.sort(offsets)[:, places])
    for values, own, found in zip(offsets, knots, bins, strict=True):
        order = values.argsort()  # sorted values find their knots several times faster
        found[order] = own.searchsorted(values[order], "right") - 1
        values -= own[found]
    return _Binned(bins, offsets, knots)


def prune(forward: ForwardPass, penalty: float) -> Subset:
    """The forward pass's terms with the lowest GCV, where a knot costs ``penalty``."""
    size, n_rows = len(forward.terms), len(forward.y)
    triangle, along_y = forward.triangle[:size, :size], forward.along_y[:size]
    residuals = forward.y - along_y @ forward.directions[:size]
    rises, members = np.full(size, np.inf), np.zeros((size, size), dtype=bool)
    inverse = np.ascontiguousarray(solve_triangular(triangle, np.eye(size), check_finite=False))
    _best_subsets(inverse, along_y, rises, members)

    rss, df = residuals @ residuals + rises, 1 + (1 + penalty / 2) * np.arange(size)
    gcv = np.divide(n_rows * rss, (n_rows - df) ** 2, np.full(size, np.inf), where=df < n_rows)
    best = np.argmax(gcv <= gcv.min() + 1e-20 * gcv[0])  # of exact fits, the smallest
    rotation, reduced = np.linalg.qr(triangle[:, members[best]])
    coef = solve_triangular(reduced, along_y @ rotation, check_finite=False)
    terms = list(compress(forward.terms, members[best]))
    return Subset(terms, coef, float(rss[best]), float(df[best]), float(gcv[best]))


# The compiled searches
#
# A candidate is parent * (x - knot)+, and a column's first knot is its minimum, which makes that
# candidate linear. For the part of each candidate that the model does not span yet, a table holds
# its squared norm, its product with the linear candidate, and its product with y. A new term then
# costs one pass over the rows, however many terms came before.

NORM, WITH_LINEAR, WITH_Y = range(3)
_RIDGE = 1 + 1e-12  # a candidate that the model spans gains 0, not rounding over rounding
TIE = 1 + 1e-9  # the earlier of two equal candidates wins, whatever the rounding


@kernel(inner=True)
def _hinge_products(binned: _Binned, j: int, rows: Ints, v: Floats, out: Floats) -> None:
    """Set ``out[0, k]`` to the sum of v * (x - knots[k])+ over ``rows``; ``out[1]`` is scratch."""
    bins, offsets, knots = binned.bins[j], binned.offsets[j], binned.knots[j]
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
def _start_candidates(
    binned: _Binned, rows: Ints, parent: Floats, weighted: Floats, end_span: int, table: Floats
) -> None:
    """Fill ``table`` from a parent, and y ``weighted`` by it, on the ``rows`` where it is not 0.

    A knot with fewer than ``end_span`` of those rows on either side gets an infinite norm.
    """
    (bins, offsets, knots), n_knots = binned, binned.knots.shape[1]
    products, moments = np.zeros((2, n_knots)), np.zeros((n_knots, 5))
    for j in range(len(knots)):
        _hinge_products(binned, j, rows, weighted, products)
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
def _best_candidate(
    binned: _Binned, rows: Ints, directions: Floats, along_y: Floats, table: Floats
) -> tuple[float, int, int]:
    """Take the model's new directions out of ``table``; return the best gain, column and knot.

    ``directions`` holds the new orthonormal vectors times the parent, on its ``rows``, and
    ``along_y`` their products with y. The gain is the fall in the residual sum of squares.
    """
    products = np.zeros((2, table.shape[2]))
    best, best_column, best_knot = 0.0, 0, 0
    for j in range(len(table)):
        norm, with_linear, with_y = table[j, NORM], table[j, WITH_LINEAR], table[j, WITH_Y]
        if norm[0] == np.inf:
            continue
        for new in range(len(directions)):
            _hinge_products(binned, j, rows, directions[new], products)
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
def _best_subsets(inverse: Floats, along_y: Floats, rises: Floats, members: Bools) -> None:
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
