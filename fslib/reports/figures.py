"""Figures that several of the notebooks share. Users' names always pass through ``literal``."""

import numpy as np
import pandas as pd

from fslib.core.scaling import is_far
from fslib.display import BLUE, GREY, RED, figure, literal
from fslib.reports.evaluation import Evaluation
from fslib.reports.reading import has_classes

_MOST_BARS = 20
_FURTHEST = 50  # robust standard deviations


def ranking(table: pd.DataFrame, score: str) -> None:
    """The leading rows of a table that has a ``score``, "selected" and "stability"."""
    top = table.iloc[:_MOST_BARS].iloc[::-1]
    alt = f"Bars of the leading columns' {score}, and of how often subsamples select each."
    with figure(alt, 1, 2, height=1.3 + 0.2 * len(top), sharey=True) as (left, right):
        for chosen, colour, label in ((True, BLUE, "selected"), (False, GREY, "not selected")):
            rows = np.flatnonzero(top["selected"] == chosen)
            if len(rows):
                left.barh(rows, top[score].iloc[rows], color=colour, label=label)
                right.barh(rows, 100 * top["stability"].iloc[rows], color=colour)
        left.set_yticks(range(len(top)), map(literal, top.index))
        left.set(xlabel=score, ylim=(-0.6, len(top) - 0.4))
        right.set(xlabel="subsamples that select it (%)", xlim=(0, 100))
        left.figure.legend(loc="outside upper right", ncols=2)


def held_out(result: Evaluation, suspect: np.ndarray | None = None) -> None:
    """Predicted against measured; for classes, how often each is taken for each."""
    found, name = result.predictions(), literal(result.y.name)
    if has_classes(result.table):
        _confusion(found, name, list(result.y.cat.categories))
        return
    marked = result.wrong if suspect is None else suspect
    # A wild value would squeeze all the others into a corner.
    drawn = found.where(~is_far(found.to_numpy(), _FURTHEST)).to_numpy()
    with figure("Held-out predictions against measured values.", height=3.4) as ax:
        alpha = min(0.8, max(0.1, 15 / len(found) ** 0.5))
        ax.plot(*drawn[~marked].T, "o", color=BLUE, alpha=alpha, mew=0)
        if marked.any():
            ax.plot(*drawn[marked].T, "x", color=RED, label="suspect")
            ax.legend()
        ax.axline([found["measured"].median()] * 2, slope=1, color=GREY, lw=1)
        hidden = np.isnan(drawn).any(axis=1).sum()
        title = f"By {result.recommended}" + (f"; {hidden} too far out to draw" if hidden else "")
        ax.set(xlabel=f"measured {name}", ylabel="predicted", title=title, anchor="W", box_aspect=1)


def _confusion(found: pd.DataFrame, name: str, classes: list[str]) -> None:
    counts = pd.crosstab(found["measured"].to_numpy(), found["predicted"].to_numpy())
    counts = counts.reindex(index=classes, columns=classes, fill_value=0).to_numpy()
    with figure(
        "How often each class is predicted as each.", height=min(1.6 + 0.4 * len(classes), 8)
    ) as ax:
        ax.imshow(counts, cmap="Blues", vmin=0)
        names = [literal(label, 16) for label in classes]
        ax.set_xticks(range(len(names)), names, rotation=0 if len(names) < 3 else 90)
        ax.set_yticks(range(len(names)), names)
        ax.set(xlabel="predicted", ylabel=f"true {name}", anchor="W")
        for (row, column), size in np.ndenumerate(counts if len(classes) <= 15 else []):
            colour = "white" if size > counts.max() / 2 else "black"
            ax.text(column, row, size, ha="center", va="center", color=colour)
