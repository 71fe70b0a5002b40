"""A sweep's table and page: the spread of each metric, and how often each finding holds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median, stdev
from typing import Any, NamedTuple

import pandas as pd

from fslib.core.spreadsheet import csv_text
from fslib.workbook.catalog import Notebook
from fslib.workbook.pages import page

_MOST_GROUPS = 12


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
        varied=varied,
        findings=_findings(groups),
        spreads=_spreads(groups),
        tallies=_tallies(groups),
    )
    table = pd.DataFrame(list(map(_flat, rows)), dtype=object)
    return {"summary.csv": csv_text(table).encode("utf-8-sig"), "index.html": html.encode()}


def _text(value: Any) -> Any:
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def _label(row: Row, names: Sequence[str]) -> str:
    return " ".join(f"{name}={_text(row.parameters[name])}" for name in names)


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
        groups[_label(row, [name for name in varied if name != "seed"]) or "all runs"].append(row)
    return groups if len(groups) <= _MOST_GROUPS else {"all runs": list(rows)}


def _findings(groups: dict[str, list[Row]]) -> dict[str, dict[str, list[dict[str, str]]]]:
    """Each statement's claims in each group, unless no run judged it."""
    found: dict[str, dict[str, list[dict[str, str]]]] = defaultdict(lambda: defaultdict(list))
    for label, rows in groups.items():
        for claim in (claim for row in rows for claim in row.results["claims"]):
            found[claim["statement"]][label].append(claim)
    return {
        statement: by_group
        for statement, by_group in found.items()
        if any(claim["verdict"] != "not run" for claims in by_group.values() for claim in claims)
    }


def _values(
    groups: dict[str, list[Row]], kinds: tuple[type, ...]
) -> dict[str, dict[str, list[Any]]]:
    found: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for label, rows in groups.items():
        for name, value in (pair for row in rows for pair in _metrics(row).items()):
            if type(value) in kinds:
                found[name][label].append(value)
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
