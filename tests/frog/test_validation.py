import numpy as np
import pandas as pd
import pytest
from chemotools.scatter import MultiplicativeScatterCorrection
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.impute import SimpleImputer
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline

from fslib.frog import CARS, PLSCV, KennardStone, RandomFrog, nested_error, prediction_statistics


def test_noise_looks_predictable_only_without_nesting():
    noise = np.random.default_rng(0).normal(size=(80, 301))
    X, y, frog = noise[:, 1:], noise[:, 0], RandomFrog(n_iter=500, n_chains=2, random_state=0)
    assert frog.fit(X, y).rmsecv_.min() < 0.6 * y.std()
    assert nested_error(frog, X, y).rmse > 0.95 * y.std()


@pytest.mark.parametrize("routing", [False, True])
def test_pipeline_with_groups_equals_a_loop_by_hand(corn, routing):
    X, y = corn("oil")
    groups = pd.Series([f"lot {i // 4}" for i in range(80)], index=range(100, 180))
    model = make_pipeline(MultiplicativeScatterCorrection(), "passthrough", make_pipeline(CARS(10)))
    with config_context(enable_metadata_routing=routing):
        result = nested_error(
            model, pd.DataFrame(X, groups.index), y, groups=groups, cv=4, n_jobs=2
        )
    assert (groups.groupby(result.fold).nunique() == 5).all()
    for fold, fitted in enumerate(result.models):
        held = result.fold == fold
        scatter = MultiplicativeScatterCorrection().fit(X[~held])
        cars = CARS(10).fit(scatter.transform(X[~held]), y[~held], groups=groups[~held])
        assert_allclose(fitted[-1][-1].rmsecv_, cars.rmsecv_)
        assert_allclose(result.predictions[held], cars.predict(scatter.transform(X[held])))
    assert result.rmse == pytest.approx(np.sqrt(np.mean((result.predictions - y) ** 2)))


def test_a_pipeline_may_impute(planted):
    X, y = planted
    X[3, 0] = np.nan
    assert nested_error(make_pipeline(SimpleImputer(), CARS()), X, y).rmse < 0.1


def test_each_row_must_be_held_out_once(planted):
    with pytest.raises(ValueError, match="exactly once"):
        nested_error(PLSCV(), *planted, cv=ShuffleSplit(2, random_state=0))


def test_prediction_statistics():
    expected = {"RMSE": (5 / 3) ** 0.5, "R2": -1.5, "bias": 1, "SEP": 1, "slope": 1.5, "RPD": 1}
    assert prediction_statistics([1, 2, 3], [2, 2, 5]) == pytest.approx(expected)


def test_kennard_stone_equals_its_definition(planted):
    X = planted[0][:, :3]
    distances = cdist(X, X)
    order = sorted(np.unravel_index(distances.argmax(), distances.shape), reverse=True)
    while len(order) < 45:
        order.append(distances[order].min(axis=0).argmax())
    assert next(KennardStone().split(X))[0].tolist() == order


def test_kennard_stone_keeps_groups_and_survives_duplicates(planted):
    groups = np.arange(60) % 20
    calibration, test = next(KennardStone(5).split(planted[0], groups=groups))
    assert len(test) == 15 and not set(groups[calibration]) & set(groups[test])
    assert [len(part) for part in next(KennardStone().split(np.ones((8, 2))))] == [6, 2]
    with pytest.raises(ValueError, match="fewer than 2"):
        next(KennardStone(59).split(planted[0]))
