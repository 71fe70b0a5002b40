"""What the book and the tutorial print or assert about bases, and the rules that judge it."""

import numpy as np
import pandas as pd

from fslib.basis import AdditiveClassifier
from fslib.studies.claims import Claim
from fslib.studies.intervals import mean_interval, share_interval

BOOK_INPUTS = ["sbp", "tobacco", "ldl", "famhist", "obesity", "alcohol", "age"]
BOOK_TERMS = [name for name in BOOK_INPUTS if name != "alcohol"]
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
_OTHER_MODEL = "needs df 4 and backward AIC"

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
    evidence="starting_points",
)
TABLE = Claim(
    "table_5_1",
    "The spline model of heart disease has the deviances and tests of Table 5.1.",
    "32 printed numbers",
    "Every number agrees to its printed digits.",
    kind="printed",
    source=f"{_BOOK}, Table 5.1",
    evidence="table_5_1",
)
LINES = Claim(
    "lines_beat_splines",
    "Straight lines predict heart disease in new men better than the textbook's splines.",
    "",
    "Their held-out log loss is lower, paired by man, from the book's seven inputs and all nine.",
    kind="discovery",
    evidence="lines_and_splines",
)


def edge_variance(edges: pd.DataFrame) -> Claim:
    """``edges`` comes from ``protocol.edge_variances``."""
    worst = (edges.idxmax(axis=1) == "cubic spline").groupby("draw").all()
    measured = f"highest at both ends in {worst.sum()} of {len(worst)} samples"
    return EDGES.judge_draws(measured, share_interval(worst), low=0.9)


def heart(model: AdditiveClassifier, X: pd.DataFrame, y: pd.Series) -> list[Claim]:
    """The verdicts on a model that was selected on X and y."""
    if not _as_in_the_book(model):
        return [claim.not_run(_OTHER_MODEL) for claim in (SELECTION, TABLE)]
    ours = model.drop_one(X, y).reindex(TABLE_5_1.index).round(DIGITS)
    agree, printed = np.isclose(ours, TABLE_5_1, rtol=0).sum(), TABLE_5_1.count().sum()
    return [
        SELECTION.judge(", ".join(model.terms_), model.terms_ == BOOK_TERMS),
        TABLE.judge(f"{agree} of {printed} agree", agree == printed),
    ]


def lines_beat_splines(model: AdditiveClassifier, gaps: pd.DataFrame) -> Claim:
    """``gaps`` has each man's loss under ``model`` less that under lines, by number of inputs."""
    if not _as_in_the_book(model):
        return LINES.not_run(_OTHER_MODEL)
    seven, nine = mean_interval(gaps[7]), mean_interval(gaps[9])
    measured = (
        f"Over {len(gaps)} held-out men, the splines' log loss is higher by {seven.text()} from "
        f"the book's seven inputs, and by {nine.text()} from all nine. That is one data set."
    )
    return LINES.judge_draws(measured, seven, nine, low=0)


def _as_in_the_book(model: AdditiveClassifier) -> bool:
    return (model.df, model.selection, model.criterion) == (4, "backward", "aic")
