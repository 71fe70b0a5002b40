"""Predictions despite bad targets, and the rows that are suspect, by ORELM."""

import numpy as np
import pandas as pd

from fslib.core.scaling import median_and_scale
from fslib.data.tables.errors import listing
from fslib.display import record, say, section, show, style_for
from fslib.reports.evaluation import Evaluation
from fslib.reports.reading import count

NEXT = "check any suspect row at its source before you correct or delete it."


def distances(result: Evaluation, cutoff: float) -> pd.DataFrame:
    """Each row's distance from its held-out prediction, in robust standard deviations.

    A fit to all rows would hide a bad target by bending towards it.
    """
    table = result.predictions()
    measured = table["measured"].to_numpy()
    misses = measured - table["predicted"].to_numpy()
    noise = max(median_and_scale(misses)[1], 1e-3 * median_and_scale(measured)[1])
    distance = np.abs(misses) / noise
    return table.assign(distance=distance, suspect=distance > cutoff)


def suspects(rows: pd.DataFrame) -> pd.DataFrame:
    return (
        rows[rows["suspect"]]
        .drop(columns="suspect")
        .sort_values("distance", ascending=False, kind="stable")
    )


def answer(result: Evaluation, rows: pd.DataFrame) -> str:
    assert result.table.y is not None
    worst = [str(label) for label in suspects(rows).index]
    found = f"No value of “{result.table.y.name}” looks wrong."
    if worst:
        found = (
            f"Of {count(len(rows), 'value')} of “{result.table.y.name}”, {len(worst):,} "
            f"{'is' if len(worst) == 1 else 'are'} suspect. Check first: {rows.index.name} "
            f"{listing(worst, 5)}."
        )
    return found


def show_suspects(result: Evaluation, rows: pd.DataFrame) -> None:
    section(
        "The suspect rows",
        "Distance is how far a target lies from its held-out prediction, in robust standard "
        "deviations of all such errors. A suspect row may have a wrong target, wrong inputs, or "
        "be of a kind that the model has rarely seen.",
    )
    style = style_for(result.errors().iloc[0], 2)
    if not rows["suspect"].any():
        say("No row is that far from its prediction.")
    show(
        suspects(rows), "suspects", {"measured": style, "predicted": style, "distance": 1}, rows=12
    )
    record(n_suspects=rows["suspect"].sum())
