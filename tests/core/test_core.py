import io
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator

from fslib.core import progress
from fslib.core.checks import check_count, check_number, require_finite, training_inputs
from fslib.core.folds import make_splits
from fslib.core.parallel import parallel_map
from fslib.core.parameters import number, one_of, whole, with_parameters
from fslib.core.ranking import ranks, top_mask
from fslib.core.scaling import is_far, mean_and_scale, median, median_and_scale, rounding_step
from fslib.core.spreadsheet import csv_text


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_a_missing_value_is_named_by_column_and_row(container):
    with pytest.raises(ValueError, match="NaN in column 'ldl', row 1"):
        require_finite(container([[1.0, 2.0], [3.0, np.nan]]), ["age", "ldl"])


@pytest.mark.parametrize("check", [check_count, check_number])
@pytest.mark.parametrize("value", [np.nan, np.inf, -1, "3", True, None])
def test_parameters_must_be_real_numbers_in_range(check, value):
    with pytest.raises(ValueError, match="alpha must be"):
        check("alpha", value)


def test_folds_keep_groups_whole_and_balanced():
    groups, order = np.repeat(np.arange(12), 4), np.random.default_rng(0).permutation(48)
    splits = make_splits(3, np.zeros((48, 1)), None, groups, order)
    assert [len(held) for _, held in splits] == [16, 16, 16]
    assert not any(set(groups[train]) & set(groups[held]) for train, held in splits)


def test_ties_go_to_the_lower_index_and_nan_comes_last():
    merit = np.array([np.nan, 1, 5, 5])
    assert ranks(merit).tolist() == [4, 3, 1, 2]
    assert top_mask(merit, 1).tolist() == [False, False, True, False]


def test_a_constant_column_scales_to_exactly_zero():
    X = np.column_stack([np.full(7, 0.1), 1e-20 * np.arange(7)])
    mean, scale = mean_and_scale(X)
    np.testing.assert_allclose(((X - mean) / scale).std(axis=0, ddof=1), [0, 1])


def test_the_robust_scale_ignores_a_gross_value_among_ties():
    assert median_and_scale(np.array([0, 0, 0, 0, 0, 1, 1e12])) == (0, pytest.approx(1.4826, 1e-4))


def test_only_the_outermost_loop_shows_a_bar(monkeypatch, capsys):
    monkeypatch.setenv("FSLIB_PROGRESS", "1")
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    totals = parallel_map(lambda n: sum(progress.progress(range(n), "inner")), [3, 4], 2, "outer")
    bars = capsys.readouterr().err
    assert totals == [3, 6]
    assert "outer" in bars
    assert "inner" not in bars


def test_formulas_are_exported_as_text_and_numbers_as_numbers():
    table = pd.DataFrame({"=1+1": ["@a", "-5", " +b"], "value": [-1.5, 1 / 3, 2]})
    back = pd.read_csv(io.StringIO(csv_text(table)))
    assert back.to_dict("list") == {"'=1+1": ["'@a", "-5", "' +b"], "value": [-1.5, 1 / 3, 2]}


@pytest.mark.parametrize("size", [1, 2, 3, 10, 1001, 1002])
def test_median_is_numpys(size):
    values = np.random.default_rng(size).normal(size=size).round(2)
    assert median(values) == np.median(values)


def test_a_frame_of_numbers_is_checked_as_scikit_learn_does():
    frame = pd.DataFrame({"a": [1, 2], "b": [True, False], "c": np.float32([0.5, 3])})
    model = BaseEstimator()
    assert training_inputs(model, frame).tolist() == [[1, 1, 0.5], [2, 0, 3]]
    with pytest.raises(ValueError, match="same order"):
        training_inputs(model, frame[["c", "b", "a"]], reset=False)
    with pytest.warns(UserWarning, match="valid feature names"):
        training_inputs(model, np.ones((2, 3)), reset=False)
    training_inputs(model, np.ones((2, 4)))
    assert vars(model) == {"n_features_in_": 4}


def test_fresh_and_cached_kernels_agree_to_the_last_bit(tmp_path):
    code = (
        "import numpy, fslib; X = numpy.random.default_rng(0).normal(size=(300, 40));"
        "print(fslib.NCARegressor().fit(X, X[:, 0] ** 2).feature_weights_.tolist())"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh = subprocess.check_output([sys.executable, "-c", code], env=environment)
    assert list(tmp_path.rglob("*.nbc"))
    assert subprocess.check_output([sys.executable, "-c", code], env=environment) == fresh


@pytest.mark.parametrize("n_codes", [1, 60])
def test_a_code_is_far_however_common_and_a_rare_flag_is_not(n_codes):
    x = np.r_[np.full(n_codes, 999), np.random.default_rng(0).random(200 - n_codes)]
    far = is_far(np.c_[x, np.arange(200) == 7, np.where(x == 999, np.nan, x)])
    assert far.sum(axis=0).tolist() == [n_codes, 0, 0]


@pytest.mark.parametrize("step", [0.1, 1, 50])
def test_the_rounding_step_survives_a_few_wrong_values(step):
    exact = np.random.default_rng(0).normal(0, 2, 300)
    assert rounding_step(step * np.r_[exact.round(), exact[:30]]) == pytest.approx(step)
    assert rounding_step(step * exact) == 0
    slipped = np.repeat([0.2, 0.3, 0.4, 20, 30, 40], 3)  # these recur too
    ratings = np.repeat([1, 2, 3, 4, 5], [10, 100, 500, 300, 10])
    assert rounding_step(step * np.r_[ratings, slipped]) == pytest.approx(step)


@with_parameters
class Declared(BaseEstimator):
    steps: int | None = whole(3, high=9)
    share: float = number(0.5, high=1, above=True)
    flag: bool = one_of(False)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("steps", None, 10), ("share", 1, None), ("share", 0.1, 0), ("flag", np.True_, 1)],
)
def test_declared_values_are_checked_when_a_fit_starts(name, good, bad):
    training_inputs(Declared(**{name: good}), np.eye(2))
    model = Declared(**{name: bad})
    with pytest.raises(ValueError, match=f"{name} must be .*; got {bad}"):
        training_inputs(model, np.eye(2))
