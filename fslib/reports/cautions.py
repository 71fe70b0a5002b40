"""What could make an answer mislead. Each check names only what it has measured."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fslib.core.wording import listing
from fslib.reports.evaluation import Evaluation
from fslib.reports.reading import has_classes
from fslib.tables import REPEATED_LABELS, Table

_NEAR_COPY, _EXACT_COPY = 0.97, 0.997  # rank correlations
_ALMOST_EXACT = 0.02  # of the guess's error
_ALIKE = 0.5  # the correlation of neighbouring rows from which random folds flatter a model


def about_the_fit(result: Evaluation) -> Iterator[str]:
    """Targets that were set aside, and signs that the errors are too good to be true."""
    table, errors = result.table, result.errors()
    if table.wavelengths.keys() >= set(table.X):  # a band may well follow a concentration exactly
        return
    copies = [] if has_classes(table) else near_copies(table.X, result.y, _EXACT_COPY)
    if copies or errors.min() < _ALMOST_EXACT * errors.iloc[-1]:
        yield (
            f"The target follows almost exactly from {listing(copies, 3) or 'the inputs'}. If a "
            "column is computed from it, or is unknown when you predict, name that in exclude=."
        )
    # A file that is merely sorted by its target also has runs of like errors, and is harmless.
    is_sorted = result.y.is_monotonic_increasing or result.y.is_monotonic_decreasing
    if not (has_classes(table) or is_sorted or unused_labels(table) or table.groups is not None):
        misses = result.y - result.held_out[result.recommended][0]
        if in_runs(misses.groupby(result.units, sort=False).mean().to_frame()).any():
            yield (
                "Neighbouring rows have similar errors. If the file is in order of time or batch, "
                "later samples will be predicted less well: name a column of batches in groups=."
            )


def unused_labels(table: Table) -> list[str]:
    """The columns that were left out although they tie rows together, unless groups do that."""
    names = [name for name, why in table.left_out.items() if why == REPEATED_LABELS]
    return names if table.groups is None else []


def near_copies(X: pd.DataFrame, column: pd.Series, least: float = _NEAR_COPY) -> list[str]:
    """The other numeric columns that order the rows as this one does, or the other way round."""
    if column.dtype != float:
        return []
    ranks = X.select_dtypes("number").drop(columns=column.name, errors="ignore").rank()
    with np.errstate(invalid="ignore", divide="ignore"):  # a column that is constant beside it
        return list(ranks.columns[ranks.corrwith(column.rank()).abs() >= least])


def with_copies(X: pd.DataFrame, names: Sequence[str], most: int = 6) -> str:
    """A listing of inputs, each with its near copies, since the data hardly tell those apart."""
    named, told = list(names), set[str]()
    for place, name in enumerate(names[:most]):
        if name in X and name not in told and (copies := near_copies(X, X[name])):
            named[place] += f" (a near copy of {listing(copies, 2)})"
            told.update(copies)
    return listing(named, most)


def in_runs(values: pd.DataFrame) -> pd.Series:
    """For each column, whether neighbouring rows are alike, by von Neumann's ratio of the ranks."""
    ranks = values.rank()
    likeness = 1 - ranks.diff().pow(2).mean() / (2 * ranks.var())
    return likeness > max(_ALIKE, 4 / len(values) ** 0.5)  # four standard errors, in a short table
