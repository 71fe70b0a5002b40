"""How much evidence rows hold when they come in groups, are repeated, or have weights."""

from typing import Any

import numpy as np
import pandas as pd

from fslib.core.arrays import Floats, Ints
from fslib.core.repeats import merge_copies, row_codes, same_sample

_SLAB, _LARGE = 1_000, 10_000  # so many rows tell whether a table this large has replicates
_TABULATED = 0.9  # a frequency table has fewer distinct inputs for each row than this


def find_samples(X: Floats, y: Any, weights: Floats) -> tuple[Ints, Floats]:
    """Each row's sample, and the weights with every row's copies merged into it."""
    if len(X) > _LARGE:  # rows that are alike in every input are neighbours in the first
        slab = np.argpartition(X[:, 0], _SLAB)[:_SLAB]
        if same_sample(X[slab], y[slab]).max() == _SLAB - 1:
            return np.arange(len(X)), weights
    samples = same_sample(X, y)
    if samples.max() < len(X) - 1:
        weights = merge_copies(X, pd.factorize(y)[0].astype(np.float64), weights)
    return samples, weights


def as_cases(X: Floats, labels: Any, weights: Floats) -> Floats:
    """How many cases each row stands for. A factor that a whole class shares is no evidence.

    In a frequency table, where inputs recur, whole numbers count cases once that factor is out.
    Other weights add up to their class's effective sample size (Kish, 1965).
    """
    if np.ptp(weights) == 0:
        return np.ones(len(X))
    cases, tabulated = weights.copy(), row_codes(X).max() + 1 < _TABULATED * len(X)
    for label in np.unique(labels):
        own = weights[labels == label]
        counts = tabulated and (own % 1 == 0).all()
        unit = np.gcd.reduce(own.astype(np.int64)) if counts else np.average(own, weights=own)
        cases[labels == label] = own / unit
    return cases


def design_effect(values: Floats, groups: Ints) -> float:
    """How many rows count as one in the sum of ``values``, which are centred (Kish, 1965).

    It is 1 if the rows are independent, and the size of a group if its rows are alike.
    """
    values = values / (np.abs(values).max() or 1.0)  # so that no square overflows
    return max(np.sum(np.bincount(groups, values) ** 2) / (float(values @ values) or 1.0), 1.0)


def group_size(groups: Ints) -> float:
    """The size of the average row's group."""
    return np.sum(np.bincount(groups) ** 2) / len(groups)


def intraclass_correlation(x: Floats, groups: Ints) -> float:
    """From 0 if the rows of a group are no more alike in x than others, to 1 if they are equal."""
    centred = np.nan_to_num(x - np.nan_to_num(x).sum() / max(np.sum(x == x), 1))
    return min((design_effect(centred, groups) - 1) / (group_size(groups) - 1 or 1.0), 1.0)


def moulton_factor(correlation: Any, residuals: Floats, groups: Ints) -> Any:
    """How many rows count as one for a slope, given its input's intraclass ``correlation``.

    Groups cost nothing unless their rows are alike both in the input and in the residuals
    (Moulton, 1990).
    """
    return 1 + correlation * (design_effect(residuals, groups) - 1)
