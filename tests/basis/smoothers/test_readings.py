"""Far values, copied rows and rounding, in every smoother that they could mislead."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from fslib import MARS, LogisticSmoothingSpline, SmoothingSpline, ThinPlateSpline, WaveletShrinkage

pytestmark = pytest.mark.filterwarnings("error")

FAR = [[9], [999], [-1e9, 1e9], [999, 1e6, 1e9], [9.97e36], [999] * 2, [-9999] * 60]
GRID = np.linspace(0, 1, 1024)


def rms(values):
    return np.sqrt(np.mean(values**2))


def task(name, n=200):
    """A model, X, y, the truth, and the method that estimates it."""
    rng = np.random.default_rng(0)
    X = rng.random((n, 2))
    truth = 2 * np.sin(7 * X[:, 0]) + X[:, 0]
    if name == "logistic":
        model = LogisticSmoothingSpline()
        return model, X[:, :1], rng.random(n) < expit(truth), truth, model.decision_function
    if name in ("gcv", "loocv"):
        model, X = SmoothingSpline(criterion=name), X[:, :1]
    else:
        model, truth = {"plate": ThinPlateSpline(), "mars": MARS()}[name], truth + 2 * X[:, 1] ** 2
    return model, X, truth + rng.normal(0, 0.3, n), truth, model.predict


@pytest.mark.parametrize("far", FAR, ids=lambda far: f"{len(far)}x{far[0]}")
@pytest.mark.parametrize("name", ["gcv", "loocv", "logistic", "plate", "mars"])
def test_far_inputs_cost_little_more_than_losing_their_rows(name, far):
    model, X, y, truth, estimate = task(name)
    rest = slice(len(far), None)
    model.fit(X[rest], y[rest])
    without = rms(estimate(X[rest]) - truth[rest])
    X[: len(far), 0] = far
    if len(far) > 3 and name != "logistic":  # or the spread of these rows passes for noise
        y[: len(far)] -= 2 * np.sin(7 * task(name)[1][: len(far), 0])
    model.fit(X, y)
    assert rms(estimate(X[rest]) - truth[rest]) < 1.5 * without


@pytest.mark.parametrize("standardize", [True, False])
def test_a_far_point_on_a_plane_leaves_it_a_plane(standardize):
    X = np.random.default_rng(0).random((100, 2))
    X[0, 0] = 1e4
    model = ThinPlateSpline(standardize=standardize).fit(X, X @ [2, 3])
    assert_allclose(model.predict([[0.5, 0.5], [5e3, 0]]), [2.5, 1e4])


@pytest.mark.parametrize("name", ["gcv", "loocv", "logistic", "plate"])
def test_a_table_pasted_twice_gives_the_same_fit(name):
    model, X, y, _, estimate = task(name)
    model.fit(X, y)
    once = estimate(X)
    model.fit(np.r_[X, X], np.r_[y, y])
    assert_allclose(estimate(X), once, atol=0.01)


@pytest.mark.parametrize("name", ["gcv", "loocv", "logistic", "plate"])
def test_a_bootstrap_sample_is_not_interpolated(name):
    model, X, y, _, _ = task(name)
    rows = np.random.default_rng(1).integers(200, size=200)
    assert model.fit(X[rows], y[rows]).df_ < 2 * model.fit(X, y).df_


@pytest.mark.parametrize("step", [0.1, 1, 50])
@pytest.mark.parametrize("noise", [0, 0.05, 0.15, 0.3])
@pytest.mark.parametrize("model", [WaveletShrinkage(), SmoothingSpline()], ids=repr)
def test_rounded_readings_are_smoothed(model, noise, step):
    truth = 20 + 4 * np.sin(7 * GRID)
    y = np.round(truth + np.random.default_rng(0).normal(0, noise, 1024))
    assert rms(model.fit(GRID, step * y).predict(GRID) / step - truth) < rms(y - truth) / 2
    assert 0.2 < model.sigma_ / step < 0.6


def test_a_rounded_surface_is_smoothed():
    X = np.random.default_rng(0).random((300, 2))
    truth = 3 * np.sin(4 * X[:, 0]) * X[:, 1]
    y = truth.round()
    assert rms(ThinPlateSpline().fit(X, y).predict(X) - truth) < rms(y - truth) / 2


@pytest.mark.parametrize("kind", ["clipped", "padded", "counts", "flicker"])
def test_flat_stretches_do_not_hide_the_noise_from_wavelets(kind):
    rng = np.random.default_rng(0)
    noise, wave = rng.normal(size=1024), 10 * np.sin(7 * GRID) - 3
    peak = 6 * np.exp(-(((GRID - 0.5) / 0.05) ** 2))
    truth, y = {
        "clipped": (wave.clip(0), (wave + noise).clip(0)),
        "padded": (0 * GRID, noise * (GRID < 0.4)),
        "counts": (peak, rng.poisson(peak)),
        "flicker": (0 * GRID + 20, np.round(20 + noise / 5)),
    }[kind]
    assert rms(WaveletShrinkage().fit(GRID, y).predict(GRID) - truth) < rms(y - truth) / 2


@pytest.mark.parametrize("levels", [[0, 5], [0, 1] * 8, [0, 1, 2], [0, 4, 1, 5, 2, 6, 3, 0, 4, 5]])
def test_wavelets_leave_clean_jumps_alone(levels):
    y = np.repeat(levels, 60)
    x = np.arange(len(y))
    assert_allclose(WaveletShrinkage().fit(x, y).predict(x), y, atol=1e-6)
