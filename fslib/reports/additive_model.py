"""A readable curve for each input, by an additive model."""

from typing import Any

import numpy as np
import pandas as pd

from fslib.data import Table, TableError
from fslib.data.tables.errors import listing
from fslib.display import BLACK, BLUE, GREY, figure, literal, save, say, section
from fslib.reports.evaluation import Evaluation
from fslib.reports.reading import count, has_classes
from fslib.reports.selection import ABOUT_STABILITY, inputs_of, names, show_selection, steadiness

NEXT = "read each curve where its input has many samples, and not beyond them."

_MOST_PANELS = 12
_ROWS_PER_PARAMETER = 5


def suitable_selection(table: Table, df: int) -> str:
    """Backward selection gives error bands, but needs many rows; the group Lasso does not."""
    assert table.y is not None
    rows = len(table.y)
    if has_classes(table):
        if (n_classes := table.y.nunique()) > 2:
            raise TableError(
                f"{table.name}: The target {table.y.name!r} has {n_classes} classes, and this "
                "notebook takes numbers or two classes. Use select_features."
            )
        rows = table.y.value_counts().min()
    parameters = (
        table.X.nunique()
        .sub(1)
        .clip(upper=np.where(table.X.dtypes == "category", np.inf, df))
        .sum()
    )
    return (
        "backward"
        if rows >= _ROWS_PER_PARAMETER * parameters and parameters <= 400
        else "group_lasso"
    )


def selection(result: Evaluation) -> pd.DataFrame:
    """Every input, by the standard deviation of its effect over the rows."""
    X, model, inputs = result.table.X, result.model, inputs_of(result.model)
    sizes = model[-1].term_effects(model[:-1].transform(X)).std()
    columns = {
        "selected": inputs.isin(model[-1].terms_),
        "size of effect": sizes.reindex(inputs, fill_value=0.0),
        "stability": result.stability(lambda fit: fit[-1].terms_, inputs),
    }
    table = pd.DataFrame(columns, inputs)
    return table.sort_values("size of effect", ascending=False, kind="stable")


def answer(result: Evaluation, chosen: pd.DataFrame) -> str:
    assert result.table.y is not None
    kept, target = names(chosen), result.table.y.name
    if not kept:
        return f"The additive model finds no input that helps to predict “{target}”."
    caution = ""
    if result.model[-1].separated_:
        caution = (
            "Some inputs separate the classes perfectly, so the curves overstate their effects. "
        )
    return (
        f"To predict “{target}”, the additive model keeps {len(kept):,} of "
        f"{count(len(chosen), 'input')}. "
        f"By size of effect: {listing(kept)}. {steadiness(chosen)} {caution}"
    ).strip()


def show_curves(result: Evaluation, chosen: pd.DataFrame) -> None:
    """Draw the largest effects, and save every curve and the coefficients."""
    model, y = result.model[-1], result.table.y
    assert y is not None
    section(
        "The curves",
        "Each panel shows what one input adds to the prediction while the others stay fixed. Zero "
        "is the average sample, and the ticks mark the data's percentiles: trust a curve least "
        "where they thin out. The curves describe association, not cause.",
    )
    inputs = result.model[:-1].transform(result.table.X)
    coefficients = pd.Series(
        [model.intercept_, *model.coef_], ["intercept", *model.basis_names_], name="coefficient"
    )
    save(coefficients.rename_axis("basis function").to_frame(), "coefficients")
    curves = {name: model.term_curve(name) for name in names(chosen)}
    if not curves:
        say("No input was kept, so there is no curve.")
        return
    save(pd.concat(curves, names=["column", None]).droplevel(1), "curves")
    drawn = list(curves)[:_MOST_PANELS]
    unit = (
        f"log-odds of {literal(y.cat.categories[1], 14)}"
        if has_classes(result.table)
        else literal(y.name)
    )
    n_rows = -(-len(drawn) // 3)
    alt = "The effect of each selected input, with the others held fixed."
    with figure(alt, n_rows, 3, height=0.6 + 2.1 * n_rows, sharey=True, squeeze=False) as axes:
        for ax, name in zip(axes.flat, drawn, strict=False):
            _draw(ax, curves[name], inputs[name])
        for ax in axes.flat[len(drawn) :]:
            ax.remove()
        axes[0, 0].figure.supylabel(f"effect on {unit}", fontsize="medium")
    rest = f"The {len(drawn)} largest effects are drawn. " if len(drawn) < len(curves) else ""
    method = {
        "backward": (
            "Backward selection by BIC chose the inputs. The bands reach two standard errors "
            "each way, and take that choice as given."
        ),
        "group_lasso": (
            "The table has few rows for its inputs, so a group Lasso chose them. It shrinks the "
            "curves, and gives no error bands."
        ),
    }.get(model.selection, "")
    say(f"{rest}{method}")


def show_inputs(chosen: pd.DataFrame) -> None:
    section(
        "The inputs",
        "An input's size of effect is the standard deviation of its curve over the samples. "
        + ABOUT_STABILITY,
    )
    show_selection(chosen, {"size of effect": ".3g"})


def _draw(ax: Any, curve: pd.DataFrame, values: pd.Series) -> None:
    ax.axhline(0, color=GREY, lw=0.8)
    ax.set_xlabel(literal(values.name))
    if values.dtype == float:
        ax.fill_between(curve["value"], curve["lower"], curve["upper"], color=BLUE, alpha=0.2, lw=0)
        ax.plot(curve["value"], curve["effect"], color=BLUE)
        ticks = values.quantile(np.linspace(0, 1, 101), interpolation="nearest")
        ax.plot(
            ticks,
            np.full(len(ticks), 0.02),
            "|",
            color=BLACK,
            alpha=0.5,
            transform=ax.get_xaxis_transform(),
        )
        return
    ax.errorbar(range(len(curve)), curve["effect"], 2 * curve["se"].fillna(0), fmt="o", color=BLUE)
    step = -(-len(curve) // 15)
    labels = [literal(level, 12) for level in curve["value"][::step]]
    ax.set_xticks(
        range(0, len(curve), step), labels, rotation=90 if len("".join(labels)) > 22 else 0
    )
    ax.set_xlim(-0.5, len(curve) - 0.5)
