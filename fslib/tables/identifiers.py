"""Recognising the columns that name or number the rows, and must never become inputs.

The heading decides. Numbers that merely count upwards may be years, doses or distances, so they
are an id only under a heading that allows it.
"""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from fslib.core.wording import listing
from fslib.tables.cells import is_sorted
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
    has_decimals = (numbers % 1).any()
    if is_an_ids_name(name):  # but further right, an "ID" of 9.14 is an inner diameter
        return _tells_samples_apart(sheet.cells(j).texts) and (j == 0 or not has_decimals)
    labels = set(sheet.cells(j).texts)
    if len(labels) < max(len(sheet.body), _LEAST_ROWS):
        return False
    if 2 * len(numbers) > len(labels):
        is_serial = is_sorted(numbers) or np.ptp(numbers) == len(numbers) - 1
        return may_be_an_ids_name(name) and is_serial and not has_decimals
    return not is_dates(labels) and not are_readings(labels)


def _tells_samples_apart(texts: np.ndarray) -> bool:
    return len(set(texts) - {""}) >= min(_LEAST_SAMPLES, len(texts) / _MOST_REPLICATES)


def replicates_id(sheet: Sheet, ids: list[str], first_is_given: bool) -> str | None:
    """The id that several rows share, if there is one. Two that disagree need the user's choice."""
    by_grouping: dict[bytes, str] = {}
    for name in ids:
        labels = sample_ids(sheet, name)
        if labels.has_duplicates and _tells_samples_apart(labels.to_numpy()):
            if first_is_given and name == ids[0]:
                return name
            # A saved index starts again where tables were stacked, so it yields to a named id.
            if name or not by_grouping:
                by_grouping.setdefault(pd.factorize(labels)[0].tobytes(), name)
    if len(found := list(by_grouping.values())) > 1:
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
