import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.neighbors import KNeighborsClassifier

from fslib import AdditiveClassifier
from fslib.data import load
from fslib.studies.basis_expansion import claims, protocol

X, y, _ = load("saheart")


def verdicts(inputs, **settings):
    model = AdditiveClassifier(selection="backward", **settings).fit(inputs, y)
    kept = protocol.subsample_selections(model, inputs, y, 3, seed=0)
    judged = claims.judge(protocol.edge_variances(20, 0), model, model.drop_one(inputs, y), kept)
    return [claim.verdict for claim in judged]


def test_pointwise_variance_equals_r(reference):
    expected = reference("basis")["pointwise_variance"]
    names = ["linear", "cubic", "cubic_spline", "natural_spline"]
    ours = protocol.pointwise_variance(np.array(expected["x"]))
    assert_allclose(ours.T, [expected[name] for name in names], atol=1e-10)


def test_the_published_table_is_copied_right(reference):
    printed = reference("basis")["table_5_1"]
    for name, values in claims.TABLE_5_1.items():
        assert_allclose(values, np.array(printed[name], dtype=float))


def test_verdicts_with_the_books_settings():
    assert verdicts(X[protocol.BOOK_INPUTS]) == ["reproduced"] * 4


def test_nine_inputs_do_not_give_the_books_model():
    assert verdicts(X)[1:] == ["not reproduced"] * 3


def test_other_settings_are_not_judged():
    assert verdicts(X[protocol.BOOK_INPUTS], df=2) == ["reproduced", *["not run"] * 3]


def test_a_model_that_memorises_gains_nothing():
    models = {("selection", "memory"): KNeighborsClassifier(1)}
    held_out = protocol.held_out_probabilities(models, X, y, repeats=2, seed=0)
    assert (held_out["row"].value_counts() == 2).all()
    assert held_out["probability"].mean() < 0.7


def test_scores_are_paired_by_row():
    held_out = pd.DataFrame(
        {
            "control": "restriction",
            "model": [protocol.REFERENCE_MODEL] * 2 + ["other"] * 2,
            "row": [0, 1, 1, 0],
            "probability": np.exp([-0.1, -1.0, -1.3, -0.2]),
        }
    )
    other = protocol.score_controls(held_out).loc["restriction", "other"]
    assert other.tolist() == pytest.approx([0.5, 0.75, 0.2, 0.1])
