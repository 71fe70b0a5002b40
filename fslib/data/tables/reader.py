"""``read_table``: from a user's file to inputs, a target and groups."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fslib.data.tables.columns import categories, typed
from fslib.data.tables.errors import TableError, listing
from fslib.data.tables.identifiers import LEAST_REPLICATED_SAMPLES, find_id, join_key, sample_ids
from fslib.data.tables.inputs import choose_inputs, rows_of
from fslib.data.tables.layout import Layout, Source, open_sheet, runs_down_an_axis, wavelengths_in
from fslib.data.tables.sheet import Sheet
from fslib.data.tables.table import (
    EXCLUDED,
    Table,
    errors_naming,
    match_name,
    name_of,
    require_name,
)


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
) -> Table:
    """Read a table of samples. What is ambiguous raises a ``TableError`` that names the cause.

    Parameters
    ----------
    source : path or DataFrame
        Delimited text, a workbook (xlsx, xls, ods) or a .mat file. It is never changed.
    target, groups : str, optional
        The column to predict, and one that replicates share. Names match in any case.
    exclude, keep, categories : lists of str
        Columns to leave out; to keep although they look like ids; and to read as categories.
    id_column : str, optional
        The column that names the samples, if the first that looks like an id is the wrong one.
    targets : path or DataFrame, optional
        A second table, which has the target and is joined by id.
    sheet, targets_sheet : str, optional
        The sheet of a workbook, or the matrix of a .mat file, that has several.
    samples_in : {"rows", "columns"}
        Where each sample of ``source`` stands.
    header_row : int, optional
        The row of the names, from 1; 0 if there is none. By default, the first of full width.
    decimal : {".", ","}, optional
        The decimal mark, for a file whose numbers all look like 1,234.
    encoding : str, optional
        For text that is not UTF-8, UTF-16 or Windows-1252.

    Examples
    --------
    >>> frame = pd.DataFrame({"ID": [7, 8, 9], "pH": ["6,5", "7", ""], "Yield": [3, 4, 6]})
    >>> table = read_table(frame, "yield")
    >>> table.X["pH"].to_dict(), table.y.tolist()
    ({'7': 6.5, '8': 7.0, '9': nan}, [3.0, 4.0, 6.0])
    """
    layout = Layout(sheet, samples_in, header_row, decimal, encoding)
    second = None
    if targets is not None:
        with errors_naming(targets, "targets_sheet"):
            second = open_sheet(targets, Layout(targets_sheet, decimal=decimal, encoding=encoding))
    with errors_naming(source):
        cells = open_sheet(source, layout)
        if runs_down_an_axis(cells) and cells.names[0] not in keep:
            raise TableError(
                f"Its first column, {cells.names[0]!r}, looks like the axis of spectra. Set "
                "samples_in=columns, or name it in keep= if it is an input."
            )
        everywhere = cells.names + (second.names if second else [])
        as_text = [require_name("categories", name, everywhere) for name in _each(categories)]
        kept = as_text + [require_name("keep", name, cells.names) for name in _each(keep)]
        dropped = [require_name("exclude", name, cells.names) for name in _each(exclude)]
        id_name = find_id(cells, id_column, [target, groups, *kept, *dropped])
        if id_name in dropped:
            raise TableError(f"{id_name!r} is excluded, so it cannot be the id_column as well.")
        ids = sample_ids(cells, id_name)
        left_out = dict.fromkeys(dropped, EXCLUDED)

    roles: dict[str, pd.Series] = {}
    for option, wanted in {"target": target, "groups": groups}.items():
        if wanted is None:
            continue
        joined = second is not None and (option == "target" or not match_name(wanted, cells.names))
        with errors_naming(targets if joined else source):
            home = second if joined and second else cells
            name = require_name(option, wanted, home.names)
            column = _read(home, name, option == "groups" or name in as_text).rename(name)
            roles[option] = _join(column, home, id_column, id_name, ids) if joined else column
        if own := match_name(wanted, cells.names):
            left_out[own] = "it is the target" if option == "target" else "it marks the groups"

    with errors_naming(source):
        if id_name is not None:
            left_out.setdefault(id_name, "it names the samples")
        table = Table(pd.DataFrame(), left_out=left_out, notes=cells.notes, name=name_of(source))
        table = replace(table, wavelengths=_axis(cells, left_out, dropped), layout=layout)
        return _assemble(table, cells, ids, roles, kept, as_text)


def _each(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _read(cells: Sheet, name: str, as_text: bool) -> pd.Series:
    return (categories if as_text else typed)(cells, cells.names.index(name))


def _axis(cells: Sheet, left_out: dict[str, str], dropped: list[str]) -> dict[str, float]:
    return {
        name: at
        for name, at in wavelengths_in(cells).items()
        if name not in left_out or name in dropped
    }


def _join(
    column: pd.Series, second: Sheet, id_column: str | None, id_name: str | None, ids: pd.Index
) -> pd.Series:
    """A column of the second table, in the order of the first one's ids."""
    shared = match_name(id_column or id_name or "", second.names)
    own_id = find_id(second, None, [str(column.name)]) if shared is None else shared
    if id_name is None or own_id is None:
        raise TableError("Both files need a column of sample ids. Name it with id_column=.")
    keys = sample_ids(second, own_id).map(join_key)
    pairs = pd.DataFrame({"key": keys, "value": column.array}).dropna().drop_duplicates()
    if (twice := pairs["key"].duplicated()).any():
        key = pairs["key"][twice].iloc[0]
        raise TableError(f"Sample {key!r} has two different values of {column.name!r}. Keep one.")
    joined = pairs.set_index("key")["value"].reindex(ids.map(join_key))
    if joined.isna().all():
        raise TableError(
            f"None of its ids ({listing(list(keys), 3)}) is among those of the data "
            f"({listing(list(ids), 3)}). Name the column to join on with id_column=."
        )
    return joined.rename(column.name)


def _assemble(
    table: Table,
    cells: Sheet,
    ids: pd.Index,
    roles: dict[str, pd.Series],
    kept: list[str],
    as_text: list[str],
) -> Table:
    """Leave out the rows without a target, then the columns that cannot be inputs."""
    y, groups, notes = roles.get("target"), roles.get("groups"), list(table.notes)
    rows = np.ones(len(ids), dtype=bool) if y is None else y.notna().to_numpy()
    if y is not None and not rows.any():
        raise TableError(f"The target {y.name!r} has no values.")
    if not rows.all():
        lacking = listing(list(map(str, ids[~rows])))
        notes.append(f"Samples left out for lack of a target: {(~rows).sum():,} ({lacking}).")
    if groups is not None and (blank := groups.isna().to_numpy() & rows).any():
        raise TableError(
            f"Sample {ids[blank][0]} has no {groups.name!r}. Every sample needs a group."
        )
    X, left_out = choose_inputs(cells, rows, table, kept, as_text)
    ids = ids[rows]
    y, groups = (
        None if part is None else rows_of(part, rows).set_axis(ids) for part in (y, groups)
    )
    if groups is None and LEAST_REPLICATED_SAMPLES <= ids.nunique() < len(ids):
        groups = pd.Series(ids, ids, dtype="category", name=ids.name)
        notes.append("Some samples share an id. They are taken for replicates, and kept together.")
    return replace(table, X=X.set_axis(ids), y=y, groups=groups, left_out=left_out, notes=notes)
