"""Numbers such as -200 or 999 that stand for a gap."""

import re
from collections.abc import Set

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.wording import listing
from fslib.tables.columns import missing_option
from fslib.tables.errors import TableError
from fslib.tables.sheet import Sheet, cell_text

_NINES = re.compile(r"-?99+(\.9+)?|-9")
_OTHER_CODE = re.compile(r"-\d+|77+|88+|9+[78]")
_LEAST_CELLS = 3
_MANY_VALUES = 10  # enough to show that a column is never negative


def refuse_gap_codes(sheet: Sheet, inputs: Set[str], targets: Set[str] = frozenset()) -> None:
    """Refuse a code that recurs far from the values of several columns, or -999 in one input.

    Other nines in a single column may be real, and get a note.
    """
    columns = np.flatnonzero([name in inputs or name in targets for name in sheet.names])
    low, high = np.fmin.reduce(sheet.numbers)[columns], np.fmax.reduce(sheet.numbers)[columns]
    for end in np.unique([low, high])[::-1]:
        is_nines = _NINES.fullmatch(text := cell_text(end))
        if not is_nines and not _OTHER_CODE.fullmatch(text):
            continue
        least = 1 if is_nines else 2  # cells in a column; one other far value is only an outlier
        far = {
            j: _far_values(sheet.numbers[:, j], end) for j in columns[(low == end) | (high == end)]
        }
        found = {sheet.names[j]: codes for j, codes in far.items() if len(codes) >= least}
        if (n_cells := sum(map(len, found.values()))) < _LEAST_CELLS:
            continue
        texts = list(map(cell_text, np.unique(np.concatenate(list(found.values())))))
        about = (
            f"{' or '.join(texts)} stands in {n_cells:,} cells, far from the other values of "
            f"{listing(list(found), 4)}. Set {missing_option(sheet, texts)} if it means that there "
            "is no value."
        )
        if len(found) > 1 or (text.startswith("-99") and targets.isdisjoint(found)):
            raise TableError(f"{about} If it is a real value, name those columns in keep=.")
        if is_nines:
            sheet.notes.append(about)


def _far_values(column: Floats, end: float) -> Floats:
    """The cells that hold the column's extreme, or a code beside it (98 and 99), if it is far."""
    column = column[np.isfinite(column)]
    at_end = np.isin(column, [end, end - 1, end - 2] if end > 0 else [end])
    if len(rest := np.unique(column[~at_end])) < 2:
        return column[:0]
    distance = np.abs(rest - end).min()
    is_never_negative = rest[0] >= 0 and len(rest) >= _MANY_VALUES
    is_the_only_negative = end < 0 and is_never_negative and distance > np.diff(rest).min()
    return column[at_end & (distance > 2 * np.ptp(rest) or is_the_only_negative)]
