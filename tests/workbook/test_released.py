"""Folders of ``results.json`` format 1, as the first release wrote them, stay usable."""

import json
import tarfile
from pathlib import Path

import pytest

from fslib.workbook.catalog import find
from fslib.workbook.folder import OutputFolder
from fslib.workbook.runs import read_results
from fslib.workbook.summary import Row, summary_files


@pytest.fixture(autouse=True)
def released(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "reference/format_1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")


def test_a_run_is_repeated_into_its_folder(fslib, tmp_path):
    (tmp_path / "run/notes.txt").write_text("mine")
    done = fslib("run", "additive_model", "data=t.csv", "target=y", "df=4", "--out", "run")
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "run/results.json").read_bytes())["format"] == 2
    assert (tmp_path / "run/notes.txt").read_text() == "mine"


def test_an_edited_file_is_still_protected(fslib, tmp_path):
    (tmp_path / "run/errors.csv").write_text("mine")
    refused = fslib("run", "additive_model", "data=t.csv", "target=y", "--out", "run")
    assert "errors.csv was changed" in refused.stderr
    assert (tmp_path / "run/errors.csv").read_text() == "mine"


def test_a_sweep_is_recognised_and_can_be_summed_up(tmp_path):
    (path,) = (tmp_path / "sweep/runs").iterdir()
    run = OutputFolder(path, "run robust_nca")
    run.check("results.json", "report.html")
    assert run.is_whole()
    results = read_results(run)
    files = summary_files(find("robust_nca"), [Row(results["parameters"], path.name, results, "")])
    with OutputFolder(tmp_path / "sweep", "sweep robust_nca").claimed() as top:
        top.write(files)
    assert results["format"] == 1
    assert all(
        f"verdict.{claim['id']}".encode() in files["summary.csv"] for claim in results["claims"]
    )
