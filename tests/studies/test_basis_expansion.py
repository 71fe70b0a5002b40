"""Each rule passes on the real method, and fails on one that is broken on purpose."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from fslib import AdditiveClassifier, BSplineBasis, NaturalSpline
from fslib.data import load
from fslib.studies.basis_expansion import claims

X, y, _ = load("saheart")
SEVEN = X[claims.BOOK_INPUTS]
GRID = np.linspace(0, 1, 50)[:, None]


def verdicts(judged):
    return [claim.verdict for claim in judged]


def book_bases(natural=NaturalSpline):
    inner = [0.26, 0.42, 0.58, 0.74]
    return {
        "line": BSplineBasis(knots=[], degree=1, intercept=True),
        "cubic": BSplineBasis(knots=[], intercept=True),
        "cubic spline": BSplineBasis(knots=[0.33, 0.66], boundary_knots=(0, 1), intercept=True),
        "natural spline": natural(knots=inner, boundary_knots=(0.1, 0.9), intercept=True),
    }


def variance(H):
    return (np.linalg.qr(H).Q ** 2).sum(axis=1)


class BentEnds(NaturalSpline):
    def fit(self, X, y=None):
        return self._fit(X, **self.get_params(), degree=3, natural=False)


def test_pointwise_variance_equals_r(reference):
    expected = reference("basis")["pointwise_variance"]
    names = ["linear", "cubic", "cubic_spline", "natural_spline"]
    ours = [variance(basis.fit_transform(np.c_[expected["x"]])) for basis in book_bases().values()]
    assert_allclose(ours, [expected[name] for name in names], atol=1e-10)


def test_the_published_table_is_copied_right(reference):
    printed = reference("basis")["table_5_1"]
    for name, values in claims.TABLE_5_1.items():
        assert_allclose(values, np.array(printed[name], dtype=float))


@pytest.mark.parametrize(
    ("natural", "verdict"), [(NaturalSpline, "reproduced"), (BentEnds, "not reproduced")]
)
def test_rules_on_the_ends(natural, verdict):
    bases = book_bases(natural)
    H = bases["natural spline"].fit_transform(GRID)
    straight = np.allclose(np.diff(H[:4], 2, axis=0), 0)
    row = {"left free": 6, "functions in fslib": H.shape[1], "straight beyond the ends": straight}
    assert claims.k_functions(pd.DataFrame(row, [6])).verdict == verdict

    samples = np.sort(np.random.default_rng(0).uniform(size=(60, 50)))[..., None]
    ends = [
        pd.DataFrame({name: variance(b.fit_transform(x))[[0, -1]] for name, b in bases.items()})
        for x in samples
    ]
    edges = pd.concat(ends, keys=range(60), names=["sample", "end"])
    assert claims.edge_variance(edges, bases, 50).verdict == verdict
    assert claims.edge_variance(edges, bases, 20).verdict == "not run"
    bases["cubic"].degree = 2
    assert claims.edge_variance(edges, bases, 50).verdict == "not run"


def test_the_variance_formula_fails_for_shrunk_fits_and_is_undecided_on_few_draws():
    H = NaturalSpline(5, intercept=True).fit_transform(GRID)
    noise = np.random.default_rng(0).normal(size=(50, 5000))

    def verdict(ridge, draws):
        fits = H @ np.linalg.solve(H.T @ H + ridge * np.eye(5), H.T @ noise[:, :draws])
        ratios = (fits.T**2 / variance(H))[:, [0, 25, -1]]
        return claims.variance_formula(pd.DataFrame(ratios)).verdict

    assert verdict(0, 5000) == "reproduced"
    assert verdict(5, 5000) == "not reproduced"
    assert verdict(0, 50) == "undecided"


class BlindToAge(AdditiveClassifier):
    def fit(self, X, y):
        return super().fit(X.assign(age=1.0), y)


def test_heart_rules():
    def judge(kind=AdditiveClassifier, inputs=SEVEN, **settings):
        model = kind(**{"df": 4, "selection": "backward"} | settings).fit(inputs, y)
        return verdicts(claims.heart(model, inputs, y))

    assert judge() == ["reproduced"] * 3
    assert judge(BlindToAge) == ["not reproduced"] * 3
    for change in ({"df": 2}, {"criterion": "bic"}, {"inputs": X}, {"inputs": SEVEN.round(1)}):
        assert judge(**change) == ["not run"] * 3


def test_ridge_in_place_of_the_lasso_drops_nothing():
    lasso = AdditiveClassifier(df=4, selection="lasso", alphas=0.012).fit(X, y).coef_
    ridge = LogisticRegression().fit(NaturalSpline().fit_transform(X.select_dtypes("number")), y)
    assert claims.lasso(np.array([lasso] * 3), X, y).verdict == "reproduced"
    assert claims.lasso(ridge.coef_.repeat(3, axis=0), X, y).verdict == "not reproduced"
    assert claims.lasso(np.zeros((3, 33)), X, y).verdict == "not reproduced"
    assert claims.lasso(np.array([lasso] * 3), X[:100], y[:100]).verdict == "not run"


def test_checks_of_stability():
    assert claims.all_nine(["age", "ldl"], ["ldl", "age"]).verdict == "reproduced"
    assert claims.all_nine(["age", "sbp"], ["age", "typea"]).measured == "gains typea, loses sbp"
    assert claims.all_nine(["age"], ["age", "typea"]).verdict == "not reproduced"
    judged = [claims.stable(np.arange(100) < hits) for hits in (90, 50, 10)]
    assert verdicts(judged) == ["reproduced", "undecided", "not reproduced"]


def test_a_model_that_memorises_loses_every_contest():
    def losses(model):
        chances = cross_val_predict(model, X[["age", "ldl"]], y, method="predict_proba")
        return -np.log(chances[np.arange(len(y)), y].clip(0.001))

    sound, memory = losses(AdditiveClassifier(df=1)), losses(KNeighborsClassifier(1))
    for claim, (first, second) in claims.CONTESTS.items():
        for pair, verdict in [((sound, memory), "reproduced"), ((memory, sound), "not reproduced")]:
            judged = claims.contests(pd.DataFrame({first: pair[0], second: pair[1]}), df=4)
            assert {each.id: each.verdict for each in judged if each.verdict != "not run"} == {
                claim.id: verdict
            }


def test_straight_lines_are_not_judged_as_splines():
    names = sorted({name for pair in claims.CONTESTS.values() for name in pair})
    losses = pd.DataFrame(np.random.default_rng(0).random((50, len(names))), columns=names)
    skipped = {each.id for each in claims.contests(losses, df=1) if each.verdict == "not run"}
    assert skipped == {"curves_beat_lines", "shrinking_helps"}


def test_findings_say_only_what_was_found():
    unjudged = [claims.SELECTION, claims.FIT, claims.TABLE, claims.ALL_NINE, claims.STABLE]
    text = claims.findings([*unjudged, *claims.CONTESTS])
    assert text == "We test 3 published claims about spline bases: 3 not run."
