"""Inputs that only restate the target, and would make any model look perfect."""

import numpy as np
import pandas as pd

from fslib.core.arrays import Floats
from fslib.tables.cells import last_digit

_ROWS_ASKED = 200  # in the quick search through all columns
_LEAST_VALUES = 10  # fewer levels, such as those of standards, could fit a curve by chance
_LEAST_ROWS_PER_CLASS = 10  # on average; with fewer, a column could match the classes by chance
_LEAST_FIT = 0.995  # a squared correlation, which coarse rounding may lower this far


def copies_of(y: pd.Series, X: pd.DataFrame) -> dict[str, str]:
    """Each such input, with the reason."""
    found = dict.fromkeys(_relabelled(y, X), "it is the target under other labels")
    if y.dtype == float:
        # A conversion keeps the order of the rows or reverses it, which few other columns do.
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
