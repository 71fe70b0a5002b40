"""Saying and saving what a model selected, and how stable that is."""

import pandas as pd
from sklearn.pipeline import Pipeline

from fslib.core.wording import listing
from fslib.display import publish, record, show

STABLE = 0.8  # of the subsamples
ABOUT_STABILITY = (
    "Stability is the share of subsamples, each four fifths of the table, that select it again."
)


def names(selection: pd.DataFrame) -> list[str]:
    return list(selection.index[selection["selected"]])


def steadiness(selection: pd.DataFrame) -> str:
    """A sentence on which of the selected rows most subsamples select as well."""
    chosen = selection[selection["selected"]]
    shaky = list(chosen.index[chosen["stability"] < STABLE])
    if len(chosen) == 1:
        return f"It is selected again in {chosen['stability'].iloc[0]:.0%} of the subsamples."
    if not shaky:
        return f"Each is also selected in at least {STABLE:.0%} of the subsamples."
    if len(shaky) == len(chosen):
        return (
            f"None of them is selected in {STABLE:.0%} of the subsamples, so the list is uncertain."
        )
    return f"Less certain, since under {STABLE:.0%} of the subsamples agree: {listing(shaky)}."


def inputs_of(model: Pipeline) -> pd.Index:
    """The names of the columns that reach a Pipeline's last step."""
    return pd.Index(model[:-1].get_feature_names_out(), name="column")


def show_selection(selection: pd.DataFrame, digits: dict[str, int | str], rows: int = 12) -> None:
    show(selection, "selection", digits | {"stability": ".0%"}, rows=rows)
    publish(selected=names(selection))
    record(n_selected=len(names(selection)))
