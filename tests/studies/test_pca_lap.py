from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator

from fslib.data import load
from fslib.laplacian import PCALAP, SPEC, LaplacianScore, MaxVariance
from fslib.studies.pca_lap import claims, protocol
from fslib.studies.pca_lap.protocol import RIVALS, SCALINGS, TITLES, Study

PUBLISHED = {"standardize": False, "merge_repeats": False}
LAPLACIAN = LaplacianScore(**PUBLISHED)
RANKERS = dict(
    zip(RIVALS, [MaxVariance(), LAPLACIAN, SPEC(self_loops=True, **PUBLISHED)], strict=True)
)
PRINTED = [f"{name}_{size}_eps" for name in ("error", "rand", "f") for size in ("small", "large")]
COPIES = pd.DataFrame(1, RIVALS, ["best column", "second best"])


def made_up(name="madelon", n=120):
    """Two classes, in the second principal component, which pass for a published set."""
    random, y = np.random.default_rng(0), np.arange(n) % 2
    X = random.normal(size=(n, 10)) * 0.1
    X[:, :6] += 3 * random.normal(size=(n, 1))
    X[:, 6:] += 4 * y[:, None]
    study = Study(name, X, y)
    study.is_published = True
    return study


def thresholds(study, n_splits=8, ranker=LAPLACIAN, linkage="complete"):
    return protocol.best(protocol.over_thresholds(study, ranker, linkage, n_splits, 4))


def methods(study, n_splits=3):
    return protocol.over_methods(study, RANKERS, 1e-3, "complete", n_splits, 4, 1000, 12)


def verdicts(table, studies=(), copies=COPIES):
    judged = claims.of_the_thesis({study.name: study for study in studies}, table, copies)
    return {claim.id: claim.verdict for claim in judged}


def checks(table, isolet=None, results=None):
    judged = claims.our_checks(table, isolet, table if results is None else results)
    return {claim.id: claim.verdict for claim in judged}


@pytest.fixture(scope="module")
def table():
    return thresholds(made_up())


def test_the_published_table_is_copied_right(reference):
    published = reference("laplacian")["published"]["thesis_table_3_3"]
    expected = [published[name] for name in ("epsilon", "rand", "class_error", "n_features")]
    assert_allclose(claims.TABLE_3_3.reset_index().T, expected, rtol=0)


def test_the_protocol_is_the_estimator():
    X, y, _ = load("concrete")
    X = X.iloc[::5] + np.random.default_rng(0).normal(size=(206, 8)) * X.std().to_numpy() / 3
    study = Study("concrete", X, y.iloc[::5] > 35)
    curves = protocol.over_thresholds(study, LAPLACIAN, "ward", 2, 4)
    ours = curves.query("method == 'PCA-LAP' and scaling == 'standardised' and split == 1")
    model = PCALAP(eps=0.01, train_fraction=0.75, linkage="ward")
    model.set_params(random_state=np.random.RandomState([4, 1])).fit(study.X, study.y)
    assert_allclose(ours.query("eps == 0.01")["class_error"], model.sweep_["class_error"])
    assert protocol.best(ours).query("eps == 0.01")["f"].item() == model.n_selected_


def test_a_clustering_that_only_splits_off_one_row_fails_the_table(monkeypatch):
    def broken(X, n_clusters, counts, linkage):
        return np.tile(np.arange(len(X)) == 0, (len(counts), 1)).astype(int)

    monkeypatch.setattr(protocol, "cluster_sweep", broken)
    found = verdicts(thresholds(made_up(n=600)))
    assert {found[name] for name in [*PRINTED, "large_eps_is_worse"]} == {"not reproduced"}


@pytest.mark.parametrize(("control", "verdict"), [(0, "undecided"), (1, "reproduced")])
def test_a_match_counts_only_if_the_control_misses(table, control, verdict):
    matching = table.drop(columns=list(claims.TABLE_3_3)).join(claims.TABLE_3_3, on="eps")
    matching.loc[matching["method"] == "PCA order", list(claims.TABLE_3_3)] *= 1 + 3 * control
    found = verdicts(matching)
    assert {found[name] for name in PRINTED} == {verdict}
    assert found["same_for_small_eps"] == found["large_eps_is_worse"] == "reproduced"
    matching.loc[matching["scaling"] == "unscaled", "f"] = 1
    assert verdicts(matching)["f_small_eps"] == "undecided"


def test_a_rule_for_components_that_cuts_off_the_classes_makes_eps_matter(table):
    study = made_up()
    study.q = lambda scaling, eps: 1 if eps == 1e-3 else 3
    broken = thresholds(study)
    assert verdicts(broken)["same_for_small_eps"] == "not reproduced"
    assert checks(table, broken.assign(data="ISOLET1"))["isolet_thresholds"] == "not reproduced"
    assert checks(table, table.assign(data="ISOLET1"))["isolet_thresholds"] == "reproduced"


def test_a_best_f_that_is_pure_luck_does_not_carry_over(table):
    study = made_up()
    study.X = np.random.default_rng(1).normal(size=(120, 30))
    study.q = lambda scaling, eps: 30
    assert checks(thresholds(study, 20))["error_on_fresh_rows"] == "not reproduced"
    assert checks(table)["error_on_fresh_rows"] == "reproduced"


def test_components_of_noise_lose_every_comparison(table):
    study, noise = made_up(), np.random.default_rng(1).normal(size=(120, 10))
    study.X = study.X[:, 6:]
    fake = SimpleNamespace(scores=lambda q: noise, eigenvalues=np.arange(10.0, 0, -1))
    study.pca = dict.fromkeys(SCALINGS, fake)
    curves = methods(study, 40)
    results = protocol.best(
        pd.concat([curves.assign(data=t) for t in TITLES.values()], ignore_index=True)
    )
    names = [
        "beats_baselines",
        "beats_baselines_unscaled",
        "laplacian_step_helps",
        "fewer_features",
    ]
    assert {checks(table, None, results)[name] for name in names} == {"not reproduced"}
    results.loc[results["method"] == "PCA-LAP", ["class_error", "f"]] = 0, 1
    results.loc[results["method"] != "PCA-LAP", ["class_error", "f"]] = 0.1, 9
    assert {checks(table, None, results)[name] for name in names} == {"reproduced"}


def with_spectrum(name, eigenvalues):
    study = made_up(name)
    study.pca = dict.fromkeys(SCALINGS, SimpleNamespace(eigenvalues=eigenvalues))
    return study


def test_a_pca_with_evenly_falling_variances_fails_the_scree_claims(table):
    even = np.arange(500.0, 0, -1)
    found = verdicts(table, [with_spectrum(name, even) for name in ("madelon", "isolet")])
    names = ["madelon_scree", "madelon_drop", "worded_rule", "isolet_scree", "isolet_tail"]
    assert {found[name] for name in names} == {"not reproduced"}


def test_spectra_as_the_thesis_describes_them_pass(table):
    def bent_at(k, height):
        return np.r_[np.linspace(height, 1, k), np.linspace(0.99, 0.9, 480 - k), np.full(20, 0.01)]

    found = verdicts(
        table, [with_spectrum("madelon", bent_at(6, 9)), with_spectrum("isolet", bent_at(75, 200))]
    )
    assert {found[n] for n in ("madelon_scree", "madelon_drop", "isolet_scree", "isolet_tail")} == {
        "reproduced"
    }
    steep = with_spectrum("madelon", np.r_[np.arange(40, 0, -1.0), np.full(460, 1e-3)])
    assert verdicts(table, [steep])["worded_rule"] == "reproduced"


class AvoidsCopies(BaseEstimator):
    def fit(self, X):
        self.ranking_ = np.arange(X.shape[1]) + 1
        return self


def test_a_ranker_that_avoids_copies_is_not_blind_to_them(table):
    for rankers, verdict in (
        (RANKERS, "reproduced"),
        (dict.fromkeys(RIVALS, AvoidsCopies()), "not reproduced"),
    ):
        copies = claims.best_two_with_copies(made_up(), rankers)
        assert verdicts(table, copies=copies)["scored_separately"] == verdict


@pytest.mark.parametrize("change", [{"linkage": "ward"}, {"ranker": LaplacianScore(n_neighbors=9)}])
def test_other_settings_are_not_judged(change):
    other = thresholds(made_up(), 2, **change)
    assert {verdicts(other)[name] for name in PRINTED} == set(checks(other).values()) == {"not run"}


def test_edited_or_other_data_are_not_judged():
    X, y, _ = load("zoo")
    zoo = Study("zoo", X, y)
    assert zoo.is_published and not Study("zoo", X[1:], y[1:]).is_published
    edited = made_up()
    edited.is_published = False
    for study in (zoo, edited):
        results = thresholds(study, 2)
        judged = claims.of_the_thesis({study.name: study}, results, COPIES)
        assert {claim.verdict for claim in judged[1:]} == {"not run"}
        assert "0.374" not in claims.findings(judged, results)
        assert "thesis f" not in claims.beside_published(results)


@pytest.mark.downloads("madelon")
def test_the_rule_as_worded_keeps_too_few_components_of_madelon():
    counts = protocol.component_counts(Study("madelon", *load("madelon")[:2]))
    assert counts.to_numpy().tolist() == [
        [500, 132, 11, 6, 5, 1],
        [499, 485, 485, 485, 4, 1],
        [485, 134, 19, 6, 6, 5],
        [498, 475, 323, 5, 5, 4],
        [500, 500, 500, 171, 42, 6],
        [499, 499, 498, 475, 323, 5],
    ]
