"""Which mixture explains the targets best: its scale, a batch or none, a curve or a line."""

import numpy as np

from fslib.auto.audit.line import rejected_rows
from fslib.auto.audit.machine import NODES, PENALTIES, cross_fit, straight, unusual
from fslib.auto.audit.mixture import RIGHT, SHIFTED, Mixture, Sample
from fslib.auto.audit.scales import POWERS, Recording, Scale, recordings
from fslib.core.arrays import Bools, Floats, Ints
from fslib.elm import ORELM

_START_ROWS = 1000  # enough for a first fit, which is the slowest step
_FIRST_BATCH = 0.25  # of the rows: halfway to the most that can be wrong
_UNPREDICTABLE = 0.9  # of the variance; held-out predictions explain less than a tenth by chance
_MOST_INPUTS = 20  # of a line; with more, a random start is hardly ever free of wrong rows
_ROWS_PER_INPUT = 3  # so that half of the rows still leave a line something to be tested on
_SMALL = 100  # rows, below which a curve is too unsure to overrule a line
_MOST_REJECTED = 1 / 3  # a line that misses more of the rows is itself what is wrong
_AS_GOOD = 1.1  # errors within a tenth of each other differ by chance


def best_mixture(sample: Sample, units: Ints, seed: int) -> Mixture:
    """Every candidate gets one round of EM, the better half a second, and the likeliest a third."""
    y, candidates = sample.y, []
    for recording in recordings(y):
        start = _first_fit(sample, recording, units, seed)
        for batch in (np.zeros(len(y), bool), _far_side(y - start)):
            candidates += [Mixture(sample, recording, Scale(y, p), start, batch) for p in POWERS]
    for mixture in sorted(candidates, key=lambda mixture: mixture.score)[len(candidates) // 2 :]:
        mixture.improve()
    curve = next(filter(_errs_at_random, sorted(candidates, key=lambda mixture: -mixture.score)))
    curve.improve()
    return _unmasking_line(sample, curve, seed) or curve


def _first_fit(sample: Sample, recording: Recording, units: Ints, seed: int) -> Floats:
    """ORELM's predictions, which wrong targets cannot pull far. As medians, they suit any scale."""
    Z, y, root = sample.Z, sample.y, Scale(sample.y, 0.5)
    rows = np.flatnonzero(~recording.is_inflated(y))
    rows = np.sort(np.random.default_rng(seed).permutation(rows)[:_START_ROWS])
    model = ORELM(NODES, C=1 / PENALTIES[::3], cv=3, random_state=seed)
    model.fit(Z[rows], root.forward(y[rows]), groups=units[rows] if np.ptp(units[rows]) else rows)
    return root.inverse(model.predict(Z))


def _far_side(misses: Floats) -> Bools:
    """The rows that may be a shifted batch: the outer ones, on the side of the longer tail."""
    low, high = np.quantile(misses, [_FIRST_BATCH / 2, 1 - _FIRST_BATCH / 2])
    outward = misses if high > -low else -misses
    return outward > np.quantile(outward, 1 - _FIRST_BATCH)


def _errs_at_random(mixture: Mixture) -> bool:
    """Errors strike at random. A batch that the inputs predict is a step that the curve missed."""
    members, sample = mixture.posterior[SHIFTED], mixture.sample
    predicted = cross_fit(sample.H, members, np.ones(len(members)), sample.folds)[1].centre
    return bool(np.mean((members - predicted) ** 2) >= _UNPREDICTABLE * members.var())


def _unmasking_line(sample: Sample, curve: Mixture, seed: int) -> Mixture | None:
    """A mixture about a straight line, if that shows wrong rows that the curve has bent towards.

    Such rows vouch for each other, so likelihood prefers the curve. The line wins instead if it
    predicts all the other rows as well as the curve does.
    """
    Z, y, A, plain = sample.Z, sample.y, straight(sample.Z), Scale(sample.y, 1)
    recording = curve.recording
    has_point_mass = recording.inflated or recording.is_censored(y).any()
    if has_point_mass or Z.shape[1] > _MOST_INPUTS or len(y) < _ROWS_PER_INPUT * A.shape[1]:
        return None
    rejected = rejected_rows(A, plain.forward(y), seed)
    masked = rejected & (curve.posterior[RIGHT] > 0.5)
    if masked.sum() < 2 or rejected.mean() > _MOST_REJECTED:
        return None
    start = A @ np.linalg.lstsq(A[~rejected], y[~rejected])[0]
    if min(np.sum(masked & (y > start)), np.sum(masked & (y < start))) > 1:
        return None  # a cluster lies on one side; misses on both show a bend
    if len(y) >= _SMALL and not unusual(Z, ~rejected)[masked].all():
        return None  # among many ordinary rows, a few wrong ones cannot bend the curve
    sample = sample._replace(weights=sample.weights * ~rejected, features=straight, H=A)
    line = Mixture(sample, recording, plain, start, rejected)
    line.improve()
    own, other = (np.abs(fit.quantile(fit.held_out_scatter, 0.5) - y) for fit in (line, curve))
    return line if own[~rejected].mean() <= _AS_GOOD * other[~rejected].mean() else None
