import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score, rand_score
from sklearn.preprocessing import scale

from fslib.laplacian import agreement, class_error, cluster_sweep
from fslib.laplacian.clustering import separation
from fslib.laplacian.kernels import LINKAGES


def scipy_partition(X, n_clusters, linkage):
    """After the first n - K merges; SciPy's own cuts treat ties differently."""
    labels = np.arange(len(X))
    for step, pair in enumerate(hierarchy.linkage(X, linkage)[: len(X) - n_clusters, :2]):
        labels[np.isin(labels, pair)] = len(X) + step
    return labels


def test_partitions_match_r(reference):
    for case in reference("laplacian")["hierarchical"]:
        linkage = case["linkage"].removesuffix(".D2")
        (ours,) = cluster_sweep(scale(load_wine().data), 3, [13], linkage)
        assert rand_score(ours, case["labels"]) == 1


@pytest.mark.parametrize("linkage", LINKAGES)
@given(seed=st.integers(0, 1000), n=st.integers(2, 80), n_clusters=st.integers(1, 9))
def test_each_step_matches_scipy(linkage, seed, n, n_clusters):
    X, n_clusters = np.random.default_rng(seed).normal(size=(n, 6)), min(n, n_clusters)
    for f, ours in zip([1, 2, 6], cluster_sweep(X, n_clusters, [1, 2, 6], linkage), strict=True):
        assert rand_score(ours, scipy_partition(X[:, :f], n_clusters, linkage)) == 1


@given(seed=st.integers(0, 1000))
def test_complete_linkage_breaks_ties_as_scipy_does(seed):
    X = np.random.default_rng(seed).integers(3, size=(60, 4)).astype(float)
    for f, ours in enumerate(cluster_sweep(X, 5), start=1):
        assert rand_score(ours, scipy_partition(X[:, :f], 5, "complete")) == 1


@pytest.mark.parametrize("linkage", LINKAGES)
def test_ties_still_give_exactly_k_clusters(linkage):
    X = 0.1 * np.random.default_rng(0).integers(2, size=(200, 12))
    X[:, 0] = 7
    assert all(set(found) == set(range(6)) for found in cluster_sweep(X, 6, linkage=linkage))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units(unit):
    X = np.random.default_rng(0).normal(size=(30, 3))
    assert_array_equal(cluster_sweep(X * unit, 3), cluster_sweep(X, 3))


@pytest.mark.parametrize("counts", [[], [0], [2, 1], [1, 1], [4], [1.5]])
def test_bad_counts(counts):
    with pytest.raises(ValueError, match="counts must be increasing"):
        cluster_sweep(np.eye(3), 2, counts)


def test_measures_match_mclust(reference):
    for case in reference("laplacian")["class_error"]:
        assert class_error(case["classes"], case["clusters"]) == pytest.approx(case["class_error"])
        measures = agreement(case["classes"], [case["clusters"]])
        assert measures["adjusted_rand"][0] == pytest.approx(case["adjusted_rand"])


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1, max_size=30))
def test_measures_match_scikit_learn(rows):
    labels, clusters = np.transpose(rows)
    measures = agreement(labels, [clusters])
    assert measures["rand"][0] == pytest.approx(rand_score(labels, clusters))
    assert measures["adjusted_rand"][0] == pytest.approx(adjusted_rand_score(labels, clusters))
    assert measures["class_error"][0] <= measures["hungarian_error"][0]


def test_hungarian_error_gives_each_class_one_cluster():
    measures = agreement(list("aaaabc"), [[0, 0, 1, 1, 2, 2]])
    assert measures["class_error"][0] == pytest.approx(2 / 6)
    assert measures["hungarian_error"][0] == pytest.approx(3 / 6)


@pytest.mark.parametrize(("column", "wrong"), [(0, 463), (5, 498)])
def test_table_3_3_had_1238_test_rows(reference, column, wrong):
    table = reference("laplacian")["published"]["thesis_table_3_3"]
    labels = np.arange(1238) % 2
    measures = agreement(labels, [labels ^ (np.arange(1238) < wrong)])
    for name in ("rand", "class_error"):
        assert round(measures[name][0], 7) == table[name][column]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1, 2], r"shape \(2,\), but there are 3 rows"),
        ([1, np.nan, 2], "no label in row 1"),
        (["a", None, "b"], "no label in row 1"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        class_error(labels, [0, 1, 1])


def test_separation_is_a_rescaled_calinski_harabasz_index():
    X = scale(load_wine().data) + 5
    partitions = cluster_sweep(X, 3)
    share = separation(X, partitions)
    expected = [calinski_harabasz_score(X, found) for found in partitions]
    assert_allclose(share / (1 - share) * (178 - 3) / (3 - 1), expected)
