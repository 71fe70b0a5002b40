"""Choosing C by cross-validated absolute error."""

from collections.abc import Callable
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from fslib.core.arrays import Floats, Ints
from fslib.core.checks import check_number
from fslib.core.folds import make_splits
from fslib.core.progress import progress
from fslib.elm.hidden import HiddenLayer

DEFAULT_CS = np.array([2.0**power for power in range(-4, 31, 2)])
MAX_SEARCH_ROWS = 10_000


def candidates(C: Any, allow_infinite: bool) -> Floats:
    """The values of C to choose from, in ascending order."""
    if C is None:
        return DEFAULT_CS.copy()
    values = list(C) if np.iterable(C) and not isinstance(C, str) else [C]
    for value in values or [C]:
        if not (allow_infinite and isinstance(value, float) and value == np.inf):
            check_number("C", value, above=True)
    return np.array(sorted(values), dtype=float)


class Rows(NamedTuple):
    """The table as the user passed it, and the rows that the fit is to use."""

    X: Floats
    y: Floats
    weights: Floats | None
    groups: Ints | None
    used: Ints

    def take(self, rows: Ints) -> tuple[Floats, Floats, Floats | None]:
        if len(rows) == len(self.y) and rows is self.used:  # spare a large table the copy
            return self.X, self.y, self.weights
        return self.X[rows], self.y[rows], None if self.weights is None else self.weights[rows]


def held_out_errors(
    layer: HiddenLayer, data: Rows, cv: Any, path: Callable[[Floats, Floats, Any], Floats]
) -> Floats:
    """The mean absolute error on held-out rows for each C, less a constant.

    ``path(H, y, weights)`` gives a row of coefficients for each C. The rows are sorted along one
    random direction of X, so the folds cover X evenly and do not depend on the order of the table.
    """
    X, y, _ = data.take(data.used)
    position = np.einsum("ij,j->i", X, layer.weights[:, 0] / layer.scale)
    order = data.used[np.lexsort((y, position))[:: ceil(len(y) / MAX_SEARCH_ROWS)]]
    splits = make_splits(cv, data.X, data.y, data.groups, order)
    X, y, weights = data.take(order)
    H, errors, counts = layer.outputs(X), [], []
    for split in progress(splits, "Choosing C"):
        train, held = (np.isin(order, rows) for rows in split)
        coefs = path(H[train], y[train], None if weights is None else weights[train])
        predicted = H[held] @ coefs.T
        # Moving a target up to the nearest prediction changes all its errors alike. A gross
        # target would otherwise drown the differences between the values of C in rounding.
        nearest = y[held].clip(predicted.min(axis=1), predicted.max(axis=1))
        errors.append(np.abs(nearest[:, None] - predicted))
        counts.append(np.ones(len(nearest)) if weights is None else weights[held])
    return np.average(np.concatenate(errors), axis=0, weights=np.concatenate(counts))
