"""Reading the spectra, less the samples and channels that cannot or shall not be used."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from fslib.auto.calibration import faults, interpolated, long_gaps, without_scatter
from fslib.calibration import named
from fslib.core.arrays import Bools, Ints
from fslib.core.repeats import same_sample
from fslib.core.wording import count, listing
from fslib.reports import reading
from fslib.tables import Table, TableError

_RANGE = re.compile(r"(-?\d+(?:\.\d+)?)(?:\s*(?:-|–|\.\.|:|to)\s*(-?\d+(?:\.\d+)?))?")
_OFTEN_EMPTY = 0.1  # of the samples
_JUMP = 3  # times the steps around it


class Spectra(NamedTuple):
    """The calibration table, and any new samples with their file and sheet."""

    table: Table
    new: pd.DataFrame | None
    source: tuple[Any, str | None]


def read(parameters: Mapping[str, Any], example: str) -> Spectra:
    """Read the spectra that a notebook's parameters name, less what they drop."""
    table, new = reading.read(parameters, example, spectra=True)
    if names := list(map(str, parameters["drop_samples"])):
        table = _without_samples(table, names)
    for text in parameters["drop_wavelengths"]:
        table = _without_channels(table, _in_range(table, text), f"drop_wavelengths={text} drops")
    gaps = long_gaps(table.X.to_numpy())
    often = gaps[~gaps.all(axis=1)].sum(axis=0) > _OFTEN_EMPTY * len(gaps)
    table = _without_channels(table, often, "Long gaps in over a tenth of the spectra rule out")
    if (whole := np.sum(~faults(table.X.to_numpy()).any(axis=1))) < reading.LEAST_SAMPLES:
        raise TableError(
            f"{table.name}: It has {count(whole, 'sample')} left that are not dropped, flat or "
            f"broken by a long gap. A report needs {reading.LEAST_SAMPLES}."
        )
    if "none" in parameters["preprocess"] and len(parameters["preprocess"]) > 1:
        raise TableError("In preprocess, none must stand alone.")
    return Spectra(table, new, (parameters["predict"], parameters["predict_sheet"] or None))


def _without_samples(table: Table, names: list[str]) -> Table:
    ids = table.X.index.astype(str)
    if unknown := [name for name in names if name not in ids]:
        raise TableError(
            f"{table.name}: drop_samples names {listing(unknown)}, but there are {named(ids)}."
        )
    kept = ~ids.isin(names)
    y, groups = (part if part is None else part[kept] for part in (table.y, table.groups))
    if y is not None and reading.has_classes(table):
        y = y.cat.remove_unused_categories()
    note = f"You dropped {table.X.index.name} {listing(names, 20)}."
    return replace(table, X=table.X[kept], y=y, groups=groups, notes=[*table.notes, note])


def _in_range(table: Table, text: str) -> Bools:
    if not (ends := _RANGE.fullmatch(str(text).strip())):
        raise TableError(f"drop_wavelengths takes ranges such as 1900-1950, not {text!r}.")
    low, high = sorted([float(ends[1]), float(ends[2] or ends[1])])
    every = np.array(list(table.wavelengths.values()))
    if not any((low <= every) & (every <= high)):
        axis = f"The axis runs from {every.min():g} to {every.max():g}."
        raise TableError(f"{table.name}: drop_wavelengths={text} has no channel in it. {axis}")
    return (low <= table.axis) & (table.axis <= high)


def _without_channels(table: Table, dropped: Bools, why: str) -> Table:
    if not dropped.any():
        return table
    if (~dropped).sum() < 2:
        raise TableError(f"{table.name}: {why} too much: a calibration needs 2 channels or more.")
    names = table.X.columns[dropped]
    note = f"{why} {count(len(names), 'channel')}, from {names[0]} to {names[-1]}."
    return replace(table, X=table.X.loc[:, ~dropped], notes=[*table.notes, note])


def prepared(table: Table) -> tuple[Table, Ints, pd.DataFrame]:
    """The table with its gaps filled and its replicates grouped; each row's sample; its faults."""
    X = interpolated(table.X.to_numpy(), table.axis)
    units, groups = same_sample(without_scatter(X), np.asarray(table.y), table.groups), table.groups
    if groups is None and units.max() + 1 < len(X):
        groups = pd.Series(units, table.X.index, "category", "replicates")
    filled = replace(table, X=pd.DataFrame(X, table.X.index, table.X.columns), groups=groups)
    return filled, units, faults(table.X.to_numpy())


def breaks(table: Table) -> Ints:
    """The channels that follow dropped ones, or a jump in the file's own axis."""
    places = np.searchsorted(sorted(table.wavelengths.values()), table.axis)
    steps = np.diff(table.axis)
    jumps = steps > _JUMP * median_filter(steps, 5, mode="mirror")
    return np.flatnonzero((np.diff(places) > 1) | jumps) + 1
