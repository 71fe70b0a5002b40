"""The figures of the basis-expansion notebook."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fslib.basis import AdditiveClassifier, NaturalSpline
from fslib.display import BLACK, BLUE, COLOURS, GREEN, GREY, ORANGE, figure

LABELS = {
    "sbp": "systolic blood pressure (mmHg)",
    "tobacco": "lifetime tobacco (kg)",
    "ldl": "LDL cholesterol",
    "famhist": "family history",
    "obesity": "obesity (body mass index)",
    "alcohol": "alcohol consumption",
    "age": "age (years)",
}


def disease_rates(X: pd.DataFrame, y: pd.Series) -> None:
    alt = "Share of men with heart disease in eight groups of age, blood pressure and obesity."
    with figure(alt, 1, 3, height=2.5, sharey=True) as axes:
        for ax, name in zip(axes, ["age", "sbp", "obesity"], strict=True):
            groups = pd.qcut(X[name], 8)
            rates, middles = (
                y.groupby(groups, observed=True),
                X[name].groupby(groups, observed=True),
            )
            ax.errorbar(middles.median(), rates.mean(), rates.sem(), fmt="o-")
            ax.set(xlabel=LABELS[name], ylim=(0, 0.7))
        axes[0].set_ylabel("share with disease (± 1 s.e.)")


def basis_functions(spline: NaturalSpline) -> None:
    """The basis of a spline that was fitted to the ages."""
    low, high = spline.boundary_knots_[0]
    ages = pd.DataFrame({"age": np.linspace(low - 10, high + 10, 300)})
    alt = "The natural spline basis of age: curved between the knots, straight outside them."
    with figure(alt, height=2.7) as ax:
        for number, column in enumerate(spline.transform(ages).T, 1):
            ax.plot(ages["age"], column, label=f"$h_{{{number}}}$")
        edge = {"transform": ax.get_xaxis_transform(), "colors": GREY, "linewidth": 1}
        ax.vlines(spline.knots_[0], 0, 1, linestyles=":", label="interior knots", **edge)
        ax.vlines([low, high], 0, 1, label="boundary knots", **edge)
        ax.set(xlabel=LABELS["age"], ylabel="basis function")
        ax.figure.legend(loc="outside right upper")


def variance_curves(variances: pd.DataFrame) -> None:
    alt = "Pointwise variance of four fits against x. Every curve rises towards both edges."
    with figure(alt) as ax:
        for (name, values), marker in zip(variances.items(), "os^D", strict=True):
            ax.plot(values, marker=marker, label=f"{name} ({values.sum():.0f} parameters)")
        ax.set(xlabel="x", ylabel="variance of the fitted value", ylim=(0, None))
        ax.legend(loc="upper center")


def term_curves(model: AdditiveClassifier, X: pd.DataFrame) -> None:
    rows = max(1, -(-len(model.terms_) // 3))
    alt = "Each kept term's effect on the log-odds of disease, with two standard errors each way."
    with figure(alt, rows, 3, height=2.3 * rows, squeeze=False) as axes:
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


def coefficient_paths(models: Mapping[str, AdditiveClassifier]) -> None:
    alt = "Coefficients and cross-validated deviance as the Lasso and group Lasso penalties fall."
    layout: dict[str, Any] = {"sharex": True, "sharey": "row", "height_ratios": [2, 1]}
    with figure(alt, 2, len(models), height=4.8, **layout) as axes:
        for (top, bottom), (title, model) in zip(axes.T, models.items(), strict=True):
            inputs, keys = list(model.feature_names_in_), {}
            for label, path in zip(model.basis_names_, model.coef_path_.T, strict=True):
                name = label.split("_")[0]
                dashed, colour = divmod(inputs.index(name), len(COLOURS))
                style = {"color": COLOURS[colour], "linestyle": "--" if dashed else "-"}
                (keys[name],) = top.plot(model.path_.index, path, linewidth=1.1, **style)
            bottom.plot(model.path_["cv_deviance"], "o-", color=BLACK, markersize=3)
            for ax in (top, bottom):
                chosen = ax.axvline(model.alpha_, color=GREY, linestyle=":")
            top.set(title=title, xscale="log")
            bottom.set_xlabel("penalty λ (falling)")
        top.invert_xaxis()
        axes[0, 0].set_ylabel("coefficient of a basis function")
        axes[1, 0].set_ylabel("held-out deviance\nper man")
        top.figure.legend([*keys.values(), chosen], [*keys, "chosen λ"], loc="outside right upper")


def control_scores(scores: pd.DataFrame) -> None:
    colours = {"restriction": BLUE, "selection": ORANGE, "regularisation": GREEN}
    alt = "Held-out log loss of each model, less that of straight lines, with two standard errors."
    with figure(alt, height=3.2) as ax:
        ax.axvline(0, color=GREY, linewidth=0.8)
        for (control, colour), marker in zip(colours.items(), "osD", strict=True):
            part = scores.loc[control]
            style = {"fmt": marker, "color": colour, "capsize": 3, "label": control}
            ax.errorbar(part["above lines"], part.index, xerr=2 * part["standard error"], **style)
        ax.invert_yaxis()
        ax.set_xlabel("held-out log loss above that of straight lines (± 2 s.e.; left is better)")
        ax.figure.legend(loc="outside right upper")
