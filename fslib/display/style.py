"""The one look of every figure."""

import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import matplotlib.style
from cycler import cycler
from IPython.display import display
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.text import Text

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9")
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = COLOURS
GREY, BLACK = "#999999", "#222222"

_WIDTH = 8.0  # inches: the width of a report's text
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=[*COLOURS, BLACK, GREY]),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "font.size": 9,
    "image.cmap": "cividis",
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "svg.fonttype": "none",
    "svg.hashsalt": "fslib",
}


@contextmanager
def figure(
    alt: str, nrows: int = 1, ncols: int = 1, *, height: float = 3.0, name: str = "", **layout: Any
) -> Iterator[Any]:
    """Yield axes as ``Figure.subplots`` does, then display the figure with its alt text.

    ``height`` is that of the whole figure, in inches. Reach the figure through ``ax.figure``.
    ``name`` lets a claim link to the figure, as it can to a table.
    """
    with matplotlib.style.context(["default", _STYLE]):
        canvas = Figure(figsize=(_WIDTH, height), dpi=110, layout="constrained")
        yield canvas.subplots(nrows, ncols, **layout)
        kind, picture = _picture(canvas)
    metadata = {kind: {"alt": alt}} | ({"anchor": name} if name else {})
    display({kind: picture, "text/plain": alt}, raw=True, metadata=metadata)


def _picture(canvas: Figure) -> tuple[str, str]:
    """A PNG; or an SVG if our font lacks a letter, since a browser draws any script."""
    letters = {letter for text in canvas.findobj(Text) for letter in text.get_text()} - {"\n"}
    known, file = get_font(findfont("DejaVu Sans")).get_charmap(), BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of letters and layout, for no reader's eyes
        if all(ord(letter) in known for letter in letters):
            canvas.savefig(file, format="png", metadata={"Software": None})
            return "image/png", b64encode(file.getvalue()).decode()
        for ax in canvas.axes:
            for marks in [*ax.lines, *ax.collections]:
                marks.set_rasterized(True)
        canvas.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return "image/svg+xml", file.getvalue().decode()


def literal(text: object, limit: int = 32) -> str:
    """A user's text as a label: shortened to fit, and with $ as a dollar sign, not as maths."""
    label = " ".join(str(text).split())
    if len(label) > limit:
        label = f"{label[: limit // 2]}…{label[1 - limit // 2 :]}"
    return label.replace("$", r"\$")
