"""What people would use in place of our methods, and the steps that make a raw table fit for them.

In a Pipeline those steps learn from the training rows only. A gap may carry information, so it
always leaves a trace: a column "x is missing" beside a number that was filled in, or a category.
"""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from fslib.core.arrays import Floats
from fslib.core.scaling import median_and_scale
from fslib.reports.measures import MAE, Measure
from fslib.reports.reading import has_classes
from fslib.tables import Table

_MISSING = "(missing)"
_PENALTIES = np.logspace(-3, 5, 17)
_HUBER, _REWEIGHTINGS = 1.345, 4  # Huber's usual limit, in robust standard deviations
_MOST_TREES = 300  # boosting grows one for each class in each round


class _TunedLogistic(LogisticRegression):
    """With the penalty that ridge regression chooses, for the price of one more fit.

    Logistic coefficients are about those of a regression on 0 and 1, over its residual variance.
    """

    def fit(self, X: Floats, y: Any) -> Self:
        ridge = RidgeCV(_PENALTIES).fit(X, pd.get_dummies(y).to_numpy(float))
        self.C = 1 / max(ridge.alpha_ * -ridge.best_score_, 0.01)  # separated classes need some
        return super().fit(X, y)


class _HuberRidge(RidgeCV):
    """Huber's regression by iteratively reweighted ridge regression, started from the median."""

    def fit(self, X: Floats, y: Floats) -> Self:
        residuals = y - np.median(y)
        for _ in range(_REWEIGHTINGS):
            limit = _HUBER * median_and_scale(residuals)[1]
            super().fit(X, y, sample_weight=limit / np.maximum(np.abs(residuals), limit))
            residuals = y - self.predict(X)
        return self


def plain_baselines(table: Table, measure: Measure) -> dict[str, Pipeline]:
    """A linear model, gradient boosting, and last a guess that uses no input.

    Each minimises the loss that ``measure`` judges it by: absolute errors get robust rivals.
    """
    assert table.y is not None
    n_rows, n_columns = table.X.shape
    # scikit-learn's boosting, with smaller trees and fewer bins for a table that cannot fill them.
    trees: dict[str, Any] = {
        "max_leaf_nodes": int(np.clip(n_rows // 50, 4, 31)),
        "min_samples_leaf": int(np.clip(n_rows // 20, 3, 20)),
        "max_bins": int(np.clip(10 * n_rows // n_columns, 16, 255)),
        "early_stopping": False,  # it would draw its own test rows, across the groups
        "random_state": 0,
    }
    if has_classes(table):
        rounds = int(np.clip(_MOST_TREES // table.y.nunique(), 10, 100))
        trees |= {"max_iter": rounds, "learning_rate": min(10 / rounds, 0.3)}
        boosting = HistGradientBoostingClassifier(l2_regularization=1.0, **trees)
        names = "logistic regression", "the class frequencies"
        linear, naive = _TunedLogistic(max_iter=200), DummyClassifier()
    elif measure is MAE:
        boosting = HistGradientBoostingRegressor(loss="absolute_error", **trees)
        names = "linear Huber regression", "the median"
        linear, naive = _HuberRidge(_PENALTIES), DummyRegressor(strategy="median")
    else:
        boosting, names = HistGradientBoostingRegressor(**trees), ("ridge regression", "the mean")
        linear, naive = RidgeCV(_PENALTIES), DummyRegressor()
    return {
        names[0]: make_pipeline(as_numbers(), StandardScaler(), linear),
        "gradient boosting": make_pipeline(as_numbers(), boosting),
        names[1]: make_pipeline(naive),
    }


def without_gaps() -> ColumnTransformer:
    """For models that take categories: numbers with medians in their gaps, and categories."""
    return _by_kind(FunctionTransformer(_gaps_as_category, feature_names_out="one-to-one"))


def as_numbers() -> ColumnTransformer:
    """The same with an indicator for each category; of two, only for the second."""
    options = {"drop": "if_binary", "handle_unknown": "ignore", "sparse_output": False}
    return _by_kind(OneHotEncoder(feature_name_combiner=_level_name, **options))


def _by_kind(for_categories: Any) -> ColumnTransformer:
    imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    steps = [
        ("numbers", imputer, make_column_selector(dtype_include="number")),
        ("categories", for_categories, make_column_selector(dtype_include="category")),
    ]
    return ColumnTransformer(steps, verbose_feature_names_out=_name).set_output(transform="pandas")


def _gaps_as_category(X: pd.DataFrame) -> pd.DataFrame:
    return X.apply(lambda column: column.cat.add_categories(_MISSING).fillna(_MISSING))


def _level_name(column: str, level: Any) -> str:
    return f"{column} is missing" if pd.isna(level) else f"{column} = {level}"


def _name(_: str, name: str) -> str:
    column = name.removeprefix("missingindicator_")
    return name if column == name else f"{column} is missing"
