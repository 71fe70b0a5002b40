"""The figures of the basis-expansion notebook."""

from math import ceil

import numpy as np
import pandas as pd

from fslib.basis import AdditiveClassifier
from fslib.display import BLACK, GREY, figure

LABELS = {
    "sbp": "systolic blood pressure (mmHg)",
    "tobacco": "lifetime tobacco (kg)",
    "ldl": "LDL cholesterol",
    "famhist": "family history",
    "obesity": "obesity (body mass index)",
    "age": "age (years)",
}


def disease_rates(X: pd.DataFrame, y: pd.Series) -> None:
    alt = "Share of men with heart disease in eight groups of age, blood pressure and obesity."
    with figure(alt, 1, 3, height=2.5, sharey=True) as axes:
        for ax, name in zip(axes, ["age", "sbp", "obesity"], strict=True):
            groups = pd.qcut(X[name], 8, duplicates="drop")
            rates = y.groupby(groups, observed=True)
            middles = X[name].groupby(groups, observed=True).median()
            ax.errorbar(middles, rates.mean(), rates.sem(), fmt="o-")
            ax.set(xlabel=LABELS[name])
        axes[0].set(ylabel="share with disease (± 1 s.e.)", ylim=(0, None))


def term_curves(model: AdditiveClassifier, X: pd.DataFrame) -> None:
    """Each panel has its own scale, or the widest band would flatten the other curves."""
    rows = max(1, ceil(len(model.terms_) / 3))
    alt = "Each kept term's effect on the log-odds of disease, with two standard errors each way."
    with figure(alt, rows, 3, height=2.2 * rows, squeeze=False) as axes:
        for ax, name in zip(axes.flat, model.terms_, strict=False):
            curve = model.term_curve(name)
            ax.axhline(0, color=GREY, linewidth=0.8)
            if pd.api.types.is_numeric_dtype(X[name]):
                ax.fill_between("value", "lower", "upper", data=curve, alpha=0.2, linewidth=0)
                ax.plot(curve["value"], curve["effect"])
                rug = {"color": BLACK, "alpha": 0.3, "transform": ax.get_xaxis_transform()}
                ax.plot(X[name], np.full(len(X), 0.02), "|", **rug)
            else:
                ax.errorbar(curve["value"], curve["effect"], 2 * curve["se"], fmt="o", capsize=4)
                ax.margins(x=0.5)
            ax.set_xlabel(LABELS.get(name, name))
        for ax in axes[:, 0]:
            ax.set_ylabel("effect on the log-odds")
        for ax in axes.flat[len(model.terms_) :]:
            ax.remove()
