"""The report on which columns matter. ``run`` checks its sentences against its tables."""

import numpy as np
import pandas as pd
import pytest

from tests.reports.reader import run


@pytest.fixture(autouse=True)
def one_deal(monkeypatch):
    monkeypatch.setattr("fslib.reports.evaluation._SMALL_TABLE", 0)


def normal(n, p):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n, p))).add_prefix("v")


def report(frame, **parameters):
    page = run("select_features", frame, target="y", **parameters)
    return page, page.tables["selection"], page.names["found"].result


def test_wild_targets_spoil_neither_the_list_nor_the_predictions():
    frame = normal(150, 6).eval("y = 20 + 2 * v0 - v1 + 0.3 * v5").drop(columns="v5")
    frame["twin"] = frame["v0"] + 0.2 * frame.pop("v4")
    frame.loc[[5, 50, 70], "y"] = 9999
    page, chosen, result = report(frame)
    assert chosen.loc["twin", "reason"] == "stand-in for v0"
    assert chosen.loc[["v0", "v1"], "stability"].tolist() == [1, 1]
    assert chosen["weight"].isna().equals(~chosen["longer list"])
    assert np.flatnonzero(result.wrong).tolist() == [5, 50, 70]
    assert result.errors().iloc[0] == pytest.approx(0.3 * np.sqrt(2 / np.pi), rel=0.2)
    assert "2 of 5 columns: v0 (a near copy of twin), v1." in page.first_screen
    assert "check that the short list" in page.first_screen
    assert "almost exactly" not in page.first_screen


def test_a_target_that_is_computed_from_two_columns_is_too_good():
    page = report(normal(80, 4).eval("y = (v0 + v1) / 2").round(3))[0]
    assert "follows almost exactly from the inputs" in page.first_screen


def test_weak_linear_effects_are_selected_and_have_weight():
    frame = normal(300, 31)
    frame["y"] = frame.iloc[:, :10].sum(axis=1) + np.sqrt(10) * frame.pop("v30")
    real = report(frame)[1].loc[frame.columns[:10]]
    assert real["selected"].sum() >= 9
    assert (real["weight"] > 0.1).sum() >= 9


def test_noise_is_called_noise_because_each_fold_selects_anew():
    page, _, result = report(normal(60, 100).rename(columns={"v0": "y"}))
    assert page.first_screen.startswith("No column has an effect")
    assert "collect more samples" in page.first_screen
    assert all(len({fit[0].selector_ for fit in fits}) == 5 for fits in result.fold_models.values())


def test_a_gap_can_be_the_reason_for_a_class():
    frame = normal(200, 4)
    frame["y"] = np.where(frame.pop("v3") > 0.5, "ill", "well")
    frame["v1"] = frame["v1"].mask(frame["y"] == "ill")
    _, chosen, result = report(frame.assign(lot=np.arange(200) // 2), groups="lot")
    assert chosen.iloc[0]["reason"] == "acts through its gaps"
    assert chosen["weight"].idxmax() == "v1"
    assert result.predict(frame.iloc[:20])["predicted"].tolist() == frame["y"][:20].tolist()


def test_counts_are_predicted_although_their_median_hardly_moves():
    frame = normal(900, 2)
    frame["y"] = np.random.default_rng(1).poisson(np.exp(0.25 * frame["v0"]))
    result = report(frame)[2]
    assert result.errors().name == "root mean squared error"
    low, high = result.predict(pd.DataFrame({"v0": [-1.0, 1.0], "v1": 0.0}))["predicted"]
    assert [low, high] == pytest.approx(np.exp([-0.25, 0.25]), abs=0.15)


def test_a_longer_list_that_predicts_is_named_when_the_short_list_is_empty():
    frame = normal(60, 4).eval("y = v0 + 0.5 * v3").drop(columns="v3")
    said = report(frame, false_rate=1e-40)[0].first_screen
    assert said.startswith("No column") and "for predictions only, adds v0" in said
    assert "predict from the longer list" in said
