import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import rand_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from fslib.data import load
from fslib.laplacian import (
    PCALAP,
    LaplacianScore,
    PrincipalComponents,
    bootstrap_split,
    count_components,
)

X, Y = load_wine(return_X_y=True)


@parametrize_with_checks([PCALAP()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("rows", [slice(None), slice(8)])
def test_components_match_scikit_learn_on_tall_and_wide_tables(rows):
    table = (X / X.std(axis=0))[rows]
    ours = PrincipalComponents(table, standardize=False)
    theirs = PCA(min(len(table) - 1, 13), svd_solver="full").fit(table)
    assert_allclose(ours.eigenvalues, theirs.explained_variance_)
    assert_allclose(ours.axes, theirs.components_, atol=1e-9)


@pytest.mark.parametrize(
    ("eps", "gap", "rule", "q"),
    [
        (0.0, "eigenvalue", "first", 5),
        (1.0, "eigenvalue", "first", 2),
        (1.0, "eigenvalue", "last", 3),
        (0.1, "eigenvalue", "first", 5),
        (0.1, "ratio", "first", 2),
        (0.25, "ratio", "last", 1),
        (9.0, "ratio", "last", 1),
    ],
)
def test_component_rules(eps, gap, rule, q):
    assert count_components(np.array([12.0, 6.0, 5.0, 1.5, 0.5]), eps, gap, rule) == q


def test_fit_follows_the_method_step_by_step():
    model = PCALAP(eps=0.06, train_fraction=0.75, linkage="ward", random_state=3).fit(X, Y)
    pca = PCA()
    scores = pca.fit_transform((X - X.mean(axis=0)) / X.std(axis=0, ddof=1))
    q = 1 + np.flatnonzero(-np.diff(pca.explained_variance_) <= 0.06)[0]
    train, test = bootstrap_split(178, 0.75, 3)
    assert len(train) == 134 and set(test) == set(range(178)) - set(train)
    scorer = LaplacianScore(standardize=False, merge_repeats=False)
    order = np.argsort(scorer.fit(scores[train, :q]).scores_)
    trees = [hierarchy.ward(scores[test][:, order[:f]]) for f in range(1, q + 1)]
    rand = [rand_score(Y[test], hierarchy.fcluster(tree, 3, "maxclust")) for tree in trees]
    assert model.n_components_ == q
    assert_allclose(model.sweep_["rand"], rand)
    assert_allclose(model.transform(X), scores[:, order[: np.argmax(rand) + 1]], atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_without_labels_it_finds_planted_clusters_and_their_columns(seed):
    random = np.random.default_rng(seed)
    groups = np.arange(300) % 3
    table = random.normal(size=(300, 12))
    table[:, :3] += 8 * (groups == 1)[:, None]
    table[:, 3:6] += 8 * (groups == 2)[:, None]
    model = PCALAP(n_clusters=3, random_state=seed).fit(table)
    assert set(model.selected_) <= {0, 1}
    test = bootstrap_split(300, random_state=seed)[1]
    tree = hierarchy.complete(model.transform(table[test]))
    assert rand_score(groups[test], hierarchy.fcluster(tree, 3, "maxclust")) == 1
    assert model.feature_importances_[:6].sum() > 0.95
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_a_pipeline_learns_from_training_rows_only():
    pipeline = make_pipeline(PCALAP(random_state=0), LogisticRegression())
    assert cross_val_score(pipeline, X, Y).mean() > 0.85
    model = pipeline.fit(X[::2], Y[::2])[0]
    assert_allclose(model.mean_, X[::2].mean(axis=0))
    assert_allclose(model.transform(X[1:2]), model.transform(X)[1:2])


@pytest.mark.parametrize("name", ["wine", "zoo"])
def test_units_column_order_and_constant_columns_do_not_matter(name):
    table, labels, _ = load(name)
    table, labels = table.to_numpy(float)[:200], labels[:200]
    random = np.random.default_rng(0)
    changed = random.permutation(table * 10 ** random.uniform(-6, 6, table.shape[1]) + 1, axis=1)
    expected = PCALAP(random_state=0).fit(table, labels)
    model = PCALAP(random_state=0).fit(np.column_stack([changed, np.full(len(table), 0.1)]), labels)
    assert_array_equal(model.selected_, expected.selected_)
    assert model.feature_importances_[-1] == pytest.approx(0)


def test_labels_may_be_text_and_a_continuous_target_is_ignored():
    def selected(y):
        return list(PCALAP(random_state=0).fit(X, y).selected_)

    assert selected(pd.Series(Y).map({0: "b", 1: "=a", 2: "c"})) == selected(Y)
    assert selected(X[:, 0]) == selected(None)


def test_a_given_count_is_kept_even_beyond_the_rule():
    model = PCALAP(4, eps=10, random_state=0).set_output(transform="pandas")
    assert sorted(model.fit_transform(X)) == ["pc1", "pc2", "pc3", "pc4"]


def test_too_many_rows_are_refused_with_advice_that_works():
    table = np.random.default_rng(0).normal(size=(16_000, 2))
    model = PCALAP(train_fraction=0.01, random_state=0)
    with pytest.raises(ValueError, match=r"GB of memory.*max_test_rows"):
        model.fit(table)
    assert len(model.set_params(max_test_rows=100).fit(table).sweep_["separation"]) == 2


@pytest.mark.parametrize(
    ("model", "table", "labels", "message"),
    [
        (PCALAP(), X, np.arange(178).astype(str), r"fewer test rows \(\d+\) than clusters \(178\)"),
        (PCALAP(), np.ones((30, 3)), None, "constant"),
        (PCALAP(), X * 1e200, None, "too large"),
        (PCALAP(), X, np.where(Y, Y, np.nan), "y has no label in row 0"),
        (PCALAP(), X, np.zeros(178), "one class"),
        (PCALAP(14), X, None, "n_features_to_select"),
        (PCALAP(eps=-1), X, None, "eps"),
        (PCALAP(gap="percent"), X, None, "gap"),
        (PCALAP(linkage="median"), X, None, "linkage"),
        (PCALAP(train_fraction=0), X, None, "train_fraction"),
        (PCALAP(train_fraction=0.02), X, None, r"k = 5.*n = 4"),
    ],
)
def test_errors_name_the_cause(model, table, labels, message):
    with pytest.raises(ValueError, match=message):
        model.fit(table, labels)


def test_repeated_rows_do_not_flatten_the_scores():
    scores = PCALAP(2).fit(np.repeat(X, 10, axis=0)).scores_
    assert scores.argmin() == 0 and scores[2:].min() > 0.05
