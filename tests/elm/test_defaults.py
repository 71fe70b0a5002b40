"""The defaults on raw data with bad targets, and the search for C."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_absolute_error

from fslib.data import load
from fslib.elm import ORELM, RegularizedELM, ReweightedELM, WeightedELM, base

pytestmark = pytest.mark.filterwarnings("error")
GRID = np.linspace(-10, 10, 201)[:, None]
ROBUST = [WeightedELM, ReweightedELM, ORELM]


def sinc(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-10, 10, (n_rows, 1))
    return X, np.sinc(X[:, 0] / np.pi) + rng.uniform(-0.2, 0.2, n_rows)


def sinc_rmse(model):
    return np.sqrt(np.mean((model.predict(GRID) - np.sinc(GRID[:, 0] / np.pi)) ** 2))


def split(name):
    X, y, _ = load(name)
    X, y = pd.get_dummies(X).to_numpy(float), y.to_numpy(float)
    test = np.arange(len(y)) % 3 == 0
    return X[~test], y[~test], X[test], y[test]


@pytest.mark.parametrize("machine", ROBUST)
def test_sinc_with_outliers_which_are_then_flagged(machine):
    errors = []
    for seed in range(6):
        X, y = sinc(seed=seed)
        y[:120] += np.resize([1, -1], 120)
        model = machine(random_state=seed).fit(X, y)
        errors.append(sinc_rmse(model))
        assert np.sum(model.outliers_ != (np.arange(600) < 120)) <= 6
        np.testing.assert_allclose(model.residuals_, y - model.predict(X), atol=1e-8)
    assert np.mean(errors) < 0.05


@pytest.mark.parametrize("name", ["abalone", "auto_mpg", "concrete", "machine_cpu", "servo"])
def test_raw_tables_with_outliers_do_as_well_as_a_robust_line(name):
    X, y, X_test, y_test = split(name)
    y[::5] = np.random.default_rng(0).uniform(y.min(), y.max(), len(y[::5]))
    ours, line = (
        mean_absolute_error(y_test, model.fit(X, y).predict(X_test))
        for model in (ORELM(random_state=0), QuantileRegressor(alpha=0, solver="highs-ipm"))
    )
    assert ours < 1.1 * line


@pytest.mark.parametrize("machine", ROBUST)
@pytest.mark.parametrize("name", ["machine_cpu", "corn_oil"])
def test_a_gross_target_on_the_most_unusual_row_is_as_if_absent(machine, name):
    X, y, X_test, _ = split(name)
    row = np.abs((X - X.mean(axis=0)) / X.std(axis=0)).sum(axis=1).argmax()
    without = machine(random_state=0).fit(np.delete(X, row, axis=0), np.delete(y, row))
    y[row] = 1e12
    model = machine(random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict(X_test), without.predict(X_test))
    assert np.flatnonzero(model.gross_).tolist() == [row]
    assert model.outliers_[row]
    assert model.residuals_[row] == pytest.approx(1e12)


def test_the_search_ignores_the_size_of_many_gross_targets():
    X, y = sinc()
    models = [
        ORELM(random_state=0).fit(X, np.r_[np.full(30, size), y[30:]]) for size in (1e6, 1e100)
    ]
    assert models[0].C_ == models[1].C_
    np.testing.assert_allclose(models[0].predict(GRID), models[1].predict(GRID), atol=1e-6)
    assert sinc_rmse(models[1]) < 0.05


def test_one_gross_target_ruins_only_the_papers_solver():
    X, y = sinc()
    y[0] = 1e12
    paper = {"n_hidden": 20, "C": 2.0**20, "standardize": False, "random_state": 0}
    assert sinc_rmse(ORELM(**paper).fit(X, y)) < 0.05
    assert sinc_rmse(ORELM(solver="alm", **paper).fit(X, y)) > 1


def test_one_gross_target_among_equal_ones():
    X, _ = sinc(100)
    predicted = ORELM(random_state=0).fit(X, np.r_[1e12, np.full(99, 5.0)]).predict(GRID)
    assert (predicted == 5).all()


def test_a_real_group_of_huge_targets_is_learnt():
    X, y = sinc()
    rare = np.arange(600) < 30
    model = ORELM(random_state=0).fit(np.c_[X, rare], y + 1000 * rare)
    assert np.abs(model.residuals_[rare]).mean() < 0.5


def test_a_missing_value_code_does_not_flatten_its_column():
    X, y = sinc()
    X[:3] = -9999
    assert sinc_rmse(ORELM(random_state=0).fit(X, y)) < 0.05


def test_the_gap_closes_at_every_c_on_a_small_table_with_repeated_rows():
    X, y, _ = load("machine_cpu")
    for seed, C in product(range(8), 2.0 ** np.arange(18, 31, 2)):
        model = ORELM(C=C, random_state=seed).fit(X[seed::2], y[seed::2])
        assert model.duality_gap_ < 1e-5 * model.objective_


def test_more_nodes_than_rows():
    X, y, X_test, y_test = split("auto_mpg")
    assert ORELM(1000, random_state=0).fit(X, y).score(X_test, y_test) > 0.8


@pytest.mark.parametrize("machine", [RegularizedELM, ORELM])
def test_groups_stop_replicates_from_rewarding_memory(machine):
    rng = np.random.default_rng(0)
    samples = np.repeat(np.arange(40), 3)
    X = rng.normal(size=(40, 10))[samples] + rng.normal(0, 0.01, (120, 10))
    y = rng.normal(size=40)[samples]
    names = [f"sample {number}" for number in samples]
    # y is noise, so memorising a sample's other replicates is the only way to predict it.
    assert machine(random_state=0).fit(X, y, groups=np.arange(len(y))).C_ > 1000
    assert machine(random_state=0).fit(X, y, groups=names).C_ < 10


@pytest.mark.parametrize(
    ("groups", "message"), [([1, 2], "shape"), ([1] * 30, "at least 2 groups")]
)
def test_bad_groups(groups, message):
    with pytest.raises(ValueError, match=message):
        ORELM().fit(*sinc(30), groups=groups)


def test_search_scores_equal_those_of_separate_fits():
    X, y = sinc(90)
    paper = {"n_hidden": 10, "standardize": False, "random_state": 0}
    model = RegularizedELM(C=[1e4, 1, 100], cv=3, **paper).fit(X, y)
    folds = X[:, 0].argsort().argsort() % 3
    errors = np.zeros(3)
    for k, C in enumerate(model.Cs_):
        for held in (folds == 0, folds == 1, folds == 2):
            fit = RegularizedELM(C=C, **paper).fit(X[~held], y[~held])
            errors[k] += np.abs(y[held] - fit.predict(X[held])).sum() / 90
    np.testing.assert_allclose(model.cv_excess_, errors - errors.min(), atol=1e-9)
    assert model.Cs_[errors.argmin()] == model.C_


def test_a_long_table_is_thinned_for_the_search_only(monkeypatch):
    monkeypatch.setattr(base, "MAX_SEARCH_ROWS", 300)
    model = ORELM(random_state=0).fit(*sinc(3000), groups=np.arange(3000) // 2)
    assert len(model.residuals_) == 3000
    assert sinc_rmse(model) < 0.03


@pytest.mark.parametrize("machine", ROBUST)
@pytest.mark.parametrize("spread", [0.4, 0.6, 1.0])
def test_clean_ratings_are_fitted_and_not_accused(machine, spread):
    losses = []
    for rng in map(np.random.default_rng, range(6)):
        X = rng.normal(size=(2400, 4))
        y = (3 + spread * (X[:, 0] + 0.6 * rng.normal(size=len(X)))).round().clip(1, 5)
        model, plain = (kind().fit(X[:400], y[:400]) for kind in (machine, RegularizedELM))
        losses.append(plain.score(X[400:], y[400:]) - model.score(X[400:], y[400:]))
        assert model.outliers_.mean() < 0.02
    assert np.mean(losses) < 0.05


@pytest.mark.parametrize("machine", ROBUST)
def test_a_target_that_is_mostly_zeros_is_not_accused(machine):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    y = np.maximum(X[:, 0] + rng.normal(size=500) - 0.7, 0)
    assert machine().fit(X, y).outliers_.mean() < 0.05


@pytest.mark.parametrize("machine", ROBUST)
@pytest.mark.parametrize("size", [1e3, 1e9])
def test_many_huge_targets_ruin_no_robust_machine(machine, size):
    X, y = sinc()
    y[:150] = size
    # A quarter of the rows on one side move a median up by a third of the noise's half-width.
    bias = 0.2 / 3 if machine is ORELM else 0.0
    assert sinc_rmse(machine().fit(X, y)) < np.hypot(0.05, bias)


@pytest.mark.parametrize("settings", [{}, {"n_hidden": 20, "C": np.inf, "standardize": False}])
def test_reweighting_costs_nothing_on_exact_targets(settings):
    X = sinc()[0]
    y = np.sinc(X[:, 0] / np.pi)
    ours, plain = (kind(**settings).fit(X, y) for kind in (ReweightedELM, RegularizedELM))
    assert sinc_rmse(ours) < 1.5 * sinc_rmse(plain)
