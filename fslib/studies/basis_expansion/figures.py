"""The figures of the basis-expansion notebook."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from fslib.basis import AdditiveClassifier
from fslib.core.arrays import Floats
from fslib.display import BLACK, BLUE, COLOURS, GREEN, GREY, ORANGE, figure

LABELS = {
    "sbp": "systolic blood pressure (mmHg)",
    "tobacco": "lifetime tobacco (kg)",
    "ldl": "LDL cholesterol",
    "famhist": "family history",
    "obesity": "obesity (body mass index)",
    "alcohol": "alcohol consumption",
    "typea": "type A behaviour",
    "age": "age (years)",
}


def disease_rates(X: pd.DataFrame, y: pd.Series) -> None:
    alt = "Share of men with heart disease in eight groups of age, blood pressure and obesity."
    with figure(alt, 1, 3, height=2.5, sharey=True) as axes:
        for ax, name in zip(axes, ["age", "sbp", "obesity"], strict=True):
            groups = pd.qcut(X[name], 8, duplicates="drop")
            rates, middles = (
                y.groupby(groups, observed=True),
                X[name].groupby(groups, observed=True),
            )
            ax.errorbar(middles.median(), rates.mean(), rates.sem(), fmt="o-")
            ax.set(xlabel=LABELS[name])
        axes[0].set(ylabel="share with disease (± 1 s.e.)", ylim=(0, None))


def pieces(
    x: Floats,
    y: Floats,
    knots: Sequence[float],
    grid: Floats,
    truth: Floats,
    curves: Mapping[str, Floats],
) -> None:
    """Each curve is given on the grid, and drawn with a colour for each piece."""
    alt = "Cubic pieces fitted to the same points, joined more smoothly from panel to panel."
    with figure(alt, 2, 2, height=4.2, sharex=True, sharey=True) as axes:
        for ax, (title, curve) in zip(axes.flat, curves.items(), strict=False):
            ax.plot(x, y, ".", color=GREY)
            ax.plot(grid, truth, "--", color=BLACK, linewidth=0.8)
            for piece in range(len(knots) + 1):
                inside = np.searchsorted(knots, grid) == piece
                ax.plot(grid[inside], curve[inside], linewidth=2)
            _mark_knots(ax, knots)
            ax.set(title=title, ylim=(y.min() - 0.3, y.max() + 0.3))
        for left, bottom in zip(axes[:, 0], axes[1], strict=True):
            left.set_ylabel("y")
            bottom.set_xlabel("x")


def bases(grid: Floats, knots: Sequence[float], columns: Mapping[str, Floats]) -> None:
    alt = "Two bases of the same natural splines: curved between the knots, straight outside."
    with figure(alt, 1, len(columns), height=2.6) as axes:
        for ax, (title, basis) in zip(axes, columns.items(), strict=True):
            ax.plot(grid, basis)
            _mark_knots(ax, knots)
            ax.set(title=title, xlabel="x (dotted: the knots)")
        axes[0].set_ylabel("basis function")


def rival_fits(x: Floats, y: Floats, grid: Floats, curves: Mapping[str, Floats]) -> None:
    """The first curve is the truth."""
    with figure(f"Noisy points with these curves: {', '.join(curves)}.", height=2.8) as ax:
        ax.plot(x, y, ".", color=GREY)
        for index, (name, curve) in enumerate(curves.items()):
            ax.plot(grid, curve, "-" if index else "k--", label=name)
        ax.set(xlabel="x", ylabel="y", ylim=(y.min() - 1, y.max() + 1))
        ax.figure.legend(loc="outside right upper")


def _mark_knots(ax: Any, knots: Sequence[float]) -> None:
    for knot in knots:
        ax.axvline(knot, color=GREY, linestyle=":", linewidth=1)


def variance_curves(variances: pd.DataFrame) -> None:
    alt = "Pointwise variance of four fits against x."
    with figure(alt) as ax:
        for (name, values), marker in zip(variances.items(), cycle("os^D")):
            ax.plot(values, marker=marker, label=f"{name} ({values.sum():.0f} parameters)")
        ax.set(xlabel="x", ylabel="variance of the fitted value", ylim=(0, None))
        ax.legend(loc="upper center")


def term_curves(model: AdditiveClassifier, X: pd.DataFrame) -> None:
    rows = max(1, -(-len(model.terms_) // 3))
    alt = "Each kept term's effect on the log-odds of disease, with two standard errors each way."
    with figure(alt, rows, 3, height=2.2 * rows, squeeze=False, sharey=True) as axes:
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


def lasso_paths(models: Mapping[str, AdditiveClassifier]) -> None:
    """A stripe for each basis function, filled at the penalties where its coefficient is not 0."""
    alt = "Which basis functions are in use, and the held-out deviance, as each penalty falls."
    layout: dict[str, Any] = {"sharex": True, "sharey": "row", "height_ratios": [3, 1]}
    with figure(alt, 2, len(models), height=5.2, name="lasso_paths", **layout) as axes:
        for (top, bottom), (title, model) in zip(axes.T, models.items(), strict=True):
            alphas = model.path_.index.to_numpy()
            group, inputs = pd.factorize(pd.Series(model.basis_names_).str.split("_").str[0])
            heights = np.arange(len(group)) + group  # a blank line between two inputs
            for height, index, path in zip(heights, group, model.coef_path_.T, strict=True):
                stripe = {"step": "mid", "color": COLOURS[index % 2], "linewidth": 0}
                top.fill_between(alphas, height - 0.4, height + 0.4, path != 0, **stripe)
            top.set_yticks(pd.Series(heights).groupby(group).mean(), inputs)
            top.set(title=f"{title}: basis functions in use", xscale="log")
            top.set(xlim=alphas[[0, -1]], ylim=(heights[-1] + 1, -1))
            bottom.plot(model.path_["cv_deviance"], "o-", color=BLACK, markersize=3)
            bottom.set_xlabel("penalty λ, falling (dotted: the one chosen)")
            for ax in (top, bottom):
                ax.axvline(model.alpha_, color=BLACK, linestyle=":")
        axes[1, 0].set_ylabel("held-out deviance\nper man")


def control_scores(scores: pd.DataFrame) -> None:
    colours = {"restriction": BLUE, "selection": ORANGE, "regularisation": GREEN}
    alt = "Held-out log loss of each model, less that of straight lines, with 99% intervals."
    with figure(alt, height=3.2) as ax:
        ax.axvline(0, color=GREY, linewidth=0.8)
        for (control, part), marker in zip(scores.groupby("control", sort=False), cycle("xosD")):
            style = {"fmt": marker, "color": colours.get(control, GREY), "label": control}
            names, reach = part.index.get_level_values("model"), part["to"] - part["above lines"]
            ax.errorbar(part["above lines"], names, xerr=reach, capsize=3, **style)
        ax.invert_yaxis()
        ax.set_xlabel("held-out log loss above that of straight lines (left is better)")
        ax.figure.legend(loc="outside right upper")
