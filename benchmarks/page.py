"""docs/performance.md, its chart and the README's headline ratios, from the saved results."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from fslib.display import BLACK, BLUE

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks/results"
_NOTICEABLE = 0.005  # seconds; nobody waits for less
_GOAL = 2  # times the peer's speed
_LONG = 5  # seconds
SUITES = (
    *("additive", "calibration", "selection", "suspects", "nca", "laplacian", "frog", "elm"),
    *("basis", "smoothers", "breadth", "tables", "commands"),
)
# The estimator; and the suite, and the start of the job and of the peer, that time it.
HEADLINES = {
    "NCARegressor": ("nca", "NCARegressor.fit", "ncafs"),
    "LaplacianScore": ("laplacian", "Graph and Laplacian", "scikit-feature"),
    "RandomFrog": ("frog", "Random Frog", "nirs4all-methods"),
    "PLSCV": ("frog", "PLS", "ikpls"),
    "ORELM": ("elm", "ORELM, exact", "scikit-learn HuberRegressor"),
    "SmoothingSpline": ("smoothers", "SmoothingSpline.fit", "scatter-smooth"),
    "MARS": ("smoothers", "MARS.fit", "py-earth2"),
    "AdditiveRegressor": ("additive", "Additive", ""),
    "AutoPLS": ("calibration", "", "nirs4all-methods"),
    "AutoSelector": ("selection", "", "bankai-boruta"),
    "TargetAudit": ("suspects", "", "scikit-learn"),
}


def saved(suite: str) -> dict:
    return json.loads((RESULTS / f"{suite}.json").read_bytes())


def table(header: str, rows: Iterable[Iterable[object]]) -> str:
    lines = [" | ".join(map(str, row)).replace(" x ", " × ") for row in rows]
    rule = " | ".join("---" for _ in header.split("|"))
    return "".join(f"| {line} |\n" for line in [header, rule, *lines]) + "\n" if lines else ""


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.{1 if ratio >= 2 else 2}f}×"


def ratio_of(row: dict) -> float:
    return row["peer_seconds"] / row["ours_seconds"]


def span(texts: Iterable[str]) -> str:
    return " to ".join(dict.fromkeys(texts))


def every(kind: str) -> list[dict]:
    return [row for suite in SUITES for row in saved(suite).get(kind, ())]


def headline_runs() -> dict[str, list[dict]]:
    return {
        name: [
            row
            for row in saved(suite)["comparisons"]
            if row["job"].startswith(job) and row["peer"].startswith(peer)
        ]
        for name, (suite, job, peer) in HEADLINES.items()
    }


def headlines() -> str:
    """For each estimator: the input on which it leads by least, and its lead over all inputs."""
    compiling = {row["estimator"]: row["compiling"] for row in every("profiles")}
    lines = []
    for name, runs in headline_runs().items():
        closest, ratios = min(runs, key=ratio_of), sorted(map(ratio_of, runs))
        warm = closest["ours_seconds"]
        seconds = map(duration, (warm + compiling[name], warm, closest["peer_seconds"]))
        lead = span(map(times, (ratios[0], ratios[-1])))
        lines.append([f"`{name}`", closest["size"], *seconds, closest["peer"], lead])
    return table("Fit | Input | First fit | Warm fit | Peer's fit | Peer | Warm speed-up", lines)


def short_of_the_goal() -> str:
    """Each job's worst comparison with another library, if we are not twice as fast there."""
    worst = {}
    for row in sorted(every("comparisons"), key=ratio_of, reverse=True):
        is_ours = row["peer"] in ("one thread", "one job")
        if row["peer_seconds"] > _NOTICEABLE and ratio_of(row) < _GOAL and not is_ours:
            lead = times(ratio_of(row))
            worst[row["job"]] = (
                row["job"],
                row["size"],
                duration(row["ours_seconds"]),
                row["peer"],
                lead,
            )
    return table("Job | Input | Ours | Peer | Speed-up", worst.values())


def longest_waits() -> str:
    lines = [
        (row["job"], row["size"], duration(row["seconds"]), f"{row['peak_mb']:,.0f} MB")
        for row in every("footprints")
        if row["seconds"] > _LONG
    ]
    return table("Job | Input | Time | Peak memory", lines)


def slowest_start() -> str:
    row = max(every("profiles"), key=lambda row: row["compiling"])
    others = max(each["compiling"] for each in every("profiles") if "Frog" not in each["estimator"])
    return (
        f"The longest start is that of `{row['estimator']}`, at {duration(row['compiling'])}. "
        "Apart from the two frogs, no estimator's first fit takes more than "
        f"{duration(others)} extra.\n\n"
    )


def draw_chart(path: Path) -> None:
    canvas = Figure(figsize=(8, 3.4), dpi=110, layout="constrained")
    ax = canvas.subplots()
    ratios = {name: list(map(ratio_of, runs)) for name, runs in headline_runs().items()}
    for row, values in enumerate(ratios.values()):
        ax.plot(values, [row] * len(values), "o", color=BLUE, alpha=0.7)
    ax.axvline(1, color=BLACK, lw=1)
    ax.set_yticks(range(len(ratios)), list(ratios))
    ax.set(xscale="log", xlabel="times as fast as the peer, once compiled (a dot for each input)")
    ax.set_xticks(ticks := [1, 2, 5, 10, 20, 50, 100], map(str, ticks))
    ax.invert_yaxis()
    ax.grid(color="#e4e4e4")
    ax.spines[["top", "right"]].set_visible(False)
    canvas.savefig(path, metadata={"Software": None})


def fill(path: Path, marker: str, text: str) -> None:
    between = rf"(?s)(?<=<!-- {marker} -->\n).*(?=<!-- /{marker} -->)"
    path.write_text(re.sub(between, lambda _: text, path.read_text("utf-8")), "utf-8")


def write() -> None:
    page = ROOT / "docs/performance.md"
    machines = sorted({saved(suite)["machine"] for suite in SUITES})
    commands = map(dict.values, saved("commands")["findings"])
    fill(page, "headlines", headlines() + slowest_start())
    fill(page, "short", short_of_the_goal())
    fill(page, "waits", longest_waits())
    fill(page, "commands", table("Command | Measured | Goal", commands))
    fill(page, "machine", f"Measured on {'; '.join(machines)}.\n")
    draw_chart(ROOT / "docs/figures/speed.png")
    fill(ROOT / "README.md", "speed", headlines())
