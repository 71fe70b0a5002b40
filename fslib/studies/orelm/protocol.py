"""Repeating an experiment over draws. The notebook supplies the data and the machines."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from fslib.core.progress import progress
from fslib.studies.intervals import Interval, ratio_interval


def repeat(
    models: Mapping[str, Any],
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
    """A copy with this draw's hidden layer, if it has one."""
    state = int(np.random.SeedSequence([seed, draw, 1]).generate_state(1)[0])
    copy = clone(model)
    return copy.set_params(random_state=state) if hasattr(copy, "n_hidden") else copy


def ratios(errors: pd.DataFrame, name: str, *rivals: str) -> dict[tuple[Any, ...], Interval]:
    """One machine's error over each rival's, by rival, data and share of outliers.

    ``errors`` has the levels data, share and draw. Where it also has several tables, their
    ratios are averaged within each draw, since the draws are what is independent.
    """
    logs = errors.transform("log").groupby(["data", "share", "draw"], sort=False).mean()
    return {
        (rival, data, share): ratio_interval(np.exp(part[name] - part[rival]))
        for rival in rivals
        for (data, share), part in logs.groupby(["data", "share"], sort=False)
    }
