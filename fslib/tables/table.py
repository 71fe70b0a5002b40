"""A user's table, with each column in its role."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fslib.core.wording import listing
from fslib.tables.errors import TableError
from fslib.tables.sheet import Layout
from fslib.tables.wavelengths import wavelengths_in

EXCLUDED = "you excluded it"
REPEATED_LABELS = "its labels repeat, but are too many for categories"
ROLES = {
    "target": "it is the target",
    "groups": "it marks the groups",
    "id_column": "it names the samples",
}
_IN_ORDER = "The columns name no wavelengths, so their numbers were taken for the channels' order."


@dataclass(frozen=True)
class Table:
    """What ``read_table`` returns.

    Attributes
    ----------
    X : DataFrame
        The inputs, as floats or categories, with NaN for what is missing. Its index has the
        samples' ids, or else their row numbers in the file.
    y, groups : Series or None
        The target, as floats or categories; and a label that replicates share.
    wavelengths : dict
        The position of each column that is named like a channel, excluded ones too.
    left_out : dict
        Each column that is not an input, with the reason.
    notes : list of str
        What else was decided on the way, such as rows that were left out.
    name, layout
        The file's name, and how it was read.
    kept : list of str
        The columns that ``keep`` or ``categories`` named.
    """

    X: pd.DataFrame
    y: pd.Series | None = None
    groups: pd.Series | None = None
    wavelengths: dict[str, float] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    name: str = "the table"
    layout: Layout = field(default_factory=Layout)
    kept: list[str] = field(default_factory=list)

    def spectra(self) -> "Table":
        """The table with only its wavelengths as inputs, in ascending order."""
        axis = self.wavelengths if len(self.wavelengths) > 1 else self._numbered_channels()
        channels = sorted((name for name in self.X if name in axis), key=axis.__getitem__)
        if len(channels) < 2:
            raise TableError(
                f"{self.name}: Spectra need wavelengths as column names, but its inputs are "
                f"{listing(list(self.X))}. If each spectrum is a column, set samples_in=columns."
            )
        left_out = self.left_out | {n: "it is not a wavelength" for n in self.X if n not in axis}
        notes = self.notes if axis is self.wavelengths else [*self.notes, _IN_ORDER]
        return replace(self, X=self.X[channels], wavelengths=axis, left_out=left_out, notes=notes)

    def _numbered_channels(self) -> dict[str, float]:
        """Columns such as V1, V2, ..., if each is much like the next, as channels are."""
        numbers = self.X.select_dtypes("number")
        others = [name for name, why in self.left_out.items() if why not in ROLES.values()]
        axis = wavelengths_in([*numbers, *others], ".", any_series=True)
        channels = numbers[[name for name in numbers if name in axis]].head(200)
        likeness = channels.corrwith(channels.shift(axis=1))
        return axis if likeness.median() > 0.5 else {}

    @property
    def axis(self) -> np.ndarray:
        """The wavelength of each input of spectra."""
        return np.array([self.wavelengths[name] for name in self.X])
