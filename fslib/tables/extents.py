"""How far the cells of a workbook or a .mat file reach, found before memory is taken for them.

The libraries fill the whole rectangle up to the farthest cell, and unpack all that is compressed.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from math import prod
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile, is_zipfile

from fslib.tables.errors import MAX_CELLS, TableError, check_size

_CHUNK_BYTES = 2**22
_BYTES_PER_CELL = 40  # of a workbook's XML
_SMALL_CELLS = 2_000_000  # a rectangle that costs little, however empty
_LARGE_XML_BYTES = 100_000_000  # too much to scan if the sheet says that it is over the limit
_REFERENCE = re.compile(rb' r="([A-Z]+)(\d+)"')
_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
_ODS_CELL = re.compile(rb"<table:(?:covered-)?table-cell([^>]*)")
# The record with the first and last row (up to 65,536) and column (up to 256) of an xls sheet.
_XLS_DIMENSIONS = re.compile(rb"\0\x02\x0e\0(..\0\0..[\0\x01]\0.\0.[\0\x01])\0\0", re.S)
_MATRIX, _COMPRESSED, _INT32 = 14, 15, 5  # types of a .mat file's elements


def check_archive(path: Path) -> str:
    """The kind of workbook. Those that are loaded with all their sheets are checked here."""
    if not is_zipfile(path):
        content = path.read_bytes()
        for record in _XLS_DIMENSIONS.findall(content):
            _, n_rows, _, n_columns = struct.unpack("<IIHH", record)
            _check_rectangle(n_rows, n_columns, len(content) // 6)
        return "xls"
    with ZipFile(path) as archive:
        if "xl/workbook.bin" in archive.namelist():
            raise TableError("Binary workbooks (.xlsb) are not read. Save it as .xlsx or CSV.")
        _check_cells(sum(part.file_size for part in archive.infolist()) / _BYTES_PER_CELL)
        if "content.xml" not in archive.namelist():
            return "xlsx"
        with archive.open("content.xml") as file:
            _check_ods(file)
    return "ods"


def check_sheet(path: Path, name: str) -> None:
    """Check a sheet of an xlsx file by the last filled cell of each row."""
    with ZipFile(path) as archive, archive.open(part := _part_of(archive, name)) as file:
        size, n_rows, n_columns = archive.getinfo(part).file_size, 0, 0
        for row in _pieces(file, b"row>"):
            if not n_rows and size > _LARGE_XML_BYTES and (said := _DIMENSION.search(row)):
                check_size(int(said[2]) - 1, _column_number(said[1]))
            end = row.rfind(b"c>")
            if end > 0 and (cell := _REFERENCE.match(row, row.rfind(b' r="', 0, end))):
                n_rows = max(n_rows, int(cell[2]))
                n_columns = max(n_columns, _column_number(cell[1]))
    _check_rectangle(n_rows, n_columns, size // 10)


def _part_of(archive: ZipFile, name: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    attributes = {sheet.get("name"): sheet.attrib for sheet in sheets}[name]
    link_id = next(value for key, value in attributes.items() if key.endswith("}id"))
    target = {link.get("Id"): link.attrib["Target"] for link in links}[link_id]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _check_ods(file: IO[bytes]) -> None:
    row_number = n_columns = n_written = 0
    for row in _pieces(file, b"</table:table-row>"):
        if b"<table:table " in row:
            row_number = n_columns = 0
        row_number += row.count(b"<table:table-row") + _repeats(row, b"rows")
        if (end := row.rfind(b"office:value-type")) > 0:
            filled = row[: row.find(b">", end)]
            n_written += (n_cells := len(_ODS_CELL.findall(filled)))
            start = filled.find(b"<table:table-row")
            n_columns = max(n_columns, n_cells + _repeats(filled[start:], b"columns"))
            _check_rectangle(row_number, n_columns, 10 * n_written)


def _repeats(xml: bytes, what: bytes) -> int:
    return sum(int(n) - 1 for n in re.findall(b"number-" + what + rb'-repeated="(\d+)"', xml))


def _pieces(file: IO[bytes], ending: bytes) -> Iterator[bytes]:
    rest = b""
    for chunk in iter(partial(file.read, _CHUNK_BYTES), b""):
        *whole, rest = (rest[-_CHUNK_BYTES:] + chunk).split(ending)
        yield from whole


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**k for k, letter in enumerate(reversed(letters)))


def _check_rectangle(n_rows: int, n_columns: int, most_filled: int) -> None:
    if n_rows * n_columns > max(_SMALL_CELLS, 2 * most_filled):
        raise TableError(
            f"Its cells reach over {n_rows:,} rows and {n_columns:,} columns, nearly all of them "
            "empty. Delete the stray cells far from the table; Ctrl+End goes to the last."
        )
    check_size(n_rows - 1, n_columns)


def _check_cells(n_cells: float) -> None:
    if n_cells > MAX_CELLS:
        raise TableError(f"It is over the limit of {MAX_CELLS:,} cells. Save a part of it.")


def check_shape(shape: tuple[int, ...]) -> None:
    """Of an array that may hold its samples in rows or in columns."""
    longest = max(shape, default=1)
    check_size(longest, prod(shape) // max(longest, 1))


def check_matlab(path: Path) -> None:
    """Check the shape of each array in a large variable of a .mat file, within structs too."""
    with path.open("rb") as file:
        header, total = file.read(128), 0
        if not header.startswith(b"MATLAB 5"):
            return
        order = "<" if header.endswith(b"IM") else ">"
        while len(tag := file.read(8)) == 8:
            kind, size = struct.unpack(f"{order}II", tag)
            end = file.tell() + size
            stream = _Unpacked(file) if kind == _COMPRESSED else file
            if kind == _COMPRESSED:
                _, size = struct.unpack(f"{order}II", stream.read(8))
            if size > MAX_CELLS // 10:
                _check_arrays(stream, size, order)
            _check_cells((total := total + size) / 8.1)
            file.seek(end)


def _check_arrays(stream: "IO[bytes] | _Unpacked", n_bytes: int, order: str) -> None:
    """Walk through the elements. An array's shape is its second, and its parts follow in line."""
    position = 0
    while n_bytes >= 8:
        kind, size = struct.unpack(f"{order}II", stream.read(8))
        position = 0 if kind == _MATRIX else position + 1
        if kind == _MATRIX or kind >> 16:  # a small element holds its data in its tag
            size = 0
        n_bytes -= 8 + (padded := size + -size % 8)
        if position == 2 and kind == _INT32:
            check_shape(struct.unpack(f"{order}{size // 4}i", stream.read(padded)[:size]))
        elif n_bytes >= 8:
            for start in range(0, padded, _CHUNK_BYTES):
                stream.read(min(padded - start, _CHUNK_BYTES))


class _Unpacked:
    """A zlib stream, read a piece at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.unpacker = file, zlib.decompressobj()

    def read(self, size: int) -> bytes:
        content = b""
        while len(content) < size and not self.unpacker.eof:
            packed = self.unpacker.unconsumed_tail or self.file.read(2**16)
            content += (more := self.unpacker.decompress(packed, size - len(content)))
            if not packed and not more:
                break
        return content
