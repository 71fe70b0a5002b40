"""Each rule passes on the real method, and fails on one that is broken on purpose."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from fslib import (
    AdditiveClassifier,
    NaturalSpline,
    SmoothingSpline,
    TensorProductSpline,
    WaveletShrinkage,
)
from fslib.data import load
from fslib.studies.smoothers import claims, protocol

EVEN = np.linspace(0, 1, 256)
FILTER = NaturalSpline(12).fit_transform(np.arange(1.0, 257)[:, None])


def truth(x):
    return np.sin(12 * (x + 0.2)) / (x + 0.2)


def verdicts(judged):
    return [claim.verdict for claim in judged]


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
    by_speaker = wrong.groupby(speaker[~train]).mean()
    assert claims.new_speakers(by_speaker).verdict == "reproduced"
    backwards = by_speaker.assign(smooth=1 - by_speaker["smooth"])
    assert claims.new_speakers(backwards).verdict == "not reproduced"


@pytest.mark.downloads("phoneme")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_phoneme_rules_fail_with_a_filter_that_hears_only_high_notes(vowels):
    X, y, _ = vowels
    rng = np.random.default_rng(0)
    splits = [np.split(rng.permutation(len(y)), [1000]) for _ in range(25)]

    def rates(name, inputs):
        rows = []
        for train, test in splits:
            wrong = AdditiveClassifier(df=1).fit(inputs[train], y[train]).predict(inputs) != y
            rows.append((wrong[train].mean(), wrong[test].mean()))
        return pd.DataFrame(rows, columns=[f"{name}_train", f"{name}_test"])

    raw = rates("raw", X)
    deaf = raw.join(rates("smooth", X[:, -12:]))
    assert verdicts(claims.phoneme(deaf, X, FILTER, 1000)) == ["partly", *["not reproduced"] * 2]
    sound = raw.join(rates("smooth", X @ FILTER))
    assert verdicts(claims.phoneme(sound, X, FILTER, 1000))[:2] == ["reproduced"] * 2
    assert verdicts(claims.phoneme(sound[:1], X, FILTER, 1000)) == ["undecided"] * 3
    for other in [(X[:-1], FILTER, 1000), (X, FILTER[:, :6], 1000), (X, FILTER, 500)]:
        assert verdicts(claims.phoneme(sound, *other)) == ["not run"] * 3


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


def test_lattice_knots_equal_the_reference(reference):
    expected = pd.DataFrame(reference("smoothers")["thin_plate"]["lattice"]["knots"])
    assert_allclose(protocol.lattice_knots(load("saheart").X[["age", "obesity"]]), expected)


def test_rules_on_df_fail_for_a_spline_that_miscounts_them():
    def by_df(factor):
        rng, errors, estimates = np.random.default_rng(0), [], []
        for x in rng.random((60, 100)):
            y = truth(x) + rng.normal(size=100)
            fits = {df: SmoothingSpline(factor * df).fit(x, y) for df in (5, 9, 15)}
            misses = {df: fit.predict(EVEN) - truth(EVEN) for df, fit in fits.items()}
            errors.append({df: 1 + np.mean(miss**2) for df, miss in misses.items()})
            estimates.append({df: fit.loocv_ for df, fit in fits.items()})
        return pd.DataFrame(errors), pd.DataFrame(estimates)

    errors, estimates = by_df(1)
    assert claims.best_df(errors, True).verdict == "reproduced"
    assert claims.best_df(by_df(2)[0], True).verdict == "partly"  # 18 df still beats 30
    assert claims.best_df(-errors, True).verdict == "not reproduced"
    assert claims.best_df(errors[:1], True).verdict == "undecided"
    assert claims.best_df(errors, False).verdict == "not run"
    assert claims.leave_one_out(errors, estimates).verdict == "reproduced"
    assert claims.leave_one_out(errors, -estimates).verdict == "not reproduced"


def test_an_edited_curve_is_not_the_books():
    assert claims.is_books_curve(truth, 1)
    assert not claims.is_books_curve(truth, 0.5)
    assert not claims.is_books_curve(np.sin, 1)


@pytest.mark.downloads("bone")
@pytest.mark.parametrize(
    ("factor", "verdict"), [(1, "reproduced"), (0.9, "partly"), (2, "not reproduced")]
)
def test_bone_rule_fails_for_a_spline_whose_penalty_is_off(factor, verdict):
    X, y, _ = load("bone")

    def df(age):
        alpha = factor * 0.00022 * np.ptp(age) ** 3
        return SmoothingSpline(alpha=alpha).fit(age, y[age.index]).df_

    found = X.groupby("gender")["age"].apply(df)
    assert claims.bone(found, X).verdict == verdict
    assert claims.bone(found, X[1:]).verdict == "not run"


class DeafToNoise(WaveletShrinkage):
    def _noise(self, signal, finest):
        return 0.0


@pytest.mark.downloads("nmr")
def test_wavelets_that_shrink_nothing_are_not_sparse():
    x, y, _ = load("nmr")
    spline = SmoothingSpline().fit(x, y)
    for model, signal, verdict in [
        (WaveletShrinkage(boundary="periodic"), y, "reproduced"),
        (DeafToNoise(boundary="periodic"), y, "not reproduced"),
        (WaveletShrinkage("haar", boundary="periodic"), y, "not run"),
        (WaveletShrinkage(boundary="periodic"), y + 1, "not run"),
    ]:
        assert claims.nmr(model.fit(x, signal), spline, signal).verdict == verdict


def test_contests_are_lost_by_a_broken_side():
    book = {"wavelets": WaveletShrinkage(boundary="periodic")}
    noisy = truth(EVEN) + np.random.default_rng(0).normal(size=(30, 256))

    def errors(**changes):
        models = book | {"wavelets, ends reflected": WaveletShrinkage()}
        models |= {"spline": SmoothingSpline()} | changes
        fits = {n: [m.fit(EVEN, y).predict(EVEN) for y in noisy] for n, m in models.items()}
        return pd.DataFrame({n: ((f - truth(EVEN)) ** 2).mean(axis=1) for n, f in fits.items()})

    sound, stiff = errors(), errors(spline=SmoothingSpline(df=2))
    assert verdicts(claims.smooth_truth(sound, book, True)) == ["reproduced"] * 2
    assert verdicts(claims.smooth_truth(stiff, book, True)) == ["not reproduced"] * 2
    assert verdicts(claims.smooth_truth(sound, book, False)) == ["not run"] * 2
    haar = {"wavelets": WaveletShrinkage("haar", boundary="periodic")}
    assert claims.smooth_truth(sound, haar, True)[0].verdict == "not run"
    assert claims.spiky_truth(stiff).verdict == "reproduced"
    assert claims.spiky_truth(errors(wavelets=DeafToNoise())).verdict == "not reproduced"
