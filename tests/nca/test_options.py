"""Solvers, warm starts, categories and ways to select."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold

from fslib import NCAClassifier, NCAClassifierCV, NCARegressor, NCARegressorCV


def table(n, p):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, X[:, 1] * X[:, 4] + 0.1 * rng.normal(size=n)


X, y = table(200, 8)


@pytest.mark.parametrize("solver", ["sgd", "minibatch_lbfgs"])
def test_stochastic_solvers_come_close_to_lbfgs(solver):
    X, y = table(600, 8)
    exact = NCARegressor(alpha=0.005).fit(X, y).objective_history_
    settings = {"alpha": 0.005, "solver": solver, "batch_size": 10 if solver == "sgd" else 100}
    model = NCARegressor(**settings).fit(X, y)
    assert model.objective_history_[0] == pytest.approx(exact[0])
    assert model.objective_history_[-1] == pytest.approx(exact[-1], rel=0.02)
    assert model.get_support(indices=True).tolist() == [1, 4]
    assert_array_equal(NCARegressor(**settings).fit(X, y).feature_weights_, model.feature_weights_)
    other = NCARegressor(**settings, random_state=1).fit(X, y)
    assert not np.array_equal(other.feature_weights_, model.feature_weights_)


def test_pools_find_the_features_of_a_long_table():
    model = NCARegressor(alpha=0.003).fit(*table(3000, 6))
    assert model.get_support(indices=True).tolist() == [1, 4]


def test_dropping_dying_weights_keeps_the_optimum():
    pruned, exact = (NCARegressor(solver=s).fit(*table(300, 60)) for s in ("auto", "lbfgs"))
    assert (pruned.feature_weights_ == 0).sum() > 30 > (exact.feature_weights_ == 0).sum()
    assert pruned.objective_history_[-1] == pytest.approx(exact.objective_history_[-1], rel=1e-7)
    assert (np.diff(pruned.objective_history_) <= 0).all()


def test_partitions_average_to_the_weights_of_a_table_of_their_size():
    X, y = table(800, 6)
    one, two = (NCARegressor(n_partitions=4, n_jobs=n).fit(X, y) for n in (1, 2))
    assert_array_equal(one.feature_weights_, two.feature_weights_)
    quarters = [NCARegressor().fit(X[k::4], y[k::4]).feature_weights_ for k in range(4)]
    assert_allclose(one.feature_weights_[[1, 4]], np.mean(quarters, axis=0)[[1, 4]], rtol=0.05)


def test_a_warm_start_goes_on_from_the_last_fit():
    model = NCARegressor(warm_start=True).fit(X, y)
    end, cold_steps = model.objective_history_[-1], model.n_iter_
    assert model.fit(X, y).objective_history_[0] == pytest.approx(end)
    assert model.n_iter_ < cold_steps / 4
    with pytest.raises(ValueError, match="8 columns of the last fit"):
        model.fit(X[:, :5], y)


def test_a_warm_start_revives_vanished_weights():
    target = X[:, 0] + 0.3 * X[:, 3]
    model = NCARegressor(alpha=0.15, warm_start=True).fit(X, target)
    assert model.get_support(indices=True).tolist() == [0]
    model.set_params(alpha=0.01).fit(X, target)
    assert model.get_support(indices=True).tolist() == [0, 3]


def test_selection_by_count_and_by_threshold():
    model = NCARegressor(alpha=0.01).fit(X, X[:, 0] + 0.3 * X[:, 3])
    assert model.get_support(indices=True).tolist() == [0, 3]
    assert model.set_params(threshold=0.9).get_support(indices=True).tolist() == [0]
    assert_array_equal(model.set_params(n_features_to_select=2).transform(X), X[:, [0, 3]])


def test_warnings_of_an_empty_selection_and_of_too_few_steps():
    with pytest.warns(UserWarning, match="Every weight vanished"):
        assert not NCARegressor(alpha=5).fit(X, y).get_support().any()
    with pytest.warns(ConvergenceWarning, match="in 2 steps"):
        NCARegressor(max_iter=2).fit(X, y)


def test_categories_may_be_text_and_stay_text():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(X[:, :3], columns=list("abc"))
    frame["site"], frame["day"] = rng.choice(list("pqrst"), (2, 200))
    target = frame["site"].isin(["q", "s"]) * 3 + frame["a"] + 0.2 * rng.normal(size=200)
    named = NCARegressorCV(categorical_features=["site", "day"]).fit(frame, target)
    assert named.get_feature_names_out().tolist() == ["a", "site"]
    assert named.transform(frame)[:, 1].tolist() == frame["site"].tolist()
    assert named.score(frame, target) > 0.9
    assert np.isfinite(named.predict(frame.assign(site="new"))).all()
    for settings, data in [
        ({}, frame.astype({"site": "category", "day": "category"})),
        ({"categorical_features": [3, 4]}, frame.to_numpy()),
        ({"categorical_features": [False] * 3 + [True] * 2}, frame),
    ]:
        assert_allclose(NCARegressorCV(**settings).fit(data, target).cv_loss_, named.cv_loss_)
    with pytest.raises(ValueError, match="NaN in column 'site', row 2"):
        named.fit(frame.assign(site=frame["site"].mask(frame.index == 2)), target)


def test_a_classifiers_own_loss_sees_the_labels():
    labels = np.where(y > 0, "up", "down")
    own = NCAClassifier(loss=lambda a, b: (a == "up")[:, None] != (b == "up")).fit(X, labels)
    assert_allclose(own.objective_history_, NCAClassifier().fit(X, labels).objective_history_ + 1)


@pytest.mark.filterwarnings("ignore:The best alpha")
@pytest.mark.parametrize("scoring", ["error_rate", "brier", "training_loss"])
def test_cross_validation_equals_cold_fits_on_each_fold(scoring):
    labels, groups, alphas = y > 0, np.arange(200) // 4, [0.05, 0.0, 0.01]
    search = NCAClassifierCV(
        alphas=alphas, cv=GroupKFold(2), scoring=scoring, standardize=False, tol=1e-4
    )
    train, test = next(GroupKFold(2).split(X, labels, groups))
    model = NCAClassifier(alpha=0.01, standardize=False, tol=1e-4)
    chance = model.fit(X[train], labels[train], groups=groups[train]).predict_proba(X[test])[:, 1]
    brier = 2 * np.mean((chance - labels[test]) ** 2)
    errors = np.mean((chance > 0.5) != labels[test])
    expected = {"error_rate": errors, "brier": brier, "training_loss": (brier - 1) / 2}[scoring]
    assert search.fit(X, labels, groups=groups).fold_loss_[2, 0] == pytest.approx(expected)


def test_parallel_cross_validation_is_identical():
    one, two = (NCARegressorCV(n_jobs=n).fit(X, y) for n in (1, 2))
    assert_array_equal(one.fold_loss_, two.fold_loss_)
