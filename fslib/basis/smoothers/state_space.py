"""The cubic smoothing spline of sorted points, and the curve that results.

It is fitted in linear time as a state-space model (Wecker and Ansley, 1983): an information filter
runs from each end, and the two meet at every point.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fslib.basis.smoothers import kernels
from fslib.basis.smoothers.curve import require_distinct
from fslib.basis.smoothers.tuning import DECADE
from fslib.core.arrays import Floats
from fslib.core.checks import check_count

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
        batches = np.split(penalties, range(kernels.LANES, len(penalties), kernels.LANES))
        return Sums(*np.hstack([self._run(y, weights, at, np.empty((4, 0))) for at in batches]))

    def fit(self, y: Floats, weights: Floats, penalty: float) -> tuple[Rows, Sums]:
        rows = np.empty((4, len(y)))
        sums = self._run(y, weights, np.array([penalty]), rows)
        return Rows(*rows), Sums(*sums[:, 0])

    def _run(self, y: Floats, weights: Floats, penalties: Floats, rows: Floats) -> Floats:
        sums = np.zeros((3, kernels.LANES))
        kernels.smooth(self.gaps, weights, y, np.exp(-penalties), sums.ravel(), rows)
        return sums[:, : len(penalties)]


@dataclass(frozen=True)
class Spline:
    """A natural cubic spline, held as its value and two derivatives at each knot."""

    knots: Floats
    value: Floats
    slope: Floats
    curvature: Floats

    @classmethod
    def through(cls, axis: Axis, rows: Rows, level: float = 0.0) -> "Spline":
        x, value, slope, curvature = (part[axis.distinct] for part in (axis.x, *rows[:3]))
        curvature[[0, -1]] = 0
        return cls(x, value + level, slope / axis.span, curvature / axis.span / axis.span)

    def __call__(self, x: Floats, derivative: int = 0) -> Floats:
        check_count("derivative", derivative, 0, 2)
        order = x.argsort()  # sorted points find their knots several times faster
        result = np.empty(len(x))
        result[order] = self._at_sorted(x[order], derivative)
        return result

    def _at_sorted(self, x: Floats, derivative: int) -> Floats:
        if derivative == 2:
            return np.interp(x, self.knots, self.curvature)
        inside = x.clip(self.knots[0], self.knots[-1])
        left = self.knots[1:-1].searchsorted(inside, side="right")
        start, value, first = self.knots[left], self.value[left], self.slope[left]
        gap, last = self.knots[left + 1] - start, self.slope[left + 1]
        t, chord = (inside - start) / gap, (self.value[left + 1] - value) / gap
        bulge = t * (1 - t) * (6 * chord - 3 * (first + last))
        slope = first + t * (last - first) + bulge
        if derivative == 1:
            return slope
        rise = chord + (1 - t) * ((1 - t) * (first - chord) - t * (last - chord))
        return value + (inside - start) * rise + (x - inside) * slope


def posterior_variance(axis: Axis, weights: Floats, x: Floats, penalties: Floats) -> Floats:
    """The variance at new points for unit noise, one row for each penalty."""
    points = np.r_[axis.x, x]
    order = points.argsort(kind="stable")
    merged, padded = Axis(points[order], axis.span), np.r_[weights, np.zeros(len(x))][order]
    variance = np.empty((len(penalties), len(points)))
    for row, penalty in zip(variance, penalties, strict=True):
        row[order] = merged.fit(np.zeros(len(points)), padded, penalty)[0].variance
    return variance[:, len(axis.x) :]
