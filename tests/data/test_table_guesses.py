"""The user's word wins, a guess rests on the values, and a refusal's advice settles the matter."""

import re

import numpy as np
import pandas as pd
import pytest

from fslib import read_table
from fslib.data import TableError, read_new_samples, read_new_targets
from fslib.reports import reading

pytestmark = pytest.mark.filterwarnings("error")
N = 36


def samples(seed=0, n=N, **columns):
    """Ids, two inputs and a target; each further column repeats the values given."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal([10, 5, 50], [1, 1, 5], (n, 3)).round(2), columns=[*"aby"])
    frame.insert(0, "sample", [f"S{k}" for k in range(n)])
    return frame.assign(**{name: np.resize(np.array(v, object), n) for name, v in columns.items()})


@pytest.fixture
def read(save):
    def read(frame, target="y", tail="", **options):
        return read_table(save(frame.to_csv(index=False) + tail), target, **options)

    return read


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


def with_code(code, columns="ab", **more):
    frame = samples(**more).astype(dict.fromkeys(columns, object))
    for k, name in enumerate(columns):
        frame.loc[k::7, name] = code
    return frame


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
    text[1] = text[1].replace(";", ";1.0", 1)  # 1.010,13
    assert read(["1.069", "1.124"]) == 1069


STATISTICS = ["sum", "mean", "median", "min", "max", "std", "count"]


@pytest.mark.parametrize("label", ["", "Mittelwert", "合計"])
@pytest.mark.parametrize("statistics", [*([name] for name in STATISTICS), STATISTICS], ids=str)
def test_closing_summaries_in_any_language(read, statistics, label):
    frame = samples(seed=len(label))
    rows = frame[[*"aby"]].agg(statistics).round(2).set_axis([label] * len(statistics))
    table = read(frame, tail=rows.to_csv(header=False))
    assert table.y.tolist() == frame["y"].tolist()
    assert "Row 38 holds the columns'" in table.notes[0]


def test_summaries_without_labels_at_the_top_and_between_blocks(read):
    frame = samples()[[*"aby"]]
    for name in ("sum", "mean"):
        assert len(read(pd.concat([frame, frame.agg([name]).round(2)])).y) == N
    total = frame.agg(["sum"]).round(2)
    assert len(read(pd.concat([total, frame])).y) == N
    blocks = [
        part for k in (0, 12, 24) for part in (frame[k : k + 12], frame[k : k + 12].agg(["sum"]))
    ]
    assert read(pd.concat([*blocks, total]).round(2)).y.tolist() == frame["y"].tolist()


def test_extremes_under_labels_like_the_samples(read):
    frame = samples(sample=[first + second for first in "abcdef" for second in "uvwxyz"])
    rows = frame[[*"aby"]].agg(["min", "max"]).set_axis(["najmniej", "najwięcej"])
    assert len(read(frame, tail=rows.to_csv(header=False)).y) == N


def test_samples_that_only_resemble_a_summary_stay(read):
    assert len(read(samples(), tail="SD,10.4,4.1,55\nTotal,9.1,5.5,47\n").y) == N + 2
    corners = [(t, p, c) for t in (100, 200) for p in (1, 3) for c in (5, 15)]
    design = pd.DataFrame([*corners, (150, 2, 10)], columns=[*"tpc"]).assign(y=samples()["y"])
    assert len(read(design).y) == 9
    dilutions = pd.DataFrame({"dose": 2.0 ** np.arange(12), "y": 0.31 * 2.0 ** np.arange(12)})
    assert [len(read(rows, None).X) for rows in (dilutions, dilutions[::-1])] == [12, 12]
    shares = np.random.default_rng(0).exponential(size=(N, 30)) ** 4
    shares[np.arange(30), np.arange(30)] = shares[-4] = 0
    assert len(read_table(pd.DataFrame(shares).add_prefix("c")).X) == N
    for seed in range(40):
        random = np.random.default_rng(seed)
        counts = random.poisson(random.choice([0.3, 2, 20]), (15, random.integers(3, 9)))
        frame = pd.DataFrame(counts).add_prefix("c").sort_values("c0", ignore_index=True)
        assert len(read_table(frame).X) == 15


SHUFFLED = np.random.default_rng(1).permutation(N)


@pytest.mark.parametrize(
    ("name", "values", "is_input"),
    [
        ("seq", np.delete(np.arange(N + 5), [3, 4, 9, 20, 30]), False),
        ("Lfd", np.arange(N) % 12 + 1000 * (np.arange(N) // 12), False),
        ("tube", np.arange(N)[::-1] + 500, False),
        ("tube", SHUFFLED + 500, False),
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


def with_means(frame):
    return pd.concat([frame, frame[[*"aby"]].agg(["mean"]).round(2).assign(sample="Mittel")])


def test_the_user_may_restore_a_row_of_any_file(save):
    frame = with_means(samples())
    path = save(frame.to_csv(index=False))
    table = read_table(path, "y")
    assert (len(table.X), "keep=row38" in table.notes[-1]) == (N, True)
    assert read_table(path, "y", keep=["row38"]).y.tolist() == frame["y"].tolist()
    turned = save(frame.T.to_csv(header=False), "turned.csv")
    assert "keep=column38" in read_table(turned, samples_in="columns").notes[-1]
    assert len(read_table(turned, samples_in="columns", keep="column38").X) == N + 1
    assert len(read_table(path, "y", targets=path, keep=["row38", "targets_row38"]).y) == N + 1
    assert len(read_table(path, "y", targets=path, keep=["row38"]).y) == N
    noted = save(samples().to_csv(index=False) + "control,,,\n", "noted.csv")
    assert [len(read_table(noted, keep=keep).X) for keep in ([], ["row 38"])] == [N, N + 1]
    for wrong, words in [("row39", "names row 39"), ("Mittel", "as in keep=row26")]:
        with pytest.raises(TableError, match=words):
            read_table(path, keep=[wrong])


def test_rows_left_out_of_the_new_samples_are_reported_and_can_be_restored(save):
    parameters = {"data": save(samples().to_csv(index=False)), "target": "y", "predict_sheet": ""}
    parameters["predict"] = save(with_means(samples(1)).to_csv(index=False), "new.csv")
    table, new = reading.read(parameters, "")
    assert len(new) == N
    assert re.match("In the new samples: Row 38 .* keep=predict_row38", table.notes[-1])
    table, new = reading.read(parameters | {"keep": ["predict_row38"]}, "")
    assert (len(new), table.notes) == (N + 1, [])


def test_quartiles_and_the_means_of_blocks_are_no_samples(read):
    frame = samples()
    described = frame[[*"aby"]].describe()
    assert len(read(frame, tail=described.to_csv(header=False)).y) == N
    quartiles = described.loc[["25%", "75%"]].set_axis(["Q1", "Q3"]).round(2)
    assert len(read(frame, tail=quartiles.to_csv(header=False)).y) == N
    assert len(read(pd.concat([with_means(frame)[-1:], frame])).y) == N
    appended = pd.concat([with_means(frame[:30]), frame[30:]])
    assert read(appended, tail="checked,,,\n").y.tolist() == frame["y"].tolist()
    ratings = pd.DataFrame([[1, 5], [5, 1], [3, 3], [5, 5], [1, 1], [3, 3]] * 3, columns=[*"ay"])
    assert len(read(ratings).y) == 18
    for size in (3, 12):
        blocks = pd.concat([with_means(frame[k : k + size]) for k in range(0, N, size)])
        assert read(blocks).y.tolist() == frame["y"].tolist()


def test_remarks_are_neither_inputs_nor_broken_rows(read):
    frame = samples(remark=["", "", "again on Monday", *[""] * N])
    table = read(frame, tail="\n* measured in May, lab 2\n")
    assert (list(table.X), len(table.X)) == (["a", "b"], N)


def test_a_first_column_named_id_may_be_an_inner_diameter(read):
    frame = samples().rename(columns={"sample": "ID"})
    assert "ID" in read(frame.assign(ID=(SHUFFLED * 0.137 + 9).round(3))).X
    assert "ID" not in read(frame.assign(ID=[f"{k // 6}.{k % 6 + 1}" for k in SHUFFLED])).X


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
    "frame",
    [
        samples(),
        samples()[[*"bay"]],
        samples(g=["oat", "rye"])[["g", "a"]],
        with_code("?", "a"),
        with_code("", "b")[[*"bay"]],
        with_code("NA", "a")[[*"aby"]],
        samples(g=["oat", "rye"], h=[*"pqr"])[[*"gh"]],
        pd.DataFrame(np.random.default_rng(0).random((N, 40)).cumsum(axis=1).round(3)),
    ],
)
def test_a_first_row_like_the_rest_is_refused(save, frame):
    path = save(frame.to_csv(index=False, header=False))
    with pytest.raises(TableError, match=r"header_row=0 .* header_row=1"):
        read_table(path)
    assert len(read_table(path, header_row=0).X) == N
    assert len(read_table(save(frame.to_csv(index=False))).X) == N


@pytest.mark.parametrize(
    "top",
    [
        "Operator,Ann,Date,today\n\n",
        "Run,3,,checked\n",
        "Trial,,by,Ann\nsite,,,north\n",
        ",in,,out\n",
    ],
)
def test_notes_as_wide_as_the_table_are_not_its_header(save, top):
    assert list(read_table(save(top + samples().to_csv(index=False)), "y").X) == ["a", "b"]


@pytest.mark.parametrize(
    "tail", ["source,field book,,\n", "\nprinted,2026,,\n", "\nNotes\nby,Ann,on,Monday\n"]
)
def test_notes_below_the_table_are_no_samples(read, tail):
    table = read(samples().drop(columns="y").assign(c=SHUFFLED / 4), None, tail)
    assert table.X.shape == (N, 3)


def test_files_put_end_to_end_with_their_rows_of_units(save):
    text = samples().to_csv(index=False).replace("\n", "\n,kg,kg,%\n,dry,wet,dry\n", 1)
    assert read_table(save(text * 2), "y").y.tolist() == samples()["y"].tolist() * 2


def test_a_share_with_and_without_its_sign_is_refused(read):
    with pytest.raises(TableError, match="12 has no % sign"):
        read(samples(fat=["10%", "12"]))


def test_a_sample_without_readings_is_no_note(read):
    with pytest.raises(TableError, match="missing=ND"):
        read(samples(), tail="S99,ND,ND,ND\n")
    assert len(read(samples(), None, tail="S99,NA,NA,NA\n").X) == N + 1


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
