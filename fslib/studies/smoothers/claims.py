"""What chapter 5 prints or asserts about smoothers, and the rules that judge it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fslib.basis import SmoothingSpline, WaveletShrinkage
from fslib.core.arrays import Floats
from fslib.data import load
from fslib.studies.basis_expansion.claims import count_verdicts
from fslib.studies.claims import Claim
from fslib.studies.intervals import mean_interval, share_interval

BOOK_ERRORS = pd.Series(
    {"raw_train": 0.080, "raw_test": 0.255, "smooth_train": 0.185, "smooth_test": 0.158}
)

_BOOK = "Elements of Statistical Learning"
_OTHER_DATA, _OTHER_WAVELETS = "needs the book's data", "needs sym8 and the universal threshold"
_ours = partial(Claim, published="", kind="ours")

BEST_DF = Claim(
    "nine_df_best",
    "On the book's test curve, a smoothing spline with 9 degrees of freedom predicts better than "
    "one with 5 or 15.",
    "9 is best of the three",
    "Its mean prediction error is below that of each, paired by sample.",
    source=f"{_BOOK}, Figure 5.9",
    evidence="error_by_df",
)
BONE_LAMBDA = Claim(
    "bone_lambda",
    "For the bone density curves, a penalty of 0.00022 gives about 12 degrees of freedom.",
    "0.00022 and 12",
    "At that penalty the degrees of freedom round to 12 for both sexes, with age scaled to run "
    "from 0 to 1, as in R; partly if they do for one.",
    kind="printed",
    source=f"{_BOOK}, Figure 5.6",
    evidence="bone_penalty",
)
PRINTED_RATES = Claim(
    "phoneme_printed_rates",
    "Logistic regression tells the vowels aa and ao apart with the four printed error rates.",
    "raw 0.080 and 0.255, smoothed 0.185 and 0.158 (training and test)",
    "Each mean over random splits is within 0.03 of the printed rate. That is two standard errors "
    "of a rate from one test set, and the book's split is not published.",
    kind="printed",
    source=f"{_BOOK}, section 5.2.3",
    evidence="phoneme",
)
SMOOTHING_WINS = Claim(
    "phoneme_smoothing_wins",
    "Smoothing the coefficients lowers the test error of phoneme recognition.",
    "0.158 against 0.255",
    "The mean test error is lower, paired by split.",
    source=f"{_BOOK}, section 5.2.3",
    evidence="phoneme",
)
WAVELETS_SPARSE = Claim(
    "wavelets_sparse_on_spikes",
    "Wavelets fit the spiky NMR signal with far fewer degrees of freedom than a spline.",
    "a figure",
    "They keep under half as many coefficients as the spline chosen by GCV has degrees of freedom.",
    source=f"{_BOOK}, Figure 5.19, top",
    evidence="nmr_fits",
)
SPLINE_WINS = Claim(
    "spline_wins_when_smooth",
    "A smoothing spline beats wavelets when the truth is smooth.",
    "a figure",
    "Its mean squared distance from the truth is lower, paired by sample.",
    source=f"{_BOOK}, Figure 5.19, bottom",
    evidence="smooth_contest",
)
LEAVE_ONE_OUT = _ours(
    "leave_one_out_chooses_well",
    "Leaving one point out chooses nearly the best degrees of freedom.",
    rule="The prediction error at its choice is on average within 5% of the least in that sample.",
    evidence="error_by_df",
)
TYPICAL_SPLIT = _ours(
    "phoneme_error_rates",
    "The book's smoothed phoneme error, 0.158, is typical of a random split.",
    rule="From a quarter to three quarters of the splits do as well.",
    evidence="phoneme",
)
NEW_SPEAKERS = _ours(
    "phoneme_new_speakers",
    "Smoothing the coefficients also helps with speakers whom the model has never heard.",
    rule="It makes fewer errors on the data set's own test speakers, paired by speaker.",
    evidence="new_speakers",
)
ENDS_REFLECTED = _ours(
    "spline_wins_with_ends_reflected",
    "On a smooth truth the spline still wins if the wavelets reflect the signal at its ends.",
    rule=SPLINE_WINS.rule,
    evidence="smooth_contest",
)
WAVELETS_WIN = _ours(
    "wavelets_win_on_spikes",
    "Wavelets come closer than a spline to a known truth of narrow spikes.",
    rule="Their mean squared distance from the truth is lower, paired by sample.",
    evidence="spiky_contest",
)


def no_data(*wanted: Claim) -> list[Claim]:
    return [claim.not_run("data missing") for claim in wanted]


def is_books_curve(truth: Callable[[Floats], Floats], noise: float) -> bool:
    x = np.linspace(0, 1, 101)
    return noise == 1 and np.allclose(truth(x), np.sin(12 * (x + 0.2)) / (x + 0.2))


def _lower(claim: Claim, ours: pd.Series, rival: pd.Series) -> Claim:
    gain = mean_interval(rival - ours)
    measured = f"{ours.mean():.3f} against {rival.mean():.3f}; gain {gain.text(3)}"
    return claim.judge_draws(measured, gain, low=np.nextafter(0, 1))


def best_df(errors: pd.DataFrame, published: bool) -> Claim:
    """``errors`` has the prediction error, with a row for each sample and a column for each df."""
    if not (published and {5, 9, 15} <= set(errors)):
        return BEST_DF.not_run("needs the book's curve, noise, 100 points and three df")
    measured = ", ".join(f"{errors[df].mean():.2f} at {df} df" for df in (5, 9, 15))
    gains = [mean_interval(errors[df] - errors[9]) for df in (5, 15)]
    return BEST_DF.judge_draws(measured, *gains, low=np.nextafter(0, 1))


def leave_one_out(errors: pd.DataFrame, estimates: pd.DataFrame) -> Claim:
    chosen = errors.to_numpy()[np.arange(len(errors)), estimates.to_numpy().argmin(axis=1)]
    excess = mean_interval(chosen / errors.min(axis=1) - 1)
    return LEAVE_ONE_OUT.judge_draws(
        f"{excess.text('.1%')} above the least error", excess, high=0.05
    )


def bone(df_at_lambda: pd.Series, X: pd.DataFrame) -> Claim:
    """``df_at_lambda`` has each sex's df at the book's penalty, for age from 0 to 1."""
    if not X.equals(load("bone").X):
        return BONE_LAMBDA.not_run(_OTHER_DATA)
    matches = df_at_lambda.round() == 12
    measured = ", ".join(f"{sex} {df:.1f} df" for sex, df in df_at_lambda.items())
    return BONE_LAMBDA.judge(measured, matches.all(), matches.any())


def phoneme(errors: pd.DataFrame, spectra: Floats, H: Floats, n_train: int) -> list[Claim]:
    """``errors`` has the four rates, with a row for each split. The last claim is ours."""
    X, sound, _ = load("phoneme")
    wanted = (PRINTED_RATES, SMOOTHING_WINS, TYPICAL_SPLIT)
    if not np.array_equal(spectra, X[sound.isin(["aa", "ao"])]):
        return [claim.not_run(_OTHER_DATA) for claim in wanted]
    if (H.shape[1], n_train) != (12, 1000):
        return [claim.not_run("needs 12 splines and 1,000 training rows") for claim in wanted]
    misses = [mean_interval(errors[name] - rate) for name, rate in BOOK_ERRORS.items()]
    means = errors[BOOK_ERRORS.index].mean()
    measured = "raw {:.3f} and {:.3f}, smoothed {:.3f} and {:.3f}".format(*means)
    as_low = share_interval(errors["smooth_test"].round(3) <= BOOK_ERRORS["smooth_test"])
    return [
        PRINTED_RATES.judge_draws(measured, *misses, low=-0.03, high=0.03),
        _lower(SMOOTHING_WINS, errors["smooth_test"], errors["raw_test"]),
        TYPICAL_SPLIT.judge_draws(
            f"{as_low.text('.0%')} of the splits do as well", as_low, low=0.25, high=0.75
        ),
    ]


def new_speakers(errors: pd.DataFrame) -> Claim:
    """``errors`` has each model's error rate, with a row for each test speaker."""
    return _lower(NEW_SPEAKERS, errors["smooth"], errors["raw"])


def _as_in_the_book(model: WaveletShrinkage) -> bool:
    return model.get_params() == WaveletShrinkage(boundary="periodic").get_params()


def nmr(wavelets: WaveletShrinkage, spline: SmoothingSpline, signal: pd.Series) -> Claim:
    if not signal.equals(load("nmr").y):
        return WAVELETS_SPARSE.not_run(_OTHER_DATA)
    if not _as_in_the_book(wavelets):
        return WAVELETS_SPARSE.not_run(_OTHER_WAVELETS)
    measured = f"{wavelets.df_} against {spline.df_:.0f} df"
    return WAVELETS_SPARSE.judge(measured, wavelets.df_ < spline.df_ / 2)


def smooth_truth(errors: pd.DataFrame, models: Mapping[str, Any], published: bool) -> list[Claim]:
    """``errors`` has each model's squared error, a row for each sample. The last claim is ours."""
    if not published:
        return [claim.not_run(_OTHER_DATA) for claim in (SPLINE_WINS, ENDS_REFLECTED)]
    source = _lower(SPLINE_WINS, errors["spline"], errors["wavelets"])
    return [
        source if _as_in_the_book(models["wavelets"]) else SPLINE_WINS.not_run(_OTHER_WAVELETS),
        _lower(ENDS_REFLECTED, errors["spline"], errors["wavelets, ends reflected"]),
    ]


def spiky_truth(errors: pd.DataFrame) -> Claim:
    return _lower(WAVELETS_WIN, errors["wavelets"], errors["spline"])


def findings(judged: Sequence[Claim]) -> str:
    """What holds and what does not, from the verdicts on the book's claims and on ours."""
    verdict = {claim.id: claim.verdict for claim in judged}
    sentences = [count_verdicts(judged, "smoothers")]
    if verdict[SMOOTHING_WINS.id] == "reproduced":
        lucky = verdict[TYPICAL_SPLIT.id] == "not reproduced"
        but = ", although the printed error of 0.158 is not typical of a random split" * lucky
        sentences.append(f"Smooth coefficients recognise vowels better than raw ones{but}.")
    if verdict[SPLINE_WINS.id] == verdict[WAVELETS_SPARSE.id] == "reproduced":
        sentences.append(
            "A spline beats wavelets on a smooth signal, and wavelets describe a spiky one with "
            "far fewer parameters."
        )
    if verdict[WAVELETS_WIN.id] == "not reproduced" and verdict[SPLINE_WINS.id] != "not run":
        sentences.append(
            "Fewer parameters need not mean a smaller error: on spikes of known shape the spline "
            "comes closer, because shrinking lowers the peaks."
        )
    return " ".join(sentences)
