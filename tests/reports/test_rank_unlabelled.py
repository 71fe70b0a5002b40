import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine

from fslib import PCALAP, SPEC, LaplacianScore, read_table
from fslib.data import TableError
from fslib.reports import rank_unlabelled as report
from fslib.reports.rank_unlabelled import sections, structure
from fslib.reports.selection import names
from tests.reports.reader import run

METHODS = [LaplacianScore(), SPEC(), PCALAP()]
SIGNAL = {"s1", "s2", "s3"}


def noise(n, p=6):
    random = np.random.default_rng(0)
    kinds = [
        lambda: random.normal(size=n),
        lambda: random.choice(["Ann", "Bob", "Cy"], n),
        lambda: random.integers(2, size=n),
        lambda: random.lognormal(0, 2, n),
        lambda: np.where(random.random(n) < 0.2, np.nan, random.random(n)),
        lambda: random.poisson(1, n),
    ]
    return pd.DataFrame({f"n{j}": kinds[j % 6]() for j in range(p)})


def clusters(n=150):
    random = np.random.default_rng(1)
    centres = np.array([[0, 0, 0], [4, 4, -4], [8, -3, 3]])[random.integers(3, size=n)]
    return noise(n).join(pd.DataFrame(centres + random.normal(size=(n, 3)), columns=sorted(SIGNAL)))


def find(frame, method=METHODS[0], n_keep=0, **options):
    return report.find_structure(read_table(frame, **options), method, n_keep, 0)


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_real_columns_are_found_among_thirty_of_noise(load):
    real = load(as_frame=True).data
    assert set(names(find(real.join(noise(len(real), 30))).columns)) == set(real)


@pytest.mark.parametrize("method", METHODS)
def test_clusters_are_found_and_help_to_guess(method):
    found = find(clusters(), method)
    assert set(found.columns.index[:3]) == set(names(found.columns)) == SIGNAL
    assert found.columns["stability"].tolist() == [1] * 3 + [0] * 6
    assert found.errors.is_monotonic_increasing and found.errors.iloc[-1] == pytest.approx(1, 0.1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("copies", [1, 5])
def test_noise_has_no_structure(method, copies):
    found = find(pd.concat([noise(100)] * copies, ignore_index=True), method)
    assert (names(found.columns), found.n_independent) == ([], 100)


def test_replicates_that_share_a_group_count_once():
    frame = noise(60).iloc[np.arange(300) // 5].rename_axis("lot").reset_index()
    frame["n0"] += np.random.default_rng(2).normal(size=300)
    assert find(frame, groups="lot").n_independent == 60
    assert not names(find(frame, groups="lot").columns)
    with pytest.raises(TableError, match="groups=n1 has only 3 values"):
        find(frame, groups="n1")


def test_whole_columns_are_named_and_a_weak_category_does_not_lead():
    frame = clusters(400)
    frame["kind"] = pd.cut(frame["s1"], [-9, 2, 6, 19], labels=["low", "middle", "high"])
    frame["lean"] = np.where(
        frame["s2"] + 4 * frame["n0"].sample(frac=1, random_state=0).values > 0, "u", "v"
    )
    frame.loc[:5, ["lean", "s3"]] = np.nan
    chosen = names(find(frame).columns)
    assert set(chosen) == SIGNAL | {"kind", "lean"} and chosen[-1] == "lean"


def test_a_list_of_fixed_length_names_its_fillers():
    assert set(names(find(clusters(), n_keep=2).columns)) < SIGNAL
    found = find(clusters(), n_keep=4)
    *linked, filler = names(found.columns)
    assert set(linked) == SIGNAL and found.table.X[filler].nunique() > 10
    assert f"no link found: {filler}." in sections._about_the_list(found)


def test_a_table_too_wide_to_shuffle_gets_the_same_answer(monkeypatch):
    monkeypatch.setattr(structure, "_MOST_SHUFFLING", 0)
    found = find(clusters())
    assert not found.shuffled and set(names(found.columns)) == SIGNAL


def test_copies_and_drift_are_named():
    said = run("rank_unlabelled", noise(100).eval("inches = n0 / 2.54")).first_screen
    assert "n0 (a near copy of inches)" in said and "Neighbouring" not in said
    walks = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 6)).cumsum(axis=0))
    assert "order of time" in run("rank_unlabelled", walks.add_prefix("v")).first_screen
    assert "no two columns go together" in run("rank_unlabelled", noise(100)).first_screen


@pytest.mark.parametrize("n_keep", [0, 99])
@pytest.mark.parametrize("method", [LaplacianScore(standardize=False), PCALAP()])
@pytest.mark.parametrize("shape", ["one column", "tiny", "text only"])
def test_every_section_copes_with_odd_tables(shape, method, n_keep, capsys):
    frame = {
        "one column": noise(40, 1),
        "tiny": clusters(15),
        "text only": noise(60)[["n1"]].assign(twin=lambda X: X["n1"].where(X.index > 5)),
    }[shape]
    found = find(frame, method, n_keep)
    for section in (
        report.show_answer,
        report.show_reading,
        report.show_columns,
        report.show_errors,
    ):
        section(found)
    report.show_samples(found, found.table.X.iloc[:2])
    assert np.isfinite(found.errors).all() and "The answer" in capsys.readouterr().out


def test_six_components_of_a_table_with_text(tmp_path):
    clusters().rename(columns={"s1": "<b>$s$"}).to_csv(tmp_path / "a.csv", index=False)
    words = "run rank_unlabelled data=a.csv predict=a.csv method=pca_lap n_keep=6 --out out"
    subprocess.run([sys.executable, "-m", "fslib", *words.split()], cwd=tmp_path, check=True)
    out = tmp_path / "out"
    assert set(json.loads((out / "results.json").read_bytes())["selected"]) == {
        "<b>$s$",
        "s2",
        "s3",
    }
    scores = pd.read_csv(out / "scores.csv", index_col=0)
    assert scores.shape == (150, 6)
    np.testing.assert_allclose(pd.read_csv(out / "new_predictions.csv", index_col=0), scores)
    assert (out / "errors.csv").exists() and (out / "coefficients.csv").exists()
    assert "<b>$s$" not in (out / "report.html").read_text("utf-8")
