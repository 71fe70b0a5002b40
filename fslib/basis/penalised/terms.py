"""The terms of the penalised model, and products with their design matrix, which is never formed.

A term has a sparse basis, as ``kernels`` describes it. ``mixing`` turns that into blocks of
columns, each of which has a ridge penalty of its own: the mixed-model form of a penalised spline
(Wood, 2017, section 5.8).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.interpolate import BSpline

from fslib.basis.penalised import kernels
from fslib.basis.splines import ROUNDING, distinct_values, quantile_knots
from fslib.core.arrays import Floats, Ints
from fslib.core.scaling import ordinary_range

_RUN_ON = 0.25  # how far a curve goes on beyond the data, as a share of their range
_SKEWED = 2.0  # one end of a skewed input is this many times as far from the median as the other
_TILT = 3 * 12**0.5  # so that a line from 0 to 1 has three times the bends' standard deviation
_MOST_VALUES = 1_001  # evenly spaced ranks, which are enough to place the knots
_PLACES = np.arange(4) / 4  # a cubic's values there give its coefficients
_TO_POWERS = np.linalg.inv(np.vander(_PLACES, increasing=True))
_MANY_LEVELS = 100  # from which a factor's products are faster with a sparse matrix
_WORK = 2**26  # products in one call of a kernel, so that Ctrl-C is heard


@dataclass(frozen=True)
class Smooth:
    """One input's basis. The last cell and the last function are those of a gap.

    ``edges`` bound the cells of a number, or of its logarithm if it has a ``log_scale``. The cells
    of a category are its ``levels``.
    """

    name: str
    position: int
    distinct: Floats  # the training values, or evenly spaced quantiles of them
    edges: Floats
    first: Ints
    pieces: Floats
    mixing: Floats
    widths: list[int]  # of the blocks
    levels: pd.Index | None = None
    log_scale: tuple[float, float] | None = None  # the origin and the unit of ``_logarithm``

    @property
    def span(self) -> Floats:
        return self.distinct[[0, -1]]

    @property
    def labels(self) -> list[str]:
        own = range(1, len(self.mixing)) if self.levels is None else [*self.levels, "unseen"]
        return [f"{self.name}_{label}" for label in [*own, "missing"]]

    def coarse(self, size: int) -> "Smooth":
        """The same with only the smoothest bends, so that a number's blocks have up to ``size``."""
        if self.levels is not None:
            return self
        kept = np.concatenate([np.arange(width) < size for width in self.widths])
        widths = [min(width, size) for width in self.widths]
        return replace(self, mixing=self.mixing[:, kept], widths=widths)

    def locate(self, x: Floats) -> tuple[kernels.Cells, Floats]:
        """Each value's cell, and its place in that cell."""
        cells, places = np.empty(len(x), np.int16), np.empty(len(x))
        if self.levels is None:
            x = _logarithm(x, *self.log_scale) if self.log_scale else np.array(x)
            kernels.locate(x, self.edges, cells, places)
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
        return np.column_stack([self.values(x, one) for one in np.eye(len(self.mixing))])


def make_smooth(
    name: str, position: int, x: Floats, levels: pd.Index | None, size: int
) -> Smooth | None:
    """The term of a column, with up to ``size`` cubic B-splines; None if it is constant."""
    ordered = np.sort(x)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    has_gaps, distinct = len(ordered) < len(x), distinct_values(ordered)
    if len(distinct) + has_gaps < 2:
        return None
    if levels is not None:
        return _factor(name, position, distinct, levels, has_gaps)
    if len(distinct) > _MOST_VALUES:
        distinct = distinct[np.linspace(0, len(distinct) - 1, _MOST_VALUES).round().astype(int)]
    return _spline(name, position, distinct, size, has_gaps)


def on_two_scales(term: Smooth, size: int) -> tuple[Smooth, Smooth]:
    """The term of an input as it is, and of its logarithm. They differ only if it is skewed.

    The logarithm is shifted so that the median lands halfway between the ends. It is mirrored if
    the long tail is on the left.
    """
    distinct, has_gaps = term.distinct, term.mixing[-1].any()
    middle = quantile_knots(distinct, 1)[0]
    origin, tail = sorted(term.span, key=lambda end: abs(end - middle))
    if term.levels is not None or not 0 < _SKEWED * abs(middle - origin) < abs(tail - middle):
        return term, term
    ratio = (middle - origin) / (tail - middle)
    scale = origin, (tail - middle) * max(ratio**2 / (1 - ratio), ROUNDING)
    logarithms = distinct_values(np.sort(_logarithm(distinct, *scale)))
    logged = _spline(term.name, term.position, logarithms, size, has_gaps)
    if len(distinct) < size:  # between a few uneven values, such as doses, bends could swing unseen
        term = _spline(term.name, term.position, distinct, 0, has_gaps)
    return term, replace(logged, distinct=distinct, log_scale=scale)


def _logarithm(x: Floats, origin: float, unit: float) -> Floats:
    """log(1 + the distance from ``origin``), which goes on straight on the other side of it."""
    distance = (x - origin) / unit
    return np.log(np.maximum(distance, 0) + 1) + np.minimum(distance, 0)


def _factor(name: str, position: int, codes: Floats, levels: pd.Index, has_gaps: bool) -> Smooth:
    """A random effect: one block of the levels' indicators. An unseen level has a cell too."""
    first, pieces = np.arange(len(levels) + 2), np.zeros((len(levels) + 2, 4, 4))
    pieces[:, 0] = [1, 0, 0, 0]  # in each cell one function is the constant 1
    blocks = [1.0 * (first[:, None] == codes)] if len(codes) > 1 else []
    mixing, widths = _joined(blocks, len(first), has_gaps)
    return Smooth(name, position, codes, codes, first, pieces, mixing, widths, levels)


def _spline(name: str, position: int, distinct: Floats, size: int, has_gaps: bool) -> Smooth:
    """A number's blocks: its line; its bends, unless ``size`` is 0; and a ramp for each far end.

    The cells are the far low values, the spline's intervals, the far high values, and the gap.
    The functions are the low ramp, the B-splines, the high ramp, and the gap's indicator.
    """
    low, high = ordinary_range(distinct)
    near = distinct[(low <= distinct) & (distinct <= high)] if low < high else distinct
    intervals = max(1, min(size, len(near)) - 3)
    knots = np.concatenate([near[:1], quantile_knots(near, intervals - 1), near[-1:]])
    edges = np.concatenate([distinct[:1], knots, distinct[-1:]])
    count = intervals + 6  # of functions
    first = np.append(np.arange(intervals + 1), [count - 3, count - 1])
    pieces, blocks = np.zeros((len(first), 4, 4)), []
    # Across a ramp's cell one function falls as 1 - place, and the next rises as place.
    constant, slope = pieces[:, 0], pieces[:, 1]
    constant[[0, -2, -1], 0] = 1.0
    slope[[0, -2]] = [-1, 1, 0, 0]
    if len(near) > 1:
        knots = (knots - near[0]) / (near[-1] - near[0])
        pieces[1:-2] = _cubics(knots)
        curve, ramps = _curve(knots), []
        for ramp, edge, outwards in ((0, 0, -1), (-2, -1, 1)):  # the low end, and the high
            if distinct[edge] != near[edge]:
                ramps.append(np.eye(count)[:, [ramp]])
            else:  # no value is far, so the ramp goes on at the curve's mean slope near this end
                edges[edge] += outwards * _RUN_ON * (near[-1] - near[0])
                curve[ramp] += curve[ramp] - _at(curve, curve[ramp, 0] - outwards * _RUN_ON * _TILT)
        # The bends' block has the line too, so that a term with one degree of freedom is straight.
        blocks = [curve[:, :1], curve, *ramps] if size and len(near) > 2 else [curve[:, :1], *ramps]
    return Smooth(name, position, distinct, edges, first, pieces, *_joined(blocks, count, has_gaps))


def _joined(blocks: list[Floats], count: int, has_gaps: bool) -> tuple[Floats, list[int]]:
    """The ``mixing`` and ``widths`` of ``count`` functions, with one more block for any gaps."""
    blocks = [*blocks, np.eye(count)[:, -1:]] if has_gaps else blocks
    return np.hstack(blocks), [block.shape[1] for block in blocks]


def _cubics(knots: Floats) -> Floats:
    """The ``pieces`` of the cubic B-splines, from their values at four places in each interval."""
    widths = np.maximum(knots[1:] - knots[:-1], ROUNDING)  # so that the places differ
    breaks, cell = np.cumsum([0, 0, 0, 0, *widths, 0, 0, 0]), np.arange(len(widths))[:, None]
    splines = BSpline.construct_fast(breaks, np.eye(len(widths) + 3), 3)
    values = splines(breaks[3:-4, None] + widths[:, None] * _PLACES)
    return _TO_POWERS @ values[cell, :, cell + np.arange(4)].mT


def _curve(knots: Floats) -> Floats:
    """Columns of coefficients: the centred straight line, then the bends with no straight part."""
    to_line, bends, products = _even_spline(len(knots) - 1)
    line = _TILT * to_line @ knots[:, None]
    overlap = line.T @ products
    return np.hstack([line, bends - line * (overlap @ bends / (overlap @ line))])


def _at(curve: Floats, height: float) -> Floats:
    """Roughly, each column's value where the line has this height: that of its control polygon."""
    row, share = divmod(np.interp(height, curve[1:-2, 0], np.arange(1, len(curve) - 2)), 1)
    return [1 - share, share] @ curve[int(row) : int(row) + 2]


@cache
def _even_spline(intervals: int) -> tuple[Floats, Floats, Floats]:
    """What splines share when their knots, which are quantiles, are taken as evenly spaced.

    Returns the matrix that takes the knots to the line's coefficients; the bends, scaled so that
    their curvature penalty is the identity; and the mean products of the functions.
    """
    size = intervals + 3
    knots = np.clip(np.arange(-3, intervals + 4), 0, intervals)
    splines, grid = BSpline(knots, np.eye(size), 3), np.arange(0.125, intervals, 0.25)
    basis, curvature = splines(grid), splines(grid, 2)
    # A line's coefficients are the means of three successive knots: the Greville abscissae.
    greville = np.mean([np.eye(intervals + 1)[knots[k : k + size]] for k in (1, 2, 3)], axis=0)
    values, vectors = np.linalg.eigh(curvature.T @ curvature)
    bends = vectors[:, 2:] / np.sqrt(values[2:])  # the first two, a constant and a line, are free
    bends /= (basis @ bends).var(axis=0).sum() ** 0.5
    # Centre the B-splines. Each ramp repeats its neighbour, and so is level; the gap gets 0.
    centred = np.pad(np.eye(size)[[0, *range(size), -1]] - basis.mean(axis=0), ((0, 1), (0, 0)))
    return centred @ greville, centred @ bends, np.pad(basis.T @ basis / len(grid), (1, 2))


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
        dense = [term.mixing for term in terms]
        self.mixings = [sparse.csr_array(m) if len(m) > _MANY_LEVELS else m for m in dense]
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
            rows = self.cells[j], self.places[j]
            kernels.add_products(*rows, term.first, term.pieces, values, total)
        return totals

    def products(self, values: Floats) -> Floats:
        """Z'values."""
        parts = zip(self.sums(values), self.terms, strict=True)
        return np.concatenate([total @ term.mixing for total, term in parts])

    def gram(self, weights: Floats) -> tuple[Floats, Floats]:
        """The weighted means of Z's columns, and Z'WZ about them."""
        terms, (p, n) = self.terms, self.cells.shape
        parts = list(zip(self.mixings, self.functions, self.columns, strict=True))
        first_cell = np.cumsum([0] + [len(term.first) for term in terms])
        first = [term.first + own.start for term, own in zip(terms, self.functions, strict=True)]
        functions = first_cell, np.concatenate(first), np.concatenate([t.pieces for t in terms])
        raw = np.zeros((self.functions[-1].stop + 3,) * 2)
        step = max(1, _WORK // p**2)
        for start in range(0, n, step):
            rows = (start, min(start + step, n))
            kernels.add_gram((self.cells, self.places), functions, weights, rows, raw)
        half, gram = np.zeros((len(raw), len(self.block))), np.empty((len(self.block),) * 2)
        mean = np.empty(len(self.block))
        for mixing, own, columns in parts:
            half[: own.stop, columns] = raw[: own.stop, own] @ mixing
            mean[columns] = half[own, columns].sum(axis=0)  # a term's functions add up to 1
        for mixing, own, columns in parts:
            later = slice(columns.start, None)
            gram[columns, later] = strip = mixing.T @ half[own, later]
            gram[later, columns] = strip.T
        total = weights.sum()
        gram -= mean[:, None] * (mean / total)
        return mean / total, gram


def _slices(sizes: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
