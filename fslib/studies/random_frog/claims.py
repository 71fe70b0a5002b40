"""What the tutorial asserts, and our own checks.

The tutorial names no property, instrument, limit on components or scaling. Each combination of
these is a *reading* of it, and its claims are judged on the runs of all readings.
"""

from typing import Any

import numpy as np
import pandas as pd

from fslib.studies.claims import Claim
from fslib.studies.intervals import Interval, mean_interval, share_interval
from fslib.studies.random_frog.protocol import TOP, shared

READING = ["data", "components", "scaled"]
SMALL_Q, LARGE_Q = 2, 50
_N_READINGS = 48
_TUTORIAL = "Random Frog tutorial, section 3, "
_ON_TOP_60, _ON_PROBABILITY = _TUTORIAL + "on the top 60", _TUTORIAL + "on the probabilities"

FEW_VISITED = Claim(
    "few_visited",
    "After 100 steps on Corn, few channels have a probability above zero.",
    "few",
    "In every reading, a run visits on average under a fifth of the 700 channels.",
    source=_ON_PROBABILITY,
    evidence="readings",
)
CONCENTRATED = Claim(
    "concentrated",
    "After 100 steps, the probability is concentrated.",
    "fairly concentrated",
    "In every reading, 20 channels hold on average over half of all the probability.",
    source=_ON_PROBABILITY,
    evidence="readings",
)
NEAR_500 = Claim(
    "most_near_500",
    "After 100 steps, most of the top 60 channels lie near channel 500.",
    "most",
    "In every reading, on average over 30 of them lie in channels 450 to 549.",
    source=_ON_TOP_60,
    evidence="readings",
)
NEAR_START = Claim(
    "some_near_start",
    "After 100 steps, some of the top 60 channels cluster at the start of the spectrum.",
    "some, in its one run",
    "At least 1 run in 5 has 10 or more of them in channels 0 to 59, twice their even share.",
    source=_ON_TOP_60,
    evidence="start",
)
SMALL_START = Claim(
    "small_q",
    "The cluster at the start comes from too small a first subset, Q.",
    "offered as a likely cause",
    f"Raising Q from {SMALL_Q} to {LARGE_Q} lowers the share of runs with that cluster by at "
    "least 10 points, paired by reading.",
    source=_ON_TOP_60,
    evidence="start",
)
START_PROBABLE = Claim(
    "start_probable",
    "The channels in the cluster at the start have a high selection probability.",
    "high",
    "In runs with that cluster, at least half of its channels have a probability above zero.",
    source=_ON_TOP_60,
    evidence="start",
)
TOO_MANY = Claim(
    "sixty_too_many",
    "Sixty channels are too many; cross-validation should set the number.",
    "fewer than 60",
    "Over all runs, cross-validation keeps under 60, with a lower test error; partly if only one "
    "holds.",
    source=_ON_PROBABILITY,
    evidence="readings",
)
ACCURATE = Claim(
    "predicts_accurately",
    "PLS on the top 60 channels predicts accurately.",
    "high accuracy",
    "In every reading, the mean R² on the test samples is at least 0.9.",
    source=_TUTORIAL + "on the predictions",
    evidence="readings",
)
EFFECTIVE = Claim(
    "selects_effectively",
    "Random Frog selects useful channels.",
    "effective",
    "Over all runs of 100 steps, the top 60 have a lower test error than 60 random channels.",
    source=_TUTORIAL + "closing remarks",
    evidence="readings",
)
_SOURCE_CLAIMS = (
    *(FEW_VISITED, CONCENTRATED, NEAR_500, NEAR_START, SMALL_START, START_PROBABLE),
    *(TOO_MANY, ACCURATE, EFFECTIVE),
)


def _obstacle(runs: pd.DataFrame) -> str:
    """Why these runs cannot stand for the tutorial's, if they cannot."""
    if not runs["published"].all():
        return "the spectra, or the frog's settings, are not the source's"
    if runs.groupby([*READING, "Q"]).ngroups != 2 * _N_READINGS or set(runs["Q"]) != {
        SMALL_Q,
        LARGE_Q,
    }:
        return f"it takes all {_N_READINGS} readings, and so the whole of the Corn data"
    return ""


def judge(runs: pd.DataFrame) -> tuple[list[Claim], str]:
    """The source's claims, and the findings in words. ``runs`` holds lines of ``describe``."""
    if reason := _obstacle(runs):
        return [c.not_run(reason) for c in _SOURCE_CLAIMS], f"No claim is judged: {reason}."
    affected = runs.pivot_table("cluster at the start", READING, "Q")
    runs = runs[runs["Q"] == SMALL_Q]
    cluster = runs[runs["cluster at the start"]]
    visited = 1 - cluster["at the start, never visited"] / cluster["at the start"]
    often, gain = share_interval(runs["cluster at the start"]), _ratio(runs["against random"])
    kept, tuned = mean_interval(runs["kept by CV"] / TOP), _ratio(runs["CV against 60"])
    small, large = affected[SMALL_Q], affected[LARGE_Q]
    claims = [
        _in_every_reading(FEW_VISITED, runs, "visited", "{:.0f} to {:.0f} channels", high=140),
        _in_every_reading(
            CONCENTRATED, runs, "share of the top 20", "20 channels hold {:.0%} to {:.0%}", low=0.5
        ),
        _in_every_reading(NEAR_500, runs, "near 500", "{:.0f} to {:.0f} of the 60", low=30),
        NEAR_START.judge_draws(f"{often.text('.0%')} of runs", often, low=0.2),
        SMALL_START.judge_draws(
            f"from {small.mean():.0%} to {large.mean():.0%} of runs",
            mean_interval(small - large),
            low=0.1,
        ),
        START_PROBABLE.judge_draws(
            f"{mean_interval(visited).text('.0%')} of them were ever visited",
            mean_interval(visited),
            low=0.5,
        )
        if len(cluster)
        else START_PROBABLE.undecided("no run has that cluster"),
        TOO_MANY.judge_draws(
            f"{TOP * kept.estimate:.0f} channels, with {tuned.text(2)} times the error of 60",
            kept,
            tuned,
            high=1,
        ),
        _in_every_reading(ACCURATE, runs, "R2", "an R² of {:.2f} to {:.2f}", low=0.9),
        EFFECTIVE.judge_draws(f"{gain.text(2)} times the error of a random 60", gain, high=1),
    ]
    accuracy = runs.groupby(READING)["R2"].mean()
    findings = (
        f"A run of 100 steps visits about {runs['visited'].mean():.0f} channels, and on average "
        f"{runs['near 500'].mean():.0f} of its top 60 lie near channel 500, where the tutorial "
        f"saw most. Its cluster at the start appears in {small.mean():.0%} of runs, and in "
        f"{large.mean():.0%} with a larger first subset; {1 - visited.mean():.0%} of the channels "
        "in it were never visited, and enter only as ties at probability zero. "
        f"The top 60 have {gain.estimate:.2f} times the error of 60 random channels. "
        f"Their R² runs from {accuracy.min():.2f} to {accuracy.max():.2f} with the property, "
        "instrument and settings, which the tutorial does not name."
    )
    return claims, findings


def _ratio(ratios: Any) -> Interval:
    """The geometric mean, so that half and double cancel."""
    return Interval(*np.exp(mean_interval(np.log(ratios))))


def _in_every_reading(
    claim: Claim, runs: pd.DataFrame, column: str, words: str, **limits: float
) -> Claim:
    """A verdict only if all readings give it, since we cannot know which one the source used."""
    intervals = [mean_interval(values) for _, values in runs.groupby(READING)[column]]
    means = [each.estimate for each in intervals]
    measured = f"{words.format(min(means), max(means))}, by reading"
    judged = claim.judge_draws(measured, *intervals, **limits)
    if judged.verdict != "partly":
        return judged
    return claim.undecided(f"{measured}; it depends on the reading, which the source leaves open")


def checks(runs: pd.DataFrame, cars: tuple[float, pd.DataFrame] | None) -> list[Claim]:
    """Our own checks. ``cars`` comes from ``cars_paper``, or is None without the Corn data."""
    repeatable = Claim(
        "short_runs_agree",
        "Two runs of 100 steps select much the same channels.",
        "not tried",
        "Over all readings, the visited channels in their top 60 have at least 30 in common.",
        kind="ours",
        evidence="agreement",
    )
    worthwhile = Claim(
        "beats_full_spectrum",
        "The top 60 of a 100-step run predict better than the whole spectrum.",
        "not tried",
        "Over all readings, their test error is below that of tuned PLS on every channel.",
        kind="ours",
        evidence="readings",
    )
    if reason := _obstacle(runs):
        return [repeatable.not_run(reason), worthwhile.not_run(reason), *_cars_paper(cars)]
    runs = runs[runs["Q"] == SMALL_Q]
    tops = runs.groupby(READING)["top visited"]
    common = mean_interval(TOP * np.concatenate([shared(each) for _, each in tops]))
    ratio = _ratio(runs["against full spectrum"])
    return [
        repeatable.judge_draws(f"{common.text(1)} channels in common", common, low=30),
        worthwhile.judge_draws(f"{ratio.text(2)} times its error", ratio, high=1),
        *_cars_paper(cars),
    ]


def _cars_paper(cars: tuple[float, pd.DataFrame] | None) -> list[Claim]:
    about = {"kind": "ours", "source": "CARS paper, second-hand", "evidence": "key_pair"}
    key_pair = Claim(
        "key_pair",
        "For moisture on m5, a long walk finds the known wavelengths, 1908 and 2108 nm.",
        "1908, 2108",
        "They are the two most probable channels in over half of the chains of 10,000 steps.",
        **about,
    )
    full_pls = Claim(
        "full_pls_rmsecv",
        "PLS on the whole m5 spectrum predicts moisture with an RMSECV of 0.0229.",
        "0.0229",
        "Equal to four decimals, with scaled channels, 10 components and 10 folds.",
        **about,
    )
    cars_pair = Claim(
        "cars_finds_pair",
        "CARS selects 1908 and 2108 nm for moisture on m5 in practically every run.",
        "500 of 500 runs",
        "At least 99% of runs select both, the lowest rate that 500 of 500 makes plausible.",
        **about,
    )
    if cars is None:
        return [claim.not_run("needs moisture on m5") for claim in (key_pair, full_pls, cars_pair)]
    full, runs = cars

    def often(claim: Claim, selector: str, share: float) -> Claim:
        found = runs.loc[runs["selector"] == selector, "found"]
        measured = f"{found.sum()} of {len(found)} runs"
        return claim.judge_draws(measured, share_interval(found), low=share)

    return [
        often(key_pair, "Random Frog", 0.5),
        full_pls.judge(f"{full:.4f}", f"{full:.4f}" == "0.0229"),
        often(cars_pair, "CARS", 0.99),
    ]
