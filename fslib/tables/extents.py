"""How far the cells of a workbook reach, found before memory is taken for them.

calamine fills the whole rectangle up to the farthest cell, so one stray cell could take gigabytes.
An xls sheet needs no scan, since it cannot have more than 65,536 rows and 256 columns.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile, ZipInfo

from fslib.tables.errors import TableError, check_cells, check_size

_CHUNK_BYTES = 2**22
_USUAL_CELL_BYTES, _LEAST_CELL_BYTES = 40, 5  # in a workbook's XML
_SMALL_CELLS = 2_000_000  # a rectangle that costs little, however empty
_REFERENCE = re.compile(rb' r="([A-Z]+)(\d+)"')


def check_archive(archive: ZipFile) -> None:
    """Check the unpacked size; and an ods file's sheets, which are all loaded when it is opened."""
    if _part(archive, "workbook.bin"):
        raise TableError("Binary workbooks (.xlsb) are not read. Save it as .xlsx or CSV.")
    check_cells(sum(part.file_size for part in archive.infolist()) / _USUAL_CELL_BYTES)
    if not (content := _part(archive, "content.xml")):
        return
    n_rows = n_columns = 0
    for row in _pieces(archive, content, b"</table:table-row>"):
        if b"<table:table " in row:  # the next sheet
            n_rows = n_columns = 0
        n_rows += row.count(b"<table:table-row") + _repeats(row, b"rows")
        if (end := row.rfind(b"office:value-type")) > 0:  # in the last filled cell
            cells = row[row.rfind(b"<table:table-row") : row.find(b">", end)]
            n_written = len(re.findall(rb"<table:(?:covered-)?table-cell", cells))
            n_columns = max(n_columns, n_written + _repeats(cells, b"columns"))
            check_rectangle(n_rows, n_columns, content.file_size)


def check_xlsx_sheet(archive: ZipFile, name: str) -> None:
    """Check a sheet by the reference, such as AB12, of the last filled cell in each row."""
    if not (part := _sheet_part(archive, name)):
        return
    n_rows = n_columns = 0
    for row in _pieces(archive, part, b"row>"):
        end = row.rfind(b"c>")  # an empty cell has no closing tag
        if end > 0 and (cell := _REFERENCE.match(row, row.rfind(b' r="', 0, end))):
            digits = enumerate(letter - ord("A") + 1 for letter in reversed(cell[1]))
            n_rows = max(n_rows, int(cell[2]))
            n_columns = max(n_columns, sum(digit * 26**k for k, digit in digits))
    check_rectangle(n_rows, n_columns, part.file_size)


def check_rectangle(n_rows: int, n_columns: int, n_bytes: int) -> None:
    if n_rows * n_columns > max(_SMALL_CELLS, n_bytes / _LEAST_CELL_BYTES):
        raise TableError(
            f"Its cells reach over {n_rows:,} rows and {n_columns:,} columns, nearly all of them "
            "empty. Delete the stray cells far from the table; Ctrl+End goes to the last."
        )
    check_size(n_rows - 1, n_columns)


def _part(archive: ZipFile, path: str) -> ZipInfo | None:
    """The archive's file of this name, in any folder and case, since exporters differ in both."""
    by_name = {
        PurePosixPath(p.filename.lower().replace("\\", "/")).name: p for p in archive.filelist
    }
    return by_name.get(PurePosixPath(path.lower()).name)


def _sheet_part(archive: ZipFile, name: str) -> ZipInfo | None:
    """The workbook gives each sheet the id of a link, and the link names the sheet's file."""
    book, links = _part(archive, "workbook.xml"), _part(archive, "workbook.xml.rels")
    if not book or not links:
        return None
    sheets = {each.get("name"): each for each in fromstring(archive.read(book)).iter()}
    link_id = next(value for key, value in sheets[name].items() if key.endswith("}id"))
    targets = {link.get("Id"): link.attrib["Target"] for link in fromstring(archive.read(links))}
    return _part(archive, targets[link_id])


def _pieces(archive: ZipFile, part: ZipInfo, ending: bytes) -> Iterator[bytes]:
    """A part's content, split at ``ending``, with only a chunk in memory at a time."""
    rest = b""
    with archive.open(part) as file:
        for chunk in iter(partial(file.read, _CHUNK_BYTES), b""):
            *whole, rest = (rest[-_CHUNK_BYTES:] + chunk).split(ending)
            yield from whole


def _repeats(xml: bytes, what: bytes) -> int:
    """An ods file writes equal rows or columns once, with their number."""
    return sum(int(n) - 1 for n in re.findall(b"number-" + what + rb'-repeated="(\d+)"', xml))
