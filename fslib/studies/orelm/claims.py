"""The claims of the paper's abstract. It gives no numbers, so the rules are ours."""

import pandas as pd

from fslib.studies.claims import Claim
from fslib.studies.orelm.protocol import RECIPES

_NO_NUMBER = "in the abstract, without a number"
_RIVALS = ["ELM", "regularised", "weighted", "reweighted"]

UNRELIABLE = Claim(
    "elm_unreliable",
    "Outliers make the plain extreme learning machine (ELM) unreliable.",
    _NO_NUMBER,
    "Its mean SinC error at least doubles in all 4 settings (partly: in some).",
)
ACCURATE = Claim(
    "orelm_beats_elm",
    "With outliers, ORELM approximates a function better than plain and regularised ELM.",
    _NO_NUMBER,
    "Lower mean SinC error in every setting with outliers (partly: in most).",
)
BEST = Claim(
    "orelm_beats_weighting",
    "With outliers, ORELM approximates a function better than the ELMs that weight rows.",
    _NO_NUMBER,
    "Lower mean SinC error than both in every setting with outliers (partly: in some).",
)
STABLE = Claim(
    "orelm_stable",
    "ORELM stays stable under outliers.",
    _NO_NUMBER,
    "At the highest share, its SinC error varies less over draws than ELM's in all 4 settings "
    "(partly: in some).",
)
REAL = Claim(
    "orelm_real_data",
    "On real data with many outliers, ORELM is the most accurate ELM.",
    _NO_NUMBER,
    "At the highest share, the lowest mean error of the five ELMs on all 5 sets (partly: on most).",
)
CHEAP = Claim(
    "orelm_cheap",
    "ORELM costs far less than iterative reweighting.",
    _NO_NUMBER,
    "Reweighting needs a median of at least 5 matrix factorisations, where ORELM and ELM need 1.",
)


def judge(sinc: pd.DataFrame, real: pd.DataFrame) -> list[Claim]:
    """Verdicts from the tables of ``sinc_errors`` (with and without noise) and ``real_errors``."""
    top = sinc["share"].max()
    rmse = sinc.groupby(["share", "noise", "recipe", "method"])["rmse"]
    mean, spread = rmse.mean().unstack(), rmse.std().unstack().loc[top]
    spoilt = mean.drop(index=0.0)

    clean, worst = mean.loc[0.0, "ELM"], mean.loc[top, "ELM"]
    doubled = worst >= 2 * clean
    example = sinc["noise"].max(), RECIPES[0]
    beats_plain = _lowest(spoilt, "ORELM", _RIVALS[:2])
    beats_weighted = _lowest(spoilt, "ORELM", _RIVALS[2:])
    steadier = spread["ORELM"] < spread["ELM"]
    tables = real[real["share"] == top].pivot_table("rmse", "data", "method")
    wins = _lowest(tables, "ORELM, exact", _RIVALS)
    other_wins = _lowest(tables, "ORELM, exact", _RIVALS[:3])
    rounds = sinc.query("method == 'reweighted' and share > 0 and noise > 0")["n_iter"]
    factorisations = 1 + rounds.median()
    roughly = max(5 * round(factorisations / 5), 1)  # rounding errors decide the last round
    return [
        UNRELIABLE.judge(
            f"in {_tally(doubled)} at {top:.0%} outliers; with noise and ±1, "
            f"from {clean[example]:.2f} to {worst[example]:.2f}",
            doubled.all(),
            doubled.any(),
        ),
        ACCURATE.judge(
            f"in {_tally(beats_plain)} settings", beats_plain.all(), beats_plain.mean() > 0.5
        ),
        BEST.judge(
            f"in {_tally(beats_weighted)} settings", beats_weighted.all(), beats_weighted.any()
        ),
        STABLE.judge(
            f"in {_tally(steadier)}; with noise and ±1, "
            f"{mean.loc[top, 'ORELM'][example]:.3f} (sd {spread['ORELM'][example]:.3f})",
            steadier.all(),
            steadier.any(),
        ),
        REAL.judge(
            f"on {_tally(wins)} at {top:.0%}; on {_tally(other_wins)} without the reweighted ELM, "
            "which we strengthened with a penalty",
            wins.all(),
            wins.mean() > 0.5,
        ),
        CHEAP.judge(f"about {roughly} against 1", factorisations >= 5),
    ]


def where_orelm_loses(errors: pd.DataFrame, by: str, ours: str) -> pd.DataFrame:
    """The settings in which another ELM has a lower mean error, with the share of runs it wins."""
    run = "draw" if "draw" in errors else "split"
    runs = errors.pivot_table("rmse", [by, "share", run], "method", sort=False)
    rows = []
    for (setting, share), part in runs.groupby(level=[by, "share"], sort=False):
        mean = part.mean()
        best = mean[_RIVALS].idxmin()
        if mean[best] < mean[ours]:
            wins = _tally(part[best] < part[ours])
            rows.append((setting, f"{share:.0%}", best, mean[best], mean[ours], wins))
    return pd.DataFrame(
        rows, columns=[by, "outliers", "best ELM", "its RMSE", ours, "runs it wins"]
    )


def _lowest(errors: pd.DataFrame, ours: str, rivals: list[str]) -> pd.Series:
    return errors[ours] < errors[rivals].min(axis=1)


def _tally(outcomes: pd.Series) -> str:
    return f"{outcomes.sum()} of {len(outcomes)}"
