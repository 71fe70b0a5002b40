"""What the book and the tutorial print or assert about bases, and the rules that judge it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fslib.basis import AdditiveClassifier, NaturalSpline
from fslib.core.arrays import Floats
from fslib.data import load
from fslib.studies.claims import Claim
from fslib.studies.intervals import mean_interval, share_interval

BOOK_INPUTS = ["sbp", "tobacco", "ldl", "famhist", "obesity", "alcohol", "age"]
BOOK_TERMS = [name for name in BOOK_INPUTS if name != "alcohol"]
BOOK_BASES = [  # of Figure 5.3: the degree, the knots, and where the basis turns straight
    (1, [], None),
    (3, [], None),
    (3, [0.33, 0.66], None),
    (3, [0.26, 0.42, 0.58, 0.74], (0.1, 0.9)),
]
# Hastie, Tibshirani and Friedman (2009), Table 5.1.
TABLE_5_1 = pd.DataFrame(
    [
        (np.nan, 458.09, 502.09, np.nan, np.nan),
        (4, 467.16, 503.16, 9.076, 0.059),
        (4, 470.48, 506.48, 12.387, 0.015),
        (4, 472.39, 508.39, 14.307, 0.006),
        (1, 479.44, 521.44, 21.356, 0.000),
        (4, 466.24, 502.24, 8.147, 0.086),
        (4, 481.86, 517.86, 23.768, 0.000),
    ],
    index=["none", *BOOK_TERMS],
    columns=["df", "deviance", "aic", "lrt", "p_value"],
)
DIGITS = {"df": 0, "deviance": 2, "aic": 2, "lrt": 3, "p_value": 3}

_BOOK = "Elements of Statistical Learning"
_TUTORIAL = "The tutorial"

K_FUNCTIONS = Claim(
    "k_knots_k_functions",
    "A natural cubic spline with K knots has K basis functions.",
    "K",
    "For each K tried, the conditions leave K coefficients free, and the natural spline basis has "
    "K independent functions, all straight beyond the ends.",
    source=f"{_TUTORIAL}, on natural against cubic splines",
    evidence="knots_and_functions",
)
FORMULA = Claim(
    "variance_formula",
    "The variance of a fitted value follows from the basis alone, by the least-squares formula.",
    "a formula",
    "For all four models, at both ends and in the middle, the variance over fresh noise is within "
    "10% of the formula.",
    source=f"{_TUTORIAL}, on the variance near the boundary",
    evidence="variance_by_simulation",
)
EDGES = Claim(
    "edge_variance",
    "Near the edges of the data, a cubic spline varies more than a natural spline of the same "
    "size, a cubic or a line.",
    "one sample of 50 points",
    "It varies most at both ends in at least 90% of samples.",
    source=f"{_BOOK}, Figure 5.3, which the tutorial redraws",
    evidence="edge_variance",
)
SELECTION = Claim(
    "heart_terms",
    "Backward AIC on seven risk factors for heart disease drops alcohol and keeps the other six.",
    ", ".join(BOOK_TERMS),
    "The search ends with the same six terms.",
    kind="printed",
    source=f"{_BOOK}, section 5.2.2, and the tutorial's heart example",
    evidence="backward_steps",
)
FIT = Claim(
    "heart_fit",
    "The final spline model of heart disease has deviance 458.09 and AIC 502.09.",
    "458.09 and 502.09",
    "Both agree to the printed digits.",
    kind="printed",
    source=f"{_BOOK}, Table 5.1, first row",
    evidence="table_5_1",
)
TABLE = Claim(
    "table_5_1",
    "Dropping each term of the heart-disease model gives the deviances and tests of Table 5.1.",
    "30 printed numbers",
    "Every number agrees to its printed digits.",
    kind="printed",
    source=f"{_BOOK}, Table 5.1, the other rows",
    evidence="table_5_1",
)
LASSO = Claim(
    "lasso_drops_functions",
    "By limiting the size of the coefficients, the Lasso uses fewer basis functions than it is "
    "given.",
    "in words",
    "On the heart data, at the penalty that cross-validation chooses, on average at least one "
    "function is dropped and at least one is kept, over draws of the folds.",
    source=f"{_TUTORIAL}, on three ways to control a basis",
    evidence="lasso_paths",
)
ALL_NINE = Claim(
    "same_from_nine_inputs",
    "Backward AIC ends at the same terms when it starts from all nine inputs of the heart data.",
    "",
    "The two searches keep the same terms.",
    kind="ours",
    evidence="starting_points",
)
STABLE = Claim(
    "same_in_subsamples",
    "The chosen terms stay the same when a tenth of the men are left out.",
    "",
    "Exactly the same terms in at least half of the draws.",
    kind="ours",
    evidence="kept_in_subsamples",
)
# Each contest is between two columns of the held-out losses; the first should be lower.
CONTESTS = {
    Claim(
        id,
        statement,
        "",
        "The held-out log loss is lower, paired by man.",
        kind="ours",
        evidence="three_controls",
    ): pair
    for id, statement, pair in [
        (
            "curves_beat_lines",
            "Splines chosen by backward AIC predict heart disease better than straight lines.",
            ("backward AIC", "straight lines"),
        ),
        (
            "shrinking_helps",
            "The group Lasso predicts heart disease better than the same splines unshrunk.",
            ("group Lasso", "all splines"),
        ),
        (
            "reml_beats_aic",
            "Smoothness chosen by REML predicts heart disease better than terms chosen by AIC.",
            ("REML", "backward AIC"),
        ),
    ]
}


def k_functions(counts: pd.DataFrame) -> Claim:
    """``counts`` has a row for each number of knots."""
    right = counts[["left free", "functions in fslib"]].eq(counts.index, axis=0).all(axis=1)
    right &= counts["straight beyond the ends"]
    measured = f"right for {right.sum()} of the {len(right)} values of K tried"
    return K_FUNCTIONS.judge(measured, right.all())


def variance_formula(ratios: pd.DataFrame) -> Claim:
    """``ratios`` has each squared error over the formula's variance: a row for each refit."""
    means = ratios.mean()
    measured = f"{means.min():.2f} to {means.max():.2f} times the formula"
    intervals = [mean_interval(column) for column in ratios.to_numpy().T]
    return FORMULA.judge_draws(measured, *intervals, low=0.9, high=1.1)


def edge_variance(edges: pd.DataFrame, bases: Mapping[str, Any], n_points: int) -> Claim:
    """``edges`` has each model's variance, by sample and end."""
    if (n_points, [_shape(basis) for basis in bases.values()]) != (50, BOOK_BASES):
        return EDGES.not_run("needs the book's four bases, at 50 points")
    worst = (edges.idxmax(axis=1) == "cubic spline").groupby("sample").all()
    measured = f"highest at both ends in {worst.sum()} of {len(worst)} samples"
    return EDGES.judge_draws(measured, share_interval(worst), low=0.9)


def _shape(basis: Any) -> tuple[int, list[float], Any]:
    knots = [] if basis.knots is None else list(basis.knots)
    if isinstance(basis, NaturalSpline):
        return 3, knots, basis.boundary_knots
    return basis.degree, knots, None


def heart(model: AdditiveClassifier, X: pd.DataFrame, y: pd.Series) -> list[Claim]:
    """The verdicts on a model that was selected on X and y."""
    book = load("saheart")
    if not (X.equals(book.X[BOOK_INPUTS]) and y.equals(book.y)):
        return [claim.not_run("needs the book's data") for claim in (SELECTION, FIT, TABLE)]
    if (model.df, model.selection, model.criterion) != (4, "backward", "aic"):
        return [claim.not_run("needs df 4 and backward AIC") for claim in (SELECTION, FIT, TABLE)]
    printed = TABLE_5_1.loc[BOOK_TERMS]
    ours = model.drop_one(X, y).reindex(BOOK_TERMS).round(DIGITS)
    agrees = ((ours - printed).abs() < 1e-9).to_numpy()
    fit = f"{model.deviance_:.2f} and {model.aic_:.2f}"
    return [
        SELECTION.judge(", ".join(model.terms_), model.terms_ == BOOK_TERMS),
        FIT.judge(fit, fit == FIT.published),
        TABLE.judge(f"{agrees.sum()} of {agrees.size} agree", agrees.all()),
    ]


def lasso(coefs: Floats, X: pd.DataFrame, y: pd.Series) -> Claim:
    """``coefs`` has the Lasso's coefficients for each draw of the folds."""
    book = load("saheart")
    if not (X.equals(book.X) and y.equals(book.y)):
        return LASSO.not_run("needs the book's data")
    kept, given = mean_interval(np.count_nonzero(coefs, axis=1)), coefs.shape[1]
    return LASSO.judge_draws(f"keeps {kept.text(0)} of {given}", kept, low=1, high=given - 1)


def all_nine(from_seven: Sequence[str], from_nine: Sequence[str]) -> Claim:
    gained, lost = (
        ", ".join(term for term in one if term not in other) or "nothing"
        for one, other in [(from_nine, from_seven), (from_seven, from_nine)]
    )
    return ALL_NINE.judge(f"gains {gained}, loses {lost}", set(from_seven) == set(from_nine))


def stable(same: Sequence[bool]) -> Claim:
    share = share_interval(same)
    return STABLE.judge_draws(f"the same in {share.text('.0%')}", share, low=0.5)


def contests(losses: pd.DataFrame, df: int) -> list[Claim]:
    """``losses`` has each model's held-out loss, with a row for each man."""
    judged = []
    for claim, (first, second) in CONTESTS.items():
        if df == 1 and first != "REML":
            judged.append(claim.not_run("needs a df above 1, or the splines are straight lines"))
        elif {first, second} <= set(losses):
            change = mean_interval(losses[first] - losses[second])
            measured = f"log loss of {first} less that of {second}: {change.text(3)}"
            judged.append(claim.judge_draws(measured, change, high=0))
        else:
            judged.append(claim.not_run(f"needs the models {first!r} and {second!r}"))
    return judged


def count_verdicts(judged: Sequence[Claim], subject: str) -> str:
    counts = Counter(claim.verdict for claim in judged if claim.kind != "ours")
    parts = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    return f"We test {counts.total()} published claims about {subject}: {parts}."


def findings(judged: Sequence[Claim]) -> str:
    """What holds and what does not, from the verdicts on the source's claims and on ours."""
    verdict = {claim.id: claim.verdict for claim in judged}
    sentences = [count_verdicts(judged, "spline bases")]
    if all(verdict[claim.id] == "reproduced" for claim in (SELECTION, FIT, TABLE)):
        sentences.append(
            "The heart-disease model of Table 5.1 comes out to every printed digit, when the "
            "search starts from seven of the nine inputs."
        )
    if verdict[ALL_NINE.id] == verdict[STABLE.id] == "not reproduced":
        sentences.append(
            "The choice of terms is fragile: it changes with the other two inputs, and "
            "usually when a tenth of the men are left out."
        )
    if verdict["curves_beat_lines"] == "not reproduced":
        sentences.append(
            "On held-out men, splines chosen by AIC predict worse than straight lines."
        )
    return " ".join(sentences)
