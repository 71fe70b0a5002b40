"""A sheet of cells under a header, whichever kind of file it came from."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fslib.core.arrays import Bools, Floats
from fslib.tables.cells import are_lists, cell_text, decimal_mark, is_blank, is_gap, parse_number
from fslib.tables.errors import TableError, check_size


@dataclass(frozen=True)
class Layout:
    """What the user said of a file, with names in the user's spelling; see ``read_table``."""

    sheet: str | None = None
    samples_in: str = "rows"
    header_row: int | None = None
    decimal: str | None = None
    encoding: str | None = None
    separator: str | None = None
    missing: Sequence[str] = ()
    keep: Sequence[str] = ()
    categories: Sequence[str] = ()
    exclude: Sequence[str] = ()
    roles: Mapping[str, str | None] = field(default_factory=dict)  # target, groups and id_column


class Cells(NamedTuple):
    """What a column holds in each row."""

    texts: np.ndarray  # as they are written
    labels: np.ndarray  # the same, but empty for the user's codes for a gap
    values: Floats  # NaN where the text is no number
    is_word: Bools  # neither a number nor a gap
    is_parsed: Bools  # a number that came as text


@dataclass(frozen=True)
class Sheet:
    """``body`` has a column for each of ``names``, and the file's row numbers as its index."""

    names: list[str]
    body: pd.DataFrame
    decimal: str | None = "."  # None if the file does not show its mark
    notes: list[str] = field(default_factory=list)  # each guess adds its own
    header_row: int = 0  # in the file; 0 if the names have no row
    line: str = "row"  # what a sample is in the file
    layout: Layout = field(default_factory=Layout)
    file: str = ""  # its name, for messages
    headings: Sequence[str] = ()  # the names, and those of the excluded columns
    _cells: dict[int, Cells] = field(default_factory=dict, init=False)

    def cells(self, j: int) -> Cells:
        if j not in self._cells:
            # A text that repeats is read once.
            codes, distinct = pd.factorize(self.body.iloc[:, j], use_na_sentinel=False)
            self._cells[j] = Cells(*(each[codes] for each in self._read(distinct.tolist())))
        return self._cells[j]

    def _read(self, cells: list[object]) -> Cells:
        texts = np.array(list(map(cell_text, cells)), dtype=object)
        values = np.array([cell if isinstance(cell, float) else np.nan for cell in cells])
        to_parse = np.isnan(values) & [text != "" and not text[0].isalpha() for text in texts]
        if self.decimal == "." and are_lists(texts[to_parse].tolist()):
            to_parse &= ["," not in text for text in texts]
        # A column may have another decimal mark than the rest of its file.
        decimal = decimal_mark([texts[to_parse].tolist()]) or self.decimal
        values[to_parse] = [parse_number(text, decimal) for text in texts[to_parse]]
        is_code = np.isin(values, self._codes) | [text in self.layout.missing for text in texts]
        labels, values[is_code] = np.where(is_code, "", texts), np.nan
        is_word = np.isnan(values) & [not is_gap(label) for label in labels]
        return Cells(texts, labels, values, is_word, to_parse & ~np.isnan(values))

    @cached_property
    def _codes(self) -> Floats:
        """The user's codes for a gap that are numbers, since -200 also matches -200.0."""
        codes = [parse_number(code, ".") or code for code in self.layout.missing]
        return pd.to_numeric(codes, errors="coerce")  # which also reads inf

    @property
    def roles(self) -> dict[str, str]:
        """The column for each role that was asked for, where the sheet has one."""
        found = {role: match_name(name, self.names) for role, name in self.layout.roles.items()}
        return {role: name for role, name in found.items() if name is not None}

    @cached_property
    def is_numeric(self) -> Bools:
        """The columns that came as numbers, and so hold no text."""
        return np.array([dtype.kind in "fiu" for dtype in self.body.dtypes], dtype=bool)

    @cached_property
    def numbers(self) -> Floats:
        """Every cell that is a number, and NaN for the others and for the user's codes."""
        numbers = np.empty(self.body.shape[::-1])  # turned, so that each column lies in one piece
        block = self.body.iloc[:, self.is_numeric]
        numbers[self.is_numeric] = block.to_numpy(float, na_value=np.nan).T
        for j in np.flatnonzero(~self.is_numeric).tolist():
            numbers[j] = self.cells(j).values
        numbers[np.isin(numbers, self._codes)] = np.nan
        return numbers.T

    def row(self, position: int) -> list[str]:
        return list(map(cell_text, self.body.iloc[position]))

    def place(self, rows: Bools, j: int) -> str:
        """Where the first of these cells of column j stands in the file."""
        number, across = self.body.index[rows][0], "column" if self.line == "row" else "row"
        return f"{self.line.capitalize()} {number}, {across} {self.names[j]!r}"


def make_sheet(names: list[str], body: pd.DataFrame, above: int, decimal: str | None) -> Sheet:
    """Number the rows as the file does, and drop the empty rows and the empty, unnamed columns."""
    check_size(len(body), width := max(len(names), body.shape[1]))
    body = body.reindex(columns=range(width)).set_axis(range(above + 1, above + len(body) + 1))
    names = names + [""] * (width - len(names))
    texts, written = body.select_dtypes(exclude=["number", "bool"]), []
    for j, column in texts.dropna(axis=1, how="all").items():
        if column.dtype == object:  # a spreadsheet's error, or a list in a DataFrame, becomes text
            column = column.map(lambda cell: cell if isinstance(cell, Hashable) else str(cell))
        written.append([cell for cell in column.unique().tolist() if isinstance(cell, str)])
        body[j] = column.mask(column.isin(filter(is_blank, written[-1])))
    filled = body.notna().to_numpy()
    used = np.flatnonzero(filled.any(axis=0) | np.array(names, dtype=bool))
    notes = [f"The header is row {above}; the rows above it were skipped."] if above > 1 else []
    body = body.iloc[filled.any(axis=1), used]
    return Sheet([names[j] for j in used], body, decimal or decimal_mark(written), notes, above)


def match_name(wanted: object, names: Sequence[str]) -> str | None:
    """The column of this name, in any case unless case tells two apart."""
    if wanted is None:
        return None
    text = cell_text(wanted)
    alike = [text] if text in names else [n for n in names if n.casefold() == text.casefold()]
    if len(set(alike)) > 1:
        raise TableError(f"{text!r} could be {' or '.join(map(repr, alike))}. Match its case.")
    return alike[0] if alike else None


def match_names(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    """Those of the wanted columns that are there, as the file spells them."""
    return [name for each in wanted if (name := match_name(each, names)) is not None]
