"""The PLS models that a blend is made of, and their weights."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from fslib.auto.calibration.pretreatment import Pretreatment
from fslib.core.arrays import Bools, Floats
from fslib.core.folds import Splits
from fslib.frog import UNLIKE_UNITS, DualFolds, DualPaths

WHOLE = "all channels"

_BLOCKS = 8  # a window is two neighbouring blocks
_REWEIGHTINGS = 3
_ROUNDING = 1e-24  # of the largest variance
_NEGLIGIBLE = 0.01  # of the largest weight
_REFINED, _KEPT = 5, 3  # pretreatments
# The likelihood of n errors is RMSECV ** -n. Held-out errors are not independent, and new samples
# differ in ways that no fold shows, so the weights take a tenth of that evidence.
_TEMPERING, _POWERS = 0.1, (2.0, 20.0)


class Model(NamedTuple):
    """PLS with the number of components that gives the least cross-validated ``error``."""

    pretreatment: Pretreatment
    region: str
    components: int
    error: float
    path: Floats  # the errors with 1, 2, ... components
    coefficients: Floats  # (folds + 1, targets, channels); last the fit to all rows


class Search:
    """Cross-validates PLS1 models of each column of Y, which share their number of components."""

    def __init__(self, X: Floats, Y: Floats, weights: Floats, splits: Splits, most: int) -> None:
        self.X, self.weights = X, weights
        self.folds = DualFolds.of(splits, Y, weights)
        self.max_components = min(most, X.shape[1], len(X) - 1)
        n_distinct = len(np.unique(np.c_[X.sum(axis=1), Y], axis=0))  # a copy is no new evidence
        self.power = float(np.clip(_TEMPERING * n_distinct, *_POWERS))

    def blend(self, pretreatments: list[Pretreatment]) -> tuple[list[Model], Floats]:
        """Every model, and its weight. Only those of the best three pretreatments have one."""
        regions = len(self.folds.targets) == 1 and self.X.shape[1] >= _BLOCKS
        models = [model for each in pretreatments for model in self.models(each, regions=regions)]
        if regions:  # reweighting is costly, so only the most promising get it
            whole = {model.pretreatment: model for model in models if model.region == WHOLE}
            for each in list(shares(models, self._merit(models)))[:_REFINED]:
                models += self._reweighted(whole[each])
        merit = self._merit(models)
        kept = list(shares(models, merit))[:_KEPT]
        merit *= [model.pretreatment in kept for model in models]
        merit[merit < _NEGLIGIBLE * merit.max()] = 0.0
        return models, merit / merit.sum()

    def models(
        self, pretreatment: Pretreatment, channels: Bools | bool = True, regions: bool = False
    ) -> Iterator[Model]:
        """The ``channels`` as a whole, their windows, and autoscaled if units seem to differ."""
        folds, Z = self._laid_out(pretreatment, channels)
        (n, p), most = Z.shape, self.max_components
        edges = np.linspace(0, p, _BLOCKS + 1 if regions else 2).astype(int)
        spans = [(0, p), *zip(edges, edges[2:], strict=False)]
        if n <= p // (2 if regions else 1):  # Z Z' is smaller than two passes over Z
            blocks = np.array([Z[:, a:b] @ Z[:, a:b].T for a, b in pairwise(edges)])
            paths = folds.on_grams(np.r_[[blocks.sum(axis=0)], blocks[:-1] + blocks[1:]], most)
            fits = [(paths, k) for k in range(len(spans))]
        else:
            fits = [(folds.on_spectra(Z[:, a:b].copy(), None, most), 0) for a, b in spans]
        for (a, b), (paths, k) in zip(spans, fits, strict=True):
            region = WHOLE if b - a == p else f"channels {a} to {b - 1}"
            inside = (a <= np.arange(p)) & (np.arange(p) < b)
            yield self._best(pretreatment, region, paths, Z, inside, k)
        squares = np.einsum("ij,ij->j", Z, Z)
        squares[squares < _ROUNDING * squares.max()] = 0.0
        if squares.max() > UNLIKE_UNITS**2 * squares.min(where=squares > 0, initial=np.inf):
            factors = 1 / np.where(squares > 0, squares, np.inf)
            paths = folds.on_spectra(Z, factors, most)
            yield self._best(pretreatment, f"{WHOLE}, autoscaled", paths, Z, factors)

    def _reweighted(self, model: Model) -> Iterator[Model]:
        """Stress the bands that the last model leant on. Each fold follows its own coefficients."""
        folds, Z = self._laid_out(model.pretreatment)
        squares = np.einsum("ij,ij->j", Z, Z)
        for turn in range(1, _REWEIGHTINGS + 1):
            factors = smoothed(model.coefficients[:, 0] ** 2 * squares)
            factors /= factors.max(axis=1, keepdims=True).clip(np.finfo(float).tiny)
            paths = folds.on_spectra(Z, factors, self.max_components)
            model = self._best(model.pretreatment, f"reweighting {turn}", paths, Z, factors)
            yield model

    def _laid_out(self, how: Pretreatment, kept: Bools | bool = True) -> tuple[DualFolds, Floats]:
        """The pretreated spectra, centred and weighted, with zeros for the channels not kept."""
        Z = how.transform(self.X) * kept
        Z -= Z[0].copy()  # which leaves a constant channel exactly 0
        Z -= self.weights @ Z / self.weights.sum()
        Z *= self.folds.intercept[:, None]
        return self.folds.compressed(Z)

    def _best(
        self, how: Pretreatment, region: str, paths: DualPaths, Z: Floats, factors: Any, k: int = 0
    ) -> Model:
        """The best on path ``k``, for which each channel's variance was multiplied by a factor."""
        path = paths.rmsecv[k]
        components = int(path.argmin()) + 1
        lines = paths.duals(k, components) @ Z * factors
        coefficients = lines.reshape(len(self.folds.train), -1, Z.shape[1])
        return Model(how, region, components, float(path.min()), path, coefficients)

    def _merit(self, models: list[Model]) -> Floats:
        errors = np.array([model.error for model in models]).clip(np.finfo(float).tiny)
        return (errors.min() / errors) ** self.power


def shares(models: list[Model], weights: Floats) -> dict[Pretreatment, float]:
    """The total weight of each pretreatment that has any, largest first."""
    totals: Counter[Pretreatment] = Counter()
    for model, weight in zip(models, weights, strict=True):
        totals[model.pretreatment] += weight
    return {each: float(total) for each, total in totals.most_common() if total > 0}


def smoothed(values: Floats) -> Floats:
    """Non-negative values under a bell whose standard deviation is 1% of the axis."""
    width = int(np.hypot(values.shape[-1] / 50, 1)) | 1
    for _ in range(3):  # three running means make a bell, at a cost that ignores its width
        values = uniform_filter1d(values, width)
    return values.clip(0)
