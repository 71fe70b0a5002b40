"""The results that ride in an executed notebook's output metadata."""

from collections.abc import Mapping
from typing import Any, NamedTuple

FORMAT = 2
COUNTED = ("printed", "asserted")  # the kinds of claim that speak for or against a source
VERDICTS = ("reproduced", "partly", "not reproduced", "undecided", "not run")


class Home(NamedTuple):
    """The page that a report belongs to, and links back to."""

    link: str
    label: str


SCOREBOARD, SWEEP = Home("../index.html", "All claims"), Home("../../index.html", "All runs")


def gather(document: Mapping[str, Any]) -> dict[str, Any]:
    """``metrics``, ``claims``, ``tables``, ``missing`` and ``shown``, and whatever else rides."""
    found: dict[str, Any] = {"metrics": {}, "claims": [], "tables": {}, "missing": [], "shown": []}
    for cell in document["cells"]:
        for output in cell.get("outputs", ()):
            found["shown"] += anchors(output)
            for key, part in output.get("metadata", {}).get("fslib", {}).items():
                found[key] = (
                    found.get(key, {}) | part
                    if isinstance(part, dict)
                    else found.get(key, []) + part
                )
    return found


def anchors(output: Mapping[str, Any]) -> list[str]:
    """The name of the table or figure that an output shows, to which a claim can link."""
    metadata = output.get("metadata", {})
    tables = metadata.get("fslib", {}).get("tables", ()) if output.get("data") else ()
    return [*tables, *([metadata["anchor"]] if "anchor" in metadata else [])]


def of_kind(claims: list[dict[str, str]], *kinds: str) -> list[dict[str, str]]:
    """Those of the ``kinds``, or else the counted ones. Format 1 had no kinds: all counted."""
    return [claim for claim in claims if claim.get("kind", "asserted") in (kinds or COUNTED)]


def tally(claims: list[dict[str, str]]) -> dict[str, int]:
    """How many have each verdict that occurs."""
    verdicts = [claim["verdict"] for claim in claims]
    return {verdict: verdicts.count(verdict) for verdict in VERDICTS if verdict in verdicts}
