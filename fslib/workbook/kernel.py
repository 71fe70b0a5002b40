"""One notebook, executed by papermill in a kernel of its own."""

import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import NotebookExecutionManager
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from fslib.workbook.catalog import Notebook
from fslib.workbook.results import without_traces_of_the_run

# Estimators spread their work over LOKY_MAX_CPU_COUNT cores. Threads inside BLAS would
# oversubscribe those, and would make the last digits depend on the number of cores.
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
logging.getLogger("papermill").addHandler(logging.NullHandler())  # `failure` says it better


def execute(
    notebook: Notebook,
    abandoned: Callable[[], bool],
    parameters: Mapping[str, Any] | None = None,
    cores: int = 1,
    narrate: bool = False,
    folder: str | None = None,
) -> nbformat.NotebookNode:
    """The notebook, executed in memory until a cell fails or ``abandoned()`` turns true.

    ``narrate`` prints each Markdown heading as it is reached, and passes progress bars on.
    ``folder`` replaces the working folder, and holds the downloaded data as well.
    """
    document = load_notebook_node(nbformat.reads(json.dumps(notebook.document), 4))
    if parameters:
        document = parameterize_notebook(document, dict(parameters), kernel_name="python3")
    environment = os.environ | dict.fromkeys(_THREADS, "1") | {"FSLIB_COMMAND": "1"}
    environment["LOKY_MAX_CPU_COUNT"] = str(cores)
    environment["FSLIB_PROGRESS"] = os.environ.get("FSLIB_PROGRESS", "1") if narrate else "0"
    if folder:
        environment |= {"FSLIB_DATA": folder, "FSLIB_OFFLINE": "1"}

    def before_cell(cell: Any, cell_index: int) -> None:
        if abandoned():
            raise RuntimeError("the run was abandoned")
        if narrate and cell.cell_type == "markdown" and cell.source.startswith("#"):
            print(cell.source.splitlines()[0].lstrip("# "), file=sys.stderr, flush=True)

    with _kernel_manager(abandoned) as manager:
        run = NotebookExecutionManager(document, progress_bar=False)
        run.notebook_start()
        client = PapermillNotebookClient(
            run,
            manager,
            timeout=None,
            startup_timeout=300,
            shutdown_kernel="immediate",
            log_output=False,
            stderr_file=sys.stderr if narrate else None,
            on_cell_start=before_cell,
        )
        try:  # the kernel's own stderr only repeats its messages, or complains of its shutdown
            client.execute(env=environment, cwd=folder, stderr=subprocess.DEVNULL, cleanup_kc=True)
        except RuntimeError as error:
            cause = f"the kernel was stopped, perhaps for lack of memory ({error})"
            output = nbformat.v4.new_output("error", ename="KernelError", evalue=cause)
            code = [cell for cell in document.cells if cell.cell_type == "code"]
            started = [cell for cell in code if cell.metadata.papermill.start_time]
            (started or code[:1])[-1].outputs.append(output)
    return without_traces_of_the_run(document)


@contextmanager
def _kernel_manager(abandoned: Callable[[], bool]) -> Iterator[AsyncKernelManager]:
    """For this interpreter, whatever kernels are installed, on sockets only the user can open."""
    done = threading.Event()

    def kill_if_abandoned() -> None:
        while not done.wait(0.5):
            if abandoned() and (process := getattr(manager.provisioner, "process", None)):
                process.kill()

    # The path of a socket may have about a hundred bytes.
    too_deep = os.name == "posix" and len(os.fsencode(gettempdir())) > 60
    with TemporaryDirectory(prefix="fslib-", dir="/tmp" if too_deep else None) as private:
        ipc = {"transport": "ipc", "ip": str(Path(private, "socket"))} if os.name == "posix" else {}
        manager = AsyncKernelManager(
            kernel_name="python3",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            connection_file=str(Path(private, "kernel.json")),
            **ipc,
        )
        threading.Thread(target=kill_if_abandoned, daemon=True).start()
        try:
            yield manager
        finally:
            done.set()
