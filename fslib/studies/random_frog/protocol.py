"""The tutorial's experiment under every reading of it, and the search for Corn's best pairs.

Nothing here reads the lesson's variables, so an edit in the lesson cannot change a verdict.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import savgol_filter
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, scale

from fslib.core.arrays import Floats, Ints
from fslib.data import load_corn
from fslib.frog import PLSCV, KennardStone, RandomFrog

TOP = 60  # the tutorial keeps this many channels
START = range(60)
NEAR_500 = range(400, 600)  # the widest zone that we would still call near
CLUSTER = 10  # of the top 60 at the start: twice their even share
SMALL_Q, LARGE_Q = 2, 50  # libPLS's default, and a first subset that is not small
ROUNDING_ERROR = 0.001 / np.sqrt(12)  # root mean square, of values with three decimals
# What the tutorial leaves open, beside the property and the instrument.
SETTINGS: dict[str, Sequence[Any]] = {
    "max_components": (5, 10),
    "standardize": (False, True),
    "criterion": ("coefficient", "selectivity_ratio"),
}


@dataclass(frozen=True)
class Split:
    """Calibration samples, and test samples that no fit sees."""

    X: Floats
    y: Floats
    X_test: Floats
    y_test: Floats
    target: str
    instrument: str

    @cached_property
    def tuned_rmsep(self) -> float:
        """Of PLS on every channel, with up to 30 components and the best of four preprocessings."""
        filtered = partial(savgol_filter, window_length=15, polyorder=2, mode="nearest")
        snv, derivatives = partial(scale, axis=1), [partial(filtered, deriv=k) for k in (1, 2)]
        steps = map(FunctionTransformer, [None, snv, *derivatives])
        models = [make_pipeline(step, PLSCV(30)).fit(self.X, self.y) for step in steps]
        return self.rmsep(min(models, key=lambda model: model[-1].rmsecv_.min()))

    def rmsep(self, model: Any, channels: Any = slice(None)) -> float:
        return float(np.sqrt(np.mean((model.predict(self.X_test[:, channels]) - self.y_test) ** 2)))


def corn(target: str, instrument: str) -> Split:
    X, y = map(np.asarray, load_corn(target, instrument)[:2])
    train, test = next(KennardStone(test_size=20).split(X))
    return Split(X[train], y[train], X[test], y[test], target, instrument)


def top_channels(probability: Floats) -> Ints:
    """The 60 most probable channels, with ties going to the lower channel as in libPLS."""
    return np.argsort(-probability, kind="stable")[:TOP]


def short_runs(splits: Sequence[Split], q: int, repeats: int, seed: int) -> pd.DataFrame:
    """A line for each chain of 100 steps from ``q`` channels, under every choice of settings."""
    random, lines = np.random.default_rng(seed), []
    for data, values, _ in product(splits, product(*SETTINGS.values()), range(repeats)):
        settings = dict(zip(SETTINGS, values, strict=True))
        frog = RandomFrog(n_iter=100, n_initial=q, n_chains=1, max_size=None, random_state=random)
        frog.set_params(**settings).fit(data.X, data.y)
        line = {"property": data.target, "instrument": data.instrument, **settings}
        lines.append(line | _channels(frog.probability_, random) | _errors(frog, data, random))
    return pd.DataFrame(lines)


def _channels(probability: Floats, random: np.random.Generator) -> dict[str, Any]:
    """Where a run's top 60 lie."""
    top, shuffled = top_channels(probability), random.permutation(len(probability))
    start, fair_top = top[np.isin(top, START)], shuffled[top_channels(probability[shuffled])]
    return {
        "top": top,
        "top, ties at random": fair_top,
        "probability": probability,
        "visited": np.count_nonzero(probability),
        "share of the top 20": probability[top[:20]].sum() / probability.sum(),
        "near 500": np.isin(top, NEAR_500).sum(),
        "cluster": len(start) >= CLUSTER,
        "cluster, ties at random": np.isin(fair_top, START).sum() >= CLUSTER,
        "visited at the start": np.count_nonzero(probability[start]) / max(len(start), 1),
    }


def _errors(frog: RandomFrog, data: Split, random: np.random.Generator) -> dict[str, float]:
    """How well they predict, beside 60 channels drawn by lot and beside all."""
    pls = PLSCV(frog.max_components, standardize=frog.standardize)
    lists = top_channels(frog.probability_), random.choice(data.X.shape[1], TOP, replace=False)
    on_top, on_lot = (data.rmsep(pls.fit(data.X[:, each], data.y), each) for each in lists)
    return {
        "R2": 1 - on_top**2 / data.y_test.var(),
        "against random": on_top / on_lot,
        "against full spectrum": on_top / data.tuned_rmsep,
        "kept by CV": int(frog.support_.sum()),
    }


def best_pair(X: Floats, y: Floats) -> tuple[int, int]:
    """Of all pairs of columns, the one on which least squares fits y best."""
    correlations = np.corrcoef(X.T, y)
    between, r = correlations[:-1, :-1], correlations[-1, :-1]
    first, second = np.triu_indices(len(r), 1)
    a, b, c = r[first], r[second], between[first, second]
    best = np.argmax((a**2 + b**2 - 2 * a * b * c) / (1 - c**2))  # R² of two predictors
    return first[best], second[best]


def best_pairs(splits: Sequence[Split], wavelengths: Floats) -> pd.DataFrame:
    """The test error of each set's best pair, which is chosen and fitted without the test rows."""
    lines = []
    for data in splits:
        pair = list(best_pair(data.X, data.y))
        error = data.rmsep(PLSCV(2).fit(data.X[:, pair], data.y), pair)
        where = "{:.0f}, {:.0f}".format(*wavelengths[pair])
        lines.append((f"{data.target} on {data.instrument}", error / ROUNDING_ERROR, where))
    table = pd.DataFrame(lines, columns=["data", "error ÷ rounding", "best pair (nm)"])
    return table.sort_values("error ÷ rounding", ignore_index=True)
