"""The values of a target that are probably wrong, and what they should be."""

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from fslib.auto.audit import TargetAudit
from fslib.core.wording import count, listing
from fslib.display import number, record, save, say, section, show, significant
from fslib.reports import frame
from fslib.reports.evaluation import Evaluation, fit_quietly, units_of
from fslib.tables import Table, TableError

_ALL = 0.99  # of the values: if as many would pass in a typical row, the audit is blind


def audit_table(table: Table, model: Pipeline) -> TargetAudit:
    """The last step of ``model``, fitted to all rows with replicates kept together."""
    if (model[-1].cutoff or 1) < 1:
        raise TableError("cutoff must be at least 1, or 0 to go by each row's probability.")
    return fit_quietly(model, table.X, table.y, units_of(table))[-1]


def all_rows(audit: TargetAudit, result: Evaluation) -> pd.DataFrame:
    """What the audit says of each row, and its prediction by the recommended model."""
    columns = {
        "measured": result.y.to_numpy(),
        "expected": audit.expected_,
        "lower": audit.interval_[:, 0],
        "upper": audit.interval_[:, 1],
        "probability": audit.probability_,
        "distance": audit.distance_,
        "likely cause": audit.causes_,
        "unusual inputs": audit.unusual_,
        "predicted": result.predictions()["predicted"].to_numpy(),
        "suspect": audit.suspects_,
    }
    return pd.DataFrame(columns, result.y.index)


def _suspects(rows: pd.DataFrame) -> pd.DataFrame:
    listed = rows[rows["suspect"]].drop(columns="suspect")
    return listed.sort_values("distance", ascending=False, kind="stable")


def show_answer(audit: TargetAudit, result: Evaluation) -> None:
    """The rows to check first; or, if it could not have seen even a large error, that."""
    y, rows = result.y, all_rows(audit, result)
    suspects, values = _suspects(rows), f"the {len(y):,} values of “{y.name}”"
    low, high = (_amount(size) for size in audit.unseen_)
    unseen = (
        f"a typical value that is too high by {high}, or too low by {low}, would not be listed."
    )
    notes, step = [f"What would go unseen: {unseen}"], "compare a sample of rows with their source."
    if len(suspects):
        first = "; ".join(_about(row, result) for _, row in suspects.head(2).iterrows())
        verb = "looks" if len(suspects) == 1 else "look"
        answer = f"Of {values}, {len(suspects):,} {verb} wrong. Check first: {first}."
        step = "check each suspect at its source before you correct or delete it."
    elif y.between(y.median() - audit.unseen_[0], y.median() + audit.unseen_[1]).mean() >= _ALL:
        answer = f"Even a large error could go unseen among {values}: {unseen}"
        notes = [f"No value is listed. They run from {y.min():,.4g} to {y.max():,.4g}."]
    else:
        answer, step = f"None of {values} looks wrong.", f"if smaller errors matter, {step}"
    if (n_alike := audit.batch_.sum()) > 1:
        notes.append(f"{n_alike:,} suspects are off alike, and may be a real group of samples.")
    frame.show_answer(result, answer, step, name_wrong=False, notes=[" ".join(notes)])


def _amount(size: float) -> str:
    return "any amount" if np.isinf(size) else f"less than {significant(float(f'{size:.2g}'), 2)}"


def _about(row: pd.Series, result: Evaluation) -> str:
    lower, upper = (number(row[end], frame.target_style(result)) for end in ("lower", "upper"))
    text = f"{result.y.index.name} {row.name} is {row['measured']:,.8g}"
    text += f" where {lower if lower == upper else f'{lower} to {upper}'} is expected"
    return f"{text} (perhaps {row['likely cause']})" if row["likely cause"] else text


def show_suspects(audit: TargetAudit, result: Evaluation) -> None:
    """The list, and the rows whose inputs make them hard to judge."""
    rows = all_rows(audit, result)
    save(rows, "all_rows")
    too_low, too_high = audit.unseen_
    record(n_suspects=rows["suspect"].sum(), unseen_too_low=too_low, unseen_too_high=too_high)
    if rows["suspect"].any():
        rule = "it is more likely wrong than right"
        if audit.cutoff is not None:
            rule = f"its distance exceeds the cutoff of {audit.cutoff:g}"
        section(
            "The suspect rows",
            f"A value is listed if {rule}. “Expected” is its likely true value, and 19 in 20 "
            "correct values lie between their “lower” and “upper”. “Probability” is the estimated "
            "chance that it is wrong. “Distance” is how far off it is, in standard deviations of "
            "the noise of similar rows. “Predicted” is as under Predictions, below. A listed row "
            "may instead have a wrong input, or be a true exception.",
        )
        style = frame.target_style(result)
        styles = {"expected": style, "lower": style, "upper": style, "predicted": style}
        styles |= {"measured": ",.8g", "probability": ".2f", "distance": ",.1f"}
        show(_suspects(rows), "suspects", styles, rows=15)
    else:
        section("The suspect rows", "There are none.")
        save(_suspects(rows), "suspects")
    if odd := [str(label) for label in rows.index[rows["unusual inputs"]]]:
        say(
            f"Unusual inputs, in {count(len(odd), 'row')}: {rows.index.name} {listing(odd)}. Few "
            "rows resemble these, so their predictions are less sure. Check their inputs too."
        )
