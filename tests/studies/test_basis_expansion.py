"""The study of bases: its experiments against R and the book, and when a claim is not run."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier

from fslib import AdditiveClassifier
from fslib.data import load
from fslib.studies.basis_expansion import claims, protocol

X, y, _ = load("saheart")
BOOK = {"df": 4, "selection": "backward"}


def variance(H):
    return np.diag(H @ np.linalg.pinv(H))


def test_the_books_bases_have_the_variance_that_r_gives(reference):
    expected = reference("basis")["pointwise_variance"]
    for name, basis in protocol.BOOK_BASES.items():
        key = "linear" if name == "line" else name.replace(" ", "_")
        assert_allclose(variance(basis.fit_transform(np.c_[expected["x"]])), expected[key])


def test_edge_variances_equal_those_of_one_sample_at_a_time():
    last = np.sort(np.random.default_rng(0).uniform(size=(3, 50))[-1])[:, None]
    for name, found in protocol.edge_variances(3, 0).loc[2].items():
        assert_allclose(found, variance(protocol.BOOK_BASES[name].fit_transform(last))[[0, -1]])


def test_the_published_table_is_copied_right(reference):
    printed = reference("basis")["table_5_1"]
    for name, values in claims.TABLE_5_1.items():
        assert_allclose(values, np.array(printed[name], dtype=float))


@pytest.mark.parametrize(
    ("change", "verdict"),
    [({}, "reproduced"), ({"df": 2}, "not run"), ({"criterion": "bic"}, "not run")],
)
def test_only_the_books_model_is_judged(change, verdict):
    seven = X[claims.BOOK_INPUTS]
    model = AdditiveClassifier(**BOOK | change).fit(seven, y)
    gaps = pd.DataFrame({7: [0.1, 0.11, 0.12], 9: [0.2, 0.21, 0.22]})
    judged = [*claims.heart(model, seven, y), claims.lines_beat_splines(model, gaps)]
    assert {claim.verdict for claim in judged} == {verdict}


def test_the_loss_of_a_model_without_inputs_is_the_entropy():
    p = y.mean()
    loss = protocol.held_out_loss(DummyClassifier(), X, y, repeats=2, seed=0)
    assert loss.mean() == pytest.approx(-p * np.log(p) - (1 - p) * np.log(1 - p), abs=1e-4)


def test_lines_do_not_win_where_the_truth_is_a_valley():
    rng = np.random.default_rng(0)
    valley = pd.Series(1 * (np.abs(X["age"] - 42) + 5 * rng.normal(size=len(X)) > 13))
    model = AdditiveClassifier(**BOOK)
    splines, lines = (
        protocol.held_out_loss(each, X[["age", "ldl"]], valley, 1, 0)
        for each in (model, AdditiveClassifier(df=1))
    )
    gaps = pd.DataFrame(dict.fromkeys([7, 9], splines - lines))
    assert claims.lines_beat_splines(model, gaps).verdict == "not reproduced"
