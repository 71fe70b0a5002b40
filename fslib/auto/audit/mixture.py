"""How correct targets scatter about their predictions, and how wrong ones do."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fslib.auto.audit.target import Target
from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.scaling import median_and_scale

SLIPS = np.array([10.0, 0.1, 100.0, 0.01, 1000.0, 0.001, -1.0])  # wrong value over true value
_TAILS = 6  # the degrees of freedom of the noise
CORRECT, UNRELATED, GROSS = range(3)  # the rows of Mixture.parts; the slips follow

_HEAVY, _LIGHT, _UNRELATED_TAILS = 3, 20, 16
_MOST_SKEW = 1.2
_MOST_SLIPPED, _MOST_UNRELATED, _GROSS = 0.1, 0.45, 0.002  # shares of the rows
_WIDER = 1.5  # the unrelated values than the correct ones: a narrower cluster is taken as real
_SCALE_PENALTY, _SKEW_PENALTY = 30.0, 10.0
_MOST_STEPS = 60
_TINY = 1e-300


class Expected(NamedTuple):
    """For each row, the distribution of a correct target.

    With probability ``chance`` it is off the heap, and then its warped value follows Student's t,
    with one scale and one number of degrees of freedom below the centre, and others above.
    """

    target: Target
    centre: Floats
    below: Floats
    above: Floats
    chance: Floats
    tails: tuple[float, float]

    def take(self, rows: Ints) -> "Expected":
        centre, below, above, chance = (values[rows] for values in self[1:5])
        return self._replace(centre=centre, below=below, above=above, chance=chance)

    def distance(self, y: Floats) -> Floats:
        """From the centre, in scales, with a sign. The heap is never far."""
        miss = (self.target.warp(y) - self.centre) * (y != self.target.heap)
        return miss / np.where(miss < 0, self.below, self.above)

    def density(self, y: Floats) -> Floats:
        """Of values off the heap."""
        height = 2 * self.chance / (self.below + self.above)
        return height * student(self.distance(y), *self.tails) * self.target.slope(y)

    def is_small(self, y: Floats) -> Bools:
        """Where next to nothing is no surprise, neither is any amount short of the usual one."""
        usual, low = (self.target.unwarp(self.centre - k * self.below) for k in (0, 2))
        by_heap = (self.chance < 0.95) & ((y - self.target.heap) * (usual - y) >= 0)
        return by_heap | ((low < 0.2 * usual) & (y > 0) & (y < usual))

    def quantile(self, level: float) -> Floats:
        if np.isnan(self.target.heap):
            return self._off_heap(np.array(level))
        least = self._off_heap((level - 1 + self.chance) / self.chance)
        return np.clip(self.target.heap, least, self._off_heap(level / self.chance))

    def _off_heap(self, level: Floats) -> Floats:
        lower = self.below / (self.below + self.above)
        tail = np.where(level < lower, level / lower, (1 - level) / (1 - lower)) / 2
        size = -special.stdtrit(np.where(level < lower, *self.tails), tail.clip(1e-50, 0.5))
        scale = np.where(level < lower, -self.below, self.above)
        return self.target.unwarp(self.centre + size * scale)


class Forecast(NamedTuple):
    """What the models say of each row. The log of the noise's scale is linear in ``signs``."""

    guess: Floats
    chance: Floats
    signs: Floats
    leverage: Floats  # widens the noise where few rows are alike


@dataclass(frozen=True)
class Mixture:
    """A target is correct, unrelated to its row, gross, or slipped by one of ``SLIPS``."""

    target: Target
    log_scale: Floats  # the coefficients of the signs, of which the first is 1
    slipped: Floats
    gross: tuple[float, float]  # the centre and the scale, warped
    unrelated: tuple[float, float, float]  # the share, the centre and the scale
    offset: float = 0.0
    skew: float = 0.0
    tails: tuple[float, float] = (_TAILS, _TAILS)
    score: float = -np.inf  # the log-likelihood, less the price of having unrelated values

    def expected(self, forecast: Forecast) -> Expected:
        scale = np.exp((forecast.signs @ self.log_scale).clip(-30, 30))
        centre = forecast.guess + self.offset * scale
        scale *= np.sqrt(1 + forecast.leverage)
        least = self.target.least_noise(centre)
        below, above = (np.maximum(scale * np.exp(side * self.skew), least) for side in (-1, 1))
        return Expected(self.target, centre, below, above, forecast.chance, self.tails)

    def parts(self, expected: Expected, y: Floats, jitter: Floats | float = 0.0) -> Floats:
        """Share times density, in a row for each kind of value."""
        target, (share, centre, scale) = self.target, self.unrelated
        correct = 1 - _GROSS - share - self.slipped.sum()
        parts = np.empty((3 + len(SLIPS), len(y)))
        parts[CORRECT] = correct * expected.density(y + jitter)
        parts[UNRELATED] = share / scale * student((y - centre) / scale, _UNRELATED_TAILS)
        centre, scale = self.gross
        parts[GROSS] = _GROSS / scale * student((target.warp(y) - centre) / scale, 1)
        parts[GROSS] = parts[GROSS] * target.slope(y) + _TINY
        parts[3:] = expected.density(y / SLIPS[:, None]) * (self.slipped / np.abs(SLIPS))[:, None]
        parts[3:, (y == 0) | np.isin(y, target.common) | expected.is_small(y)] = 0.0
        heaped = y == target.heap
        parts[:, heaped] = 0.0
        parts[CORRECT, heaped] = correct * (1 - expected.chance[heaped])
        return parts

    def probability(self, expected: Expected, y: Floats, favour: bool = True) -> Floats:
        """That each value is wrong. It stays below one half within two scales of the centre.

        Errors have no favourite values, so with ``favour`` most rows that share one are right.
        """
        parts = self.parts(expected, y)
        correct = parts[CORRECT] + 0.75 * favour * parts[UNRELATED] * np.isin(
            y, self.target.favourites
        )
        most = np.minimum(np.abs(expected.distance(y)) / 4, np.where(expected.is_small(y), 0.25, 1))
        return np.minimum(1 - correct / parts.sum(axis=0), most)


def fit_mixture(
    target: Target,
    y: Floats,
    forecast: Forecast,
    trusted: Bools,
    jitter: Floats,
    unrelated: bool,
    final: bool,
) -> Mixture:
    """By expectation-maximisation, starting from the ``trusted`` rows as the correct ones.

    ``jitter`` undoes rounding, on which a density could pile up. If ``unrelated`` values are
    allowed, they must still earn their place, or they would soak up any heavy tail. The
    ``final`` fit tries other tails too.
    """
    u, off_heap = target.warp(y + jitter), y != target.heap
    log_scale = np.zeros(forecast.signs.shape[1])
    log_scale[0] = np.log(np.abs(u - forecast.guess)[trusted & off_heap].mean() + 1e-3)
    centre, spread = median_and_scale(u[off_heap])
    rare = (1 / (len(y) + 50), median_and_scale(y[off_heap])[0], 3 * target.spread)
    start = Mixture(target, log_scale, np.full(len(SLIPS), 0.002), (centre, 3 * spread), rare)

    def climb(begin: Mixture, **changes: Any) -> Mixture:
        begin = replace(begin, **changes)
        found = _climb(begin, y, forecast, jitter, learn_unrelated=begin.unrelated != rare)
        # As in BIC, and more in a small table, whose held-out predictions are erratic.
        price = 1.5 * (begin.unrelated != rare) + 0.5 * (begin.tails != start.tails)
        return replace(found, score=found.score - price * (np.log(len(y)) + 100 / len(y)))

    fits = []
    if unrelated and (~trusted).sum() >= 3:
        centre, spread = median_and_scale(y[~trusted])
        share = min((~trusted).mean(), _MOST_UNRELATED)
        fits.append(climb(start, unrelated=(share, centre, max(spread, target.spread))))
    fits.append(plain := climb(fits[0] if fits else start, unrelated=rare))
    if final:
        best = max(fits, key=lambda fit: fit.score)
        fits += [climb(plain, tails=(_HEAVY, _HEAVY)), climb(best, tails=(_TAILS, _LIGHT))]
    return max(fits, key=lambda fit: fit.score)


def student(z: Floats, tails: float, upper_tails: float | None = None) -> Floats:
    """The density of Student's t, many times faster than SciPy's."""
    if upper_tails not in (None, tails):
        return np.where(z < 0, student(z, tails), student(z, upper_tails))
    height = 1 / (tails**0.5 * special.beta(tails / 2, 0.5))
    return height * np.exp(-(tails + 1) / 2 * np.log1p(z * z / tails))


def _climb(
    mixture: Mixture, y: Floats, forecast: Forecast, jitter: Floats, learn_unrelated: bool
) -> Mixture:
    off_heap = y != mixture.target.heap
    for step in range(_MOST_STEPS):
        expected = mixture.expected(forecast)
        parts = mixture.parts(expected, y, jitter)
        total = parts.sum(axis=0)
        score, before = float(np.log(total).sum()), mixture.score
        mixture, shares = replace(mixture, score=score), parts / total
        if step > 1 and abs(score - before) < 2e-5 * max(len(y), 1000):
            break
        mixture = _with_noise(mixture, expected, y + jitter, forecast, shares[CORRECT] * off_heap)
        slipped = (shares[3:].sum(axis=1) + 0.05) / (len(y) + 50)
        mixture = replace(mixture, slipped=slipped * min(1, _MOST_SLIPPED / slipped.sum()))
        if learn_unrelated:
            mixture = _with_unrelated(mixture, y, shares[CORRECT], shares[UNRELATED] + _TINY)
    return mixture


def _with_noise(
    mixture: Mixture, expected: Expected, y: Floats, forecast: Forecast, correct: Floats
) -> Mixture:
    """One step of Fisher's scoring for the scale, and a damped one for the offset and the skew."""
    z, signs = expected.distance(y), forecast.signs
    tails, side = np.where(z < 0, *mixture.tails), np.where(z < 0, -1.0, 1.0)
    pull = (tails + 1) * z / (tails + z * z)
    penalty = np.r_[1e-6, np.full(signs.shape[1] - 1, _SCALE_PENALTY)]
    curvature = (signs.T * (correct * 2 * tails / (tails + 3))) @ signs + np.diag(penalty)
    gradient = (correct * (pull * z - 1)) @ signs - penalty * mixture.log_scale
    step = np.linalg.solve(curvature, gradient)
    log_scale = mixture.log_scale + step / max(1, np.abs(step).max())
    log_scale[0] = max(
        log_scale[0], np.log(0.6 * np.min(mixture.target.least_noise(expected.centre)))
    )

    # The offset and the skew can stand in for each other, so they move together.
    skew = mixture.skew
    slopes = np.array([pull * np.exp(-side * skew), side * pull * z - np.tanh(skew)])
    curvature = (slopes * correct) @ slopes.T + (0.1 * correct.sum() + _SKEW_PENALTY) * np.eye(2)
    step = 0.7 * np.linalg.solve(curvature, slopes @ correct - [0, _SKEW_PENALTY * skew]).clip(
        -0.3, 0.3
    )
    offset, skew = np.clip(
        np.add([mixture.offset, skew], step),
        [-3, -0.5 if mixture.target.heap == 0 else -_MOST_SKEW],
        [3, _MOST_SKEW],
    )
    return replace(mixture, log_scale=log_scale, offset=offset, skew=skew)


def _with_unrelated(mixture: Mixture, y: Floats, correct: Floats, unrelated: Floats) -> Mixture:
    _, centre, scale = mixture.unrelated
    weights = unrelated * (_UNRELATED_TAILS + 1) / (_UNRELATED_TAILS + ((y - centre) / scale) ** 2)
    centre = np.average(y, weights=weights)
    scale = np.sqrt(weights @ (y - centre) ** 2 / unrelated.sum())
    usual, step = np.average(y, weights=correct), mixture.target.step
    of_correct = np.sqrt(np.average((y - usual) ** 2, weights=correct))
    # The ratings beside the commonest one must not pass for a broad group around it.
    of_rounding = max(step, 3 * step - abs(centre - usual))
    scale = max(scale, _WIDER * of_correct, of_rounding, 0.01 * mixture.target.spread)
    return replace(mixture, unrelated=(min(unrelated.mean(), _MOST_UNRELATED), centre, scale))
