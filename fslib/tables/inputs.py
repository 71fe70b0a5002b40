"""Which columns of a sheet become inputs."""

import numpy as np
import pandas as pd

from fslib.core.arrays import Bools
from fslib.core.wording import listing
from fslib.tables.columns import categories, guessed_categories, is_dates, typed
from fslib.tables.copies import copies_of
from fslib.tables.errors import TableError
from fslib.tables.identifiers import is_an_ids_name
from fslib.tables.sheet import Sheet
from fslib.tables.table import REPEATED_LABELS, Table

_MOST_CATEGORIES = 100
_FEW_CATEGORIES = 8  # never too many, however short the table is
_RECURS = 4  # rows with one label; people and places share a name less often
_UNTICKED = 0.05  # the least share of empty cells that is an answer, and no oversight
_LEAST_SERIAL = 20  # rows; fewer could rise by chance


def rows_of(column: pd.Series, rows: Bools) -> pd.Series:
    column = column if rows.all() else column[rows]
    return column if column.dtype == float else column.cat.remove_unused_categories()


def choose_inputs(
    sheet: Sheet, rows: Bools, table: Table, as_text: list[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The inputs in these rows, and the reason for leaving out each other column."""
    left_out = dict(table.left_out)
    candidates = {name: j for j, name in enumerate(sheet.names) if name not in left_out}
    channels = table.wavelengths if len(table.wavelengths) > len(candidates) / 2 else {}
    wanted = {*table.kept, *channels}
    # Most columns are plain measurements, and are taken as one block. Others get a closer look.
    used = sheet.numbers if rows.all() else sheet.numbers[rows]
    spans = np.fmax.reduce(used) - np.fmin.reduce(used)
    is_plain = sheet.is_numeric & (spans > 0) & np.isfinite(spans)
    plain, others = {}, {}
    for name, j in candidates.items():
        if is_plain[j] and name not in as_text and not is_an_ids_name(name):
            plain[name] = j
            continue
        n_notes = len(sheet.notes)
        if name in as_text:
            column = categories(sheet, j, {})
        elif name not in wanted and _holds_codes(sheet, j):
            column = guessed_categories(sheet, j)
            sheet.notes.append(f"“{name}” was read as categories; keep= reads it as numbers.")
        else:
            column = typed(sheet, j, must_be_numbers=name in channels)
        if reason := _why_unusable(column := rows_of(column, rows), name in wanted):
            left_out[name] = reason
            del sheet.notes[n_notes:]  # nobody needs to know how it would have been read
        else:
            others[name] = column.array
    block = pd.DataFrame(used.T[list(plain.values())].T, columns=list(plain), copy=False)
    X = pd.concat([block, pd.DataFrame(others, block.index)], axis=1)
    if table.y is not None:
        left_out |= copies_of(table.y, X[[name for name in X if name not in wanted]])
    if not (names := [name for name in candidates if name not in left_out]):
        reasons = listing([f"{name!r} ({why})" for name, why in left_out.items()], 3)
        raise TableError(f"No column can be an input, unless keep= names it. It has {reasons}.")
    if names[0] not in wanted and _counts_the_rows(X[names[0]]):
        sheet.notes.append(f"“{names[0]}” is an input. If it only numbers the rows, exclude it.")
    return X[names], left_out


def _holds_codes(sheet: Sheet, j: int) -> bool:
    """Whether a column such as FarmID has a few whole numbers, whose order means nothing."""
    return is_an_ids_name(sheet.names[j]) and np.fmax.reduce(sheet.numbers[:, j] % 1) == 0


def _counts_the_rows(x: pd.Series) -> bool:
    return x.dtype == float and len(x) >= _LEAST_SERIAL and x.iloc[0] <= 1 == x.diff().median()


def _why_unusable(column: pd.Series, wanted: bool) -> str:
    distinct = column.nunique()
    if distinct == 0:
        return "it is empty"
    if wanted or (distinct > 1 and column.dtype == float):
        return ""
    if column.count() == distinct < len(column) / _RECURS:
        return "it is empty but for a few remarks"
    if distinct == 1:  # but a tick and an empty cell are two answers
        return "" if column.isna().sum() >= max(2, _UNTICKED * len(column)) else "it is constant"
    if is_dates(column.cat.categories):
        return "it holds dates or times"
    # Labels may be rare if some recur, as a trial's new lines stand beside its standard ones.
    are_rare = (
        distinct > max(len(column) / 2, _FEW_CATEGORIES) and column.value_counts().max() < _RECURS
    )
    if distinct > _MOST_CATEGORIES and column.count() >= 2 * distinct:
        return REPEATED_LABELS
    if distinct > _MOST_CATEGORIES or are_rare:
        return f"its {distinct:,} different texts are too many for categories"
    return ""
