"""What the tutorial asserts, our own checks, and the rules that test them.

The tutorial describes one run, and names no property, instrument, limit on components, scaling or
criterion. Each value of each of these is a *reading*, judged on all the runs that have it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from fslib.studies.claims import Claim, said_in
from fslib.studies.intervals import Interval, mean_interval, ratio_interval, share_interval
from fslib.studies.random_frog.protocol import LARGE_Q, SMALL_Q, TOP

ORDINARY = 0.2  # a run is ordinary if this share of ours is like it
_on_top_60 = said_in("Random Frog tutorial, section 3, on the top 60")
_on_probability = said_in("Random Frog tutorial, section 3, on the probabilities")
_on_predictions = said_in("Random Frog tutorial, section 3, on the predictions")
_in_closing = said_in("Random Frog tutorial, closing remarks")
_ONE_IN_FIVE = "Under every reading, in at least 1 run of 5,"
_SETTING_NAMES: dict[str, dict[Any, str]] = {
    "max_components": {5: "5 components", 10: "10 components"},
    "standardize": {False: "centred", True: "scaled"},
    "criterion": {"coefficient": "coefficients", "selectivity_ratio": "selectivity ratio"},
}

FEW_VISITED = _on_probability(
    "few_visited",
    "After 100 steps on Corn, the probability is concentrated on few channels.",
    rule=f"{_ONE_IN_FIVE} under 140 of the 700 channels are visited, and 20 hold over half of the "
    "probability.",
    evidence="readings",
)
NEAR_START = _on_top_60(
    "some_near_start",
    "After 100 steps, some of the top 60 channels cluster at the start of the spectrum.",
    rule=f"{_ONE_IN_FIVE} 10 or more of them lie in channels 0 to 59, twice their even share.",
    evidence="readings",
)
NEAR_500 = _on_top_60(
    "most_near_500",
    "After 100 steps, most of the top 60 channels lie near channel 500.",
    rule=f"{_ONE_IN_FIVE} over 30 of them lie in channels 400 to 599.",
    evidence="readings",
)
TOO_MANY = _on_probability(
    "sixty_too_many",
    "After 100 steps, sixty channels are more than cross-validation would keep.",
    rule=f"{_ONE_IN_FIVE} it keeps at most half as many.",
    evidence="readings",
)
ACCURATE = _on_predictions(
    "predicts_accurately",
    "PLS on Random Frog's top 60 channels predicts accurately.",
    rule=f"{_ONE_IN_FIVE} R² on the test samples is at least 0.9.",
    evidence="readings",
)
EFFECTIVE = _in_closing(
    "selects_effectively",
    "In 100 steps, Random Frog selects useful channels.",
    rule="Under every reading, the top 60 have a lower mean test error than 60 random channels.",
    evidence="gains",
)
SMALL_START = _on_top_60(
    "small_q",
    "Too small a first subset may give the channels at the start a high probability.",
    rule=f"Raising it from {SMALL_Q} to {LARGE_Q} halves the share of runs with that cluster, "
    "and at least half of a cluster's channels were visited. Partly if only one holds.",
    evidence="clusters",
)
TIE = Claim(
    "tie_in_a_sort",
    "Random Frog's cluster at the start of the spectrum comes from a tie in a sort.",
    "",
    "Refuted unless breaking the ties at random removes the cluster from most runs that have it.",
    kind="discovery",
    evidence="start",
)
TWO_CHANNELS = Claim(
    "moisture_from_two_channels",
    "The Corn data's moisture was probably computed from two of its 700 wavelengths.",
    "",
    "Refuted unless two channels predict the test samples within 1.5 times the error of rounding, "
    "while for every other property and instrument the best two miss by over 10 times it.",
    kind="discovery",
    evidence="best_pairs",
)
# By their titles in the figure: the claims that describe the tutorial's one run.
ONE_RUN = {
    "Few channels\nvisited": FEW_VISITED,
    "A cluster at\nthe start": NEAR_START,
    "Most near\nchannel 500": NEAR_500,
    "CV keeps\n30 or fewer": TOO_MANY,
    "R² of 0.9\nor more": ACCURATE,
}
ALL = [*ONE_RUN.values(), EFFECTIVE, SMALL_START, TIE, TWO_CHANNELS]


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
    judged = {name: claim.judge_draws("", each, **limits) for name, each in found.items()}
    verdicts = [each.verdict for each in judged.values()]
    measured = (
        f"from {ends[0]} to {ends[1]}; holds under {verdicts.count('reproduced')} of {len(found)} "
        f"readings, and fails under {verdicts.count('not reproduced')}"
    )
    return replace(claim.judge_readings(judged), measured=measured)


def clusters(runs: pd.DataFrame, large: pd.DataFrame) -> pd.DataFrame:
    """How often the cluster at the start appears, and how much of it the frog ever visited."""
    lines = {
        q: (part["cluster"].mean(), part.loc[part["cluster"], "visited at the start"].mean())
        for q, part in {SMALL_Q: runs, LARGE_Q: large}.items()
    }
    return pd.DataFrame(lines, ["runs with the cluster", "of it, visited"]).T.rename_axis("Q")


def of_the_first_subset(runs: pd.DataFrame, large: pd.DataFrame) -> Claim:
    """From lines of ``short_runs`` that start with the small and with the large subset."""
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


def of_the_runs(runs: pd.DataFrame) -> list[Claim]:
    """From what ``short_runs`` gives for the small first subset."""
    like, judged = likenesses(runs), []
    for claim in ONE_RUN.values():
        shares = by_reading(runs, like[claim.id], share_interval)
        judged.append(_under_every(claim, shares, "{:.0%} of runs", low=ORDINARY))
    ratios = by_reading(runs, runs["against random"], ratio_interval)
    return [*judged, _under_every(EFFECTIVE, ratios, "{:.2f} times the error", high=1)]


def of_the_ties(runs: pd.DataFrame) -> Claim:
    gone = ~runs.loc[runs["cluster"], "cluster, ties at random"]
    measured = (
        f"{len(gone)} of our {len(runs)} runs have the tutorial's cluster, and {gone.sum()} of "
        "them lose it when ties are broken at random. We have not seen its figure."
    )
    return TIE.judge_draws(measured, share_interval(gone), low=0.5)


def of_the_pairs(pairs: pd.DataFrame) -> Claim:
    """From what ``best_pairs`` gives for every property and instrument."""
    errors = pairs.set_index("data")["error ÷ rounding"]
    moisture, others = errors["moisture on m5"], errors.drop("moisture on m5")
    measured = (
        f"On one instrument, they predict new samples with {moisture:.1f} times the error of "
        f"rounding alone; for any other property or instrument, the best two give at least "
        f"{others.min():.0f} times. No record confirms it."
    )
    return TWO_CHANNELS.judge(measured, moisture <= 1.5 and others.min() > 10)
