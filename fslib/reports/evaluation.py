"""Errors on rows that no step of a model has seen, and which model makes the predictions."""

import warnings
from collections.abc import Callable, Mapping, Sequence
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
_LEAST_GROUPS = 4  # a model that leaves one out must still cross-validate on the others
_SMALL_TABLE = 100_000  # cells, up to which the folds are dealt twice
_CLEAR = stats.norm.sf(2)  # the chance of a lead of two standard errors
_NEGLIGIBLE, _ROUNDING = 1e-3, 1e-12  # of the rival's loss, and of the guess's


@dataclass(frozen=True)
class Evaluation:
    """``models`` has the report's ``own`` first, and last the guess that uses no input."""

    table: Table
    measure: Measure
    models: Mapping[str, Pipeline]
    own: Sequence[str]
    units: Ints  # rows that are held out together
    wrong: Bools  # targets that no model learnt from, and that no comparison counts
    folds: list[Ints]  # each row's fold, in each repeat of the cross-validation
    held_out: dict[str, list[Any]]  # each model's predictions, in each repeat
    fold_models: dict[str, list[Pipeline]]  # our own, without each fold
    chosen: str = ""  # a model that the user wants in place of the recommended one
    _fitted: dict[str, Pipeline] = field(default_factory=dict)

    @property
    def y(self) -> pd.Series:
        return self.table.y

    @cached_property
    def ours(self) -> str:
        """The best of the report's own models; the guess, if it has none."""
        return self.errors()[list(self.own) or [self.naive]].idxmin()

    @property
    def naive(self) -> str:
        return list(self.models)[-1]

    @cached_property
    def recommended(self) -> str:
        """Ours, unless a baseline is clearly better, or ours is no better than the guess."""
        errors = self.errors()
        usual = self.ours if errors[self.ours] < errors[self.naive] else self.naive
        better = [name for name in self.models if name not in self.own and self.beats(name, usual)]
        return self.chosen or errors[better or [usual]].idxmin()

    def fitted(self, name: str) -> Pipeline:
        """The model, fitted to all sound rows."""
        if name not in self._fitted:
            X, y, units = (each[~self.wrong] for each in (self.table.X, self.y, self.units))
            self._fitted[name] = fit_quietly(self.models[name], X, y, units)
        return self._fitted[name]

    def losses(self, name: str, measure: Measure | None = None) -> Floats:
        losses = (measure or self.measure).losses
        return np.mean([losses(self.y, each) for each in self.held_out[name]], axis=0)

    def errors(self, measure: Measure | None = None, *, with_wrong: bool = False) -> pd.Series:
        used, rows = measure or self.measure, with_wrong | ~self.wrong
        errors = {name: self.losses(name, used)[rows].mean() ** used.power for name in self.models}
        return pd.Series(errors, name=used.name).rename_axis("model")

    def beats(self, name: str, rival: str) -> bool:
        """Whether its lead is clear, by a paired t test whose errors are clustered by unit."""
        own, other, naive = (self.losses(each)[~self.wrong] for each in (name, rival, self.naive))
        gains, units = other - own, self.units[~self.wrong]
        by_unit, n_units = np.bincount(units, gains - gains.mean()), max(len(np.unique(units)), 2)
        error = np.sqrt(by_unit @ by_unit * n_units / (n_units - 1))
        chance = stats.t.isf(_CLEAR, n_units - 1) * error
        return bool(gains.sum() > max(chance, _NEGLIGIBLE * other.sum(), _ROUNDING * naive.sum()))

    def stability(self, chosen: Callable[[Pipeline], Any], names: Any, model: str = "") -> Floats:
        """For each name, the share of the folds' models that have it among ``chosen``."""
        fits = self.fold_models[model or self.ours]
        return np.mean([np.isin(names, chosen(fit)) for fit in fits], axis=0)

    def predictions(self) -> pd.DataFrame:
        """Each sample's target, and its held-out prediction by the recommended model."""
        found = self._as_table(self.held_out[self.recommended][0], self.y.index)
        found.insert(0, "measured", np.asarray(self.y))
        return found

    def predict(self, new: pd.DataFrame) -> pd.DataFrame:
        """Predictions for new samples by the recommended model, fitted to all rows."""
        model = self.fitted(self.recommended)
        with warnings.catch_warnings(action="ignore"):
            return self._as_table(_predict(self.table, model, new), new.index)

    def _as_table(self, predicted: Any, ids: pd.Index) -> pd.DataFrame:
        if not has_classes(self.table):
            return pd.DataFrame({"predicted": predicted}, ids)
        likeliest = self.y.cat.categories[predicted.argmax(axis=1)]
        return pd.DataFrame({"predicted": likeliest, "probability": predicted.max(axis=1)}, ids)


def evaluate(
    table: Table,
    models: Mapping[str, Pipeline],
    measure: Measure,
    seed: int,
    *,
    n_own: int = 1,
    wrong: Bools | None = None,
    n_deals: int | None = None,
) -> Evaluation:
    """Fit every model without each fold in turn. The first ``n_own`` are the report's own.

    ``wrong`` defaults to the gross targets, and ``n_deals`` of the folds to two for a small table.
    """
    units, y, own = units_of(table), np.asarray(table.y), list(models)[:n_own]
    classes = pd.factorize(y, sort=True)[0] if has_classes(table) else None
    if wrong is None:
        wrong = gross_values(y, max(3, len(y) // 20)) if classes is None else classes < 0
    n_deals = n_deals or (2 if table.X.size <= _SMALL_TABLE and units.max() >= FOLDS else 1)
    orders = (shuffled_order(units, classes, [seed, turn]) for turn in range(n_deals))
    deals = [make_splits(FOLDS, table.X, y, units, order) for order in orders]
    splits = [(train[~wrong[train]], held) for deal in deals for train, held in deal]
    if alike := [y[train[0]] for train, _ in splits if len(set(y[train])) < 2]:
        raise TableError(
            f"{table.name}: Nearly all samples have the target {alike[0]}. The others are too few, "
            "or all in one group, so no model could learn from some and be tested on the rest."
        )
    threads = ThreadpoolController()

    def work(job: tuple[str, Any]) -> tuple[Pipeline, Any]:
        name, split = job
        with threads.limit(limits=1, user_api="openmp"):  # the folds already fill the cores
            found = cross_fit(
                models[name], table.X, y, _tied(units), [split], partial(_predict, table)
            )
        return found[0][0], found[1][0]

    jobs = [(name, split) for name in models for split in splits]
    # Recorded, not filtered: scikit-learn resets the filters, which the threads share.
    with warnings.catch_warnings(record=True), threads.limit(limits=1, user_api="blas"):
        done = parallel_map(work, jobs, -1, "Cross-validation")
    fits, parts = iter(fit for fit, _ in done), iter(part for _, part in done)
    held_out = {
        name: [in_row_order(deal, [next(parts) for _ in deal]) for deal in deals] for name in models
    }
    folds = [in_row_order(d, [np.full(len(h), k) for k, (_, h) in enumerate(d)]) for d in deals]
    fold_models = {name: [next(fits) for _ in splits] for name in own}
    return Evaluation(table, measure, models, own, units, wrong, folds, held_out, fold_models)


def units_of(table: Table) -> Ints:
    """Each row's group, or else its sample."""
    units = same_sample(table.X, table.y, table.groups)
    if table.groups is not None and units.max() + 1 < _LEAST_GROUPS:
        raise TableError(
            f"{table.name}: groups={table.groups.name} has only {units.max() + 1} values, and "
            f"testing on unseen groups needs {_LEAST_GROUPS}."
        )
    return units if units.max() + 1 >= _LEAST_GROUPS else np.arange(len(units))


def fit_quietly(model: Any, X: pd.DataFrame, y: Any, units: Ints) -> Any:
    """A fitted clone. The report says in plainer words what it would warn of."""
    with warnings.catch_warnings(action="ignore"):
        return fit_with_groups(model, X, np.asarray(y), _tied(units))


def _tied(units: Ints) -> Ints | None:
    """The units as a model's ``groups``, unless each row stands alone."""
    return units if len(np.unique(units)) < len(units) else None


def _predict(table: Table, model: Pipeline, X: pd.DataFrame) -> Any:
    if table.y is None or not has_classes(table):
        return model.predict(X)
    chances = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    return chances.reindex(columns=table.y.cat.categories, fill_value=0.0).to_numpy()
