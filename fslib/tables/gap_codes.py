"""Numbers such as -200 or 999 that stand for a gap."""

import re
from collections.abc import Set

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.wording import listing
from fslib.tables.cells import cell_text
from fslib.tables.columns import missing_option
from fslib.tables.errors import TableError
from fslib.tables.sheet import Sheet

_CODE = re.compile(r"-\d+|-?99+\.9+|77+|88+|9+[789]")
_LEAST_CELLS = 3
_MANY_VALUES = 10  # enough to show that a column is never negative


def refuse_gap_codes(sheet: Sheet, inputs: Set[str], targets: Set[str] = frozenset()) -> None:
    """Refuse a code that recurs far from the values of several columns, or -999 in one input.

    Other nines in a single column may be real, and get a note.
    """
    columns = np.flatnonzero([name in inputs or name in targets for name in sheet.names])
    low, high = np.fmin.reduce(sheet.numbers)[columns], np.fmax.reduce(sheet.numbers)[columns]
    for end in np.unique([low, high])[::-1]:
        if not _CODE.fullmatch(code := cell_text(end)):
            continue
        with_it = columns[(low == end) | (high == end)]
        found = {sheet.names[j]: _far_values(sheet.numbers[:, j], end) for j in with_it}
        names, values = [n for n in found if len(found[n])], np.concatenate(list(found.values()))
        if len(values) < _LEAST_CELLS or (len(names) == 1 and "99" not in code):
            continue
        texts = list(map(cell_text, np.unique(values)))
        about = (
            f"{' or '.join(texts)} stands in {len(values):,} cells, far from the other values of "
            f"{listing(names, 4)}. Set {missing_option(sheet, texts)} if it means a gap."
        )
        if len(names) > 1 or (end < 0 and targets.isdisjoint(names)):
            raise TableError(f"{about} If it is a real value, name those columns in keep=.")
        sheet.notes.append(about)


def _far_values(column: Floats, end: float) -> Floats:
    """The cells that hold the column's extreme, or a code beside it (98 and 99), if it is far."""
    at_end = np.isin(column, [end, end - 1, end - 2] if end > 0 else [end])
    rest = np.unique(column[~at_end & np.isfinite(column)])
    if len(rest) < 2 or (at_end.sum() == 1 and "9" not in cell_text(end)):  # only an outlier
        return column[:0]
    distance = np.abs(rest - end).min()
    is_the_only_negative = end < 0 <= rest[0] and len(rest) >= _MANY_VALUES
    is_far = distance > (np.diff(rest).min() if is_the_only_negative else 2 * np.ptp(rest))
    return column[at_end & is_far]
