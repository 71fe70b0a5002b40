"""The example's sample and settings, and the experiments that test its claims.

Nothing here reads the lesson's variables, so an edit in the lesson cannot change a verdict.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import mutual_info_regression
from sklearn.linear_model import LassoCV

from fslib.core.arrays import Bools, Floats
from fslib.core.ranking import top_mask
from fslib.data import load
from fslib.nca import NCARegressor, NCARegressorCV

Sample = tuple[Floats, Floats, Bools]  # X, y, and which rows are outliers

RELEVANT = np.isin(np.arange(1, 21), [4, 7, 13])  # features count from 1, as in the source
RECIPE, DEFAULT = "NCA, tuned as published", "NCA, fslib's defaults"
PRINTED_POINT = {"squared": 42, "epsilon-insensitive": 34, "bounded": 30}  # on the grid of lambda
SGD_RUNS = 101  # odd, so that a median is a count
_UNSCALED: dict[str, Any] = {"standardize": False, "target_scale": 1}
_SETTINGS: dict[str, dict[str, Any]] = {
    "squared": {"loss": "squared", "solver": "lbfgs"},
    "epsilon-insensitive": {"loss": "epsilon_insensitive", "epsilon": 0.8, "solver": "sgd"},
    # The example is about a loss that its user writes, so this one is not the built-in.
    "bounded": {"loss": lambda a, b: 1 - np.exp(-np.abs(a[:, None] - b)), "solver": "lbfgs"},
}


def source_sample() -> Sample:
    X, y, notes = load("nca_outliers")
    return X.to_numpy(), y.to_numpy(), notes["is_outlier"].to_numpy()


def grid(y: Floats) -> Floats:
    """The example's 50 values of lambda."""
    return np.linspace(0, 3, 50) * y.std(ddof=1) / len(y)


def _fit(loss: str, alpha: float, X: Floats, y: Floats, run: int = 0) -> NCARegressor:
    return NCARegressor(alpha=alpha, **_SETTINGS[loss], **_UNSCALED, random_state=run).fit(X, y)


def _search(loss: str, alphas: Floats, X: Floats, y: Floats, random: Any = 0) -> NCARegressorCV:
    tuning: dict[str, Any] = {"alphas": alphas, "cv": 5, "scoring": "squared_error"}
    return NCARegressorCV(**tuning, **_SETTINGS[loss], **_UNSCALED, random_state=random).fit(X, y)


def printed_fits(sample: Sample, seed: int) -> pd.DataFrame:
    """A line for each loss at its printed lambda; for the stochastic solver, for each of its runs.

    "wrong" counts the features wrongly kept or dropped, and "changed" those that come or go when
    the outliers are deleted. "followed" is the slope of the outliers' fitted on their observed y.
    """
    X, y, is_outlier = sample
    runs, lines = np.random.default_rng(seed).integers(2**31, size=SGD_RUNS), []
    for loss, point in PRINTED_POINT.items():
        for run in runs if loss == "epsilon-insensitive" else runs[:1]:
            model = _fit(loss, grid(y)[point], X, y, run)
            clean = _fit(loss, grid(y)[point], X[~is_outlier], y[~is_outlier], run)
            kept = model.get_support()
            lines.append(
                {
                    "loss": loss,
                    "kept": kept.sum(),
                    "irrelevant": np.sum(kept & ~RELEVANT),
                    "wrong": np.sum(kept != RELEVANT),
                    "changed": np.sum(kept != clean.get_support()),
                    "followed": np.polyfit(y[is_outlier], model.predict(X[is_outlier]), 1)[0],
                    "model": model,
                }
            )
    return pd.DataFrame(lines).set_index("loss")


def wrong_features(sample: Sample) -> pd.Series:
    """How many features the squared loss wrongly keeps or drops, at each positive lambda."""
    X, y, _ = sample
    alphas = grid(y)[1:]
    wrong = [np.sum(_fit("squared", alpha, X, y).get_support() != RELEVANT) for alpha in alphas]
    return pd.Series(wrong, pd.Index(alphas, name="lambda"), name="wrong features")


def dealings(sample: Sample, count: int, seed: int) -> dict[str, list[NCARegressorCV]]:
    """For each loss, the example's search on ``count`` random dealings of the rows into folds.

    It tries every fourth lambda, which is quicker and includes the three printed values.
    """
    X, y, _ = sample
    random, alphas = np.random.default_rng(seed), grid(y)[2::4]
    return {loss: [_search(loss, alphas, X, y, random) for _ in range(count)] for loss in _SETTINGS}


def outcome(scores: Floats, kept: Bools) -> dict[str, bool]:
    """Whether just the relevant features are kept, and whether they are kept and score highest."""
    best = top_mask(scores, int(RELEVANT.sum()))
    return {"exact": all(kept == RELEVANT), "on top": all((best & kept) == RELEVANT)}


def recovery(samples: Iterable[Sequence[Any]]) -> pd.DataFrame:
    """The outcome of two ways to tune the bounded loss, and of two common tools, on each sample."""
    lines = []
    for X, y, *_ in samples:
        recipe = _search("bounded", grid(y), X, y)
        default = NCARegressorCV(loss="bounded").fit(X, y)
        size = np.abs(LassoCV(alphas=20).fit(X, y).coef_)
        information = mutual_info_regression(X, y, random_state=0)
        found = {
            RECIPE: outcome(recipe.feature_weights_, recipe.get_support()),
            DEFAULT: outcome(default.feature_weights_, default.get_support()),
            "lasso": outcome(size, size > 0),
            "mutual information": outcome(information, top_mask(information, int(RELEVANT.sum()))),
        }
        lines += [{"method": method} | each for method, each in found.items()]
    return pd.DataFrame(lines, columns=["method", "exact", "on top"])


def stress(samples: Iterable[Sample]) -> pd.DataFrame:
    """The outcome of each loss on each sample, with one solver and fslib's other defaults."""
    lines = []
    for X, y, is_outlier in samples:
        for loss, settings in _SETTINGS.items():
            model = NCARegressor(loss=settings["loss"]).fit(X, y)
            found = outcome(model.feature_weights_, model.get_support())
            lines.append({"loss": loss, "outliers": is_outlier.sum()} | found)
    return pd.DataFrame(lines)
