"""What the thesis prints or asserts, our own checks, and the rules that test them.

The thesis does not say whether it standardises, so every rule looks at both scalings.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from fslib.core.arrays import Floats
from fslib.studies.claims import Claim
from fslib.studies.intervals import Interval, mean_interval, median_interval
from fslib.studies.pca_lap import protocol
from fslib.studies.pca_lap.protocol import RIVALS, SCALINGS, THRESHOLDS, TITLES, Study

TABLE_3_3 = pd.DataFrame(
    {
        "rand": [0.5313784] * 5 + [0.5187168],
        "class_error": [0.3739903] * 5 + [0.4022617],
        "f": [37] * 5 + [5],
    },
    index=pd.Index(THRESHOLDS, name="eps"),
)

_figure_3_1 = partial(Claim, source="Thesis, page 19, on Figure 3.1", evidence="scree")
_figure_3_3 = partial(Claim, source="Thesis, page 24, on Figure 3.3", evidence="scree")
_table = partial(Claim, kind="printed", source="Thesis, page 19, Table 3.3", evidence="table_3_3")
_ours = partial(Claim, published="", kind="ours", source="Our own check")
_FLAT = "The plot is flat from where every later gap is under a tenth of the mean gap before"

SEPARATE = Claim(
    "scored_separately",
    "Maximum variance, the Laplacian score and SPEC judge each feature on its own, blind to "
    "redundancy.",
    "the reason given for PCA-LAP",
    "With every column entered twice, each method's best two are one column and its copy.",
    source="Thesis, abstract",
    evidence="copies",
)
MADELON_SCREE = _figure_3_1(
    "madelon_scree",
    "Madelon's scree plot flattens after component 6.",
    "6",
    f"{_FLAT}, up to component 400. That is at 5 to 7.",
)
MADELON_DROP = _figure_3_1(
    "madelon_drop",
    "Madelon's scree plot drops suddenly near component 480.",
    "about 480",
    "The variance falls at least threefold from one component to the next, between 470 and 490.",
)
ISOLET_SCREE = _figure_3_3(
    "isolet_scree",
    "ISOLET1's scree plot flattens near components 70 to 80.",
    "70 to 80",
    f"{_FLAT}. That is at 60 to 90. Later fails; earlier leaves the place open.",
)
ISOLET_TAIL = _figure_3_3(
    "isolet_tail",
    "Beyond component 80, each of ISOLET1's components has almost none of the variance.",
    "nearly zero",
    "Each has under 1% of the variance of the first.",
)
WORDED_RULE = Claim(
    "worded_rule",
    "Comparing the gaps between variance ratios with ε leaves Madelon the 37 components that "
    "Table 3.3 selects.",
    "at least 37 at ε = 1e-3",
    "Stopping at the first small gap or at the last large one keeps 37, under either scaling.",
    source="Thesis, page 24, with Table 3.3",
    evidence="component_counts",
)
SAME_RESULT = _table(
    "same_for_small_eps",
    "On Madelon, ε makes no difference from 1e-7 to 1e-3.",
    "five identical columns",
    "The mean classError at each is within 0.01 of that at 1e-3.",
)
LARGE_IS_WORSE = _table(
    "large_eps_is_worse",
    "On Madelon, ε = 1e-2 clusters worse than the smaller thresholds.",
    "classError higher by 0.028",
    "The mean classError at 1e-2 is above that of the five others.",
)
# Each printed number: its id, its name, how near ours must be, and the limits that this means.
_PRINTED: dict[str, tuple[str, str, str, Callable[[float], tuple[float, float]]]] = {
    "class_error": (
        "error",
        "a classError of {:.3f}",
        "mean is within 0.03",
        lambda v: (v - 0.03, v + 0.03),
    ),
    "rand": (
        "rand",
        "a Rand index of {:.3f}",
        "mean is within 0.015",
        lambda v: (v - 0.015, v + 0.015),
    ),
    "f": (
        "f",
        "{:.0f} components at its best",
        "median is within a factor of 2",
        lambda v: (v / 2, 2 * v),
    ),
}

ISOLET_THRESHOLDS = _ours(
    "isolet_thresholds",
    "On ISOLET1 too, ε makes no difference from 1e-7 to 1e-3 (the experiment of Table 3.7).",
    rule="The mean classError at each is within 0.02 of that at 1e-3.",
    evidence="table_3_7",
)
FRESH_ROWS = _ours(
    "error_on_fresh_rows",
    "PCA-LAP's error on Madelon holds when f is chosen on another split.",
    rule="At ε = 1e-3, the mean classError rises by at most 0.02.",
    evidence="optimism",
)
STEP_HELPS = _ours(
    "laplacian_step_helps",
    "Ranking components by Laplacian score, not by variance, gains 0.02 or more in classError.",
    rule="The gain is averaged over the six sets, under each scaling.",
    evidence="controls",
)
FEWER_FEATURES = _ours(
    "fewer_features",
    "On average over the four wide sets, PCA-LAP keeps far fewer features than the older methods.",
    rule="The geometric mean of its f over theirs is at most a half.",
    evidence="features_kept",
)


def flat_from(eigenvalues: Floats) -> int:
    """The first component after which every gap is under a tenth of the mean gap before it."""
    gaps = -np.diff(eigenvalues[:400])
    flat = (k + 1 for k in range(1, len(gaps)) if gaps[k:].max() < gaps[:k].mean() / 10)
    return next(flat, len(gaps) + 1)


def best_two_with_copies(study: Study, rankers: Mapping[str, Any]) -> pd.DataFrame:
    """Each method's two best columns, numbered from 1, when every column is entered twice."""
    width, twice = study.X.shape[1], np.tile(study.X[:500], 2)
    best = {
        name: np.argsort(clone(ranker).fit(twice).ranking_)[:2] % width + 1
        for name, ranker in rankers.items()
    }
    return pd.DataFrame(best, ["best column", "second best"]).T.rename_axis("method")


def beside_published(results: pd.DataFrame) -> pd.DataFrame:
    """PCA-LAP at each threshold, beside its control, and Table 3.3 if the data are Madelon."""
    ours, control = (results[results["method"] == name] for name in ("PCA-LAP", "PCA order"))
    table = protocol.summary(ours, "scaling", "eps", "q").reset_index("q")
    table["classError, PCA order"] = protocol.summary(control, "scaling", "eps")["classError"]
    if not is_of(results, "madelon"):
        return table
    return table.join(TABLE_3_3.set_axis(["thesis Rand", "thesis classError", "thesis f"], axis=1))


def is_of(results: pd.DataFrame | None, *names: str) -> bool:
    """Whether results come from exactly these published sets."""
    wanted = {TITLES[name] for name in names}
    return (
        results is not None and set(results["data"]) == wanted and results["published_data"].all()
    )


def of_the_thesis(
    studies: Mapping[str, Study], table: pd.DataFrame, copies: pd.DataFrame
) -> list[Claim]:
    """The source's claims. ``table`` is ``protocol.best`` of Table 3.3's experiment."""
    separate = SEPARATE.not_run("needs the three methods")
    if set(RIVALS) <= set(copies.index):
        blind = copies.loc[list(RIVALS)].nunique(axis=1) == 1
        separate = SEPARATE.judge(
            f"{blind.sum()} of 3 pick a column and its copy", blind.all(), blind.any()
        )
    judged = [separate]
    for name, rules in _ON_SPECTRA.items():
        for claim, rule in rules:
            usable = name in studies and studies[name].is_published
            needs = f"needs the published {TITLES[name]}"
            judged.append(rule(studies[name]) if usable else claim.not_run(needs))
    obstacle = _obstacle(table, "madelon")
    judged += [
        _printed(table, name, small, obstacle) for name in _PRINTED for small in (True, False)
    ]
    if obstacle:
        return [*judged, SAME_RESULT.not_run(obstacle), LARGE_IS_WORSE.not_run(obstacle)]
    errors = _by_threshold(table, "class_error")
    rises = _means(errors[1e-2] - errors.iloc[:, :5].mean(axis=1))
    worse = _under_both(LARGE_IS_WORSE, f"higher by {_text(rises)}", rises, low=1e-9)
    return [*judged, _same_result(SAME_RESULT, table, 0.01), worse]


def our_checks(
    table: pd.DataFrame, isolet: pd.DataFrame | None, results: pd.DataFrame
) -> list[Claim]:
    """From ``protocol.best`` of the experiments on Madelon, on ISOLET1 and on all the sets."""
    thresholds = ISOLET_THRESHOLDS.not_run(_obstacle(isolet, "isolet"))
    if isolet is not None and not thresholds.measured:
        thresholds = _same_result(ISOLET_THRESHOLDS, isolet, 0.02)
    fresh = FRESH_ROWS.not_run(_obstacle(table, "madelon"))
    if not fresh.measured:
        rise = _by_threshold(table, "fresh_error") - _by_threshold(table, "class_error")
        rises = _means(rise[1e-3])
        fresh = FRESH_ROWS.judge_draws(f"rises by {_text(rises)}", *rises, high=0.02)
    beats = [
        _ours(
            name,
            f"With {scaling} columns for all, PCA-LAP clusters better than maximum variance, the "
            "Laplacian score and SPEC.",
            rule="Averaged over the six sets, its classError is below that of each.",
            evidence="leads",
        )
        for name, scaling in zip(
            ("beats_baselines", "beats_baselines_unscaled"), SCALINGS, strict=True
        )
    ]
    if obstacle := _obstacle(results, *TITLES):
        rest = (*beats, STEP_HELPS, FEWER_FEATURES)
        return [thresholds, fresh, *(claim.not_run(obstacle) for claim in rest)]

    leads = protocol.leads(results).groupby(["scaling", "split"]).mean()
    for place, scaling in enumerate(SCALINGS):
        gains = [mean_interval(leads.loc[scaling, rival]) for rival in RIVALS]
        text = "its lead is " + ", ".join(
            f"{g.text()} over {r}" for g, r in zip(gains, RIVALS, strict=True)
        )
        beats[place] = beats[place].judge_draws(text, *gains, low=1e-9)
    gains = _means(leads["PCA order"])
    step = STEP_HELPS.judge_draws(f"lower by {_text(gains)}", *gains, low=0.02)
    wide = results[~results["data"].isin([TITLES["wine"], TITLES["zoo"]])]
    logs = wide.assign(f=np.log(wide["f"])).pivot_table("f", ["scaling", "split"], "method")
    ratios = [
        Interval(*np.exp(each))
        for each in _means(logs["PCA-LAP"] - logs[list(RIVALS)].mean(axis=1))
    ]
    fewer = FEWER_FEATURES.judge_draws(f"a ratio of {_text(ratios, 2)}", *ratios, high=0.5)
    return [thresholds, fresh, *beats, step, fewer]


def findings(judged: list[Claim], table: pd.DataFrame) -> str:
    """A few sentences for the scoreboard, each only if its verdicts support it."""
    verdicts = {claim.id: claim.verdict for claim in judged}
    held = [words for name, words in _IN_SHORT.items() if verdicts[name] == "reproduced"]
    failed = [words for name, words in _IN_SHORT.items() if verdicts[name] == "not reproduced"]
    sentences = [f"What holds: {'; '.join(held)}."] if held else []
    if failed:
        sentences.append(f"What does not hold: that {'; '.join(failed)}.")
    if obstacle := _obstacle(table, "madelon"):
        return " ".join([*sentences, f"Table 3.3 was not judged: it {obstacle}."])
    errors, f = (_small(table, name) for name in ("class_error", "f"))
    plain = _small(table, "class_error", "PCA order")
    sentences += [
        "Where Table 3.3 prints a classError of 0.374, ours averages {:.3f} on standardised and "
        "{:.3f} on unscaled columns, and plain PCA without the Laplacian score gives {:.3f} and "
        "{:.3f}".format(*errors.groupby("scaling").mean(), *plain.groupby("scaling").mean())
        + f", so that claim is {verdicts['error_small_eps']}.",
        "Where it keeps 37 components we typically keep {:g} or {:g}, and the two pages that we "
        "have do not say which scaling it used.".format(*f.groupby("scaling").median()),
    ]
    return " ".join(sentences)


def _obstacle(results: pd.DataFrame | None, *names: str) -> str:
    if results is None or not is_of(results, *names):
        return f"needs the published {TITLES[names[0]] if len(names) == 1 else 'six sets'}"
    usual = results["usual_settings"].all()
    return "" if usual else "needs the default methods, neighbours, linkage and ε"


def _by_threshold(results: pd.DataFrame, measure: str, method: str = "PCA-LAP") -> pd.DataFrame:
    return results[results["method"] == method].pivot(
        index=["scaling", "split"], columns="eps", values=measure
    )


def _small(results: pd.DataFrame, measure: str, method: str = "PCA-LAP") -> pd.Series:
    """Each split's middle result over the five small thresholds."""
    return _by_threshold(results, measure, method).iloc[:, :5].median(axis=1)


def _means(values: pd.Series) -> list[Interval]:
    return [mean_interval(values[scaling]) for scaling in SCALINGS]


def _text(intervals: list[Interval], digits: int | str = 3) -> str:
    pairs = zip(intervals, SCALINGS, strict=True)
    return ", ".join(f"{interval.text(digits)} {scaling}" for interval, scaling in pairs)


def _under_both(claim: Claim, measured: str, intervals: list[Interval], **limits: float) -> Claim:
    verdicts = {claim.judge_draws("", interval, **limits).verdict for interval in intervals}
    if len(verdicts) == 1:
        return claim.judge_draws(measured, *intervals, **limits)
    which = "only one scaling settles it" if "undecided" in verdicts else "the scalings disagree"
    return claim.undecided(f"{measured}; {which}, and the thesis does not say which it used")


def _exactly(claim: Claim, values: list[Any], low: float, high: float, style: str) -> Claim:
    """For a number of each scaling in which no draw plays a part."""
    measured = f"{style} standardised, {style} unscaled".format(*values)
    return _under_both(claim, measured, [Interval(v, v, v) for v in values], low=low, high=high)


def _printed(table: pd.DataFrame, measure: str, small: bool, obstacle: str) -> Claim:
    """A pass counts only if plain PCA order fails the same rule."""
    name, words, nearness, limits = _PRINTED[measure]
    value = TABLE_3_3[measure].iloc[0 if small else -1]
    claim = _table(
        f"{name}_{'small' if small else 'large'}_eps",
        f"PCA-LAP clusters Madelon with {words.format(value)} for ε "
        f"{'from 1e-7 to 1e-3' if small else '= 1e-2'}.",
        f"{value:.3g}",
        f"Our {nearness} under both scalings, and that of plain PCA order is not.",
    )
    if obstacle:
        return claim.not_run(obstacle)
    interval, digits = (median_interval, "g") if measure == "f" else (mean_interval, ".3f")
    low, high = limits(value)

    def judged(method: str) -> tuple[Claim, list[Interval]]:
        at_large = _by_threshold(table, measure, method)[1e-2]
        values = _small(table, measure, method) if small else at_large
        found = [interval(values[scaling]) for scaling in SCALINGS]
        return _under_both(claim, _text(found, digits), found, low=low, high=high), found

    (ours, found), (control, plain) = judged("PCA-LAP"), judged("PCA order")
    is_near = all(low <= each.estimate <= high for each in found)
    if is_near and control.verdict != "not reproduced":
        return claim.undecided(
            f"{_text(found, digits)}. That is near, but plain PCA order gives "
            f"{' and '.join(format(each.estimate, digits) for each in plain)}, so it is no "
            "evidence for the method"
        )
    return ours


def _same_result(claim: Claim, results: pd.DataFrame, margin: float) -> Claim:
    errors = _by_threshold(results, "class_error").iloc[:, :5]
    changes = [each for eps in THRESHOLDS[:4] for each in _means(errors[eps] - errors[1e-3])]
    largest = max(changes, key=lambda change: max(-change.low, change.high))
    identical = (errors.nunique(axis=1) == 1).mean()
    measured = (
        f"the widest change is {largest.text()}; all five are equal in {identical:.0%} of the runs"
    )
    return claim.judge_draws(measured, *changes, low=-margin, high=margin)


def _spectra(study: Study) -> list[Floats]:
    return [study.pca[scaling].eigenvalues for scaling in SCALINGS]


def _madelon_scree(study: Study) -> Claim:
    return _exactly(MADELON_SCREE, list(map(flat_from, _spectra(study))), 5, 7, "{}")


def _madelon_drop(study: Study) -> Claim:
    falls = [np.max(v[469:490] / v[470:491]) for v in _spectra(study)]
    return _exactly(MADELON_DROP, falls, 3, np.inf, "a {:.1f}-fold fall")


def _worded_rule(study: Study) -> Claim:
    counts = protocol.component_counts(study)["1e-03"].xs("ratios", level="gaps between")
    return WORDED_RULE.judge(f"{counts.min()} to {counts.max()}", counts.max() >= 37)


def _isolet_scree(study: Study) -> Claim:
    starts = list(map(flat_from, _spectra(study)))
    judged = _exactly(ISOLET_SCREE, starts, 60, 90, "{}")
    if max(starts) < 60:
        return judged.undecided(
            f"flat from {judged.measured}; the gaps keep shrinking, and the thesis does not say "
            "how small is small"
        )
    return judged


def _isolet_tail(study: Study) -> Claim:
    return _exactly(ISOLET_TAIL, [v[80] / v[0] for v in _spectra(study)], 0, 0.01, "{:.1%}")


_ON_SPECTRA = {
    "madelon": [
        (MADELON_SCREE, _madelon_scree),
        (MADELON_DROP, _madelon_drop),
        (WORDED_RULE, _worded_rule),
    ],
    "isolet": [(ISOLET_SCREE, _isolet_scree), (ISOLET_TAIL, _isolet_tail)],
}
_IN_SHORT = {
    "scored_separately": "the older methods ignore redundancy",
    "madelon_scree": "Madelon's scree plot flattens at component 6",
    "isolet_tail": "ISOLET1's late components are nearly empty",
    "same_for_small_eps": "a small threshold ε hardly matters",
    "worded_rule": "the rule for components, as worded, leaves enough of them for Table 3.3",
}
