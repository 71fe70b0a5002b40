"""The rows of a sheet that are no samples: repeated headers, units, notes and summaries."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import pairwise

import numpy as np

from fslib.core.arrays import Bools, Ints
from fslib.core.scaling import is_far
from fslib.core.wording import listing
from fslib.tables.cells import is_word, parse_number
from fslib.tables.columns import NO_READING, words_in
from fslib.tables.errors import TableError
from fslib.tables.sheet import Sheet, match_name
from fslib.tables.summaries import CLOSING_ROWS, find_summaries
from fslib.tables.wavelengths import LEAST_IN_A_SERIES, wavelengths_in

KEPT_ROW = re.compile(r"(targets_|predict_|)(?:row ?|column)(\d+)", re.I)
_REMARK = re.compile(r"[#*] |(notes?|sources?|comments?)\b", re.I)
_OTHER_HEADER = "starts a second table, with other wavelengths or headings"
_MOST_UNIT_ROWS = 3
_MOST_TOLD = 5  # rows that each get a sentence
# Squared correlations with the header's axis: of a copy in other units, and of a rounded copy.
_EXACT_AXIS, _ROUNDED_AXIS = 0.99999, 0.99


def samples_only(sheet: Sheet, unused: Set[str], keep: Sequence[str], prefix: str) -> Sheet:
    """The sheet without the ``unused`` columns and without those rows, with a note on each row.

    ``keep`` may name rows, those of a second file with that file's ``prefix``, as in predict_row5.
    """
    _require_one_table(sheet, unused, keep)
    if len(used := [j for j, n in enumerate(sheet.names) if n not in unused]) < len(sheet.names):
        sheet = replace(sheet, names=[sheet.names[j] for j in used], body=sheet.body.iloc[:, used])
    named = (KEPT_ROW.fullmatch(name) for name in keep if not match_name(name, sheet.names))
    kept = [int(parts[2]) for parts in named if parts and parts[1].lower() == prefix]
    line, option = sheet.line, f"keep={prefix}{sheet.line}"
    if absent := [number for number in kept if number not in sheet.body.index]:
        raise TableError(f"keep= names {line} {absent[0]}, which is empty or not in the table.")
    reasons: dict[int, str] = {}
    for find in (_repeated_headers, _notes, _second_axes, find_summaries):
        numbers = sheet.body.index
        if found := {numbers[k]: why for k, why in find(sheet).items() if numbers[k] not in kept}:
            reasons |= found
            sheet = replace(sheet, body=sheet.body.drop(list(found)))
        if sheet.body.empty:
            raise TableError("It has a header but no rows.")
    gone = sorted(reasons)
    if headers := [number for number in gone if reasons[number] == _OTHER_HEADER]:
        raise TableError(
            f"{line.capitalize()} {headers[0]} {_OTHER_HEADER}. Export both alike, or set "
            f"{option}{headers[0]} if it is a sample."
        )
    for number in gone[:_MOST_TOLD]:
        sheet.notes.append(f"{line.capitalize()} {number} {reasons[number]}, and was left out.")
    if further := list(map(str, gone[_MOST_TOLD:])):
        sheet.notes.append(f"Further such {line}s were left out: {listing(further, 20)}.")
    if gone:
        sheet.notes.append(f"If such a {line} is a sample, name it as in {option}{gone[0]}.")
    return sheet


def _require_one_table(sheet: Sheet, unused: Set[str], keep: Sequence[str]) -> None:
    """Refuse columns that an empty one parts, if the sides differ in length or share headings."""
    # The body's columns are still numbered as in the file.
    parts = np.split(range(len(sheet.names)), np.flatnonzero(np.diff(sheet.body.columns) > 1) + 1)
    sides = [[j for j in part if sheet.names[j] not in unused] for part in parts]
    for pair in pairwise(side for side in sides if len(side) > 1):
        ends = {sheet.body.iloc[:, side].last_valid_index() for side in pair}
        left, right = ({sheet.names[j].split(" (")[0] for j in side} for side in pair)
        names = [sheet.names[j] for j in pair[1]]
        if (len(ends) > 1 or left >= right) and not any(match_name(n, names) for n in keep):
            raise TableError(
                f"It seems to hold two tables side by side; the second has {listing(names)}. Name "
                f"one table's columns in exclude=, or set keep={names[0]} if they share their rows."
            )


def _repeated_headers(sheet: Sheet) -> dict[int, str]:
    """Rows with the header's words, as where files were put end to end."""
    words = [j for j, name in enumerate(sheet.names) if is_word(name)]
    if not (first := [j for j in words if not sheet.is_numeric[j]][:1]):
        return {}
    names = [re.sub(r" \(\d+\)$", "", name) for name in sheet.names]  # before they were numbered
    found = {}
    for row in np.flatnonzero(sheet.texts(first[0]) == names[first[0]]).tolist():
        texts = sheet.row(row)
        if all(texts[j] in (names[j], sheet.names[j]) for j in words):
            ours, theirs = ([parse_number(t, ".") for t in each] for each in (names, texts))
            found[row] = "repeats the header" if ours == theirs else _OTHER_HEADER
    return found


def _notes(sheet: Sheet) -> dict[int, str]:
    """Rows of units, and plain notes. A sample with few answers, or with none, is neither."""
    n_numbers, n_filled, n_misplaced, n_numeric = _counts(sheet)
    is_short = (n_filled <= max(len(sheet.names) / 2, 2)) & (n_filled < np.median(n_filled))
    is_wordy = (n_numbers == 0) & (n_numeric > 0)
    found = dict.fromkeys(np.flatnonzero(n_filled == 0).tolist(), "has only excluded values")
    units: list[list[str]] = []
    for row in np.flatnonzero((n_numbers == 0) & (is_short | is_wordy)).tolist():
        texts = sheet.row(row)
        is_under_the_header = row == len(units) < _MOST_UNIT_ROWS
        if texts in units or (is_under_the_header and 4 * n_misplaced[row] >= n_numeric > 0):
            found[row] = "holds units, or no numbers"
            units.append(texts)
        elif is_short[row] and (n_misplaced[row] or _REMARK.match(texts[0])):
            found[row] = "is a note"
    labelled_values = np.flatnonzero(is_short & (n_filled == 2) & (n_numbers * n_misplaced == 1))
    notes = [*labelled_values.tolist(), *_footer(sheet, is_short | is_wordy)]
    return found | dict.fromkeys(notes, "is a note")


def _counts(sheet: Sheet) -> tuple[Ints, Ints, Ints, int]:
    """For each row, its numbers, its filled cells and its words in columns of numbers.

    The last value is the count of such columns.
    """
    is_number = ~np.isnan(sheet.numbers)
    is_filled, n_numbers = sheet.body.notna().to_numpy(copy=True), is_number.sum(axis=1)
    for j in np.flatnonzero(~sheet.is_numeric).tolist():
        is_filled[:, j] = (sheet.cells(j).texts != "")[sheet.cells(j).codes]
    holds_numbers = 2 * is_number.sum(axis=0) > is_filled.sum(axis=0)
    n_misplaced = np.zeros_like(n_numbers)
    for j in np.flatnonzero(holds_numbers & ~sheet.is_numeric).tolist():
        codes, texts, _, _ = sheet.cells(j)
        # ND is a reading, and so is any word that also stands in a row of numbers.
        words = words_in(sheet, j) & (np.bincount(codes, n_numbers > 1) == 0)
        words[words] = [not NO_READING.fullmatch(text) for text in texts[words]]
        n_misplaced += words[codes]
    return n_numbers, is_filled.sum(axis=1), n_misplaced, holds_numbers.sum()


def _footer(sheet: Sheet, is_unlike_a_sample: Bools) -> range:
    """The last few rows, if an empty row sets them apart and none of them is like a sample."""
    end = start = len(sheet.body)
    for row in range(end - 1, max(end - CLOSING_ROWS, 0), -1):
        if not is_unlike_a_sample[row]:
            break
        if sheet.body.index[row] > sheet.body.index[row - 1] + 1:
            start = row
    return range(start, end)


def _second_axes(sheet: Sheet) -> dict[int, str]:
    """Rows that hold an axis and no spectrum.

    Right under the header, that is the same axis in other units. Further down, it is a header.
    """
    axis = wavelengths_in(sheet.names, sheet.decimal)
    if len(axis) < LEAST_IN_A_SERIES or len(sheet.body) < 2:
        return {}
    rows = sheet.numbers[:, [name in axis for name in sheet.names]]
    positions = np.array(list(axis.values()))
    with np.errstate(all="ignore"):  # a row with a gap, or a flat one, is no axis
        levels = rows.mean(axis=1)
        both = np.array([positions, 1 / positions])  # wavenumbers are reciprocal wavelengths
        both = (both.T - both.mean(axis=1)) / both.std(axis=1)
        fit = np.fmax.reduce((rows @ both) ** 2, axis=1) / len(axis) ** 2 / rows.var(axis=1)
    fit[np.ptp(rows, axis=1) == 0] = 0.0  # or else it is rounding over nothing
    is_an_axis = fit > _EXACT_AXIS
    # A spectrum on a sloping baseline may fit as well as a rounded axis, but lies among the others.
    is_an_axis[0] |= fit[0] > _ROUNDED_AXIS and is_far(levels)[0]
    if is_an_axis.mean() > 0.5:
        return {}
    found = {}
    for row in np.flatnonzero(is_an_axis).tolist():
        is_on_top = is_an_axis[:row].all()
        is_known = (rows[row] == positions).all() or (rows[row] == rows[0]).all()
        found[row] = "holds a second axis" if is_on_top or is_known else _OTHER_HEADER
    return found
