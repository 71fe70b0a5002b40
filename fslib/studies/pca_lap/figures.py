"""The notebook's figures."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.ticker import NullFormatter
from sklearn.neighbors import kneighbors_graph

from fslib.display import BLACK, BLUE, COLOURS, GREY, ORANGE, RED, figure
from fslib.studies.pca_lap.claims import beside_published
from fslib.studies.pca_lap.protocol import METHODS, Study

_FLAT_FROM = {"madelon": 6, "isolet": 75}  # as the thesis reads its Figures 3.1 and 3.3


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
            points, size = study.components(0)[:, :2], np.clip(3000 / len(study.y), 1, 14)
            ax.scatter(*points.T, s=size, color=GREY, alpha=0.4, linewidths=0)
            largest = pd.Series(study.y).value_counts().index[:3]
            for label, colour in zip(largest, COLOURS, strict=False):
                ax.scatter(*points[study.y == label].T, s=1.5 * size, color=colour, linewidths=0)
            ax.set(title=study.title, xlabel="component 1", ylabel="component 2")


def idea(toy: pd.DataFrame, variances: Sequence[float], scores: Sequence[float]) -> None:
    points = toy.to_numpy()
    edges = np.column_stack(kneighbors_graph(points, 5).nonzero())
    labels = [
        f"{name}: variance {variance:.1f}, score {score:.3f}"
        for name, variance, score in zip(toy, variances, scores, strict=True)
    ]
    alt = "Two flat groups of points joined to their neighbours. Edges run along the groups."
    with figure(alt, height=3.0) as ax:
        ax.add_collection(LineCollection(list(points[edges]), color=GREY, linewidth=0.6, zorder=1))
        ax.scatter(*points.T, s=14, color=BLUE)
        ax.set(xlabel=labels[0], ylabel=labels[1], title="Each row and its five nearest neighbours")


def scree(studies: Mapping[str, Study], eps: float) -> None:
    """Madelon and ISOLET1, or else the first sets."""
    shown = sorted(studies.values(), key=lambda study: study.name not in _FLAT_FROM)[:2]
    alt = "Each component's share of the variance, on plain axes and on logarithmic axes."
    with figure(alt, 2, len(shown), height=5.0, squeeze=False) as axes:
        for (plain, logarithmic), study in zip(axes.T, shown, strict=True):
            shares = study.eigenvalues / study.eigenvalues.sum()
            for ax in (plain, logarithmic):
                ax.plot(np.arange(1, len(shares) + 1), shares, ".-", linewidth=0.8, markersize=3)
                q = study.components(eps).shape[1]
                ax.axvline(q, color=ORANGE, linewidth=1, label="components that we keep (q)")
                if flat := _FLAT_FROM.get(study.name):
                    ax.axvline(flat, color=BLACK, linestyle=":", label="flat, says the thesis")
                ax.set(xlabel="component", ylabel="share of variance")
            plain.set_title(study.title)
            logarithmic.set(title="The same, on logarithmic axes", yscale="log")
            _log_counts(logarithmic)
        _legend_below(axes.flat[:])


def spread(runs: pd.DataFrame) -> None:
    table = beside_published(runs)
    place = table.index.get_indexer(runs["eps"]) + 0.4 * (runs["split"] / runs["split"].max() - 0.5)
    alt = (
        "classError and the chosen f of every split at each threshold, beside any published value."
    )
    with figure(alt, 1, 2) as axes:
        for ax, ours, name in zip(axes, ("class_error", "f"), ("classError", "f"), strict=True):
            ax.plot(place, runs[ours], "o", alpha=0.6, markeredgewidth=0, label="one of our splits")
            if (published := f"thesis {name}") in table:
                ax.plot(
                    table[published].to_numpy(), "_", color=RED, ms=26, mew=2, label="Table 3.3"
                )
            ax.set_xticks(range(len(table)), [f"{eps:.0e}" for eps in table.index])
            ax.set(xlabel="threshold ε", ylabel=name)
        axes[0].set_title(f"{runs['data'].iloc[0]}: error at the chosen f")
        axes[1].set_title("The chosen f")
        _legend_below(axes)


def error_curves(curves: pd.DataFrame) -> None:
    bands = (8 * np.log(curves["f"])).round().rename("band")
    means = curves.groupby(["data", "method", bands])[["f", "class_error"]].mean()
    titles = curves["data"].unique()
    alt = "Mean classError against the number of features, for four methods on each data set."
    with _panels(alt, len(titles), 2.3) as axes:
        for ax, title in zip(axes, titles, strict=True):
            for method, style in zip(METHODS, ("-", "-", "--", ":"), strict=True):
                width = 2.0 if method == "PCA-LAP" else 1.1
                ax.plot(
                    *means.loc[title, method].to_numpy().T, style, linewidth=width, label=method
                )
            ax.set(title=title, xlabel="features (f)", ylabel="classError")
            _log_counts(ax)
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
