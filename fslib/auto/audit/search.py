"""The audit itself: learn from the rows that look right, judge all rows, and repeat."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fslib.auto.audit.learners import Blend, Guess, Inputs, Learner
from fslib.auto.audit.line import Line, best_line, settle, unusual
from fslib.auto.audit.mixture import UNRELATED, Expected, Forecast, Mixture, fit_mixture
from fslib.auto.audit.target import Target, readings
from fslib.core.arrays import Bools, Floats
from fslib.core.scaling import median, median_and_scale
from fslib.elm import ORELM

_ROUNDS = 3
_SMALL = 100  # rows, below which a line that fits is the better judge
_MOST_APART = 0.15  # of the rows
_LEAST_MIXED = 25  # rows
_START_ROWS = 2000
_START_CS = 16.0 ** np.arange(-0.5, 5)


class Signs(NamedTuple):
    """What may tell how noisy a row is: its prediction, the models' disagreement, its inputs."""

    guesses: Floats  # sorted, to rank others by
    usual_gap: float
    with_inputs: bool

    def forecast(self, X: Floats, guess: Guess, chance: Floats) -> Forecast:
        ranks = (np.arange(len(self.guesses)) + 0.5) / len(self.guesses)
        rank = 12**0.5 * (np.interp(guess.value, self.guesses, ranks) - 0.5)
        signs = [np.ones(len(X)), rank, rank**2, 3 * np.log1p(guess.gap / self.usual_gap)]
        signs += [X.clip(-3, 3)] * self.with_inputs
        return Forecast(guess.value, chance, np.column_stack(signs), guess.leverage)


class Curve(NamedTuple):
    """The fitted models of a target's size, of its chance to be off the heap, and of the noise."""

    inputs: Inputs
    size: Blend
    chance: Blend | None
    signs: Signs
    mixture: Mixture

    def expected(self, X: Floats) -> Expected:
        X = self.inputs.apply(X)
        chance = (
            np.ones(len(X)) if self.chance is None else _as_chance(self.chance.predict(X).value)
        )
        return self.mixture.expected(self.signs.forecast(X, self.size.predict(X), chance))

    def probability(self, expected: Expected, y: Floats) -> Floats:
        return self.mixture.probability(expected, y)


class Verdict(NamedTuple):
    """A mixture that was fitted to held-out predictions, and what it makes of each row."""

    signs: Signs
    mixture: Mixture
    expected: Expected
    probability: Floats
    allows_unrelated: bool

    def weights(self, y: Floats) -> Floats:
        """For the next machine: less for a row that is far off or noisy."""
        noise = self.expected.below + self.expected.above
        noise = np.maximum(noise / median(noise), 0.3)
        return 1 / np.maximum(np.abs(self.expected.distance(y)) / 2, 1) / noise


def audit(
    X: Floats, y: Floats, learner: Learner, listed: Callable[[Expected, Floats, Floats], Bools]
) -> tuple[Curve | Line, Expected, Floats]:
    """The model, each row's held-out distribution, and its probability of being wrong.

    The model does without the rows that are ``listed(expected, probability, y)``.
    """
    targets = readings(y)
    verdicts = [
        _refine(learner, target, y, trusted)
        for target in targets
        for trusted in _starts(learner, target, y)
    ]
    verdict = max(verdicts, key=lambda each: each.mixture.score)
    barred, verdict = np.zeros(len(y), dtype=bool), _unless_predictable(learner, y, verdict)
    line = best_line(targets, X, y, learner.weights, learner.seed)
    if line and _fits_as_well(line, expected := line.expected(X, y), verdict.expected, y):
        if len(y) < _SMALL:
            return _by_line(learner, line, X, y)
        doubted = verdict.probability > 0.5
        doubted &= ~learner.pockets(doubted)
        barred = _far_cluster(line, X, np.abs(expected.distance(y)), doubted)
    return _finish(learner, y, verdict, barred, listed)


def _starts(learner: Learner, target: Target, y: Floats) -> list[Bools]:
    """The rows to trust at first: those near ORELM's fit.

    Off a heap, the wrong values can outnumber the right ones. So those near it get a try too.
    """
    heaped, u = y == target.heap, target.warp(y)
    rows = np.random.default_rng(learner.seed).permutation(np.flatnonzero(~heaped))[:_START_ROWS]
    fit = np.full(len(y), median(u[rows]))
    if len(rows) >= 10 and np.ptp(learner.groups[rows]):
        start = ORELM(100, C=_START_CS, cv=3, random_state=learner.seed)
        sampled = np.isin(np.arange(len(y)), rows)
        fit = start.fit(learner.X, u, groups=learner.groups, sample_weight=sampled).predict(
            learner.X
        )
    centre, scale = median_and_scale((u - fit)[~heaped])
    found = [
        heaped | (np.abs(u - fit - centre) <= 2.5 * np.maximum(scale, 2 * target.least_noise(fit)))
    ]
    if heaped.any() and len(y) >= _SMALL:
        away = np.abs(y - target.heap)
        found.append(away <= _best_cut(away[~heaped]))
    return found


def _best_cut(amounts: Floats) -> float:
    """Otsu's cut of their logarithms, in the lower two thirds."""
    amounts = np.sort(amounts)
    logs = np.log(amounts + np.quantile(amounts, 0.1))
    below = np.arange(1, 2 * len(logs) // 3 + 2)
    between = (logs - logs.mean()).cumsum()[below - 1] ** 2 / below / (len(logs) - below + 1)
    return amounts[between.argmax()]


def _refine(
    learner: Learner, target: Target, y: Floats, trusted: Bools, unrelated: bool = True
) -> Verdict:
    """Alternate between the machine and the mixture."""
    u, off_heap = target.warp(y), y != target.heap
    chance, correct, weights = np.ones(len(y)), trusted.astype(float), np.ones(len(y))
    for _ in range(_ROUNDS):
        guess = Guess(learner.machine(u, correct * weights * off_heap)[1], 0 * u, 0 * u)
        if not off_heap.all():
            chance = _as_chance(learner.machine(1.0 * off_heap, correct)[1])
        verdict = _judge(learner, target, y, guess, chance, trusted, unrelated)
        correct, weights = 1 - verdict.probability, verdict.weights(y)
        trusted = correct >= 0.5
    return verdict


def _judge(
    learner: Learner,
    target: Target,
    y: Floats,
    guess: Guess,
    chance: Floats,
    trusted: Bools,
    unrelated: bool,
    final: bool = False,
) -> Verdict:
    off_heap = y != target.heap
    n_rows = int((trusted & off_heap).sum())
    ranked = (
        np.sort(guess.value[off_heap])[:: -(-off_heap.sum() // 100)]
        if n_rows >= 60
        else np.zeros(1)
    )
    signs = Signs(
        ranked, float(guess.gap.mean()) or 1.0, n_rows >= max(100, 10 * learner.X.shape[1])
    )
    forecast = signs.forecast(learner.X, guess, chance)
    jitter = target.step * np.random.default_rng(learner.seed).uniform(-0.5, 0.5, len(y)) * off_heap
    mixture = fit_mixture(target, y, forecast, trusted, jitter, unrelated, final)
    expected = mixture.expected(forecast)
    probability = mixture.probability(expected, y, favour=False)
    # Whatever else happens, one row stays for the models to learn from.
    nearest = np.where(off_heap, np.abs(expected.distance(y)), np.inf).argmin()
    probability[nearest] = min(probability[nearest], 0.5)
    return Verdict(signs, mixture, expected, probability, unrelated)


def _fits_as_well(line: Line, straight: Expected, curved: Expected, y: Floats) -> bool:
    """On the line's own rows, within a tenth and a standard error."""
    warp = line.target.warp
    own, other = (np.abs(warp(e.quantile(0.5)) - warp(y))[line.kept] for e in (straight, curved))
    return bool(own.mean() <= 1.1 * other.mean() + (own - other).std() / len(own) ** 0.5)


def _by_line(learner: Learner, line: Line, X: Floats, y: Floats) -> tuple[Line, Expected, Floats]:
    """The line's tests assume normal noise, so a mixture around the line must agree with them.

    It is not asked about a few rows with unusual inputs, nor where there are too few to fit it.
    """
    most = np.ones(len(y))
    if len(y) >= _LEAST_MIXED and not line.kept.all():
        guess = Guess(line.expected(X, y).centre, np.zeros(len(y)), np.zeros(len(y)))
        doubt = _judge(learner, line.target, y, guess, most, line.kept, True, True).probability
        apart = unusual(line.inputs.apply(X), line.kept) & ~line.kept
        most = np.where(apart & (apart.mean() <= _MOST_APART), 1, doubt)
        line = settle(line.target, line.inputs, X, y, learner.weights, line.kept | (most <= 0.5))
    expected = line.expected(X, y)
    return (
        line,
        expected,
        line.probability(expected, y).clip(0, np.minimum(most, 1 - 0.5 * line.kept)),
    )


def _far_cluster(line: Line, X: Floats, distance: Floats, doubted: Bools) -> Bools:
    """Rows apart from all others and far off the line. A curve would bend towards them.

    None, if they are many or the line also misses usual rows that are not ``doubted``: it is then
    the line that is wrong.
    """
    apart = unusual(line.inputs.apply(X), line.kept)
    far, missed = apart & ~line.kept & (distance > 5), ~apart & ~line.kept & ~doubted
    return far & (far.mean() <= _MOST_APART) & (missed.sum() <= far.sum() / 5 + len(X) / 100)


def _unless_predictable(learner: Learner, y: Floats, verdict: Verdict) -> Verdict:
    """Start again without "unrelated" values if they are real.

    They are if the inputs can tell which rows have them, or if nearly all are favourite values.
    """
    parts = verdict.mixture.parts(verdict.expected, y)
    unrelated = parts[UNRELATED] / parts.sum(axis=0)
    if (unrelated > 0.5).sum() < 10:
        return verdict
    left = ((unrelated - learner.machine(unrelated, np.ones(len(y)))[1]) ** 2).mean()
    favoured = np.isin(y[unrelated > 0.5], verdict.mixture.target.favourites).mean()
    if left > (0.96 - 5 / len(y)) * unrelated.var() and favoured < 0.8:
        return verdict
    trusted = verdict.probability - unrelated <= 0.5
    return _refine(learner, verdict.mixture.target, y, trusted, unrelated=False)


def _finish(
    learner: Learner,
    y: Floats,
    verdict: Verdict,
    barred: Bools,
    listed: Callable[[Expected, Floats, Floats], Bools],
) -> tuple[Curve, Expected, Floats]:
    """Bring in boosting, judge once more, and fit the models without the suspects."""
    target, ones = verdict.mixture.target, np.ones(len(y))
    u, off_heap = target.warp(y), y != target.heap
    doubted = (verdict.probability > 0.5) & ~barred
    trusted = (~doubted | learner.pockets(doubted)) & ~barred
    weights = verdict.weights(y) * (1 - verdict.probability)
    share, guess = learner.cross_blend(u, weights, trusted & off_heap)
    chance = ones
    if not off_heap.all():
        heap_share, off = learner.cross_blend(1.0 * off_heap, ones, trusted)
        chance = _as_chance(off.value)
    verdict = _judge(
        learner, target, y, guess, chance, trusted, verdict.allows_unrelated, final=True
    )
    probability = np.minimum(verdict.probability, verdict.mixture.probability(verdict.expected, y))
    real = learner.pockets((probability > 0.5) & ~barred)
    probability = np.maximum(probability * np.where(real, 0.4, 1), 0.99 * barred)

    kept = ~listed(verdict.expected, probability, y)
    kept |= off_heap & ~(kept & off_heap).any()  # a cutoff may list them all
    size = learner.blend(u, verdict.weights(y) * (1 - probability), kept & off_heap, share)
    heap = None if off_heap.all() else learner.blend(1.0 * off_heap, ones, kept, heap_share)
    curve = Curve(learner.inputs, size, heap, verdict.signs, verdict.mixture)
    return curve, verdict.expected, probability


def _as_chance(predicted: Floats) -> Floats:
    return predicted.clip(0.01, 0.99)
