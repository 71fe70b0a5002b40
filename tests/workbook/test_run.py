import inspect
import io
import json
import os
import subprocess
import sys
import tempfile
import threading
import time

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from fslib.display import render
from fslib.workbook import cli, runs
from fslib.workbook.catalog import Notebook, notebooks
from fslib.workbook.privacy import make_shareable
from fslib.workbook.runs import side_by_side


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_run_writes_its_files_and_keeps_text_as_text(fslib, toy, tmp_path, monkeypatch):
    label = "<script>alert('é')</script> \"\\n {x} $y$"
    out = tmp_path / "résultat {x} 1"
    assert fslib("run", toy, "seed=3", f"label={label}", "--out", out).returncode == 0
    files = snapshot(out)
    assert set(files) == {"toy.ipynb", "report.html", "crop.csv", "results.json"}
    results = json.loads(files["results.json"])
    assert results["format"] == 2
    assert results["parameters"]["crop"] == "corn"
    assert results["metrics"] == {"square": 9, "label": label}
    assert results["claims"][0]["verdict"] == "reproduced"
    report = files["report.html"].decode()
    assert "<script" not in report
    assert "<msup>" in report

    (deep := tmp_path / ("d" * 88)).mkdir()  # too deep for the path of a socket
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    fslib("run", toy, "seed=3", f"label={label}", "--out", tmp_path / "again")
    assert snapshot(tmp_path / "again") == files


def test_a_failing_cell_spares_the_notebook_and_the_earlier_result(fslib, toy, tmp_path):
    source = toy.read_bytes()
    fslib("run", toy)
    before = snapshot(tmp_path / "result")
    failed = fslib("run", toy, "fail=true")
    assert failed.returncode == 1
    assert "ZeroDivisionError: no harvest" in failed.stderr
    assert "result/toy.partial.ipynb" in failed.stderr
    assert "Traceback" not in failed.stderr
    after = snapshot(tmp_path / "result")
    assert b"no harvest" in after.pop("toy.partial.ipynb")
    assert (after, toy.read_bytes()) == (before, source)


def test_a_kernel_that_dies_is_a_failure(fslib, write_notebook, tmp_path):
    failed = fslib("run", write_notebook("dies.ipynb", "", "import os; os._exit(1)"))
    assert failed.returncode == 1
    assert "kernel was stopped" in failed.stderr
    assert not (tmp_path / "result/results.json").exists()


def test_a_misspelt_parameter_is_refused_in_one_line(fslib, tmp_path):
    refused = fslib("run", "robust_nca", "sead=1")
    assert refused.returncode == 2
    assert refused.stderr == "fslib: robust_nca has no parameter 'sead'. Did you mean 'seed'?\n"
    assert not (tmp_path / "result").exists()


def test_list_names_every_notebook_without_importing_the_heavy_libraries():
    listing = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "fslib", "list"], capture_output=True, text=True
    )
    assert all(f"{notebook.name}: " in listing.stdout for notebook in notebooks())
    assert "typer" in listing.stderr
    assert "numpy" not in listing.stderr
    assert "papermill" not in listing.stderr


def test_nbval_fails_when_a_stored_number_changes(tmp_path):
    table = "import pandas as pd\nfrom fslib.display import show\n"
    table += "show(pd.DataFrame({'deviance': [458.0879]}), 'fit', 2)"
    cells = []
    for stored in (458.09, 458.10):
        html, text = render(pd.DataFrame({"deviance": [stored]}), 2)
        output = new_output("display_data", {"text/html": html, "text/plain": text})
        cells.append(new_code_cell(table, outputs=[output], execution_count=len(cells) + 1))
    nbformat.write(new_notebook(cells=cells), tmp_path / "table.ipynb")
    nbval = [sys.executable, "-m", "pytest", "-v", "-p", "nbval.plugin", "--nbval"]
    checked = subprocess.run(
        [*nbval, "--nbval-current-env"],
        cwd=tmp_path,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert "Cell 0 PASSED" in checked.stdout and "Cell 1 FAILED" in checked.stdout


def test_no_wait_for_a_run_is_without_a_timeout(monkeypatch):
    """On Windows such a wait does not hear Ctrl-C."""
    timeouts, wait = [], threading.Event.wait

    def noted(event, timeout=None):
        if inspect.stack()[1].filename.endswith("_base.py"):
            timeouts.append(timeout)
        return wait(event, timeout)

    monkeypatch.setattr(threading.Event, "wait", noted)
    assert list(side_by_side(lambda seconds, _: time.sleep(seconds), [0.6], 1)) == [(0, None)]
    assert timeouts and None not in timeouts


def test_a_failed_run_leaves_no_absolute_path(fslib, write_notebook, tmp_path):
    (table := tmp_path / "my data/t.csv").parent.mkdir()
    table.write_text("a")
    cell = "import json, os\nprint(os.getcwd())\ntry: json.loads('')\nfinally: open(data + 'x')"
    path = write_notebook("reads.ipynb", 'data: str = ""  # a table (file)', cell)
    assert fslib("sweep", path, f"data={table}").returncode == 1
    files = [file for file in (tmp_path / "sweep").rglob("*.*") if file.is_file()]
    text = "".join(file.read_text("utf-8") for file in files)
    assert "t.csvx" in text and "decoder.py" in text
    assert not [
        part for part in (str(tmp_path), "my data", sys.base_prefix + os.sep) if part in text
    ]


@pytest.mark.parametrize(
    "text", ["cost /usr/ unit", "<td>/usr/bin</td>", "a/b/c", "http://x/tmp/a"]
)
def test_text_that_only_looks_like_a_folder_stays(text, tmp_path):
    cell = new_code_cell(outputs=[new_output("display_data", {"text/html": text})])
    make_shareable(new_notebook(cells=[cell]), [tmp_path.parents[-2] / "t.csv"])
    assert cell.outputs[0].data["text/html"] == text


@pytest.mark.usefixtures("no_kernel")
def test_a_run_does_not_replace_its_input(fslib, write_notebook, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    cell = 'display({}, raw=True, metadata={"fslib": {"tables": {"made": "a"}}})'
    path = write_notebook("reads.ipynb", 'data: str = ""  # a table (file)', cell)
    assert fslib("run", path, "--out=~/out").returncode == 0
    before = snapshot(tmp_path / "home/out")
    for words in ([path, "data=~/out/made.csv"], ["home/out/reads.ipynb"]):
        assert "is an input" in fslib("run", *words, "--out=~/out").stderr
    assert snapshot(tmp_path / "home/out") == before


def test_a_letter_that_the_output_lacks_stops_no_command(fslib, write_notebook, monkeypatch):
    path = write_notebook("town.ipynb", 'town: str = "Łódź"  # a name')
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert fslib("list", path).returncode == 0
    pipe.seek(0)
    assert r"town=\u0141ód\u017a" in pipe.read()


def test_a_handout_has_empty_cells_and_no_answers(fslib, write_notebook, tmp_path, monkeypatch):
    path = write_notebook("lesson.ipynb", "", "# Your attempt", "secret = 42", "after = 1")
    lesson = nbformat.read(path, 4)
    lesson.cells[2].metadata.tags, lesson.cells[3].metadata.tags = ["attempt"], ["answer"]
    lesson.cells[3].outputs = [new_output("stream", text="secret")]
    nbformat.write(lesson, path)
    monkeypatch.setattr(cli, "FOLDER", tmp_path)
    monkeypatch.setattr(cli, "notebooks", lambda: [Notebook(path)])
    assert fslib("copy", "class", "--handout").returncode == 0
    nbformat.validate(handout := nbformat.read(tmp_path / "class/lesson.ipynb", 4))
    assert [cell.source for cell in handout.cells[2:]] == ["", "after = 1"]
    assert "secret" not in nbformat.writes(handout)
    assert "nothing was copied" in fslib("copy", "class").stderr


@pytest.mark.usefixtures("no_kernel")
def test_reproduce_runs_the_studies_and_goes_on_after_a_failure(
    fslib, write_notebook, tmp_path, monkeypatch
):
    studies = [write_notebook(f"{name}.ipynb", "", code) for name, code in [("a", "1"), ("b", "b")]]
    monkeypatch.setattr(runs, "notebooks", lambda: list(map(Notebook, studies)))
    done = fslib("reproduce")
    assert done.returncode == 1
    assert "Running 2 studies" in done.stderr and "fslib: b failed" in done.stderr
    pages = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.html")}
    assert pages == {"report/index.html", "report/overview/report.html", "report/a/report.html"}
