"""The figures of the smoothers notebook."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from fslib.basis import SmoothingSpline, ThinPlateSpline, WaveletShrinkage
from fslib.core.arrays import Floats
from fslib.data.datasets import Dataset
from fslib.display import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, RED, figure
from fslib.studies.smoothers.claims import BOOK_ERRORS
from fslib.studies.smoothers.protocol import inside_hull, lattice_over, truth

_FREQUENCIES = np.arange(1, 257)


def splines_by_df(x: Floats, y: Floats, fits: Mapping[int, SmoothingSpline]) -> None:
    alt = "One noisy sample with smoothing splines of rising df, their bands and the true curve."
    grid = np.linspace(0, 1, 300)
    with figure(alt, 1, len(fits), sharey=True) as axes:
        for ax, (df, fit) in zip(axes, fits.items(), strict=True):
            curve, band = fit.predict(grid), 2 * fit.standard_error(grid)
            ax.plot(x, y, ".", color=GREY)
            ax.plot(grid, truth(grid), "--", color=BLACK, label="truth")
            ax.plot(grid, curve, color=BLUE, label="spline")
            ax.fill_between(
                grid, curve - band, curve + band, color=BLUE, alpha=0.2, lw=0, label="± 2 s.e."
            )
            ax.set(title=f"{df} degrees of freedom", xlabel="x")
        axes[0].set_ylabel("y")
        _legend_below(axes[0])


def error_curves(errors: pd.DataFrame) -> None:
    alt = "Prediction error and its leave-one-out estimate against df: one sample, and the mean."
    first = errors[errors["seed"] == errors["seed"].iloc[0]]
    panels = {"The sample above": first, f"Mean of {errors['seed'].nunique()} samples": errors}
    with figure(alt, 1, 2, height=2.6, sharey=True) as axes:
        for ax, (title, part) in zip(axes, panels.items(), strict=True):
            mean = part.groupby("df").mean()
            ax.plot(mean["EPE"], "o-", label="true prediction error")
            ax.plot(mean["LOOCV"], "s--", label="leave-one-out estimate")
            ax.set(title=title, xlabel="degrees of freedom")
        axes[0].set_ylabel("mean squared error")
        axes[1].legend()


def bone_curves(
    bone: Mapping[str, tuple[Floats, Floats]], fits: Mapping[str, SmoothingSpline]
) -> None:
    with figure("Change in spinal bone density against age, with a spline for each gender.") as ax:
        for (gender, (age, change)), colour, mark in zip(
            bone.items(), (RED, BLUE), "o^", strict=True
        ):
            ages = np.linspace(age.min(), age.max(), 300)
            ax.plot(age, change, mark, color=colour, alpha=0.35, ms=3, mew=0)
            ax.plot(ages, fits[gender].predict(ages), color=colour, lw=2, label=gender)
        ax.axhline(0, color=GREY, lw=0.8)
        ax.set(xlabel="age (years)", ylabel="relative change in bone density")
        ax.legend()


def phoneme_coefficients(X: Floats, is_aa: np.ndarray, raw: Floats, smooth: Floats) -> None:
    alt = "Spectra of the vowels aa and ao, and the raw and smoothed logistic coefficients."
    with figure(alt, 2, 1, height=4.6, sharex=True) as (top, bottom):
        for name, rows, colour in (("aa", X[is_aa], GREEN), ("ao", X[~is_aa], ORANGE)):
            top.plot(_FREQUENCIES, rows[:15].T, color=colour, lw=0.4, alpha=0.4)
            top.plot(_FREQUENCIES, rows.mean(axis=0), color=colour, lw=2, label=name, zorder=3)
        top.set(title="Fifteen recordings of each vowel, and the means", ylabel="log-periodogram")
        top.legend(ncols=2)
        bottom.plot(_FREQUENCIES, raw, color=GREY, lw=0.8, label="raw")
        bottom.plot(_FREQUENCIES, smooth, color=BLUE, lw=2, label="smoothed")
        bottom.set(title="Logistic regression", xlabel="frequency (index)", ylabel="coefficient")
        bottom.legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 0.95))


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


def two_fits(x: Any, y: Any, fits: Mapping[str, Any], signal: str) -> None:
    alt = f"The {signal}, smoothed by wavelet shrinkage and by a smoothing spline."
    with figure(alt, 1, 2, height=2.8, sharey=True) as axes:
        for ax, (name, fit), colour in zip(axes, fits.items(), (RED, BLUE), strict=True):
            ax.plot(x, y, ".", color=GREY, ms=1.5)
            ax.plot(x, fit.predict(x), color=colour, lw=1)
            ax.set(title=f"{name.capitalize()}, {fit.df_:.0f} df", xlabel="position")
        axes[0].set_ylabel(signal)


def _legend_below(ax: Any) -> None:
    ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
