"""The figure that the ORELM study draws twice. A method keeps its colour and marker in both."""

from typing import Any

import pandas as pd
from matplotlib.ticker import LogLocator, NullFormatter

from fslib.display import BLUE, GREEN, ORANGE, PURPLE, RED, figure

_LOOKS: dict[str, dict[str, Any]] = {
    "ELM": {"color": RED, "marker": "v"},
    "regularised": {"color": ORANGE, "marker": "^"},
    "weighted": {"color": GREEN, "marker": "s"},
    "reweighted": {"color": PURPLE, "marker": "D"},
    "ORELM": {"color": BLUE, "marker": "o"},
}


def errors_by_share(panels: dict[str, pd.DataFrame], average: str, alt: str, columns: int) -> None:
    """A panel for each table of errors, with their mean or median against the share of outliers."""
    rows = -(-len(panels) // columns)
    with figure(alt, rows, columns, height=0.5 + 2.3 * rows, squeeze=False) as axes:
        for ax, (title, errors) in zip(axes.flat, panels.items(), strict=False):
            averages = errors.groupby("share").agg(average)
            for name, line in averages.items():
                ax.semilogy(line, label=name, **_LOOKS.get(name, {}))
            ax.set(title=title, xlabel="share of outliers", xticks=averages.index)
            ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
            span = averages.max(axis=None) / averages.min(axis=None)
            ticks = (1,) if span > 50 else (1, 2, 5) if span > 5 else (1, 1.2, 1.5, 2, 3, 5, 7)
            ax.yaxis.set(major_locator=LogLocator(subs=ticks), minor_formatter=NullFormatter())
            ax.yaxis.set_major_formatter("{x:g}")
        for unused in axes.flat[len(panels) :]:
            unused.remove()
        ax.figure.supylabel(f"{average} test RMSE", fontsize="medium")
        ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=5)
