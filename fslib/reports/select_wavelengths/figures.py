"""The pictures that a calibration is usually shown with."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from fslib.core.arrays import Floats
from fslib.display import BLUE, GREEN, GREY, ORANGE, RED, figure, literal
from fslib.reports.select_wavelengths.comparison import BLEND, Comparison
from fslib.reports.select_wavelengths.screening import breaks
from fslib.reports.selection import STABLE
from fslib.tables import Table

_AXIS = "wavelength, in the file's unit"
_MOST_NAMES = 6


def components(study: Comparison) -> None:
    with figure("Each calibration's RMSECV against its number of PLS components.") as ax:
        # Two of them may be one model, and a dashed line leaves the other in sight.
        for (name, model), line in zip(study.final.models_.items(), ("-", "-", "--"), strict=True):
            errors, label = model.rmsecv_, name + "'s heaviest model" * (name == BLEND)
            counts, best = np.arange(1, len(errors) + 1), [errors.argmin()]
            ax.plot(counts, errors, f"o{line}", markevery=best, ms=7, label=label)
        ax.set(xlabel="PLS components (a dot marks the number used)", ylabel="RMSECV", ylim=0)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.legend()


def distances(study: Comparison) -> None:
    """Held-out T² against Q, with any new samples. The furthest beyond a limit are named."""
    samples = study.samples
    sets = {
        "calibration": (samples[samples["why"] == ""], "o", BLUE),
        "outlier": (samples[samples["why"] != ""], "x", RED),
    } | ({"new": (study.new.table, "^", GREEN)} if study.new else {})
    with figure("Each spectrum's T² against its Q, with their limits.", height=3.6) as ax:
        for label, (table, marker, colour) in sets.items():
            points = table[["T2", "Q"]].clip(1e-4, 1e12)
            if len(points):
                alpha = min(0.8, 15 / len(points) ** 0.5)
                ax.loglog(*points.to_numpy().T, marker, color=colour, alpha=alpha, label=label)
            reach = points.to_numpy().max(axis=1)
            for row in np.argsort(-reach)[: min(_MOST_NAMES, (reach > 1).sum())]:
                name, place = literal(points.index[row], 16), tuple(points.iloc[row])
                ax.annotate(name, place, (4, 3), textcoords="offset points", size=8)
        ax.axhline(1, color=GREY, lw=1, ls=":")
        ax.axvline(1, color=GREY, lw=1, ls=":")
        ax.set(xlabel="T², as a multiple of its limit", ylabel="Q, as a multiple of its limit")
        ax.margins(0.1)
        ax.figure.legend(loc="outside upper right", ncols=3)


def wavelengths(study: Comparison) -> None:
    table = study.result.table
    by_channel, axis = study.selection.loc[table.X.columns], table.axis
    kept, sound = by_channel["selected"].to_numpy(), table.X.to_numpy()[~study.result.wrong]
    spectra = study.final.pretreatment_.transform(sound[:: -(-len(sound) // 40)])
    alt = "The spectra with the selected wavelengths, and each one's probability and stability."
    with figure(alt, 3, 1, height=5.5, sharex=True, height_ratios=[3, 2, 2]) as (top, *below):
        top.plot(*_broken(table, spectra.T), color=GREY, lw=0.5, alpha=0.5)
        top.plot(axis[kept], spectra.mean(axis=0)[kept], "o", color=BLUE, label="selected")
        top.set(ylabel="pretreated signal")
        top.legend()
        for ax, column in zip(below, ("probability", "stability"), strict=True):
            ax.vlines(axis, 0, by_channel[column], np.where(kept, BLUE, GREY), lw=1)
            ax.set(ylabel=column, ylim=(0, 1.02))
        ax.axhline(STABLE, color=ORANGE, lw=1, ls=":")
        ax.set(xlabel=_AXIS)


def coefficients(study: Comparison) -> None:
    """A panel for each pretreatment; for classes, a line for each class."""
    parts, table, classes = study.equation.parts, study.result.table, study.calibration.classes
    mean = table.X.to_numpy()[~study.result.wrong].mean(axis=0)
    alt = "The calibration's coefficients over the mean spectrum."
    with figure(alt, len(parts), height=1 + 1.5 * len(parts), sharex=True, squeeze=False) as axes:
        for ax, part in zip(axes[:, 0], parts, strict=True):
            behind = ax.twinx()
            behind.plot(*_broken(table, mean), color=GREY, lw=2, alpha=0.6)
            behind.set(yticks=[], zorder=-1)
            lines = ax.plot(*_broken(table, part.coefficients.T), lw=1)
            title = f"Coefficients {part.pretreatment.phrase}"
            ax.set(ylabel="coefficient", title=title, facecolor="none")
        ax.set(xlabel=f"{_AXIS} (grey: the mean raw spectrum)")
        if 0 < len(classes) <= 8:
            names = [literal(name, 16) for name in classes]
            ax.figure.legend(lines, names, loc="outside upper right", ncols=4)


def _broken(table: Table, values: Floats) -> tuple[Floats, Floats]:
    """The points of a line that does not cross a dropped range."""
    cuts = breaks(table)
    return np.insert(table.axis, cuts, np.nan), np.insert(values, cuts, np.nan, axis=0)
