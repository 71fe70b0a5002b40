"""Repeating an experiment over draws. The notebook supplies the data and the machines."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.base import clone

from fslib.core.progress import progress

Models = Mapping[str, Any]


def repeat(
    models: Models,
    make: Callable[..., tuple[Any, ...]],
    draws: int,
    seed: int,
    **settings: Sequence[Any],
) -> pd.DataFrame:
    """Each model's test RMSE: a row for each combination of the settings and each draw.

    ``make(rng=..., **setting)`` gives X, y, and the test X and y. A draw has the same random
    numbers in every setting, and all models share its seed, so that comparisons are paired.
    """
    runs, rows = list(product(*settings.values(), range(draws))), []
    for *values, draw in progress(runs, "Draws"):
        setting = dict(zip(settings, values, strict=True))
        X, y, X_test, y_test = make(rng=np.random.default_rng([seed, draw]), **setting)
        fits = (seeded(model, seed, draw).fit(X, y) for model in models.values())
        rows.append([np.sqrt(np.mean((fit.predict(X_test) - y_test) ** 2)) for fit in fits])
    return pd.DataFrame(rows, pd.MultiIndex.from_tuples(runs, names=[*settings, "draw"]), [*models])


def seeded(model: Any, seed: int, draw: int) -> Any:
    """A copy with this draw's hidden layer."""
    state = int(np.random.SeedSequence([seed, draw, 1]).generate_state(1)[0])
    copy = clone(model)
    return copy.set_params(random_state=state) if hasattr(copy, "random_state") else copy


def multiplications(model: Any, X: Any, y: Any) -> int:
    """The bulk of a fit's arithmetic, which unlike its time is the same on every computer.

    Each matrix that it is seen to factorise cost rows x nodes² to form, and each step of the
    augmented Lagrangian method passes over H twice.
    """
    linalg = np.linalg
    with (
        patch.object(linalg, "cholesky", wraps=linalg.cholesky) as by_cholesky,
        patch.object(linalg, "eigh", wraps=linalg.eigh) as by_eigenvalues,
    ):
        nodes = len(model.fit(X, y).coef_)
    steps = model.n_iter_ if getattr(model, "solver", "") == "alm" else 0
    return (
        len(y) * nodes * (nodes * (by_cholesky.call_count + by_eigenvalues.call_count) + 2 * steps)
    )
