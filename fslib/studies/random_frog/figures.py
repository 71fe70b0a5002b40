"""The figures of the Random Frog notebook."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from fslib.display import BLACK, BLUE, GREY, ORANGE, RED, figure
from fslib.frog import RandomFrog
from fslib.studies.random_frog.protocol import TOP, Split

_WAVELENGTH = "Wavelength (nm)"


def spectra(corn: Split) -> None:
    with figure("Near-infrared spectra of 80 corn samples, alike in shape but offset.") as ax:
        for X, colour, name in [(corn.X, BLUE, "calibration"), (corn.X_test, ORANGE, "test")]:
            lines = ax.plot(_axis(corn), X.to_numpy().T, color=colour, linewidth=0.4, alpha=0.7)
            lines[0].set_label(f"{len(X)} {name} samples")
        ax.set(xlabel=_WAVELENGTH, ylabel="Absorbance")
        for line in ax.legend().get_lines():
            line.set_linewidth(2)


def walk(frog: RandomFrog) -> None:
    """The size and the score of the subset after each step of the first chain."""
    steps = np.arange(1, frog.n_iter + 1)
    with figure("The subset's size and its error along one chain.", 1, 2, height=2.4) as axes:
        axes[0].step(steps, frog.size_trace_[0], where="post")
        axes[0].set(xlabel="Step", ylabel="Channels held", ylim=(0, None))
        axes[1].step(steps, frog.rmsecv_trace_[0], where="post")
        axes[1].set(xlabel="Step", ylabel="RMSECV (%)", ylim=(0, None))


def top_channels(corn: Split, frog: RandomFrog) -> None:
    """The top 60 on the mean spectrum, above every channel's probability."""
    axis, mean = _axis(corn), corn.X.mean().to_numpy()
    top, visited = frog.ranking_ <= TOP, frog.probability_ > 0
    alt = "The top 60 channels on the mean spectrum, and each channel's selection probability."
    with figure(alt, 2, 1, height=4.4, sharex=True) as (above, below):
        above.plot(axis, mean, color=GREY, label="mean spectrum")
        above.plot(axis[top & visited], mean[top & visited], "o", label="in the top 60")
        if (filler := top & ~visited).any():
            above.plot(axis[filler], mean[filler], "x", color=RED, label="top 60, never visited")
        above.set(ylabel="Absorbance")
        above.legend()
        _channel_numbers(above, axis)
        below.vlines(axis, 0, frog.probability_, linewidth=1)
        below.set(xlabel=_WAVELENGTH, ylabel="Selection probability", ylim=(0, 1))


def predictions(corn: Split, model: Any) -> None:
    with figure("Predicted against measured values, and the errors.", 1, 2) as (left, right):
        sets = [(corn.X, corn.y, "o", "calibration"), (corn.X_test, corn.y_test, "^", "test")]
        for X, y, marker, name in sets:
            left.plot(y, model.predict(X), marker, label=name)
            right.plot(y, model.predict(X) - y, marker)
        left.axline((corn.y.mean(),) * 2, slope=1, color=GREY, linewidth=1, zorder=0)
        right.axhline(0, color=GREY, linewidth=1, zorder=0)
        left.set(xlabel=f"Measured {corn.y.name} (%)", ylabel="Predicted (%)")
        right.set(xlabel=f"Measured {corn.y.name} (%)", ylabel="Predicted − measured (%)")
        left.legend()


def tie_artefact(corn: Split, runs: pd.DataFrame) -> None:
    """How often each channel reaches the top 60, with and without having been visited."""
    axis = _axis(corn)
    alt = (
        "Share of short runs with each channel in the top 60. Unvisited ones pile up at the start."
    )
    with figure(alt, 1, 2, sharey=True) as axes:
        for ax, (components, part) in zip(
            axes, runs.groupby("components", sort=False), strict=True
        ):
            shares = [
                np.bincount(part.channel[kind], minlength=len(axis)) / part.run.nunique()
                for kind in (part.visited, ~part.visited)
            ]
            ax.stackplot(axis, shares, colors=[BLUE, ORANGE], labels=["visited", "never visited"])
            ax.set(xlabel=_WAVELENGTH, title=f"At most {components} components", ylim=(0, 1))
        axes[0].set_ylabel("Share of runs in the top 60")
        axes[0].legend()


def converged(corn: Split, frog: RandomFrog) -> None:
    """Pooled probabilities, the chains' progress, and the choice of how many channels to keep."""
    axis, kept = _axis(corn), frog.support_
    with figure("Pooled selection probabilities, with errors on the selected channels.") as ax:
        ax.vlines(axis, 0, frog.probability_, color=GREY, linewidth=1, label="every channel")
        errors = 2 * frog.probability_se_[kept]
        label = "selected, ± 2 standard errors"
        ax.errorbar(axis[kept], frog.probability_[kept], errors, fmt="o", lw=0.8, label=label)
        ax.set(xlabel=_WAVELENGTH, ylabel="Selection probability", ylim=(0, 1.05))
        ax.legend(loc="upper left")
    alt = "Each chain's error by step, and the error against the number of channels kept."
    with figure(alt, 1, 2) as (left, right):
        left.loglog(np.arange(1, frog.n_iter + 1), frog.rmsecv_trace_.T, linewidth=0.5)
        left.axvline(
            100, color=BLACK, linestyle=":", label="the source's 100 steps and 60 channels"
        )
        left.set(xlabel="Step", ylabel="RMSECV (%)", title="One line for each chain")
        right.loglog(frog.sizes_, frog.size_rmsecv_, "o-")
        right.axvline(TOP, color=BLACK, linestyle=":")
        right.axvline(kept.sum(), color=ORANGE, label="channels chosen", zorder=0)
        right.set(xlabel="Leading channels kept", ylabel="RMSECV (%)", title="How many to keep")
        for ax in (left, right):
            ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
            _plain_log_labels(ax.yaxis)
        left.figure.legend(loc="outside lower center", ncols=3)


def _axis(corn: Split) -> np.ndarray:
    return corn.X.columns.to_numpy(dtype=float)


def _channel_numbers(ax: Any, axis: np.ndarray) -> None:
    first, step = axis[0], axis[1] - axis[0]
    to_and_fro = (lambda nm: (nm - first) / step, lambda channel: first + step * channel)
    ax.secondary_xaxis("top", functions=to_and_fro).set_xlabel("Channel")


def _plain_log_labels(axis: Any) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 3)))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())
