"""What people would use in place of our methods."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import HuberRegressor, LogisticRegression, RidgeCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OrdinalEncoder, RobustScaler, StandardScaler

from fslib.core.arrays import Floats
from fslib.core.scaling import median_and_scale
from fslib.reports.measures import MAE, Measure
from fslib.reports.preparation import as_numbers
from fslib.reports.reading import has_classes
from fslib.tables import Table

_MOST_BINS = 255
_MOST_TREES = 300  # boosting grows one for each class in each round
_PENALTIES = np.logspace(-3, 5, 17)


class _TunedLogistic(LogisticRegression):
    """With the penalty that ridge regression chooses, for the price of one more fit.

    Logistic coefficients are about those of a regression on 0 and 1, over its residual variance.
    """

    def fit(self, X: Floats, y: Any) -> Self:
        penalty, variance = _ridge_choice(X, pd.get_dummies(y).to_numpy(float))
        self.C = min(1 / (penalty * variance), 100.0)
        return super().fit(X, y)


class _TunedHuber(HuberRegressor):
    """The same for a target in robust standard deviations. Huber's loss is squares over a scale."""

    def fit(self, X: Floats, y: Floats) -> Self:
        penalty, variance = _ridge_choice(X, y.clip(-3, 3))
        self.alpha = penalty / variance**0.5
        return super().fit(X, y)


class _Robust(RobustScaler):
    """Its scale has the units of the target even if most values are tied."""

    def fit(self, X: Floats, y: None = None) -> Self:
        super().fit(X)
        self.scale_ = np.array([median_and_scale(X[:, 0])[1]])
        return self


def plain_baselines(table: Table, measure: Measure) -> dict[str, Pipeline]:
    """A linear model, gradient boosting, and last a guess that uses no input.

    Each minimises the loss that ``measure`` judges it by: absolute errors get robust rivals.
    """
    if has_classes(table):
        name, linear = "logistic regression", _TunedLogistic(max_iter=200)
        naive = {"the class frequencies": DummyClassifier()}
    elif measure is MAE:
        name, naive = "linear Huber regression", {"the median": DummyRegressor(strategy="median")}
        linear = TransformedTargetRegressor(
            _TunedHuber(), transformer=_Robust(), check_inverse=False
        )
    else:
        name, linear = "ridge regression", RidgeCV(_PENALTIES)
        naive = {"the mean": DummyRegressor()}
    models = {name: make_pipeline(as_numbers(), StandardScaler(), linear)}
    models["gradient boosting"] = _boosting(table, measure)
    return models | {name: make_pipeline(guess) for name, guess in naive.items()}


def _ridge_choice(X: Floats, y: Floats) -> tuple[float, float]:
    """The penalty with the least leave-one-out squared error, and that error."""
    ridge = RidgeCV(_PENALTIES).fit(X, y)
    return ridge.alpha_, max(-ridge.best_score_, 1e-6)


def _boosting(table: Table, measure: Measure) -> Pipeline:
    """scikit-learn's, with smaller trees and fewer bins for the tables that cannot fill them."""
    assert table.y is not None
    n_rows, n_columns = table.X.shape
    bins = int(np.clip(10 * n_rows // n_columns, 16, _MOST_BINS))
    categorical = table.X.select_dtypes("category")
    bins = min(max([bins, *(categorical.nunique() + 1)]), _MOST_BINS)
    codes = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=bins - 1
    )
    columns = [("categories", codes, make_column_selector(dtype_include="category"))]
    settings = {
        "max_leaf_nodes": int(np.clip(n_rows // 50, 4, 31)),
        "min_samples_leaf": int(np.clip(n_rows // 20, 3, 20)),
        "max_bins": bins,
        "categorical_features": np.arange(n_columns) < categorical.shape[1],
        "random_state": 0,
    }
    if has_classes(table):
        stops = "auto" if table.y.value_counts().min() >= 10 else False  # it needs a stratified set
        rounds = int(np.clip(_MOST_TREES // table.y.nunique(), 10, 100))
        settings |= {"max_iter": rounds, "learning_rate": min(10 / rounds, 0.3)}
        model = HistGradientBoostingClassifier(
            l2_regularization=1.0, early_stopping=stops, **settings
        )
    else:
        enough = (table.y > 0).sum() > max(n_rows / 10, 10)  # for every fold to have some
        counts = enough and (table.y >= 0).all() and (table.y % 1 == 0).all()
        loss = "absolute_error" if measure is MAE else "poisson" if counts else "squared_error"
        model = HistGradientBoostingRegressor(loss=loss, **settings)
    return make_pipeline(ColumnTransformer(columns, remainder="passthrough"), model)
