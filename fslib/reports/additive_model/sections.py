"""The additive report's own sentences and sections."""

import numpy as np
import pandas as pd

from fslib.core.wording import count, listing
from fslib.display import record, save, say, section, show, significant, style_for
from fslib.reports.additive_model.curves import MOST_CLASSES, Curves, draw
from fslib.reports.additive_model.model import additive_of
from fslib.reports.evaluation import Evaluation
from fslib.reports.reading import has_classes
from fslib.reports.selection import (
    ABOUT_STABILITY,
    STABLE,
    inputs_of,
    names,
    show_selection,
    steadiness,
)

_MOST_PANELS = 12
_IN_WORDS = 3
_TELLING = 3.5  # standard errors between the samples with a gap and the others
_FAMILIES = {
    "gaussian": "the effects add up",
    "poisson": "the effects multiply, and the scatter is that of counts",
    "gamma": "the effects multiply, and the scatter is in proportion to the target",
}
_METHODS = {
    None: "The data chose how far each curve may bend, and which inputs to drop.",
    "backward": "Backward selection by BIC chose the inputs.",
    "group_lasso": (
        "Curves of this df are too many for backward selection here, so a group Lasso chose the "
        "inputs. It shrinks the curves, and gives no error bands."
    ),
}


def selection(result: Evaluation) -> pd.DataFrame:
    """Every input, by the standard deviation of its effect over the rows."""
    curves, inputs = Curves(result), inputs_of(result.model)
    columns = {
        "selected": inputs.isin(curves.model.terms_),
        "size of effect": curves.sizes().reindex(inputs, fill_value=0.0),
        "degrees of freedom": curves.model.edf_.reindex(inputs, fill_value=0.0),
        "stability": result.stability(lambda fit: additive_of(fit).terms_, inputs),
    }
    table = pd.DataFrame(columns, inputs)
    return table.sort_values("size of effect", ascending=False, kind="stable")


def answer(result: Evaluation, chosen: pd.DataFrame) -> str:
    curves, kept = Curves(result), names(chosen)
    target = curves.y.name
    if not kept:
        return f"The additive model finds no input that helps to predict “{target}”."
    sentences = [
        f"To predict “{target}”, the additive model keeps {len(kept):,} of "
        f"{count(len(chosen), 'input')}. By size of effect: {listing(kept)}."
    ]
    sizes = chosen.loc[chosen["selected"] & (chosen["stability"] >= STABLE), "size of effect"]
    main = sizes.index[sizes >= sizes.max() / 10][:_IN_WORDS]
    if not result.beats(result.ours, result.naive):
        sentences.append("It does not predict clearly better than a guess, so this may be chance.")
    elif not curves.classes and any(shapes := list(map(curves.in_words, main))):
        sentences += shapes
        sentences += ["Such comparisons hold the other inputs fixed."] * (len(kept) > 1)
    sentences += [_telling_gap(result), steadiness(chosen)]
    if curves.model.separated_:
        sentences.append(
            "Some inputs separate the classes perfectly, so the curves overstate their effects."
        )
    return " ".join(filter(None, sentences))


def next_step(result: Evaluation, chosen: pd.DataFrame) -> str:
    if result.beats("gradient boosting", result.ours):
        return (
            "take the curves as a rough picture only. Gradient boosting predicts clearly better, "
            "so the inputs probably act together, or in steps."
        )
    if not (names(chosen) and result.beats(result.ours, result.naive)):
        return "look for other inputs, or gather more samples."
    return "read each curve where its input has many samples, and not beyond them."


def show_curves(result: Evaluation, chosen: pd.DataFrame) -> None:
    """Draw the largest effects, and save every curve and the coefficients."""
    curves, kept = Curves(result), names(chosen)
    model = curves.model
    constants = [f"{c}: intercept" for c in model.classes_] if curves.classes else ["intercept"]
    index = pd.Index([*constants, *model.basis_names_], name="basis function")
    save(
        pd.DataFrame({"coefficient": np.append(model.intercept_, model.coef_)}, index),
        "coefficients",
    )
    if not kept:
        section("The curves", "No input was kept, so there is no curve.")
        return
    scale = "An effect of 0.1 raises {} by about a tenth, and one of 0.7 doubles {}. "
    scale = {"gaussian": "", "classes": scale.format("the odds", "them")}.get(
        curves.family, scale.format("the prediction", "it")
    )
    dots = "a sample" if curves.family in ("gaussian", "gamma") else "a group of samples"
    section(
        "The curves",
        "Each panel shows how one input moves the prediction while the others stay fixed. Zero is "
        f"the average sample. {scale}A small dot is {dots}, with the other inputs' effects taken "
        "out: a partial residual. The marks at the foot show where the samples lie, so trust a "
        "curve least where they thin out. The curves describe association, not cause.",
    )
    tables = {name: curves.table(name) for name in kept}
    save(pd.concat(tables, names=["column", None]).droplevel(1), "curves")
    draw(curves, kept[:_MOST_PANELS])
    notes = [f"The {_MOST_PANELS} largest effects are drawn."] * (len(kept) > _MOST_PANELS)
    if curves.classes:
        notes.append("Each class is set against all the others.")
    if len(curves.classes) > MOST_CLASSES:
        notes.append(f"The {MOST_CLASSES} commonest classes are drawn.")
    notes.append(_METHODS[model.selection])
    if model.selection != "group_lasso":
        notes.append("The bands reach two standard errors each way, and take that as given.")
    say(" ".join(notes))


def show_gaps(result: Evaluation) -> None:
    """If inputs have gaps: the target in the samples with a gap, and in the others."""
    if (gaps := _gaps(result)).empty:
        return
    classes = has_classes(result.table)
    measure = "the share of one class" if classes else "the mean target"
    which = "It is the class that is most in excess among the gaps. " * classes
    section(
        "What a gap does",
        f"The table gives {measure} where an input is missing, and where it is given. "
        f"{which}No other input is held fixed here. The clearest difference comes first.",
    )
    style = ".0%" if classes else style_for(gaps["where given"].abs().max())
    show(gaps.drop(columns="z"), "gaps", {"where missing": style, "where given": style}, rows=12)


def show_family(result: Evaluation) -> None:
    """If the target allows several families: their errors, and the choice."""
    if has_classes(result.table):
        return
    errors, family = result.model[-1].errors_, additive_of(result.model).family
    record(family=family)
    if errors.empty:
        return
    section(
        "Do the effects add up, or multiply?",
        "The target is never negative, so several families of model could suit it. The one with "
        f"the least error on held-out samples is used: {family}, in which {_FAMILIES[family]}. "
        "The errors in the next section repeat this choice inside each fold.",
    )
    table = pd.DataFrame({"assumes that": errors.index.map(_FAMILIES), result.measure.name: errors})
    show(table.rename_axis("family"), "families", style_for(errors.min()))


def show_inputs(chosen: pd.DataFrame) -> None:
    section(
        "The inputs",
        "An input's size of effect is the standard deviation of its curve over the samples. A "
        "straight line has about one degree of freedom, and a curve that bends has more. "
        + ABOUT_STABILITY,
    )
    show_selection(chosen, {"size of effect": ".3g", "degrees of freedom": 1})


def _gaps(result: Evaluation) -> pd.DataFrame:
    """For each input with gaps, the target with and without one, and ``z`` of the difference."""
    assert result.table.y is not None
    X, y = result.table.X[~result.wrong], result.table.y[~result.wrong]
    missing = X.isna().loc[:, lambda gaps: gaps.any() & ~gaps.all()]
    classes, sizes = has_classes(result.table), missing.sum().to_numpy()[:, None]
    target = pd.get_dummies(y, dtype=float) if classes else y.to_frame()
    sums = missing.to_numpy(float).T @ target.to_numpy()
    inside, outside = sums / sizes, (target.sum().to_numpy() - sums) / (len(y) - sizes)
    rows, gainer = np.arange(len(sizes)), (inside - outside).argmax(axis=1)
    error = target.std().to_numpy() * np.sqrt(1 / sizes + 1 / (len(y) - sizes))
    columns = {"samples with a gap": sizes[:, 0]} | (
        {"class": target.columns[gainer]} if classes else {}
    )
    columns |= {"where missing": inside[rows, gainer], "where given": outside[rows, gainer]}
    columns["z"] = np.abs(inside - outside)[rows, gainer] / error[rows, gainer]
    table = pd.DataFrame(columns, missing.columns.rename("input"))
    return table.sort_values("z", ascending=False, kind="stable")


def _telling_gap(result: Evaluation) -> str:
    telling = _gaps(result).query(f"z > {_TELLING} and `samples with a gap` >= 10")
    if telling.empty:
        return ""
    gap = telling.iloc[0]
    samples = f"the {int(gap['samples with a gap']):,} samples with no “{gap.name}”"
    inside, outside = gap["where missing"], gap["where given"]
    if has_classes(result.table):
        found = f"{inside:.0%} of {samples} are “{gap['class']}”, against {outside:.0%}"
    else:
        found = f"{samples} average {significant(inside)}, against {significant(outside)}"
    return f"A gap carries information: {found} elsewhere."
