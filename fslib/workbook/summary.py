"""A sweep's table and page: the spread of each metric, and how often each finding holds."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median, stdev
from typing import Any, NamedTuple

import pandas as pd

from fslib.core.spreadsheet import csv_text
from fslib.workbook.catalog import Notebook
from fslib.workbook.pages import page
from fslib.workbook.parameters import declared
from fslib.workbook.results import of_the_source

_MOST_GROUPS = 12
# Errors under different values of these do not measure the same thing.
_OTHER_QUESTION = {"data", "sheet", "target", "targets", "targets_sheet", "groups", "instrument"}


class Row(NamedTuple):
    """One run. A failed one has an error and no results."""

    parameters: dict[str, Any]
    folder: str
    results: dict[str, Any]
    error: str


def summary_files(notebook: Notebook, rows: Sequence[Row]) -> dict[str, bytes]:
    first = rows[0].parameters
    varied = [name for name in first if any(row.parameters[name] != first[name] for row in rows)]
    groups = _groups([row for row in rows if not row.error], varied)
    html = page(
        "sweep",
        notebook=notebook,
        runs=[(_label(row, varied) or "the only run", row) for row in rows],
        changes=[_change(notebook, name, rows) for name in varied],
        best=_best([row for row in rows if not row.error], varied),
        not_run=_not_run(rows),
        findings=_findings(groups),
        spreads=_spreads(groups),
        tallies=_tallies(groups),
    )
    table = pd.DataFrame(list(map(_flat, rows)), dtype=object)
    return {"summary.csv": csv_text(table).encode("utf-8-sig"), "index.html": html.encode()}


def _text(value: Any) -> Any:
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def _label(row: Row, names: Sequence[str]) -> str:
    return ", ".join(f"{_words(name)} {_value(row.parameters[name])}" for name in names)


def _words(name: str) -> str:
    return re.sub(r"^n_", "number of ", name).replace("_", " ")


def _value(value: Any) -> str:
    return str(_text(value)) or "none"


def _change(notebook: Notebook, name: str, rows: Sequence[Row]) -> str:
    """A sentence on one parameter that varied: what it means, and the values that it took."""
    meaning = re.sub(r" *(\{.*\}|\[.*\]|\(file\))$", "", declared(notebook)[name].help)
    values = list(dict.fromkeys(_value(row.parameters[name]) for row in rows))
    took = "; ".join(values) if len(values) <= 8 else f"{values[0]} to {values[-1]}"
    return f"{_words(name).capitalize()} ({meaning}) took {len(values)} values: {took}."


def _best(rows: Sequence[Row], varied: Sequence[str]) -> str:
    """Which setting did best: by the run's ``error``, or else by the claims that held."""
    names, settings = [name for name in varied if not name.endswith("seed")], defaultdict(list)
    for row in rows:
        settings[_label(row, names)].append(row.results)
    if len(settings) < 2:
        return _steadiness(rows) if len(names) < len(varied) else ""
    if all(isinstance(row.results["metrics"].get("error"), float) for row in rows):
        if apart := sorted(_OTHER_QUESTION & set(names)):
            return f"No setting is best: errors for different {_words(apart[0])} do not compare."
        errors = {
            label: [each["metrics"]["error"] for each in runs] for label, runs in settings.items()
        }
        first, second, *_ = sorted(errors, key=lambda label: median(errors[label]))
        measure = rows[0].results["metrics"].get("error_name", "held-out error")
        overlap = max(errors[first]) >= min(errors[second])
        return (
            f"The {measure} was lowest with {first}: {median(errors[first]):.3g}, against "
            f"{median(errors[second]):.3g} for the next best, {second}."
            + " Their runs overlap, so the difference may be chance."
            * overlap
        )
    held = {
        label: median(sum(c["verdict"] == "reproduced" for c in each["claims"]) for each in runs)
        for label, runs in settings.items()
    }
    leaders = [label for label, count in held.items() if count == max(held.values())]
    if len(leaders) == len(held):
        return "No setting stands out: as many findings held under each."
    return f"The most findings, {max(held.values()):g}, held with {'; '.join(leaders)}."


def _steadiness(rows: Sequence[Row]) -> str:
    verdicts: dict[str, set[str]] = defaultdict(set)
    for claim in (claim for row in rows for claim in of_the_source(row.results["claims"])):
        verdicts[claim["statement"]] |= {claim["verdict"]} - {"undecided", "not run"}
    if not any(verdicts.values()):
        return ""
    moved = [statement for statement, found in verdicts.items() if len(found) > 1]
    if moved:
        return f"These verdicts moved between two decided values with the seed: {' '.join(moved)}"
    return "No verdict on the source moved between two decided values with the seed."


def _not_run(rows: Sequence[Row]) -> dict[str, list[str]]:
    """For each reason why a claim was not run, the statements."""
    reasons: dict[str, dict[str, None]] = defaultdict(dict)
    for claim in (claim for row in rows for claim in row.results.get("claims", ())):
        if claim["verdict"] == "not run":
            reasons[claim["measured"]][claim["statement"]] = None
    return {reason: list(statements) for reason, statements in reasons.items()}


def _metrics(row: Row) -> dict[str, Any]:
    selected = {"selected": row.results["selected"]} if "selected" in row.results else {}
    return selected | row.results.get("metrics", {})


def _flat(row: Row) -> dict[str, Any]:
    status = {"status": "failed" if row.error else "done", "folder": f"runs/{row.folder}"}
    flat = row.parameters | status | {"error": row.error.partition("\n")[0]}
    flat |= {f"metric.{name}": value for name, value in _metrics(row).items()}
    flat |= {f"verdict.{claim['id']}": claim["verdict"] for claim in row.results.get("claims", ())}
    return {name: _text(value) for name, value in flat.items()}


def _groups(rows: Sequence[Row], varied: Sequence[str]) -> dict[str, list[Row]]:
    """Runs that differ only in their seed; all runs together, if that gives too many groups."""
    groups = defaultdict(list)
    for row in rows:
        groups[_label(row, [name for name in varied if not name.endswith("seed")]) or "all"].append(
            row
        )
    return groups if len(groups) <= _MOST_GROUPS else {"all": list(rows)}


def _findings(groups: dict[str, list[Row]]) -> dict[str, dict[str, list[dict[str, str]]]]:
    """Each statement's claims in each group, unless no run judged it."""
    found: dict[str, dict[str, list[dict[str, str]]]] = defaultdict(lambda: defaultdict(list))
    for label, rows in groups.items():
        for claim in (claim for row in rows for claim in row.results["claims"]):
            whose = " (Our own check.)" * (claim.get("kind") == "ours")
            found[claim["statement"] + whose][label].append(claim)
    return {
        statement: by_group
        for statement, by_group in sorted(found.items(), key=lambda item: "Our own" in item[0])
        if any(claim["verdict"] != "not run" for claims in by_group.values() for claim in claims)
    }


def _values(
    groups: dict[str, list[Row]], kinds: tuple[type, ...]
) -> dict[str, dict[str, list[Any]]]:
    found: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for label, rows in groups.items():
        for name, value in (pair for row in rows for pair in _metrics(row).items()):
            if type(value) in kinds and name != "error_name":
                found[_words(name)][label].append(value)
    return found


def _spreads(groups: dict[str, list[Row]]) -> dict[str, dict[str, dict[str, Any]]]:
    """For numbers: statistics, and positions from 0 to 1 on an axis that the groups share."""
    spreads: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for name, by_group in _values(groups, (int, float)).items():
        low, high = min(map(min, by_group.values())), max(map(max, by_group.values()))
        for label, values in by_group.items():
            places = {
                round((value - low) / (high - low), 3) if high > low else 0.5 for value in values
            }
            numbers = [
                median(values),
                stdev(values) if len(values) > 1 else None,
                min(values),
                max(values),
            ]
            spreads[name][label] = {"numbers": numbers, "places": sorted(places)}
    return spreads


def _tallies(groups: dict[str, list[Row]]) -> dict[str, dict[str, str]]:
    """For lists, words and yes-or-no: the commonest values, with their share of the runs."""
    tallies: dict[str, dict[str, str]] = defaultdict(dict)
    for name, by_group in _values(groups, (list, str, bool)).items():
        for label, values in by_group.items():
            counts = Counter(
                str(item)
                for value in values
                for item in (value if isinstance(value, list) else [value])
            )
            shares = [
                f"{item} ({count} of {len(values)})" for item, count in counts.most_common(10)
            ]
            tallies[name][label] = ", ".join(shares + ["…"] * (len(counts) > 10))
    return tallies
