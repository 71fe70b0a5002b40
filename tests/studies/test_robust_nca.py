import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit

from fslib import NCARegressorCV
from fslib.studies.robust_nca import claims, protocol


@pytest.fixture(scope="module")
def models():
    X, y, notes = protocol.sample(123, 25)
    settings = {
        "alphas": np.linspace(0, 3, 50) * y.std() / 200,
        "cv": PredefinedSplit(notes["fold"]),
        "scoring": "squared_error",
        "standardize": False,
        "target_scale": 1.0,
        "epsilon": 0.8,
    }
    with protocol.quiet():
        losses = "squared", "epsilon_insensitive", "bounded"
        return [NCARegressorCV(loss=loss, **settings).fit(X, y) for loss in losses]


def verdicts(models, trials, **run):
    return {claim.id: claim.verdict for claim in claims.judge(*models, trials, **run)}


def test_verdicts_on_the_published_sample(models):
    found = verdicts(models, protocol.recovery([], [25]), published=True, n_outliers=25)
    assert found.pop("epsilon_lambda") == "not reproduced"
    assert found.pop("other_samples") == "not run"
    assert list(found.values()) == ["reproduced"] * 8


def test_printed_numbers_are_not_judged_on_another_sample(models):
    found = verdicts(models, protocol.recovery([], [0]), published=False, n_outliers=0)
    assert [name for name in found if found[name] != "not run"] == ["bounded_selects"]


@pytest.mark.parametrize(
    ("exact", "leads", "verdict"),
    [(9, 9, "reproduced"), (4, 5, "partly"), (4, 4, "not reproduced")],
)
def test_the_rule_for_other_samples(models, exact, leads, verdict):
    counts = {"exact": np.arange(10) < exact, "leads": np.arange(10) < leads}
    trials = pd.DataFrame({"method": protocol.RECIPE, **counts})
    assert verdicts(models, trials, published=True, n_outliers=25)["other_samples"] == verdict


def test_new_samples_follow_the_published_recipe(reference):
    for X, y, notes in (protocol.sample(123, 25), protocol.sample(1, 25)):
        outlier = notes["is_outlier"]
        assert (np.flatnonzero(outlier) + 1).tolist() == reference("nca")["outlier_rows"]["value"]
        noise = y - np.cos(X["x7"]) - np.sin(X["x4"] * X["x13"])
        assert noise[~outlier].std() == pytest.approx(0.1, rel=0.2)
        assert y[outlier].std() == pytest.approx(5, rel=0.4)
        assert notes["fold"].value_counts().tolist() == [40] * 5


@pytest.mark.parametrize("count", [0, 1, 50, 81])
def test_the_number_of_outliers(count):
    changed = protocol.sample(123, count).y != protocol.draw(123, 0).y
    assert changed.sum() == protocol.sample(123, count).notes["is_outlier"].sum() == count


def test_the_default_search_recovers_the_features_where_lasso_does_not():
    counts = protocol.recovery_counts(protocol.recovery(range(1, 31), [25], [protocol.DEFAULT]))
    assert counts.loc[protocol.DEFAULT, "4, 7, 13 lead"] >= 28
    assert not protocol.recovery(range(1, 4), [25], ["Lasso"])["leads"].any()
