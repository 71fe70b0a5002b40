"""Excel and OpenDocument workbooks."""

from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from fslib.data.tables.errors import MAX_CELLS, TableError, check_size, listing
from fslib.data.tables.numbers import decimal_mark
from fslib.data.tables.sheet import Sheet, find_header, head, make_sheet

_BYTES_PER_CELL = 40  # of a workbook's XML


def read_workbook(
    path: Path, sheet: str | None, header_row: int | None, decimal: str | None
) -> Sheet:
    """The named sheet, or else the only visible one that holds a table."""
    if is_zipfile(path):
        with ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > _BYTES_PER_CELL * MAX_CELLS:
                raise TableError(f"It is over the limit of {MAX_CELLS:,} cells. Save a part of it.")
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        cells = book.get_sheet_by_name(_chosen(book, sheet), load_merged_cells=True)
    except CalamineError as error:
        raise TableError(f"It does not open as a workbook: {error}.") from None
    check_size(cells.total_height, cells.total_width)
    rows: list[list[Any]] = cells.to_python(
        skip_empty_area=False, preserve_errors=True, empty_as_none=True
    )
    above, names = find_header(head(rows, header_row), header_row)
    for (top, left), (bottom, right) in cells.merged_cell_ranges or ():
        if top >= above and left == right and top < len(rows):  # one value for several replicates
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    body = pd.DataFrame(rows[above:])
    texts = body.select_dtypes(exclude="number").map(
        lambda cell: str(cell) if isinstance(cell, CellError) else cell
    )
    body[texts.columns] = texts
    # Numbers that were typed or pasted as text may use either decimal mark.
    typed = (cell for cell in texts.to_numpy().flat if isinstance(cell, str))
    return make_sheet(names, body, above, decimal or decimal_mark(typed))


def _chosen(book: CalamineWorkbook, sheet: str | None) -> str:
    if sheet:
        for name in book.sheet_names:
            if name.strip().casefold() == sheet.strip().casefold():
                return name
        raise TableError(f"It has no sheet {sheet!r}, only {listing(book.sheet_names)}.")
    names = [part.name for part in book.sheets_metadata if part.visible == SheetVisibleEnum.Visible]
    if len(names) > 1:
        sizes = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        names = [name for name in names if min(sizes[name].height, sizes[name].width) > 1] or names
    if len(names) != 1:
        raise TableError(f"It has the sheets {listing(names)}. Choose one with sheet=.")
    return names[0]
