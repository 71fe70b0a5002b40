"""Which columns of a sheet become inputs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fslib.core.arrays import Floats
from fslib.core.wording import listing
from fslib.tables.cells import has_fractions, last_digit
from fslib.tables.columns import guessed_categories, is_dates, typed
from fslib.tables.errors import TableError
from fslib.tables.identifiers import is_an_ids_name
from fslib.tables.sheet import Sheet
from fslib.tables.table import REPEATED_LABELS, Table

_MOST_CATEGORIES = 100
_FEW_CATEGORIES = 8  # never too many, however short the table is
_RECURS = 4  # rows with one label; people and places share a name less often

_ROWS_ASKED = 200  # in the quick search through all columns
_LEAST_VALUES = 10  # fewer levels, such as those of standards, could fit a curve by chance
_LEAST_ROWS_PER_CLASS = 10  # on average; with fewer, a column could match the classes by chance
_LEAST_FIT = 0.995  # a squared correlation, which coarse rounding may lower this far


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
        if name not in wanted and is_an_ids_name(name) and not has_fractions(sheet.numbers[:, j]):
            others[name] = guessed_categories(sheet, j)  # the order of four FarmIDs means nothing
        elif not is_plain[j] or name in table.kept:
            others[name] = typed(sheet, j, must_be_numbers=name in channels)
    left_out |= {n: why for n, x in others.items() if (why := _why_unusable(x, n in wanted))}
    block = pd.DataFrame(sheet.numbers, sheet.body.index, sheet.names, copy=False)
    X = pd.concat([block.drop(columns=list(others)), pd.DataFrame(others, block.index)], axis=1)
    if table.y is not None:
        left_out |= _copies_of(table.y, X.drop(columns=[*left_out, *wanted], errors="ignore"))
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
        return "" if column.isna().sum() > 1 else "it is constant"
    if is_dates(column.cat.categories):
        return "it holds dates or times"
    # Labels may be rare if some recur, as a trial's new lines stand beside its standard ones.
    are_many = distinct > max(len(column) / 2, _FEW_CATEGORIES)
    if distinct > _MOST_CATEGORIES and column.count() >= 2 * distinct:
        return REPEATED_LABELS
    if distinct > _MOST_CATEGORIES or (are_many and column.value_counts().max() < _RECURS):
        return f"its {distinct:,} different texts are too many for categories"
    return ""


def _copies_of(y: pd.Series, X: pd.DataFrame) -> dict[str, str]:
    """The inputs that only restate the target, and would make any model look perfect."""
    found = dict.fromkeys(_relabelled(y, X), "it is the target under other labels")
    if y.dtype == float:
        # A conversion keeps the order of the rows or reverses it, which few other columns do.
        # So compare each row of the target's lower half with one of its upper half.
        some = np.argsort(y.to_numpy())[:: len(y) // _ROWS_ASKED + 1]
        numbers = X.iloc[some].select_dtypes("number")
        half = len(some) // 2
        rises = numbers.to_numpy()[len(some) - half :] - numbers.to_numpy()[:half]
        for name in numbers.columns[~((rises > 0).any(axis=0) & (rises < 0).any(axis=0))]:
            if _is_converted(X[name].to_numpy(), y.to_numpy()):
                found[name] = "it is the target in other units"
    return found


def _relabelled(y: pd.Series, X: pd.DataFrame) -> list[str]:
    """The columns that part the rows exactly as the target's classes do.

    One of the two must be text: between numbers, a dose may well decide a count.
    """
    classes, labels = pd.factorize(y)
    if not 1 < len(labels) <= len(y) / _LEAST_ROWS_PER_CLASS:
        return []
    columns = X.select_dtypes("category") if y.dtype == float else X
    return [name for name, x in columns.items() if (pd.factorize(x)[0] == classes).all()]


def _is_converted(x: Floats, y: Floats) -> bool:
    """Whether x is y in other units but for rounding: linear, reciprocal or logarithmic."""
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    for values in (np.sort(x), np.sort(y)):
        # Years and doses are set in even steps, and so are converted from nothing.
        if len(np.unique(values)) < _LEAST_VALUES or np.ptp(np.diff(values).round(9)) == 0:
            return False
    x_rounding, y_rounding = last_digit(x).min() / 2, last_digit(y).min() / 2
    same = np.positive  # f is done to the input and g to the target, to make them proportional
    for f, g in (same, same), (same, np.reciprocal), (same, np.log), (np.log, same):
        with np.errstate(all="ignore"):
            u, v = f(x), g(y)
            if not np.corrcoef(u, v)[0, 1] ** 2 > _LEAST_FIT:
                continue
        # How far the rounding of both, or single precision, can move each point off the line.
        slack = np.abs(f(x + x_rounding) - u) + np.abs(g(y + y_rounding) - v) * u.std() / v.std()
        slack += 1e-5 * np.ptp(u)
        line = np.polynomial.Polynomial.fit(v, u, 1, w=1 / slack)
        if (np.abs(u - line(v)) <= 1.5 * slack).all():  # the fitted line is a little off too
            return True
    return False
