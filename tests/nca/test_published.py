"""The numbers of MathWorks' example, and values computed by other implementations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import PredefinedSplit

from fslib import NCARegressor, NCARegressorCV
from fslib.data import load

X, y, notes = load("nca_outliers")
AS_PUBLISHED = {"standardize": False, "target_scale": 1.0, "epsilon": 0.8}


def fit(loss, expected, **settings):
    alpha = expected["lambda_exact"]["value"]
    return NCARegressor(loss=loss, alpha=alpha, **AS_PUBLISHED, **settings).fit(X, y)


@pytest.mark.parametrize("loss", ["squared", "epsilon_insensitive", "bounded"])
def test_the_optimum_is_that_of_another_implementation(reference, loss):
    expected = reference("nca")[loss]
    model = fit(loss, expected)
    ends = [expected[f"objective_at_{end}_exact"]["value"] for end in ("start", "optimum")]
    assert_allclose(model.objective_history_[[0, -1]], ends, rtol=1e-9)
    assert_allclose(
        model.gradient_history_[0], np.abs(expected["gradient_at_start"]["value"]).max()
    )
    assert_allclose(model.feature_weights_, expected["abs_weights"]["value"], atol=0.002)
    assert (model.get_support(indices=True) + 1).tolist() == expected["selected"]["value"]


@pytest.mark.parametrize("loss", ["squared", "bounded"])
def test_the_solver_log_matches_in_every_printed_digit(reference, loss):
    expected = reference("nca")[loss]
    model = fit(loss, expected)
    last = [expected[key]["value"] for key in ("final_max_abs_gradient", "final_step_norm")]
    assert model.n_iter_ == expected["iterations"]["value"]
    histories = model.objective_history_, model.gradient_history_, model.step_history_
    for step, *printed in [*expected["log_rows"]["value"], [-1, None, *last]]:
        for history, value, style in zip(histories, printed, [".6e", ".3e", ".3e"], strict=True):
            assert value is None or format(history[step], style) == format(value, style)
    first_ten = expected["in_sample_prediction_first_10"]["value"]
    assert_allclose(model.predict(X[:10]), first_ten, atol=1e-5)


def test_the_cross_validation_curve(reference):
    expected = reference("nca")["bounded"]
    model = NCARegressorCV(
        loss="bounded",
        alphas=np.linspace(0, 3, 50) * y.std() / 200,
        cv=PredefinedSplit(notes["fold"]),
        scoring="squared_error",
        **AS_PUBLISHED,
    ).fit(X, y)
    assert_allclose(model.cv_loss_, expected["cv_mean_loss"]["value"], atol=0.001)
    assert model.alpha_ == pytest.approx(expected["lambda_exact"]["value"])
    assert model.fold_loss_.shape == (50, 5)


def test_a_callable_gives_the_same_fit_as_the_named_loss(reference):
    expected = reference("nca")["bounded"]
    own = fit(lambda a, b: 1 - np.exp(-abs(a[:, None] - b)), expected)
    assert_allclose(own.objective_history_, fit("bounded", expected).objective_history_)
