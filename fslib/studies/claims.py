"""What a source prints or asserts, the rule that tests it, and the computed verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, replace
from functools import partial
from html import escape
from itertools import groupby

import numpy as np

from fslib.display import publish
from fslib.studies.intervals import Interval

# Each kind of claim, with its heading. Only the first two count for or against a source.
_KINDS = {
    "printed": "Numbers that the source prints",
    "asserted": "What the source says in words",
    "discovery": "What we discovered (not counted)",
    "ours": "Our own checks (not counted)",
}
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
    that makes sense on the scoreboard, away from the notebook. ``source`` gives the document and
    the place in it, and ``evidence`` the name of the table or figure that decides the claim.

    ``kind`` is "printed" for a number in the source, and "asserted" for its words. The other kinds
    count neither for nor against it: "ours" is a check that we added, and "discovery" is one that
    leads the front pages while it holds. A theorem is no claim at all.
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
            raise ValueError(f"kind must be one of {tuple(_KINDS)}; got {self.kind!r}.")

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

    def judge_readings(self, readings: Mapping[str, "Claim"]) -> "Claim":
        """One verdict from this claim as judged under each reading of an unclear source.

        Readings that disagree leave it undecided.
        """
        measured = "; ".join(f"{name}: {each.measured}" for name, each in readings.items())
        verdicts = {each.verdict for each in readings.values()}
        if len(verdicts) > 1:
            return self.undecided(f"{measured}; the readings disagree")
        return replace(self, measured=measured, verdict=verdicts.pop())

    def undecided(self, reason: str) -> "Claim":
        """The evidence, or the source, cannot settle the claim. ``reason`` says what we found."""
        return replace(self, measured=reason, verdict="undecided")

    def not_run(self, reason: str) -> "Claim":
        """The claim without a verdict: data are missing, or the settings are not the source's."""
        return replace(self, measured=reason, verdict="not run")


def said_in(source: str) -> Callable[..., Claim]:
    """Makes the claims that one place in a source states in words, with no number."""
    return partial(Claim, published="words only", source=source)


def show_claims(claims: Sequence[Claim], findings: str = "") -> None:
    """Display the claims, kind by kind, and hand them to the scoreboard.

    ``findings`` is a sentence or two for the scoreboard on what the source gave us to test.
    """
    claims = sorted(claims, key=lambda claim: list(_KINDS).index(claim.kind))
    rows = ""
    for kind, group in groupby(claims, lambda claim: claim.kind):
        heads = ("", _KINDS[kind], "Published", "Ours")
        rows += "<tr>" + "".join(f'<th style="text-align:left">{h}</th>' for h in heads) + "</tr>"
        rows += "".join(map(_row, group))
    html = f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(findings)}</p><table>{rows}'
    lines = [f"{c.verdict} | {c.statement} | {c.published} | {c.measured}" for c in claims]
    publish(
        f"{html}</table></div>",
        "\n".join([findings, *lines]).strip(),
        claims=[asdict(claim) for claim in claims],
        findings=[findings] if findings else [],
    )


def _row(claim: Claim) -> str:
    badge = f"background:{_COLOURS.get(claim.verdict, '#e8e8e8')};color:#222;font-weight:bold"
    about = escape(f"Rule: {claim.rule}" + (f" Source: {claim.source}" if claim.source else ""))
    cells = (
        f"{escape(claim.statement)}<br><small>{about}</small>",
        *map(escape, (claim.published, claim.measured)),
    )
    rest = "".join(f'<td style="text-align:left">{cell}</td>' for cell in cells)
    return f'<tr><td style="text-align:center;{badge}">{claim.verdict}</td>{rest}</tr>\n'
