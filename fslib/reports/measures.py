"""Errors and scores. Predictions of classes are probabilities, a column for each class."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fslib.core.arrays import Floats, Ints


class Measure(NamedTuple):
    """An error: the mean of the rows' losses, to some power."""

    name: str
    losses: Callable[[Any, Any], Floats]
    power: float = 1.0


RMSE = Measure("root mean squared error", lambda y, guess: (y.to_numpy() - guess) ** 2, power=0.5)
MAE = Measure("mean absolute error", lambda y, guess: np.abs(y.to_numpy() - guess))
BRIER = Measure(
    "Brier score", lambda y, chances: ((pd.get_dummies(y).to_numpy() - chances) ** 2).sum(axis=1)
)
ERROR_RATE = Measure(
    "error rate", lambda y, chances: 1.0 * (chances.argmax(axis=1) != y.cat.codes.to_numpy())
)


def auc(y: pd.Series, chances: Floats, folds: Ints) -> float:
    """The area under the ROC curve of each class against the rest, averaged over the classes.

    It is Mann and Whitney's U over the pairs within a fold. Pairs from two folds would compare two
    models, and make even a constant guess seem to rank the samples.
    """
    members = pd.get_dummies(y).reset_index(drop=True).set_axis(range(chances.shape[1]), axis=1)
    inside, outside = members.groupby(folds).sum(), (~members).groupby(folds).sum()
    ranks = pd.DataFrame(chances).groupby(folds).rank()
    wins = (ranks * members).sum() - (inside * (inside + 1) / 2).sum()
    return float((wins / (inside * outside).sum()).mean())
