import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from fslib import LogisticSmoothingSpline
from fslib.data import load

# The peer's C becomes alpha in scikit-learn 1.10, and the older versions have no alpha.
pytestmark = pytest.mark.filterwarnings("error", "ignore:'C' was deprecated")


def test_equals_mgcv(reference):
    expected = reference("smoothers")["logistic_smoother"]
    X, y, _ = load("saheart")
    for settings in ({"alpha": expected["lambda_raw"]}, {"df": expected["df"]}):
        model = LogisticSmoothingSpline(**settings).fit(X[["age"]], y)
        assert_allclose(
            [model.df_, model.alpha_, model.deviance_],
            [expected["df"], expected["lambda_raw"], expected["deviance"]],
        )
        assert_allclose(model.decision_function(expected["grid"]), expected["logit"], atol=1e-7)
        assert_allclose(model.standard_error(expected["grid"]), expected["se_bayes"], rtol=1e-3)


def test_two_df_is_logistic_regression():
    X, y, _ = load("saheart")
    linear = LogisticRegression(C=1e15, solver="newton-cholesky", tol=1e-12).fit(X[["ldl"]], y)
    model = LogisticSmoothingSpline(2).fit(X[["ldl"]], y)
    assert_allclose(model.predict_proba(X[["ldl"]]), linear.predict_proba(X[["ldl"]]), atol=1e-8)


def test_default_finds_a_wave_whatever_the_order_and_units():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    probability = expit(3 * np.sin(2 * x))
    y = np.where(rng.random(2000) < probability, "yes", "no")
    fitted = LogisticSmoothingSpline().fit(x, y).predict_proba(x)
    assert np.abs(fitted[:, 1] - probability).mean() < 0.03
    other = LogisticSmoothingSpline().fit(7 - 1e6 * x[::-1], y[::-1])
    assert_allclose(other.predict_proba(7 - 1e6 * x), fitted, atol=1e-6)


@pytest.mark.parametrize("x", [np.arange(40), np.r_[0:20, 19:39], np.repeat([0, 1], 20)])
def test_separation_is_reported_and_finite(x):
    with pytest.warns(ConvergenceWarning, match="separates"):
        model = LogisticSmoothingSpline().fit(x, np.arange(40) >= 20)
    assert model.separated_
    assert np.abs(model.decision_function(x)).max() < 20
    assert model.predict(x[[0, -1]]).tolist() == [False, True]


@pytest.mark.parametrize("df", [None, 6])
@pytest.mark.parametrize("frequency", [1, 3])
def test_separation_by_a_curve_is_reported_and_finite(df, frequency):
    x = np.random.default_rng(0).uniform(-3, 3, 200)
    y = np.cos(frequency * x) > 0
    with pytest.warns(ConvergenceWarning, match="separates"):
        model = LogisticSmoothingSpline(df and df * frequency).fit(x, y)
    assert np.abs(model.decision_function(x)).max() < 20
    assert model.score(x, y) > 0.95


def test_impossible_df_is_named():
    with pytest.raises(ValueError, match="df=4 is impossible"):
        LogisticSmoothingSpline(4).fit([0, 0, 1, 1, 2, 2], [0, 1, 0, 1, 0, 1])


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", ["rare", "skewed", "levels"])
@pytest.mark.parametrize("df", [None, 4])
def test_hard_samples_converge(kind, seed, df):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=200)
    x, y = {
        "rare": (x, np.arange(200) < 3),
        "skewed": (np.exp(4 * x), rng.random(200) < expit(3 * x)),
        "levels": (x.round(), rng.random(200) < expit(3 * x**2 - 2)),
    }[kind]
    model = LogisticSmoothingSpline(df).fit(x, y)
    assert model.deviance_ <= LogisticSmoothingSpline(2).fit(x, y).deviance_ + 1e-6
    assert df is None or model.df_ == pytest.approx(df, abs=1e-4)


def test_three_classes_are_refused():
    with pytest.raises(ValueError, match="3 class"):
        LogisticSmoothingSpline().fit([0, 1, 2], [0, 1, 2])
