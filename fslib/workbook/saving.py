"""The report of a notebook that has been run, built from its file without running it again."""

import json
import os
import secrets
import time
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from IPython.display import display

from fslib.data import checksum
from fslib.workbook.catalog import Notebook, find, parameter_cell
from fslib.workbook.errors import Refusal
from fslib.workbook.folder import OutputFolder
from fslib.workbook.job import Job, fingerprints, published_files, result_files
from fslib.workbook.live import RUN_ALL, STAMP, in_a_command, parameters_digest
from fslib.workbook.results import PASSING, without_traces_of_the_run

_WAIT_SECONDS = 60  # for JupyterLab to save, or for the user to press Ctrl+S


def save(saved: Notebook, out: Path, option: str = "--out") -> Path:
    """Write the files that ``fslib run`` would, and return the path of the report."""
    import nbformat  # slow to import, and most notebooks are not saved

    document = nbformat.v4.to_notebook_json(saved.document)
    stamp = _stamp_of_one_whole_run(document)
    notebook = find(stamp["notebook"])
    data = fingerprints(published_files(notebook)) | stamp["data"]
    job = Job(notebook, {**stamp["parameters"], "save_to": ""}, data)
    files = result_files(job, without_traces_of_the_run(document), [saved.path, out])
    # The notebook keeps no absolute paths, so its inputs are known by their checksums.
    read = [path for path in out.glob("*.csv") if checksum(path) in data.values()]
    with OutputFolder(out, f"run {job.name}", option, [saved.path, *read]).claimed() as folder:
        folder.write(files)
    return out / "report.html"


def _stamp_of_one_whole_run(document: Any) -> dict[str, Any]:
    """What ``check_parameters`` noted. Refuses outputs that failed, are missing or are stale."""
    stamp: dict[str, Any] = {}
    signatures, below_the_save = set(), False
    for cell in document.cells:
        if cell.cell_type != "code" or not cell.source.strip():
            continue
        if "save_report(" in cell.source:  # it is still running, or an earlier save was refused
            cell.outputs = [output for output in cell.outputs if "ename" not in output]
            below_the_save = True
            continue
        start = f"Nothing was saved: the cell that begins {cell.source.strip().splitlines()[0]!r}"
        if any("ename" in output for output in cell.outputs):
            raise Refusal(f"{start} ended in an error. Mend it, then choose Run All Cells.")
        if not (cell.execution_count or below_the_save):
            raise Refusal(f"{start} has not been run. {RUN_ALL}")
        notes = ChainMap(*(output.get("metadata", {}) for output in cell.outputs))
        stamp = notes.get(STAMP, stamp)
        if stamp and cell.execution_count:
            signatures.add(notes.get(PASSING))  # a command signs none
        if len(signatures) > 1:
            raise Refusal(f"{start} ran with other parameters. {RUN_ALL}")
    if not stamp:
        raise Refusal(f"Nothing was saved: `check_parameters` has not been run. {RUN_ALL}")
    edited = parameter_cell(document)["source"]
    if edited and parameters_digest(edited) != stamp["cell"]:
        raise Refusal(f"Nothing was saved: a parameter changed after the results. {RUN_ALL}")
    return stamp


def save_report(namespace: Mapping[str, Any]) -> None:
    """If ``save_to`` names a folder, write this run into it: ``save_report(globals())``.

    A kernel sees neither Markdown cells nor the order on the screen, and does not know its
    notebook's present name. So this shows a random mark, has JupyterLab save, and takes the
    notebook whose file holds the mark.
    """
    if in_a_command() or not (folder := namespace["save_to"]):  # a command has its --out
        return
    mark = secrets.token_hex()
    passing = {"raw": True, "metadata": {PASSING: mark}}
    waiting = {"text/plain": "Saving. If this stays, press Ctrl+S."}
    line = display(waiting, display_id=True, **passing)
    text = ""
    try:
        if path := _saved_by_jupyterlab(mark):
            report = save(Notebook(path), Path(folder).expanduser(), "save_to")
            text = f"Saved {report.resolve()}, with its tables beside it."
        else:
            text = f'Save this notebook, then run: fslib save NOTEBOOK.ipynb --out "{folder}"'
    finally:
        line.update({"text/plain": text}, **passing)


def _saved_by_jupyterlab(mark: str) -> Path | None:
    if not (session := os.environ.get("JPY_SESSION_NAME")):
        return None
    if find_spec("ipylab"):
        from ipylab import JupyterFrontEnd

        # "docmanager:save" would save whichever tab is in front.
        JupyterFrontEnd().commands.execute("docmanager:save-all")
    deadline = time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < deadline:
        for path in Path(session).parent.glob("[!.]*.ipynb"):
            with suppress(OSError, ValueError):  # it is being written
                if mark in (text := path.read_text("utf-8")) and json.loads(text):
                    return path
        time.sleep(0.3)
    return None
