from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from fslib.data import load_corn
from fslib.frog import PLSCV, RandomFrog
from fslib.studies.random_frog import claims, protocol


@pytest.fixture(scope="module")
def oil():
    return protocol.corn("oil", "m5")


@pytest.fixture(scope="module")
def runs(oil):
    return protocol.short_runs([oil], protocol.SMALL_Q, repeats=12, seed=0)


def verdicts(runs):
    return {claim.id: claim.verdict for claim in claims.of_the_runs(runs)}


def test_the_selectivity_ratio_is_a_reading(runs):
    visited = claims.by_reading(runs, runs["visited"], claims.mean_interval)
    assert visited["selectivity ratio"] != visited["coefficients"]


def test_a_claim_needs_every_reading_to_agree(runs):
    scaled = runs["standardize"]
    for r2, verdict in [
        (0.99, "reproduced"),
        (np.where(scaled, 0.99, 0.5), "undecided"),
        (0.5, "not reproduced"),
    ]:
        assert verdicts(runs.assign(R2=r2))["predicts_accurately"] == verdict


def test_the_rules_that_the_real_frog_misses_can_be_passed(runs):
    found = verdicts(runs.assign(**{"near 500": 40, "against random": 0.5}))
    assert found["most_near_500"] == found["selects_effectively"] == "reproduced"


def test_unvisited_channels_in_the_top_60_all_lie_at_the_start(runs):
    padding = [top[p[top] == 0] for top, p in zip(runs["top"], runs["probability"], strict=True)]
    assert list(map(len, padding)) == list((60 - runs["visited"]).clip(lower=0))
    assert np.concatenate(padding).max() < 60


def test_a_cluster_that_outlasts_the_ties_is_not_blamed_on_them(runs):
    assert claims.of_the_ties(runs).verdict == "reproduced"
    real = runs.assign(**{"cluster, ties at random": runs["cluster"]})
    assert claims.of_the_ties(real).verdict == "not reproduced"


def test_the_best_pair_is_that_of_least_squares():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(30, 9)).cumsum(axis=1), random.normal(size=30)

    def residual(pair):
        return np.linalg.lstsq(np.c_[np.ones(30), X[:, pair]], y)[1].item()

    assert protocol.best_pair(X, y) == min(combinations(range(9), 2), key=residual)


@pytest.mark.parametrize(
    ("errors", "verdict"),
    [([1, 300], "reproduced"), ([30, 300], "not reproduced"), ([1, 1], "not reproduced")],
)
def test_moisture_must_be_exact_and_alone_in_that(errors, verdict):
    pairs = pd.DataFrame({"data": ["moisture on m5", "oil on m5"], "error ÷ rounding": errors})
    assert claims.of_the_pairs(pairs).verdict == verdict


def test_the_full_spectrum_on_oil(oil):
    plain = oil.rmsep(PLSCV(10).fit(oil.X, oil.y))
    assert plain == pytest.approx(0.072780265144)  # libPLS
    assert oil.tuned_rmsep < plain / 2


@pytest.mark.downloads("corn")
def test_the_full_spectrum_on_moisture():
    X, y, _ = load_corn("moisture", "m5")
    assert PLSCV(10, standardize=True).fit(X, y).rmsecv_[-1] == pytest.approx(0.022907, abs=1e-6)


@pytest.mark.downloads("corn")
def test_short_runs_visit_as_many_channels_as_libpls():
    data = protocol.corn("moisture", "m5")
    short = {"n_iter": 100, "n_chains": 1, "max_size": None, "standardize": False}
    frogs = [RandomFrog(**short, random_state=run).fit(data.X, data.y) for run in range(100)]
    # Twenty libPLS runs visit 49 to 112 channels, with a median of 68.5.
    visited = [np.count_nonzero(frog.probability_) for frog in frogs]
    assert np.median(visited) == pytest.approx(68.5, abs=10)
