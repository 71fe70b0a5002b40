"""The figures of the PCA-LAP notebook."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from scipy.cluster import hierarchy

from fslib.core.arrays import Floats, Ints
from fslib.display import BLACK, BLUE, COLOURS, GREY, ORANGE, RED, figure
from fslib.studies.curves import legend_below
from fslib.studies.intervals import mean_interval
from fslib.studies.pca_lap.claims import TABLE_3_3
from fslib.studies.pca_lap.protocol import SCALINGS, Study


def rows(points: Floats, groups: Ints, W: Floats | None = None, axis: str = "column") -> None:
    """The rows in the plane, with any edges of ``W``, which are darker where it is larger."""
    with figure("The toy table's rows by group, with any edges between them.", height=3.2) as ax:
        if W is not None:
            edges = np.argwhere(np.triu(W))
            shades = 0.3 + 0.7 * W[*edges.T]
            ax.add_collection(LineCollection(list(points[edges]), colors=BLACK, alpha=shades, lw=1))
        ax.scatter(*points.T, s=28, c=np.take(COLOURS, groups), zorder=2)
        ax.set(xlabel=f"{axis} 1", ylabel=f"{axis} 2", aspect="equal")


def dendrograms(ranked: Floats, groups: Ints) -> None:
    """The trees of two groups' rows on the best feature, and on the best two."""
    alt = "Two trees of merges, each with the line that cuts it, and each leaf's true group."
    with figure(alt, 1, 2) as axes:
        for f, ax in enumerate(axes, 1):
            tree = hierarchy.linkage(ranked[:, :f], "complete")
            style = {"color_threshold": 0, "above_threshold_color": GREY, "no_labels": True}
            leaves = groups[hierarchy.dendrogram(tree, ax=ax, **style)["leaves"]]
            top, colours = tree[-1, 2], np.take(COLOURS, leaves)
            ax.scatter(10 * np.arange(len(leaves)) + 5, 0 * leaves - 0.03 * top, c=colours, s=16)
            ax.axhline(tree[-2:, 2].mean(), color=RED, ls="--", label="the cut")
            ax.set(title=f"f = {f}", ylim=(-0.07 * top, 1.05 * top), xlabel="rows")
        axes[0].set_ylabel("distance at which two clusters merge")
        legend_below(ax)


def scree(eigenvalues: Floats, title: str) -> None:
    """The first 20 shares of the variance, and all of them on a logarithmic axis."""
    alt = "Each component's share of the variance: the first 20, and all on a logarithmic axis."
    shares, numbers = eigenvalues / eigenvalues.sum(), np.arange(1, len(eigenvalues) + 1)
    with figure(alt, 1, 2, height=2.7, width_ratios=[2, 3]) as (first, whole):
        first.plot(numbers[:20], shares[:20], "o-", lw=0.8)
        first.set(title=title, xlabel="component", ylabel="share of variance", ylim=0)
        first.locator_params("x", integer=True)
        whole.semilogy(numbers, shares, ".-", lw=0.8, ms=3)
        whole.set(title="All components, on a logarithmic axis", xlabel="component")


def two_scalings(madelon: Study, runs: pd.DataFrame) -> None:
    """The end of the scree plot beside each run's f at ε = 1e-3, under both scalings."""
    alt = "For both scalings, the end of Madelon's scree plot, and the f that each run chooses."
    with figure(alt, 1, 2, name="two_scalings") as (left, right):
        for scaling, colour in zip(SCALINGS, (BLUE, ORANGE), strict=True):
            values = madelon.pca[scaling].eigenvalues
            shares = pd.Series(values / values.sum(), np.arange(1, len(values) + 1))
            left.semilogy(shares.loc[440:], ".-", lw=0.8, color=colour, label=scaling)
            own = runs[(runs["scaling"] == scaling) & (runs["eps"] == 1e-3)]
            right.plot(own["f"], own["class_error"], "o", color=colour, alpha=0.8)
        left.axvline(480, color=BLACK, ls=":", lw=1, label="the thesis's sudden drop")
        left.set(title="Figure 3.1: the last components", xlabel="component")
        left.set_ylabel("share of variance")
        printed = TABLE_3_3.iloc[0]
        right.plot(printed["f"], printed["class_error"], "k*", ms=12, label="the thesis's run")
        right.set(title="Table 3.3: one dot for each run", xlabel="f", ylabel="classError")
        legend_below(left)


def leads(differences: pd.DataFrame) -> None:
    """The intervals of what ``protocol.leads`` gives."""
    rivals, titles = differences.columns.drop("PCA order"), differences.index.unique("data")
    alt = "How much lower PCA-LAP's classError is than each rival's, with intervals, for each set."
    with figure(alt, 1, 2, height=1.3 + len(titles) / 2, sharex=True, sharey=True) as axes:
        for ax, scaling in zip(axes, SCALINGS, strict=True):
            for k, rival in enumerate(rivals):
                gaps = [mean_interval(differences[rival].xs((scaling, title))) for title in titles]
                mean, low, _ = np.transpose(gaps)
                places = np.arange(len(titles)) + 0.7 * ((k + 0.5) / len(rivals) - 0.5)
                ax.errorbar(mean, places, xerr=mean - low, fmt="o", color=f"C{k + 1}", label=rival)
            ax.axvline(0, color=GREY, lw=1)
            ax.set(title=scaling, xlabel="← the rival is better      PCA-LAP is better →")
        axes[0].set(yticks=range(len(titles)), yticklabels=titles, ylim=(len(titles) - 0.5, -0.5))
        legend_below(ax)


def pixels(X: Any, selectors: Mapping[str, Any], model: Any) -> None:
    """COIL20: some pictures, the pixels that each method uses, and PCA-LAP's best components."""

    def picture(ax: Any, values: Any, title: str, **style: Any) -> None:
        ax.imshow(np.reshape(values, (32, 32), order="F"), **style)
        ax.set_title(title, fontsize=9)

    alt = "COIL20 pictures, the pixels that each method chooses, and PCA-LAP's best components."
    with figure(alt, 3, 4, height=6.2) as axes:
        for ax in axes.flat:
            ax.set_axis_off()
        for ax, number in zip(axes[0], (1, 4, 13, 19), strict=True):
            picture(ax, X[72 * (number - 1)], f"Object {number}", cmap="gray")
        for ax, (name, selector) in zip(axes[1], selectors.items(), strict=False):
            chosen = np.where(selector.get_support(), 1.0, np.nan)
            picture(ax, X.mean(axis=0), "", cmap="gray")
            picture(ax, chosen, name, cmap="Wistia", vmin=0, vmax=1)
        picture(axes[1, 3], model.feature_importances_, "PCA-LAP: each pixel's share")
        for rank, (ax, loadings) in enumerate(zip(axes[2], model.components_, strict=False)):
            limit = np.abs(loadings).max()
            title = f"Rank {rank + 1}: component {model.selected_[rank] + 1}"
            picture(ax, loadings, title, cmap="RdBu_r", vmin=-limit, vmax=limit)
