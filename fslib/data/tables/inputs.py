"""Which columns of a sheet become inputs."""

import numpy as np
import pandas as pd

from fslib.data.tables.columns import categories, has_an_ids_name, is_dates, typed, typed_leniently
from fslib.data.tables.errors import TableError, listing
from fslib.data.tables.identifiers import why_an_id
from fslib.data.tables.sheet import Sheet
from fslib.data.tables.table import Table

_MOST_CATEGORIES = 100


def rows_of(column: pd.Series, rows: np.ndarray) -> pd.Series:
    return column[rows] if column.dtype == float else column[rows].cat.remove_unused_categories()


def choose_inputs(
    cells: Sheet, rows: np.ndarray, table: Table, kept: list[str], as_text: list[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The inputs in these rows, and the reason for leaving out each other column."""
    left_out = dict(table.left_out)
    candidates = {name: j for j, name in enumerate(cells.names) if name not in left_out}
    # Most columns are plain measurements, and are taken as one block. Others get a closer look.
    numeric = [j for j, dtype in enumerate(cells.body.dtypes) if dtype.kind in "fiu"]
    block = cells.body.iloc[:, numeric].to_numpy(float, na_value=np.nan)
    used = block if rows.all() else block[rows]
    low, high = np.fmin.reduce(used), np.fmax.reduce(used)
    could_count = np.fmax.reduce(block) - np.fmin.reduce(block) == len(block) - 1
    usual = (low < high) & ~np.isinf(block).any(axis=0) & ~could_count
    plain = {cells.names[j]: k for k, j in enumerate(numeric) if usual[k]}
    plain = {
        name: k
        for name, k in plain.items()
        if name in candidates and name not in as_text and not has_an_ids_name(name)
    }
    parts = [pd.DataFrame(used.T[list(plain.values())].T, columns=list(plain), copy=False)]
    for name, j in candidates.items():
        if name in plain:
            continue
        is_channel = name in table.wavelengths and len(table.wavelengths) > len(candidates) / 2
        if name in as_text:
            column = categories(cells, j)
        elif has_an_ids_name(name) and name not in kept:
            column = typed_leniently(cells, j)
        else:
            column = typed(cells, j, must_be_numbers=is_channel)
        reason = "" if name in kept or is_channel else why_an_id(name, column)
        column = rows_of(column, rows)
        if reason := reason or _why_unusable(column, name in kept or is_channel):
            left_out[name] = reason
        else:
            parts.append(column.rename(name).reset_index(drop=True))
    X = pd.concat(parts, axis=1)
    if not X.shape[1]:
        reasons = listing([f"{name!r} ({why})" for name, why in left_out.items()], 3)
        raise TableError(f"It is no table of samples: no column can be an input. It has {reasons}.")
    return X[[name for name in candidates if name not in left_out]], left_out


def _why_unusable(column: pd.Series, wanted: bool) -> str:
    distinct = column.nunique()
    if distinct == 0:
        return "it is empty"
    if wanted:
        return ""
    if distinct == 1:
        return "it is constant"
    if column.dtype == float:
        return ""
    if is_dates(column):
        return "it holds dates or times"
    if distinct > min(_MOST_CATEGORIES, max(len(column) / 2, 8)):
        return f"its {distinct:,} different texts are too many for categories"
    return ""
