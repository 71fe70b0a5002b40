"""What is done to each spectrum before a model sees it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.signal import savgol_filter

from fslib.core.arrays import Bools, Floats
from fslib.core.checks import check_choice, check_count

DERIVATIVES = {"first_derivative": 1, "second_derivative": 2}

_WINDOWS = (7, 15, 31)  # channels, in spectra of up to 1,000


@dataclass(frozen=True)
class Pretreatment:
    """Steps in order, with the derivatives' window and the spectrum that MSC fits each one to.

    ``breaks`` are the channels that follow a jump in the axis, which no derivative crosses.
    """

    steps: tuple[str, ...] = ()
    window: int = 0
    breaks: tuple[int, ...] = field(default=(), compare=False)
    reference: Floats = field(default_factory=lambda: np.empty(0), compare=False, repr=False)

    def __str__(self) -> str:
        names = [
            f"{step.replace('_', ' ')} over {self.window} channels"
            if step in DERIVATIVES
            else step.upper()
            for step in self.steps
        ]
        return ", then ".join(names) or "no pretreatment"

    @property
    def phrase(self) -> str:
        """The end of a sentence about a model."""
        return f"after {self}" if self.steps else "without pretreatment"

    def fitted(self, X: Floats) -> Self:
        """With the reference of MSC: the mean of these spectra, after the steps before it."""
        if "msc" not in self.steps:
            return self
        before = replace(self, steps=self.steps[: self.steps.index("msc")])
        return replace(self, reference=before.transform(X).mean(axis=0))

    def transform(self, X: Floats) -> Floats:
        """The pretreated spectra. A flat one stays flat, where a plain SNV would give NaN."""
        for step in self.steps:
            X = X - X[:, :1]  # no step depends on the offset, and a flat spectrum is now exactly 0
            if step in DERIVATIVES:
                for stretch in np.hsplit(X, self.breaks):
                    stretch[:] = _derivative(stretch, self.window, DERIVATIVES[step])
                continue
            X -= X.mean(axis=1, keepdims=True)
            if step == "snv":
                size, level = np.sqrt(np.einsum("ij,ij->i", X, X) / X.shape[1]), 0.0
            else:
                level = self.reference.mean()
                shape = self.reference - level
                size = X @ shape / (shape @ shape or 1.0)
            X /= np.where(size == 0, 1.0, size)[:, None]
            X += level
        return X

    def inputs(self, used: Bools) -> Bools:
        """The raw channels that the ``used`` channels of the pretreated spectrum depend on."""
        for step in self.steps:
            if step not in DERIVATIVES:  # a correction of scatter looks at the whole spectrum
                return np.ones_like(used)
            used = np.hstack([_windows(each, self.window) for each in np.split(used, self.breaks)])
        return used


def _derivative(X: Floats, window: int, order: int) -> Floats:
    """Savitzky and Golay's: the derivative of a parabola that is fitted to each window."""
    window = min(window, X.shape[1] - 1 + X.shape[1] % 2)
    return savgol_filter(X, window, 2, order) if window >= 3 else np.zeros_like(X)


def _windows(used: Bools, window: int) -> Bools:
    """The window around each used channel. At an end it is moved inwards, as the filter's is."""
    starts = (np.flatnonzero(used) - window // 2).clip(0, max(len(used) - window, 0))
    return np.isin(np.arange(len(used)), starts[:, None] + np.arange(window))


def candidates(X: Floats, preprocess: Any, window: int, breaks: Any) -> list[Pretreatment]:
    """That of ``preprocess``; or else no filter and six derivatives, each also followed by SNV."""
    n_channels = X.shape[1]
    for position in breaks:
        check_count("each of breaks", position, 1, n_channels - 1)
    breaks = tuple(sorted(set(map(int, breaks))))
    if preprocess is None:
        widths = [int(width * max(1, n_channels / 1000)) | 1 for width in _WINDOWS]
        filters = [((name,), w) for name in DERIVATIVES for w in widths if w <= n_channels]
        endings = [(), ("snv",)] if filters else [()]  # a few columns are no spectrum
        plain = [((), 0), *filters]
        return [Pretreatment(steps + end, w, breaks) for steps, w in plain for end in endings]
    steps = tuple(preprocess) if isinstance(preprocess, list | tuple) else (preprocess,)
    for step in steps:
        check_choice("each step of preprocess", step, ("snv", "msc", *DERIVATIVES))
    if steps.count("msc") > 1:
        raise ValueError("preprocess may have 'msc' only once.")
    if set(steps).isdisjoint(DERIVATIVES):
        return [Pretreatment(steps).fitted(X)]
    check_count("window", window, 3, n_channels)
    if window % 2 == 0:
        raise ValueError(f"window must be odd; got {window}.")
    return [Pretreatment(steps, int(window), breaks).fitted(X)]


def long_gaps(X: Floats) -> Bools:
    """The empty cells in runs too long for a straight line: over 3 channels, and 1% of the axis."""
    found, most = np.zeros(X.shape, dtype=bool), max(3, X.shape[1] // 100)
    for row in np.flatnonzero(np.isnan(X).any(axis=1)):
        empty = np.isnan(X[row])
        run = np.cumsum(~empty)  # the cells of one gap follow the same number of values
        found[row] = empty & ((np.bincount(run, empty)[run] > most) | empty.all())
    return found


def faults(X: Floats, inputs: Bools | slice = slice(None)) -> pd.DataFrame:
    """For each spectrum, what makes it unfit for any calibration of the channels ``inputs``."""
    used = X[:, inputs]
    flat = (np.fmax.reduce(used, axis=1) == np.fmin.reduce(used, axis=1)) & (used.shape[1] > 3)
    return pd.DataFrame({"a long gap": long_gaps(X)[:, inputs].any(axis=1), "flat": flat})


def interpolated(X: Floats, axis: Floats) -> Floats:
    """Each gap as a straight line between its neighbours; an empty spectrum as zeros."""
    X = np.array(X, order="C")
    for row in np.flatnonzero(np.isnan(X).any(axis=1)):
        known = ~np.isnan(X[row])
        X[row] = np.interp(axis, axis[known], X[row, known]) if known.any() else 0.0
    return X


def without_scatter(X: Floats) -> Floats:
    """The spectra as ``same_sample`` should see them: repacking a sample changes its scatter."""
    return Pretreatment(("snv",)).transform(X)
