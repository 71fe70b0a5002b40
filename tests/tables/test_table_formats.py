"""Each format and layout gives the same table, and one that is too large costs no memory."""

import tracemalloc
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat
from scipy.io.matlab import MatlabOpaque

from fslib import read_table
from fslib.data import TableError
from fslib.tables import matlab

LABELS = [["clay", "sandy loam", "Löss"], ["AaBb", "aabb", "AABB"], ["+", "-"], ['a;"b"', "c,d|e"]]
MARKS = [(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), ("|", "."), (" ", ".")]


def random_table(random):
    n, p = random.integers(12, 40), random.integers(2, 6)
    frame = pd.DataFrame({"sample": [f"S{k}" for k in random.permutation(n)]})
    for name in ["y", *(f"µ {letter}" for letter in "abcde"[:p])]:
        values = random.normal(random.choice([0, 5]), 1, n) * 10.0 ** random.integers(1, 5)
        frame[name] = values.round(2 if name == "y" else random.choice([0, 1, 2, 4]))
    frame.loc[random.choice(n, 2), "µ a"] = np.nan
    frame["kind"] = random.permutation(np.resize(LABELS[random.integers(len(LABELS))], n))
    return frame[["sample", *random.permutation(frame.columns[1:])]]


def written(frame, random, save):
    """The frame in a random layout, with the options that a user would have to give."""
    options, (separator, decimal) = {}, MARKS[random.integers(len(MARKS))]
    gap = "NA" if separator == " " else random.choice(["", "NA", "?", "n/a", "ND", "-999"])
    if gap in ("ND", "-999"):
        options["missing"] = [gap]
    rows = [list(frame), *frame.to_numpy().tolist()]
    if random.random() < 0.3:
        numbers = frame.select_dtypes("number").agg(random.choice(["sum", "mean"])).round(4)
        rows.append(["Gesamt", *numbers.reindex(frame.columns[1:])])
    rows = [[str(gap) if cell != cell else cell for cell in row] for row in rows]
    if random.random() < 0.2:
        rows, options["samples_in"] = list(map(list, zip(*rows, strict=True))), "columns"
    if random.random() < 0.3:
        rows = [["Harvest"], [], *rows]
    if random.random() < 0.15:
        return save({"data": rows}), options

    def text(cell):
        if not isinstance(cell, str):
            return str(cell).replace(".", decimal)
        return '"' + cell.replace('"', '""') + '"' if separator in cell or '"' in cell else cell

    end = random.choice(["\n", "\r\n", "\r"])
    encoding = random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252", "mac-roman", "utf-32-be"])
    if encoding in ("mac-roman", "utf-32-be"):
        options["encoding"] = str(encoding)
    lines = (separator.join(map(text, row)) + end for row in rows)
    return save("".join(lines).encode(encoding)), options


@pytest.mark.parametrize("seed", range(40))
def test_a_table_in_any_layout_reads_back_the_same(save, seed):
    random = np.random.default_rng(seed)
    frame = random_table(random)
    path, options = written(frame, random, save)
    table = read_table(path, "y", **options)
    right = frame.set_index("sample").astype({"kind": "category"})
    pd.testing.assert_frame_equal(table.X, right.drop(columns="y"), rtol=1e-13)
    pd.testing.assert_series_equal(table.y, right["y"], rtol=1e-13)


@pytest.mark.parametrize(("given", "character"), [(":", ":"), ("tab", "\t"), ("~", "~")])
def test_a_named_separator(save, given, character):
    path = save("a;b c~y\n1.5~2\n2.5~7\n".replace("~", character))
    assert read_table(path, "y", separator=given).X.to_dict("list") == {"a;b c": [1.5, 2.5]}


@pytest.mark.parametrize(
    "options", [{"encoding": "klingon"}, {"encoding": "ascii"}, {"separator": "::"}]
)
def test_a_wrong_option_is_named(save, options):
    with pytest.raises(TableError, match=f"{next(iter(options))}="):
        read_table(save("é,y\n1,2\n3,5\n"), **options)


def test_arff(save):
    header = (
        "% a comment\n@RELATION soil\n@ATTRIBUTE 'pH value' REAL\n@attribute\tn\tinteger [0, 9]\n"
        "@attribute day date 'yyyy-MM-dd'\n@attribute note string\n@attribute code{1,01,'a b'}\n"
        "@attribute y numeric\n@DATA\n"
    )
    rows = "6.5,1,2026-01-02,é,1,3\n?,2.5,2026-01-03,'x, z',01,4\n{0 7,2 2026-01-04,3 é,4 'a b'}\n"
    table = read_table(save(header + rows, "soil.arff"), "y")
    np.testing.assert_array_equal(table.X[["pH value", "n"]], [[6.5, 1], [np.nan, 2.5], [7, 0]])
    assert table.X[["note", "code"]].to_numpy().T.tolist() == [
        ["é", "x, z", "é"],
        ["1", "01", "a b"],
    ]
    with pytest.raises(TableError, match="Line 11 has 5 values for 6"):
        read_table(save(header + rows.replace(",01,", ","), "soil.arff"))


def test_arff_without_rows_and_cells_that_hold_lists(save):
    with pytest.raises(TableError, match="no rows"):
        read_table(save("@relation a\n@attribute x {p,q}\n@data\n"))
    assert list(read_table(pd.DataFrame({"x": [1.5, 2, 4], "tags": [[1], [1], [1]]})).X) == ["x"]


def archive(path, parts):
    with ZipFile(path, "w") as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return path


def ods(path, more_rows=""):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        text = f"<text:p>{value}</text:p>"
        return f"<table:table-cell office:value-type={kind}>{text}</table:table-cell>"

    empty = '<table:table-cell table:number-columns-repeated="1000"/>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell, row))}{empty}</table:table-row>"
        for row in [["x", "y"], [1.5, 2], [2.5, 7]]
    )
    rows += f'<table:table-row table:number-rows-repeated="900000">{empty}</table:table-row>'
    rows += more_rows and f"<table:table-row>{empty}{cell(more_rows)}</table:table-row>"
    sheet = (
        f'<office:spreadsheet><table:table table:name="a">{rows}</table:table></office:spreadsheet>'
    )
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f"<office:document-content>{sheet}</office:document-content>",
    }
    return archive(path, parts)


def test_opendocument(tmp_path):
    assert read_table(ods(tmp_path / "a.ods"), "y").X["x"].tolist() == [1.5, 2.5]
    with pytest.raises(TableError, match="Cell limit"):
        read_table(ods(tmp_path / "a.ods", "stray"))


@pytest.mark.parametrize("folder", ["", "XL/"])
def test_a_workbook_with_its_parts_elsewhere(save, tmp_path, folder):
    with ZipFile(save({"a": [["x", "y"], [1.5, 2], [2.5, 7]]})) as usual:
        parts = {
            name.replace("xl/", folder): usual.read(name).replace(b"xl/", folder.encode())
            for name in usual.namelist()
        }
    assert read_table(archive(tmp_path / "moved.xlsx", parts), "y").y.tolist() == [2, 7]


def test_an_old_workbook_with_a_zipped_theme_inside():
    path = Path(__file__).parent / "cases" / "tables" / "with_theme.xls"
    assert is_zipfile(path)
    assert read_table(path, "crop").X.shape == (20, 2)


def test_a_binary_workbook_gets_advice(tmp_path):
    with pytest.raises(TableError, match=r"Save it as \.xlsx"):
        read_table(archive(tmp_path / "a.xlsb", {"xl/workbook.bin": ""}))


@pytest.mark.parametrize("place", ["AZ900000", "XFD3000"])
def test_one_far_cell_spoils_only_its_own_sheet(save, place):
    rows = [["x", "y"], [1.5, 2], [2.5, 7]]
    book = openpyxl.load_workbook(path := save({"good": rows, "bad": rows}))
    book["bad"][place] = "stray"
    book["good"][place].number_format = "0.0"  # a format is no value
    book.save(path)
    assert len(read_table(path, sheet="good").X) == 2
    with pytest.raises(TableError, match="stray cells"):
        read_table(path, sheet="bad")


def test_matlab_structs_vectors_and_text(tmp_path):
    X, path = np.random.default_rng(0).normal(size=(9, 4)), tmp_path / "a.mat"
    kinds = np.array(["oat", "rye", "oat"] * 3, dtype=object)
    savemat(path, {"d": {"x": X[:, 0], "kind": kinds, "y": X[:, 1], "settings": [1, 2]}})
    table = read_table(path, "y")
    assert table.X.to_dict("list") == {"x": X[:, 0].tolist(), "kind": kinds.tolist()}
    assert "settings" in table.notes[0]
    parts = {
        "train": {"X": sparse.csc_array(X), "y": X[:, 0] ** 3},
        "test": {"X": X[:5], "y": X[:5, 1]},
    }
    savemat(path, parts)
    np.testing.assert_array_equal(read_table(path, "train.y", sheet="train.X").X, X)


def test_matlab_objects_are_passed_over(tmp_path, monkeypatch):
    """SciPy cannot write them, so this is what it reads from such a file."""
    savemat(path := tmp_path / "a.mat", {})
    contents = {
        "None": MatlabOpaque(np.zeros(1, [("s0", "O"), ("s1", "O"), ("s2", "O"), ("arr", "O")])),
        "__function_workspace__": np.zeros(1512, np.uint8),
    }
    monkeypatch.setattr(matlab, "loadmat", lambda *_, **__: contents)
    with pytest.raises(TableError, match="writetable"):
        read_table(path)
    contents["X"] = np.random.default_rng(0).normal(size=(9, 4))
    assert "MATLAB strings" in read_table(path).notes[0]


@pytest.mark.parametrize("kind", ["struct", "tall text", "wide text"])
def test_what_is_over_the_limit_is_not_loaded(tmp_path, kind):
    path = tmp_path / ("a.mat" if kind == "struct" else "a.csv")
    if kind == "struct":
        inner = {"name": "big", "X": np.zeros((8000, 8000), np.uint8)}
        savemat(path, {"d": {"y": np.ones(9), "inner": inner}}, do_compression=True)
    else:
        n, p = (2_000_000, 30) if kind == "tall text" else (30_000, 2000)
        path.write_bytes((b"1," * p + b"2\n") * n)
    tracemalloc.start()
    try:
        with pytest.raises(TableError, match="over the limit"):
            read_table(path)
        # The matrix would take 512 MB as floats, and the texts have 120 MB.
        assert tracemalloc.get_traced_memory()[1] < (200e6 if kind == "struct" else 60e6)
    finally:
        tracemalloc.stop()
        path.unlink()
