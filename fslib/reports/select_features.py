"""Which columns matter for a target: the sure ones, a longer list to predict with, and why."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline

from fslib.auto.selection import AutoSelector
from fslib.core.arrays import Bools
from fslib.core.parameters import with_parameters
from fslib.core.wording import count, listing
from fslib.display import record, section, show, style_for
from fslib.nca import NCAClassifier, NCARegressor
from fslib.reports import figures
from fslib.reports.baselines import plain_baselines
from fslib.reports.evaluation import Evaluation, evaluate
from fslib.reports.measures import BRIER, MAE, RMSE, Measure
from fslib.reports.preparation import without_gaps
from fslib.reports.reading import has_classes
from fslib.reports.selection import ABOUT_STABILITY, names, show_selection, steadiness
from fslib.tables import Table

SHORT, LONGER, ALL = "the short list", "the longer list", "all columns"
_OFTEN_TIED = 0.2  # of the targets
_ALMOST_EXACT = 0.01  # of the naive guess's error
_NCA_ROWS, _NCA_STEPS = 2000, 150
_NCA_PENALTY = 0.3  # of the default, which lets the weights of weak linear effects vanish


class Assessment(NamedTuple):
    """``result`` sets the best model on a list against the baselines; ``every`` has all models."""

    selector: AutoSelector
    result: Evaluation
    every: Evaluation
    kinds: list[str]  # the names of the linear model and of boosting

    def best_on(self, columns: str) -> str:
        return self.every.errors()[[_name(kind, columns) for kind in self.kinds]].idxmin()


@with_parameters
class _OnList(BaseEstimator):
    select: Callable[..., AutoSelector]
    build: Callable[[pd.Index], Any]
    columns: str

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Self:
        self.selector_ = self.select(X, y, groups)
        self.kept_ = X.columns[_mask(self.selector_, self.columns)]
        self.model_ = self.build(self.kept_).fit(X[self.kept_], y)
        self.classes_ = getattr(self.model_, "classes_", None)
        return self

    def predict(self, X: pd.DataFrame) -> Any:
        return self.model_.predict(X[self.kept_])

    def predict_proba(self, X: pd.DataFrame) -> Any:
        return self.model_.predict_proba(X[self.kept_])


def assess(table: Table, selector: AutoSelector, seed: int) -> Assessment:
    """Select again without each fold, and fit both baselines to each list and to all columns."""
    measure, fits = _measure(table), dict[bytes, AutoSelector]()
    baselines = plain_baselines(table, measure)
    *kinds, naive = baselines

    def select(X: pd.DataFrame, y: Any, groups: Any) -> AutoSelector:
        # Four models share each fold's selection. It finds copies of rows without being told.
        if (rows := pd.util.hash_pandas_object(X).to_numpy().tobytes()) not in fits:
            fits[rows] = clone(selector).fit(X, y, groups=None if table.groups is None else groups)
        return fits[rows]

    def builder(kind: str) -> Callable[[pd.Index], Any]:
        return lambda kept: (
            plain_baselines(replace(table, X=table.X[kept]), measure)[kind]
            if len(kept)
            else clone(baselines[naive])
        )

    models = {
        _name(kind, columns): make_pipeline(_OnList(select, builder(kind), columns))
        for columns in (SHORT, LONGER)
        for kind in kinds
    }
    every = evaluate(table, models | baselines, measure, seed)
    final = every.model[-1].selector_
    # An empty list predicts nothing, whatever the folds' own lists did.
    lists = [each for each in (SHORT, LONGER) if _mask(final, each).any()] or [SHORT]
    ours = [_name(kind, columns) for columns in lists for kind in kinds]
    shown = [every.errors()[ours].idxmin(), *baselines]
    result = replace(
        every,
        models={name: every.models[name] for name in shown},
        held_out={name: every.held_out[name] for name in shown},
    )
    return Assessment(final, result, every, kinds)


def _measure(table: Table) -> Measure:
    assert table.y is not None
    if has_classes(table):
        return BRIER
    # Where many targets are equal, as counts are, a real effect may leave the median where it is.
    return RMSE if table.y.value_counts(normalize=True).max() > _OFTEN_TIED else MAE


def _mask(selector: AutoSelector, columns: str) -> Bools:
    return selector.get_support() if columns == SHORT else selector.predictive_support_


def _name(kind: str, columns: str) -> str:
    return kind if columns == ALL else f"{kind} on {columns}"


def selection(found: Assessment, loss: str) -> pd.DataFrame:
    """Every column: the short list by weight, the rest of the longer list, and the stand-ins."""
    selector, inputs = found.selector, found.result.table.X.columns.rename("column")
    stability = found.result.stability(lambda fit: list(fit[-1].selector_.reasons_), inputs)
    reasons = dict.fromkeys(inputs[stability > 0.5], "a near miss: most subsamples select it")
    reasons |= dict.fromkeys(inputs[selector.predictive_support_], "may help to predict")
    for name, others in selector.stand_ins_.items():
        reasons[name] = f"stand-in for {others[0] if len(others) == 1 else SHORT}"
    reasons |= selector.reasons_
    columns = {
        "selected": selector.get_support(),
        "weight": _weights(found, loss).reindex(inputs, fill_value=0.0),
        "stability": stability,
        "longer list": selector.predictive_support_,
        "reason": [reasons.get(name, "") for name in inputs],
    }
    table = pd.DataFrame(columns, inputs)
    # Vanished weights differ by rounding only, and keep the file's order.
    keys = table["reason"] != "", table["weight"].round(2), table["longer list"], table["selected"]
    return table.iloc[np.lexsort(-np.array(keys, dtype=float))]


def _weights(found: Assessment, loss: str) -> pd.Series:
    """NCA on the longer list. Among many columns of noise, it would lose the weak effects."""
    result, seed = found.result, found.selector.random_state
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(~result.wrong))[:_NCA_ROWS]
    X = result.table.X.iloc[rows, found.selector.predictive_support_]
    if X.empty:
        return pd.Series(dtype=float)
    nca = NCAClassifier() if has_classes(result.table) else NCARegressor(loss=loss)
    nca.set_params(alpha=_NCA_PENALTY / len(rows), max_iter=_NCA_STEPS)
    filled = without_gaps().fit_transform(X)
    with warnings.catch_warnings(action="ignore"):
        nca.fit(filled, np.asarray(result.table.y)[rows], groups=result.units[rows])
    owners = [name if name in X else name.removesuffix(" is missing") for name in filled]
    return pd.Series(nca.feature_weights_, owners).groupby(level=0).max()


def answer(found: Assessment, chosen: pd.DataFrame) -> str:
    assert found.result.table.y is not None
    kept, target, more = names(chosen), found.result.table.y.name, _only_longer(chosen)
    if not kept:
        said = (
            f"No column shows an effect on “{target}” that chance could not explain. A weak "
            "effect may need more samples to show."
        )
        if more and found.result.beats(found.result.recommended, found.result.naive):
            said += f" A longer list, for predictions only, has {listing(more)}."
        return said
    sentences = [
        f"The short list of what matters for “{target}” has {len(kept):,} of "
        f"{count(len(chosen), 'column')}: {listing(kept, 12)}.",
        steadiness(chosen),
    ]
    errors = found.every.errors()
    # A single column that copies the target has a caution of its own.
    if len(kept) > 1 and errors[found.best_on(SHORT)] < _ALMOST_EXACT * errors.iloc[-1]:
        sentences.append(
            "Together they give the target almost exactly. If it is computed from them, name them "
            "in exclude= and run again."
        )
    if stand_ins := list(found.selector.stand_ins_):
        sentences.append(f"Much the same information is also in {listing(stand_ins, 12)}.")
    if more:
        sentences.append(f"A longer list, for predictions, adds {listing(more)}.")
    return " ".join(sentences)


def _only_longer(chosen: pd.DataFrame) -> list[str]:
    return list(chosen.index[chosen["longer list"] & ~chosen["selected"]])


def next_step(found: Assessment) -> str:
    """Which columns to go on measuring: the fewest that no more of them clearly beat."""
    every, best = found.every, {each: found.best_on(each) for each in (SHORT, LONGER, ALL)}
    if found.result.recommended == every.naive:
        return "collect more samples, or other columns, since these predict too little to rely on."
    for columns in (SHORT, LONGER):
        kept = _mask(found.selector, columns)
        name = SHORT if (kept == found.selector.get_support()).all() else LONGER
        if kept.all():
            return f"keep all columns, since {name} leaves none out."
        if kept.any() and not any(every.beats(rival, best[columns]) for rival in best.values()):
            return (
                f"{name} is enough, since more columns did not predict clearly better. Check "
                "that it makes sense for your problem before you stop measuring the others."
            )
    return "for the best predictions keep all columns, since neither list predicts as well."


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
    if names(chosen):
        figures.ranking(chosen[chosen["longer list"]], "weight")
    show_selection(chosen, {"weight": 2}, rows=int(np.clip((chosen["reason"] != "").sum(), 12, 40)))
    record(
        longer_list=list(chosen.index[chosen["longer list"]]),
        stand_ins=list(found.selector.stand_ins_),
    )


def show_lists(found: Assessment) -> None:
    """What each list costs in held-out error."""
    errors = found.every.errors()
    section(
        "What does dropping columns cost?",
        f"The {errors.name} of both models on each list; lower is better. The lists are drawn up "
        "anew without each fold, so they may differ from those above.",
    )
    sizes = [_mask(found.selector, each).sum() for each in (SHORT, LONGER)]
    lists = pd.Index([SHORT, LONGER, ALL], name="inputs")
    table = pd.DataFrame({"columns": [*sizes, found.selector.n_features_in_]}, lists)
    for kind in found.kinds:
        table[kind] = [errors[_name(kind, columns)] for columns in lists]
    show(table, "lists", style_for(max(errors.min(), 1e-4 * errors.iloc[-1])))
