"""Every estimator with its defaults, on shapes that no kernel was tuned to.

The other suites have the peers.
"""

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import numpy as np
from sklearn.base import is_classifier
from threadpoolctl import threadpool_limits

import fslib
from benchmarks.harness import footprint, in_a_new_process, timed

SMALL, TALL, TALLER, WIDE = (130, 7), (1700, 23), (17_000, 23), (90, 610)
FEW_INPUTS = {
    "SmoothingSpline": 1,
    "LogisticSmoothingSpline": 1,
    "WaveletShrinkage": 1,
    "ThinPlateSpline": 2,
    "TensorProductSpline": 2,
}


@dataclass(frozen=True)
class Profile:
    """Seconds to fit, unless named otherwise."""

    estimator: str
    compiling: float  # what the first fit on a machine takes longer
    small: float
    tall: float
    taller: float
    wide: float | None
    peak_mb: float


def problem(name: str, n: int, p: int) -> tuple[Any, Any, Any]:
    """Correlated, skewed inputs in different units, and a curved target with heavy tails."""
    random = np.random.default_rng(7)
    model, p = getattr(fslib, name)(), FEW_INPUTS.get(name, p)
    Z = random.normal(size=(n, p)) + 0.6 * random.normal(size=(n, 1))
    X = np.exp(0.4 * Z) * np.geomspace(0.1, 50, p)
    y = np.tanh(2 * Z[:, 0]) + 0.3 * Z[:, -1] ** 2 + 0.3 * random.standard_t(4, n)
    if name == "WaveletShrinkage":
        X, y = np.arange(n, dtype=float)[:, None], y[Z[:, 0].argsort()]
    return model, X, y > np.median(y) if is_classifier(model) or name == "PCALAP" else y


def best_time(work: Callable[[], Any]) -> float:
    times: list[float] = []
    while len(times) < 5 and sum(times) < 0.5:
        times.append(timed(work)[1])
    return min(times)


def fit(name: str, shape: tuple[int, int]) -> None:
    model, X, y = problem(name, *shape)
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y)


def first_fit(name: str) -> float:
    """How much longer than the second the first fit takes, once the imports are done."""
    getattr(fslib, name)
    first, second = (timed(partial(fit, name, SMALL))[1] for _ in range(2))
    return max(first - second, 0.0)


def compiling(name: str) -> float:
    with TemporaryDirectory() as cache, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        return in_a_new_process(partial(first_fit, name))


def profile(name: str) -> Profile:
    def seconds(shape: tuple[int, int]) -> float:
        model, X, y = problem(name, *shape)
        return best_time(partial(model.fit, X, y))

    model, X, y = problem(name, *TALL)
    model.fit(X, y)  # compiles
    return Profile(
        name,
        compiling(name),
        *map(seconds, (SMALL, TALL, TALLER)),
        None if name in FEW_INPUTS else seconds(WIDE),
        footprint(name, "", partial(fit, name, TALLER)).peak_mb,
    )


def profiles() -> Iterator[Profile]:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        yield from (profile(name) for name in fslib.__all__ if hasattr(getattr(fslib, name), "fit"))
