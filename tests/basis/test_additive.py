"""The unpenalised models, and what every selection shares."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from fslib import AdditiveClassifier, AdditiveRegressor, NaturalSpline
from fslib.data import load

SELECTIONS = [None, "backward", "forward", "stagewise", "lasso", "group_lasso"]
X, y, _ = load("saheart")


@pytest.fixture(scope="module")
def heart(reference):
    expected = reference("basis")["saheart"]
    inputs = X[expected["backward_aic_7"]["final_terms"]]
    return AdditiveClassifier(4).fit(inputs, y), inputs, expected


@pytest.mark.filterwarnings("ignore:The terms separate", "ignore:.*rows are too few")
@parametrize_with_checks(
    [
        AdditiveRegressor(4),
        AdditiveClassifier(4),
        AdditiveClassifier(selection="backward"),
        AdditiveRegressor(selection="group_lasso", alphas=[0.1, 0.01], cv=2),
    ],
    expected_failed_checks=lambda model: (
        {"check_sample_weight_equivalence_on_dense_data": "knots count rows"}
        if model.alphas
        else {}
    ),
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_heart_model_equals_r(heart):
    model, inputs, expected = heart
    final = expected["final_model"]
    assert_allclose([model.intercept_, *model.coef_], final["coef"], atol=1e-8)
    assert_allclose([model.deviance_, model.aic_], [final["deviance"], final["aic"]], atol=1e-8)
    assert_allclose(model.predict_proba(inputs)[:10, 1], final["probability_first_10"], atol=1e-9)
    assert not model.separated_


def test_drop_one_equals_r(heart):
    model, inputs, expected = heart
    table = model.drop_one(inputs, y)
    assert list(table.index) == expected["drop1"]["term"]
    for name in table:
        assert_allclose(table[name], np.array(expected["drop1"][name], dtype=float), atol=1e-7)


def test_term_curves_equal_r(heart):
    model, _, expected = heart
    curves = expected["term_curves"]
    for name, values in curves["at"].items():
        curve = model.term_curve(name, values)
        assert_allclose(curve["effect"], curves["fit"][name], atol=1e-8)
        assert_allclose(curve["se"], curves["se"][name], rtol=1e-5)
        assert_allclose(curve["upper"] - curve["lower"], 4 * curve["se"])


def test_effects_add_up_to_the_prediction(heart):
    model, inputs, _ = heart
    eta = model.decision_function(inputs)
    assert_allclose(model.term_effects(inputs).sum(axis=1), eta - eta.mean(), atol=1e-10)


def test_regressor_equals_least_squares():
    inputs, target = X[["age", "obesity"]], X["sbp"]
    H = np.column_stack([np.ones(len(X)), NaturalSpline().fit_transform(inputs)])
    coef, (rss,), *_ = np.linalg.lstsq(H, target)
    model = AdditiveRegressor(4).fit(inputs, target)
    assert_allclose([model.intercept_, *model.coef_], coef)
    assert model.aic_ == pytest.approx(462 * np.log(rss / 462) + 18)
    age = H[:, 1:5] - H[:, 1:5].mean(axis=0)
    variance = np.diag(age @ np.linalg.inv(H.T @ H)[1:5, 1:5] @ age.T) * rss / (462 - 9)
    assert_allclose(model.term_curve("age", X["age"])["se"] ** 2, variance)
    without_age = np.linalg.lstsq(H[:, [0, 5, 6, 7, 8]], target)[1][0]
    lrt = model.drop_one(inputs, target).loc["age", "lrt"]
    assert lrt == pytest.approx(462 * np.log(without_age / rss))


def test_one_df_is_plain_logistic_regression():
    inputs = X.drop(columns="famhist")
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(inputs, y)
    assert_allclose(AdditiveClassifier(df=1).fit(inputs, y).coef_, peer.coef_[0], rtol=1e-7)


@pytest.mark.parametrize("selection", SELECTIONS)
@pytest.mark.parametrize("kind", [AdditiveRegressor, AdditiveClassifier])
def test_order_and_units_do_not_matter(kind, selection):
    other = X.iloc[::-1, ::-1].assign(age=X["age"] * 1e-9, ldl=X["ldl"] * 1e6 + 1e9)
    scale = 1e-6 if kind is AdditiveRegressor else 1
    plain = kind(4, selection=selection).fit(X, y)
    moved = kind(4, selection=selection).fit(other, y[::-1] * scale)
    assert moved.terms_ == plain.terms_[::-1]
    effects = moved.term_effects(other).iloc[::-1, ::-1] / scale
    assert_allclose(effects, plain.term_effects(X), atol=1e-5)


@pytest.mark.parametrize("selection", SELECTIONS)
def test_messy_columns(selection):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "constant": 7.0,
            "mostly_zero": np.where(rng.random(300) < 0.8, 0, rng.random(300)),
            "capped": np.minimum(rng.random(300), 0.4),
            "three": rng.integers(3, size=300),
            "flag": rng.random(300) < 0.5,
            "=text": rng.choice(["a", "$b", "c"], 300),
            "seconds": 1.7e9 + rng.random(300),
        }
    )
    table["copy"] = table["three"]
    truth = 3 * table["mostly_zero"] + 5 * table["capped"] + (table["three"] == 1) + table["flag"]
    truth += (table["=text"] == "c") + 4 * (table["seconds"] - 1.7e9 - 0.5) ** 2
    model = AdditiveRegressor(4, selection=selection).fit(table, truth + rng.normal(0, 0.1, 300))
    assert np.std(model.predict(table) - truth) < 0.05
    assert "constant" not in model.terms_
    if selection in (None, "backward", "forward"):
        assert len({"three", "copy"} & set(model.terms_)) == 1


@pytest.mark.parametrize("selection", SELECTIONS)
@pytest.mark.parametrize("kind", [AdditiveRegressor, AdditiveClassifier])
def test_constant_inputs_leave_the_intercept(kind, selection):
    inputs, target = np.ones((8, 2)), [0, 1, 1, 1] * 2
    model = kind(4, selection=selection).fit(inputs, target)
    assert model.terms_ == []
    assert model.intercept_ == pytest.approx(0.75 if kind is AdditiveRegressor else np.log(3))
    assert list(model.drop_one(inputs, target).index) == ["none"]


@pytest.mark.parametrize("selection", [None, "backward", "forward"])
def test_complete_separation_is_reported(selection):
    inputs = np.random.default_rng(0).normal(size=(100, 3))
    with pytest.warns(ConvergenceWarning, match="separate the classes"):
        model = AdditiveClassifier(4, selection=selection).fit(inputs, inputs[:, 1] > 0)
    assert model.separated_ and model.deviance_ < 1e-3 and np.isfinite(model.coef_).all()
    assert model.score(inputs, inputs[:, 1] > 0) == 1
    assert selection is None or model.terms_ == ["x1"]


def test_separation_in_one_category_leaves_the_rest_right():
    rare = (y == 1) & (X.index < 5)
    with pytest.warns(ConvergenceWarning, match="separate the classes"):
        model = AdditiveClassifier(df=1).fit(X[["age"]].assign(rare=rare), y)
    rest = AdditiveClassifier(df=1).fit(X.loc[~rare, ["age"]], y[~rare])
    assert model.separated_
    assert_allclose([model.coef_[0], model.deviance_], [rest.coef_[0], rest.deviance_])


def test_a_far_outlier_is_not_separation():
    age = X[["age"]].astype(float)
    age.iloc[0] = 1e7  # a man with the disease, so he adds nothing to the deviance
    model = AdditiveClassifier(df=1).fit(age, y)
    assert not model.separated_
    assert_allclose(model.coef_, AdditiveClassifier(df=1).fit(age[1:], y[1:]).coef_, rtol=1e-6)


def test_unseen_category_is_named_unless_declared():
    new = X[:2].assign(famhist="Unknown")
    with pytest.raises(ValueError, match="'famhist' has the category 'Unknown'"):
        AdditiveClassifier(4).fit(X, y).predict(new)
    declared = X.astype({"famhist": pd.CategoricalDtype(["Unknown", "Absent", "Present"])})
    model = AdditiveClassifier(4).fit(declared, y)
    assert_allclose(model.term_effects(new)["famhist"], 0, atol=1e-12)
    assert_allclose(model.predict_proba(X), AdditiveClassifier(4).fit(X, y).predict_proba(X))


def test_the_callers_table_is_left_alone():
    table = X.copy()
    AdditiveClassifier(4).fit(table, y).predict(table)
    pd.testing.assert_frame_equal(table, X)


def test_too_few_rows_lower_the_df_or_are_refused():
    inputs = np.random.default_rng(0).normal(size=(30, 40))
    with pytest.warns(UserWarning, match="too few for df=4.*using df=1"):
        assert AdditiveRegressor(4).fit(inputs[:, :10], inputs[:, -1]).n_parameters_ == 11
    with pytest.raises(ValueError, match=r"30 rows are too few.*group_lasso"):
        AdditiveRegressor(4).fit(inputs, inputs[:, -1])


@pytest.mark.parametrize(
    ("settings", "table", "message"),
    [
        ({"df": 0}, X, "df must be"),
        ({"df": 2.5}, X, "df must be"),
        ({"selection": "both"}, X, "selection must be one of"),
        ({"criterion": "cp"}, X, "criterion must be one of"),
        ({"selection": "lasso", "alphas": [0.1, 0]}, X, "alphas must be"),
        ({"selection": "lasso", "cv": 1}, X, "cv must be"),
        (
            {"df": 4},
            X.assign(famhist=X["famhist"].mask(X.index == 3)),
            "NaN in column 'famhist', row 3",
        ),
        ({}, X.assign(day=pd.Timestamp(0)), "'day' holds dates"),
    ],
)
def test_bad_input_is_named(settings, table, message):
    with pytest.raises(ValueError, match=message):
        AdditiveClassifier(**settings).fit(table, y)


def test_an_identifier_is_refused():
    with pytest.raises(ValueError, match="'id' has 2,000 categories"):
        AdditiveRegressor(4).fit(pd.DataFrame({"id": np.arange(2000).astype(str)}), np.arange(2000))
