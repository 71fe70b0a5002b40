"""Steps that make a raw table fit for a model. In a Pipeline they learn from training rows only.

A gap may carry information, so it always leaves a trace: a column "x is missing" beside a number
that was filled in, or a category of its own.
"""

from typing import Any

import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

MISSING = "(missing)"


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
    return X.apply(lambda column: column.cat.add_categories(MISSING).fillna(MISSING))


def _level_name(column: str, level: Any) -> str:
    return f"{column} is missing" if pd.isna(level) else f"{column} = {level}"


def _name(_: str, name: str) -> str:
    column = name.removeprefix("missingindicator_")
    return name if column == name else f"{column} is missing"
