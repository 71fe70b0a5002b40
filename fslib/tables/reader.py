"""``read_table``: from a user's file to inputs, a target and groups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fslib.core.wording import listing
from fslib.tables import columns
from fslib.tables.columns import missing_option, typed
from fslib.tables.errors import TableError
from fslib.tables.gap_codes import refuse_gap_codes
from fslib.tables.identifiers import LEAST_REPLICATED_SAMPLES, find_id, sample_ids
from fslib.tables.inputs import choose_inputs, rows_of
from fslib.tables.join import joined
from fslib.tables.labels import is_gap
from fslib.tables.layout import Layout, Source, open_sheet
from fslib.tables.rows import KEPT_ROW, samples_only
from fslib.tables.sheet import Sheet, cell_text
from fslib.tables.table import (
    EXCLUDED,
    ROLES,
    Table,
    errors_naming,
    match_name,
    name_of,
    require_name,
)
from fslib.tables.wavelengths import runs_down_an_axis, wavelengths_in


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
    second = None
    if targets is not None:
        with errors_naming(targets, "targets_sheet"):
            own = replace(layout, sheet=targets_sheet, samples_in="rows", header_row=None)
            second = open_sheet(targets, own, labels, is_second=True)
    with errors_naming(source):
        cells = open_sheet(source, layout, labels, target=target)
        everywhere = list(dict.fromkeys(cells.names + (second.names if second else [])))
        as_text = [require_name("categories", name, everywhere) for name in categories]
        inputs = [n for n in keep if not KEPT_ROW.fullmatch(n) or match_name(n, everywhere)]
        kept = as_text + [require_name("keep", name, everywhere) for name in inputs]
        excluded = [require_name("exclude", name, everywhere) for name in _each(exclude)]
        asked = {"target": target, "groups": groups, "id_column": id_column}
        asked = {role: name for role, name in asked.items() if name is not None}
        # A column with a role does that job even if it is excluded, but its labels are not shown.
        named = {role: match_name(name, everywhere) for role, name in asked.items()}
        hidden = {role for role, name in named.items() if name in excluded}
        if "target" in hidden:
            raise TableError(
                f"The target {named['target']!r} is excluded. Take it out of exclude=."
            )
        dropped = [name for name in excluded if name not in named.values()]
        axis = wavelengths_in(cells.names, cells.decimal)
        left_out = {name: EXCLUDED for name in excluded if name in cells.names}
        cells = samples_only(cells.without(dropped), keep)
        if runs_down_an_axis(cells) and cells.names[0] not in kept:
            raise TableError(
                f"Its first column, {cells.names[0]!r}, looks like the axis of spectra. Set "
                "samples_in=columns, or name it in keep= if it is an input."
            )
        here = {role: match_name(name, cells.names) for role, name in asked.items()}
        here["id_column"] = id_name = (
            find_id(cells, [*here.values(), *kept])
            if id_column is None
            else require_name("id_column", id_column, cells.names)
        )
        for role, name in here.items():
            if name is not None:
                left_out.setdefault(name, ROLES[role])
    if second is not None:
        with errors_naming(targets, "targets_sheet"):
            second = samples_only(second.without(dropped), keep, "targets_")
            cells.notes.extend(f"{name_of(targets)}: {note}" for note in second.notes)
            second = replace(second, notes=cells.notes)

    roles: dict[str, pd.Series] = {}
    for role in filter(asked.__contains__, ("target", "groups")):
        home = second if second and (role == "target" or not here[role]) else cells
        with errors_naming(source if home is cells else targets):
            name = require_name(role, asked[role], home.names)
            roles[role] = column = _read_role(home, name, role, name in as_text)
            if home is not cells:
                shared = match_name(id_name, home.names) if id_name is not None else None
                taken = [match_name(each, home.names) for each in asked.values()]
                own_id = find_id(home, taken) if shared is None else shared
                roles[role] = joined(column, cells, id_name, home, own_id)

    with errors_naming(source):
        judged = set(cells.names) - set(kept)
        refuse_gap_codes(cells, judged - set(left_out), judged & {here.get("target")})
        axis = {name: at for name, at in axis.items() if name not in here.values()}
        table = Table(pd.DataFrame(), None, None, axis, left_out, [], name_of(source), layout, kept)
        return _assemble(table, cells, id_name, roles, as_text, hidden)


def _each(names: Any) -> list[str]:
    """An option that may be nothing, one name or several, as a list of texts."""
    if names is None:
        return []
    return list(map(cell_text, [names] if np.isscalar(names) else names))


def _read_role(cells: Sheet, name: str, option: str, as_text: bool) -> pd.Series:
    j = cells.names.index(name)
    if option == "groups":
        return columns.as_categories(cells, j, cells.cells(j).texts).rename(name)
    if as_text or cells.body.iloc[:, j].dtype.name == "category":
        return columns.categories(cells, j).rename(name)
    y = typed(cells, j)
    for label in () if y.dtype == float else y.cat.categories:
        if is_gap(label) and label.isalpha():
            raise TableError(
                f"In the target {name!r}, {label} could be a class or a gap. Set "
                f"categories={name} for a class, or {missing_option(cells, [label])} for a gap."
            )
    return y.rename(name)


def _assemble(
    table: Table,
    cells: Sheet,
    id_name: str | None,
    roles: dict[str, pd.Series],
    as_text: list[str],
    hidden: set[str],
) -> Table:
    """Leave out the rows without a target, then the columns that cannot be inputs."""
    y, groups, notes = roles.get("target"), roles.get("groups"), cells.notes
    own_ids = sample_ids(cells, id_name)
    ids = sample_ids(cells, None) if "id_column" in hidden else own_ids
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
    ids, own_ids = ids[rows], own_ids[rows]
    y, groups = (
        None if part is None else rows_of(part, rows).set_axis(ids) for part in (y, groups)
    )
    X, left_out = choose_inputs(cells, rows, replace(table, y=y), as_text)
    if groups is None and LEAST_REPLICATED_SAMPLES <= own_ids.nunique() < len(ids):
        groups = pd.Series(own_ids, ids, dtype="category", name=own_ids.name)
        notes.append("Some samples share an id. They are taken for replicates, and kept together.")
    if groups is not None and ("groups" if "groups" in roles else "id_column") in hidden:
        numbers = pd.Series(pd.factorize(groups)[0] + 1, ids, name=groups.name)
        groups = numbers.astype(str).astype("category")
        notes.append(f"“{groups.name}” is excluded, so its groups have numbers in place of names.")
    notes = list(dict.fromkeys(notes))
    return replace(table, X=X.set_axis(ids), y=y, groups=groups, left_out=left_out, notes=notes)
