"""One contract, for every estimator that fslib exports."""

import inspect
import re
import sys
import warnings

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

import fslib
from fslib.core import folds
from fslib.core.parameters import entries, sections

EXPORTS = [getattr(fslib, name) for name in fslib.__all__]
CLASSES = [kind for kind in EXPORTS if inspect.isclass(kind) and not issubclass(kind, Exception)]
ESTIMATORS = [kind for kind in CLASSES if issubclass(kind, BaseEstimator)]
QUICK = {"n_iter": 20, "n_draws": 20, "n_chains": 2, "width": 2}
N = 60
GROUPS = np.random.default_rng(1).permutation(np.arange(N) // 4)

pytestmark = pytest.mark.filterwarnings("ignore")


def parameters(kind):
    return inspect.signature(kind).parameters


def every(condition=lambda kind: True, among=ESTIMATORS):
    return pytest.mark.parametrize("kind", [kind for kind in among if condition(kind)])


def having(name):
    return every(lambda kind: name in parameters(kind))


def make(kind, **settings):
    quick = {name: value for name, value in QUICK.items() if name in parameters(kind)}
    if "cv" in settings and "selection" in parameters(kind):  # one that cross-validates
        quick["selection"] = "lasso"
    return kind(**quick | settings)


def data(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(N, 6)), columns=list("abcdef"))
    y = (X["a"] + 0.5 * X["a"] ** 2 + rng.normal(size=N)).to_numpy()
    X = X if get_tags(kind()).input_tags.two_d_array else X[["a"]]
    return X, y > np.median(y) if is_classifier(kind()) else y


def output(model, X):
    methods = ("predict_proba", "predict", "transform")
    return np.asarray(next(getattr(model, name) for name in methods if hasattr(model, name))(X))


def fitted(model):
    return {name for name in vars(model) if name.endswith("_") and not name.startswith("_")}


@having("cv")
def test_cv_is_a_number_a_splitter_or_a_list(kind):
    X, y = data(kind)
    by_splitter = make(kind, cv=GroupKFold(3)).fit(X, y, groups=GROUPS)
    by_list = make(kind, cv=list(GroupKFold(3).split(X, y, GROUPS))).fit(X, y, groups=GROUPS)
    np.testing.assert_array_equal(output(by_splitter, X), output(by_list, X))
    with pytest.raises(ValueError, match="cv splits a group"):
        make(kind, cv=KFold(3)).fit(X, y, groups=GROUPS)
    with pytest.raises(ValueError, match="cv must be"):
        make(kind, cv=1).fit(X, y)


@having("cv")
def test_the_one_dealer_keeps_groups_whole(kind, monkeypatch):
    dealt = []

    def spy(*arguments, **options):
        dealt.extend(splits := original(*arguments, **options))
        return splits

    original, model = folds.make_splits, make(kind, cv=np.int64(3))
    for name, module in list(sys.modules.items()):
        if name.startswith("fslib.") and vars(module).get("make_splits") is original:
            monkeypatch.setattr(module, "make_splits", spy)
    model.fit(*data(kind), groups=GROUPS)
    assert dealt
    assert not any(set(GROUPS[train]) & set(GROUPS[held]) for train, held in dealt)


@having("cv")
def test_groups_are_routed_without_being_asked_for(kind):
    X, y = data(kind)
    model = make(kind, cv=GroupKFold(3))  # which fails without them
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(model).fit(X, y, groups=GROUPS)
    np.testing.assert_array_equal(
        output(routed, X), output(clone(model).fit(X, y, groups=GROUPS), X)
    )


def test_kennard_stone_keeps_groups_whole_under_routing():
    X, y = data(fslib.PLSCV)
    with config_context(enable_metadata_routing=True):
        options = {"cv": fslib.KennardStone(), "params": {"groups": GROUPS}}
        rows = cross_validate(fslib.PLSCV(), X, y, return_indices=True, **options)["indices"]
    assert not set(GROUPS[rows["train"][0]]) & set(GROUPS[rows["test"][0]])


@having("random_state")
def test_every_kind_of_seed(kind):
    X, y = data(kind)
    draws = {"solver": "sgd"} if "batch_size" in parameters(kind) else {}

    def result(seed):
        return output(make(kind, random_state=seed, **draws).fit(X, y), X)

    assert parameters(kind)["random_state"].default == 0
    np.testing.assert_array_equal(result(1), result(np.int64(1)))
    for generator in (np.random.RandomState, np.random.default_rng):
        np.testing.assert_array_equal(result(generator(1)), result(generator(1)))
    assert np.isfinite(result(None)).all()
    with pytest.raises(ValueError, match="random_state must be"):
        result("1")


@every()
def test_flags_take_numpy_booleans_and_no_text(kind):
    X, y = data(kind)
    for name, parameter in parameters(kind).items():
        if isinstance(parameter.default, bool) or name == "standardize":
            plain, numpy = (make(kind, **{name: flag}).fit(X, y) for flag in (True, np.True_))
            np.testing.assert_array_equal(output(plain, X), output(numpy, X))
            with pytest.raises(ValueError, match=f"{name} must be"):
                make(kind, **{name: "no"}).fit(X, y)


@every()
def test_a_refit_forgets_the_last_fit(kind):
    X, y = data(kind)
    model = make(kind).fit(X, y)
    model.stale_ = True
    assert fitted(model.fit(X.to_numpy(), y)) == fitted(make(kind).fit(X.to_numpy(), y))


@every(lambda kind: hasattr(kind, "predict") and kind is not fslib.WaveletShrinkage)
def test_a_row_without_weight_is_left_out(kind):
    """Wavelet shrinkage is the one predictor that minimises no sum over rows."""
    X, y = data(kind)
    kept = np.arange(N) % 6 > 0
    spoilt = np.where(kept, y, ~y if y.dtype == bool else 50.0)
    weighted = make(kind).fit(X, spoilt, sample_weight=1.0 * kept)
    np.testing.assert_allclose(
        output(weighted, X), output(make(kind).fit(X[kept], y[kept]), X), atol=1e-6
    )


@pytest.mark.parametrize(
    "model",
    [
        fslib.ELM(5, standardize=False),
        fslib.RegularizedELM(9, C=9.0, standardize=False),
        fslib.ORELM(9, C=9.0, standardize=False),
        fslib.AdditiveRegressor(1),
        fslib.AdditiveClassifier(1),
        fslib.AdditiveRegressor(1, selection="lasso", alphas=0.1),
        fslib.AdditiveClassifier(1, selection="group_lasso", alphas=0.02),
        fslib.AdditiveClassifier(1, selection="backward"),
        fslib.AdditiveClassifier(1, selection="forward"),
        fslib.PLSCV(1, standardize=True),
        fslib.MARS(max_terms=1),
        fslib.SmoothingSpline(alpha=1.0),
        fslib.LogisticSmoothingSpline(alpha=1.0),
        fslib.ThinPlateSpline(alpha=0.1, standardize=False),
    ],
    ids=repr,
)
def test_a_weight_of_two_counts_the_loss_twice(model):
    X, y = data(type(model))
    counts = np.random.default_rng(0).integers(1, 4, N)
    rows = np.repeat(np.arange(N), counts)
    weighted, repeated = (
        clone(model).fit(X, y, sample_weight=counts),
        clone(model).fit(X.iloc[rows], y[rows]),
    )
    np.testing.assert_allclose(output(weighted, X), output(repeated, X), atol=1e-5)


@every()
@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_dates_are_refused_by_name(kind, container):
    X, y = data(kind)
    days = np.datetime64("2020-01-01", "us") + np.arange(N) * np.timedelta64(1, "D")
    dated = container({name: X[name].to_numpy() for name in X} | {"a": days})
    with pytest.raises(ValueError, match="'a' holds dates"):
        make(kind).fit(dated, y)
    with pytest.raises(ValueError, match="'a' holds dates"):
        model = make(kind).fit(X, y)
        output(model, dated) if hasattr(model, "predict") else model.fit(dated)
    with pytest.raises(ValueError, match="'x0' holds dates"):
        make(kind).fit(np.tile(days[:, None], X.shape[1]), y)


@every()
def test_text_and_categories_are_treated_alike(kind):
    X, y = data(kind)
    labels = np.digitize(X["a"], [-0.5, 0.5])
    columns = {name: X[name].to_numpy() for name in X}
    tables = [X.assign(a=column) for column in (labels.astype(str), pd.Categorical(labels))]
    tables.append(pl.DataFrame(columns | {"a": labels.astype(str)}))
    if not hasattr(make(kind).fit(X, y), "categories_"):
        for table in tables:
            with pytest.raises(ValueError, match="'a' holds text or categories"):
                make(kind).fit(table, y)
        return
    fits = [(make(kind).fit(table, y), table) for table in tables]
    # A mere selector hands back the user's own values, which differ in type.
    first, *others = (
        output(*fit) if hasattr(kind, "predict") else fit[0].get_support() for fit in fits
    )
    for other in others:
        np.testing.assert_array_equal(first, other)


@every(lambda kind: hasattr(kind, "transform"))
def test_polars_output(kind):
    X, y = data(kind)
    if getattr(kind, "_takes_categories", False):
        X["f"] = pd.Categorical(np.where(X["a"] > 0, "u", "v"))
    table = pl.DataFrame({name: X[name].to_numpy() for name in X})
    with config_context(transform_output="polars"):
        model = make(kind).fit(X, y)
        assert model.transform(table).columns == list(model.get_feature_names_out())


@having("n_jobs")
def test_jobs_may_be_processes(kind):
    X, y = data(kind)
    split = {"n_partitions": 2} if "n_partitions" in parameters(kind) else {}
    alone = make(kind, **split).fit(X, y)
    with joblib.parallel_config(backend="multiprocessing"):
        shared = make(kind, n_jobs=2, **split).fit(X, y)
    np.testing.assert_array_equal(output(alone, X), output(shared, X))


def test_a_whole_number_target_is_not_taken_for_classes():
    X, y = load_diabetes(return_X_y=True)
    assert "rand" not in make_pipeline(fslib.PCALAP(), Ridge()).fit(X, y)[0].sweep_
    assert "rand" in fslib.PCALAP().fit(X, y // 120).sweep_


@every(among=CLASSES)
def test_shift_tab_is_the_manual(kind):
    found = sections(kind.__doc__)
    assert {"See Also", "References", "Examples"} <= set(found)
    described = entries(found.get("Parameters", ""))
    assert list(described) == list(parameters(kind))
    attributes = entries(found.get("Attributes", ""))
    if kind in ESTIMATORS:
        with warnings.catch_warnings(action="ignore"):
            model = make(kind).fit(*data(kind))
        properties = {name for name in dir(kind) if re.fullmatch(r"[a-z]\w*_", name)}
        assert fitted(model) | properties <= set(attributes)
    for name, entry in (described | attributes).items():
        words = entry.partition("\n")[2].split()
        assert len(words) >= 3 and words[:2] not in (["As", "in"], ["As", "for"]), name
    methods = [getattr(kind, name) for name in ("fit", "predict") if hasattr(kind, name)]
    assert max(len(str(inspect.signature(each))) for each in [kind, *methods]) < 400
    if has_fit_parameter(kind, "groups"):
        assert "groups" in kind.fit.__doc__


@every(lambda kind: has_fit_parameter(kind, "groups"))
def test_groups_cannot_be_passed_by_position(kind):
    """The additive models alone take a third argument, and it is scikit-learn's: the weights."""
    weights = [np.ones(N)] if kind.__name__.startswith("Additive") else []
    with pytest.raises(TypeError, match="positional"):
        make(kind).fit(*data(kind), *weights, GROUPS)


@every(lambda kind: hasattr(kind, "predict_interval"))
def test_intervals_have_one_shape_and_one_default_level(kind):
    X, y = data(kind)
    model = make(kind).fit(X, y)
    wide, narrow = model.predict_interval(X), model.predict_interval(X, level=0.5)
    assert wide.shape == (N, 2) and (np.diff(narrow) < np.diff(wide)).all()
    np.testing.assert_array_equal(wide, model.predict_interval(X, level=0.95))


@every(lambda kind: getattr(kind, "_takes_categories", False))
def test_a_word_among_numbers_is_refused_by_name(kind):
    X, y = data(kind)
    with pytest.raises(ValueError, match=r"'a' looks like numbers.*'n\.d\.'"):
        make(kind).fit(X.assign(a=X["a"].astype(str).mask(X.index == 3, "n.d.")), y)


@every(lambda kind: getattr(kind, "_takes_categories", False) and hasattr(kind, "predict"))
@pytest.mark.parametrize("other", [int, float])
def test_a_code_is_the_same_level_as_text_or_as_a_number(kind, other):
    X, y = data(kind)
    codes = np.digitize(X["a"], [-0.5, 0.5])
    model = make(kind).fit(as_text := X.assign(a=codes.astype(str)), y)
    as_numbers = X.assign(a=codes.astype(other))
    np.testing.assert_array_equal(output(model, as_numbers), output(model, as_text))
