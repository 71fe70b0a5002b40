"""The additive report. ``run`` checks its sentences against its tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from fslib import TableError
from fslib.reports.additive_model import sections
from tests.reports.reader import run


@pytest.fixture(autouse=True)
def one_deal(monkeypatch):
    monkeypatch.setattr("fslib.reports.evaluation._SMALL_TABLE", 0)


@pytest.fixture
def frame():
    return pd.DataFrame(np.random.default_rng(0).uniform(-2, 2, (400, 3)), columns=list("abc"))


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def panels(monkeypatch):
    axes, panel = {}, sections._panel

    def spy(ax, curves, name, table):
        axes[name] = ax
        return panel(ax, curves, name, table)

    monkeypatch.setattr(sections, "_panel", spy)
    return axes


def report(frame, **parameters):
    return run("additive_model", frame, target="y", **parameters)


@pytest.mark.parametrize(
    ("draw", "right"),
    [
        (lambda rng, a, b: rng.normal(20 + 4 * a + 4 * b, 1), "gaussian"),
        (lambda rng, a, b: rng.poisson(np.exp(1 + a + b)), "poisson"),
        (lambda rng, a, b: rng.gamma(20, np.exp(a + b)), "gamma"),
    ],
)
def test_the_family_follows_the_data(frame, rng, draw, right):
    page = report(frame.assign(y=1.0 * draw(rng, frame["a"], frame["b"])))
    assert page.metrics["family"] == right and "For “a”" in page.first_screen


def test_counts_that_add_up_are_never_predicted_below_zero(frame, rng):
    y = rng.poisson(np.maximum(10 + 5 * frame["a"] + 5 * frame["b"], 0))
    assert report(frame.assign(y=y), df=4).names["curves"].model.predict(frame).min() == 0


def test_the_answer_gives_the_size_and_the_place_of_a_peak(frame, rng):
    said = report(frame.assign(y=rng.normal(-3 * frame["a"] ** 2, 0.1))).first_screen
    size, *_, peak = said.split("the fitted value is ")[1].split()[:4]
    assert float(size) == pytest.approx(3 * (frame["a"].quantile([0.05, 0.95]) ** 2).max(), abs=0.6)
    assert float(peak) == 0


def test_noise_gets_no_story(frame, rng):
    said = report(frame.assign(y=rng.normal(size=400))).first_screen
    assert said.startswith("The curves do not predict") and "fitted" not in said


def test_a_telling_gap_is_drawn(frame, rng, panels):
    gap = np.arange(400) % 4 == 0
    bad = rng.random(400) < np.where(gap, 0.7, 0.2)
    page = report(frame.assign(a=frame["a"].mask(gap), y=np.where(bad, "bad", "good")))
    assert [text.get_text() for text in panels["a"].texts] == ["missing"]
    at_gap = page.tables["curves"].loc["a"].iloc[-1]
    assert np.isnan(at_gap["value"]) and at_gap["upper"] < 0


def test_one_outlier_flattens_no_axis(frame, rng, panels):
    frame["y"] = rng.normal(np.sin(2 * frame["a"]) + frame["b"], 0.2)
    frame.loc[0, ["a", "y"]] = 500, 25
    report(frame)
    assert np.abs([panels["a"].get_xlim(), panels["a"].get_ylim()]).max() < 3
    assert "1 beyond the axis" in panels["a"].get_xlabel()


def test_several_classes_get_a_curve_each(panels):
    X, y = load_iris(return_X_y=True, as_frame=True)
    report(iris := X.assign(y=np.array(["u", "v", "w"])[y]))
    assert sorted(next(iter(panels.values())).get_legend_handles_labels()[1]) == [" u", " v", " w"]
    with pytest.raises(TableError, match="not 3"):
        report(iris, df=4)


def test_a_given_df_fixes_the_curves(frame, rng, panels):
    frame["y"] = rng.normal(np.sin(3 * frame["a"]) + 3 * (frame.index < 40), 0.2)
    frame.loc[:39, "b"] = np.nan
    assert report(frame, df=6).names["curves"].model.edf_.to_dict() == {"a": 6, "b is missing": 1}
    assert set(panels) == {"a", "b is missing"}


def test_repeated_labels_that_were_left_out_lead_the_advice_until_they_are_groups(frame, rng):
    site = np.arange(400) // 3
    frame = frame.assign(site=[f"place {k}" for k in site])
    frame["y"] = frame["a"] + rng.normal(size=134)[site] + rng.normal(0, 0.2, 400)
    assert "What to do next: run again with groups=site" in report(frame).first_screen
    assert "groups=" not in report(frame, groups="site").first_screen


@pytest.mark.parametrize(("order", "noticed"), [("time", True), ("y", False)])
def test_a_drift_is_noticed_but_not_a_sorted_file(frame, rng, order, noticed):
    frame["y"] = frame["a"] + 0.3 * rng.normal(size=400).cumsum()
    said = report(frame if order == "time" else frame.sort_values("y")).first_screen
    assert ("Neighbouring rows" in said) == noticed
