"""Choosing a penalty: for a given df, or where a cross-validation score is lowest.

Penalties are passed as natural logarithms.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev
from scipy.optimize import brentq

from fslib.core.arrays import Floats
from fslib.core.scaling import median, rounding_step

DECADE = np.log(10)
_MOSTLY_FLAT = 0.8  # with this share of y at one value, the rest are events and not rounding

LANES = 16  # penalties tried in one pass, side by side in the processor's vector registers


def check_smoothness(df: float | None, alpha: float | None, least: int, most: int) -> None:
    """Require at most one of ``df`` and ``alpha``, and a df that these points can give."""
    if df is not None and alpha is not None:
        raise ValueError(f"Give df or alpha, not both; got df={df!r} and alpha={alpha!r}.")
    if df is not None and not least <= df <= most:
        raise ValueError(
            f"df={df:g} is impossible here: it must be from {least} (a linear fit) "
            f"to {most} (one for each distinct point or knot)."
        )


def penalty_for_df(df_at: Callable[[float], float], df: float, low: float, high: float) -> float:
    """The log penalty that gives ``df``, or the end of the range that comes closest."""
    if df_at(high) >= df:
        return high
    if df_at(low) <= df:
        return low
    return brentq(lambda at: np.log(df_at(at) / df), low, high, xtol=1e-12)


def best_penalty(
    scores_at: Callable[[Floats], tuple[Floats, Floats]], low: float, high: float, floor: float
) -> float:
    """The log penalty with the lowest score; ``scores_at`` gives the scores and n - df.

    A scan finds the local minima. One near interpolation rests on a few residuals and is often
    chance, so they compete with three standard errors added. The score is so smooth in the log
    penalty that a polynomial through LANES more points then locates the minimum.

    A score below ``floor`` comes from following the rounding of y: the search stops on reaching it.
    """
    grid = np.linspace(high, low, LANES * int(np.ceil((high - low) / (1.25 * DECADE * LANES))))
    scores, residual_df = scores_at(grid)
    padded = np.r_[np.inf, scores, np.inf]
    minima = np.flatnonzero((scores <= padded[:-2]) & (scores <= padded[2:]))
    margin = 1 + 3 * np.sqrt(2 / residual_df[minima]) + 9 / residual_df[minima]
    best = minima[np.argmin(scores[minima] * margin)]
    if scores[best] < floor:
        first = int(np.argmax(scores < floor))
        if first == 0:
            return high
        return brentq(lambda at: scores_at(np.array([at]))[0][0] - floor, *grid[[first, first - 1]])

    ends = grid[min(best + 1, len(grid) - 1)], grid[max(best - 1, 0)]
    curve = Chebyshev.interpolate(lambda at: scores_at(at)[0], LANES - 1, ends)
    places = np.append(ends[::-1], curve.deriv().roots().real.clip(*ends))
    return float(places[curve(places).argmin()])


def rounding_variance(y: Floats) -> float:
    """Sheppard's step² / 12, which rounding adds to a smooth signal that crosses several steps."""
    step = rounding_step(y)
    crosses = step and np.ptp(y) > 1.5 * step and np.mean(y == median(y)) < _MOSTLY_FLAT
    return step**2 / 12 if crosses else 0.0
