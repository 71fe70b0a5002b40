"""A calibration from spectra: Random Frog's short list beside the full spectrum and the blend."""

from fslib.reports.select_wavelengths.comparison import compare
from fslib.reports.select_wavelengths.sections import (
    show_answer,
    show_calibration,
    show_errors,
    show_outliers,
    show_predictions,
    show_reading,
    show_wavelengths,
)
from fslib.reports.select_wavelengths.spectra import read

__all__ = [
    "compare",
    "read",
    "show_answer",
    "show_calibration",
    "show_errors",
    "show_outliers",
    "show_predictions",
    "show_reading",
    "show_wavelengths",
]
