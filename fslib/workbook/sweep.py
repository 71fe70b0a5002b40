"""``fslib sweep``: a grid of runs, of which the finished ones are never redone."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from fslib import workbook
from fslib.workbook.catalog import Notebook
from fslib.workbook.errors import RunFailed
from fslib.workbook.folder import OutputFolder
from fslib.workbook.job import Job, input_files, perform, plan
from fslib.workbook.privacy import without_folders
from fslib.workbook.results import SWEEP
from fslib.workbook.runs import cpu_count, read_results, run_all, run_folder

_RUNS_IN_FLIGHT = 256  # on a cluster
_OWN_VERSIONS = ("fslib", "fslib_source", "notebook_source")


def sweep(notebook: Notebook, grid: Any, out: Path, jobs: int | None, address: str | None) -> Path:
    """Run what is not finished yet, here or on the cluster at ``address``; return the summary."""
    planned = [plan(notebook, given, SWEEP) for given in grid]
    folders = [run_folder(out / "runs" / folder_name(job.changed), job) for job in planned]
    inputs = list({path for job in planned for path in job.inputs})
    top = OutputFolder(out, f"sweep {notebook.name}", inputs=inputs)
    workers = workbook.cluster.connected(address) if address else nullcontext(perform)
    with workers as work, top.claimed():
        top.check("summary.csv", "index.html")
        pending = [k for k, job in enumerate(planned) if not _is_finished(job, folders[k])]
        print(f"{len(grid)} runs, {len(grid) - len(pending)} finished already.", file=sys.stderr)
        at_once = jobs or (_RUNS_IN_FLIGHT if address else cpu_count())
        found = run_all(work, [planned[k] for k in pending], [folders[k] for k in pending], at_once)
        errors = {k: error for k, error in zip(pending, found, strict=True) if error}

        parameters, rows = list(_with_short_paths(planned)), []
        for k, (job, folder) in enumerate(zip(planned, folders, strict=True)):
            error = _to_hand_on(errors[k], job, out) if k in errors else ""
            results = {} if error else read_results(folder)
            rows.append(workbook.summary.Row(parameters[k], folder.path.name, results, error))
        top.write(workbook.summary.summary_files(notebook, rows))
    page = out / "index.html"
    if errors:
        raise RunFailed(f"{len(errors)} of {len(rows)} runs failed. The rest are in {page}")
    return page


def folder_name(changed: Mapping[str, Any]) -> str:
    """Readable, safe on any file system, and the same for this run in any grid."""
    words = (re.split(r"[/\\]", f"{name}={value}")[-1] for name, value in changed.items())
    readable = re.sub(r"[^\w=.-]+", "_", "_".join(words), flags=re.ASCII)[:60].strip("._")
    digest = hashlib.sha256(json.dumps(changed, sort_keys=True).encode()).hexdigest()[:10]
    return f"{readable or 'defaults'}-{digest}"


def _to_hand_on(error: str, job: Job, out: Path) -> str:
    """An error as the sweep's files give it. The terminal has had it in full."""
    if job.parameters.get("exclude"):
        return "The run failed. The command prints why, as the reason may quote an excluded column."
    return without_folders([*job.inputs, out])(error)


def _with_short_paths(jobs: list[Job]) -> Iterator[dict[str, Any]]:
    """Each job's parameters. Of a path, the folder that all its alternatives share is cut off."""
    inputs = [input_files(job.notebook, job.parameters) for job in jobs]
    shared = {
        name: os.path.commonpath([each[name].absolute().parent for each in inputs if name in each])
        for name in set().union(*inputs)
    }
    for job, files in zip(jobs, inputs, strict=True):
        yield job.parameters | {name: os.path.relpath(files[name], shared[name]) for name in files}


def _is_finished(job: Job, folder: OutputFolder) -> bool:
    """Whether the folder holds a whole result of these parameters, data and code."""
    try:
        results = read_results(folder)
    except (FileNotFoundError, ValueError):
        return False
    same_code = all(results["versions"].get(key) == job.versions[key] for key in _OWN_VERSIONS)
    same_request = (results["parameters"], results["data"]) == (job.shareable, job.data)
    return same_code and same_request and folder.is_whole()
