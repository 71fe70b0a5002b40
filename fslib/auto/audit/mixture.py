"""The mixture: each target is right, unrelated to its row, one of a shifted batch, or slipped."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fslib.auto.audit.machine import TINY, cross_fit
from fslib.auto.audit.noise import FAR, FINEST, NEVER, Noise, Scatter, student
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
# The rows of a posterior. From the last on, there is one for each slip.
RIGHT, UNRELATED, SHIFTED, SLIPPED = range(4)

_FACTORS, _ODDS = np.transpose(list(SLIPS.values()))[:, :, None]
# Rows that steady the shares in a small table, and the unrelated, shifted and slipped among them.
_IMAGINED_ROWS, _IMAGINED = 25, np.array([1.0, 0.0, 0.5])
_CHANCES = 0.01, 0.99  # of a point mass: least squares cannot tell smaller ones apart
_STEPS = 4  # of the noise and the shares after each ridge fit, which costs about as much as these
# Prices, times log(rows). A curve that fits badly can pay BIC's 1.5 for a batch. It gains more from
# a hurdle the more rows that takes from it, so this price is for all rows, and is paid pro rata.
_BATCH, _HURDLE = 4, 8


class Sample(NamedTuple):
    """The rows that are audited, and the ``folds`` of those that may not be left out alone.

    H holds the ``features`` of their standardised inputs, Z.
    """

    Z: Floats
    y: Floats
    weights: Floats
    folds: list[Ints]
    features: Callable[[Floats], Floats]
    H: Floats


class Mixture:
    """The model on one scale, fitted by expectation-maximisation (EM) from predictions, ``start``.

    Only a mixture whose first ``batch`` holds some rows has shifted values. A row without weight
    is held in the batch: neither the fit nor the noise learns from it.
    """

    def __init__(
        self, sample: Sample, recording: Recording, scale: Scale, start: Floats, batch: Bools
    ) -> None:
        Z, y, weights, folds, self.features, H = self.sample = sample
        self.recording, self.scale = recording, scale
        self.cells, self.learnt = scale.forward(recording.cells(y)), ~recording.is_inflated(y)
        self.hurdle, self.inflation = None, np.zeros(len(y))
        if recording.inflated:
            at_mass = recording.is_inflated(y).astype(float)
            self.hurdle, chances = cross_fit(H, at_mass, weights / weights.mean(), folds)
            self.inflation = chances.centre.clip(*_CHANCES)

        u, trusted = scale.forward(y), ~batch & recording.allows(y)
        exact = ~batch & self.learnt & ~recording.is_censored(y)
        rounding = median(scale.forward(y + recording.step / 2) - u)

        def width(misses: Floats) -> float:
            """Robust, from exact values, and no less than rounding implies."""
            least = rounding + FINEST * median_and_scale(u)[1]
            return max(median_and_scale(misses[exact] if exact.any() else misses)[1], least)

        misses = u - scale.forward(start)
        trusted &= batch.any() | (np.abs(misses) <= FAR * width(misses))
        self.right: Floats = np.where(trusted, 1.0, TINY)
        self._refit_ridge(u, self.right)
        self.noise = Noise(width(u - self.held_out.centre), Z.shape[1], u[self._trusted()])
        self._learn_errors(np.eye(3)[:, [SHIFTED]] * batch, y - start)
        self._price = np.log(len(y)) * (_BATCH * batch.any() + _HURDLE * np.mean(~self.learnt))
        self._refit_noise()

    def improve(self) -> None:
        """One more round: the ridge fit to the rows that now look right, and then the noise."""
        scatter = self.held_out_scatter
        # A censored value counts as the median of what it may have been; any other stays as it is.
        self._refit_ridge(scatter.median_within(self.cells), self.right / scatter.width)
        self._refit_noise()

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
        ends = self.scale.inverse(scatter.quantile(levels))
        found = self.recording.record(np.clip(self.recording.mode, *ends))
        return found.clip(min=0) if self.range[0] >= 0 else found

    def joint(self, scatter: Scatter, y: Floats) -> Floats:
        """The probability of each explanation (in rows) together with each value (in columns)."""
        recording, forward = self.recording, self.scale.forward
        cells, resolution = recording.cells(y), recording.resolution(y)
        right = (1 - scatter.inflation) * scatter.mass(forward(cells)) * recording.allows(y)
        right = np.where(recording.is_inflated(y), scatter.inflation, right)

        # An unrelated value follows a Cauchy distribution, whose quartiles are the range's ends.
        # It may land on a censored mode, as another row's value would, but explains no lesser pile.
        ends = np.where(y == recording.mode, cells, y + np.outer([-0.5, 0.5], resolution))
        low, high = (2 * ends - self.range.sum()) / (np.ptp(self.range) + resolution)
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

    def _trusted(self) -> Bools:
        return self.right >= self.right.max() / 2

    def _refit_ridge(self, u: Floats, weights: Floats) -> None:
        weights = weights * self.sample.weights * self.learnt
        weights /= np.average(weights, weights=self.right * self.learnt)  # to suit the penalties
        self.ridge, self.held_out = cross_fit(self.sample.H, u, weights, self.sample.folds)

    def _refit_noise(self) -> None:
        """Steps of EM: weigh the explanations of each value, and then fit each to its rows."""
        y, weights, noise = self.sample.y, self.sample.weights, self.noise
        covariates = noise.covariates(self.sample.Z, self.held_out)
        for step in range(_STEPS + 1):
            scatter = noise.scatter(covariates, self.held_out, self.inflation)
            joint = self.joint(scatter, y)
            self.posterior = joint / joint.sum(axis=0)
            members = np.where(weights > 0, self.posterior, np.eye(len(joint))[:, [SHIFTED]])
            self.right = members[RIGHT] + TINY
            if step < _STEPS:  # the last posterior is that of the final parameters
                self._learn_errors(members, y - self._expected(scatter))
                noise.improve(covariates, scatter, self.cells, self.right * self.learnt)
        self.held_out_scatter = scatter  # of each right value, as other samples predict it
        penalty = noise.prior @ noise.coefs**2 / 2 + self._price
        self.score = np.log(joint.sum(axis=0)).sum() - penalty

    def _learn_errors(self, members: Floats, misses: Floats) -> None:
        """The share of each kind of value, the range of the right ones, and the batch's shift."""
        y, counts = self.sample.y, members.sum(axis=1)
        wrong = _IMAGINED + np.r_[counts[UNRELATED:SLIPPED], counts[SLIPPED:].sum()]
        wrong /= max(
            len(y) + _IMAGINED_ROWS, 2 * wrong.sum()
        )  # at least half of the rows are right
        self.shares = np.r_[1 - wrong.sum(), wrong]
        trusted = self._trusted()
        self.range = np.array([y[trusted].min(), y[trusted].max()])

        shifted = members[SHIFTED] + NEVER
        self.shift = np.average(misses, weights=shifted)
        # A shifted value still has its noise, so a narrower cluster is no batch.
        own = np.average((misses - self.shift) ** 2, weights=shifted)
        noise = np.mean(misses[trusted] ** 2)
        least = max(self.recording.step, FINEST * self.recording.spread)
        self.shift_width = max(own**0.5, noise**0.5, least)
