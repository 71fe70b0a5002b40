import contextlib
import json
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from fslib.workbook import cli, kernel

PARAMETERS = """\
seed: int = 1  # of the draws [0, inf]
crop: str = "corn"  # what is grown {corn, wheat}
label: str = "plain"  # any text
levels: list[float] = [0.1, 0.2]  # shares [0, 1]
fail: bool = False  # stop with an error
gate: str = ""  # from seed 3 on, note the process here and wait while this folder has a file `shut`
"""

BODY = """\
import os, pathlib, time
if gate and seed >= 3:
    pathlib.Path(gate, f"{seed}-{os.getpid()}.pid").touch()
    while pathlib.Path(gate, "shut").exists():
        time.sleep(0.05)
if fail or label == "fail":
    raise ZeroDivisionError("no harvest")
claim = dict(id="odd", statement=label, published="odd", rule="odd", measured=str(seed))
claim["verdict"] = "reproduced" if seed % 2 else "not reproduced"
results = dict(metrics=dict(square=seed**2, label=label), tables=dict(crop=crop), claims=[claim])
display({"text/plain": f"{seed**2}"}, raw=True, metadata={"fslib": results})
"""


@pytest.fixture
def write_notebook(tmp_path):
    def write(name, parameters, *code):
        cells = [new_markdown_cell("# A toy\n\nIts square is $x^2$.")]
        cells += [new_code_cell(parameters, metadata={"tags": ["parameters"]})]
        cells += [new_code_cell(source) for source in code]
        for number, cell in enumerate(cells):
            cell.id = f"cell-{number}"
        spec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": spec}), tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def toy(write_notebook):
    """A notebook that imports nothing heavy, so that it runs in a second."""
    return write_notebook("toy.ipynb", PARAMETERS, BODY)


@pytest.fixture
def no_kernel(monkeypatch):
    """Runs toy notebooks in this process, for tests of what is done with their outputs."""

    def execute(notebook, abandoned, parameters, **_):
        document, names = nbformat.reads(json.dumps(notebook.document), 4), {}

        def display(data, raw, metadata):
            cell.outputs.append(new_output("display_data", data, metadata=metadata))

        try:
            for cell in document.cells[1:]:
                exec(cell.source, names)
                names |= {**parameters, "display": display}
        except Exception as error:
            cell.outputs.append(new_output("error", ename=type(error).__name__, evalue=str(error)))
        return document

    monkeypatch.setattr(kernel, "execute", execute)


@pytest.fixture
def command():
    return lambda *words: [sys.executable, "-m", "fslib", *map(str, words)]


@pytest.fixture
def fslib(tmp_path, monkeypatch, capsys):
    """Runs the command in tmp_path. It does so in this process, to pay for its imports once."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["fslib", *map(str, words)])
        capsys.readouterr()
        with contextlib.chdir(tmp_path), pytest.raises(SystemExit) as stop:
            cli.main()
        return subprocess.CompletedProcess(words, stop.value.code, *capsys.readouterr())

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def wait_until():
    def wait(condition):
        for _ in range(2400):
            if result := condition():
                return result
            time.sleep(0.05)
        pytest.fail("Waited in vain.")

    return wait


class Gate:
    """Holds the toy's runs from seed 3 on, and knows the kernels that have come to it."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "shut").touch()

    def open(self):
        (self.folder / "shut").unlink(missing_ok=True)

    def kernels(self):
        return [int(path.stem.partition("-")[2]) for path in sorted(self.folder.glob("*.pid"))]

    def is_deserted(self):
        for pid in self.kernels():
            with contextlib.suppress(psutil.NoSuchProcess):
                if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    return False
        return True


@pytest.fixture
def gate(tmp_path):
    gate = Gate(tmp_path / "gate")
    yield gate
    gate.open()
