"""Errors and scores. Predictions of classes are probabilities, a column for each class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from fslib.core.arrays import Floats


@dataclass(frozen=True)
class Measure:
    """An error: the mean of the rows' losses, or its root."""

    name: str
    losses: Callable[[Any, Any], Floats]
    root: bool = False

    def of(self, losses: Floats) -> float:
        return float(losses.mean() ** (0.5 if self.root else 1))


RMSE = Measure("root mean squared error", lambda y, guess: (y.to_numpy() - guess) ** 2, root=True)
MAE = Measure("mean absolute error", lambda y, guess: np.abs(y.to_numpy() - guess))
BRIER = Measure(
    "Brier score", lambda y, chances: ((pd.get_dummies(y).to_numpy() - chances) ** 2).sum(axis=1)
)
ERROR_RATE = Measure(
    "error rate", lambda y, chances: 1.0 * (chances.argmax(axis=1) != y.cat.codes.to_numpy())
)


def auc(y: pd.Series, chances: Floats) -> float:
    """The area under the ROC curve of each class against the rest, averaged over the classes."""
    codes = y.cat.codes.to_numpy()
    return float(np.mean([roc_auc_score(codes == k, chances[:, k]) for k in np.unique(codes)]))


def rare_class(y: pd.Series) -> Any:
    return y.cat.remove_unused_categories().value_counts(sort=False).idxmin()


def rare_recall(y: pd.Series, chances: Floats) -> float:
    """The share of the rarest class's rows that are predicted to be of it."""
    return float(1 - ERROR_RATE.losses(y, chances)[(y == rare_class(y)).to_numpy()].mean())
