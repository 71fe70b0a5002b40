"""Under the defaults, the answer does not depend on how a table happens to be laid out."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1

from fslib import NCAClassifier, NCAClassifierCV, NCARegressor, NCARegressorCV
from fslib.nca import estimators

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 10))
y = X[:, 1] * X[:, 4] + 0.1 * rng.normal(size=150)
ALL = [(NCARegressor, y), (NCARegressorCV, y), (NCAClassifier, y > 0), (NCAClassifierCV, y > 0)]


def weights(model, *data, **options):
    return model.fit(*data, **options).feature_weights_


@given(
    st.integers(0, 10**6),
    st.sampled_from(["absolute", "squared", "epsilon_insensitive", "bounded"]),
)
def test_units_and_the_order_of_rows_and_columns(seed, loss):
    rng = np.random.default_rng(seed)
    rows, columns = rng.permutation(150), rng.permutation(10)
    units = 10 ** rng.uniform(-6, 6, 11) * rng.choice([-1, 1], 11)
    table = ((np.column_stack([X, y]) + rng.uniform(-100, 100, 11)) * units)[rows]
    moved = weights(NCARegressor(loss=loss), table[:, columns], table[:, -1])
    assert_allclose(moved, weights(NCARegressor(loss=loss), X, y)[columns], atol=1e-3)


def test_units_do_not_move_the_cross_validated_choice():
    plain = NCARegressorCV(loss="bounded").fit(X, y)
    moved = NCARegressorCV(loss="bounded").fit(X * np.logspace(-4, 4, 10) + 7, 1000 * y - 3)
    assert moved.alpha_ == plain.alpha_
    assert moved.get_support(indices=True).tolist() == [1, 4]


@pytest.mark.parametrize(("kind", "target"), ALL)
def test_duplicating_every_row_changes_nothing(kind, target):
    doubled = weights(kind(), np.vstack([X, X]), np.tile(target, 2))
    assert_allclose(doubled, weights(kind(), X, target), atol=1e-8)


def test_a_bootstrap_sample_is_a_weighted_sample():
    counts = np.random.default_rng(1).poisson(size=150)
    repeated = weights(NCARegressor(), X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(repeated, weights(NCARegressor(), X, y, sample_weight=counts))


@pytest.mark.parametrize("jitter", [0.0, 0.01])
def test_replicates_stay_out_of_each_others_neighbourhood(jitter):
    rng = np.random.default_rng(1)
    table = np.vstack([X, X + jitter * rng.normal(size=X.shape)])
    target = np.tile(y, 2) + 0.01 * rng.normal(size=300)
    groups = np.tile([f"sample {i}" for i in range(150)], 2) if jitter else None
    model = NCARegressorCV().fit(table, target, groups=groups)
    assert model.get_support(indices=True).tolist() == [1, 4]
    assert NCARegressorCV().fit(table, target, groups=np.arange(300)).get_support().sum() > 5


@pytest.mark.parametrize("p", [2, 3, 6])
def test_equal_rows_of_a_crowded_table_are_true_neighbours(p):
    rng = np.random.default_rng(p)
    table = rng.integers(2, size=(300, p))
    label = table[:, 0] ^ table[:, 1] ^ (rng.random(300) < 0.1)
    once = NCAClassifier().fit(table, label)
    assert once.get_support(indices=True).tolist() == [0, 1]
    thrice = weights(NCAClassifier(), np.tile(table, (3, 1)), np.tile(label, 3))
    assert_allclose(thrice, once.feature_weights_, atol=1e-4)


@pytest.mark.parametrize(
    "settings", [{}, {"alpha": 0}, {"standardize": False}, {"n_features_to_select": 10}]
)
def test_a_constant_column_is_not_selected(settings):
    table = np.column_stack([np.full(150, 0.1), X])
    model = NCARegressor(**settings).fit(table, y)
    assert model.feature_weights_[0] == 0
    assert not model.get_support()[0]
    assert_array_equal(model.predict(table + np.eye(11)[0]), model.predict(table))


@pytest.mark.parametrize("target_scale", [0.01, 100.0])
def test_the_default_grid_follows_the_size_of_the_loss(target_scale):
    model = NCARegressorCV(loss="squared", target_scale=target_scale).fit(X, y)
    assert model.get_support(indices=True).tolist() == [1, 4]


@pytest.mark.parametrize("misplaced", [1 / 16, 16])
def test_the_default_grid_never_ends_at_its_edge(monkeypatch, misplaced):
    best = NCARegressorCV().fit(X, y).alpha_
    monkeypatch.setattr(estimators, "_FIRST_GRID", estimators._FIRST_GRID * misplaced)
    model = NCARegressorCV().fit(X, y)
    assert model.alpha_ == pytest.approx(best)
    assert len(model.alphas_) > 5
    assert model.alphas_[0] < model.alpha_ < model.alphas_[-1]
    assert_allclose(model.alphas_[1:] / model.alphas_[:-1], 2)


def test_a_given_grid_warns_at_its_edge():
    with pytest.warns(UserWarning, match="edge of the grid"):
        NCARegressorCV(alphas=[1e-5, 1e-3]).fit(X, y)


def test_cross_validation_keeps_exactly_the_features_of_friedmans_function():
    table, target = make_friedman1(500, 30, noise=1, random_state=0)
    assert NCARegressorCV().fit(table, target).get_support(indices=True).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("wild", [-999.0, 1e9, 9.97e36])
def test_a_few_wild_values_do_not_hide_their_column(wild):
    table = X.copy()
    table[:3, 1] = table[3:5, 7] = wild
    assert NCARegressorCV().fit(table, y).get_support(indices=True).tolist() == [1, 4]


def test_any_layout_gives_the_same_fit():
    single = X.astype(np.float32)
    frozen = single.astype(float)
    frozen.flags.writeable = False
    expected = weights(NCARegressor(), frozen, y)
    for table in (single, np.asfortranarray(frozen), pd.DataFrame(single), frozen.tolist()):
        assert_allclose(weights(NCARegressor(), table, y), expected, atol=1e-8)


def test_a_large_table_starts_without_the_smallest_penalties(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 20))
    y = X[:, 0] * X[:, 1] + 0.3 * rng.normal(size=150)
    full = NCARegressorCV().fit(X, y)
    monkeypatch.setattr("fslib.nca.estimators._LARGE", X.size - 1)
    short = NCARegressorCV().fit(X, y)
    assert short.alphas_.min() > full.alphas_.min()
    np.testing.assert_array_equal(short.feature_weights_, full.feature_weights_)
