"""Generated files that each hold one trap, with their right results."""

import json
from pathlib import Path

import numpy as np
import pytest

from fslib import read_table
from fslib.data import TableError, read_new_samples

TABLES, SPECTRA = (Path(__file__).parent / "cases" / name for name in ("tables", "spectra"))
CASES = json.loads((TABLES / "expected.json").read_text("utf-8"))
HOLDS = {
    "rows": lambda table, n: len(table.X) == n,
    "inputs": lambda table, names: list(table.X) == names,
    "n_inputs": lambda table, n: table.X.shape[1] == n,
    "levels": lambda table, levels: table.X[list(levels)].nunique().to_dict() == levels,
    "groups": lambda table, n: table.groups.nunique() == n,
    "below": lambda table, bounds: all(table.X[name].max() < top for name, top in bounds.items()),
    "says": lambda table, word: word in f"{table.notes} {table.left_out}",
    "index_lacks": lambda table, label: label not in table.X.index,
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_tables(case):
    path, right = TABLES / case["file"], case["right"]
    if "refused" in right:
        with pytest.raises(TableError, match=right["refused"]):
            read_table(path, **case["options"])
    else:
        table = read_table(path, **case["options"])
        assert [key for key, value in right.items() if not HOLDS[key](table, value)] == []


@pytest.fixture(scope="module")
def plain():
    return read_table(SPECTRA / "cal.csv", "protein").spectra()


@pytest.mark.parametrize("name", ["header_spc", "header_nir", "header_wl"])
def test_wavelengths_behind_a_prefix(plain, name):
    table = read_table(SPECTRA / f"{name}.csv", "protein").spectra()
    np.testing.assert_array_equal(table.X, plain.X)
    np.testing.assert_array_equal(table.axis, np.arange(1100, 1300, 2))
    np.testing.assert_array_equal(read_new_samples(SPECTRA / "cal.csv", table), plain.X)


def test_files_without_ids_are_joined_by_row_order(plain):
    table = read_table(SPECTRA / "X.csv", "protein", targets=SPECTRA / "y.csv").spectra()
    np.testing.assert_array_equal(table.X, plain.X)
    np.testing.assert_allclose(table.y, plain.y, atol=5e-4)
    assert "row order" in table.notes[0]


def test_a_second_axis_is_no_spectrum(plain):
    table = read_table(SPECTRA / "two_axes.csv").spectra()
    np.testing.assert_array_equal(table.X, plain.X)
    assert table.notes[0] == "Row 2 holds a second axis, and was left out."
