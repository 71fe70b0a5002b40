import numpy as np
import pandas as pd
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


@pytest.mark.parametrize("penalty", [0, 3, 10, 30])
def test_pruning_equals_deletion_by_refitting(penalty):
    X, y = make_friedman1(100, 5, noise=1, random_state=0)
    forward = ForwardPass(X, y - y.mean(), 12, 2, np.ones(len(y)))
    forward.grow(0)
    scores = []
    for size in range(2, len(forward.terms) + 1):
        terms = forward.terms[:size]
        while len(terms) > 1:
            df = len(terms) + penalty * (len(terms) - 1) / 2
            scores += [100 * rss(terms, X, y) / (100 - df) ** 2] * (df < 100)
            fewer = ([term for term in terms if term != gone] for gone in terms[1:])
            terms = min(fewer, key=lambda rest: rss(rest, X, y))
    best = prune(forward, penalty)
    assert best.gcv == pytest.approx(min(scores))
    assert best.rss == pytest.approx(rss(best.terms, X, y))


@pytest.mark.parametrize("start", [0, -50, 2_459_000, 1.7e12])
def test_terms_have_distinct_names_that_compute_the_fit(start):
    rng = np.random.default_rng(0)
    day = start + 100 * rng.random(300)
    y = np.sin((day - start) / 10) + rng.normal(0, 0.1, 300)
    model = MARS().fit(pd.DataFrame({"day": day}), y)
    assert len(set(model.terms_)) == len(model.terms_) > 3
    values = [eval(term, {"day": day, "h": lambda z: z.clip(0)}) for term in model.terms_]
    fit = model.predict(pd.DataFrame({"day": day}))
    assert_allclose(model.intercept_ + model.coef_ @ values, fit, atol=0.01)


def test_a_hinge_goes_on_for_as_far_again_as_its_rows_reach():
    x = np.arange(40.0)
    model = MARS().fit(x[:, None], np.maximum(x - 19, 0))
    assert_allclose(model.predict([[45], [59], [999]]), [26, 40, 40])


def test_far_new_rows_do_not_blow_up_products():
    X, y = make_friedman1(300, 5, noise=1, random_state=0)
    far = np.random.default_rng(0).choice([-999, 0.5, 999], (200, 5))
    assert np.abs(MARS(2).fit(X, y).predict(far) - y.mean()).max() < np.ptp(y)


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
