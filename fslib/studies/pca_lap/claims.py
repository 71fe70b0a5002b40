"""What the thesis prints or asserts, our own checks, and the rules that test them.

The thesis does not say whether it standardises, so we try both scalings. No luck goes into a scree
plot, so one scaling that gives the described plot is enough. Luck does go into Table 3.3, which is
one run: there we ask whether that run is ordinary among ours, and under which scaling.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fslib.core.arrays import Floats
from fslib.studies.claims import Claim
from fslib.studies.intervals import distance_interval, mean_interval
from fslib.studies.pca_lap import protocol
from fslib.studies.pca_lap.protocol import RIVALS, SCALINGS, THRESHOLDS, TITLES, Study

# The table's Rand indices follow from its errors, so they are not judged again.
TABLE_3_3 = pd.DataFrame(
    {"class_error": [0.3739903] * 5 + [0.4022617], "f": [37] * 5 + [5]},
    index=pd.Index(THRESHOLDS, name="eps"),
)
PRINTED_F = TABLE_3_3["f"].max()
ORDINARY = 2.5  # standard deviations from our mean; about 99 runs in 100 lie that near
CLIFF = 3  # a fall by this factor, from one component to the next, is sudden
_BEFORE_THE_CLIFF = 400  # components among which we look for a bend

MADELON_SCREE = Claim(
    "madelon_scree",
    "Madelon's scree plot flattens after component 6.",
    "6",
    "Under one scaling or both, the first component after which every gap, up to component 400, "
    "is under a tenth of the mean gap before it is number 5, 6 or 7.",
    source="Thesis, page 19, on Figure 3.1",
    evidence="scree_facts",
)
MADELON_DROP = Claim(
    "madelon_drop",
    "Madelon's scree plot drops suddenly near component 480.",
    "about 480",
    "Under one scaling or both, the variance falls at least threefold from one component to the "
    "next, between 470 and 490.",
    source="Thesis, page 19, on Figure 3.1",
    evidence="scree_facts",
)
ISOLET_TAIL = Claim(
    "isolet_tail",
    "Beyond component 80, each of ISOLET1's components has almost none of the variance.",
    "nearly zero",
    "Under one scaling or both, each has under 1% of the variance of the first.",
    source="Thesis, page 24, on Figure 3.3",
    evidence="isolet_tail",
)
WORDED_RULE = Claim(
    "worded_rule",
    "The thesis's rule for counting components, as worded, can give the 37 of its own table.",
    "at least 37 at ε = 1e-3",
    "Under one scaling or both, stopping at the first small gap or at the last large one keeps 37.",
    source="Thesis, page 24, with Table 3.3",
    evidence="component_counts",
)
TABLE = Claim(
    "table_3_3",
    "The thesis's table of results on Madelon is an ordinary run of the method.",
    "classError 0.374 with f = 37 at five thresholds, and 0.402 with f = 5 at the sixth",
    "Under both scalings, each number is within 2.5 standard deviations of our mean, and some run "
    "has five equal columns with at least half the printed f. Partly if, under one scaling or "
    "both, the errors are that near.",
    kind="printed",
    source="Thesis, page 19, Table 3.3",
    evidence="table_3_3",
)
TWO_SCALINGS = Claim(
    "two_scalings",
    "The PCA-LAP thesis's figure points to standardised data, and its table to unscaled data.",
    "",
    "Refuted unless only standardised columns give the figure's sudden drop, and, split by split, "
    "unscaled ones choose an f nearer to the table's 37.",
    kind="discovery",
    evidence="two_scalings",
)
BEATS_RIVALS = Claim(
    "beats_baselines",
    "PCA-LAP clusters better than maximum variance, the Laplacian score and SPEC.",
    "",
    "Averaged over the six sets, its classError is below that of each.",
    kind="ours",
    evidence="mean_leads",
)
STEP_HELPS = Claim(
    "laplacian_step_helps",
    "Ranking components by Laplacian score clusters better than taking them in PCA order.",
    "",
    "Averaged over the six sets, the classError is lower.",
    kind="ours",
    evidence="mean_leads",
)
_AGAINST = {BEATS_RIVALS: RIVALS, STEP_HELPS: ("PCA order",)}


def flat_from(eigenvalues: Floats) -> int:
    """The first component after which every gap is under a tenth of the mean gap before it."""
    gaps = -np.diff(eigenvalues[:_BEFORE_THE_CLIFF])
    flat = (k + 1 for k in range(1, len(gaps)) if gaps[k:].max() < gaps[:k].mean() / 10)
    return next(flat, len(gaps) + 1)


def scree_facts(madelon: Study) -> pd.DataFrame:
    """Where the plot turns flat, and its largest fall between components 470 and 490."""
    spectra = [madelon.pca[scaling].eigenvalues for scaling in SCALINGS]
    facts = {
        "flat from": [flat_from(values) for values in spectra],
        "fall near 480": [np.max(values[469:489] / values[470:490]) for values in spectra],
    }
    return pd.DataFrame(facts, pd.Index(SCALINGS, name="scaling"))


def tail_shares(isolet: Study) -> pd.Series:
    """The variance of component 81 over that of the first."""
    shares = {name: pca.eigenvalues[80] / pca.eigenvalues[0] for name, pca in isolet.pca.items()}
    return pd.Series(shares, name="component 81 over component 1").rename_axis("scaling")


def distances(runs: pd.DataFrame) -> pd.DataFrame:
    """By number of Table 3.3 and scaling: the interval of its distance above our runs' mean.

    Where the table prints one number for five thresholds, a run gives its median over those.
    """
    found = {}
    for column, name in {"class_error": "classError", "f": "f"}.items():
        for printed, rows in TABLE_3_3.groupby(column):
            ours = runs[runs["eps"].isin(rows.index)].groupby(["scaling", "split"])[column].median()
            intervals = [distance_interval(printed, ours[scaling]) for scaling in SCALINGS]
            found[f"{name} = {printed:.3g}"] = intervals
    return pd.DataFrame(found, SCALINGS).T.rename_axis("number")


def equal_columns(runs: pd.DataFrame) -> pd.Series:
    """The f of each run that has one and the same result at the five small thresholds."""
    small = runs[runs["eps"] < 1e-2].groupby(["scaling", "split"])
    return small["f"].first()[(small[["class_error", "f"]].nunique() == 1).all(axis=1)]


def _both(values: pd.Series, style: str) -> str:
    return ", ".join(f"{style.format(values[scaling])} {scaling}" for scaling in SCALINGS)


def of_the_plots(studies: Mapping[str, Study]) -> list[Claim]:
    """The claims in which no draw plays a part."""
    tail = ISOLET_TAIL.not_run("needs ISOLET1")
    if "isolet" in studies:
        shares = tail_shares(studies["isolet"])
        tail = ISOLET_TAIL.judge(_both(shares, "{:.1%}"), shares.min() < 0.01)
    if "madelon" not in studies:
        on_madelon = (MADELON_SCREE, MADELON_DROP, WORDED_RULE)
        return [*(claim.not_run("needs Madelon") for claim in on_madelon), tail]
    facts = scree_facts(studies["madelon"])
    flat, fall = facts["flat from"], facts["fall near 480"]
    most = protocol.component_counts(studies["madelon"]).drop("our reading").max()
    return [
        MADELON_SCREE.judge(_both(flat, "{}"), flat.between(5, 7).any()),
        MADELON_DROP.judge(_both(fall, "a {:.1f}-fold fall"), fall.max() >= CLIFF),
        WORDED_RULE.judge(_both(most, "at most {}"), most.max() >= PRINTED_F),
        tail,
    ]


def of_the_table(runs: pd.DataFrame) -> Claim:
    """From ``best`` of Madelon's curves over the thresholds."""
    away = distances(runs)
    near = away.map(lambda each: each.low >= -ORDINARY and each.high <= ORDINARY)
    far = away.map(lambda each: each.high < -ORDINARY or each.low > ORDINARY)
    errors, size = away.index.str.startswith("classError"), away.map(lambda d: abs(d.estimate))
    equal = equal_columns(runs).loc[lambda f: f >= PRINTED_F / 2]
    measured = (
        f"its errors lie within {size[errors].max(axis=None):.1f} standard deviations of our mean, "
        f"and f = 37 within {size.loc['f = 37'].max():.1f}; {len(equal)} of "
        f"{2 * runs['split'].nunique()} runs have five equal columns with half that f or more"
    )
    whole = near.all(axis=None) and set(equal.index.unique("scaling")) == set(SCALINGS)
    in_part = near[errors].all().any()
    if not in_part and not far[errors].any().all():
        return TABLE.undecided(f"{measured}; the draws do not settle it")
    return TABLE.judge(measured, whole, in_part)


def of_the_scalings(runs: pd.DataFrame, facts: pd.DataFrame) -> Claim:
    """From the same runs, and from Madelon's ``scree_facts``."""
    f = runs[runs["eps"] == 1e-3].set_index(["scaling", "split"])["f"]
    many, fall = (f >= PRINTED_F / 2).groupby("scaling").sum(), facts["fall near 480"]
    measured = (
        f"The sudden drop that it describes is {fall['standardised']:.0f}-fold if we standardise, "
        f"and {fall['unscaled']:.1f}-fold if not. Its table is one run, so only a hint: of "
        f"{len(f) // 2} runs each way, {many['unscaled']} unscaled and {many['standardised']} "
        "standardised ones keep at least half of its 37 components."
    )
    if not fall["standardised"] >= CLIFF > fall["unscaled"]:
        return TWO_SCALINGS.judge(measured, False)
    away = (f / PRINTED_F).map(np.log).abs()
    nearer = mean_interval(away["standardised"] - away["unscaled"])
    return TWO_SCALINGS.judge_draws(measured, nearer, low=0)


def of_the_comparison(leads: pd.DataFrame) -> list[Claim]:
    """From what ``protocol.leads`` gives. The two scalings are readings of the thesis."""
    if set(leads.index.unique("data")) != set(TITLES.values()):
        return [claim.not_run("needs the thesis's six sets, and no other") for claim in _AGAINST]
    means = leads.groupby(["scaling", "split"]).mean()

    def under(scaling: str, claim: Claim) -> Claim:
        gains = [mean_interval(means.loc[scaling, rival]) for rival in _AGAINST[claim]]
        return claim.judge_draws(f"least lead {min(gains).text()}", *gains, low=0)

    return [claim.judge_readings({s: under(s, claim) for s in SCALINGS}) for claim in _AGAINST]
