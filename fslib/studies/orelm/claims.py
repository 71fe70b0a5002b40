"""What the paper's abstract and introduction assert. They print no number: the rules are ours.

A table of errors comes from ``protocol.repeat``, with a column for each machine. Two machines
are compared at each share of outliers, and in each setting.
"""

from typing import Any

import pandas as pd

from fslib.studies.claims import Claim, said_in
from fslib.studies.intervals import Interval, mean_interval, median_interval
from fslib.studies.orelm.protocol import ratios

EARLIER = ("ELM", "regularised", "weighted", "reweighted")
# One line serves both claims on cost: a method under it keeps the speed, and one over it does not.
SLOW = 3

_abstract = said_in("Zhang and Luo (2015), abstract")
_introduction = said_in("Zhang and Luo (2015), introduction")

FITS = _introduction(
    "elm_approximates",
    "An extreme learning machine (ELM) can approximate an unknown function.",
    rule="On clean SinC without noise, its median test RMSE is below 0.01.",
    evidence="sinc",
)
SVM = _introduction(
    "elm_matches_svm",
    "An ELM tends to predict better than a support vector machine.",
    rule="On our five clean tables, the regularised ELM's error is the lower.",
    evidence="svm",
)
UNRELIABLE = _abstract(
    "elm_unreliable",
    "Outliers can make the plain ELM unreliable.",
    rule="In each SinC setting, the highest share of outliers at least doubles its error.",
    evidence="sinc",
)
PENALTY = _introduction(
    "penalty_matters",
    "A penalty on the output weights matters for an ELM's accuracy.",
    rule="On our five tables, the regularised ELM beats the plain one at every share of outliers.",
    evidence="real_data",
)
WEIGHTED = _introduction(
    "weighting_helps",
    "Weighting the rows makes an ELM more robust to outliers.",
    rule="On SinC, the weighted ELM beats the regularised one at every share of outliers.",
    evidence="sinc",
)
REWEIGHTED = _introduction(
    "reweighting_lacks_penalty",
    "Iterative reweighting without a penalty performs poorly.",
    rule="On our five tables, the weighted ELM beats it at every share of outliers.",
    evidence="real_data",
)
ROBUST = _abstract(
    "orelm_beats_elm",
    "With outliers, ORELM's absolute errors fit a function better than an ELM's squared errors.",
    rule="On SinC, ORELM beats the plain ELM at every share of outliers.",
    evidence="sinc",
)
ACCURATE = _abstract(
    "orelm_beats_rivals",
    "With outliers, ORELM is more accurate than the earlier ELMs.",
    rule="It beats the four that the paper names at every share, on SinC and on our five tables.",
    evidence="where_orelm_loses",
)
STABLE = _abstract(
    "orelm_stable",
    "ORELM's accuracy is stable under outliers.",
    rule="On SinC, every share of outliers adds under half as much to its error as to the ELM's.",
    evidence="sinc",
)
SPARSE = _introduction(
    "errors_are_sparse",
    "Absolute errors recover a sparse error: only the outliers are left with one.",
    rule="Without noise, 95% of the good rows lie within 0.01 of ORELM's fit, at every share.",
    evidence="solver",
)
SOLVER = _abstract(
    "alm_accurate",
    "The augmented Lagrangian method solves ORELM's problem accurately.",
    rule="With noise, 20 steps end within 1% of the least possible objective, at every share.",
    evidence="solver",
)
FAST = _abstract(
    "orelm_keeps_speed",
    "ORELM keeps the speed of an ELM.",
    rule=f"Its measured time is under {SLOW} times the ELM's, at every number of nodes.",
    evidence="cost",
)
COSTLY = _introduction(
    "reweighting_is_costly",
    "Iterative reweighting costs far more than an ELM.",
    rule=f"Its measured time is over {SLOW} times the ELM's, at every number of nodes.",
    evidence="cost",
)
HEAVY = Claim(
    "orelm_needs_many_outliers",
    "Under ordinary noise, ORELM beats a weighted fit only when outliers are many.",
    "",
    "With uniform or normal noise and outliers of ±1, it loses at 10% and 20%, and wins at 40%.",
    kind="discovery",
    evidence="by_noise",
)


def on_accuracy(sinc: pd.DataFrame, real: pd.DataFrame, clean_real: pd.DataFrame) -> list[Claim]:
    """``sinc`` includes the share 0, and ``real`` does not. ``clean_real`` has the SVM."""
    spoilt, clean = sinc.drop(0.0, level="share"), sinc.xs(0.0, level="share")
    exact = median_interval(clean.query("data.str.startswith('no noise')")["ELM"].unstack().mean())
    before = clean.loc[spoilt.index.droplevel("share")].set_axis(spoilt.index)
    worst = spoilt.assign(clean=before["ELM"]).query("share == share.max()")
    added = spoilt - before
    margins = (added["ORELM"] - added["ELM"] / 2).groupby(["data", "share"])
    growth = "outliers add {ORELM:.3f} to its error, and {ELM:.3f} to the ELM's, on average"
    return [
        FITS.judge_draws(f"test RMSE {exact.estimate:.3f}", exact, high=0.01),
        _compare(SVM, ratios(clean_real, "regularised", "SVM"), high=1),
        _compare(UNRELIABLE, ratios(worst, "ELM", "clean"), low=2),
        _compare(PENALTY, ratios(real, "regularised", "ELM"), high=1),
        _compare(WEIGHTED, ratios(spoilt, "weighted", "regularised"), high=1),
        _compare(REWEIGHTED, ratios(real, "weighted", "reweighted"), high=1),
        _compare(ROBUST, ratios(spoilt, "ORELM", "ELM"), high=1),
        _compare(ACCURATE, against_the_earlier(sinc, real), high=1),
        STABLE.judge_draws(
            growth.format_map(added.mean()), *(mean_interval(part) for _, part in margins), high=0
        ),
    ]


def against_the_earlier(sinc: pd.DataFrame, real: pd.DataFrame) -> dict[tuple[Any, ...], Interval]:
    spoilt = sinc.drop(0.0, level="share")
    return ratios(spoilt, "ORELM", *EARLIER) | ratios(real, "ORELM", *EARLIER)


def on_the_solver(solver: pd.DataFrame) -> list[Claim]:
    """``solver`` has a row for each share and draw."""
    on_fit, excess = (
        [mean_interval(part) for _, part in solver.groupby("share")[name]]
        for name in ("on the fit", "excess")
    )
    return [
        SPARSE.judge_draws(f"{min(on_fit).estimate:.0%} at the worst share", *on_fit, low=0.95),
        SOLVER.judge_draws(f"{max(excess).estimate:.2%} at the worst share", *excess, high=0.01),
    ]


def on_cost(times: pd.DataFrame) -> list[Claim]:
    """``times`` has each machine's time over the ELM's, with a row for each size and draw.

    The times differ from run to run, so only the evidence shows them, and no saved result does.
    """
    ours, theirs = (
        [median_interval(part) for _, part in times.groupby("nodes")[name]]
        for name in ("ORELM", "reweighted")
    )
    measured = "timed in this run: see the figure"
    return [
        FAST.judge_draws(measured, *ours, high=SLOW),
        COSTLY.judge_draws(measured, *theirs, low=SLOW),
    ]


def on_noise(errors: pd.DataFrame) -> Claim:
    """The data of ``errors`` are kinds of noise, and of outliers where those are not ±1."""
    ours, theirs = ratios(errors, "ORELM", "weighted"), ratios(errors, "weighted", "ORELM")
    kinds = ("uniform", "normal")
    losses = [theirs["ORELM", kind, share] for kind in kinds for share in (0.1, 0.2)]
    wins = [ours["weighted", kind, 0.4] for kind in kinds]
    few, many = (ours["weighted", "normal", share].text(2) for share in (0.1, 0.4))
    one_sided = ours["weighted", "normal, +1", 0.2].estimate
    measured = (
        f"On one test curve, its error is {few} times the weighted fit's at 10% outliers, and "
        f"{many} times at 40%. If all lie on one side, it is {one_sided:.2f} times at just 20%."
    )
    return HEAVY.judge_draws(measured, *losses, *wins, high=1)


def _compare(claim: Claim, found: dict[tuple[Any, ...], Interval], **limit: float) -> Claim:
    """The verdict on all the ratios, told by the one that is least favourable to the claim."""
    worst = (max if "high" in limit else min)(found, key=found.__getitem__)
    rival, data, share = worst
    measured = f"error ratio {found[worst].text(2)} to {rival} ({data}, {share:.0%} outliers)"
    if len(found) > 1:
        verdicts = [claim.judge_draws("", each, **limit).verdict for each in found.values()]
        clear = verdicts.count("reproduced")
        measured = (
            f"{clear} of {len(found)} comparisons clearly hold; the least favourable: {measured}"
        )
    return claim.judge_draws(measured, *found.values(), **limit)
