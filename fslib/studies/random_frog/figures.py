"""The figures of the Random Frog notebook."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fslib.core.arrays import Floats, Ints
from fslib.display import BLACK, BLUE, GREEN, GREY, ORANGE, RED, figure
from fslib.frog import RandomFrog
from fslib.studies.curves import legend_below, plain_log_labels
from fslib.studies.intervals import Interval, ratio_interval, share_interval
from fslib.studies.random_frog.claims import ONE_RUN, ORDINARY, by_reading, likenesses
from fslib.studies.random_frog.protocol import NEAR_500, START


def walk(held: Any, errors: Sequence[float]) -> None:
    """``held`` has a row for each step, which is true for the channels that the frog holds."""
    alt = "Above, the channels that the frog holds at each step. Below, their error."
    steps, channels = np.nonzero(held)
    with figure(alt, 2, 1, height=4.4, sharex=True, height_ratios=[2, 1]) as (above, below):
        above.plot(steps + 1, channels, "_", markersize=5, markeredgewidth=1.5)
        above.set(ylabel="channel", ylim=(-5, held.shape[1] + 5))
        below.step(np.arange(1, len(errors) + 1), errors, where="mid")
        below.set(xlabel="step", ylabel="RMSECV", yscale="log")
        plain_log_labels(below.yaxis)


def chains(wavelengths: Floats, frog: RandomFrog) -> None:
    """Each chain's error by step, and the pooled probabilities."""
    alt = "The error along each chain, and each channel's selection probability."
    with figure(alt, 1, 2, height=2.7, width_ratios=[2, 3]) as (left, right):
        left.loglog(np.arange(1, frog.n_iter + 1), frog.rmsecv_trace_.T, linewidth=0.7)
        left.set(xlabel="step", ylabel="RMSECV")
        plain_log_labels(left.xaxis)
        plain_log_labels(left.yaxis)
        right.vlines(wavelengths, 0, frog.probability_, linewidth=1)
        right.set(xlabel="wavelength (nm)", ylabel="selection probability", ylim=(0, 1))


def top_60(X: Floats, probability: Floats, top: Ints) -> None:
    """The top channels on the mean spectrum, above every channel's probability."""
    alt = "The top 60 channels on the mean spectrum, and each channel's selection probability."
    mean, visited, filler = X.mean(axis=0), top[probability[top] > 0], top[probability[top] == 0]
    with figure(alt, 2, 1, height=4, sharex=True) as (above, below):
        above.plot(mean, color=GREY, linewidth=1)
        above.plot(visited, mean[visited], "o", color=BLUE, label="in the top 60")
        if len(filler):
            above.plot(filler, mean[filler], "x", color=RED, label="in it, but never visited")
        below.vlines(np.arange(len(mean)), 0, probability, linewidth=1)
        for zone, colour, label in [(START, ORANGE, "the start"), (NEAR_500, GREEN, "near 500")]:
            above.axvspan(zone.start, zone.stop, color=colour, alpha=0.13, lw=0, label=label)
        above.set_ylabel("mean absorbance")
        below.set(xlabel="channel", ylabel="selection probability", ylim=(0, 1))
        legend_below(above)


def predictions(measured: Floats, predicted: Mapping[str, Floats]) -> None:
    """The source's last figure, with a panel for each list of channels."""
    alt = "Predicted against measured values of the test samples."
    with figure(alt, 1, len(predicted), height=2.7, sharey=True) as axes:
        for ax, (name, values) in zip(axes, predicted.items(), strict=True):
            ax.axline((measured.mean(),) * 2, slope=1, color=GREY, linewidth=1)
            ax.plot(measured, values, "o")
            ax.set(title=f"PLS on {name}", xlabel="measured (%)", ylabel="predicted (%)")


def readings(runs: pd.DataFrame) -> None:
    """For each thing that the tutorial says of its run, the share of our runs that are like it."""
    alt = "For each reading of the tutorial, the share of runs that fit each of its descriptions."
    like = likenesses(runs)
    with figure(alt, 1, len(ONE_RUN), height=3.8, name="readings", sharey=True) as axes:
        for ax, (title, claim) in zip(axes, ONE_RUN.items(), strict=True):
            _intervals(ax, by_reading(runs, like[claim.id], share_interval), ORDINARY)
            ax.set(title=title, xlim=(-0.05, 1.05), xlabel="share of runs")
            ax.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])


def gains(runs: pd.DataFrame) -> None:
    """The test error of the top 60 over that of each rival."""
    alt = "For each reading, the error of the top 60 over that of random channels, and of all."
    rivals = {"against random": "60 random channels", "against full spectrum": "the full spectrum"}
    with figure(alt, 1, 2, height=3.6, name="gains", sharey=True) as axes:
        for ax, (column, rival) in zip(axes, rivals.items(), strict=True):
            _intervals(ax, by_reading(runs, runs[column], ratio_interval), 1)
            ax.set(title=f"Against {rival}", xlabel="ratio of test errors; below 1, the frog wins")


def _intervals(ax: Any, intervals: Mapping[str, Interval], limit: float) -> None:
    estimate, low, high = np.transpose(list(intervals.values()))
    ax.errorbar(estimate, list(intervals), xerr=[estimate - low, high - estimate], fmt="o")
    ax.axvline(limit, color=BLACK, linestyle=":", linewidth=1)
    ax.yaxis.set_inverted(True)


def start(runs: pd.DataFrame) -> None:
    """How often each channel reaches the top 60, under two ways to break ties."""
    alt = "The share of runs with each channel in the top 60, with ties by position and at random."
    titles = {"top": "Ties go to the lower channel", "top, ties at random": "Ties broken at random"}
    visited = np.array(list(runs["probability"])) > 0
    with figure(alt, 1, 2, height=2.8, name="start", sharey=True) as axes:
        for ax, (column, title) in zip(axes, titles.items(), strict=True):
            listed = np.zeros_like(visited)
            np.put_along_axis(listed, np.array(list(runs[column])), True, axis=1)
            shares = 100 * np.mean([listed & visited, listed & ~visited], axis=1)
            labels = ["visited", "never visited"]
            ax.stackplot(np.arange(listed.shape[1]), shares, colors=[BLUE, RED], labels=labels)
            ax.set(xlabel="channel", title=title)
        axes[0].set_ylabel("runs with it in the top 60 (%)")
        axes[0].legend()
