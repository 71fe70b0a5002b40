"""Finding the row that names the columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any, TypeAlias

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.wording import listing
from fslib.tables.errors import TableError
from fslib.tables.identifiers import is_a_code
from fslib.tables.labels import is_gap, is_word, shape_of
from fslib.tables.numbers import is_number, parse_number
from fslib.tables.sheet import BLANKS, Sheet, cell_text

# The header and the separator must show in this many rows, or soon after this many cells.
HEAD_ROWS, _HEAD_CELLS, _ROWS_AFTER = 200, 1000, 20
_MOST_NOTES = 15  # rows between a note that is as wide as the table and the header
_COLUMNS_ASKED = 40

Row: TypeAlias = list[Any]


def head(rows: Iterable[Row], header_row: int | None = None) -> list[Row]:
    """Enough of the first rows to show the layout."""
    source = iter(rows)
    taken, n_filled = list(islice(source, header_row or 0)), 0
    for row in islice(source, HEAD_ROWS):
        taken.append(row)
        n_filled += len(row) - row.count("") - row.count(None)
        if n_filled > _HEAD_CELLS:
            return [*taken, *islice(source, _ROWS_AFTER)]
    return taken


def find_header(rows: Sequence[Row], header_row: int | None) -> tuple[int, list[str]]:
    """The number of rows above the samples, and the names in the last of them.

    The header is the first row that is as wide as most; narrower rows above it are titles.
    """
    if header_row is not None:
        if not 0 <= header_row <= len(rows):
            raise TableError(f"header_row={header_row} is not among the first {len(rows)} rows.")
        return header_row, list(map(cell_text, rows[header_row - 1])) if header_row else []
    filled = [[j for j, cell in enumerate(row) if _is_filled(cell)] for row in rows]
    spans = Counter[tuple[int, int]]()
    for columns in filter(None, filled):
        spans[columns[0], columns[-1]] += len(columns) ** 2
    if not spans:
        raise TableError("It is empty.")
    first, last = spans.most_common(1)[0][0]
    enough = max((last - first + 1) / 2, 1 if first == last else 2)
    for position, columns in enumerate(filled):
        texts = list(map(cell_text, rows[position]))
        if not columns or texts[columns[0]].startswith("# "):
            continue
        lacks_a_corner = columns == list(range(first + 1, last + 1))
        # R names the columns but not the row labels, so its header is one cell short.
        is_from_r = len(texts) == last and len(columns) == last > 2
        if (len(columns) >= enough and columns[-1] >= last) or lacks_a_corner or is_from_r:
            position = _below_notes(rows, filled, position)
            return position + 1, list(map(cell_text, rows[position]))
    raise TableError("No row names every column. Give its number with header_row=, or 0 for none.")


def _is_filled(cell: Any) -> bool:
    return bool(cell.strip(BLANKS)) if type(cell) is str else cell is not None


def _below_notes(rows: Sequence[Row], filled: list[list[int]], first: int) -> int:
    """A later row of names, if it is fuller than the first wide row or an empty row parts them."""
    used = [i for i in range(first, len(rows)) if filled[i]][:_MOST_NOTES]
    most_numbers = 0
    for i, below in pairwise(used[1:]):
        texts = [cell_text(rows[i][j]) for j in filled[i][:_COLUMNS_ASKED]]
        if not all(map(is_word, texts)):
            if 2 * (n_numbers := sum(map(is_number, texts))) > len(texts):
                break
            most_numbers = max(most_numbers, n_numbers)
            continue
        n_below = sum(is_number(cell_text(cell)) for cell in rows[below][:_COLUMNS_ASKED])
        is_apart = not all(filled[first:i]) and len(filled[i]) == len(filled[first])
        is_new = rows[i] != rows[first] and len(set(texts)) == len(texts)
        if is_new and n_below > most_numbers and (is_apart or len(filled[i]) > len(filled[first])):
            return i
    return first


def require_names(sheet: Sheet) -> None:
    """Refuse a header that looks like the rows below it."""
    if is_a_code(sheet.names[0]) if sheet.names[0] else _has_row_labels(sheet):
        return
    named = [j for j, name in enumerate(sheet.names) if name]
    named = sorted({*named[:5], *named[:: len(named) // _COLUMNS_ASKED + 1], *named[-5:]})
    top = sheet.body.iloc[:HEAD_ROWS, named].to_numpy(object)
    names = [sheet.names[j] for j in named]
    repeats = np.array([list(map(cell_text, cells[:5])) == names[:5] for cells in top])
    if repeats.mean() < 0.1 and not repeats[0]:  # as where files were put end to end
        top = top[~repeats]
    numbers, columns, n_alike, n_words = [], [], 0, 0
    for name, cells in zip(names, top.T, strict=True):
        texts = list(filter(None, map(cell_text, cells)))
        values = [parse_number(text, sheet.decimal or ".") for text in texts[:30]]
        column = np.array([value for value in values if value is not None])
        holds_numbers = 2 * len(column) > len(values)
        if is_number(name) and holds_numbers:
            numbers.append(parse_number(name, sheet.decimal or "."))
            columns.append(column)
        elif is_word(name) and holds_numbers and name not in texts:
            return
        elif not holds_numbers and not is_gap(name):
            shape = shape_of(name)
            n_words += 1
            n_alike += name in texts or ("9" in shape and set(map(shape_of, texts)) == {shape})
    if numbers:
        is_a_sample = not _are_headings(np.array(numbers), columns, n_words > 0 and not n_alike)
        axis = [parse_number(name, ".") for name in sheet.names if is_number(name)]
        counts = axis in (list(range(len(axis))), list(range(1, len(axis) + 1)))
        is_a_sample &= not counts or (len(axis) < 3 and n_alike > 0)
    else:
        is_a_sample = 2 * n_alike >= n_words > 0
    if is_a_sample:
        row = sheet.header_row
        raise TableError(
            f"Row {row} ({listing(names, 3)}) looks like a sample. Set header_row=0 if there is no "
            f"header, or header_row={row} if those are the names."
        )


def _has_row_labels(sheet: Sheet) -> bool:
    labels = sheet.body.iloc[:HEAD_ROWS, 0].map(cell_text)
    has_decimals = (np.floor(sheet.cells(0).values) < sheet.cells(0).values).any()
    return bool(labels.all() and 3 * labels.nunique() >= len(labels) and not has_decimals)


def _are_headings(numbers: Floats, columns: list[Floats], has_a_corner: bool) -> bool:
    """Whether numbers such as years or wavelengths stand in order, and apart from their columns.

    ``has_a_corner`` says that the row's other cells are unlike the labels below them.
    """
    steps, whole = np.diff(numbers), not (numbers % 1).any()
    if max((steps >= 0).sum(), (steps <= 0).sum()) < 0.9 * len(steps):
        return False
    rows = np.array([column[: min(map(len, columns))] for column in columns]).T
    if len(numbers) > 5 and np.ptp(steps) < 0.01 * np.abs(steps).min():
        return True
    low, high = np.array([(column.min(), column.max()) for column in columns]).T
    are_far = np.maximum(low - numbers, numbers - high) > high - low
    if len(numbers) > 10 and (np.sign(np.diff(rows)) == np.sign(steps)).mean() < 0.8:
        return bool(are_far.mean() > 0.5 or np.ptp(steps) <= 1.5 * np.abs(np.median(steps)))
    far = are_far.all()
    are_years = whole and numbers.min() >= 1800 and numbers.max() <= 2100
    are_rounder = whole and len(numbers) > 1 and steps[0] > 0 and ((rows % 1).any(axis=0)).all()
    if has_a_corner:
        return bool(steps.all() and (far or are_years or are_rounder))
    return bool(steps.all() and far and len(numbers) > 1 and len(rows) > 2)


def with_unique_names(sheet: Sheet) -> Sheet:
    """A first column without a name keeps none: it holds the rows' labels."""
    names = [re.sub(r"^Unnamed: ?0$", "", name) for name in sheet.names]
    unnamed = int(any(names))
    names[unnamed:] = [name or f"column {j + 1}" for j, name in enumerate(names) if j >= unnamed]
    counts, seen, renamed = Counter(names), Counter[str](), []
    for j, name in enumerate(names):
        seen[name] += 1
        # The bare name goes, so that no option picks one of the two unawares; a wavelength stays.
        if counts[name] > 1 and (seen[name] > 1 or not is_number(name)):
            while f"{name} ({seen[name]})" in counts:
                seen[name] += 1
            names[j] = f"{name} ({seen[name]})"
            renamed.append(names[j])
    if renamed:
        sheet.notes.append(f"Columns that share a name were numbered: {listing(renamed)}.")
    return replace(sheet, names=names)
