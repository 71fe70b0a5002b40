"""One notebook, executed by papermill in a kernel of its own."""

import json
import logging
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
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
logging.getLogger("papermill").addHandler(logging.NullHandler())  # `failure` says it better


def execute(
    notebook: Notebook,
    abandoned: Callable[[], bool],
    *,
    parameters: Mapping[str, Any] | None = None,
    cores: int = 1,
    narrate: bool = False,
    folder: Path | None = None,
) -> NotebookNode:
    """The notebook, executed in memory until a cell fails or ``abandoned()`` turns true.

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

    def before_cell(cell: NotebookNode, cell_index: int) -> None:
        if abandoned():
            raise RuntimeError("the run was abandoned")
        if narrate and cell.cell_type == "markdown" and cell.source.startswith("#"):
            print(cell.source.splitlines()[0].lstrip("# "), file=sys.stderr, flush=True)

    with TemporaryDirectory(prefix="fslib-") as sockets:
        try:
            papermill_engines.execute_notebook_with_engine(
                None,
                nb=document,
                kernel_name="python3",
                progress_bar=False,
                kernel_manager_class=_manager(
                    Path(sockets), abandoned, env=environment, cwd=folder
                ),
                stderr_file=sys.stderr if narrate else None,
                on_cell_start=before_cell,
                start_timeout=300,
                shutdown_kernel="immediate",
            )
        except RuntimeError as error:
            cause = f"the kernel was stopped, perhaps for lack of memory ({error})"
            output = nbformat.v4.new_output(
                "error", ename="KernelError", evalue=cause, traceback=[]
            )
            code = [cell for cell in document.cells if cell.cell_type == "code"]
            started = [cell for cell in code if cell.metadata.papermill.start_time]
            (started or code[:1])[-1].outputs.append(output)
    return _without_traces_of_the_run(document)


def failure(document: NotebookNode) -> tuple[str, str] | None:
    """The kind and the message of the error that stopped an executed notebook, if any."""
    for cell in document.cells:
        for output in cell.get("outputs", ()):
            if output.output_type == "error":
                return output.ename, output.evalue
    return None


def _manager(sockets: Path, abandoned: Callable[[], bool], **launch: Any) -> type:
    class Manager(AsyncKernelManager):
        """This interpreter, whatever kernels are installed, on sockets only the user can open."""

        def __init__(self, **options: Any) -> None:
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
            self.connection_file = str(sockets / "kernel.json")
            if os.name == "posix":
                self.transport, self.ip = "ipc", str(sockets / "socket")

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options, **launch)

        async def is_alive(self) -> bool:  # type: ignore[override]
            """Asked every second while a cell runs."""
            if abandoned() and self.provisioner and self.has_kernel:
                await self.provisioner.kill()
                await self.provisioner.wait()
            return await super().is_alive()

        _async_is_alive = is_alive

        async def interrupt_kernel(self) -> None:  # type: ignore[override]
            """Called before every shutdown, where it would only make the kernel complain."""

    return Manager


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
