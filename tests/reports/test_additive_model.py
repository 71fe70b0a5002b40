import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from fslib import AdditiveClassifier, AdditiveRegressor, read_table, reports
from fslib.data import TableError
from fslib.reports import additive_model as report
from fslib.reports.additive_model import curves, sections
from fslib.reports.additive_model.model import BestFamily, additive_of


@pytest.fixture
def frame():
    return pd.DataFrame(np.random.default_rng(0).uniform(-2, 2, (400, 3)), columns=list("abc"))


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def fit(frame, df=0):
    """As the notebook does, but against the naive guess alone."""
    table = read_table(frame, "y")
    classes = reports.has_classes(table)
    kind = AdditiveClassifier if classes else AdditiveRegressor
    measure = reports.BRIER if classes else reports.RMSE
    ours = {"ours": report.for_table(kind(**report.settings(table, df)))}
    naive = dict([reports.plain_baselines(table, measure).popitem()])
    return reports.evaluate(table, ours | naive, measure, 0, n_deals=1)


def answer(result):
    return report.answer(result, report.selection(result))


def panels(result, monkeypatch):
    axes, panel = {}, curves._panel

    def spy(ax, fitted, name, *rest):
        axes[name] = ax
        return panel(ax, fitted, name, *rest)

    monkeypatch.setattr(curves, "_panel", spy)
    report.show_curves(result, report.selection(result))
    return axes


@pytest.mark.parametrize(
    ("draw", "right"),
    [
        (lambda rng, a, b: rng.normal(20 + 4 * a + 4 * b, 1), "gaussian"),
        (lambda rng, a, b: rng.poisson(np.exp(1 + a + b)), "poisson"),
        (lambda rng, a, b: rng.gamma(20, np.exp(a + b)), "gamma"),
    ],
)
def test_the_family_follows_the_data(frame, rng, draw, right):
    y = 1.0 * draw(rng, frame["a"], frame["b"])
    assert BestFamily(AdditiveRegressor()).fit(frame, y).best_.family == right


def test_counts_that_add_up_are_never_predicted_below_zero(frame, rng):
    y = 1.0 * rng.poisson(np.maximum(10 + 5 * frame["a"] + 5 * frame["b"], 0))
    model = BestFamily(AdditiveRegressor(4)).fit(frame, y)
    assert model.best_.predict(frame).min() < 0 == model.predict(frame).min()


def test_the_answer_gives_a_shape_and_its_size(frame, rng):
    said = answer(fit(frame.assign(y=rng.normal(-3 * frame["a"] ** 2, 0.1))))
    low, high = frame["a"].quantile([0.05, 0.95], interpolation="nearest")
    size = float(said.split("the prediction is ")[1].split()[0])
    assert size == pytest.approx(3 * max(low**2, high**2), abs=0.6)
    assert "the curve peaks near 0.0" in said


def test_noise_gets_no_story(frame, rng):
    assert "Where" not in answer(fit(frame.assign(y=rng.normal(size=400))))


def test_a_telling_gap_is_named_and_drawn(frame, rng, monkeypatch):
    gap = np.arange(400) % 4 == 0
    bad = rng.random(400) < np.where(gap, 0.7, 0.2)
    frame.loc[gap, "a"] = frame.loc[rng.random(400) < 0.2, "b"] = np.nan
    result = fit(frame.assign(y=np.where(bad, "bad", "good")))
    shares = f"{bad[gap].mean():.0%} of the 100 samples with no “a” are “bad”, against "
    assert f"{shares}{bad[~gap].mean():.0%} elsewhere" in answer(result)
    assert list(sections._gaps(result).index) == ["a", "b"]
    assert [text.get_text() for text in panels(result, monkeypatch)["a"].texts] == ["missing"]
    at_gap = curves.Curves(result).table("a").iloc[-1]
    assert np.isnan(at_gap["value"]) and at_gap["upper"] < 0


def test_one_outlier_flattens_no_axis(frame, rng, monkeypatch):
    frame["y"] = rng.normal(np.sin(2 * frame["a"]) + frame["b"], 0.2)
    frame.loc[0, ["a", "y"]] = 500, 25
    ax = panels(fit(frame), monkeypatch)["a"]
    assert np.abs([ax.get_xlim(), ax.get_ylim()]).max() < 3
    assert "1 beyond the axis" in ax.get_xlabel()


def test_several_classes_get_a_curve_each(monkeypatch):
    X, y = load_iris(return_X_y=True, as_frame=True)
    result = fit(X.assign(y=np.array(["u", "v", "w"])[y]))
    ax = next(iter(panels(result, monkeypatch).values()))
    assert [line.get_label() for line in ax.lines].count("curve") == 3
    with pytest.raises(TableError, match=r"3 classes.*df=0"):
        report.settings(result.table, 4)


def test_a_given_df_fixes_the_curves(frame, rng, monkeypatch):
    frame["y"] = rng.normal(np.sin(3 * frame["a"]) + 3 * (frame.index < 40), 0.2)
    frame.loc[:39, "b"] = np.nan
    result = fit(frame, df=6)
    assert additive_of(result.model).edf_.to_dict() == {"a": 6, "b is missing": 1}
    assert set(panels(result, monkeypatch)) == {"a", "b is missing"}
