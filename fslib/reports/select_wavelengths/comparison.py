"""Three calibrations, each made afresh without every fold, and the one that is delivered."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.pipeline import Pipeline, make_pipeline

from fslib.auto.calibration import Blend, Equation, interpolated, without_scatter
from fslib.calibration import UNLIKE, Calibration, Predictions, faults, in_words
from fslib.core.arrays import Bools, Floats
from fslib.core.parameters import with_parameters
from fslib.core.repeats import same_sample
from fslib.core.scaling import median_and_scale
from fslib.frog import RandomFrog
from fslib.reports.evaluation import Evaluation, evaluate
from fslib.reports.measures import BRIER, RMSE
from fslib.reports.reading import has_classes
from fslib.reports.select_wavelengths.screening import (
    Spectra,
    breaks,
    gross_misses,
)
from fslib.tables import Table, TableError

FROG, BLEND, FULL = "Random Frog", "the AutoPLS blend", "PLS on the full spectrum"
CHOICES = {"best": "", "random_frog": FROG, "blend": BLEND, "full_spectrum": FULL}
MISFIT = "far from its reference value"

_MOST_CONTRASTS, _LONGEST_UNION = 6, 60  # the contrasts share the steps and the list
_UNLIKELY = 0.01  # the probability of a sample's own class


@with_parameters
class Candidates(BaseEstimator):
    """The blend; then, after its best pretreatment, the full spectrum and Random Frog's list."""

    blend: Blend
    frog: RandomFrog

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        if y.min() == y.max():
            raise TableError(
                f"Nearly all samples have the target {y[0]}, so a calibration cannot be tested "
                "without the few that differ. Add samples, or groups, with other targets."
            )
        X, blend = np.ascontiguousarray(X), clone(self.blend)
        self.pretreatment_ = best = blend.fit(X, y, groups=groups).pretreatment_
        Z = _without_copies(best.transform(X))
        targets = _contrasts(Z, y) if is_classifier(blend) else [y]
        walker = clone(self.frog).set_params(n_iter=max(self.frog.n_iter // len(targets), 10))
        self.frogs_ = [clone(walker).fit(Z, target, groups=groups) for target in targets]
        most = _LONGEST_UNION // len(targets) if len(targets) > 1 else X.shape[1]
        lists = [frog.support_ & (frog.ranking_ <= most) for frog in self.frogs_]
        self.support_ = np.any(lists, axis=0)
        frog, full = (
            clone(blend)
            .set_params(preprocess=best.steps, window=best.window, channels=channels)
            .fit(X, y, groups=groups)
            for channels in (self.support_, np.arange(X.shape[1]))
        )
        self.models_ = {FROG: frog, BLEND: blend, FULL: full}
        guess = np.log(np.unique(y, return_counts=True)[1]) if is_classifier(blend) else [y.mean()]
        part = full.equation_.parts[0]
        blind = replace(part, coefficients=np.zeros_like(part.coefficients))
        self.equations_ = [model.equation_ for model in self.models_.values()]
        self.equations_.append(replace(full.equation_, parts=(blind,), intercept=np.array(guess)))
        return self


def _without_copies(Z: Floats) -> Floats:
    """Zeros for each channel that repeats the one before it, as a second derivative's ends do.

    Rounding would decide between such channels, and send the walk another way on each processor.
    """
    repeats = np.abs(np.diff(Z)).max(axis=0) <= 1e-8 * np.ptp(Z, axis=0)[1:]
    return Z * np.r_[True, ~repeats]


def _contrasts(Z: Floats, y: Any) -> list[Floats]:
    """Random Frog needs a number: each class's place along the ways in which the classes differ."""
    means = pd.DataFrame(Z).groupby(codes := pd.factorize(y)[0]).mean().to_numpy()
    places = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[0]
    places *= np.sign(places[np.abs(places).argmax(axis=0), range(places.shape[1])])
    return list(places[codes, : min(len(means) - 1, _MOST_CONTRASTS)].T)


@dataclass(frozen=True)
class Comparison:
    """``result`` has the table with its gaps filled, and ``spectra`` the table as it was read."""

    spectra: Spectra
    result: Evaluation
    final: Candidates
    distances: dict[str, Floats]  # each model's held-out T² and Q, as multiples of their limits
    unfit: Bools  # spectra that are flat or have a long gap

    @property
    def y(self) -> pd.Series:
        assert self.result.table.y is not None
        return self.result.table.y

    @cached_property
    def equation(self) -> Equation:
        """The recommended one. Its intervals start from the nested error, less the leverage."""
        name = self.result.recommended
        equation = self.final.equations_[list(self.result.models).index(name)]
        leverage = (1 + len(equation.domain.variances)) / equation.n_samples
        return replace(equation, error=self.result.errors()[name] / (1 + leverage) ** 0.5)

    @cached_property
    def calibration(self) -> Calibration:
        learnt, name = self.y[~self.result.wrong], self.result.recommended
        return Calibration.of(self.spectra.table, learnt, name, self.equation)

    @cached_property
    def new(self) -> Predictions | None:
        new = self.spectra.new
        keep = self.spectra.table.layout.keep
        return new and self.calibration.apply(new.file, new.sheet, keep=keep)

    @cached_property
    def selection(self) -> pd.DataFrame:
        """Every channel: the selected ones first, and each part by its probability."""
        visits = np.array([[each.probability_, each.probability_se_] for each in self.final.frogs_])
        probability, error = visits[visits[:, 0].argmax(axis=0), :, range(visits.shape[2])].T
        columns = {
            "selected": self.final.support_,
            "probability": probability,
            "standard error": error,
            "stability": np.mean([fit[-1].support_ for fit in self.result.subsample_models], 0),
        }
        table = pd.DataFrame(columns, self.result.table.X.columns.rename("wavelength"))
        return table.sort_values(["selected", "probability"], ascending=False, kind="stable")

    @cached_property
    def samples(self) -> pd.DataFrame:
        """Each sample's held-out prediction and distances, and why it stands out, if it does."""
        result = self.result
        table, (T2, Q) = result.predictions(), self.distances[result.recommended].T
        guesses = result.held_out[result.recommended][0]
        if has_classes(result.table):
            misfit = guesses[range(len(guesses)), self.y.cat.codes] < _UNLIKELY
        else:
            misses = guesses - self.y.to_numpy()
            spread = max(median_and_scale(misses)[1], result.errors()[result.recommended] / 1.25)
            spread = max(spread, 1e-3 * result.errors()[result.naive])
            misfit = np.abs(misses) > max(3.5, stats.norm.isf(0.025 / len(misses))) * spread
        reasons = faults(self.spectra.table.X.to_numpy())
        reasons[UNLIKE] = (np.maximum(T2, Q) > 1) & ~self.unfit
        reasons[MISFIT] = (misfit | result.wrong) & ~self.unfit
        return table.assign(T2=T2, Q=Q, why=in_words(reasons), used=~result.wrong)


def compare(spectra: Spectra, blend: Blend, frog: RandomFrog, model: str, seed: int) -> Comparison:
    """Set aside what is grossly wrong, then find every calibration's nested error."""
    table, of_classes = spectra.table, has_classes(spectra.table)
    assert table.y is not None
    given = table.X.to_numpy()
    X, unfit = interpolated(given, table.axis), faults(given).any(axis=1).to_numpy()
    table = replace(table, X=pd.DataFrame(X, table.X.index, table.X.columns))
    y, blend = np.asarray(table.y), clone(blend).set_params(breaks=breaks(table))
    if table.groups is None and (units := same_sample(without_scatter(X), y)).max() + 1 < len(y):
        table = replace(table, groups=pd.Series(units, table.X.index, "category", "replicates"))
    wrong = unfit if of_classes else unfit | gross_misses(X, y, table.groups, unfit, blend)

    both = {"all": make_pipeline(Candidates(blend, frog))}
    measure, naive = (BRIER, "the class frequencies") if of_classes else (RMSE, "the mean")
    joint = evaluate(table, both, measure, seed, lambda fit, rows: _judged(table, fit, rows), wrong)
    names, deals = [FROG, BLEND, FULL, naive], joint.held_out["all"]
    guess: Any = slice(2, None) if of_classes else 2
    result = replace(
        joint,
        models=dict.fromkeys(names, both["all"]),
        held_out={name: [deal[:, k, guess] for deal in deals] for k, name in enumerate(names)},
        chosen=CHOICES[model],
    )
    distances = {name: deals[0][:, k, :2] for k, name in enumerate(names)}
    return Comparison(spectra, result, joint.model[-1], distances, unfit)


def _judged(table: Table, fit: Pipeline, rows: pd.DataFrame) -> Floats:
    """For each row and equation: T², Q, and the prediction or the probabilities."""
    assert table.y is not None
    X, found = np.ascontiguousarray(rows), []
    for equation in fit[-1].equations_:
        guess = pd.DataFrame(equation.predict(X))
        if has_classes(table):  # a fold may lack a class
            guess.columns = fit[-1].models_[FULL].classes_
            guess = guess.reindex(columns=table.y.cat.categories, fill_value=0.0)
        found.append(np.c_[equation.distances(X), guess])
    return np.stack(found, axis=1)
