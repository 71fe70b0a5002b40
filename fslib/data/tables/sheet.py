"""A sheet of cells under a header, whichever kind of file it came from."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fslib.data.tables.errors import TableError

# The header and the separator must show in this many rows, or soon after this many cells.
HEAD_ROWS, _HEAD_CELLS, _ROWS_AFTER = 200, 1000, 20

Row: TypeAlias = list[Any]


@dataclass(frozen=True)
class Sheet:
    """``body`` has a column for each of ``names``, and the file's row numbers as its index."""

    names: list[str]
    body: pd.DataFrame
    decimal: str | None = "."
    notes: list[str] = field(default_factory=list)
    line: str = "row"  # what a sample is in the file
    tidied: dict[int, Any] = field(default_factory=dict, init=False)  # a cache, by column

    def transposed(self) -> "Sheet":
        """For a file with a sample in each column, and the variables' names in the first."""
        samples = self.body.iloc[:, 1:].T.set_axis(range(2, len(self.names) + 1))
        samples = samples.set_axis(range(1, len(self.body) + 1), axis=1)
        ids = pd.Series(self.names[1:], samples.index, name=0)
        names = ["sample", *map(cell_text, self.body.iloc[:, 0])]
        return replace(self, names=names, body=pd.concat([ids, samples], axis=1), line="column")


def cell_text(cell: Any) -> str:
    """A cell as tidy text: no padding, 7 rather than 7.0, and nothing for a missing value."""
    if type(cell) is str and cell.isprintable() and " " not in cell:
        return cell
    if isinstance(cell, float | np.floating) and cell.is_integer() and abs(float(cell)) < 1e16:
        return str(int(cell))
    if not isinstance(cell, str) and pd.isna(cell) is True:
        return ""
    return " ".join(re.sub("[\ufeff\u200b\x1a]", "", str(cell)).split())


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
    filled = [
        [j for j, cell in enumerate(row) if type(cell) is float or cell_text(cell)] for row in rows
    ]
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
            return position + 1, texts
    raise TableError("No row names every column. Give its number with header_row=, or 0 for none.")


def make_sheet(names: list[str], body: pd.DataFrame, above: int, decimal: str | None) -> Sheet:
    """Number the rows as the file does, and drop the empty rows and the empty, unnamed columns."""
    width = max(len(names), body.shape[1])
    body = body.reindex(columns=range(width)).set_axis(range(above + 1, above + len(body) + 1))
    names = names + [""] * (width - len(names))
    filled = body.notna().to_numpy(copy=True)
    for j in np.flatnonzero([dtype.kind not in "fiub" for dtype in body.dtypes]):
        filled[:, j] &= [str(cell).strip("\x1a\xa0 \t") != "" for cell in body[j].tolist()]
    used = np.flatnonzero(filled.any(axis=0) | np.array(names, dtype=bool))
    notes = [f"The header is row {above}; the rows above it were skipped."] if above > 1 else []
    if not (rows := filled.any(axis=1)).all() or len(used) < width:
        body = body.iloc[rows, used]
    return Sheet([names[j] for j in used], body, decimal, notes)


def from_frame(frame: pd.DataFrame) -> Sheet:
    """A DataFrame's own labels, if it has any, become a first column without a name."""
    names = [cell_text(name) for name in frame.columns]
    body = frame.set_axis(range(len(names)), axis=1)
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name:
        names = ["", *names]
        body = body.set_axis(range(1, len(names)), axis=1).reset_index(drop=True)
        body = pd.concat([pd.Series(list(frame.index), name=0), body], axis=1)
    return make_sheet(names, body, 0, ".")
