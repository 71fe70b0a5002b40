"""The figures of the smoothers notebook that are more than curves."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from fslib.basis import ThinPlateSpline, WaveletShrinkage
from fslib.data import Dataset
from fslib.display import BLACK, BLUE, GREY, PURPLE, figure
from fslib.studies.curves import legend_below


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
        legend_below(ax)


def surface(fit: ThinPlateSpline, X: pd.DataFrame) -> None:
    """Drawn on the triangles between the men, and so only where there are data."""
    alt = "Contours of systolic blood pressure over age and obesity, with the men."
    with figure(alt, height=3.6) as ax:
        filled = ax.tricontourf(*X.to_numpy().T, fit.predict(X), levels=10)
        ax.plot(*X.to_numpy().T, "o", ms=2.5, mfc="white", mec=BLACK, mew=0.3)
        ax.figure.colorbar(filled, label="systolic blood pressure (mmHg)")
        ax.set(xlabel="age (years)", ylabel="obesity (body mass index)")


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
