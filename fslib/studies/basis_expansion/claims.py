"""What the book prints, and the rules that judge it."""

import numpy as np
import pandas as pd

from fslib.basis import AdditiveClassifier
from fslib.studies.basis_expansion.protocol import BOOK_TERMS, share_keeping_exactly
from fslib.studies.claims import Claim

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

EDGES = Claim(
    "edge_variance",
    "Near the edges of the data, a cubic spline varies more than a natural spline of the same "
    "size, a cubic or a line.",
    "Figure 5.3, one sample",
    "highest at both ends in at least 95% of samples; partly if in most",
)
SELECTION = Claim(
    "heart_terms",
    "Backward AIC on seven risk factors for heart disease drops alcohol and keeps the other six.",
    ", ".join(BOOK_TERMS),
    "the same six terms on the full data",
)
FIT = Claim(
    "heart_fit",
    "The final spline model of heart disease has deviance 458.09 and AIC 502.09.",
    "458.09 and 502.09",
    "both agree to the printed digits",
)
TABLE = Claim(
    "table_5_1",
    "Dropping each term of the heart-disease model gives the deviances and tests of Table 5.1.",
    "32 printed numbers",
    "every number agrees to its printed digits",
)


def judge(
    edges: pd.DataFrame, model: AdditiveClassifier, table: pd.DataFrame, kept: pd.DataFrame
) -> list[Claim]:
    """The verdicts, from the edge variances, the heart model, its table and its subsamples."""
    worst = (edges.idxmax(axis=1) == "cubic spline").groupby("sample").all()
    measured = f"highest at both ends in {worst.sum()} of {len(worst)} samples"
    edge_claim = EDGES.judge(measured, worst.mean() >= 0.95, worst.mean() > 0.5)
    if (model.df, model.criterion) != (4, "aic"):
        reason = "needs df 4 and the AIC"
        return [edge_claim, *(claim.not_run(reason) for claim in (SELECTION, FIT, TABLE))]

    printed = int(TABLE_5_1.count().sum())
    agrees = (table.reindex(TABLE_5_1.index).round(DIGITS) - TABLE_5_1).abs() < 1e-9
    matches = int(agrees.sum().sum())
    stable = share_keeping_exactly(kept, BOOK_TERMS)
    terms = f"{', '.join(model.terms_)}; the book's six in {stable:.0%} of nine-tenths subsamples"
    fit = f"{model.deviance_:.2f} and {model.aic_:.2f}"
    return [
        edge_claim,
        SELECTION.judge(terms, model.terms_ == BOOK_TERMS),
        FIT.judge(fit, fit == FIT.published),
        TABLE.judge(f"{matches} of {printed} agree", matches == printed),
    ]
