"""The extreme learning machines beside their peers. Every time includes the hidden layer."""

import contextlib
import io
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.model_selection import GridSearchCV

from benchmarks.harness import Comparison, Footprint, compare, footprint
from fslib.core.arrays import Floats
from fslib.elm import ORELM, RegularizedELM, ReweightedELM, WeightedELM
from fslib.elm.hidden import draw_weights
from fslib.elm.least_squares import WEIGHTINGS
from fslib.elm.robust import Noise

SIZES = ((600, 20), (10_000, 200), (100_000, 200))
SIXTEEN_CS = 2.0 ** np.arange(0, 31, 2)


class Problem(NamedTuple):
    X: Floats
    y: Floats
    X_test: Floats
    y_test: Floats
    W: Floats
    b: Floats
    C: float

    def hidden(self, X: Floats) -> Floats:
        return 1.0 / (1.0 + np.exp(-(X @ self.W + self.b)))

    def fit(self, machine: Any, **settings: Any) -> Floats:
        model = machine(standardize=False, hidden_weights=(self.W, self.b), **settings)
        return model.fit(self.X, self.y).coef_

    def errors(self, ours: Floats, peer: Floats) -> str:
        H = self.hidden(self.X_test)
        rmse = [np.sqrt(np.mean((H @ coef - self.y_test) ** 2)) for coef in (ours, peer)]
        return "test RMSE {:.4f} against {:.4f}".format(*rmse)


def problem(n_rows: int, n_hidden: int) -> Problem:
    """SinC at the paper's size, Friedman's first function above it; 20% of targets are off by 1."""
    rng, total = np.random.default_rng(0), n_rows + 2000
    if n_rows <= 600:
        X = rng.uniform(-10, 10, (total, 1))
        truth, C = np.sinc(X[:, 0] / np.pi), 2.0**20
    else:
        X, truth = make_friedman1(total, random_state=0)
        X, truth, C = 2 * X - 1, truth / 30, 2.0**10
    y = truth + rng.uniform(-0.2, 0.2, total) + rng.choice([-1, 0, 1], total, p=[0.1, 0.8, 0.1])
    weights = draw_weights(X.shape[1], n_hidden, 1)
    return Problem(X[:n_rows], y[:n_rows], X[n_rows:], truth[n_rows:], *weights, C)


def huber(p: Problem) -> Floats:
    from sklearn.linear_model import HuberRegressor

    return HuberRegressor(alpha=1 / p.C, fit_intercept=False).fit(p.hidden(p.X), p.y).coef_


def quantreg(p: Problem) -> Floats:
    from statsmodels.regression.quantile_regression import QuantReg

    return QuantReg(p.y, p.hidden(p.X)).fit(q=0.5).params


def hpelm_model(p: Problem, C: float) -> Any:
    import hpelm

    with contextlib.redirect_stdout(io.StringIO()):
        model = hpelm.ELM(p.X.shape[1], 1, norm=1 / C)
        model.add_neurons(len(p.b), "sigm", -p.W, -p.b)  # its sigmoid falls where ours rises
        model.train(p.X, p.y[:, None], "r")
    return model


def hpelm_ridge(p: Problem, C: float) -> Floats:
    return hpelm_model(p, C).nnet.get_B().ravel()


def reweighted_ridge(p: Problem, weighting: str, rounds: int) -> Floats:
    from sklearn.linear_model import Ridge

    H, model = p.hidden(p.X), Ridge(1 / p.C, fit_intercept=False)
    coef = model.fit(H, p.y).coef_
    for _ in range(rounds):
        coef = model.fit(H, p.y, WEIGHTINGS[weighting](Noise().z_scores(p.y - H @ coef))).coef_
    return coef


def grid_search(p: Problem) -> Floats:
    model = ORELM(standardize=False, hidden_weights=(p.W, p.b))
    search = GridSearchCV(model, {"C": SIXTEEN_CS}, scoring="neg_mean_absolute_error", cv=model.cv)
    return search.fit(p.X, p.y).best_estimator_.coef_


def comparisons(sizes: tuple[tuple[int, int], ...] = SIZES) -> Iterator[Comparison]:
    for n_rows, n_hidden in sizes:
        p = problem(n_rows, n_hidden)
        exact, search = partial(p.fit, ORELM, C=p.C), partial(p.fit, ORELM, C=SIXTEEN_CS)
        jobs = [("ORELM, exact", exact, "scikit-learn HuberRegressor", partial(huber, p), 3)]
        if n_rows == 10_000:
            grid, loop = "GridSearchCV over our exact fit", "a loop over scikit-learn's Ridge"
            weighted = partial(p.fit, WeightedELM, C=p.C)
            reweighted = partial(p.fit, ReweightedELM, C=p.C, max_iter=5, tol=0.0)
            jobs += [
                ("ORELM, exact", exact, "statsmodels QuantReg", partial(quantreg, p), 50),
                (
                    "RegularizedELM",
                    partial(p.fit, RegularizedELM, C=p.C),
                    "hpelm",
                    partial(hpelm_ridge, p, p.C),
                    1,
                ),
                ("ORELM, choosing among 16 values of C", search, grid, partial(grid_search, p), 2),
                ("WeightedELM", weighted, loop, partial(reweighted_ridge, p, "ramp", 1), 1),
                ("ReweightedELM", reweighted, loop, partial(reweighted_ridge, p, "bisquare", 5), 1),
            ]
        size = f"{n_rows:,} rows x {n_hidden} nodes"
        for job, ours, peer_name, peer, target in jobs:
            yield compare(job, size, ours, peer_name, peer, target=target, answers=p.errors)


def fit_a_million() -> None:
    p = problem(1_000_000, 200)
    ORELM(200, random_state=0).fit(p.X, p.y)


def predict_a_million() -> None:
    p = problem(1_000_000, 200)
    RegularizedELM(200, C=p.C, random_state=0).fit(p.X, p.y).predict(p.X)


def footprints() -> Iterator[Footprint]:
    million = "1,000,000 rows x 200 nodes"
    yield footprint("ORELM, with the choice of C", million, fit_a_million, 2500)
    yield footprint("RegularizedELM, fit and predict", million, predict_a_million, 600)
