"""A fitted additive model, however it was fitted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fslib.core.arrays import Floats

MAX_LEVELS = 1_000


@dataclass(frozen=True)
class Effect:
    """A fitted term: f(x) = (basis(x) - mean) @ coef, with ``edf`` degrees of freedom."""

    term: Any  # a fixed Term or a penalised Smooth: each has a name, a basis and its values
    mean: Floats
    coef: Floats
    covariance: Floats
    edf: float

    def values(self, table: Floats) -> Floats:
        return self.term.values(table[:, self.term.position], self.coef) - self.mean @ self.coef

    def curve(self, x: Floats) -> tuple[Floats, Floats]:
        """The effect at each value, and its standard error."""
        basis = self.term.basis(x) - self.mean
        variance = ((basis @ self.covariance) * basis).sum(axis=1)
        return basis @ self.coef, np.sqrt(np.maximum(variance, 0))


@dataclass(frozen=True)
class Predictor:
    """Its ``mean`` over the training rows, plus the ``effects``."""

    mean: float
    effects: list[Effect]
    deviance: float
    evidence: float = np.nan  # of a penalised fit: twice the log of its marginal likelihood

    @cached_property
    def kept(self) -> dict[str, Effect]:
        return {effect.term.name: effect for effect in self.effects if effect.coef.any()}

    @property
    def intercept(self) -> float:
        return float(self.mean - sum(effect.mean @ effect.coef for effect in self.kept.values()))

    @property
    def size(self) -> float:
        """The effective number of parameters."""
        return 1 + float(sum(effect.edf for effect in self.kept.values()))

    def edf(self, name: str) -> float:
        return self.kept[name].edf if name in self.kept else 0.0

    def values(self, table: Floats) -> Floats:
        total = np.full(len(table), self.mean)
        for effect in self.kept.values():
            total += effect.values(table)
        return total
