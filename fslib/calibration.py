"""A saved calibration: its file, and applying it to new spectra. See docs/calibration.md."""

import hashlib
import json
from dataclasses import asdict, dataclass, fields
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fslib.auto.calibration import (
    Domain,
    Equation,
    Part,
    Pretreatment,
    faults,
    interpolated,
    validate,
)
from fslib.core.arrays import Floats
from fslib.core.wording import count, listing
from fslib.tables import (
    EXCLUDED,
    Layout,
    Source,
    Table,
    TableError,
    read_new_samples,
    read_new_targets,
)

FORMAT, VERSION = "fslib calibration", 2
READING = ("samples_in", "header_row", "decimal", "encoding", "separator", "missing")
_COMPACT = (",", ":")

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
    def of(cls, table: Table, y: pd.Series, model: str, equation: Equation) -> Self:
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
        return json.dumps(content | {"sha256": _checksum(content)}, separators=_COMPACT) + "\n"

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
        except TableError as error:  # a value such as "<0.1" must not stop a prediction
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
        return f"{about}, with {len(flagged):,} flagged and not to be trusted ({named(flagged)})."

    def _validated(
        self, table: pd.DataFrame, given: Floats, learnt: Any, summary: str
    ) -> Predictions:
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


def named(ids: pd.Index) -> str:
    return f"{ids.name} {listing(list(map(str, ids)))}"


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
    if FORMAT.encode() not in (raw := file.read_bytes()):
        raise CalibrationError(
            f"{file.name} is not a calibration. Give the calibration.json of select_wavelengths."
        )
    try:
        content = json.loads(raw)
        if content["version"] <= VERSION:
            return _checked(content)
        cause = f"has format version {content['version']}, which is too new. Upgrade fslib."
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        cause = "is damaged, or was edited. Use the file as the report saved it."
    raise CalibrationError(f"{file.name} {cause}")


def _checked(content: dict[str, Any]) -> Calibration:
    if content.pop("sha256") != _checksum(content):
        raise ValueError
    content["equation"] = _equation(**content["equation"])
    calibration = Calibration(*(content[each.name] for each in fields(Calibration)))
    calibration._predicted(np.zeros((1, len(calibration.channels))))  # tries the shapes
    return calibration


def _equation(parts: list[Any], intercept: Any, domain: dict[str, Any], **rest: Any) -> Equation:
    terms = []
    for part in parts:
        steps, window, breaks, mean = (part["pretreatment"][f.name] for f in fields(Pretreatment))
        pretreatment = Pretreatment(tuple(steps), window, tuple(breaks), np.array(mean))
        terms.append(Part(pretreatment, part["share"], np.array(part["coefficients"])))
    arrays = {name: np.array(values, dtype=float) for name, values in domain.items()}
    arrays["loadings"] = arrays["loadings"].reshape(-1, len(arrays["mean"]))  # there may be none
    rest.setdefault("widening", 0.0)  # version 1 had none
    return Equation(tuple(terms), np.array(intercept), Domain(**arrays), **rest)


def _checksum(content: dict[str, Any]) -> str:
    canonical = json.dumps(content, sort_keys=True, separators=_COMPACT, allow_nan=False)
    return hashlib.sha256(canonical.encode()).hexdigest()
