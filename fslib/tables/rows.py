"""The rows of a sheet that are no samples: repeated headers, units, notes and summaries."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from fslib.core.arrays import Bools
from fslib.core.scaling import is_far
from fslib.core.wording import listing
from fslib.tables.cells import is_word, parse_number
from fslib.tables.columns import NO_READING
from fslib.tables.errors import TableError
from fslib.tables.sheet import Sheet, match_name, match_names
from fslib.tables.summaries import CLOSING_ROWS, find_summaries
from fslib.tables.wavelengths import LEAST_IN_A_SERIES, wavelengths_in

KEPT_ROW = re.compile(r"(targets_|predict_|)(?:row ?|column)(\d+)", re.I)
_REMARK = re.compile(r"[#*] |(notes?|sources?|comments?)\b", re.I)
_OTHER_HEADER = "starts a second table, with other wavelengths or headings"
_MOST_UNIT_ROWS = 3
# Squared correlations with the header's axis: of a copy in other units, and of a rounded copy.
_EXACT_AXIS, _ROUNDED_AXIS = 0.99999, 0.99


def samples_only(sheet: Sheet, prefix: str) -> Sheet:
    """The sheet without its excluded columns and without those rows, with a note on the rows.

    ``keep`` may name rows, those of a second file with that file's ``prefix``, as in predict_row5.
    """
    # Excluded columns go first, so that they decide nothing. But one with a role does its job.
    unused = set(match_names(sheet.layout.exclude, sheet.names)) - set(sheet.roles.values())
    _require_one_table(sheet, unused)
    if len(used := [j for j, n in enumerate(sheet.names) if n not in unused]) < len(sheet.names):
        sheet = replace(sheet, names=[sheet.names[j] for j in used], body=sheet.body.iloc[:, used])
    named = (KEPT_ROW.fullmatch(n) for n in sheet.layout.keep if not match_name(n, sheet.names))
    kept = [int(parts[2]) for parts in named if parts and parts[1].lower() == prefix]
    line, option = sheet.line, f"keep={prefix}{sheet.line}"
    if absent := [number for number in kept if number not in sheet.body.index]:
        raise TableError(f"keep= names {line} {absent[0]}, which is empty or not in the table.")
    gone: dict[int, str] = {}
    for find in (_repeated_headers, _notes, _second_axes, find_summaries):
        numbers = sheet.body.index
        if found := {numbers[k]: why for k, why in find(sheet).items() if numbers[k] not in kept}:
            sheet, gone = replace(sheet, body=sheet.body.drop(list(found))), gone | found
        if sheet.body.empty:
            raise TableError("It has a header but no rows.")
    for why in dict.fromkeys(gone[number] for number in sorted(gone)):
        first, *others = sorted(number for number in gone if gone[number] == why)
        said = f"{line.capitalize()} {first} {why}"
        if why == _OTHER_HEADER:
            raise TableError(
                f"{said}. Export both alike, or set {option}{first} if it is a sample."
            )
        also = f" The same goes for {listing(list(map(str, others)))}." if others else ""
        sheet.notes.append(f"{said}, and was left out.{also}")
    if gone:
        sheet.notes.append(f"If such a {line} is a sample, name it as in {option}{min(gone)}.")
    return sheet


def _require_one_table(sheet: Sheet, unused: set[str]) -> None:
    """Refuse columns that an empty one parts, if the sides differ in length or share headings."""
    # The body's columns are still numbered as in the file.
    parts = np.split(range(len(sheet.names)), np.flatnonzero(np.diff(sheet.body.columns) > 1) + 1)
    sides = [[j for j in part if sheet.names[j] not in unused] for part in parts]
    for pair in pairwise(side for side in sides if len(side) > 1):
        ends = {sheet.body.iloc[:, side].last_valid_index() for side in pair}
        left, right = ({sheet.names[j].split(" (")[0] for j in side} for side in pair)
        names = [sheet.names[j] for j in pair[1]]
        if (len(ends) > 1 or left >= right) and not match_names(sheet.layout.keep, names):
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
    for row in np.flatnonzero(sheet.cells(first[0]).texts == names[first[0]]).tolist():
        texts = sheet.row(row)
        if all(texts[j] in (names[j], sheet.names[j]) for j in words):
            ours, theirs = ([parse_number(t, ".") for t in each] for each in (names, texts))
            found[row] = "repeats the header" if ours == theirs else _OTHER_HEADER
    return found


def _notes(sheet: Sheet) -> dict[int, str]:
    """Rows of units, and plain notes. A sample with few answers, or with none, is neither."""
    is_number, is_filled = ~np.isnan(sheet.numbers), sheet.body.notna().to_numpy()
    n_numbers, n_filled = is_number.sum(axis=1), is_filled.sum(axis=1)
    numeric = np.flatnonzero(2 * is_number.sum(axis=0) > is_filled.sum(axis=0)).tolist()
    n_misplaced = sum((_misplaced(sheet, j, n_numbers > 1) for j in numeric), 0 * n_numbers)
    is_short = (n_filled <= max(len(sheet.names) / 2, 2)) & (n_filled < np.median(n_filled))
    is_unlike_a_sample = is_short | ((n_numbers == 0) & bool(numeric))
    found = dict.fromkeys(np.flatnonzero(n_filled == 0).tolist(), "has only excluded values")
    units: list[list[str]] = []
    for row in np.flatnonzero((n_numbers == 0) & is_unlike_a_sample).tolist():
        texts = sheet.row(row)
        is_under_the_header = row == len(units) < _MOST_UNIT_ROWS
        if texts in units or (is_under_the_header and 4 * n_misplaced[row] >= len(numeric) > 0):
            found[row] = "holds units, or no numbers"
            units.append(texts)
        elif is_short[row] and (n_misplaced[row] or _REMARK.match(texts[0])):
            found[row] = "is a note"
    return found | dict.fromkeys(_footer(sheet, is_unlike_a_sample), "is a note")


def _misplaced(sheet: Sheet, j: int, has_numbers: Bools) -> Bools | bool:
    """The words in a column of numbers. ND is a reading, and so is any word beside numbers."""
    if sheet.is_numeric[j]:
        return False
    texts, _, _, is_word, _ = sheet.cells(j)
    words = set(texts[is_word]) - set(texts[is_word & has_numbers])
    return pd.Index(texts).isin([word for word in words if not NO_READING.fullmatch(word)])


def _footer(sheet: Sheet, is_unlike_a_sample: Bools) -> range:
    """The last few rows, if an empty row sets them apart and none of them is like a sample."""
    end, after_a_gap = len(sheet.body), np.flatnonzero(np.diff(sheet.body.index) > 1) + 1
    starts = (
        row for row in after_a_gap if row > end - CLOSING_ROWS and is_unlike_a_sample[row:].all()
    )
    return range(next(starts, end), end)


def _second_axes(sheet: Sheet) -> dict[int, str]:
    """Rows that hold an axis and no spectrum.

    Right under the header, that is the same axis in other units. Further down, it is a header.
    """
    axis = wavelengths_in(sheet.names, sheet.decimal)
    if len(axis) < LEAST_IN_A_SERIES or len(sheet.body) < 2:
        return {}
    rows = sheet.numbers[:, [name in axis for name in sheet.names]]
    positions = np.array(list(axis.values()))
    with np.errstate(divide="ignore"):  # wavenumbers are reciprocal wavelengths
        fit = np.fmax.reduce((1 - cdist([positions, 1 / positions], rows, "correlation")) ** 2)
    fit[np.ptp(rows, axis=1) == 0] = 0.0  # a flat row fits only by rounding
    is_an_axis = fit > _EXACT_AXIS
    # A spectrum on a sloping baseline may fit as well as a rounded axis, but lies among the others.
    is_an_axis[0] |= fit[0] > _ROUNDED_AXIS and is_far(rows.mean(axis=1))[0]
    if is_an_axis.mean() > 0.5:
        return {}
    found = {}
    for row in np.flatnonzero(is_an_axis).tolist():
        is_on_top = is_an_axis[:row].all()
        is_known = (rows[row] == positions).all() or (rows[row] == rows[0]).all()
        found[row] = "holds a second axis" if is_on_top or is_known else _OTHER_HEADER
    return found
