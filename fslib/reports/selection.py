"""Saying and saving what a model selected, and how stable that is."""

import pandas as pd

from fslib.core.wording import listing
from fslib.display import publish, record, show

STABLE = 0.8  # of the subsamples
ABOUT_STABILITY = (
    "Stability is the share of the folds' training sets, or subsamples, that select it again."
)


def names(selection: pd.DataFrame) -> list[str]:
    return list(selection.index[selection["selected"]])


def steadiness(selection: pd.DataFrame) -> str:
    """A sentence on which of the selected rows the subsamples often drop."""
    shaky = list(selection.index[selection["selected"] & (selection["stability"] < STABLE)])
    if not shaky:
        return f"At least {STABLE:.0%} of the subsamples agree on each choice."
    return f"Less certain, since under {STABLE:.0%} of the subsamples agree: {listing(shaky, 5)}."


def show_selection(selection: pd.DataFrame, digits: dict[str, int | str], rows: int = 12) -> None:
    show(selection, "selection", digits | {"stability": ".0%"}, rows=rows)
    publish(selected=names(selection))
    record(n_selected=len(names(selection)))
