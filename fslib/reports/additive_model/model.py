"""The additive model that suits a table."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_classifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fslib.core.arrays import Floats, Ints
from fslib.core.checks import group_codes
from fslib.core.folds import cross_fit, fit_with_groups, make_splits, target_order
from fslib.core.parameters import with_parameters
from fslib.reports.preparation import without_gaps
from fslib.reports.reading import has_classes
from fslib.tables import Table, TableError

_ROWS_PER_PARAMETER = 5
_SMALL_TABLE = 20_000  # cells, up to which five folds compare the families, and not three
_ENOUGH_ROWS = 5_000  # held out, after which further folds add little


def settings(table: Table, df: int) -> dict[str, Any]:
    """For a fixed ``df``: backward selection, or a group Lasso if the rows are too few."""
    assert table.y is not None
    if not df:
        return {}
    rows = len(table.y)
    if has_classes(table):
        if (n_classes := table.y.nunique()) > 2:
            raise TableError(
                f"{table.name}: The target {table.y.name!r} has {n_classes} classes, and curves "
                "of a fixed df take only two. Set df=0."
            )
        rows = table.y.value_counts().min()
    most = np.where(table.X.dtypes == "category", np.inf, df)
    parameters = table.X.nunique().sub(1).clip(upper=most).sum()
    enough = rows >= _ROWS_PER_PARAMETER * parameters and parameters <= 400
    return {"df": df, "selection": "backward" if enough else "group_lasso", "criterion": "bic"}


def for_table(additive: Any) -> Pipeline:
    """The model with gaps filled if it needs that, and for numbers with its family chosen."""
    as_it_is = FunctionTransformer(feature_names_out="one-to-one")
    last = additive if is_classifier(additive) else BestFamily(additive)
    return make_pipeline(without_gaps() if additive.df else as_it_is, last)


def additive_of(pipeline: Pipeline) -> Any:
    """The fitted additive model at the end of what ``for_table`` made."""
    return pipeline[-1] if is_classifier(pipeline) else pipeline[-1].best_


@with_parameters
class BestFamily(RegressorMixin, BaseEstimator):
    """An additive regressor in the family with the least held-out root mean squared error.

    Attributes
    ----------
    errors_ : Series
        That error, for each family that the target allows; empty if it allows only one.
    best_ : AdditiveRegressor
        The winner, fitted to all rows.
    """

    additive: Any

    def fit(self, X: pd.DataFrame, y: Floats, groups: Ints | None = None) -> Self:
        """Rows with the same label in ``groups`` stay in one fold."""
        self._floor = 0.0 if y.min() >= 0 else -np.inf
        families = ["gaussian"]
        if y.min() >= 0 and not self.additive.df:
            families += ["poisson"] * bool(y.min() == 0 or (y % 1 == 0).all())
            families += ["gamma"] * bool(y.min() > 0)
        models = {family: clone(self.additive).set_params(family=family) for family in families}
        errors, codes = {}, group_codes(groups, len(y))
        if len(models) > 1:
            cv = 5 if X.size <= _SMALL_TABLE else 3
            splits = make_splits(cv, X, y, codes, target_order(y, codes))
            splits = [(train, held) for train, held in splits if np.ptp(y[train])]
            splits = splits[: -(-_ENOUGH_ROWS * cv // len(y))]
            measured = np.concatenate([y[held] for _, held in splits])
            for family, model in models.items():
                predicted = np.concatenate(cross_fit(model, X, y, groups, splits)[1])
                errors[family] = np.mean((predicted.clip(self._floor) - measured) ** 2) ** 0.5
        self.errors_ = pd.Series(errors, dtype=float)
        best = self.errors_.idxmin() if errors else "gaussian"
        self.best_ = fit_with_groups(models[best], X, y, groups)
        return self

    def predict(self, X: pd.DataFrame) -> Floats:
        """Never below 0, if no training target was."""
        return self.best_.predict(X).clip(self._floor)
