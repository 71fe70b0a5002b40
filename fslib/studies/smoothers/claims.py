"""What chapter 5 prints or asserts about smoothers, and whether it holds."""

import pandas as pd

from fslib.studies.claims import Claim
from fslib.studies.smoothers.protocol import DFS_SHOWN, spread

BOOK_ERRORS = pd.Series(
    {"raw_train": 0.080, "raw_test": 0.255, "smooth_train": 0.185, "smooth_test": 0.158}
)
BOOK_DF = 12  # of the phoneme filter, and of the bone curves
_ENOUGH = 40  # repeats, for a 95% rule to mean something
_NO_DATA, _OTHER_DF, _TOO_FEW = "data missing", f"df is not {BOOK_DF}", f"under {_ENOUGH} repeats"

SMOOTHING_WINS = Claim(
    "phoneme_smoothing_wins",
    "Smoothing the coefficients lowers the test error of phoneme recognition.",
    "0.158 against 0.255",
    "lower in at least 95% of random splits",
)
ERROR_RATES = Claim(
    "phoneme_error_rates",
    "The four printed phoneme error rates are typical of a random split.",
    "raw 0.080, 0.255; smoothed 0.185, 0.158 (training, test)",
    "all four within the central 95% of our splits; partly if at least two",
)
BONE_LAMBDA = Claim(
    "bone_lambda",
    "Twelve degrees of freedom correspond to one lambda for both bone density curves.",
    "about 0.00022",
    "both round to 0.00022, with age rescaled to run from 0 to 1; partly if one does",
)
BEST_DF = Claim(
    "nine_df_best",
    "In Figure 5.9, a spline with 9 df predicts better than one with 5 or 15.",
    "9 df is best",
    "lowest mean prediction error of the three",
)
TENSOR_SIZE = Claim(
    "tensor_parameters",
    "The additive and tensor product models of Figure 5.11 have 7 and 16 parameters.",
    "7 and 16",
    "the ranks of both fitted models are equal to these",
)
WAVELETS_SPARSE = Claim(
    "wavelets_sparse_on_spikes",
    "Wavelets fit the spiky NMR signal with far fewer degrees of freedom than a spline.",
    "Figure 5.19, top",
    "under half the df of the spline that GCV chooses",
)
SPLINE_WINS = Claim(
    "spline_wins_when_smooth",
    "A smoothing spline beats wavelets when the truth is smooth.",
    "Figure 5.19, bottom",
    "lower squared error in at least 95% of samples",
)


def phoneme(errors: pd.DataFrame | None, df: int) -> list[Claim]:
    if errors is None or df != BOOK_DF or len(errors) < _ENOUGH:
        reason = _NO_DATA if errors is None else _OTHER_DF if df != BOOK_DF else _TOO_FEW
        return [SMOOTHING_WINS.not_run(reason), ERROR_RATES.not_run(reason)]
    wins, ours = errors["smooth_test"] < errors["raw_test"], spread(errors)
    inside = BOOK_ERRORS.between(ours["2.5%"], ours["97.5%"])
    means = f"{ours.at['smooth_test', 'mean']:.3f} against {ours.at['raw_test', 'mean']:.3f}"
    as_low = (errors["smooth_test"].round(3) <= BOOK_ERRORS["smooth_test"]).sum()
    return [
        SMOOTHING_WINS.judge(f"{means}; lower in {wins.sum()} of {len(wins)}", wins.mean() >= 0.95),
        ERROR_RATES.judge(
            f"{inside.sum()} of 4 inside; {as_low} of {len(errors)} splits reach 0.158",
            inside.all(),
            inside.sum() >= 2,
        ),
    ]


def bone(summary: pd.DataFrame | None, df: float) -> Claim:
    if summary is None or df != BOOK_DF:
        return BONE_LAMBDA.not_run(_NO_DATA if summary is None else _OTHER_DF)
    lambdas = summary["lambda, age from 0 to 1"]
    matches = (lambdas - 0.00022).abs() < 0.000005
    measured = ", ".join(f"{gender} {value:.6f}" for gender, value in lambdas.items())
    return BONE_LAMBDA.judge(measured, matches.all(), matches.any())


def best_df(errors: pd.DataFrame) -> Claim:
    if errors["seed"].nunique() < _ENOUGH:
        return BEST_DF.not_run(_TOO_FEW)
    epe = errors.groupby("df")["EPE"].agg(["mean", "sem"]).loc[list(DFS_SHOWN)]
    parts = [f"{mean:.2f} ± {sem:.2f} at {df} df" for df, mean, sem in epe.itertuples()]
    return BEST_DF.judge(", ".join(parts), epe["mean"].idxmin() == 9)


def tensor_size(errors: pd.DataFrame | None) -> Claim:
    if errors is None:
        return TENSOR_SIZE.not_run(_NO_DATA)
    additive, tensor = errors["parameters"].dropna()
    return TENSOR_SIZE.judge(f"{additive:.0f} and {tensor:.0f}", (additive, tensor) == (7, 16))


def wavelets(nmr_df: pd.Series | None, contest: pd.DataFrame, published: bool) -> list[Claim]:
    if not published:
        return [claim.not_run("other wavelet settings") for claim in (WAVELETS_SPARSE, SPLINE_WINS)]
    sparse, smooth = WAVELETS_SPARSE.not_run(_NO_DATA), SPLINE_WINS.not_run(_TOO_FEW)
    if nmr_df is not None:
        ours, spline = nmr_df["wavelets"], nmr_df["spline"]
        sparse = WAVELETS_SPARSE.judge(f"{ours:.0f} against {spline:.0f} df", ours < spline / 2)
    if len(contest) >= _ENOUGH:
        wins, mean = contest["spline"] < contest["wavelets"], contest.mean()
        means = f"{mean['spline']:.3f} against {mean['wavelets']:.3f}"
        measured = f"{means}; lower in {wins.sum()} of {len(wins)}"
        smooth = SPLINE_WINS.judge(measured, wins.mean() >= 0.95)
    return [sparse, smooth]
