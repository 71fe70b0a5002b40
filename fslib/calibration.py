"""A saved calibration: its file, and applying it to new spectra. See docs/calibration.md."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fslib.auto.calibration import (
    STEPS,
    Domain,
    Equation,
    Part,
    Pretreatment,
    interpolated,
    long_gaps,
)
from fslib.core.arrays import Floats
from fslib.core.wording import listing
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

FORMAT, VERSION = "fslib calibration", 1
READING = ("samples_in", "header_row", "decimal", "encoding", "separator", "missing")

UNLIKE = "unlike the calibration spectra"


class CalibrationError(ValueError):
    """A file that is no calibration, is damaged, or is of a later format."""


@dataclass(frozen=True)
class Predictions:
    """New samples' predictions, their errors if they came with reference values, and a summary."""

    table: pd.DataFrame
    errors: pd.DataFrame | None
    summary: str


@dataclass(frozen=True)
class Calibration:
    """An equation, with what it takes to read and judge a file of new spectra."""

    target: str
    model: str
    classes: list[str]  # empty for a number
    range: list[float]  # of the targets that it learnt from; empty for classes
    wavelengths: dict[str, float]  # every channel of the instrument, by its column's name
    channels: list[str]  # those that the equation uses, in order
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

    def apply(self, source: Source, sheet: str | None = None, **reading: Any) -> Predictions:
        """As ``predict``, with the errors and a summary."""
        X = pd.DataFrame(np.empty((0, len(self.channels))), columns=self.channels)
        kind = pd.CategoricalDtype(self.classes) if self.classes else float
        like = Table(
            X.rename_axis(self.id_column),
            pd.Series(name=self.target, dtype=kind),
            wavelengths=self.wavelengths,
            left_out=dict.fromkeys(self.excluded, EXCLUDED),
            layout=Layout(**self.reading | reading),
        )
        new = read_new_samples(source, like, sheet)
        table = self._predicted(new)
        summary = " ".join([_about_flags(table), *new.attrs["notes"]])
        try:
            measured = read_new_targets(source, like, sheet)
        except TableError as error:  # a reference value such as "<0.1" must not stop a prediction
            measured, summary = None, f"{summary} The reference values were not used. {error}"
        if measured is None:
            return Predictions(table, None, summary)
        table["measured"] = measured.to_numpy()
        errors = _errors(table, bool(self.classes))
        return Predictions(table, errors, f"{summary} {_about_errors(errors)}".strip())

    def _predicted(self, spectra: pd.DataFrame) -> pd.DataFrame:
        given = spectra.to_numpy(float)
        X = interpolated(given, np.array([self.wavelengths[name] for name in self.channels]))
        guess, (T2, Q) = self.equation.predict(X), self.equation.distances(X).T
        notes, empty = faults(given), np.isnan(given)
        notes[UNLIKE] = self.equation.is_outside(X)
        outside = notes.any(axis=1).to_numpy()
        notes["interpolated"] = empty.any(axis=1) & ~outside
        if self.classes:
            likeliest = np.array(self.classes, dtype=object)[guess.argmax(axis=1)]
            columns = {"predicted": likeliest, "probability": guess.max(axis=1)}
        else:
            lower, upper = self.equation.interval(X).T
            columns = {"predicted": guess, "lower": lower, "upper": upper}
            notes["beyond the calibrated range"] = (upper < self.range[0]) | (lower > self.range[1])
        table = pd.DataFrame(columns, spectra.index)
        table.loc[empty.all(axis=1)] = np.nan
        return table.assign(outside=outside, note=in_words(notes), T2=T2, Q=Q)


def faults(X: Floats) -> pd.DataFrame:
    """For each spectrum, what makes it unfit for any calibration."""
    flat = np.fmax.reduce(X, axis=1) == np.fmin.reduce(X, axis=1)
    return pd.DataFrame({"a long gap": long_gaps(X).any(axis=1), "flat": flat & (X.shape[1] > 3)})


def in_words(marks: pd.DataFrame) -> list[str]:
    """For each row, the names of the columns that are True."""
    words = marks.columns.to_numpy()
    return ["; ".join(words[row]) for row in marks.to_numpy()]


def load_calibration(path: str | PathLike[str]) -> Calibration:
    """Read a ``calibration.json``. It holds plain data, so nothing in it is ever run."""
    file = Path(path).expanduser()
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
        if content.pop("sha256") != _checksum(content) or version != VERSION:
            raise ValueError
        entries = {each.name: content[each.name] for each in fields(Calibration)}
        entries["equation"] = _equation(**entries["equation"])
        calibration = Calibration(**entries)
        calibration._predicted(pd.DataFrame([np.arange(len(calibration.channels))]))  # shapes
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


def _errors(table: pd.DataFrame, of_classes: bool) -> pd.DataFrame:
    """For all samples that have a reference value, and for those of them that are not flagged."""
    known = table.dropna(subset=["measured", "predicted"])
    sets = {"all": known}
    if 0 < known["outside"].sum() < len(known):
        sets["not flagged"] = known[~known["outside"]]
    rows = {}
    for name, part in sets.items():
        if of_classes:
            figures = {"error rate": (part["predicted"] != part["measured"]).mean()}
        else:
            misses = part["predicted"] - part["measured"]
            figures = {"RMSEP": (misses**2).mean() ** 0.5, "bias": misses.mean()}
            figures["SEP"] = misses.std()
            figures["within interval"] = (
                part["measured"].between(part["lower"], part["upper"]).mean()
            )
        rows[name] = {"count": len(part)} | figures
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("samples")


def _about_flags(table: pd.DataFrame) -> str:
    flagged = [str(name) for name in table.index[table["outside"]]]
    if not flagged:
        return f"New samples: {len(table):,}, none flagged."
    return (
        f"New samples: {len(table):,}, with {len(flagged):,} flagged ({table.index.name} "
        f"{listing(flagged)}). Do not trust the prediction of a flagged spectrum: it is {UNLIKE}, "
        "is flat, or has a long gap."
    )


def _about_errors(errors: pd.DataFrame) -> str:
    row, which = errors.iloc[-1], " and no flag" * (len(errors) > 1)
    about = f"For the {row['count']:,.0f} with a reference value{which},"
    if "RMSEP" not in row:
        return f"{about} the class is wrong for {row['error rate']:.1%}." if row["count"] else ""
    figures = row[["RMSEP", "bias", "SEP"]].dropna()
    said = ", ".join(f"{name} is {value:.3g}" for name, value in figures.items())
    return f"{about} {said}." if said else ""
