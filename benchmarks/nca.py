"""NCA beside ncafs, on one and two threads, and on new samples of the published example."""

import time
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.harness import Comparison, Finding, Footprint, compare, footprint
from fslib import NCAClassifier, NCAClassifierCV, NCARegressor, NCARegressorCV
from fslib.data import load, missing

FRESH_SEEDS = range(2001, 2031)  # none of them had a part in choosing the defaults
LAYOUTS = {
    "float32": partial(np.asarray, dtype=np.float32),
    "Fortran order": np.asfortranarray,
    "DataFrame": pd.DataFrame,
}


def table(n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    """The published example's function, without its outliers."""
    rng = np.random.default_rng(n + p)
    X = rng.normal(size=(n, p))
    y = np.cos(X[:, 6]) + np.sin(X[:, 3] * X[:, 12]) + 0.1 * rng.normal(size=n)
    return X, y


def madelon() -> tuple[pd.DataFrame, pd.Series, set[str]]:
    """Its 20 true columns are combinations of five, and so the only ones that correlate."""
    X, y, _ = load("madelon")
    return X, y, set(X.columns[(np.abs(np.corrcoef(X.T)) > 0.5).sum(axis=0) > 1])


def timed_fit(model: Any, X: Any, y: Any) -> tuple[Any, float]:
    """The fitted model, and the processor time that it took on one thread."""
    with threadpool_limits(1):
        start = time.process_time()
        return model.fit(X, y), time.process_time() - start


def comparisons() -> Iterator[Comparison]:
    yield _against_ncafs(200, 20, target=20)
    yield _against_ncafs(800, 30, target=50)
    yield _against_ncafs(100, 300, target=2)
    for layout in LAYOUTS:
        yield _against_ncafs(200, 20, target=2, layout=layout)
    yield _predict(2000, 20)
    yield _two_threads("NCARegressor.fit", 8000, partial(NCARegressor, solver="lbfgs", max_iter=5))
    yield _two_threads("NCARegressorCV.fit", 1000, NCARegressorCV)


def _against_ncafs(n: int, p: int, target: float, layout: str = "") -> Comparison:
    """Both minimise the same F: absolute loss, alpha = 1/n, and X and y of unit deviation."""
    from ncafs import NCAFSR

    X, y = table(n, p)
    X, y = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1), (y - y.mean()) / y.std()
    X = LAYOUTS[layout](X) if layout else X
    same = {"alpha": 1 / n, "target_scale": 1.0}

    def objective(w: np.ndarray) -> float:
        at_w = NCARegressor(initial_weights=np.abs(w) + 1e-300, max_iter=0, **same)
        return at_w.fit(X, y).objective_history_[0]

    return compare(
        "NCARegressor.fit",
        f"{n} x {p}, {layout}".removesuffix(", "),
        lambda: NCARegressor(**same).fit(X, y).feature_weights_,
        "ncafs",
        lambda: NCAFSR(alpha=1 / n, standardize=False).fit(X, y).weights_,
        target=target,
        answers=lambda ours, peer: f"objective {objective(ours):.7f} against {objective(peer):.7f}",
    )


def _predict(n: int, p: int) -> Comparison:
    """ncafs cannot predict, so the baseline is the formula in SciPy."""
    from scipy.spatial.distance import cdist
    from scipy.special import softmax

    X, y = table(n, p)
    model = NCARegressor(standardize=False).fit(X, y)
    weighted = X * model.feature_weights_**2
    return compare(
        "NCARegressor.predict",
        f"{n} x {p}",
        lambda: model.predict(X),
        "SciPy cdist and softmax",
        lambda: softmax(-cdist(weighted, weighted, "cityblock"), axis=1) @ y,
        target=2,
        answers=lambda ours, peer: f"equal to {np.abs(ours - peer).max():.0e}",
    )


def _two_threads(job: str, n: int, make: partial | type) -> Comparison:
    X, y = table(n, 50)
    return compare(
        f"{job}, two threads",
        f"{n} x 50",
        lambda: make(n_jobs=2).fit(X, y).feature_weights_,
        "one thread",
        lambda: make(n_jobs=1).fit(X, y).feature_weights_,
        target=1.7,
        answers=lambda two, one: "identical" if np.array_equal(two, one) else "DIFFERENT",
    )


def footprints() -> Iterator[Footprint]:
    for model, n, p in [
        (NCARegressor(), 2000, 50),
        (NCARegressor(), 20_000, 50),
        (NCAClassifier(), 20_000, 50),
        (NCARegressor(solver="sgd"), 20_000, 50),
        (NCARegressor(max_iter=2, solver="lbfgs"), 20_000, 50),
        (NCARegressor(), 1021, 122),
        (NCARegressor(), 300, 2000),
        (NCARegressorCV(), 1000, 50),
    ]:
        yield footprint(f"{model}.fit", f"{n} x {p}", partial(_fit, model, n, p), limit_mb=500)


def _fit(model: NCARegressor | NCAClassifier | NCARegressorCV, n: int, p: int) -> None:
    X, y = table(n, p)
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y > np.median(y) if isinstance(model, NCAClassifier) else y)


def with_outliers(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A new sample of the published example, with its 25 outliers."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 20))
    y = np.cos(X[:, 6]) + np.sin(X[:, 3] * X[:, 12]) + 0.1 * rng.normal(size=200)
    y[np.linspace(10, 90, 25).astype(int) - 1] = 5 * rng.normal(size=25)
    return X, y


def findings() -> Iterator[Finding]:
    from fslib.studies.robust_nca import protocol

    targets = {protocol.DEFAULT: "lead in at least 28", protocol.RECIPE: "none; the baseline"}
    trials = protocol.recovery(map(with_outliers, FRESH_SEEDS))
    for method in targets:
        found = trials[trials["method"] == method]
        yield Finding(
            f"Does NCA find features 4, 7 and 13 in {len(found)} new samples ({method})?",
            f"they lead in {found['on top'].sum()}, and stand alone in {found['exact'].sum()}",
            targets[method],
        )
    if not missing("madelon"):
        X, y, true = madelon()
        model, seconds = timed_fit(NCAClassifierCV(), X, y)
        kept = set(model.get_feature_names_out())
        yield Finding(
            "What does NCAClassifierCV select from Madelon?",
            f"{len(kept & true)} true and {len(kept - true)} false columns, in {seconds:.0f} s",
            "at most 42 s",
        )
