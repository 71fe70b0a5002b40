"""The figures of the smoothers notebook."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pywt
from sklearn.pipeline import Pipeline

from fslib.basis import SmoothingSpline, ThinPlateSpline, WaveletShrinkage
from fslib.core.arrays import Floats
from fslib.data import Dataset
from fslib.display import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, RED, figure
from fslib.studies.smoothers.claims import BOOK_ERRORS
from fslib.studies.smoothers.protocol import inside_hull, lattice_over

_GRID = np.linspace(0, 1, 300)


def sample(x: Floats, y: Floats, truth: Callable[[Floats], Floats]) -> None:
    with figure("Noisy points around the true curve.", height=2.4) as ax:
        _points_and_truth(ax, x, y, truth)
        ax.set(xlabel="x", ylabel="y")
        ax.legend()


def smoother_rows(x: Floats, matrices: Mapping[str, Floats]) -> None:
    """Three rows of each smoother matrix, for sorted x."""
    alt = "The weights with which three fitted values average the data, at each penalty."
    with figure(alt, 1, len(matrices), height=2.5, sharey=True) as axes:
        for ax, (title, S) in zip(axes, matrices.items(), strict=True):
            ax.axhline(0, color=GREY, lw=0.8)
            for row in (len(x) // 6, len(x) // 2, 5 * len(x) // 6):
                (line,) = ax.plot(x, S[row], ".-", lw=0.8, ms=3)
                ax.axvline(x[row], color=line.get_color(), ls=":", lw=1)
            ax.set(title=title, xlabel="x")
        axes[0].set_ylabel("weight of each point")


def splines(
    x: Floats, y: Floats, truth: Callable[[Floats], Floats], fits: Mapping[str, SmoothingSpline]
) -> None:
    alt = f"One noisy sample, the true curve, and a spline with its band: {', '.join(fits)}."
    with figure(alt, 1, len(fits), sharey=True) as axes:
        for ax, (title, fit) in zip(axes, fits.items(), strict=True):
            _points_and_truth(ax, x, y, truth)
            curve, band = fit.predict(_GRID), 2 * fit.standard_error(_GRID)
            ax.plot(_GRID, curve, color=BLUE, label="spline")
            ax.fill_between(
                _GRID, curve - band, curve + band, color=BLUE, alpha=0.2, lw=0, label="± 2 s.e."
            )
            ax.set(title=title, xlabel="x")
        axes[0].set_ylabel("y")
        _legend_below(axes[0])


def _points_and_truth(ax: Any, x: Floats, y: Floats, truth: Callable[[Floats], Floats]) -> None:
    ax.plot(x, y, ".", color=GREY)
    ax.plot(_GRID, truth(_GRID), "--", color=BLACK, label="truth")


def error_curves(errors: pd.DataFrame, estimates: pd.DataFrame) -> None:
    """Both have a row for each sample, and a column for each df."""
    alt = "Prediction error and its leave-one-out estimate against df: one sample, and the mean."
    panels = {"One sample": slice(1), f"Mean of {len(errors)} samples": slice(None)}
    with figure(alt, 1, 2, height=2.6, sharey=True, name="error_by_df") as axes:
        for ax, (title, rows) in zip(axes, panels.items(), strict=True):
            ax.plot(errors[rows].mean(), "o-", label="true prediction error")
            ax.plot(estimates[rows].mean(), "s--", label="leave-one-out estimate")
            ax.set(title=title, xlabel="degrees of freedom")
        axes[0].set_ylabel("mean squared error")
        axes[1].legend()


def bone_curves(X: pd.DataFrame, y: pd.Series, curves: pd.DataFrame) -> None:
    """``curves`` has a column for each sex, and is indexed by age."""
    with figure("Change in spinal bone density against age, with a spline for each sex.") as ax:
        for (sex, curve), colour, mark in zip(curves.items(), (RED, BLUE), "o^", strict=False):
            rows = X["gender"] == sex
            ax.plot(X["age"][rows], y[rows], mark, color=colour, alpha=0.35, ms=3, mew=0)
            ax.plot(curve, color=colour, lw=2, label=sex)
        ax.axhline(0, color=GREY, lw=0.8)
        ax.set(xlabel="age (years)", ylabel="relative change in bone density")
        ax.legend()


def phoneme_coefficients(X: Floats, is_aa: np.ndarray, raw: Floats, smooth: Floats) -> None:
    alt = "Spectra of the vowels aa and ao, and the raw and smoothed logistic coefficients."
    frequencies = np.arange(1, X.shape[1] + 1)
    with figure(alt, 3, 1, height=5.6, sharex=True) as (top, middle, bottom):
        for name, rows, colour in (("aa", X[is_aa], GREEN), ("ao", X[~is_aa], ORANGE)):
            top.plot(frequencies, rows[:15].T, color=colour, lw=0.4, alpha=0.4)
            top.plot(frequencies, rows.mean(axis=0), color=colour, lw=2, label=name, zorder=3)
        top.set(title="Fifteen recordings of each vowel, and the means", ylabel="log of the power")
        top.legend(ncols=2)
        middle.plot(frequencies, raw, color=GREY, lw=0.8)
        middle.set(title="Raw coefficients", ylabel="β")
        bottom.axhline(0, color=GREY, lw=0.8)
        bottom.plot(frequencies, smooth, color=BLUE, lw=2)
        bottom.set(title="Smoothed coefficients, on their own scale; above 0 speaks for aa")
        bottom.set(xlabel="frequency (index)", ylabel="β = Hθ")


def phoneme_spread(errors: pd.DataFrame) -> None:
    alt = "Training and test error of each random split, beside the two points the book prints."
    with figure(alt) as ax:
        for name, label, style in (("raw", "raw", "o"), ("smooth", "smoothed", "^")):
            ax.plot(errors[f"{name}_train"], errors[f"{name}_test"], style, alpha=0.5, label=label)
        train, test = BOOK_ERRORS.filter(like="train"), BOOK_ERRORS.filter(like="test")
        ax.plot(train, test, "*", color=BLACK, ms=11, label="the book")
        ax.set(xlabel="training error", ylabel="test error")
        ax.legend()


def boundaries(models: Mapping[str, Pipeline], sample: Dataset, lattice: Dataset) -> None:
    alt = "Two classes of points with the additive and the tensor product decision boundary."
    x1, x2 = lattice.X.to_numpy().T
    with figure(alt, 1, len(models), height=3.8, sharey=True) as axes:
        for ax, (name, model) in zip(axes, models.items(), strict=True):
            for label, mark in enumerate("o^"):
                ax.plot(*sample.X[sample.y == label].to_numpy().T, mark, label=f"class {label}")
            ax.tricontour(x1, x2, model.decision_function(lattice.X), [0], colors=BLACK)
            ax.tricontour(x1, x2, lattice.y, [0.5], colors=PURPLE, linestyles="--")
            ax.plot([], color=BLACK, label="fitted boundary")
            ax.plot([], "--", color=PURPLE, label="best possible boundary")
            ax.set(title=name.capitalize(), xlabel="$x_1$")
        axes[0].set_ylabel("$x_2$")
        _legend_below(axes[0])


def surface(fit: ThinPlateSpline, X: pd.DataFrame) -> None:
    alt = "Contours of systolic blood pressure over age and obesity, with the men and the knots."
    points = lattice_over(X, 120)
    height = fit.predict(pd.DataFrame(points, columns=X.columns))
    height[~inside_hull(points, X)] = np.nan
    with figure(alt, height=4) as ax:
        filled = ax.contourf(*(part.reshape(120, 120) for part in (*points.T, height)), levels=10)
        ax.plot(*X.to_numpy().T, "o", ms=2.5, mfc="white", mec=BLACK, mew=0.3, label="men")
        ax.plot(*fit.knots_.T, "D", mfc=RED, mec="white", label="knots", clip_on=False)
        ax.figure.colorbar(filled, label="systolic blood pressure (mmHg)")
        ax.set(xlabel="age (years)", ylabel="obesity (body mass index)")
        _legend_below(ax)


def wavelet_shapes(*families: str) -> None:
    alt = f"Wavelets of the families {' and '.join(families)}, at several widths and places."
    with figure(alt, 1, len(families), height=2.8, sharey=True) as axes:
        for ax, family in zip(axes, families, strict=True):
            for row, (level, place) in enumerate([(3, 3), (4, 4), (4, 11), (5, 10), (6, 45)]):
                coefficients = [np.zeros(2**j) for j in (3, *range(3, 10))]
                coefficients[level - 2][place] = 1
                shape = pywt.waverec(coefficients, family, "periodization")
                ax.plot(np.linspace(0, 1, 1024), row + 0.45 * shape / np.abs(shape).max(), lw=1)
            ax.set(title=family, xlabel="position")
        axes[0].set_yticks(range(5), [f"one of {count}" for count in (8, 16, 16, 32, 64)])


def wavelet_levels(fit: WaveletShrinkage) -> None:
    alt = "The NMR signal's wavelet coefficients by level and position, before and after shrinking."
    tallest = max(np.abs(details).max() for details in fit.coefficients_[1:])
    panels = {"Before shrinking": fit.coefficients_[1:], "After": fit.shrunk_[1:]}
    with figure(alt, 1, 2, height=3.4, sharey=True) as axes:
        for ax, (title, levels) in zip(axes, panels.items(), strict=True):
            for row, details in enumerate(levels):
                places = (np.arange(len(details)) + 0.5) / len(details)
                ax.axhline(row, color=GREY, lw=0.3)
                ax.vlines(places, row, row + 1.5 * details / tallest, color=BLUE, lw=1)
            ax.set(title=title, xlabel="position (share of the signal)")
        axes[0].set_yticks(range(len(levels)), [len(details) for details in levels])
        axes[0].set_ylabel("coefficients in the level (coarse to fine)")


def rival_fits(
    x: Any, y: Any, fits: Mapping[str, Any], signal: str, name: str = "", truth: Any = None
) -> None:
    alt = f"The {signal}, with a panel for each smoother: {'; '.join(fits)}."
    with figure(alt, 1, len(fits), height=2.8, sharey=True, name=name) as axes:
        for ax, (title, fit) in zip(axes, fits.items(), strict=True):
            ax.plot(x, y, ".", color=GREY, ms=1.5)
            if truth is not None:
                ax.plot(x, truth, "--", color=BLACK, lw=0.8, label="truth")
            ax.plot(x, fit.predict(x), color=BLUE if title == "spline" else RED, lw=1)
            ax.set(title=f"{title.capitalize()}\n{fit.df_:.0f} df", xlabel="position")
        axes[0].set_ylabel(signal)
        if truth is not None:
            _legend_below(axes[0])


def _legend_below(ax: Any) -> None:
    ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
