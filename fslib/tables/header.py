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
from fslib.tables.identifiers import is_an_ids_name
from fslib.tables.labels import is_word
from fslib.tables.numbers import is_number, parse_number
from fslib.tables.sheet import BLANKS, Sheet, cell_text

# The header and the separator must show in this many rows, or soon after this many cells.
HEAD_ROWS, _HEAD_CELLS, _ROWS_AFTER = 200, 1000, 20
_MOST_NOTES = 15  # rows between a note that is as wide as the table and the header
_COLUMNS_ASKED = 40
_MOST_REPLICATES = 3  # on average, among a saved index's labels
_MOST_REPEATED = 0.1  # the share of rows that may repeat the header
_IN_ORDER = 0.9  # the share of an axis's steps that go one way
_YEARS = 1800, 2100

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
        is_from_r = len(texts) == last and len(columns) >= max(last - 1, 3)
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
    if is_an_ids_name(sheet.names[0]) or (not sheet.names[0] and _has_row_labels(sheet)):
        return
    named = [j for j, name in enumerate(sheet.names) if name]
    names = [sheet.names[j] for j in named]
    holds_numbers = np.isfinite(sheet.numbers[:HEAD_ROWS]).mean(axis=0) > 0.5
    over_numbers = [j for j in named if holds_numbers[j]]
    if any(is_word(sheet.names[j]) and _is_unlike_its_column(sheet, j) for j in over_numbers):
        return
    if numeric := [j for j in over_numbers if is_number(sheet.names[j])]:
        numbers = np.array([parse_number(sheet.names[j], sheet.decimal) for j in numeric])
        is_a_sample = not _are_headings(numbers, sheet.numbers[:HEAD_ROWS, numeric])
    else:
        n_unlike = sum(_is_unlike_its_column(sheet, j) for j in named)
        is_a_sample = 2 * n_unlike <= len(named)
    if is_a_sample:
        row = sheet.header_row
        raise TableError(
            f"Row {row} ({listing(names, 3)}) looks like a sample. Set header_row=0 if there is no "
            f"header, or header_row={row} if those are the names."
        )


def _has_row_labels(sheet: Sheet) -> bool:
    """Whether an unnamed first column is a saved index, and no reading that starts with a gap."""
    labels = sheet.texts(0)[:HEAD_ROWS]
    has_decimals = (np.floor(sheet.cells(0).values) < sheet.cells(0).values).any()
    return all(labels) and _MOST_REPLICATES * len(set(labels)) >= len(labels) and not has_decimals


def _is_unlike_its_column(sheet: Sheet, j: int) -> bool:
    """A heading recurs only where files were put end to end, and is no S1 above S2 and S3."""
    name, texts = sheet.names[j], list(map(cell_text, sheet.body.iloc[:HEAD_ROWS, j]))
    forms = {re.sub(r"\d+", "0", text) for text in (name, *texts)}
    return len(forms) > 1 and texts.count(name) <= len(texts) * _MOST_REPEATED


def _are_headings(numbers: Floats, rows: Floats) -> bool:
    """Whether numbers above columns of numbers are an axis, such as years or wavelengths."""
    steps = np.diff(numbers)
    # Where two detectors overlap, an axis may step back.
    if max((steps > 0).sum(), (steps < 0).sum()) < _IN_ORDER * len(steps):
        return False
    are_years = ((numbers % 1 == 0) & (numbers >= _YEARS[0]) & (numbers <= _YEARS[1])).all()
    low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
    are_far = np.maximum(low - numbers, numbers - high) > high - low
    if len(numbers) < 3:  # any two numbers are in order, and evenly spaced
        return bool(
            len(numbers) == 2 and (are_years or numbers.tolist() == [0, 1] or are_far.all())
        )
    rows_follow = (np.sign(np.diff(rows)) == np.sign(steps)).mean() > _IN_ORDER
    are_even = np.allclose(steps, steps[0], rtol=0.01)
    return bool(are_years or are_far.all() or are_even or (len(steps) > 10 and not rows_follow))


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
