"""The results that ride in an executed notebook's output metadata."""

from collections.abc import Mapping
from typing import Any

FORMAT = 2
VERDICTS = ("reproduced", "partly", "not reproduced", "undecided", "not run")


def gather(document: Mapping[str, Any]) -> dict[str, Any]:
    """``metrics``, ``claims``, ``tables`` and ``missing``, and any ``selected`` or ``files``."""
    found: dict[str, Any] = {"metrics": {}, "claims": [], "tables": {}, "missing": []}
    for cell in document["cells"]:
        for output in cell.get("outputs", ()):
            for key, part in output.get("metadata", {}).get("fslib", {}).items():
                found[key] = (
                    found.get(key, {}) | part
                    if isinstance(part, dict)
                    else found.get(key, []) + part
                )
    return found


def tally(claims: list[dict[str, str]]) -> dict[str, int]:
    return {verdict: sum(claim["verdict"] == verdict for claim in claims) for verdict in VERDICTS}
