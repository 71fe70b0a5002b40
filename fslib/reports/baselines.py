"""What people would use in place of our methods."""

import numpy as np
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import HuberRegressor, LogisticRegression, RidgeCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OrdinalEncoder, RobustScaler, StandardScaler

from fslib.data import Table
from fslib.reports.measures import MAE, Measure
from fslib.reports.preparation import as_numbers
from fslib.reports.reading import has_classes

_MOST_BINS = 255


def plain_baselines(table: Table, measure: Measure) -> dict[str, Pipeline]:
    """A linear model, gradient boosting, and last a guess that uses no input.

    Each minimises the loss that ``measure`` judges it by: absolute errors get robust rivals.
    """
    if has_classes(table):
        name, linear = "logistic regression", LogisticRegression(max_iter=1000)
        naive = {"the class frequencies": DummyClassifier()}
    elif measure is MAE:
        name, naive = "linear Huber regression", {"the median": DummyRegressor(strategy="median")}
        linear = TransformedTargetRegressor(
            HuberRegressor(alpha=1.0), transformer=RobustScaler(), check_inverse=False
        )
    else:
        name, linear = "ridge regression", RidgeCV(np.logspace(-3, 5, 17))
        naive = {"the mean": DummyRegressor()}
    models = {name: make_pipeline(as_numbers(), StandardScaler(), linear)}
    models["gradient boosting"] = _boosting(table, measure)
    return models | {name: make_pipeline(guess) for name, guess in naive.items()}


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
        model = HistGradientBoostingClassifier(
            l2_regularization=1.0, early_stopping=stops, **settings
        )
    else:
        counts = (table.y >= 0).all() and (table.y % 1 == 0).all() and (table.y > 0).mean() > 0.1
        loss = "absolute_error" if measure is MAE else "poisson" if counts else "squared_error"
        model = HistGradientBoostingRegressor(loss=loss, **settings)
    return make_pipeline(ColumnTransformer(columns, remainder="passthrough"), model)
