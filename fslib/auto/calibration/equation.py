"""A fitted calibration as plain numbers: its predictions, its intervals and its domain."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax, stdtrit

from fslib.auto.calibration.pretreatment import Pretreatment
from fslib.core.arrays import Bools, Floats


@dataclass(frozen=True)
class Part:
    """The term of an equation that one pretreatment gives."""

    pretreatment: Pretreatment
    share: float  # of the blend; the coefficients include it
    coefficients: Floats  # (outputs, channels)


@dataclass(frozen=True)
class Domain:
    """Principal components of the parts' pretreated spectra, laid end to end."""

    mean: Floats
    emphasis: Floats  # multiplies each channel, so that only what moves a prediction counts
    loadings: Floats  # (components, channels)
    variances: Floats
    limits: Floats  # of T² and Q

    def distances(self, Z: Floats) -> Floats:
        """Each row's Hotelling's T², and its Q: the squared distance from the components."""
        rest = (Z - self.mean) * self.emphasis
        scores = rest @ self.loadings.T
        rest -= scores @ self.loadings
        return np.c_[scores**2 @ (1 / self.variances), np.einsum("ij,ij->i", rest, rest)]


@dataclass(frozen=True)
class Equation:
    """One output is a number. Several are the log-probabilities of classes, but for a constant."""

    parts: tuple[Part, ...]
    intercept: Floats
    domain: Domain
    n_samples: int
    error: float  # the standard deviation that intervals start from

    def predict(self, X: Floats) -> Floats:
        """A number for each spectrum, or its probability of each class."""
        terms = (part.pretreatment.transform(X) @ part.coefficients.T for part in self.parts)
        outputs = sum(terms, self.intercept)
        return outputs[:, 0] if len(self.intercept) == 1 else softmax(outputs, axis=1)

    def distances(self, X: Floats) -> Floats:
        """Each spectrum's T² and Q as multiples of their limits."""
        Z = np.hstack([part.pretreatment.transform(X) for part in self.parts])
        return self.domain.distances(Z) / self.domain.limits

    def is_outside(self, X: Floats) -> Bools:
        return ~(self.distances(X).max(axis=1) <= 1)

    def interval(self, X: Floats, level: float = 0.95) -> Floats:
        """Lower and upper limits of the reference value, wider where the leverage is high."""
        freedom = max(self.n_samples - len(self.domain.variances) - 1, 1)
        leverage = (1 + self.distances(X)[:, 0] * self.domain.limits[0]) / self.n_samples
        reach = stdtrit(freedom, (1 + level) / 2) * self.error * np.sqrt(1 + leverage)
        return self.predict(X)[:, None] + np.outer(reach, [-1, 1])
