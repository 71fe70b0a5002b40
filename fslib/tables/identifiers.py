"""The columns that name the samples: finding them, and joining two tables by them.

The heading decides. Numbers that merely count upwards may be years, doses or distances, so they
are an id only under a heading that allows it.
"""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from fslib.core.wording import listing
from fslib.tables.cells import has_fractions, is_sorted
from fslib.tables.columns import are_readings, is_dates
from fslib.tables.errors import TableError
from fslib.tables.sheet import Sheet, match_name

# A few labels with many rows each, such as four farms, are categories under any heading.
_LEAST_SAMPLES, _MOST_REPLICATES = 10, 4
_LEAST_ROWS = 8  # fewer values could all differ by chance

# The patterns are matched against a heading's words, in lower case with spaces between them.
_UNIT = "sample|specimen|subject|subj|patient|participant|person|individual|respondent|animal"
_RECORD = "id|case|record|obs|observation|row|serial"
_NUMBER = "id|names?|no|nr|num|number|code|#"
_ID_NAME = re.compile(rf"u?u?id|.* id|id .*|{_UNIT}|({_UNIT}|{_RECORD}) ?({_NUMBER})")
# These head factors and measurements too: a variety's name, nitric oxide, a heat index.
_VAGUE_NAME = re.compile(
    rf"{_RECORD}|.*({_NUMBER})|idx|index|seqn?|(unnamed|level) [\d ]+|column 1"
)

_ADVICE = "To join the files, name a column that both have in id_column=."


def _words(name: str) -> str:
    """A heading without its punctuation: "Sample Number:" and "sampleNumber" are the same."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", parted.lower()))


def is_an_ids_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(_words(name)))


def may_be_an_ids_name(name: str) -> bool:
    return not name or is_an_ids_name(name) or bool(_VAGUE_NAME.fullmatch(_words(name)))


def find_ids(sheet: Sheet, taken: Collection[str | None]) -> list[str]:
    """The ids among the columns without another role. The first is to name the samples."""
    ids = [name for j, name in enumerate(sheet.names) if name not in taken and _is_an_id(sheet, j)]
    return sorted(ids, key=lambda name: (not is_an_ids_name(name), not name))


def id_like(sheet: Sheet, name: object, taken: Collection[str | None]) -> str | None:
    """The id of a second file: the column named as the first file's id, or else its own."""
    namesake = match_name(name, sheet.names)
    return next(iter(find_ids(sheet, taken)), None) if namesake is None else namesake


def _is_an_id(sheet: Sheet, j: int) -> bool:
    name = sheet.names[j]
    if not name:  # a saved index
        return True
    if sheet.is_numeric[j] and not may_be_an_ids_name(name):
        return False
    numbers = sheet.numbers[np.isfinite(sheet.numbers[:, j]), j]
    if is_an_ids_name(name):  # but further right, an "ID" of 9.14 is an inner diameter
        return _tells_samples_apart(sheet.cells(j).texts) and (j == 0 or not has_fractions(numbers))
    # Under any other heading it must differ in every row, and be a serial number or plain text.
    labels = set(sheet.cells(j).texts)
    if len(labels) < max(len(sheet.body), _LEAST_ROWS):
        return False
    if 2 * len(numbers) > len(labels):
        is_serial = is_sorted(numbers) or np.ptp(numbers) == len(numbers) - 1
        return may_be_an_ids_name(name) and is_serial and not has_fractions(numbers)
    return not is_dates(labels) and not are_readings(labels)


def _tells_samples_apart(texts: Collection[str]) -> bool:
    return len(set(texts) - {""}) >= min(_LEAST_SAMPLES, len(texts) / _MOST_REPLICATES)


def replicates_id(sheet: Sheet, ids: list[str]) -> str | None:
    """The id that several rows share, if there is one. Two that disagree need the user's choice."""
    by_grouping: dict[bytes, str] = {}
    for name in ids:
        labels = sample_ids(sheet, name)
        # A saved index starts again where tables were stacked, so it yields to a named id.
        if labels.has_duplicates and _tells_samples_apart(labels) and (name or not by_grouping):
            by_grouping.setdefault(pd.factorize(labels)[0].tobytes(), name)
    if len(found := list(by_grouping.values())) > 1 and found[0] != sheet.roles.get("id_column"):
        raise TableError(
            f"Rows share their ids in {listing(list(map(repr, found)))}. Name the column whose "
            "rows belong together in groups=, and any that is an input in categories=."
        )
    return found[0] if found else None


def sample_ids(sheet: Sheet, id_name: str | None) -> pd.Index:
    """The samples' names. One without an id is named by its place in the file."""
    if id_name is None:
        return pd.Index(sheet.body.index, name=sheet.line)
    ids = sheet.cells(sheet.names.index(id_name)).texts.copy()
    ids[ids == ""] = [f"{sheet.line} {row}" for row in sheet.body.index[ids == ""]]
    return pd.Index(ids, name=id_name or "id")


def joined(column: pd.Series, first: Sheet, first_id: str | None, second: Sheet) -> pd.Series:
    """A column of the second table, in the order of the first one's samples.

    No message quotes an id, since the ids may be excluded.
    """
    second_id = id_like(second, first_id, second.roles.values())
    ours, theirs = sample_ids(first, first_id), sample_ids(second, second_id)
    starts = {counts_from(ours), counts_from(theirs)}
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


def counts_from(ids: Collection[object]) -> int | None:
    """0 or 1, if a column of ids only counts the rows from there."""
    return next((k for k in (0, 1) if list(ids) == list(map(str, range(k, k + len(ids))))), None)


def _key(label: str) -> str:
    """The same for 007, 7 and 7.0, and for any case."""
    whole = label.removesuffix(".0")
    return whole.lstrip("0") if whole.isdigit() else label.casefold()
