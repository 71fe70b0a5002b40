"""The values of a target that are probably wrong, and what they should be."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from fslib.auto.audit import TargetAudit
from fslib.core.wording import count, listing
from fslib.display import number, record, save, say, section, show, significant
from fslib.reports import frame
from fslib.reports.evaluation import Evaluation, fit_to_all
from fslib.tables import Table, TableError

_FEW = 50  # rows
_USUAL = (0.025, 0.975)  # quantiles: an error that spans these is large by any standard


class Findings(NamedTuple):
    """The audit of a whole table, and a line on each of its rows."""

    audit: TargetAudit
    result: Evaluation
    rows: pd.DataFrame

    @property
    def suspects(self) -> pd.DataFrame:
        listed = self.rows[self.rows["suspect"]].drop(columns="suspect")
        return listed.sort_values("distance", ascending=False, kind="stable")


def audit_table(table: Table, model: Pipeline) -> TargetAudit:
    """The last step of ``model``, fitted to all rows with replicates kept together."""
    if (model[-1].cutoff or 1) < 1:
        raise TableError("cutoff must be at least 1, or 0 to go by each row's probability.")
    return fit_to_all(table, model)[-1]


def findings(audit: TargetAudit, result: Evaluation) -> Findings:
    """The audit's verdict on each row, beside the prediction that the whole report gives it."""
    rows = result.predictions()
    rows["expected"] = audit.expected_
    rows["lower"], rows["upper"] = audit.interval_.T
    rows["probability"], rows["distance"] = audit.probability_, audit.distance_
    rows["likely cause"], rows["unusual inputs"] = audit.causes_, audit.unusual_
    rows["suspect"] = audit.suspects_
    return Findings(audit, replace(result, wrong=audit.suspects_), rows)


def show_answer(found: Findings) -> None:
    """The rows to check first, and what the list cannot show."""
    y, suspects = found.result.y, found.suspects
    low, high = y[~found.audit.suspects_].quantile(_USUAL)
    is_blind = max(found.audit.unseen_) >= high - low
    answer = f"None of the {len(y):,} values of “{y.name}” looks wrong."
    step = (
        "if errors too small to show here would matter, compare a sample of rows with their source."
    )
    notes = [_unseen(found)]
    if len(suspects):
        first = [_about(found, row) for _, row in suspects.head(3).iterrows()]
        answer = (
            f"Of {len(y):,} values of “{y.name}”, {len(suspects):,} "
            f"{'looks' if len(suspects) == 1 else 'look'} wrong. Check first: {'; '.join(first)}."
        )
        step = "check each suspect at its source before you correct or delete it."
    elif is_blind:
        answer = f"None of the {len(y):,} values is listed, but that does not clear them."
        step = "add columns that predict the target, or compare rows with their source."
    if is_blind:
        answer = (
            f"Even a large error in “{y.name}” could go unseen: one about as large as the range "
            f"of its usual values, {low:,.4g} to {high:,.4g}. {answer}"
        )
    if (n_alike := found.audit.batch_.sum()) > 1:
        notes.append(
            f"{n_alike:,} of the suspects are off alike, and may be a real group of samples. If a "
            "few of them prove right, add a column that tells the group apart."
        )
    if len(suspects) and len(y) < _FEW:
        notes.append(
            f"With only {len(y)} rows, a bend or a rare kind of sample can pass for an error."
        )
    frame.show_answer(found.result, answer, step, name_wrong=False, notes=notes)


def show_suspects(found: Findings) -> None:
    """The list, and the rows whose inputs make them hard to judge."""
    rows, suspects, cutoff = found.rows, found.suspects, found.audit.cutoff
    rule = "it is more likely wrong than right"
    if cutoff is not None:
        rule = f"its distance exceeds the cutoff of {cutoff:g}"
    about = f"A value is listed if {rule}."
    if len(suspects):
        about += (
            " “Expected” is its likely true value, from the other rows, and about 19 in 20 "
            "correct values lie between their “lower” and “upper”. “Predicted” is from the "
            "recommended model below. “Probability” is the estimated "
            "chance that it is wrong. “Distance” is how far off it is, in standard deviations of "
            "the noise of similar rows. A listed row may instead have a wrong input, or be a true "
            "exception."
        )
    section("The suspect rows", about if len(suspects) else f"{about} None is.")
    if len(suspects):
        styles = dict.fromkeys(
            ["predicted", "expected", "lower", "upper"], frame.target_style(found.result)
        )
        styles |= {"measured": ",.8g", "probability": ".2f", "distance": ",.1f"}
        show(suspects, "suspects", styles, rows=15)
    else:
        save(suspects, "suspects")
    if rows["unusual inputs"].any():
        odd = [str(label) for label in rows.index[rows["unusual inputs"]]]
        say(
            f"Unusual inputs, in {count(len(odd), 'row')}: {rows.index.name} {listing(odd)}. Few "
            "rows resemble these, so their predictions are less sure. Check their inputs too."
        )
    save(rows, "all_rows")
    too_low, too_high = found.audit.unseen_
    record(n_suspects=len(suspects), unseen_too_low=too_low, unseen_too_high=too_high)


def _about(found: Findings, row: pd.Series) -> str:
    style = frame.target_style(found.result)
    expected, lower, upper = (number(row[name], style) for name in ("expected", "lower", "upper"))
    remarks = [] if lower == upper else [f"{lower} to {upper}"]
    if row["likely cause"]:
        remarks.append(f"probably {row['likely cause']}")
    if row["unusual inputs"]:
        remarks.append("its inputs are unusual")
    text = f"{found.rows.index.name} {row.name} is {row['measured']:,.8g}"
    text += f" where about {expected} is expected"
    return f"{text} ({', '.join(remarks)})" if remarks else text


def _unseen(found: Findings) -> str:
    y, (too_low, too_high) = found.result.table.y, found.audit.unseen_
    assert y is not None
    kept = y[~found.result.wrong]
    sizes = [
        f"too {side} by {'any amount' if np.isinf(size) else f'less than about {_round(size)}'}"
        for side, size in (("high", too_high), ("low", too_low))
    ]
    return (
        f"What would go unseen: a typical value that is {sizes[0]}, or {sizes[1]}, would not be "
        f"listed. The values that are not listed run from {kept.min():,.6g} to {kept.max():,.6g}."
    )


def _round(size: float) -> str:
    return significant(float(f"{size:.2g}"), 2)
