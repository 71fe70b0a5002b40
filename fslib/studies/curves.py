"""The two figures that the studies draw again and again, and the finish that others share."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

import pandas as pd
from matplotlib.ticker import LogLocator, NullFormatter
from numpy.typing import ArrayLike

from fslib.display import BLACK, GREY, figure


def draw_curves(
    alt: str,
    x: ArrayLike,
    panels: Mapping[str, Any],
    *,
    points: tuple[ArrayLike, ArrayLike] | None = None,
    truth: ArrayLike | None = None,
    knots: Sequence[float] = (),
    labels: tuple[str, str] = ("x", "y"),
    columns: int = 5,
    **options: Any,
) -> None:
    """A titled panel of curves over ``x`` for each entry of ``panels``.

    An entry is one curve, a matrix with a curve in each column, or a dict of named curves.
    Every panel also shows the ``points``, the ``truth`` and the ``knots``. ``options`` go to
    ``display.figure``.
    """
    rows = ceil(len(panels) / columns)
    options = {"height": 0.7 + 2 * rows, "sharey": True, "squeeze": False} | options
    with figure(alt, rows, ceil(len(panels) / rows), **options) as axes:
        for ax, (title, curves) in zip(axes.flat, panels.items(), strict=True):
            if points is not None:
                ax.plot(*points, ".", color=GREY, ms=2.5)
            for label, curve in curves.items() if isinstance(curves, dict) else [(None, curves)]:
                ax.plot(x, curve, label=label, lw=1.3)
            if truth is not None:
                ax.plot(x, truth, "--", color=BLACK, lw=1, label="truth")
            for knot in knots:
                ax.axvline(knot, color=GREY, ls=":", lw=1)
            ax.set(title=title, xlabel=labels[0])
        ax.figure.supylabel(labels[1], fontsize="medium")
        legend_below(ax)


def draw_lines(
    alt: str, table: pd.DataFrame, labels: tuple[str, str], log: str, columns: int, **options: Any
) -> None:
    """A line for each column of ``table``, whose two index levels are the panel's title and x.

    The first column is the method under study, and is drawn bold. ``log`` is "x" or "y", the axis
    that is logarithmic. ``options`` go to ``display.figure``.
    """
    panels = table.groupby(level=0, sort=False)
    rows = ceil(len(panels) / columns)
    with figure(alt, rows, columns, height=0.8 + 2 * rows, squeeze=False, **options) as axes:
        for ax, (title, part) in zip(axes.flat, panels, strict=False):
            lines = part.droplevel(0).sort_index()
            for name, marker in zip(lines, "osD^v_", strict=False):
                ax.plot(lines[name].dropna(), marker=marker, ms=3, lw=1, label=name)
            ax.lines[0].set(linewidth=2.2, zorder=3)
            ax.set(title=title, xlabel=labels[0], **{f"{log}scale": "log"})
            plain_log_labels(ax.xaxis if log == "x" else ax.yaxis)
        for unused in axes.flat[len(panels) :]:
            unused.remove()
        ax.figure.supylabel(labels[1], fontsize="medium")
        legend_below(ax)


def legend_below(ax: Any) -> None:
    """One legend for all the panels in the figure of ``ax``, with each label once."""
    labelled = (line for panel in ax.figure.axes for line in panel.get_legend_handles_labels()[0])
    lines = {line.get_label(): line for line in labelled}
    if lines:
        ax.figure.legend(lines.values(), lines, loc="outside lower center", ncols=6)


def plain_log_labels(axis: Any) -> None:
    """Labels such as 0.02 on a logarithmic axis. A narrow one needs them between powers of ten."""
    low, high = axis.get_view_interval()
    ticks = (1,) if high > 90 * low else (1, 2, 5) if high > 5 * low else (1, 1.2, 1.5, 2, 3, 5, 7)
    axis.set(major_locator=LogLocator(subs=ticks), major_formatter="{x:g}")
    axis.set_minor_formatter(NullFormatter())
