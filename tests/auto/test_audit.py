import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from sklearn.model_selection import ShuffleSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from fslib import TargetAudit
from fslib.auto.audit import learners
from fslib.auto.audit.mixture import Expected
from fslib.auto.audit.target import Target

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

N = 300
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 3))
A, B, NOISE, UNIFORM = X[:, 0], X[:, 1], RNG.normal(size=N), RNG.random(N)
TRUTH = 30 + 4 * A + 3 * np.sin(2 * B)
CLEAN = TRUTH + 0.5 * NOISE

# Brownlee (1965): air flow, water temperature, acid concentration, and the stack loss.
STACKLOSS = np.array(
    [
        [80, 80, 75, 62, 62, 62, 62, 62, 58, 58, 58, 58, 58, 58, 50, 50, 50, 50, 50, 56, 70],
        [27, 27, 25, 24, 22, 23, 24, 24, 23, 18, 18, 17, 18, 19, 18, 18, 19, 19, 20, 20, 20],
        [89, 88, 90, 87, 87, 87, 93, 93, 87, 80, 89, 88, 82, 93, 89, 86, 72, 79, 80, 82, 91],
        [42, 37, 37, 28, 18, 18, 19, 20, 15, 14, 14, 13, 11, 12, 8, 7, 8, 8, 9, 15, 15],
    ]
).T


def listed(model):
    return np.flatnonzero(model.suspects_).tolist()


@pytest.fixture(scope="module")
def slipped():
    y = CLEAN.copy()
    y[[10, 20, 30, 40, 50, 60, 70]] *= 10, 0.1, 1000, -1, 0, 0, 1e290
    y[[100, 110, 120]] = -999
    first = np.abs(np.diff(CLEAN[200:])).argmax() + 200
    y[[first, first + 1]] = y[[first + 1, first]]
    return TargetAudit().fit(X, y), y, first


@parametrize_with_checks([TargetAudit(cv=2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_each_slip_is_listed_with_its_cause(slipped):
    model, y, first = slipped
    assert listed(model) == np.flatnonzero(y != CLEAN).tolist()
    assert_array_equal(model.suspects_, model.probability_ > 0.5)
    assert {row: cause for row, cause in enumerate(model.causes_) if cause} == {
        10: "ten times too large",
        20: "ten times too small",
        30: "a thousand times too large",
        40: "the wrong sign",
        **dict.fromkeys([50, 60, 100, 110, 120], "a code for a missing value"),
        first: "swapped with the next",
        first + 1: "swapped with the one before",
    }


def test_predictions_and_intervals_ignore_the_slips(slipped):
    model, rng = slipped[0], np.random.default_rng(1)
    assert np.abs(model.expected_ - TRUTH)[model.suspects_].mean() < 0.5  # the noise's own size
    new = rng.normal(size=(2000, 3))
    truth = 30 + 4 * new[:, 0] + 3 * np.sin(2 * new[:, 1])
    spoilt, clean = (
        np.abs(m.predict(new) - truth).mean() for m in (model, TargetAudit().fit(X, CLEAN))
    )
    assert spoilt < 1.1 * clean
    (lower, upper), y = model.predict_interval(new, 0.9).T, truth + 0.5 * rng.normal(size=2000)
    assert ((lower < y) & (y < upper)).mean() == pytest.approx(0.9, abs=0.05)


def test_the_size_that_goes_unseen_is_where_errors_begin_to_be_listed():
    too_low, too_high = TargetAudit().fit(X, CLEAN).unseen_
    y = CLEAN.copy()
    y[:4] = TRUTH[:4] + np.array([0.4 * too_high, -0.4 * too_low, 2 * too_high, -2 * too_low])
    assert listed(TargetAudit().fit(X, y)) == [2, 3]


@pytest.mark.parametrize(
    "y",
    [
        pytest.param(np.exp(A + NOISE), id="skewed"),
        pytest.param(A + stats.t.ppf(UNIFORM, 3), id="heavy tails"),
        pytest.param(A + NOISE * np.exp(B), id="uneven noise"),
        pytest.param(stats.gamma.ppf(UNIFORM, 0.5), id="down to nothing"),
        pytest.param((A + NOISE > 1) * np.exp(3 + stats.norm.ppf(UNIFORM)), id="mostly zeros"),
        pytest.param(np.maximum(np.exp(A + NOISE), 2), id="limit of detection"),
        pytest.param((3 + 0.6 * A + 0.4 * NOISE).round().clip(1, 5), id="ratings"),
        pytest.param(np.digitize(UNIFORM, [0.01, 0.12, 0.7, 0.985]), id="one common rating"),
        pytest.param(np.where(UNIFORM < 0.1, 1, (8 + 2 * NOISE).round().clip(1, 11)), id="floor"),
        pytest.param(np.where(A > 0.5, 100, 1) * (1 + 0.05 * NOISE), id="two levels"),
        pytest.param(A + 8 * np.maximum(B - 1.3, 0) + 0.2 * NOISE, id="a bend"),
        pytest.param(A + 2 * B, id="no noise"),
    ],
)
def test_odd_but_clean_targets_are_left_alone(y):
    assert TargetAudit().fit(X, y).suspects_.mean() <= 0.02


@pytest.mark.parametrize(
    "clean", [CLEAN, (A + NOISE > 1) * np.exp(2 + 1.5 * B)], ids=["plain", "mostly zeros"]
)
def test_three_rows_in_ten_may_be_shifted(clean):
    wrong = np.arange(N) % 10 < 3
    model = TargetAudit().fit(X, clean + wrong * clean.std() * (2 + 4 * UNIFORM[::-1]))
    assert 2 * (model.suspects_ & wrong).sum() / (model.suspects_.sum() + wrong.sum()) > 0.85


def test_mixed_units_are_named():
    model = TargetAudit().fit(X, CLEAN * np.where(np.arange(N) % 8, 1, 2.2046))
    assert listed(model) == list(range(0, N, 8))
    assert set(model.causes_[::8]) == {"in other units: 2.2 times too large"}


def test_stackloss_has_its_published_outliers_and_line():
    """Daniel and Wood (1971) set aside days 1, 3, 4 and 21."""
    inputs, y = STACKLOSS[:, :3], STACKLOSS[:, 3]
    model = TargetAudit().fit(inputs, y)
    assert listed(model) == [0, 2, 3, 20]
    design, kept = np.c_[np.ones(21), inputs], ~model.suspects_
    coef = np.linalg.lstsq(design[kept], y[kept])[0]
    assert_allclose(model.predict(inputs), design @ coef, rtol=1e-4)


@pytest.mark.parametrize("n_rows", [75, N])
def test_a_far_cluster_cannot_hide_by_pulling_the_fit(n_rows):
    inputs, y = X[:n_rows].copy(), (A + B + 0.3 * NOISE)[:n_rows]
    inputs[:10], y[:10] = 8 + 0.3 * inputs[:10], 0.3 * NOISE[:10]
    model = TargetAudit().fit(inputs, y)
    assert listed(model) == list(range(10))
    assert model.unusual_[:10].all()
    assert not any("swapped" in cause for cause in model.causes_)
    assert model.unusual_[10:].sum() <= 2


def test_the_far_end_of_a_second_level_is_no_cluster():
    inputs = X.copy()
    inputs[:3, 0] = 3.5
    y = np.where(inputs[:, 0] > 0.5, 100, 1) * (1 + 0.05 * NOISE)
    assert not TargetAudit().fit(inputs, y).suspects_[:3].any()


def test_small_clean_tables_seldom_get_a_list():
    tables = np.random.default_rng(2).normal(size=(20, 30, 4))
    found = [TargetAudit().fit(t[:, :3], t.sum(axis=1)).suspects_.any() for t in tables]
    assert sum(found) <= 3  # the tests' level is 0.05


def test_a_rare_category_is_no_error():
    site = np.where(np.arange(N) < 5, "peak", np.where(B > 0, "east", "west"))
    table = pd.DataFrame({"a": A, "site": site})
    model = TargetAudit().fit(table, A + 0.3 * NOISE + 15 * (site == "peak"))
    assert not model.suspects_.any()
    predicted = model.predict(pd.DataFrame({"a": 0.0, "site": ["peak", "east", "new"]}))
    assert_allclose(predicted, [15, 0, 0], atol=1)


def test_the_median_of_a_rating_is_a_rating_and_of_many_zeros_is_zero():
    new = [[-2.0, 0, 0], [0, 0, 0], [2, 0, 0]]
    ratings = (3 + A + 0.3 * NOISE).round().clip(1, 5)
    assert TargetAudit().fit(X, ratings).predict(new).tolist() == [1, 3, 5]
    amounts = TargetAudit().fit(X, (A + 0.3 * NOISE > 1) * (50 + 5 * B)).predict(new)
    assert amounts.tolist() == [0, 0, pytest.approx(50, abs=3)]


def test_a_cutoff_lists_by_distance():
    model = TargetAudit(cutoff=2).fit(X[:90], CLEAN[:90])
    assert_array_equal(model.suspects_, model.distance_ > 2)
    assert 0.01 < model.suspects_.mean() < 0.15
    with pytest.raises(ValueError, match="cutoff must be"):
        TargetAudit(cutoff=0).fit(X, CLEAN)


def test_every_row_must_be_held_out():
    with pytest.raises(ValueError, match="hold out every row once"):
        TargetAudit(cv=ShuffleSplit(3, random_state=0)).fit(X, CLEAN)


def test_the_machine_is_ridge_regression_without_each_fold(monkeypatch):
    monkeypatch.setattr(learners, "_PENALTIES", np.array([0.5]))
    folds, weights = np.array_split(np.arange(N), 3), UNIFORM / UNIFORM.mean()
    learner = learners.Learner(X, np.ones(N), np.arange(N), folds, 0)
    H, centre = learner.H[100:], np.average(CLEAN, weights=weights)
    weighted = H.T * weights[100:]
    coef = np.linalg.solve(
        weighted @ H + 0.5 * np.eye(H.shape[1]), weighted @ (CLEAN[100:] - centre)
    )
    assert_allclose(learner.machine(CLEAN, weights)[1][:100], learner.H[:100] @ coef + centre)


@pytest.mark.parametrize("knee", [np.inf, 0.5])
def test_quantiles_are_those_of_the_density(knee):
    target = Target(2.0, 0.0, np.nan, np.array([]), np.array([]), knee)
    expected = Expected(target, *np.array([[1.0], [0.2], [0.5], [1.0]]), (6, 20))
    low, high = (expected.quantile(level)[0] for level in (0.05, 0.8))
    mass = integrate.quad(lambda y: expected.density(np.array([y]))[0], low, high)[0]
    assert mass == pytest.approx(0.75, abs=1e-5)


@given(
    st.lists(st.sampled_from([0.0, 0.0, 1, 2, -999, 7.5, 1e-9, 1e200]), min_size=8, max_size=40),
    st.sampled_from([None, 1.0]),
)
def test_any_target_gets_an_orderly_answer(y, cutoff):
    model = TargetAudit(cutoff=cutoff).fit(X[: len(y)], y)
    assert ((model.probability_ >= 0) & (model.probability_ <= 1)).all()
    assert (
        np.diff(np.c_[model.interval_[:, 0], model.expected_, model.interval_[:, 1]]) >= 0
    ).all()
    assert np.isfinite(model.predict(X)).all()


@settings(max_examples=4)
@given(st.sampled_from([2.0**-40, 2.0**-3, 2.0**7, 2.0**60]))
def test_units_do_not_matter(unit):
    y = np.where(np.arange(60) == 7, 10, 1) * CLEAN[:60]
    plain, scaled = TargetAudit().fit(X[:60], y), TargetAudit().fit(X[:60] / unit, y * unit)
    assert listed(plain) == listed(scaled) == [7]
    assert_allclose(scaled.expected_, unit * plain.expected_, rtol=1e-6)
