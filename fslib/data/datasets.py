"""The published data sets, as tables. docs/data.md credits each."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.io import loadmat

from fslib.data.files import DataUnavailable, locate

CORN_TARGETS = ("moisture", "oil", "protein", "starch")
CORN_INSTRUMENTS = ("m5", "mp5", "mp6")


class Dataset(NamedTuple):
    """Inputs, the target, and what else is known of each row (often nothing)."""

    X: pd.DataFrame
    y: pd.Series
    notes: pd.DataFrame


def load(name: str) -> Dataset:
    """A data set by name; raises ``DataUnavailable`` if it needs a download that fails.

    Bundled: nca_outliers (notes: is_outlier, fold), corn_oil, saheart, wine, zoo (notes: name,
    type_name), ionosphere, abalone, auto_mpg, concrete, machine_cpu, servo.

    Downloaded: madelon, isolet, coil20, usps, phoneme (notes: speaker), bone (notes: idnum),
    mixture, mixture_lattice (y is the probability of class 1; notes: marginal), nmr, corn.
    """
    paths = files_of(name)
    return SETS[name][0](*paths)


def files_of(name: str) -> list[Path]:
    """The files of a data set."""
    if name not in SETS:
        raise ValueError(f"No data set is named {name!r}. There are: {', '.join(SETS)}.")
    return [locate(file) for file in SETS[name][1:]]


def missing(*names: str) -> list[str]:
    """Those of the named data sets that are neither on this machine nor downloadable."""
    absent = []
    for name in names:
        try:
            files_of(name)
        except DataUnavailable:
            absent.append(name)
    return absent


def load_corn(target: str = "moisture", instrument: str = "m5") -> Dataset:
    """Corn spectra and one property. Columns are named by wavelength in nm, as text."""
    if target not in CORN_TARGETS or instrument not in CORN_INSTRUMENTS:
        raise ValueError(
            f"Corn has the targets {CORN_TARGETS} and the instruments {CORN_INSTRUMENTS}; "
            f"got {target!r} and {instrument!r}."
        )
    if (target, instrument) == ("oil", "m5"):
        return load("corn_oil")
    return _corn(locate("corn.mat"), target, instrument)


def _split(table: pd.DataFrame, target: str, notes: tuple[str, ...] = ()) -> Dataset:
    table = table.reset_index(drop=True).rename(columns=str)
    return Dataset(table.drop(columns=[target, *notes]), table[target], table[list(notes)])


def _from_arrays(X: Any, y: Any, target: str, columns: Any = None) -> Dataset:
    names = [f"x{j + 1}" for j in range(X.shape[1])] if columns is None else map(str, columns)
    inputs = pd.DataFrame(np.asarray(X, dtype=float), columns=list(names))
    return Dataset(inputs, pd.Series(np.ravel(y), name=target), inputs[[]])


def _csv(path: Path, target: str, notes: tuple[str, ...] = (), sep: str = ",") -> Dataset:
    return _split(pd.read_csv(path, sep=sep), target, notes)


def _nca_outliers(sample: Path, folds: Path) -> Dataset:
    X, y, notes = _csv(sample, "y", ("is_outlier",))
    return Dataset(X, y, notes.astype(bool).join(pd.read_csv(folds)))


def _corn_oil(path: Path) -> Dataset:
    with np.load(path) as arrays:
        return _from_arrays(arrays["spectra"], arrays["oil"], "oil", arrays["wavelengths"])


def _corn(path: Path, target: str = "moisture", instrument: str = "m5") -> Dataset:
    contents = loadmat(path)
    spectra = contents[f"{instrument}spec"]
    values = contents["propvals"]["data"][0, 0][:, CORN_TARGETS.index(target)]
    wavelengths = spectra["axisscale"][0, 0][1, 0].ravel().astype(int)
    return _from_arrays(spectra["data"][0, 0], values, target, wavelengths)


def _labelled_mat(path: Path) -> Dataset:
    contents = loadmat(path)
    return _from_arrays(contents["X"], contents["Y"].astype(int), "label")


def _r_object(path: Path) -> Any:
    import rdata  # slow to import, and only the downloaded sets need it

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", 'Missing constructor for R class "matrix"')
        (only,) = rdata.read_rda(path, default_encoding="ascii").values()
    return only


def _r_table(path: Path, target: str, notes: tuple[str, ...] = ()) -> Dataset:
    table = _r_object(path)
    plain: dict[str, type] = dict.fromkeys(table.select_dtypes("category"), str)
    plain |= dict.fromkeys(table.select_dtypes("Int32"), int)
    return _split(table.astype(plain), target, notes)


def _usps(*paths: Path) -> Dataset:
    rows = np.vstack([_r_object(path) for path in paths])
    return _from_arrays(rows[:, 1:], rows[:, 0].astype(int), "label")


def _mixture(path: Path) -> Dataset:
    parts = _r_object(path)
    return _from_arrays(parts["x"], parts["y"].astype(int), "label")


def _mixture_lattice(path: Path) -> Dataset:
    parts = _r_object(path)
    X, y, _ = _from_arrays(parts["xnew"], parts["prob"], "probability")
    return Dataset(X, y, pd.DataFrame({"marginal": parts["marginal"]}))


# name: (its reader, and the files that this takes)
SETS: dict[str, tuple[Callable[..., Dataset], *tuple[str, ...]]] = {
    "nca_outliers": (_nca_outliers, "nca_outliers.csv", "nca_outliers_folds.csv"),
    "corn_oil": (_corn_oil, "corn_m5_oil.npz"),
    "saheart": (partial(_csv, target="chd"), "saheart.csv"),
    "wine": (partial(_csv, target="quality", sep=";"), "winequality-red.csv"),
    "zoo": (partial(_csv, target="type", notes=("name", "type_name")), "zoo.csv"),
    "ionosphere": (partial(_csv, target="Class"), "ionosphere.csv"),
    "abalone": (partial(_csv, target="rings"), "abalone.csv"),
    "auto_mpg": (partial(_csv, target="mpg"), "auto_mpg.csv"),
    "concrete": (partial(_csv, target="compressive_strength"), "concrete.csv"),
    "machine_cpu": (partial(_csv, target="perf"), "machine_cpu.csv"),
    "servo": (partial(_csv, target="rise_time"), "servo.csv"),
    "madelon": (_labelled_mat, "madelon.mat"),
    "isolet": (_labelled_mat, "Isolet.mat"),
    "coil20": (_labelled_mat, "COIL20.mat"),
    "usps": (_usps, "zip.train.RData", "zip.test.RData"),
    "phoneme": (partial(_r_table, target="g", notes=("speaker",)), "phoneme.RData"),
    "bone": (partial(_r_table, target="spnbmd", notes=("idnum",)), "bone.RData"),
    "mixture": (_mixture, "mixture.example.RData"),
    "mixture_lattice": (_mixture_lattice, "mixture.example.RData"),
    "nmr": (partial(_r_table, target="y"), "nmr.rda"),
    "corn": (_corn, "corn.mat"),
}
