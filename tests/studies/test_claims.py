"""The verdicts and the intervals that all studies share."""

import numpy as np
import pytest

from fslib.studies.claims import Claim
from fslib.studies.intervals import Interval, distance_interval

CLAIM = Claim("small", "It is small.", "", "It is at most 1.")
INSIDE, ACROSS, OUTSIDE = Interval(0, -1, 1), Interval(1, 0, 2), Interval(3, 2, 4)


@pytest.mark.parametrize(
    ("intervals", "verdict"),
    [
        ([INSIDE, INSIDE], "reproduced"),
        ([INSIDE, ACROSS], "undecided"),
        ([INSIDE, ACROSS, OUTSIDE], "partly"),
        ([OUTSIDE], "not reproduced"),
    ],
)
def test_a_verdict_needs_whole_intervals(intervals, verdict):
    assert CLAIM.judge_draws("", *intervals, high=1).verdict == verdict


def test_readings_that_disagree_leave_a_claim_undecided():
    holds, fails = CLAIM.judge("0", True), CLAIM.judge("3", False)
    assert CLAIM.judge_readings({"a": fails, "b": fails}).verdict == "not reproduced"
    mixed = CLAIM.judge_readings({"a": holds, "b": fails})
    assert (mixed.verdict, mixed.measured) == ("undecided", "a: 0; b: 3; the readings disagree")


def test_the_interval_of_a_distance_covers_the_true_one():
    found = [
        distance_interval(2.5, runs) for runs in np.random.default_rng(0).normal(size=(500, 25))
    ]
    assert np.mean([each.low <= 2.5 <= each.high for each in found]) >= 0.98
    assert distance_interval(2.5, [1.0])[1:] == (-np.inf, np.inf)
