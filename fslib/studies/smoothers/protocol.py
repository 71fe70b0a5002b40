"""The experiments behind the claims. They use the book's curve, whatever the lesson did."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fslib.basis import SmoothingSpline
from fslib.core.arrays import Floats

BOOK_PENALTY = 0.00022  # of Figure 5.6
_GRID = (np.arange(1024) + 0.5) / 1024


def book_curve(x: Floats) -> Floats:
    return np.sin(12 * (x + 0.2)) / (x + 0.2)


def squared_misses(
    models: Mapping[Any, Any],
    truth: Callable[[Floats], Floats],
    draws: int,
    seed: int,
    random_points: int | None = None,
) -> pd.DataFrame:
    """Each model's mean squared distance from the truth, with a row for each noisy sample.

    A sample has noise of variance 1, at 1,024 even points or at so many ``random_points``.
    """
    rng, rows = np.random.default_rng(seed), []
    for _ in range(draws):
        x = rng.uniform(size=random_points) if random_points else _GRID
        y = truth(x) + rng.normal(size=len(x))
        fits = np.array([model.fit(x, y).predict(_GRID) for model in models.values()])
        rows.append(np.mean((fits - truth(_GRID)) ** 2, axis=1))
    return pd.DataFrame(rows, columns=list(models))


def bone_curves(X: pd.DataFrame, y: pd.Series, penalty: float = BOOK_PENALTY) -> pd.DataFrame:
    """For each sex, the spline's df at the penalty with age from 0 to 1, and its peak."""
    rows = {}
    for sex, age in X.groupby("gender")["age"]:
        # A change of units changes the penalty by the cube of the factor.
        fit = SmoothingSpline(alpha=penalty * np.ptp(age) ** 3).fit(age, y[age.index])
        ages = np.linspace(age.min(), age.max(), 1000)
        rows[sex] = {"df": fit.df_, "age at peak": ages[fit.predict(ages).argmax()]}
    return pd.DataFrame(rows).T.rename_axis("gender")
