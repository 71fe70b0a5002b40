"""What the thesis prints or asserts, and the rules that test it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fslib.laplacian import count_components
from fslib.studies.claims import Claim
from fslib.studies.pca_lap import protocol
from fslib.studies.pca_lap.protocol import METHODS, THRESHOLDS, TITLES, Settings, Study

TABLE_3_3 = pd.DataFrame(
    {
        "Rand": [0.5313784] * 5 + [0.5187168],
        "classError": [0.3739903] * 5 + [0.4022617],
        "f": [37] * 5 + [5],
    },
    index=pd.Index(THRESHOLDS, name="eps"),
)
_WITHIN = "within 2 sd of our mean over 20 or more splits"

MADELON_SCREE = Claim(
    "madelon_scree",
    "Madelon's scree plot flattens after component 6 and drops suddenly near 480.",
    "6; about 480",
    "one of the six thresholds stops at 6, and the steepest drop follows component 470 to 490",
)
ISOLET_SCREE = Claim(
    "isolet_scree",
    "ISOLET1's scree plot flattens near components 70 to 80.",
    "70 to 80",
    "one of the six thresholds stops at 70 to 80",
)
WORDED_RULE = Claim(
    "worded_rule",
    "Gaps between variance ratios leave Madelon the 37 components that Table 3.3 selects.",
    "at least 37 at eps = 1e-3",
    "stopping at the first small gap or at the last large one keeps at least 37",
)
SMALL_EPS = Claim(
    "error_small_eps",
    "PCA-LAP clusters Madelon with classError 0.374 for eps from 1e-7 to 1e-3.",
    "0.374",
    f"{_WITHIN}, at all five thresholds (partly: at some)",
)
LARGE_EPS = Claim(
    "error_large_eps",
    "PCA-LAP clusters Madelon with classError 0.402 for eps = 1e-2.",
    "0.402",
    _WITHIN,
)
SAME_RESULT = Claim(
    "same_for_small_eps",
    "On Madelon, every eps from 1e-7 to 1e-3 gives the same result.",
    "five identical columns",
    "the same f and classError at all five, in at least half of the splits",
)
FRESH_ROWS = Claim(
    "error_on_fresh_rows",
    "PCA-LAP's error on Madelon holds on rows whose labels did not choose f.",
    "0.374, on the rows that chose f",
    _WITHIN,
)
BEATS_BASELINES = Claim(
    "beats_baselines",
    "PCA-LAP clusters better than maximum variance, Laplacian score and SPEC.",
    "implied; the tables were not available",
    "the lowest mean classError on all six sets (partly: on at least three)",
)


def beside_published(runs: pd.DataFrame) -> pd.DataFrame:
    """Our results at each threshold, with Table 3.3's if they are for Madelon."""
    ours = runs.groupby("eps").agg(
        **{
            "q": ("q", "first"),
            "Rand": ("rand", "mean"),
            "classError": ("class_error", "mean"),
            "sd": ("class_error", "std"),
            "median f": ("f", "median"),
        }
    )
    return ours.join(TABLE_3_3.add_prefix("thesis ")) if _is_madelon(runs) else ours


def selection_share(summary: pd.DataFrame, title: str) -> str:
    """A sentence on how much of the gain over shuffled labels comes from choosing f."""
    row = summary.loc[title]
    same, other = row["error, f from same rows"], row["error, f from other rows"]
    chance = row["shuffled, other rows"]
    text = (
        f"On {title} the error is {same:.3f} when the same rows choose f, {other:.3f} when other "
        f"rows do, and {chance:.3f} by chance."
    )
    if same < other < chance:
        text += f" So {(other - same) / (chance - same):.0%} of the gain comes from choosing f."
    return text


def judge(
    studies: Mapping[str, Study],
    runs: pd.DataFrame,
    curves: pd.DataFrame,
    optimism: pd.DataFrame,
    settings: Settings,
) -> list[Claim]:
    """Every claim with its verdict."""
    on_spectrum = [claim.not_run("needs Madelon") for claim in (MADELON_SCREE, WORDED_RULE)]
    if "madelon" in studies:
        on_spectrum = _madelon_spectrum(studies["madelon"])
    isolet = ISOLET_SCREE.not_run("needs ISOLET1")
    if "isolet" in studies:
        stops = _stops(studies["isolet"])
        isolet = ISOLET_SCREE.judge(_listed(stops), any(70 <= q <= 80 for q in stops))

    reading = Settings()
    if not _is_madelon(runs):
        obstacle = "needs Madelon"
    elif settings.table_splits < reading.table_splits:
        obstacle = "needs 20 splits"
    elif (settings.linkage, settings.n_neighbors) != (reading.linkage, reading.n_neighbors):
        obstacle = "needs complete linkage and 5 neighbours"
    else:
        obstacle = ""
    if obstacle:
        on_table = [c.not_run(obstacle) for c in (SMALL_EPS, LARGE_EPS, SAME_RESULT, FRESH_ROWS)]
    else:
        on_table = [*_table(runs), _fresh_rows(optimism, settings.eps)]
    return [isolet, *on_spectrum, *on_table, _beats_baselines(curves)]


def _madelon_spectrum(study: Study) -> list[Claim]:
    values, stops = study.eigenvalues, _stops(study)
    cliff = int(np.argmax(values[:-1] / values[1:])) + 1
    flat, drops = 6 in stops, 470 <= cliff <= 490
    first, last = (count_components(values, 1e-3, "ratio", rule) for rule in ("first", "last"))
    return [
        MADELON_SCREE.judge(
            f"{_listed(stops)}; drops after {cliff}", flat and drops, partly=flat or drops
        ),
        WORDED_RULE.judge(f"{first} or {last}", max(first, last) >= 37),
    ]


def _table(runs: pd.DataFrame) -> list[Claim]:
    table = beside_published(runs)
    close = (table["classError"] - table["thesis classError"]).abs() <= 2 * table["sd"]
    small, large = table.iloc[:5], table.iloc[5]
    outcomes = runs[runs["eps"] <= 1e-3].groupby("split")[["f", "class_error"]].nunique()
    alike = (outcomes == 1).all(axis=1)
    return [
        SMALL_EPS.judge(
            f"{small['classError'].min():.3f} to {small['classError'].max():.3f}, "
            f"sd {small['sd'].min():.3f} to {small['sd'].max():.3f}; "
            f"within at {close.iloc[:5].sum()} of 5",
            close.iloc[:5].all(),
            partly=close.iloc[:5].any(),
        ),
        LARGE_EPS.judge(f"{large['classError']:.3f} ± {large['sd']:.3f}", close.iloc[5]),
        SAME_RESULT.judge(f"in {alike.sum()} of {len(alike)} splits", alike.mean() >= 0.5),
    ]


def _fresh_rows(optimism: pd.DataFrame, eps: float) -> Claim:
    if eps > 1e-3:
        return FRESH_ROWS.not_run("needs eps of at most 1e-3")
    fresh = optimism.query("data == 'Madelon' and labels == 'true' and chosen_on == 'other'")
    mean, sd = fresh["class_error"].agg(["mean", "std"])
    published = TABLE_3_3["classError"].iloc[0]
    return FRESH_ROWS.judge(f"{mean:.3f} ± {sd:.3f}", abs(mean - published) <= 2 * sd)


def _beats_baselines(curves: pd.DataFrame) -> Claim:
    errors = protocol.errors_by_method(curves, METHODS)
    if len(errors) < len(TITLES):
        return BEATS_BASELINES.not_run("needs all six sets")
    wins = errors.index[errors["PCA-LAP"] < errors.drop(columns="PCA-LAP").min(axis=1)]
    measured = f"lowest on {len(wins)} of 6" + (f": {', '.join(wins)}" if len(wins) else "")
    return BEATS_BASELINES.judge(measured, len(wins) == 6, partly=len(wins) >= 3)


def _is_madelon(runs: pd.DataFrame) -> bool:
    return runs["data"].iloc[0] == TITLES["madelon"]


def _stops(study: Study) -> list[int]:
    return [count_components(study.eigenvalues, eps, "ratio") for eps in THRESHOLDS]


def _listed(stops: list[int]) -> str:
    return "stops at " + ", ".join(map(str, stops))
