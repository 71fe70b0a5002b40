"""The sections that the reports share: the answer, the errors and the predictions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fslib.core.wording import count, listing
from fslib.display import record, say, section, show, significant, style_for
from fslib.reports import figures
from fslib.reports.cautions import too_good
from fslib.reports.evaluation import Evaluation
from fslib.reports.measures import ERROR_RATE, MAE, RMSE, auc, rare_class, rare_recall
from fslib.reports.reading import has_classes
from fslib.tables import Table

_BY_CHANCE = "lower, but by too little to count on"


def show_answer(
    result: Evaluation,
    answer: str,
    next_step: str = "",
    *,
    name_wrong: bool = True,
    notes: Sequence[str] = (),
) -> None:
    """The first screen: the answer, how far to trust it, and what to do next.

    Turn ``name_wrong`` off if the answer itself accounts for the wrong targets. ``notes`` are
    sentences that follow the answer.
    """
    section("The answer")
    say(answer, "answer")
    for note in notes:
        say(note)
    say(verdict(result))
    if name_wrong and result.wrong.any():
        y = result.y
        named = [
            f"{y.index.name} {label} ({value:.10g})" for label, value in y[result.wrong].items()
        ]
        say(
            f"Far from all other values of “{y.name}”: {listing(named, 5)}. The models did not "
            "learn from these, and are compared without them. Check them at their source.",
            "notice",
        )
    cautions = too_good(result.table, result.units)
    for caution in cautions:
        say(caution, "notice")
    record(cautions=len(cautions))
    if next_step:
        say(f"What to do next: {next_step}")


def verdict(result: Evaluation) -> str:
    """Which model to predict with, and how far off it is, in words that need no statistics."""
    best, naive, errors = result.recommended, result.naive, result.errors()
    if best == naive and not any(result.beats(name, naive) for name in errors.index):
        return (
            f"No model predicts unseen samples clearly better than {naive}, a guess that uses no "
            "input. So the predictions below are only that guess."
        )
    if errors[best] > errors.min():
        rival, opening = errors.idxmin(), f"The predictions below are by {best}."
        clear = result.beats(rival, best)
        against = f" The error of {rival} is {'clearly lower' if clear else _BY_CHANCE}."
    else:
        rival = result.ours if best != result.ours else errors.drop(best).idxmin()
        opening = f"For predictions, use {best}: no model did better."
        lead = "is clear" if result.beats(best, rival) else "is too small to count on"
        against = "" if rival == naive else f" Its lead over {rival} {lead}."
    if best != naive and not result.beats(best, naive):
        against += f" It is not clearly better than {naive}, a guess that uses no input."
    sound = ", the suspect ones aside" if result.wrong.any() else ""
    return (
        f"{opening} On samples that it had not seen{sound}, it {_size_of_error(result)}.{against}"
    )


def _size_of_error(result: Evaluation) -> str:
    """The plainest measure, and the one that chose the model if the plainest shows no gain."""
    best, naive = result.recommended, result.naive
    if has_classes(result.table):
        wrong = result.errors(ERROR_RATE)
        size = (
            f"picks the wrong class for {wrong[best]:.1%}, against {wrong[naive]:.1%} for always "
            "naming the commonest class"
        )
        if wrong[best] > 0.9 * wrong[naive] and result.beats(best, naive):
            size += ". Its use lies in its probabilities, which tell the likelier samples apart"
        return size
    miss, errors = result.errors(MAE), result.errors()
    size = (
        f"is off by {significant(miss[best])} on average, against {significant(miss[naive])} for "
        f"always guessing {naive}"
    )
    if miss[best] >= miss[naive] and errors[best] < errors[naive]:
        size += (
            f". Its gain is in the large misses: its {errors.name} is "
            f"{significant(errors[best])}, against {significant(errors[naive])}"
        )
    return size


def show_errors(result: Evaluation, suspect: np.ndarray | None = None) -> None:
    """Every model's held-out errors, and a picture of the recommended model's."""
    y, deals = result.y, len(result.held_out[result.ours])
    about = (
        f"The samples are dealt into five folds{', twice' if deals > 1 else ''}. Each fold is "
        "predicted by a model that never saw it: every step is redone without it."
    )
    errors = result.errors()
    columns, styles = [errors], {errors.name: _error_style(errors)}
    if has_classes(result.table):
        recall = f"recall of “{rare_class(y)}”"
        about += (
            " The Brier score is the squared error of the predicted probabilities. AUC is the "
            "chance that a sample of a class ranks above one that is not: 0.5 is guessing, and 1 "
            "is perfect. Recall is the share of the rarest class that is found."
        )
        columns.append(result.errors(ERROR_RATE))
        for name, score in (("AUC", auc), (recall, rare_recall)):
            held_out = result.held_out.items()
            scores = {
                model: np.mean([score(y, each) for each in deals]) for model, deals in held_out
            }
            columns.append(pd.Series(scores, name=name))
        # The guess ranks nothing. Pooled over the folds, its small differences would seem to.
        columns[-2][result.naive] = 0.5
        styles |= {ERROR_RATE.name: ".1%", "AUC": ".2f", recall: ".0%"}
    else:
        columns.append(result.errors(MAE if result.measure is RMSE else RMSE))
        if result.wrong.any():
            suspects = count(result.wrong.sum(), "suspect value")
            about += (
                f" The exception is the list of {suspects}, which was made from the whole table: "
                "no model learnt from those rows, and only the last column counts them."
            )
            name = f"{errors.name}, with the {suspects}"
            columns.append(result.errors(with_wrong=True).rename(name))
        styles = {column.name: _error_style(column) for column in columns}
    section("How well does it predict?", f"Lower errors are better. {about}")
    show(pd.concat(columns, axis=1).rename_axis("model"), "errors", styles)
    record(
        error=errors.iloc[0],
        baseline_error=errors.iloc[1:].min(),
        beats_baseline=result.outcome() == "beats",
        recommended=result.recommended,
    )
    figures.held_out(result, suspect)


def _error_style(errors: pd.Series) -> str:
    """Three digits of the least error, but none that are mere rounding beside the naive guess's."""
    return style_for(max(errors.min(), 1e-4 * errors.iloc[-1]))


def show_predictions(result: Evaluation, new: pd.DataFrame | None) -> None:
    """The recommended model's predictions, of the held-out samples and of any new ones."""
    name = result.recommended
    section("Predictions", f"Each sample beside its prediction by {name}, fitted without it.")
    digits = 2 if has_classes(result.table) else target_style(result)
    show(result.predictions(), "predictions", digits, rows=5)
    if new is not None:
        say(f"The new samples, predicted by {name}. {_beyond_range(new, result.table)}".strip())
        show(result.predict(new), "new_predictions", digits, rows=15)


def target_style(result: Evaluation) -> str:
    """The format for targets and predictions: two digits of the error, unless that is next to 0."""
    errors = result.errors()
    style = style_for(max(errors[result.recommended], 1e-3 * errors[result.naive]), 2)
    return style if style.endswith("f") else ".4g"


def _beyond_range(new: pd.DataFrame, table: Table) -> str:
    known, given = table.X.select_dtypes("number"), new.select_dtypes("number")
    margin = 0.25 * (known.max() - known.min())
    far = ((given < known.min() - margin) | (given > known.max() + margin)).any(axis=1)
    notes = []
    if gaps := new.isna().sum().sum():
        notes.append(
            f"They lack {count(gaps, 'input')}; a sample with a gap may be predicted less well."
        )
    if far.any():
        names = listing(list(map(str, new.index[far])))
        notes.append(
            f"With an input far outside the training range, and so untested: {new.index.name} "
            f"{names}."
        )
    return " ".join(notes)
