"""Errors on rows that no step of a model has seen, beside plain baselines."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from fslib.core.arrays import Floats, Ints
from fslib.core.folds import deal_shuffled, fit_with_groups
from fslib.core.parallel import parallel_map
from fslib.core.scaling import median_and_scale
from fslib.data import Table, TableError
from fslib.studies.display import number, record, say, show
from fslib.studies.your_data.preparation import FillGaps, Indicators
from fslib.studies.your_data.reading import has_classes

FOLDS = 5
_SMALL_TABLE = 100_000  # cells, up to which the folds are dealt twice
_CAP = 10  # robust standard deviations of the target


@dataclass(frozen=True)
class Measure:
    """An error: the mean of the rows' losses, or its root."""

    name: str
    losses: Callable[[Any, Any], Floats]
    root: bool = False

    def of(self, losses: Floats) -> float:
        return float(losses.mean() ** (0.5 if self.root else 1))


def _capped_errors(y: pd.Series, predicted: Floats) -> Floats:
    return np.minimum(np.abs(y.to_numpy() - predicted), _CAP * median_and_scale(y.to_numpy())[1])


RMSE = Measure("root mean squared error", lambda y, guess: (y.to_numpy() - guess) ** 2, root=True)
MAE = Measure("mean absolute error", _capped_errors)
BRIER = Measure(
    "Brier score", lambda y, chances: ((pd.get_dummies(y).to_numpy() - chances) ** 2).sum(axis=1)
)
ERROR_RATE = Measure(
    "error rate", lambda y, chances: 1.0 * (chances.argmax(axis=1) != y.cat.codes.to_numpy())
)


@dataclass(frozen=True)
class Evaluation:
    """``held_out`` has each model's predictions for each deal of the folds; ours comes first."""

    table: Table
    measure: Measure
    units: Ints  # rows that are held out together
    held_out: dict[str, list[Any]]
    model: Pipeline  # ours, fitted to all rows
    subsample_models: list[Pipeline]

    def losses(self, name: str, measure: Measure) -> Floats:
        return np.mean([measure.losses(self.table.y, each) for each in self.held_out[name]], axis=0)

    def errors(self, measure: Measure | None = None) -> pd.Series:
        used = measure or self.measure
        errors = {name: used.of(self.losses(name, used)) for name in self.held_out}
        return pd.Series(errors, name=used.name).rename_axis("model")

    def outcome(self) -> str:
        """Whether ours "beats", "ties" or "loses" to the best baseline, row by row."""
        errors = self.errors()
        gains = self.losses(errors.iloc[1:].idxmin(), self.measure) - self.losses(
            errors.index[0], self.measure
        )
        spread = np.sqrt((np.bincount(self.units, gains - gains.mean()) ** 2).sum())
        return "beats" if gains.sum() > 2 * spread else "ties" if gains.sum() > 0 else "loses"

    def verdict(self) -> str:
        errors = self.errors()
        ours, rival = errors.index[0], errors.iloc[1:].idxmin()
        conclusion = {
            "beats": f"So {ours} beats the baseline.",
            "ties": f"So {ours} does not clearly beat the baseline: the gap could be chance.",
            "loses": f"So {ours} does not beat the baseline; treat what it finds with caution.",
        }[self.outcome()]
        return (
            f"On samples that it had not seen, its {errors.name} is {significant(errors[ours])}, "
            f"against {significant(errors[rival])} for the best plain baseline, "
            f"{rival}. {conclusion}"
        )

    def show_errors(self) -> None:
        measures = [self.measure, ERROR_RATE] if has_classes(self.table) else [self.measure]
        errors = pd.concat(map(self.errors, measures), axis=1)
        show(
            errors,
            "errors",
            {self.measure.name: style_for(errors.iloc[0, 0]), ERROR_RATE.name: ".1%"},
        )
        first = errors.iloc[:, 0]
        record(
            error=first.iloc[0],
            baseline_error=first.iloc[1:].min(),
            beats_baseline=self.outcome() == "beats",
        )

    def stability(self, chosen: Callable[[Any], Any]) -> Floats:
        """The share of subsamples in which each input is ``chosen`` by the Pipeline's last step."""
        return np.mean([chosen(model[-1]) for model in self.subsample_models], axis=0)

    def predictions(self) -> pd.DataFrame:
        """Each sample's target, and its prediction by a model that had not seen it."""
        found = _as_table(self.table, next(iter(self.held_out.values()))[0], self.table.X.index)
        found.insert(0, "measured", np.asarray(self.table.y))
        return found

    def show_predictions(self, new: pd.DataFrame | None) -> None:
        assert self.table.y is not None
        digits = 2 if has_classes(self.table) else style_for(self.errors().iloc[0], 2)
        show(self.predictions(), "predictions", digits, rows=5)
        if new is not None:
            say(
                "Predictions for the new samples, by the model of all rows. "
                f"{_beyond_range(new, self.table)}"
            )
            predicted = _predict(self.model, new, self.table)
            show(_as_table(self.table, predicted, new.index), "new_predictions", digits, rows=15)


def evaluate(
    table: Table,
    models: Mapping[str, Pipeline],
    measure: Measure,
    seed: int,
    predict: Callable[[Pipeline, pd.DataFrame, Table], Any] | None = None,
) -> Evaluation:
    """Fit the first of ``models`` to all rows, and every one without each fold in turn."""
    units = _units(table)
    classes = table.y.cat.codes.to_numpy() if table.y is not None and has_classes(table) else None
    turns = range(2 if table.X.size <= _SMALL_TABLE else 1)
    deals = [deal_shuffled(units, classes, FOLDS, [seed, turn]) for turn in turns]
    held = [folds == fold for folds in deals for fold in np.unique(folds)]
    ours = next(iter(models))
    jobs = [(ours, np.zeros(len(units), dtype=bool))] + [
        (name, rows) for name in models for rows in held
    ]
    work = partial(_fit_without, table, models, predict or _predict)
    # A fold's warnings, such as of an empty selection, are in the report in plainer words.
    with warnings.catch_warnings(action="ignore"):
        (model, _), *fits = parallel_map(work, jobs, -1, "Cross-validation")
    held_out: dict[str, list[Any]] = {name: [] for name in models}
    parts = iter(predicted for _, predicted in fits)
    for name in models:
        for folds in deals:
            by_fold = np.concatenate([next(parts) for _ in np.unique(folds)])
            held_out[name].append(by_fold[np.argsort(np.argsort(folds, kind="stable"))])
    return Evaluation(table, measure, units, held_out, model, [fit for fit, _ in fits[: len(held)]])


def plain_baselines(table: Table) -> dict[str, Pipeline]:
    """A linear model of all inputs, and a guess that uses none."""
    numbers = (FillGaps(), Indicators(), StandardScaler())
    if has_classes(table):
        return {
            "logistic regression": make_pipeline(*numbers, LogisticRegression(max_iter=1000)),
            "the class frequencies": make_pipeline(DummyClassifier()),
        }
    return {
        "ridge regression": make_pipeline(*numbers, RidgeCV(np.logspace(-3, 5, 17))),
        "the mean": make_pipeline(DummyRegressor()),
    }


def style_for(size: float, digits: int = 3) -> str:
    """The format that shows numbers to the first ``digits`` digits of ``size``."""
    if not 1e-5 < size < 1e9:
        return f".{digits}g"
    return f",.{max(digits - 1 - int(np.floor(np.log10(size))), 0)}f"


def significant(value: float, digits: int = 3) -> str:
    return number(value, style_for(abs(value), digits))


def _units(table: Table) -> Ints:
    """The user's groups; or else copies of a row, unless rows could be equal by chance."""
    if table.groups is not None:
        if table.groups.nunique() < FOLDS:
            raise TableError(
                f"{table.name}: groups={table.groups.name} has only {table.groups.nunique()} "
                f"values, and testing on unseen groups needs {FOLDS}."
            )
        return table.groups.cat.codes.to_numpy(np.intp)
    rows = pd.factorize(pd.util.hash_pandas_object(table.X, index=False))[0]
    if rows.max() + 1 < len(rows) and table.X.nunique().max() > 10:
        return rows
    return np.arange(len(rows))


def _fit_without(
    table: Table, models: Mapping[str, Pipeline], predict: Callable[..., Any], job: tuple[str, Any]
) -> tuple[Pipeline, Any]:
    name, held = job
    y, groups = (
        None if part is None else np.asarray(part)[~held] for part in (table.y, table.groups)
    )
    model = fit_with_groups(models[name], table.X[~held], y, groups)
    return model, predict(model, table.X[held], table) if held.any() else None


def _predict(model: Pipeline, X: pd.DataFrame, table: Table) -> Any:
    if table.y is None or not has_classes(table):
        return model.predict(X)
    chances = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    return chances.reindex(columns=table.y.cat.categories, fill_value=0.0).to_numpy()


def _as_table(table: Table, predicted: Any, ids: pd.Index) -> pd.DataFrame:
    if table.y is None or not has_classes(table):
        return pd.DataFrame({"predicted": predicted}, ids)
    likeliest = table.y.cat.categories[predicted.argmax(axis=1)]
    return pd.DataFrame({"predicted": likeliest, "probability": predicted.max(axis=1)}, ids)


def _beyond_range(new: pd.DataFrame, table: Table) -> str:
    known, given = table.X.select_dtypes("number"), new.select_dtypes("number")
    margin = 0.25 * (known.max() - known.min())
    far = ((given < known.min() - margin) | (given > known.max() + margin)).any(axis=1).sum()
    notes = [
        f"Missing inputs, filled as in training: {gaps:,}."
        if (gaps := new.isna().sum().sum())
        else ""
    ]
    notes.append(
        f"Samples far outside the training range, and so unreliable: {far:,}." if far else ""
    )
    return " ".join(notes).strip()
