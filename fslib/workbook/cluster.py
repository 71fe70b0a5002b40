"""Runs on a dask.distributed cluster that shares no disk with this machine."""

import json
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fslib import workbook
from fslib.workbook.catalog import Notebook
from fslib.workbook.errors import Refusal
from fslib.workbook.job import Job, Outcome, input_files, outcome_of, published_files
from fslib.workbook.results import SWEEP

try:
    import distributed
except ImportError:
    raise Refusal('--scheduler needs the extra "cluster": pip install ".[cluster]"') from None

_CONNECT_SECONDS = 5
warnings.filterwarnings("ignore", "Sending large graph")  # see `send`


@contextmanager
def connected(address: str) -> Iterator[Callable[..., Outcome]]:
    """A stand-in for ``perform`` that has a worker do the job. Dask reruns that of a lost one."""
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        advice = "Start one with `dask scheduler`."
        raise Refusal(f"No Dask scheduler answers at {address} ({error}). {advice}") from None
    sending = threading.Lock()

    @cache
    def send(path: Path, content: str = "") -> distributed.Future:
        # As a task, not as scattered data: the scheduler can then supply it to a new worker.
        return client.submit(bytes, content.encode() or path.read_bytes(), pure=False)

    def perform(job: Job, abandoned: Callable[[], bool]) -> Outcome:
        # Only plain data travel: a Path from Windows does not unpickle on Linux.
        notebook, inputs = job.notebook.path, input_files(job.notebook, job.parameters)
        paths = {name: f"{name}/{path.name}" for name, path in inputs.items()}
        with sending:
            files = {paths[name]: send(path) for name, path in inputs.items()}
            files |= {name: send(path) for name, path in published_files(job.notebook).items()}
            files[notebook.name] = send(notebook, json.dumps(job.notebook.document))
        request = paths, job.versions["fslib_source"], job.parameters, job.data
        future = client.submit(_on_worker, notebook.name, files, *request, pure=False)
        while not (future.done() or abandoned()):
            time.sleep(0.1)
        if client.status != "running":
            raise ConnectionError("The scheduler is gone. The same command resumes the sweep.")
        try:
            return Outcome() if abandoned() else future.result()
        except Exception as error:  # whatever went wrong there costs this run only
            return Outcome(error=f"{type(error).__name__} on the cluster: {error}")

    with client:
        if not client.nthreads():
            print("Waiting for a worker. Start one with `dask worker ADDRESS`.", file=sys.stderr)
        yield perform


def _on_worker(notebook: str, files: dict[str, bytes], *request: Any) -> Outcome:
    """Write out the files, and run the notebook on those copies of its inputs."""
    paths, source, parameters, data = request
    worker, client = distributed.get_worker(), distributed.get_client()
    key = worker.get_current_task()

    def abandoned() -> bool:
        """The scheduler forgets a task when its sweep is interrupted or killed."""
        try:
            return key not in client.processing([worker.address]).get(worker.address, ())
        except OSError:
            return True

    with TemporaryDirectory(prefix="fslib-", dir=worker.local_directory) as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(content)
        job = Job(Notebook(Path(folder, notebook)), parameters, data, SWEEP)
        if job.versions["fslib_source"] != source:
            return Outcome(error=f"The worker {worker.name} has another version of fslib.")
        ran = workbook.kernel.execute(job.notebook, abandoned, job.changed | paths, folder=folder)
        return outcome_of(job, ran)
