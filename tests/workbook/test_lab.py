"""JupyterLab in a real browser: a saved report, and sliders in a reopened notebook."""

import json
import os
import secrets
import socket
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

PARAMETERS = """\
data: str = ""  # a table (file)
df: int = 4  # flexibility [0, 20]
save_to: str = ""  # a folder"""

CELLS = [
    "from fslib.workbook import check_parameters, save_report\nimport pandas as pd\n"
    "data = pd.DataFrame({'dose': range(41)})",
    "check_parameters('toy.ipynb', globals())\nfit = len(data) * df",
    "print('the fit is', fit)",
    "from IPython.display import Image, Math\n"
    "display(Math('y^3'), Image(b'\\xff\\xd8 a photograph', format='jpeg'))",
    "df = pd.DataFrame({'mine': [1]})",
    "save_report(globals())",
    "print('scratch', 'work')",
]

SLIDERS = """\
from fslib.display import explore, figure, say
def draw(slope=2, colour="red"):
    with figure("A line") as ax:
        ax.plot([0, 1 / (slope - 5)], color=colour)
    say(f"The slope is {slope}.")
explore(draw, slope=(0, 9), colour=["blue", "red"])"""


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
        page = browser.new_page(viewport={"width": 1200, "height": 2000})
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


def run_cells(page, *indexes):
    for index in indexes:
        edit(page, index, "", "")
        command(page, "notebook:run-cell")


def test_the_saved_report_is_the_notebook_on_screen(lab, write_notebook, tmp_path):
    notebook = nbformat.read(write_notebook("toy.ipynb", PARAMETERS, *CELLS), 4)
    note = new_markdown_cell("My note, $x_a_b$ ![pasted](attachment:p.png)")
    note.attachments = {"p.png": {"image/png": "cGFzdGVk"}}
    notebook.cells[5:5] = [note, new_code_cell(SLIDERS)]
    nbformat.write(notebook, tmp_path / "first.ipynb")
    page, saved = lab("first.ipynb"), tmp_path / "mine"
    fit, sliders, saving, scratch = 4, 6, 9, 10

    def report():
        return (saved / "report.html").read_text("utf-8")

    page.evaluate("jupyterapp.shell.currentWidget.context.rename('renamed.ipynb')")
    edit(page, 1, 'save_to: str = ""', 'save_to: str = "mine"')  # no edit is saved by hand
    edit(page, 5, "My note", "My later note")
    command(page, "notebook:run-all-cells")
    assert not errors(page)
    assert not [output for output in outputs(page) if output.get("name") == "stderr"]
    photograph = "image/jpeg;base64,/9ggYSBwaG90b2dyYXBo"
    in_order = [
        "fit is 164",
        "My later note",
        "x_a_b",
        "cGFzdGVk",
        "slope is 2",
        "<mi>y",
        photograph,
    ]
    places = [report().index(text) for text in in_order]
    assert places == sorted(places)
    assert "scratch work" not in report() and "Saving" not in report()
    results = json.loads((saved / "results.json").read_bytes())
    assert results["parameters"] == {"data": "a DataFrame", "df": 4, "save_to": ""}

    page.locator(".noUi-handle").press("ArrowRight")
    page.get_by_text("The slope is 3.").wait_for()
    edit(page, fit, "the fit", "our fit")
    run_cells(page, scratch, fit, saving)
    assert report().index("our fit") < report().index("slope is 3") < report().index("scratch work")
    edit(page, scratch, "", "")
    command(page, "notebook:delete-cell")
    run_cells(page, saving)
    assert "scratch" not in report()

    before = report()
    edit(page, 1, "df: int = 4", "df: int = 5")
    run_cells(page, 1, 2, 3, saving)  # the fit on the screen stays that of 4
    assert errors(page)[0].endswith("Choose Run All Cells.")
    assert report() == before

    run_cells(page, sliders)
    for _ in range(3):  # to a slope at which the drawing fails
        page.locator(".noUi-handle").press("ArrowRight")
    page.get_by_text("ZeroDivisionError").wait_for()
    assert page.locator("img[alt='A line'], .jp-RenderedImage img[src*='png']").count() == 0

    (tmp_path / "reopened.ipynb").write_bytes((tmp_path / "renamed.ipynb").read_bytes())
    page = lab("reopened.ipynb")
    page.get_by_text("The slope is 3.").wait_for()
    assert page.locator(".jp-RenderedImage img[src*='png']").count() == 1
    assert "IntSlider" not in page.content()
