"""Agreement with the authors' code, a MATLAB toolbox, statsmodels and a conic solver."""

import json
from pathlib import Path

import numpy as np
import pytest

from fslib.elm import ELM, ORELM, RegularizedELM, ReweightedELM, WeightedELM
from fslib.elm.least_squares import WEIGHTINGS

FOLDER = Path(__file__).parents[1] / "reference"
REFERENCE = json.loads((FOLDER / "elm.json").read_bytes())
ARRAYS = dict(np.load(FOLDER / "elm.npz"))
CASES = {case["id"]: case for case in REFERENCE["cases"]}
CONVERGED = {"C": np.inf, "max_iter": 500, "tol": 1e-11}
METHODS = {
    "elm": lambda C: ELM(),
    "relm": lambda C: RegularizedELM(C=C),
    "wrelm": lambda C: WeightedELM(C=C),
    "wrelm_bisquare": lambda C: WeightedELM(C=C, weighting="bisquare"),
    "wrelm_huber": lambda C: WeightedELM(C=C, weighting="huber"),
    "irwelm_bisquare": lambda C: ReweightedELM(**CONVERGED),
    "irwelm_huber": lambda C: ReweightedELM(weighting="huber", **CONVERGED),
    "orelm_1": lambda C: ORELM(C=C, solver="alm", n_iter=1),
    "orelm_2": lambda C: ORELM(C=C, solver="alm", n_iter=2),
    "orelm_20": lambda C: ORELM(C=C, solver="alm"),
}


def arrays(case):
    return [
        ARRAYS[f"{case['inputs']}__{part}"] for part in ("X_train", "y_train", "X_test", "W", "b")
    ]


def fitted(model, case):
    X, y, _, W, b = arrays(case)
    return model.set_params(standardize=False, hidden_weights=(W, b)).fit(X, y)


@pytest.mark.parametrize(
    ("name", "method"), [(n, m) for n in CASES for m in METHODS if m in CASES[n]["methods"]]
)
def test_predictions(name, method):
    case = CASES[name]
    predicted = fitted(METHODS[method](case["C"]), case).predict(arrays(case)[2])
    atol = case["methods"][method]["prediction_atol"]
    np.testing.assert_allclose(predicted, ARRAYS[f"{name}__{method}"], rtol=0, atol=atol)


@pytest.mark.parametrize("name", CASES)
def test_exact_solver_reaches_the_optimum_and_proves_it(name):
    case = CASES[name]
    optimum = case["methods"]["orelm_optimum"]
    model = fitted(ORELM(C=case["C"]), case)
    X, y, _, W, b = arrays(case)
    H = 1 / (1 + np.exp(-(X @ W + b)))
    objective = np.abs(y - H @ model.coef_).sum() + model.coef_ @ model.coef_ / case["C"]
    assert objective == pytest.approx(optimum["objective"], rel=optimum["objective_rtol"])
    assert model.objective_ == pytest.approx(objective, rel=1e-10)
    assert 0 <= model.duality_gap_ <= 1e-8 * objective
    assert objective - model.duality_gap_ <= optimum["objective"] * (1 + 1e-11)
    assert model.n_iter_ <= 25


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_weight_functions(weighting):
    values = REFERENCE["weight_functions"]
    weights = WEIGHTINGS[weighting](np.abs(values["residual"]))
    np.testing.assert_allclose(weights, values[weighting], rtol=0, atol=1e-14)
