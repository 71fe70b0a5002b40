"""The study of smoothers: its experiments against R."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from fslib import AdditiveClassifier, NaturalSpline, TensorProductSpline
from fslib.data import load
from fslib.studies.smoothers import claims, protocol

FILTER = NaturalSpline(12).fit_transform(np.arange(1.0, 257)[:, None])


@pytest.fixture(scope="module")
def vowels():
    X, sound, notes = load("phoneme")
    two = sound.isin(["aa", "ao"])
    return X[two].to_numpy(), (sound[two] == "aa").to_numpy(), notes["speaker"][two].to_numpy(str)


@pytest.mark.downloads("phoneme")
def test_speaker_split_equals_r(reference, vowels):
    expected, (X, y, speaker) = reference("smoothers")["phoneme"], vowels
    train, wrong = np.char.startswith(speaker, "train"), pd.DataFrame()
    for name, inputs in {"raw": X, "smooth": X @ FILTER}.items():
        model = AdditiveClassifier(df=1).fit(inputs[train], y[train])
        wrong[name] = (model.predict(inputs) != y)[~train]
        assert model.deviance_ == pytest.approx(expected[f"speaker_{name}"]["deviance"])
        assert wrong[name].sum() == expected[f"speaker_{name}"]["test_errors"]


@pytest.mark.downloads("mixture", "mixture_lattice")
def test_mixture_equals_r(reference):
    sample, lattice = load("mixture"), load("mixture_lattice")
    for name, basis in {"additive": NaturalSpline(3), "tensor": TensorProductSpline(3)}.items():
        fit = make_pipeline(basis, AdditiveClassifier(df=1)).fit(sample.X, sample.y)
        test = lattice.notes["marginal"] @ np.abs(fit.predict(lattice.X) - lattice.y)
        expected = reference("smoothers")["mixture"][name]
        assert_allclose(
            [fit[-1].n_parameters_, 1 - fit.score(sample.X, sample.y), test],
            [expected[key] for key in ("n_parameters", "train_error", "test_error")],
        )


@pytest.mark.downloads("bone")
@pytest.mark.parametrize(("factor", "verdict"), [(1, "reproduced"), (0.9, "partly")])
def test_the_bone_penalty_is_judged_for_each_sex(factor, verdict):
    curves = protocol.bone_curves(*load("bone")[:2], factor * protocol.BOOK_PENALTY)
    assert claims.bone(curves)[0].verdict == verdict


def test_wavelets_that_flatten_the_spike_do_not_localise_it():
    signal = np.random.default_rng(0).normal(size=256) + 30 * (np.arange(256) == 100)
    for fit, verdict in [(signal * (signal > 9), "reproduced"), (0 * signal, "not reproduced")]:
        detail = claims.detail(signal, {"wavelets": fit, "spline": signal})
        assert claims.localised(detail).verdict == verdict
