"""What the tutorial asserts, our own checks, and the rules that test them.

The tutorial describes one run, and names no property, instrument, limit on components, scaling or
criterion. Each value of each of these is a *reading*, judged on all the runs that have it.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

import pandas as pd

from fslib.studies.claims import Claim
from fslib.studies.intervals import Interval, mean_interval, ratio_interval, share_interval
from fslib.studies.random_frog.protocol import LARGE_Q, SMALL_Q, TOP

ORDINARY = 0.2  # a run is ordinary if this share of ours is like it
_ON_TOP_60 = "Random Frog tutorial, section 3, on the top 60"
_ON_PROBABILITY = "Random Frog tutorial, section 3, on the probabilities"
_ONE_IN_FIVE = "Under every reading, in at least 1 run of 5,"
_SETTING_NAMES: dict[str, dict[Any, str]] = {
    "max_components": {5: "5 components", 10: "10 components"},
    "standardize": {False: "centred", True: "scaled"},
    "criterion": {"coefficient": "coefficients", "selectivity_ratio": "selectivity ratio"},
}

FEW_VISITED = Claim(
    "few_visited",
    "After 100 steps on Corn, the probability is concentrated on few channels.",
    "few, and fairly concentrated",
    f"{_ONE_IN_FIVE} under 140 of the 700 channels are visited, and 20 hold over half of the "
    "probability.",
    source=_ON_PROBABILITY,
    evidence="readings",
)
NEAR_START = Claim(
    "some_near_start",
    "After 100 steps, some of the top 60 channels cluster at the start of the spectrum.",
    "some",
    f"{_ONE_IN_FIVE} 10 or more of them lie in channels 0 to 59, twice their even share.",
    source=_ON_TOP_60,
    evidence="readings",
)
NEAR_500 = Claim(
    "most_near_500",
    "After 100 steps, most of the top 60 channels lie near channel 500.",
    "most",
    f"{_ONE_IN_FIVE} over 30 of them lie in channels 400 to 599.",
    source=_ON_TOP_60,
    evidence="readings",
)
TOO_MANY = Claim(
    "sixty_too_many",
    "After 100 steps, sixty channels are more than cross-validation would keep.",
    "too many",
    f"{_ONE_IN_FIVE} it keeps at most half as many.",
    source=_ON_PROBABILITY,
    evidence="readings",
)
ACCURATE = Claim(
    "predicts_accurately",
    "PLS on Random Frog's top 60 channels predicts accurately.",
    "high accuracy",
    f"{_ONE_IN_FIVE} R² on the test samples is at least 0.9.",
    source="Random Frog tutorial, section 3, on the predictions",
    evidence="readings",
)
EFFECTIVE = Claim(
    "selects_effectively",
    "In 100 steps, Random Frog selects useful channels.",
    "effective",
    "Under every reading, the top 60 have on average a lower test error than 60 random channels.",
    source="Random Frog tutorial, closing remarks",
    evidence="gains",
)
SMALL_START = Claim(
    "small_q",
    "Too small a first subset gives the channels at the start a high probability.",
    "offered as a likely cause",
    f"Raising it from {SMALL_Q} to {LARGE_Q} halves the share of runs with that cluster, "
    "and at least half of a cluster's channels were visited. Partly if only one holds.",
    source=_ON_TOP_60,
    evidence="clusters",
)
TIE = Claim(
    "tie_in_a_sort",
    "Random Frog's cluster of channels at the start of the spectrum comes from a tie in a sort.",
    "",
    "Refuted unless breaking the ties at random removes the cluster from most runs that have it.",
    kind="discovery",
    evidence="start",
)
TWO_CHANNELS = Claim(
    "moisture_from_two_channels",
    "The Corn data's moisture values were probably computed from two of the 700 wavelengths.",
    "",
    "Refuted unless two channels predict the test samples within 1.5 times the error of rounding, "
    "while for every other property and instrument the best two miss by over 10 times it.",
    kind="discovery",
    evidence="best_pairs",
)
BEATS_FULL = Claim(
    "beats_full_spectrum",
    "The top 60 of a 100-step run predict better than the whole spectrum.",
    "",
    "Under every reading, their test error is on average below that of tuned PLS on every channel.",
    kind="ours",
    evidence="gains",
)
ALL = [
    *(FEW_VISITED, NEAR_START, NEAR_500, TOO_MANY, ACCURATE, EFFECTIVE, SMALL_START),
    *(TIE, TWO_CHANNELS, BEATS_FULL),
]
# By their titles in the figure: the claims that describe the tutorial's one run.
ONE_RUN = {
    "Few channels\nvisited": FEW_VISITED,
    "A cluster at\nthe start": NEAR_START,
    "Most near\nchannel 500": NEAR_500,
    "CV keeps\n30 or fewer": TOO_MANY,
    "R² of 0.9\nor more": ACCURATE,
}


def likenesses(runs: pd.DataFrame) -> dict[str, pd.Series]:
    """For each claim in ``ONE_RUN``, by its id: which runs are as the tutorial describes."""
    return {
        FEW_VISITED.id: (runs["visited"] < 140) & (runs["share of the top 20"] > 0.5),
        NEAR_START.id: runs["cluster"],
        NEAR_500.id: runs["near 500"] > TOP / 2,
        TOO_MANY.id: runs["kept by CV"] <= TOP / 2,
        ACCURATE.id: runs["R2"] >= 0.9,
    }


def by_reading(
    runs: pd.DataFrame, values: pd.Series, interval: Callable[[Any], Interval]
) -> dict[str, Interval]:
    """The interval of ``values``, one for each run, over the runs of each reading."""
    names = [runs["property"], runs["instrument"]]
    names += [runs[setting].map(words) for setting, words in _SETTING_NAMES.items()]
    parts = (part for choice in names for part in values.groupby(choice, sort=False))
    return {str(name): interval(part) for name, part in parts}


def _under_every(claim: Claim, found: dict[str, Interval], words: str, **limits: float) -> Claim:
    """The readings' common verdict. There are too many to list, so the text gives both extremes."""
    order = sorted(found, key=found.__getitem__)
    ends = [f"{words.format(found[name].estimate)} ({name})" for name in (order[0], order[-1])]
    verdicts = Counter(claim.judge_draws("", each, **limits).verdict for each in found.values())
    measured = (
        f"from {ends[0]} to {ends[1]}; holds under {verdicts['reproduced']} of {len(found)} "
        f"readings, and fails under {verdicts['not reproduced']}"
    )
    if len(verdicts) > 1:
        return claim.undecided(measured)
    return claim.judge_draws(measured, *found.values(), **limits)


def clusters(runs: pd.DataFrame, large: pd.DataFrame) -> pd.DataFrame:
    """How often the cluster at the start appears, and how much of it the frog ever visited."""
    lines = {
        q: (part["cluster"].mean(), part.loc[part["cluster"], "visited at the start"].mean())
        for q, part in {SMALL_Q: runs, LARGE_Q: large}.items()
    }
    return pd.DataFrame(lines, ["runs with the cluster", "of it, visited"]).T.rename_axis("Q")


def of_the_first_subset(runs: pd.DataFrame, large: pd.DataFrame) -> Claim:
    """From lines of ``walks`` that start with the small and with the large subset."""
    settings = ["property", "instrument", *_SETTING_NAMES]
    before, after = (part.groupby(settings)["cluster"].mean() for part in (runs, large))
    visited = runs.loc[runs["cluster"], "visited at the start"]
    measured = (
        f"a larger one cuts the cluster from {before.mean():.0%} to {after.mean():.0%} of runs; "
        f"{visited.mean():.0%} of its channels were ever visited"
    )
    # Each half is measured from its own limit, so that both must be above 0.
    halves = mean_interval(before / 2 - after), mean_interval(visited - 0.5)
    return SMALL_START.judge_draws(measured, *halves, low=0)


def of_the_runs(runs: pd.DataFrame, large: pd.DataFrame) -> list[Claim]:
    """From what ``readings`` gives, and ``walks`` from the large first subset."""
    like = likenesses(runs)
    judged = [
        _under_every(
            claim, by_reading(runs, like[claim.id], share_interval), "{:.0%} of runs", low=ORDINARY
        )
        for claim in ONE_RUN.values()
    ]
    for claim, column in [(EFFECTIVE, "against random"), (BEATS_FULL, "against full spectrum")]:
        ratios = by_reading(runs, runs[column], ratio_interval)
        judged.append(_under_every(claim, ratios, "{:.2f} times the error", high=1))
    if not runs["cluster"].any():
        return judged + [
            claim.judge("no run has the cluster", False) for claim in (SMALL_START, TIE)
        ]
    gone = ~runs.loc[runs["cluster"], "cluster, ties at random"]
    measured = (
        f"Of our {len(runs)} runs, {len(gone)} have the cluster that the tutorial describes. With "
        f"ties broken at random, {gone.sum()} of those lose it."
    )
    tie = TIE.judge_draws(measured, share_interval(gone), low=0.5)
    return [*judged, of_the_first_subset(runs, large), tie]


def of_the_pairs(pairs: pd.DataFrame) -> Claim:
    """From what ``best_pairs`` gives for every property and instrument."""
    errors = pairs.set_index("data")["error ÷ rounding"]
    moisture, others = errors["moisture on m5"], errors.drop("moisture on m5")
    measured = (
        f"Two wavelengths of instrument m5 predict new samples with {moisture:.1f} times the error "
        f"of rounding alone; in the {len(others)} other cases the best two give at least "
        f"{others.min():.0f} times. This is an inference, with no record to confirm it."
    )
    return TWO_CHANNELS.judge(measured, moisture <= 1.5 and others.min() > 10)
