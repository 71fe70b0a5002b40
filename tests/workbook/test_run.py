import inspect
import json
import os
import subprocess
import sys
import threading
import time

import nbformat

from fslib.workbook.catalog import notebooks
from fslib.workbook.pool import side_by_side


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_run_writes_its_files_and_keeps_text_as_text(fslib, toy, tmp_path):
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
    assert fslib("run", write_notebook("lives.ipynb", "", "1"), "--out", "alive").returncode == 0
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


def test_nbval_fails_when_a_stored_number_changes(fslib, write_notebook, tmp_path):
    table = "import pandas as pd\nfrom fslib.display import show\n"
    table += "show(pd.DataFrame({'deviance': [458.0879]}), 'fit', 2)"
    fslib("run", write_notebook("table.ipynb", "", table))
    stored = tmp_path / "result/table.ipynb"
    changed = stored.with_name("changed.ipynb")
    assert "458.09" in nbformat.read(stored, 4).cells[-1].outputs[0].data["text/plain"]
    changed.write_text(stored.read_text().replace("458.09", "458.10"))
    nbval = [sys.executable, "-m", "pytest", "-v", "--nbval", "--nbval-current-env"]
    checked = subprocess.run(nbval, cwd=stored.parent, capture_output=True, text=True)
    assert "table::ipynb::Cell 1 PASSED" in checked.stdout.replace(".ipynb", "::ipynb")
    assert "changed::ipynb::Cell 1 FAILED" in checked.stdout.replace(".ipynb", "::ipynb")


def test_a_deep_temporary_folder_does_no_harm(fslib, toy, tmp_path):
    (deep := tmp_path / ("d" * 88)).mkdir()
    assert fslib("run", toy, env=os.environ | {"TMPDIR": str(deep)}).returncode == 0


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
