"""CSV, TSV and other delimited text.

The first rows show the separator, the header and the decimal mark. pandas then reads the rest.
"""

import csv
import io
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path

import pandas as pd

from fslib.tables.arff import read_arff
from fslib.tables.cells import GAPS, decimal_mark, is_gap, is_number
from fslib.tables.errors import TableError, check_size
from fslib.tables.header import HEAD_ROWS, find_header, head
from fslib.tables.identifiers import may_be_an_ids_name
from fslib.tables.sheet import Layout, Sheet, make_sheet

_SEPARATORS = "\t;|, "  # in order of preference, since the last two also occur within cells
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
# A byte that Windows-1252 lacks, or four accents in a row, which no Western word has.
_NOT_WESTERN = re.compile(r"\ufffd|([¡-ÿ])(?!\1\1)[¡-ÿ]{3}")
_WESTERN = "It was read as Windows-1252. If names look garbled, set encoding=."
_ROWS_ASKED, _COLUMNS_ASKED = 10, 60  # where a sample of the cells is enough
_CUT = 0.6  # the share of the lines that a separator must cut; the others are titles and notes


def read_text(path: Path, layout: Layout) -> Sheet:
    """Delimited text, or ARFF if it starts as such."""
    separator = _SEPARATOR_NAMES.get(layout.separator or "", layout.separator)
    if separator and (len(separator) > 1 or separator in '"\r\n' or not separator.isascii()):
        raise TableError(f"separator={separator} must be one ASCII character, tab or space.")
    with path.open("rb") as file:  # count lines and cells, without holding the file in memory
        lines = list(islice(file, HEAD_ROWS)) or [b""]
        width = max(min(line.count(mark) for line in lines[-_ROWS_ASKED:]) for mark in b"\t;|,")
        check_size(len(lines) - 1 + sum(1 for _ in file), width + 1)
    text, notes = _decoded(path.read_bytes(), layout.encoding)
    text = re.sub(r"\r\r\n|\r\n?", "\n", text).removeprefix("\ufeff")
    if re.match(r"(?i)(?:\s|%.*\n)*+@relation\s", text):
        return read_arff(text)
    try:
        if not separator or separator not in text:  # a second file may have another
            separator = _separator(text)
        sheet = _parse(text, separator, layout)
    except (csv.Error, pd.errors.ParserError) as error:
        advice = "Look for a separator outside quotes, or a quote that is never closed."
        raise TableError(f"Its rows do not line up ({str(error).strip()}). {advice}") from None
    sheet.notes.extend(notes)
    return sheet


def _decoded(content: bytes, named: str | None) -> tuple[str, list[str]]:
    """The text, in the named encoding or else in one of three, and a note if that is a guess.

    A few accents cannot tell code pages apart, so any but the Western one has to be named.
    """
    encoding = named or ("utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8")
    try:
        text, notes = content.decode(encoding), []
    except (LookupError, UnicodeError):
        text, notes = content.decode("cp1252", "replace"), [_WESTERN]
    if "\0" in text or (notes and (named or _NOT_WESTERN.search(text))):
        raise TableError(
            f"It is not text in {named or 'UTF-8 or a Western language'}, nor a workbook or a .mat "
            "file. Name its encoding with encoding=, such as cp1251, gbk, utf-16-le or cp1252."
        )
    return text, notes


def _separator(text: str) -> str:
    """The first that cuts most lines into cells, unless another evenly frees far more numbers."""
    lines = [line[0] for line in islice(re.finditer(r"(?m)^.*\S.*\n?", text), HEAD_ROWS)]
    if lines and "," not in lines[0] and all(is_number(line.strip()) for line in lines[1:]):
        return ";"  # a single column, whose commas are decimal marks
    start, best, best_evenness, best_digits = "".join(lines), ",", 0.0, -1
    for separator in (mark for mark in _SEPARATORS if mark in start):
        try:
            rows = head(_rows(_spaced(start) if separator == " " else start, separator))
        except csv.Error:  # a line that this separator leaves as one huge cell
            continue
        evenness = max(Counter(map(len, rows)).values()) / len(rows)
        cells = (cell.strip() for row in rows[-_ROWS_ASKED:] for cell in row[:_COLUMNS_ASKED])
        digits = sum(len(cell) for cell in cells if is_number(cell))
        cuts = sum(len(row) > 1 for row in rows) > _CUT * len(rows)
        if cuts and evenness >= best_evenness and digits > 2 * best_digits:
            best, best_evenness, best_digits = separator, evenness, digits
    return best


def _parse(text: str, separator: str, layout: Layout) -> Sheet:
    text = _spaced(text) if separator == " " else text
    top = head(_rows(text, separator), layout.header_row)
    above, names = find_header(top, layout.header_row)
    rows = list(filter(any, top[above:]))
    width = max(map(len, [names, *rows]))
    names = _aligned(names, rows, separator) or [""] * width
    columns = [list(map(str.strip, cells)) for cells in zip_longest(*rows, fillvalue="")]
    decimal = layout.decimal or decimal_mark(columns[:: width // _COLUMNS_ASKED + 1])
    # Commas that separate cells leave little doubt that a dot is the decimal mark.
    decimal = decimal or ("." if separator == "," or not ("," in text or "." in text) else None)
    as_text = _text_columns(names, columns, layout) if decimal else range(width)
    # Naming the gaps column by column takes time, so a wide table gets only those that it shows.
    gaps = set(GAPS) if width < _COLUMNS_ASKED else set(GAPS).intersection(chain(*rows))
    by_column = {j: [""] if j in as_text else ["", *gaps] for j in range(width)}
    body = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=separator,
        skiprows=above,
        names=range(width),
        converters=dict.fromkeys(as_text, str),
        decimal=decimal or ".",
        keep_default_na=False,
        na_values=by_column if gaps and layout.samples_in == "rows" else [""],
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
    ).copy()  # into one block, on which the later steps are quicker
    # pandas fills up a short row, and lets a quote span lines. Look closer if either may be so.
    lacks_rows = above + len(body) <= text.count("\n", 0, -1)
    if body.iloc[:, -1:].isna().any(axis=None) or width > len(names) or lacks_rows:
        _require_whole_rows(text, separator, names, above)
    return make_sheet(names, body, above, decimal)


def _text_columns(names: list[str], top: list[list[str]], layout: Layout) -> set[int]:
    """The columns that pandas must leave as written, lest 007 become 7, 1.10 be 1.1 or NA a gap."""
    labels = [*layout.categories, layout.roles.get("groups"), layout.roles.get("id_column")]
    wanted = {re.sub(r" \(\d+\)$", "", str(label)).casefold() for label in labels if label}
    if wanted and layout.samples_in == "columns":  # the labels run across all columns
        return set(range(len(names)))
    target = str(layout.roles.get("target")).casefold()
    found = {0}
    for j, (name, cells) in enumerate(zip(names, top, strict=False)):
        key = name.casefold() or f"column {j + 1}"
        are_classes = key == target and 2 * len(set(cells)) <= len(cells)
        is_label = key in wanted or (name and may_be_an_ids_name(name)) or are_classes
        first = next((cell for cell in cells if not is_gap(cell)), "")
        if is_label or not is_number(first):
            found.add(j)
    return found


def _aligned(names: list[str], rows: list[list[str]], separator: str) -> list[str]:
    """The names, moved over by one if R left out that of the row labels."""
    one_short = names and all(len(row) == len(names) + 1 and row[-1] for row in rows)
    # Between commas, a stray decimal comma looks the same, unless the labels count the rows.
    are_counted = [row[0] for row in rows] == [str(k + 1) for k in range(len(rows))]
    return ["", *names] if one_short and (separator != "," or are_counted) else names


def _require_whole_rows(text: str, separator: str, names: list[str], above: int) -> None:
    """Refuse a row with too many or too few cells, or with other rows inside a pair of quotes."""
    named = max((j + 1 for j, name in enumerate(names) if name), default=len(names))
    for number, row in islice(enumerate(_rows(text, separator), 1), above, None):
        inside = [part for cell in row if "\n" in cell for part in cell.split(separator)]
        if len(inside) >= len(names) and any(map(is_number, "\n".join(inside).split("\n"))):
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


def _spaced(text: str) -> str:
    """Text whose columns are lined up by blanks, without tabs or indentation."""
    return re.sub(r"(?m)^ +| +$", "", text.replace("\t", " "))


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    lines = (line[0] for line in re.finditer(r".*\n|.+", text))  # lazily, as few may be needed
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)
