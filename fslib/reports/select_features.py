"""Which columns matter for a target, by NCA."""

import pandas as pd

from fslib.data.tables.errors import listing
from fslib.display import section
from fslib.reports import figures
from fslib.reports.evaluation import Evaluation
from fslib.reports.reading import count
from fslib.reports.selection import ABOUT_STABILITY, inputs_of, names, show_selection, steadiness

NEXT = "check that the columns make sense for your problem before you stop measuring the others."


def selection(result: Evaluation) -> pd.DataFrame:
    """Every column, heaviest first."""
    nca, inputs = result.model[-1], inputs_of(result.model)
    columns = {
        "selected": nca.get_support(),
        "weight": nca.feature_weights_,
        "stability": result.stability(lambda fit: fit.get_feature_names_out(), inputs),
    }
    table = pd.DataFrame(columns, inputs)
    # Vanished weights differ by rounding only, and keep the file's order.
    return table.sort_values("weight", ascending=False, kind="stable", key=lambda w: w.round(2))


def answer(result: Evaluation, chosen: pd.DataFrame) -> str:
    assert result.table.y is not None
    kept, target = names(chosen), result.table.y.name
    if not kept:
        return f"NCA finds no column that helps to predict “{target}”."
    return (
        f"To predict “{target}”, NCA keeps {len(kept):,} of "
        f"{count(len(chosen), 'column')}. By weight: "
        f"{listing(kept)}. {steadiness(chosen)}"
    )


def show_columns(chosen: pd.DataFrame) -> None:
    section(
        "The columns",
        "NCA predicts a row from the rows that are near it, and a column's weight is its say in "
        f"what counts as near. {ABOUT_STABILITY} Of two columns that carry the same information, "
        "NCA may keep either, so a dropped column is not proved irrelevant.",
    )
    figures.ranking(chosen, "weight")
    show_selection(chosen, {"weight": 2})
