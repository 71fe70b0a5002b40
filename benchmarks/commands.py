"""What a user waits for: whole commands in new processes, on all cores."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.harness import Comparison, Finding
from benchmarks.tables import samples
from fslib.workbook.catalog import find

REPORTS = {
    "select_features": [(300, 12), (300, 2000), (20_000, 50)],
    "rank_unlabelled": [(300, 12), (300, 2000), (20_000, 50)],
    "select_wavelengths": [(60, 150), (300, 2000), (20_000, 200)],
    "robust_regression": [(300, 12), (300, 2000), (20_000, 50)],
    "additive_model": [(300, 12), (300, 2000), (20_000, 50)],
}


def wait_for(*words: object, **environment: str) -> tuple[float, float]:
    """The seconds that ``python words`` takes, and the peak megabytes of all its processes."""
    start, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(
        [sys.executable, *map(str, words)], env=os.environ | environment, **quiet
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(min(0.25, (time.perf_counter() - start) / 20))
    if process.returncode:
        raise RuntimeError(f"{words} failed.")
    return time.perf_counter() - start, peak / 1e6


def command(question: str, target: str, *words: object, **environment: str) -> Finding:
    seconds, peak = wait_for("-m", "fslib", *words, **environment)
    return Finding(question, f"{seconds:.3g} s, {peak:,.0f} MB", target)


def comparisons() -> Iterator[Comparison]:
    with TemporaryDirectory() as folder:
        path, out = find("overview").path, Path(folder, "out.ipynb")
        ours = min(
            wait_for("-m", "fslib", "run", path, "--out", Path(folder, "run"))[0] for _ in "12"
        )
        plain = wait_for("-m", "papermill", path, out, JUPYTER_PREFER_ENV_PATH="1")[0]
        plain += wait_for("-m", "nbconvert", "--to", "html", out)[0]
        yield Comparison("fslib run", "overview", "papermill, then nbconvert", ours, plain, 1, "")

        grid = ("-m", "fslib", "sweep", "additive_model", "seed=1..6")
        one, two = (wait_for(*grid, "--jobs", n, "--out", Path(folder, n))[0] for n in "12")
        same = len({Path(folder, n, "summary.csv").read_bytes() for n in "12"}) == 1
        answers = "identical" if same else "DIFFERENT"
        yield Comparison(
            "fslib sweep, two jobs", "6 runs of additive_model", "one job", two, one, 1.7, answers
        )


def findings() -> Iterator[Finding]:
    with TemporaryDirectory() as folder:
        yield command("`fslib --help`", "1 s", "--help")
        for name, shapes in REPORTS.items():
            waits = []
            for n, p in shapes:
                path = Path(folder, "table.csv")
                samples(n, p, p > n or name == "select_wavelengths").to_csv(path)
                target = "exclude=y" if name == "rank_unlabelled" else "target=y"
                words = ("run", name, f"data={path}", target, "--out", Path(folder, name))
                waits.append(f"{wait_for('-m', 'fslib', *words)[0]:.0f} s for {n:,} x {p:,}")
            yield Finding(f"`fslib run {name}`", "; ".join(waits), "10 s; 30 s; 30 s")
        for when in ("the first time, with compiling", "again"):
            words = ("reproduce", "--out", Path(folder, "all"))
            yield command(f"`fslib reproduce`, {when}", "180 s", *words, NUMBA_CACHE_DIR=folder)
