"""``fslib run`` and ``fslib reproduce``: from jobs to folders of results."""

import json
import sys
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from fslib.workbook.catalog import Notebook, find, notebooks
from fslib.workbook.errors import Refusal, RunFailed
from fslib.workbook.folder import OutputFolder
from fslib.workbook.job import RESULTS, Job, Outcome, perform, plan, result_files
from fslib.workbook.pool import available_cores, side_by_side
from fslib.workbook.results import SCOREBOARD

# Each notebook needs under 1 GB, and `reproduce` promises to stay within two.
_STUDIES_AT_ONCE = 2
# In this order no core waits at the end for a long study. One that is not listed starts first.
_LONGEST_FIRST = ("pca_lap", "robust_nca", "random_frog", "orelm", "smoothers", "basis_expansion")


def run(notebook: Notebook, given: Mapping[str, Any], out: Path) -> Path:
    """Run one notebook, and return the path of its report."""
    job = plan(notebook, given)
    with run_folder(out, job).claimed() as folder:
        work = partial(perform, cores=available_cores(), narrate=True)
        ((_, outcome),) = side_by_side(work, [job], 1)
        if error := store(outcome, folder):
            raise RunFailed(error) if outcome.files else Refusal(error)
    return out / "report.html"


def reproduce(out: Path) -> Path:
    """Run every study, and return the path of the scoreboard."""
    with OutputFolder(out, "reproduce").claimed() as top:
        jobs = [plan(each, {}, SCOREBOARD) for each in notebooks() if each.is_study]
        rank = {name: k for k, name in enumerate(_LONGEST_FIRST)}
        jobs.sort(key=lambda job: rank.get(job.name, -1))
        folders = [run_folder(out / job.name, job) for job in jobs]
        overview = plan(find("overview"), {}, SCOREBOARD)
        front = run_folder(out / overview.name, overview)
        for folder in [front, *folders]:
            folder.check(RESULTS, "report.html")
        at_once = min(_STUDIES_AT_ONCE, available_cores())
        print(f"Running {len(jobs)} studies, {at_once} at a time.", file=sys.stderr)
        work = partial(perform, cores=available_cores() // at_once)
        errors = store_all(side_by_side(work, jobs, at_once), folders)

        from nbformat import read

        from fslib.workbook.pages import scoreboard

        # The overview is a page of text that claims nothing, so it needs no kernel.
        front.write(result_files(overview, read(overview.notebook.path, 4)))
        rows = [
            (job.notebook, {} if error else read_results(folder), error)
            for job, folder, error in zip(jobs, folders, errors, strict=True)
        ]
        rows.sort(key=lambda row: row[0].path)
        top.write({"index.html": scoreboard(rows).encode()})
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


def store_all(
    outcomes: Generator[tuple[int, Outcome], None, None], folders: Sequence[OutputFolder]
) -> list[str]:
    """Save each outcome as it arrives, with a line of progress. Returns each folder's error."""
    errors = [""] * len(folders)
    with closing(outcomes):
        for count, (position, outcome) in enumerate(outcomes, 1):
            errors[position] = error = store(outcome, folders[position])
            state = f"failed. {error}" if error else "done"
            print(
                f"[{count}/{len(folders)}] {folders[position].path.name}: {state}", file=sys.stderr
            )
    return errors
