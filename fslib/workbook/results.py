"""An executed notebook: whether it failed, what of it is kept, and the results in its metadata."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

FORMAT = 2
PASSING = "fslib_live"  # in the metadata of an output that only a live notebook needs
COUNTED = ("printed", "asserted")  # the kinds of claim that speak for or against a source
VERDICTS = ("reproduced", "partly", "not reproduced", "undecided", "not run")


class Home(NamedTuple):
    """The page that a report belongs to, and links back to."""

    link: str
    label: str


SCOREBOARD, SWEEP = Home("../index.html", "All claims"), Home("../../index.html", "All runs")


def failure(document: Any) -> tuple[str, str] | None:
    """The kind and the message of the error that stopped an executed notebook, if any."""
    for cell in document.cells:
        for output in cell.get("outputs", ()):
            if output.output_type == "error":
                return output.ename, output.evalue
    return None


def without_traces_of_the_run(document: Any) -> Any:
    """Drop times, random ids, versions and progress bars, so that equal runs give equal files."""
    for key in ("papermill", "widgets"):
        document.metadata.pop(key, None)
    document.metadata.language_info = {"name": "python"}
    for cell in document.cells:
        tags = cell.metadata.get("tags")
        cell.metadata = {"tags": tags} if tags else {}
        if "answer" in (tags or ()):  # to an exercise: folded until it is clicked
            cell.metadata["jupyter"] = {"source_hidden": True, "outputs_hidden": True}
        if tags == ["injected-parameters"]:
            cell.id = "injected-parameters"
        if cell.cell_type == "code":
            cell.outputs = _as_on_screen(cell.outputs)
    return document


def _as_on_screen(outputs: list[Any]) -> list[Any]:
    """Join the pieces of each stream, and drop the text that a carriage return has erased."""
    joined: list[Any] = []
    for output in outputs:
        if "text" in output and joined and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        elif PASSING not in output.get("metadata", {}):
            joined.append(output)
    for output in joined:
        if "text" in output:
            output.text = re.sub(r"(?m)^.*\r(?!\n)", "", output.text)
    return [output for output in joined if output.get("text") != ""]


def gather(document: Mapping[str, Any]) -> dict[str, Any]:
    """``metrics``, ``claims``, ``tables``, ``missing`` and ``shown``, and whatever else rides."""
    found: dict[str, Any] = {"metrics": {}, "claims": [], "tables": {}, "missing": [], "shown": []}
    for cell in document["cells"]:
        for output in cell.get("outputs", ()):
            found["shown"] += anchors(output)
            for key, part in output.get("metadata", {}).get("fslib", {}).items():
                earlier = found.get(key, type(part)())
                found[key] = earlier | part if isinstance(part, dict) else earlier + part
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
