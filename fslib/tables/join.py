"""Taking a column from a second table, by id or by the order of the rows."""

import pandas as pd

from fslib.tables.errors import TableError
from fslib.tables.identifiers import id_like, sample_ids
from fslib.tables.sheet import Sheet

_ADVICE = "To join the files, name a column that both have in id_column=."


def joined(column: pd.Series, first: Sheet, first_id: str | None, second: Sheet) -> pd.Series:
    """A column of the second table, in the order of the first one's samples.

    No message quotes an id, since the ids may be excluded.
    """
    second_id = id_like(second, first_id, second.roles.values())
    ours, theirs = sample_ids(first, first_id), sample_ids(second, second_id)
    starts = {_counts_from(ours), _counts_from(theirs)}
    if first_id is not None and second_id is not None:
        if starts == {0, 1} and len(ours) == len(theirs):
            raise TableError(f"One file numbers its rows from 0 and the other from 1. {_ADVICE}")
        return _by_id(column, ours, theirs)
    if (only := first_id if second_id is None else second_id) is not None and starts == {None}:
        raise TableError(f"Only one file has ids ({only!r}). {_ADVICE} Or exclude= that one.")
    if len(ours) != len(theirs):
        raise TableError(f"It has {len(theirs):,} rows and the data have {len(ours):,}. {_ADVICE}")
    first.notes.append(f"With no ids to match, “{column.name}” was joined by row order.")
    return column


def _by_id(column: pd.Series, ours: pd.Index, theirs: pd.Index) -> pd.Series:
    # Ids are matched as a spreadsheet would, unless that makes one sample of two, such as 01 and 1.
    if all(ids.map(_key).nunique() == ids.nunique() for ids in (ours, theirs)):
        ours, theirs = ours.map(_key), theirs.map(_key)
    pairs = pd.DataFrame({"key": theirs, "value": column}).dropna().drop_duplicates()
    if (twice := pairs["key"].duplicated()).any():
        raise TableError(f"An id has two different {column.name!r}; see row {twice.idxmax()}.")
    values = pairs.set_index("key")["value"].reindex(ours).rename(column.name)
    if values.isna().all():
        raise TableError(f"None of its ids ({theirs.name!r}) is among the data's. {_ADVICE}")
    return values if values.dtype != "category" else values.cat.remove_unused_categories()


def _counts_from(ids: pd.Index) -> int | None:
    """0 or 1, if a column of ids only counts the rows from there."""
    return next((k for k in (0, 1) if list(ids) == list(map(str, range(k, k + len(ids))))), None)


def _key(label: str) -> str:
    """The same for 007, 7 and 7.0, and for any case."""
    whole = label.removesuffix(".0")
    return whole.lstrip("0") if whole.isdigit() else label.casefold()
