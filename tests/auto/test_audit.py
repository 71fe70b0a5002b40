import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from fslib import TargetAudit
from fslib.auto.audit import machine
from fslib.auto.audit.noise import Scatter

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

N = 300
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 3)).clip(-2.5, 2.5)  # a wave cannot be told from a lone row further out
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
    y[200] += 7
    return TargetAudit().fit(X, y), y


@parametrize_with_checks([TargetAudit(cv=2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_each_slip_is_listed_with_its_cause(slipped):
    model, y = slipped
    assert listed(model) == np.flatnonzero(y != CLEAN).tolist()
    assert_array_equal(model.suspects_, model.probability_ > 0.5)
    assert {row: cause for row, cause in enumerate(model.causes_) if cause} == {
        10: "ten times too large",
        20: "ten times too small",
        30: "a thousand times too large",
        40: "the wrong sign",
        **dict.fromkeys([50, 60, 100, 110, 120], "a code for a missing value"),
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
        pytest.param(A + NOISE * np.exp(B), id="uneven noise"),
        pytest.param(stats.gamma.ppf(UNIFORM, 0.5), id="down to nothing"),
        pytest.param(np.expm1(A + NOISE - 1).clip(0), id="mostly zeros"),
        pytest.param(np.maximum(np.exp(A + NOISE), 2), id="limit of detection"),
        pytest.param((3 + 0.6 * A + 0.4 * NOISE).round().clip(1, 5), id="ratings"),
        pytest.param(np.digitize(UNIFORM, [0.01, 0.12, 0.7, 0.985]), id="one common rating"),
        pytest.param(np.where(UNIFORM < 0.1, 1, (8 + 2 * NOISE).round().clip(1, 11)), id="floor"),
        pytest.param(np.where(UNIFORM < 0.8, 0, NOISE), id="a point mass is no limit"),
        pytest.param(A + 8 * np.maximum(B - 1.3, 0) + 0.2 * NOISE, id="a bend"),
        pytest.param(A + 2 * B, id="no noise"),
        pytest.param(np.where(UNIFORM < 0.6, 0, A + NOISE), id="a point mass in the middle"),
        pytest.param(np.where(UNIFORM < 0.7, 0, CLEAN), id="zeros far below the amounts"),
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


def test_mixed_units_are_a_batch():
    model = TargetAudit().fit(X, CLEAN * np.where(np.arange(N) % 8, 1, 2.2046))
    assert listed(model) == list(range(0, N, 8))
    assert set(model.causes_[::8]) == {"one of a batch that is too high"}
    assert_array_equal(model.batch_, model.suspects_)


def test_stackloss_has_its_published_outliers_and_line():
    """Daniel and Wood (1971) set aside days 1, 3, 4 and 21."""
    inputs, y = STACKLOSS[:, :3], STACKLOSS[:, 3]
    model = TargetAudit().fit(inputs, y)
    assert listed(model) == [0, 2, 3, 20]
    design, kept = np.c_[np.ones(21), inputs], ~model.suspects_
    coef = np.linalg.lstsq(design[kept], y[kept])[0]
    # A ridge penalty keeps the line from being exactly that of least squares, whose noise is 1.25.
    assert_allclose(model.predict(inputs)[kept], design[kept] @ coef, atol=2.5)
    assert np.abs(model.predict(inputs) - design @ coef)[kept].mean() < 0.5


@pytest.mark.parametrize("n_rows", [75, N])
def test_a_far_cluster_cannot_hide_by_pulling_the_fit(n_rows):
    inputs, y = X[:n_rows].copy(), (A + B + 0.3 * NOISE)[:n_rows]
    inputs[:10], y[:10] = 8 + 0.3 * inputs[:10], 0.3 * NOISE[:10]
    model = TargetAudit().fit(inputs, y)
    assert listed(model) == list(range(10))
    assert model.unusual_[:10].all()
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


@pytest.mark.parametrize("held", [[0], list(range(100))], ids=["alone", "with its fold"])
def test_a_row_is_predicted_by_ridge_regression_without_it(monkeypatch, held):
    monkeypatch.setattr(machine, "PENALTIES", np.array([0.5]))
    folds = [np.array(held)] if len(held) > 1 else []
    forecast = machine.cross_fit(X, CLEAN, UNIFORM, folds)[1]
    mean, others = np.average(CLEAN, weights=UNIFORM), np.delete(np.arange(N), held)
    weighted = X[others].T * UNIFORM[others]
    inverse = np.linalg.inv(weighted @ X[others] + 0.5 * np.eye(3))
    assert_allclose(
        forecast.centre[held], mean + X[held] @ inverse @ weighted @ (CLEAN[others] - mean)
    )
    assert_allclose(forecast.leverage[held], np.diag(X[held] @ inverse @ X[held].T))


def test_quantiles_and_masses_are_those_of_the_density():
    scatter = Scatter(np.array([1.0]), np.array([0.2]), 0.3, 0.5, np.zeros(1))
    cell = np.array([scatter.quantile(0.05), scatter.quantile(0.8)])
    assert integrate.quad(lambda u: scatter.density(u)[0], *cell[:, 0])[0] == pytest.approx(0.75)
    assert scatter.mass(cell) == pytest.approx([0.75])


def test_the_probabilities_are_calibrated():
    """Among rows that are given a chance of p of being wrong, about a share p are."""
    rng = np.random.default_rng(3)
    inputs, wrong = rng.normal(size=(3000, 2)), rng.random(3000) < 0.1
    y = inputs.sum(axis=1) + 0.5 * rng.normal(size=3000)
    y[wrong] = rng.uniform(-8, 8, wrong.sum())
    chances = TargetAudit().fit(inputs, y).probability_
    for rows in (chances < 0.1, (chances > 0.1) & (chances < 0.9), chances > 0.9):
        error = np.sqrt(chances[rows] @ (1 - chances[rows]))
        assert wrong[rows].sum() == pytest.approx(chances[rows].sum(), abs=3 * error)


def test_a_table_that_was_pasted_five_times_is_judged_as_one():
    y = CLEAN[:80] + 6 * (np.arange(80) == 7)
    once, pasted = (TargetAudit().fit(np.tile(X[:80], (k, 1)), np.tile(y, k)) for k in (1, 5))
    assert once.suspects_[7]
    assert_array_equal(pasted.suspects_, np.tile(once.suspects_, 5))
    assert_allclose(pasted.probability_, np.tile(once.probability_, 5), atol=1e-6)


@pytest.mark.parametrize("groups", [None, np.arange(60).repeat(4)], ids=["found", "declared"])
def test_replicates_never_vouch_for_each_other(groups):
    rng = np.random.default_rng(4)
    samples = rng.normal(size=(60, 8))
    y = samples[:, :2].sum(axis=1) + 0.2 * rng.normal(size=60) + 6 * (np.arange(60) == 5)
    scans = samples.repeat(4, axis=0) + 0.02 * rng.normal(size=(240, 8))
    model = TargetAudit().fit(scans, y.repeat(4) + 0.01 * NOISE[:240], groups=groups)
    assert listed(model) == [20, 21, 22, 23]


def test_a_splitter_holds_out_whole_folds():
    """A level that only one fold has is unknown without that fold, but not without one row."""
    table, y = pd.DataFrame({"a": A, "first": np.arange(N) < 100}), A + 0.1 * NOISE
    y[:100] += 1
    alone, folded = (TargetAudit(cv=cv).fit(table, y).expected_ - y for cv in (3, KFold(3)))
    assert abs(alone[:100].mean()) < 0.1 < -folded[:100].mean() / 3  # 0.1 is the noise


def test_a_real_price_of_99_is_no_code():
    premium = np.arange(N) < 30
    price = np.where(premium, 99, CLEAN.round())
    model = TargetAudit().fit(np.c_[X, premium], price)
    assert not model.suspects_[premium].any()
    assert model.predict([[0, 0, 0, 1]]) == [99]


def test_a_wrong_input_does_not_excuse_a_wrong_target():
    inputs, y = X.copy(), CLEAN.copy()
    inputs[11, 0], y[11] = -12, 90
    model = TargetAudit().fit(inputs, y)
    assert listed(model) == [11]
    assert model.unusual_[11]


def test_a_gross_count_is_listed():
    counts = stats.nbinom.ppf(UNIFORM, 4, 4 / (4 + np.exp(1.5 + A)))
    row = np.abs(A).argmin()
    counts[row] = 2 * counts.max()
    assert listed(TargetAudit().fit(X, counts)) == [row]


def test_an_unseen_category_gets_the_average_effect():
    site = np.digitize(UNIFORM, [0.2, 0.3, 0.6])
    effects = np.array([12.0, -6, 0, 3])[site]
    table = pd.DataFrame({"a": A, "site": np.array(list("pqrs"))[site]})
    model = TargetAudit().fit(table, A + effects + 0.3 * NOISE)
    new = pd.DataFrame({"a": [0.0], "site": "new"})
    assert model.predict(new) == pytest.approx([effects.mean()], abs=0.5)


@pytest.mark.parametrize("rows_per_id", [1, 2])
def test_an_id_does_not_cost_a_column_for_each_row(rows_per_id):
    a = np.random.default_rng(5).normal(size=(2, 3000))
    table = pd.DataFrame({"a": a[0], "id": [f"s{k // rows_per_id}" for k in range(3000)]})
    tracemalloc.start()
    TargetAudit().fit(table, a.sum(axis=0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 3000 * 1500  # one copy of the indicators of the pairs


@settings(max_examples=25)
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
    inside = (model.interval_[:, 0] <= y) & (y <= model.interval_[:, 1])
    assert cutoff or not (inside & model.suspects_).any()


@settings(max_examples=4)
@given(st.sampled_from([2.0**-40, 2.0**-3, 2.0**7, 2.0**60]))
def test_units_do_not_matter(unit):
    y = np.where(np.arange(60) == 7, 10, 1) * CLEAN[:60]
    plain, scaled = TargetAudit().fit(X[:60], y), TargetAudit().fit(X[:60] / unit, y * unit)
    assert listed(plain) == listed(scaled) == [7]
    assert_allclose(scaled.expected_, unit * plain.expected_, rtol=1e-6)
