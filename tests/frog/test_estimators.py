"""What every estimator of the family promises."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

from fslib.frog import CARS, MCUVE, PLSCV, IntervalPLS, IntervalRandomFrog, RandomFrog, kernels
from fslib.frog.calibration import Calibration

SELECTORS = [
    RandomFrog(n_iter=300, n_chains=2, random_state=0),
    IntervalRandomFrog(width=2, n_initial=4, n_iter=100, n_chains=2, random_state=0),
    IntervalPLS(),
    CARS(),
    CARS(resample=True, random_state=0),
    MCUVE(n_draws=60, random_state=0),
]
MODELS = [PLSCV(), *SELECTORS]


def each(models):
    @pytest.fixture(params=models, ids=lambda model: type(model).__name__)
    def fresh(request):
        return clone(request.param)

    return fresh


model, selector = each(MODELS), each(SELECTORS)


def expected_failures(estimator):
    draws_rows = isinstance(estimator, RandomFrog | MCUVE)
    why = "folds and subsamples are drawn by row, which parts the copies of one"
    return {"check_sample_weight_equivalence_on_dense_data": why} if draws_rows else {}


@parametrize_with_checks(MODELS, expected_failed_checks=expected_failures)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_planted_channels_are_found(selector, planted):
    selector.fit(*planted)
    assert selector.support_[[7, 30]].all()
    assert_allclose(selector.coef_[[7, 30]], [2, -1], atol=0.05)
    assert not selector.coef_[~selector.support_].any()


@pytest.mark.parametrize("standardize", [False, True])
def test_coefficients_rebuild_predictions_and_ignore_constants(model, planted, standardize):
    X, y = planted
    X[:, 0], X[:, 1], X[:, 2] = 0.1, 0, np.arange(60) == 5  # the last is constant in some folds
    model.set_params(standardize=standardize).fit(X, y)
    assert model.coef_[:2].tolist() == [0, 0]
    assert_allclose(X @ model.coef_ + model.intercept_, model.predict(X))
    assert model.rmsecv_.min() < y.std() / 4


@pytest.mark.parametrize("n_rows", [30, 300])
def test_components_stop_at_the_rank(model, n_rows):
    random = np.random.default_rng(1)
    factors = random.normal(size=(n_rows, 3))
    X, y = 5 + factors @ random.normal(size=(3, 12)), factors[:, 0] + random.normal(size=n_rows)
    model.fit(X, y)
    assert model.n_components_ <= 3
    assert np.abs(model.coef_).max() < 100
    assert_array_equal(model.rmsecv_[3:], model.rmsecv_[2:-1])


@pytest.mark.parametrize("shape", [(3, 1), (3, 50), (20, 1), (20, 2), (20, 9)])
def test_small_tables(model, shape):
    X = np.random.default_rng(0).normal(size=shape)
    assert model.fit(X, 3 * X[:, 0]).score(X, 3 * X[:, 0]) > (0.999 if len(X) > 3 else 0)


def test_columns_in_unlike_units_are_scaled_by_default(model, planted):
    X, y = planted
    units = 10.0 ** np.random.default_rng(0).integers(-3, 7, size=40)
    units[7] = 1e-6
    assert not clone(model).fit(X, y).standardize_
    expected = clone(model).set_params(standardize=True).fit(X, y).predict(X)
    assert_allclose(model.fit(X * units, y).predict(X * units), expected, atol=1e-8)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_common_units_and_offsets_do_not_matter(model, planted, unit):
    X, y = planted
    expected = clone(model).fit(X, y).coef_
    assert_allclose(model.fit((X + 100) * unit, (y - 50) / unit).coef_ * unit**2, expected, 1e-6)


@pytest.mark.parametrize("estimator", MODELS[:5], ids=lambda model: type(model).__name__)
def test_row_order_does_not_matter(estimator, planted):
    X, y = planted
    assert_allclose(clone(estimator).fit(X[::-1], y[::-1]).coef_, clone(estimator).fit(X, y).coef_)


@pytest.mark.parametrize("estimator", [PLSCV(), CARS(), SELECTORS[-1]])
def test_column_order_does_not_matter(estimator, planted):
    X, y = planted
    expected = clone(estimator).fit(X, y).coef_[::-1]
    assert_allclose(clone(estimator).fit(X[:, ::-1], y).coef_, expected)


def test_any_input_layout_uses_the_same_compiled_code(model, planted):
    X, y = planted[0].astype(np.float32), planted[1]
    expected = clone(model).fit(X.astype(float), y).coef_
    for table in (X, np.asfortranarray(X), pd.DataFrame(X)):
        assert_allclose(model.fit(table, y).coef_, expected)
    for kernel in (kernels.block, kernels.pls, kernels.walk):
        assert len(kernel.signatures) <= 1


def test_bad_data_is_named(model, planted):
    X, y = planted
    holed = X.copy()
    holed[4, 2] = np.nan
    for arguments, message in [
        ((holed, y), "NaN in column 'x2', row 4"),
        ((X, holed[:, 2]), "y contains NaN"),
        ((X, y * 0), "y is constant"),
        ((X * 0, y), "Every column of X is constant"),
        ((X[:2], y[:2]), "minimum of 3"),
        ((X, y, [1, 2]), "groups has shape"),
        ((X, y, np.ones(60)), "at least 2 groups"),
        ((X, y, holed[:, 2]), "groups has no label in row 4"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(**dict(zip(["X", "y", "groups"], arguments, strict=False)))


def test_bad_parameters_are_named(model, planted):
    for name in model.get_params().keys() - {"random_state", "n_jobs"}:
        with pytest.raises(ValueError, match="cv" if name.endswith("cv") else name):
            clone(model).set_params(**{name: -1}).fit(*planted)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("shape", [(30, 100), (300, 12)])
def test_rmsecv_equals_scikit_learn_with_a_splitter(shape, standardize):
    random = np.random.default_rng(0)
    X = 1000 + random.normal(size=shape).cumsum(axis=1)
    y = X[:, 3] + random.normal(size=len(X))
    cv, groups = GroupKFold(4), np.arange(len(X)) // 3
    folds = [
        cross_val_predict(PLSRegression(a, scale=standardize), X, y, cv=cv, groups=groups)
        for a in range(1, 7)
    ]
    model = PLSCV(6, cv=cv, standardize=standardize).fit(X, y, groups=groups)
    assert_allclose(model.rmsecv_, np.sqrt(np.mean((np.array(folds) - y) ** 2, axis=1)))
    with pytest.raises(ValueError, match="cv splits a group"), pytest.warns(UserWarning):
        PLSCV(cv=KFold(7)).fit(X, y, groups=groups)


def test_groups_keep_replicates_from_flattering_the_error():
    random = np.random.default_rng(0)
    groups = np.repeat([f"sample {i}" for i in range(20)], 3)
    X, y = random.normal(size=(20, 100)).repeat(3, axis=0), random.normal(size=20).repeat(3)
    assert PLSCV().fit(X, y, groups=np.arange(len(y))).rmsecv_.min() < 0.01
    assert PLSCV().fit(X, y, groups=groups).rmsecv_.min() > 0.8 * y.std()
    frog = RandomFrog(n_iter=20, n_initial=60, n_chains=1, random_state=0)
    assert frog.fit(X, y, groups=np.arange(60)).rmsecv_trace_[0, 0] < 0.01
    assert frog.fit(X, y, groups=groups).rmsecv_trace_[0, 0] > 0.3


@pytest.mark.parametrize("estimator", [SELECTORS[0], SELECTORS[1], SELECTORS[-1]])
def test_threads_do_not_change_results(estimator, planted):
    one, two = (clone(estimator).set_params(n_jobs=n).fit(*planted) for n in (1, 2))
    assert_array_equal(one.ranking_, two.ranking_)
    assert_array_equal(one.coef_, two.coef_)


@pytest.mark.parametrize("model", [RandomFrog(n_iter=10**6), MCUVE(n_draws=10**6)])
def test_ctrl_c_stays_a_keyboard_interrupt(model, planted, ctrl_c_after):
    RandomFrog(n_iter=10).fit(*planted)  # compiled beforehand
    for seconds in np.linspace(0.05, 0.1, 8):
        with ctrl_c_after(seconds):
            model.fit(*planted)


@pytest.mark.parametrize("rank", [4, 120])
def test_a_wide_spectrum_has_the_errors_of_one_fit_for_each_fold(rank):
    random = np.random.default_rng(0)
    X = random.normal(size=(120, rank)) @ random.normal(size=(rank, 150)) + 100
    y, weights = X[:, 0] + random.normal(size=120), random.integers(0, 3, 120).astype(float)
    cv = [(random.integers(80, size=80), np.arange(80, 120)), (np.arange(50, 120), np.arange(30))]
    expected = Calibration(X, y, None, cv, 8, False, weights).rmsecv(np.arange(150))
    assert_allclose(PLSCV(8, cv=cv).fit(X, y, sample_weight=weights).rmsecv_, expected)
