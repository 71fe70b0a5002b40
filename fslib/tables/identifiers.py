"""Recognising the columns that name or number the rows, and must never become inputs."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from fslib.core.arrays import Bools, Floats
from fslib.tables.columns import are_readings, is_dates
from fslib.tables.numbers import is_sorted
from fslib.tables.sheet import Sheet

LEAST_REPLICATED_SAMPLES = 10  # an id with fewer values names batches, not samples
_LEAST_ROWS = 8  # fewer could count upwards, or all differ, by chance
_UNITS = "sample|specimen|subject|subj|patient|participant|person|animal"
_RECORDS = "id|case|record|obs|observation|row|serial"
_NUMBER = r"id|names?|no\.?|nr\.?|num|number|code|#"
_ID_NAME = re.compile(
    rf"(?i:|u?u?id|unnamed: ?\d+|{_UNITS}|({_UNITS}|{_RECORDS})[ _.-]?({_NUMBER})"
    r"|.*[ _.-]id|id[ _.-].*)|.*[a-z](ID|Id)"
)
# These name measurements too: nitric oxide, a heat index, a case as against a control.
_VAGUE_NAME = re.compile(rf"{_RECORDS}|{_NUMBER}|idx|index|level_0|.id|.*[ _.-](no|nr)\.?", re.I)
_QUANTITY = re.compile(
    r"(?<![a-z])(?i:year|yr|jahr|ann[ée]e|a[ñn]o|rank(ing)?|rang|place|position|age|time|month|week"
    r"|day|date|hour|minute|dose|temp(erature)?|height|depth|length|distance|size"
    r"|jaar|rok|год|platz|puesto|rango|ранг|место|alter|edad|âge|возраст)s?(?![a-z])"
)


def has_an_ids_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name) or _VAGUE_NAME.fullmatch(name))


def could_count(numbers: Floats, spans: Floats) -> Bools:
    """A quick test of all columns, which each column that counts the rows passes."""
    top = numbers[:100]
    whole = ~(np.floor(top) < top).any(axis=0)
    ordered = np.sort(top, axis=0)
    differ = (np.diff(ordered, axis=0) == 0).sum(axis=0) <= 0.05 * len(top)
    steps = np.diff(top, axis=0)
    in_order = np.maximum((steps > 0).sum(axis=0), (steps < 0).sum(axis=0)) > 0.7 * len(top)
    return whole & differ & (in_order | (spans < 2 * len(numbers)))


def why_an_id(sheet: Sheet, j: int) -> str:
    """The reason to take a column for an id, or nothing. A name counts only if the values fit."""
    name, numbers = sheet.names[j], sheet.numbers[:, j]
    if name == "":
        return "it has no name, like a saved index"
    values = numbers[np.isfinite(numbers)]
    if not sheet.is_numeric[j]:
        codes, texts, _, _ = sheet.cells(j)
        n_filled = np.bincount(codes)[texts != ""].sum()
        if 2 * len(values) <= n_filled:
            return _why_text_is_an_id(name, texts[texts != ""], n_filled)
    n_values = len(np.unique(values))
    if (values % 1).any():  # plots such as 1.1 and 1.10
        is_a_grid = is_sorted(values // 1) or 2 * len(np.unique((values % 1).round(6))) <= n_values
        is_label = j == 0 and is_a_code(name) and len(sheet.cells(j).texts) == len(numbers)
        return "it is named like an id, and differs in every row" if is_label and is_a_grid else ""
    if is_a_code(name):
        # As text, since floats cannot tell long barcodes apart.
        return _why_text_is_an_id(name, sheet.cells(j).texts, len(values)) if len(values) else ""
    if n_values < 2:
        return ""
    steps, in_order, is_named = np.diff(values), is_sorted(values), has_an_ids_name(name)
    n_ones = max((steps == 1).sum(), (steps == -1).sum())
    if n_values < 0.95 * len(values):
        numbers_units = is_named and in_order and n_ones >= max(n_values / 2, _LEAST_ROWS)
        return "it numbers the samples" if numbers_units else ""
    # A sorted measurement with this many steps of 1 would have ties as well.
    counts = n_ones >= len(steps) / 2 or (in_order and n_ones >= max(6, len(steps) / 6))
    is_dense = (np.diff(np.sort(values)) == 1).mean() >= 0.8
    if is_named:
        is_serial = in_order or counts or is_dense or values.min() >= 10_000
        return "it numbers the samples" if is_serial else ""
    if len(values) < _LEAST_ROWS or is_a_quantity(name, values):
        return ""
    counts |= in_order and values.min() >= max(10_000, 10 * np.ptp(values))  # a part of a register
    is_a_rank = values.min() == 1 and j > 0
    return "it counts the rows" if counts or (is_dense and not is_a_rank) else ""


def _why_text_is_an_id(name: str, labels: np.ndarray, n_rows: int) -> str:
    # A few labels with many rows each, such as sites, are categories under any name.
    most_rows_each = 4 if is_a_code(name) else 1
    are_many = len(labels) >= min(LEAST_REPLICATED_SAMPLES, n_rows / most_rows_each)
    if are_many and len(labels) and has_an_ids_name(name):
        return "it is named like an id, and tells the samples apart"
    if len(labels) == n_rows >= _LEAST_ROWS and not is_dates(labels) and not are_readings(labels):
        return "its text differs in every row"
    return ""


def is_a_quantity(name: str, values: Floats) -> bool:
    """Whether whole numbers that step by 1 are years, ranks or the like, and so no serial."""
    return bool(_QUANTITY.search(name) or (values.min() >= 1700 and values.max() <= 2100))


def is_a_code(name: str) -> bool:
    """Whether whole numbers under this name are labels, even if they are no ids."""
    return bool(_ID_NAME.fullmatch(name))


def find_id(sheet: Sheet, taken: Collection[str | None]) -> str | None:
    """The column that names the samples: of several, one with a name that tells them apart."""
    found = {
        name: (len(sheet.cells(j).texts) < min(len(sheet.body), LEAST_REPLICATED_SAMPLES), not name)
        for j, name in enumerate(sheet.names)
        if name not in taken and (j < 2 or has_an_ids_name(name)) and why_an_id(sheet, j)
    }
    return min(found, key=found.__getitem__, default=None)


def sample_ids(sheet: Sheet, id_name: str | None) -> pd.Index:
    if id_name is None:
        return pd.Index(sheet.body.index, name=sheet.line)
    codes, texts, _, _ = sheet.cells(sheet.names.index(id_name))
    ids = texts[codes]
    ids[ids == ""] = [f"{sheet.line} {row}" for row in sheet.body.index[ids == ""]]
    return pd.Index(ids, name=id_name or "id")
