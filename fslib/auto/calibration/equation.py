"""A fitted calibration as plain numbers: its predictions, its intervals and its domain."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax, stdtrit

from fslib.auto.calibration.pretreatment import Pretreatment
from fslib.core.arrays import Bools, Floats

MARGIN = 3.0  # a limit of T² or Q is this many times the 90th percentile of held-out spectra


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
    widening: float = MARGIN  # of an interval with the distance; 0 in a file of version 1

    @property
    def freedom(self) -> int:
        """The degrees of freedom of ``error``."""
        return max(self.n_samples - len(self.domain.variances) - 1, 1)

    @property
    def expected_error(self) -> float:
        """The RMSEP of samples like the calibration's, whose mean T² is one per component."""
        return self.error * (1 + (1 + len(self.domain.variances)) / self.n_samples) ** 0.5

    @property
    def is_constant(self) -> bool:
        return not any(part.coefficients.any() for part in self.parts)

    @property
    def inputs(self) -> Bools:
        """The raw channels that predictions and distances depend on. The others may be anything."""
        watched = self.domain.emphasis.reshape(len(self.parts), -1) > 0
        used = zip(self.parts, watched, strict=True)
        masks = [part.pretreatment.inputs(part.coefficients.any(0) | seen) for part, seen in used]
        return np.any(masks, axis=0)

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
        """Lower and upper limits of the reference value.

        This is the textbook interval of a regression, which allows for the leverage. It assumes
        that the model holds, so beyond the distances of nine in ten calibration spectra the
        variance also grows in proportion to the larger of T² and Q.
        """
        distances = self.distances(X)
        leverage = (1 + distances[:, 0] * self.domain.limits[0]) / self.n_samples
        inflation = np.maximum(1 + leverage, self.widening * distances.max(axis=1))
        reach = stdtrit(self.freedom, (1 + level) / 2) * self.error * np.sqrt(inflation)
        return self.predict(X)[:, None] + np.outer(reach, [-1, 1])
