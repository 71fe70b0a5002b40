"""What is settled before any model is compared: the samples, the channels and the replicates."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter
from sklearn.base import clone

from fslib.auto.calibration import DERIVATIVES, Blend, interpolated, long_gaps
from fslib.calibration import faults
from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.folds import cross_fit, in_row_order, make_splits, target_order
from fslib.core.scaling import constant_columns, gross_values
from fslib.core.wording import count, listing
from fslib.frog import PLSCV
from fslib.reports import reading
from fslib.reports.evaluation import FOLDS
from fslib.tables import Table, TableError

GROSS = 6  # times the other samples' error

_RANGE = re.compile(r"(-?\d+(?:\.\d+)?)(?:\s*(?:-|–|\.\.|:|to)\s*(-?\d+(?:\.\d+)?))?")
_OFTEN_EMPTY = 0.1  # of the samples
_SCREENED_ROWS = 1000
_JUMP = 3  # times the steps around it


class NewSpectra(NamedTuple):
    X: pd.DataFrame
    file: Any
    sheet: str | None


class Spectra(NamedTuple):
    """The calibration table, and any new samples."""

    table: Table
    new: NewSpectra | None


def read(parameters: Mapping[str, Any], example: str) -> Spectra:
    """Read the spectra that a notebook's parameters name, less what they drop."""
    table, new = reading.read(parameters, example, spectra=True)
    table = _without_samples(table, parameters["drop_samples"])
    for text in parameters["drop_wavelengths"]:
        table = _without_channels(table, _in_range(table, text), f"drop_wavelengths={text} drops")
    gaps = long_gaps(table.X.to_numpy())
    often = gaps[~gaps.all(axis=1)].sum(axis=0) > _OFTEN_EMPTY * len(gaps)
    table = _without_channels(table, often, "Long gaps in over a tenth of the spectra rule out")
    _require_enough(table)
    _check_pretreatment(parameters["preprocess"], parameters["window"], table.X.shape[1])
    sheet = parameters["predict_sheet"] or None
    return Spectra(table, None if new is None else NewSpectra(new, parameters["predict"], sheet))


def _without_samples(table: Table, names: list[str]) -> Table:
    if not names:
        return table
    ids, names = table.X.index.astype(str), list(map(str, names))
    if unknown := [name for name in names if name not in ids]:
        raise TableError(
            f"{table.name}: drop_samples names {listing(unknown)}, but the samples are "
            f"{table.X.index.name} {listing(list(ids), 4)}."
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
    every = table.wavelengths.values()
    if not any(low <= position <= high for position in every):
        raise TableError(
            f"{table.name}: drop_wavelengths={text} has no channel in it. The axis runs from "
            f"{min(every):g} to {max(every):g}."
        )
    return (low <= table.axis) & (table.axis <= high)


def _without_channels(table: Table, dropped: Bools, why: str) -> Table:
    if not dropped.any():
        return table
    if (~dropped).sum() < 2:
        raise TableError(f"{table.name}: {why} too much: a calibration needs 2 channels or more.")
    names = table.X.columns[dropped]
    note = f"{why} {count(len(names), 'channel')}, from {names[0]} to {names[-1]}."
    return replace(table, X=table.X.loc[:, ~dropped], notes=[*table.notes, note])


def _require_enough(table: Table) -> None:
    assert table.y is not None
    whole = ~faults(table.X.to_numpy()).any(axis=1).to_numpy()
    n_targets = table.y[whole].nunique()
    if whole.sum() < reading.LEAST_SAMPLES or n_targets < 2:
        raise TableError(
            f"{table.name}: It has {count(whole.sum(), 'sample')} left that are not dropped, flat "
            f"or broken by a long gap. A report needs {reading.LEAST_SAMPLES} whose targets differ."
        )
    if constant_columns(interpolated(table.X.to_numpy()[whole], table.axis)).all():
        raise TableError(f"{table.name}: All its spectra are the same.")


def _check_pretreatment(steps: list[str], window: int, n_channels: int) -> None:
    if ("none" in steps and len(steps) > 1) or steps.count("msc") > 1:
        raise TableError("In preprocess, none must stand alone, and msc may stand only once.")
    if set(steps) & set(DERIVATIVES) and (window % 2 == 0 or window > n_channels):
        raise TableError(
            f"window must be odd, and at most the {n_channels} channels; got {window}."
        )


def breaks(table: Table) -> Ints:
    """The channels that follow dropped ones, or a jump in the file's own axis."""
    places, steps = (
        np.searchsorted(sorted(table.wavelengths.values()), table.axis),
        np.diff(table.axis),
    )
    return (
        np.flatnonzero(
            (np.diff(places) > 1) | (steps > _JUMP * median_filter(steps, 5, mode="mirror"))
        )
        + 1
    )


def gross_misses(X: Floats, y: Floats, groups: Any, unusable: Bools, blend: Blend) -> Bools:
    """The few samples that PLS misses by far more than the others, after the best pretreatment.

    A first look at the raw spectra keeps them from spoiling the choice of that pretreatment.
    """
    sound = _thinned(np.flatnonzero(~(unusable | _far_off(X, y, groups, unusable))), y)
    if np.ptp(y[sound]) == 0:
        return np.zeros_like(unusable)
    whole = clone(blend).set_params(channels=np.arange(X.shape[1]))
    best = whole.fit(X[sound], y[sound]).pretreatment_
    return _far_off(best.transform(X), y, groups, unusable)


def _thinned(rows: Ints, y: Floats) -> Ints:
    """Enough of the rows to tell a gross error by, from the highest target down."""
    return rows[np.argsort(-y[rows], kind="stable")][:: -(-len(rows) // _SCREENED_ROWS)]


def _far_off(X: Floats, y: Floats, groups: Any, unusable: Bools) -> Bools:
    """The samples whose held-out error is ``GROSS`` times the others'.

    One such sample spoils the predictions of the rest, and so hides another. Each round therefore
    learns without the worst samples of the round before.
    """
    most, usable = max(len(y) // 20, 3 if len(y) >= 30 else 1), np.flatnonzero(~unusable)
    splits = make_splits(2 * FOLDS, X, y, groups, usable[target_order(y[usable], None)])
    gross = doubtful = gross_values(y, most) & ~unusable
    for _ in range(3):
        clean = [(_thinned(train[~doubtful[train]], y), held) for train, held in splits]
        if any(np.ptp(y[train]) == 0 or constant_columns(X[train]).all() for train, _ in clean):
            break
        misses = np.zeros(len(y))
        guesses = cross_fit(PLSCV(cv=FOLDS), X, y, None, clean)[1]
        misses[usable] = np.abs(in_row_order(clean, guesses) - y[usable])
        worst, least = np.sort(misses[usable]), 1e-3 * y[~(unusable | doubtful)].std()
        others = np.sqrt(np.cumsum(worst**2) / np.arange(1, len(worst) + 1))[-most - 1 : -1]
        limit = worst[-most:].min(where=worst[-most:] > GROSS * others.clip(least), initial=np.inf)
        gross, before = misses >= limit, doubtful
        doubtful = gross | (misses > max(GROSS / 2 * others[0], worst[-most - 1]))
        if (doubtful == before).all():
            break
    return gross if np.ptp(y[~(gross | unusable)]) else np.zeros_like(gross)
