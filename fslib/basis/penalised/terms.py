"""The terms of the penalised model, and products with their design matrix, which is never formed.

A term has a sparse basis, as ``kernels`` describes it. ``mixing`` turns that into blocks of
columns, each of which has a ridge penalty of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline

from fslib.basis.effects import check_levels
from fslib.basis.penalised import kernels
from fslib.basis.splines import distinct_values, quantile_knots
from fslib.core.arrays import Floats, Ints

_WIDE_GAP = 0.25  # as a share of the bulk's range; also how far a line runs beyond the data
_WORK = 2**26  # products in one call of a kernel, so that Ctrl-C is heard


@dataclass(frozen=True)
class Smooth:
    """One input's basis. The last cell and the last function are those of a gap.

    ``edges`` bound the cells of a number; the cells of a category are its ``levels``.
    """

    name: str
    position: int
    span: tuple[float, float]
    edges: Floats
    first: Ints
    pieces: Floats
    mixing: Floats
    widths: list[int]  # of the blocks
    blank: list[int]  # functions that no training row has, and so get the average effect
    levels: pd.Index | None = None

    @property
    def labels(self) -> list[str]:
        own = range(1, len(self.mixing)) if self.levels is None else [*self.levels, "unseen"]
        return [f"{self.name}_{label}" for label in [*own, "missing"]]

    def plainest(self) -> Floats:
        """The first block's part of ``mixing``; a line here runs on through any far values."""
        mixing, edges = self.mixing[:, : self.widths[0]].copy(), self.edges
        if self.levels is None and edges[-2] > edges[1]:
            mixing[[0, -2], 0] = mixing[1] + (edges[[0, -1]] - edges[1]) / (edges[-2] - edges[1])
        return mixing

    def locate(self, x: Floats) -> tuple[kernels.Cells, Floats]:
        cells, places = np.empty(len(x), np.int16), np.empty(len(x))
        if self.levels is None:
            kernels.locate(np.array(x), self.edges, cells, places)
        else:
            unseen = len(self.levels)
            cells[:], places[:] = np.where(x >= 0, x, unseen + np.isnan(x)), 0.0
        return cells, places

    def values(self, x: Floats, coef: Floats) -> Floats:
        """``basis(x) @ coef``."""
        total = np.zeros(len(x))
        kernels.add_curve(*self.locate(x), self.first, self.pieces, coef, total)
        return total

    def basis(self, x: Floats) -> Floats:
        cells, places = self.locate(x)
        basis = np.zeros((len(x), len(self.mixing) + 3))
        four = np.einsum("id,idk->ik", places[:, None] ** np.arange(4), self.pieces[cells])
        np.put_along_axis(basis, self.first[cells, None] + np.arange(4), four, axis=1)
        return basis[:, :-3]


def make_smooth(
    name: str, position: int, x: Floats, levels: pd.Index | None, size: int
) -> Smooth | None:
    """The term of a column, with up to ``size`` cubic B-splines; None if it is constant."""
    ordered = np.sort(x)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    has_gaps, distinct = len(ordered) < len(x), distinct_values(ordered)
    if len(distinct) + has_gaps < 2:
        return None
    if levels is None:
        edges, first, pieces, blocks = _spline(distinct, size)
        blank = []
    else:
        check_levels(name, levels)
        edges, (first, pieces, indicators) = distinct, _indicators(ordered, len(levels))
        blank = np.setdiff1d(first[:-1], distinct).tolist()
        blocks = [indicators] if len(distinct) > 1 else []
    gap = np.zeros((first[-1] + 1, 1))
    gap[-1] = 1.0
    if has_gaps:
        blocks.append(gap)
    else:
        blank.append(len(gap) - 1)
    widths, span = [block.shape[1] for block in blocks], (ordered[0], ordered[-1])
    mixing = np.concatenate(blocks, axis=1)
    return Smooth(name, position, span, edges, first, pieces, mixing, widths, blank, levels)


def _indicators(codes: Floats, count: int) -> tuple[Ints, Floats, Floats]:
    """Cells for ``count`` levels, an unseen one and a gap; and a column for each level in use."""
    first, pieces = np.arange(count + 2), np.zeros((count + 2, 4, 4))
    pieces[:, 0, 0] = 1.0
    shares = np.bincount(codes.astype(np.intp), minlength=count) / len(codes)
    seen = np.flatnonzero(shares)
    indicators = (first[:, None] == seen) - shares[seen]
    indicators[-1] = 0.0
    return first, pieces, indicators


def _spline(distinct: Floats, size: int) -> tuple[Floats, Ints, Floats, list[Floats]]:
    """The edges, cells and blocks of a number: its line, its curve, and any far ends."""
    low, high = _core(distinct)
    core = distinct[low : high + 1]
    count = max(1, min(size, len(core)) - 3)
    edges = np.empty(count + 3)
    edges[0], edges[1], edges[-2], edges[-1] = distinct[0], core[0], core[-1], distinct[-1]
    edges[2:-2] = quantile_knots(core, count - 1)
    first, pieces, to_line, curve, products = _layout(count)
    if len(core) == 1:
        return edges, first, pieces, []
    pieces, unit = pieces.copy(), (edges[1:-1] - core[0]) / (core[-1] - core[0])
    kernels.cubic_pieces(unit, pieces[1:-2])
    line = to_line @ unit
    blocks = [line[:, None]]
    if len(core) > 2:  # a curve with no straight part
        overlap = products @ line
        blocks.append(curve - blocks[0] * (overlap @ curve / (overlap @ line)))
    for end, edge, outwards, far in ((0, 0, -1, low > 0), (-2, -1, 1, high < len(distinct) - 1)):
        if far:
            blocks.append(np.eye(len(line))[:, [end]])
        else:  # the line goes on a little beyond the data
            edges[edge] += outwards * _WIDE_GAP * (core[-1] - core[0])
            line[end] += outwards * _WIDE_GAP
    return edges, first, pieces, blocks


def _core(distinct: Floats) -> tuple[int, int]:
    """The first and the last of the values that no wide gap parts from the bulk."""
    last = len(distinct) - 1
    few = max(min(4, last // 4), last // 100)
    reach = (distinct[last - few] - distinct[few]) * max(_WIDE_GAP, 4 / max(last - 2 * few, 1))
    lowest, highest = distinct[: few + 1].tolist(), distinct[last - few :].tolist()
    low = max((k + 1 for k in range(few) if lowest[k + 1] - lowest[k] > reach), default=0)
    high = min((k for k in range(few) if highest[k + 1] - highest[k] > reach), default=few)
    return low, last - few + high


@cache
def _layout(count: int) -> tuple[Ints, Floats, Floats, Floats, Floats]:
    """What all splines of ``count`` intervals share.

    Their functions are a ramp for the far low values, the B-splines, a ramp for the far high
    values, and the gap. Returns ``first``, the ramps' and the gap's pieces, the matrix that takes
    the knots to the centred line, the curve's columns, and the functions' mean products.
    Knots are quantiles, so means and curvature are taken as if they were evenly spaced.
    """
    size = count + 3
    first, pieces = np.append(np.arange(count + 1), [size, size + 2]), np.zeros((size, 4, 4))
    pieces[[0, -2], :2, :2] = [[1, 0], [-1, 1]]
    pieces[-1, 0, 0] = 1.0
    knots = np.clip(np.arange(-3, count + 4), 0, count)
    splines, grid = BSpline(knots, np.eye(size), 3), np.arange(0.125, count, 0.25)
    basis, bends = splines(grid), splines(grid, 2)
    to_line = np.mean([np.eye(count + 1)[knots[k : k + size]] for k in (1, 2, 3)], axis=0)
    values, vectors = np.linalg.eigh(bends.T @ bends)
    curve = vectors[:, 2:] / np.sqrt(values[2:])  # whose penalty is the identity
    curve /= (basis @ curve).var(axis=0).sum() ** 0.5
    held = np.eye(size)[[0, *range(size), -1]] - basis.mean(axis=0)  # a ramp starts out level
    held = np.pad(held, ((0, 1), (0, 0)))
    return first, pieces, held @ to_line, held @ curve, np.pad(basis.T @ basis / len(grid), (1, 2))


class Basis:
    """The terms' bases B at the rows of a table, side by side, and their columns Z = B mixing."""

    def __init__(self, terms: Sequence[Smooth], table: Floats) -> None:
        self.terms = terms
        self.cells = np.empty((len(terms), len(table)), np.int16)
        self.places = np.empty(self.cells.shape)
        for j, term in enumerate(terms):
            self.cells[j], self.places[j] = term.locate(table[:, term.position])
        self.functions = _slices([len(term.mixing) for term in terms])
        self.columns = _slices([term.mixing.shape[1] for term in terms])
        widths = [width for term in terms for width in term.widths]
        self.block = np.repeat(np.arange(len(widths)), widths)

    def times(self, coef: Floats) -> Floats:
        """Z coef."""
        total = np.zeros(self.cells.shape[1])
        for j, term in enumerate(self.terms):
            if (own := coef[self.columns[j]]).any():
                rows = self.cells[j], self.places[j]
                kernels.add_curve(*rows, term.first, term.pieces, term.mixing @ own, total)
        return total

    def sums(self, values: Floats) -> list[Floats]:
        """B'values, term by term."""
        totals = [np.zeros(len(term.mixing)) for term in self.terms]
        for j, (term, total) in enumerate(zip(self.terms, totals, strict=True)):
            kernels.add_products(
                self.cells[j], self.places[j], term.first, term.pieces, values, total
            )
        return totals

    def products(self, values: Floats) -> Floats:
        """Z'values."""
        parts = zip(self.sums(values), self.terms, strict=True)
        return np.concatenate([total @ term.mixing for total, term in parts])

    def gram(self, weights: Floats) -> tuple[Floats, Floats]:
        """The weighted means of Z's columns, and Z'WZ about them."""
        terms, (p, n) = self.terms, self.cells.shape
        parts = list(zip(terms, self.functions, self.columns, strict=True))
        first_cell = np.cumsum([0] + [len(term.first) for term in terms])
        first = np.concatenate([term.first + own.start for term, own, _ in parts])
        pieces = np.concatenate([term.pieces for term in terms])
        raw = np.zeros((self.functions[-1].stop + 3,) * 2)
        step = max(1, _WORK // p**2)
        for start in range(0, n, step):
            rows = (start, min(start + step, n))
            kernels.add_gram(self.cells, self.places, first_cell, first, pieces, weights, rows, raw)
        half, gram = np.zeros((len(raw), len(self.block))), np.empty((len(self.block),) * 2)
        mean = np.empty(len(self.block))
        for term, own, columns in parts:
            half[: own.stop, columns] = raw[: own.stop, own] @ term.mixing
            mean[columns] = half[own, columns].sum(axis=0)  # a term's functions add up to 1
        for term, own, columns in parts:
            later = slice(columns.start, None)
            gram[columns, later] = strip = term.mixing.T @ half[own, later]
            gram[later, columns] = strip.T
        total = weights.sum()
        gram -= mean[:, None] * (mean / total)
        return mean / total, gram


def _slices(sizes: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
