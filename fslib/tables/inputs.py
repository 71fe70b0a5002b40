"""Which columns of a sheet become inputs."""

import numpy as np
import pandas as pd

from fslib.core.arrays import Bools
from fslib.core.wording import listing
from fslib.tables.columns import categories, is_dates, typed
from fslib.tables.errors import TableError
from fslib.tables.identifiers import (
    could_count,
    has_an_ids_name,
    is_a_code,
    is_a_quantity,
    why_an_id,
)
from fslib.tables.numbers import is_converted
from fslib.tables.sheet import Sheet
from fslib.tables.table import Table

_MOST_CATEGORIES = 100
_ROWS_ASKED = 200  # in the quick search for copies of the target
_LEAST_ROWS_PER_CLASS = 10  # on average; with fewer, a column could match the classes by chance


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
    usual = sheet.is_numeric & (spans > 0) & np.isfinite(spans)
    counting = could_count(sheet.numbers, spans)
    plain = {
        name: j
        for name, j in candidates.items()
        if usual[j] and name not in as_text
        if name in wanted or not (counting[j] or has_an_ids_name(name))
    }
    others = {}
    for name, j in candidates.items():
        if name in plain:
            continue
        if name not in wanted and (reason := why_an_id(sheet, j)):
            left_out[name] = reason
            continue
        n_notes = len(sheet.notes)
        column = rows_of(_column(sheet, j, name in as_text, name in wanted, name in channels), rows)
        if reason := _why_unusable(column, name in wanted):
            left_out[name] = reason
            del sheet.notes[n_notes:]
        else:
            others[name] = column.array
    block = pd.DataFrame(used.T[list(plain.values())].T, columns=list(plain), copy=False)
    X = pd.concat([block, pd.DataFrame(others, block.index)], axis=1)
    if table.y is not None:
        left_out |= {name: why for name, why in _copies(X, table.y).items() if name not in wanted}
    if not (names := [name for name in candidates if name not in left_out]):
        reasons = listing([f"{name!r} ({why})" for name, why in left_out.items()], 3)
        raise TableError(f"No column can be an input, unless keep= names it. It has {reasons}.")
    return X[names], left_out


def _column(sheet: Sheet, j: int, as_text: bool, is_wanted: bool, is_channel: bool) -> pd.Series:
    name, numbers = sheet.names[j], sheet.numbers[:, j]
    if as_text:
        return categories(sheet, j)
    column = typed(sheet, j, must_be_numbers=is_channel)
    if column.dtype != float or is_wanted or (numbers % 1 > 0).any():
        return column
    if is_a_code(name) and column.nunique() > 2:
        sheet.notes.append(f"“{name}” was read as categories; keep= reads it as numbers.")
        return categories(sheet, j)
    steps = np.diff(numbers)
    rises = j < 2 and len(steps) >= 20 and (steps > 0).all() and np.ptp(steps) > 0
    if rises and not is_a_quantity(name, numbers):
        sheet.notes.append(f"“{name}” rises in every row. If it is a serial number, exclude it.")
    return column


def _why_unusable(column: pd.Series, wanted: bool) -> str:
    distinct = column.nunique()
    if distinct == 0:
        return "it is empty"
    if wanted:
        return ""
    if column.count() == distinct < len(column) / 4 and (distinct == 1 or column.dtype != float):
        return "it is empty but for a few remarks"
    if distinct == 1:  # but a tick and an empty cell are two answers
        return "" if column.isna().sum() >= max(2, len(column) / 20) else "it is constant"
    if column.dtype == float:
        return ""
    if is_dates(column.cat.categories):
        return "it holds dates or times"
    if distinct > min(_MOST_CATEGORIES, max(len(column) / 2, 8)):
        return f"its {distinct:,} different texts are too many for categories"
    return ""


def _copies(X: pd.DataFrame, y: pd.Series) -> dict[str, str]:
    """The inputs that are the target in other units, or its classes under other labels."""
    target = y.to_numpy() if y.dtype == float else y.cat.codes.to_numpy()
    some = np.arange(0, len(y), len(y) // _ROWS_ASKED + 1)
    some = some[np.argsort(target[some], kind="stable")]
    numbers = X.iloc[some].select_dtypes("number")
    values = numbers.to_numpy()
    found, n_classes = {}, len(pd.unique(target))
    if y.dtype == float and n_classes > 2:
        # A copy puts rows whose targets are far apart in the same order, or in the opposite one.
        half = len(some) // 2
        leaps = np.sign(values[half:] - values[: len(some) - half])
        leaps = leaps[target[some][half:] > target[some][: len(some) - half]]
        for name in numbers.columns[((leaps < 0).sum(axis=0) * (leaps > 0).sum(axis=0)) == 0]:
            x = X[name].to_numpy()
            is_a_schedule = len(np.unique(np.diff(np.sort(x)).round(9))) == 1  # years, or doses
            if (
                not is_a_schedule
                and is_converted(x[some], target[some])
                and is_converted(x, target)
            ):
                found[name] = "it is the target in other units"
    if 1 < n_classes <= min(len(y) / _LEAST_ROWS_PER_CLASS, 10 if y.dtype == float else np.inf):
        few = numbers.columns[(np.diff(values, axis=0) != 0).sum(axis=0) < n_classes]
        for name in [*few, *X.select_dtypes("category")]:
            codes, levels = pd.factorize(X[name], use_na_sentinel=False)
            if len(levels) == n_classes and (codes == pd.factorize(target)[0]).all():
                found.setdefault(name, "it is the target under other labels")
    return found
