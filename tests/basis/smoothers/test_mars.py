import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.datasets import make_friedman1

from fslib import MARS
from fslib.basis.smoothers.hinges import ForwardPass, Hinge, evaluate, prune
from fslib.data import load

pytestmark = pytest.mark.filterwarnings("error")


def rss(terms, X, y):
    design = np.column_stack([evaluate(term, X) for term in terms])
    return np.sum((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)


def test_gcv_is_within_five_percent_of_earth_on_the_heart_data(reference):
    heart = load("saheart").X
    X, y = heart.drop(columns=["famhist", "adiposity"]), heart["adiposity"]
    model = MARS().fit(X, y)
    assert model.gcv_ < 1.05 * reference("smoothers")["mars"]["saheart_adiposity"]["gcv"]
    df = 1 + 2 * len(model.terms_)
    assert model.gcv_ == pytest.approx(np.mean((y - model.predict(X)) ** 2) / (1 - df / 462) ** 2)


@pytest.mark.downloads("bone")
def test_gcv_is_within_five_percent_of_earth_on_bone(reference):
    X, y, _ = load("bone")
    model = MARS().fit(X.loc[X["gender"] == "female", ["age"]], y[X["gender"] == "female"])
    assert model.gcv_ < 1.05 * reference("smoothers")["mars"]["bone_female"]["gcv"]


def test_each_forward_step_equals_a_search_by_refitting():
    X, y = make_friedman1(70, 5, noise=0.5, random_state=0)
    X, y = X.round(1), y - y.mean()
    forward = ForwardPass(X, y, 30, 2, np.ones(len(y)))
    for _ in range(6):
        terms, best = list(forward.terms), np.inf
        for parent in (term for term in terms if len(term) < 2):
            span = forward.end_span * (1 + len(parent))
            for column in set(range(5)) - {hinge.column for hinge in parent}:
                x = X[evaluate(parent, X) != 0, column]
                inner = [t for t in set(X[:, column]) if min(sum(x < t), sum(x > t)) >= span]
                for knot in [X[:, column].min(), *inner]:
                    pair = [(*parent, Hinge(column, knot, side)) for side in (1, -1)]
                    best = min(best, rss(terms + pair, X, y))
        forward.grow(tol=1)
        assert rss(forward.terms, X, y) == pytest.approx(best)


def test_pruning_equals_deletion_by_refitting():
    X, y = make_friedman1(100, 5, noise=1, random_state=0)
    forward = ForwardPass(X, y - y.mean(), 12, 2, np.ones(len(y)))
    forward.grow(0)
    terms = list(forward.terms)
    for index, rise in zip(*prune(forward.triangle, forward.along_y), strict=True):
        costs = {gone: rss([t for t in terms if t != gone], X, y) for gone in terms[1:]}
        assert rise == pytest.approx(min(costs.values()) - rss(terms, X, y))
        assert costs[forward.terms[index]] == min(costs.values())
        terms.remove(forward.terms[index])


@given(st.integers(0, 99), st.integers(1, 2))
def test_order_and_units_do_not_matter(seed, degree):
    X, y = make_friedman1(200, 6, noise=1, random_state=seed)
    rng = np.random.default_rng(seed)
    rows, moved = rng.permutation(200), (X[:, ::-1] + 100) * 10.0 ** rng.integers(-9, 9, 6)
    other = MARS(degree).fit(moved[rows], 1e5 * y[rows])
    assert_allclose(other.predict(moved) / 1e5, MARS(degree).fit(X, y).predict(X), atol=1e-6)


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("wild", [-1e9, -1e5, 1e3, 1e5, 1e9])
def test_messy_columns(degree, wild):
    rng = np.random.default_rng(0)
    x, flag, spiked = rng.random(500), rng.random(500) < 0.3, rng.random(500)
    truth = 4 * np.abs(x - 0.5) + flag + 4 * np.abs(spiked - 0.4)
    spiked[0] = wild
    X = np.c_[np.full(500, 0.1), x, x, flag, ~flag, spiked, 1e9 + rng.random(500)]
    model = MARS(degree).fit(X, truth + rng.normal(0, 0.1, 500))
    assert np.std(model.predict(X) - truth) < 0.06
    assert not model.support_[0]


def test_wide_noise_is_mostly_left_out():
    false_columns = []
    for seed in range(5):
        X, y = make_friedman1(800, 1000, noise=1, random_state=seed)
        model = MARS().fit(X[:300], y[:300])
        assert model.support_[:5].all()
        assert model.score(X[300:], y[300:]) > 0.8
        false_columns.append(model.support_[5:].sum())
    assert np.mean(false_columns) < 5


def test_line_is_one_term_and_extends_below_the_data():
    X = np.random.default_rng(0).random((100, 3))
    model = MARS().fit(X, 2 * X[:, 1])
    assert len(model.terms_) == 1
    assert model.predict([[0, -5, 0]]) == pytest.approx(-10)


@pytest.mark.parametrize("level", [0.0, 0.1, 1e9 / 3])
def test_constant_target(level):
    X = np.random.default_rng(0).random((70, 3))
    model = MARS().fit(X, np.full(70, level))
    assert model.terms_ == []
    assert_allclose(model.predict(X), level)
