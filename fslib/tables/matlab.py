"""MATLAB files: a matrix of samples, with the vectors and narrow matrices that go with it."""

import struct
import warnings
import zlib
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.io import loadmat
from scipy.io.matlab import MatlabOpaque, MatReadError

from fslib.core.wording import listing
from fslib.tables.errors import TableError, check_cells, check_size
from fslib.tables.numbers import is_sorted
from fslib.tables.sheet import Sheet, cell_text, make_sheet

_NARROW = 20  # columns of a matrix of properties
_RIVAL = 0.2  # a matrix with this share of the largest one's cells could be the main one too
_HEADER_BYTES, _COMPRESSED = 128, 15  # of format 5, and its type for a zipped variable
_NUMBER_BYTES = 8.1  # a double, with its share of the headers
_DAMAGE = (MatReadError, ValueError, OSError, IndexError, TypeError, struct.error, zlib.error)


class _Variable(NamedTuple):
    values: Any
    names: list[str] | None = None


def read_matlab(path: Path, sheet: str | None, transposed: bool, target: str | None) -> Sheet:
    """``sheet`` names the main matrix, or a vector that has a value for each sample."""
    try:
        check_cells(_unpacked_bytes(path) / _NUMBER_BYTES)
        with warnings.catch_warnings(action="ignore"):  # SciPy gives all objects one name
            contents = loadmat(path, simplify_cells=True)
    except TableError:
        raise
    except NotImplementedError:
        raise TableError("MATLAB's format 7.3 is not read. Save it with -v7.") from None
    except _DAMAGE as error:
        raise TableError(f"It does not open as a .mat file: {error}.") from None
    variables = _short_names(_variables(contents))
    cells = _side_by_side(variables, _main_variable(variables, sheet, target), transposed)
    if any(isinstance(value, MatlabOpaque) for value in contents.values()):
        cells.notes.append("MATLAB strings and tables were not read; save text with cellstr.")
    return cells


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


def _side_by_side(variables: dict[str, _Variable], main: str, transposed: bool) -> Sheet:
    """The main variable, after the others that have as many rows."""
    values, names = variables[main]
    if values.ndim == 1:
        values = np.empty((len(values), 0))
    else:
        variables = {name: each for name, each in variables.items() if name != main}
        values = values.T if transposed else values
    n_rows, n_columns = values.shape
    parts, header, unused = [], [], []
    for name, (other, labels) in variables.items():
        if other.shape == (n_columns,) and n_columns != n_rows:
            names = names or (list(map(cell_text, other)) if _names_columns(other) else None)
        elif other.shape == (n_rows,):
            parts.append(other)
            header.append(name)
        elif other.ndim == 2 and other.shape[0] == n_rows and other.shape[1] <= _NARROW:
            parts.append(other)
            header += labels or _numbered(name, other.shape[1])
        else:
            unused.append(name)
    header += names or _numbered(main, n_columns)
    check_size(n_rows, len(header))
    frames = [pd.DataFrame(p.toarray() if sparse.issparse(p) else p) for p in (*parts, values)]
    cells = make_sheet(header, pd.concat(frames, axis=1, ignore_index=True), 0, ".")
    if unused:
        cells.notes.append(f"Variables of another size were not read: {listing(unused)}.")
    return cells


def _variables(contents: dict[str, Any]) -> dict[str, _Variable]:
    """Arrays by name, from within structs and PLS_Toolbox's data sets too."""
    found = {}
    for name, value in contents.items():
        if name.startswith("__") or isinstance(value, MatlabOpaque):
            continue
        if isinstance(value, dict) and {"data", "axisscale", "label"} <= value.keys():
            columns = [np.atleast_1d(value[field][1][0]) for field in ("axisscale", "label")]
            names = [list(map(cell_text, each)) for each in columns if len(each) > 1]
            found[name] = _Variable(np.asarray(value["data"]), names[0] if names else None)
        elif isinstance(value, dict):
            found |= {f"{name}.{field}": each for field, each in _variables(value).items()}
        elif _is_a_vector_or_matrix(value):
            found[name] = _Variable(value)
    return found


def _is_a_vector_or_matrix(value: Any) -> bool:
    is_an_array = sparse.issparse(value) or isinstance(value, np.ndarray)
    return (
        is_an_array and value.dtype.kind not in "cV" and value.ndim in (1, 2) and all(value.shape)
    )


def _short_names(variables: dict[str, _Variable]) -> dict[str, _Variable]:
    """A struct's fields go by their own names, unless two share one."""
    short = {name: name.rpartition(".")[2] for name in variables}
    counts = Counter(short.values())
    return {short[n] if counts[short[n]] == 1 else n: each for n, each in variables.items()}


def _main_variable(variables: dict[str, _Variable], sheet: str | None, target: str | None) -> str:
    """The variable that says how many samples there are: a matrix, if there is one."""
    if not variables:
        raise TableError("It holds no matrix. Save a MATLAB table as CSV, with writetable.")
    shapes = {name: each.values.shape for name, each in variables.items()}
    sizes = {name: shape[0] * shape[1] for name, shape in shapes.items() if len(shape) == 2}
    wanted = sheet or (None if sizes else target)
    if named := [name for name in shapes if wanted and name.casefold() == wanted.casefold()]:
        return wanted if wanted in named else named[0]
    if sizes:
        rivals = [name for name in sizes if sizes[name] > max(sizes.values()) * _RIVAL]
    else:  # a vector of each of the commonest lengths
        lengths = Counter(shapes.values())
        commonest = max(lengths.values())
        rivals = list({n: name for name, n in shapes.items() if lengths[n] == commonest}.values())
    if sheet or len(rivals) > 1:
        raise TableError(f"It has {listing(list(sizes or shapes))}. Choose one with sheet=.")
    return rivals[0]


def _names_columns(vector: Any) -> bool:
    """Whether a vector holds text, or an axis such as wavelengths."""
    return vector.dtype.kind in "UO" or (pd.Series(vector).is_unique and is_sorted(1.0 * vector))


def _numbered(name: str, count: int) -> list[str]:
    return [f"{name}_{number + 1}" for number in range(count)]
