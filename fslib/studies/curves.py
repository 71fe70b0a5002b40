"""The figure that the lessons on curve fitting draw again and again."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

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
        lines, names = ax.get_legend_handles_labels()
        if names:
            ax.figure.legend(lines, names, loc="outside lower center", ncols=5)
