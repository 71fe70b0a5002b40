"""Opening a file as a sheet with one sample in each row, and one name for each column."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from fslib.tables.errors import MAX_BYTES, TableError, check_size
from fslib.tables.header import require_names, with_unique_names
from fslib.tables.sheet import Sheet, from_frame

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
    sheet, turn = _cells(source, layout, labels, is_second)
    if sheet.body.empty:
        raise TableError("It has a header but no rows.")
    known = {str(name).casefold() for name in (target, *labels) if name}
    names = {name.casefold() for name in sheet.names}
    if turn:
        sheet = sheet.transposed()
    elif layout.header_row is None and sheet.header_row and not (is_second or names & known):
        require_names(sheet)
    return replace(
        with_unique_names(sheet), missing=layout.missing, decimal_is_given=bool(layout.decimal)
    )


def _cells(
    source: Source, layout: Layout, labels: Collection[str], is_second: bool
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

        return read_matlab(path, layout.sheet, turn), False
    if start.startswith(_WORKBOOK_SIGNATURES):
        from fslib.tables.excel import read_workbook

        return read_workbook(path, layout.sheet, layout.header_row, layout.decimal), turn
    from fslib.tables.text import read_text

    return read_text(path, layout, labels, is_second), turn
