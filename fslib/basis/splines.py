"""The spline basis of one variable, column for column as R's ``ns`` and ``bs`` build it."""

import numpy as np
from scipy.interpolate import BSpline

from fslib.core.arrays import Floats

ROUNDING = 8 * np.finfo(float).eps


def quantile_knots(ordered: Floats, count: int) -> Floats:
    """``count`` evenly spaced quantiles of sorted values."""
    positions = np.arange(1, count + 1) * (len(ordered) - 1) / (count + 1)
    below = positions.astype(np.intp)
    low, high = ordered[below], ordered[np.minimum(below + 1, len(ordered) - 1)]
    return low + (positions - below) * (high - low)


def distinct_values(ordered: Floats) -> Floats:
    """Sorted values without repeats. Those that differ by rounding alone count as one."""
    new = np.ones(len(ordered), dtype=bool)
    new[1:] = ordered[1:] - ordered[:-1] > ROUNDING * np.abs(ordered[1:])
    return ordered[new]


class Spline:
    """Call it on n values to get their n x ``width`` basis matrix.

    Beyond the boundary knots a natural spline, which must be cubic, goes on as a straight line;
    any other continues its end polynomials.
    """

    def __init__(
        self, knots: Floats, low: float, high: float, degree: int, natural: bool, intercept: bool
    ) -> None:
        self.knots, self.low, self.high = knots, low, high
        self.degree, self.natural = degree, natural
        # On [0, 1], derivatives cannot overflow, whatever the units.
        inner = (knots - low) / (high - low)
        ends = np.ones(degree + 1)
        # Each knot on the lower boundary adds a B-spline that is zero everywhere.
        empty = np.count_nonzero(inner == 0)
        self.breaks = np.concatenate([0 * ends, inner[empty:], ends])
        self.mixing = np.eye(len(knots) + degree + 1)[empty:, int(not intercept) :]
        if natural:
            curvature = self._evaluate(np.array([0.0, 1.0]), derivative=2)
            self.mixing = self.mixing @ np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]
        self.width = self.mixing.shape[1]

    def __call__(self, x: Floats) -> Floats:
        unit = (x - self.low) / (self.high - self.low)
        if not self.natural:
            return self._evaluate(unit)
        inside = np.clip(unit, 0.0, 1.0)
        basis = self._evaluate(inside)
        beyond = np.flatnonzero(unit != inside)
        if beyond.size:
            slopes = self._evaluate(inside[beyond], derivative=1)
            basis[beyond] += (unit[beyond] - inside[beyond])[:, None] * slopes
        return basis

    def _evaluate(self, unit: Floats, derivative: int = 0) -> Floats:
        mixing = np.ascontiguousarray(self.mixing)
        return BSpline.construct_fast(self.breaks, mixing, self.degree)(unit, derivative)
