"""The rows of a sheet that are no samples: repeated headers, units, notes and summaries."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from fslib.core.arrays import Bools, Floats
from fslib.core.scaling import is_far
from fslib.core.wording import listing
from fslib.tables.cells import is_word, last_digit, parse_number
from fslib.tables.columns import NO_READING
from fslib.tables.errors import TableError
from fslib.tables.identifiers import may_be_an_ids_name
from fslib.tables.sheet import Sheet, match_name, match_names
from fslib.tables.wavelengths import LEAST_IN_A_SERIES, wavelengths_in

KEPT_ROW = re.compile(r"(targets_|predict_|)(?:row ?|column)(\d+)", re.I)
_REMARK = re.compile(r"[#*] |(notes?|sources?|comments?)\b", re.I)
_OTHER_HEADER = "starts a second table, with other wavelengths or headings"
# Squared correlations with the header's axis: of a copy in other units, and of a rounded copy.
_EXACT_AXIS, _ROUNDED_AXIS = 0.99999, 0.99

_CLOSING_ROWS = 12  # at the table's end, where summaries and notes are expected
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
_UNLABELLED = 0.1  # a generous chance that a sample in the last row has an empty first cell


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

    # Each search sees only the rows that the earlier ones have left, and gives each find's reason.
    gone: dict[int, str] = {}
    for find in (_repeated_headers, _notes, _second_axes, _summaries):
        numbers = sheet.body.index
        if found := {numbers[k]: why for k, why in find(sheet).items() if numbers[k] not in kept}:
            sheet, gone = replace(sheet, body=sheet.body.drop(list(found))), gone | found
        if sheet.body.empty:
            raise TableError("It has a header but no rows.")

    for why in dict.fromkeys(gone[number] for number in sorted(gone)):
        first, *others = sorted(number for number in gone if gone[number] == why)
        said = f"{line.capitalize()} {first} {why}"
        if why == _OTHER_HEADER:
            raise TableError(f"{said}. Export both alike; or, for a sample, set {option}{first}.")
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
            # The other headings, such as wavelengths, must be the same numbers.
            ours, theirs = ([parse_number(t, ".") for t in each] for each in (names, texts))
            found[row] = "repeats the header" if ours == theirs else _OTHER_HEADER
    return found


def _notes(sheet: Sheet) -> dict[int, str]:
    """Rows of units, and plain notes. A sample with few answers, or with none, is neither."""
    is_number, is_filled = ~np.isnan(sheet.numbers), sheet.body.notna().to_numpy()
    n_numbers, n_filled = is_number.sum(axis=1), is_filled.sum(axis=1)
    numeric = np.flatnonzero(2 * is_number.sum(axis=0) > is_filled.sum(axis=0)).tolist()
    n_misplaced = np.zeros_like(n_numbers)  # words in the columns of numbers
    for cells in (sheet.cells(j) for j in numeric if not sheet.is_numeric[j]):
        # ND is a reading, and so is any word that also stands in a row of numbers.
        words = set(cells.texts[cells.is_word]) - set(cells.texts[cells.is_word & (n_numbers > 1)])
        n_misplaced += pd.Index(cells.texts).isin(w for w in words if not NO_READING.fullmatch(w))

    is_short = (n_filled <= max(len(sheet.names) / 2, 2)) & (n_filled < np.median(n_filled))
    is_unlike_a_sample = is_short | ((n_numbers == 0) & bool(numeric))
    found = dict.fromkeys(np.flatnonzero(n_filled == 0).tolist(), "has only excluded values")
    units: list[list[str]] = []
    for row in np.flatnonzero((n_numbers == 0) & is_unlike_a_sample).tolist():
        texts = sheet.row(row)
        # Units follow the header or other units, and recur where files were put end to end.
        if texts in units or (row == len(units) and 4 * n_misplaced[row] >= len(numeric) > 0):
            found[row] = "holds units, or no numbers"
            units.append(texts)
        elif is_short[row] and (n_misplaced[row] or _REMARK.match(texts[0])):
            found[row] = "is a note"
    # A result that was worked out beside the table, such as "slope, 0.8", is a note too.
    results = np.flatnonzero(is_short & (n_filled == 2) & (n_numbers * n_misplaced == 1)).tolist()
    return found | dict.fromkeys([*results, *_footer(sheet, is_unlike_a_sample)], "is a note")


def _footer(sheet: Sheet, is_unlike_a_sample: Bools) -> range:
    """The last few rows, if an empty row sets them apart and none of them is like a sample."""
    end, after_a_gap = len(sheet.body), np.flatnonzero(np.diff(sheet.body.index) > 1) + 1
    closing = after_a_gap[after_a_gap > end - _CLOSING_ROWS]
    return range(next((row for row in closing if is_unlike_a_sample[row:].all()), end), end)


def _second_axes(sheet: Sheet) -> dict[int, str]:
    """Rows that hold an axis and no spectrum.

    Right under the header, that is the same axis in other units. Further down, it is a header.
    """
    axis = wavelengths_in(sheet.names, sheet.decimal)
    if len(axis) < LEAST_IN_A_SERIES or len(sheet.body) < 2:
        return {}
    rows = sheet.numbers[:, [name in axis for name in sheet.names]]
    positions = np.array(list(axis.values()))
    with np.errstate(all="ignore"):  # wavenumbers are reciprocal wavelengths
        fit = np.fmax.reduce((1 - cdist([positions, 1 / positions], rows, "correlation")) ** 2)
    fit[np.ptp(rows, axis=1) == 0] = 0.0  # a flat row fits only by rounding
    is_an_axis = fit > _EXACT_AXIS
    # A spectrum on a sloping baseline may fit as well as a rounded axis, but lies among the others.
    is_an_axis[0] |= fit[0] > _ROUNDED_AXIS and is_far(rows.mean(axis=1))[0]
    if is_an_axis.mean() > 0.5:  # the samples themselves are straight lines
        return {}
    is_on_top = np.logical_and.accumulate(is_an_axis)
    is_known = is_on_top | (rows == positions).all(axis=1) | (rows == rows[0]).all(axis=1)
    found = np.flatnonzero(is_an_axis).tolist()
    return {row: "holds a second axis" if is_known[row] else _OTHER_HEADER for row in found}


def _summaries(sheet: Sheet) -> dict[int, str]:
    """Rows that summarise the others: by their label, or by holding exact sums or means."""
    # The evidence is a few columns of numbers, spread over the table. Nobody adds up ids.
    usable = np.isfinite(sheet.numbers[:_CLOSING_ROWS]).any(axis=0)
    columns = [j for j in np.flatnonzero(usable) if not may_be_an_ids_name(sheet.names[j])]
    numbers = sheet.numbers[:, columns[:: len(columns) // _MOST_COLUMNS + 1]]
    if len(numbers) < 3 or not columns:
        return {}
    return _labelled(sheet, numbers) | _computed(numbers, sheet.cells(0).texts)


def _labelled(sheet: Sheet, numbers: Floats) -> dict[int, str]:
    """The closing rows with a label such as Total, unless other rows share it as a category."""
    found = {}
    for row in reversed(range(1, len(numbers))[-_CLOSING_ROWS:]):
        j, label = next(((j, text) for j, text in enumerate(sheet.row(row)) if text), (0, ""))
        is_a_statistic = _PLAIN_LABEL.fullmatch(label) or _SHORT_LABEL.fullmatch(label)
        if not is_a_statistic or (sheet.cells(j).texts == label).sum() > 1:
            break
        found[row] = label
    # Short labels need a plain one beside them, or numbers at the edge of the samples' range.
    samples, closing = np.split(numbers, [len(numbers) - len(found)])
    is_inside = (np.fmin.reduce(samples) < closing) & (closing < np.fmax.reduce(samples))
    is_plain = any(map(_PLAIN_LABEL.fullmatch, found.values()))
    if (is_inside.mean(axis=1) > 0.5).all() and not is_plain:
        return {}
    return {row: f"is labelled “{label}”" for row, label in found.items()}


def _computed(numbers: Floats, labels: np.ndarray) -> dict[int, str]:
    """The rows that hold the sums or means of all samples above, or of those since the last one.

    The closing rows are tried, those with an empty label or one like "East total", and the first.
    """
    is_tried = np.array([not x or bool(_PLAIN_LABEL.fullmatch(x.split()[-1])) for x in labels])
    is_tried[max(len(numbers) - _CLOSING_ROWS, len(numbers) // 2) :] = True
    # Adding up this array's rows gives each column's sum, and its count of values.
    tally = np.stack([np.nan_to_num(numbers, posinf=0, neginf=0), np.isfinite(numbers)], axis=1)
    # Two running tallies of the samples above a row: since the last summary, and from the top.
    found, counted = {}, 0
    block = whole = np.zeros_like(tally[0])
    for row in np.flatnonzero(is_tried).tolist():
        added = tally[counted:row].sum(axis=0)
        block, whole, counted = block + added, whole + added, row
        odds = _UNLABELLED if row == len(labels) - 1 and labels[row] == "" else 1.0
        if name := _statistic(numbers, row, block, odds) or _statistic(numbers, row, whole, odds):
            found[row], block, counted = name, np.zeros_like(block), row + 1
    if not found and (name := _statistic(numbers, 0, tally[1:].sum(axis=0))):
        found[0] = name
    return {row: f"holds the columns' {name}" for row, name in found.items()}


def _statistic(numbers: Floats, row: int, tally: Floats, odds: float = 1.0) -> str:
    """Whether a row holds the tally's "sums", or their "means", to its last digit; or nothing.

    ``odds`` is below 1 if the row is unlike a sample in another way too.
    """
    values, (sums, counts) = numbers[row], tally
    filled = np.isfinite(values)
    rounding = last_digit(np.where(filled, values, 0)) / 2 + 1e-9 * np.abs(values)
    # Totals may stand beside rates, but a design's centre point has all its means but one.
    for name, exact, share in (("sums", sums, 0.5), ("means", sums / counts.clip(1), 1)):
        equal = filled & (counts > 1) & (np.abs(values - exact) <= rounding)
        if equal.any() and equal.sum() >= share * filled.sum():
            others = np.delete(numbers, row, axis=0)[:, equal]
            if odds * _chance_of_a_match(values[equal], rounding[equal], others) < _CHANCE[name]:
                return name
    return ""


def _chance_of_a_match(values: Floats, rounding: Floats, others: Floats) -> float:
    """Roughly how often a sample would come this close to all of these values."""
    distances = np.abs(others - values)
    # A value that other rows have too, such as a 0, proves little; nor does a coarsely rounded one.
    as_common = (distances <= rounding).mean(axis=0)
    as_coarse = rounding / np.maximum(np.nanmedian(distances, axis=0), rounding)
    return float(np.maximum(as_common, as_coarse).prod())
