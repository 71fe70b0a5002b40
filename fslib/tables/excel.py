"""Excel and OpenDocument workbooks.

calamine fills the whole rectangle up to the farthest cell, so one stray cell could take many
gigabytes. An xlsx sheet is therefore measured before it is loaded. The format itself bounds an xls
sheet, and calamine bounds an ods sheet, so those are measured afterwards.
"""

import re
import zlib
from pathlib import Path, PureWindowsPath
from typing import IO, Any
from xml.etree.ElementTree import ParseError, fromstring
from zipfile import BadZipFile, ZipFile

import pandas as pd
import python_calamine as calamine

from fslib.core.wording import listing
from fslib.tables.cells import cell_text
from fslib.tables.errors import TableError, check_size
from fslib.tables.header import find_header, head
from fslib.tables.sheet import Layout, Sheet, make_sheet, match_name

_CHUNK_BYTES = 2**22
_USUAL_CELL_BYTES, _LEAST_CELL_BYTES = 40, 5  # that a filled cell takes in an unpacked file
_SMALL_CELLS = 2_000_000  # a rectangle that costs little, however empty
_REFERENCE = re.compile(rb' r="([A-Z]+)(\d+)"')


def read_workbook(path: Path, layout: Layout) -> Sheet:
    """The named sheet, or else the only visible one that holds a table."""
    try:
        with path.open("rb") as file:
            cells, merged = _load(path, file, layout.sheet)
    except (calamine.CalamineError, BadZipFile, zlib.error, ParseError, KeyError) as error:
        raise TableError(f"It does not open as a workbook: {error}.") from None
    rows = cells.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    above, names = find_header(head(rows, layout.header_row), layout.header_row)
    for (top, left), (bottom, right) in merged:
        if top >= above and left == right and top < len(rows):  # one value for several replicates
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return make_sheet(names, pd.DataFrame(rows[above:]), above, layout.decimal)


def _load(path: Path, file: IO[bytes], wanted: str | None) -> tuple[calamine.CalamineSheet, Any]:
    """The sheet with the table, and its merged ranges."""
    # Only the first bytes tell a zip file: an xls file may have a zipped theme inside.
    archive = ZipFile(file) if file.read(2) == b"PK" else None
    parts = {_file_name(part): part for part in archive.namelist()} if archive else {}
    if "workbook.bin" in parts:
        raise TableError("Binary workbooks (.xlsb) are not read. Save it as .xlsx or CSV.")
    n_bytes = sum(part.file_size for part in archive.infolist()) if archive else path.stat().st_size
    check_size(n_cells=n_bytes / _USUAL_CELL_BYTES)
    is_ods, sheets = "content.xml" in parts, {}
    # calamine goes by a path's suffix, which is often wrong for xls and xlsx, or else by content.
    file.seek(0)
    book = calamine.load_workbook(path if is_ods else file)
    for name in _candidates(book, wanted):
        if archive and "workbook.xml" in parts:
            _check_rectangle(*_reach(archive, parts, name), n_bytes)
        sheets[name] = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
    # A sheet with a single row or column holds notes, unless there is nothing else.
    names = [name for name, cells in sheets.items() if min(cells.height, cells.width) > 1]
    names = names or [name for name, cells in sheets.items() if cells.height] or list(sheets)[:1]
    if len(names) != 1:
        raise TableError(f"It has the sheets {listing(names)}. Choose one with sheet=.")
    cells = sheets[names[0]]
    _check_rectangle(cells.total_height + 1, cells.total_width + 1, n_bytes)
    return cells, [] if is_ods else cells.merged_cell_ranges


def _candidates(book: calamine.CalamineWorkbook, wanted: str | None) -> list[str]:
    if not wanted:
        visible = calamine.SheetVisibleEnum.Visible
        return [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
    names = {cell_text(name): name for name in book.sheet_names}
    if (name := match_name(wanted, list(names))) is None:
        raise TableError(f"It has no sheet {wanted!r}, only {listing(book.sheet_names)}.")
    return [names[name]]


def _file_name(path: str) -> str:
    """Of a part of the archive. Exporters differ in their folders, slashes and case."""
    return PureWindowsPath(path).name.lower()


def _reach(archive: ZipFile, parts: dict[str, str], name: str) -> tuple[int, int]:
    """An xlsx sheet's last row and column, from references such as AB12 in its XML.

    The size that a sheet declares does not serve, since it counts cells that only have a format.
    """
    # The workbook gives each sheet the id of a link, and the link names the sheet's file.
    book, links = (fromstring(archive.read(parts[f"workbook.{e}"])) for e in ("xml", "xml.rels"))
    sheet = {each.get("name"): each for each in book.iterfind(".//{*}sheet")}[name]
    link_id = next(value for key, value in sheet.items() if key.endswith("}id"))
    target = {link.get("Id"): link.attrib["Target"] for link in links}[link_id]
    n_rows = n_columns = 0
    with archive.open(parts[_file_name(target)]) as file:
        while chunk := file.read(_CHUNK_BYTES):
            for row in chunk.split(b"row>"):
                end = row.rfind(b"c>")  # of the last filled cell; an empty one has no closing tag
                if end > 0 and (cell := _REFERENCE.match(row, row.rfind(b' r="', 0, end))):
                    # The letters count in base 26, with A for 1.
                    letters = enumerate(reversed(cell[1]))
                    column = sum((letter - ord("@")) * 26**k for k, letter in letters)
                    n_rows, n_columns = max(n_rows, int(cell[2])), max(n_columns, column)
    return n_rows, n_columns


def _check_rectangle(n_rows: int, n_columns: int, n_bytes: int) -> None:
    if n_rows * n_columns > max(_SMALL_CELLS, n_bytes / _LEAST_CELL_BYTES):
        raise TableError(
            f"Its cells reach over {n_rows:,} rows and {n_columns:,} columns, nearly all of them "
            "empty. Delete the stray cells far from the table; Ctrl+End goes to the last."
        )
    check_size(n_rows - 1, n_columns)
