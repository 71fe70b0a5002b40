"""Giving each column its role: id, target, groups, input or none."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fslib.core.wording import listing
from fslib.tables.columns import as_categories, target_in
from fslib.tables.errors import TableError
from fslib.tables.gap_codes import refuse_gap_codes
from fslib.tables.identifiers import find_ids, replicates_id, sample_ids
from fslib.tables.inputs import choose_inputs, rows_of
from fslib.tables.join import joined
from fslib.tables.layout import Layout, require_one_table
from fslib.tables.rows import samples_only
from fslib.tables.sheet import Sheet
from fslib.tables.table import EXCLUDED, ROLES, Table, errors_naming, match_name, require_name
from fslib.tables.wavelengths import require_samples_in_rows, wavelengths_in


@dataclass(frozen=True)
class Request:
    """The columns that the user named. The three lists have the files' own spellings."""

    target: str | None
    groups: str | None
    id_column: str | None
    excluded: list[str]
    kept: list[str]
    as_text: list[str]

    def roles_in(self, sheet: Sheet) -> dict[str, str]:
        """The sheet's column for each role that was asked for, where it has one."""
        asked = {role: name for role in ROLES if (name := getattr(self, role)) is not None}
        found = {role: match_name(name, sheet.names) for role, name in asked.items()}
        return {role: name for role, name in found.items() if name is not None}

    def hides(self, name: str | None) -> bool:
        """Whether a column is excluded. If it has a role it does that job, but shows no label."""
        return name is not None and any(match_name(name, [each]) for each in self.excluded)


def assign_roles(
    request: Request, layout: Layout, first: Sheet, second: Sheet | None = None
) -> Table:
    """The table of ``first``. The target is taken from ``second``, if there is one."""
    with errors_naming(first.file):
        # Excluded channels count too, since a file of new samples may have them.
        axis = wavelengths_in(first.names, first.decimal)
        first = _samples(first, request, layout, "")
        require_samples_in_rows(first, request.kept)
        roles, ids = _roles_and_ids(first, request)
    if second is not None:
        with errors_naming(second.file):
            second = _samples(second, request, layout, "targets_")
        first.notes.extend(f"{second.file}: {note}" for note in second.notes)
        second = replace(second, notes=first.notes)
    id_name = roles.get("id_column")
    y = _column("target", request, first, id_name, second)
    groups = _column("groups", request, first, id_name, None if "groups" in roles else second)
    with errors_naming(first.file):
        if groups is None and (shared := _shared_id(first, request, ids)) is not None:
            roles["groups"] = shared
            labels = sample_ids(first, shared)
            groups = pd.Series(labels, name=labels.name, dtype="category")
            first.notes.append(f"Rows that share their “{groups.name}” are kept together.")
        if groups is not None and request.hides(str(groups.name)):
            groups = _numbered(groups, first.notes)
        left_out = dict.fromkeys(request.excluded, EXCLUDED)
        for role, name in roles.items():
            left_out.setdefault(name, ROLES[role])
        left_out |= {name: "it is an id" for name in ids if name not in left_out}
        judged = set(first.names) - set(request.kept)
        refuse_gap_codes(first, judged - set(left_out), judged & {roles.get("target")})
        axis = {name: at for name, at in axis.items() if name not in roles.values()}
        table = Table(
            pd.DataFrame(), y, groups, axis, left_out, [], first.file, layout, request.kept
        )
        names = sample_ids(first, None if request.hides(id_name) else id_name)
        return _with_inputs(table, first, names, request.as_text)


def _samples(sheet: Sheet, request: Request, layout: Layout, prefix: str) -> Sheet:
    """The sheet without the excluded columns, and without the rows that are no samples."""
    dropped = set(request.excluded) - set(request.roles_in(sheet).values())
    require_one_table(sheet, dropped, request.kept)
    return samples_only(sheet.without(dropped), layout.keep, prefix)


def _roles_and_ids(sheet: Sheet, request: Request) -> tuple[dict[str, str], list[str]]:
    """The column of each role, and all ids, beginning with the one that names the samples."""
    roles = request.roles_in(sheet)
    ids = find_ids(sheet, {*roles.values(), *request.kept})
    if request.id_column is not None:
        ids.insert(0, require_name("id_column", request.id_column, sheet.names))
    return roles | ({"id_column": ids[0]} if ids else {}), ids


def _shared_id(sheet: Sheet, request: Request, ids: list[str]) -> str | None:
    """The id that marks replicates. One that the user named settles it, if its values repeat."""
    named = None if request.id_column is None else replicates_id(sheet, ids[:1])
    return replicates_id(sheet, ids) if named is None else named


def _column(
    role: str, request: Request, first: Sheet, id_name: str | None, second: Sheet | None
) -> pd.Series | None:
    """The target or the groups, if they were asked for, with a value for each row of ``first``."""
    if (wanted := getattr(request, role)) is None:
        return None
    home = second or first
    with errors_naming(home.file):
        name = require_name(role, wanted, home.names)
        j = home.names.index(name)
        if role == "groups":
            column = as_categories(home, j, home.cells(j).texts).rename(name)
        else:
            column = target_in(home, j, name in request.as_text, name in request.kept).rename(name)
        if second is None:
            return column
        return joined(column, first, id_name, second, request.roles_in(second).values())


def _numbered(groups: pd.Series, notes: list[str]) -> pd.Series:
    notes.append(f"“{groups.name}” is excluded, so its groups have numbers in place of names.")
    numbers = pd.Series(pd.factorize(groups)[0] + 1, groups.index, name=groups.name)
    return numbers.astype(str).where(groups.notna().to_numpy()).astype("category")


def _with_inputs(table: Table, sheet: Sheet, ids: pd.Index, as_text: list[str]) -> Table:
    """Leave out the rows without a target, then the columns that cannot be inputs."""
    y, groups = table.y, table.groups
    rows = np.ones(len(ids), dtype=bool) if y is None else y.notna().to_numpy()
    if y is not None and not rows.any():
        raise TableError(f"The target {y.name!r} has no values.")
    if lacking := list(map(str, ids[~rows])):
        about = f"{len(lacking):,} ({listing(lacking)})"
        sheet.notes.append(f"Samples left out for lack of a target: {about}.")
    if groups is not None and (blank := groups.isna().to_numpy() & rows).any():
        sample = ids[blank][0]
        raise TableError(f"Sample {sample} has no {groups.name!r}. Every sample needs a group.")
    ids = ids[rows]
    y, groups = (None if s is None else rows_of(s, rows).set_axis(ids) for s in (y, groups))
    X, left_out = choose_inputs(sheet, rows, replace(table, y=y), as_text)
    notes = list(dict.fromkeys(sheet.notes))
    return replace(table, X=X.set_axis(ids), y=y, groups=groups, left_out=left_out, notes=notes)
