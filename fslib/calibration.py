"""A saved calibration: its file, and applying it to new spectra. See docs/calibration.md."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, fields
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fslib.auto.calibration import STEPS, Domain, Equation, Part, Pretreatment, faults, interpolated
from fslib.core.arrays import Floats
from fslib.core.wording import count, listing
from fslib.tables import (
    EXCLUDED,
    MAX_BYTES,
    Layout,
    Source,
    Table,
    TableError,
    read_new_samples,
    read_new_targets,
)

FORMAT, VERSION = "fslib calibration", 2
READING = ("samples_in", "header_row", "decimal", "encoding", "separator", "missing")

UNLIKE = "unlike the calibration spectra"
_ABOUT_NUMBERS = "lower and upper bound a 95% interval for the reference value"
_ABOUT_CLASSES = "probability is that of the predicted class"


class CalibrationError(ValueError):
    """A file that is no calibration, is damaged, or is of a later format."""


@dataclass(frozen=True)
class Predictions:
    """New samples' predictions, their errors if they came with reference values, and a summary."""

    table: pd.DataFrame
    summary: str
    errors: pd.DataFrame | None = None
    validated: bool | None = None  # whether the errors are as promised; None without references


@dataclass(frozen=True)
class Calibration:
    """An equation, with what it takes to read and judge a file of new spectra."""

    target: str
    model: str
    classes: list[str]  # empty for a number
    range: list[float]  # of the targets that it learnt from; empty for classes
    wavelengths: dict[str, float]  # every channel of the calibration's table, by its column's name
    channels: list[str]  # those that the equation has a coefficient for, in order
    id_column: str
    excluded: list[str]  # columns that must not name the samples
    reading: dict[str, Any]
    equation: Equation

    @classmethod
    def of(cls, table: Table, y: pd.Series, model: str, equation: Equation) -> Calibration:
        """For files like ``table``, of which the equation learnt the targets ``y``."""
        is_number = y.dtype == float
        return cls(
            str(y.name),
            model,
            [] if is_number else list(y.cat.remove_unused_categories().cat.categories),
            [float(y.min()), float(y.max())] if is_number else [],
            table.wavelengths,
            list(table.X),
            str(table.X.index.name),
            [name for name, why in table.left_out.items() if why == EXCLUDED],
            {name: value for name, value in asdict(table.layout).items() if name in READING},
            equation,
        )

    @property
    def needed(self) -> list[str]:
        """The channels that a file of new spectra must have."""
        return list(compress(self.channels, self.equation.inputs))

    @property
    def legend(self) -> str:
        """What the columns of the predictions mean."""
        return (
            f"In the table, {_ABOUT_CLASSES if self.classes else _ABOUT_NUMBERS}. outside flags a "
            "prediction that is not to be trusted, and note says why. T2 is how extreme a spectrum "
            "is in the usual ways of varying, and Q how much of it is new; above 1 is outside."
        )

    def to_json(self) -> str:
        plain = json.loads(json.dumps(asdict(self), default=np.ndarray.tolist, allow_nan=False))
        content = {"format": FORMAT, "version": VERSION} | plain
        entries = (content | {"sha256": _checksum(content)}).items()
        return "{\n" + ",\n".join(f'"{key}": {_compact(part)}' for key, part in entries) + "\n}\n"

    def predict(self, source: Source, sheet: str | None = None, **reading: Any) -> pd.DataFrame:
        """A prediction, an interval and a flag for each spectrum of a file or a DataFrame.

        It is read as the calibration's table was, but for the keywords of ``read_table`` given.
        """
        return self.apply(source, sheet, **reading).table

    def apply(
        self, source: Source, sheet: str | None = None, *, learnt: Any = False, **reading: Any
    ) -> Predictions:
        """As ``predict``, with a summary, and a verdict on any reference values.

        ``learnt`` marks the new spectra that are among the calibration's own, and so no test of it.
        """
        kind = pd.CategoricalDtype(self.classes) if self.classes else float
        like = Table(
            pd.DataFrame(columns=self.needed, dtype=float).rename_axis(self.id_column),
            pd.Series(name=self.target, dtype=kind),
            wavelengths=self.wavelengths,
            left_out=dict.fromkeys(self.excluded, EXCLUDED),
            layout=Layout(**self.reading | reading),
        )
        new = read_new_samples(source, like, sheet)
        if new.index.dtype.kind == "i":  # no ids, only places in the file
            new.index = pd.RangeIndex(1, len(new) + 1, name="sample")
        given = new.reindex(columns=self.channels).to_numpy(float)
        table = self._predicted(given).set_axis(new.index)
        summary = " ".join([self._about(table), *new.attrs["notes"]])
        try:
            measured = read_new_targets(source, like, sheet)
        except TableError as error:  # a reference value such as "<0.1" must not stop a prediction
            return Predictions(table, f"{summary} The reference values were not used. {error}")
        if measured is None:
            return Predictions(table, summary)
        return self._validated(table.assign(measured=measured.to_numpy()), given, learnt, summary)

    def _filled(self, given: Floats) -> Floats:
        """Gaps are interpolated, and so are the channels that were not read, to no effect."""
        return interpolated(given, np.array([self.wavelengths[name] for name in self.channels]))

    def _predicted(self, given: Floats) -> pd.DataFrame:
        X, inputs = self._filled(given), self.equation.inputs
        guess, (T2, Q) = self.equation.predict(X), self.equation.distances(X).T
        notes, empty = faults(given, inputs), np.isnan(given[:, inputs])
        notes[UNLIKE] = self.equation.is_outside(X)
        outside = notes.any(axis=1).to_numpy()
        notes["interpolated"] = empty.any(axis=1) & ~outside
        notes[f"only {self.model}"] = self.equation.is_constant
        if self.classes:
            likeliest = np.array(self.classes, dtype=object)[guess.argmax(axis=1)]
            columns = {"predicted": likeliest, "probability": guess.max(axis=1)}
        else:
            lower, upper = self.equation.interval(X).T
            columns = {"predicted": guess, "lower": lower, "upper": upper}
            notes["beyond the calibrated range"] = (upper < self.range[0]) | (lower > self.range[1])
        table = pd.DataFrame(columns)
        table.loc[empty.all(axis=1)] = np.nan
        return table.assign(outside=outside, note=in_words(notes), T2=T2, Q=Q)

    def _about(self, table: pd.DataFrame) -> str:
        about, flagged = f"New samples: {len(table):,}", table.index[table["outside"]]
        if self.equation.is_constant:
            about = f"This calibration is only {self.model}, whatever the spectrum. {about}"
        if flagged.empty:
            return f"{about}, none flagged."
        return (
            f"{about}, with {len(flagged):,} flagged ({flagged.name} "
            f"{listing(list(map(str, flagged)))}). Do not trust a flagged prediction."
        )

    def _validated(
        self, table: pd.DataFrame, given: Floats, learnt: Any, summary: str
    ) -> Predictions:
        from fslib.auto.calibration import validate  # slow to load, and often not needed

        known = table[["measured", "predicted"]].notna().all(axis=1).to_numpy()
        foreign = known & ~table["measured"].isin(self.classes).to_numpy() & bool(self.classes)
        if foreign.any():
            labels, flags = table["measured"][foreign].unique(), table["outside"][foreign]
            summary += (
                f" The errors leave out {count(len(flags), 'sample')} of a class that it never "
                f"learnt ({listing(list(labels))}), with {flags.sum()} flagged."
            )
        if np.any(learnt):
            summary += f" It learnt from {np.sum(learnt):,} of them, so those are no test."
        judged = known & ~foreign
        rows = table.assign(learnt=learnt)[judged]
        verdict, errors, holds = validate(rows, self._filled(given[judged]), self.equation)
        return Predictions(table, f"{summary} {verdict}", errors if len(rows) else None, holds)


def in_words(marks: pd.DataFrame) -> list[str]:
    """For each row, the names of the columns that are True."""
    words = marks.columns.to_numpy()
    return ["; ".join(words[row]) for row in marks.to_numpy()]


def calibration_file(path: str | PathLike[str]) -> Path:
    given = Path(path).expanduser()
    return given / "calibration.json" if given.is_dir() else given


def load_calibration(path: str | PathLike[str]) -> Calibration:
    """Read a ``calibration.json``, or that of a result's folder. Nothing in it is ever run."""
    file = calibration_file(path)
    damaged = f"{file.name} is damaged, or was edited. Use the file as the report saved it."
    foreign = f"{file.name} is not a calibration. Give the calibration.json of select_wavelengths."
    if file.stat().st_size > MAX_BYTES:
        raise CalibrationError(foreign)
    raw = file.read_bytes()
    try:
        content = json.loads(raw)
    except (ValueError, RecursionError):
        raise CalibrationError(damaged if FORMAT.encode() in raw[:99] else foreign) from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise CalibrationError(foreign)
    if isinstance(version := content.get("version"), int) and version > VERSION:
        raise CalibrationError(
            f"{file.name} has format version {version}, and this fslib reads up to version "
            f"{VERSION}. Upgrade fslib."
        )
    try:
        if content.pop("sha256") != _checksum(content) or version not in (1, VERSION):
            raise ValueError
        entries = {each.name: content[each.name] for each in fields(Calibration)}
        entries["equation"] = _equation(**{"widening": 0.0} | entries["equation"])  # 1 had none
        calibration = Calibration(**entries)
        calibration._predicted(np.zeros((1, len(calibration.channels))))  # tries the shapes
        Layout(**calibration.reading)
    except (ValueError, TypeError, LookupError, AttributeError):
        raise CalibrationError(damaged) from None
    return calibration


def _equation(parts: list[Any], intercept: Any, domain: dict[str, Any], **rest: Any) -> Equation:
    def part(pretreatment: dict[str, Any], share: float, coefficients: Any) -> Part:
        steps, window, breaks, reference = (pretreatment[f.name] for f in fields(Pretreatment))
        if not set(steps) <= set(STEPS):
            raise ValueError
        treatment = Pretreatment(
            tuple(steps), window, tuple(breaks), np.array(reference, dtype=float)
        )
        return Part(treatment, share, np.array(coefficients, dtype=float))

    arrays = {name: np.array(values, dtype=float) for name, values in domain.items()}
    arrays["loadings"] = arrays["loadings"].reshape(-1, len(arrays["mean"]))  # there may be none
    terms = tuple(part(**each) for each in parts)
    return Equation(terms, np.array(intercept, dtype=float), Domain(**arrays), **rest)


def _compact(value: Any, **options: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False, **options)


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(_compact(content, sort_keys=True).encode()).hexdigest()
