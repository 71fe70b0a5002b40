"""The report on spectra, the calibration that it saves, and ``fslib predict``."""

import hashlib
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.signal import savgol_filter

from fslib import AutoPLS, AutoPLSClassifier, RandomFrog, reports
from fslib.calibration import CalibrationError, load_calibration
from fslib.data import TableError
from fslib.display import outputs
from fslib.reports import select_wavelengths as report
from fslib.workbook.errors import Refusal
from fslib.workbook.predict import predict

AXIS = np.arange(1100, 1200, 2)
SAMPLE = Path(__file__).parents[1] / "reference" / "calibration_v1.json"


def band(centre, width=7.0):
    return np.exp(-0.5 * ((AXIS - centre) / width) ** 2)


def spectra(n=40, seed=0):
    """Three bands on a baseline. Fat is the first one's height, measured to within 0.1."""
    random = np.random.default_rng(seed)
    amounts = random.random((n, 4))
    X = amounts @ [band(1130), band(1142), band(1175), AXIS**0]
    frame = pd.DataFrame(X + random.normal(0, 1e-3, X.shape), columns=AXIS.astype(str))
    frame.index = pd.Index([f"S{k}" for k in range(n)], name="id")
    return frame.assign(fat=10 + 10 * amounts[:, 0] + random.normal(0, 0.1, n))


def read(data, **given):
    unset = dict.fromkeys(["predict", "predict_sheet"], "")
    unset |= {name: [] for name in ("drop_samples", "drop_wavelengths", "preprocess")}
    return report.read(unset | {"data": data, "target": "fat", "window": 11} | given, "")


def study(data, model="best", preprocess=(), n_keep=None, **given):
    found = read(data, **given)
    kind = AutoPLSClassifier if reports.has_classes(found.table) else AutoPLS
    return report.compare(
        found, kind(preprocess), RandomFrog(n_keep, n_iter=30, n_chains=2), model, 0
    )


@pytest.fixture
def said(monkeypatch):
    texts = []
    monkeypatch.setattr(
        outputs, "display", lambda shown, **_: texts.append(shown.get("text/plain"))
    )
    return lambda: " ".join(filter(None, texts))


def spoilt():
    new = spectra(7, 1)
    new.iloc[1, :-1] = new.iloc[1, -2::-1].to_numpy()
    new.iloc[2, :-1] = 0.5
    new.iloc[3, 40:46] = new.iloc[4, 3] = new.iloc[5, :-1] = np.nan
    new.iloc[6, :-1] += 0.1 * band(1134, 2)
    return new


def test_a_run_saves_a_calibration_that_predicts_the_same(tmp_path):
    def fslib(*words):
        command = [sys.executable, "-m", "fslib", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    spectra().assign(operator=["Secret a", "Secret b"] * 20).to_csv(tmp_path / "a.csv")
    spoilt().iloc[:, ::-1].to_csv(tmp_path / "new.csv", sep=";", decimal=",")
    words = [
        "data=a.csv",
        "target=fat",
        "predict=new.csv",
        "n_iter=30",
        "model=blend",
        "exclude=operator",
    ]
    done = fslib("run", "select_wavelengths", *words, "drop_wavelengths=1160-1164")
    assert done.returncode == 0, done.stderr
    done = fslib("predict", "result", "new.csv")
    assert "5 flagged and not to be trusted (id S1, S2, S3, S5, S6)" in done.stdout
    assert "95% interval for the reference value" in done.stdout
    for folder in ("result", "predictions"):  # two unflagged samples are too few
        metrics = json.loads((tmp_path / folder / "results.json").read_bytes())["metrics"]
        assert metrics["validated"] is False
    for name in ("new_predictions.csv", "new_errors.csv"):
        ours, theirs = (pd.read_csv(tmp_path / each / name) for each in ("result", "predictions"))
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9)
    assert "Secret" not in (tmp_path / "result" / "calibration.json").read_text()
    done = fslib("predict", "result/calibration.json", "new.csv", "--out", "result")
    assert done.returncode == 2 and "holds the results of `fslib run" in done.stderr


def test_new_samples_get_flags_and_errors():
    new = spoilt()
    found = study(spectra(), "full_spectrum", predict=new).new
    assert found.table["outside"].tolist() == [False, True, True, True, False, True, True]
    assert found.table.loc["S4", "note"] == "interpolated"
    assert np.isnan(found.table.loc["S5", "predicted"])
    misses = (found.table["predicted"] - new["fat"])[["S0", "S4"]]
    expected = [np.sqrt((misses**2).mean()), misses.mean(), misses.std()]
    assert_allclose(found.errors.loc["not flagged", ["RMSEP", "bias", "SEP"]], expected)
    assert expected[0] < 0.3


def test_the_delivered_intervals_cover():
    new = spectra(500, 1)
    saved = (study(spectra(60, seed), "random_frog").calibration for seed in (2, 3, 4))
    covered = [each.apply(new).errors["within interval"].iloc[0] for each in saved]
    assert 0.9 < np.mean(covered) < 0.99


def test_typos_and_long_gaps_are_set_aside_and_short_gaps_are_harmless(said):
    frame = spectra()
    frame.iloc[[7, 18], -1] *= [10, 1.3]
    frame.iloc[30, 10:20] = frame.iloc[2, 46] = frame.iloc[3, 0] = np.nan
    found = study(frame)
    assert found.screened.index[~found.screened["used"]].tolist() == ["S7", "S18", "S30"]
    assert found.result.errors().min() < 0.15 and found.calibration.range[1] < 21
    report.show_answer(found)
    assert "id S7, S18, S30" in said()


def test_a_sample_that_only_the_raw_spectrum_misses_is_kept():
    frame = spectra()
    frame.iloc[:, :-1] += 20 * band(1190)
    frame.iloc[5, :-1] *= 3  # a longer path, which SNV undoes
    assert not study(frame, preprocess=["snv"]).result.wrong.any()


def test_unlabelled_replicates_of_noise_do_not_beat_the_mean(said):
    random = np.random.default_rng(0)
    frame = spectra(60)
    frame.iloc[:] = random.normal(size=(20, 51)).repeat(3, axis=0)
    frame.iloc[:, :-1] += random.normal(0, 0.01, (60, 50))
    found = study(frame, predict=frame.head(2))
    assert (found.result.recommended, len(set(found.result.units))) == ("the mean", 20)
    assert_allclose(found.new.table["predicted"], frame["fat"].mean())
    report.show_answer(found)
    assert "only the mean was saved" in said() and "as 20 groups" in said()
    assert (
        "only the mean" in found.new.summary and "only the mean" in found.new.table["note"].iloc[0]
    )
    assert found.calibration.apply(frame).validated is False


def test_a_target_that_hardly_varies_is_refused():
    with pytest.raises(TableError, match="No calibration can be made and tested"):
        study(
            spectra().assign(fat=[3.0, 5.0, 7.0] + [0.0] * 37, lot=[*"aaa", *"bcde" * 9, "b"]),
            groups="lot",
        )


def test_classes_with_a_single_rare_sample():
    frame, new = spectra(60), spectra(30, 1)
    for each in (frame, new):
        each["fat"] = np.where(each["fat"] > 15, "rich", "lean")
    frame.iloc[0, -1] = "odd"
    found = study(frame, predict=new)
    assert found.calibration.classes == ["lean", "odd", "rich"]
    assert found.new.errors["error rate"].iloc[0] < 0.15 and found.new.validated
    new.iloc[0, -1] = "adulterated"
    mixed = found.calibration.apply(new)
    assert mixed.errors["count"].iloc[0] == 29 and "never learnt (adulterated)" in mixed.summary
    assert not found.calibration.apply(new.assign(fat="lean")).validated


def test_no_derivative_reaches_across_a_dropped_range():
    frame, dropped = spectra(), {"drop_wavelengths": ["1150-1160"], "drop_samples": ["S1"]}
    found = study(frame, preprocess=["first_derivative"], **dropped)
    X = found.spectra.table.X.to_numpy()
    assert X.shape == (39, 44)
    expected = np.hstack([savgol_filter(part, 11, 2, 1) for part in (X[:, :25], X[:, 25:])])
    assert_allclose(
        found.calibration.equation.parts[0].pretreatment.transform(X), expected, atol=1e-12
    )


def test_channels_that_are_often_empty_are_dropped():
    frame = spectra()
    frame.iloc[::2, 44:50] = np.nan
    assert list(read(frame).table.X) == list(frame)[:44]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"drop_samples": ["S99"]}, "names S99"),
        ({"drop_wavelengths": ["900-950"]}, "runs from 1100 to 1198"),
        ({"drop_wavelengths": ["water"]}, "such as 1900-1950"),
        ({"drop_wavelengths": ["0-2000"]}, "drops too much"),
        ({"preprocess": ["none", "snv"]}, "stand alone"),
    ],
)
def test_bad_parameters_are_named(given, words):
    with pytest.raises(TableError, match=words):
        read(spectra(), **given)


def test_version_1_reads_and_means_what_the_manual_says():
    content, new = json.loads(SAMPLE.read_bytes()), spectra(5, 1)
    X, equation = new[content["channels"]].to_numpy(), content["equation"]
    domain = {name: np.array(values) for name, values in equation["domain"].items()}
    expected, pretreated = equation["intercept"][0], []
    for part in equation["parts"]:
        Z, how = X, part["pretreatment"]
        for step in how["steps"]:
            if step == "snv":
                Z = (Z - Z.mean(axis=1, keepdims=True)) / Z.std(axis=1, keepdims=True)
            else:
                Z = savgol_filter(Z, how["window"], 2, 1 + step.startswith("second"))
        expected += Z @ part["coefficients"][0]
        pretreated.append(Z)
    scores = (np.hstack(pretreated) - domain["mean"]) * domain["emphasis"] @ domain["loadings"].T
    found = load_calibration(SAMPLE).predict(new)
    assert_allclose(found["predicted"], expected)
    assert_allclose(found["predicted"], new["fat"], atol=0.4)
    assert_allclose(found["T2"], scores**2 @ (1 / domain["variances"]) / domain["limits"][0])
    T2, n, freedom = found["T2"] * domain["limits"][0], equation["n_samples"], scores.shape[1]
    reach = stats.t.isf(0.025, n - freedom - 1) * equation["error"] * np.sqrt(1 + (1 + T2) / n)
    assert_allclose(found["upper"] - found["predicted"], reach)


def test_version_1_keeps_its_intervals_far_from_the_calibration_even_if_saved_again(tmp_path):
    (tmp_path / "calibration.json").write_text(load_calibration(SAMPLE).to_json())
    old, again = (load_calibration(path).predict(spoilt()) for path in (SAMPLE, tmp_path))
    pd.testing.assert_frame_equal(old, again)
    equation, X = load_calibration(SAMPLE).equation, spoilt().iloc[[6], :-1].to_numpy()
    widened = np.diff(replace(equation, widening=3.0).interval(X))
    assert old.loc["S6", "upper"] - old.loc["S6", "lower"] < widened.item() / 5


def resealed(text):
    content = json.loads(text)
    del content["sha256"]
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":")).encode()
    return json.dumps(content | {"sha256": hashlib.sha256(canonical).hexdigest()}, indent=2)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text[:2000], "damaged"),
        (lambda text: text.replace('"n_samples":40', '"n_samples":41'), "damaged"),
        (lambda text: resealed(text.replace('"mean":[', '"mean":[0,')), "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "Upgrade fslib"),
        (lambda text: '{"format": 2}', "not a calibration"),
        (lambda text: "id,1100\n", "not a calibration"),
    ],
)
def test_a_bad_calibration_is_refused(tmp_path, change, words):
    path = tmp_path / "c.json"
    path.write_text(resealed(SAMPLE.read_text()))
    assert load_calibration(path).target == "fat"
    path.write_text(change(SAMPLE.read_text()))
    with pytest.raises(CalibrationError, match=words):
        load_calibration(path)


def test_predict_refuses_another_axis_and_spares_the_users_files(tmp_path):
    new, out = tmp_path / "new.csv", tmp_path / "out"
    spectra(3).set_axis([*(AXIS + 1), "fat"], axis=1).to_csv(new)
    with pytest.raises(Refusal, match=r"axis .* lacks"):
        predict(SAMPLE, new, {}, out)
    assert not out.exists()
    spectra(3).assign(fat=[12, "pending", 13]).to_csv(new)
    summary, path = predict(SAMPLE, new, {}, out)
    assert "reference values were not used" in summary
    path.write_text("my notes")
    with pytest.raises(Refusal, match="was changed"):
        predict(SAMPLE, new, {}, out)


@pytest.mark.parametrize("copies", [0, 4])
def test_new_spectra_that_were_learnt_from_are_no_test(said, copies):
    new = pd.concat([spectra(12, 1).add_prefix("new", axis=0), spectra().iloc[:copies]])
    report.show_answer(study(spectra(), predict=new, drop_wavelengths=["1160-1164"]))
    assert ("It learnt from 4 of them" in said()) == bool(copies)
    assert "Validated on 12 distinct samples" in said()


@pytest.mark.parametrize(("steps", "most"), [([], 4), (["first_derivative"], 44)])
def test_the_best_few_channels_are_all_that_a_new_file_needs(said, steps, most):
    found, new = study(spectra(), preprocess=steps, n_keep=4), spectra(9, 1)
    calibration, selection = found.calibration, found.selection
    assert calibration.model == "Random Frog"
    assert selection["selected"].sum() == found.bands["channels"].sum() == 4
    assert set(selection.index[selection["to measure"]]) == set(calibration.needed)
    assert len(calibration.needed) <= most
    short = calibration.predict(new[calibration.needed])
    assert_allclose(short["predicted"], found.model.predict(new.drop(columns="fat")))
    pd.testing.assert_frame_equal(
        short, calibration.predict(new.assign(**{"1200": 1})).iloc[:, :-1]
    )
    report.show_answer(found)
    assert "Random Frog's" in said() and "4 of 50 channels" in said()


def test_the_headline_is_of_the_calibration_that_was_saved(said):
    report.show_answer(study(spectra(), "blend"))
    assert "is the AutoPLS blend" in said() and "short list, which was not saved" in said()


@pytest.fixture(scope="module")
def calibration():
    return study(spectra(60), "full_spectrum").calibration


@pytest.mark.parametrize(
    ("bias", "noise", "words"),
    [
        (0, 0, "Validated on 40 distinct"),
        (0.12, 0, "The bias is -0.1.*, beyond chance"),
        (0, 0.2, ", clearly worse than the expected.*too few"),
    ],
)
def test_references_get_a_verdict(calibration, bias, noise, words):
    new = spectra(40, 1)
    new["fat"] += bias + noise * np.resize([1, -1], 40)
    found = calibration.apply(new)
    assert re.search(words, found.summary)
    assert found.validated is (bias == noise == 0)
    assert calibration.apply(new.drop(columns="fat")).validated is None


def test_a_sound_calibration_usually_passes_and_replicates_count_once(calibration):
    assert np.mean([calibration.apply(spectra(20, seed)).validated for seed in range(1, 21)]) >= 0.9
    scans = pd.concat([spectra(20, 1)] * 3, ignore_index=True)
    scans.iloc[:, :-1] += np.random.default_rng(0).normal(0, 1e-4, (60, 50))
    found = calibration.apply(scans)
    assert "on 20 distinct" in found.summary
    assert found.table.index.tolist() == list(range(1, 61))
    assert "needs 5 or more" in calibration.apply(spectra(1, 1)).summary


def test_a_calibration_that_is_no_clear_gain_is_not_recommended_for_use(said):
    old, new = (spectra(seed=k).assign(fat=spectra(seed=k + 2)["fat"]) for k in (0, 1))
    report.show_answer(study(old, "random_frog", predict=new))
    assert "is not clearly better than a guess" in said() and "next: add samples" in said()


def test_the_better_of_the_frog_and_the_blend_is_saved():
    found = study(spectra(60), preprocess=None)
    own = found.result.errors()[["Random Frog", "the AutoPLS blend"]]
    assert found.calibration.model == own.idxmin()


def test_the_wavelengths_of_noise_are_called_chance(said):
    report.show_wavelengths(study(spectra().assign(fat=spectra(seed=1)["fat"])))
    assert "may be mere chance" in said()
