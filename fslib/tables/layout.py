"""Opening a file as a sheet with one sample in each row, and one name for each column."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from fslib.tables.cells import cell_text, is_sorted
from fslib.tables.errors import MAX_BYTES, TableError, check_size
from fslib.tables.header import require_names, with_unique_names
from fslib.tables.sheet import Sheet, make_sheet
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


def name_of(source: Source) -> str:
    return "the DataFrame" if isinstance(source, pd.DataFrame) else Path(source).name


@contextmanager
def errors_naming(file: str, sheet_option: str = "sheet") -> Iterator[None]:
    """Start each error with its file's name, since a run may read three."""
    try:
        yield
    except TableError as error:
        if not error.file:  # or else an inner block has named it
            error.args = (f"{file}: {error}".replace(" sheet=", f" {sheet_option}="),)
            error.file = file
        raise


def open_sheet(
    source: Source, layout: Layout, labels: list[str], target: str | None, is_second: bool = False
) -> Sheet:
    """The columns in ``labels`` stay as they are written, even if they look like numbers.

    A row that holds one of them, or ``target``, is a header whatever it looks like.
    A second file, of targets or of new samples, need not have the separator of the first.
    """
    if layout.samples_in not in ("rows", "columns") or layout.decimal not in (None, ".", ","):
        raise TableError("samples_in must be 'rows' or 'columns', and decimal '.' or ','.")
    if isinstance(source, pd.DataFrame):
        sheet = _from_frame(source)
    else:
        sheet = _from_file(Path(source).expanduser(), layout, labels, target, is_second)
    if sheet.body.empty:
        raise TableError("It has a header but no rows.")
    known = {str(name).casefold() for name in (target, *labels) if name}
    is_known = is_second or any(name.casefold() in known for name in sheet.names)
    if layout.samples_in == "columns" and sheet.line == "row":
        sheet = _transposed(sheet)
    elif layout.header_row is None and sheet.header_row and not is_known:
        require_names(sheet)
    sheet = replace(with_unique_names(sheet), file=name_of(source))
    return replace(sheet, missing=layout.missing, decimal_is_given=bool(layout.decimal))


def _from_frame(frame: pd.DataFrame) -> Sheet:
    """A DataFrame's own labels, if it has any, become a first column without a name."""
    check_size(*frame.shape)
    names, parts = list(map(cell_text, frame.columns)), [frame.reset_index(drop=True)]
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name:
        names, parts = ["", *names], [pd.Series(list(frame.index)), *parts]
    return make_sheet(names, pd.concat(parts, axis=1, ignore_index=True), 0, ".")


def _from_file(
    path: Path, layout: Layout, labels: list[str], target: str | None, is_second: bool
) -> Sheet:
    if not path.is_file():
        raise TableError(f"There is no such file as {path.absolute()}.")
    if path.stat().st_size > MAX_BYTES:
        raise TableError(f"It is over the limit of {MAX_BYTES // 10**6} MB. Save a part of it.")
    with path.open("rb") as file:
        start = file.read(6)
    # Each reader loads its library only when a file needs it.
    if start == b"MATLAB" or path.suffix.lower() == ".mat":
        from fslib.tables.matlab import read_matlab

        sheet = read_matlab(path, layout.sheet, layout.samples_in == "columns", target)
        return replace(sheet, line=layout.samples_in.removesuffix("s"))
    if start.startswith(_WORKBOOK_SIGNATURES):
        from fslib.tables.excel import read_workbook

        return read_workbook(path, layout.sheet, layout.header_row, layout.decimal)
    from fslib.tables.text import read_text

    return read_text(path, layout, labels, target, is_second)


def _transposed(sheet: Sheet) -> Sheet:
    """For a file with a sample in each column. The names are in the first, or after an index."""
    j = axis_column(sheet) or 0
    if not sheet.names[0] and (sheet.numbers[:, 0] == np.arange(len(sheet.body))).all():
        second = sheet.numbers[:, 1:2].ravel()
        j = int(np.isnan(second).all() or is_sorted(second))
    samples = sheet.body.iloc[:, j + 1 :].T.set_axis(range(j + 2, len(sheet.names) + 1))
    ids = pd.Series(sheet.names[j + 1 :], samples.index)
    body = pd.concat([ids, samples], axis=1, ignore_index=True)
    return replace(sheet, names=["sample", *sheet.texts(j)], body=body, line="column")
