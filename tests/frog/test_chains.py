import numpy as np
import pytest
from numpy.testing import assert_allclose

from fslib.frog import PLSCV, RandomFrog, kernels
from fslib.frog.calibration import Calibration
from fslib.frog.random_frog import split_rhat


def test_unvisited_channels_are_never_selected(corn):
    with pytest.warns(UserWarning, match="60 were asked for"):
        frog = RandomFrog(60, n_iter=10, n_chains=1, random_state=0).fit(*corn("oil"))
    assert frog.support_.tolist() == (frog.probability_ > 0).tolist()


def test_probabilities_add_up_to_the_mean_size(planted):
    frog = RandomFrog(n_iter=6001, n_chains=3, random_state=0).fit(*planted)
    assert frog.size_trace_.shape == frog.rmsecv_trace_.shape == (3, 6001)
    assert frog.probability_.sum() == pytest.approx(frog.size_trace_.mean())


def test_standard_error_is_the_spread_of_single_chains(planted):
    random = np.random.RandomState(0)
    single = RandomFrog(n_iter=200, n_chains=1, random_state=random)
    chains = np.array([single.fit(*planted).probability_ for _ in range(4)])
    pooled = RandomFrog(n_iter=200, n_chains=4, random_state=0).fit(*planted)
    assert_allclose(pooled.probability_, chains.mean(axis=0))
    assert_allclose(pooled.probability_se_, chains.std(axis=0, ddof=1) / 2, atol=1e-15)
    assert np.isnan(single.probability_se_).all()


def test_rhat_equals_the_textbook_formula_on_indicators():
    held = np.random.default_rng(0).random((3, 2, 50, 4)) < [0.1, 0.5, 0, 1]
    halves = held.reshape(6, 50, 4)[..., :2]
    within, between = halves.var(axis=1, ddof=1).mean(0), halves.mean(axis=1).var(0, ddof=1)
    expected = np.sqrt((49 / 50 * within + between) / within)
    assert_allclose(split_rhat(held.sum(axis=2), 100), [*expected, 1, 1])
    assert split_rhat(np.array([[[50], [50]], [[0], [0]]]), 100).tolist() == [np.inf]


def test_a_limited_chain_still_ranks_more_useful_channels_than_it_can_hold():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 60))
    y = X[:, :20].sum(axis=1) + 0.1 * random.normal(size=400)
    frog = RandomFrog(n_iter=2000, max_size=15, random_state=0).fit(X, y)
    assert frog.size_trace_.max() == 15
    assert frog.support_[:20].all()
    assert frog.set_params(max_size=None, n_chains=1).fit(X, y).size_trace_.max() > 20


def test_the_three_constants_steer_the_walk(planted):
    def fit(**settings):
        return RandomFrog(1, n_iter=300, n_chains=1, random_state=0, **settings).fit(*planted)

    assert (
        np.diff(fit(accept_worse=0).rmsecv_trace_).max() < 1e-9 < np.diff(fit().rmsecv_trace_).max()
    )
    assert (fit(size_spread=1e-3, n_initial=5).size_trace_ == 5).all()
    for frog in (
        fit(oversampling=40),
        fit(oversampling=1e6),
    ):  # the first growth sees every channel
        assert frog.rmsecv_trace_[0, frog.size_trace_[0] > 2][0] < 0.1


@pytest.mark.parametrize("standardize", [False, True])
def test_the_walk_equals_a_plain_one_without_shortcuts(planted, replay, standardize):
    X, y = planted
    X = np.column_stack([X[:, 20:], np.full(60, 0.3), np.arange(60) == 3])
    data, random = Calibration(X, y, None, 3, 4, standardize), np.random.default_rng(0)
    draws = np.column_stack([random.normal(size=300), random.random(300)])
    picks, rules = random.integers(22, size=9000), kernels.Rules(1, 22, 4, 0.3, 3.0, 0.1, False)
    trace = replay(data, rules, [0, 1], draws, picks)[2]

    def score(channels):
        return PLSCV(4, cv=3, standardize=standardize).fit(X[:, channels], y).rmsecv_.min()

    held, error, stream = [0, 1], score([0, 1]), iter(picks)
    for (z, u), after in zip(draws, trace, strict=True):
        size, pool = np.clip(int(len(held) * (1 + 0.3 * z) + 0.5), 2, 22), set(held)
        while len(pool) < min(len(held) + 3 * (size - len(held)), 22):
            pool.add(next(stream))
        ordered = np.array(sorted(pool))
        candidate = ordered[np.argsort(-np.abs(data.coefficients(ordered)), kind="stable")[:size]]
        proposed = score(candidate)
        if proposed < error * (1 - 1e-12) or u < 0.1 * error / proposed:
            held, error = candidate, proposed
        assert_allclose(after, [len(held), error])
