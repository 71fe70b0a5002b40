"""What the values of a target show by themselves, before any input is looked at."""

import re
from typing import NamedTuple

import numpy as np

from fslib.core.arrays import Bools, Floats
from fslib.core.scaling import median_and_scale

_CODE = re.compile(r"-1|-9|-?9{2,}(\.9+)?")
_FINEST = 0.01  # on the warped scale: a smaller miss may be the model's own


class Target(NamedTuple):
    """One reading of the target: its habits, and the scale on which the models work."""

    spread: float
    step: float  # between neighbouring values: 1 for ratings and counts
    heap: float  # a value that many rows share for a reason, such as 0 for no purchase; or NaN
    favourites: Floats  # values that answers are rounded to, such as 10, 20 and 50
    common: Floats  # values that too many rows share to be slips
    knee: float = np.inf  # beyond which the warp is logarithmic

    def warp(self, y: Floats) -> Floats:
        return y / self.spread if self.knee == np.inf else np.arcsinh(y / self.knee)

    def unwarp(self, u: Floats) -> Floats:
        return u * self.spread if self.knee == np.inf else np.sinh(u.clip(-80, 80)) * self.knee

    def slope(self, y: Floats) -> Floats | float:
        return 1 / self.spread if self.knee == np.inf else 1 / np.sqrt(y * y + self.knee**2)

    def least_noise(self, u: Floats) -> Floats:
        """Rounded values are never nearer to their prediction than rounding allows."""
        return np.maximum(0.3 * self.step * self.slope(self.unwarp(u)), _FINEST)


def readings(y: Floats) -> list[Target]:
    """The target as it is and, if it is mostly positive, on a logarithmic scale."""
    heap = _heap(y)
    others = y[y != heap]
    step = _step(y, heap)
    spread = median_and_scale(others)[1] if np.ptp(others) else step or 1.0
    values, counts = np.unique(y, return_counts=True)
    common = values[counts > max(len(y) / 25, 10)]
    plain = Target(spread, min(step, 2 * spread), heap, _favourites(others, step), common)
    if len(y) < 15 or np.quantile(others, 0.25) <= 0:
        return [plain]
    low = float(np.quantile(others[others > 0], 0.05))
    return [plain, plain._replace(knee=max(plain.step, low / 10))]


def missing_codes(y: Floats) -> Bools:
    """Rows with a value such as -999 that recurs, and lies apart beyond all the others."""
    values, counts = np.unique(y, return_counts=True)
    codes = []
    for side, sizes in ((values, counts), (values[::-1], counts[::-1])):
        for k in range(min(3, len(values) - 4)):
            if not looks_like_a_code(side[k]):
                break
            gaps = np.abs(np.diff(side[k : k + 12]))
            only_negative = side[k] <= -9 and side[k + 1] >= 0
            if sizes[k] >= 3 and (only_negative or gaps[0] > 5 * np.median(gaps[1:])):
                codes += list(side[: k + 1])
    return np.isin(y, codes)


def looks_like_a_code(value: float) -> bool:
    return bool(_CODE.fullmatch(f"{value:.12g}"))


def _heap(y: Floats) -> float:
    values, counts = np.unique(y, return_counts=True)
    top, beside = counts.argmax(), np.r_[0, counts, 0]
    if len(values) == 1:
        return np.nan
    if counts[top] > max(len(y) / 4, 4) and counts[top] > 10 * min(beside[top], beside[top + 2]):
        return float(values[top])
    # So is a smaller pile at the end of a scale, or at a limit of measurement.
    for end, inner in ((0, 1), (-1, -2)):
        is_pile = counts[end] > max(len(y) / 25, 10, 3 * counts[inner])
        reach = max(2.5 * _step(y, values[end]), 0.2 * median_and_scale(y)[1]) if is_pile else 0
        if abs(values[end] - values[inner]) <= reach:
            return float(values[end])
    # Fewer zeros are real too, unless no other value comes near them.
    sizes = np.abs(y[y != 0])
    near = np.quantile(sizes, 0.01) <= max(0.25 * np.median(sizes), _step(y, 0.0))
    many = len(y) - len(sizes) > max(len(y) / 50, 4, 2 * (y < 0).sum())
    return 0.0 if near and many else np.nan


def _step(y: Floats, heap: float) -> float:
    """A low quantile over the rows, among common values: stray ones between them do not count."""
    values, counts = np.unique(y, return_counts=True)
    common = counts >= 0.05 * counts[values != heap].max()
    if common.sum() < 2:
        return float(np.diff(values).min()) if len(values) > 1 else 0.0
    gaps = np.diff(values[common], prepend=-np.inf, append=np.inf)
    return float(np.quantile(np.repeat(np.minimum(gaps[1:], gaps[:-1]), counts[common]), 0.25))


def _favourites(y: Floats, step: float) -> Floats:
    """Values far commoner than those a step away, if there are enough to show a habit."""
    values, counts = np.unique(y, return_counts=True)
    first, last = (np.searchsorted(values, values + 1.01 * side * step) for side in (-1, 1))
    totals = np.r_[0, counts.cumsum()]
    favoured = counts > 2 * (totals[last] - totals[first] - counts + 2)
    return values[favoured & (favoured.sum() > 1) & (counts[favoured].sum() > len(y) / 5)]
