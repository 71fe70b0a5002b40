"""The figures of the Random Frog notebook."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from fslib.core.arrays import Ints
from fslib.display import BLACK, BLUE, GREEN, GREY, ORANGE, RED, figure
from fslib.frog import RandomFrog
from fslib.studies.random_frog.claims import READING
from fslib.studies.random_frog.protocol import NEAR_500, START, TOP, Split, top_channels

_WAVELENGTH = "wavelength (nm)"
_BELOW = {"loc": "outside lower center", "ncols": 4}
# The panels of ``readings``: a column, its title, the line of its rule, and whether it is a ratio.
_PANELS = [
    ("visited", "Channels visited", 140, False),
    ("share of the top 20", "Top 20's share of\nthe probability", 0.5, False),
    ("near 500", "Top 60 near\nchannel 500", 30, False),
    ("R2", "R² of the top 60", 0.9, False),
    ("kept by CV", "Channels that\nCV keeps", TOP, False),
    ("CV against 60", "Error of CV's choice\n÷ of the top 60", 1, True),
    ("against random", "Error of the top 60\n÷ of a random 60", 1, True),
    ("against full spectrum", "Error of the top 60\n÷ of full spectrum", 1, True),
]


def spectra(data: Split) -> None:
    with figure("The near-infrared spectra of the calibration and test samples.", height=2.6) as ax:
        for X, colour, name in [(data.X, BLUE, "calibration"), (data.X_test, ORANGE, "test")]:
            lines = ax.plot(data.wavelengths, X.T, color=colour, linewidth=0.4, alpha=0.7)
            lines[0].set_label(f"{len(X)} {name} samples")
        ax.set(xlabel=_WAVELENGTH, ylabel="absorbance")
        ax.secondary_xaxis("top", _to_channel_and_back(data)).set_xlabel("channel")
        for line in ax.legend().get_lines():
            line.set_linewidth(2)


def _to_channel_and_back(data: Split) -> tuple[Any, Any]:
    first, step = data.wavelengths[0], data.wavelengths[1] - data.wavelengths[0]
    return lambda nm: (nm - first) / step, lambda channel: first + step * channel


def moves(steps: pd.DataFrame, n_channels: int) -> None:
    """From each step's subset ``held``, ``candidate``, their errors, and its ``outcome``."""
    alt = (
        "Above, the channels that the frog holds at each step, and those of refused candidates. "
        "Below, each candidate's error, marked as better, worse but accepted, or refused."
    )
    steps = steps.set_axis(np.arange(1, len(steps) + 1))
    with figure(alt, 2, 1, height=5.2, sharex=True, height_ratios=[3, 2]) as (above, below):
        tried, held = steps["candidate"].explode(), steps["held"].explode()
        above.plot(tried, ".", color=GREY, markersize=2, label="in a refused candidate")
        above.plot(held, "_", color=BLUE, markersize=5, markeredgewidth=1.5, label="held")
        above.set(ylabel="channel", ylim=(-5, n_channels + 5))
        below.step(steps.index, steps["error"], where="post", color=BLUE, linewidth=1)
        marks = {
            "refused": (".", GREY, 4),
            "better": ("v", GREEN, 5),
            "worse, but accepted": ("^", RED, 7),
        }
        for outcome, (marker, colour, size) in marks.items():
            errors = steps.loc[steps["outcome"] == outcome, "candidate's error"]
            below.plot(errors, marker, color=colour, markersize=size, label=outcome)
        below.set(xlabel="step", ylabel="RMSECV, log scale", yscale="log")
        _plain_log_labels(below.yaxis)
        for ax in (above, below):
            ax.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=3, borderpad=0)


def chains(data: Split, frog: RandomFrog) -> None:
    """Each chain's error by step, and the pooled probabilities."""
    alt = "The error along each chain, and each channel's selection probability."
    with figure(alt, 1, 2, height=2.7, width_ratios=[2, 3]) as (left, right):
        left.loglog(np.arange(1, frog.n_iter + 1), frog.rmsecv_trace_.T, linewidth=0.7)
        left.set(xlabel="step", ylabel="RMSECV")
        left.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        _plain_log_labels(left.yaxis)
        right.vlines(data.wavelengths, 0, frog.probability_, linewidth=1)
        right.set(xlabel=_WAVELENGTH, ylabel="selection probability", ylim=(0, 1))


def top_60(data: Split, frogs: list[RandomFrog]) -> None:
    """For each run, the top 60 on the mean spectrum, above every channel's probability."""
    alt = "The top 60 channels on the mean spectrum, and each channel's selection probability."
    mean = data.X.mean(axis=0)
    with figure(alt, 2, len(frogs), height=4.2, sharex=True, sharey="row", squeeze=False) as axes:
        for (above, below), frog in zip(axes.T, frogs, strict=True):
            top = top_channels(frog)
            visited, filler = top[frog.probability_[top] > 0], top[frog.probability_[top] == 0]
            above.plot(mean, color=GREY, linewidth=1)
            above.plot(visited, mean[visited], "o", color=BLUE, label="in the top 60")
            above.plot(filler, mean[filler], "x", color=RED, label="in the top 60, never visited")
            above.set_title(f"At most {frog.max_components} components")
            below.vlines(np.arange(len(mean)), 0, frog.probability_, linewidth=1)
            below.set(xlabel="channel", ylim=(0, 1))
            _zones(above)
            _zones(below)
        axes[0, 0].set_ylabel("mean absorbance")
        axes[1, 0].set_ylabel("selection probability")
        axes[0, 0].figure.legend(*axes[0, 0].get_legend_handles_labels(), **_BELOW)


def _zones(ax: Any) -> None:
    for zone, colour, label in [(START, ORANGE, "the start"), (NEAR_500, GREEN, "near 500")]:
        ax.axvspan(zone.start, zone.stop, color=colour, alpha=0.13, linewidth=0, label=label)


def predictions(data: Split, model: Any, channels: Ints) -> None:
    alt = "Predicted against measured values, and the errors."
    with figure(alt, 1, 2, height=2.7) as (left, right):
        sets = [(data.X, data.y, "o", "calibration"), (data.X_test, data.y_test, "^", "test")]
        for X, y, marker, name in sets:
            predicted = model.predict(X[:, channels])
            left.plot(y, predicted, marker, label=name)
            right.plot(y, predicted - y, marker)
        left.axline((data.y.mean(),) * 2, slope=1, color=GREY, linewidth=1, zorder=0)
        right.axhline(0, color=GREY, linewidth=1, zorder=0)
        left.set(xlabel=f"measured {data.target} (%)", ylabel="predicted (%)")
        right.set(xlabel=f"measured {data.target} (%)", ylabel="predicted − measured (%)")
        left.legend()


def readings(runs: pd.DataFrame) -> None:
    """A mark for the mean of each reading, and a line for the rule of each claim."""
    alt = (
        "Eight measures of a 100-step run, for every property, instrument, limit on components "
        "and scaling, beside the line that a claim must reach."
    )
    names = list(runs["data"].unique())
    with figure(alt, 2, 4, height=2.4 + 0.34 * len(names), name="readings", sharey=True) as axes:
        for ax, (column, title, line, is_ratio) in zip(axes.flat, _PANELS, strict=True):
            values = runs[column].map(np.log) if is_ratio else runs[column]
            means = values.groupby([runs[key] for key in READING]).mean()
            for (components, scaled), part in means.groupby(level=READING[1:]):
                ax.plot(
                    np.exp(part) if is_ratio else part,
                    [names.index(name) for name, *_ in part.index],
                    "x" if scaled else "o",
                    color=BLUE if components == runs["components"].max() else ORANGE,
                    label=f"{components}, {'scaled' if scaled else 'centred'}",
                )
            ax.axvline(line, color=BLACK, linestyle=":", linewidth=1)
            ax.grid(axis="y", color="#eeeeee")
            ax.set(title=title, yticks=range(len(names)), yticklabels=names)
        axes[0, 0].invert_yaxis()
        entries = axes[0, 0].get_legend_handles_labels()
        axes[0, 0].figure.legend(*entries, title="limit on components, and scaling", **_BELOW)


def start(runs: pd.DataFrame) -> None:
    """How often each channel reaches the top 60, with and without having been visited."""
    alt = "For each size of the first subset, the share of runs with each channel in the top 60."
    by_size = runs.groupby("Q")
    layout = {"sharey": True, "squeeze": False}
    with figure(alt, 1, by_size.ngroups, height=2.8, name="start", **layout) as (axes,):
        for ax, (size, part) in zip(axes, by_size, strict=True):
            listed = np.bincount(np.concatenate(list(part["top"])))
            visited = np.bincount(np.concatenate(list(part["top visited"])), minlength=len(listed))
            shares = 100 * np.array([visited, listed - visited]) / len(part)
            labels = ["visited", "never visited"]
            ax.stackplot(np.arange(len(listed)), shares, colors=[BLUE, RED], labels=labels)
            ax.set(xlabel="channel", title=f"Q = {size}")
        axes[0].set_ylabel("runs with it in the top 60 (%)")
        axes[0].legend()


def _plain_log_labels(axis: Any) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 3) if high > 10 * low else (1, 1.5, 2, 3, 5, 7)))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())
