import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline, make_smoothing_spline

from benchmarks.smoothers import exact_spline
from fslib import SmoothingSpline
from fslib.data import load


def sample(n, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random(n)
    return x, np.sin(8 * x) + rng.normal(0, 0.3, n)


def assert_equals_r(model, expected, rtol):
    grid = expected["grid"]
    assert_allclose(
        [model.df_, model.alpha_, model.gcv_, model.loocv_, model.sigma_**2],
        [expected[key] for key in ("df", "lambda_raw", "gcv", "loocv", "sigma2")],
        rtol=rtol,
    )
    assert_allclose(model.predict(grid), expected["fit"], atol=rtol * np.ptp(expected["fit"]))
    assert_allclose(model.leverage_[:10], expected["leverage_first_10_rows"], rtol=rtol)
    variance = (model.standard_error(grid) / model.sigma_) ** 2
    assert_allclose(variance, expected["variance_sampling"], rtol=10 * rtol)


@pytest.mark.parametrize("case", range(3))
def test_equals_r_on_figure_5_9(reference, case):
    data = reference("smoothers")["bias_variance"]
    expected = data["fits"][case]
    model = SmoothingSpline(expected["df"]).fit(data["x"], data["y"])
    assert_equals_r(model, expected, 1e-8)


def test_bayes_error_equals_kriging():
    x, y = sample(40)
    grid, weights = np.r_[np.linspace(-0.5, 1.5, 21), x[:3]], np.linspace(1, 2, 40)
    model = SmoothingSpline(7).fit(x, y, weights)

    def covariance(s, t):  # a generalised one, of the integrated random walk
        return np.abs(s[:, None] - t) ** 3 / (12 * model.alpha_)

    line = np.vander(x, 2)
    system = np.block([[covariance(x, x) + np.diag(1 / weights), line], [line.T, np.zeros((2, 2))]])
    cross = np.vstack([covariance(x, grid), np.vander(grid, 2).T])
    variance = -(cross * np.linalg.solve(system, cross)).sum(axis=0)
    assert_allclose(model.standard_error(grid, "bayes"), model.sigma_ * np.sqrt(variance))


@pytest.mark.downloads("bone")
@pytest.mark.parametrize("gender", ["male", "female"])
def test_equals_r_on_bone_with_ties(reference, gender):
    X, y, _ = load("bone")
    age, y = X.loc[X["gender"] == gender, ["age"]], y[X["gender"] == gender]
    expected = reference("smoothers")["bone"][gender]
    model = SmoothingSpline(12).fit(age, y)
    assert_equals_r(model, expected["df12_exact"], 1e-8)
    assert_equals_r(SmoothingSpline().fit(age, y), expected["gcv_exact"], 1e-5)
    slope = model.predict(expected["df12"]["grid"], derivative=1)
    assert_allclose(slope, expected["df12"]["first_derivative"], atol=1e-5)


@pytest.mark.parametrize("df", [2.5, 15, 300])
@pytest.mark.parametrize("gap", [1e-3, 1e-13])
def test_equals_exact_arithmetic(df, gap):
    x, y = sample(3000)
    x = np.sort(x)
    x[0], x[1500] = x[1] - gap, x[1501] - min(gap, 1e-6)
    model = SmoothingSpline(df).fit(x, y)
    assert model.df_ == pytest.approx(df, rel=1e-9)
    assert_allclose(model.predict(x), exact_spline(x, y, model.alpha_), rtol=0, atol=1e-11)


@pytest.mark.parametrize("derivative", range(3))
def test_weights_and_derivatives_equal_scipy(derivative):
    x, y = np.linspace(3, 40, 50), sample(50)[1]
    weights, grid = np.linspace(0.2, 5, 50), np.linspace(3, 40, 333)
    model = SmoothingSpline(alpha=2.0).fit(x, y, weights)
    expected = make_smoothing_spline(x, y, weights, 2.0)(grid, derivative)
    assert_allclose(model.predict(grid, derivative), expected, atol=1e-10)


def test_goes_on_as_a_line():
    x, y = sample(80)
    model = SmoothingSpline().fit(x, y)
    for end, step in ((x.min(), -3), (x.max(), 3)):
        line = model.predict([end]) + step * model.predict([end], 1)
        assert_allclose(model.predict([end + step]), line)
        assert model.predict([end + step], 2) == 0


@pytest.mark.parametrize("settings", [{"df": 30}, {"alpha": 0}])
def test_most_df_interpolates(settings):
    x, y = sample(30)
    x, grid = np.sort(x), np.linspace(x.min(), x.max(), 100)
    expected = CubicSpline(x, y, bc_type="natural")(grid)
    assert_allclose(SmoothingSpline(**settings).fit(x, y).predict(grid), expected, atol=1e-6)


def test_two_df_is_least_squares():
    x, y = sample(30)
    assert_allclose(SmoothingSpline(2).fit(x, y).predict(x), np.polyval(np.polyfit(x, y, 1), x))


def test_leave_one_out_equals_refitting():
    x, y = sample(40)
    x = x.round(1)
    model = SmoothingSpline(criterion="loocv").fit(x, y)
    refit = SmoothingSpline(alpha=model.alpha_)
    misses = [y[i] - refit.fit(x, y, np.arange(40) != i).predict(x[[i]]) for i in range(40)]
    assert model.loocv_ == pytest.approx(np.mean(np.square(misses)))


@pytest.mark.parametrize("criterion", ["gcv", "loocv"])
def test_choice_is_a_minimum(criterion):
    x, y = sample(2000)
    model = SmoothingSpline(criterion=criterion).fit(x, y)
    for factor in (0.01, 0.999, 1.001, 100):
        other = SmoothingSpline(alpha=factor * model.alpha_).fit(x, y)
        assert getattr(other, f"{criterion}_") > getattr(model, f"{criterion}_")


def test_gcv_is_not_lured_into_interpolating_noise():
    assert max(SmoothingSpline().fit(*sample(60, seed)).df_ for seed in range(200)) < 45


def test_one_far_x_does_not_flatten_the_rest():
    x, y = sample(300)
    fit = SmoothingSpline().fit(np.r_[x, 1e7], np.r_[y, 0]).predict(x)
    assert np.std(fit - np.sin(8 * x)) < 0.08


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ([0, 1], [1, 3], 2),
        ([0, 0, 1, 1], [0, 2, 2, 4], 2),
        ([0, 0, 1], [0, 2, 3], 2),
        ([0, 1, 2], [1, 3, 5], 2),
        ([0, 1, 2, 4], [1, 3, 5, 9], 2),
        (range(50), [7] * 50, 7),
    ],
)
@pytest.mark.parametrize("criterion", ["gcv", "loocv"])
def test_few_points_and_exact_lines(x, y, expected, criterion):
    model = SmoothingSpline(criterion=criterion).fit(list(x), y)
    assert model.predict([0.5]) == pytest.approx(expected)
    assert model.df_ == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("criterion", ["gcv", "loocv"])
def test_three_distinct_x_with_a_single_row(criterion):
    x, y = [0, 0, 0, 1, 1, 1, 2], [0, 0.1, -0.1, 5, 5.1, 4.9, 0]
    fit = SmoothingSpline(criterion=criterion).fit(x, y).predict([0, 1])
    assert_allclose(fit, [0, 5], atol=0.8)


@given(st.integers(0, 99), st.sampled_from([1e-12, -1, 1e15]), st.sampled_from([1e-9, -1e9]))
def test_order_and_units_do_not_matter(seed, x_unit, y_unit):
    x, y = sample(150, seed)
    x, order = x.round(2), np.random.default_rng(seed).permutation(150)
    moved, weights = (x + 5) * x_unit, np.full(150, 1e6)
    other = SmoothingSpline().fit(moved[order], (y[order] + 100) * y_unit, weights)
    expected = SmoothingSpline().fit(x, y).predict(x)
    assert_allclose(other.predict(moved) / y_unit - 100, expected, atol=1e-6)


def test_vectors_and_tables_mix_without_warnings(recwarn):
    x, y = sample(30)
    table = pd.DataFrame({"age": x})
    expected = SmoothingSpline().fit(x, y).predict(x)
    assert_allclose(SmoothingSpline().fit(table, y).predict(table["age"]), expected)
    assert_allclose(SmoothingSpline().fit(table["age"], y).predict(x[:, None]), expected)
    assert not recwarn


@pytest.mark.parametrize(
    ("settings", "x", "message"),
    [
        ({"df": 4}, [0, 1, 2, 2], "df=4 is impossible.*to 3"),
        ({"df": 1}, [0, 1, 2, 3], "df=1 is impossible.*from 2"),
        ({"df": 3, "alpha": 1}, [0, 1, 2, 3], "not both"),
        ({"alpha": -1}, [0, 1, 2, 3], "alpha must be"),
        ({"criterion": "aic"}, [0, 1, 2, 3], "criterion must be"),
        ({}, [2, 2, 2, 2], "two distinct x"),
        ({}, [0, 1, np.nan, 3], "NaN.*row 2"),
        ({}, np.eye(4), "one input, but X has 4"),
    ],
)
def test_errors_name_the_cause(settings, x, message):
    with pytest.raises(ValueError, match=message):
        SmoothingSpline(**settings).fit(x, [1, 3, 2, 5])
