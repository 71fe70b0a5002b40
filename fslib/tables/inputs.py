"""Which columns of a sheet become inputs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fslib.core.wording import listing
from fslib.tables.columns import guessed_categories, is_dates, typed
from fslib.tables.copies import copies_of
from fslib.tables.errors import TableError
from fslib.tables.identifiers import is_an_ids_name
from fslib.tables.sheet import Sheet
from fslib.tables.table import REPEATED_LABELS, Table

_MOST_CATEGORIES = 100
_FEW_CATEGORIES = 8  # never too many, however short the table is
_RECURS = 4  # rows with one label; people and places share a name less often
_UNTICKED = 0.05  # the least share of empty cells that is an answer, and no oversight


def with_inputs(table: Table, sheet: Sheet) -> Table:
    """The table with the columns that have no role as inputs, but for those that cannot be one."""
    left_out = dict(table.left_out)
    candidates = {name: j for j, name in enumerate(sheet.names) if name not in left_out}
    are_spectra = len(table.wavelengths) > len(candidates) / 2
    channels = set(table.wavelengths if are_spectra else ()) - set(table.kept)
    wanted = {*table.kept, *channels}
    # Most columns are plain measurements, and stay in one block. Others get a closer look.
    spans = np.fmax.reduce(sheet.numbers) - np.fmin.reduce(sheet.numbers)
    is_plain = sheet.is_numeric & (spans > 0) & np.isfinite(spans)
    others = {}
    for name, j in candidates.items():
        if name not in wanted and is_an_ids_name(name) and np.nansum(sheet.numbers[:, j] % 1) == 0:
            others[name] = guessed_categories(sheet, j)  # the order of four FarmIDs means nothing
        elif not is_plain[j] or name in table.kept:
            others[name] = typed(sheet, j, must_be_numbers=name in channels)
    left_out |= {n: why for n, x in others.items() if (why := _why_unusable(x, n in wanted))}
    block = pd.DataFrame(sheet.numbers, sheet.body.index, sheet.names, copy=False)
    X = pd.concat([block.drop(columns=list(others)), pd.DataFrame(others, block.index)], axis=1)
    if table.y is not None:
        left_out |= copies_of(table.y, X.drop(columns=[*left_out, *wanted], errors="ignore"))
    if not (names := [name for name in candidates if name not in left_out]):
        reasons = listing([f"{name!r} ({why})" for name, why in left_out.items()], 3)
        raise TableError(f"No column can be an input, unless keep= names it. It has {reasons}.")
    return replace(table, X=X[names].set_axis(table.X.index), left_out=left_out)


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
    are_many = distinct > max(len(column) / 2, _FEW_CATEGORIES)
    if distinct > _MOST_CATEGORIES and column.count() >= 2 * distinct:
        return REPEATED_LABELS
    if distinct > _MOST_CATEGORIES or (are_many and column.value_counts().max() < _RECURS):
        return f"its {distinct:,} different texts are too many for categories"
    return ""
