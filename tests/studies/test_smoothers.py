import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from fslib import AdditiveClassifier, NaturalSpline, TensorProductSpline, WaveletShrinkage
from fslib.data import load
from fslib.studies.smoothers import claims, protocol


@pytest.mark.downloads("phoneme")
def test_phoneme_errors_equal_the_reference(reference):
    expected = reference("smoothers")["phoneme"]
    (X, y), H = protocol.vowels(), protocol.frequency_filter(12)
    errors = protocol.phoneme_errors(X, y, H, range(0, 19, 18))
    for name in ("raw", "smooth"):
        counts = errors.loc[0, [f"{name}_train", f"{name}_test"]].astype(float) * [1000, 717]
        assert_allclose(counts, [expected["seed0"][name][f"{p}_errors"] for p in ("train", "test")])
    assert errors["raw_separated"].tolist() == [False, True]


@pytest.mark.downloads("phoneme")
def test_speaker_split_equals_r(reference):
    expected, phoneme = reference("smoothers")["phoneme"], load("phoneme")
    (X, y), H = protocol.vowels(), protocol.frequency_filter(12)
    train = phoneme.notes["speaker"][phoneme.y.isin(["aa", "ao"])].str.startswith("train").values
    for name, inputs in {"speaker_raw": X, "speaker_smooth": X @ H}.items():
        model = protocol.logistic_regression(inputs[train], y[train])
        assert model.deviance_ == pytest.approx(expected[name]["deviance"])
        assert (model.predict(inputs) != y)[~train].sum() == expected[name]["test_errors"]


@pytest.mark.downloads("mixture", "mixture_lattice")
def test_mixture_equals_r(reference):
    expected, sample = reference("smoothers")["mixture"], load("mixture")
    models = {
        name: make_pipeline(basis, AdditiveClassifier(df=1)).fit(sample.X, sample.y)
        for name, basis in {"additive": NaturalSpline(3), "tensor": TensorProductSpline(3)}.items()
    }
    table = protocol.mixture_errors(models, sample, load("mixture_lattice"))
    for name in models:
        keys = ("n_parameters", "train_error", "test_error")
        assert_allclose(table.loc[name], [expected[name][key] for key in keys])
    assert table.at["best possible", "test error"] == pytest.approx(expected["bayes_error"])
    assert claims.tensor_size(table).verdict == "reproduced"
    assert claims.tensor_size(table.assign(parameters=[7, 15, np.nan])).verdict == "not reproduced"


def test_lattice_knots_equal_the_reference(reference):
    expected = pd.DataFrame(reference("smoothers")["thin_plate"]["lattice"]["knots"])
    assert_allclose(protocol.lattice_knots(load("saheart").X[["age", "obesity"]]), expected)


def test_simulated_claims_follow_their_data():
    errors = protocol.error_by_df(range(40))
    assert claims.best_df(errors).verdict == "reproduced"
    assert claims.best_df(errors.assign(EPE=errors["df"])).verdict == "not reproduced"
    assert claims.best_df(errors[errors["seed"] < 3]).verdict == "not run"

    def verdicts(*results):
        return [claim.verdict for claim in claims.wavelets(*results)]

    contest = protocol.smooth_contest(WaveletShrinkage(boundary="periodic"), range(40))
    close = pd.Series({"wavelets": 300, "spline": 400})
    assert verdicts(None, contest, True) == ["not run", "reproduced"]
    assert verdicts(close, -contest, True) == ["not reproduced"] * 2
    assert verdicts(close, contest, False) == ["not run"] * 2


@pytest.mark.parametrize(
    ("lambdas", "verdict"),
    [([22, 22.4], "reproduced"), ([22, 25], "partly"), ([21, 25], "not reproduced")],
)
def test_bone_rule(lambdas, verdict):
    summary = pd.DataFrame({"lambda, age from 0 to 1": np.array(lambdas) * 1e-5})
    assert claims.bone(summary, 12).verdict == verdict
    assert claims.bone(summary, 8).verdict == claims.bone(None, 12).verdict == "not run"


@pytest.mark.parametrize(
    ("shift", "verdicts"),
    [
        ([0, 0, 0, 0], ["reproduced", "reproduced"]),
        ([0, 0, 0, 0.2], ["not reproduced", "partly"]),
        ([0.1, 0.1, 0.1, 0.1], ["reproduced", "not reproduced"]),
    ],
)
def test_phoneme_rules(shift, verdicts):
    rates = claims.BOOK_ERRORS.to_numpy() + shift + np.linspace(-0.01, 0.01, 50)[:, None]
    errors = pd.DataFrame(rates, columns=claims.BOOK_ERRORS.index)
    assert [claim.verdict for claim in claims.phoneme(errors, 12)] == verdicts
    for reason in ((None, 12), (errors, 6), (errors[:5], 12)):
        assert {claim.verdict for claim in claims.phoneme(*reason)} == {"not run"}
