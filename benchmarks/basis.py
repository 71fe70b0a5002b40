"""Spline bases and additive models, beside scikit-learn and statsmodels."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Comparison, Footprint, compare, footprint
from fslib.basis import (
    AdditiveClassifier,
    AdditiveRegressor,
    BSplineBasis,
    NaturalSpline,
    TensorProductSpline,
)
from fslib.core.arrays import Floats
from fslib.data import load


def curves(n: int, p: int, classes: bool = False) -> tuple[Floats, Floats]:
    """Three inputs matter; the rest are noise."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    y = np.sin(2 * X[:, 0]) + X[:, 1] ** 2 / 2 + X[:, 2] + rng.logistic(size=n)
    return X, (y > 0.5).astype(np.float64) if classes else y


def comparisons() -> Iterator[Comparison]:
    yield from _bases()
    heart = load("saheart")
    yield _backward(pd.get_dummies(heart.X, drop_first=True).to_numpy(float), heart.y.to_numpy())
    yield _backward(*curves(4000, 14, classes=True))
    yield _backward(*curves(4000, 14))
    yield _logistic(*curves(2000, 256, classes=True))
    yield _lasso(*curves(1000, 50), "1,000 x 50", df=4)
    yield _lasso(*curves(20_000, 50), "20,000 x 50", df=4)
    spectra, oil, _ = load("corn_oil")
    yield _lasso(spectra.to_numpy(), oil.to_numpy(), "Corn, 80 x 700", df=1)


def footprints() -> Iterator[Footprint]:
    yield footprint("NaturalSpline", "1,000,000 x 10", _expand_a_million_rows)
    for selection, n, p in [
        ("backward", 2_000, 50),
        ("backward", 20_000, 50),
        ("stagewise", 20_000, 20),
        ("group_lasso", 2_000, 50),
        ("group_lasso", 20_000, 50),
        ("group_lasso", 300, 2_000),
    ]:
        work = partial(_classify, selection, n, p)
        yield footprint(f"AdditiveClassifier, {selection}", f"{n:,} x {p:,}", work)


def _bases() -> Iterator[Comparison]:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, SplineTransformer

    def widths(ours: Floats, theirs: Floats) -> str:
        return f"{ours.shape[1]:,} against {theirs.shape[1]:,} columns"

    def race(ours: Any, size: str, peer: Any, X: Any) -> Comparison:
        job, run = f"{type(ours).__name__}, fit and transform", partial(ours.fit_transform, X)
        theirs = partial(peer.fit_transform, X)
        return compare(job, size, run, "SplineTransformer", theirs, target=1, answers=widths)

    spline = partial(SplineTransformer, 5, knots="quantile", include_bias=False)
    for size, X in [
        ("100,000 x 10", curves(100_000, 10)[0]),
        ("300 x 2,000", curves(300, 2000)[0]),
        ("1,000 x 50, float32 DataFrame", pd.DataFrame(curves(1000, 50)[0], dtype=np.float32)),
    ]:
        yield race(BSplineBasis(6), size, spline(extrapolation="continue"), X)
        yield race(NaturalSpline(6), size, spline(extrapolation="linear"), X)
    products = make_pipeline(spline(), FunctionTransformer(_with_products))
    yield race(TensorProductSpline(6), "100,000 x 2", products, curves(100_000, 3)[0][:, :2])


def _with_products(basis: Floats) -> Floats:
    a, b = np.split(basis, 2, axis=1)
    return np.hstack([basis, (a[:, :, None] * b[:, None]).reshape(len(basis), -1)])


def _backward(X: Floats, y: Floats) -> Comparison:
    import statsmodels.api as sm

    binary = len(np.unique(y)) == 2
    # The peer gets its basis for nothing.
    blocks = [
        NaturalSpline().fit_transform(x[:, None]) if len(np.unique(x)) > 2 else x for x in X.T
    ]

    def aic(terms: set[int]) -> float:
        H = np.column_stack([np.ones(len(y)), *(blocks[j] for j in sorted(terms))])
        if binary:
            return sm.GLM(y, H, sm.families.Binomial()).fit().aic
        return sm.OLS(y, H).fit().aic - len(y) * (1 + np.log(2 * np.pi))

    def loop() -> float:
        terms = set(range(len(blocks)))
        lowest = aic(terms)
        while terms and (best := min((aic(terms - {j}), j) for j in terms))[0] < lowest:
            lowest, terms = best[0], terms - {best[1]}
        return lowest

    model = (AdditiveClassifier if binary else AdditiveRegressor)(selection="backward")
    return compare(
        f"{type(model).__name__}, backward AIC",
        f"{len(X):,} x {X.shape[1]}",
        lambda: model.fit(X, y).aic_,
        f"statsmodels {'GLM' if binary else 'OLS'} loop",
        loop,
        target=12,
        answers=lambda ours, theirs: f"AIC {ours:.3f} against {theirs:.3f}",
    )


def _logistic(X: Floats, y: Floats) -> Comparison:
    from sklearn.linear_model import LogisticRegression

    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    return compare(
        "AdditiveClassifier, straight lines",
        f"{len(X):,} x {X.shape[1]}",
        lambda: AdditiveClassifier(df=1).fit(X, y).coef_,
        "LogisticRegression, Newton",
        lambda: peer.fit(X, y).coef_[0],
        target=1,
        answers=lambda ours, theirs: f"coefficients within {np.abs(ours - theirs).max():.0e}",
    )


def _lasso(X: Floats, y: Floats, size: str, df: int) -> Comparison:
    from sklearn.linear_model import LassoCV
    from sklearn.model_selection import KFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    folds = KFold(5, shuffle=True, random_state=0)
    model = AdditiveRegressor(df, selection="lasso", cv=folds)
    peer = make_pipeline(
        NaturalSpline(df), StandardScaler(), LassoCV(alphas=41, eps=1e-4, cv=folds)
    )
    return compare(
        "AdditiveRegressor, cross-validated Lasso",
        size,
        lambda: model.fit(X, y).path_["cv_deviance"].min(),
        "LassoCV on the same basis",
        lambda: peer.fit(X, y)[-1].mse_path_.mean(axis=1).min(),
        target=2,
        answers=lambda ours, theirs: f"held-out squared error {ours:.4g} against {theirs:.4g}",
    )


def _expand_a_million_rows() -> None:
    NaturalSpline().fit_transform(curves(1_000_000, 10)[0])


def _classify(selection: str, n: int, p: int) -> None:
    AdditiveClassifier(selection=selection).fit(*curves(n, p, classes=True))
