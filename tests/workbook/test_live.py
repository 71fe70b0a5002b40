"""Cells run out of order in a live kernel, and what may be saved of the outcome."""

import json

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output, output_from_msg

from fslib.workbook.catalog import Notebook
from fslib.workbook.errors import Refusal
from fslib.workbook.saving import save

PARAMETERS = """\
n_hidden: int = 4  # units [1, 10]
data: str = ""  # a table (file)
save_to: str = ""  # a folder"""
CHECK = """\
from fslib.display import say
from fslib.workbook import check_parameters, save_report
check_parameters("toy.ipynb", globals())"""
LAST = 'say(f"{verdicts} reproduced")'
BELOW = ["verdicts = []", "fit = 2 * n_hidden", "verdicts.append(fit)", 'say("Seen")', LAST]
SHIPPED = new_output("stream", text="the output that the notebook came with")


@pytest.fixture(scope="module")
def client():
    manager, client = start_new_kernel(startup_timeout=120)
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture
def execute(client):
    """Runs cells, going on after an error as a busy JupyterLab may. Returns them with outputs."""

    def execute(*sources):
        cells = [new_code_cell(source) for source in sources]
        for cell in cells:
            messages = []
            reply = client.execute_interactive(
                cell.source, output_hook=messages.append, stop_on_error=False, allow_stdin=False
            )
            shown = ("display_data", "execute_result", "stream", "error")
            cell.outputs = [output_from_msg(m) for m in messages if m["msg_type"] in shown]
            cell.execution_count = reply["content"]["execution_count"]
        return cells

    return execute


@pytest.fixture
def run(execute, write_notebook, tmp_path, monkeypatch):
    """After a first Run All, gives the lines that further cells put on the screen."""

    def run(*sources):
        outputs = [output for cell in execute(*sources) for output in cell.outputs]
        lines = [
            out.get("evalue") or out.get("text") or out.data.get("text/plain") for out in outputs
        ]
        return [line for line in lines if line]

    write_notebook("toy.ipynb", PARAMETERS)
    monkeypatch.chdir(tmp_path)
    execute(f"import os; os.chdir({str(tmp_path)!r})")
    assert run(PARAMETERS, CHECK, *BELOW) == ["Seen", "[8] reproduced"]
    return run


TWO = PARAMETERS.replace("= 4", "= 2")


@pytest.mark.parametrize("cells", [[TWO], ["n_hidden = 2"], [TWO, CHECK], [TWO, CHECK, BELOW[1]]])
def test_no_cell_mixes_settings(run, cells):
    refusal = "n_hidden has changed, so this cell would mix settings. Choose Run All Cells."
    assert run(*cells, LAST) == [refusal]
    assert run(TWO, CHECK, *BELOW) == ["Seen", "[4] reproduced"]


def test_a_changed_file_is_a_changed_setting(run, tmp_path):
    (tmp_path / "t.csv").write_text("a")
    run(PARAMETERS, "data = 't.csv'", CHECK, *BELOW)
    (tmp_path / "t.csv").write_text("other")
    assert run(CHECK, LAST)[0].startswith("The content of data has changed")


def test_what_changes_no_setting_costs_no_result(run):
    saving = PARAMETERS.replace('save_to: str = ""', 'save_to: str = "mine"')
    assert run(saving, CHECK, "%precision 3;", "x = (", LAST)[-1] == "[8] reproduced"
    assert run("mine = [1]", TWO, CHECK, "print(mine)") == ["[1]\n"]
    assert run("never_defined") == ["name 'never_defined' is not defined"]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (PARAMETERS.replace("n_hidden", "n_hiden"), "'n_hiden'. Did you mean 'n_hidden'?"),
        (PARAMETERS + "\nnhidden = 9", "'nhidden'. Did you mean 'n_hidden'?"),
        (PARAMETERS.replace("= 4", "= 40"), "n_hidden must be from 1 to 10"),
    ],
    ids=["renamed", "added", "out of range"],
)
def test_nothing_below_a_refused_parameter_shows_a_result(run, cell, message):
    lines = run(cell, CHECK, *BELOW, "print(n_hidden)")
    assert len(lines) == 6 and all(message in line for line in lines)
    assert run(PARAMETERS, CHECK, *BELOW) == ["Seen", "[8] reproduced"]


def test_the_cell_of_parameters_may_have_helpers(run):
    cell = "hidden = 3\n" + PARAMETERS.replace("= 4", "= hidden + 1")
    assert run(cell, CHECK, *BELOW) == ["Seen", "[8] reproduced"]


def test_outside_jupyterlab_the_command_is_named(run):
    (line,) = run(
        "save_to = 'mine'; from IPython.utils.capture import capture_output",
        "with capture_output() as shown: save_report(globals())",
        "shown.outputs[-1].data['text/plain']",
    )
    assert 'fslib save NOTEBOOK.ipynb --out "mine"' in line


@pytest.fixture
def saved(run, execute, tmp_path):
    """The cells of a whole run, and a function that saves them as they then are."""
    cells = execute(PARAMETERS, CHECK, *BELOW, f"print({str(tmp_path / 'my data/t.csv')!r})")
    cells[0].metadata.tags = ["parameters"]

    def write():
        note = new_markdown_cell("# My title\nMy note")
        nbformat.write(new_notebook(cells=[note, *cells]), tmp_path / "mine.ipynb")
        return save(Notebook(tmp_path / "mine.ipynb"), tmp_path / "out")

    return cells, write


def test_a_notebook_is_saved_without_running_it(saved, execute, fslib, tmp_path):
    saved[0].extend(execute("n_hidden = ['a variable of my own, below the results']"))
    (tmp_path / "my data").mkdir()
    report = saved[1]().read_text("utf-8")
    assert all(text in report for text in ("<h1>My title</h1>", "My note", "[8] reproduced"))
    assert json.loads((tmp_path / "out/results.json").read_bytes())["parameters"]["n_hidden"] == 4
    assert "my data" not in report + (tmp_path / "out/toy.ipynb").read_text("utf-8")
    assert fslib("save", "mine.ipynb", "--out", "other").returncode == 0
    assert (tmp_path / "other/report.html").read_text("utf-8") == report


@pytest.mark.parametrize(
    ("index", "change", "message"),
    [
        (0, lambda execute: {"source": TWO}, "a parameter changed"),
        (3, lambda execute: execute(TWO, CHECK, BELOW[1])[2], "ran with other parameters"),
        (5, lambda execute: {"outputs": [SHIPPED]}, "ran with other parameters"),
        (1, lambda execute: {"outputs": []}, "`check_parameters` has not been run"),
        (3, lambda execute: {"execution_count": None}, "'fit = 2 . n_hidden' has not been run"),
        (3, lambda execute: execute("1 / 0")[0], "ended in an error"),
    ],
)
def test_what_is_not_one_whole_run_is_not_saved(saved, execute, tmp_path, index, change, message):
    cells, write = saved
    cells[index].update(change(execute))
    with pytest.raises(Refusal, match=message):
        write()
    assert not (tmp_path / "out").exists()
