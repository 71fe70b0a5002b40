"""The solvers on inputs that the reference cases do not cover."""

import numpy as np
import pytest
from scipy.optimize import linprog

from fslib.elm import alm, exact, hidden, ridge

pytestmark = pytest.mark.filterwarnings("error")


def problem(n_rows, n_nodes, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-3, 3, (n_rows, 2))
    H = hidden.HiddenLayer(*hidden.draw_weights(2, n_nodes, seed), "sigmoid").outputs(X)
    y = np.sin(X[:, 0]) + noise * rng.normal(size=n_rows)
    y[::5] += rng.uniform(0, 3, len(y[::5]))
    return H, y


def objective(H, y, coef, C):
    return np.abs(y - H @ coef).sum() + coef @ coef / C


def test_a_vanishing_penalty_gives_the_linear_programme():
    H, y = problem(200, 6)
    least = -linprog(-y, A_eq=H.T, b_eq=np.zeros(6), bounds=(-1, 1)).fun
    assert np.abs(exact.exact(H, y, 1e13).residuals).sum() == pytest.approx(least, rel=1e-8)


@pytest.mark.parametrize("C", [0.01, 2.0**10, 2.0**30])
@pytest.mark.parametrize("kind", ["noisy", "noise-free", "ties", "rare column"])
def test_solving_for_the_near_rows_gives_the_optimum_of_all(kind, C, monkeypatch):
    H, y = problem(4001, 25, noise=0.1 * (kind != "noise-free"))
    if kind == "ties":
        y = np.maximum(y.round(), 0)
    if kind == "rare column":
        H[:, 0], y[:3] = np.arange(len(y)) < 3, [300, 400, 500]
    screened = exact.exact(H, y, C)
    monkeypatch.setattr(exact, "_SMALL", np.inf)
    least = objective(H, y, exact.exact(H, y, C).coef, C)
    assert objective(H, y, screened.coef, C) == pytest.approx(least, rel=1e-8)
    assert screened.gap < 1e-8 * least


@pytest.mark.parametrize("size", [1e4, 1e12, 1e300])
def test_the_size_of_an_outlier_does_not_move_the_optimum(size):
    H, y = problem(300, 20)
    y[0] = 10.0
    expected = H @ exact.exact(H, y, 1e4).coef
    y[0] = size
    np.testing.assert_allclose(H @ exact.exact(H, y, 1e4).coef, expected, atol=1e-5)


def test_far_targets_are_fitted_when_that_is_optimal():
    H = np.repeat(np.eye(2), [7, 3], axis=0)
    y = np.r_[1:8, 1e5, 2e5, 3e5]
    np.testing.assert_allclose(exact.exact(H, y, 1e9).coef, [4, 2e5], rtol=1e-6)


@pytest.mark.parametrize("n_rows", [5, 101, 102, 103, 104])
def test_many_values_of_c_equal_one_at_a_time(n_rows):
    H, y = problem(n_rows, 5)
    Cs = np.array([0.5, 30.0, 900.0])
    for C, coef in zip(Cs, alm.alm(H, y, Cs, 20), strict=True):
        mu, e, multiplier = 2 * n_rows / np.abs(y).sum(), 0.0, 0.0
        for _ in range(20):
            matrix = H.T @ H + 2 / (C * mu) * np.eye(5)
            beta = np.linalg.solve(matrix, H.T @ (y - e + multiplier / mu))
            shifted = y - H @ beta + multiplier / mu
            e = np.sign(shifted) * np.maximum(np.abs(shifted) - 1 / mu, 0)
            multiplier += mu * (y - H @ beta - e)
        np.testing.assert_allclose(H @ coef, H @ beta, atol=1e-9)


def test_the_papers_solver_factorises_once(monkeypatch):
    calls = []
    monkeypatch.setattr(alm, "invert", lambda *a: calls.append(a) or ridge.invert(*a))
    alm.alm(*problem(50, 5), np.array([1.0, 2.0]), 20)
    assert len(calls) == 1


def test_the_search_solver_is_near_the_optimum_despite_gross_targets():
    H, y = problem(400, 20)
    y[::40] = 1e12
    Cs = np.array([1.0, 1e3])
    for C, coef in zip(Cs, alm.annealed_alm(H, y, Cs), strict=True):
        assert np.abs(H @ (coef - exact.exact(H, y, C).coef)).mean() < 0.01
