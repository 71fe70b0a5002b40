"""The rows of a sheet that are no samples: units, comments, a second axis and summaries."""

import re
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from fslib.core.wording import listing
from fslib.tables.columns import words_in
from fslib.tables.errors import TableError
from fslib.tables.labels import is_word, shape_of
from fslib.tables.numbers import is_converted
from fslib.tables.sheet import Sheet, cell_text
from fslib.tables.summaries import MOST_CLOSING_ROWS, find_summaries
from fslib.tables.table import match_name
from fslib.tables.wavelengths import LEAST_IN_A_SERIES, wavelengths_in

KEPT_ROW = re.compile(r"(targets_|predict_|)(?:row ?|column)(\d+)", re.I)
_MOST_NOTES = 5
_LABELS_ASKED = 100


def samples_only(sheet: Sheet, keep: Sequence[str], prefix: str = "") -> Sheet:
    """The sheet without those rows, and with a note on each, unless ``keep`` names them.

    It names the rows of a second file with that file's ``prefix``, as in predict_row5.
    """
    named = (KEPT_ROW.fullmatch(name) for name in keep if not match_name(name, sheet.names))
    kept = [int(parts[2]) for parts in named if parts and parts[1].lower() == prefix]
    if absent := [number for number in kept if number not in sheet.body.index]:
        raise TableError(
            f"keep= names {sheet.line} {absent[0]}, which is empty or not in the table."
        )
    reasons: dict[int, str] = {}
    for find in (_repeated_headers, _text_rows, _second_axes, _summaries):
        numbers = sheet.body.index
        if found := {numbers[k]: why for k, why in find(sheet).items() if numbers[k] not in kept}:
            reasons |= found
            sheet = sheet.only_rows(~numbers.isin(found))
        if sheet.body.empty:
            raise TableError("It has a header but no rows.")
    gone, notes = sorted(reasons), sheet.notes
    for number in gone[:_MOST_NOTES]:
        notes.append(f"{sheet.line.capitalize()} {number} {reasons[number]}, and was left out.")
    if further := list(map(str, gone[_MOST_NOTES:])):
        notes.append(f"Further such {sheet.line}s were left out: {listing(further, 20)}.")
    if gone:
        option = f"keep={prefix}{sheet.line}{gone[0]}"
        notes.append(f"If such a {sheet.line} is a sample, name it as in {option}.")
    return sheet


def _repeated_headers(sheet: Sheet) -> dict[int, str]:
    named = [j for j, name in enumerate(sheet.names) if name]
    first = next((j for j in named if not sheet.is_numeric[j]), None)
    if first is None or not is_word(sheet.names[first]):
        return {}
    codes, texts, _, _ = sheet.cells(first)
    return {
        row: "repeats the header"
        for row in np.flatnonzero((texts == sheet.names[first])[codes]).tolist()
        if all(
            cell_text(cell) in (name, name.rpartition(" (")[0]) or not is_word(name)
            for cell, name in zip(sheet.body.iloc[row], sheet.names, strict=True)
        )
    }


def _text_rows(sheet: Sheet) -> dict[int, str]:
    """A row of units, comments, and the notes below the table."""
    is_number, n_rows = ~np.isnan(sheet.numbers), len(sheet.body)
    numeric = 2 * is_number.sum(axis=0) >= n_rows
    n_numbers = is_number.sum(axis=1)
    n_filled, n_strays = n_numbers.copy(), np.zeros(n_rows, dtype=int)
    for j in sheet.text_columns:
        codes, texts, values, _ = sheet.cells(j)
        n_filled += (np.isnan(values) & (texts != ""))[codes]
        if numeric[j]:  # words that also stand beside numbers, such as ND, are readings
            n_strays += (words_in(sheet, j) & (np.bincount(codes, n_numbers) == 0))[codes]
    an_id = shape_of(cell_text(sheet.body.iloc[n_numbers.argmax(), 0]))
    width, reasons, units = np.median(n_filled[:1000]), {}, list[list[str]]()
    doubtful = (n_numbers == 0) & (n_filled > 0) & (numeric.any() | (n_filled == 1))
    for row in np.flatnonzero(doubtful).tolist():
        cells = list(map(cell_text, sheet.body.iloc[row]))
        if "9" in an_id and shape_of(cells[0]) == an_id:
            continue
        if cells in units or (row == len(units) < 3 and 4 * n_strays[row] >= numeric.sum() > 0):
            reasons[row] = "holds units, or no numbers"
            units.append(cells)
        first = next(filter(None, cells), "")
        is_alone = n_filled[row] == 1 and (width > 2 or (n_strays[row] and len(sheet.names) > 1))
        if first.startswith("# ") or (is_alone and is_word(first)):
            reasons.setdefault(row, "is a comment, or has no values")
    # Notes are short, and have words where numbers belong or follow an empty row.
    short = (2 * n_filled <= max(width, 4)) & (n_filled < width)
    for last in range(n_rows - 1, max(n_rows - MOST_CLOSING_ROWS, n_rows // 2) - 1, -1):
        if not short[last] and (n_numbers[last] or not numeric.any()):
            break
        is_apart = last > 0 and sheet.body.index[last] - sheet.body.index[last - 1] > 1
        if n_strays[last] and not n_numbers[last] and (short[last] or _stands_out(sheet, last)):
            reasons.setdefault(last, "is a note")
        elif is_apart and _stands_out(sheet, last):
            reasons = dict.fromkeys(range(last, n_rows), "is a note") | reasons
    return reasons


def _second_axes(sheet: Sheet) -> dict[int, str]:
    """Rows below the wavelengths that give them again, as wavenumbers or pixels."""
    if abs(np.nansum(np.sign(np.diff(sheet.numbers[0])))) < len(sheet.names) / 2:
        return {}
    axis = wavelengths_in(sheet.names, sheet.decimal)
    if len(axis) < LEAST_IN_A_SERIES or len(sheet.body) < 2:
        return {}
    columns = [j for j, name in enumerate(sheet.names) if name in axis]
    positions = np.array(list(axis.values()))
    rows = [row for row in (0, 1, -1) if is_converted(sheet.numbers[row, columns], positions)]
    return {} if -1 in rows else dict.fromkeys(rows, "holds a second axis")


def _summaries(sheet: Sheet) -> dict[int, str]:
    found = find_summaries(
        sheet.numbers,
        cache(partial(_stands_out, sheet)),
        lambda row: cell_text(sheet.body.iloc[row, 0]),
    )
    return {row: f"holds the columns' {name}" for row, name in found.items()}


def _stands_out(sheet: Sheet, row: int) -> bool:
    """Whether a row lacks a label that the samples have, or its first is of another form."""
    samples = slice(1, max(min(len(sheet.body) - MOST_CLOSING_ROWS, _LABELS_ASKED), 3))
    if sheet.is_numeric[0]:
        first = sheet.numbers[:, 0]
        if np.isnan(first[row]) and (np.diff(first[samples]) == 1).all():
            return True
    for j in sheet.text_columns[:5]:
        codes, texts, values, _ = sheet.cells(j)
        text, usual = texts[codes[row]], texts[codes[samples]]
        if not text and all(usual) and (j == 0 or np.isnan(values[codes[samples]]).all()):
            return True
        if j == 0 and is_word(text) and (codes == codes[row]).sum() == 1:
            has_digits = all("9" in shape_of(other) for other in usual[-20:])
            if has_digits and "9" not in shape_of(text):
                return True
    return False
