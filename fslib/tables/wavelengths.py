"""Column names that are positions on an axis, such as 1100, 1100 nm, X1100 or spc.1100."""

import re
from collections import defaultdict

import numpy as np

from fslib.tables.cells import is_sorted, parse_number
from fslib.tables.errors import TableError
from fslib.tables.sheet import Sheet

LEAST_CHANNELS = 3
LEAST_IN_A_SERIES = 10  # of names with one prefix that says nothing of spectra
_LEAST_POSITION = 100  # a series that starts lower only numbers its columns
_LEAST_SPECTRA = 4  # beside an axis; with fewer columns, a wavelength may well be an input

# Only a bare number may be negative: a Raman shift below the laser's line.
_NAME = re.compile(
    r"(?P<prefix>\D*?)(?P<number>(?:^-)?\d[\d.,eE+ ]*?)[ ._]?"
    r"[\[(]?(?P<unit>nm|[µμu]m|cm\^?[-⁻.][1¹]|1/cm)?[\])]?"
)
_SPECTRAL = re.compile(r"(wl|wn|wave\w*|spc|spec\w*|[nm]ir|nm|abs\w*|raman|lambda|λ)[\W_]*", re.I)
_AXIS = re.compile(r"(wave.?(length|number)s?|wl|wn|lambda|nm|cm-1|raman.?shift)(?![a-z])", re.I)


def wavelengths_in(
    names: list[str], decimal: str | None, *, any_series: bool = False
) -> dict[str, float]:
    """The position of each channel. With ``any_series``, V1, V2, ... are channels too."""
    series, spectral = defaultdict[str, dict[str, float]](dict), set()
    # Even beside decimal commas, a workbook's number becomes a name with a dot, but not 1.100.
    has_thousands = decimal == "," and any(re.search(r"\b\d\.\d00\b", name) for name in names)
    for parts in filter(None, map(_NAME.fullmatch, names)):
        mark = "," if has_thousands or ("," in parts[0] and decimal != ".") else "."
        if (position := parse_number(parts["number"], mark)) is not None:
            series[prefix := parts["prefix"]][parts[0]] = position
            if parts["unit"] or _SPECTRAL.fullmatch(prefix):
                spectral.add(prefix)

    def is_an_axis(prefix: str) -> bool:
        """A prefix that says nothing of spectra needs a long series of numbers like wavelengths."""
        axis = series[prefix]
        if not prefix or prefix in spectral:
            return not prefix or len(axis) >= LEAST_CHANNELS
        is_long, is_high = len(axis) >= LEAST_IN_A_SERIES, min(axis.values()) >= _LEAST_POSITION
        return (is_long and (any_series or is_high)) or (prefix == "X" and is_high)  # X is R's

    return max((series[prefix] for prefix in filter(is_an_axis, series)), key=len, default={})


def axis_column(sheet: Sheet) -> int | None:
    """The column of wavelengths, if the spectra stand in columns. A saved index may precede it."""
    for j, name in enumerate(sheet.names[:2]):
        if _AXIS.match(name):
            values = sheet.numbers[~np.isnan(sheet.numbers[:, j]), j]
            is_long = len(values) >= max(LEAST_CHANNELS, len(sheet.body) / 2)
            return j if is_long and is_sorted(values) else None
    return None


def require_samples_in_rows(sheet: Sheet, kept: list[str]) -> None:
    j = axis_column(sheet)
    if j is not None and len(sheet.names) - j > _LEAST_SPECTRA and sheet.names[j] not in kept:
        raise TableError(
            f"Its column {sheet.names[j]!r} looks like the axis of spectra. Set "
            "samples_in=columns, or name it in keep= if it is an input."
        )
