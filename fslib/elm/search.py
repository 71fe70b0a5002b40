"""Choosing C by cross-validated absolute error."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fslib.core.arrays import Floats, Ints
from fslib.core.checks import check_number
from fslib.core.progress import progress
from fslib.elm.hidden import HiddenLayer

DEFAULT_CS = np.array([2.0**power for power in range(-4, 31, 2)])
MAX_SEARCH_ROWS = 10_000


def candidates(C: Any, *, allow_infinite: bool) -> Floats:
    """The values of C to choose from, in ascending order."""
    if C is None:
        return DEFAULT_CS.copy()
    values = list(C) if np.iterable(C) and not isinstance(C, str) else [C]
    for value in values or [C]:
        if not (allow_infinite and isinstance(value, float) and value == np.inf):
            check_number("C", value, above=True)
    return np.array(sorted(values), dtype=float)


def deal_folds(order: Ints, groups: Ints | None, n_folds: int) -> Ints:
    """The fold of each row in ``order``: rows, or whole groups, are dealt out in turn."""
    if groups is None:
        return np.arange(len(order)) % n_folds
    _, first, members = np.unique(groups[order], return_index=True, return_inverse=True)
    if len(first) < 2:
        raise ValueError("Choosing C needs at least 2 groups. Give C, or leave groups out.")
    return np.argsort(np.argsort(first))[members] % n_folds


def held_out_errors(
    layer: HiddenLayer,
    X: Floats,
    y: Floats,
    groups: Ints | None,
    n_folds: int,
    path: Callable[[Floats, Floats], Floats],
) -> Floats:
    """Absolute errors (rows x values of C) on held-out rows, each less its row's smallest.

    ``path(H, y)`` gives a row of coefficients for each C. The rows are sorted along one random
    direction of X, so the folds cover X evenly and do not depend on the order of the table.
    """
    position = np.einsum("ij,j->i", X, layer.weights[:, 0] / layer.scale)
    order = np.lexsort((y, position))[:: -(-len(y) // MAX_SEARCH_ROWS)]
    folds = deal_folds(order, groups, n_folds)
    H, y = layer.outputs(X[order]), y[order]
    errors = []
    for fold in progress(range(folds.max() + 1), "Choosing C"):
        held = folds == fold
        predicted = H[held] @ path(H[~held], y[~held]).T
        # Moving a target up to the nearest prediction changes all its errors alike. A gross
        # target would otherwise drown the differences between the values of C in rounding.
        nearest = y[held].clip(predicted.min(axis=1), predicted.max(axis=1))
        errors.append(np.abs(nearest[:, None] - predicted))
    return np.concatenate(errors)
