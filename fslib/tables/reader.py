"""``read_table``: from a user's file to inputs, a target and groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fslib.core.wording import listing
from fslib.tables.cells import cell_text
from fslib.tables.columns import as_categories, target_in
from fslib.tables.errors import TableError
from fslib.tables.gap_codes import refuse_gap_codes
from fslib.tables.identifiers import find_ids, replicates_id, sample_ids
from fslib.tables.inputs import choose_inputs, rows_of
from fslib.tables.join import joined
from fslib.tables.layout import Layout, Source, errors_naming, name_of, open_sheet
from fslib.tables.rows import KEPT_ROW, samples_only
from fslib.tables.sheet import Sheet, match_name, require_name
from fslib.tables.table import EXCLUDED, ROLES, Table
from fslib.tables.wavelengths import require_samples_in_rows, wavelengths_in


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
    keep, categories, codes = _each(keep), _each(categories), _each(missing)
    layout = Layout(sheet, samples_in, header_row, decimal, encoding, separator, codes, keep)
    labels = categories + _each(groups) + _each(id_column)
    with errors_naming(name_of(source)):
        sheets = [open_sheet(source, layout, labels, target)]
    if targets is not None:
        own = replace(layout, sheet=targets_sheet, samples_in="rows", header_row=None)
        with errors_naming(name_of(targets), "targets_sheet"):
            sheets.append(open_sheet(targets, own, labels, target, is_second=True))
    with errors_naming(name_of(source)):
        # keep=row26 names a row, unless a column has that name.
        inputs = [n for n in keep if not KEPT_ROW.fullmatch(n) or match_name(n, sheets[0].names)]
        as_text = _columns("categories", categories, sheets)
        kept = as_text + _columns("keep", inputs, sheets)
        roles = {"target": target, "groups": groups, "id_column": id_column}
        request = _Request(roles, _columns("exclude", _each(exclude), sheets), kept, as_text)
        if request.hides(target):
            raise TableError(f"The target {target!r} is excluded. Take it out of exclude=.")
        return _table(request, layout, *sheets)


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


@dataclass(frozen=True)
class _Request:
    """The columns that the user named. The three lists have the files' own spellings."""

    roles: dict[str, str | None]
    excluded: list[str]
    kept: list[str]
    as_text: list[str]

    def roles_in(self, sheet: Sheet) -> dict[str, str]:
        """The sheet's column for each role that was asked for, where it has one."""
        found = {role: match_name(name, sheet.names) for role, name in self.roles.items()}
        return {role: name for role, name in found.items() if name is not None}

    def hides(self, name: object) -> bool:
        """Whether a column is excluded. If it has a role it does that job, but shows no label."""
        return any(match_name(name, [each]) for each in self.excluded)

    def samples(self, sheet: Sheet, keep: Sequence[str], prefix: str = "") -> Sheet:
        """The sheet without the unused columns, and without the rows that are no samples."""
        unused = set(self.excluded) - set(self.roles_in(sheet).values())
        return samples_only(sheet, unused, keep, prefix)


def _table(request: _Request, layout: Layout, first: Sheet, second: Sheet | None = None) -> Table:
    """Give each column of ``first`` its role. The target comes from ``second``, if there is one."""
    axis = wavelengths_in(first.names, first.decimal)  # excluded channels count too
    first = request.samples(first, layout.keep)
    require_samples_in_rows(first, request.kept)
    if second is not None:
        with errors_naming(second.file):
            second = request.samples(second, layout.keep, "targets_")
        first.notes.extend(f"{second.file}: {note}" for note in second.notes)
        second = replace(second, notes=first.notes)

    roles = request.roles_in(first)
    ids = find_ids(first, {*roles.values(), *request.kept})
    if (wanted := request.roles["id_column"]) is not None:
        ids.insert(0, require_name("id_column", wanted, first.names))
    id_name = roles.setdefault("id_column", ids[0]) if ids else None
    y = _column("target", request, first, id_name, second)
    groups = _column("groups", request, first, id_name, None if "groups" in roles else second)
    if groups is None and (shared := replicates_id(first, ids, wanted is not None)) is not None:
        roles["groups"], groups = shared, sample_ids(first, shared).to_series().astype("category")
        first.notes.append(f"Rows that share their “{groups.name}” are kept together.")
    if groups is not None and request.hides(groups.name):
        numbers = {label: str(k) for k, label in enumerate(groups.dropna().unique(), 1)}
        groups = groups.cat.remove_unused_categories().cat.rename_categories(numbers)
        first.notes.append(f"“{groups.name}” is excluded, so its groups have numbers as names.")

    left_out = dict.fromkeys(request.excluded, EXCLUDED)
    for role, name in roles.items():
        left_out.setdefault(name, ROLES[role])
    left_out |= {name: "it is an id" for name in ids if name not in left_out}
    judged = set(first.names) - set(request.kept)
    refuse_gap_codes(first, judged - set(left_out), judged & {roles.get("target")})
    axis = {name: at for name, at in axis.items() if name not in roles.values()}
    table = Table(pd.DataFrame(), y, groups, axis, left_out, [], first.file, layout, request.kept)
    names = sample_ids(first, None if request.hides(id_name) else id_name)
    return _with_inputs(table, first, names, request.as_text)


def _column(
    role: str, request: _Request, first: Sheet, id_name: str | None, second: Sheet | None
) -> pd.Series | None:
    """The target or the groups, if they were asked for, with a value for each row of ``first``."""
    if (wanted := request.roles[role]) is None:
        return None
    home = second or first
    with errors_naming(home.file):
        j = home.names.index(name := require_name(role, wanted, home.names))
        if role == "groups":
            column = as_categories(home, j, home.cells(j).texts).rename(name)
        else:
            column = target_in(home, j, name in request.as_text, name in request.kept).rename(name)
        taken = request.roles_in(home).values()
        return joined(column, first, id_name, second, taken) if second else column


def _with_inputs(table: Table, sheet: Sheet, ids: pd.Index, as_text: list[str]) -> Table:
    """Leave out the rows without a target, then the columns that cannot be inputs."""
    y, groups = table.y, table.groups
    rows = np.ones(len(ids), dtype=bool) if y is None else y.notna().to_numpy()
    if y is not None and not rows.any():
        raise TableError(f"The target {y.name!r} has no values.")
    if lacking := list(map(str, ids[~rows])):
        about = f"{len(lacking):,} ({listing(lacking)})"
        sheet.notes.append(f"Samples left out for lack of a target: {about}.")
    if groups is not None and len(blank := ids[groups.isna().to_numpy() & rows]):
        raise TableError(f"Sample {blank[0]} has no {groups.name!r}. Every sample needs a group.")
    ids = ids[rows]
    y, groups = (None if s is None else rows_of(s, rows).set_axis(ids) for s in (y, groups))
    X, left_out = choose_inputs(sheet, rows, replace(table, y=y), as_text)
    notes = list(dict.fromkeys(sheet.notes))
    return replace(table, X=X.set_axis(ids), y=y, groups=groups, left_out=left_out, notes=notes)
