"""The compiled objective and predictions against the formulas, written out with broadcasting."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.special import softmax

from fslib import NCAClassifier, NCARegressor, NCARegressorCV
from fslib.nca import kernels, objective
from fslib.nca.objective import Objective, Sample
from fslib.nca.targets import regression_loss

RAW = {"standardize": False, "max_iter": 0}


def distances(A, B, w, categorical=()):
    gaps = np.abs(A[:, None] - B)
    gaps[..., list(categorical)] = gaps[..., list(categorical)] > 0
    return gaps @ w**2


def row_losses(X, pair_losses, w, groups, categorical=(), sigma=1.0):
    d = distances(X, X, w, categorical) / sigma
    d[groups[:, None] == groups] = np.inf
    return (softmax(-d, axis=1) * pair_losses).sum(axis=1)


@pytest.mark.parametrize(("n", "p"), [(5, 1), (18, 4), (37, 7), (43, 14)])
@pytest.mark.parametrize("stored", [True, False])
def test_value_and_gradient(monkeypatch, n, p, stored):
    monkeypatch.setattr(objective, "_BLOCK_PAIRS", 64)
    monkeypatch.setattr(objective, "_STORED_PAIRS", 10**6 * stored)
    rng = np.random.default_rng(n)
    X, y, w, v = rng.normal(size=(n, p)), rng.normal(size=n), rng.normal(size=p), rng.random(n)
    groups, categorical = np.arange(n) // 2, range(1, p, 5)
    X[:, categorical], w[2::9] = rng.integers(4, size=(n, len(categorical))), 0
    sample = Sample(X.T.copy(), y, v, groups, np.isin(range(p), categorical))
    ours = Objective([sample], partial(regression_loss, "absolute", 0.0), 0.03)

    def formula(w, rows=slice(None)):
        losses = row_losses(X, abs(y[:, None] - y), w, groups, categorical)
        return np.average(losses[rows], weights=v[rows]) + 0.03 * w @ w

    value, gradient = ours(w)
    assert value == pytest.approx(formula(w), rel=1e-12)
    assert_allclose(gradient, approx_fprime(w, formula), atol=1e-6)
    batch = np.array([4, 0, 3])
    assert ours.batch(batch)(w)[0] == pytest.approx(formula(w, batch), rel=1e-12)


def test_the_fast_exponential():
    x = np.linspace(0, 60, 4001)
    near, metric = np.tile(-x, (4, 1)), (np.ones(1), 1.0, np.arange(1), np.arange(0))
    kernels.closeness(near, np.zeros((4, 1)), x[None], metric)
    assert_allclose(near[0], np.exp(-x), rtol=0, atol=2e-14)


def test_every_option_of_the_distance_reaches_objective_and_prediction():
    rng = np.random.default_rng(0)
    X, y, w, v = rng.normal(size=(30, 6)), rng.normal(size=30), rng.random(6) + 0.1, rng.random(30)
    new, groups = rng.normal(size=(7, 6)), np.arange(30) % 9
    X[:, 2], new[:, 2] = rng.integers(3, size=30) * 0.25, rng.integers(4, size=7) * 0.25
    model = NCARegressor(
        length_scale=2.5, initial_weights=w, categorical_features=[2], target_scale=2, max_iter=0
    ).fit(X, y, sample_weight=v, groups=groups)
    sd = X.std(axis=0, ddof=1)
    losses = row_losses(X / sd, abs(y[:, None] - y) / 2, w, groups, [2], 2.5)
    assert_allclose(model.objective_history_, [np.average(losses, weights=v) + w @ w / 30])
    q = softmax(np.log(v) - distances(new / sd, X / sd, w, [2]) / 2.5, axis=1)
    assert_allclose(model.predict(new), q @ y)


@pytest.mark.parametrize(
    ("priors", "shares"),
    [
        ("uniform", [1, 1, 1]),
        ([5, 3, 2], [5, 3, 2]),
        ({"c": 2, "a": 5, "b": 3}, [5, 3, 2]),
        ("empirical", [20, 7, 3]),
    ],
)
def test_the_classifier_under_each_prior(priors, shares):
    X, new = np.random.default_rng(0).normal(size=(2, 30, 5))
    codes = np.repeat([0, 1, 2], [20, 7, 3])
    v, w = (shares / np.bincount(codes))[codes], np.ones(5)
    model = NCAClassifier(priors=priors, alpha=0, **RAW).fit(X, np.array(list("abc"))[codes])
    accuracy = row_losses(X, codes[:, None] == codes, w, np.arange(30))
    assert_allclose(model.objective_history_, [-np.average(accuracy, weights=v)])
    q = softmax(np.log(v) - distances(new, X, w), axis=1)
    assert_allclose(model.predict_proba(new), q @ np.eye(3)[codes], atol=1e-14)


def test_the_default_epsilon_is_a_tenth_of_a_robust_deviation():
    X, y = np.random.default_rng(0).normal(size=(8, 2)), np.arange(8.0)  # quartiles 1.5 and 5.5
    fits = [NCARegressor(loss="epsilon_insensitive", epsilon=e, **RAW) for e in (None, 4 / 13.49)]
    assert_allclose(*(model.fit(X, y).objective_history_ for model in fits))


@pytest.mark.parametrize(("n", "tolerance"), [(60, 1e-12), (600, 1e-3)])
@pytest.mark.parametrize("scoring", ["training_loss", "squared_error", "absolute_error"])
def test_held_out_losses(n, tolerance, scoring):
    rng = np.random.default_rng(0)
    X, y, v = rng.normal(size=(n, 3)), 5 * rng.normal(size=n), rng.random(n)
    train, test = np.arange(20, n), np.arange(20)
    model = NCARegressorCV(alphas=[0.1], cv=[(train, test)], scoring=scoring, target_scale=5, **RAW)
    q = softmax(np.log(v[train]) - distances(X[test], X[train], np.ones(3)), axis=1)
    gaps, misses = abs(y[:, None] - y[train]) / 5, q @ y[train] - y[test]
    expected = {
        "training_loss": (q * (gaps[test] - q @ gaps[train] / 2)).sum(axis=1),
        "squared_error": misses**2,
        "absolute_error": abs(misses),
    }[scoring]
    assert_allclose(
        model.fit(X, y, sample_weight=v).cv_loss_, np.average(expected, weights=v[test]), tolerance
    )


def test_a_thousand_columns_do_not_underflow():
    X = np.random.default_rng(0).normal(size=(100, 1000))
    y = X[:, 17]
    model = NCARegressor(target_scale=1.0).fit(X, y)
    losses = row_losses(X / X.std(0, ddof=1), abs(y[:, None] - y), np.ones(1000), np.arange(100))
    assert model.objective_history_[0] == pytest.approx(losses.mean() + 10)
    assert model.feature_weights_.argmax() == 17


def test_threads_do_not_change_a_bit(monkeypatch):
    monkeypatch.setattr(objective, "_THREAD_WORK", 0)
    monkeypatch.setattr(objective, "_BLOCK_PAIRS", 1000)
    X = np.random.default_rng(0).normal(size=(100, 5))
    one, two = (NCARegressor(n_jobs=n, tol=1e-3).fit(X, X[:, 0] * X[:, 1]) for n in (1, 2))
    assert_array_equal(one.feature_weights_, two.feature_weights_)


def test_memory_stays_far_below_that_of_all_pairs():
    X = np.random.default_rng(0).normal(size=(6000, 4))
    model = NCARegressor(solver="lbfgs", max_iter=0)
    model.fit(X[:9], X[:9, 0]).predict(X[:9])  # compiles
    tracemalloc.start()
    model.fit(X, X[:, 0]).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2 * 8 / 20


def test_ctrl_c_stops_a_fit(ctrl_c_after):
    X = np.random.default_rng(0).normal(size=(1500, 200))
    NCARegressor().fit(X[:20], X[:20, 0])  # compiles
    model = NCARegressor(solver="lbfgs", tol=0, alpha=0)
    with ctrl_c_after(0.2):
        while True:
            model.fit(X, X[:, 0])
