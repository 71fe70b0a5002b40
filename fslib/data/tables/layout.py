"""Opening a file as a sheet with one sample in each row, and one name for each column."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fslib.data.tables.columns import has_an_ids_name
from fslib.data.tables.errors import MAX_BYTES, TableError, check_size
from fslib.data.tables.numbers import parse_number
from fslib.data.tables.sheet import Sheet, cell_text, from_frame

Source: TypeAlias = str | PathLike[str] | pd.DataFrame

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_WAVELENGTH = re.compile(
    r"(?:X(?=\d{3}))?(\d[\d.,eE+ ]*?) ?[\[(]?(?:nm|[µμu]m|cm\^?[-⁻][1¹]|1/cm)?[\])]?"
)
_AXIS = re.compile(r"(wave ?(length|number)s?|lambda|nm|cm-1|raman shift)\b", re.I)
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|mean|average|median|sd|std|stdev)\W*", re.I)
_LEAST_CHANNELS = 3


@dataclass(frozen=True)
class Layout:
    """What a file cannot always say of itself; see ``read_table``."""

    sheet: str | None = None
    samples_in: str = "rows"
    header_row: int | None = None
    decimal: str | None = None
    encoding: str | None = None


def open_sheet(source: Source, layout: Layout) -> Sheet:
    if layout.samples_in not in ("rows", "columns") or layout.decimal not in (None, ".", ","):
        raise TableError("samples_in must be 'rows' or 'columns', and decimal '.' or ','.")
    sheet, turn = _cells(source, layout)
    if turn:
        sheet = sheet.transposed()
    elif layout.header_row is None and not isinstance(source, pd.DataFrame):
        _require_names(sheet)
    sheet = _with_unique_names(_samples_only(sheet))
    if sheet.body.empty:
        raise TableError("It has a header but no rows.")
    return sheet


def wavelengths_in(sheet: Sheet) -> dict[str, float]:
    """The columns that are named by a number, such as 1100, 1100 nm or R's X1100."""
    found = {}
    for name in sheet.names:
        if parts := _WAVELENGTH.fullmatch(name):
            # A cell of a workbook that holds a number has become text with a dot.
            value = parse_number(parts[1], "," if "," in name and sheet.decimal != "." else ".")
            if value is not None:
                found[name] = value
    return found


def runs_down_an_axis(sheet: Sheet) -> bool:
    """Whether the first column looks like the wavelengths of spectra that stand in columns."""
    if not _AXIS.match(sheet.names[0]) or len(sheet.names) < 5:
        return False
    values = [parse_number(cell_text(cell), sheet.decimal or ".") for cell in sheet.body.iloc[:, 0]]
    return _is_monotonic([value for value in values if value is not None])


def _cells(source: Source, layout: Layout) -> tuple[Sheet, bool]:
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
        from fslib.data.tables.matlab import read_matlab

        return read_matlab(path, layout.sheet, turn), False
    if start.startswith(_WORKBOOK_SIGNATURES):
        from fslib.data.tables.excel import read_workbook

        return read_workbook(path, layout.sheet, layout.header_row, layout.decimal), turn
    from fslib.data.tables.text import read_text

    return read_text(path.read_bytes(), layout.header_row, layout.decimal, layout.encoding), turn


def _is_number(cell: Any) -> bool:
    return parse_number(cell_text(cell), ".") is not None


def _is_monotonic(values: list[float]) -> bool:
    steps = np.diff(values)
    return len(values) >= _LEAST_CHANNELS and bool((steps >= 0).all() or (steps <= 0).all())


def _require_names(sheet: Sheet) -> None:
    """Refuse a header that looks just like the row below it, unless it is an axis."""
    if sheet.body.empty or has_an_ids_name(sheet.names[0]):
        return
    pairs = [
        (name, cell) for name, cell in zip(sheet.names, sheet.body.iloc[0], strict=True) if name
    ]
    numbers = [_is_number(name) for name, _ in pairs]
    alike = all(
        number or not _is_number(cell) for number, (_, cell) in zip(numbers, pairs, strict=True)
    )
    axis = list(wavelengths_in(sheet).values())
    counts = axis in (list(range(len(axis))), list(range(1, len(axis) + 1)))
    is_axis = len(axis) == sum(numbers) and (counts or (len(axis) > 5 and _is_monotonic(axis)))
    if any(numbers) and alike and not is_axis:
        raise TableError(
            "Its first row holds numbers, like a sample. Set header_row=0 if it has no header, "
            "or header_row=1 if those are the names."
        )


def _samples_only(sheet: Sheet) -> Sheet:
    """Without rows of units, repeated headers, comments and closing totals."""
    body, notes = sheet.body, []
    plain = np.array([dtype.kind in "fiu" for dtype in body.dtypes], dtype=bool)
    # A row can only be one of those if it is near the end or has nothing in the numeric columns.
    doubtful = body.iloc[:, plain].isna().all(axis=1).to_numpy(copy=True)
    doubtful[-5:] = True
    positions = np.flatnonzero(doubtful)
    rows = body.iloc[positions].to_numpy()
    numbers = [any(map(_is_number, row)) for row in rows]
    kept = np.ones(len(body), dtype=bool)
    for position, row, has_number in zip(positions, rows, numbers, strict=True):
        texts = (text for text in map(cell_text, row) if text)
        first, second = next(texts, ""), next(texts, "")
        if first in sheet.names[:2] and list(map(cell_text, row)) == sheet.names:
            reason = "repeats the header"
        elif position >= len(body) - 5 and _SUMMARY.fullmatch(first) and first == cell_text(row[0]):
            is_a_category = (body.iloc[:-5, 0] == row[0]).any()
            reason = "" if is_a_category else f"is a summary ({first})"
        elif has_number or not any(numbers):
            continue
        elif position == 0 and second:
            reason = "holds units, or no numbers"
        else:
            reason = (
                "is a comment" if first.startswith("# ") or (not second and len(row) > 2) else ""
            )
        if reason:
            kept[position] = False
            notes.append(
                f"{sheet.line.capitalize()} {body.index[position]} {reason}, and was left out."
            )
    if len(notes) > 5:
        notes = [*notes[:4], f"{len(notes) - 4} more such {sheet.line}s were left out."]
    return replace(sheet, body=body[kept] if notes else body, notes=sheet.notes + notes)


def _with_unique_names(sheet: Sheet) -> Sheet:
    """A first column without a name keeps none: it holds the rows' labels."""
    names = [re.sub(r"^Unnamed: ?0$", "", name) for name in sheet.names]
    first_is_label = any(names)
    names = [
        name or ("" if j == 0 and first_is_label else f"column {j + 1}")
        for j, name in enumerate(names)
    ]
    name, count = Counter(names).most_common(1)[0] if names else ("", 0)
    if count > 1:
        raise TableError(f"{count} columns are named {name!r}. Give each its own name.")
    return replace(sheet, names=names)
