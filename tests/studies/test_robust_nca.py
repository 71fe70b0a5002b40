"""The rules that fail on placebos, in test_placebos.py, pass on the real thing here."""

import numpy as np
import pandas as pd
import pytest

from fslib.studies.robust_nca import claims, protocol

pytestmark = pytest.mark.filterwarnings("ignore:The best alpha|Every weight vanished|L-BFGS has")


@pytest.fixture(scope="module")
def fits():
    return protocol.printed_fits(protocol.source_sample(), seed=1)


def test_the_printed_points_are_the_printed_lambdas():
    grid = protocol.grid(protocol.source_sample()[1])
    assert grid[list(protocol.PRINTED_POINT.values())].round(4).tolist() == [0.0231, 0.0187, 0.0165]


def test_the_sound_method_passes_every_rule(fits):
    judged = claims.of_the_source(fits, protocol.wrong_features(protocol.source_sample()))
    assert {claim.id: claim.verdict for claim in judged} == {
        claim.id: "reproduced" for claim in claims.SOURCE_CLAIMS
    }


def test_one_wrong_digit_fails_only_its_own_log(fits, monkeypatch):
    monkeypatch.setitem(claims._LOGS, "bounded", [(3, "0.5677091", "2.666e-02", None)])
    squared, bounded, *_ = claims.of_the_source(fits, pd.Series([0]))
    assert (squared.verdict, bounded.verdict) == ("reproduced", "not reproduced")
    assert bounded.measured == "1 of 2 numbers are equal"


@pytest.mark.parametrize(
    ("weights", "on_top", "exact"),
    [
        ({4: 3, 7: 2, 13: 2}, True, True),
        ({4: 3, 7: 2, 13: 2, 1: 1}, True, False),
        ({4: 3, 7: 1, 13: 2, 1: 2}, False, False),
        ({4: 3, 7: 2}, False, False),
    ],
)
def test_on_top_and_exact(weights, on_top, exact):
    scores = np.array([weights.get(feature, 0.0) for feature in range(1, 21)])
    assert protocol.outcome(scores, scores > 0) == {"on top": on_top, "exact": exact}


@pytest.mark.parametrize(("hits", "verdict"), [(60, "reproduced"), (30, "not reproduced")])
def test_our_default_faces_the_same_rule_as_the_recipe(hits, verdict):
    exact = np.arange(60) < hits
    trials = pd.concat(pd.DataFrame({"method": m, "exact": exact}) for m in claims.NEW_SAMPLES)
    assert [claim.verdict for claim in claims.our_checks(trials)] == [verdict] * 2


def test_no_new_samples_give_no_verdict():
    assert {claim.verdict for claim in claims.our_checks(protocol.recovery([]))} == {"not run"}
