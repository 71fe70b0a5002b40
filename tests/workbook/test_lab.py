"""A report saved from JupyterLab, in a real browser."""

import json
import os
import secrets
import socket
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from fslib.workbook.catalog import find

FRAME = """\
import numpy as np, pandas as pd
data = pd.DataFrame(np.random.default_rng(0).normal(size=(41, 2)), columns=["dose", "noise"])
data = data.eval("gain = 3 * dose + 0.1 * noise ** 2")
target, save_to = "gain", "mine"
print("my own", len(data), "rows")"""


@pytest.fixture
def lab(browser, tmp_path, wait_until):
    """Opens a notebook of tmp_path in a page of its own."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex()
    options = [f"--port={port}", f"--IdentityProvider.token={token}", "--ip=127.0.0.1"]
    options += ["--no-browser", "--allow-root", "--LabApp.expose_app_in_browser=True"]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    own = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"], str(tmp_path / ".jupyter"))
    command = [sys.executable, "-m", "jupyterlab", *options]
    server = subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | own, stderr=subprocess.DEVNULL
    )

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def open_notebook(name):
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{port}/lab/tree/{name}?token={token}&reset")
        ready = "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus"
        page.wait_for_function(f"{ready} === 'idle'", timeout=120_000)
        return page

    wait_until(is_up)
    yield open_notebook
    server.terminate()
    server.wait()


def command(page, name):
    page.evaluate("name => jupyterapp.commands.execute(name).then(() => {}, () => {})", name)


def edit(page, index, old, new):
    page.evaluate(
        """([index, old, text]) => {
            const notebook = jupyterapp.shell.currentWidget.content;
            const cell = notebook.model.cells.get(index).sharedModel;
            cell.setSource(cell.getSource().replace(old, text));
            notebook.activeCellIndex = index;
        }""",
        [index, old, new],
    )


def outputs(page):
    cells = page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")
    return [output for cell in cells for output in cell.get("outputs", ())]


def errors(page):
    return [line for output in outputs(page) for line in output.get("traceback", ())]


def test_the_saved_report_is_the_run_on_screen(lab, tmp_path):
    notebook = nbformat.read(find("additive_model").path, 4)
    notebook.cells.insert(3, new_code_cell())
    notebook.cells.append(new_code_cell("print('an afterthought')"))
    nbformat.write(notebook, tmp_path / "renamed.ipynb")
    page, saved = lab("renamed.ipynb"), tmp_path / "mine"

    edit(page, 2, "seed: int = 0", "seed: int = 2/5")
    command(page, "notebook:run-all-cells")
    assert errors(page) == ["seed must be a whole number, not 0.4. Its default is 0."]
    command(page, "docmanager:save")

    edit(page, 2, "2/5", "7")  # neither edit is saved
    edit(page, 3, "", FRAME)
    command(page, "notebook:run-all-cells")
    assert not errors(page)
    assert not [output for output in outputs(page) if output.get("name") == "stderr"]
    report, results = (
        (saved / "report.html").read_text("utf-8"),
        (saved / "results.json").read_text(),
    )
    for output in outputs(page):
        assert "".join(output.get("data", {}).get("text/html", output.get("text", ""))) in report
    assert "my own 41 rows" in report and "an afterthought" in report
    assert json.loads(results)["parameters"]["seed"] == 7
    assert str(tmp_path) not in report + (saved / "additive_model.ipynb").read_text("utf-8")

    opened = lab("mine/additive_model.ipynb")
    command(opened, "docmanager:save")
    edit(page, 3, "(41, 2)", "(43, 2)")
    command(page, "notebook:run-all-cells")
    assert "Read 43 samples" in (saved / "report.html").read_text("utf-8")

    edit(page, 2, "seed: int = 7", "seed: int = 8")
    for index in (2, 3, 4, len(notebook.cells) - 2):  # the results stay those of seed 7
        edit(page, index, "", "")
        command(page, "notebook:run-cell")
    assert errors(page)[0].startswith("Nothing was saved: some cells ran with other parameters")
    assert json.loads((saved / "results.json").read_text())["parameters"]["seed"] == 7
