"""What a source prints or asserts, the rule that tests it, and the computed verdict."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, asdict, dataclass, replace
from html import escape

import numpy as np

from fslib.display import publish
from fslib.studies.intervals import Interval

_KINDS = ("printed", "asserted", "ours")
_COLOURS = {
    "reproduced": "#d3f0e6",
    "partly": "#fbe9c0",
    "not reproduced": "#fadcc8",
    "undecided": "#e2e0f5",
}


@dataclass(frozen=True)
class Claim:
    """Declared with its rule, then judged against a result.

    ``id`` is a short snake_case name, unique in its study. ``statement`` is one plain sentence
    that makes sense on the scoreboard, away from the notebook. ``kind`` is "printed" for a number
    in the source, "asserted" for its words, and "ours" for a check that we added, which counts
    neither for nor against it. ``source`` gives the document and the place in it, and
    ``evidence`` the name of the table or figure that decides the claim.
    """

    id: str
    statement: str
    published: str
    rule: str
    measured: str = ""
    verdict: str = "not run"
    _: KW_ONLY
    kind: str = "asserted"
    source: str = ""
    evidence: str = ""

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise ValueError(f"kind must be one of {_KINDS}; got {self.kind!r}.")

    def judge(
        self, measured: str, holds: bool | np.bool_, partly: bool | np.bool_ = False
    ) -> "Claim":
        """The claim with our value and the verdict of its rule, where no draw plays a part."""
        verdict = "reproduced" if holds else "partly" if partly else "not reproduced"
        return replace(self, measured=measured, verdict=verdict)

    def judge_draws(
        self, measured: str, *intervals: Interval, low: float = -np.inf, high: float = np.inf
    ) -> "Claim":
        """The verdict on whether results that depend on draws all lie from ``low`` to ``high``.

        Each interval must lie wholly inside to pass, and wholly outside to fail, so more noise
        never helps a claim. Some of each is "partly"; any that straddles a limit is "undecided".
        """
        inside = [low <= each.low and each.high <= high for each in intervals]
        outside = [each.high < low or each.low > high for each in intervals]
        if all(inside) or all(outside) or (any(inside) and any(outside)):
            return self.judge(measured, all(inside), any(inside))
        return self.undecided(f"{measured}; the draws do not settle it")

    def undecided(self, reason: str) -> "Claim":
        """The evidence, or the source, cannot settle the claim. ``reason`` says what we found."""
        return replace(self, measured=reason, verdict="undecided")

    def not_run(self, reason: str) -> "Claim":
        """The claim without a verdict: data are missing, or the settings are not the source's."""
        return replace(self, measured=reason, verdict="not run")


def show_claims(claims: Sequence[Claim], findings: str = "") -> None:
    """Display a table of claims, and hand them to the scoreboard.

    ``findings`` says in a few computed sentences what holds, what does not, and why.
    """
    rows = "".join(map(_row, claims))
    heads = "".join(f'<th style="text-align:left">{h}</th>' for h in ("Claim", "Published", "Ours"))
    html = f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(findings)}</p><table>'
    html += f"<thead><tr><th></th>{heads}</tr></thead><tbody>{rows}</tbody></table></div>"
    lines = [f"{c.verdict} | {c.statement} | {c.published} | {c.measured}" for c in claims]
    results = {
        "claims": [asdict(claim) for claim in claims],
        "findings": [findings] * bool(findings),
    }
    publish(html, "\n".join([findings, *lines]).strip(), **results)


def _row(claim: Claim) -> str:
    badge = f"background:{_COLOURS.get(claim.verdict, '#e8e8e8')};color:#222;font-weight:bold"
    about = escape(f"Rule: {claim.rule}" + (f" Source: {claim.source}" if claim.source else ""))
    cells = (
        f"{escape(claim.statement)}<br><small>{about}</small>",
        *map(escape, (claim.published, claim.measured)),
    )
    rest = "".join(f'<td style="text-align:left">{cell}</td>' for cell in cells)
    return f'<tr><td style="text-align:center;{badge}">{claim.verdict}</td>{rest}</tr>\n'
