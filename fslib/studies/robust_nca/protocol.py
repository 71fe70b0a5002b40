"""The example's random numbers and settings, and what we measure of a fit."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fslib.core.arrays import Bools, Floats
from fslib.core.ranking import best_first
from fslib.data import load
from fslib.nca import NCARegressor, NCARegressorCV

SOURCE_SEED, PUBLISHED_OUTLIERS = 123, 25
RECIPE, DEFAULT = "bounded NCA, tuned as published", "bounded NCA, fslib's defaults"
PRINTED_POINT = {"squared": 42, "epsilon-insensitive": 34, "bounded": 30}  # on the grid of lambda
_UNSCALED: dict[str, Any] = {"standardize": False, "target_scale": 1}
_SETTINGS: dict[str, dict[str, Any]] = {
    "squared": {"loss": "squared", "solver": "lbfgs"},
    "epsilon-insensitive": {"loss": "epsilon_insensitive", "epsilon": 0.8, "solver": "sgd"},
    "bounded": {"loss": "bounded", "solver": "lbfgs"},
}


class Sample(NamedTuple):
    """A table, and the truth about it. Features count from 1, as in the source."""

    X: Floats
    y: Floats
    is_outlier: Bools
    relevant: list[int]

    @property
    def is_published(self) -> bool:
        return self.relevant == _source().relevant and all(
            ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=1e-12)
            for ours, theirs in zip(self[:3], _source()[:3], strict=True)
        )


@cache
def _source() -> Sample:
    X, y, notes = load("nca_outliers")
    return Sample(X.to_numpy(), y.to_numpy(), notes["is_outlier"].to_numpy(), [4, 7, 13])


def normal_numbers(seed: int | Sequence[int]) -> tuple[Floats, Floats, Floats]:
    """Standard normal features (200 x 20), noise (200) and values for outliers (81).

    The source's seed gives MATLAB's numbers, as far as they can be read back from its sample.
    """
    rng = np.random.default_rng(seed)
    X, noise, wild = rng.normal(size=(200, 20)), rng.normal(size=200), rng.normal(size=81)
    if seed == SOURCE_SEED:
        X, y, outlier, _ = _source()
        noise[~outlier], wild[: outlier.sum()] = (y - _signal(X))[~outlier] / 0.1, y[outlier] / 5
    return X.copy(), noise, wild


def _signal(X: Floats) -> Floats:
    return np.cos(X[:, 6]) + np.sin(X[:, 3] * X[:, 12])


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the warnings of results that the notebook draws: an edge, or no weight left."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The best alpha|Every weight vanished|L-BFGS has not")
        yield


def listed(features: Sequence[int]) -> str:
    return ", ".join(map(str, features)) or "none"


def outcome(sample: Sample, scores: Floats, kept: Bools) -> dict[str, Any]:
    """How a selection compares with the truth.

    "on top" means that the relevant features are kept, and outscore all the others.
    """
    selected, relevant = set(np.flatnonzero(kept) + 1), set(sample.relevant)
    top = set(best_first(scores)[: len(relevant)] + 1)
    return {
        "selected": sorted(map(int, selected)),
        "kept": len(selected),
        "irrelevant kept": len(selected - relevant),
        "relevant missed": len(relevant - selected),
        "on top": top == relevant and relevant <= selected,
        "exact": selected == relevant,
    }


def describe(name: str, model: Any, sample: Sample) -> dict[str, Any]:
    """One line about a fit with the loss of this name, and whether it is the source's experiment.

    "outliers followed" is the slope of their fitted on their observed responses.
    """
    wild = sample.y[sample.is_outlier]
    fitted = model.predict(sample.X)[sample.is_outlier]
    return outcome(sample, model.feature_weights_, model.get_support()) | {
        "loss": name,
        "lambda": model.alpha_,
        "outliers followed": np.polyfit(wild, fitted, 1)[0] if len(wild) > 2 else np.nan,
        "published": sample.is_published and _has_source_settings(name, model),
        "model": model,
    }


def source_grid() -> Floats:
    return np.linspace(0, 3, 50) * _source().y.std(ddof=1) / len(_source().y)


def _has_source_settings(name: str, model: Any) -> bool:
    given = model.get_params()
    if callable(given["loss"]):
        y = _source().y
        if np.allclose(given["loss"](y, y), 1 - np.exp(-np.abs(y[:, None] - y))):
            given["loss"] = "bounded"
    if "alphas" in given:
        grid = model.alphas_
        same_grid = len(grid) == 50 and np.allclose(grid, source_grid())
        if not (same_grid and given["cv"] == 5 and given["scoring"] == "squared_error"):
            return False
    wanted = NCARegressor(**_UNSCALED, **_SETTINGS[name]).get_params()
    fixed = (wanted.keys() & given.keys()) - {"alpha", "random_state", "n_jobs"}
    return all(np.array_equal(given[key], wanted[key]) for key in fixed)


def metrics(name: str, model: Any, sample: Sample) -> dict[str, Any]:
    """What a sweep compares between runs."""
    found = outcome(sample, model.feature_weights_, model.get_support())
    values = {
        "lambda": model.alpha_,
        "objective": model.objective_history_[-1],
        "selected": found["selected"],
        "n_selected": found["kept"],
        "leads": found["on top"],
        "exact": found["exact"],
    }
    return {f"{name}_{key}": value for key, value in values.items()}


@quiet()
def recovery(seeds: Sequence[int], counts: Sequence[int], methods: Sequence[str]) -> pd.DataFrame:
    """For the benchmark: how RECIPE and DEFAULT do on new samples with these counts of outliers."""
    lines = []
    for seed, count, method in product(seeds, counts, methods):
        X, noise, wild = normal_numbers(seed)
        y, rows = _signal(X) + 0.1 * noise, np.linspace(10, 90, count).astype(int) - 1
        y[rows] = 5 * wild[:count]
        model = NCARegressorCV(loss="bounded")
        if method == RECIPE:
            grid = np.linspace(0, 3, 50) * y.std(ddof=1) / len(y)
            model.set_params(alphas=grid, scoring="squared_error", **_UNSCALED)
        found = outcome(_source(), model.fit(X, y).feature_weights_, model.get_support())
        lines.append({"method": method, "leads": found["on top"], "exact": found["exact"]})
    return pd.DataFrame(lines)
