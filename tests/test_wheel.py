"""The built wheel works away from the checkout, and writes nothing into its own folder."""

import json
import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from hatchling.builders.wheel import WheelBuilder

from fslib.data.files import BUNDLE
from fslib.workbook.catalog import notebooks

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with ZipFile(wheel) as archive:
        archive.extractall(folder)
    # A file in the place of each cache folder makes it unwritable, even for root.
    for package in (folder / "fslib").rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    return folder


@pytest.fixture
def installed(site, tmp_path):
    def run(*words):
        nowhere = str(site / "fslib/__pycache__/none")
        environment = os.environ | {"PYTHONPATH": str(site), "XDG_CACHE_HOME": nowhere}
        command = [sys.executable, *words]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    assert run("-c", "import fslib; print(fslib.__file__)").stdout.startswith(str(site))
    return run


def test_the_wheel_carries_the_data_and_the_notebooks(site):
    carried = {path.name for path in (site / "fslib").rglob("*")}
    assert {path.name for path in BUNDLE.iterdir()} <= carried
    assert {notebook.path.name for notebook in notebooks()} <= carried


def test_a_notebook_compiles_and_runs_with_nowhere_to_cache(installed, site, tmp_path):
    before = set(site.rglob("*"))
    done = installed("-m", "fslib", "run", "overview")
    assert done.returncode == 0, done.stderr
    assert "x4 x7 x13" in (tmp_path / "result/report.html").read_text("utf-8")
    assert json.loads((tmp_path / "result/results.json").read_bytes())["data"]
    assert set(site.rglob("*")) == before


def test_copy_never_overwrites_an_edited_notebook(installed, tmp_path):
    assert installed("-m", "fslib", "copy", "mine").returncode == 0
    assert len(list((tmp_path / "mine").rglob("*.ipynb"))) == len(notebooks())
    edited = tmp_path / "mine/your_data/select_features.ipynb"
    edited.write_text("edited")
    assert installed("-m", "fslib", "copy", "mine").returncode == 2
    assert edited.read_text() == "edited"
