"""The additive report's own sentences and figure."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from fslib.core.wording import count
from fslib.display import BLACK, COLOURS, GREY, figure, literal, record, save, section
from fslib.reports import cautions, frame
from fslib.reports.additive_model.curves import Curves
from fslib.reports.selection import ABOUT_STABILITY, STABLE, names, show_selection, steadiness

_MOST_PANELS, _IN_WORDS, _MOST_DOTS, _MOST_TICKS = 12, 2, 1500, 20
_RARE = 0.02  # the share of the samples, at either end, that has no say in the vertical range


def selection(curves: Curves) -> pd.DataFrame:
    """Every input, by the standard deviation of its effect over the rows."""
    inputs = curves.X.columns.rename("column")
    columns = {
        "selected": inputs.isin(curves.model.terms_),
        "size of effect": curves.sizes().reindex(inputs, fill_value=0.0),
        "degrees of freedom": curves.model.edf_.reindex(inputs, fill_value=0.0),
        "stability": curves.result.stability(lambda fit: fit[-1].terms_, inputs),
    }
    table = pd.DataFrame(columns, inputs)
    return table.sort_values("size of effect", ascending=False, kind="stable")


def show_answer(curves: Curves, chosen: pd.DataFrame) -> None:
    """The inputs that were kept and what the largest do, if the model predicts at all."""
    result, kept, notes = curves.result, names(chosen), []
    answer = f"For “{curves.y.name}”, the additive model keeps {len(kept):,} of "
    answer += count(len(chosen), "input")
    answer += f", largest effect first: {cautions.with_copies(curves.X, kept)}." if kept else "."
    step = "read each curve where its input has many samples, and not beyond them."
    if not (kept and result.beats(result.ours, result.naive)):
        answer = f"The curves do not predict clearly better than a guess. {answer}"
        step = "gather more samples or other inputs, and until then take any curve as a hint only."
    else:
        steady = [name for name in kept[:_IN_WORDS] if chosen["stability"][name] >= STABLE]
        if not curves.classes and (shapes := list(filter(None, map(curves.in_words, steady)))):
            notes += [*shapes, "Any other inputs are held fixed."] if len(kept) > 1 else shapes
        notes.append(steadiness(chosen))
    if result.recommended not in (result.ours, result.naive):
        step = f"predict with {result.recommended}, and take the curves as a rough picture only."
    if curves.model.separated_:
        notes.append("Some inputs separate the classes, so the curves overstate their effects.")
    frame.show_answer(result, answer, step, notes=[" ".join(notes)])
    record(family=curves.family)


def show_curves(curves: Curves, chosen: pd.DataFrame) -> None:
    """Draw the largest effects, and save every curve and the coefficients."""
    model, kept = curves.model, names(chosen)
    constants = [f"{c}: intercept" for c in model.classes_] if curves.classes else ["intercept"]
    index = pd.Index([*constants, *model.basis_names_], name="basis function")
    coefficients = pd.DataFrame({"coefficient": np.append(model.intercept_, model.coef_)}, index)
    save(coefficients, "coefficients")
    if not kept:
        return
    scale = "Each dot is a sample, with the other inputs' effects taken out."
    if curves.family != "gaussian":
        what = "the odds" if curves.family == "classes" else "the prediction"
        scale = f"An effect of 0.1 raises {what} by about a tenth, and one of 0.7 doubles it."
    section(
        "The curves",
        f"Each panel shows how one input moves the prediction while the others stay fixed; at most "
        f"{_MOST_PANELS} are drawn. Zero is the average sample. {scale} The marks at the foot show "
        "where the samples lie. Bands reach two standard errors each way, and take the choice of "
        "inputs as given. The curves describe association, not cause.",
    )
    tables = {name: curves.table(name) for name in kept}
    save(pd.concat(tables, names=["column", None]).droplevel(1), "curves")
    _draw(curves, dict(list(tables.items())[:_MOST_PANELS]))


def show_inputs(chosen: pd.DataFrame) -> None:
    section(
        "The inputs",
        "An input's size of effect is the standard deviation of its curve over the samples. A "
        "straight line has about one degree of freedom, and a curve that bends has more. "
        + ABOUT_STABILITY,
    )
    show_selection(chosen, {"size of effect": ".3g", "degrees of freedom": 1})


def _draw(curves: Curves, tables: dict[str, pd.DataFrame]) -> None:
    """A panel for each input, all on one vertical scale."""
    shape = ceil(len(tables) / 3), min(len(tables), 3)
    alt = "The effect of each selected input, with the others held fixed."
    with figure(alt, *shape, height=1 + 2.1 * shape[0], sharey=True, squeeze=False) as axes:
        panels = zip(axes.flat, tables.items(), strict=False)
        heights = np.concatenate([_panel(ax, curves, *each) for ax, each in panels])
        for ax in axes.flat[len(tables) :]:
            ax.remove()
        first, unit, margin = axes[0, 0], literal(curves.y.name, 20), 0.15 * np.ptp(heights) or 1
        first.set_ylim(heights.min() - margin, heights.max() + margin)
        if curves.classes:
            unit = "log-odds against the other classes"
            first.figure.legend(
                *first.get_legend_handles_labels(), loc="outside upper left", ncols=3
            )
        elif curves.family == "classes":
            unit = f"log-odds of {literal(curves.model.classes_[1], 14)}"
        elif curves.family != "gaussian":
            unit = f"log({unit})"
        first.figure.supylabel(f"effect on {unit}", fontsize="medium")


def _panel(ax: Any, curves: Curves, name: str, table: pd.DataFrame) -> list[float]:
    """Draw one input, and return the heights that the vertical axis must reach."""
    place = _number_axis if curves.is_curve(name) else _level_axis
    along, x = place(ax, curves.X[name], table["value"])
    ax.axhline(0, color=GREY, lw=0.8)
    is_line, heights = table["value"].notna() & curves.is_curve(name), [0.0]
    for label, colour in zip(curves.classes or [None], COLOURS, strict=False):
        own = table["class"] == label if curves.classes else True
        line, dots, key = own & is_line, own & ~is_line, (label, name) if curves.classes else name
        band = table["lower"][line], table["upper"][line]
        ax.fill_between(along[line], *band, color=colour, alpha=0.2, lw=0)
        ax.plot(along[line], table["effect"][line], color=colour, label=f" {literal(label)}")
        reach = 2 * table["se"][dots].fillna(0)
        ax.errorbar(along[dots], table["effect"][dots], reach, fmt="o", color=colour)
        effect = curves.effects.get(key, pd.Series(0.0))
        if curves.family == "gaussian":  # partial residuals; those of classes and counts say little
            effect = effect + curves.y - curves.model.predict(curves.X)
            few, alpha = slice(None, None, ceil(len(x) / _MOST_DOTS)), min(0.7, 7 / len(x) ** 0.4)
            ax.plot(x[few], effect.iloc[few], ".", color=GREY, alpha=alpha, mew=0, zorder=1)
        heights += [*effect.quantile([_RARE, 1 - _RARE]), *table["effect"][dots]]
    return heights


def _number_axis(ax: Any, column: pd.Series, values: pd.Series) -> tuple[Any, Any]:
    """Where the curve's values and the rows go along the axis. A gap goes to the right."""
    low, high = values.min(), values.max()
    gap, beyond = high + 0.15 * (high - low), column.count() - column.between(low, high).sum()
    x, foot = column.where(column.between(low, high)), ax.get_xaxis_transform()
    marks = x.quantile(np.linspace(0, 1, 101), interpolation="nearest")
    ax.plot(marks, np.full(len(marks), 0.02), "|", color=BLACK, alpha=0.5, transform=foot)
    ax.set_xlabel(literal(column.name) + (f"\n({beyond:,} beyond the axis)" if beyond else ""))
    ax.locator_params(axis="x", nbins=4)
    if column.hasnans:
        ax.set_xticks([tick for tick in ax.get_xticks() if low <= tick <= high])
        ax.text(gap, 1.01, "missing", size="small", ha="center", transform=foot)
    return values.fillna(gap), x.mask(column.isna(), gap).to_numpy()


def _level_axis(ax: Any, column: pd.Series, values: pd.Series) -> tuple[Any, Any]:
    """The same for categories, and for a number with two values."""
    levels = pd.Index(values.unique())
    words = ["missing" if pd.isna(v) else literal(v, 12).removesuffix(".0") for v in levels]
    step = ceil(len(words) / _MOST_TICKS)
    ax.set_xticks(range(0, len(words), step), words[::step])
    ax.tick_params("x", labelrotation=90 if len("".join(words)) > 22 else 0)
    ax.set(xlabel=literal(column.name), xlim=(-0.5, len(words) - 0.5))
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(column))
    return levels.get_indexer(values), levels.get_indexer(column.to_numpy()) + jitter
