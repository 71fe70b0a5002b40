"""The one answer to "which rows are the same sample?"."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fslib import PLSCV, AutoPLS
from fslib.core.repeats import merge_copies, same_sample

TRIPLICATES = np.repeat(np.arange(60), 3)
A_THIRD = np.r_[0:60, 0:20, 0:20]


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.mark.parametrize("rows", [TRIPLICATES, A_THIRD])
@pytest.mark.parametrize(("width", "noise"), [(3, 0), (12, 0.05), (30, 0.2), (700, 0.2)])
def test_replicates_are_found_in_any_units(rng, rows, width, noise):
    X = rng.normal(size=(60, width))[rows] + noise * rng.normal(size=(len(rows), width))
    assert_array_equal(same_sample(X * rng.lognormal(0, 5, width)), rows)


@pytest.mark.parametrize("n", [15, 40, 300])
@pytest.mark.parametrize("dimension", [1, 2, 5, 40])
def test_rows_that_are_close_by_chance_stand_alone(rng, n, dimension):
    scores = rng.normal(size=(n, dimension))
    X, y = scores @ rng.normal(size=(dimension, 40)), scores[:, 0].round(1)
    assert_array_equal(same_sample(X, y), np.arange(n))


def test_rough_scans_are_known_by_their_equal_targets(rng):
    X = rng.normal(size=(60, 40))[TRIPLICATES] + 1.2 * rng.normal(size=(180, 40))
    assert_array_equal(same_sample(X, rng.normal(size=60)[TRIPLICATES]), TRIPLICATES)


def test_clusters_and_tight_classes_are_no_samples(rng):
    X = rng.normal(size=(40, 50)) + 10 * (np.arange(40) % 2)[:, None]
    assert_array_equal(same_sample(X), np.arange(40))
    X = rng.normal(size=(60, 20))[TRIPLICATES] + 0.05 * rng.normal(size=(180, 20))
    assert_array_equal(same_sample(X, TRIPLICATES), np.arange(180))
    assert_array_equal(same_sample(X, TRIPLICATES % 2), TRIPLICATES)


def test_a_crowded_table_has_copies_only_if_it_was_pasted(rng):
    X, y = rng.integers(2, size=(300, 4)), 1.0 * rng.integers(5, size=300)
    assert_array_equal(same_sample(X, y), np.arange(300))
    merged = merge_copies(np.tile(X, (3, 1)), np.tile(y, 3), np.ones(900))
    assert_array_equal(merged[merged > 0], np.full(300, 3))


def test_text_gaps_and_groups(rng):
    X = pd.DataFrame(rng.normal(size=(60, 4))).mask(rng.random((60, 4)) < 0.1)
    X = X.assign(site=rng.choice(["a", "b", None], 60)).iloc[TRIPLICATES]
    assert_array_equal(same_sample(X), TRIPLICATES)
    assert_array_equal(same_sample(X, groups=np.arange(180) // 90), np.arange(180) // 90)


@pytest.mark.parametrize("model", [AutoPLS(), PLSCV()], ids=repr)
def test_undeclared_triplicates_are_fitted_as_if_declared(rng, model):
    X = rng.normal(size=(60, 80)).cumsum(axis=1)[TRIPLICATES] + rng.normal(0, 0.01, (180, 80))
    y = X[::3, 30][TRIPLICATES] + rng.normal(size=60)[TRIPLICATES]
    fits = (model.fit(X, y, groups=groups) for groups in (None, TRIPLICATES))
    errors = [fit.rmsecv_ if isinstance(fit, PLSCV) else fit.models_["RMSECV"] for fit in fits]
    assert_array_equal(*errors)


def test_a_few_yes_or_no_columns_without_a_target_coincide_by_chance():
    answers = np.random.default_rng(0).integers(0, 2, (50, 6))
    assert len(np.unique(answers, axis=0)) < 45
    assert same_sample(answers).max() + 1 == 50
