"""Steps that make a raw table fit for a model. In a Pipeline they learn from training rows only."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin


class FillGaps(TransformerMixin, BaseEstimator):
    """Put each column's median, or commonest category, in its gaps. Names and types are kept."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        numbers = X.select_dtypes("number").median().fillna(0.0)
        commonest = {name: X[name].value_counts().idxmax() for name in X.select_dtypes("category")}
        self.fillers_ = numbers.to_dict() | commonest
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.fillna({name: self.fillers_[name] for name in X.columns[X.isna().any()]})


class Indicators(TransformerMixin, BaseEstimator):
    """A column of 0 and 1 for each category; of two, only for the second, or it counts twice."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.names_ = list(self.transform(X.iloc[:1]))
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        kinds = {name: X[name].cat.categories for name in X.select_dtypes("category")}
        mirrors = [f"{name} = {levels[0]}" for name, levels in kinds.items() if len(levels) == 2]
        return pd.get_dummies(X, prefix_sep=" = ", dtype=np.float64).drop(columns=mirrors)
