"""The cubic smoothing spline of sorted points, and the curve that results.

It is fitted in linear time as a state-space model (Wecker and Ansley, 1983): an information filter
runs from each end, and the two meet at every point.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from fslib.basis.smoothers.curve import require_distinct
from fslib.basis.smoothers.tuning import DECADE, LANES
from fslib.core.arrays import Floats
from fslib.core.checks import check_count
from fslib.core.jit import kernel

_LEAST_GAP = 1e-42  # of the range, which a code for missing data may stretch to 1e38


class Sums(NamedTuple):
    """For each penalty: the weighted residual sum of squares, the same left one out, n - df."""

    rss: Floats
    press: Floats
    residual_df: Floats


class Rows(NamedTuple):
    """At each point: the fit, two derivatives, and the posterior variance for unit noise."""

    value: Floats
    slope: Floats
    curvature: Floats
    variance: Floats


class Axis:
    """Sorted x, ties included. Penalties are logarithms, for x rescaled to a range of 1."""

    def __init__(self, x: Floats, span: float | None = None) -> None:
        require_distinct(x)
        self.x = x
        self.span = span or float(x[-1] - x[0])
        self.gaps = np.diff(x, prepend=x[0], append=x[-1]) / self.span
        self.distinct = np.r_[True, self.gaps[1:-1] > 0]
        self.n_distinct = int(np.count_nonzero(self.distinct))

    def search_range(self, total_weight: float) -> tuple[float, float]:
        """Penalties from one that follows points a typical gap apart to one that gives a line."""
        typical = max(np.median(self.gaps[self.gaps > 0]), _LEAST_GAP)
        low = np.log(total_weight / self.n_distinct * typical**3) - 2 * DECADE
        return float(low), float(np.log(total_weight) + DECADE)

    def full_range(self, weights: Floats) -> tuple[float, float]:
        """Penalties at which the spline interpolates, and is a line, to rounding."""
        least = max(self.gaps[self.gaps > 0].min(), _LEAST_GAP)
        low = np.log(weights.min()) + 3 * np.log(least) - 14 * DECADE
        return float(low), float(np.log(weights.sum()) + 14 * DECADE)

    def to_alpha(self, penalty: float) -> float:
        return float(np.exp(penalty + 3 * np.log(self.span)))

    def from_alpha(self, alpha: float, weights: Floats) -> float:
        penalty = np.log(alpha) - 3 * np.log(self.span) if alpha else -np.inf
        return float(np.clip(penalty, *self.full_range(weights)))

    def sums(self, y: Floats, weights: Floats, penalties: Floats) -> Sums:
        batches = np.split(penalties, range(LANES, len(penalties), LANES))
        return Sums(*np.hstack([self._run(y, weights, at, np.empty((4, 0))) for at in batches]))

    def fit(self, y: Floats, weights: Floats, penalty: float) -> tuple[Rows, Sums]:
        rows = np.empty((4, len(y)))
        sums = self._run(y, weights, np.array([penalty]), rows)
        return Rows(*rows), Sums(*sums[:, 0])

    def _run(self, y: Floats, weights: Floats, penalties: Floats, rows: Floats) -> Floats:
        sums = np.zeros((3, LANES))
        smooth(self.gaps, weights, y, np.exp(-penalties), sums.ravel(), rows)
        return sums[:, : len(penalties)]


class Spline:
    """The fitted curve: cubic between the distinct x, and straight beyond them."""

    def __init__(self, axis: Axis, rows: Rows, level: float = 0.0) -> None:
        x, value, slope, self._curvature = (part[axis.distinct] for part in (axis.x, *rows[:3]))
        self._curvature[[0, -1]] = 0
        # Dividing by a power of two is exact, and no power of a gap can overflow afterwards.
        self._unit = 2.0 ** np.frexp(axis.span)[1]
        self._span, slope = axis.span, slope * (self._unit / axis.span)
        self._cubics = CubicHermiteSpline(x / self._unit, value + level, slope)

    def __call__(self, x: Floats, derivative: int = 0) -> Floats:
        check_count("derivative", derivative, 0, 2)
        x, knots = x / self._unit, self._cubics.x
        if derivative == 2:
            return np.interp(x, knots, self._curvature) / self._span / self._span
        order, result = x.argsort(), np.empty(len(x))  # sorted points find their knots faster
        inside = x.clip(knots[0], knots[-1])
        result[order] = self._cubics(inside[order], derivative)
        if derivative == 1:
            return result / self._unit
        first, last = self._cubics(knots[[0, -1]], 1)
        return result + (x - inside) * np.where(x < inside, first, last)


def posterior_variance(axis: Axis, weights: Floats, x: Floats, penalties: Floats) -> Floats:
    """The variance at new points for unit noise, one row for each penalty."""
    points = np.r_[axis.x, x]
    order = points.argsort(kind="stable")
    merged, padded = Axis(points[order], axis.span), np.r_[weights, np.zeros(len(x))][order]
    variance = np.empty((len(penalties), len(points)))
    for row, penalty in zip(variance, penalties, strict=True):
        row[order] = merged.fit(np.zeros(len(points)), padded, penalty)[0].variance
    return variance[:, len(axis.x) :]


# The compiled filter
#
# The spline is the posterior mean of an integrated random walk with variance q = 1 / lambda. What
# the rows on one side of a point say about (value, slope) there is kept as information:
# the matrix [[a, b], [b, c]], its determinant, and the vector (g, h). Since b <= 0, the matrix is
# updated by adding terms of one sign, and nothing is divided by a gap: ties need no special case.

Information: TypeAlias = tuple[float, float, float, float, float, float]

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
