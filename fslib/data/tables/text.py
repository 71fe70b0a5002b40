"""CSV, TSV and other delimited text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes

from fslib.data.tables.errors import TableError, check_size
from fslib.data.tables.numbers import decimal_mark
from fslib.data.tables.sheet import HEAD_ROWS, Sheet, find_header, head, make_sheet

_SEPARATORS = "\t;|, "  # in order of preference, since the last two also occur within cells
# A few accents cannot tell code pages apart, so any but the Western one has to be named.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]


def read_text(
    content: bytes, header_row: int | None, decimal: str | None, encoding: str | None
) -> Sheet:
    match = from_bytes(
        content, cp_isolation=[encoding] if encoding else _ENCODINGS, threshold=1
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise TableError(
            "It is not text in UTF-8, UTF-16 or Windows-1252, nor a workbook or a .mat file. "
            "Name another code page with encoding=, such as cp1251 or gbk."
        )
    try:
        sheet = _parse(text, header_row, decimal)
    except (csv.Error, pd.errors.ParserError) as error:
        raise TableError(
            f"It is no table, or a quote in it is never closed ({str(error).strip()})."
        ) from None
    if match.encoding == "cp1252" and not text.isascii() and not encoding:
        note = "The text was read as Windows-1252. If names look garbled, set encoding=."
        return replace(sheet, notes=[*sheet.notes, note])
    return sheet


def _parse(text: str, header_row: int | None, decimal: str | None) -> Sheet:
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    separator = _separator(text)
    if separator == " ":
        text = re.sub(r"(?m)^ +| +$", "", text.replace("\t", " "))
    reader = _rows(_lines(text), separator)
    top = head(reader, header_row)
    above, names = find_header(top, header_row)
    rows = [row for row in top[above:] if any(row)]
    width = max(map(len, [names, *rows]))
    check_size(text.count("\n"), width)
    names = _aligned(names, rows, separator)

    # Commas that separate cells leave little doubt that a dot is the decimal mark.
    cells = chain(names, *rows, chain.from_iterable(reader) if "," in text or "." in text else ())
    decimal = decimal or decimal_mark(cells) or ("." if separator == "," else None)
    rest = _below(text, above, separator)
    if not rows:
        raise TableError("It has a header but no rows.")
    # Labels such as 007 must stay as they are written.
    labels = {
        j
        for row in rows[:20]
        for j, cell in enumerate(row)
        if cell[:2].isdigit() and cell[0] == "0"
    }
    try:
        body = pd.read_csv(
            io.BytesIO(rest.encode()),
            sep=separator,
            names=range(width),
            **{"converters": dict.fromkeys({0} | labels, str)} if decimal else {"dtype": str},
            decimal=decimal or ".",
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        ).copy()  # into one block, on which the later steps are quicker
    except pd.errors.ParserError:
        _require_whole_rows(rest, separator, names or [""] * width, above)
        raise
    last = body.iloc[:, len(names) - 1]
    if (last.isna() | (last == "")).any() or width > len(names):
        _require_whole_rows(rest, separator, names or [""] * width, above)
    return make_sheet(names, body, above, decimal)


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
    """The first separator that cuts most lines into cells."""
    if declared := re.match(r'"?sep=(.)"?\n', text):
        return declared[1]
    for separator in _SEPARATORS:
        lines = islice(filter(str.strip, _lines(text)), HEAD_ROWS)
        rows = head(_rows(map(str.strip, lines) if separator == " " else lines, separator))
        if sum(len(row) > 1 for row in rows) > 0.6 * len(rows):
            return separator
    return ","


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
        too_few = len(row) < named and any(cell[-1:].isdigit() for cell in row[1:])
        if any(row[len(names) :]) or (too_few and not row[0].startswith("#")):
            raise TableError(
                f"Row {number} has {len(row)} cells, but the header has {len(names)}. Look there "
                "for a missing cell, or a separator or decimal comma outside quotes; or set "
                "header_row=."
            )
