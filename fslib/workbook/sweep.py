"""``fslib sweep``: a grid of runs, of which the finished ones are never redone."""

import os
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from fslib.workbook.catalog import Notebook
from fslib.workbook.errors import RunFailed
from fslib.workbook.folder import OutputFolder
from fslib.workbook.grid import folder_name
from fslib.workbook.job import RESULTS, Job, input_files, perform, plan
from fslib.workbook.pool import available_cores, side_by_side
from fslib.workbook.privacy import without_folders
from fslib.workbook.results import SWEEP
from fslib.workbook.runs import read_results, run_folder, store_all

_OWN_VERSIONS = ("fslib", "fslib_source", "notebook_source")


def sweep(
    notebook: Notebook,
    grid: list[dict[str, Any]],
    out: Path,
    jobs: int | None,
    scheduler: str | None,
) -> Path:
    """Run what is not finished yet, and return the path of the page that sums it all up."""
    planned = [plan(notebook, given, SWEEP) for given in grid]
    folders = [run_folder(out / "runs" / folder_name(job.changed), job) for job in planned]
    with ExitStack() as stack:
        if scheduler:
            from fslib.workbook.cluster import connect, on_cluster

            client = stack.enter_context(connect(scheduler))
        inputs = list({path for job in planned for path in job.inputs})
        top = OutputFolder(out, f"sweep {notebook.name}", inputs=inputs)
        stack.enter_context(top.claimed())
        top.check("summary.csv", "index.html")
        pending = [k for k, job in enumerate(planned) if not _is_finished(job, folders[k])]
        for k in pending:
            folders[k].check(RESULTS, "report.html")
        print(
            f"{len(planned)} runs, {len(planned) - len(pending)} finished already.", file=sys.stderr
        )
        todo = [planned[k] for k in pending]
        if scheduler:
            outcomes = on_cluster(client, todo, jobs)
        else:
            outcomes = side_by_side(partial(perform, cores=1), todo, jobs or available_cores())
        errors = dict(zip(pending, store_all(outcomes, [folders[k] for k in pending]), strict=True))

        from fslib.workbook.summary import Row, summary_files

        names = _file_names(planned)
        rows = []
        for k, (job, folder) in enumerate(zip(planned, folders, strict=True)):
            error = _to_hand_on(errors[k], job, out) if errors.get(k) else ""
            results = {} if error else read_results(folder)
            rows.append(Row(job.parameters | names[k], folder.path.name, results, error))
        top.write(summary_files(notebook, rows))
    if failed := sum(map(bool, errors.values())):
        raise RunFailed(
            f"{failed} of {len(rows)} runs failed. The rest are in {out / 'index.html'}"
        )
    return out / "index.html"


def _to_hand_on(error: str, job: Job, out: Path) -> str:
    """An error as the sweep's files give it. The terminal has had it in full."""
    if job.parameters.get("exclude"):
        return "The run failed. The command prints why, as the reason may quote an excluded column."
    return without_folders([*job.inputs, out])(error)


def _file_names(jobs: list[Job]) -> list[dict[str, str]]:
    """Each job's input files, less the folder that all of that parameter's files are in."""
    inputs = [input_files(job.notebook, job.parameters) for job in jobs]
    shared = {
        name: os.path.commonpath([each[name].absolute().parent for each in inputs if name in each])
        for name in set().union(*inputs)
    }
    return [{k: os.path.relpath(path, shared[k]) for k, path in each.items()} for each in inputs]


def _is_finished(job: Job, folder: OutputFolder) -> bool:
    """Whether the folder holds a whole result of these parameters, data and code."""
    if not (folder.is_whole() and (folder.path / RESULTS).exists()):
        return False
    try:
        results = read_results(folder)
    except ValueError:
        return False
    same_code = all(results["versions"].get(key) == job.versions[key] for key in _OWN_VERSIONS)
    return same_code and (results["parameters"], results["data"]) == (job.shareable, job.data)
