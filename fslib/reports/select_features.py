"""Which columns matter for a target: the sure ones, a longer list to predict with, and why."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline

from fslib.auto.selection import AutoSelector
from fslib.core.parameters import with_parameters
from fslib.core.wording import count, listing
from fslib.display import record, section
from fslib.nca import NCAClassifier, NCARegressor
from fslib.reports import cautions, figures, frame, measures
from fslib.reports.baselines import plain_baselines, without_gaps
from fslib.reports.evaluation import Evaluation, evaluate, fit_quietly
from fslib.reports.reading import has_classes
from fslib.reports.selection import ABOUT_STABILITY, names, show_selection, steadiness
from fslib.tables import Table

SHORT, LONGER = "the short list", "the longer list"
_ADVICE = {SHORT: "check that the short list makes sense.", LONGER: "predict from the longer list."}
_OFTEN_TIED = 0.2  # of the targets
_NCA_ROWS, _NCA_STEPS = 2000, 150
_NCA_PENALTY = 0.3  # of the default, which lets the weights of weak linear effects vanish


class Assessment(NamedTuple):
    """The selector of the whole table, and the errors of the models on its lists."""

    selector: AutoSelector
    result: Evaluation


@with_parameters
class _OnList(BaseEstimator):
    """A Pipeline's first step, which keeps the columns on one of the selector's two lists."""

    select: Callable[..., AutoSelector]
    which: str

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Self:
        self.selector_ = self.select(X, y, groups)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        selector = self.selector_
        kept = selector.get_support() if self.which == SHORT else selector.predictive_support_
        # On a constant column, every model makes the guess that uses no input.
        if not kept.any():
            return pd.DataFrame({"constant": 0.0}, X.index)
        return X[selector.feature_names_in_[kept]]


def assess(table: Table, selector: AutoSelector, seed: int) -> Assessment:
    """Select again without each fold, and fit both baselines to each list and to all columns."""
    measure, fits = _measure(table), dict[bytes, AutoSelector]()
    *kinds, (guess, naive) = plain_baselines(table, measure).items()
    baselines = {f"{kind} on all columns": model for kind, model in kinds} | {guess: naive}

    def select(X: pd.DataFrame, y: Any, groups: Any) -> AutoSelector:
        # Four models share each fold's selection. It finds replicates without being told.
        if (rows := pd.util.hash_pandas_object(X).to_numpy().tobytes()) not in fits:
            fits[rows] = clone(selector).fit(X, y, groups=None if table.groups is None else groups)
        return fits[rows]

    own = {
        f"{kind} on {which}": make_pipeline(_OnList(select, which), model)
        for which in (SHORT, LONGER)
        for kind, model in kinds
    }
    result = evaluate(table, own | baselines, measure, seed, n_own=len(own))
    final = result.fitted(next(iter(own)))[0].selector_
    # A list that is empty, or adds nothing, is no list, whatever the folds' own lists did.
    short, longer = final.get_support(), final.predictive_support_
    exists = {SHORT: short.any(), LONGER: (longer & ~short).any()}
    shown = {name: model for name, model in own.items() if exists[model[0].which]}
    return Assessment(final, replace(result, models=shown | baselines, own=list(shown)))


def _measure(table: Table) -> measures.Measure:
    if table.y is None or has_classes(table):
        return measures.BRIER
    # Where many targets are equal, as counts are, a real effect may leave the median where it is.
    is_tied = table.y.value_counts(normalize=True).max() > _OFTEN_TIED
    return measures.RMSE if is_tied else measures.MAE


def selection(found: Assessment, loss: str) -> pd.DataFrame:
    """Every column: the short list by weight, the rest of the longer list, and the stand-ins."""
    selector, result = found
    inputs, any_model = result.table.X.columns.rename("column"), next(iter(result.fold_models))
    reasons = dict.fromkeys(inputs[selector.predictive_support_], "may help to predict")
    for name, others in selector.stand_ins_.items():
        reasons[name] = f"stand-in for {others[0] if len(others) == 1 else SHORT}"
    columns = {
        "selected": selector.get_support(),
        "weight": _weights(found, loss).reindex(inputs),
        "stability": result.stability(lambda fit: [*fit[0].selector_.reasons_], inputs, any_model),
        "longer list": selector.predictive_support_,
        "reason": pd.Series(reasons | selector.reasons_, inputs, object).fillna(""),
    }
    table = pd.DataFrame(columns, inputs)
    # Vanished weights differ by rounding only, and keep the file's order.
    keys = table["reason"] != "", table["weight"].round(2).fillna(-1), table["selected"]
    return table.iloc[np.lexsort(-np.array(keys, dtype=float))]


def _weights(found: Assessment, loss: str) -> pd.Series:
    """NCA on the longer list. Among many columns of noise, it would lose the weak effects."""
    selector, result = found
    rng = np.random.default_rng(selector.random_state)
    rows = rng.permutation(np.flatnonzero(~result.wrong))[:_NCA_ROWS]
    X = result.table.X.iloc[rows, selector.predictive_support_]
    if X.empty:
        return pd.Series(dtype=float)
    nca = NCAClassifier() if has_classes(result.table) else NCARegressor(loss=loss)
    nca.set_params(alpha=_NCA_PENALTY / len(rows), max_iter=_NCA_STEPS)
    filled = without_gaps().fit_transform(X)
    weights = fit_quietly(nca, filled, result.y.iloc[rows], result.units[rows]).feature_weights_
    owners = [name if name in X else name.removesuffix(" is missing") for name in filled]
    return pd.Series(weights, owners).groupby(level=0).max()


def show_answer(found: Assessment, chosen: pd.DataFrame) -> None:
    """The short list, what else holds its information, and whether it is enough."""
    (selector, result), kept, notes = found, names(chosen), []
    answer = f"No column has an effect on “{result.y.name}” that passes the test against chance."
    if kept:
        answer = (
            f"The short list for “{result.y.name}” has {len(kept):,} of "
            f"{count(len(chosen), 'column')}: {cautions.with_copies(result.table.X, kept)}."
        )
        notes.append(steadiness(chosen))
    if stand_ins := list(selector.stand_ins_):
        notes.append(f"Much of the same information is in {listing(stand_ins, 5)}.")
    if more := list(chosen.index[chosen["longer list"] & ~chosen["selected"]]):
        notes.append(f"A longer list, for predictions only, adds {listing(more, 5)}.")
    if len(selector.autoregression_):
        notes.append(
            "Neighbouring rows are alike, so the test treated them as a time series. If their "
            "order means nothing, shuffle them and run again."
        )
    frame.show_answer(result, answer, next_step(found), notes=[" ".join(notes)])


def next_step(found: Assessment) -> str:
    """Which columns to go on measuring: the fewest that no more of them clearly beat."""
    result, errors = found.result, found.result.errors()
    if not any(result.beats(name, result.naive) for name in result.models):
        return "collect more samples or other columns, since no model clearly beats a guess."
    for which, advice in _ADVICE.items():
        on_it = [name for name in result.own if name.endswith(which)]
        if on_it and not any(result.beats(name, errors[on_it].idxmin()) for name in errors.index):
            if which == SHORT and found.selector.get_support().all():
                return "keep every column, since the short list leaves none out."
            return f"{advice} More columns did not predict clearly better."
    return "for predictions keep all columns, since they predict clearly better than any list."


def show_columns(found: Assessment, chosen: pd.DataFrame) -> None:
    section(
        "The columns",
        "The selected columns are the short list. Each adds something that the others do not, by "
        f"a test that finds anything in at most {100 * found.selector.false_rate:g}% of tables of "
        "pure noise. A column that is left out may still be related to the target: it only adds "
        "nothing clear. A stand-in is all but contained in the short list, and may matter as "
        "much. The weights are those of neighbourhood component analysis (NCA) on the "
        "longer list: it predicts a row from the rows near it, and a weight is a column's say in "
        f"what counts as near. {ABOUT_STABILITY}",
    )
    longer = chosen[chosen["longer list"]]
    if len(longer):
        figures.ranking(longer, "weight")
    show_selection(chosen, {"weight": 2}, rows=int(np.clip((chosen["reason"] != "").sum(), 12, 40)))
    record(longer_list=list(longer.index), stand_ins=list(found.selector.stand_ins_))
