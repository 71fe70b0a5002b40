"""Rows that are no independent evidence: groups, replicates, copies and weights of classes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from fslib import AdditiveClassifier, AdditiveRegressor
from fslib.basis.groups import design_effect, intraclass_correlation, moulton_factor


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_moulton_factor_is_the_textbooks(rng):
    groups = np.repeat(np.arange(4000), 5)
    x, residuals = (rng.normal(rng.normal(0, sd, 4000)[groups]) for sd in (1, 2))
    assert intraclass_correlation(x, groups) == pytest.approx(0.5, abs=0.03)
    assert design_effect(residuals, groups) == pytest.approx(1 + 4 * 0.8, abs=0.1)
    assert moulton_factor(0.5, residuals, groups) == pytest.approx(1 + 4 * 0.5 * 0.8, abs=0.1)


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(("blur", "noise"), [(0, 0), (0, 0.01), (0, 0.1), (0.05, 0.1), (0.05, 0)])
def test_replicates_are_not_taken_for_evidence(rng, blur, noise, declared):
    plots, groups = rng.normal(size=(60, 5)), np.repeat(np.arange(60), 4)
    X, y = rng.normal(plots[groups], blur), rng.normal(rng.normal(3 * plots[:, 0])[groups], noise)
    model = AdditiveRegressor().fit(X, y, groups=groups if declared else None)
    assert model.edf_.sum() < 10 and rms(model.predict(plots) - 3 * plots[:, 0]) < 0.6


def test_shuffled_replicates_are_found_in_a_large_table(rng):
    samples, groups = rng.normal(size=(1100, 5)), rng.permutation(np.arange(11_000) % 1100)
    X, y = samples[groups], rng.normal(rng.normal(samples[:, 0])[groups], 0.1)
    found, told = AdditiveRegressor().fit(X, y), AdditiveRegressor().fit(X, y, groups=groups)
    assert_allclose(found.predict(samples), told.predict(samples), atol=1e-8)
    assert found.edf_.sum() < 10


def test_effects_within_a_few_batches_are_kept(rng):
    X, batch = rng.uniform(-2, 2, (300, 2)), np.arange(300) % 3
    truth = np.sin(2 * X[:, 0]) + X[:, 1] / 2
    y = rng.normal(truth + 3 * batch, 0.3)
    model = AdditiveRegressor().fit(X, y, groups=batch)
    assert np.std(model.predict(X) - truth) < 0.1


def test_screening_and_the_ridge_respect_groups(rng):
    groups, sizes = np.repeat(np.arange(40), 6), []
    for subjects in rng.normal(size=(4, 40, 200)):
        X, y = rng.normal(subjects[groups], 0.3), rng.normal(rng.normal(size=40)[groups], 0.3)
        X[:, 0] = rng.normal(size=240)  # the one real input varies within the subjects
        model = AdditiveRegressor().fit(X, y + X[:, 0], groups=groups)
        assert "x0" in model.terms_
        sizes.append(model.n_parameters_)
    assert np.mean(sizes) < 5


def test_drop_one_allows_for_groups(rng):
    groups, given, ignored = np.repeat(np.arange(40), 10), [], []
    for x, effect in rng.normal(size=(60, 2, 40)):
        X, y = x[groups, None], rng.normal(effect[groups], 0.5)
        model = AdditiveRegressor(df=1).fit(X, y, groups=groups)
        given.append(model.drop_one(X, y)["p_value"].iloc[1])
        ignored.append(model.drop_one(X, y, groups=np.arange(400))["p_value"].iloc[1])
    assert np.mean(np.less(given, 0.05)) < 0.12 and np.mean(np.less(ignored, 0.05)) > 0.3


@pytest.mark.parametrize(("rare", "common"), [(30, 1), (200 / 12, 200 / 388), (3000, 100)])
def test_class_weights_move_the_intercept_alone(rng, rare, common):
    X = rng.normal(size=(400, 6))
    y = rng.random(400) < expit(1.5 * X[:, 0] - 4)
    plain = AdditiveClassifier().fit(X, y).decision_function(X)
    weighted = AdditiveClassifier().fit(X, y, np.where(y, rare, common)).decision_function(X)
    assert_allclose(weighted - plain, np.log(rare / common), atol=1e-6)


def test_survey_weights_and_oversampling_do_not_fit_noise(rng):
    y, sizes = np.arange(400) < 40, []
    for X in rng.normal(size=(5, 400, 6)):
        rows = np.append(np.arange(400), rng.integers(40, size=320))
        sizes.append(AdditiveClassifier().fit(X[rows], y[rows]).edf_.sum())
        sizes.append(AdditiveClassifier().fit(X, y, rng.integers(500, 3000, 400)).edf_.sum())
    assert np.mean(sizes) < 4


def test_a_frequency_table_counts_its_cases(rng):
    cases = pd.DataFrame({"a": rng.choice(list("pqr"), 3000), "b": rng.choice(list("stuv"), 3000)})
    cases["y"] = rng.random(3000) < expit(0.5 * (cases["a"] == "p") - 0.4 * (cases["b"] == "s"))
    table = cases.value_counts().reset_index()
    whole = AdditiveClassifier().fit(cases[["a", "b"]], cases["y"])
    counted = AdditiveClassifier().fit(table[["a", "b"]], table["y"], table["count"])
    assert counted.terms_ == ["a", "b"]
    X = table[["a", "b"]]
    assert_allclose(counted.predict_proba(X), whole.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("selection", ["backward", "forward"])
def test_stepwise_selection_seldom_keeps_a_random_number_for_each_group(rng, selection):
    groups, kept = np.repeat(np.arange(60), 8), []
    for _ in range(20):
        real, noise, level = rng.normal(size=(3, 60))[:, groups]
        X = pd.DataFrame({"within": rng.normal(size=480), "between": real, "noise": noise})
        y = rng.normal(X["within"] + real + level)
        model = AdditiveRegressor(selection=selection)
        kept.append([np.isin(X.columns, model.fit(X, y, groups=g).terms_) for g in (None, groups)])
    untold, told = np.mean(kept, axis=0)
    assert told[:2].min() == 1 and told[2] <= 0.25 < 0.5 <= untold[2]
