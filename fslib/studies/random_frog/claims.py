"""What the tutorial and the CARS paper say about Corn, and the rules that test it."""

import pandas as pd

from fslib.frog import RandomFrog
from fslib.studies.claims import Claim
from fslib.studies.random_frog.protocol import MOISTURE_PAIR, TOP, Split, per_run, top_rmsep

FEW_VISITED = Claim(
    "few_visited",
    "After 100 Random Frog steps on Corn, few channels have a probability above zero.",
    "few",
    "The median run visits under a fifth of the 700 channels.",
)
NEAR_500 = Claim(
    "most_near_500",
    "After 100 steps, most of the top 60 channels lie near channel 500.",
    "most",
    "The median run has over 30 in channels 450 to 549; partly if over an even share (9).",
)
NEAR_START = Claim(
    "some_near_start",
    "After 100 steps, the frog also favours some channels at the start of the spectrum.",
    "some",
    "Half the runs have over an even share (5) of visited top channels in 0 to 59; partly if a "
    "tenth do once unvisited ones count.",
)
TOO_MANY = Claim(
    "sixty_too_many",
    "Sixty channels are too many; cross-validation should set the number.",
    "fewer than 60",
    "Cross-validation keeps under 60, with a lower test error; partly if only one holds.",
)
KEY_PAIR = Claim(
    "key_pair",
    "The key wavelengths for Corn moisture are 1908 and 2108 nm.",
    "1908, 2108 (CARS paper)",
    "They are the two most probable channels of the long chains.",
)
FULL_PLS = Claim(
    "full_pls_rmsecv",
    "PLS on the whole Corn spectrum predicts moisture with an RMSECV of 0.0229.",
    "0.0229 (CARS paper)",
    "Equal to four decimals, with autoscaling, 10 components and 10 folds.",
)
CARS_PAIR = Claim(
    "cars_finds_pair",
    "CARS selects 1908 and 2108 nm for Corn moisture in every run.",
    "500 of 500 runs",
    "Every run selects both; partly if nine in ten do.",
)


def judge(
    corn: Split, instrument: str, runs: pd.DataFrame, frog: RandomFrog, cars: pd.DataFrame | None
) -> list[Claim]:
    """Every verdict. ``cars`` is None when the moisture values are not available."""
    short = per_run(runs).loc[10]
    located = [_near_500(short), _near_start(short), _key_pair(frog)]
    if cars is None or (corn.y.name, instrument) != ("moisture", "m5"):
        located = [claim.not_run("needs moisture on m5") for claim in located]
    elif frog.n_iter < 10_000:
        located[-1] = KEY_PAIR.not_run("needs 10000 steps")
    few = FEW_VISITED.judge(_spread(short.visited), short.visited.median() < corn.X.shape[1] / 5)
    return [few, *located[:2], _too_many(corn, frog), located[2], *_cars_paper(cars)]


def _spread(counts: pd.Series) -> str:
    low, middle, high = counts.quantile([0.05, 0.5, 0.95])
    return f"{middle:.0f} (90% of runs: {low:.0f} to {high:.0f})"


def _near_500(short: pd.DataFrame) -> Claim:
    typical = short.near_500.median()
    return NEAR_500.judge(_spread(short.near_500), typical > TOP / 2, partly=typical > 9)


def _near_start(short: pd.DataFrame) -> Claim:
    visited = (short.start_visited > 5).mean()
    padded = (short.start_visited + short.start_unvisited > 5).mean()
    measured = f"{visited:.0%} of runs; {padded:.0%} counting channels never visited"
    return NEAR_START.judge(measured, visited >= 0.5, partly=padded >= 0.1)


def _too_many(corn: Split, frog: RandomFrog) -> Claim:
    kept, chosen, sixty = frog.support_.sum(), corn.rmsep(frog), top_rmsep(corn, frog)
    measured = f"{kept} channels: RMSEP {chosen:.2g}, against {sixty:.2g} with 60"
    fewer, better = kept < TOP, chosen < sixty
    return TOO_MANY.judge(measured, fewer and better, partly=fewer or better)


def _key_pair(frog: RandomFrog) -> Claim:
    pair = sorted(frog.feature_names_in_[frog.ranking_ <= 2])
    return KEY_PAIR.judge(", ".join(pair), pair == MOISTURE_PAIR)


def _cars_paper(cars: pd.DataFrame | None) -> list[Claim]:
    if cars is None:
        return [claim.not_run("needs moisture on m5") for claim in (FULL_PLS, CARS_PAIR)]
    full, found = f"{cars.full_rmsecv.iloc[0]:.4f}", cars.has_pair
    return [
        FULL_PLS.judge(full, full == "0.0229"),
        CARS_PAIR.judge(f"{found.sum()} of {len(found)} runs", found.all(), found.mean() >= 0.9),
    ]
