"""From a notebook's parameters to a table, and the account of what was read."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from fslib.core.checks import MOST_CLASSES, target_kind
from fslib.core.wording import count, listing
from fslib.data import load
from fslib.display import record, say, section, show
from fslib.tables import Table, TableError, cell_text, read_new_samples, read_table

LEAST_SAMPLES = 15
MOST_SAMPLES = 200_000
_ABOUT_GAPS = (
    "A gap may carry information, so the models are told where the gaps are. Those that need a "
    "number there get the median of the training rows."
)


class Samples(NamedTuple):
    """The table to learn from, and the new samples to score, if there are any."""

    table: Table
    new: pd.DataFrame | None


def read(
    parameters: Mapping[str, Any],
    example: str,
    *,
    spectra: bool = False,
    numbers_only: bool = False,
) -> Samples:
    """Read the files that a notebook's parameters name; with no ``data``, a bundled example."""
    options = {
        name: parameters[name]
        for name in list(inspect.signature(read_table).parameters)[1:]
        if _is_set(parameters.get(name, ""))
    }
    if options.get("header_row") == -1:
        del options["header_row"]
    needs_target = "target" in parameters
    if _is_set(parameters["data"]):
        table = read_table(parameters["data"], **options)
    else:
        X, y, _ = load(example)
        default = {"target": y.name} if needs_target else {}
        table = read_table(X.join(y) if needs_target else X, **default | options)
        table = replace(table, name=f"the bundled example “{example}”")
    if needs_target and table.y is None:
        names = [name for name in table.X if name not in table.wavelengths]
        among = f"It has {listing(names)}." if names else "If it is in another file, set targets=."
        raise TableError(f"{table.name}: Name the column to predict with target=. {among}")
    table = table.spectra() if spectra else table
    if not LEAST_SAMPLES <= len(table.X) <= MOST_SAMPLES:
        raise TableError(
            f"{table.name}: It has {len(table.X):,} usable samples; a report needs from "
            f"{LEAST_SAMPLES} to {MOST_SAMPLES:,}."
        )
    table = _with_usable_target(table) if needs_target else table
    if numbers_only and table.y is not None and has_classes(table):
        raise TableError(
            f"{table.name}: The target {table.y.name!r} holds classes, and this notebook predicts "
            "numbers. Use select_features."
        )
    if not _is_set(parameters["predict"]):
        return Samples(table, None)
    new = read_new_samples(parameters["predict"], table, parameters["predict_sheet"] or None)
    if notes := new.attrs.pop("notes"):
        table = replace(table, notes=[*table.notes, f"In the new samples: {' '.join(notes)}"])
    return Samples(table, new)


def has_classes(table: Table) -> bool:
    return table.y is not None and table.y.dtype != float


def show_reading(table: Table, about_gaps: str = _ABOUT_GAPS) -> None:
    """Say what was read, and what was left out and why."""
    section("What was read")
    X = table.X
    n_text = len(X.select_dtypes("category").columns)
    inputs = count(X.shape[1], "input") + (f" ({n_text} of them categories)" if n_text else "")
    sentences = [f"Read {count(len(X), 'sample')} with {inputs} from {table.name}."]
    if table.y is not None:
        sentences.append(_about_target(table))
    if table.groups is not None:
        groups = count(table.groups.nunique(), "group")
        sentences.append(f"“{table.groups.name}” marks {groups}, which are never split.")
    gaps = X.isna().sum()
    if gaps.any():
        sentences.append(
            f"Missing inputs: {count(gaps.sum(), 'cell')}, in "
            f"{listing(list(X.columns[gaps > 0]))}. {about_gaps}"
        )
    say(" ".join(sentences + table.notes))
    if table.left_out:
        reasons = {name or "(first column)": why for name, why in table.left_out.items()}
        left_out = pd.DataFrame(reasons.items(), columns=["not an input", "because"])
        show(left_out, "left_out", rows=12)
    record(samples=len(X), inputs=X.shape[1], missing_inputs=gaps.sum())


def _is_set(value: Any) -> bool:
    return not (isinstance(value, str | list) and not value)


def _with_usable_target(table: Table) -> Table:
    assert table.y is not None
    y, about = table.y, f"{table.name}: The target {table.y.name!r}"
    if y.nunique() == 1:
        raise TableError(f"{about} is the same in every row, so nothing can explain it.")
    if target_kind(y) == "classes" and y.dtype == float:  # such as 0 and 1
        y = y.map(cell_text).astype("category")
        table = replace(table, y=y)
    if has_classes(table):
        sizes = y.value_counts()
        if len(sizes) > MOST_CLASSES or (sizes >= 2).sum() < 2:
            raise TableError(
                f"{about} has {len(sizes):,} different values in {len(y):,} rows. Classes must "
                f"repeat, and there may be at most {MOST_CLASSES}."
            )
    return table


def _about_target(table: Table) -> str:
    assert table.y is not None
    y = table.y
    if has_classes(table):
        sizes = [f"{name}: {size:,}" for name, size in y.value_counts().sort_index().items()]
        return f"The target “{y.name}” has {len(sizes)} classes ({listing(sizes)})."
    about = f"The target “{y.name}” runs from {y.min():.4g} to {y.max():.4g}."
    if y.nunique() <= 10:
        about += " It is treated as a number; if its values are codes, name it in categories=."
    return about
