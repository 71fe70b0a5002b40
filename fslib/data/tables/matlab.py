"""MATLAB files: a matrix of samples, with the vectors and narrow matrices that go with it."""

import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError

from fslib.data.tables.errors import TableError, check_size, listing
from fslib.data.tables.sheet import Sheet, cell_text, make_sheet

_NARROW = 20  # columns of a matrix of properties


class _Variable(NamedTuple):
    values: Any
    names: list[str] | None = None


def read_matlab(path: Path, sheet: str | None, transposed: bool) -> Sheet:
    """``sheet`` names the main matrix, if several are large."""
    try:
        for _, shape, _ in whosmat(path):
            check_size(max(shape), min(shape))
        variables = _variables(loadmat(path, simplify_cells=True))
    except TableError:
        raise
    except NotImplementedError:
        raise TableError("MATLAB's format 7.3 is not read. Save it with -v7.") from None
    except (MatReadError, ValueError, OSError, IndexError, zlib.error) as error:
        raise TableError(f"It does not open as a .mat file: {error}.") from None
    values, names = variables.pop(main := _main_matrix(variables, sheet))
    values = values.T if transposed else values
    n_rows, n_columns = values.shape
    parts, header = [], []
    for name, (other, labels) in variables.items():
        if other.shape == (n_columns,) and n_columns != n_rows:
            names = names or (list(map(cell_text, other)) if _names_columns(other) else None)
        elif other.shape == (n_rows,):
            parts.append(other)
            header.append(name)
        elif other.ndim == 2 and len(other) == n_rows and other.shape[1] <= _NARROW:
            parts.append(other)
            header += labels or _numbered(name, other.shape[1])
    header += names or _numbered(main, n_columns)
    body = pd.concat([pd.DataFrame(part) for part in (*parts, values)], axis=1, ignore_index=True)
    return make_sheet(header, body, 0, ".")


def _variables(contents: dict[str, Any]) -> dict[str, _Variable]:
    """Arrays by name, from within structs and PLS_Toolbox's data sets too."""
    found = {}
    for name, value in contents.items():
        if isinstance(value, dict) and {"data", "axisscale", "label"} <= value.keys():
            columns = [np.atleast_1d(value[field][1][0]) for field in ("axisscale", "label")]
            names = [list(map(cell_text, each)) for each in columns if len(each) > 1]
            found[name] = _Variable(np.asarray(value["data"]), names[0] if names else None)
        elif isinstance(value, dict):
            found |= _variables(value)
        elif sparse.issparse(value):
            found[name] = _Variable(value.toarray())
        elif isinstance(value, np.ndarray) and value.dtype.kind != "c":
            found[name] = _Variable(value)
    return found


def _main_matrix(variables: dict[str, _Variable], sheet: str | None) -> str:
    sizes = {name: each.values.size for name, each in variables.items() if each.values.ndim == 2}
    if not sizes:
        raise TableError("It holds no matrix. Save a MATLAB table as CSV, with writetable.")
    rivals = [name for name in sizes if sizes[name] > max(sizes.values()) / 5]
    if sheet in sizes or (len(rivals) == 1 and not sheet):
        return sheet or rivals[0]
    raise TableError(f"It has the matrices {listing(list(sizes))}. Choose one with sheet=.")


def _names_columns(vector: Any) -> bool:
    """Whether a vector holds text, or an axis such as wavelengths."""
    if vector.dtype.kind in "UO":
        return True
    return abs(np.sign(np.diff(vector.astype(float))).sum()) == len(vector) - 1


def _numbered(name: str, count: int) -> list[str]:
    return [f"{name}_{number + 1}" for number in range(count)]
