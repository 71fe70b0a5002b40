"""Which rows are samples, and which are summaries, notes or the header."""

import re

import numpy as np
import pandas as pd
import pytest

from fslib import read_table
from fslib.data import TableError
from fslib.reports import reading
from tests.tables.samples import SHUFFLED, N, samples, with_code

STATISTICS = ["sum", "mean", "median", "min", "max", "std", "count"]


@pytest.mark.parametrize("statistics", [*([name] for name in STATISTICS), STATISTICS], ids=str)
def test_rows_labelled_as_summaries(read, statistics):
    frame = samples()
    table = read(frame, tail=frame[[*"aby"]].agg(statistics).round(2).to_csv(header=False))
    assert table.y.tolist() == frame["y"].tolist()
    assert table.notes[0].startswith("Row 38 ")


@pytest.mark.parametrize("label", ["", "średnia", "合計"])
@pytest.mark.parametrize("name", ["sum", "mean"])
def test_exact_sums_and_means_under_any_label(read, name, label):
    frame = samples(seed=len(label))
    row = frame[[*"aby"]].agg([name]).round(2).assign(sample=label)
    for parts in ([frame, row], [row[list(frame)], frame]):
        table = read(pd.concat(parts))
        assert table.y.tolist() == frame["y"].tolist()
        assert f"holds the columns' {name}s" in table.notes[0]


@pytest.mark.parametrize("label", ["", "Subtotal", "East mean"])
def test_summaries_below_each_block(read, label):
    frame, name = samples(), "mean" if "mean" in label else "sum"
    blocks = [frame[k : k + 12] for k in (0, 12, 24)]
    ends = [block[[*"aby"]].agg([name]).assign(sample=label) for block in (*blocks, frame)]
    parts = [part for pair in zip(blocks, ends, strict=False) for part in pair] + ends[-1:]
    assert read(pd.concat(parts).round(2)).y.tolist() == frame["y"].tolist()


def test_a_small_total_counts_only_without_a_label(save):
    text = "plot,y\na,3\nb,4\nc,6\n{},13\n"
    assert [len(read_table(save(text.format(label)), keep="y").X) for label in ("", "d")] == [3, 4]


def test_samples_with_few_answers_stay(read):
    frame = samples(degree=["none", "college", "school"]).drop(columns="sample")
    frame.loc[[3, 20, N - 2, N - 1], [*"aby"]] = np.nan
    assert len(read(frame, None).X) == N
    assert len(read(samples(), None, tail="Zimbabwe,,,\n").X) == N + 1
    upper = samples()[[*"aby"]].quantile([0.75]).round(2).set_axis([""])
    assert len(read(samples(), tail=upper.to_csv(header=False)).X) == N + 1


def test_samples_that_only_resemble_a_summary_stay(read):
    assert len(read(samples(), tail="SD,10.4,4.1,55\nMax,9.1,5.5,47\n").y) == N + 2
    assert len(read(samples(sample=["Good", "Poor", "Average"])).y) == N
    corners = [(t, p, c) for t in (100, 200) for p in (1, 3) for c in (5, 15)]
    design = pd.DataFrame([*corners, (150, 2, 10)], columns=[*"tpc"]).assign(y=samples()["y"])
    assert len(read(design).y) == 9
    dilutions = pd.DataFrame({"dose": 2.0 ** np.arange(12), "y": 0.31 * 2.0 ** np.arange(12)})
    assert [len(read(rows, None).X) for rows in (dilutions, dilutions[::-1])] == [12, 12]
    assert len(read_table(pd.DataFrame({"angle": np.arange(9) * np.pi / 4})).X) == 9
    shares = np.random.default_rng(0).exponential(size=(N, 30)) ** 4
    shares[np.arange(30), np.arange(30)] = shares[-4] = 0
    assert len(read_table(pd.DataFrame(shares).add_prefix("c")).X) == N
    for seed in range(40):
        random = np.random.default_rng(seed)
        counts = random.poisson(random.choice([0.3, 2, 20]), (15, random.integers(3, 9)))
        frame = pd.DataFrame(counts).add_prefix("c").sort_values("c0", ignore_index=True)
        assert len(read_table(frame).X) == 15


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
    noted = save(samples().to_csv(index=False) + "# control,,,\n", "noted.csv")
    assert [len(read_table(noted, keep=keep).X) for keep in ([], ["row 38"])] == [N, N + 1]
    for wrong, words in [
        ("row39", "names row 39"),
        ("Mittel", "keep=Mittel is not one of its columns"),
    ]:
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


def test_a_pasted_description_is_no_sample(read):
    frame = samples()
    assert len(read(frame, tail=frame[[*"aby"]].describe().to_csv(header=False)).y) == N
    appended = pd.concat([with_means(frame[:30]), frame[30:]])
    assert read(appended, tail="Note: checked,,,\n").y.tolist() == frame["y"].tolist()
    ratings = pd.DataFrame([[1, 5], [5, 1], [3, 3], [5, 5], [1, 1], [3, 3]] * 3, columns=[*"ay"])
    assert len(read(ratings).y) == 18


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
    "tail",
    [
        "source,field book,,\n",
        ",effect,1695,\n",
        "\nprinted,2026,,\n",
        "\nNotes\nby,Ann,on,Monday\n",
    ],
)
def test_notes_below_the_table_are_no_samples(read, tail):
    table = read(samples().drop(columns="y").assign(c=SHUFFLED / 4), None, tail)
    assert table.X.shape == (N, 3)


def test_a_first_sample_with_gaps_is_no_header(save):
    text = samples().to_csv(index=False).replace("\n", "\n\nlost,NA,NA,NA\n", 1)
    assert read_table(save(text)).X.shape == (N + 1, 3)


def test_files_put_end_to_end_with_their_rows_of_units(save):
    text = samples().to_csv(index=False).replace("\n", "\n,kg,kg,%\n,dry,wet,dry\n", 1)
    assert read_table(save(text * 2), "y").y.tolist() == samples()["y"].tolist() * 2


def test_a_sample_without_readings_is_no_note(read):
    with pytest.raises(TableError, match="missing=ND"):
        read(samples(), tail="S99,ND,ND,ND\n")
    assert len(read(samples(), None, tail="S99,NA,NA,NA\n").X) == N + 1
