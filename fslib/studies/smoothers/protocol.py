"""The experiments of the smoothers notebook."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.spatial import ConvexHull
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from fslib.basis import AdditiveClassifier, NaturalSpline, SmoothingSpline, WaveletShrinkage
from fslib.core.arrays import Floats
from fslib.core.progress import progress
from fslib.data import load
from fslib.data.datasets import Dataset

N_TRAIN = 1000
DFS_SHOWN = (5, 9, 15)


def vowels() -> tuple[Floats, np.ndarray]:
    """The log-periodograms of "aa" and "ao", and whether each is "aa"."""
    X, sound, _ = load("phoneme")
    kept = sound.isin(["aa", "ao"])
    return X[kept].to_numpy(), (sound[kept] == "aa").to_numpy()


def split(n_rows: int, seed: int) -> list[np.ndarray]:
    """The training rows and the test rows."""
    return np.split(np.random.RandomState(seed).permutation(n_rows), [N_TRAIN])


def logistic_regression(X: Floats, y: np.ndarray) -> AdditiveClassifier:
    """An unpenalised fit. Separation is left to ``separated_``, which the notebook reports."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return AdditiveClassifier(df=1).fit(X, y)


def frequency_filter(df: int) -> Floats:
    """H: a natural spline basis over the 256 frequencies."""
    return NaturalSpline(df).fit_transform(np.arange(1.0, 257)[:, None])


def phoneme_errors(X: Floats, y: np.ndarray, H: Floats, seeds: range) -> pd.DataFrame:
    """The error rates of the raw and the smoothed model, one row for each random split."""

    def one_split(seed: int) -> dict[str, float]:
        train, test = split(len(y), seed)
        row: dict[str, float] = {"seed": seed}
        for name, inputs in {"raw": X, "smooth": X @ H}.items():
            model = logistic_regression(inputs[train], y[train])
            wrong = model.predict(inputs) != y
            row |= {f"{name}_train": wrong[train].mean(), f"{name}_test": wrong[test].mean()}
            row[f"{name}_separated"] = model.separated_
        return row

    return pd.DataFrame(map(one_split, progress(seeds, "Splits", len(seeds)))).set_index("seed")


def bone_by_gender() -> dict[str, tuple[Floats, Floats]]:
    """Age and the relative change in bone density, for each gender."""
    X, y, _ = load("bone")
    groups = X.groupby("gender")["age"]
    return {str(name): (age.to_numpy(), y[age.index].to_numpy()) for name, age in groups}


def bone_summary(
    bone: Mapping[str, tuple[Floats, Floats]], fits: Mapping[str, SmoothingSpline]
) -> pd.DataFrame:
    """Each fit's lambda and the age at its peak, and the df that GCV would choose."""
    rows = {}
    for gender, (age, change) in bone.items():
        fit, ages = fits[gender], np.linspace(age.min(), age.max(), 2000)
        rows[gender] = {
            "lambda, age in years": fit.alpha_,
            "lambda, age from 0 to 1": fit.alpha_ / np.ptp(age) ** 3,
            "age at peak": ages[fit.predict(ages).argmax()],
            "df by GCV": SmoothingSpline().fit(age, change).df_,
        }
    return pd.DataFrame(rows).T.rename_axis("gender")


def truth(x: Floats) -> Floats:
    """The function of the book's equation 5.22."""
    return np.sin(12 * (x + 0.2)) / (x + 0.2)


def noisy_sample(seed: int, x: Floats | None = None) -> tuple[Floats, Floats]:
    """The truth plus standard normal noise, at ``x`` or at 100 uniform points."""
    rng = np.random.default_rng(seed)
    x = rng.random(100) if x is None else x
    return x, truth(x) + rng.normal(size=len(x))


def error_by_df(seeds: range) -> pd.DataFrame:
    """The expected prediction error (EPE) and its leave-one-out estimate, by sample and df."""
    grid, rows = (np.arange(500) + 0.5) / 500, []
    for seed in seeds:
        x, y = noisy_sample(seed)
        for df in range(DFS_SHOWN[0], DFS_SHOWN[-1] + 1):
            fit = SmoothingSpline(df).fit(x, y)
            rows.append((seed, df, 1 + np.mean((fit.predict(grid) - truth(grid)) ** 2), fit.loocv_))
    return pd.DataFrame(rows, columns=["seed", "df", "EPE", "LOOCV"])


def mixture_errors(
    models: Mapping[str, Pipeline], sample: Dataset, lattice: Dataset
) -> pd.DataFrame:
    """Each model's size and errors. The test error is a sum over the known distribution."""

    def test_error(second: np.ndarray) -> float:
        return float(lattice.notes["marginal"] @ np.where(second, 1 - lattice.y, lattice.y))

    rows = [
        (
            name,
            model[-1].n_parameters_,
            1 - model.score(sample.X, sample.y),
            test_error(model.predict(lattice.X) == 1),
        )
        for name, model in models.items()
    ]
    rows.append(("best possible", np.nan, np.nan, test_error(lattice.y > 0.5)))
    columns = ["model", "parameters", "training error", "test error"]
    return pd.DataFrame(rows, columns=columns).set_index("model")


def inside_hull(points: Floats, sample: pd.DataFrame) -> np.ndarray:
    """Which points lie in or on the sample's convex hull."""
    faces = ConvexHull(sample).equations
    return (points @ faces[:, :-1].T + faces[:, -1]).max(axis=1) <= 1e-9


def lattice_over(sample: pd.DataFrame, size: int) -> Floats:
    """The points of a ``size`` by ``size`` lattice over the range of two columns."""
    axes = np.linspace(sample.min(), sample.max(), size).T
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)


def lattice_knots(sample: pd.DataFrame, size: int = 8) -> Floats:
    """The lattice points that the sample surrounds."""
    points = lattice_over(sample, size)
    return points[inside_hull(points, sample)]


def smooth_contest(wavelets: WaveletShrinkage, seeds: range) -> pd.DataFrame:
    """The mean squared error of wavelets and of a GCV spline on a smooth truth, by sample."""
    x, rows = np.linspace(0, 1, 1024), []
    models = {
        "wavelets": clone(wavelets),
        "wavelets, ends reflected": clone(wavelets).set_params(boundary="reflect"),
        "spline": SmoothingSpline(),
    }
    for seed in seeds:
        y = noisy_sample(seed, x)[1]
        misses = {name: model.fit(x, y).predict(x) - truth(x) for name, model in models.items()}
        rows.append({name: np.mean(miss**2) for name, miss in misses.items()})
    return pd.DataFrame(rows, pd.Index(seeds, name="seed"))


def spread(results: pd.DataFrame) -> pd.DataFrame:
    """The mean and the central 95% of each numeric column."""
    numbers = results.select_dtypes(float)
    ends = {"2.5%": numbers.quantile(0.025), "97.5%": numbers.quantile(0.975)}
    return pd.DataFrame({"mean": numbers.mean(), **ends})
