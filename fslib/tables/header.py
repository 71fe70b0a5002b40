"""Finding the row that names the columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.wording import listing
from fslib.tables.cells import cell_text, is_blank, is_number, is_word, parse_number
from fslib.tables.errors import TableError
from fslib.tables.identifiers import is_an_ids_name
from fslib.tables.sheet import Sheet

# The header and the separator must show in this many rows, or soon after this many cells.
HEAD_ROWS, _HEAD_CELLS, _ROWS_AFTER = 200, 1000, 20
_MOST_NOTES = 15  # rows between a note that is as wide as the table and the header
_FEW = 4  # an instrument's notes may have this many rows with more than this many numbers
_MOST_REPEATED = 0.1  # the share of rows that may repeat the header
_IN_ORDER = 0.9  # the share of an axis's steps that go one way
_EVEN, _LONG = 0.01, 10  # an axis has equal steps but for rounding, or too many for chance


def head(rows: Iterable[list], header_row: int | None = None) -> list[list]:
    """Enough of the first rows to show the layout."""
    source = iter(rows)
    taken, n_filled = list(islice(source, header_row or 0)), 0
    for row in islice(source, HEAD_ROWS):
        taken.append(row)
        n_filled += len(row) - row.count("") - row.count(None)
        if n_filled > _HEAD_CELLS:
            return [*taken, *islice(source, _ROWS_AFTER)]
    return taken


def find_header(rows: Sequence[list], header_row: int | None) -> tuple[int, list[str]]:
    """The number of rows above the samples, and the names in the last of them.

    The header is the first row that is as wide as most; narrower rows above it are titles.
    """
    if header_row is not None:
        if not 0 <= header_row <= len(rows):
            raise TableError(f"header_row={header_row} is not among the first {len(rows)} rows.")
        return header_row, list(map(cell_text, rows[header_row - 1])) if header_row else []
    filled = [[j for j, cell in enumerate(row) if not is_blank(cell)] for row in rows]
    # The table spans the columns that the most and the fullest rows do.
    spans = Counter[tuple[int, int]]()
    for columns in filter(None, filled):
        spans[columns[0], columns[-1]] += len(columns) ** 2
    if not spans:
        raise TableError("It is empty.")
    first, last = spans.most_common(1)[0][0]
    wide = [k for k, row in enumerate(rows) if filled[k] and _is_wide(row, filled[k], first, last)]
    if not wide:
        raise TableError("No row names every column. Give its number with header_row=, or 0.")
    # A note may be wide too. So among the rows above the first sample, which has a number or a gap,
    # take the fullest (an empty corner does not count), or else one that follows an empty row.
    texts = ([cell_text(rows[k][j]) for j in filled[k]] for k in wide[1:_MOST_NOTES])
    n_wordy = next((n for n, row in enumerate(texts, 1) if not all(map(is_word, row))), 1)
    best = max(wide[:n_wordy], key=lambda k: (len({first, *filled[k]}), k and not filled[k - 1]))
    if sum(sum(map(is_number, map(cell_text, row))) > _FEW for row in rows[:best]) > _FEW:
        advice = f"Export both alike, or set header_row={best + 1} to skip the rows above it."
        raise TableError(f"Row {best + 1} starts a second, wider table. {advice}")
    return best + 1, list(map(cell_text, rows[best]))


def _is_wide(row: list, filled: list[int], first: int, last: int) -> bool:
    """Whether a row could name the columns from ``first`` to ``last``."""
    is_half_full = 2 * len(filled) >= last - first + 1 and filled[-1] >= last
    # R names the columns but not the row labels, so its header is one cell short.
    is_from_r = len(row) == last and len(filled) >= max(last - 1, 3)
    return (is_half_full or is_from_r) and not str(row[filled[0]]).startswith("# ")


def require_names(sheet: Sheet) -> None:
    """Refuse a header that looks like the rows below it."""
    names, top = sheet.names, sheet.numbers[:HEAD_ROWS]
    named = [j for j, name in enumerate(names) if name]
    over_numbers = [j for j in named if np.isfinite(top[:, j]).mean() > 0.5]
    if any(is_word(names[j]) and _is_unlike_its_column(sheet, j) for j in over_numbers):
        return
    if numeric := [j for j in over_numbers if is_number(names[j])]:
        numbers = np.array([parse_number(names[j], sheet.decimal) for j in numeric])
        are_names = is_an_ids_name(names[0]) or _are_headings(numbers, top[:, numeric])
    else:
        are_names = 2 * sum(_is_unlike_its_column(sheet, j) for j in named) > len(named)
    if not are_names:
        raise TableError(
            f"Row {sheet.header_row} ({listing(names, 3)}) looks like a sample. Set header_row=0 "
            f"if there is no header, or header_row={sheet.header_row} if those are the names."
        )


def _is_unlike_its_column(sheet: Sheet, j: int) -> bool:
    """A heading recurs only where files were put end to end, and is no S1 above S2 and S3."""
    name, texts = sheet.names[j], list(map(cell_text, sheet.body.iloc[:HEAD_ROWS, j]))
    forms = {re.sub(r"\d+", "0", text) for text in (name, *texts)}
    return len(forms) > 1 and texts.count(name) <= len(texts) * _MOST_REPEATED


def _are_headings(numbers: Floats, rows: Floats) -> bool:
    """Whether numbers above columns of numbers are an axis, such as years or wavelengths."""
    steps = np.diff(numbers)
    # Where two detectors overlap, an axis may step back.
    if not len(steps) or max((steps > 0).mean(), (steps < 0).mean()) < _IN_ORDER:
        return False
    # Sorted numbers could still be a sample, unless they lie far from their columns' values, rise
    # in even steps, or are many and in an order that the rows below do not share.
    low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
    are_far = np.maximum(low - numbers, numbers - high) > high - low
    rows_follow = (np.sign(np.diff(rows)) == np.sign(steps)).mean() > _IN_ORDER
    are_even = len(steps) > 1 and np.allclose(steps, steps[0], rtol=_EVEN)
    return bool(are_far.all() or are_even or (len(steps) > _LONG and not rows_follow))


def with_unique_names(sheet: Sheet) -> Sheet:
    """A first column without a name keeps none: it holds the rows' labels."""
    names = [name or f"column {j + 1}" for j, name in enumerate(sheet.names)]
    if any(sheet.names) and sheet.names[0] in ("", "Unnamed: 0"):
        names[0] = ""
    counts, seen = Counter(names), Counter[str]()
    for j, name in enumerate(names):
        # The bare name goes, so that no option picks one of the two unawares; a wavelength stays.
        seen[name] += 1
        if counts[name] > 1 and (seen[name] > 1 or not is_number(name)):
            while f"{name} ({seen[name]})" in counts:
                seen[name] += 1
            names[j] = f"{name} ({seen[name]})"
    if shared := [name for name in counts if counts[name] > 1]:
        sheet.notes.append(f"Columns that share a name were numbered: {listing(shared)}.")
    return replace(sheet, names=names, headings=names)
