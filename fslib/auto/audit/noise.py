"""How right targets scatter about their forecast: a skewed Student's t of varying width."""

from typing import NamedTuple

import numpy as np
from scipy import special

from fslib.auto.audit.machine import TINY, Forecast
from fslib.core.arrays import Floats

TAILS = 20  # degrees of freedom; with much heavier tails, right values explain the errors away
FINEST = 0.01  # of the target's spread: a smaller miss may be the model's own
FAR = 3.0  # standard deviations: the usual bound of what is ordinary
NEVER = 1e-240  # a probability that stands for 0, and can still be divided by

_PRIOR_ROWS = 50  # imaginary rows with even, symmetric noise, which steady a small table
_MOST_INPUTS = 50  # that may set the width; more would be slow, and could not be told apart


class Scatter(NamedTuple):
    """Each row's distribution: Student's t, skewed by Jones and Pewsey's sinh-arcsinh."""

    centre: Floats
    width: Floats
    offset: float
    skew: float
    inflation: Floats  # the chance of the point mass, if the target has one

    def standardised(self, u: Floats) -> tuple[Floats, Floats]:
        """The value of Student's t that u amounts to, and its derivative by u."""
        x = (u - self.centre) / self.width - self.offset
        z = np.sinh(np.arcsinh(x) - self.skew)
        return z, np.sqrt((1 + z * z) / (1 + x * x)) / self.width

    def quantile(self, level: Floats | float) -> Floats:
        """From the nearer tail, where floats are precise. Levels beyond 0 and 1 count as those."""
        t = special.stdtrit(TAILS, np.minimum(level, 1 - level).clip(NEVER))
        x = np.sinh(np.arcsinh(np.copysign(t, level - 0.5)) + self.skew)
        return self.centre + self.width * (self.offset + x)

    def density(self, u: Floats) -> Floats:
        z, slope = self.standardised(u)
        return student(z) * slope

    def mass(self, cells: Floats) -> Floats:
        """The probability of each cell, taken from the lower tail, where floats are precise."""
        ends = self.standardised(cells)[0]
        below = special.stdtr(TAILS, np.where(ends[0] > 0, -ends, ends))
        return np.abs(below[1] - below[0]) + NEVER

    def median_within(self, cells: Floats) -> Floats:
        level = special.stdtr(TAILS, self.standardised(cells)[0]).mean(axis=0)
        return self.quantile(level.clip(TINY, 1 - TINY)).clip(*cells)


class Noise:
    """A ``Scatter`` whose log-width is linear in the forecast, its square, and the inputs."""

    def __init__(self, width: float, n_inputs: int, u: Floats) -> None:
        self.middle, self.spread = u.mean(), np.hypot(u.std(), FINEST * width)
        self.n_inputs = n_inputs = n_inputs if n_inputs <= _MOST_INPUTS else 0
        self.coefs = np.r_[np.log(width), np.zeros(n_inputs + 4)]  # the offset and skew come last
        self.prior = np.r_[0.0, np.full(n_inputs + 4, _PRIOR_ROWS)]  # each one's precision about 0

    def covariates(self, Z: Floats, forecast: Forecast) -> Floats:
        level = (forecast.centre - self.middle) / self.spread
        inputs = Z[:, : self.n_inputs] / Z.shape[1] ** 0.5
        return np.c_[np.ones(len(Z)), level, level**2 - 1, inputs].clip(-FAR, FAR)

    def scatter(self, covariates: Floats, forecast: Forecast, inflation: Floats) -> Scatter:
        width = np.hypot(np.exp(covariates @ self.coefs[:-2]), FINEST * self.spread)
        # Leverage widens the noise, to twice at most, or a wrong input would excuse any target.
        width *= np.sqrt(1 + forecast.leverage).clip(max=2)
        return Scatter(forecast.centre, width, self.coefs[-2], self.coefs[-1], inflation)

    def improve(self, covariates: Floats, scatter: Scatter, cells: Floats, right: Floats) -> None:
        """One scoring step (Berndt, Hall, Hall and Hausman), with rows weighted by ``right``."""
        z, slope = scatter.standardised(cells)
        mass = scatter.mass(cells) + TINY**4  # a row far out has no weight, and must not overflow
        # How each end of a cell moves with the log-width, the offset and the skew.
        moves = -np.array([slope * (cells - scatter.centre), slope * scatter.width, np.hypot(1, z)])
        by_width, *by_shape = np.diff(student(z) * moves, axis=1)[:, 0] / mass
        scores = np.column_stack([covariates * by_width[:, None], *by_shape])
        information = (scores.T * right) @ scores + np.diag(self.prior + 1)
        step = np.linalg.lstsq(information, right @ scores - self.prior * self.coefs)[0]
        self.coefs += step / max(1, 2 * np.abs(step).max())  # a long step would overshoot


def student(z: Floats) -> Floats:
    """The density of Student's t, many times faster than SciPy's."""
    return (1 + z * z / TAILS) ** (-(TAILS + 1) / 2) / (TAILS**0.5 * special.beta(TAILS / 2, 0.5))
