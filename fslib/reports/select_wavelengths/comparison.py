"""Three calibrations, each made afresh without every fold, and the one that is saved."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import make_pipeline

from fslib.auto.calibration import DOUBTFUL, GROSS, Blend, Equation, ShortList, screen
from fslib.calibration import UNLIKE, Calibration, Predictions, in_words
from fslib.frog import RandomFrog
from fslib.reports.evaluation import Evaluation, evaluate
from fslib.reports.measures import BRIER, RMSE
from fslib.reports.reading import has_classes
from fslib.reports.select_wavelengths.spectra import Spectra, breaks, prepared
from fslib.tables import TableError

FROG, BLEND, FULL = "Random Frog", "the AutoPLS blend", "PLS on the full spectrum"
CHOICES = {"best": "", "random_frog": FROG, "blend": BLEND, "full_spectrum": FULL}
# Of the guess's error. Noise seldom gets below it, and four groups can hardly make any lead clear.
_WORTH = 0.9


@dataclass(frozen=True)
class Comparison:
    """``result`` has the table with its gaps filled, and ``spectra`` the table as it was read."""

    spectra: Spectra
    result: Evaluation
    screened: (
        pd.DataFrame
    )  # for each sample: its target, miss, T² and Q; why it stands out; if used

    @property
    def short_list(self) -> ShortList:
        return self.result.fitted(FROG)[-1]

    @property
    def model(self) -> Blend:
        """The recommended calibration. The naive guess borrows the full spectrum's flags."""
        if (name := self.result.recommended) == FROG:
            return self.short_list.model_
        return self.result.fitted(BLEND if name == BLEND else FULL)[-1]

    @cached_property
    def calibration(self) -> Calibration:
        """What is saved. It promises the nested error, in place of its own hopeful RMSECV."""
        result, name = self.result, self.result.recommended
        learnt, equation = result.y[~result.wrong], self.model.equation_
        if name == result.naive:
            equation = _without_spectra(equation, learnt)
        error = equation.error * result.errors()[name] / equation.expected_error
        return Calibration.of(self.spectra.table, learnt, name, replace(equation, error=error))

    @cached_property
    def new(self) -> Predictions | None:
        table, new, source = self.spectra
        if new is None:
            return None
        both = new[table.X.columns], table.X[~self.result.wrong]
        theirs, ours = (pd.util.hash_pandas_object(X.astype(float), index=False) for X in both)
        learnt = theirs.isin(ours).to_numpy()
        return self.calibration.apply(*source, learnt=learnt, keep=table.layout.keep)

    @cached_property
    def selection(self) -> pd.DataFrame:
        """Every channel: the selected ones first, and each part by its probability."""
        names, listed = self.result.table.X.columns, self.short_list
        columns = {
            "selected": names.isin(names[listed.channels_]),
            "probability": listed.probability_,
            "stability": self.result.stability(lambda fit: names[fit[-1].channels_], names, FROG),
            "to measure": listed.model_.equation_.inputs,
        }
        table = pd.DataFrame(columns, names.rename("wavelength"))
        return table.sort_values(["selected", "probability"], ascending=False, kind="stable")

    @cached_property
    def bands(self) -> pd.DataFrame:
        """The short list as runs of channels up to 1% of the axis apart, the most visited first."""
        table, listed = self.result.table, self.short_list
        kept, reach = np.sort(listed.channels_), max(2, table.X.shape[1] // 100)
        apart = (np.diff(kept) > reach) | (np.diff(breaks(table).searchsorted(kept, "right")) > 0)
        rows, without_folds = [], self.result.fold_models[FROG]
        for band in np.split(kept, np.flatnonzero(apart) + 1):
            near = np.arange(band[0] - reach, band[-1] + reach + 1)
            again = [np.isin(fit[-1].channels_, near).any() for fit in without_folds]
            ends = table.axis[band[[0, -1]]]
            rows.append((*ends, len(band), listed.probability_[band].max(), np.mean(again)))
        bands = pd.DataFrame(rows, columns=["from", "to", "channels", "probability", "stability"])
        return bands.sort_values("probability", ascending=False, kind="stable")


def _without_spectra(equation: Equation, y: pd.Series) -> Equation:
    """The equation that gives the mean of y, or the frequencies of its classes."""
    guess = [y.mean()] if y.dtype == float else np.log(np.unique(y, return_counts=True)[1])
    blind = tuple(replace(part, coefficients=0 * part.coefficients) for part in equation.parts)
    return replace(equation, parts=blind, intercept=np.array(guess))


def compare(spectra: Spectra, blend: Blend, frog: RandomFrog, model: str, seed: int) -> Comparison:
    """Set aside what is grossly wrong, then find every calibration's nested error."""
    table, units, reasons = prepared(spectra.table)
    X, y, usable = table.X.to_numpy(), np.asarray(table.y), ~reasons.any(axis=1).to_numpy()
    blend = clone(blend).set_params(breaks=breaks(table))
    full = clone(blend).set_params(channels=np.arange(X.shape[1]))
    models = {FROG: ShortList(full, frog), BLEND: blend, FULL: full}
    if has_classes(table):
        measure, models["the class frequencies"] = BRIER, DummyClassifier()
    else:
        measure, models["the mean"] = RMSE, DummyRegressor()
    pipelines = {name: make_pipeline(each) for name, each in models.items()}
    try:
        found = screen(full, X, y, units, usable)
        used = usable & (found["miss"] <= GROSS).to_numpy()
        result = evaluate(table, pipelines, measure, seed, n_own=2, wrong=~used)
    except TableError:
        raise
    except ValueError as error:  # such as a bad window, or a fold without which y is constant
        raise TableError(f"{table.name}: No calibration can be made and tested. {error}") from None

    reasons[UNLIKE] = usable & (found[["T2", "Q"]].max(axis=1) > 1)
    reasons["far from its reference value"] = found["miss"] > DOUBTFUL
    screened = found.assign(why=in_words(reasons), used=used).set_axis(table.X.index)
    # Whoever asks for the best few channels wants their calibration.
    chosen = CHOICES[model] or (FROG if frog.n_features_to_select else "")
    best, errors = result.recommended, result.errors()
    if not (result.beats(best, result.naive) or errors[best] < _WORTH * errors[result.naive]):
        chosen = chosen or result.naive
    return Comparison(spectra, replace(result, chosen=chosen), screened)
