"""The figures of the ORELM study. A method keeps its colour and marker throughout."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from fslib.display import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, figure
from fslib.studies.orelm.protocol import GRID, TRUTH, Sample

_LOOKS: dict[str, dict[str, Any]] = {
    "ELM": {"color": RED, "marker": "v"},
    "regularised": {"color": ORANGE, "marker": "^"},
    "weighted": {"color": GREEN, "marker": "s"},
    "reweighted": {"color": PURPLE, "marker": "D"},
    "ORELM": {"color": BLUE, "marker": "o"},
    "ORELM, exact": {"color": SKY, "marker": "x", "linestyle": "--"},
    "linear Huber": {"color": GREY, "marker": "P", "linestyle": ":"},
    "boosting": {"color": BLACK, "marker": "*", "linestyle": ":"},
}


def sample(data: Sample) -> None:
    with figure("The SinC curve, with ordinary training points on it and outliers around it") as ax:
        bad = data.is_outlier
        ax.plot(data.X[~bad, 0], data.y[~bad], ".", color=BLUE, label="ordinary rows")
        ax.plot(data.X[bad, 0], data.y[bad], "x", color=RED, label="outliers")
        ax.plot(GRID, TRUTH, color=BLACK, label="sin(x) / x")
        ax.set(xlabel="x", ylabel="y")
        ax.figure.legend(loc="outside upper center", ncols=3)


def losses() -> None:
    r = np.linspace(-3, 3, 601)
    alt = (
        "The pull of a row grows with its residual under squared loss, but not under absolute loss"
    )
    with figure(alt, 1, 2, height=2.4) as (cost, pull):
        for label, colour, loss, slope in [
            ("squared: ELM", RED, r**2, 2 * r),
            ("absolute: ORELM", BLUE, np.abs(r), np.sign(r)),
        ]:
            cost.plot(r, loss, color=colour, label=label)
            pull.plot(r, slope, color=colour)
        cost.set(title="What a row costs", xlabel="residual", ylabel="loss")
        pull.set(
            title="How hard it pulls on the fit", xlabel="residual", ylabel="slope of the loss"
        )
        cost.legend(loc="upper center")


def fitted_curves(data: Sample, models: Mapping[str, Any]) -> None:
    alt = "One panel for each machine: its fitted curve beside the true SinC curve"
    with figure(alt, 2, 3, height=4.4, sharex=True, sharey=True) as axes:
        for ax, (name, model) in zip(axes.flat, models.items(), strict=False):
            ax.plot(data.X[:, 0], data.y, ".", color=GREY, markersize=1.5, label="training rows")
            ax.plot(GRID, TRUTH, color=BLACK, linewidth=0.8, label="sin(x) / x")
            ax.plot(GRID, model.predict(GRID), color=_LOOKS[name]["color"])
            ax.set(title=name, xlabel="x", ylabel="y", ylim=(-0.7, 1.4))
            ax.label_outer()
        ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2)


def sinc_errors(errors: pd.DataFrame) -> None:
    alt = "Each machine's test error on SinC against the share of outliers, for both recipes"
    with figure(alt, 1, 2, height=3.3, sharey=True) as axes:
        for ax, (recipe, part) in zip(axes, errors.groupby("recipe", sort=False), strict=True):
            _error_lines(ax, part)
            ax.set(title=f"Outliers shifted by {recipe}", yscale="log")
        axes[0].set_ylabel("test RMSE (mean ± standard error)")
        if errors["noise"].any():  # the errors span about one decade, so label more ticks
            axes[0].yaxis.set_major_formatter("{x:g}")
            axes[0].yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes[0].yaxis.set_minor_formatter(NullFormatter())
        ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=6)


def real_errors(errors: pd.DataFrame) -> None:
    alt = "Each method's test error on five real data sets against the share of outliers"
    with figure(alt, 2, 3, height=5.0) as axes:
        for ax, (name, part) in zip(axes.flat, errors.groupby("data", sort=False), strict=False):
            _error_lines(ax, part)
            # An unregularised fit can be off by any amount, and would flatten the other lines.
            means = part.groupby(["method", "share"])["rmse"].mean()
            top = min(ax.get_ylim()[1], 1.15 * means.drop("ELM", errors="ignore").max())
            ax.set(title=name, ylabel="test RMSE / range of y", ylim=(0.85 * means.min(), top))
        axes.flat[-1].axis("off")
        axes.flat[-1].legend(*ax.get_legend_handles_labels(), loc="center")


def convergence(steps: pd.DataFrame) -> None:
    with figure(
        "The paper's solver nears the exact optimum as it takes more steps", height=2.6
    ) as ax:
        ax.loglog(steps["steps"], steps["excess"], **_LOOKS["ORELM"], label="the paper's solver")
        ax.axvline(20, color=GREY, linestyle=":", label="where the paper stops")
        ax.set(xlabel="steps", ylabel="objective / optimum − 1")
        ax.legend()


def gross_target(errors: pd.DataFrame) -> None:
    with figure(
        "Test error against the size of one gross target, for both solvers", height=2.6
    ) as ax:
        for name, part in errors.groupby("method", sort=False):
            ax.loglog(part["target"], part["rmse"], label=name, **_LOOKS[name])
        ax.set(xlabel="the value of one training target", ylabel="test RMSE")
        ax.legend()


def _error_lines(ax: Any, errors: pd.DataFrame) -> None:
    for name, part in errors.groupby("method", sort=False):
        rmse = part.groupby("share")["rmse"].agg(["mean", "sem"])
        ax.errorbar(rmse.index, rmse["mean"], rmse["sem"], label=name, **_LOOKS[name])
    ax.set(xlabel="outliers among training targets", xticks=rmse.index)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
