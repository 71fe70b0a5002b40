"""The notebook's figures."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.ticker import NullFormatter
from scipy.cluster import hierarchy

from fslib.core.arrays import Floats, Ints
from fslib.display import BLACK, BLUE, COLOURS, GREY, ORANGE, RED, figure
from fslib.studies.intervals import mean_interval
from fslib.studies.pca_lap.claims import TABLE_3_3, is_of
from fslib.studies.pca_lap.protocol import SCALINGS, THRESHOLDS, Study

_MARKS = {"madelon": (6, 480), "isolet": (75,)}  # as the thesis reads its Figures 3.1 and 3.3


@contextmanager
def _panels(alt: str, count: int, row_height: float) -> Iterator[Sequence[Any]]:
    rows, across = -(-count // 3), min(count, 3)
    with figure(alt, rows, across, height=rows * row_height + 0.4, squeeze=False) as axes:
        for unused in axes.flat[count:]:
            unused.remove()
        yield axes.flat[:count]


def _log_counts(ax: Any) -> None:
    ax.set_xscale("log")
    ax.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())


def classes(studies: Mapping[str, Study]) -> None:
    alt = "Each data set on its first two principal components, with three classes in colour."
    with _panels(alt, len(studies), 2.1) as axes:
        for ax, study in zip(axes, studies.values(), strict=True):
            points, size = study.pca["standardised"].scores(2), np.clip(3000 / len(study.y), 1, 14)
            ax.scatter(*points.T, s=size, color=GREY, alpha=0.4, linewidths=0)
            largest = pd.Series(study.y).value_counts().index[:3]
            for label, colour in zip(largest, COLOURS, strict=False):
                ax.scatter(*points[study.y == label].T, s=1.5 * size, color=colour, linewidths=0)
            ax.set(title=study.title, xlabel="component 1", ylabel="component 2")


def graph(points: Floats, groups: Ints, W: Floats, title: str) -> None:
    """The rows in the plane, with an edge that is darker where its weight is larger."""
    edges = np.argwhere(np.triu(W))
    with figure("The toy table's rows, each joined to its nearest neighbours.", height=3.6) as ax:
        shades = 0.15 + 0.85 * W[*edges.T]
        ax.add_collection(
            LineCollection(list(points[edges, :2]), colors=BLACK, alpha=shades, lw=0.7)
        )
        ax.scatter(*points.T[:2], s=16, c=np.take(COLOURS, groups, mode="wrap"), zorder=2)
        ax.set(xlabel="column 1", ylabel="column 2", title=title, aspect="equal")


def dendrograms(ranked: Floats, groups: Ints, linkage: str) -> None:
    """The trees of the rows on the best feature, and on the best two."""
    alt = "Two trees of merges, each with the line that cuts it, and each leaf's true group."
    with figure(alt, 1, 2) as axes:
        for f, ax in enumerate(axes, 1):
            tree = hierarchy.linkage(ranked[:, :f], linkage)
            style = {"color_threshold": 0, "above_threshold_color": GREY, "no_labels": True}
            leaves = groups[hierarchy.dendrogram(tree, ax=ax, **style)["leaves"]]
            top, n_groups = tree[-1, 2], len(np.unique(groups))
            colours = np.take(COLOURS, leaves, mode="wrap")
            ax.scatter(10 * np.arange(len(leaves)) + 5, 0 * leaves - 0.03 * top, c=colours, s=16)
            ax.axhline(tree[-n_groups:, 2][:2].mean(), color=RED, ls="--", label="the cut")
            ax.set(title=f"f = {f}", ylim=(-0.07 * top, 1.05 * top), xlabel="test rows")
        axes[0].set_ylabel("distance at which two clusters merge")
        _legend_below(axes)


def scree(shown: Sequence[Study]) -> None:
    alt = "Each component's share of the variance, on plain axes and on logarithmic axes."
    with figure(alt, 2, len(shown), height=5.0, name="scree", squeeze=False) as axes:
        for (plain, logarithmic), study in zip(axes.T, shown, strict=True):
            for ax in (plain, logarithmic):
                for scaling, pca in study.pca.items():
                    shares = pca.eigenvalues / pca.eigenvalues.sum()
                    ax.plot(
                        np.arange(1, len(shares) + 1), shares, ".-", lw=0.8, ms=3, label=scaling
                    )
                for mark in _MARKS.get(study.name, ()) if study.is_published else ():
                    ax.axvline(mark, color=BLACK, ls=":", lw=1, label="named in the thesis")
                ax.set(xlabel="component", ylabel="share of variance")
            plain.set_title(study.title)
            logarithmic.set(title="The same, on logarithmic axes", yscale="log")
            _log_counts(logarithmic)
        _legend_below(axes.flat[:])


def spread(results: pd.DataFrame) -> None:
    """Every split's result at each threshold."""
    runs = results[results["method"] == "PCA-LAP"]
    place = TABLE_3_3.index.get_indexer(runs["eps"]) + 0.25 * runs["split"] / runs["split"].max()
    alt = "classError and the chosen f of every split at each threshold, beside any printed value."
    with figure(alt, 1, 2, height=3.3, name="spread") as axes:
        for ax, measure in zip(axes, ("class_error", "f"), strict=True):
            for scaling, shift, colour in zip(SCALINGS, (-0.3, 0.05), (BLUE, ORANGE), strict=True):
                own = runs["scaling"] == scaling
                style = {"color": colour, "alpha": 0.6, "mew": 0, "label": scaling}
                ax.plot(place[own] + shift, runs.loc[own, measure], "o", **style)
            if is_of(runs, "madelon"):
                ax.plot(
                    TABLE_3_3[measure].to_numpy(), "_", color=BLACK, ms=26, mew=2, label="Table 3.3"
                )
            ax.set_xticks(range(len(THRESHOLDS)), [f"{eps:.0e}" for eps in THRESHOLDS])
            ax.set_xlabel("threshold ε")
        axes[0].set(title=f"{runs['data'].iloc[0]}: error at the chosen f", ylabel="classError")
        axes[1].set(title="The chosen f", ylabel="f")
        _legend_below(axes)


def error_curves(curves: pd.DataFrame) -> None:
    """A pair of panels for each set, one for each scaling."""
    shown = curves[curves["method"] != "PCA order"]
    means = shown.pivot_table("class_error", ["data", "scaling", "f"], "method", sort=False)
    titles = shown["data"].unique()
    rows = -(-len(titles) // 2)
    alt = "Mean classError against the number of features, for each method, set and scaling."
    with figure(alt, rows, 4, height=1.9 * rows + 0.5, name="curves", squeeze=False) as axes:
        pairs = axes.reshape(-1, 2)
        for unused in pairs[len(titles) :].flat:
            unused.remove()
        for pair, title in zip(pairs, titles, strict=False):
            pair[1].sharey(pair[0])
            for ax, scaling in zip(pair, SCALINGS, strict=True):
                for method, errors in means.xs((title, scaling)).sort_index().items():
                    ax.plot(errors.dropna(), lw=2.2 if method == "PCA-LAP" else 1, label=method)
                ax.set(title=f"{title}\n{scaling}", xlabel="f")
                _log_counts(ax)
            low, high = pair[0].get_ylim()
            spare = max(0.3 - (high - low), 0) / 2  # or a flat curve's noise would fill the panel
            pair[0].set(ylabel="classError", ylim=(low - spare, high + spare))
            pair[1].tick_params(labelleft=False)
        _legend_below(pairs[0])


def leads(differences: pd.DataFrame) -> None:
    """The intervals of what ``protocol.leads`` gives."""
    rivals, titles = differences.columns.drop("PCA order"), differences.index.unique("data")
    alt = "How much lower PCA-LAP's classError is than each rival's, with intervals, for each set."
    layout: dict[str, Any] = {"name": "leads", "sharex": True, "sharey": True}
    with figure(alt, 1, 2, height=1.3 + 0.45 * len(titles), **layout) as axes:
        for ax, scaling in zip(axes, SCALINGS, strict=True):
            for k, rival in enumerate(rivals):
                gaps = [mean_interval(differences[rival].xs((scaling, title))) for title in titles]
                mean, low, _ = np.transpose(gaps)
                rows = np.arange(len(titles)) + 0.7 * ((k + 0.5) / len(rivals) - 0.5)
                ax.errorbar(mean, rows, xerr=mean - low, fmt="o", color=f"C{k + 1}", label=rival)
            ax.axvline(0, color=GREY, lw=1)
            ax.set(title=scaling, xlabel="← the rival is better      PCA-LAP is better →")
        axes[0].set_yticks(range(len(titles)), titles)
        axes[0].invert_yaxis()
        _legend_below(axes)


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


def _legend_below(axes: Sequence[Any]) -> None:
    entries = {line.get_label(): line for ax in axes for line in ax.get_legend_handles_labels()[0]}
    axes[0].figure.legend(entries.values(), entries, loc="outside lower center", ncols=4)
