"""A sheet of cells under a header, whichever kind of file it came from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.wording import listing
from fslib.tables.cells import are_lists, cell_text, decimal_mark, parse_number, unclear_cells
from fslib.tables.errors import TableError

BLANKS = " \t\n\x1a\xa0\u200b\ufeff"
_CORNER = 50  # the first rows and columns, which show how numbers are written


class Cells(NamedTuple):
    """A column as each row's code and each code's text, so that a repeated cell is read once."""

    codes: Ints
    texts: np.ndarray
    values: Floats  # NaN where the text is no number
    unclear: Bools  # such as 1,234


@dataclass(frozen=True)
class Sheet:
    """``body`` has a column for each of ``names``, and the file's row numbers as its index."""

    names: list[str]
    body: pd.DataFrame
    decimal: str | None = "."
    notes: list[str] = field(default_factory=list)  # each guess adds its own
    header_row: int = 0  # in the file; 0 if the names have no row
    line: str = "row"  # what a sample is in the file
    missing: Sequence[str] = ()  # the user's codes for a gap
    decimal_is_given: bool = False
    file: str = ""  # its name, for messages
    _cells: dict[int, Cells] = field(default_factory=dict, init=False)

    def cells(self, j: int) -> Cells:
        if j not in self._cells:
            self._cells[j] = self._read_cells(self.body.iloc[:, j])
        return self._cells[j]

    def texts(self, j: int) -> np.ndarray:
        """The text of column j in each row."""
        return self.cells(j).texts[self.cells(j).codes]

    def row(self, position: int) -> list[str]:
        return list(map(cell_text, self.body.iloc[position]))

    def _read_cells(self, column: pd.Series) -> Cells:
        try:
            codes, distinct = pd.factorize(column, use_na_sentinel=False)
        except TypeError:  # a DataFrame may hold lists
            codes, distinct = pd.factorize(column.map(cell_text))
        cells = distinct.tolist()
        texts = np.array(list(map(cell_text, cells)), dtype=object)
        values = np.array([cell if isinstance(cell, float) else np.nan for cell in cells])
        to_parse = np.isnan(values) & [not text[:1].isalpha() for text in texts]
        if self.decimal == "." and are_lists(texts[to_parse].tolist()):
            to_parse &= ["," not in text for text in texts]
        # A column may have another decimal mark than the rest of its file.
        decimal = decimal_mark([texts[to_parse & (texts != "")].tolist()]) or self.decimal
        values[to_parse] = [parse_number(text, decimal) for text in texts[to_parse]]
        unclear: set[str] = set()
        if not self.decimal_is_given and len(typed := texts[to_parse & ~np.isnan(values)]):
            unclear = unclear_cells(typed.tolist(), decimal, self._has_thousands)
        return Cells(codes, texts, values, np.array([text in unclear for text in texts]))

    @cached_property
    def _has_thousands(self) -> bool:
        """Whether the first rows show that the mark which is not the decimal one parts thousands.

        Beside decimal commas that takes a cell such as 1.234,5, since many instruments write
        points in any country. Beside decimal points, commas are seldom anything else.
        """
        evidence = r"\d\.\d{3}[,.]\d" if self.decimal == "," else r"\d\.\d|\d,\d{3},\d"
        top = self.body.iloc[:_CORNER, :_CORNER].to_numpy(object)
        return any(re.search(evidence, cell_text(cell)) for cell in top.flat)

    @cached_property
    def is_numeric(self) -> Bools:
        """The columns that came as numbers, and so hold no text."""
        return np.array([dtype.kind in "fiu" for dtype in self.body.dtypes], dtype=bool)

    @cached_property
    def missing_numbers(self) -> list[float]:
        values = [parse_number(code, ".") for code in self.missing]
        infinite = [np.inf, -np.inf] if "inf" in self.missing else []
        return [value for value in values if value is not None] + infinite

    @cached_property
    def numbers(self) -> Floats:
        """Every cell that is a number, and NaN for the others and for the user's codes."""
        numbers = np.empty(self.body.shape[::-1])
        block = self.body.iloc[:, self.is_numeric]
        numbers[self.is_numeric] = block.to_numpy(float, na_value=np.nan).T
        for j in np.flatnonzero(~self.is_numeric).tolist():
            numbers[j] = self.cells(j).values[self.cells(j).codes]
        for code in self.missing_numbers:
            numbers[numbers == code] = np.nan
        return numbers.T

    def place(self, rows: Bools, j: int) -> str:
        """Where the first of these cells of column j stands in the file."""
        row = rows.argmax()
        across = "column" if self.line == "row" else "row"
        return f"{self.line.capitalize()} {self.body.index[row]}, {across} {self.names[j]!r}"


def written(columns: pd.DataFrame) -> list[list[str]]:
    """The different texts in each column."""
    distinct = (column.unique() for _, column in columns.select_dtypes(exclude="number").items())
    return [[cell for cell in cells if isinstance(cell, str) and cell] for cells in distinct]


def make_sheet(names: list[str], body: pd.DataFrame, above: int, decimal: str | None) -> Sheet:
    """Number the rows as the file does, and drop the empty rows and the empty, unnamed columns."""
    width = max(len(names), body.shape[1])
    body = body.reindex(columns=range(width)).set_axis(range(above + 1, above + len(body) + 1))
    names = names + [""] * (width - len(names))
    filled = body.notna().to_numpy(copy=True)
    for j in np.flatnonzero([dtype.kind not in "fiub" for dtype in body.dtypes]):
        filled[[not str(cell).strip(BLANKS) for cell in body[j].tolist()], j] = False
    used = np.flatnonzero(filled.any(axis=0) | np.array(names, dtype=bool))
    notes = [f"The header is row {above}; the rows above it were skipped."] if above > 1 else []
    if not (rows := filled.any(axis=1)).all() or len(used) < width:
        body = body.iloc[rows, used]
    return Sheet([names[j] for j in used], body, decimal, notes, above)


def match_name(wanted: object, names: Sequence[str]) -> str | None:
    """The column of this name, in any case unless case tells two apart."""
    if wanted is None:
        return None
    text = cell_text(wanted)
    alike = [text] if text in names else [n for n in names if n.casefold() == text.casefold()]
    if len(alike) > 1:
        raise TableError(f"{text!r} could be {' or '.join(map(repr, alike))}. Match its case.")
    return alike[0] if alike else None


def require_name(option: str, wanted: object, names: Sequence[str]) -> str:
    if (name := match_name(wanted, names)) is not None:
        return name
    words = {name.casefold(): name for name in names if name and not name[0].isdigit()}
    text = str(wanted).casefold()
    close = get_close_matches(text, words, n=1) or [word for word in words if text in word]
    advice = f"It has {listing(list(words.values()) or [name for name in names if name])}."
    if close:
        advice = f"Did you mean {words[close[0]]!r}?"
    elif option == "target":
        advice += " If the target is in another file, set targets=."
    elif option == "keep":
        advice += " Name a row by its number, as in keep=row26."
    raise TableError(f"{option}={wanted} is not one of its columns. {advice}")
