"""The PLS models that a blend is made of, and their weights."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from fslib.auto.calibration.pretreatment import Pretreatment
from fslib.core.arrays import Floats, Ints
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
    pretreatment: Pretreatment
    region: str
    rmsecv: Floats  # with 1, 2, ... components
    coefficients: Floats  # (folds + 1, targets, channels in the span); last the fit to all rows
    span: slice | Ints  # the channels that it uses

    @property
    def error(self) -> float:
        return float(self.rmsecv.min())


class Search:
    """Cross-validates PLS1 models of each column of Y, which share their number of components."""

    def __init__(
        self, X: Floats, Y: Floats, weights: Floats, splits: Splits, max_components: int
    ) -> None:
        self.X, self.weights = X, weights
        self.folds = DualFolds.of(splits, Y, weights)
        self.max_components = min(max_components, X.shape[1], len(X) - 1)
        n_distinct = len(np.unique(np.c_[X.sum(axis=1), Y], axis=0))  # a copy is no new evidence
        self.power = float(np.clip(_TEMPERING * n_distinct, *_POWERS))

    def blend(self, pretreatments: list[Pretreatment], regions: bool) -> list[Model]:
        """The models of all pretreatments. Only the most promising get the costly reweighting."""
        models: list[Model] = []
        regions = regions and self.X.shape[1] >= _BLOCKS
        promising = {}
        for pretreatment, spectra in self._pretreated(pretreatments):
            promising[pretreatment] = laid_out = self._laid_out(spectra)
            models += self._of_spectrum(pretreatment, *laid_out, regions)
            leading = self._leading(models, _REFINED) if regions else []
            promising = {each: promising[each] for each in leading if each in promising}
        for pretreatment, laid_out in promising.items():
            full = next(model for model in models if model.pretreatment == pretreatment)
            models += self._reweighted(full, *laid_out)
        return models

    def single(self, pretreatments: list[Pretreatment], channels: Ints) -> list[Model]:
        """A model of these channels after each pretreatment."""
        return [
            model._replace(span=channels)
            for pretreatment, spectra in self._pretreated(pretreatments)
            for model in self._of_spectrum(pretreatment, *self._laid_out(spectra.take(channels, 1)))
        ]

    def shares(self, models: list[Model]) -> Floats:
        """Each model's weight. Only those of the best three pretreatments have one."""
        leading = self._leading(models, _KEPT)
        merit = self._merit(models) * [model.pretreatment in leading for model in models]
        merit[merit < _NEGLIGIBLE * merit.max()] = 0.0
        return merit / merit.sum()

    def _merit(self, models: list[Model]) -> Floats:
        errors = np.array([model.error for model in models]).clip(np.finfo(float).tiny)
        return (errors.min() / errors) ** self.power

    def _leading(self, models: list[Model], count: int) -> list[Pretreatment]:
        totals: dict[Pretreatment, float] = {}
        for model, merit in zip(models, self._merit(models), strict=True):
            totals[model.pretreatment] = totals.get(model.pretreatment, 0.0) + merit
        return sorted(totals, key=lambda each: -totals[each])[:count]

    def _pretreated(self, wanted: list[Pretreatment]) -> Iterator[tuple[Pretreatment, Floats]]:
        """A pretreatment that adds SNV to the one before it starts from that one's result."""
        last, spectra = Pretreatment(), self.X
        for each in wanted:
            if each == Pretreatment((*last.steps, "snv"), last.window):
                spectra = Pretreatment(("snv",)).transform(spectra)
            else:
                spectra = each.transform(self.X)
            yield (last := each), spectra

    def _laid_out(self, spectra: Floats) -> tuple[DualFolds, Floats]:
        """The spectra centred and weighted, as ``DualFolds`` takes them."""
        Z = spectra - spectra[0]  # which leaves a constant channel exactly 0
        Z -= self.weights @ Z / self.weights.sum()
        Z *= self.folds.intercept[:, None]
        return self.folds.compressed(Z)

    def _of_spectrum(
        self, pretreatment: Pretreatment, folds: DualFolds, Z: Floats, regions: bool = False
    ) -> Iterator[Model]:
        """The whole spectrum, its windows, and its autoscaled form if the units seem to differ."""
        (n, p), most = Z.shape, self.max_components
        edges = np.linspace(0, p, _BLOCKS + 1 if regions else 2).astype(int)
        windows = [slice(*ends) for ends in zip(edges, edges[2:], strict=False)]
        spans = [slice(None), *windows]
        if n <= p // (2 if regions else 1):  # Z Z' is smaller than two passes over Z
            blocks = np.array([Z[:, a:b] @ Z[:, a:b].T for a, b in pairwise(edges)])
            paths = folds.on_grams(np.r_[[blocks.sum(axis=0)], blocks[:-1] + blocks[1:]], most)
            fits = [(paths, k) for k in range(len(spans))]
        else:
            fits = [(folds.on_spectra(Z[:, span].copy(), None, most), 0) for span in spans]
        for span, (paths, k) in zip(spans, fits, strict=True):
            region = f"channels {span.start} to {span.stop - 1}" if span.stop else WHOLE
            coefficients = self._coefficients(paths, k, Z[:, span], 1.0)
            yield Model(pretreatment, region, paths.rmsecv[k], coefficients, span)
        squares = np.einsum("ij,ij->j", Z, Z)
        squares[squares < _ROUNDING * squares.max()] = 0.0
        if squares.max() > UNLIKE_UNITS**2 * squares.min(where=squares > 0, initial=np.inf):
            variances = 1 / np.where(squares > 0, squares, np.inf)
            yield self._rescaled(pretreatment, f"{WHOLE}, autoscaled", folds, Z, variances)

    def _reweighted(self, model: Model, folds: DualFolds, Z: Floats) -> Iterator[Model]:
        """Stress the bands that the last model leant on. Each fold follows its own coefficients."""
        squares = np.einsum("ij,ij->j", Z, Z)
        for turn in range(1, _REWEIGHTINGS + 1):
            variances = smoothed(model.coefficients.reshape(-1, len(squares)) ** 2 * squares)
            variances /= variances.max(axis=1, keepdims=True).clip(np.finfo(float).tiny)
            model = self._rescaled(model.pretreatment, f"reweighting {turn}", folds, Z, variances)
            yield model

    def _rescaled(
        self, pretreatment: Pretreatment, region: str, folds: DualFolds, Z: Floats, by: Floats
    ) -> Model:
        paths = folds.on_spectra(Z, by, self.max_components)
        coefficients = self._coefficients(paths, 0, Z, by)
        return Model(pretreatment, region, paths.rmsecv[0], coefficients, slice(None))

    def _coefficients(self, paths: DualPaths, k: int, Z: Floats, by: Floats | float) -> Floats:
        lines = paths.duals(k, int(paths.rmsecv[k].argmin()) + 1) @ Z * by
        return lines.reshape(len(self.folds.train), -1, Z.shape[1])


def smoothed(values: Floats) -> Floats:
    """Non-negative values under a bell whose standard deviation is 1% of the axis."""
    width = int(np.hypot(values.shape[-1] / 50, 1)) | 1
    for _ in range(3):  # three running means make a bell, at a cost that ignores its width
        values = uniform_filter1d(values, width)
    return values.clip(0)
