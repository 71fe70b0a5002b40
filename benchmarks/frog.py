"""Random Frog and the other PLS selectors, on the Corn oil spectra and on generated ones."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d
from sklearn.cross_decomposition import PLSRegression

from benchmarks.harness import Comparison, Footprint, compare, footprint
from fslib.core.folds import make_splits, target_order
from fslib.data import load_corn
from fslib.frog import CARS, MCUVE, PLSCV, IntervalPLS, IntervalRandomFrog, KennardStone, RandomFrog

N4M, LOOP = "nirs4all-methods", "a scikit-learn loop"


def comparisons() -> Iterator[Comparison]:
    from ikpls.numpy import PLS
    from n4m import feature_selection
    from n4m.feature_selection import wrapper
    from n4m.model_selection import splitters

    spectra, oil = (part.to_numpy() for part in load_corn("oil")[:2])
    train, test = next(KennardStone(20).split(spectra))
    X, y = spectra[train], oil[train]

    def rmsep(*supports: Any) -> str:
        ours, peer = (
            np.sqrt(
                np.mean((PLSCV(10).fit(X[:, s], y).predict(spectra[test][:, s]) - oil[test]) ** 2)
            )
            for s in supports
        )
        return f"RMSEP {ours:.3f} against {peer:.3f}"

    def race(job: str, ours: Any, name: str, peer: Any, target: float = 2) -> Comparison:
        theirs = peer if name == LOOP else lambda: peer.fit(X, y).support_
        return compare(
            job,
            "Corn oil, 60 x 700",
            lambda: ours.fit(X, y).support_,
            name,
            theirs,
            target=target,
            answers=rmsep,
        )

    frog = partial(RandomFrog, 60, n_initial=20, max_size=None, n_chains=1, random_state=0)
    peer = wrapper.RandomFrog(60, n_components=10, n_iterations=10_000, initial_size=20)
    yield race("Random Frog, 10,000 steps", frog(), N4M, peer, 10)
    yield race("Random Frog, 2,000 steps", frog(n_iter=2000), LOOP, partial(_frog_loop, X, y), 300)
    yield race(
        "interval Random Frog, 1,000 steps",
        IntervalRandomFrog(6, n_chains=1, chain_cv=3, max_size=None, random_state=0),
        N4M,
        wrapper.IRF(6, n_components=10, n_iterations=1000, window_size=10, initial_intervals=20),
    )
    yield race("CARS, 50 steps", CARS(cv=3), N4M, wrapper.CARS(n_components=10))
    peer = feature_selection.Selector("interval_select", 10, {"interval_width": 35, "step": 35})
    yield race("iPLS, 20 blocks", IntervalPLS(1, cv=3), N4M, peer)
    # pynir's MC-UVE fails on current scikit-learn.
    yield race("MC-UVE, 1,000 draws", MCUVE(60, random_state=0), LOOP, partial(_mcuve_loop, X, y))

    def ikpls_rmsecv(X: Any, y: Any) -> Any:
        squares = np.zeros(20)
        for fit, held in make_splits(10, X, y, None, target_order(y, None)):
            model = PLS(algorithm=1, scale_X=False, scale_Y=False)
            model.fit(X[fit], y[fit], 20)
            squares += ((model.predict(X[held])[..., 0] - y[held]) ** 2).sum(axis=1)
        return np.sqrt(squares / len(y))

    for table, values in [(X, y), _spectra(300, 2000), _spectra(20_000, 50)]:
        yield compare(
            "PLS, 10 folds, 20 components",
            "{:,} x {:,}".format(*table.shape),
            partial(lambda X, y: PLSCV().fit(X, y).rmsecv_, table, values),
            "ikpls",
            partial(ikpls_rmsecv, table, values),
            target=2,
            answers=lambda ours, peer: f"RMSECV {ours.min():.5f} against {peer.min():.5f}",
        )

    table = _spectra(1000, 700)[0]
    yield compare(
        "Kennard-Stone",
        "1,000 x 700",
        lambda: next(KennardStone().split(table))[0],
        N4M,
        lambda: splitters.KennardStone(0.25).split(table)[0],
        target=2,
        answers=lambda ours, peer: f"{np.isin(ours, peer).mean():.0%} of the rows agree",
    )


def footprints() -> Iterator[Footprint]:
    yield footprint("Random Frog, defaults", "Corn oil, 80 x 700", _default_on_corn)
    yield footprint("Random Frog, defaults", "300 x 2,000", partial(_fit, 300, 2000))
    yield footprint("Random Frog, defaults", "20,000 x 700", partial(_fit, 20_000, 700))
    long_chain = partial(_fit, 1000, 20_000, n_iter=100_000, n_chains=1)
    yield footprint("Random Frog, 100,000 steps", "1,000 x 20,000", long_chain, limit_mb=1500)


def _default_on_corn() -> None:
    RandomFrog(random_state=0).fit(*load_corn("oil")[:2])


def _fit(n_rows: int, n_channels: int, **settings: Any) -> None:
    RandomFrog(random_state=0, **settings).fit(*_spectra(n_rows, n_channels))


def _spectra(n_rows: int, n_channels: int) -> tuple[Any, Any]:
    """Noisy mixtures of twelve smooth spectra, and the amount of the first."""
    random = np.random.default_rng(0)
    amounts = random.random((n_rows, 12))
    pure = gaussian_filter1d(random.normal(size=(12, n_channels)), n_channels / 100)
    X = random.normal(0, 1e-3, (n_rows, n_channels))
    X += amounts @ pure
    return X, amounts[:, 0] + random.normal(0, 0.01, n_rows)


def _pls(X: Any, y: Any) -> PLSRegression:
    return PLSRegression(min(10, X.shape[1]), scale=False).fit(X, y)


def _frog_loop(X: Any, y: Any, n_iter: int = 2000) -> Any:
    """The top 60 of a chain with one fit for each fold, which keeps the current score."""
    random, splits, p = (
        np.random.default_rng(0),
        make_splits(3, X, y, None, target_order(y, None)),
        X.shape[1],
    )

    def score(channels: Any) -> float:
        squares = 0
        for fit, held in splits:
            model = _pls(X[np.ix_(fit, channels)], y[fit])
            parts = model.transform(X[np.ix_(held, channels)]) * model.y_loadings_
            squares += ((parts.cumsum(axis=1).T + y[fit].mean() - y[held]) ** 2).sum(axis=1)
        return float(np.sqrt(np.min(squares) / len(y)))

    held, visits = random.choice(p, 20, replace=False), np.zeros(p)
    error = score(held)
    for _ in range(n_iter):
        q = len(held)
        if (size := int(np.clip(round(random.normal(q, 0.3 * q)), 2, p))) != q:
            others = random.permutation(np.setdiff1d(np.arange(p), held))
            pool = np.r_[held, others[: max(3 * (size - q), 0)]]
            candidate = pool[np.argsort(-np.abs(_pls(X[:, pool], y).coef_.ravel()))[:size]]
            if (proposed := score(candidate)) < error or random.random() < 0.1 * error / proposed:
                held, error = candidate, proposed
        visits[held] += 1
    return np.argsort(-visits)[:60]


def _mcuve_loop(X: Any, y: Any) -> Any:
    random = np.random.default_rng(0)
    draws = (random.permutation(len(y))[: round(0.75 * len(y))] for _ in range(1000))
    coefs = np.array([_pls(X[rows], y[rows]).coef_.ravel() for rows in draws])
    return np.argsort(-np.abs(coefs.mean(axis=0) / coefs.std(axis=0)))[:60]
