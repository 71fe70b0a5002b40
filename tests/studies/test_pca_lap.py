import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fslib.laplacian import PCALAP
from fslib.studies.pca_lap import claims, protocol

SETTINGS = protocol.Settings(n_splits=2, table_splits=2, seed=4)


@pytest.fixture(scope="module")
def zoo():
    return protocol.load_studies(["zoo"])


def test_the_published_table_is_copied_right(reference):
    published = reference("laplacian")["published"]["thesis_table_3_3"]
    expected = [published[name] for name in ("epsilon", "rand", "class_error", "n_features")]
    assert_allclose(claims.TABLE_3_3.reset_index().T, expected, rtol=0)


def test_the_protocol_is_the_estimator(zoo):
    study = zoo["zoo"]
    curve = protocol.curves(zoo, SETTINGS).query("method == 'PCA-LAP' and split == 1")
    model = PCALAP(random_state=np.random.RandomState([4, 1])).fit(study.X, study.y)
    assert_allclose(curve["class_error"], model.sweep_["class_error"])

    run = protocol.threshold_runs(study, SETTINGS).query("eps == 0.01 and split == 1")
    model.set_params(eps=0.01, train_fraction=0.75, random_state=np.random.RandomState([4, 1]))
    model.fit(study.X, study.y)
    assert (run["q"].item(), run["f"].item()) == (model.n_components_, model.n_selected_)


def test_choosing_f_on_the_reported_rows_flatters(zoo):
    runs = protocol.optimism(zoo, protocol.Settings(n_splits=10))
    rand = runs.pivot(index=["labels", "split"], columns="chosen_on", values="rand")
    assert (rand["same"] >= rand["other"]).all() and (rand["same"] > rand["other"]).any()
    adjusted = runs.query("chosen_on == 'other'").groupby("labels")["adjusted_rand"].mean()
    assert abs(adjusted["shuffled"]) < 0.1 and adjusted["true"] > 0.5


def test_without_downloads_the_bundled_sets_run_and_no_claim_is_judged(monkeypatch):
    monkeypatch.setattr(protocol, "missing", lambda *names: list(names))
    studies = protocol.load_studies(["madelon"])
    assert list(studies) == ["wine", "zoo"]
    runs = protocol.threshold_runs(studies["zoo"], SETTINGS)
    assert "thesis f" not in claims.beside_published(runs)
    results = protocol.curves(studies, SETTINGS), protocol.optimism(studies, SETTINGS)
    assert {claim.verdict for claim in claims.judge(studies, runs, *results, SETTINGS)} == {
        "not run"
    }


@pytest.mark.parametrize(
    ("error", "wins", "verdict"), [(0.39, 6, "reproduced"), (0.45, 2, "not reproduced")]
)
def test_verdicts_follow_the_results(error, wins, verdict):
    errors = error + np.resize([-0.01, 0.01], 20)
    measures = {"rand": 0.5, "adjusted_rand": 0.0, "hungarian_error": 0.5, "f": 3, "split": 0}
    fresh = pd.DataFrame(
        {"data": "Madelon", "labels": "true", "chosen_on": "other", "class_error": errors}
    )
    runs = pd.concat(
        fresh.assign(**measures).assign(eps=eps, q=40, split=range(20), f=3 if wins == 6 else f)
        for f, eps in enumerate(protocol.THRESHOLDS)
    )
    curves = pd.DataFrame(
        measures | {"data": title, "method": name, "class_error": 0.5 - (name == "PCA-LAP") * gain}
        for title, gain in zip(protocol.TITLES.values(), 0.1 * (np.arange(6) < wins), strict=True)
        for name in protocol.METHODS
    )
    judged = claims.judge({}, runs, curves, fresh, protocol.Settings())
    assert [claim.verdict for claim in judged] == ["not run"] * 3 + [verdict] * 5
    other = claims.judge({}, runs, curves, fresh, protocol.Settings(linkage="single"))
    assert [claim.verdict for claim in other] == ["not run"] * 7 + [verdict]


@pytest.mark.downloads("madelon")
def test_the_rule_as_worded_keeps_too_few_components_of_madelon():
    counts = protocol.component_counts(protocol.Study("madelon")).iloc[:3, 2:]
    assert counts.to_numpy().tolist() == [
        [500, 132, 11, 6, 5, 1],
        [499, 485, 485, 485, 4, 1],
        [500, 500, 500, 171, 42, 6],
    ]
