"""One notebook, executed by papermill in a kernel of its own."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.engines import papermill_engines
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from fslib.workbook.catalog import Notebook

# Estimators spread their work over LOKY_MAX_CPU_COUNT cores. Threads inside BLAS would
# oversubscribe those, and would make the last digits depend on the number of cores.
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
_running: set["_Kernel"] = set()


class _Kernel(AsyncKernelManager):
    """This interpreter, whatever kernels are installed, on sockets that only the user can open."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
        self.sockets = TemporaryDirectory(prefix="fslib-")
        self.connection_file = os.path.join(self.sockets.name, "kernel.json")
        if os.name == "posix":
            self.transport, self.ip = "ipc", os.path.join(self.sockets.name, "socket")
        _running.add(self)

    async def interrupt_kernel(self) -> None:  # type: ignore[override]
        """Called before every shutdown, where it would only make the kernel complain."""

    def cleanup_connection_file(self) -> None:
        _running.discard(self)
        self.sockets.cleanup()


def stop_kernels() -> None:
    """End every kernel of this process; the runs in them fail."""
    for kernel in list(_running):
        if process := getattr(kernel.provisioner, "process", None):
            process.kill()


def execute(
    notebook: Notebook,
    parameters: Mapping[str, Any],
    *,
    cores: int,
    narrate: bool = False,
    folder: Path | None = None,
) -> NotebookNode:
    """The notebook, executed in memory up to the first cell that fails.

    ``narrate`` prints each section's heading as it starts, and passes progress bars on.
    ``folder`` replaces the working folder, and holds the downloaded data as well.
    """
    document = load_notebook_node(nbformat.reads(json.dumps(notebook.document), 4))
    if parameters:
        document = parameterize_notebook(document, dict(parameters), kernel_name="python3")
    environment = os.environ | _ONE_THREAD | {"LOKY_MAX_CPU_COUNT": str(cores)}
    environment["FSLIB_PROGRESS"] = os.environ.get("FSLIB_PROGRESS", "1") if narrate else "0"
    if folder:
        environment |= {"FSLIB_DATA": str(folder), "FSLIB_OFFLINE": "1"}

    class Kernel(_Kernel):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options, env=environment, cwd=folder)

    try:
        papermill_engines.execute_notebook_with_engine(
            None,
            nb=document,
            kernel_name="python3",
            progress_bar=False,
            kernel_manager_class=Kernel,
            stderr_file=sys.stderr if narrate else None,
            on_cell_start=_announce if narrate else None,
            start_timeout=300,
            shutdown_kernel="immediate",
        )
    except DeadKernelError:
        cause = "the kernel was stopped, perhaps for lack of memory"
        error = nbformat.v4.new_output("error", ename="DeadKernelError", evalue=cause, traceback=[])
        started = [cell for cell in document.cells if cell.metadata.papermill.start_time]
        started[-1].setdefault("outputs", []).append(error)
    return _without_traces_of_the_run(document)


def failure(document: NotebookNode) -> tuple[str, str] | None:
    """The kind and the message of the error that stopped an executed notebook, if any."""
    for cell in document.cells:
        for output in cell.get("outputs", ()):
            if output.output_type == "error":
                return output.ename, output.evalue
    return None


def _announce(cell: NotebookNode, cell_index: int) -> None:
    if cell.cell_type == "markdown" and cell.source.startswith("#"):
        print(cell.source.splitlines()[0].lstrip("# "), file=sys.stderr, flush=True)


def _without_traces_of_the_run(document: NotebookNode) -> NotebookNode:
    """Drop times, random ids, versions and progress bars, so that equal runs give equal files."""
    document.metadata.pop("papermill", None)
    document.metadata.language_info = {"name": "python"}
    for cell in document.cells:
        tags = cell.metadata.get("tags")
        cell.metadata = {"tags": tags} if tags else {}
        if tags == ["injected-parameters"]:
            cell.id = "injected-parameters"
        if cell.cell_type == "code":
            cell.outputs = [out for out in cell.outputs if "\r" not in out.get("text", "")]
    return document
