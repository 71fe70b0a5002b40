"""Parameters in a running kernel: check them, and never let a result outlive them.

Cells can be run in any order, so a kernel may hold results of settings that are long gone. When a
parameter changes, those results are deleted, as a restart would delete them. A cell that needs one
then cannot mix settings, and Run All Cells always works, because it defines everything again.
"""

import ast
import hashlib
import inspect
import os
import re
import symtable
from collections.abc import Collection, Mapping, MutableMapping
from copy import copy
from difflib import get_close_matches
from functools import cache
from typing import Any

from IPython import get_ipython
from IPython.display import display

from fslib.workbook.catalog import Notebook, find
from fslib.workbook.errors import Refusal, suggestion
from fslib.workbook.job import fingerprints, input_files
from fslib.workbook.parameters import declared
from fslib.workbook.privacy import shareable_path
from fslib.workbook.results import PASSING

RUN_ALL = "Choose Run All Cells."
STAMP = "fslib_run"  # the key, in an output's metadata, of the settings that a notebook ran with


def check_parameters(name: str, namespace: MutableMapping[str, Any]) -> None:
    """Check and convert a running notebook's parameters: ``check_parameters(name, globals())``.

    Plain papermill passes ``false`` and ``[1,2]`` as text, and a column named 1100 as a number.
    The values go into an invisible output, from which ``fslib save`` reads them.
    """
    notebook, shell = find(name), get_ipython()
    parameters = declared(notebook)
    guard = _guard(shell) if shell and not in_a_command() else None
    ran = [cell for cell in namespace.get("In", ()) if _declares(cell, parameters)]
    try:
        if ran and (typo := _misspelling(ran[-1], parameters)):
            raise Refusal(typo)
        if absent := [key for key in parameters if key not in namespace]:
            raise Refusal(f"{absent[0]} is not set. Set it in the cell of parameters.")
        namespace.update({key: each.convert(namespace[key]) for key, each in parameters.items()})
        settings, data = _settings(notebook, namespace)
    except Refusal as refusal:
        if guard:
            guard.refuse(parameters, refusal)
        raise
    if guard:
        guard.parameters, guard.refusal = parameters, ""
        guard.note(settings | {f"The content of {key}": digest for key, digest in data.items()})
    if shell:
        settings |= {key: shareable_path(settings[key]) for key in data}
        stamp = {"notebook": name, "parameters": settings, "data": data}
        stamp["cell"] = parameters_digest(ran[-1]) if ran else ""
        display({}, raw=True, metadata={STAMP: stamp})


def in_a_command() -> bool:
    """Whether this kernel was started by ``fslib run`` or its like, which runs each cell once."""
    return "FSLIB_COMMAND" in os.environ


def parameters_digest(cell: str) -> str:
    """Changes with any edit to the cell of parameters that could change a result."""
    lines = [line for line in cell.splitlines() if not line.startswith("save_to")]
    return _digest("".join(lines))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _settings(
    notebook: Notebook, namespace: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, str]]:
    """The parameters that results depend on, and the checksum of each input file or DataFrame."""
    values = {key: namespace[key] for key in declared(notebook) if key != "save_to"}
    frames = {key: value for key, value in values.items() if hasattr(value, "columns")}
    data = fingerprints(input_files(notebook, values | dict.fromkeys(frames)))
    for key, frame in frames.items():
        from pandas.util import hash_pandas_object

        data[key] = hashlib.sha256(hash_pandas_object(frame).to_numpy().tobytes()).hexdigest()
        values[key] = "a DataFrame"
    return values, data


def _declares(cell: str, parameters: Collection[str]) -> bool:
    """Whether this is the cell of parameters. A kernel sees no tags, so its form must tell."""
    return 2 * len(re.findall(r"(?m)^\w+: [\w\[\]]+ =", cell)) > len(parameters)


def _misspelling(cell: str, parameters: Collection[str]) -> str:
    """What to say of a name that stands in the place of a parameter, or is nearly one."""
    names = re.findall(r"(?m)^(\w+)(?:: [\w\[\]]+)? *=", cell)
    absent = [name for name in parameters if name not in names]
    for name in names:
        is_used = re.search(rf"=[^#\n\"']*\b{name}\b", cell)  # as in: data = my_data
        is_suspect = absent or get_close_matches(name, parameters)
        if name not in parameters and is_suspect and not is_used:
            return f"There is no parameter {name!r}. {suggestion(name, absent or parameters)}"
    return ""


class _Guard:
    """Follows which of a kernel's names hold results, and deletes them when they go stale."""

    def __init__(self, shell: Any) -> None:
        self.shell, self.namespace = shell, shell.user_ns
        self.parameters: Collection[str] = ()
        self.settings: dict[str, Any] = {}
        self.results: set[str] = set()
        self.deleted: set[str] = set()
        self.changed, self.refusal = "A parameter", ""  # why they were deleted
        shell.events.register("post_run_cell", self._after_cell)
        shell.set_custom_exc((NameError,), self._explain)

    def note(self, settings: Mapping[str, Any]) -> None:
        """Delete the results if any of these settings is not the one that they came from."""
        for name, value in settings.items():
            if self.settings.get(name, value) != value:
                self.changed = name
                self._delete_results()
            self.settings[name] = copy(value)

    def refuse(self, parameters: Collection[str], refusal: Refusal) -> None:
        """Leave nothing to compute or show a result with: Run All may go on after an error."""
        ours = [name for name, value in self.namespace.items() if _is_from_fslib(value)]
        self.refusal = str(refusal)
        self._delete_results(*parameters, *ours)

    def _delete_results(self, *others: str) -> None:
        for name in {*self.results, *others}:
            self.namespace.pop(name, None)
            self.deleted.add(name)
        self.results.clear()

    def _after_cell(self, outcome: Any) -> None:
        if not outcome or outcome.error_before_exec:
            return
        # Outputs outlive their kernel, so each cell is signed with the settings that it ran under.
        display({}, raw=True, metadata={PASSING: _digest(repr(sorted(self.settings.items())))})

        cell = self.shell.transform_cell(outcome.info.raw_cell)
        if _declares(cell, self.parameters) and (typo := _misspelling(cell, self.parameters)):
            self.refusal = typo
            self._delete_results(*self.parameters)
        # Anything but a plain value is the user's own variable, as in df = pd.read_csv(...).
        now = {name: self.namespace.get(name) for name in self.settings}
        self.note({k: v for k, v in now.items() if isinstance(v, int | float | str | list)})

        nodes = ast.walk(ast.parse(cell))
        read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        if read.isdisjoint({"globals", *self.parameters, *self.results}):
            self.results -= _assigned(cell)
        else:  # a list or dict may have been filled without an assignment
            filled = {name for name in read if isinstance(self.namespace.get(name), list | dict)}
            self.results |= _assigned(cell) | filled
            self.results -= {*self.parameters, *self.shell.user_ns_hidden}  # such as In and Out

    def _explain(self, shell: Any, kind: type, error: NameError, trace: Any, **_: Any) -> None:
        if error.name in self.deleted:
            cause = self.refusal or f"{self.changed} has changed, so this cell would mix settings."
            shell.showtraceback((Refusal, Refusal(f"{cause} {RUN_ALL}"), None))
        else:
            shell.showtraceback((kind, error, trace))


_guard = cache(_Guard)  # one for a kernel


def _assigned(cell: str) -> set[str]:
    """The names that a cell defines, other than by importing them or inside its functions."""
    symbols = symtable.symtable(cell, "cell", "exec").get_symbols()
    return {symbol.get_name() for symbol in symbols if symbol.is_assigned()}


def _is_from_fslib(value: Any) -> bool:
    return getattr(inspect.getmodule(value), "__name__", "").partition(".")[0] == "fslib"
