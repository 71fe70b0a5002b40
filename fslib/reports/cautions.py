"""Signs that an answer is too good to be true. Each check gives a sentence, or nothing."""

import numpy as np
import pandas as pd

from fslib.core.arrays import Floats, Ints
from fslib.core.wording import listing
from fslib.reports.reading import has_classes
from fslib.tables import Table

_EXACT = 0.995  # the share of the target's variation that a copy of it explains
SAMPLED_ROWS = 500
OTHER = 10  # the neighbour that stands for an unrelated row


def too_good(table: Table, units: Ints) -> list[str]:
    """``units`` numbers the rows that are held out together."""
    if table.y is None:
        return []
    y = pd.get_dummies(table.y) if has_classes(table) else table.y.rank().to_frame()
    target = y.to_numpy(float) - y.to_numpy(float).mean(axis=0)
    found = _copies(table, target), _row_order(target, units)
    return [sentence for sentence in found if sentence]


def _copies(table: Table, target: Floats) -> str:
    if set(table.X) <= set(table.wavelengths):  # a band may well follow a concentration exactly
        return ""
    numbers = table.X.select_dtypes("number")
    if has_classes(table):  # a copy of classes cuts the rows where the classes do
        cuts = target.shape[1] - 1
        shuffled = np.random.default_rng(0).permutation(len(target))  # ties must not follow y
        order = numbers.to_numpy()[shuffled].argsort(axis=0, kind="stable")
        changes = (np.diff(target.argmax(axis=1)[shuffled][order], axis=0) != 0).sum(axis=0)
        copies = list(numbers.columns[changes <= cuts]) if len(target) >= 30 else []
    else:
        ranks, y = numbers.rank().to_numpy(), target[:, 0]
        ranks = np.nan_to_num(ranks - np.nanmean(ranks, axis=0))
        sizes = (ranks**2).sum(axis=0) * (y**2 @ numbers.notna().to_numpy())
        copies = list(numbers.columns[(y @ ranks) ** 2 > _EXACT * sizes])
    for name, column in table.X.select_dtypes("category").items():
        means = pd.DataFrame(target).groupby(column.cat.codes.to_numpy()).transform("mean")
        explained = (means.to_numpy() ** 2).sum() / (target**2).sum()
        copies += [name] if explained > _EXACT and 3 * column.nunique() <= len(column) else []
    if not copies:
        return ""
    return (
        f"The target can be read almost exactly from a single input: {listing(copies, 4)}. If "
        "such a column is computed from the target, or will not be known when you predict, name "
        "it in exclude= and run again."
    )


def _row_order(target: Floats, units: Ints) -> str:
    apart = np.flatnonzero(units[1:] != units[:-1])
    likeness = (target[apart] * target[apart + 1]).sum() / (target[apart] ** 2).sum()
    if not likeness > max(0.5, 4 / len(apart) ** 0.5):
        return ""
    return (
        "Neighbouring rows of the file have similar targets. That is harmless if the file was "
        "only sorted. If the rows are in order of time or batch, the errors below are too low for "
        "later samples: name a column of batches in groups= and run again."
    )
