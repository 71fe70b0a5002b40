"""What is ambiguous is refused, and the option that the message names settles it."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from fslib import read_table
from fslib.data import TableError, read_new_samples
from tests.tables.samples import N, samples

AXIS = np.linspace(950, 1650, 40).round(2)


def spectra(n=12, axis=AXIS, seed=0):
    values = np.random.default_rng(seed).normal(size=(n, len(axis))).cumsum(axis=1) / 50 + 1
    return pd.DataFrame(values.round(4), pd.Index(range(n), name="id") + 100 * seed, axis)


@pytest.mark.parametrize(("cells", "slip"), [(["6.876", "1.25"], "5,123"), (["6,876"], "5.123")])
def test_one_other_mark_among_decimals(save, cells, slip):
    frame = samples(d=[*np.resize(cells, N - 1), slip])
    path = save(frame.to_csv(index=False, sep=";", decimal=cells[0][1]))
    with pytest.raises(TableError, match=f"Row 37, column 'd': {slip} .* decimal="):
        read_table(path)
    assert read_table(path, decimal=cells[0][1]).X["d"].max() == 5123


def test_a_quoted_column_shows_its_mark_however_late(save):
    cells = [f"{x:.3f}".replace(".", ",") for x in np.linspace(1.001, 9, 400)]
    frame = pd.DataFrame({"a": cells})
    with pytest.raises(TableError, match="decimal="):
        read_table(save(frame.assign(b=cells).to_csv(index=False)))
    frame.loc[350, "a"] = "0,512"
    assert read_table(save(frame.assign(b=7).to_csv(index=False))).X["a"].max() == 9


def test_thousands_that_are_plain_need_no_option(read):
    for cells in (["52,341", "61,007"], ["1,234", "987"], ["1,234", "2,500.5"]):
        assert read(samples(pay=cells)).X["pay"].iloc[0] == float(cells[0].replace(",", ""))


@pytest.mark.parametrize("bare", ["12", "0.5"])
def test_a_share_with_and_without_its_sign(read, bare):
    with pytest.raises(TableError, match=f"{bare} has no % sign"):
        read(samples(fat=["10%", "0", bare]))


def test_grades_with_a_minus_are_no_debits(read):
    frame = samples(grade=["1", "1-", "2", "2-"])
    with pytest.raises(TableError, match=r"'1-' .* categories="):
        read(frame)
    assert read(frame, categories="grade").X["grade"].nunique() == 4


@pytest.mark.parametrize("rows", [(10, 25), (10, 11)])
def test_ditto_marks_swallow_no_rows(save, read, rows):
    lines = samples(note=["ok", "bad"]).to_csv(index=False).splitlines()
    for k in rows:
        lines[k] = lines[k].rpartition(",")[0] + ',"'
    with pytest.raises(TableError, match="Row 11 has a quote"):
        read_table(save("\n".join(lines)))
    assert len(read(samples(note=["ok", "dried twice,\nat 40, then 60"])).X) == N


def test_classes_that_are_one_number(read):
    frame = samples(y=["1.1", "1.2", "1.10"])
    with pytest.raises(TableError, match=r"1.1 and 1.10. Set categories=y .* keep=y"):
        read(frame)
    assert [read(frame, **{how: "y"}).y.nunique() for how in ("categories", "keep")] == [3, 2]


@pytest.mark.parametrize("corner", ["id", ""])
@pytest.mark.parametrize("axis", [AXIS[::-1], AXIS + 3])
def test_a_second_header_on_another_axis(save, corner, axis):
    def text(frame):
        return frame.rename_axis(corner).to_csv()

    with pytest.raises(TableError, match="Row 14 starts a second table"):
        read_table(save(text(spectra()) + text(spectra(axis=axis, seed=1))))
    assert len(read_table(save(text(spectra()) + text(spectra(seed=1)))).X) == 24


def test_a_first_export_is_no_title_of_a_wider_one(save):
    path = save(spectra(axis=AXIS[:25]).to_csv() + spectra(seed=1).to_csv())
    with pytest.raises(TableError, match=r"Row 14 starts a second, wider table.* header_row=14"):
        read_table(path)
    np.testing.assert_array_equal(read_table(path, header_row=14).X, spectra(seed=1))


def test_a_rounded_second_axis_is_no_spectrum(save):
    second = ",".join(["wavenumber", *(f"{1e7 / nm:.2E}" for nm in AXIS)])
    text = spectra().to_csv().replace("\n", f"\n{second}\n", 1)
    np.testing.assert_array_equal(read_table(save(text)).X, spectra())


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("name", ["Wavelength (nm)", "wavelength_nm", "WL", "x"])
def test_an_axis_behind_a_saved_index(save, name, start):
    frame = spectra().rename("S{}".format).T.rename_axis(name).reset_index()
    path = save(frame.set_axis(frame.index + start).to_csv())
    if name != "x":
        with pytest.raises(TableError, match="samples_in=columns"):
            read_table(path)
    table = read_table(path, samples_in="columns").spectra()
    np.testing.assert_array_equal(table.X, spectra())
    np.testing.assert_array_equal(table.axis, AXIS)


@pytest.mark.parametrize(("n", "names"), [(12, ["c", "d"]), (N, ["a", "b"])])
def test_two_tables_side_by_side(save, n, names):
    left, right = samples()[[*"ab"]], samples(1, n)[[*"ab"]].set_axis(names, axis=1)
    path = save(pd.concat([left, pd.DataFrame({"": []}), right], axis=1).to_csv(index=False))
    with pytest.raises(TableError, match=r"side by side.* exclude=.* keep="):
        read_table(path)
    second = names if n < N else ["a (2)", "b (2)"]
    np.testing.assert_array_equal(read_table(path, exclude=second).X, left)
    assert read_table(path, keep=second[0]).X.shape == (N, 4)
    first = ["a", "b"] if n < N else ["a (1)", "b (1)"]
    np.testing.assert_array_equal(read_table(path, exclude=first).X, right)


def test_matlab_vectors_of_two_lengths(tmp_path):
    random, path = np.random.default_rng(0), tmp_path / "a.mat"
    lengths = {"x": 18, "y": 18, "xtest": 30, "ytest": 30}
    savemat(path, {name: random.normal(size=n) for name, n in lengths.items()})
    for options in ({}, {"sheet": "z"}):
        with pytest.raises(TableError, match="Choose one with sheet="):
            read_table(path, **options)
    assert list(read_table(path, "y").X) == ["x"]
    assert list(read_table(path, sheet="x").X) == ["y", "x"]


def test_an_excluded_column_of_the_second_file_names_no_sample(save):
    frame = samples(sample=[f"Secret{k}" for k in range(N)])
    data = save(frame[[*"ab"]].to_csv(index=False))
    targets = save(frame[["sample", "y"]].to_csv(index=False), "y.csv")
    table = read_table(data, "y", targets=targets, exclude="sample")
    new = read_new_samples(
        save(frame.rename(columns=str.upper).to_csv(index=False), "n.csv"), table
    )
    assert "Secret" not in f"{table} {new}"
    twice = pd.concat([frame, frame[:1].assign(y=77)])
    with pytest.raises(
        TableError, match=r"^the DataFrame: An id has two different 'y'; see row 37"
    ):
        read_table(frame, "y", targets=twice.reset_index(drop=True), id_column="sample")
