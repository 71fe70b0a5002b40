"""``fslib run`` and ``fslib reproduce``: from jobs to folders of results."""

import json
import sys
import threading
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from joblib import cpu_count  # the cores that this process may use, within any container's quota

from fslib import workbook
from fslib.workbook.catalog import Notebook, find, notebooks
from fslib.workbook.errors import Refusal, RunFailed
from fslib.workbook.folder import OutputFolder
from fslib.workbook.job import RESULTS, Job, Outcome, perform, plan, result_files
from fslib.workbook.results import SCOREBOARD

# It gets an item, and a function that says whether its result is no longer wanted.
Work = Callable[[Any, Callable[[], bool]], Any]

# Each notebook needs under 1 GB, and `reproduce` promises to stay within two.
_STUDIES_AT_ONCE = 2
# In this order no core waits at the end for a long study. One that is not listed starts first.
_LONGEST_FIRST = ("pca_lap", "robust_nca", "random_frog", "orelm", "smoothers", "basis_expansion")


def run(notebook: Notebook, given: Mapping[str, Any], out: Path) -> Path:
    """Run one notebook, and return the path of its report."""
    job = plan(notebook, given)
    with run_folder(out, job).claimed() as folder:
        work = partial(perform, cores=cpu_count(), narrate=True)
        ((_, outcome),) = side_by_side(work, [job], 1)
        if error := store(outcome, folder):
            raise RunFailed(error) if outcome.files else Refusal(error)
    return out / "report.html"


def reproduce(out: Path) -> Path:
    """Run every study, and return the path of the scoreboard."""
    import nbformat  # slow to import, which a refused run should not wait for

    with OutputFolder(out, "reproduce").claimed() as top:
        jobs = [plan(each, {}, SCOREBOARD) for each in notebooks() if each.is_study]
        rank = {name: k for k, name in enumerate(_LONGEST_FIRST)}
        jobs.sort(key=lambda job: rank.get(job.name, -1))
        folders = [run_folder(out / job.name, job) for job in jobs]
        overview = plan(find("overview"), {}, SCOREBOARD)
        front = run_folder(out / overview.name, overview)
        front.check(RESULTS, "report.html")
        at_once = min(_STUDIES_AT_ONCE, cpu_count())
        print(f"Running {len(jobs)} studies, {at_once} at a time.", file=sys.stderr)
        work = partial(perform, cores=cpu_count() // at_once)
        errors = run_all(work, jobs, folders, at_once)
        # The overview is a page of text that claims nothing, so it needs no kernel.
        front.write(result_files(overview, nbformat.read(overview.notebook.path, 4)))
        rows = [
            (job.notebook, {} if error else read_results(folder), error)
            for job, folder, error in zip(jobs, folders, errors, strict=True)
        ]
        rows.sort(key=lambda row: row[0].path)
        top.write({"index.html": workbook.pages.scoreboard(rows).encode()})
    if failed := [job.name for job, error in zip(jobs, errors, strict=True) if error]:
        raise RunFailed(f"{', '.join(failed)} failed. The rest is in {out / 'index.html'}")
    return out / "index.html"


def run_folder(path: Path, job: Job) -> OutputFolder:
    return OutputFolder(path, f"run {job.name}", inputs=job.inputs)


def read_results(folder: OutputFolder) -> dict[str, Any]:
    return json.loads((folder.path / RESULTS).read_bytes())


def store(outcome: Outcome, folder: OutputFolder) -> str:
    """Save an outcome and return its error, if any. A failure leaves earlier results alone."""
    if outcome.files:
        folder.write(outcome.files, keep_others=bool(outcome.error))
    if outcome.error and outcome.files:
        return f"{outcome.error}\nThe partial notebook is {folder.path / next(iter(outcome.files))}"
    return outcome.error


def run_all(work: Work, jobs: list[Job], folders: list[OutputFolder], at_once: int) -> list[str]:
    """Save each outcome as it arrives, with a line of progress. Returns each job's error."""
    for folder in folders:
        folder.check(RESULTS, "report.html")
    errors = [""] * len(jobs)
    with closing(side_by_side(work, jobs, at_once)) as outcomes:
        for count, (k, outcome) in enumerate(outcomes, 1):
            errors[k] = error = store(outcome, folders[k])
            state = f"failed. {error}" if error else "done"
            print(f"[{count}/{len(jobs)}] {folders[k].path.name}: {state}", file=sys.stderr)
    return errors


def side_by_side(work: Work, items: list[Any], at_once: int) -> Generator[Any, None, None]:
    """Each item's position and result, as they finish. Kernels do the work, so threads suffice."""
    pool, abandoned = ThreadPoolExecutor(at_once), threading.Event()
    try:
        waiting = {pool.submit(work, item, abandoned.is_set): k for k, item in enumerate(items)}
        while waiting:
            # On Windows, a wait without a timeout does not hear Ctrl-C.
            for future in wait(waiting, 0.25, FIRST_COMPLETED).done:
                yield waiting.pop(future), future.result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
