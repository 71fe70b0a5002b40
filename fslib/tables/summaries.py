"""Rows that summarise the others: by their label, or because they hold exact sums or means."""

import re

import numpy as np
import pandas as pd

from fslib.core.arrays import Floats
from fslib.tables.cells import last_digit
from fslib.tables.identifiers import may_be_an_ids_name
from fslib.tables.sheet import Sheet

CLOSING_ROWS = 12  # at the table's end, where summaries and notes are expected
_MOST_COLUMNS = 16  # enough evidence, however wide the table is
_PLAIN_LABEL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|sum|summe|gesamt|mean|average|avg|mittel(wert)?|moyenne"
    r"|median|minimum|maximum|variance|st(d|andard)?\W*(dev|err)\w*)\W*",
    re.I,
)
# A sample may have such a label too: Max, or SD for South Dakota.
_SHORT_LABEL = re.compile(r"(min|max|count|n|s\.?d|std|sem?|cv|var|q[13]|[257][05]%)\W*", re.I)
# The highest chance of a coincidence at which a row is still left out. It is laxer for sums,
# which a sample seldom comes near at all.
_CHANCE = {"sums": 1e-2, "means": 1e-4}


def find_summaries(sheet: Sheet) -> dict[int, str]:
    """The position of each summary row, with what shows it to be one."""
    usable = np.isfinite(sheet.numbers[:CLOSING_ROWS]).any(axis=0)
    columns = [j for j in np.flatnonzero(usable) if not may_be_an_ids_name(sheet.names[j])]
    numbers = sheet.numbers[:, columns[:: len(columns) // _MOST_COLUMNS + 1]]
    if len(numbers) < 3 or not columns:
        return {}
    return _labelled(sheet, numbers) | _computed(
        numbers, pd.Series(sheet.cells(0).texts, dtype=str)
    )


def _labelled(sheet: Sheet, numbers: Floats) -> dict[int, str]:
    """The closing rows with a label such as Total, unless other rows share it as a category."""
    found = {}
    for row in reversed(range(len(numbers))[-CLOSING_ROWS:]):
        j, label = next(((j, text) for j, text in enumerate(sheet.row(row)) if text), (0, ""))
        is_a_statistic = _PLAIN_LABEL.fullmatch(label) or _SHORT_LABEL.fullmatch(label)
        if not is_a_statistic or (sheet.cells(j).texts == label).sum() > 1:
            break
        found[row] = label
    # Short labels need a plain one beside them, or numbers at the edge of the samples' range.
    samples, closing = np.split(numbers, [len(numbers) - len(found)])
    if not found or not len(samples):
        return {}
    is_inside = (np.fmin.reduce(samples) < closing) & (closing < np.fmax.reduce(samples))
    is_plain = any(map(_PLAIN_LABEL.fullmatch, found.values()))
    if (is_inside.mean(axis=1) > 0.5).all() and not is_plain:
        return {}
    return {row: f"is labelled “{label}”" for row, label in found.items()}


def _computed(numbers: Floats, labels: pd.Series) -> dict[int, str]:
    """The rows that hold the sums or means of all samples above, or of those since the last one.

    The closing rows are tried, those with an empty label or one like "East total", and the first.
    """
    is_tried = (labels == "") | labels.str.match(rf"(?i)(.* )?{_PLAIN_LABEL.pattern}$")
    is_tried.iloc[max(len(numbers) - CLOSING_ROWS, len(numbers) // 2) :] = True
    # Adding up this array's rows gives each column's sum, and its count of values.
    tally = np.stack([np.nan_to_num(numbers, posinf=0, neginf=0), np.isfinite(numbers)], axis=1)
    found, counted = {}, 0
    block = whole = np.zeros_like(tally[0])
    for row in np.flatnonzero(is_tried).tolist():
        added = tally[counted:row].sum(axis=0)
        block, whole, counted = block + added, whole + added, row
        if name := _statistic(numbers, row, *block) or _statistic(numbers, row, *whole):
            found[row], block, counted = name, np.zeros_like(block), row + 1
    if not found and (name := _statistic(numbers, 0, *tally[1:].sum(axis=0))):
        found[0] = name
    return {row: f"holds the columns' {name}" for row, name in found.items()}


def _statistic(numbers: Floats, row: int, sums: Floats, counts: Floats) -> str:
    """Whether a row holds these "sums", or their "means", to its last digit; or nothing."""
    values = numbers[row]
    filled = np.isfinite(values)
    rounding = last_digit(np.where(filled, values, 0)) / 2 + 1e-9 * np.abs(values)
    # Totals may stand beside rates, but a design's centre point has all its means but one.
    for name, exact, share in (("sums", sums, 0.5), ("means", sums / counts.clip(1), 1)):
        equal = filled & (counts > 1) & (np.abs(values - exact) <= rounding)
        if equal.any() and equal.sum() >= share * filled.sum():
            others = np.delete(numbers, row, axis=0)[:, equal]
            if _chance_of_a_match(values[equal], rounding[equal], others) < _CHANCE[name]:
                return name
    return ""


def _chance_of_a_match(values: Floats, rounding: Floats, others: Floats) -> float:
    """Roughly how often a sample would come this close to all of these values."""
    distances = np.abs(others - values)
    # A value that other rows have too, such as a 0, proves little; nor does a coarsely rounded one.
    as_common = (distances <= rounding).mean(axis=0)
    as_coarse = rounding / np.maximum(np.nanmedian(distances, axis=0), rounding)
    return float(np.maximum(as_common, as_coarse).prod())
