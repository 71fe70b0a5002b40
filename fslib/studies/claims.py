"""What a source asserts, the rule that tests it, and the computed verdict."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from fslib.display import publish, render


@dataclass(frozen=True)
class Claim:
    """Declared with its rule, then judged against a result.

    ``id`` is a short snake_case name, unique in its study. ``statement`` is one plain sentence
    that makes sense on the scoreboard, away from the notebook.
    """

    id: str
    statement: str
    published: str
    rule: str
    measured: str = ""
    verdict: str = "not run"

    def judge(
        self, measured: str, holds: bool | np.bool_, partly: bool | np.bool_ = False
    ) -> "Claim":
        """The claim with our value (and its spread) and the verdict of its rule."""
        verdict = "reproduced" if holds else "partly" if partly else "not reproduced"
        return replace(self, measured=measured, verdict=verdict)

    def not_run(self, reason: str) -> "Claim":
        """The claim without a verdict: data are missing, or the settings are not the source's."""
        return replace(self, measured=reason, verdict="not run")


def show_claims(claims: Sequence[Claim]) -> None:
    """Display the claims table, and hand the claims to the scoreboard."""
    records = [asdict(claim) for claim in claims]
    table = pd.DataFrame(records)[["statement", "published", "measured", "rule", "verdict"]]
    publish(*render(table.rename(columns={"measured": "ours"})), claims=records)
