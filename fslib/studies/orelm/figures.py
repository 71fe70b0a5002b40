"""The figures of the ORELM study. A machine keeps its look in all of them."""

from math import ceil

import pandas as pd
from matplotlib.ticker import LogLocator, NullFormatter

from fslib.display import BLACK, BLUE, GREEN, ORANGE, PURPLE, RED, figure

_LOOKS = {
    "ELM": (RED, "v"),
    "regularised": (ORANGE, "^"),
    "weighted": (GREEN, "s"),
    "reweighted": (PURPLE, "D"),
    "ORELM": (BLUE, "o"),
}


def errors_by_share(errors: pd.DataFrame, by: str, name: str, columns: int) -> None:
    """Median errors against the share of outliers, with a panel for each value of ``by``."""
    panels = errors.groupby(by, sort=False)
    rows = ceil(len(panels) / columns)
    alt = "Each machine's median test error against the share of outliers."
    with figure(alt, rows, columns, height=0.5 + 2.3 * rows, name=name, squeeze=False) as axes:
        for ax, (title, part) in zip(axes.flat, panels, strict=False):
            medians = part.groupby("share").median()
            for machine, line in medians.items():
                colour, marker = _LOOKS.get(machine, (None, "."))
                ax.semilogy(line, label=machine, color=colour, marker=marker)
            ax.set(title=title, xlabel="share of outliers", xticks=medians.index)
            ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
            # A narrow logarithmic axis needs ticks between the powers of ten.
            span = medians.max(axis=None) / medians.min(axis=None)
            ticks = (1,) if span > 50 else (1, 2, 5) if span > 5 else (1, 1.2, 1.5, 2, 3, 5, 7)
            ax.yaxis.set(major_locator=LogLocator(subs=ticks), minor_formatter=NullFormatter())
            ax.yaxis.set_major_formatter("{x:g}")
        for unused in axes.flat[len(panels) :]:
            unused.remove()
        ax.figure.supylabel("median test RMSE", fontsize="medium")
        ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=5)


def cost(times: pd.DataFrame, limit: float) -> None:
    """``times`` has each machine's time over the ELM's, by number of nodes and draw."""
    typical = times.drop(columns="ELM").groupby("nodes").median()
    with figure("Each machine's measured time over the plain ELM's.", name="cost") as ax:
        typical.plot.bar(ax=ax, rot=0, width=0.85, color=[_LOOKS[name][0] for name in typical])
        for bars in ax.containers:
            ax.bar_label(bars, fmt="%.1f")
        ax.axhline(limit, color=BLACK, ls=":")
        ax.set(xlabel="hidden nodes", ylabel="time over the ELM's (dotted: our line)")
