"""Each way of selecting terms, against R, another solver or a search that takes no short cuts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso, LassoCV
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fslib import AdditiveClassifier, AdditiveRegressor, NaturalSpline
from fslib.data import load

X, y, _ = load("saheart")


@pytest.mark.parametrize(
    "case", ["backward_aic_7", "backward_aic_9", "forward_aic_9", "backward_bic_9"]
)
def test_stepwise_equals_r(reference, case):
    expected = reference("basis")["saheart"][case]
    selection, criterion, _ = case.split("_")
    model = AdditiveClassifier(selection=selection, criterion=criterion)
    model.fit(X[expected["candidate_terms"]], y)
    assert list(model.path_["term"]) == ["none", *expected["moves"]]
    assert_allclose(model.path_[criterion], expected["aic"], atol=1e-7)
    assert set(model.terms_) == set(expected["final_terms"])


def refit_everything(kind, inputs, target, selection):
    """Stepwise AIC by brute force."""

    def aic(terms):
        return kind(3).fit(np.column_stack([0 * target, inputs[:, sorted(terms)]]), target).aic_

    every = set(range(inputs.shape[1]))
    terms = every if selection == "backward" else set()
    values = [aic(terms)]
    while moves := [terms ^ {j} for j in (terms if selection == "backward" else every - terms)]:
        value, terms = min((aic(move), move) for move in moves)
        if value >= values[-1]:
            break
        values.append(value)
    return values


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("selection", ["backward", "forward"])
@pytest.mark.parametrize("kind", [AdditiveRegressor, AdditiveClassifier])
def test_short_cuts_change_no_move(kind, selection, seed):
    rng = np.random.default_rng(seed)
    inputs = rng.standard_t(5, (250, 7)) + rng.normal(size=(250, 1))
    inputs[:, 6] = inputs[:, 0] + inputs[:, 5] if seed == 0 else inputs[:, 6]
    target = np.sin(inputs[:, 0]) + inputs[:, 1:4] @ [0.5, 0.2, 0.1] + rng.logistic(size=250)
    target = target > 0 if kind is AdditiveClassifier else target
    path = kind(3, selection=selection).fit(inputs, target).path_
    assert_allclose(path["aic"], refit_everything(kind, inputs, target, selection), atol=1e-6)


@pytest.mark.parametrize("selection", ["backward", "forward"])
def test_an_exact_fit_keeps_only_what_it_needs(selection):
    inputs = np.random.default_rng(0).normal(size=(80, 5))
    model = AdditiveRegressor(selection=selection).fit(inputs, 2 * inputs[:, 3] + 1)
    assert model.terms_ == ["x3"]


def test_logistic_lasso_equals_glmnet(reference):
    expected = reference("basis")["lasso"]["saheart"]
    model = AdditiveClassifier(selection="lasso", alphas=expected["lambda"]).fit(X, y)
    assert_allclose(model.coef_path_, expected["coef"], atol=1e-6)
    assert_allclose(model.path_["deviance"], expected["deviance"], atol=1e-5)
    assert list(model.path_["parameters"] - 1) == expected["n_nonzero"]


@pytest.mark.downloads("bone")
def test_least_squares_lasso_equals_glmnet(reference):
    expected, bone = reference("basis")["lasso"]["bone_female"], load("bone")
    female = bone.X["gender"] == "female"
    model = AdditiveRegressor(12, selection="lasso", alphas=expected["lambda"])
    model.fit(bone.X.loc[female, ["age"]], bone.y[female])
    assert_allclose(model.coef_path_, expected["coef"], atol=1e-7)


def test_cross_validation_equals_scikit_learns_lasso():
    inputs, target = X[["age", "obesity", "ldl"]], X["sbp"].to_numpy()
    H = NaturalSpline().fit_transform(inputs)
    H = (H - H.mean(axis=0)) / H.std(axis=0)
    alphas, folds = [5, 1, 0.2, 0.01], KFold(3)
    expected = [
        np.mean(
            [
                (Lasso(alpha, tol=1e-10).fit(H[a], target[a]).predict(H[b]) - target[b]) ** 2
                for a, b in folds.split(H)
            ]
        )
        for alpha in alphas
    ]
    model = AdditiveRegressor(selection="lasso", alphas=alphas, cv=folds).fit(inputs, target)
    assert_allclose(model.path_["cv_deviance"], expected, rtol=1e-4)
    assert model.alpha_ == alphas[np.argmin(expected)]
    peer = Lasso(model.alpha_, tol=1e-12).fit(H, target)
    assert_allclose(model.predict(inputs), peer.predict(H), atol=1e-6)
    assert model.term_curve("age")["se"].isna().all()


def test_group_lasso_equals_adelie(reference):
    expected = reference("basis")["group_lasso"]
    for alpha, norms in zip(expected["lambda"], expected["group_norms"], strict=True):
        effects = (
            AdditiveClassifier(selection="group_lasso", alphas=alpha).fit(X, y).term_effects(X)
        )
        assert list(effects) == [name for name, norm in zip(X, norms, strict=True) if norm]
        assert_allclose(effects.std(ddof=0), [norm for norm in norms if norm], atol=1e-6)
    default = AdditiveClassifier(selection="group_lasso").fit(X, y)
    assert default.path_.index[0] == pytest.approx(expected["lambda_max"])


def test_lasso_is_optimal_on_spectra():
    spectra, oil, _ = load("corn_oil")
    model = AdditiveRegressor(1, selection="lasso").fit(spectra, oil)
    standard = (spectra - spectra.mean()) / spectra.std(ddof=0)
    pull = (oil - model.predict(spectra)) @ standard / len(oil) / model.alpha_
    assert np.abs(pull).max() < 1 + 1e-5
    assert_allclose(pull[model.coef_ != 0], np.sign(model.coef_[model.coef_ != 0]), atol=1e-5)
    # The score has a long plateau at three quarters of the variance, which must not end the path.
    assert model.path_["cv_deviance"].min() < 0.1 * oil.var()


def test_stagewise_takes_the_textbook_steps():
    inputs, target = X[["age", "obesity", "ldl", "adiposity"]], X["sbp"].to_numpy()
    standard = ((inputs - inputs.mean()) / inputs.std(ddof=0)).to_numpy()
    model = AdditiveRegressor(1, selection="stagewise").fit(inputs, target)
    coef, steps = np.zeros(4), model.path_.index[6]
    for _ in range(steps):
        correlations = (target - standard @ coef) @ standard
        best = np.argmax(np.abs(correlations))
        coef[best] += 0.02 * target.std() * np.sign(correlations[best])
    assert np.count_nonzero(coef) > 1
    assert_allclose(model.coef_path_[6] * inputs.std(ddof=0), coef)


@pytest.fixture(scope="module")
def planted():
    """100 training rows of 150 columns, test rows, and scikit-learn's score on those."""
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-2, 2, (600, 150))
    truth = inputs[:, 7] ** 2 + 2 * np.sin(inputs[:, 90])
    train, test = (inputs[:100], truth[:100] + rng.normal(0, 0.3, 100)), (inputs[100:], truth[100:])
    peer = make_pipeline(NaturalSpline(), StandardScaler(), LassoCV(alphas=20, eps=0.01))
    return train, test, peer.fit(*train).score(*test)


@pytest.mark.parametrize("selection", ["forward", "stagewise", "lasso", "group_lasso"])
def test_planted_curves_are_found_among_more_columns_than_rows(planted, selection):
    train, test, peer_score = planted
    model = AdditiveRegressor(selection=selection, criterion="bic").fit(*train)
    assert {"x7", "x90"} <= set(model.terms_)
    assert model.score(*test) > peer_score - 0.01
