"""What the columns of X hold: numbers, categories, or dates.

Text and categorical columns become codes for the estimators that can use them, and are refused by
name by the others. Dates are always refused: their raw integers depend on the time unit.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype

from fslib.core.arrays import Floats

UNSEEN = -1.0  # the code of a category that fit did not see

_MOST_CODES = 10  # numbers in a text column that may be labels, as in 1, 2, 3 and "other"
_TIMES = ("datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period")


def as_pandas(X: Any) -> Any:
    """A Polars table as a DataFrame, and anything else as it is."""
    if not hasattr(X, "get_columns"):
        return X
    return pd.DataFrame({column.name: column.to_numpy() for column in X.get_columns()})


def as_frame(X: Any) -> pd.DataFrame | None:
    """X as a DataFrame, unless it can only hold numbers or is no table."""
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, list | tuple):  # without object, numbers beside text would become text
        X = np.array(X, dtype=object)
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OUSmM":
        return pd.DataFrame(X)
    return None


def label(column: Any) -> str:
    """A column's name in messages. Those without one are x0, x1, ... as in scikit-learn."""
    return repr(column if isinstance(column, str) else f"x{column}")


def refuse_times(values: Any, name: str) -> None:
    if values.dtype.kind in "mM" or (values.dtype.kind == "O" and infer_dtype(values) in _TIMES):
        raise ValueError(
            f"{name} holds dates or times. Convert them to numbers, such as the days since a "
            "start: (dates - start) / pd.Timedelta(days=1)."
        )


def category_positions(frame: pd.DataFrame) -> list[int]:
    """The text and categorical columns. Raises if a column holds dates."""
    positions = []
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "fiubc":
            continue
        column = frame.iloc[:, position]
        refuse_times(column, f"Column {label(column.name)}")
        if dtype.name == "category" or any(isinstance(cell, str | bytes) for cell in column.array):
            positions.append(position)
    return positions


def refuse_mistyped_numbers(column: pd.Series) -> None:
    """Raise if a text column is a measurement, of which a word such as "n.d." has made text."""
    cells = column.dropna()
    numbers = pd.to_numeric(cells.astype(object), errors="coerce")
    mostly = numbers.nunique() > max(_MOST_CODES, numbers.isna().sum())
    # Whole numbers alone may be codes.
    if column.dtype.name != "category" and mostly and (numbers % 1 != 0).any():
        example = cells.iloc[numbers.isna().argmax()]
        raise ValueError(
            f"Column {label(column.name)} looks like numbers, but holds the text {example!r}. "
            "Convert it with pd.to_numeric(column, errors='coerce'), which makes a gap of each "
            "word. If it does hold categories, say so with astype('category')."
        )


def named_positions(frame: pd.DataFrame, named: ArrayLike) -> list[int]:
    """The columns that ``categorical_features`` gives by name, position or mask."""
    wanted, width = np.atleast_1d(named), frame.shape[1]
    if wanted.dtype == bool and wanted.shape == (width,):
        return np.flatnonzero(wanted).tolist()
    known = list(range(width) if wanted.dtype.kind in "iu" else frame.columns)
    if unknown := [item for item in wanted.tolist() if item not in known]:
        raise ValueError(
            f"categorical_features names {unknown[0]!r}, which is no column of X. Give column "
            f"names, positions from 0 to {width - 1}, or a mask of length {width}."
        )
    return sorted({known.index(item) for item in wanted.tolist()})


def category_codes(values: ArrayLike, levels: pd.Index, name: object, allow_unseen: bool) -> Floats:
    """Each value's position among the levels; NaN where it is missing."""
    cells = np.asarray(values, dtype=object)
    codes, missing = levels.get_indexer(cells), pd.isna(cells)
    if (unknown := (codes == UNSEEN) & ~missing).any():  # a trip through CSV turns "1" into 1
        known = {_spelling(level): code for code, level in enumerate(levels)}
        codes[unknown] = [known.get(_spelling(cell), UNSEEN) for cell in cells[unknown]]
    if not allow_unseen and (unseen := cells[(codes == UNSEEN) & ~missing]).size:
        raise ValueError(
            f"Column {label(name)} has the category {unseen[0]!r}, which fit did not see. To give "
            "it the average effect, declare it in a pandas Categorical before fitting."
        )
    return np.where(missing, np.nan, codes)


def _spelling(label: object) -> str:
    """The same text for 1, 1.0 and "1"."""
    return str(label).removesuffix(".0")
