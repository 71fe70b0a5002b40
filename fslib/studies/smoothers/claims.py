"""What chapter 5 prints or asserts about smoothers, and the rules that judge it."""

import numpy as np
import pandas as pd

from fslib.core.arrays import Floats
from fslib.studies.claims import Claim, said_in
from fslib.studies.intervals import distance_interval, mean_interval

BOOK_ERRORS = pd.Series(
    {"raw_train": 0.080, "raw_test": 0.255, "smooth_train": 0.185, "smooth_test": 0.158}
)
NO_DATA, OTHER_WAVELETS = "data missing", "needs sym8 and the universal threshold"
_BOOK = "Elements of Statistical Learning"
_on_figure_5_19 = said_in(f"{_BOOK}, on Figure 5.19")
_ABOVE_ZERO = np.nextafter(0, 1)  # a tie is no win

BEST_DF = Claim(
    "nine_df_best",
    "On the book's test curve, a smoothing spline with 9 degrees of freedom predicts better than "
    "one with 5 or 15.",
    "9 is best of the three",
    "Its mean prediction error is below that of each, paired by sample.",
    source=f"{_BOOK}, Figure 5.9",
    evidence="error_by_df",
)
SPLINE_WINS = _on_figure_5_19(
    "spline_wins_when_smooth",
    "A smoothing spline beats wavelets when the truth is smooth.",
    rule="It is closer to the truth, whether the wavelets join the signal's ends or reflect them.",
    evidence="smooth_contest",
)
BONE_LAMBDA = Claim(
    "bone_lambda",
    "For the bone density curves, a penalty of 0.00022 gives about 12 degrees of freedom.",
    "0.00022 and 12",
    "With age scaled to run from 0 to 1, as R's smooth.spline does, they round to 12 for both "
    "sexes; partly if they do for one.",
    kind="printed",
    source=f"{_BOOK}, Figure 5.6",
    evidence="bone",
)
SPURT = Claim(
    "girls_grow_earlier",
    "Girls' spurt in bone density comes about two years before boys'.",
    "about two years",
    "The gap between the peaks of the two curves rounds to 2 years.",
    source=f"{_BOOK}, on Figure 5.6",
    evidence="bone",
)
PRINTED_RATES = Claim(
    "phoneme_printed_rates",
    "Logistic regression tells the vowels aa and ao apart with the four printed error rates.",
    "raw 0.080 and 0.255, smoothed 0.185 and 0.158 (training and test)",
    "The book prints one random split. Each rate is ordinary: within 2.5 standard deviations of "
    "the mean of our splits.",
    kind="printed",
    source=f"{_BOOK}, section 5.2.3",
    evidence="phoneme",
)
LOCAL = _on_figure_5_19(
    "wavelets_localise_spikes",
    "On the NMR signal a spline adds detail everywhere, and wavelets only at the spikes.",
    rule="The wavelet fit varies under half as much as the spline's in the signal's quiet half, "
    "and over half as much at the tallest spike.",
    evidence="nmr_detail",
)


def best_df(errors: pd.DataFrame) -> Claim:
    """``errors`` has the prediction error, with a row for each sample and a column for each df."""
    measured = ", ".join(f"{errors[df].mean():.2f} at {df} df" for df in (5, 9, 15))
    gains = [mean_interval(errors[df] - errors[9]) for df in (5, 15)]
    return BEST_DF.judge_draws(measured, *gains, low=_ABOVE_ZERO)


def smooth_truth(errors: pd.DataFrame) -> Claim:
    """``errors`` has a column for the spline, and one for each way to treat the ends."""
    readings = {}
    for name in errors.columns.drop("spline"):
        gain = mean_interval(errors[name] - errors["spline"])
        readings[name] = SPLINE_WINS.judge_draws(f"closer by {gain.text()}", gain, low=_ABOVE_ZERO)
    return SPLINE_WINS.judge_readings(readings)


def bone(curves: pd.DataFrame) -> list[Claim]:
    """``curves`` comes from ``protocol.bone_curves``."""
    df, peak = curves["df"], curves["age at peak"]
    matches, gap = df.round() == 12, peak["male"] - peak["female"]
    measured = ", ".join(f"{sex} {each:.1f} df" for sex, each in df.items())
    return [
        BONE_LAMBDA.judge(measured, matches.all(), matches.any()),
        SPURT.judge(f"{gap:.1f} years", round(gap) == 2),
    ]


def phoneme(errors: pd.DataFrame, printed: pd.Series = BOOK_ERRORS) -> Claim:
    """``errors`` has the four rates, with a row for each split."""
    distances = [distance_interval(rate, errors[name].dropna()) for name, rate in printed.items()]
    furthest = max(abs(each.estimate) for each in distances)
    measured = f"the least ordinary lies {furthest:.1f} standard deviations from our mean"
    return PRINTED_RATES.judge_draws(measured, *distances, low=-2.5, high=2.5)


def detail(signal: Floats, fits: dict[str, Floats]) -> pd.DataFrame:
    """Each fit's standard deviation within stretches of 32 readings, where quiet and where not."""
    stretches = pd.DataFrame(fits | {"signal": signal}).groupby(np.arange(len(signal)) // 32).std()
    ranked = stretches.sort_values("signal")[[*fits]]
    places = {"quiet half": ranked[: len(ranked) // 2].mean(), "tallest spike": ranked.iloc[-1]}
    return pd.DataFrame(places).T


def localised(detail: pd.DataFrame) -> Claim:
    quiet, spike = detail["wavelets"] / detail["spline"]
    measured = f"{quiet:.2f} as much in the quiet half, and {spike:.2f} at the spike"
    return LOCAL.judge(measured, quiet < 0.5 < spike)
