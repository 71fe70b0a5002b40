"""What the smoothers of one input share: reading that input."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from fslib.core.arrays import Floats
from fslib.core.checks import new_inputs, training_data
from fslib.core.columns import as_pandas, category_positions


class CurveEstimator(BaseEstimator):
    """An estimator whose X is a vector, or a table with one column."""

    def _training_xy(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Any]:
        table, target = training_data(self, _as_table(X), y)
        return self._only_column(table), target

    def _new_x(self, X: ArrayLike) -> Floats:
        table = _as_table(X, getattr(self, "feature_names_in_", None))
        return self._only_column(new_inputs(self, table))

    def _only_column(self, table: Floats) -> Floats:
        if table.shape[1] != 1:
            raise ValueError(
                f"{type(self).__name__} smooths along one input, but X has {table.shape[1]} "
                "columns. For several, use ThinPlateSpline, MARS or an additive model."
            )
        return table[:, 0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        return tags


def require_distinct(x: Floats) -> None:
    if x.min() == x.max():
        raise ValueError(f"A curve needs at least two distinct x, but x is always {x[0]:g}.")


def _as_table(X: Any, names: Any = None) -> Any:
    """A vector as one column. It has no name to check, so it takes the one seen in ``fit``."""
    values = as_pandas(X)
    values = values if hasattr(values, "ndim") else np.asarray(values)
    if values.ndim != 1:
        return values
    if isinstance(values, pd.Series) and category_positions(values.to_frame()):
        return values.to_frame()  # to be refused by name
    column = np.asarray(values)[:, None]
    return column if names is None else pd.DataFrame(column, columns=names)
