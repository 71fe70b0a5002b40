"""``read_table``: from a user's file to inputs, a target and groups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fslib.tables.errors import TableError
from fslib.tables.layout import Layout, Source, open_sheet
from fslib.tables.roles import Request, assign_roles
from fslib.tables.rows import KEPT_ROW
from fslib.tables.sheet import Sheet, cell_text
from fslib.tables.table import Table, errors_naming, match_name, name_of, require_name


def read_table(
    source: Source,
    target: str | None = None,
    *,
    groups: str | None = None,
    exclude: Sequence[str] = (),
    keep: Sequence[str] = (),
    categories: Sequence[str] = (),
    id_column: str | None = None,
    targets: Source | None = None,
    sheet: str | None = None,
    targets_sheet: str | None = None,
    samples_in: str = "rows",
    header_row: int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Sequence[str | float] = (),
    separator: str | None = None,
) -> Table:
    """Read a table of samples. What is ambiguous raises a ``TableError`` that names the cause.

    Parameters
    ----------
    source : path or DataFrame
        Delimited text, ARFF, a workbook (xlsx, xls, ods) or a .mat file. It is never changed.
    target, groups : str, optional
        The column to predict, and one that replicates share. Names match in any case.
    exclude, keep, categories : lists of str
        Columns to use for nothing; to keep as inputs whatever they look like; and to read as
        categories, with their labels exactly as written. ``keep=["row26"]`` makes a sample of a
        row that was taken for a summary or a note. An excluded column that ``groups`` or
        ``id_column`` names does that job, but its labels are replaced by numbers.
    id_column : str, optional
        The column that names the samples, if the first that looks like an id is the wrong one.
    targets : path or DataFrame, optional
        A second table, which has the target and is joined by id, or by row order without ids.
    sheet, targets_sheet : str, optional
        The sheet of a workbook, or the matrix of a .mat file, that has several.
    samples_in : {"rows", "columns"}
        Where each sample of ``source`` stands.
    header_row : int, optional
        The row of the names, from 1; 0 if there is none. By default, the first of full width.
    decimal : {".", ","}, optional
        The decimal mark, for a file whose numbers all look like 1,234.
    encoding : str, optional
        Any that Python knows, for text that is not UTF-8, UTF-16 or Windows-1252.
    missing : list of str or numbers
        Further codes that mean a gap in the inputs and the target, such as -999 or "ND".
    separator : str, optional
        The character between the cells of a text file, or "tab" or "space".

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"ID": [7, 8, 9], "pH": ["6,5", "7", ""], "Yield": [3, 4, 6]})
    >>> table = read_table(frame, "yield")
    >>> table.X["pH"].to_dict(), table.y.tolist()
    ({'7': 6.5, '8': 7.0, '9': nan}, [3.0, 4.0, 6.0])
    """
    keep, categories = _each(keep), _each(categories)
    layout = Layout(
        sheet, samples_in, header_row, decimal, encoding, separator, _each(missing), keep
    )
    labels = categories + _each(groups) + _each(id_column)
    with errors_naming(source):
        first = replace(open_sheet(source, layout, labels, target=target), file=name_of(source))
    sheets = [first]
    if targets is not None:
        own = replace(layout, sheet=targets_sheet, samples_in="rows", header_row=None)
        with errors_naming(targets, "targets_sheet"):
            second = open_sheet(targets, own, labels, is_second=True, target=target)
        sheets.append(replace(second, file=name_of(targets)))
    with errors_naming(source):
        # keep=row26 names a row, unless a column has that name.
        inputs = [n for n in keep if not KEPT_ROW.fullmatch(n) or match_name(n, first.names)]
        as_text = _columns("categories", categories, sheets)
        kept = as_text + _columns("keep", inputs, sheets)
        excluded = _columns("exclude", _each(exclude), sheets)
        request = Request(target, groups, id_column, excluded, kept, as_text)
        if request.hides(target):
            raise TableError(f"The target {target!r} is excluded. Take it out of exclude=.")
    return assign_roles(request, layout, *sheets)


def _each(names: Any) -> list[str]:
    """An option that may be nothing, one name or several, as a list of texts."""
    if names is None:
        return []
    return list(map(cell_text, [names] if np.isscalar(names) else names))


def _columns(option: str, wanted: list[str], sheets: list[Sheet]) -> list[str]:
    """The columns that an option names, as each file spells them. One file must have each."""
    everywhere = list(dict.fromkeys(name for sheet in sheets for name in sheet.names))
    wanted = [require_name(option, name, everywhere) for name in wanted]
    found = (match_name(name, sheet.names) for name in wanted for sheet in sheets)
    return [name for name in dict.fromkeys(found) if name is not None]
