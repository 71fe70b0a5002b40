"""Predictions despite bad targets, and the rows that are suspect, by ORELM."""

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import HuberRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import RobustScaler, StandardScaler

from fslib.core.scaling import median_and_scale
from fslib.data.tables.errors import listing
from fslib.studies.display import record, say, show
from fslib.studies.your_data.evaluation import Evaluation, style_for
from fslib.studies.your_data.preparation import FillGaps, Indicators
from fslib.studies.your_data.reading import count


def baselines() -> dict[str, Pipeline]:
    """Both are robust too: outliers would make least squares too easy to beat."""
    huber = TransformedTargetRegressor(
        HuberRegressor(alpha=1.0), transformer=RobustScaler(), check_inverse=False
    )
    return {
        "linear Huber regression": make_pipeline(FillGaps(), Indicators(), StandardScaler(), huber),
        "the median": make_pipeline(DummyRegressor(strategy="median")),
    }


def distances(result: Evaluation, cutoff: float) -> pd.DataFrame:
    """Each row's distance from its held-out prediction, in robust standard deviations.

    A fit to all rows would hide a bad target by bending towards it. With two deals of the folds,
    the nearer prediction counts.
    """
    table = result.predictions()
    guesses = np.array(next(iter(result.held_out.values())))
    misses = table["measured"].to_numpy() - guesses
    nearest = np.abs(misses).argmin(axis=0)
    predicted = np.take_along_axis(guesses, nearest[None], axis=0)[0]
    noise = max(
        median_and_scale(misses[0])[1], 1e-3 * median_and_scale(table["measured"].to_numpy())[1]
    )
    distance = np.abs(misses).min(axis=0) / noise
    return table.assign(predicted=predicted, distance=distance, suspect=distance > cutoff)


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
    return f"{found} ORELM predicts without being pulled far by bad values. {result.verdict()}"


def show_suspects(result: Evaluation, rows: pd.DataFrame) -> None:
    style = style_for(result.errors().iloc[0], 2)
    if not rows["suspect"].any():
        say("No row is that far from its prediction.")
    show(
        suspects(rows), "suspects", {"measured": style, "predicted": style, "distance": 1}, rows=12
    )
    record(n_suspects=rows["suspect"].sum())
