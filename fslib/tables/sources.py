"""Opening a file as a sheet with one sample in each row, and one name for each column."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from fslib.tables.cells import cell_text, is_sorted
from fslib.tables.errors import MAX_BYTES, TableError, errors_naming
from fslib.tables.excel import read_workbook
from fslib.tables.header import require_names, with_unique_names
from fslib.tables.identifiers import counts_from
from fslib.tables.matlab import read_matlab
from fslib.tables.rows import samples_only
from fslib.tables.sheet import Layout, Sheet, make_sheet, match_names
from fslib.tables.text import read_text
from fslib.tables.wavelengths import axis_column

Source: TypeAlias = str | PathLike[str] | pd.DataFrame

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_sheet(source: Source, layout: Layout, prefix: str = "") -> Sheet:
    """The file's samples. ``prefix`` starts the options of a second file, as in predict_sheet."""
    file = "the DataFrame" if isinstance(source, pd.DataFrame) else Path(source).name
    with errors_naming(file, f"{prefix}sheet"):
        if layout.samples_in not in ("rows", "columns") or layout.decimal not in (None, ".", ","):
            raise TableError("samples_in must be 'rows' or 'columns', and decimal '.' or ','.")
        if isinstance(source, pd.DataFrame):
            sheet = _from_frame(source)
        else:
            sheet = _from_file(Path(source).expanduser(), layout)
        if sheet.body.empty:
            raise TableError("It has a header but no rows.")
        sheet = replace(sheet, layout=layout, file=file)
        # A row with a name that we look for is a header, whatever it looks like.
        is_known = prefix or sheet.roles or match_names(layout.categories, sheet.names)
        if layout.samples_in == "columns" and sheet.line == "row":
            sheet = _transposed(sheet)
        elif layout.header_row is None and sheet.header_row and not is_known:
            require_names(sheet)
        return samples_only(with_unique_names(sheet), prefix)


def _from_frame(frame: pd.DataFrame) -> Sheet:
    """A DataFrame's own labels, if it has any, become a first column without a name."""
    names, parts = list(map(cell_text, frame.columns)), [frame.reset_index(drop=True)]
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name:
        names, parts = ["", *names], [pd.Series(list(frame.index)), *parts]
    return make_sheet(names, pd.concat(parts, axis=1, ignore_index=True), 0, ".")


def _from_file(path: Path, layout: Layout) -> Sheet:
    """The first bytes say what kind of file it is, since a suffix is often wrong."""
    if not path.is_file():
        raise TableError(f"There is no such file as {path.absolute()}.")
    if path.stat().st_size > MAX_BYTES:
        raise TableError(f"It is over the limit of {MAX_BYTES // 10**6} MB. Save a part of it.")
    with path.open("rb") as file:
        start = file.read(6)
    if start == b"MATLAB" or path.suffix.lower() == ".mat":
        return read_matlab(path, layout)
    if start.startswith(_WORKBOOK_SIGNATURES):
        return read_workbook(path, layout)
    return read_text(path, layout)


def _transposed(sheet: Sheet) -> Sheet:
    """For a file with a sample in each column. The names are in the first, or after an index."""
    j = axis_column(sheet) or 0
    if not sheet.names[0] and counts_from(sheet.cells(0).texts) is not None:
        second = sheet.numbers[:, 1:2].ravel()
        j = int(np.isnan(second).all() or is_sorted(second))
    samples = sheet.body.iloc[:, j + 1 :].T.set_axis(range(j + 2, len(sheet.names) + 1))
    ids = pd.Series(sheet.names[j + 1 :], samples.index)
    body = pd.concat([ids, samples], axis=1, ignore_index=True)
    return replace(sheet, names=["sample", *sheet.cells(j).texts], body=body, line="column")
