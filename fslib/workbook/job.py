"""A checked request to run a notebook, and the files that come of it."""

import hashlib
import json
import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fslib import data, workbook
from fslib.workbook.catalog import PACKAGE, Notebook
from fslib.workbook.errors import Refusal
from fslib.workbook.parameters import declared, resolve
from fslib.workbook.privacy import make_shareable, shareable_path
from fslib.workbook.results import FORMAT, Home, failure, gather

RESULTS = "results.json"
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "numba", "papermill")


@dataclass(frozen=True)
class Job:
    """``data`` has the SHA-256 of each published file by name, and of each input by parameter."""

    notebook: Notebook
    parameters: dict[str, Any]
    data: dict[str, str]
    home: Home | None = None

    @property
    def name(self) -> str:
        return self.notebook.name

    @property
    def versions(self) -> dict[str, str]:
        return _installed_versions() | {"notebook_source": self.notebook.source_digest}

    @property
    def changed(self) -> dict[str, Any]:
        """The parameters that differ from their defaults."""
        defaults = resolve(self.notebook, {})
        return {key: value for key, value in self.parameters.items() if value != defaults.get(key)}

    @property
    def inputs(self) -> list[Path]:
        """The user's files that the run reads."""
        return [self.notebook.path, *input_files(self.notebook, self.parameters).values()]

    @property
    def shareable(self) -> dict[str, Any]:
        """The parameters as the run's files give them: with no absolute path."""
        files = input_files(self.notebook, self.parameters)
        return self.parameters | {name: shareable_path(self.parameters[name]) for name in files}


@dataclass(frozen=True)
class Outcome:
    """A finished run's files; or an error, with the partial notebook if one is worth keeping."""

    files: dict[str, bytes] = field(default_factory=dict)
    error: str = ""


def plan(notebook: Notebook, given: Mapping[str, Any], home: Home | None = None) -> Job:
    """Check the parameters, and fetch and fingerprint the data."""
    parameters = resolve(notebook, given)
    files = published_files(notebook) | input_files(notebook, parameters)
    return Job(notebook, parameters, fingerprints(files), home)


def fingerprints(files: Mapping[str, Path]) -> dict[str, str]:
    for name, path in files.items():
        if not path.is_file():
            raise Refusal(f"{name}={path}: there is no such file as {path.absolute()}.")
    return {name: _checksum(path) for name, path in files.items()}


def input_files(notebook: Notebook, parameters: Mapping[str, Any]) -> dict[str, Path]:
    names = [name for name, parameter in declared(notebook).items() if parameter.is_file]
    return {name: Path(parameters[name]).expanduser() for name in names if parameters.get(name)}


@cache  # a sweep plans many runs of one notebook
def published_files(notebook: Notebook) -> dict[str, Path]:
    present = [name for name in notebook.data_sets if not data.missing(name)]
    return {path.name: path for name in present for path in data.files_of(name)}


def perform(job: Job, abandoned: Callable[[], bool], **how: Any) -> Outcome:
    """Run a job on this machine, with the options of ``execute``."""
    outcome = outcome_of(job, workbook.kernel.execute(job.notebook, abandoned, job.changed, **how))
    inputs = input_files(job.notebook, job.parameters)
    if not outcome.error and any(_checksum(inputs[name]) != job.data[name] for name in inputs):
        return Outcome(error="An input file changed during the run.")
    return outcome


def outcome_of(job: Job, document: Any) -> Outcome:
    if stopped := failure(document):
        kind, message = stopped
        if kind in ("TableError", "Refusal"):  # the cause lies in the input, not in a cell
            return Outcome(error=message)
        make_shareable(document, job.inputs)
        return Outcome({f"{job.name}.partial.ipynb": _as_file(document)}, f"{kind}: {message}")
    return Outcome(result_files(job, document))


def result_files(job: Job, document: Any, other_paths: Sequence[Path] = ()) -> dict[str, bytes]:
    """The files of a finished run, by name. ``results.json`` comes last."""
    if job.notebook.is_for_users_data:
        make_shareable(document, [*job.inputs, *other_paths])
    found = gather(document)
    files = {f"{name}.csv": text.encode("utf-8-sig") for name, text in found.pop("tables").items()}
    files |= {name: text.encode() for name, text in found.pop("files", {}).items()}
    files["report.html"] = workbook.pages.report(job, document, list(files)).encode()
    files[f"{job.name}.ipynb"] = _as_file(document)
    results = {"format": FORMAT, "notebook": job.name, "parameters": job.shareable}
    results |= {"data": job.data, "versions": job.versions} | found
    files[RESULTS] = json.dumps(results, indent=1, ensure_ascii=False).encode() + b"\n"
    return files


def _as_file(document: Any) -> bytes:
    import nbformat  # slow to import, and every notebook's kernel imports this module

    return nbformat.writes(document).encode() + b"\n"


@cache
def _installed_versions() -> dict[str, str]:
    """``fslib_source`` tells apart two installations from git that share a version number."""
    texts = (path.read_text("utf-8") for path in sorted(PACKAGE.rglob("*.py"), key=Path.as_posix))
    source = hashlib.sha256("".join(texts).encode()).hexdigest()[:16]
    own = {"fslib": version("fslib-workbook"), "fslib_source": source}
    return own | {"python": platform.python_version()} | {key: version(key) for key in _LIBRARIES}


def _checksum(path: Path) -> str:
    status = path.stat()
    return _checksum_of_version(path.resolve(), status.st_size, status.st_mtime_ns)


@cache
def _checksum_of_version(path: Path, size: int, modified: int) -> str:
    """A sweep plans many runs on the same files."""
    return data.checksum(path)
