"""What a notebook calls in its own kernel: check the parameters, and save what is on screen.

The notebook's file plays no part. It may be renamed, unsaved or out of date.
"""

import hashlib
import os
import sys
from collections.abc import Mapping, MutableMapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from fslib.workbook.catalog import Notebook, find
from fslib.workbook.errors import Refusal
from fslib.workbook.parameters import declared

_AGAIN = "Choose Run All Cells."


class _Run:
    """A live run: its cells, and the parameters under which each of them ran."""

    def __init__(self, shell: Any) -> None:
        from fslib.workbook.recorder import Recorder

        self.recorder = Recorder(shell, self._after_cell)
        self.notebook: Notebook | None = None
        self.parameters: dict[str, Any] = {}
        self.data: dict[str, str] = {}
        self.checking_cell = self.saving_cell = ""
        self.saved_to: Path | None = None
        self._ran_with: dict[str, Any] = {}

    def note(self, notebook: Notebook, parameters: dict[str, Any]) -> None:
        from fslib.workbook.job import fingerprints

        self.notebook, self.checking_cell = notebook, self.recorder.current
        self.parameters, self.data = _without_frames(parameters), _frame_digests(parameters)
        self.data |= fingerprints(
            notebook, {k: v for k, v in parameters.items() if k not in self.data}
        )

    def save(self, folder: Path) -> None:
        from IPython.display import display
        from nbformat.v4 import new_markdown_cell, new_notebook

        from fslib.workbook.folder import OutputFolder
        from fslib.workbook.job import Job, result_files
        from fslib.workbook.kernel import failure, without_traces_of_the_run

        assert self.notebook is not None
        keys = list(self.recorder.cells)
        later = keys[keys.index(self.checking_cell) :]
        now = (self.parameters, self.data)
        if any(self._ran_with.get(key) != now for key in later if key != self.recorder.current):
            raise Refusal(f"Nothing was saved: some cells ran with other parameters. {_AGAIN}")
        title = new_markdown_cell(f"# {self.notebook.title}")
        cells = [title, *deepcopy(list(self.recorder.cells.values()))]
        document = new_notebook(cells=cells, metadata=self.notebook.document["metadata"])
        if stopped := failure(document):
            raise Refusal(f"Nothing was saved: a cell ended in {stopped[0]}. Mend or delete it.")
        for cell in cells:
            if "\nsave_to: str" in cell.source:
                cell.metadata.tags = ["parameters"]
        job = Job(self.notebook, self.parameters, self.data)
        files = result_files(job, without_traces_of_the_run(document), [folder])
        with OutputFolder(folder, f"run {job.name}", "save_to").claimed() as claimed:
            claimed.write(files)
        self.saved_to = folder
        text = f"Saved {', '.join(sorted(files))} in {folder.resolve()}"
        display({"text/plain": text}, raw=True, metadata={"fslib_saved": True})

    def _after_cell(self, key: str) -> None:
        """Keep the saved report whole when cells that stand below the saving cell run."""
        self._ran_with[key] = (self.parameters, self.data)
        keys = list(self.recorder.cells)
        if not self.saved_to or key == self.saving_cell:
            return
        folder, self.saved_to = self.saved_to, None
        if self.saving_cell in keys[: keys.index(key)]:
            try:
                self.save(folder)
            except Refusal as refusal:
                self.saved_to = folder
                print(refusal, file=sys.stderr)


_run: _Run | None = None


def record_run() -> None:
    """Begin to record the cells that run, and their outputs, for `save_report`."""
    from IPython import get_ipython

    global _run
    if _run:
        _run.recorder.close()
    shell = get_ipython()
    _run = _Run(shell) if hasattr(shell, "kernel") and not _in_a_command() else None


def check_parameters(name: str, namespace: MutableMapping[str, Any]) -> None:
    """Check and convert a running notebook's parameters: ``check_parameters(name, globals())``.

    Plain papermill passes ``false`` and ``[1,2]`` as text, and a column named 1100 as a number.
    """
    notebook = find(name)
    namespace.update(values := _values(notebook, namespace))
    if _run:
        _run.note(notebook, values | {"save_to": ""})


def save_report(namespace: Mapping[str, Any]) -> None:
    """If ``save_to`` names a folder, write this run into it: ``save_report(globals())``."""
    if _in_a_command() or not namespace["save_to"]:  # a command writes to its --out only
        return
    if not (_run and _run.notebook and _run.checking_cell in _run.recorder.cells):
        raise Refusal(f"Nothing was saved: the cells above have not all run. {_AGAIN}")
    values = _values(_run.notebook, namespace)
    if _without_frames(values | {"save_to": ""}) != _run.parameters:
        raise Refusal(f"Nothing was saved: a parameter changed after the results. {_AGAIN}")
    _run.saving_cell = _run.recorder.current
    _run.save(Path(values["save_to"]).expanduser())


def _in_a_command() -> bool:
    return "FSLIB_COMMAND" in os.environ


def _values(notebook: Notebook, namespace: Mapping[str, Any]) -> dict[str, Any]:
    parameters = declared(notebook)
    if absent := [name for name in parameters if name not in namespace]:
        raise Refusal(f"{absent[0]} is not set. Check its spelling, and run the parameters' cell.")
    return {name: parameter.convert(namespace[name]) for name, parameter in parameters.items()}


def _without_frames(values: Mapping[str, Any]) -> dict[str, Any]:
    return {k: "a DataFrame" if hasattr(v, "columns") else v for k, v in values.items()}


def _frame_digests(values: Mapping[str, Any]) -> dict[str, str]:
    from pandas.util import hash_pandas_object

    return {
        name: hashlib.sha256(hash_pandas_object(value).to_numpy().tobytes()).hexdigest()
        for name, value in values.items()
        if hasattr(value, "columns")
    }
