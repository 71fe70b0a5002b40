"""The user's word wins, a guess rests on the values, and a refusal's advice settles the matter."""

import re

import numpy as np
import pandas as pd
import pytest

from fslib import read_table
from fslib.data import TableError, read_new_samples, read_new_targets
from tests.tables.samples import SHUFFLED, N, samples, with_code

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    "labels",
    [
        ["hid", "hId", "hEd", "hAd", "had", "hed"],
        ["AABB", "Aabb", "aabb"],
        ["RrYy", "rryy", "RRYY"],
        ["AAA", "Aaa", "BBB"],
        ["CO", "Co", "Ni"],
        ["-", "+", "++"],
        ["A+", "A-", "-", "+/-"],
        ["NA", "EU", "AS"],
        ["Na", "Ca", "K"],
        ["Nan", "Phrae", "Lampang"],
        ["Null", "Het", "WT"],
        ["NA", "EU", "ASIA", "LATAM"],
        ["-", "pos"],
        ["Lepr/Lepr", "Lepr/lepr", "lepr/lepr"],
        ["A", "a", "B", "b"],
        ["1:10", "1:20", "1:40"],
        ["2", "3", "4", "5more"],
        ["<20", "20-39", ">40"],
        ["5 mg", "10 mg"],
        ["1,2", "2,3,4", "3"],
        ["1,2", "1,3", "2"],
        ["none", "some", "None of these"],
        ["TRUE", "FALSE"],
    ],
    ids=" ".join,
)
def test_labels_stay_apart(read, labels):
    assert read(samples(g=labels)).X["g"].tolist() == samples(g=labels)["g"].tolist()


@pytest.mark.parametrize(
    ("labels", "levels"),
    [
        (["clay", "clay", "Clay", "CLAY", "sand"], ["clay", "sand"]),
        (["Yes", "Yes", "yes", "No", "No", "NO"], ["No", "Yes"]),
        (["New York", "New York", "new york", "Rome"], ["New York", "Rome"]),
        (["red", "NA", "?", "-", "blue"], ["blue", "red"]),
        (["x", ""], ["x"]),
        (["M", "M", "m", "F", "F", "f"], ["F", "M"]),
        (["ja", "ja", "Ja", "nein"], ["ja", "nein"]),
        (["YES", "NO", "NA"], ["NO", "YES"]),
    ],
)
def test_spellings_and_gaps_are_tidied_unless_the_user_names_the_column(read, labels, levels):
    assert read(samples(g=labels)).X["g"].cat.categories.tolist() == levels
    named = read(samples(g=labels), categories=["G"]).X["g"]
    assert set(named.cat.categories) == set(labels) - {""}


@pytest.mark.parametrize("samples_in", ["rows", "columns"])
def test_named_columns_keep_numbers_as_written(save, samples_in):
    labels = ["1.1", "1.10", "01", "1", "1e0", "NA"]
    frame = samples(g=labels, plot=labels, tag=[f"2.{k}" for k in range(1, N + 1)])
    text = frame.to_csv(index=False) if samples_in == "rows" else frame.T.to_csv(header=False)
    options = {"categories": ["g"], "groups": "plot", "id_column": "tag", "samples_in": samples_in}
    table = read_table(path := save(text), "y", **options)
    assert table.X["g"].tolist() == table.groups.tolist() == frame["g"].tolist()
    assert table.X.index.tolist() == frame["tag"].tolist()
    pd.testing.assert_frame_equal(read_new_samples(path, table), table.X)


@pytest.mark.parametrize(
    ("frame", "advice", "n_gaps"),
    [
        (with_code(-200), "missing=-200", 11),
        (with_code(9999), "missing=9999", 11),
        (with_code(-99.9), "missing=-99.9", 11),
        (with_code(-1), "missing=-1", 11),
        (with_code(-999, "a"), "missing=-999", 6),
        (with_code(777), "missing=777", 11),
        (samples(p=[1, 2, 3, 98, 5, 99], q=[99, 1, 2, 4]), "missing=98,99", 21),
        (with_code("ND", "a"), "missing=ND", 6),
        (with_code("n.n.", "a"), "missing=n.n.", 6),
        (samples(lead=["BDL", "BDL", "ND", 3]), "missing=BDL,ND", 27),
        (samples(lead=["neg", "neg", 2.5, "neg", "neg", 7.5]), "missing=neg", 24),
        (with_code(np.inf, "a"), "missing=inf", 6),
    ],
)
def test_a_code_for_a_gap_is_refused_with_advice_that_works(read, frame, advice, n_gaps):
    with pytest.raises(TableError, match=re.escape(advice)):
        read(frame)
    table = read(frame, missing=advice.removeprefix("missing=").split(","))
    assert set(table.X.dtypes) == {np.dtype(float)}
    assert (len(table.X), table.X.isna().sum().sum()) == (N, n_gaps)


def test_a_far_value_may_be_real(read, save):
    assert read(with_code(-200), keep=["a", "b"]).X["a"].min() == -200
    assert read(with_code(-200), exclude=["b"]).X["a"].min() == -200
    assert read(samples(p=[0, 1, 10, 1000], q=[1000, 0, 10, 1, 1])).X["p"].max() == 1000
    assert read(with_code(0)).X["a"].min() == 0
    assert "missing=9999" in read(with_code(9999, "y")).notes[0]
    with pytest.raises(TableError, match="missing=-200"):
        read_new_samples(save(with_code(-200).to_csv(), "new.csv"), read(samples()))
    with pytest.raises(TableError, match="missing=-200,ND"):
        read(with_code(-200, lead=["ND", 1.5, 2.5]), missing=[-200])


def test_na_in_a_target_of_codes_is_ambiguous(read):
    frame = samples(y=["NA", "EU", "SA"])
    with pytest.raises(TableError, match=r"categories=y .* missing=NA"):
        read(frame)
    assert [len(read(frame, **how).y) for how in ({"categories": "y"}, {"missing": "NA"})] == [
        N,
        24,
    ]


def test_a_dot_is_no_thousands_separator_without_evidence(save):
    text = samples().to_csv(index=False, sep=";", decimal=",").splitlines()

    def read(cells, **options):
        cells = ["d", *np.resize(cells, N)]
        path = save("".join(f"{line};{cell}\n" for line, cell in zip(text, cells, strict=True)))
        return read_table(path, "y", **options).X["d"].iloc[0]

    with pytest.raises(TableError, match="decimal="):
        read(["1.069", "1.124"])
    assert [read(["1.069", "1.124"], decimal=mark) for mark in ".,"] == [1.069, 1069]
    assert [read(["1.069", other]) for other in ("1.12", "987")] == [1.069, 1069]


@pytest.mark.parametrize(
    ("name", "values", "is_input"),
    [
        ("seq", np.delete(np.arange(N + 5), [3, 4, 9, 20, 30]), False),
        ("Lfd. Nr.", np.arange(N) % 12 + 1000 * (np.arange(N) // 12), False),
        ("Sample Number:", SHUFFLED + 500, False),
        ("docno", np.arange(N) + 78001, False),
        ("distance", np.arange(N) + 18, True),
        ("name", [f"kind {k}" for k in range(12)], True),
        ("line", [*range(1, 13), "ctl", "ref"], True),
        ("seqn", 73557 + np.cumsum(SHUFFLED + 2), False),
        ("No", SHUFFLED + 1, False),
        ("PatientID", SHUFFLED * 37, False),
        ("barcode_id", [f"1234567890123456789{k}" for k in range(N)], False),
        ("Jahr", np.arange(N) + 1980, True),
        ("season", np.arange(N) + 1980, True),
        ("Platz", np.arange(N) + 1, True),
        ("rank", np.arange(N) + 1, True),
        ("finish", SHUFFLED + 1, True),
        ("level", np.arange(N) * 5, True),
        ("NO", SHUFFLED * 3 % 50, True),
        ("index", SHUFFLED % 9, True),
        ("case", SHUFFLED % 2, True),
        ("subject", ["maths", "art", "music"], True),
    ],
)
def test_serial_numbers_are_told_from_measurements(read, name, values, is_input):
    assert (name in read(samples(**{name: values})).X) == is_input
    assert name in read(samples(**{name: values}), keep=[name]).X


@pytest.mark.parametrize(
    "convert",
    [lambda y: (y * 1.8 + 32).round(1), lambda y: (235.2 / y).round(3), np.log, lambda y: -y / 7],
)
def test_the_target_in_other_units_is_left_out(read, convert):
    frame = samples().assign(copy=lambda frame: convert(frame["y"]))
    assert read(frame).left_out["copy"] == "it is the target in other units"
    assert "copy" in read(frame, keep=["copy"]).X
    noise = np.random.default_rng(1).normal(0, 0.03 * frame["copy"].std(), N)
    assert "copy" in read(frame.assign(copy=(frame["copy"] + noise).round(3))).X


def test_the_classes_under_other_labels_are_left_out(read):
    frame = samples(y=["oat", "rye", "rye", "corn"], kind=[3, 1, 1, 2], near=[3, 1, 2, 2])
    assert list(read(frame).X) == ["a", "b", "near"]
    assert "herd" in read(samples(y=[2, 3, 7], herd=[9, 14, 25])).X


def test_case_tells_an_excluded_column_from_the_target(read):
    assert list(read(samples(Y=SHUFFLED), exclude=["Y"]).X) == ["a", "b"]


def test_an_infinite_value_beside_numbers_in_text_gives_no_warning(read):
    frame = samples(pay=["1,234", "2,345"], end=[1.5, np.inf])
    assert read(frame, missing="inf").X["end"].count() == N / 2
    with pytest.raises(TableError, match="missing=inf"):
        read(frame)


def test_a_code_for_a_gap_may_have_a_decimal_comma(save):
    path = save(with_code(-99.9).astype({"a": float, "b": float}).to_csv(sep=";", decimal=","))
    assert read_table(path, missing=["-99,9"]).X.isna().sum().sum() == 11


def test_an_excluded_column_is_used_for_nothing(read):
    frame = samples(sample=[f"Secret{k // 2}" for k in range(N)], lead=["ND", 1.5])
    table = read(frame, exclude=["sample", "lead"], tail=",,,,checked\n")
    assert (table.groups, table.X.index.name, len(table.X)) == (None, "row", N)
    assert "Secret" not in str(table)
    with pytest.raises(TableError, match="The target 'y' is excluded"):
        read(samples(), exclude=["y"])


@pytest.mark.parametrize("option", ["groups", "id_column"])
def test_an_excluded_column_does_the_job_it_is_named_for_without_its_labels(save, option):
    frame = samples(sample=[f"Secret{k // 2}" for k in range(N)])
    frame.loc[N - 1, "y"] = np.nan
    path = save(frame.to_csv(index=False))
    table = read_table(path, "y", exclude=["SAMPLE"], **{option: "sample"})
    assert table.groups.tolist() == [str(k // 2 + 1) for k in range(N - 1)]
    assert list(table.X) == ["a", "b"]
    assert "Secret" not in f"{table} {read_new_samples(path, table)}"


def test_an_excluded_id_that_is_named_joins_the_files(save):
    frame = samples()
    targets = save(frame[["sample", "y"]][::-1].to_csv(index=False), "y.csv")
    path = save(frame.drop(columns="y").to_csv(index=False))
    table = read_table(path, "y", targets=targets, id_column="sample", exclude=["sample"])
    assert table.y.to_dict() == dict(enumerate(frame["y"], 2))


def test_remarks_are_neither_inputs_nor_broken_rows(read):
    frame = samples(remark=["", "", "again on Monday", *[""] * N])
    table = read(frame, tail="\n* measured in May, lab 2\n")
    assert (list(table.X), len(table.X)) == (["a", "b"], N)


def test_a_later_column_named_id_may_be_an_inner_diameter(read):
    assert "ID" in read(samples(ID=(SHUFFLED * 0.137 + 9).round(3))).X
    plots = [f"{k // 6}.{k % 6 + 1}" for k in SHUFFLED]
    assert "ID" not in read(samples(sample=plots).rename(columns={"sample": "ID"})).X


def test_ids_that_repeat_are_groups_also_beside_row_numbers(read):
    frame = samples(sample=range(1, N + 1), Subject=range(301, 313), case=[*"pqrstuvwxyz"])
    table = read(frame)
    assert (table.groups.name, table.groups.nunique()) == ("Subject", 12)
    assert list(table.X) == ["a", "b", "case"]
    assert (
        read(frame.assign(patient_name=frame["Subject"].map("P{}".format))).groups.nunique() == 12
    )


def test_two_ids_that_repeat_need_a_choice(read):
    frame = samples(Subject=range(12), item_id=range(11))
    with pytest.raises(TableError, match=r"'Subject', 'item_id'.* groups="):
        read(frame)
    table = read(frame, groups="item_id")
    assert (table.groups.nunique(), list(table.X)) == (11, ["a", "b"])
    assert read(frame, id_column="Subject").groups.nunique() == 12


def test_a_copy_of_the_target_in_whole_pounds_is_left_out(read):
    frame = samples().assign(y=lambda frame: (frame["y"] / 2).round(2))
    assert "lb" not in read(frame.assign(lb=(frame["y"] * 2.2046).round())).X


def test_an_accent_is_the_same_in_both_its_encodings(read):
    assert read(samples(g=["caf\u00e9", "cafe\u0301", "tea"])).X["g"].nunique() == 2


@pytest.mark.parametrize(("name", "encoding"), [("Влажность", "cp1251"), ("产量", "gbk")])
def test_another_script_is_refused_rather_than_garbled(save, name, encoding):
    path = save(samples().rename(columns={"a": name}).to_csv().encode(encoding))
    with pytest.raises(TableError, match="encoding="):
        read_table(path)
    assert name in read_table(path, encoding=encoding).X


def test_advice_can_be_typed_into_a_shell(read):
    with pytest.raises(TableError, match="Set 'missing=<LOD' if"):
        read(with_code("<LOD", "a"))


@pytest.mark.parametrize(
    ("known", "written", "value"),
    [
        (["clay", "sand"], "CLAY", "clay"),
        (["clay", "sand"], "NA", None),
        (["clay", "sand"], "peat", TableError),
        (["AaBb", "aabb"], "AABB", TableError),
        (["hid", "had"], "hId", TableError),
        (["+", "++"], "-", TableError),
        (["EU", "SA"], "NA", TableError),
        (["1.1", "1.2"], "1.10", TableError),
        (["1", "2"], "2.0", "2"),
    ],
)
def test_an_unseen_category_is_never_taken_for_another(read, save, known, written, value):
    table = read(samples(g=known), categories=["g"])
    path = save(samples(n=2, g=[written, known[0]]).to_csv(), "new.csv")
    if value is TableError:
        with pytest.raises(TableError, match=re.escape(f"but not {written!r}")):
            read_new_samples(path, table)
    else:
        new = read_new_samples(path, table)["g"]
        assert new.dtype == table.X["g"].dtype
        assert new.iloc[0] == value if value else new.isna().iloc[0]


def test_the_options_hold_for_new_samples_and_their_references(read, save):
    table = read(samples(), missing=[-200])
    path = save(with_code(-200, "ay").to_csv(sep=";"), "new.csv")
    assert read_new_samples(path, table)["a"].isna().sum() == 6
    assert read_new_targets(path, table).isna().sum() == 5


def test_joins_that_could_pair_the_wrong_rows(save):
    frame = samples()
    X, y = frame[[*"ab"]], frame[["y"]]

    def join(first, second, **options):
        return read_table(save(first), "y", targets=save(second, "y.csv"), **options).y.tolist()

    plain, with_ids = X.to_csv(index=False), frame[["sample", "y"]].to_csv(index=False)
    for first, second, words in [
        (plain, y[1:].to_csv(index=False), "35 rows and the data have 36"),
        (plain, with_ids, "exclude="),
        (X.to_csv(), y.set_axis(range(1, N + 1)).to_csv(), "from 0 and the other from 1"),
    ]:
        with pytest.raises(TableError, match=words):
            join(first, second)
    right = y["y"].tolist()
    assert join(plain, with_ids, exclude=["sample"]) == right
    assert join(plain, y.to_csv(index=False, sep=";", decimal=",")) == right
    ids = pd.Index(["1", "01", "a", "A", *map(str, range(4, N))], name="id")
    assert join(X.set_axis(ids).to_csv(), y.set_axis(ids)[::-1].to_csv()) == right


@pytest.mark.parametrize("prefix", ["wl", "V", "band_"])
def test_numbered_columns_are_channels_if_they_look_like_spectra(save, prefix):
    noise = np.random.default_rng(0).normal(size=(N, 12))
    frame = pd.DataFrame(noise.cumsum(axis=1), columns=[f"{prefix}{k + 1}" for k in range(12)])
    table = read_table(path := save(frame.iloc[:, ::-1].to_csv())).spectra()
    assert table.axis.tolist() == list(range(1, 13))
    np.testing.assert_allclose(read_new_samples(path, table), frame)
    with pytest.raises(TableError, match="need wavelengths"):
        read_table(pd.DataFrame(noise).add_prefix("V")).spectra()
