"""A calibration from spectra, by Random Frog."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import Pipeline, make_pipeline

from fslib.data import Table, TableError
from fslib.data.tables.errors import listing
from fslib.frog import PLSCV, prediction_statistics
from fslib.studies.display import record, save, say, show
from fslib.studies.style import BLUE, GREY, ORANGE, figure
from fslib.studies.your_data.evaluation import Evaluation, style_for
from fslib.studies.your_data.preparation import FillGaps
from fslib.studies.your_data.selection import STABLE, names

_DERIVATIVES = {"first_derivative": 1, "second_derivative": 2}
_UNEVEN = 1.5  # the widest spacing over the narrowest


def pretreatment(table: Table, steps: list[str], window: int) -> list[Any]:
    """Gap filling, then chemotools' transformers in the order given."""
    if not steps:
        return [FillGaps()]
    from chemotools.derivative import SavitzkyGolay  # slow to import
    from chemotools.scatter import MultiplicativeScatterCorrection, StandardNormalVariate

    if set(steps) & set(_DERIVATIVES) and (window % 2 == 0 or window > table.X.shape[1]):
        raise TableError(
            f"window must be odd, and at most the {table.X.shape[1]} channels; got {window}."
        )
    flat = table.X.max(axis=1) == table.X.min(axis=1)
    if flat.any() and {"snv", "msc"} & set(steps):
        raise TableError(
            f"{table.name}: Sample {flat.idxmax()} has a flat spectrum, which cannot be "
            "scaled. Remove it."
        )
    known = {"snv": StandardNormalVariate(), "msc": MultiplicativeScatterCorrection()}
    known |= {
        name: SavitzkyGolay(window, 2, order, mode="interp") for name, order in _DERIVATIVES.items()
    }
    return [FillGaps(), *(known[step] for step in steps)]


def baselines(steps: list[Any]) -> dict[str, Pipeline]:
    return {
        "PLS on the full spectrum": make_pipeline(*steps, PLSCV()),
        "the mean": make_pipeline(DummyRegressor()),
    }


def selection(result: Evaluation) -> pd.DataFrame:
    """Every channel: the selected ones first, and each part by its probability."""
    frog = result.model[-1]
    columns = {
        "selected": frog.get_support(),
        "probability": frog.probability_,
        "standard error": frog.probability_se_,
        "stability": result.stability(lambda fit: fit.get_support()),
    }
    table = pd.DataFrame(columns, result.table.X.columns.rename("wavelength"))
    return table.sort_values(["selected", "probability"], ascending=False, kind="stable")


def answer(result: Evaluation, chosen: pd.DataFrame) -> str:
    assert result.table.y is not None
    kept = names(chosen)
    stable = (chosen["stability"][chosen["selected"]] >= STABLE).sum()
    return (
        f"To predict “{result.table.y.name}”, Random Frog keeps {len(kept):,} of {len(chosen):,} "
        f"wavelengths, led by {', '.join(kept[:5])}. Of those kept, {stable:,} are "
        "also selected in "
        f"at least {STABLE:.0%} of the subsamples. {result.verdict()}"
    )


def describe_axis(table: Table, steps: list[str]) -> None:
    spacing = np.diff(table.axis)
    text = (
        f"The axis runs from {table.axis[0]:g} to {table.axis[-1]:g}. Pretreatment: "
        f"{listing(steps) or 'none'}."
    )
    if set(steps) & set(_DERIVATIVES):
        text += " Derivatives are taken per channel, along the ascending axis."
        if spacing.max() > _UNEVEN * spacing.min():
            text += " The axis is uneven, so they are not true derivatives by wavelength."
    say(text)


def show_statistics(result: Evaluation) -> None:
    """The figures that a calibration is usually reported with."""
    measured = np.asarray(result.table.y)
    statistics = {
        name: pd.DataFrame([prediction_statistics(measured, each) for each in deals]).mean()
        for name, deals in list(result.held_out.items())[:2]
    }
    style = style_for(result.errors().iloc[0])
    table = pd.DataFrame(statistics).T.drop(columns="RMSE").rename_axis("model")
    show(table, "statistics", {"bias": style, "SEP": style, "RPD": 1})


def show_calibration(result: Evaluation, chosen: pd.DataFrame) -> None:
    frog, table = result.model[-1], result.table
    equation = pd.Series(frog.coef_, table.X.columns)[frog.get_support()]
    equation = pd.concat([pd.Series({"intercept": frog.intercept_}), equation])
    save(equation.rename_axis("wavelength").to_frame("coefficient"), "coefficients")
    rhat = np.nanmax(frog.rhat_[frog.ranking_ <= 10])
    agree = (
        "they agree"
        if rhat <= 1.1
        else "they still disagree, and a larger n_iter may settle the list"
    )
    say(
        f"The calibration has {frog.n_components_} PLS components. coefficients.csv has its "
        "intercept and coefficients, which apply to the pretreated spectrum. Among the ten leading "
        f"wavelengths, the chains' largest R-hat is {rhat:.2f}: {agree}."
    )
    record(components=frog.n_components_, rhat=rhat)

    by_channel, axis = chosen.loc[table.X.columns], table.axis
    kept = by_channel["selected"].to_numpy()
    spectra = np.asarray(result.model[:-1].transform(table.X.iloc[:: -(-len(table.X) // 40)]))
    alt = "The spectra with the selected wavelengths, and each one's probability and stability."
    with figure(alt, 3, 1, height=5.5, sharex=True, height_ratios=[3, 2, 2]) as (
        top,
        middle,
        bottom,
    ):
        top.plot(axis, spectra.T, color=GREY, lw=0.5, alpha=0.5)
        top.plot(axis[kept], spectra.mean(axis=0)[kept], "o", color=BLUE, label="selected")
        top.set(ylabel="pretreated signal")
        top.legend()
        for ax, column in ((middle, "probability"), (bottom, "stability")):
            ax.vlines(axis, 0, by_channel[column], np.where(kept, BLUE, GREY), lw=1)
            ax.set(ylabel=column, ylim=(0, 1.02))
        bottom.axhline(STABLE, color=ORANGE, lw=1, ls=":")
        bottom.set(xlabel="wavelength, in the file's unit")
