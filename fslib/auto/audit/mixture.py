"""The mixture: each target is right, unrelated to its row, one of a shifted batch, or slipped."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fslib.auto.audit.machine import TINY, cross_fit
from fslib.auto.audit.noise import FAR, FINEST, NEVER, PRIOR_ROWS, TAILS, Noise, Scatter, student
from fslib.auto.audit.scales import Recording, Scale
from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.scaling import median, median_and_scale

# A slip's factor, and its odds: mostly by one decimal place, and either way alike.
SLIPS = {
    "ten times too large": (10, 16),
    "ten times too small": (0.1, 16),
    "a hundred times too large": (100, 2),
    "a hundred times too small": (0.01, 2),
    "a thousand times too large": (1000, 1),
    "a thousand times too small": (0.001, 1),
    "the wrong sign": (-1, 2),
}
RIGHT, UNRELATED, SHIFTED, SLIPPED = range(
    4
)  # the rows of a posterior; the last, one for each slip

_FACTORS, _ODDS = np.transpose(list(SLIPS.values()))[:, :, None]
_IMAGINED = np.array([1.0, 0.0, 0.5])  # unrelated, shifted and slipped values among the PRIOR_ROWS
_CHANCES = 0.01, 0.99  # of a point mass: least squares cannot tell smaller ones apart
_STEPS = 4  # of the noise and the shares after each ridge fit, which costs about as much as these
_PRICE = 4  # of a batch or a hurdle, times log(rows); a curve that fits badly can pay BIC's 1.5


class Sample(NamedTuple):
    """The rows that are audited, and the ``folds`` of those that may not be left out alone."""

    Z: Floats
    y: Floats
    weights: Floats
    folds: list[Ints]


class Model(NamedTuple):
    """The choices that likelihood makes between mixtures."""

    recording: Recording
    scale: Scale
    features: Callable[[Floats], Floats]


class Mixture:
    """A ``Model``, fitted by expectation-maximisation (EM) from the predictions ``start``.

    H holds the model's features of the sample. Only a mixture that is given a first ``batch`` of
    rows has shifted values. If the batch is ``fixed``, the fit never learns from those rows.
    """

    def __init__(
        self,
        sample: Sample,
        model: Model,
        H: Floats,
        start: Floats,
        batch: Bools | None = None,
        fixed: bool = False,
    ) -> None:
        self.recording, self.scale, self.features = model
        self.sample, self.H, y = sample, H, sample.y
        self.batch = np.zeros(len(y), dtype=bool) if batch is None else batch
        self.fixed, self.u = self.batch & fixed, self.scale.forward(y)
        misses = self.u - self.scale.forward(start)
        trusted = ~self.batch & self.recording.allows(y)
        if batch is None:
            trusted &= np.abs(misses) <= FAR * self._first_width(misses)
        self.right: Floats = np.where(trusted, 1.0, TINY)
        self.hurdle, self.inflation = None, np.zeros(len(y))
        if self.recording.inflated:
            at_mass = self.recording.is_inflated(y).astype(float)
            self.hurdle, chances = cross_fit(
                H, at_mass, sample.weights / sample.weights.mean(), sample.folds
            )
            self.inflation = chances.centre.clip(*_CHANCES)
        self._refit_ridge(self.right)
        width = self._first_width(self.u - self.held_out.centre)
        self.noise = Noise(width, sample.Z.shape[1], self.u, self.right >= self.right.max())
        self._learn_errors(np.array([0, 0, 1])[:, None] * self.batch, y - start)
        self._refit_noise()

    def improve(self) -> None:
        """One more round: the ridge fit to the rows that now look right, and then the noise."""
        scatter, y = self.held_out_scatter(), self.sample.y
        if (censored := self.recording.is_censored(y)).any():
            beyond = scatter.median_within(self.scale.forward(self.recording.cells(y)))
            self.u = np.where(censored, beyond, self.u)
        z = scatter.standardised(self.u)[0]
        self._refit_ridge(self.right / (1 + z * z / TAILS) / scatter.width)
        self._refit_noise()

    def held_out_scatter(self) -> Scatter:
        """Of the sample's right values, each as the rows of other samples predict it."""
        covariates = self.noise.covariates(self.sample.Z, self.held_out)
        return self.noise.scatter(covariates, self.held_out, self.inflation)

    def scatter(self, Z: Floats) -> Scatter:
        """Of the right values of new rows."""
        H = self.features(Z)
        forecast, inflation = self.ridge.forecast(H), np.zeros(len(Z))
        if self.hurdle:
            inflation = self.hurdle.forecast(H).centre.clip(*_CHANCES)
        return self.noise.scatter(self.noise.covariates(Z, forecast), forecast, inflation)

    def quantile(self, scatter: Scatter, level: float) -> Floats:
        """Of each row's right value, as it would be recorded."""
        # The quantile of the other values if the point mass lies below it, and if above.
        levels = (level - np.outer([1, 0], scatter.inflation)) / (1 - scatter.inflation)
        ends = self.scale.inverse(scatter.quantile(levels.clip(NEVER, 1)))
        found = self.recording.record(np.clip(self.recording.mode, *ends))
        return found.clip(min=0) if self.range[0] >= 0 else found

    def joint(self, scatter: Scatter, y: Floats) -> Floats:
        """The probability of each explanation (in rows) together with each value (in columns)."""
        recording, forward = self.recording, self.scale.forward
        cells, resolution = recording.cells(y), recording.resolution(y)
        right = (1 - scatter.inflation) * scatter.mass(forward(cells)) * recording.allows(y)
        right = np.where(recording.is_inflated(y), scatter.inflation, right)

        # An unrelated value follows a Cauchy distribution, whose quartiles are the range's ends.
        low, high = (2 * cells - self.range.sum()) / (np.ptp(self.range) + resolution)
        unrelated = np.arctan2(high - low, 1 + low * high) / np.pi + NEVER

        z = (y - self._expected(scatter) - self.shift) / self.shift_width
        shifted = student(z) / self.shift_width * resolution

        true = forward(y / _FACTORS)
        slipped = scatter.density(true) * np.abs(forward((y + resolution) / _FACTORS) - true)
        slipped *= _ODDS / _ODDS.sum() * recording.allows(y / _FACTORS) * (y != 0)
        kinds = right, unrelated, shifted, slipped * (1 - scatter.inflation)
        return np.vstack([share * kind for share, kind in zip(self.shares, kinds, strict=True)])

    def _expected(self, scatter: Scatter) -> Floats:
        return self.scale.inverse(scatter.quantile(0.5)).clip(*self.range)

    def _first_width(self, misses: Floats) -> float:
        """A robust width of the noise, from exact values, and no less than rounding implies."""
        y, recording = self.sample.y, self.recording
        exact = ~(self.batch | recording.is_censored(y) | recording.is_inflated(y))
        rounding = median(self.scale.forward(y + recording.step / 2) - self.u)
        least = rounding + FINEST * median_and_scale(self.u)[1]
        return max(median_and_scale(misses[exact] if exact.any() else misses)[1], least)

    def _refit_ridge(self, weights: Floats) -> None:
        _, y, given, folds = self.sample
        learnt = ~self.recording.is_inflated(y)
        weights = weights * given * learnt
        weights /= np.average(weights, weights=self.right * learnt)  # so penalties keep their sense
        self.ridge, self.held_out = cross_fit(self.H, self.u, weights, folds)

    def _refit_noise(self) -> None:
        """Steps of EM: weigh the explanations of each value, and then fit each to its rows."""
        Z, y = self.sample[:2]
        covariates = self.noise.covariates(Z, self.held_out)
        cells, learnt = self.scale.forward(self.recording.cells(y)), ~self.recording.is_inflated(y)
        for step in range(_STEPS + 1):
            scatter = self.noise.scatter(covariates, self.held_out, self.inflation)
            joint = self.joint(scatter, y)
            self.posterior = joint / joint.sum(axis=0)
            members = np.where(self.fixed, np.eye(len(joint))[:, [SHIFTED]], self.posterior)
            self.right = members[RIGHT] + TINY
            if step < _STEPS:  # the last posterior is that of the final parameters
                self._learn_errors(members, y - self._expected(scatter))
                self.noise.improve(covariates, scatter, cells, self.right * learnt)
        price = _PRICE * np.log(len(y)) * (int(self.batch.any()) + self.recording.inflated)
        self.score = np.log(joint.sum(axis=0)).sum() + self.noise.log_prior() - price

    def _learn_errors(self, members: Floats, misses: Floats) -> None:
        """The share of each kind of value, the range of the right ones, and the batch's shift."""
        y, counts = self.sample.y, members.sum(axis=1)
        wrong = _IMAGINED + np.r_[counts[UNRELATED:SLIPPED], counts[SLIPPED:].sum()]
        wrong /= max(len(y) + PRIOR_ROWS, 2 * wrong.sum())  # at least half of the rows are right
        self.shares = np.r_[1 - wrong.sum(), wrong]
        trusted = self.right >= self.right.max() / 2
        self.range = np.array([y[trusted].min(), y[trusted].max()])

        shifted = members[SHIFTED] + NEVER
        self.shift = np.average(misses, weights=shifted)
        # A shifted value still has its noise, so a narrower cluster is no batch.
        own = np.average((misses - self.shift) ** 2, weights=shifted)
        noise = np.mean(misses[trusted] ** 2)
        self.shift_width = max(
            own**0.5, noise**0.5, self.recording.step, FINEST * self.recording.spread
        )
