"""``read_table``: from a user's file to inputs, a target and groups."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from fslib.core.arrays import Bools
from fslib.core.wording import listing
from fslib.tables.cells import cell_text
from fslib.tables.columns import refuse_gap_codes, target_in
from fslib.tables.errors import TableError, errors_naming
from fslib.tables.identifiers import find_ids, joined, replicates_id, sample_ids
from fslib.tables.inputs import with_inputs
from fslib.tables.rows import KEPT_ROW
from fslib.tables.sheet import Layout, Sheet, match_name, match_names
from fslib.tables.sources import Source, open_sheet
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
    keep, categories, exclude, codes = map(_each, (keep, categories, exclude, missing))
    roles = {"target": target, "groups": groups, "id_column": id_column}
    format_options = sheet, samples_in, header_row, decimal, encoding, separator
    layout = Layout(*format_options, codes, keep, categories, exclude, roles)
    first = second = open_sheet(source, layout)
    if targets is not None:
        own = replace(layout, sheet=targets_sheet, samples_in="rows", header_row=None)
        second = open_sheet(targets, own, "targets_")
    with errors_naming(first.file):
        columns = [name for name in keep if not KEPT_ROW.fullmatch(name)]
        for option, names in ("categories", categories), ("keep", columns), ("exclude", exclude):
            for name in names:
                _require_name(option, name, [*first.headings, *second.headings])
        table = _table(first, second)
    others = [] if targets is None else [f"{second.file}: {note}" for note in second.notes]
    return replace(table, notes=first.notes + others)


def _each(names: Any) -> list[str]:
    """An option that may be nothing, one name or several, as a list of texts."""
    return [] if names is None else list(map(cell_text, [names] if np.isscalar(names) else names))


def _require_name(option: str, wanted: object, names: Sequence[str]) -> str:
    """The column as the file spells it, or an error that suggests the nearest name."""
    if (name := match_name(wanted, names)) is not None:
        return name
    words = {name.casefold(): name for name in names if name and not name[0].isdigit()}
    text = str(wanted).casefold()
    advice = f"It has {listing(list(words.values()) or list(names))}."
    if close := get_close_matches(text, words, n=1) or [word for word in words if text in word]:
        advice = f"Did you mean {words[close[0]]!r}?"
    elif option == "target":
        advice += " If the target is in another file, set targets=."
    raise TableError(f"{option}={wanted} is not one of its columns. {advice}")


def _table(first: Sheet, second: Sheet) -> Table:
    """Give each column of ``first`` its role. ``second`` has the target, and may be the same."""
    layout = first.layout
    kept = match_names([*layout.categories, *layout.keep], first.names)
    excluded = [n for sheet in (first, second) for n in match_names(layout.exclude, sheet.headings)]
    require_samples_in_rows(first, kept)

    # The columns with a role: the id, the target, and the groups, or else an id that repeats.
    roles = first.roles
    ids = find_ids(first, {*roles.values(), *kept})
    if (given := layout.roles["id_column"]) is not None:
        ids = [_require_name("id_column", given, first.names), *ids]
    id_name = roles.setdefault("id_column", ids[0]) if ids else None
    names = sample_ids(first, None if id_name in excluded else id_name)
    y = _column("target", first, id_name, second)
    groups = _column("groups", first, id_name, first if "groups" in roles else second)
    if groups is None and (shared := replicates_id(first, ids)) is not None:
        roles["groups"], groups = shared, sample_ids(first, shared).to_series()
        first.notes.append(f"Rows that share their “{groups.name}” are kept together.")

    # From here on, only the samples with a target count.
    rows = np.ones(len(names), bool) if y is None else _with_a_target(first, y, names, excluded)
    first = first if rows.all() else replace(first, body=first.body[rows])
    y, groups = (None if each is None else each.set_axis(names)[rows] for each in (y, groups))
    groups = None if groups is None else _as_groups(first, groups, groups.name in excluded)

    # Every other column may be an input. A later reason replaces an earlier one.
    left_out = dict.fromkeys(ids, "it is an id") | {n: ROLES[role] for role, n in roles.items()}
    left_out |= dict.fromkeys(excluded, EXCLUDED)
    judged = set(first.names) - set(kept)
    refuse_gap_codes(first, judged - set(left_out), judged & {roles.get("target")})
    axis = wavelengths_in([n for n in first.headings if n not in roles.values()], first.decimal)
    X = pd.DataFrame(index=names[rows])
    table = Table(X, y, groups, axis, left_out, [], first.file, layout, kept)
    return with_inputs(table, first)


def _column(role: str, first: Sheet, id_name: str | None, home: Sheet) -> pd.Series | None:
    """The target or the groups from ``home``, with a value for each row of ``first``."""
    if (wanted := home.layout.roles[role]) is None:
        return None
    with errors_naming(home.file):
        j = home.names.index(name := _require_name(role, wanted, home.names))
        if role == "groups":
            column = pd.Series(home.cells(j).texts, home.body.index, name=name).replace("", None)
        else:
            column = target_in(home, j).rename(name)
        return column if home is first else joined(column, first, id_name, home)


def _with_a_target(sheet: Sheet, y: pd.Series, names: pd.Index, excluded: list[str]) -> Bools:
    """The rows that have a target. A note names the others."""
    if y.name in excluded:
        raise TableError(f"The target {y.name!r} is excluded. Take it out of exclude=.")
    if not (rows := y.notna().to_numpy()).any():
        raise TableError(f"The target {y.name!r} has no values.")
    if lacking := list(map(str, names[~rows])):
        about = f"{len(lacking):,} ({listing(lacking)})"
        sheet.notes.append(f"Samples left out for lack of a target: {about}.")
    return rows


def _as_groups(sheet: Sheet, labels: pd.Series, is_excluded: bool) -> pd.Series:
    """The labels as categories. Those of an excluded column are replaced by numbers."""
    if len(blank := labels.index[labels.isna()]):
        raise TableError(f"Sample {blank[0]} has no {labels.name!r}. Every sample needs a group.")
    if is_excluded:
        labels = labels.map({label: str(k) for k, label in enumerate(labels.unique(), 1)})
        sheet.notes.append(f"“{labels.name}” is excluded, so its groups have numbers as names.")
    return labels.astype("category")
