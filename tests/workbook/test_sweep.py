import errno
import json
import os
import signal
import subprocess

import pandas as pd
import pytest

from fslib.workbook import job
from fslib.workbook.catalog import Notebook
from fslib.workbook.errors import Refusal
from fslib.workbook.parameters import combinations
from fslib.workbook.sweep import folder_name, sweep


def finished(out):
    return {path.parent.name: path.stat().st_mtime_ns for path in out.glob("runs/*/results.json")}


def test_the_grid(toy):
    def values(name, text):
        return [run[name] for run in combinations(Notebook(toy), {name: text})]

    assert values("seed", "1..3,7,2") == [1, 2, 3, 7]
    assert values("label", "a,'b,c',1..2") == ["a", "b,c", "1..2"]
    assert values("label", ",") == [","]
    assert values("levels", "0,1") == [[0, 1]]
    assert values("levels", "[0,1],[0.5]") == [[0, 1], [0.5]]
    assert len(combinations(Notebook(toy), {"seed": "1..20", "crop": "corn,wheat"})) == 40
    for text, message in [("3..1", "1..3"), ("1..99999999999", "limit"), ("1,x", "whole number")]:
        with pytest.raises(Refusal, match=message):
            values("seed", text)


def test_folder_names_are_safe_and_distinct():
    names = {folder_name({"label": text}) for text in ("../a", "..\\a", "a", "A", "é" * 300)}
    assert len({name.lower() for name in names}) == 5
    assert all(len(name) < 80 and not set(name) & set("/\\") and name[0] != "." for name in names)


def test_a_bad_value_anywhere_starts_nothing(fslib, toy, tmp_path):
    assert fslib("sweep", toy, "seed=1..3", "crop=corn,rye").returncode == 2
    assert not (tmp_path / "sweep").exists()


@pytest.mark.usefixtures("no_kernel")
def test_one_failure_spares_the_others_and_sets_the_exit_status(fslib, toy, tmp_path):
    done = fslib("sweep", toy, "seed=1..2", "label=fail,=<i>", "--jobs", "2")
    assert done.returncode == 1
    summary = pd.read_csv(tmp_path / "sweep/summary.csv")
    assert summary["status"].tolist() == ["failed", "done"] * 2
    assert summary["error"][0] == "ZeroDivisionError: no harvest"
    good = summary[summary["status"] == "done"][["seed", "label", "metric.square", "verdict.odd"]]
    assert good.to_numpy().tolist() == [
        [1, "'=<i>", 1, "reproduced"],
        [2, "'=<i>", 4, "not reproduced"],
    ]
    page = (tmp_path / "sweep/index.html").read_text("utf-8")
    assert all(text in page for text in ("1 reproduced", "1 not reproduced", ">2.5</td>"))
    assert "<i>" not in page


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=lambda stop: stop.name)
def test_a_stopped_sweep_leaves_no_kernel_and_resumes(
    fslib, command, toy, gate, wait_until, tmp_path, stop
):
    words = ["sweep", toy, "seed=3,2", f"gate={gate.folder}", "--jobs", "2"]  # 2 overtakes 3
    out = tmp_path / "sweep"
    # A shell's background jobs ignore Ctrl-C, and would pass that on.
    listening = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command(*words), cwd=tmp_path, preexec_fn=listening) as running:
        wait_until(lambda: gate.kernels() and len(finished(out)) == 1)
        running.send_signal(stop)
    assert running.returncode in (130, -signal.SIGKILL)
    wait_until(gate.is_deserted)
    before = finished(out)
    gate.open()
    assert "2 runs, 1 finished already" in fslib(*words).stderr
    assert before.items() < finished(out).items()
    assert pd.read_csv(out / "summary.csv")["metric.square"].tolist() == [9, 4]


@pytest.mark.usefixtures("no_kernel")
def test_a_sweep_resumes_after_a_full_disk(toy, tmp_path, monkeypatch):
    out, grid = tmp_path / "out", [{"seed": 1}, {"seed": 2}]

    def full_after_one_run(descriptor):
        if finished(out):
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full_after_one_run)
        sweep(Notebook(toy), grid, out, 1, None)
    before = finished(out)
    sweep(Notebook(toy), grid, out, 1, None)
    assert len(before) == 1
    assert before.items() < finished(out).items()


@pytest.mark.usefixtures("no_kernel")
def test_results_of_other_data_or_code_are_not_reused(write_notebook, tmp_path, monkeypatch):
    cell = 'display({}, raw=True, metadata={"fslib": {"metrics": {"text": open(data).read()}}})'
    path = write_notebook("reads.ipynb", 'data: str = ""  # a table (file)', cell)
    table, out = tmp_path / "table.txt", tmp_path / "out"

    def reran():
        before = finished(out)
        sweep(Notebook(path), [{"data": str(table)}], out, 1, None)
        return finished(out) != before

    table.write_text("one")
    assert reran()
    assert not reran()
    table.write_text("other")
    assert reran()
    (results,) = out.glob("runs/*/results.json")
    assert json.loads(results.read_bytes())["metrics"] == {"text": "other"}
    results.with_name("report.html").unlink()
    assert reran()
    newer = job._installed_versions() | {"fslib_source": "changed"}
    monkeypatch.setattr(job, "_installed_versions", lambda: newer)
    assert reran()


@pytest.mark.usefixtures("no_kernel")
def test_a_failed_sweep_quotes_no_excluded_value(fslib, write_notebook, tmp_path):
    cell = "class TableError(Exception): ...\nraise TableError('Ann' + 'a has two targets')"
    path = write_notebook("reads.ipynb", "exclude: list[str] = []  # columns", cell)
    assert "Anna has two" in fslib("sweep", path, "exclude=patient").stderr
    files = [file for file in (tmp_path / "sweep").rglob("*.*") if file.is_file()]
    assert files and not [file for file in files if b"Anna" in file.read_bytes()]
