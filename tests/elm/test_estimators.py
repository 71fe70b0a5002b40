"""scikit-learn's contract, bad input, and what must not change a fit."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from fslib.core import linalg
from fslib.elm import ELM, ORELM, RegularizedELM, ReweightedELM, WeightedELM, base, hidden

MACHINES = [ELM, RegularizedELM, WeightedELM, ReweightedELM, ORELM]
each_machine = pytest.mark.parametrize("machine", MACHINES)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (150, 3))
    return X, np.sin(X[:, 0]) + X[:, 1] + rng.normal(0, 0.1, 150)


@parametrize_with_checks(
    [ELM(), *(m(30) for m in MACHINES[1:]), ORELM(30, solver="alm")],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "the scaling counts rows"
    },
)
def test_contract(estimator, check):
    check(estimator)


@each_machine
def test_row_order_and_units_do_not_matter(machine, table):
    X, y = table
    order = np.random.default_rng(1).permutation(len(y))
    other = X * [1e-6, 1, 1e6] + [0, 1e3, 0]
    expected = machine(15, random_state=0).fit(X, y).predict(X)
    model = machine(15, random_state=0).fit(other[order], 1e6 * y[order] + 1e9)
    np.testing.assert_allclose((model.predict(other) - 1e9) / 1e6, expected, atol=1e-4)


@each_machine
def test_column_order_does_not_matter_to_given_weights(machine, table):
    X, y = table
    W, b = hidden.draw_weights(3, 12, 0)
    expected = machine(hidden_weights=(W, b)).fit(X, y).predict(X)
    model = machine(hidden_weights=(W[::-1], b)).fit(X[:, ::-1], y)
    np.testing.assert_allclose(model.predict(X[:, ::-1]), expected, atol=1e-5)


@each_machine
@pytest.mark.parametrize("value", [0.0, -7.3])
def test_constant_target(machine, value, table):
    X, _ = table
    assert (machine(20).fit(X, np.full(len(X), value)).predict(X + 1) == value).all()


@pytest.mark.parametrize("model", [ORELM(C=1), ORELM(C=1, solver="alm"), WeightedELM(C=1)])
def test_zero_target_without_scaling(model, table):
    X, _ = table
    assert not model.set_params(standardize=False).fit(X, np.zeros(len(X))).predict(X).any()


def test_constant_columns_are_ignored(table):
    X, y = table
    model = ORELM(random_state=0).fit(np.c_[X, np.full(len(y), 0.1)], y)
    assert np.array_equal(model.predict(np.c_[X, y]), model.predict(np.c_[X, 0 * y]))


def test_every_layout_gives_one_fit(table):
    X, y = table[0].astype(np.float32), table[1]
    frozen = X.astype(float), y.copy()
    for array in frozen:
        array.flags.writeable = False
    layouts = [(X.tolist(), list(y)), (np.asfortranarray(X), y), (pd.DataFrame(X), y), frozen]
    expected = ORELM(random_state=0).fit(X, y).predict(X)
    paper = ORELM(200, C=1, solver="alm", n_iter=np.int32(3), standardize=False)
    by_paper = paper.fit(X, y).predict(X)
    for inputs in layouts:
        np.testing.assert_allclose(ORELM(random_state=0).fit(*inputs).predict(X), expected, 0, 1e-6)
        np.testing.assert_allclose(paper.fit(*inputs).predict(X), by_paper, 0, 1e-6)


def test_tanh_against_the_normal_equations(table):
    X, y = table
    W, b = hidden.draw_weights(3, 10, 0)
    H = np.tanh(X @ W + b)
    model = RegularizedELM(C=4, activation="tanh", standardize=False, hidden_weights=(W, b))
    expected = np.linalg.solve(H.T @ H + np.eye(10) / 4, H.T @ y)
    np.testing.assert_allclose(model.fit(X, y).coef_, expected)


@each_machine
def test_blocks_do_not_change_a_rank_deficient_fit(machine, table, monkeypatch):
    X, y = table
    W, b = hidden.draw_weights(3, 8, 0)
    model = machine(hidden_weights=(np.tile(W, 2), np.tile(b, 2)))
    expected = model.fit(X, y).predict(X)
    monkeypatch.setattr(linalg, "BLOCK_ROWS", 7)
    np.testing.assert_allclose(model.fit(X, y).predict(X), expected, atol=1e-6)


def test_pickle_keeps_predictions_and_flags(table):
    model = ORELM().fit(*table)
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.predict(table[0]), model.predict(table[0]))
    assert np.array_equal(copy.outliers_, model.outliers_)


def test_ridge_and_prediction_never_hold_the_hidden_outputs():
    X = np.random.default_rng(0).normal(size=(40_000, 2))
    tracemalloc.start()
    RegularizedELM(100, C=1).fit(X, X[:, 0]).predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 0.2 * 40_000 * 100 * 8


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_non_finite_input_is_named(value, word, table):
    X = pd.DataFrame(table[0], columns=["a", "weight", "c"])
    model = ORELM(C=1).fit(X, table[1])
    X.loc[4, "weight"] = value
    for call in (model.predict, lambda X: model.fit(X, table[1])):
        with pytest.raises(ValueError, match=f"{word} in column 'weight', row 4"):
            call(X)


@pytest.mark.parametrize(
    "model",
    [
        *(ORELM(C=C) for C in (0, -1.0, np.inf, np.nan, "big", [], [1, 0])),
        *(ORELM(n_hidden=n) for n in (0, 2.5, 10**6)),
        ORELM(solver="ipm"),
        ORELM(n_iter=0),
        ORELM(cv=1),
        ORELM(activation="relu"),
        ORELM(standardize="no"),
        ORELM(hidden_weights=(np.ones((2, 5)), np.ones(5))),
        ORELM(hidden_weights=(np.ones((3, 1)), [np.nan])),
        WeightedELM(weighting="l1"),
        ReweightedELM(max_iter=0),
    ],
)
def test_bad_parameter_is_named(model, table):
    name = repr(model).split("(")[1].split("=")[0]
    with pytest.raises(ValueError, match=f"^{name} "):
        model.fit(*table)


def test_too_many_hidden_outputs_are_refused_before_the_search(table, monkeypatch):
    monkeypatch.setattr(base, "MAX_HELD_OUTPUTS", 1000)
    model = ORELM(20)
    with pytest.raises(ValueError, match="150 rows x 20 nodes"):
        model.fit(*table)
    assert not hasattr(model, "C_")
