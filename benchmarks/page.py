"""docs/performance.md, its chart and the README's headline ratios, from the saved results."""

import json
import re
from collections import defaultdict
from collections.abc import Container, Iterable
from pathlib import Path

from matplotlib.figure import Figure

from fslib.display import BLACK, BLUE

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks/results"
_NOTICEABLE = 0.005  # seconds; nobody waits for less
SUITES = {
    "additive": "Penalised additive models",
    "calibration": "Automatic calibration",
    "selection": "Automatic selection",
    "suspects": "The audit of targets",
    "nca": "NCA",
    "laplacian": "Laplacian score, SPEC and PCA-LAP",
    "frog": "Random Frog and PLS",
    "elm": "Extreme learning machines",
    "basis": "Bases, and additive models with fixed df",
    "smoothers": "Smoothers",
    "breadth": "Every estimator, on other shapes",
    "tables": "Reading tables",
    "commands": "Commands",
}
# The suite, and the start of the job and of the peer; every size that was measured is shown.
HEADLINES = {
    "NCA": ("nca", "NCARegressor.fit", "ncafs"),
    "Laplacian score": ("laplacian", "Graph and Laplacian", "scikit-feature"),
    "SPEC": ("laplacian", "Graph and SPEC", "scikit-feature"),
    "Random Frog": ("frog", "Random Frog", "nirs4all-methods"),
    "ORELM, exact": ("elm", "ORELM, exact", "scikit-learn HuberRegressor"),
    "Backward AIC": ("basis", "Additive", "statsmodels"),
    "Smoothing spline": ("smoothers", "SmoothingSpline.fit", "scatter-smooth"),
    "MARS": ("smoothers", "MARS.fit", "py-earth2"),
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


def comparisons(rows: Iterable[dict]) -> list[list[str]]:
    """A line for each job and peer, over all its inputs. The answers are those on the slowest."""
    jobs = defaultdict(list)
    for row in rows:
        if row["peer_seconds"] > _NOTICEABLE:
            jobs[row["job"], row["peer"]].append(row)
    lines = []
    for (job, peer), runs in jobs.items():
        runs.sort(key=lambda row: row["ours_seconds"])
        ends, ratios = (runs[0], runs[-1]), sorted(map(ratio_of, runs))
        missed = [
            f"{row['target']:g}× at {row['size']}" for row in runs if ratio_of(row) < row["target"]
        ]
        lines.append(
            [
                job,
                span(row["size"] for row in ends),
                span(duration(row["ours_seconds"]) for row in ends),
                peer,
                span(map(times, (ratios[0], ratios[-1]))),
                "; ".join(missed),
                runs[-1]["answers"],
            ]
        )
    return lines


def memory(row: dict) -> list[str]:
    limit = f"{row['limit_mb']:,.0f} MB" if row["limit_mb"] else ""
    return [row["job"], row["size"], duration(row["seconds"]), f"{row['peak_mb']:,.0f} MB", limit]


def profile(row: dict) -> list[str]:
    fits = [duration(row[shape]) for shape in ("small", "wide", "tall")]
    return [
        row["estimator"],
        *fits,
        times(row["taller"] / row["tall"]),
        f"{row['peak_mb']:,.0f} MB",
    ]


def section(suite: str, with_findings: bool) -> str:
    results = saved(suite)
    shapes = "130 × 7 | 90 × 610 | 1,700 × 23 | Ten times the rows"
    findings = results.get("findings", ()) if with_findings else ()
    return (
        f"## {SUITES[suite]}\n\n"
        + table(
            "Job | Size | Ours | Peer | Speed-up | Goal missed | Answers, ours first",
            comparisons(results.get("comparisons", ())),
        )
        + table(
            "Job | Size | Time | Peak memory | Goal", map(memory, results.get("footprints", ()))
        )
        + table(f"Fit of | {shapes} | Peak memory", map(profile, results.get("profiles", ())))
        + table("Question | Measured | Goal", map(dict.values, findings))
    )


def headline_ratios() -> dict[tuple[str, str], list[float]]:
    return {
        (name, peer): [
            ratio_of(row)
            for row in saved(suite)["comparisons"]
            if row["job"].startswith(job) and row["peer"].startswith(peer)
        ]
        for name, (suite, job, peer) in HEADLINES.items()
    }


def draw_chart(path: Path) -> None:
    canvas = Figure(figsize=(8, 3.4), dpi=110, layout="constrained")
    ax, ratios = canvas.subplots(), headline_ratios()
    for row, values in enumerate(ratios.values()):
        ax.plot(values, [row] * len(values), "o", color=BLUE, alpha=0.7)
    ax.axvline(1, color=BLACK, lw=1)
    ax.set_yticks(range(len(ratios)), [f"{name} / {peer}" for name, peer in ratios])
    ax.set(xscale="log", xlabel="times as fast as the peer (a dot for each input)")
    ax.set_xticks(ticks := [1, 2, 5, 10, 20, 50, 100], map(str, ticks))
    ax.invert_yaxis()
    ax.grid(color="#e4e4e4")
    ax.spines[["top", "right"]].set_visible(False)
    canvas.savefig(path, metadata={"Software": None})


def fill(path: Path, marker: str, text: str) -> None:
    between = rf"(?s)(?<=<!-- {marker} -->\n).*(?=<!-- /{marker} -->)"
    path.write_text(re.sub(between, lambda _: text, path.read_text("utf-8")), "utf-8")


def write(findings_elsewhere: Container[str]) -> None:
    machines = sorted({saved(suite)["machine"] for suite in SUITES})
    measured = f"Measured on: {'; '.join(machines)}.\n\n" + "".join(
        section(suite, suite not in findings_elsewhere) for suite in SUITES
    )
    fill(ROOT / "docs/performance.md", "results", measured)
    draw_chart(ROOT / "docs/figures/speed.png")
    rows = [
        (name, peer, span(map(times, (min(values), max(values)))))
        for (name, peer), values in headline_ratios().items()
    ]
    fill(ROOT / "README.md", "speed", table("Fit | Beside | Speed-up", rows))
