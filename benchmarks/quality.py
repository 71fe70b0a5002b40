"""docs/quality.md and the README's table: our answers beside the best peer's."""

from collections import defaultdict
from statistics import fmean, geometric_mean

from benchmarks.page import ROOT, fill, saved, table
from fslib.display import significant

JOBS = {
    "additive": "Additive model",
    "calibration": "Calibration",
    "selection": "Feature selection",
    "suspects": "Wrong targets",
    "smoothers": "Smoothers",
}
_LEVEL = 0.02  # a smaller difference between two results counts as a tie


def outcome(trial: dict) -> int:
    """1 if ours is the better, -1 if the peer's is, and 0 for a tie."""
    gain = (trial["theirs"] - trial["ours"]) * (1 if trial["lower_is_better"] else -1)
    margin = _LEVEL * max(trial["ours"], trial["theirs"])
    return (gain > margin) - (gain < -margin)


def typical(trials: list[dict], in_units: bool) -> str:
    """Errors in each task's own unit compare by their ratio, and shares by their means."""
    if not trials:
        return ""
    if in_units:
        return f"{geometric_mean(t['ours'] / t['theirs'] for t in trials):.2f} of the peer's"
    ours, theirs = (fmean(trial[side] for trial in trials) for side in ("ours", "theirs"))
    return f"{ours:.3f} against {theirs:.3f}"


def summary(suite: str) -> list[list[str]]:
    by_measure = defaultdict(list)
    for trial in saved(suite).get("trials", ()):
        by_measure[trial["measure"]].append(trial)
    rows = []
    for measure, trials in by_measure.items():
        in_units = all(t["lower_is_better"] and min(t["ours"], t["theirs"]) > 0 for t in trials)
        parts = ([t for t in trials if t["held_back"] == held] for held in (False, True))
        counts = " / ".join(str(sum(outcome(t) == k for t in trials)) for k in (1, 0, -1))
        rows.append([JOBS[suite], measure, *(typical(part, in_units) for part in parts), counts])
    return rows


def section(suite: str) -> str:
    results = saved(suite)
    losses = [trial for trial in results.get("trials", ()) if outcome(trial) < 0]
    losses.sort(key=lambda t: min(t["ours"], t["theirs"]) / max(t["ours"], t["theirs"]))
    lost = [
        (t["task"], t["measure"], *map(significant, (t["ours"], t["theirs"])), t["peer"])
        for t in losses
    ]
    text = f"## {JOBS[suite]}\n\n"
    text += table("Question | Measured | Goal", map(dict.values, results.get("findings", ())))
    if len(lost) > 8:
        text += f"We lose {len(lost)} comparisons. These are the worst eight.\n\n"
    return text + table("Where we lose | Measure | Ours | Theirs | Peer", lost[:8])


def write() -> None:
    header = "Job | Measure | On the tasks we tuned on | On other tasks | Wins / ties / losses"
    rows = [row for suite in JOBS for row in summary(suite)]
    fill(ROOT / "docs/quality.md", "results", table(header, rows) + "".join(map(section, JOBS)))
    fill(
        ROOT / "README.md", "quality", table(header, (r for r in rows if r[0] != JOBS["smoothers"]))
    )
