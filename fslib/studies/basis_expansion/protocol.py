"""The experiments behind the claims. They use the book's bases, whatever the lesson did."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from fslib.basis import BSplineBasis, NaturalSpline
from fslib.core.arrays import Floats

# The four bases of Figure 5.3.
BOOK_BASES = {
    "cubic spline": BSplineBasis(knots=[0.33, 0.66], boundary_knots=(0, 1), intercept=True),
    "natural spline": NaturalSpline(
        knots=[0.26, 0.42, 0.58, 0.74], boundary_knots=(0.1, 0.9), intercept=True
    ),
    "cubic": BSplineBasis(knots=[], intercept=True),
    "line": BSplineBasis(knots=[], degree=1, intercept=True),
}
_LEAST_CHANCE = 0.001  # so that one confident mistake cannot decide a contest


def edge_variances(draws: int, seed: int, bases: Mapping[str, Any] = BOOK_BASES) -> pd.DataFrame:
    """Each fit's variance at the first and the last of 50 random points, by draw and end."""
    x = np.sort(np.random.default_rng(seed).uniform(size=(draws, 50)))
    columns = {}
    for name, basis in bases.items():
        H = basis.fit_transform(x.reshape(-1, 1)).reshape(draws, 50, -1)
        # With H = QR, the variance of a fitted value is the squared length of its row of Q.
        columns[name] = (np.linalg.qr(H).Q ** 2).sum(axis=2)[:, [0, -1]].ravel()
    rows = pd.MultiIndex.from_product([range(draws), ["left", "right"]], names=["draw", "end"])
    return pd.DataFrame(columns, rows)


def held_out_loss(model: Any, X: pd.DataFrame, y: pd.Series, repeats: int, seed: int) -> Floats:
    """Each man's log loss when he is held out, averaged over repeats of five folds."""
    numbers = pd.get_dummies(X, drop_first=True).to_numpy(float)
    folds = StratifiedKFold(5, shuffle=True, random_state=np.random.RandomState(seed))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # at a high df
        runs = [
            cross_val_predict(model, numbers, y, cv=folds, method="predict_proba")
            for _ in range(repeats)
        ]
    chance_of_truth = np.array(runs)[:, np.arange(len(y)), y]
    return -np.log(chance_of_truth.clip(_LEAST_CHANCE)).mean(axis=0)
