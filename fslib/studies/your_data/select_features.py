"""Which columns matter for a target, by NCA."""

import pandas as pd

from fslib.data.tables.errors import listing
from fslib.studies.your_data.evaluation import Evaluation
from fslib.studies.your_data.reading import count
from fslib.studies.your_data.selection import names, steadiness


def selection(result: Evaluation) -> pd.DataFrame:
    """Every column, heaviest first."""
    nca = result.model[-1]
    columns = {
        "selected": nca.get_support(),
        "weight": nca.feature_weights_,
        "stability": result.stability(lambda fit: fit.get_support()),
    }
    table = pd.DataFrame(columns, result.table.X.columns.rename("column"))
    # Vanished weights differ by rounding only, and keep the file's order.
    return table.sort_values("weight", ascending=False, kind="stable", key=lambda w: w.round(2))


def answer(result: Evaluation, chosen: pd.DataFrame) -> str:
    assert result.table.y is not None
    kept, target = names(chosen), result.table.y.name
    if not kept:
        return f"NCA finds no column that helps to predict “{target}”. {result.verdict()}"
    return (
        f"To predict “{target}”, NCA keeps {len(kept):,} of "
        f"{count(len(chosen), 'column')}. By weight: "
        f"{listing(kept)}. {steadiness(chosen)} {result.verdict()}"
    )
