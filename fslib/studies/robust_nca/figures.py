"""The figures of the robust NCA notebook."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fslib.core.arrays import Floats
from fslib.display import BLACK, BLUE, GREEN, GREY, ORANGE, RED, figure
from fslib.studies.robust_nca.protocol import PRINTED_POINT, Sample, source_grid

LOSS_COLOURS = dict(zip(PRINTED_POINT, (ORANGE, GREEN, BLUE), strict=True))
_ABOVE = {"loc": "lower right", "bbox_to_anchor": (1, 0.98), "ncols": 3, "borderpad": 0}


def responses(sample: Sample) -> None:
    """y by row, and against each of the first three relevant features."""
    shown = sample.relevant[:3]
    alt = "The response by row, with any outliers marked, and against each relevant feature."
    widths = [2] + [1] * len(shown)
    with figure(alt, 1, len(widths), height=2.5, sharey=True, width_ratios=widths) as axes:
        _responses(axes[0], sample, np.arange(1, len(sample.y) + 1), BLUE)
        axes[0].set(xlabel="row", ylabel="y")
        axes[0].legend(**_ABOVE)
        for ax, feature in zip(axes[1:], shown, strict=True):
            _responses(ax, sample, sample.X[:, feature - 1], BLUE)
            ax.set_xlabel(f"feature {feature}")


def _responses(ax: Any, sample: Sample, x: Any, colour: str) -> None:
    y, outlier = sample.y, sample.is_outlier
    ax.plot(x[~outlier], y[~outlier], ".", color=colour, label="ordinary row")
    if outlier.any():
        ax.plot(x[outlier], y[outlier], "x", color=RED, label="outlier")


def _weights(ax: Any, sample: Sample, weights: Floats) -> None:
    features = np.arange(1, len(weights) + 1)
    relevant = np.isin(features, sample.relevant)
    for among, colour, label in [(relevant, BLUE, "relevant"), (~relevant, GREY, "irrelevant")]:
        ax.bar(features[among], weights[among], color=colour, label=label)
    ax.set(xlabel="feature", xticks=sample.relevant, ylim=(0, 1.05 * max(1.5, weights.max())))


def neighbours(sample: Sample, stages: Mapping[str, tuple[Floats, Floats]]) -> None:
    """For each stage, given its weights and its chances p_ij: whom the rows pick."""
    alt = (
        "Above, the feature weights at three stages of a fit. Below, each ordinary row's response "
        "against those of the rows that it is likely to pick."
    )
    y, clean = sample.y, ~sample.is_outlier
    with figure(alt, 2, len(stages), height=4.4, sharey="row", height_ratios=[1, 2]) as axes:
        for (above, below), (title, (weights, p)) in zip(axes.T, stages.items(), strict=True):
            _weights(above, sample, weights)
            above.set_title(title)
            i, j = np.nonzero((p > 0.02) & clean[:, None] & clean)
            below.axline((0, 0), slope=1, color=GREY, linewidth=1)
            below.scatter(y[i], y[j], 50 * p[i, j], color=BLUE, alpha=0.6, linewidths=0)
            below.set_xlabel("response of row i")
        axes[0, 0].set_ylabel("weight")
        axes[1, 0].set_ylabel("response of the picked row j")
        axes[0, 0].figure.legend(
            *axes[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=2
        )


def fit(model: Any, sample: Sample, name: str = "") -> None:
    """The source's two plots of a fit: its weights, and its fitted values."""
    alt = "The weight of each feature, and the fitted beside the observed responses."
    with figure(alt, 1, 2, height=2.7, name=name, width_ratios=[2, 3]) as (left, right):
        _weights(left, sample, model.feature_weights_)
        left.set_ylabel("weight")
        left.legend(**_ABOVE)
        rows = np.arange(1, len(sample.y) + 1)
        right.plot(rows, model.predict(sample.X), color=BLUE, linewidth=0.8, label="fitted")
        _responses(right, sample, rows, BLACK)
        right.set(xlabel="row", ylabel="y")
        right.legend(**_ABOVE)


def path(fits: pd.DataFrame, sample: Sample) -> None:
    """Each feature's weight along the grid of lambda."""
    weights = np.array([model.feature_weights_ for model in fits["model"]])[1:]
    grid, exact = fits["lambda"].to_numpy()[1:], fits["exact"].to_numpy()[1:]
    relevant = np.isin(np.arange(weights.shape[1]) + 1, sample.relevant)
    with figure("The weight of each feature as lambda grows.", height=2.7, name="path") as ax:
        ax.plot(grid, weights[:, ~relevant], color=GREY, linewidth=1)[0].set_label("irrelevant")
        ax.plot(grid, weights[:, relevant], color=BLUE)[0].set_label("relevant")
        band = {"color": GREEN, "alpha": 0.15, "linewidth": 0, "step": "mid"}
        ax.fill_between(grid, 0, weights.max(), exact, label="just the relevant ones", **band)
        ax.set(xlabel="lambda", ylabel="weight")
        ax.legend(**_ABOVE)


def cross_validation(searches: pd.DataFrame) -> None:
    """One curve for each dealing of the folds, with its lowest point."""
    alt = "For each loss, the held-out error against lambda, with one curve for each set of folds."
    with figure(alt, 1, 3, name="cross_validation", sharey=True) as axes:
        for ax, (loss, part) in zip(axes, searches.groupby("loss", sort=False), strict=True):
            for model in part["model"]:
                ax.plot(model.alphas_, model.cv_loss_, color=GREY, linewidth=0.6)
            lowest = [model.cv_loss_.min() for model in part["model"]]
            ax.plot(part["lambda"], lowest, "o", color=BLUE, label="lowest point of a curve")
            if part["published"].all():
                printed = source_grid()[PRINTED_POINT[str(loss)]]
                ax.axvline(printed, color=RED, linestyle="--", label="printed lambda")
            ax.set(title=f"{loss} loss", xlabel="lambda")
            ax.locator_params("x", nbins=4)
        axes[0].set_ylabel("held-out mean squared error")
        axes[0].figure.legend(
            *axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2
        )


def stress(trials: pd.DataFrame) -> None:
    alt = "For each loss, how often the relevant features come out on top as outliers are added."
    shares = 100 * trials.pivot_table("on top", "outliers", "loss", sort=False)
    with figure(alt, height=2.6) as ax:
        for (loss, share), marker in zip(shares.items(), "s^o", strict=False):
            ax.plot(share, marker=marker, color=LOSS_COLOURS[str(loss)], label=loss)
        ax.set(xlabel="outliers", xticks=shares.index, ylim=(-5, 105))
        ax.set_ylabel("relevant features on top (%)")
        ax.legend(**_ABOVE)
