import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from fslib import CARS, TableError, read_table
from fslib.reports import (
    BRIER,
    MAE,
    RMSE,
    as_numbers,
    evaluate,
    plain_baselines,
    without_gaps,
)
from fslib.reports.frame import verdict
from fslib.reports.measures import auc

AWKWARD = ["=1+1", "<b>cost</b> in $ and $\\frac", "{x} é"]


def normal(n, p):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n, p))).add_prefix("v")


def run(tmp_path, *words):
    command = [sys.executable, "-m", "fslib", "run", *words, "--out", "my {résultat}"]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)


class Recaller(RegressorMixin, BaseEstimator):
    """Predicts 1 for a row whose first input it has seen."""

    def fit(self, X, y):
        self.seen_ = set(X.iloc[:, 0])
        return self

    def predict(self, X):
        return X.iloc[:, 0].isin(self.seen_).to_numpy(float)


@pytest.mark.parametrize("groups", ["lot", None], ids=["groups", "copies"])
def test_replicates_never_straddle_a_fold(groups):
    frame = normal(30, 3).assign(lot=np.arange(30) * 3)
    frame = pd.concat([frame, frame.assign(v1=0.0) if groups else frame], ignore_index=True)
    table = read_table(frame, "v2", groups=groups)
    result = evaluate(
        table, {"memory": make_pipeline(Recaller()), **plain_baselines(table, RMSE)}, RMSE, 0
    )
    assert not np.any(result.held_out["memory"])
    assert result.fitted("memory").predict(table.X).all()


def test_gaps_are_filled_from_the_training_rows_and_leave_a_trace():
    known = pd.DataFrame({"a": [1, 2, 9, np.nan], "b": pd.Categorical(["u", "v", "v", "v"])})
    new = pd.DataFrame({"a": [np.nan, 100], "b": pd.Categorical([None, "u"], ["u", "v"])})
    assert without_gaps().fit(known).transform(new).to_dict("list") == {
        "a": [2, 100],
        "a is missing": [1, 0],
        "b": ["(missing)", "u"],
    }


def test_selecting_from_noise_does_not_beat_the_baseline():
    table = read_table(normal(50, 200), "v0")
    result = evaluate(
        table, {"CARS": make_pipeline(CARS()), **plain_baselines(table, RMSE)}, RMSE, 0
    )
    assert result.fitted("CARS")[-1].rmsecv_.min() < 0.5 * table.y.std() < result.errors()["CARS"]
    assert result.recommended == "the mean"
    assert verdict(result).startswith("The predictions are by the mean, a guess")


def test_errors_are_given_with_and_without_gross_targets():
    frame = normal(100, 3).eval("y = 2 * v0 + 0.1 * v2").drop(columns="v2")
    frame.loc[[5, 50, 70], "y"] = 9999
    table = read_table(frame, "y")
    result = evaluate(table, plain_baselines(table, MAE), MAE, 0)
    assert np.flatnonzero(result.wrong).tolist() == [5, 50, 70]
    assert result.errors().iloc[0] < 0.1
    assert result.errors(with_wrong=True).iloc[0] == pytest.approx(0.03 * 9999, rel=0.01)


def test_a_baseline_that_is_clearly_better_makes_the_predictions():
    table = read_table(normal(400, 3).eval("y = abs(v0) * 3 + 0.1 * v2").drop(columns="v2"), "y")
    result = evaluate(table, plain_baselines(table, RMSE), RMSE, 0)
    assert (result.ours, result.recommended) == ("ridge regression", "gradient boosting")
    new = pd.DataFrame({"v0": [-1.0, 0.0], "v1": 0.0})
    np.testing.assert_allclose(result.predict(new)["predicted"], [3, 0], atol=0.5)
    assert "by gradient boosting" in verdict(result)


def test_the_files_are_safe_to_hand_on(tmp_path):
    frame = normal(60, 3).set_axis(["温度", "dose", "y"], axis=1).eval("y = y + 3 * `温度`")
    frame.insert(0, "patient_name", [f"Secret {letter}{k}" for k, letter in enumerate("abc" * 20)])
    path = tmp_path / "ward 7" / "a.csv"
    path.parent.mkdir()
    frame.to_csv(path, index=False)
    words = [f"data={path}", f"predict={path}", "target=y", "exclude=patient_name"]
    assert run(tmp_path, "select_features", *words).returncode == 0
    files = {
        file.name: file.read_text("utf-8")
        for file in (tmp_path / "my {résultat}").glob("*.*")
        if file.is_file()
    }
    assert {"report.html", "new_predictions.csv", "select_features.ipynb"} <= set(files)
    for name, text in files.items():
        assert not [
            word for word in ("Secret", str(tmp_path), "ward 7", "Warning") if word in text
        ], name
    assert ">温度</text>" in files["select_features.ipynb"]


def test_a_yes_or_no_column_counts_once():
    frame = pd.DataFrame({"a": list("uvu"), "b": list("xyz")}, dtype="category")
    assert list(as_numbers().fit_transform(frame)) == ["a = v", "b = x", "b = y", "b = z"]


@pytest.mark.parametrize("notebook", ["select_features", "additive_model"])
def test_a_users_file_becomes_a_report_in_which_names_stay_text(tmp_path, notebook):
    frame = normal(150, 4).set_axis([*AWKWARD, "noise"], axis=1)
    frame["Grade"] = np.where(
        frame[AWKWARD].sum(axis=1) + frame["noise"].shift(1, fill_value=0) > 0, "@a", "b"
    )
    frame.iloc[3, 0] = np.nan
    frame.index = pd.Index([f"s{i}" for i in range(150)], name="id")
    frame.to_csv(tmp_path / "my {data} é.csv", sep=";", decimal=",")
    frame.iloc[:4, 3::-1].to_csv(tmp_path / "new.csv")
    done = run(tmp_path, notebook, "data=my {data} é.csv", "target=grade", "predict=new.csv")
    assert done.returncode == 0, done.stderr
    out = tmp_path / "my {résultat}"
    assert set(AWKWARD) <= set(json.loads((out / "results.json").read_bytes())["selected"])
    assert "'=1+1" in pd.read_csv(out / "selection.csv")["column"].tolist()
    predicted = pd.read_csv(out / "new_predictions.csv")
    assert predicted["id"].tolist() == ["s0", "s1", "s2", "s3"]
    assert set(predicted["predicted"]) <= {"'@a", "b"}
    report = (out / "report.html").read_text("utf-8")
    assert "&lt;b&gt;cost" in report
    assert "<b>cost" not in report
    assert report.index('class="answer') < report.index("Missing inputs: 1 cell")


def test_the_saved_calibration_gives_the_saved_predictions(tmp_path):
    spectra = normal(40, 30).set_axis(range(1058, 999, -2), axis=1)
    spectra.assign(fat=spectra[1010] - 2 * spectra[1040] + 5).to_csv(tmp_path / "a.csv")
    words = ["data=a.csv", "target=fat", "predict=a.csv", "n_iter=200"]
    assert run(tmp_path, "select_wavelengths", *words).returncode == 0
    out = tmp_path / "my {résultat}"
    equation = pd.read_csv(out / "coefficients.csv", index_col=0)["coefficient"]
    np.testing.assert_allclose(equation[["intercept", "1010", "1040"]], [5, 1, -2], atol=1e-6)
    by_hand = spectra.rename(columns=str).assign(intercept=1)[equation.index] @ equation
    np.testing.assert_allclose(pd.read_csv(out / "new_predictions.csv")["predicted"], by_hand)


def test_a_bad_cell_is_refused_in_one_line(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1.5,2\n#DIV/0!,3\n2.5,4\n")
    refused = run(tmp_path, "robust_regression", "data=a.csv", "target=y")
    assert refused.returncode == 2
    assert refused.stderr.splitlines()[-1].startswith("fslib: a.csv: Row 3, column 'x': '#DIV/0!'")
    assert "Traceback" not in refused.stderr


def test_auc_is_scikit_learns_in_one_fold_and_a_half_for_constant_guesses():
    rng = np.random.default_rng(0)
    y, chances = (
        pd.Series(rng.choice(list("abc"), 60), dtype="category"),
        rng.dirichlet([1] * 3, 60),
    )
    assert auc(y, chances, np.zeros(60)) == pytest.approx(
        roc_auc_score(y, chances, multi_class="ovr")
    )
    assert auc(y, chances[np.arange(60) % 5], np.arange(60) % 5) == 0.5


def test_four_groups_are_left_out_in_turn():
    table = read_table(normal(40, 2).assign(year=np.arange(40) % 4), "v0", groups="year")
    (folds,) = evaluate(table, plain_baselines(table, RMSE), RMSE, 0).folds
    assert pd.crosstab(folds, table.groups.to_numpy()).max().tolist() == [10] * 4


def test_a_class_within_one_group_is_refused_by_name():
    frame = normal(40, 2).assign(y=["n"] * 35 + ["p"] * 5, lot=np.arange(40) // 5)
    table = read_table(frame, "y", groups="lot")
    with pytest.raises(TableError, match="Nearly all samples have the target n"):
        evaluate(table, plain_baselines(table, BRIER), BRIER, 0)
