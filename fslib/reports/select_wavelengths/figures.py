"""The pictures that a calibration is usually shown with."""

import numpy as np

from fslib.core.arrays import Floats
from fslib.display import BLUE, GREY, RED, figure, literal
from fslib.reports.select_wavelengths.comparison import Comparison
from fslib.reports.select_wavelengths.spectra import breaks
from fslib.tables import Table

_AXIS = "wavelength, in the file's unit"
_MOST_NAMES, _MOST_SPECTRA = 6, 40  # more would hide each other


def distances(study: Comparison) -> None:
    """Held-out T² against Q. The furthest beyond a limit are named."""
    points = study.screened[["T2", "Q"]].clip(1e-4, 1e12)  # a log scale has no 0
    colours = np.where(study.screened["why"] == "", BLUE, RED)
    with figure("Each spectrum's T² against its Q, with their limits.", height=3.6) as ax:
        ax.scatter(*points.to_numpy().T, c=colours, alpha=min(0.8, 15 / len(points) ** 0.5))
        outside = points.assign(reach=points.max(axis=1)).query("reach > 1")
        for name, T2, Q, _ in outside.nlargest(_MOST_NAMES, "reach").itertuples():
            ax.annotate(literal(name, 16), (T2, Q), (4, 3), textcoords="offset points", size=8)
        ax.axhline(1, color=GREY, lw=1, ls=":")
        ax.axvline(1, color=GREY, lw=1, ls=":")
        ax.set(xlabel="T², as a multiple of its limit", ylabel="Q, as a multiple of its limit")
        ax.set(xscale="log", yscale="log", title="Orange: the samples that stand out")


def wavelengths(study: Comparison) -> None:
    table, listed = study.result.table, study.short_list
    sound, axis, kept = table.X.to_numpy()[~study.result.wrong], table.axis, listed.channels_
    spectra = sound[:: len(sound) // _MOST_SPECTRA + 1]
    alt = "The spectra with the selected wavelengths, and each wavelength's probability."
    with figure(alt, 2, 1, height=4.2, sharex=True, height_ratios=[3, 2]) as (top, bottom):
        top.plot(*_broken(table, spectra.T), color=GREY, lw=0.5, alpha=0.5)
        top.plot(axis[kept], spectra.mean(axis=0)[kept], "o", color=BLUE)
        top.set(ylabel="raw signal", title="Blue: the selected channels")
        colours = np.where(np.isin(axis, axis[kept]), BLUE, GREY)
        bottom.vlines(axis, 0, listed.probability_, colours, lw=1)
        bottom.set(xlabel=_AXIS, ylabel="probability", ylim=(0, 1.02))


def coefficients(study: Comparison) -> None:
    """A panel for each pretreatment; for classes, a line for each class."""
    parts, classes = study.calibration.equation.parts, study.calibration.classes
    alt = "The calibration's coefficients, which apply to the pretreated spectrum."
    with figure(alt, len(parts), height=1 + 1.5 * len(parts), sharex=True, squeeze=False) as axes:
        for ax, part in zip(axes[:, 0], parts, strict=True):
            lines = ax.plot(*_broken(study.result.table, part.coefficients.T), lw=1)
            ax.set(ylabel="coefficient", title=f"Coefficients {part.pretreatment.phrase}")
        ax.set(xlabel=_AXIS)
        if 0 < len(classes) <= 8:
            names = [literal(name, 16) for name in classes]
            ax.figure.legend(lines, names, loc="outside upper right", ncols=4)


def _broken(table: Table, values: Floats) -> tuple[Floats, Floats]:
    """The points of a line that does not cross a dropped range."""
    cuts = breaks(table)
    return np.insert(table.axis, cuts, np.nan), np.insert(values, cuts, np.nan, axis=0)
