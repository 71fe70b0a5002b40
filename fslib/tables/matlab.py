"""MATLAB files: a matrix of samples, with the vectors and narrow matrices that go with it."""

import struct
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.io.matlab import MatlabOpaque, MatReadError, loadmat

from fslib.core.wording import listing
from fslib.tables.cells import cell_text, is_sorted
from fslib.tables.errors import TableError, check_size
from fslib.tables.sheet import Layout, Sheet, make_sheet, match_name

_NARROW = 20  # columns of a matrix of properties
_RIVAL = 0.2  # a matrix with this share of the largest one's cells could be the main one too
_HEADER_BYTES, _COMPRESSED = 128, 15  # of format 5, and its type for a zipped variable
_NUMBER_BYTES = 8.1  # a double, with its share of the headers
_DAMAGE = (MatReadError, ValueError, OSError, IndexError, TypeError, struct.error, zlib.error)


def read_matlab(path: Path, layout: Layout) -> Sheet:
    """The option ``sheet`` names the main matrix, or a vector that has a value for each sample."""
    try:
        check_size(n_cells=_unpacked_bytes(path) / _NUMBER_BYTES)
        with warnings.catch_warnings(action="ignore"):  # SciPy gives all objects one name
            contents = loadmat(path, simplify_cells=True)
    except NotImplementedError:
        raise TableError("MATLAB's format 7.3 is not read. Save it with -v7.") from None
    except _DAMAGE as error:
        raise TableError(f"It does not open as a .mat file: {error}") from None
    # A struct's fields go by their own names, unless two share one.
    found = {name: each for name, each in _variables(contents) if not each.empty}
    uses = Counter((short := {name: name.rpartition(".")[2] for name in found}).values())
    variables = {short[n] if uses[short[n]] == 1 else n: each for n, each in found.items()}
    main = _main_variable(variables, layout.sheet, layout.roles.get("target"))
    if layout.samples_in == "columns":
        variables[main] = variables[main].T.set_axis(range(len(variables[main])), axis=1)
    cells = _side_by_side(variables, main)
    if any(isinstance(value, MatlabOpaque) for value in contents.values()):
        cells.notes.append("MATLAB strings and tables were not read; save text with cellstr.")
    return replace(cells, line=layout.samples_in.removesuffix("s"))


def _unpacked_bytes(path: Path) -> int:
    """The size of the variables. Each starts with a tag of its type and size, zipped or not."""
    total = 0
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        tag = struct.Struct("<II" if header.endswith(b"IM") else ">II")
        while header.startswith(b"MATLAB 5") and len(start := file.read(tag.size)) == tag.size:
            kind, size = tag.unpack(start)
            end = file.tell() + size
            if kind == _COMPRESSED:
                _, size = tag.unpack(zlib.decompressobj().decompress(file.read(2**12), tag.size))
            total += size
            file.seek(end)
    return total


def _variables(contents: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, pd.DataFrame]]:
    """The vectors and matrices by name, from within structs and PLS_Toolbox's data sets too."""
    for name, value in contents.items():
        if isinstance(value, dict) and {"data", "axisscale", "label"} <= value.keys():
            columns = [np.atleast_1d(value[field][1][0]) for field in ("axisscale", "label")]
            names = next((list(map(cell_text, each)) for each in columns if len(each) > 1), None)
            yield prefix + name, pd.DataFrame(value["data"], columns=names)
        elif isinstance(value, dict):
            yield from _variables(value, f"{prefix}{name}.")
        elif sparse.issparse(value):
            check_size(*sorted(value.shape, reverse=True))
            yield prefix + name, pd.DataFrame(value.toarray())
        elif type(value) is np.ndarray and not name.startswith("__"):
            is_usable = value.ndim in (1, 2) and value.dtype.kind not in "cV"  # complex, or records
            native = value.astype(value.dtype.newbyteorder("="))  # pandas needs this byte order
            yield prefix + name, pd.DataFrame(native if is_usable else None)


def _main_variable(variables: dict[str, pd.DataFrame], sheet: str | None, y: str | None) -> str:
    """The variable that says how many samples there are: a matrix, if there is one."""
    if not variables:
        raise TableError("It holds no matrix. Save a MATLAB table as CSV, with writetable.")
    sizes = {name: each.size for name, each in variables.items() if each.shape[1] > 1}
    if named := match_name(sheet or (None if sizes else y), list(variables)):
        return named
    rivals = [name for name in sizes if sizes[name] > max(sizes.values()) * _RIVAL]
    rivals = rivals or list({len(each): name for name, each in variables.items()}.values())
    if sheet or len(rivals) > 1:
        raise TableError(f"It has {listing(list(sizes or variables))}. Choose one with sheet=.")
    return rivals[0]


def _side_by_side(variables: dict[str, pd.DataFrame], main: str) -> Sheet:
    """The main variable, after the narrow ones that have as many rows."""
    (n_rows, n_columns), parts, unused = variables[main].shape, {}, []
    for name, other in variables.items():
        if len(other) == n_rows and other.shape[1] <= _NARROW:
            parts[name] = other
        elif other.shape == (n_columns, 1) and _names_columns(other[0]):
            variables[main].columns = list(map(cell_text, other[0]))
        elif name != main:
            unused.append(name)
    parts[main] = parts.pop(main, variables[main])
    header: list[str] = []
    for name, part in parts.items():  # columns without names of their own are numbered
        numbered = [f"{name}_{j + 1}" if part.shape[1] > 1 else name for j in range(part.shape[1])]
        header += numbered if isinstance(part.columns, pd.RangeIndex) else list(part.columns)
    cells = make_sheet(header, pd.concat(parts.values(), axis=1, ignore_index=True), 0, ".")
    if unused:
        cells.notes.append(f"Variables of another size were not read: {listing(unused)}.")
    return cells


def _names_columns(vector: pd.Series) -> bool:
    """Whether a vector holds text, or an axis such as wavelengths."""
    return vector.dtype.kind in "UO" or (vector.is_unique and is_sorted(vector.to_numpy(float)))
