"""What the paper's abstract and introduction assert. They print no number: the rules are ours."""

from functools import partial

import numpy as np
import pandas as pd

from fslib.studies.claims import Claim
from fslib.studies.intervals import Interval, mean_interval, median_interval

_PAPER = "Zhang and Luo (2015), "
_abstract = partial(Claim, published="no number", source=_PAPER + "abstract")
_ours = partial(Claim, published="", kind="ours")


def _introduction(paragraph: int, *texts: str, rule: str, evidence: str) -> Claim:
    place = f"{_PAPER}introduction, paragraph {paragraph}"
    return Claim(texts[0], texts[1], "no number", rule, source=place, evidence=evidence)


_FOUR = "in each of the four SinC settings"
_TABLES = "the error ratio, averaged over the five tables,"
FITS = _introduction(
    2,
    "elm_approximates",
    "An extreme learning machine (ELM) can approximate an unknown function.",
    rule="On clean SinC without noise, its median error is below 0.01.",
    evidence="sinc",
)
SVM = _introduction(
    2,
    "elm_matches_svm",
    "An ELM tends to generalise better than a support vector machine.",
    rule="None: the paper cites other studies for this, and names no data or settings.",
    evidence="rivals",
)
UNRELIABLE = _abstract(
    "elm_unreliable",
    "Outliers make the plain ELM unreliable.",
    rule=f"The highest share of outliers at least doubles its error {_FOUR}.",
    evidence="sinc",
)
PENALTY = _introduction(
    3,
    "penalty_matters",
    "A penalty on the output weights matters for an ELM's accuracy.",
    rule=f"At the highest share, {_TABLES} of the regularised to the plain ELM is below 0.95.",
    evidence="real_data",
)
WEIGHTED = _introduction(
    3,
    "weighting_helps",
    "Weighting the rows makes an ELM more robust to outliers.",
    rule=f"At half the highest share, the weighted ELM beats the regularised one {_FOUR}.",
    evidence="sinc",
)
REWEIGHTED = _introduction(
    3,
    "reweighting_lacks_penalty",
    "Iterative reweighting without a penalty performs poorly.",
    rule=f"At half the highest share, {_TABLES} of it to the weighted ELM is above 1.05.",
    evidence="real_data",
)
CHEAP = _introduction(
    3,
    "orelm_cheap",
    "Iterative reweighting costs far more than an ELM, and than ORELM.",
    rule="Its median count of multiplications is at least 3 times each one's.",
    evidence="cost",
)
ABSOLUTE = _introduction(
    4,
    "l1_beats_l2",
    "Absolute errors resist outliers better than squared errors.",
    rule=f"At the highest share, ORELM beats the regularised ELM {_FOUR}.",
    evidence="sinc",
)
SPARSE = _introduction(
    4,
    "errors_are_sparse",
    "Absolute errors recover a sparse error: only the outliers are left with one.",
    rule="Without noise, at least 95% of the good rows lie within 0.01 of ORELM's fit.",
    evidence="solver",
)
SOLVER = _abstract(
    "alm_accurate",
    "The augmented Lagrangian method solves ORELM's problem accurately.",
    rule="With noise, 20 steps end within 1% of the least possible objective.",
    evidence="solver",
)
FAST = _abstract(
    "orelm_keeps_speed",
    "ORELM keeps the speed of an ELM.",
    rule="With 100 nodes, its median count of multiplications is at most twice the ELM's.",
    evidence="cost",
)
ACCURATE = _abstract(
    "orelm_beats_elm",
    "With outliers, ORELM approximates a function better than the plain ELM.",
    rule=f"Its error is lower at the highest share and at half of it, {_FOUR}.",
    evidence="sinc",
)
STABLE = _abstract(
    "orelm_stable",
    "ORELM's accuracy is stable under outliers.",
    rule=f"At the highest share, its error strays less from its median than the ELM's, {_FOUR}.",
    evidence="sinc",
)
REAL = _abstract(
    "orelm_real_data",
    "On real data with outliers, ORELM is more accurate than the earlier ELMs.",
    rule=f"At the highest share, {_TABLES} of ORELM to each of the four is below 1.",
    evidence="real_data",
)

BEATS_WEIGHTING = _ours(
    "orelm_beats_weighting",
    "On noisy SinC, ORELM also beats the weighted ELM.",
    rule="Its error is lower for both kinds of outlier, at the highest share and at half of it.",
    evidence="sinc",
)
FREE = _ours(
    "orelm_free_when_clean",
    "On clean, noisy data, ORELM costs no accuracy.",
    rule="On SinC, its error is at most 1.05 times the regularised ELM's.",
    evidence="sinc",
)
BEATS_SVM = _ours(
    "elm_beats_svm_here",
    "On our five tables, a regularised ELM of 50 nodes beats a support vector machine.",
    rule=f"On clean data, {_TABLES} is below 1.",
    evidence="rivals",
)
RIVALS = _ours(
    "orelm_beats_later_rivals",
    "ORELM also beats reweighting with a penalty, and gradient boosting.",
    rule=f"At the highest share, {_TABLES} of ORELM to each is below 1.",
    evidence="rivals",
)


def ratio(errors: pd.Series, others: pd.Series) -> Interval:
    """The geometric mean of paired ratios. Settings are averaged within each draw."""
    logs = np.log(errors / others).groupby("draw").mean()
    return Interval(*np.exp(mean_interval(logs)))


def of_the_source(
    sinc: pd.DataFrame,
    real: pd.DataFrame,
    solver: pd.DataFrame,
    cost: pd.DataFrame,
) -> list[Claim]:
    """The errors are tables of ``protocol.repeat``; ``solver`` and ``cost`` have a row a draw."""
    clean, half, top = _by_share(sinc)
    _, real_half, real_top = _by_share(real)
    exact = median_interval(clean.xs(0.0, level="noise")["ELM"].groupby("draw").mean())
    strays = (top - top.groupby(["noise", "outliers"]).transform("median")).abs()
    steadier = [mean_interval(each["ORELM"] - each["ELM"]) for each in _settings(strays)]
    typical = strays.mean()
    reweighting = [median_interval(cost["reweighted"] / cost[name]) for name in ("ELM", "ORELM")]
    speed = median_interval(cost["ORELM"] / cost["ELM"])
    on_the_fit, excess = (
        mean_interval(solver[name]) for name in ("good rows on the fit", "excess")
    )
    on_the_fit = Interval(*np.clip(on_the_fit, 0, 1))
    spoilt = [
        ratio(a["ELM"], b["ELM"]) for a, b in zip(_settings(top), _settings(clean), strict=True)
    ]
    earlier = [ratio(real_top["ORELM"], real_top[name]) for name in real if name != "ORELM"]
    return [
        FITS.judge_draws(f"test RMSE {exact.estimate:.3f}", exact, high=0.01),
        SVM.undecided("the paper does not say on what data; see our own check"),
        # Only the least is printed: the others divide by an error that is mostly rounding.
        UNRELIABLE.judge_draws(
            f"outliers multiply its error by {min(spoilt).text(1)} or more", *spoilt, low=2
        ),
        _compare(PENALTY, "regularised", "ELM", [real_top], high=0.95),
        _compare(WEIGHTED, "weighted", "regularised", _settings(half), high=1),
        _compare(REWEIGHTED, "reweighted", "weighted", [real_half], low=1.05),
        CHEAP.judge_draws(
            "{:.0f} times the ELM's multiplications, and {:.0f} times ORELM's".format(
                *(each.estimate for each in reweighting)
            ),
            *reweighting,
            low=3,
        ),
        _compare(ABSOLUTE, "ORELM", "regularised", _settings(top), high=1),
        SPARSE.judge_draws(
            f"{on_the_fit.text('.0%')} of the good rows lie on the fit", on_the_fit, low=0.95
        ),
        SOLVER.judge_draws(f"{excess.text('.2%')} above the least objective", excess, high=0.01),
        FAST.judge_draws(f"{speed.estimate:.1f} times the ELM's multiplications", speed, high=2),
        _compare(ACCURATE, "ORELM", "ELM", _settings(half, top), high=1),
        STABLE.judge_draws(
            f"its error strays by {typical['ORELM']:.3f}, and the ELM's by {typical['ELM']:.3f}",
            *steadier,
            high=0,
        ),
        _judge(REAL, "ORELM to each", earlier, high=1),
    ]


def of_our_own(sinc: pd.DataFrame, rivals: pd.DataFrame, clean_rivals: pd.DataFrame) -> list[Claim]:
    """Each table of rivals also has the machine that they face, on the same splits."""
    clean, half, top = (part.drop(0.0, level="noise") for part in _by_share(sinc))
    later = [ratio(rivals["ORELM"], rivals[name]) for name in rivals.columns.drop("ORELM")]
    return [
        _compare(BEATS_WEIGHTING, "ORELM", "weighted", _settings(half, top), high=1),
        _compare(FREE, "ORELM", "regularised", [clean], high=1.05),
        _compare(BEATS_SVM, "regularised", "SVM", [clean_rivals], high=1),
        _judge(RIVALS, "ORELM to each", later, high=1),
    ]


def findings(judged: list[Claim], sinc: pd.DataFrame) -> str:
    """What holds and what does not, from the verdicts on the paper's claims and on ours."""
    verdicts = {claim.id: claim.verdict for claim in judged}
    noise, share = (sinc.index.unique(level).max() for level in ("noise", "share"))
    text = (
        "The abstract and the introduction print no number, so we test their words, with up to "
        f"{100 * share:g}% outliers, and noise of {noise:g} on the test function."
    )
    if all(verdicts[claim.id] == "reproduced" for claim in (UNRELIABLE, ACCURATE, REAL)):
        text += (
            " The main point holds: outliers wreck the plain machine, and ORELM withstands them, "
            "there and on real tables."
        )
    if verdicts[FAST.id] == verdicts[CHEAP.id] == "reproduced":
        text += " ORELM keeps the plain machine's speed, which iterative reweighting does not."
    if verdicts[FREE.id] == "not reproduced":
        text += " In our own check, it loses accuracy on noisy data that have no outliers."
    openings = {
        "not reproduced": "Not borne out",
        "partly": "True only in part",
        "undecided": "Left open",
    }
    for verdict, opening in openings.items():
        found = [c.statement for c in judged if c.verdict == verdict and c.kind != "ours"]
        if found:
            text += f" {opening}: " + (f"{len(found)} claims." if found[1:] else f"“{found[0]}”")
    return text


def _by_share(errors: pd.DataFrame) -> list[pd.DataFrame]:
    """The errors without outliers, at half the highest share, and at the highest."""
    shares = errors.index.unique("share")
    return [errors.xs(shares[k], level="share") for k in (0, len(shares) // 2, -1)]


def _settings(*tables: pd.DataFrame) -> list[pd.DataFrame]:
    return [part for sinc in tables for _, part in sinc.groupby(["noise", "outliers"])]


def _compare(
    claim: Claim, name: str, rival: str, tables: list[pd.DataFrame], **limits: float
) -> Claim:
    ratios = [ratio(table[name], table[rival]) for table in tables]
    return _judge(claim, f"{name} to {rival}", ratios, **limits)


def _judge(claim: Claim, pair: str, ratios: list[Interval], **limits: float) -> Claim:
    least, most = (
        # An end that rounds to the limit would hide on which side it lies.
        each.text(3 if {round(each.low, 2), round(each.high, 2)} & {*limits.values()} else 2)
        for each in (min(ratios), max(ratios))
    )
    values = f"lowest {least}, highest {most}" if len(ratios) > 1 else least
    return claim.judge_draws(f"error ratio of {pair}: {values}", *ratios, **limits)
