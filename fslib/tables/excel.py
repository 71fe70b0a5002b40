"""Excel and OpenDocument workbooks."""

import zlib
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetVisibleEnum,
)

from fslib.core.wording import listing
from fslib.tables.errors import TableError
from fslib.tables.extents import check_archive, check_rectangle, check_xlsx_sheet
from fslib.tables.header import find_header, head
from fslib.tables.numbers import decimal_mark
from fslib.tables.sheet import Sheet, make_sheet, written


def read_workbook(
    path: Path, sheet: str | None, header_row: int | None, decimal: str | None
) -> Sheet:
    """The named sheet, or else the only visible one that holds a table."""
    try:
        with path.open("rb") as file:
            # Only the first bytes tell: an xls file may have a zipped theme inside.
            archive = ZipFile(file) if file.read(2) == b"PK" else None
            is_ods = archive is not None and "content.xml" in archive.namelist()
            if archive:
                check_archive(archive)
            file.seek(0)
            book, sheets = CalamineWorkbook.from_filelike(file), {}
            for name in _candidates(book, sheet):
                if archive:
                    check_xlsx_sheet(archive, name)
                sheets[name] = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
    except (CalamineError, BadZipFile, zlib.error, ParseError, KeyError) as error:
        raise TableError(f"It does not open as a workbook: {error}.") from None
    cells = _only_table(sheets)
    if not archive:
        check_rectangle(cells.total_height + 1, cells.total_width + 1, path.stat().st_size)
    rows: list[list[Any]] = cells.to_python(
        skip_empty_area=False, preserve_errors=True, empty_as_none=True
    )
    above, names = find_header(head(rows, header_row), header_row)
    for (top, left), (bottom, right) in () if is_ods else cells.merged_cell_ranges:
        if top >= above and left == right and top < len(rows):  # one value for several replicates
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    body = pd.DataFrame(rows[above:])
    texts = body.select_dtypes(exclude="number").map(
        lambda cell: str(cell) if isinstance(cell, CellError) else cell
    )
    body[texts.columns] = texts
    # Numbers that were typed or pasted as text may use either decimal mark.
    return make_sheet(names, body, above, decimal or decimal_mark(written(texts)))


def _candidates(book: CalamineWorkbook, sheet: str | None) -> list[str]:
    if not sheet:
        return [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    for name in book.sheet_names:
        if name.strip().casefold() == sheet.strip().casefold():
            return [name]
    raise TableError(f"It has no sheet {sheet!r}, only {listing(book.sheet_names)}.")


def _only_table(sheets: dict[str, CalamineSheet]) -> CalamineSheet:
    names = [name for name, cells in sheets.items() if min(cells.height, cells.width) > 1]
    names = names or [name for name, cells in sheets.items() if cells.height] or list(sheets)[:1]
    if len(names) != 1:
        raise TableError(f"It has the sheets {listing(names)}. Choose one with sheet=.")
    return sheets[names[0]]
