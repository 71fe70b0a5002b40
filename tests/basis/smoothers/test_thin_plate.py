import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RBFInterpolator

from fslib import ThinPlateSpline
from fslib.data import load

pytestmark = pytest.mark.filterwarnings("error")


def sample(n):
    rng = np.random.default_rng(0)
    X = rng.random((n, 2))
    truth = np.sin(6 * X[:, 0]) * X[:, 1]
    return X, truth + rng.normal(0, 0.2, n), truth


@pytest.mark.parametrize("case", ["all_knots", "lattice"])
def test_equals_mgcv(reference, case):
    expected = reference("smoothers")["thin_plate"][case]
    heart = load("saheart").X
    X, y = heart[["age", "obesity"]], heart["sbp"]
    knots = pd.DataFrame(expected["knots"]) if "knots" in expected else 500
    model = ThinPlateSpline(15, knots=knots, standardize=False).fit(X, y)
    assert len(model.knots_) == expected["n_knots"]
    assert_allclose(model.predict(pd.DataFrame(expected["grid"])), expected["fit"], rtol=1e-8)
    assert model.gcv_ == pytest.approx(462 * expected["rss"] / (462 - 15) ** 2)


@pytest.mark.parametrize("alpha", [0, 0.01])
@pytest.mark.parametrize("n_inputs", [1, 2, 4])
def test_equals_scipy(alpha, n_inputs):
    X, new = np.random.default_rng(0).random((2, 40, n_inputs))
    y = np.sin(5 * X.sum(axis=1))
    model = ThinPlateSpline(alpha=alpha, standardize=False).fit(X, y)
    expected = RBFInterpolator(X, y, smoothing=8 * np.pi * alpha)(new)
    assert_allclose(model.predict(new), expected, atol=1e-6)


def test_gcv_choice_is_a_minimum():
    X, y, _ = sample(150)
    model = ThinPlateSpline().fit(X, y)
    for factor in (0.1, 0.99, 1.01, 10):
        assert ThinPlateSpline(alpha=factor * model.alpha_).fit(X, y).gcv_ > model.gcv_


def test_limited_knots_ignore_order_and_units():
    X, y, truth = sample(5000)
    model = ThinPlateSpline(knots=80).fit(X, y)
    assert len(model.knots_) == 80
    assert np.std(model.predict(X) - truth) < 0.03
    moved = X[:, ::-1] * [1e-6, -1e8] + [1, 1e9]
    other = ThinPlateSpline(knots=80).fit(moved[::-1], y[::-1])
    assert_allclose(other.predict(moved), model.predict(X), atol=1e-6)


def test_constant_column_and_near_twins_change_nothing():
    X, y, _ = sample(60)
    X[30:] = X[:30]
    expected = ThinPlateSpline(10).fit(X, y).predict(X)
    padded = np.c_[X, np.full(60, 0.1)]
    padded[30:, 0] += 1e-12
    assert_allclose(ThinPlateSpline(10).fit(padded, y).predict(padded), expected, atol=1e-7)


@pytest.mark.parametrize("n", [2, 3, 4, 5])
def test_few_points_on_a_plane(n):
    X = sample(n)[0]
    assert_allclose(ThinPlateSpline().fit(X, X @ [2, 3]).predict(X), X @ [2, 3])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"df": 2}, "df=2 is impossible.*from 3"),
        ({"df": 11, "knots": 10}, "df=11 is impossible.*to 10"),
        ({"knots": 10**6}, "knots must be"),
        ({"knots": np.eye(3)}, "the 2 columns"),
    ],
)
def test_errors_name_the_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        ThinPlateSpline(**settings).fit(*sample(30)[:2])
