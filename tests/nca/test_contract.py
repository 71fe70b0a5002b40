"""scikit-learn's checks, and errors that name their cause."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from fslib import NCAClassifier, NCAClassifierCV, NCARegressor, NCARegressorCV

X = np.random.default_rng(0).normal(size=(30, 3))
y = X[:, 0]


@pytest.mark.filterwarnings("ignore:Every weight vanished", "ignore:No features were selected")
@parametrize_with_checks(
    [NCARegressor(), NCAClassifier(), NCARegressorCV(cv=2), NCAClassifierCV(cv=2)]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "huber"}, "loss must be one of"),
        ({"loss": lambda a, b: abs(a - b)}, r"30 x 30 matrix.*shape \(30,\)"),
        ({"loss": lambda a, b: np.full((len(a), len(b)), np.nan)}, "loss returned NaN"),
        ({"alpha": -1}, "alpha must be"),
        ({"epsilon": -1}, "epsilon must be"),
        ({"solver": "newton"}, "solver must be"),
        ({"target_scale": "robust"}, "target_scale"),
        ({"length_scale": 0}, "length_scale must be"),
        ({"initial_weights": [1, 0, 1]}, "3 positive numbers"),
        ({"initial_weights": [1, 1]}, "3 positive numbers"),
        ({"categorical_features": [3]}, "no column of X"),
        ({"categorical_features": ["site"]}, "'site', which is no column"),
        ({"n_features_to_select": 4}, "from 1 to 3"),
        ({"n_partitions": 11}, "too few for 11 partitions"),
    ],
)
def test_bad_parameters(settings, message):
    with pytest.raises(ValueError, match=message):
        NCARegressor(**settings).fit(X, y)


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (NCARegressor(), (np.where(X[4, 1] == X, np.nan, X), y), "NaN in column 'x1', row 4"),
        (NCARegressor(), (X, np.where(y > 1, np.nan, y)), "y contains NaN"),
        (NCARegressor(), (X, np.ones(30)), "y is constant"),
        (NCARegressor(), (X[:2], y[:2]), "minimum of 3"),
        (NCARegressor(), (X[[0, 1] * 5], y[[0, 1] * 5]), "3 distinct rows"),
        (NCARegressor(), (np.ones((30, 3)), y), "Every column of X is constant"),
        (NCARegressor(), (X, y, None, np.ones(30)), "one group"),
        (NCARegressor(), (X, y, None, [1, 2]), "groups has shape"),
        (NCARegressor(), (X, y, None, ["a", None] * 15), "no label in row 1"),
        (NCARegressorCV(), (X, y, None, [1, 2] * 15), "Too few rows or groups"),
        (NCARegressorCV(alphas=[]), (X, y), "alphas must be"),
        (NCARegressorCV(scoring="r2"), (X, y), "scoring must be"),
        (NCARegressorCV(cv=1), (X, y), "cv must be"),
        (NCAClassifier(), (X, y), "continuous"),
        (NCAClassifier(), (X, ["a"] * 30), "only one class"),
        (NCAClassifier(priors={True: 1}), (X, y > 0), r"each of \[False, True\]"),
    ],
)
def test_bad_data(model, data, message):
    with pytest.raises(ValueError, match=message):
        model.fit(**dict(zip(["X", "y", "sample_weight", "groups"], data, strict=False)))
