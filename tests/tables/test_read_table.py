"""Files as people save them give the clean table; what is ambiguous is refused by name."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from fslib import read_table
from fslib.data import Table, TableError, files, read_new_samples, read_new_targets
from fslib.tables import sources
from fslib.tables.cells import parse_number

CLEAN = """\
Sample,Größe,soil,Protein
007,1.5,clay,10.25
008,-2.25,sand,11.5
009,1234.5,clay,9
010,,loam,12.75
"""
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
ROWS = [
    ["Sample", "Größe", "soil", "Protein"],
    ["007", 1.5, "clay", 10.25],
    ["008", -2.25, "sand", 11.5],
    ["009", 1234.5, "clay", 9],
    ["010", None, "loam", 12.75],
]


def assert_clean(table):
    assert table.X.index.tolist() == ["007", "008", "009", "010"]
    assert list(table.X) == ["Größe", "soil"]
    np.testing.assert_array_equal(table.X["Größe"], [1.5, -2.25, 1234.5, np.nan])
    assert table.X["soil"].tolist() == ["clay", "sand", "clay", "loam"]
    assert (table.y.name, table.y.tolist()) == ("Protein", [10.25, 11.5, 9, 12.75])


FORMS = {
    "clean": CLEAN,
    "decimal commas": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "padded": SEMICOLONS.replace(";", "  ; "),
    "titles": "Harvest 2026\nExported by,lab 2\n\n" + CLEAN,
    "padded titles": "Harvest, 2026;;;\n;;;\n" + SEMICOLONS,
    "declared separator": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n008", "\n\n,,,\n008") + "\n,,,\n",
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "units": CLEAN.replace("\n007", "\n,mm,,%\n007"),
    "total and footnote": CLEAN + "Total,1233.75,,43.5\n\nSource: field book\n",
    "repeated header": CLEAN.replace("\n009", "\nSample,Größe,soil,Protein\n009"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "continental thousands": SEMICOLONS.replace("1234,5", "1.234,5"),
    "typographic minus": CLEAN.replace("-", "−"),
    "missing as a word": CLEAN.replace(",,", ",n/a,"),
    "case of a category": CLEAN.replace("clay,9", "Clay ,9"),
    "workbook": {"notes": [["see the data"]], "data": [["Harvest"], [], *ROWS]},
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_table(save, form):
    path = save(FORMS[form], "récolte {1} .csv")
    before = path.read_bytes()
    assert_clean(read_table(path, "protein"))
    assert path.read_bytes() == before


def test_forms_that_need_an_option(save):
    turned = [list(column) for column in zip(*ROWS, strict=True)]
    assert_clean(read_table(save({"a": turned}), "protein", samples_in="columns"))
    assert_clean(read_table(save({"a": turned, "Data": ROWS}), "protein", sheet="data"))
    assert_clean(read_table(pd.DataFrame(ROWS[1:], columns=ROWS[0]).set_index("Sample"), "protein"))
    russian = save("вода;белок\n1,5;2\n2,5;3\n".encode("cp1251"))
    assert read_table(russian, "БЕЛОК", encoding="cp1251").X["вода"].tolist() == [1.5, 2.5]
    unclear = save("a;b\n1,234;2\n987;3\n")
    assert read_table(unclear, decimal=",").X["a"].tolist() == [1.234, 987]
    assert read_table(unclear, decimal=".").X["a"].tolist() == [1234, 987]
    assert read_table(save("5,1.5\n3,2.5\n"), header_row=0).X.shape == (2, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("-2.25", "#DIV/0!"), r"Row 3, column 'Größe': '#DIV/0!' is not a number"),
        ({"a": [*ROWS, ["011", "#DIV/0!", "clay", 1]]}, r"Row 6, column 'Größe': '#DIV/0!'"),
        (CLEAN.replace("11.5", "<0.1"), r"Row 3, column 'Protein': '<0.1'"),
        (CLEAN.replace("-2.25", "inf"), "Row 3, column 'Größe' is infinite"),
        ("w,protein\n5 kg,1\n6 kg,2\n", "'5 kg' is not a number"),
        (CLEAN.replace("11.5", "11,5"), "Row 3 has 5 cells, but the header has 4"),
        (CLEAN.replace("sand,", ""), "Row 3 has 3 cells"),
        (CLEAN.replace("soil", "Protein"), r"Did you mean 'Protein \(\d\)'"),
        (CLEAN.replace("Protein", "Proteine"), "Did you mean 'Proteine'"),
        (CLEAN.replace("sand", '"sand'), "quote"),
        (CLEAN.partition("\n")[2].replace("1.5,", "0,"), "header_row=0"),
        ("a;protein\n1,234;2\n987;3\n", "decimal="),
        ({"a": ROWS, "b": ROWS}, "sheets a, b. Choose one with sheet="),
        ("nm,a,b,c,d\n900,1,2,3,4\n902,2,3,4,6\n904,1,1,2,2\n", "samples_in=columns"),
        ("", "empty"),
        (CLEAN.partition("\n")[0], "no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81\x8d", "not text"),
        (b"PK\x03\x04 cut off", "does not open as a workbook"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named_in_one_line(save, content, message):
    with pytest.raises(TableError, match=message) as caught:
        read_table(save(content), "protein")
    assert str(caught.value).startswith("table.")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "value"),
    [("12 %", 0.12), ("(1,234.5)", -1234.5), ("1 234,5 €", 1234.5), ("$-3", -3), ("1'000", 1000)]
    + [("0,123", 0.123), ("1,5E-3", 0.0015), (".5", 0.5), ("1,234,567", 1234567)]
    + [("2.50-", -2.5)]
    + [(text, None) for text in ("1.2.3", "2024-01-02", "1 2", "e5", "1,2,3", "2-")],
)
def test_numbers_as_spreadsheets_show_them(text, value):
    assert parse_number(text, None) == value


def test_indexes_ids_dates_and_constants_never_become_inputs(save):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=12), "NO": random.normal(size=12), "one": 1})
    frame = frame.assign(serial=range(101, 113), PatientID=random.integers(9999, size=12))
    frame = frame.assign(day="2026-01-02", label=list("abcdefghijkl"))
    frame.loc[3, "day"] = "2026-01-03"
    path = save(frame.sample(frac=1, random_state=0).to_csv())
    table = read_table(path)
    assert list(table.X) == ["x", "NO"]
    assert set(table.left_out) == {"", "one", "serial", "PatientID", "day", "label"}
    assert table.X.index.name == "PatientID"
    assert list(read_table(path, keep=["SERIAL"], exclude=["no"]).X) == ["x", "serial"]


def test_rows_without_a_target_are_counted(save):
    table = read_table(save(CLEAN.replace("11.5", "")), "protein")
    assert table.X.index.tolist() == ["007", "009", "010"]
    assert table.notes == ["Samples left out for lack of a target: 1 (008)."]


def test_targets_are_joined_by_id_and_replicates_become_groups(save):
    scans = "".join(f"{i // 2:03} ;{i}.5;{i * i}.25\n" for i in range(24))
    spectra = save("sample;902.5;900\n" + scans)
    targets = save("Sample,fat\n" + "".join(f"{i},{i / 4}\n" for i in range(20, 0, -1)), "y.csv")
    table = read_table(spectra, "FAT", targets=targets).spectra()
    assert table.y.tolist() == [i // 2 / 4 for i in range(2, 24)]
    assert table.groups.nunique() == 11
    assert table.axis.tolist() == [900, 902.5]
    assert table.X.iloc[0].tolist() == [4.25, 2.5]
    for content, message in [("id,fat\n1,2\n1,3\n", "two different"), ("id,fat\nq,2\n", "None of")]:
        with pytest.raises(TableError, match=message):
            read_table(spectra, "fat", targets=save(content, "y.csv"))


def test_a_mat_file_gives_its_matrix_axis_and_target(tmp_path):
    X = np.random.default_rng(0).normal(size=(9, 30))
    savemat(tmp_path / "a.mat", {"X": X, "y": X[:, :1] * 2, "nm": np.arange(30) * 2.0 + 900})
    table = read_table(tmp_path / "a.mat", "Y")
    np.testing.assert_array_equal(table.X, X)
    np.testing.assert_array_equal(table.y, X[:, 0] * 2)
    assert table.axis[-1] == 958


@pytest.mark.downloads("corn")
def test_a_pls_toolbox_file_opens():
    with pytest.raises(TableError, match="Choose one with sheet="):
        read_table(files.locate("corn.mat"), "oil")
    table = read_table(files.locate("corn.mat"), "oil", sheet="mp5spec").spectra()
    assert (table.X.shape, table.axis[404]) == ((80, 700), 1908)
    assert table.y.mean() == pytest.approx(3.4983875)


def test_new_samples_are_matched_by_name(save):
    table = read_table(save(CLEAN), "protein")
    new = read_new_samples(save("SOIL;extra;größe;sample\nSand;1;2,5;n1\n", "new.csv"), table)
    assert new.reset_index().to_numpy().tolist() == [["n1", 2.5, "sand"]]
    for content, message in [
        ("soil,a\nsand,1\n", "lacks.*Größe"),
        ("soil,Größe\npeat,1\n", "peat"),
    ]:
        with pytest.raises(TableError, match=message):
            read_new_samples(save(content, "new.csv"), table)


def test_new_spectra_need_the_same_axis(save):
    table = read_table(save("y,900,902,904\n1,1.5,2.5,3.5\n2,2.5,3.5,1.5\n"), "y").spectra()
    reversed_axis = save("id,904.0 nm,902.001 nm,900 nm\na,3,2,1\n", "new.csv")
    assert read_new_samples(reversed_axis, table).to_numpy().tolist() == [[1, 2, 3]]
    for header in ("id,901,903,905", "id,900,902,fat"):
        with pytest.raises(TableError, match="wavelength axis"):
            read_new_samples(save(header + "\na,1,2,3\n", "new.csv"), table)


def test_new_spectra_need_only_the_inputs_and_may_have_more(save):
    frame = "y,900,902,904,906\n1,1.5,2.5,3.5,4\n2,2.5,3.5,1.5,5\n"
    table = read_table(save(frame), "y", exclude=["902"]).spectra()
    for content in ("id,900.0,904.0,906.0\na,1,2,3\n", "id,898,900,901,904,906\na,0,1,0,2,3\n"):
        assert read_new_samples(save(content, "new.csv"), table).to_numpy().tolist() == [[1, 2, 3]]
    with pytest.raises(TableError, match="set samples_in="):
        read_new_samples(save("nm,signal\n900,0.1\n902,0.2\n904,0.3\n906,0.4\n", "new.csv"), table)


def test_a_reference_of_a_new_class_is_kept(save):
    table = read_table(save(CLEAN), "soil")
    found = read_new_targets(save("soil,Größe,protein\nsand,1,2\npeat,2,3\n", "new.csv"), table)
    assert found.tolist() == ["sand", "peat"]


def test_reference_values_come_with_new_samples_even_for_a_table_without_rows(save):
    axis = {"900": 900.0, "902": 902.0, "904": 904.0}
    X, y = pd.DataFrame(columns=list(axis), dtype=float), pd.Series(name="fat", dtype=float)
    like = Table(X, y, wavelengths=axis)
    path = save("id,FAT,900,902,904\na,1.5,3,2,1\nb,,4,5,6\n")
    references = read_new_targets(path, like)
    assert references.index.equals(read_new_samples(path, like).index)
    assert references.name == "fat"
    np.testing.assert_array_equal(references, [1.5, np.nan])
    for content in ("id,900,902,904\na,3,2,1\n", "id,fat,900,902,904\na,,3,2,1\n"):
        assert read_new_targets(save(content), like) is None


def test_limits(save, monkeypatch):
    with pytest.raises(TableError, match="over the limit"):
        read_table(save("a,b\n" + "1,2\n" * 1_000_001))
    monkeypatch.setattr(sources, "MAX_BYTES", 10)
    with pytest.raises(TableError, match="over the limit"):
        read_table(save(CLEAN))


@given(
    st.lists(st.tuples(st.floats(-1e12, 1e12), st.sampled_from(["a b", 'say "hi"', "x;y,z", "é"]))),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("|", ".")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.booleans(),
)
def test_a_saved_table_comes_back(tmp_path_factory, rows, marks, encoding, index):
    frame = pd.DataFrame([(0.25, "a b"), (-0.5, "é"), *rows], columns=["dose, µg", "kind"])
    path = tmp_path_factory.mktemp("trip") / "table.txt"
    frame.to_csv(path, sep=marks[0], decimal=marks[1], encoding=encoding, index=index)
    X = read_table(path).X
    assert list(X) == list(frame)
    np.testing.assert_allclose(X["dose, µg"], frame["dose, µg"], rtol=1e-14, atol=1e-300)
    assert X["kind"].tolist() == frame["kind"].tolist()


def test_a_merged_cell_holds_for_all_its_rows(save):
    path = save({"a": [["x", "y"], [1.5, 7], [2.5, None], [3.5, 8]]})
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("B2:B3")
    book.save(path)
    assert read_table(path, "y").y.tolist() == [7, 7, 8]
