"""A calibration from spectra, by Random Frog."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fslib.data import Table, TableError
from fslib.data.tables.errors import listing
from fslib.display import BLUE, GREY, ORANGE, figure, record, save, say, section, show, style_for
from fslib.frog import PLSCV, prediction_statistics
from fslib.reports.evaluation import Evaluation
from fslib.reports.selection import ABOUT_STABILITY, STABLE, names, show_selection

NEXT = "test the calibration on samples from another day before you rely on it."
ABOUT_GAPS = "Each is interpolated between its neighbours in the same spectrum."

_DERIVATIVES = {"first_derivative": 1, "second_derivative": 2}
_UNEVEN = 1.5  # the widest spacing over the narrowest


def pretreatment(table: Table, steps: list[str], window: int) -> list[Any]:
    """Gap filling, then chemotools' transformers in the order given."""
    if not steps:
        return [FunctionTransformer(_interpolated)]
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
    return [FunctionTransformer(_interpolated), *(known[step] for step in steps)]


def _interpolated(X: pd.DataFrame) -> pd.DataFrame:
    return X.interpolate(axis=1, limit_direction="both") if X.isna().any(axis=None) else X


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
        "stability": np.mean([fit[-1].support_ for fit in result.subsample_models], axis=0),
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
        f"at least {STABLE:.0%} of the subsamples."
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
    say("SEP is the standard deviation of the errors, and RPD that of the target over SEP.")
    show(table, "statistics", {"bias": style, "SEP": style, "RPD": 1})


def show_calibration(result: Evaluation, chosen: pd.DataFrame) -> None:
    section(
        "The wavelengths",
        "A channel's probability is the share of the random walk's steps that held it. "
        f"{ABOUT_STABILITY} Neighbouring channels stand in for each other, so look for bands "
        "rather than single lines.",
    )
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
        f"Random Frog's calibration has {frog.n_components_} PLS components, and its "
        "coefficients apply to the pretreated spectrum. Among the ten leading "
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
    show_selection(chosen, {"probability": 2, "standard error": 2})
