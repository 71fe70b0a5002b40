"""The example's sample and settings, and how often its result recurs on other samples."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import mutual_info_regression
from sklearn.linear_model import LassoCV
from sklearn.model_selection import PredefinedSplit

from fslib.core.arrays import Floats
from fslib.core.progress import progress
from fslib.core.ranking import best_first
from fslib.data import load
from fslib.data.datasets import Dataset
from fslib.nca import NCARegressorCV

RELEVANT = [4, 7, 13]  # features count from 1, as in the source
N_ROWS, N_FEATURES, N_FOLDS = 200, 20, 5
PUBLISHED_SEED, PUBLISHED_OUTLIERS = 123, 25
RECIPE, DEFAULT = "bounded loss, published recipe", "bounded loss, CV by training loss"


def is_published(seed: int, n_outliers: int) -> bool:
    return (seed, n_outliers) == (PUBLISHED_SEED, PUBLISHED_OUTLIERS)


def sample(seed: int, n_outliers: int) -> Dataset:
    """The source's own sample at its settings, or else a new draw. Notes: is_outlier, fold."""
    return load("nca_outliers") if is_published(seed, n_outliers) else draw(seed, n_outliers)


def draw(seed: int, n_outliers: int) -> Dataset:
    """A sample by the source's recipe. Only the outliers depend on ``n_outliers``."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N_ROWS, N_FEATURES))
    y = np.cos(X[:, 6]) + np.sin(X[:, 3] * X[:, 12]) + 0.1 * rng.normal(size=N_ROWS)
    fold = 1 + rng.permutation(N_ROWS) % N_FOLDS
    rows = 9 + np.arange(n_outliers) * 80 // max(1, n_outliers - 1)  # evenly from 10 to 90
    y[rows] = 5 * rng.normal(size=n_outliers)
    return Dataset(
        pd.DataFrame(X, columns=[f"x{r + 1}" for r in range(N_FEATURES)]),
        pd.Series(y, name="y"),
        pd.DataFrame({"is_outlier": np.isin(np.arange(N_ROWS), rows), "fold": fold}),
    )


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the warnings whose content ``summary`` reports."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The best alpha|Every weight vanished|L-BFGS has not")
        yield


def selected(model: NCARegressorCV) -> list[int]:
    return (model.get_support(indices=True) + 1).tolist()


def listed(features: Sequence[int]) -> str:
    return ", ".join(map(str, features)) or "none"


def summary(*models: NCARegressorCV) -> pd.DataFrame:
    """A line for each fitted model."""
    return pd.DataFrame(
        {
            "loss": model.loss,
            "lambda": model.alpha_,
            "at the grid's edge": model.alpha_ in model.alphas_[[0, -1]],
            "F at the start": model.objective_history_[0],
            "F at the end": model.objective_history_[-1],
            "steps": model.n_iter_,
            "selected features": listed(selected(model)),
        }
        for model in models
    )


def solver_log(model: NCARegressorCV) -> pd.DataFrame:
    log = {
        "F": model.objective_history_,
        "largest gradient": model.gradient_history_,
        "step length": model.step_history_,
    }
    return pd.DataFrame(log).rename_axis("step")


def metrics(models: Mapping[str, NCARegressorCV]) -> dict[str, Any]:
    """What a sweep compares between runs."""
    return {
        f"{name}_{key}": value
        for name, model in models.items()
        for key, value in {
            "lambda": model.alpha_,
            "objective": model.objective_history_[-1],
            "selected": selected(model),
            "n_selected": len(selected(model)),
            "leads": _outcome(model.feature_weights_, model.get_support())["leads"],
        }.items()
    }


def _outcome(merit: Floats, kept: Any) -> dict[str, Any]:
    """``leads``: the relevant features are kept and rank first. ``exact``: no other is kept."""
    top = np.sort(best_first(merit)[: len(RELEVANT)])
    leads = (top + 1).tolist() == RELEVANT and bool(kept[top].all())
    return {"leads": leads, "exact": leads and kept.sum() == len(RELEVANT), "kept": kept.sum()}


def _nca(data: Dataset, **settings: Any) -> dict[str, Any]:
    model = NCARegressorCV(**settings).fit(data.X, data.y)
    return _outcome(model.feature_weights_, model.get_support())


def _recipe(data: Dataset) -> dict[str, Any]:
    return _nca(
        data,
        loss="bounded",
        alphas=np.linspace(0, 3, 50) * data.y.std() / N_ROWS,
        cv=PredefinedSplit(data.notes["fold"]),
        scoring="squared_error",
        standardize=False,
        target_scale=1.0,
    )


def _lasso(data: Dataset) -> dict[str, Any]:
    size = np.abs(LassoCV(alphas=30).fit(data.X.to_numpy(), data.y).coef_)
    return _outcome(size, size > 0)


def _mutual_information(data: Dataset) -> dict[str, Any]:
    """It only ranks, so it is told how many features to keep."""
    merit = mutual_info_regression(data.X, data.y, random_state=0)
    return _outcome(merit, merit >= np.sort(merit)[-len(RELEVANT)])


# For the squared loss the two scorings are one and the same.
METHODS: dict[str, Callable[[Dataset], dict[str, Any]]] = {
    RECIPE: _recipe,
    **{
        f"{loss.replace('_', '-')} loss, CV by {scoring.replace('_', ' ')}": partial(
            _nca, loss=loss, scoring=scoring
        )
        for loss in ("bounded", "absolute", "epsilon_insensitive", "squared")
        for scoring in ("training_loss", "squared_error")
        if (loss, scoring) != ("squared", "training_loss")
    },
    "Lasso": _lasso,
    "mutual information, top 3": _mutual_information,
}


def recovery(
    seeds: Sequence[int], outlier_counts: Sequence[int], methods: Sequence[str] = tuple(METHODS)
) -> pd.DataFrame:
    """A line for each new sample and method: leads, exact, and the number of features kept.

    The published recipe needs 250 fits a sample, so it runs at the published outlier count only.
    """
    lines = []
    with quiet():
        for seed, count in progress(list(product(seeds, outlier_counts)), "Other samples"):
            data = draw(seed, count)
            lines += [
                {"method": name, "outliers": count, "seed": seed} | METHODS[name](data)
                for name in methods
                if name != RECIPE or count == PUBLISHED_OUTLIERS
            ]
    return pd.DataFrame(lines, columns=["method", "outliers", "seed", "leads", "exact", "kept"])


def recovery_counts(trials: pd.DataFrame, outliers: int = PUBLISHED_OUTLIERS) -> pd.DataFrame:
    """For each method, the number of samples with each outcome."""
    by_method = trials[trials["outliers"] == outliers].groupby("method", sort=False)
    counts = {
        "samples": by_method.size(),
        "4, 7, 13 lead": by_method["leads"].sum(),
        "exactly 4, 7, 13": by_method["exact"].sum(),
        "median number kept": by_method["kept"].median(),
    }
    return pd.DataFrame(counts)
