"""Smoothing by shrinking wavelet coefficients."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Self

import numpy as np
import pywt
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter1d
from sklearn.base import RegressorMixin

from fslib.basis.smoothers.curve import CurveEstimator, require_distinct
from fslib.core.arrays import Floats
from fslib.core.checks import check_count
from fslib.core.parameters import one_of, with_parameters
from fslib.core.scaling import MAD_OF_NORMAL, median, rounding_step

_MODES = {"reflect": "symmetric", "periodic": "periodization"}
_SCALING_FUNCTIONS = 16
_STRETCH = 33  # readings; a stretch is lively if a quarter of them differ from the one before
_FEWEST_CHANGES = 8


@with_parameters
class WaveletShrinkage(RegressorMixin, CurveEstimator):
    """Denoise a signal of any length by setting its small wavelet coefficients to zero.

    It suits signals with spikes and jumps. The rows are sorted by x and treated as evenly spaced;
    rows with the same x are averaged. Predictions join the denoised values by straight lines, and
    are level beyond the data.

    Parameters
    ----------
    wavelet : str
        An orthogonal wavelet of PyWavelets, such as "haar", "db4" or "sym8" (symmlet-8).
    threshold : {"universal", "sure"}
        sigma * sqrt(2 log N) at every level, or each level's minimiser of Stein's unbiased
        estimate of the risk of soft shrinkage.
    rule : {"soft", "hard"}
        Move the coefficients above the threshold towards zero by that much, or leave them.
    levels : int or None
        How many levels of detail to shrink. None leaves 16 to 31 scaling functions.
    boundary : {"reflect", "periodic"}
        How the signal goes on past its ends. "periodic" gives an orthonormal transform, but
        distorts the ends of a signal that does not finish where it starts.

    Attributes
    ----------
    coefficients_ : list of ndarray
        The scaling coefficients, then the details from coarse to fine.
    shrunk_ : list of ndarray
        The same after shrinking.
    thresholds_ : ndarray
        The threshold of each level of detail.
    sigma_ : float
        The standard deviation of the noise, from the median size of the finest details. Flat
        stretches do not count, and for rounded readings it is at least the rounding error.
    df_ : int
        The number of scaling coefficients and of details kept, at most N.

    See Also
    --------
    SmoothingSpline : For smooth curves, and unevenly spaced x.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009). The Elements of Statistical Learning, 2nd edition,
    section 5.9.

    Examples
    --------
    >>> x = np.arange(1000)
    >>> y = 5.0 * (x > 400) + np.random.default_rng(0).normal(0, 0.3, 1000)
    >>> WaveletShrinkage().fit(x, y).predict([390, 410]).round().astype(int)
    array([0, 5])
    """

    wavelet: str = "sym8"
    _: KW_ONLY
    threshold: str = one_of("universal", ("universal", "sure"))
    rule: str = one_of("soft", ("soft", "hard"))
    levels: int | None = None
    boundary: str = one_of("reflect", _MODES)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Transform the signal, shrink its details, and transform back."""
        self._check_parameters()
        x, target = self._training_xy(X, y)
        require_distinct(x)
        self._x, readings = _signal(x, target)
        signal, n, mode = readings, len(readings), _MODES[self.boundary]
        levels = max((n // _SCALING_FUNCTIONS).bit_length() - 1, 1)
        if self.levels is not None:
            check_count("levels", self.levels, 1, n.bit_length() - 1)
            levels = self.levels

        details: list[Floats] = []
        for _ in range(levels):  # not wavedec, which warns about short signals
            signal, detail = pywt.dwt(signal, self.wavelet, mode)
            details.insert(0, detail)
        self.sigma_ = self._noise(readings, details[-1])
        if self.threshold == "sure":
            self.thresholds_ = np.array([_sure(detail, self.sigma_) for detail in details])
        else:
            self.thresholds_ = np.full(levels, self.sigma_ * np.sqrt(2 * np.log(n)))
        shrunk = [
            detail - detail.clip(-t, t) if self.rule == "soft" else detail * (np.abs(detail) > t)
            for detail, t in zip(details, self.thresholds_, strict=True)
        ]
        self.coefficients_, self.shrunk_ = [signal, *details], [signal, *shrunk]
        self.df_ = min(len(signal) + sum(int(np.count_nonzero(kept)) for kept in shrunk), n)
        self._denoised = pywt.waverec(self.shrunk_, self.wavelet, mode)[:n]
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The denoised signal."""
        return np.interp(self._new_x(X), self._x, self._denoised)

    def _noise(self, signal: Floats, finest: Floats) -> float:
        """The noise's standard deviation, from the median size of the finest details.

        Where readings repeat, because they are rounded, clipped or padded, those details vanish.
        So only the lively stretches are measured, and the result is at least the rounding error.
        """
        moves, floor = signal[1:] != signal[:-1], 0.0
        if np.count_nonzero(moves) < 0.95 * len(moves):
            floor = _step_of_readings(signal) / np.sqrt(12)
            lively = signal[1:][uniform_filter1d(1.0 * moves, _STRETCH) > 0.25]
            if len(lively) >= _STRETCH:
                finest = pywt.dwt(lively, self.wavelet, _MODES[self.boundary])[1]
        return max(median(np.abs(finest)) / MAD_OF_NORMAL, floor)

    def _check_parameters(self) -> None:
        if (self.threshold, self.rule) == ("sure", "hard"):
            raise ValueError("threshold='sure' estimates the risk of rule='soft', not of 'hard'.")
        known = self.wavelet in pywt.wavelist(kind="discrete")
        if not (known and pywt.Wavelet(self.wavelet).orthogonal):
            raise ValueError(
                "wavelet must name an orthogonal wavelet, such as 'haar', 'db4', 'sym8' or "
                f"'coif3'; got {self.wavelet!r}."
            )


def _signal(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The distinct x in order, and the mean of y at each."""
    if (x[1:] > x[:-1]).all():
        return x.copy(), np.require(y, requirements="W")  # PyWavelets refuses read-only arrays
    distinct, group, counts = np.unique(x, return_inverse=True, return_counts=True)
    return distinct, np.bincount(group, y) / counts


def _step_of_readings(signal: Floats) -> float:
    """The step to which the signal is rounded; 0 if its levels look like true jumps.

    Rounded readings change often, mostly by one step, and either flicker or climb several steps.
    """
    step, changes = rounding_step(signal), np.abs(np.diff(signal))
    places = np.flatnonzero(changes > step / 2)
    if len(places) < _FEWEST_CHANGES or median(changes[places]) > 1.5 * step:
        return 0.0
    flickers = np.mean(np.diff(places) == 1) > 0.2
    return step if flickers or np.ptp(signal) > 1.5 * step else 0.0


def _sure(details: Floats, sigma: float) -> float:
    """The size among ``details`` at which soft shrinkage has the least estimated risk."""
    if sigma == 0:
        return 0.0
    sizes = np.sort(np.abs(details))
    squares, n, zeroed = (sizes / sigma) ** 2, len(sizes), np.arange(1, len(sizes) + 1)
    return float(sizes[np.argmin(squares.cumsum() + (n - zeroed) * squares - 2 * zeroed)])
