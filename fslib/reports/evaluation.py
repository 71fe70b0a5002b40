"""Errors on rows that no step of a model has seen, and which model to recommend."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.pipeline import Pipeline
from threadpoolctl import ThreadpoolController

from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.folds import cross_fit, fit_with_groups, in_row_order, make_splits, shuffled_order
from fslib.core.parallel import parallel_map
from fslib.core.repeats import same_sample
from fslib.core.scaling import gross_values
from fslib.reports.measures import Measure
from fslib.reports.reading import has_classes
from fslib.tables import Table, TableError

FOLDS = 5
_SMALL_TABLE = 100_000  # cells, up to which the folds are dealt twice


@dataclass(frozen=True)
class Evaluation:
    """``models`` has ours first, and last the guess that uses no input."""

    table: Table
    measure: Measure
    models: Mapping[str, Pipeline]
    units: Ints  # rows that are held out together
    wrong: Bools  # targets that no model learnt from, and that no comparison counts
    held_out: dict[str, list[Any]]  # each model's predictions, for each deal of the folds
    subsample_models: list[Pipeline]  # ours, without each fold
    chosen: str = ""  # a model that the user wants in place of the best
    _fitted: dict[str, Pipeline] = field(default_factory=dict)

    @property
    def y(self) -> pd.Series:
        return self.table.y

    @property
    def ours(self) -> str:
        return next(iter(self.models))

    @property
    def naive(self) -> str:
        return list(self.models)[-1]

    @property
    def model(self) -> Pipeline:
        """Ours, fitted to all rows."""
        return self.fitted(self.ours)

    def fitted(self, name: str) -> Pipeline:
        if name not in self._fitted:
            table, rows = self.table, ~self.wrong
            y, groups = (
                None if v is None else np.asarray(v)[rows] for v in (table.y, self._groups)
            )
            with _quietly():
                self._fitted[name] = fit_with_groups(self.models[name], table.X[rows], y, groups)
        return self._fitted[name]

    @property
    def _groups(self) -> Ints | None:
        return _tied(self.units)

    def losses(self, name: str, measure: Measure | None = None) -> Floats:
        losses = (measure or self.measure).losses
        return np.mean([losses(self.table.y, each) for each in self.held_out[name]], axis=0)

    def errors(self, measure: Measure | None = None, *, with_wrong: bool = False) -> pd.Series:
        used, rows = measure or self.measure, with_wrong | ~self.wrong
        errors = {name: used.of(self.losses(name, used)[rows]) for name in self.held_out}
        return pd.Series(errors, name=used.name).rename_axis("model")

    def beats(self, name: str, rival: str, margin: float = 2.0) -> bool:
        """Whether its gain over the rival, paired row by row, is neither chance nor negligible.

        The bar is ``margin`` standard errors, and more where few units measure them.
        """
        own, other, naive = (self.losses(each)[~self.wrong] for each in (name, rival, self.naive))
        gains, units = other - own, self.units[~self.wrong]
        by_unit, n_units = np.bincount(units, gains - gains.mean()), max(len(np.unique(units)), 2)
        error = np.sqrt(by_unit @ by_unit * n_units / (n_units - 1))
        chance = stats.t.isf(stats.norm.sf(margin), n_units - 1) * error
        return bool(gains.sum() > max(chance, 1e-3 * other.sum(), 1e-12 * naive.sum()))

    def outcome(self) -> str:
        """Whether ours "beats", "ties" or "loses" to the best baseline."""
        rival = self.errors().iloc[1:].idxmin()
        if self.beats(self.ours, rival):
            return "beats"
        return "loses" if self.beats(rival, self.ours) else "ties"

    @cached_property
    def recommended(self) -> str:
        """The model with the least error among those that probably beat the naive guess.

        One standard error is enough here: on a small table, two would throw real gains away.
        """
        if self.chosen:
            return self.chosen
        useful = [name for name in self.models if self.beats(name, self.naive, margin=1)]
        return self.errors()[useful].idxmin() if useful else self.naive

    def stability(self, chosen: Callable[[Pipeline], Any], names: Any) -> Floats:
        """For each name, the share of the subsamples' models that have it among ``chosen``."""
        return np.mean([np.isin(names, chosen(model)) for model in self.subsample_models], axis=0)

    def predictions(self, name: str | None = None) -> pd.DataFrame:
        """Each sample's target, and its held-out prediction by the recommended model."""
        guesses = self.held_out[name or self.recommended][0]
        found = _as_table(self.table, guesses, self.table.X.index)
        found.insert(0, "measured", np.asarray(self.table.y))
        return found

    def predict(self, new: pd.DataFrame, name: str | None = None) -> pd.DataFrame:
        """Predictions for new samples by the recommended model, fitted to all rows."""
        model = self.fitted(name or self.recommended)
        with _quietly():
            return _as_table(self.table, _predict(self.table, model, new), new.index)


def evaluate(
    table: Table,
    models: Mapping[str, Pipeline],
    measure: Measure,
    seed: int,
    predict: Callable[[Pipeline, pd.DataFrame], Any] | None = None,
    wrong: Bools | None = None,
    n_deals: int | None = None,
) -> Evaluation:
    """Fit every model without each fold in turn.

    ``wrong`` defaults to the gross targets, and ``n_deals`` of the folds to two for a small table.
    """
    units, y = _units(table), table.y
    assert y is not None
    classes = y.cat.codes.to_numpy() if has_classes(table) else None
    if wrong is None and classes is None:
        wrong = gross_values(y.to_numpy(), max(3, len(y) // 20))
    elif wrong is None:
        wrong = np.zeros(len(y), dtype=bool)
    deals = [
        make_splits(FOLDS, table.X, y, units, shuffled_order(units, classes, [seed, turn]))
        for turn in range(n_deals or (2 if table.X.size <= _SMALL_TABLE else 1))
    ]
    splits = [(train[~wrong[train]], held) for deal in deals for train, held in deal]
    controller = ThreadpoolController()

    def work(job: tuple[str, Any]) -> tuple[Pipeline, Any]:
        name, split = job
        with controller.limit(limits=1, user_api="openmp"):  # the folds already fill the cores
            (fit,), (predicted,) = cross_fit(
                models[name], table.X, y, _tied(units), [split], predict or partial(_predict, table)
            )
        return fit, predicted

    jobs = [(name, split) for name in models for split in splits]
    with _quietly(), controller.limit(limits=1, user_api="blas"):
        fits = parallel_map(work, jobs, -1, "Cross-validation")
    parts = iter(predicted for _, predicted in fits)
    held_out = {
        name: [in_row_order(deal, [next(parts) for _ in deal]) for deal in deals] for name in models
    }
    subsamples = [fit for fit, _ in fits[: len(splits)]]
    return Evaluation(table, measure, models, units, wrong, held_out, subsamples)


def fit_to_all(table: Table, model: Pipeline) -> Pipeline:
    """A clone fitted to every row, whose inner folds keep replicates together."""
    with _quietly():
        return fit_with_groups(model, table.X, table.y, _tied(_units(table)))


@contextmanager
def _quietly() -> Iterator[None]:
    """A fit's warnings, such as of an empty selection, are in the report in plainer words."""
    with warnings.catch_warnings(action="ignore"):
        yield


def _units(table: Table) -> Ints:
    """The user's groups; or else the rows that are the same sample."""
    if table.groups is not None:
        if table.groups.nunique() < FOLDS:
            raise TableError(
                f"{table.name}: groups={table.groups.name} has only {table.groups.nunique()} "
                f"values, and testing on unseen groups needs {FOLDS}."
            )
        return table.groups.cat.codes.to_numpy(np.intp)
    return same_sample(table.X, table.y)


def _tied(units: Ints) -> Ints | None:
    """The units as ``groups`` for the inner folds, unless each row stands alone."""
    return units if len(np.unique(units)) < len(units) else None


def _predict(table: Table, model: Pipeline, X: pd.DataFrame) -> Any:
    if table.y is None or not has_classes(table):
        return model.predict(X)
    chances = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    return chances.reindex(columns=table.y.cat.categories, fill_value=0.0).to_numpy()


def _as_table(table: Table, predicted: Any, ids: pd.Index) -> pd.DataFrame:
    if table.y is None or not has_classes(table):
        return pd.DataFrame({"predicted": predicted}, ids)
    likeliest = table.y.cat.categories[predicted.argmax(axis=1)]
    return pd.DataFrame({"predicted": likeliest, "probability": predicted.max(axis=1)}, ids)
