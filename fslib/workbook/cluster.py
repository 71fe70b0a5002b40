"""Runs on a dask.distributed cluster that shares no disk with this machine."""

import json
import sys
import warnings
from collections.abc import Generator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fslib.workbook.catalog import Notebook
from fslib.workbook.errors import Refusal
from fslib.workbook.job import Job, Outcome, input_files, perform, published_files
from fslib.workbook.results import SWEEP

try:
    import distributed
except ImportError:
    raise Refusal('--scheduler needs the extra "cluster": pip install ".[cluster]"') from None

_CONNECT_SECONDS = 5
_RUNS_IN_FLIGHT = 256


def connect(address: str) -> distributed.Client:
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Refusal(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from None


def on_cluster(
    client: distributed.Client, jobs: Sequence[Job], at_once: int | None
) -> Generator[tuple[int, Outcome], None, None]:
    """Each job's position and outcome, as they finish. Dask reruns those of a lost worker."""
    if jobs and not client.nthreads():
        print("Waiting for a worker. Start one with `dask worker ADDRESS`.", file=sys.stderr)
    sent: dict[Path, distributed.Future] = {}
    positions: dict[distributed.Future, int] = {}

    def send(path: Path, content: bytes = b"") -> distributed.Future:
        # As a task, not as scattered data: the scheduler can then supply it to a new worker.
        if path not in sent:
            with warnings.catch_warnings(action="ignore"):  # "Sending large graph"
                sent[path] = client.submit(_as_is, content or path.read_bytes(), pure=False)
        return sent[path]

    def submit(position: int, job: Job) -> distributed.Future:
        inputs = input_files(job.notebook, job.parameters)
        paths = {name: f"{name}/{path.name}" for name, path in inputs.items()}
        files = {paths[name]: send(path) for name, path in inputs.items()}
        files |= {name: send(path) for name, path in published_files(job.notebook).items()}
        # Only plain data travel: a Path from Windows does not unpickle on Linux.
        notebook = job.notebook.path
        files[notebook.name] = send(notebook, json.dumps(job.notebook.document).encode())
        request = (job.parameters, job.data, job.versions["fslib_source"], paths)
        future = client.submit(_perform, notebook.name, files, *request, pure=False)
        positions[future] = position
        return future

    waiting = (submit(position, job) for position, job in enumerate(jobs))
    running = distributed.as_completed(
        list(islice(waiting, at_once or _RUNS_IN_FLIGHT)), loop=client.loop
    )
    for future in running:
        try:
            outcome = future.result()
        except Exception as error:  # whatever went wrong there costs this run only
            outcome = Outcome(error=f"{type(error).__name__} on the cluster: {error}")
        yield positions.pop(future), outcome
        if client.status != "running":
            raise ConnectionError("The scheduler is gone. The same command resumes the sweep.")
        running.update(list(islice(waiting, 1)))


def _as_is(content: Any) -> Any:
    return content


def _perform(
    notebook: str,
    files: dict[str, bytes],
    parameters: dict[str, Any],
    data: dict[str, str],
    source: str,
    paths: dict[str, str],
) -> Outcome:
    """On a worker."""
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
            return Outcome(
                error=f"The worker {worker.name} has another version of fslib installed."
            )
        return perform(job, abandoned, cores=1, shipped=(Path(folder), paths))
