import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fslib.core.repeats import tie_chances
from fslib.laplacian import links
from fslib.laplacian.columns import distinct_rows
from fslib.laplacian.links import Pairs


def noise(random, n):
    """Unrelated columns of many kinds. The last is meant as categories."""
    spread = np.exp(3 * random.normal(size=n))
    gappy = np.where(random.random(n) < 0.3, np.nan, random.normal(size=n))
    flags = random.random((n, 4)) < [0.5, 0.1, 0.02, 0.02]
    return np.column_stack(
        [random.normal(size=n), spread, gappy, flags, random.integers(12, size=n)]
    )


def test_two_categories_get_pearsons_chi_square():
    random = np.random.default_rng(0)
    a = random.integers(3, size=600)
    b = np.where(random.random(600) < 0.6, a, random.integers(3, size=600))
    chi_square = stats.chi2_contingency(stats.contingency.crosstab(a, b).count).statistic
    expected = (np.cbrt(chi_square / 4) - 1 + 1 / 18) * 18**0.5
    assert_allclose(Pairs(np.c_[a, b].astype(float), {0, 1}).links().z, expected, rtol=1e-4)


def test_the_strength_of_a_straight_link_is_spearmans_squared():
    X = np.random.default_rng(0).normal(size=(2000, 2)).cumsum(axis=1)
    assert_allclose(Pairs(X).links().strength, stats.spearmanr(X).statistic ** 2, atol=0.005)


def test_units_skew_and_blocks_do_not_matter(monkeypatch):
    X = np.random.default_rng(0).normal(size=(100, 7)).cumsum(axis=1)
    expected = Pairs(X).links()
    monkeypatch.setattr(links, "_BLOCK", 3)
    found = Pairs(-np.exp(X)).links()
    assert_array_equal(found.partner, expected.partner)
    assert_allclose(found.z, expected.z, atol=1e-4)


def test_noise_is_seldom_linked():
    tables = [Pairs(noise(np.random.default_rng(seed), 80), {7}) for seed in range(100)]
    assert sum(t.links().z.max() > t.shuffled_limit(0) for t in tables) <= 4  # of a binomial at 1%
    assert sum(t.links().z.max() > t.bonferroni_limit() for t in tables) <= 4


def test_one_row_of_rare_values_or_shared_gaps_is_no_strong_link():
    X = np.c_[np.zeros((5000, 2)), np.random.default_rng(0).normal(size=(5000, 2))]
    X[:3, 0] = X[2:5, 1] = 1
    X[:2, 2:] = np.nan
    pairs = Pairs(X)
    assert pairs.links().z.max() < pairs.bonferroni_limit()
    assert pairs.links().strength.max() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_independent_rows_are_all_kept(seed):
    random = np.random.default_rng(seed)
    line = random.normal(size=(300, 1)) + 1e-4 * random.normal(size=(300, 4))
    blobs = 50 * np.eye(5)[np.arange(300) % 5] + random.normal(size=(300, 5))
    for X in (noise(random, 300), line, blobs, 1.0 * random.integers(2, size=(300, 5))):
        assert len(distinct_rows(X)) == 300


def test_a_copied_table_of_flags_is_taken_once():
    X = 1.0 * np.random.default_rng(0).integers(2, size=(100, 5))
    assert len(distinct_rows(np.repeat(X, 3, axis=0))) == 100
    assert_allclose(tie_chances(X), X.mean(axis=0) ** 2 + (1 - X.mean(axis=0)) ** 2)


def test_shared_gaps_do_not_hide_a_link_between_values():
    X = np.random.default_rng(0).normal(size=(300, 3))
    X[:, 2] += X[:, 0]
    X[:100, :2] = np.nan
    found = Pairs(X).links()
    assert found.partner.tolist() == [2, 0, 0]
    assert found.strength[1] < 0.1 < found.strength[0]
