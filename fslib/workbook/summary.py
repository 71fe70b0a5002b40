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
from fslib.workbook.results import of_kind

_MOST_GROUPS = 12
# Errors under different values of these do not measure the same thing.
_OTHER_QUESTION = {"data", "sheet", "target", "targets", "targets_sheet", "groups", "instrument"}


class Row(NamedTuple):
    """One run. A failed one has an error and no results."""

    parameters: dict[str, Any]
    folder: str
    results: dict[str, Any]
    error: str


Groups = dict[str, list[Row]]


def summary_files(notebook: Notebook, rows: Sequence[Row]) -> dict[str, bytes]:
    first = rows[0].parameters
    varied = [name for name in first if any(row.parameters[name] != first[name] for row in rows)]
    settings = [name for name in varied if not name.endswith("seed")]
    done, groups = [row for row in rows if not row.error], defaultdict(list)
    for row in done:  # a group is the runs that differ only in their seed
        groups[_label(row, settings) or "all"].append(row)
    shown = groups if len(groups) <= _MOST_GROUPS else {"all": done}
    claims = [claim for row in done for claim in row.results["claims"]]
    html = page(
        "sweep",
        notebook=notebook,
        runs=[(_label(row, varied) or "the only run", row) for row in rows],
        changes=[_change(notebook, name, rows) for name in varied],
        headline=_best(groups, settings) if len(groups) > 1 else _steadiness(claims, len(done)),
        claims=claims,
        findings=_findings(shown, {c["statement"] for c in claims if c["verdict"] != "not run"}),
        spreads=_spreads(shown),
        tallies=_tallies(shown),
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


def _best(groups: Groups, settings: Sequence[str]) -> str:
    """The setting with the least ``error``, if all runs record one, under one ``error_name``."""
    metrics = [row.results["metrics"] for rows in groups.values() for row in rows]
    if not all(isinstance(each.get("error"), float) for each in metrics):
        return "No setting is named best: these runs have no held-out error to compare."
    measure, *others = {each.get("error_name", "held-out error") for each in metrics}
    if others or _OTHER_QUESTION & set(settings):
        return "No setting is named best: their errors do not measure the same thing."
    errors = _values(groups, (float,))["error"]
    first, second, *_ = sorted(errors, key=lambda label: median(errors[label]))
    least, next_least = (f"{median(errors[label]):.3g}" for label in (first, second))
    if least == next_least:
        return f"No setting is named best: the {measure} was {least} with {first}, and {second}."
    overlap = max(errors[first]) >= min(errors[second])
    return (
        f"The {measure} was lowest with {first}: {least}, against {next_least} for the next best, "
        f"{second}.{' Their runs overlap, so the difference may be chance.' if overlap else ''}"
    )


def _steadiness(claims: list[dict[str, str]], n_runs: int) -> str:
    verdicts: dict[str, set[str]] = defaultdict(set)
    for claim in of_kind(claims):
        verdicts[claim["statement"]] |= {claim["verdict"]} - {"undecided", "not run"}
    if n_runs < 2 or not any(verdicts.values()):
        return ""
    if moved := [statement for statement, found in verdicts.items() if len(found) > 1]:
        return f"These verdicts moved between two decided values with the seed: {' '.join(moved)}"
    return "No verdict on the source moved between two decided values with the seed."


def _metrics(row: Row) -> dict[str, Any]:
    selected = {"selected": row.results["selected"]} if "selected" in row.results else {}
    return selected | row.results.get("metrics", {})


def _flat(row: Row) -> dict[str, Any]:
    status = {"status": "failed" if row.error else "done", "folder": f"runs/{row.folder}"}
    flat = row.parameters | status | {"error": row.error.partition("\n")[0]}
    flat |= {f"metric.{name}": value for name, value in _metrics(row).items()}
    flat |= {f"verdict.{claim['id']}": claim["verdict"] for claim in row.results.get("claims", ())}
    return {name: _text(value) for name, value in flat.items()}


def _findings(groups: Groups, judged: set[str]) -> dict[str, dict[str, list[Any]]]:
    """The claims of each of the ``judged`` statements, in each group."""
    found: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for label, rows in groups.items():
        for claim in (c for row in rows for c in row.results["claims"] if c["statement"] in judged):
            name = claim["statement"] + ("" if of_kind([claim]) else " (Not counted.)")
            found[name][label].append(claim)
    return found


def _values(groups: Groups, kinds: tuple[type, ...]) -> dict[str, dict[str, list[Any]]]:
    """The metrics of these types, each with its values in each group."""
    found: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for label, rows in groups.items():
        for name, value in (pair for row in rows for pair in _metrics(row).items()):
            if type(value) in kinds and name != "error_name":
                found[_words(name)][label].append(value)
    return found


def _spreads(groups: Groups) -> dict[str, dict[str, dict[str, Any]]]:
    """For numbers: statistics, and positions from 0 to 1 on an axis that the groups share."""
    spreads: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for name, by_group in _values(groups, (int, float)).items():
        low, high = min(map(min, by_group.values())), max(map(max, by_group.values()))
        for label, values in by_group.items():
            places = {round((v - low) / (high - low), 3) if high > low else 0.5 for v in values}
            spread = stdev(values) if len(values) > 1 else None
            numbers = [median(values), spread, min(values), max(values)]
            spreads[name][label] = {"numbers": numbers, "places": sorted(places)}
    return spreads


def _tallies(groups: Groups) -> dict[str, dict[str, str]]:
    """For lists, words and yes-or-no: the commonest values, with their share of the runs."""
    tallies: dict[str, dict[str, str]] = defaultdict(dict)
    for name, by_group in _values(groups, (list, str, bool)).items():
        for label, values in by_group.items():
            lists = (value if isinstance(value, list) else [value] for value in values)
            counts = Counter(str(item) for items in lists for item in items)
            shares = [f"{item} ({n} of {len(values)})" for item, n in counts.most_common()]
            tallies[name][label] = ", ".join([*shares[:10], "…"] if shares[10:] else shares)
    return tallies
