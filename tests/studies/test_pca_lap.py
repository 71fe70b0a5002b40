from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fslib.data import load
from fslib.laplacian import PCALAP, SPEC, LaplacianScore, MaxVariance
from fslib.studies.pca_lap import claims, protocol
from fslib.studies.pca_lap.protocol import RIVALS, SCALINGS, TITLES, Study
from fslib.workbook.catalog import find
from fslib.workbook.kernel import execute
from fslib.workbook.results import failure

PUBLISHED = {"standardize": False, "merge_repeats": False}
LAPLACIAN = LaplacianScore(**PUBLISHED)


def verdicts(judged):
    return {claim.id: claim.verdict for claim in judged}


def test_the_published_table_is_copied_right_and_its_rand_follows_from_its_errors(reference):
    published = reference("laplacian")["published"]["thesis_table_3_3"]
    expected = [published[name] for name in ("epsilon", "class_error", "n_features")]
    assert_allclose(claims.TABLE_3_3.reset_index().T, expected, rtol=0)
    n = 1238
    misplaced = (n * claims.TABLE_3_3["class_error"]).round()
    assert_allclose(1 - 2 * misplaced * (n - misplaced) / (n * (n - 1)), published["rand"], 0, 1e-7)


def test_the_protocol_is_the_estimator():
    X, y, _ = load("concrete")
    X = X.iloc[::5] + np.random.default_rng(0).normal(size=(206, 8)) * X.std().to_numpy() / 3
    study = Study("concrete", X, y.iloc[::5] > 35)
    curves = protocol.over_thresholds(study, LAPLACIAN, "ward", 2, 4)
    ours = curves.query("scaling == 'standardised' and split == 1")
    model = PCALAP(eps=0.01, train_fraction=0.75, linkage="ward")
    model.set_params(random_state=np.random.RandomState([4, 1])).fit(study.X, study.y)
    assert_allclose(ours.query("eps == 0.01")["class_error"], model.sweep_["class_error"])
    assert protocol.best(ours).query("eps == 0.01")["f"].item() == model.n_selected_


def table_verdicts(f=(1, 1), error=(0, 0), fall=(30, 1)):
    """For runs that scatter round Table 3.3, with each scaling's f scaled and its error raised."""
    random, printed = np.random.default_rng(0), claims.TABLE_3_3.reset_index()
    runs = pd.concat(
        printed.assign(
            scaling=scaling,
            split=split,
            f=printed["f"] * factor * random.uniform(0.8, 1.2),
            class_error=printed["class_error"] + rise + random.normal(0, 0.01),
        )
        for scaling, factor, rise in zip(SCALINGS, f, error, strict=True)
        for split in range(20)
    )
    facts = pd.DataFrame({"fall near 480": fall}, SCALINGS)
    return verdicts([claims.of_the_table(runs), claims.of_the_scalings(runs, facts)])


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({}, "reproduced"),
        ({"f": (0.2, 1)}, "partly"),
        ({"error": (0.1, 0)}, "partly"),
        ({"error": (0.1, -0.1)}, "not reproduced"),
    ],
)
def test_the_table_must_be_ordinary_under_both_scalings(change, verdict):
    assert table_verdicts(**change)["table_3_3"] == verdict


@pytest.mark.parametrize(
    ("f", "fall", "verdict"),
    [
        ((0.2, 1), (30, 1), "reproduced"),
        ((1, 0.2), (30, 1), "not reproduced"),
        ((0.2, 1), (30, 30), "not reproduced"),
    ],
)
def test_two_scalings_need_the_figure_and_the_table_to_differ(f, fall, verdict):
    assert table_verdicts(f=f, fall=fall)["two_scalings"] == verdict


def test_the_rule_as_worded_can_pass():
    steep = SimpleNamespace(eigenvalues=np.r_[np.arange(40, 0, -1.0), np.full(460, 1e-3)])
    study = Study("madelon", np.eye(2), [0, 1])
    study.pca = dict.fromkeys(SCALINGS, steep)
    found = verdicts(claims.of_the_plots({"madelon": study}))
    assert (found["worded_rule"], found["isolet_tail"]) == ("reproduced", "not run")


def test_the_comparison_is_won_or_lost_on_the_six_sets_alone():
    X, y, _ = load("zoo")
    rankers = dict(zip(RIVALS, [MaxVariance(), LAPLACIAN, SPEC(**PUBLISHED)], strict=True))
    settings = {"eps": 1e-3, "linkage": "complete", "seed": 0, "max_rows": 200, "n_counts": 12}
    zoo = protocol.best(protocol.over_methods(Study("zoo", X, y), rankers, n_splits=3, **settings))
    assert set(verdicts(claims.of_the_comparison(protocol.leads(zoo))).values()) == {"not run"}
    six = pd.concat(zoo.assign(data=title) for title in TITLES.values())
    for ours, theirs, verdict in [(1, 3, "reproduced"), (3, 1, "not reproduced")]:
        size = np.where(six["method"] == "PCA-LAP", ours, theirs)
        judged = claims.of_the_comparison(protocol.leads(six.assign(class_error=size / 10)))
        assert set(verdicts(judged).values()) == {verdict}


@pytest.mark.downloads("madelon")
def test_only_standardised_madelon_has_the_cliff_and_the_worded_rule_keeps_too_few():
    madelon = Study("madelon", *load("madelon")[:2])
    assert protocol.component_counts(madelon).to_numpy().tolist() == [[5, 6], [4, 5], [42, 323]]
    correlations = np.linalg.eigvalsh(np.corrcoef(madelon.X.T))[::-1]
    standardised, unscaled = claims.scree_facts(madelon)["fall near 480"]
    assert standardised == pytest.approx(correlations[484] / correlations[485])
    assert unscaled < 2


def test_the_lesson_runs_on_its_stand_in_for_madelon():
    """nbval never sees it, since the stored outputs have the downloads."""
    small = {"datasets": ["zoo"], "n_splits": 2}
    assert not failure(execute(find("pca_lap"), lambda: False, parameters=small))
