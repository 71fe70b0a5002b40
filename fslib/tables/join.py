"""Taking a column from a second table, by id or by the order of the rows."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from fslib.tables.errors import TableError
from fslib.tables.identifiers import find_ids, sample_ids
from fslib.tables.sheet import Sheet
from fslib.tables.table import match_name


def joined(
    column: pd.Series, first: Sheet, first_id: str | None, second: Sheet, taken: Collection[str]
) -> pd.Series:
    """A column of the second table, in the order of the first one's samples.

    ``taken`` are the second table's columns with a role. No message quotes an id, since the ids
    may be excluded.
    """
    second_id = None if first_id is None else match_name(first_id, second.names)
    if second_id is None:
        second_id = next(iter(find_ids(second, taken)), None)
    ours, theirs = sample_ids(first, first_id), sample_ids(second, second_id)
    starts = _counts_from(first, first_id), _counts_from(second, second_id)
    if first_id is None or second_id is None:
        if (first_id, second_id) != (None, None) and starts == (None, None):
            raise TableError(
                f"Only one of the two files has sample ids ({first_id or second_id!r}). Name a "
                "column of both in id_column=, or exclude= that one to join by row order."
            )
        if len(ours) != len(theirs):
            raise TableError(
                f"It has {len(theirs):,} rows and the data have {len(ours):,}, so they cannot be "
                "joined by row order. Give both a column of ids, and name it in id_column=."
            )
        first.notes.append(f"With no ids to match, “{column.name}” was joined by row order.")
        return column
    if set(starts) == {0, 1} and len(ours) == len(theirs):
        raise TableError(
            "One file numbers its rows from 0 and the other from 1. Number them alike, or name "
            "another column of both in id_column=."
        )
    our_keys, their_keys = ours.map(_key), theirs.map(_key)
    if our_keys.nunique() < ours.nunique() or their_keys.nunique() < theirs.nunique():
        our_keys, their_keys = ours, theirs  # 01 and 1 are two samples here
    pairs = pd.DataFrame({"key": their_keys, "value": column.array}).dropna().drop_duplicates()
    if (twice := pairs["key"].duplicated()).any():
        place = f"{second.line.capitalize()} {second.body.index[twice.idxmax()]}"
        raise TableError(f"{place} repeats an id, with two different values of {column.name!r}.")
    values = pairs.set_index("key")["value"].reindex(our_keys)
    if values.isna().all():
        raise TableError(
            f"None of the ids in its column {theirs.name!r} is among the data's {ours.name!r}. "
            "Name the column to join on with id_column=."
        )
    return values.rename(column.name)


def _counts_from(sheet: Sheet, id_name: str | None) -> int | None:
    """0 or 1, if the ids only count the rows from there."""
    if id_name is None:
        return None
    starts = sheet.numbers[:, sheet.names.index(id_name)] - np.arange(len(sheet.body))
    return next((start for start in (0, 1) if (starts == start).all()), None)


def _key(label: str) -> str:
    """The same for 007, 7 and 7.0, as a spreadsheet would have it, and for any case."""
    whole = label.removesuffix(".0")
    return whole.lstrip("0") if whole.isdigit() else label.casefold()
