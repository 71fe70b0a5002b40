"""Recognising the columns that name or number the rows, and must never become inputs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fslib.data.tables.columns import (
    has_an_ids_name,
    is_dates,
    is_mostly_numbers,
    labels,
    typed_leniently,
)
from fslib.data.tables.sheet import Sheet
from fslib.data.tables.table import match_name, require_name

LEAST_REPLICATED_SAMPLES = 10  # an id with fewer values names batches, not samples
_LEAST_ROWS = 8  # fewer could count upwards, or all differ, by chance


def why_an_id(name: str, column: pd.Series) -> str:
    """The reason to take a typed column for an id, or nothing."""
    values = column.dropna()
    distinct = len(values) >= _LEAST_ROWS and values.nunique() == len(values)
    if name == "":
        return "it has no name, like a saved index"
    if column.dtype != float:
        if has_an_ids_name(name):
            return "it is named like an id"
        return "its text differs in every row" if distinct else ""
    if values.empty or (values % 1).any():
        return ""
    if has_an_ids_name(name):
        return "it is named like an id"
    return "it counts the rows" if distinct and np.ptp(values) == len(values) - 1 else ""


def find_id(cells: Sheet, wanted: str | None, taken: Sequence[str | None] = ()) -> str | None:
    """The column that names the samples: one that is named so, else the first that acts so."""
    if wanted is not None:
        return require_name("id_column", wanted, cells.names)
    others = {match_name(name, cells.names) for name in taken if name is not None}
    suspects = [name for j, name in enumerate(cells.names) if j < 2 or has_an_ids_name(name)]
    found = []
    for name in (name for name in suspects if name not in others):
        column = typed_leniently(cells, cells.names.index(name))
        if not has_an_ids_name(name) and column.dtype != float and is_mostly_numbers(column):
            continue  # a measurement with a stray cell, which must be reported
        if why_an_id(name, column) and (column.dtype == float or not is_dates(column) or not name):
            # Of several, prefer one with a name, and one that tells the samples apart.
            found.append(
                (column.nunique() < min(len(column), LEAST_REPLICATED_SAMPLES), name == "", name)
            )
    return min(found, key=lambda each: each[:2])[2] if found else None


def sample_ids(cells: Sheet, id_name: str | None) -> pd.Index:
    if id_name is None:
        return pd.Index(cells.body.index, name=cells.line)
    written = labels(cells, cells.names.index(id_name))
    ids = [
        label or f"{cells.line} {row}"
        for row, label in zip(written.index, written.tolist(), strict=True)
    ]
    return pd.Index(ids, name=id_name or "id")


def join_key(label: str | None) -> str | None:
    """The same for 007 and 7, as a spreadsheet would have it, and for any case."""
    return label and (label.lstrip("0") or "0" if label.isdigit() else label.casefold())
