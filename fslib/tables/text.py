"""CSV, TSV and other delimited text."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd
from bs4 import UnicodeDammit

from fslib.tables.errors import TableError, check_size
from fslib.tables.header import HEAD_ROWS, find_header, head
from fslib.tables.identifiers import may_be_an_ids_name
from fslib.tables.labels import GAPS, is_gap
from fslib.tables.layout import Layout
from fslib.tables.numbers import decimal_mark, is_number
from fslib.tables.sheet import Sheet, make_sheet, written

_SEPARATORS = "\t;|, "  # in order of preference, since the last two also occur within cells
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
# A few accents cannot tell code pages apart, so any but the Western one has to be named.
_ENCODINGS = ["utf-8", "cp1252"]
_OTHER_SCRIPT = re.compile(r"([¡-ÿ])(?!\1\1)[¡-ÿ]{3}")  # no Western word has four accents in a row
_ARFF = re.compile(r"(?:\s|%.*\n)*+@relation\s", re.I)
_LEADING_ZERO = re.compile(r"\n0\d")
_CHUNK_BYTES = 2**23
_COLUMNS_ASKED = 60  # for the decimal mark

# What the decoder would print becomes an error here.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def read_text(path: Path, layout: Layout, labels: Collection[str], is_second: bool) -> Sheet:
    separator = _SEPARATOR_NAMES.get(layout.separator or "", layout.separator)
    if separator and (len(separator) > 1 or separator in '"\r\n' or not separator.isascii()):
        raise TableError(f"separator={separator} must be one ASCII character, tab or space.")
    try:
        if path.stat().st_size > _CHUNK_BYTES:
            _check_size_on_disk(path, separator)
        text, notes = _decoded(path.read_bytes(), layout.encoding)
        if _ARFF.match(text):
            from fslib.tables.arff import read_arff

            return replace(read_arff(text), notes=notes)
        if not separator or (is_second and separator not in text):
            separator = _separator(text)
        sheet = _parse(text, separator, layout, labels)
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).strip()
        raise TableError(f"It is no table, or a quote in it is never closed ({cause}).") from None
    return replace(sheet, notes=sheet.notes + notes)


def _check_size_on_disk(path: Path, separator: str | None) -> None:
    """Count the lines, and the cells in the first few, without holding the file in memory."""
    with path.open("rb") as file:
        start = file.read(_CHUNK_BYTES).decode("latin-1").replace("\0", "")
        ending = "\n" if "\n" in start else "\r"
        chunks = iter(partial(file.read, _CHUNK_BYTES), b"")
        n_lines = start.count(ending) + sum(chunk.count(ending.encode()) for chunk in chunks)
    start = start.replace("\r", "\n")
    rows = head(_rows(_lines(start), separator or _separator(start)))
    check_size(max(n_lines - 1, 1), max(map(len, rows), default=1))


def _decoded(content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The text with plain line ends, and a note if its encoding is a guess."""
    if encoding:
        try:
            text, found = content.decode(encoding), "utf"
        except (LookupError, UnicodeError) as error:
            raise TableError(f"It cannot be read with encoding={encoding} ({error}).") from None
    else:
        guess = UnicodeDammit(content, user_encodings=_ENCODINGS)
        text, found = guess.unicode_markup or "", guess.original_encoding or "utf"
        found = "" if guess.contains_replacement_characters and text else found
        found = "" if found == "cp1252" and _OTHER_SCRIPT.search(text, 0, 10**5) else found
    if "\0" in text or not found.startswith(("utf", "cp1252")):
        raise TableError(
            "It is not text in UTF-8 or a Western language, nor a workbook or a .mat file. Name "
            "its encoding with encoding=, such as cp1251, gbk, utf-16-le or cp1252."
        )
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    note = "The text was read as Windows-1252. If names look garbled, set encoding=."
    return text.removeprefix("\ufeff"), [note] if found == "cp1252" else []


def _parse(text: str, separator: str, layout: Layout, labels: Collection[str]) -> Sheet:
    if separator == " ":
        text = re.sub(r"(?m)^ +| +$", "", text.replace("\t", " "))
    top = head(_rows(_lines(text), separator), layout.header_row)
    above, names = find_header(top, layout.header_row)
    rows = [row for row in top[above:] if any(row)]
    width = max(map(len, [names, *rows]))
    check_size(text.count("\n") - above, width)
    if not rows:
        raise TableError("It has a header but no rows.")
    names = _aligned(names, rows, separator)
    columns = list(zip_longest(*rows, fillvalue=""))
    decimal = layout.decimal or _decimal(text, columns, separator)
    as_text = {0} | _label_columns(names or [f"column {j + 1}" for j in range(width)], labels)
    as_text |= {j for j, cells in enumerate(columns) if not _starts_with_numbers(cells)}
    if not decimal or (labels and layout.samples_in == "columns"):
        as_text = set(range(width))
    # Naming the gaps column by column takes time, so a wide table gets only those that it shows.
    seen = set(GAPS).intersection(chain(*rows))
    gaps = (
        ["", *(GAPS if width < _COLUMNS_ASKED else seen)] if layout.samples_in == "rows" else [""]
    )
    by_column = {j: [""] if j in as_text else gaps for j in range(width)}
    rest = _below(text, above, separator)
    try:
        body = pd.read_csv(
            io.BytesIO(rest.encode()),
            sep=separator,
            names=range(width),
            converters=dict.fromkeys(as_text, str),
            decimal=decimal or ".",
            keep_default_na=False,
            na_values=by_column if gaps[1:] else gaps,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        ).copy()  # into one block, on which the later steps are quicker
    except pd.errors.ParserError:
        _require_whole_rows(rest, separator, names or [""] * width, above)
        raise
    last = body.iloc[:, len(names) - 1]
    has_long_cells = len(body) < rest.count("\n")
    if (last.isna() | (last == "")).any() or width > len(names) or has_long_cells:
        _require_whole_rows(rest, separator, names or [""] * width, above)
    return make_sheet(names, body, above, decimal or decimal_mark(written(body)))


def _label_columns(names: list[str], labels: Collection[str]) -> set[int]:
    wanted = {re.sub(r" \(\d+\)$", "", label).casefold() for label in labels}
    wanted |= {label.casefold() for label in labels}
    return {
        j for j, name in enumerate(names) if name.casefold() in wanted or may_be_an_ids_name(name)
    }


def _starts_with_numbers(cells: tuple[str, ...]) -> bool:
    """Only there may pandas read NA as a gap. Labels such as 007 must stay as they are written."""
    first = next((cell for cell in cells if not is_gap(cell)), "")
    return is_number(first.strip()) and not _LEADING_ZERO.search("\n".join(("", *cells)))


def _decimal(text: str, columns: list[tuple[str, ...]], separator: str) -> str | None:
    """The file's decimal mark, if its first rows show it."""
    asked = columns[:: len(columns) // _COLUMNS_ASKED + 1]
    mark = decimal_mark([cell.strip() for cell in cells if not is_gap(cell)] for cells in asked)
    # Commas that separate cells leave little doubt that a dot is the decimal mark.
    return mark or ("." if separator == "," or not ("," in text or "." in text) else None)


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _rows(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _below(text: str, n_rows: int, separator: str) -> str:
    """The text after its first rows, each of which may span lines."""
    reader = _rows(_lines(text), separator)
    list(islice(reader, n_rows))
    return text[sum(map(len, islice(_lines(text), reader.line_num))) :]


def _separator(text: str) -> str:
    """The first that cuts most lines into cells, unless another evenly frees more numbers."""
    if declared := re.match(r'"?sep=(.)"?\n', text):
        return declared[1]
    lines, n_long = [], 0
    for line in islice(filter(str.strip, _lines(text)), HEAD_ROWS):
        lines.append(line)
        if (n_long := n_long + (len(line) > 1000)) > len(lines) * 0.8 > 5:
            break
    if lines and "," not in lines[0] and all(is_number(line.strip()) for line in lines[1:]):
        return ";"  # a single column, whose commas are decimal marks
    best, best_rows = ",", list[list[str]]()
    for separator in filter("".join(lines).__contains__, _SEPARATORS):
        spaced = (line.replace("\t", " ").strip() for line in lines)
        try:
            rows = head(_rows(spaced if separator == " " else lines, separator))
        except csv.Error:  # a line that this separator leaves as one huge cell
            continue
        if sum(len(row) > 1 for row in rows) > 0.6 * len(rows) and (
            not best_rows
            or (_evenness(rows) >= _evenness(best_rows) and _digits(rows) > 2 * _digits(best_rows))
        ):
            best, best_rows = separator, rows
    return best


def _evenness(rows: list[list[str]]) -> float:
    return Counter(map(len, rows)).most_common(1)[0][1] / len(rows)


def _digits(rows: list[list[str]]) -> int:
    """How much of the last rows stands in cells that are numbers."""
    cells = (cell.strip() for row in rows[-10:] for cell in row[:_COLUMNS_ASKED])
    return sum(len(cell) for cell in cells if is_number(cell))


def _aligned(names: list[str], rows: list[list[str]], separator: str) -> list[str]:
    """The names, moved over by one if R left out that of the row labels."""
    one_short = names and all(len(row) == len(names) + 1 and row[-1] for row in rows)
    # Between commas, a stray decimal comma looks the same, unless the labels count the rows.
    labels = [row[0] for row in rows]
    counted = labels == [str(number + 1) for number in range(len(rows))]
    if one_short and (counted or (separator != "," and len(set(labels)) == len(labels))):
        return ["", *names]
    return names


def _require_whole_rows(text: str, separator: str, names: list[str], above: int) -> None:
    """A row with too many or too few cells would put values under the wrong names."""
    named = max((j + 1 for j, name in enumerate(names) if name), default=len(names))
    for number, row in enumerate(_rows(_lines(text), separator), above + 1):
        if any(_holds_rows(cell, separator, len(names)) for cell in row if "\n" in cell):
            raise TableError(
                f'Row {number} has a quote (") that swallows the rows below it, up to the next. '
                "If it is a ditto or an inch mark, write out what it stands for."
            )
        too_few = len(row) < named and any(is_number(cell.strip()) for cell in row[1:])
        if any(row[len(names) :]) or (too_few and not row[0].startswith("#")):
            raise TableError(
                f"Row {number} has {len(row)} cells, but the header has {len(names)}. Look there "
                "for a missing cell, or a separator or decimal comma outside quotes; or set "
                "header_row= or separator=."
            )


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Whether a quoted cell of several lines has as many pieces as a row, with numbers."""
    pieces = cell.replace("\n", separator).split(separator)
    return len(pieces) > width and any(map(is_number, pieces))
