"""The experiments: SinC and five real tables, with a growing share of bad training targets."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import root_mean_squared_error

from fslib.core.arrays import Bools, Floats
from fslib.core.progress import progress
from fslib.data import load

RECIPES = ("±1", "U(−1, 1)")
REAL_SETS = ("abalone", "auto_mpg", "concrete", "machine_cpu", "servo")
GRID = np.linspace(-10, 10, 2001)[:, None]
TRUTH = np.sinc(GRID[:, 0] / np.pi)
_ROWS = 600

Models = Mapping[str, Any]


class Sample(NamedTuple):
    X: Floats
    y: Floats
    is_outlier: Bools


def sinc_sample(share: float, noise: float, seed: Any, recipe: str = RECIPES[0]) -> Sample:
    """600 values of sin(x) / x with uniform noise, of which ``share`` are then shifted.

    For one seed, the inputs and the noise are the same at every share.
    """
    rng = np.random.default_rng(seed)
    x = rng.uniform(-10, 10, _ROWS)
    y = np.sinc(x / np.pi) + noise * rng.uniform(-1, 1, _ROWS)
    is_outlier = np.arange(_ROWS) < _count(share, _ROWS)
    shifts = {RECIPES[0]: np.resize([1.0, -1.0], _ROWS), RECIPES[1]: rng.uniform(-1, 1, _ROWS)}
    return Sample(x[:, None], y + is_outlier * shifts[recipe], is_outlier)


def sinc_rmse(model: Any) -> float:
    """The distance from the true curve."""
    return float(np.sqrt(np.mean((model.predict(GRID) - TRUTH) ** 2)))


def sinc_errors(models: Models, share: float, noise: float, draws: int, seed: int) -> pd.DataFrame:
    """A row for each recipe, five shares from 0 to ``share``, each draw and each model."""
    rows = []
    runs = list(product(RECIPES, np.linspace(0, share, 5), range(draws)))
    for recipe, level, draw in progress(runs, "SinC"):
        X, y, _ = sinc_sample(level, noise, [seed, draw], recipe)
        for name, model in _fitted(models, X, y, seed, draw):
            steps = getattr(model, "n_iter_", 0)
            rows.append((noise, recipe, level, draw, name, sinc_rmse(model), steps))
    columns = ["noise", "recipe", "share", "draw", "method", "rmse", "n_iter"]
    return pd.DataFrame(rows, columns=columns)


def real_errors(models: Models, share: float, splits: int, seed: int) -> pd.DataFrame:
    """Test RMSE as a fraction of the training targets' range, at three shares from 0 to ``share``.

    Two thirds of the rows train. Bad targets are drawn evenly from that range; test targets are
    left alone.
    """
    rows = []
    for name, split in progress(list(product(REAL_SETS, range(splits))), "Real data"):
        table, target, _ = load(name)
        X, y = pd.get_dummies(table).to_numpy(float), target.to_numpy(float)
        rng = np.random.default_rng([seed, split])
        train, test = np.split(rng.permutation(len(y)), [2 * len(y) // 3])
        low, high = y[train].min(), y[train].max()
        junk = rng.uniform(low, high, len(train))
        for level in np.linspace(0, share, 3):
            spoilt = np.where(np.arange(len(train)) < _count(level, len(train)), junk, y[train])
            for method, model in _fitted(models, X[train], spoilt, seed, split):
                error = root_mean_squared_error(y[test], model.predict(X[test])) / (high - low)
                rows.append((name, level, split, method, error))
    return pd.DataFrame(rows, columns=["data", "share", "split", "method", "rmse"])


def alm_convergence(orelm: Any, sample: Sample) -> pd.DataFrame:
    """How far the paper's solver ends above the exact optimum, by its number of steps."""
    best = clone(orelm).set_params(solver="exact").fit(sample.X, sample.y).objective_
    rows = []
    for steps in (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000):
        model = clone(orelm).set_params(solver="alm", n_iter=steps).fit(sample.X, sample.y)
        rows.append((steps, model.objective_ / best - 1, sinc_rmse(model)))
    return pd.DataFrame(rows, columns=["steps", "excess", "rmse"])


def gross_target(models: Models, sample: Sample) -> pd.DataFrame:
    """The RMSE of each model when the last target is replaced by ever larger values."""
    rows = []
    for size in 10.0 ** np.arange(0, 13):
        y = np.append(sample.y[:-1], size)
        rows += [(size, name, sinc_rmse(clone(m).fit(sample.X, y))) for name, m in models.items()]
    return pd.DataFrame(rows, columns=["target", "method", "rmse"])


def mean_errors(errors: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Mean RMSE, with a column for each method and a row for each setting and share."""
    labelled = errors.assign(outliers=errors["share"].map("{:.0%}".format))
    return labelled.pivot_table("rmse", [*by, "outliers"], "method", sort=False)


def _count(share: float, n_rows: int) -> int:
    return int(round(share * n_rows, 6))


def _fitted(models: Models, X: Floats, y: Floats, *seeds: int) -> Iterator[tuple[str, Any]]:
    """All get one seed, so machines of one size share their hidden layer."""
    state = int(np.random.SeedSequence([*seeds, 1]).generate_state(1)[0])
    for name, template in models.items():
        model = clone(template)
        if hasattr(model, "random_state"):
            model.random_state = state
        yield name, model.fit(X, y)
