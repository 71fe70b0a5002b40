"""The penalised model, against dense formulas, a brute-force search and known curves."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.datasets import load_wine
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from fslib import AdditiveClassifier, AdditiveRegressor
from fslib.basis.families import Binomial, Gamma, Gaussian, Poisson
from fslib.basis.penalised.pirls import solve
from fslib.basis.penalised.terms import Basis, make_smooth
from fslib.data import load


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def wave_and_line(X):
    return np.sin(2 * X[:, 0]) + X[:, 1] / 2


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def messy(rng):
    """A basis with far ends, gaps and categories; its dense columns; a signal; row weights."""
    table = np.column_stack([rng.normal(size=(300, 2)), rng.integers(4, size=300)])
    signal = wave_and_line(table) + table[:, 2] % 2 / 2
    table[:2, 0], table[5:25, 1], table[20:30, 2] = (-40, 90), np.nan, np.nan
    levels = [None, None, pd.Index(list("abcde"))]
    terms = [make_smooth("x", j, table[:, j], levels[j], 12) for j in range(3)]
    Z = np.hstack([term.basis(table[:, term.position]) @ term.mixing for term in terms])
    return Basis(terms, table), Z, signal, rng.uniform(0.5, 2, 300)


@parametrize_with_checks(
    [AdditiveRegressor(), AdditiveRegressor(family="poisson"), AdditiveClassifier()]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_the_basis_is_scipys(rng):
    x = rng.beta(2, 5, 500)
    term = make_smooth("x", 0, x, None, 16)
    knots = np.pad(np.quantile(x, np.linspace(0, 1, 14)), 3, mode="edge")
    assert_allclose(term.basis(x)[:, 1:-2], BSpline(knots, np.eye(16), 3)(x), atol=1e-12)


def test_products_equal_those_of_the_dense_matrix(messy, rng):
    basis, Z, signal, w = messy
    coef, (mean, gram) = rng.normal(size=Z.shape[1]), basis.gram(w)
    assert_allclose(basis.times(coef), Z @ coef, atol=1e-12)
    assert_allclose(basis.products(signal), signal @ Z, atol=1e-10)
    assert_allclose(mean, np.average(Z, axis=0, weights=w), atol=1e-12)
    assert_allclose(gram, w.sum() * np.cov(Z.T, aweights=w, bias=True), atol=1e-10)


def test_the_fit_at_its_penalties_equals_the_dense_formula(messy, rng):
    basis, Z, signal, w = messy
    y = signal + rng.normal(0, 0.3, 300)
    found = solve(basis, Gaussian(y, w))
    H, penalties = np.column_stack([0 * y + 1, Z]), 1 / found.ridge.variances[basis.block]
    A = H.T * w @ H
    V = np.linalg.inv(A + np.diag([0, *penalties]))
    coef = V @ H.T @ (w * y)
    noise = (w @ (y - H @ coef) ** 2 + penalties @ coef[1:] ** 2) / 299
    assert_allclose(found.eta, H @ coef, atol=1e-5)
    assert_allclose(found.ridge.covariance(slice(None)), noise * V[1:, 1:], atol=1e-8)
    assert_allclose(found.ridge.edf, np.diag(V @ A)[1:], atol=1e-8)


def test_no_search_finds_a_better_restricted_likelihood(messy, rng):
    basis, Z, signal, w = messy
    y = signal + rng.normal(0, 0.5, 300)
    # The textbook form: the likelihood of contrasts that are blind to the intercept.
    contrasts = np.linalg.qr(np.sqrt(w)[:, None], mode="complete").Q[:, 1:].T * np.sqrt(w)
    Q, R = np.linalg.qr(contrasts @ Z)
    inside, total = contrasts @ y @ Q, np.sum((contrasts @ y) ** 2)

    def criterion(logs):
        K = np.eye(len(R)) + R * np.exp(logs)[basis.block] @ R.T
        misfit = total - inside @ inside + inside @ np.linalg.solve(K, inside)
        return 299 * np.log(misfit) + np.linalg.slogdet(K)[1]

    ours = np.log(solve(basis, Gaussian(y, w)).ridge.variances)
    starts, bounds = rng.uniform(-5, 2, (5, len(ours))), [(-25, 10)] * len(ours)
    best = min(minimize(criterion, start, bounds=bounds).fun for start in starts)
    assert criterion(ours) == pytest.approx(best, abs=0.05)


@pytest.mark.parametrize("kind", [Binomial, Poisson, Gamma])
def test_other_families_maximise_their_penalised_likelihood(messy, rng, kind):
    basis, Z, signal, w = messy
    y, loss = {
        Binomial: (rng.random(300) < expit(2 * signal), lambda e: np.logaddexp(0, e) - y * e),
        Poisson: (rng.poisson(np.exp(signal)), lambda e: np.exp(e) - y * e),
        Gamma: (rng.gamma(3, np.exp(signal)), lambda e: y * np.exp(-e) + e),
    }[kind]
    found = solve(basis, kind(1.0 * y, w))
    scaled = Z * np.sqrt(found.ridge.variances)[basis.block]
    start = np.zeros(1 + Z.shape[1])
    best = minimize(lambda b: w @ loss(b[0] + scaled @ b[1:]) + b[1:] @ b[1:] / 2, start).x
    assert rms(found.eta - best[0] - scaled @ best[1:]) < 0.005


@pytest.mark.parametrize("n", [400, 4000])
def test_bands_cover_a_peaked_curve(n, rng):
    def peaked(x):
        return 0.2 * x**11 * (10 * (1 - x)) ** 6 + 10 * (10 * x) ** 3 * (1 - x) ** 10

    covered = []
    for x in rng.random((30, n)):
        curve = AdditiveRegressor().fit(x[:, None], rng.normal(peaked(x), 2)).term_curve("x0")
        truth = peaked(curve["value"]) - peaked(x).mean()
        covered.append(truth.between(curve["lower"], curve["upper"]).mean())
    assert 0.9 <= np.mean(covered) <= 0.98


def test_terms_take_the_freedom_that_they_need(rng):
    X = rng.uniform(-2, 2, (40, 500, 7))
    fits = [AdditiveRegressor().fit(x, rng.normal(wave_and_line(x), 0.3)) for x in X]
    edf = pd.DataFrame([fit.edf_ for fit in fits], columns=[f"x{j}" for j in range(7)])
    assert edf["x0"].min() > 6 and edf["x1"].median() == pytest.approx(1, abs=0.1)
    assert edf.iloc[:, 2:].notna().to_numpy().mean() < 0.2
    exact = AdditiveRegressor().fit(X[0], 2 * X[0, :, 3] + 1)
    assert exact.terms_ == ["x3"] and exact.n_parameters_ == pytest.approx(2, abs=0.01)
    assert_allclose(exact.predict(X[0]), 2 * X[0, :, 3] + 1, atol=1e-6)


def test_gaps_and_categories(rng):
    x, level = rng.normal(size=600), rng.choice(list("abcd"), 600).astype(object)
    gap = np.arange(600) < 100
    y = np.where(gap, 5, x) + 0.3 * (level == "a") + rng.normal(0, 1, 600)
    level[-1], y[-1] = "rare", x[-1] + 3
    X = pd.DataFrame({"x": np.where(gap, np.nan, x), "level": level, "empty": np.nan})
    model = AdditiveRegressor().fit(X, y)
    assert model.terms_ == ["x", "level"]
    at_gap, at_zero = model.term_curve("x", [np.nan, 0])["effect"]
    plain = np.column_stack([gap, np.where(gap, 0, x), pd.get_dummies(level)])
    assert at_gap - at_zero == pytest.approx(np.linalg.lstsq(plain, y)[0][0], abs=0.05)
    rare, unseen, missing = model.term_curve("level", ["rare", "new", None])["effect"]
    assert 0 < rare < 0.5
    assert_allclose([unseen, missing], 0, atol=1e-12)
    effects = model.term_effects(X)
    assert_allclose(effects.mean(), 0, atol=1e-12)
    assert_allclose(effects.sum(axis=1) + y.mean(), model.predict(X))
    assert np.isfinite(model.predict(X.assign(level="new", empty=3.0))).all()
    assert model.deviance_ == pytest.approx(np.sum((y - model.predict(X)) ** 2))
    assert len(model.coef_) == len(set(model.basis_names_))


@pytest.mark.parametrize("code", [999, -1e12])
def test_far_inputs_spoil_neither_fit_nor_prediction(rng, code):
    X, new = rng.uniform(-2, 2, (2, 400, 2))
    y = rng.normal(wave_and_line(X), 0.3)
    X[:3, 0] = X[3:6, 1] = code
    model = AdditiveRegressor().fit(X, y)
    assert rms(model.predict(new) - wave_and_line(new)) < 0.1
    assert np.abs(model.predict(new * 1e15)).max() < 2 * np.abs(y).max()


def test_a_trend_that_far_inputs_follow_is_kept(rng):
    x = rng.lognormal(0, 2, (400, 1))
    assert rms(AdditiveRegressor().fit(x, rng.normal(x[:, 0], 0.1)).predict(x) - x[:, 0]) < 0.05


@pytest.mark.parametrize("family", ["poisson", "gamma"])
def test_overdispersion_is_not_taken_for_signal(rng, family):
    X = rng.uniform(-2, 2, (2000, 6))
    y = rng.gamma(1, 20 * np.exp(wave_and_line(X)))
    y = rng.poisson(y) if family == "poisson" else y
    model = AdditiveRegressor(family=family).fit(X, y)
    assert rms(np.log(model.predict(X) / 20) - wave_and_line(X)) < 0.13
    assert np.isfinite(model.predict(X * 1e9)).all()


def test_separated_classes_and_runs_of_zeros_stay_finite(rng):
    X, new = rng.normal(size=(2, 400, 3))
    assert AdditiveClassifier().fit(X, X[:, 0] > 0).score(new, new[:, 0] > 0) > 0.98
    counts = AdditiveRegressor(family="poisson").fit(X, (X[:, 0] > 0) * rng.poisson(5, 400))
    assert np.median(np.abs(counts.predict(new) - 5 * (new[:, 0] > 0))) < 0.2


def test_a_logarithm_takes_little_freedom(rng):
    x = rng.lognormal(0, 2, (400, 1))
    y = rng.normal(np.log(x[:, 0]), 0.3)
    model, mirrored = AdditiveRegressor().fit(x, y), AdditiveRegressor().fit(5 - x, y)
    assert 1.5 < model.edf_["x0"] < 6
    assert_allclose(mirrored.predict(5 - x), model.predict(x), atol=1e-6)


@pytest.mark.parametrize("truth", [np.log, np.positive])
def test_a_sample_of_a_large_table_finds_the_scale(rng, truth):
    x = rng.lognormal(0, 2, (6000, 1))
    model = AdditiveRegressor().fit(x, rng.normal(truth(x[:, 0]), 0.3))
    assert rms(model.predict(x) - truth(x[:, 0])) < 0.03


def test_a_curve_does_not_swing_between_tenfold_doses(rng):
    dose, between = np.repeat([0, 0.001, 0.01, 0.1, 1, 10, 100], 20), np.geomspace(0.001, 100)
    model = AdditiveRegressor().fit(dose[:, None], rng.normal(1 / (0.01 + dose), 2))
    assert_allclose(model.predict(between[:, None]), 1 / (0.01 + between), atol=5)


def test_a_term_with_one_degree_of_freedom_is_a_line(rng):
    lines = 0
    for X in rng.integers(0, [3, 4, 50], (40, 150, 3)):
        y = rng.normal(0.5 * (X[:, 0] == 1) + np.log1p(X[:, 1]) / 2 + X[:, 2] / 60)
        model = AdditiveRegressor().fit(X, y)
        for name in model.edf_.index[model.edf_ < 1.2]:
            lines += 1
            assert abs(model.term_curve(name).corr().loc["value", "effect"]) > 0.9
    assert lines > 20


def test_growth_goes_on_beyond_the_largest_target(rng):
    day = rng.uniform(0, 10, (120, 1))
    model = AdditiveRegressor(family="gamma").fit(day, rng.gamma(400, np.exp(day[:, 0] / 2) / 400))
    assert model.predict([[12]])[0] == pytest.approx(np.exp(6), rel=0.1)


def test_a_curve_goes_on_as_it_ends(rng):
    x = rng.uniform(-1, 1, (300, 1))
    model = AdditiveRegressor().fit(x, rng.normal(x[:, 0] ** 2, 0.02))
    assert_allclose(model.predict([[-1.2], [1.2]]), 1.2**2, atol=0.2)


def test_rates_weighted_by_exposure_stand_in_for_an_offset(rng):
    x, exposure = rng.uniform(0, 6, (400, 1)), rng.uniform(1, 30, 400)
    rates = rng.poisson(np.exp(np.sin(x[:, 0])) * exposure) / exposure
    model = AdditiveRegressor(family="poisson").fit(x, rates, sample_weight=exposure)
    assert rms(np.log(model.predict(x)) - np.sin(x[:, 0])) < 0.06


def test_inputs_that_span_hundreds_of_decades_stay_finite(rng):
    X = 10.0 ** rng.integers(-200, 200, (60, 2))
    model = AdditiveRegressor().fit(X, rng.normal(X[:, 0] > 1, 0.1), groups=np.arange(60) // 2)
    assert np.isfinite(model.predict(X)).all() and "x0" in model.terms_


def test_drop_one_takes_the_ridge_models_lines(rng):
    X = rng.normal(size=(40, 20))
    y = rng.normal(X.sum(axis=1))
    assert len(AdditiveRegressor().fit(X, y).drop_one(X, y)) == 21


def test_several_classes():
    X, y = load_wine(return_X_y=True, as_frame=True)
    y = np.array(["a", "b", "c"])[y]
    model = AdditiveClassifier().fit(X[::2], y[::2])
    assert log_loss(y[1::2], model.predict_proba(X[1::2])) < 0.2
    effects, odds = model.term_effects(X[::2]), model.decision_function(X[::2])
    assert_allclose(effects["b"].sum(axis=1), odds[:, 1] - odds[:, 1].mean(), atol=1e-9)
    curve = model.term_curve("alcohol", X["alcohol"][::2])
    assert_allclose(curve.loc["b", "effect"], effects["b", "alcohol"], atol=1e-9)
    assert len(model.coef_) == len(set(model.basis_names_))


def test_order_and_units_do_not_matter():
    X, y, _ = load("saheart")
    other = X.iloc[::-1, ::-1].assign(age=X["age"] * -1e-9, ldl=X["ldl"] * 1e6 + 1e9)
    plain, moved = AdditiveClassifier().fit(X, y), AdditiveClassifier().fit(other, y[::-1])
    assert_allclose(moved.predict_proba(other)[::-1], plain.predict_proba(X), atol=1e-5)
    plain = AdditiveRegressor().fit(X, y)
    moved = AdditiveRegressor().fit(other, y[::-1] * 1e-30, np.full(len(y), 1e6))
    assert_allclose(moved.predict(other)[::-1] * 1e30, plain.predict(X), atol=1e-5)


def test_drop_one_refits_without_each_term(rng):
    X = rng.uniform(-2, 2, (100, 2))
    y = rng.normal(wave_and_line(X), 0.3)
    model = AdditiveRegressor().fit(X, y)
    table = model.drop_one(X, y)
    fits = [model, AdditiveRegressor().fit(X[:, 1:], y), AdditiveRegressor().fit(X[:, :1], y)]
    assert_allclose(table["aic"], [fit.aic_ for fit in fits])
    assert table["p_value"].max() < 1e-9


def test_planted_curves_are_found_among_more_columns_than_rows(rng):
    X = rng.uniform(-2, 2, (600, 500))
    truth = X[:, 7] ** 2 + 2 * np.sin(X[:, 90])
    model = AdditiveRegressor().fit(X[:100], rng.normal(truth[:100], 0.3))
    assert model.terms_ == ["x7", "x90"]
    assert rms(model.predict(X[100:]) - truth[100:]) < 0.2
    assert AdditiveRegressor().fit(X[:100], rng.normal(size=100)).terms_ == []


def test_spectra_get_a_ridge_of_straight_lines():
    X, y, _ = load("corn_oil")
    X, held = (X - X.mean()) / X.std(), np.arange(80) % 4 == 0
    model = AdditiveRegressor().fit(X[~held], y[~held])
    peer = RidgeCV(np.logspace(-6, 3, 19)).fit(X[~held], y[~held])
    assert rms(model.predict(X[held]) - y[held]) < 1.1 * rms(peer.predict(X[held]) - y[held])
    assert 5 < model.n_parameters_ < 60


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"family": "tweedie"}, [1, 2, 3], "family must be one of"),
        ({"family": "poisson"}, [1, -2, 3], "at least 0, but y has -2"),
        ({"family": "gamma"}, [1, 0, 3], "above 0, but y has 0"),
        ({"family": "gamma", "df": 1}, [1, 2, 3], "needs df=None"),
        ({}, [1, np.nan, 3], "y contains NaN in row 1"),
    ],
)
def test_bad_input_is_named(settings, y, message):
    with pytest.raises(ValueError, match=message):
        AdditiveRegressor(**settings).fit([[1], [2], [3]], y)


def test_too_many_levels_in_all_are_refused(rng):
    X = pd.DataFrame(rng.integers(1000, size=(4000, 7)), columns=list("abcdefg")).astype("category")
    with pytest.raises(ValueError, match="coefficients; the limit is 6,000"):
        AdditiveRegressor().fit(X, rng.normal(size=4000))
