"""AutoPLS and its classifier, against scikit-learn, chemotools and known mixtures."""

import numpy as np
import pytest
from chemotools.scatter import MultiplicativeScatterCorrection, StandardNormalVariate
from numpy.testing import assert_allclose
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

from fslib import CARS, PLSCV, AutoPLS, AutoPLSClassifier
from fslib.auto.calibration.pretreatment import Pretreatment, interpolated, long_gaps
from fslib.auto.calibration.search import Search, smoothed
from fslib.data import load_corn

AXIS = np.arange(80.0)


def band(centre, width=4.0):
    return np.exp(-0.5 * ((AXIS - centre) / width) ** 2)


def mixtures(n, seed=0):
    """Four bands under scatter and a sloping baseline, and the first one's share with noise."""
    random = np.random.default_rng(seed)
    amounts = random.dirichlet([4, 4, 4, 4], n)
    X = amounts @ np.array([band(centre) for centre in (30, 36, 50, 62)]) + 4 * band(10)
    X = X * random.uniform(0.6, 1.4, (n, 1)) + random.normal(0, 0.2, (n, 2)) @ [AXIS**0, AXIS / 80]
    return X + random.normal(0, 1e-3, X.shape), 100 * amounts[:, 0] + random.normal(0, 0.3, n)


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


@parametrize_with_checks([AutoPLS(), AutoPLSClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_rows", [30, 120, 900], ids=["wide", "tall", "compressed"])
def test_every_region_has_the_error_of_scikit_learns_pls(n_rows):
    (X, y), cv = mixtures(n_rows), KFold(4)
    models = AutoPLS([], max_components=4, cv=cv).fit(X, y).models_.set_index("region")
    for region, columns in {"all channels": X, "channels 20 to 39": X[:, 20:40]}.items():
        errors = [
            rmse(cross_val_predict(PLSRegression(a, scale=False), columns, y, cv=cv) - y)
            for a in range(1, 5)
        ]
        assert models.loc[region, "RMSECV"] == pytest.approx(min(errors), rel=1e-6)


def test_each_fold_is_reweighted_by_its_own_coefficients():
    X, y = mixtures(40)
    splits, errors = list(KFold(4).split(X)), []
    models = Search(X, y[:, None], np.ones(40), splits, 3).blend([Pretreatment()])[0]
    for train, held in splits:
        full = PLSRegression(models[0].components, scale=False).fit(X[train], y[train])
        Z = X * np.sqrt(smoothed((full.coef_ * X.std(axis=0)) ** 2))
        reweighted = PLSRegression(models[-3].components, scale=False).fit(Z[train], y[train])
        errors += list(reweighted.predict(Z[held]))
    assert models[-3].error == pytest.approx(rmse(errors - y))


def test_fixed_steps_and_channels_give_a_plain_pls_model():
    (X, y), kept = mixtures(50), [25, 30, 31, 37, 50, 60]
    model = AutoPLS(["snv", "first_derivative"], window=9, channels=kept).fit(X, y)
    Z = savgol_filter(StandardNormalVariate().fit_transform(X), 9, 2, 1)[:, kept]
    best = model.models_.iloc[0]
    plain = PLSRegression(best["components"], scale="autoscaled" in best["region"]).fit(Z, y)
    assert_allclose(model.predict(X), plain.predict(Z))
    assert np.flatnonzero(model.importances_).tolist() == kept


def test_msc_is_that_of_chemotools():
    X, new = mixtures(20)[0], mixtures(5, 1)[0]
    expected = MultiplicativeScatterCorrection().fit(X).transform(new)
    assert_allclose(Pretreatment(("msc",)).fitted(X).transform(new), expected, atol=1e-10)


def test_the_blend_beats_plain_pls_on_corn():
    X, y = (part.to_numpy() for part in load_corn("oil")[:2])
    test = np.arange(80) % 4 == 0
    ours, plain = (
        rmse(model.fit(X[~test], y[~test]).predict(X[test]) - y[test])
        for model in (AutoPLS(), PLSCV())
    )
    assert ours < 2 / 3 * plain


def test_intervals_cover_and_sound_spectra_pass():
    covered, alarms = [], []
    for seed in range(5):
        model, (X, y) = AutoPLS().fit(*mixtures(80, seed)), mixtures(400, 10 + seed)
        lower, upper = model.predict_interval(X).T
        covered.append(np.mean((lower < y) & (y < upper)))
        alarms.append(model.is_outside(X).mean())
        assert (np.diff(model.predict_interval(X, 0.5))[:, 0] < 0.4 * (upper - lower)).all()
    assert 0.92 <= np.mean(covered) <= 0.985
    assert np.mean(alarms) <= 0.04


def test_intervals_hold_for_channels_that_the_same_samples_chose():
    noise = np.random.default_rng(1).normal(size=(540, 301))
    X, y = noise[:, 1:], noise[:, 0]
    model = AutoPLS([], channels=CARS().fit(X[:40], y[:40]).get_support()).fit(X[:40], y[:40])
    lower, upper = model.predict_interval(X[40:]).T
    assert model.rmsecv_.min() < 0.5
    assert np.mean((lower < y[40:]) & (y[40:] < upper)) > 0.88


def test_an_interval_widens_with_what_is_new_in_a_spectrum():
    model, new = AutoPLS().fit(*mixtures(80)), mixtures(1, 1)[0]
    tainted = new + np.outer([0, 0.05, 0.1], band(33, 1.5))
    widths = np.diff(model.predict_interval(tainted))[:, 0]
    assert widths[1] > 1.5 * widths[0] and widths[2] > 1.5 * widths[1]


@pytest.mark.parametrize("steps", [(), ("first_derivative",), ("second_derivative",), ("snv",)])
def test_a_pretreatment_knows_which_channels_it_reads(steps):
    pretreatment, used = Pretreatment(steps, 7, (40, 45)), np.isin(AXIS, [1, 20, 38, 42, 79])
    X = mixtures(1)[0]
    moved = pretreatment.transform(X + np.eye(80)) - pretreatment.transform(X)
    matters = np.abs(moved[:, used]).max(axis=1) > 1e-12
    spare = pretreatment.inputs(used).astype(int) - matters
    assert (
        spare.min() == 0 and spare.sum() <= 2 * used.sum()
    )  # a filter's weight may happen to be 0


@pytest.mark.parametrize("kind", [AutoPLS, AutoPLSClassifier])
def test_spoilt_spectra_are_outside(kind):
    (X, y), new = mixtures(80), mixtures(1, 1)[0][0]
    model = kind().fit(X, y if kind is AutoPLS else y > 25)
    spoilt = [new[::-1], np.roll(new, 2), new + 0.2 * band(33, 1.5), np.full(80, 0.1)]
    assert model.is_outside([new, *spoilt]).tolist() == [False, True, True, True, True]


def test_the_distances_are_those_of_a_pca():
    (X, y), new = mixtures(60), mixtures(9, 1)[0]
    domain = AutoPLS([]).fit(X, y).equation_.domain
    pca, Z = PCA(len(domain.variances)).fit(X * domain.emphasis), new * domain.emphasis
    scores = pca.transform(Z)
    expected = scores**2 / pca.explained_variance_, (Z - pca.inverse_transform(scores)) ** 2
    assert_allclose(domain.distances(new).T, [part.sum(axis=1) for part in expected], rtol=1e-4)


def test_a_small_set_spreads_its_weight():
    few, many = (AutoPLS().fit(*mixtures(n)).models_ for n in (20, 150))
    for models, power in ((few, 2), (many, 15)):
        used = models[models["weight"] > 0]
        merit = used["RMSECV"] ** -power
        assert_allclose(used["weight"], merit / merit.sum())
        assert used["pretreatment"].nunique() <= 3 < len(used)


def test_undeclared_replicates_count_as_one_sample():
    X, y = mixtures(25)
    scans = X.repeat(3, axis=0) + np.random.default_rng(0).normal(0, 1e-3, (75, 80))
    assert AutoPLS().fit(scans, y.repeat(3)).equation_.n_samples == 25


def test_four_harvests_are_not_four_samples():
    (X, y), new = mixtures(60), mixtures(50, 1)[0]
    models = (AutoPLS([]).fit(X, y, groups=groups) for groups in (np.arange(60) % 4, None))
    by_year, plain = (np.diff(model.predict_interval(new)).mean() for model in models)
    assert by_year == pytest.approx(plain, rel=0.25)


def test_units_do_not_matter():
    X, y = mixtures(50)
    scaled = AutoPLS().fit(1e6 * X, 1e-6 * y + 1).predict(1e6 * X)
    assert_allclose(1e6 * (scaled - 1), AutoPLS().fit(X, y).predict(X), atol=1e-4)


def test_a_class_between_two_others_is_found_with_honest_probabilities():
    (X, y), (new, truth) = mixtures(150), mixtures(600, 1)
    model = AutoPLSClassifier().fit(X, np.digitize(y, [19, 29]))
    right = model.predict(new) == np.digitize(truth, [19, 29])
    assert right[(truth > 19) & (truth < 29)].mean() > 0.8
    assert model.predict_proba(new).max(axis=1).mean() == pytest.approx(right.mean(), abs=0.1)


def test_classes_that_are_noise_get_no_confidence():
    X = np.random.default_rng(0).normal(size=(160, 200))
    model = AutoPLSClassifier().fit(X[:60], np.arange(60) % 2)
    assert model.predict_proba(X[60:]).max(axis=1).mean() < 0.7


def test_gaps_follow_the_axis_and_long_ones_are_told_apart():
    X = np.tile(AXIS**2, (3, 1))
    X[0, 5:8] = X[1, 20:24] = X[1, 30] = X[2] = np.nan
    assert_allclose(interpolated(X, AXIS**2)[:2], [AXIS**2] * 2)
    assert long_gaps(X).sum(axis=1).tolist() == [0, 4, 80]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"preprocess": ["smooth"]}, "each step of preprocess must be one of"),
        ({"preprocess": ["first_derivative"], "window": 8}, "window must be odd"),
        ({"channels": [80]}, "positions from 0 to 79"),
        ({"channels": np.zeros(80, dtype=bool)}, "at least one"),
    ],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(ValueError, match=words):
        AutoPLS(**settings).fit(*mixtures(20))
