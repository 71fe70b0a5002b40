"""Opening a file as a sheet with one sample in each row, and one name for each column."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from fslib.core.wording import listing
from fslib.tables.errors import MAX_BYTES, TableError, check_size
from fslib.tables.header import require_names, with_unique_names
from fslib.tables.numbers import is_sorted
from fslib.tables.sheet import Sheet, from_frame
from fslib.tables.wavelengths import axis_column

Source: TypeAlias = str | PathLike[str] | pd.DataFrame

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Layout:
    """What a file cannot always say of itself; see ``read_table``."""

    sheet: str | None = None
    samples_in: str = "rows"
    header_row: int | None = None
    decimal: str | None = None
    encoding: str | None = None
    separator: str | None = None
    missing: Sequence[str] = ()
    keep: Sequence[str] = ()


def open_sheet(
    source: Source,
    layout: Layout,
    labels: Collection[str] = (),
    *,
    is_second: bool = False,
    target: str | None = None,
) -> Sheet:
    """The columns in ``labels`` stay as they are written, even if they look like numbers.

    A row that holds one of them, or ``target``, is a header whatever it looks like.
    A second file, of targets or of new samples, need not have the separator of the first.
    """
    if layout.samples_in not in ("rows", "columns") or layout.decimal not in (None, ".", ","):
        raise TableError("samples_in must be 'rows' or 'columns', and decimal '.' or ','.")
    sheet, turn = _cells(source, layout, labels, is_second, target)
    if sheet.body.empty:
        raise TableError("It has a header but no rows.")
    known = {str(name).casefold() for name in (target, *labels) if name}
    names = {name.casefold() for name in sheet.names}
    if turn:
        sheet = sheet.transposed(_names_column(sheet))
    elif layout.header_row is None and sheet.header_row and not (is_second or names & known):
        require_names(sheet)
    return replace(
        with_unique_names(sheet), missing=layout.missing, decimal_is_given=bool(layout.decimal)
    )


def require_one_table(sheet: Sheet, ignored: Collection[str], kept: Collection[str]) -> None:
    """Refuse columns that an empty one parts, if the sides differ in length or repeat a heading."""
    # The body's columns are still numbered as in the file.
    parts = np.split(range(len(sheet.names)), np.flatnonzero(np.diff(sheet.body.columns) > 1) + 1)
    sides = [[j for j in part if sheet.names[j] not in ignored] for part in parts]
    for left, right in pairwise(side for side in sides if len(side) > 1):
        names = [sheet.names[j] for j in right]
        ends = {
            sheet.body.iloc[:, side].replace("", None).last_valid_index() for side in (left, right)
        }
        headings = [{sheet.names[j].split(" (")[0] for j in side} for side in (left, right)]
        if (len(ends) > 1 or headings[0] >= headings[1]) and not set(names) & set(kept):
            raise TableError(
                f"It seems to hold two tables side by side; the second has {listing(names)}. Name "
                f"one table's columns in exclude=, or set keep={names[0]} if they share their rows."
            )


def _names_column(sheet: Sheet) -> int:
    """Of a file with samples in columns: the first, unless that is a saved index."""
    counts_rows = (np.diff(sheet.numbers[:, 0]) == 1).all() and sheet.numbers[0, 0] in (0, 1)
    if len(sheet.names) < 3 or sheet.names[0] or not counts_rows:
        return axis_column(sheet) or 0
    second = sheet.numbers[:, 1]
    return int(np.isnan(second).all() or is_sorted(second))


def _cells(
    source: Source, layout: Layout, labels: Collection[str], is_second: bool, target: str | None
) -> tuple[Sheet, bool]:
    """The sheet, and whether it still has to be transposed."""
    turn = layout.samples_in == "columns"
    if isinstance(source, pd.DataFrame):
        check_size(*source.shape)
        return from_frame(source), turn
    path = Path(source).expanduser()
    if not path.is_file():
        raise TableError(f"There is no such file as {path.absolute()}.")
    if path.stat().st_size > MAX_BYTES:
        raise TableError(f"It is over the limit of {MAX_BYTES // 10**6} MB. Save a part of it.")
    with path.open("rb") as file:
        start = file.read(6)
    # Each reader loads its library only when a file needs it.
    if start == b"MATLAB" or path.suffix.lower() == ".mat":
        from fslib.tables.matlab import read_matlab

        return read_matlab(path, layout.sheet, turn, target), False
    if start.startswith(_WORKBOOK_SIGNATURES):
        from fslib.tables.excel import read_workbook

        return read_workbook(path, layout.sheet, layout.header_row, layout.decimal), turn
    from fslib.tables.text import read_text

    # The target is read as text too, so that the classes 1.1 and 1.10 can be told apart.
    as_text = [*labels, target] if target and not turn else labels
    return read_text(path, layout, list(map(str, as_text)), is_second), turn
