import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine, make_moons
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from fslib.data import load
from fslib.laplacian import SPEC, LaplacianScore, MaxVariance, graphs, spectral

WINE = load_wine().data
FUNCTIONS = ("phi1", "phi2", "phi3")
ON_GRAPHS = [LaplacianScore(), *(SPEC(function=name, n_clusters=3) for name in FUNCTIONS)]


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(graphs, "_TILE", 70)


def naive_graph(X, k, weights):
    """The dense W, from the definitions."""
    squared = squareform(pdist(X, "cosine" if weights == "cosine" else "sqeuclidean"))
    listed = ~np.eye(len(X), dtype=bool)
    if k:
        order = np.argsort(np.where(listed, squared, np.inf), axis=1, kind="stable")
        listed = np.argsort(order, axis=1) < k
    values = {
        "heat": np.exp(-squared / squared[listed].mean()),
        "binary": 1.0,
        "cosine": np.maximum(1 - squared, 0),
    }
    return (listed | listed.T) * values[weights]


def naive_spec(X, W, n_clusters):
    """The three functions, from all eigenpairs of the normalised Laplacian."""
    root = np.sqrt(W.sum(axis=1))
    values, vectors = np.linalg.eigh(np.eye(len(W)) - W / np.outer(root, root))
    U = root[:, None] * X
    U /= np.linalg.norm(U, axis=0)
    shares = (vectors.T @ U) ** 2
    trivial = (root @ U) ** 2 / (root @ root)
    return {
        "phi1": values @ shares,
        "phi2": values @ shares / (1 - trivial),
        "phi3": (2 - values[:n_clusters]) @ shares[:n_clusters] - 2 * trivial,
    }


def expected_failures(estimator):
    if getattr(estimator, "function", None) != "phi3":
        return {}
    checks = "dont_overwrite_parameters methods_subset_invariance fit2d_1feature fit2d_predict1d"
    reason = "The check sets n_clusters=1, for which phi3 is an empty sum."
    return {f"check_{name}": reason for name in checks.split()}


@parametrize_with_checks(
    [MaxVariance(), LaplacianScore(), SPEC(), SPEC(function="phi3")],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("name", "selector"),
    [
        ("wine_knn5_heat", LaplacianScore(bandwidth=8)),
        ("wine_knn5_binary", LaplacianScore(weights="binary")),
        ("wine_knn5_heat_self_loops", LaplacianScore(bandwidth=8, self_loops=True)),
        *((f"wine_spec_{f}", SPEC(function=f, n_clusters=3, bandwidth=8)) for f in FUNCTIONS),
    ],
)
def test_scores_and_their_direction_match_other_implementations(reference, name, selector):
    expected = reference("laplacian")["scores"][name]
    values = np.array(expected["values"])
    order = np.argsort(-values if expected.get("best") == "largest" else values)
    for standardize, X in ((True, WINE), (False, scale(WINE))):
        selector.set_params(standardize=standardize).fit(X)
        assert_allclose(selector.scores_, values, rtol=0, atol=1e-9)
        assert_array_equal(np.argsort(selector.ranking_), order)


def test_the_manuals_recipe_gives_matlabs_examples(reference):
    published = reference("laplacian")["published"]
    manual = (Path(__file__).parents[2] / "docs" / "laplacian.md").read_text("utf-8")
    recipe = re.search(r"MATLAB `fsulaplacian` \| `(.+?)`", manual)[1]
    iris = eval(recipe).set_params(n_neighbors=None).fit(load_iris().data)
    assert list(np.argsort(iris.ranking_) + 1) == published["matlab_iris"]["ranking_one_based"]
    radar = eval(recipe).fit(load("ionosphere").X)
    top = list(np.argsort(radar.ranking_)[:5] + 1)
    assert top == published["matlab_ionosphere"]["top5_one_based"]


@pytest.mark.downloads("madelon", "isolet")
def test_top_twenty_of_madelon_and_isolet(reference):
    expected = reference("laplacian")["scores"]
    selector = LaplacianScore(20, weights="binary", self_loops=True, standardize=False)
    chosen = selector.fit(load("madelon").X.astype(np.uint16)).get_support(indices=True)
    assert list(chosen) == expected["madelon_top20"]["columns_sorted"]
    selector.set_params(weights="heat", bandwidth=50).fit(load("isolet").X)
    top = np.argsort(selector.ranking_)[:20]
    assert list(top) == expected["isolet1_top20"]["columns"]
    assert_allclose(selector.scores_[top], expected["isolet1_top20"]["values"], rtol=0, atol=1e-9)


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize(
    ("k", "weights"), [(4, "heat"), (4, "binary"), (4, "cosine"), (None, "heat"), (None, "cosine")]
)
def test_dense_sparse_and_given_graphs_match_the_definition(function, k, weights):
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 20)) * (random.random((150, 20)) < 0.45)
    X[:, 0] += 3
    W = naive_graph(X, k, weights) + np.eye(150)
    expected = naive_spec(X, W, 4)[function]
    spec = SPEC(function=function, n_clusters=4, n_neighbors=k, weights=weights)
    spec.set_params(self_loops=True, standardize=False)
    for form in (np.asfortranarray, sparse.csc_matrix):
        assert_allclose(spec.fit(form(X)).scores_, expected, atol=1e-9)
        assert_allclose(spec.fit(X, graph=form(W)).scores_, expected, atol=1e-9)
    spec.set_params(standardize=True)
    assert_allclose(clone(spec).fit(sparse.coo_array(X)).scores_, spec.fit(X).scores_, atol=1e-9)


def test_phi3_on_a_graph_in_pieces():
    X = np.random.default_rng(0).normal(size=(90, 4))
    X[:, 0] += np.repeat([0, 50, 100], 30)
    W = naive_graph(X, 5, "heat")
    for asked, used in ((5, 5), (3, 3), (2, 3)):  # eigenvalues that tie at 0 all count
        spec = SPEC(function="phi3", n_clusters=asked, n_neighbors=5, standardize=False)
        expected = naive_spec(X, W, used)["phi3"]
        assert_allclose(spec.fit(X).scores_, expected, atol=1e-9)
        assert_allclose(spec.fit(X, graph=W).scores_, expected, atol=1e-9)


def test_phi3_finds_every_copy_of_a_repeated_eigenvalue():
    X = np.random.default_rng(0).normal(size=(90, 4))
    W = np.kron(np.eye(3), naive_graph(X[:30], 5, "heat")) + 1e-30
    spec = SPEC(function="phi3", n_clusters=6, standardize=False).fit(X, graph=W)
    assert_allclose(spec.scores_, naive_spec(X, W, 6)["phi3"], atol=1e-9)


@pytest.mark.parametrize("kind", ["ties", "far clusters", "outlier", "sorted", "huge", "tiny"])
def test_neighbours_are_exact_where_single_precision_is_not(kind):
    noise = np.random.default_rng(0).normal(size=(200, 6))
    X = {
        "ties": noise.round(),
        "far clusters": noise + 1e3 * np.sign(noise[:, :1]),
        "outlier": np.vstack([noise, np.full(6, 1e25)]),
        "sorted": np.sort(noise, axis=0),
        "huge": noise * 1e100,
        "tiny": noise * 1e-100,
    }[kind]
    squared = squareform(pdist(X, "sqeuclidean")) + np.diag(np.full(len(X), np.inf))
    nearest, distances = graphs.nearest_neighbours(X, 5)
    assert_array_equal(nearest, np.argsort(squared, axis=1, kind="stable")[:, :5])
    assert_allclose(distances, np.sort(squared, axis=1)[:, :5], rtol=1e-12)


@pytest.mark.parametrize("selector", ON_GRAPHS)
@given(seed=st.integers(0, 1000))
def test_order_and_units_do_not_matter(selector, seed):
    random = np.random.default_rng(seed)
    X = WINE[::2]
    rows, order = random.permutation(len(X)), random.permutation(13)
    changed = ((X + random.normal(size=13) * 1e3) * 10 ** random.uniform(-9, 9, 13))[rows][:, order]
    expected = clone(selector).fit(X)
    assert_allclose(clone(selector).fit(changed).scores_, expected.scores_[order], atol=1e-8)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_units_do_not_break_tied_distances(form):
    X = load("zoo").X.to_numpy(float)
    units = 10 ** np.random.default_rng(0).uniform(-3, 3, 16)
    expected = LaplacianScore().fit(X)
    assert_allclose(LaplacianScore().fit(form(X * units)).scores_, expected.scores_, atol=1e-9)


@pytest.mark.parametrize("selector", [LaplacianScore(), SPEC(), SPEC(function="phi3")])
@pytest.mark.parametrize("mess", ["wild value", "rare flag", "rare amount"])
def test_messy_noise_does_not_outrank_clusters(selector, mess):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 20))
    X[:, :4] += 3 * np.repeat([-1, 0, 1], 100)[:, None]
    if mess == "wild value":
        X[7, -1] = 99999
    else:
        X[:, -1] = (random.random(300) < 0.02) * (1 if mess == "rare flag" else 5 + X[:, -1])
    assert set(np.argsort(selector.fit(X).ranking_)[:4]) == {0, 1, 2, 3}


def clusters(n=200):
    """Three columns of noise, then three that hold three clusters."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n, 6))
    X[:, 3:] += np.array([[0, 0, 0], [4, 4, -4], [8, -3, 3]])[random.integers(3, size=n)]
    return X, random


def best(selector, X, count=3):
    return set(np.argsort(clone(selector).fit(X).ranking_)[:count])


@pytest.mark.parametrize("selector", [LaplacianScore(), SPEC()])
@pytest.mark.parametrize("kind", ["flips", "codes", "skewed", "one-hot", "both sides", "weak flag"])
def test_noise_cannot_vouch_for_itself(selector, kind):
    X, random = clusters()
    extra = {
        "flips": random.integers(2, size=(200, 3)),
        "codes": random.integers(4, size=(200, 3)),
        "skewed": random.lognormal(0, 2, (200, 3)),
        "one-hot": np.eye(5)[random.integers(5, size=200)],
        "both sides": np.eye(2)[random.integers(2, size=200)],
        "weak flag": X[:, 3] + 6 * random.normal(size=200) > 4,
    }[kind]
    assert best(selector, np.column_stack([X, extra])) == {3, 4, 5}


def test_only_the_published_score_praises_coin_flips():
    X, random = clusters()
    X = np.column_stack([X, random.integers(2, size=(200, 3))])
    assert LaplacianScore(screen=False).fit(X).scores_[6:].max() < 0.2
    assert_allclose(LaplacianScore().fit(X).scores_[6:], 1, atol=0.15)


def test_curves_and_a_lone_column_of_clusters_are_still_found():
    X, random = clusters()
    noise = np.column_stack([X[:, :3], random.integers(2, size=(200, 2))])
    moons = make_moons(200, noise=0.05, random_state=0)[0]
    assert best(LaplacianScore(), np.c_[moons, noise], 2) == {0, 1}
    assert best(LaplacianScore(), np.c_[X[:, 3] + 9 * (X[:, 3] > 2), noise], 1) == {0}


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("jitter", [0, 0.02])
def test_repeated_rows_count_once(form, standardize, jitter):
    X, random = clusters(100)
    copies = np.repeat(X, random.integers(6, 9, 100), axis=0)
    table = form(np.vstack([X, copies + jitter * random.normal(size=copies.shape)]))
    selector = LaplacianScore(standardize=standardize)
    assert_allclose(selector.fit(table).scores_, clone(selector).fit(X).scores_, atol=1e-9)
    assert selector.set_params(merge_repeats=False).fit(table).scores_.max() < 0.05


def test_rows_that_recur_by_chance_keep_their_counts():
    random = np.random.default_rng(0)
    X = random.random((1000, 5)) < 0.5
    X[:, 3:] = X[:, [2]] ^ (random.random((1000, 2)) < [0.05, 0.25])
    scores = LaplacianScore().fit(X).scores_
    assert scores[2:4].max() < 0.25 < scores[4] < 0.85 < scores[:2].min()


@pytest.mark.parametrize("selector", ON_GRAPHS)
def test_a_column_in_two_units_ties_and_the_first_wins(selector):
    ranking = selector.fit(np.hstack([WINE, 2.54 * WINE])).ranking_
    assert_array_equal(ranking[13:], ranking[:13] + 1)


@pytest.mark.parametrize("selector", [MaxVariance(), SPEC(standardize=False), *ON_GRAPHS])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_constant_columns_rank_last_and_x_is_untouched(selector, form):
    values = np.column_stack([np.zeros(178), np.resize([0.3, 0.1 + 0.2], 178), WINE])
    X = form(values)
    selector.fit(X)
    assert list(selector.ranking_[:2]) == [14, 15]
    assert_allclose(selector.scores_[2:], clone(selector).fit(WINE).scores_, rtol=1e-8)
    assert_array_equal(X.toarray() if sparse.issparse(X) else X, values)


@pytest.mark.parametrize("selector", [MaxVariance(), LaplacianScore(standardize=False), SPEC()])
def test_small_integers_do_not_overflow(selector):
    X = np.random.default_rng(0).integers(256, size=(40, 5), dtype=np.uint8)
    assert_array_equal(clone(selector).fit(X).scores_, selector.fit(X.astype(float)).scores_)


def test_maximum_variance_keeps_names():
    table = pd.DataFrame({"b": [0, 1, 2], "=a": [0, 3, 6], "c": [5, 5, 5]})
    selector = MaxVariance().fit(table)
    assert_allclose(selector.scores_, [1, 9, 0])
    assert list(selector.get_feature_names_out()) == ["=a"]


@pytest.mark.parametrize(
    ("selector", "X", "graph", "message"),
    [
        (LaplacianScore(), WINE[:5], None, r"k = 5.*n = 5"),
        (LaplacianScore(bandwidth=1e-3, standardize=False), WINE, None, r"empty.*t = 0.001"),
        (SPEC(bandwidth=1e-3, standardize=False), WINE, None, r"empty.*t = 0.001"),
        (SPEC(weights="cosine"), np.eye(4), None, "empty.*point the same way"),
        (SPEC(weights="binary"), WINE, None, "set n_neighbors"),
        (SPEC(), [[1, 2], [3, np.nan]], None, "NaN in column 'x1', row 1"),
        (SPEC(), WINE * 1e200, None, "too large"),
        (SPEC(14), WINE, None, "n_features_to_select.*1 to 13"),
        (SPEC(function="phi4"), WINE, None, "function must be"),
        (SPEC(function="phi3", n_clusters=1), WINE, None, "n_clusters"),
        (SPEC(bandwidth=0), WINE, None, "bandwidth"),
        (SPEC(), WINE[:3], np.eye(3), "graph is empty"),
        (SPEC(), WINE[:3], np.ones((2, 2)), "3 rows"),
        (SPEC(), WINE[:3], np.tri(3), "symmetric"),
        (SPEC(), WINE[:3], -np.ones((3, 3)), "Negative"),
        (SPEC(function="phi3"), np.eye(spectral.MAX_DENSE_ROWS + 1, 2), None, "Set n_neighbors"),
    ],
)
def test_errors_name_the_cause(selector, X, graph, message):
    with pytest.raises(ValueError, match=message):
        selector.fit(X, graph=graph)
