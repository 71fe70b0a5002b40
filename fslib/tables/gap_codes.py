"""Numbers such as -200 or 999 that stand for a gap."""

import re
from collections import Counter
from collections.abc import Set

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.wording import listing
from fslib.tables.columns import missing_option
from fslib.tables.errors import TableError
from fslib.tables.sheet import Sheet, cell_text

_NINES = re.compile(r"-?99+(\.9+)?|-9")


def refuse_gap_codes(sheet: Sheet, inputs: Set[str], targets: Set[str] = frozenset()) -> None:
    """Refuse a number that recurs far from the values of several columns, or -999 in one input."""
    columns = [j for j, name in enumerate(sheet.names) if name in inputs or name in targets]
    low, high = np.fmin.reduce(sheet.numbers)[columns], np.fmax.reduce(sheet.numbers)[columns]
    ends = Counter(end for end in [*low.tolist(), *high.tolist()] if end < 0 or end >= 9)
    for end, n_columns in ends.most_common():
        is_nines = abs(end) >= 9 and bool(_NINES.fullmatch(cell_text(end)))
        # Among many columns of counts, a few share an extreme by chance.
        least = 2 if is_nines or end < 0 else max(2, len(columns) / 20)
        if not is_nines and (n_columns < least or end % 1):
            continue
        found = {}
        for k in np.flatnonzero((low == end) | (high == end)):
            if len(codes := _far_values(sheet.numbers[:, columns[k]], end)) >= 2 - is_nines:
                found[sheet.names[columns[k]]] = codes
        if (n_cells := sum(map(len, found.values()))) < 3:
            continue
        texts = list(map(cell_text, np.unique(np.concatenate(list(found.values())))))
        about = (
            f"{' or '.join(texts)} stands in {n_cells:,} cells, far from the other values of "
            f"{listing(list(found), 4)}. Set {missing_option(sheet, texts)} if it means that there "
            "is no value."
        )
        if len(found) >= least or (is_nines and end <= -99 and targets.isdisjoint(found)):
            raise TableError(f"{about} If it is a real value, name those columns in keep=.")
        if is_nines:
            sheet.notes.append(about)


def _far_values(column: Floats, end: float) -> Floats:
    """The cells that hold the column's extreme, or a code beside it (98 and 99), if it is far."""
    column = column[np.isfinite(column)]
    at_end = (np.abs(column - end) <= min(2, 0.03 * abs(end))) & ((column - end) % 1 == 0)
    rest = np.unique(column[~at_end])
    is_a_top_dose = 0 < end < 1e6 and end % 10 == 0 and len(rest) < 10
    if is_a_top_dose or len(rest) < 2 + (not _NINES.fullmatch(cell_text(end))):
        return column[:0]
    distance = np.abs(rest - end).min()
    is_the_only_negative = end < 0 <= rest[0] and len(rest) >= 10 and distance > np.diff(rest).min()
    return column[at_end & (distance > 2 * np.ptp(rest) or is_the_only_negative)]
