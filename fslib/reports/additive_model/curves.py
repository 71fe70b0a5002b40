"""The fitted curves: where to draw them, their panels, and their shapes in words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import is_classifier

from fslib.core.arrays import Bools, Floats
from fslib.core.scaling import is_far, median_and_scale
from fslib.display import BLACK, COLOURS, GREY, figure, literal, significant
from fslib.reports.additive_model.model import additive_of
from fslib.reports.evaluation import Evaluation

MOST_CLASSES = 6
_RARE = 0.02  # the share of the samples, at either end, that has no say in the vertical range
_MOST_POINTS = 1_500
_BINS = 15


@dataclass(frozen=True)
class Curves:
    """The model of all sound rows, with those rows as it saw them."""

    result: Evaluation

    @cached_property
    def model(self) -> Any:
        return additive_of(self.result.model)

    @cached_property
    def X(self) -> pd.DataFrame:
        return self.result.model[:-1].transform(self.result.table.X[~self.result.wrong])

    @cached_property
    def y(self) -> pd.Series:
        assert self.result.table.y is not None
        return self.result.table.y[~self.result.wrong]

    @cached_property
    def family(self) -> str:
        return "classes" if is_classifier(self.model) else self.model.family

    @cached_property
    def classes(self) -> list[Any]:
        """With more than two, those that have curves of their own, the commonest first."""
        several = self.family == "classes" and len(self.model.classes_) > 2
        return list(self.y.value_counts().index[: len(self.model.classes_)]) if several else []

    @cached_property
    def effects(self) -> pd.DataFrame:
        return self.model.term_effects(self.X)

    def sizes(self) -> pd.Series:
        """The standard deviation of each kept input's effect; pooled over several classes."""
        variances = self.effects.var()
        if self.classes and len(variances):
            variances = variances.groupby(level=1).sum() / len(self.classes)
        return variances**0.5

    def is_number(self, name: str) -> bool:
        return self.X[name].dtype.kind == "f"

    def near(self, name: str) -> Bools:
        """The rows whose value of a numeric input is given, and on the axis."""
        x = self.X[name].to_numpy()
        return ~np.isnan(x) & ~is_far(x)

    def table(self, name: str) -> pd.DataFrame:
        """The curve along its axis, at the ends of the data, and at a gap if there are any."""
        x = self.X[name]
        if self.is_number(name):
            near = x[self.near(name)]
            grid = near.unique() if x.nunique() <= 2 else np.linspace(near.min(), near.max(), 200)
            values = np.union1d(grid, [x.min(), x.max()]).tolist()
        else:
            values = x.cat.remove_unused_categories().cat.categories.tolist()
        curve = self.model.term_curve(name, values + [np.nan] * int(x.hasnans))
        return curve.droplevel(1).reset_index() if self.classes else curve

    def residuals(self, label: Any) -> tuple[Floats, Floats]:
        """Each row's residual on the scale of the curves, and its weight."""
        if self.family == "classes":
            odds, classes = self.model.decision_function(self.X), list(self.model.classes_)
            chance = expit(odds[:, classes.index(label)] if self.classes else odds)
            weights = np.maximum(chance * (1 - chance), 1e-9)
            hit = (self.y == (label if self.classes else classes[1])).to_numpy()
            return (hit - chance) / weights, weights
        y, mean = self.y.to_numpy(), self.model.predict(self.X)
        if self.family == "gaussian":
            return y - mean, np.ones(len(y))
        mean = np.maximum(mean, 1e-9 * y.mean())
        return y / mean - 1, mean if self.family == "poisson" else np.ones(len(y))

    def in_words(self, name: str) -> str:
        """What an input does over most of its values; nothing if that is little."""
        x, subject = self.X[name].dropna(), "the prediction is"
        if self.family == "classes":
            subject = f"the odds of “{self.model.classes_[1]}” are"
        if self.is_number(name) and x.nunique() > 2:
            first, last = x.quantile([0.05, 0.95], interpolation="nearest")
            values = np.linspace(first, last, 50)
        else:
            sizes = x.value_counts()
            values = sizes.index[sizes >= min(5, sizes.max())].to_numpy()
        effect = self.model.term_curve(name, values)["effect"].to_numpy()
        rise, low, high = np.ptp(effect), effect.argmin(), effect.argmax()
        if rise < 0.5 * self.sizes()[name]:  # its effect lies in gaps or in rare values
            return ""
        amount = f"{significant(rise, 2)} higher"
        if self.family != "gaussian":
            factor = np.exp(rise)
            amount = f"{significant(factor, 2)} times as high"
            amount = f"{significant(100 * factor - 100, 2)}% higher" if factor < 2 else amount
        top, bottom = (_value(values[index], x) for index in (high, low))
        sentence = f"Where “{name}” is {top}, {subject} {amount} than where it is {bottom}"
        sentence = sentence.replace("as high than", "as high as")
        if len(values) == 50 and self.is_number(name):
            ends = effect[[0, -1]]
            if effect[high] - ends.max() > rise / 4:
                sentence += f"; the curve peaks near {top}"
            elif ends.min() - effect[low] > rise / 4:
                sentence += f"; the curve has a trough near {bottom}"
        return f"{sentence}."


def _value(value: Any, x: pd.Series) -> str:
    """A level in quotes, or a number with enough digits to tell it from its neighbours."""
    if x.dtype.kind != "f":
        return f"“{value}”"
    whole = (x % 1 == 0).all()
    decimals = 0 if whole else max(0, 1 - int(np.log10(median_and_scale(x.to_numpy())[1]) // 1))
    if not whole and 0 < abs(value) < 10**-decimals:
        return significant(value, 1)
    return f"{value:z{',' if abs(value) >= 1e4 else ''}.{decimals}f}"


def draw(curves: Curves, names: list[str]) -> None:
    """A panel for each input, all on one vertical scale."""
    labels = curves.classes[:MOST_CLASSES] or [None]
    residuals = [curves.residuals(label) for label in labels]
    n_rows, n_columns = -(-len(names) // 3), min(len(names), 3)
    alt = "The effect of each selected input, with the others held fixed, and partial residuals."
    height = 0.6 + 2.2 * n_rows + 0.6 * (len(names) < 3)
    with figure(alt, n_rows, n_columns, height=height, sharey=True, squeeze=False) as axes:
        heights = [
            height
            for ax, name in zip(axes.flat, names, strict=False)
            for height in _panel(ax, curves, name, labels, residuals)
        ]
        for ax in axes.flat[len(names) :]:
            ax.remove()
        low, high, canvas = min(heights), max(heights), axes[0, 0].figure
        axes[0, 0].set_ylim(low - 0.15 * (high - low), high + 0.1 * (high - low) + 1e-300)
        unit = literal(curves.y.name, 20)
        if curves.classes:
            unit = "log-odds"
            keys = axes[0, 0].get_legend_handles_labels()[0]
            canvas.legend(keys, map(literal, labels), loc="outside upper center", ncols=3)
        elif curves.family == "classes":
            unit = f"log-odds of {literal(curves.model.classes_[1], 14)}"
        elif curves.family != "gaussian":
            unit = f"log({unit})"
        canvas.supylabel(f"effect on {unit}", fontsize="medium")


def _panel(
    ax: Any, curves: Curves, name: str, labels: list[Any], residuals: list[tuple[Floats, Floats]]
) -> list[float]:
    """Draw one input, and return the heights that the vertical axis must reach."""
    table, column, heights = curves.table(name), curves.X[name], [0.0]
    smooth = curves.is_number(name) and column.nunique() > 2
    place, x, shown = (_number_axis if smooth else _level_axis)(ax, curves, name, table["value"])
    ax.axhline(0, color=GREY, lw=0.8)
    for label, colour, (residual, weights) in zip(labels, COLOURS, residuals, strict=False):
        own = table.assign(x=place)[table["class"] == label if curves.classes else slice(None)]
        own = own.dropna(subset="x")
        line = own["value"].notna() & smooth
        along, apart = own[line], own[~line]
        ax.fill_between(along["x"], along["lower"], along["upper"], color=colour, alpha=0.2, lw=0)
        ax.plot(along["x"], along["effect"], color=colour, label="curve")
        ax.errorbar(apart["x"], apart["effect"], 2 * apart["se"].fillna(0), fmt="o", color=colour)
        key = (label, name) if curves.classes else name
        if key not in curves.effects:
            continue
        effect = curves.effects[key].to_numpy()
        heights += [*np.quantile(effect[shown], [_RARE, 1 - _RARE], method="nearest")]
        heights += [*apart["effect"]]
        partial = effect + residual
        if curves.family in ("gaussian", "gamma"):
            rows = np.flatnonzero(shown)[:: -(-len(x) // _MOST_POINTS)]
            spread = 0 if smooth else np.random.default_rng(0).uniform(-0.25, 0.25, len(rows))
            style = {"alpha": min(0.7, 7 / len(rows) ** 0.5), "ms": 3, "mew": 0, "zorder": 1}
            ax.plot(x[rows] + spread, partial[rows], "o", color=GREY, **style)
            heights += list(np.quantile(partial[shown], [_RARE, 1 - _RARE], method="nearest"))
        elif smooth:  # single residuals of classes and counts say little, so average them
            rows = shown & column.notna().to_numpy()
            ranks = column[rows].rank(pct=True).to_numpy()
            bins = np.unique(np.ceil(ranks * min(_BINS, rows.sum() / 10)), return_inverse=True)[1]
            across, up, total = (np.bincount(bins, (v * weights)[rows]) for v in (x, partial, 1))
            ax.plot(across / total, up / total, "o", ms=3, color=colour if label else GREY)
    return heights


def _number_axis(
    ax: Any, curves: Curves, name: str, values: pd.Series
) -> tuple[Any, Floats, Bools]:
    """Where the curve's values and the rows go along the axis, and which rows are on it."""
    column, near = curves.X[name], curves.near(name)
    low, high, far = column[near].min(), column[near].max(), column.count() - near.sum()
    gap = high + 0.15 * (high - low)
    ticks = column[near].quantile(np.linspace(0, 1, 101), interpolation="nearest")
    across = ax.get_xaxis_transform()
    ax.plot(ticks, np.full(101, 0.02), "|", color=BLACK, alpha=0.5, transform=across)
    ax.set_xlabel(literal(name) + f"\n({far:,} beyond the axis)" * bool(far))
    ax.locator_params(axis="x", nbins=4)
    if column.hasnans:
        ax.axvline((high + gap) / 2, color=GREY, lw=0.8, ls=":")
        ax.set_xticks([tick for tick in ax.get_xticks() if low <= tick <= high])
        ax.text(gap, 1.01, "missing", size="small", ha="center", va="bottom", transform=across)
        ax.set_xlim(low - 0.05 * (high - low), gap + 0.08 * (high - low))
    place = values.fillna(gap).where(values.isna() | values.between(low, high))
    return place, column.fillna(gap).to_numpy(), near | column.isna().to_numpy()


def _level_axis(ax: Any, curves: Curves, name: str, values: pd.Series) -> tuple[Any, Floats, Bools]:
    """The same for categories, and for a number with two values."""
    levels = pd.Index(values.dropna().unique())
    words = [literal(f"{level:g}" if curves.is_number(name) else level, 12) for level in levels]
    words += ["missing"] * values.hasnans
    place, x = (levels.get_indexer(v.to_numpy()) % len(words) for v in (values, curves.X[name]))
    ticks = range(len(words) - 1, -1, -len(words) // 20)[::-1]
    shown = [words[tick] for tick in ticks]
    ax.set_xticks(ticks, shown, rotation=90 if len("".join(shown)) > 22 else 0)
    ax.tick_params("x", labelsize="x-small" if len(shown) > 12 else None)
    ax.set(xlabel=literal(name), xlim=(-0.5, len(words) - 0.5))
    # Bars at the foot show how many samples each level has.
    sizes, across = np.bincount(x, minlength=len(words)), ax.get_xaxis_transform()
    ax.bar(range(len(words)), 0.08 * sizes / sizes.max(), color=GREY, alpha=0.6, transform=across)
    return place, 1.0 * x, np.ones(len(x), dtype=bool)
