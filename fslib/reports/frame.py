"""The sections that the reports share: the answer, the errors and the predictions."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from fslib.core.wording import count, listing
from fslib.display import number, record, say, section, show, style_for
from fslib.reports import cautions, figures
from fslib.reports.evaluation import Evaluation
from fslib.reports.measures import ERROR_RATE, MAE, RMSE, auc
from fslib.reports.reading import has_classes
from fslib.tables import Table

_BEYOND = 0.25  # of an input's range: a new value further out than this is untested


def show_first_screen(
    table: Table, answer: str, next_step: str, notes: Iterable[str], notices: Sequence[str]
) -> None:
    """The answer and what to do next, then how far to trust it."""
    if labels := cautions.unused_labels(table):
        next_step = (
            f"run again with groups={labels[0]}. Its labels repeat, but rows that share one count "
            "here as separate samples, which can change the answer."
        )
    section("The answer")
    say(answer, "answer")
    if next_step:
        say(f"What to do next: {next_step}")
    for notice in notices:
        say(notice, "notice")
    for note in filter(None, notes):
        say(note)
    record(cautions=len(notices) + len(labels))


def show_answer(
    result: Evaluation,
    answer: str,
    next_step: str = "",
    *,
    name_wrong: bool = True,
    notes: Sequence[str] = (),
) -> None:
    """The first screen of a report that predicts. ``notes`` are sentences that follow the answer.

    Turn ``name_wrong`` off if the answer itself accounts for the wrong targets.
    """
    notices, y = list(cautions.about_the_fit(result)), result.y
    if name_wrong and result.wrong.any():
        far = [f"{y.index.name} {label} ({value:.10g})" for label, value in y[result.wrong].items()]
        notices.append(
            f"Far from all other values of “{y.name}”, and so set aside: {listing(far, 3)}. Check "
            "them at their source."
        )
    show_first_screen(result.table, answer, next_step, [*notes, verdict(result)], notices)


def verdict(result: Evaluation) -> str:
    """The model that predicts beside its best rival and the guess, in the measure that chose it."""
    errors, best, naive = result.errors(), result.recommended, result.naive
    shown = {name: number(error, error_style(errors)) for name, error in errors.items()}
    # Where a baseline predicts, its rival is ours. Our own variants are no rivals to each other.
    baselines = errors.drop([*result.own, naive])
    rivals = [baselines.idxmin()] if best in result.own and len(baselines) else []
    if best != result.ours and result.own:
        rivals.insert(0, result.ours)
    sound = ", the suspect ones aside" if result.wrong.any() else ""
    sentences = [
        f"The predictions are by {best}{', a guess that uses no input' if best == naive else ''}. "
        f"On unseen samples{sound}, its {errors.name} is {shown[best]}."
    ]
    for rival in [name for name in dict.fromkeys([*rivals, naive]) if name != best]:
        standing = "no clear difference"
        if result.beats(best, rival) or result.beats(rival, best):
            standing = "clearly worse" if errors[rival] > errors[best] else "clearly better"
        about = f"Guessing {rival}" if rival == naive else rival[0].upper() + rival[1:]
        sentences.append(f"{about} gets {shown[rival]}: {standing}.")
    return " ".join(sentences)


def error_style(errors: pd.Series) -> str:
    """Three digits of the least error, but none that are mere rounding beside the guess's."""
    return style_for(max(errors.min(), 1e-4 * errors.iloc[-1]))


def show_errors(result: Evaluation, suspect: np.ndarray | None = None) -> None:
    """Every model's held-out errors, and a picture of the recommended model's."""
    errors = result.errors()
    table, styles = errors.to_frame(), {errors.name: error_style(errors)}
    about = (
        f"Lower errors are better. Each of {result.folds[0].max() + 1} folds of the samples is "
        "predicted by models for which every step was redone without it. A difference is clear if "
        "it exceeds two standard errors."
    )
    if len(result.own) > 1:
        about += f" These errors also chose among the first {len(result.own)} models."
    if has_classes(result.table):
        scores = _class_scores(result)
        table, styles = table.join(scores), styles | dict.fromkeys(scores, ".1%") | {"AUC": ".2f"}
        about += (
            " The Brier score is the squared error of the predicted probabilities. AUC is the "
            "chance that a sample of a class ranks above one that is not: 0.5 is guessing. Recall "
            "is the share of the rarest class that is found."
        )
    else:
        table = table.join(result.errors(MAE if result.measure is RMSE else RMSE))
        if result.wrong.any():
            suspects = count(int(result.wrong.sum()), "suspect value")
            about += f" The {suspects} came from the whole table; no model learnt from those rows."
            table[f"{errors.name}, with the {suspects}"] = result.errors(with_wrong=True)
        styles = {name: error_style(column) for name, column in table.items()}
    section("How well does it predict?", about)
    show(table, "errors", styles)
    rival = errors.drop(list(result.own)).idxmin()
    record(
        error=errors[result.ours],
        baseline_error=errors[rival],
        beats_baseline=result.beats(result.ours, rival),
        recommended=result.recommended,
    )
    figures.held_out(result, suspect)


def _class_scores(result: Evaluation) -> pd.DataFrame:
    y, rare = result.y, result.y.cat.remove_unused_categories().value_counts(sort=False).idxmin()
    scores = result.errors(ERROR_RATE).to_frame()
    for name in result.models:
        deals = result.held_out[name]
        scores.loc[name, "AUC"] = np.mean(list(map(auc, [y] * len(deals), deals, result.folds)))
        scores.loc[name, f"recall of “{rare}”"] = (
            1 - result.losses(name, ERROR_RATE)[y == rare].mean()
        )
    return scores


def show_predictions(result: Evaluation, new: pd.DataFrame | None) -> None:
    """The recommended model's predictions, of the held-out samples and of any new ones."""
    name = result.recommended
    section("Predictions", f"Each sample beside its prediction by {name}, fitted without it.")
    digits = 2 if has_classes(result.table) else target_style(result)
    show(result.predictions(), "predictions", digits, rows=5)
    if new is None:
        return
    say(f"The new samples, predicted by {name}:")
    show(result.predict(new), "new_predictions", digits, rows=15)
    known, given = result.table.X.select_dtypes("number"), new.select_dtypes("number")
    margin = _BEYOND * (known.max() - known.min())
    beyond = (given < known.min() - margin) | (given > known.max() + margin)
    for flaw, cells in (("a gap", new.isna()), ("an input far outside the tested range", beyond)):
        if ids := [str(label) for label in new.index[cells.any(axis=1)]]:
            say(f"With {flaw}, and so less sure: {new.index.name} {listing(ids)}.")


def target_style(result: Evaluation) -> str:
    """The format for targets and predictions: two digits of the error, unless that is next to 0."""
    errors = result.errors()
    style = style_for(max(errors[result.recommended], 1e-3 * errors[result.naive]), 2)
    return style if style.endswith("f") else ".4g"
