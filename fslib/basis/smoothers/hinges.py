"""MARS's two passes: grow a basis of hinge products, then prune it."""

from dataclasses import dataclass
from functools import reduce
from itertools import compress
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import solve_triangular

from fslib.basis.smoothers import kernels
from fslib.core.arrays import Floats, Ints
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

    def __init__(
        self, X: Floats, y: Floats, max_terms: int, max_degree: int, roots: Floats
    ) -> None:
        self.roots = roots
        self.X, self.y, self.max_terms, self.max_degree = X, y, max_terms, max_degree
        n_rows, n_columns = X.shape
        self.constant = constant_columns(X)
        self.end_span = int(3 + np.log2(n_columns / _FALSE_ALARM))
        self.binned = _bin_columns(np.array(X.T, order="C"), self.end_span)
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
            gain, column, index = kernels.best_candidate(
                *self.binned, parent.rows, directions, self.along_y[new], parent.table
            )
            parent.n_seen = size
            if gain > best * kernels.TIE:
                best, knot = gain, float(self.binned[2][column, index])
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
        n_columns, n_knots = self.binned[2].shape
        table = np.empty((n_columns, 3, n_knots))
        end_span = self.end_span * (2 if term else 1)  # products are wilder near their edges
        kernels.start_candidates(*self.binned, rows, values, self.y[rows], end_span, table)
        table[self.constant, kernels.NORM] = np.inf
        table[[hinge.column for hinge in term], kernels.NORM] = np.inf
        return _Parent(term, rows, values, table)


def _bin_columns(offsets: Floats, end_span: int) -> tuple[np.ndarray, Floats, Floats]:
    """Each value's last knot, its distance from it (in place), and each column's candidates."""
    n_columns, n_rows = offsets.shape
    count = min(max(n_rows - 2 * end_span, 0), np.clip(_KNOTS_IN_ALL // n_columns, *_KNOTS_EACH))
    places = np.r_[0, np.linspace(end_span, n_rows - 1 - end_span, count).round().astype(int)]
    knots = np.empty((len(offsets), len(places)))
    bins = np.empty(offsets.shape, dtype=np.uint16)
    for column, values in enumerate(offsets):
        kernels.bin_values(values, values.argsort(), places, knots[column], bins[column])
    return bins, offsets, knots


def prune(forward: ForwardPass, penalty: float) -> Subset:
    """The forward pass's terms with the lowest GCV, where a knot costs ``penalty``."""
    size, n_rows = len(forward.terms), len(forward.y)
    triangle, along_y = forward.triangle[:size, :size], forward.along_y[:size]
    residuals = forward.y - along_y @ forward.directions[:size]
    rises, members = np.full(size, np.inf), np.zeros((size, size), dtype=bool)
    inverse = np.ascontiguousarray(solve_triangular(triangle, np.eye(size), check_finite=False))
    kernels.best_subsets(inverse, along_y, rises, members)

    rss, df = residuals @ residuals + rises, 1 + (1 + penalty / 2) * np.arange(size)
    gcv = np.divide(n_rows * rss, (n_rows - df) ** 2, np.full(size, np.inf), where=df < n_rows)
    best = np.argmax(gcv <= gcv.min() + 1e-20 * gcv[0])  # of exact fits, the smallest
    rotation, reduced = np.linalg.qr(triangle[:, members[best]])
    coef = solve_triangular(reduced, along_y @ rotation, check_finite=False)
    terms = list(compress(forward.terms, members[best]))
    return Subset(terms, coef, float(rss[best]), float(df[best]), float(gcv[best]))
