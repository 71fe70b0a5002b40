"""The experiments of the Random Frog notebook."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from chemotools.derivative import SavitzkyGolay
from chemotools.scatter import StandardNormalVariate
from sklearn.base import clone
from sklearn.metrics import root_mean_squared_error
from sklearn.pipeline import Pipeline, make_pipeline

from fslib.data import load_corn
from fslib.frog import CARS, PLSCV, KennardStone, RandomFrog, nested_error

TOP = 60  # the source keeps this many channels
START, NEAR_500 = range(60), range(450, 550)
MOISTURE_PAIR = ["1908", "2108"]


class Split(NamedTuple):
    """Calibration samples, and test samples that no fit sees."""

    X: pd.DataFrame
    y: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series

    def rmsep(self, model: Any) -> float:
        return float(root_mean_squared_error(self.y_test, model.predict(self.X_test)))

    def only(self, channels: Any) -> "Split":
        return self._replace(X=self.X.loc[:, channels], X_test=self.X_test.loc[:, channels])


def split_corn(target: str, instrument: str) -> Split:
    X, y, _ = load_corn(target, instrument)
    calibration, test = next(KennardStone(test_size=20).split(X))
    return Split(X.iloc[calibration], y.iloc[calibration], X.iloc[test], y.iloc[test])


def top_rmsep(corn: Split, frog: RandomFrog) -> float:
    """The test error of PLS on the top 60, filled up with unvisited channels as in libPLS."""
    top = corn.only(frog.ranking_ <= TOP)
    return top.rmsep(PLSCV(10).fit(top.X, top.y))


def short_runs(corn: Split, n_runs: int, seed: int) -> pd.DataFrame:
    """The source's 100 steps, many times, with 10 and 5 components: a row per top-60 channel."""
    random, X, tables = np.random.RandomState(seed), corn.X.to_numpy(), []
    for components in (10, 5):
        for run in range(n_runs):
            frog = RandomFrog(
                1,
                n_iter=100,
                n_chains=1,
                max_size=None,
                max_components=components,
                random_state=random,
            ).fit(X, corn.y)
            top = np.flatnonzero(frog.ranking_ <= TOP)
            about = {"components": components, "run": run, "RMSEP": top_rmsep(corn, frog)}
            visits = {
                "visited": frog.probability_[top] > 0,
                "channels visited": np.count_nonzero(frog.probability_),
            }
            tables.append(pd.DataFrame(about | {"channel": top} | visits))
    return pd.concat(tables, ignore_index=True)


def per_run(runs: pd.DataFrame) -> pd.DataFrame:
    """Where each short run's top 60 lie."""
    start = runs.channel.isin(START)
    return (
        runs.assign(
            near_500=runs.channel.isin(NEAR_500),
            start_visited=start & runs.visited,
            start_unvisited=start & ~runs.visited,
        )
        .groupby(["components", "run"], sort=False)
        .agg(
            visited=("channels visited", "first"),
            near_500=("near_500", "sum"),
            start_visited=("start_visited", "sum"),
            start_unvisited=("start_unvisited", "sum"),
            RMSEP=("RMSEP", "first"),
        )
    )


def short_run_summary(runs: pd.DataFrame) -> pd.DataFrame:
    by_components = per_run(runs).groupby("components", sort=False)
    medians = by_components.median()
    return pd.DataFrame(
        {
            "channels visited": medians.visited,
            "% of runs with under 60": by_components.visited.agg(lambda n: 100 * (n < TOP).mean()),
            "top 60 near channel 500": medians.near_500,
            "at the start, visited": medians.start_visited,
            "at the start, never visited": medians.start_unvisited,
        }
    )


def agreement(corn: Split, seed: int, n_runs: int = 4) -> pd.DataFrame:
    """The share of their top 60 that two independent fits have in common, by effort."""
    random, rows = np.random.RandomState(seed), []
    # Short chains are cheap and erratic, so they get more runs.
    for n_iter, n_chains, more in [(100, 1, 10), (1000, 1, 4), (10_000, 1, 2), (10_000, 8, 1)]:
        frog = RandomFrog(1, n_iter=n_iter, n_chains=n_chains, n_jobs=-1, random_state=random)
        tops, errors = [], []
        for _ in range(n_runs * more):
            frog.fit(corn.X, corn.y)
            tops.append((frog.ranking_ <= TOP) & (frog.probability_ > 0))
            errors.append(top_rmsep(corn, frog))
        shared = np.mean([np.sum(one & other) / TOP for one, other in combinations(tops, 2)])
        rows.append((n_iter, n_chains, len(tops), shared, TOP / corn.X.shape[1], np.median(errors)))
    return pd.DataFrame(rows, columns=["steps", "chains", "fits", "shared", "by chance", "RMSEP"])


def leading_channels(frog: RandomFrog, count: int = 6) -> pd.DataFrame:
    table = {
        "probability": frog.probability_,
        "standard error": frog.probability_se_,
        "R-hat": frog.rhat_,
    }
    wavelengths = pd.Index(frog.feature_names_in_, name="wavelength (nm)")
    return pd.DataFrame(table, wavelengths).iloc[np.argsort(frog.ranking_)[:count]]


def tuned_full_spectrum(X: pd.DataFrame, y: pd.Series) -> Pipeline:
    """PLS on every channel: up to 30 components, and the preprocessing with the lowest RMSECV."""
    steps = ["passthrough", StandardNormalVariate()]
    steps += [SavitzkyGolay(window_length=15, polyorder=2, deriv=order) for order in (1, 2)]
    models = [make_pipeline(step, PLSCV(30)).fit(X, y) for step in steps]
    return min(models, key=lambda model: model[-1].rmsecv_.min())


def contest(selectors: dict[str, Any], targets: list[str], instrument: str) -> pd.DataFrame:
    """Each selector's and the full spectrum's test error, for each property."""
    rows = []
    for target in targets:
        corn = split_corn(target, instrument)
        models = {
            "full spectrum, 10 components": PLSCV(10).fit(corn.X, corn.y),
            "full spectrum, tuned": tuned_full_spectrum(corn.X, corn.y),
        } | {name: clone(selector).fit(corn.X, corn.y) for name, selector in selectors.items()}
        for name, model in models.items():
            channels = model.support_.sum() if name in selectors else corn.X.shape[1]
            rows.append((target, name, channels, corn.rmsep(model)))
    return pd.DataFrame(rows, columns=["property", "method", "channels", "RMSEP"])


def clear_wins(contest: pd.DataFrame, method: str) -> str:
    """The properties for which a method's error is a quarter below the tuned full spectrum's."""
    errors = contest.pivot_table("RMSEP", "property", "method", sort=False)
    wins = errors[method] < 0.75 * errors["full spectrum, tuned"]
    return ", ".join(wins.index[wins]) or "none"


def optimism(model: Any, cases: dict[str, tuple[Any, Any]]) -> pd.DataFrame:
    """The error that a selector reports for itself, beside the nested one."""
    rows = [
        (
            name,
            clone(model).fit(X, y).rmsecv_.min(),
            nested_error(model, X, y, n_jobs=-1).rmse,
            nested_error(PLSCV(), X, y).rmse,
            np.std(y),
        )
        for name, (X, y) in cases.items()
    ]
    columns = ["data", "own RMSECV", "nested", "full spectrum, nested", "SD of y"]
    return pd.DataFrame(rows, columns=columns)


def cars_paper(n_runs: int, seed: int) -> pd.DataFrame:
    """The CARS paper's runs on all 80 m5 moisture samples: autoscaled, with 10 folds."""
    X, y, _ = load_corn("moisture", "m5")
    pair, spectra = X.columns.isin(MOISTURE_PAIR), X.to_numpy()
    full = PLSCV(10, standardize=True).fit(spectra, y).rmsecv_[-1]
    cars = CARS(resample=True, cv=10, standardize=True, random_state=np.random.RandomState(seed))
    both = [cars.fit(spectra, y).support_[pair].all() for _ in range(n_runs)]
    return pd.DataFrame({"has_pair": both, "full_rmsecv": full})
