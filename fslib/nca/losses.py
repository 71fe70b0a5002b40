"""Pair losses: given N and M targets, the N x M costs of answering one with the other."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from fslib.core.arrays import Floats

PairLoss: TypeAlias = Callable[[Any, Any], Floats]

REGRESSION_LOSSES = ("absolute", "squared", "epsilon_insensitive", "bounded")


def regression_loss(loss: str | PairLoss, epsilon: float = 0.0) -> PairLoss:
    """One of ``REGRESSION_LOSSES`` as a function, or the user's function with checks."""
    return checked(loss) if callable(loss) else partial(_named, loss, epsilon)


def _named(name: str, epsilon: float, a: Floats, b: Floats) -> Floats:
    # In place: on large tables this runs in every evaluation of the objective.
    gap = np.subtract.outer(a, b)
    if name == "squared":
        return np.square(gap, out=gap)
    np.abs(gap, out=gap)
    if name == "epsilon_insensitive":
        np.maximum(np.subtract(gap, epsilon, out=gap), 0.0, out=gap)
    elif name == "bounded":
        np.subtract(1.0, np.exp(np.negative(gap, out=gap), out=gap), out=gap)
    return gap


def match(a: Floats, b: Floats) -> Floats:
    """-1 for equal labels, otherwise 0."""
    return np.negative(np.equal.outer(a, b), dtype=np.float64)


def checked(loss: PairLoss, labels: Any = None) -> PairLoss:
    """A user's loss, which is given ``labels[codes]`` if the targets are class codes."""
    return partial(_call_checked, loss, labels)


def _call_checked(loss: PairLoss, labels: Any, a: Floats, b: Floats) -> Floats:
    if labels is not None:
        a, b = labels[a.astype(np.intp)], labels[b.astype(np.intp)]
    wanted = (
        f"Given vectors of {len(a)} and {len(b)} targets, loss must return a {len(a)} x {len(b)} "
        "matrix, as lambda a, b: abs(a[:, None] - b) does"
    )
    try:
        costs = np.array(loss(a.copy(), b.copy()), dtype=np.float64, order="C")
    except ValueError as error:
        raise ValueError(f"{wanted}; it failed with: {error}") from error
    if costs.shape != (len(a), len(b)):
        raise ValueError(f"{wanted}; it returned the shape {costs.shape}.")
    if not np.isfinite(costs).all():
        raise ValueError("loss returned NaN or infinity for some pair of targets.")
    return costs
