"""Against libPLS 1.98 on the Corn data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fslib.core.ranking import best_first
from fslib.frog import CARS, MCUVE, PLSCV, IntervalPLS, IntervalRandomFrog, KennardStone, kernels
from fslib.frog.calibration import Calibration

needs_corn = pytest.mark.downloads("corn")
both_scalings = pytest.mark.parametrize("scaling", ["center", "autoscaling"])


@pytest.fixture
def libpls(reference):
    return reference("frog")


@pytest.fixture
def rows(libpls):
    return libpls["kennard_stone"]["order"][:60]


def test_kennard_stone_order(corn, libpls):
    calibration, test = next(KennardStone(test_size=1).split(corn("oil")[0]))
    assert [*calibration, *test] == libpls["kennard_stone"]["order"]


def test_oil_rmsecv(corn, libpls):
    expected = libpls["plscv"]["all_80_center_k10_other_targets"]["oil"]
    assert_allclose(PLSCV(10).fit(*corn("oil")).rmsecv_, expected, rtol=1e-9)


@needs_corn
@both_scalings
@pytest.mark.parametrize("folds", [3, 5, 10])
def test_moisture_rmsecv(corn, libpls, scaling, folds):
    model = PLSCV(15, cv=folds, standardize=scaling == "autoscaling").fit(*corn("moisture"))
    assert_allclose(model.rmsecv_, libpls["plscv"]["all_80"][scaling][f"k{folds}"], rtol=1e-9)


@needs_corn
@both_scalings
def test_coefficients_vip_and_selectivity_ratio(corn, libpls, scaling):
    expected = libpls["pls_10_components_all_80"][scaling]
    model = PLSCV(10, standardize=scaling == "autoscaling").fit(*corn("moisture"))
    assert_allclose(model.intercept_, expected["intercept"], rtol=1e-9)
    assert_allclose(model.coef_[::50], expected["coef_every_50th"], rtol=1e-8)
    assert_allclose(model.selectivity_ratio_[::50], expected["selectivity_ratio_every_50th"])
    assert_allclose(np.sort(model.vip_)[:-11:-1], expected["vip_largest"]["values"], rtol=1e-8)


def recorded(run):
    """The first subset, the draws and the picks of a run of libPLS."""
    picks = np.array([item for extra in run["extra"] for item in extra])
    return run["initial"], np.column_stack([run["z"], run["u"]]), picks


@needs_corn
@pytest.mark.parametrize("number", range(3))
def test_random_frog_step_for_step(corn, libpls, rows, number, prepare, replay):
    run = libpls["random_frog_replays"]["runs"][number]
    X, y = corn(run["target"])
    data = Calibration(X[rows], y[rows], None, 3, 10, False)
    rules = kernels.Rules(1, 700, 10, 0.3, 3.0, 0.1, run["criterion"] == "sr")
    held, visits, trace = replay(data, rules, *recorded(run))
    assert held == run["subset_after"][-1]
    assert visits.tolist() == np.bincount(np.concatenate(run["subset_after"]), None, 700).tolist()
    assert trace[:, 0].tolist() == [len(subset) for subset in run["subset_after"]]
    assert_allclose(
        trace[:, 1], run["rmsecv_after"], rtol=1e-6 if len(prepare(data.folds).table) else 1e-9
    )


@needs_corn
def test_interval_random_frog_step_for_step(corn, libpls, rows, prepare, replay):
    run = libpls["interval_random_frog_replay"]
    X, y = corn("moisture")
    data = Calibration(X[rows, 380:530], y[rows], None, 10, 10, False)
    rules = kernels.Rules(10, 141, 10, 0.3, 3.0, 0.1, False)
    _, visits, trace = replay(data, rules, *recorded(run))
    assert trace[:, 0].tolist() == run["n_windows_after"]
    assert_allclose(
        trace[:, 1], run["rmsecv_after"], rtol=1e-6 if len(prepare(data.folds).table) else 1e-9
    )
    assert_allclose(visits / 100, run["probability"])

    search = IntervalRandomFrog()
    assert (
        search._keep_best(data, best_first(visits), None, 10).tolist() == run["selected_channels"]
    )
    expected = np.array(run["rmsecv_by_number_of_best_windows"])[search.sizes_ - 1]
    assert_allclose(search.size_rmsecv_, expected, rtol=1e-9)


@needs_corn
def test_interval_pls(corn, libpls):
    model = IntervalPLS(1).fit(*corn("moisture"))
    assert_allclose(model.interval_rmsecv_, libpls["ipls_20_intervals"]["rmsecv"], rtol=1e-8)
    assert model.get_support(indices=True).tolist() == list(range(140, 175))


@needs_corn
def test_cars(corn, libpls):
    expected, pair = libpls["cars_deterministic"], libpls["two_channel_model"]
    model = CARS().fit(*corn("moisture"))
    assert model.sizes_.tolist() == expected["subset_sizes"]
    assert model.get_support(indices=True).tolist() == expected["channels"]
    assert_allclose(model.rmsecv_.min(), expected["rmsecv"], rtol=1e-9)
    assert_allclose(model.coef_[pair["channels"]], pair["coef_all_80"], rtol=1e-9)
    assert_allclose(model.intercept_, pair["intercept_all_80"], rtol=1e-9)


@needs_corn
def test_mcuve_within_sampling_error(corn, libpls, rows):
    expected = libpls["mcuve"]["largest_absolute_reliability"]
    X, y = corn("moisture")
    model = MCUVE(random_state=0).fit(X[rows], y[rows])
    # libPLS's 200 draws estimate a standard deviation to 5%: allow three times that.
    assert_allclose(model.reliability_[expected["channels"]], expected["values"], rtol=0.15)
    assert model.ranking_[504] < 100  # its coefficient is negative
