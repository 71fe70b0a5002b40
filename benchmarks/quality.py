"""docs/quality.md and the README's table: our answers beside those of one fixed peer."""

from statistics import fmean, geometric_mean

from benchmarks.page import ROOT, fill, saved, table
from fslib.display import significant

# Each suite's job, and the one measure that stands for it.
JOBS = {
    "additive": ("Additive model", "root mean deviance"),
    "calibration": ("Calibration", "RMSEP"),
    "selection": ("Feature selection", "F1 of the planted columns"),
    "suspects": ("Wrong targets", "F1"),
    "smoothers": ("MARS", "five-fold RMSE"),
}
_LEVEL = 0.02  # a smaller difference between two results counts as a tie
_MOST_LOSSES = 5


def trials(suite: str) -> list[dict]:
    return [trial for trial in saved(suite)["trials"] if trial["measure"] == JOBS[suite][1]]


def outcome(trial: dict) -> int:
    """1 if ours is the better, -1 if the peer's is, and 0 for a tie."""
    gain = (trial["theirs"] - trial["ours"]) * (1 if trial["lower_is_better"] else -1)
    margin = _LEVEL * max(trial["ours"], trial["theirs"])
    return (gain > margin) - (gain < -margin)


def losses(suite: str) -> list[dict]:
    """The worst first."""
    lost = [trial for trial in trials(suite) if outcome(trial) < 0]
    return sorted(lost, key=lambda t: min(t["ours"], t["theirs"]) / max(t["ours"], t["theirs"]))


def typical(some: list[dict]) -> str:
    """Errors in each task's own unit compare by their ratio, and F1 by its means."""
    if some[0]["lower_is_better"]:
        return f"{geometric_mean(t['ours'] / t['theirs'] for t in some):.2f} of its error"
    ours, theirs = (fmean(trial[side] for trial in some) for side in ("ours", "theirs"))
    return f"F1 {ours:.2f} against {theirs:.2f}"


def summary(suite: str) -> list[str]:
    every = trials(suite)
    counts = " / ".join(str(sum(outcome(t) == k for t in every)) for k in (1, 0, -1))
    worst = [
        f"{t['task']}: {significant(t['ours'], 3)} against {significant(t['theirs'], 3)}"
        for t in losses(suite)
    ]
    return [JOBS[suite][0], every[0]["peer"], typical(every), counts, (worst or ["none"])[0]]


def section(suite: str) -> str:
    every, (job, measure) = trials(suite), JOBS[suite]
    fresh = [trial for trial in every if trial["held_back"]]
    text = f"## {job}\n\nThe measure is the {measure}, on {len(every)} tasks. "
    if fresh:
        text += f"On the {len(fresh)} that it was not built on, we get {typical(fresh)}.\n\n"
    else:
        text += "All of them had a part in the design, so expect less on others.\n\n"
    text += table("Question | Measured | Goal", map(dict.values, saved(suite).get("findings", ())))
    lost = [(t["task"], *map(significant, (t["ours"], t["theirs"]))) for t in losses(suite)]
    return text + table(f"Our worst losses | Ours | {every[0]['peer']}", lost[:_MOST_LOSSES])


def write() -> None:
    header = "Job | Peer | Ours beside the peer | Wins / ties / losses | Our worst loss"
    overview = table(header, map(summary, JOBS))
    unlabelled = map(dict.values, saved("laplacian")["findings"] + saved("nca")["findings"])
    others = "## NCA, and ranking without a target\n\n"
    others += table("Question | Measured | Goal", unlabelled)
    fill(ROOT / "docs/quality.md", "results", overview + "".join(map(section, JOBS)) + others)
    fill(ROOT / "README.md", "quality", overview)
