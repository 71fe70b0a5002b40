"""The example's figures, one for the idea, and one for other samples."""

from typing import Any

import numpy as np
import pandas as pd

from fslib.data.datasets import Dataset
from fslib.display import BLACK, BLUE, GREEN, GREY, ORANGE, RED, figure
from fslib.nca import NCARegressorCV
from fslib.nca.losses import regression_loss
from fslib.studies.robust_nca.protocol import METHODS, N_ROWS, RELEVANT

_ABOVE = {"loc": "lower right", "bbox_to_anchor": (1, 0.98), "ncols": 3, "borderpad": 0}


def responses(data: Dataset) -> None:
    with figure("The response of each row, with the outliers marked.", height=2.6) as ax:
        _plot_responses(ax, data, BLUE)
        ax.legend(**_ABOVE)


def _plot_responses(ax: Any, data: Dataset, colour: str) -> None:
    rows, outlier = np.arange(1, len(data.y) + 1), data.notes["is_outlier"].to_numpy()
    ax.plot(rows[~outlier], data.y[~outlier], "o", color=colour, label="ordinary row")
    if outlier.any():
        ax.plot(rows[outlier], data.y[outlier], "x", color=RED, label="outlier")
    ax.set(xlabel="row", ylabel="y")


def neighbours(data: Dataset) -> None:
    """Each row's y against that of its nearest row, under two choices of weights."""
    alt = (
        "Each row's response against that of its nearest row. The two agree much better when "
        "the distance uses only features 4, 7 and 13 than when it uses all twenty."
    )
    clean = ~data.notes["is_outlier"].to_numpy()
    X, y = data.X.to_numpy()[clean], data.y.to_numpy()[clean]
    views = {"All 20 features": X, "Features 4, 7 and 13 only": X[:, np.subtract(RELEVANT, 1)]}
    with figure(alt, 1, 2, sharex=True, sharey=True) as axes:
        for ax, (title, view) in zip(axes, views.items(), strict=True):
            distances = np.abs(view[:, None] - view).sum(axis=2)
            np.fill_diagonal(distances, np.inf)
            ax.axline((0, 0), slope=1, color=GREY, linewidth=1)
            ax.plot(y, y[distances.argmin(axis=1)], "o", color=BLUE, alpha=0.7)
            ax.set(title=title, xlabel="y of a row (outliers left out)")
        axes[0].set_ylabel("y of its nearest row")


def fit(model: NCARegressorCV, data: Dataset) -> None:
    """The source's three plots for one loss."""
    alt = (
        f"For the {str(model.loss).replace('_', '-')} loss: held-out error against lambda, the "
        "weight of each feature, and the fitted beside the observed responses."
    )
    with figure(alt, height=4.8) as whole:
        canvas = whole.figure
        whole.remove()
        axes = canvas.subplot_mosaic([["curve", "weights"], ["fit", "fit"]])

        ax = axes["curve"]
        ax.plot(model.alphas_, model.cv_loss_, ".-", color=BLUE)
        ax.axvline(model.alpha_, color=BLACK, linestyle=":", label="chosen")
        ax.set(title="Cross-validation", xlabel="lambda", ylabel="held-out mean squared error")
        ax.legend(**_ABOVE)

        ax = axes["weights"]
        features = np.arange(1, len(model.feature_weights_) + 1)
        relevant = np.isin(features, RELEVANT)
        for among, colour, label in [(relevant, BLUE, "relevant"), (~relevant, GREY, "noise")]:
            ax.bar(features[among], model.feature_weights_[among], color=colour, label=label)
        ax.set(title="Weights", xlabel="feature", ylabel="|w|", xticks=features)
        ax.set_ylim(0, 1.05 * max(1, model.feature_weights_.max()))
        ax.tick_params("x", labelsize=7)
        ax.legend(**_ABOVE)

        ax = axes["fit"]
        _plot_responses(ax, data, GREY)
        fitted = model.predict(data.X)
        ax.plot(np.arange(1, len(fitted) + 1), fitted, color=BLUE, linewidth=0.9, label="fitted")
        ax.set_title("Fit to the training rows")
        ax.legend(**_ABOVE)


def loss_shapes(epsilon: float = 0.5) -> None:
    alt = (
        "The three losses against the difference of two responses. The squared loss grows "
        "fastest, the epsilon-insensitive loss grows in a line, and the bounded loss stops at 1."
    )
    gaps = np.linspace(-10, 10, 1000)
    curves = [
        ("squared", "squared", ORANGE, "-"),
        ("epsilon_insensitive", f"epsilon-insensitive (epsilon = {epsilon})", GREEN, "--"),
        ("bounded", "bounded", BLUE, "-"),
    ]
    with figure(alt) as ax:
        for name, label, colour, line in curves:
            costs = regression_loss(name, epsilon)(gaps, np.zeros(1))
            ax.plot(gaps, costs, line, color=colour, label=label)
        ax.set(xlabel="difference between two responses", ylabel="loss", ylim=(0, 20))
        ax.legend(**_ABOVE)


def recovery(trials: pd.DataFrame) -> None:
    alt = (
        "For each method and number of outliers, the share of new samples in which features "
        "4, 7 and 13 get the three largest scores."
    )
    shares = trials.pivot_table("leads", "method", "outliers").reindex(list(METHODS))
    n_panels = shares.shape[1]
    with figure(alt, 1, n_panels, height=3.4, sharey=True, squeeze=False) as (axes,):
        for ax, (count, share) in zip(axes, shares.items(), strict=True):
            colours = [BLUE if name.startswith("bounded") else GREY for name in share.index]
            bars = ax.barh(share.index, 100 * share.fillna(0), color=colours)
            labels = ["not run" if np.isnan(part) else f"{part:.0%}" for part in share]
            ax.bar_label(bars, labels, padding=2, fontsize=8)
            ax.set(title=f"{count} outliers in {N_ROWS}", xlim=(0, 125), xticks=[0, 50, 100])
        axes[0].invert_yaxis()
        axes[0].figure.supxlabel("samples in which 4, 7 and 13 lead (%)", fontsize=9, x=0.65)
