"""What nbval cannot see: that the committed notebooks were executed, and are in shape."""

import ast
import re
from statistics import median

import pytest

from fslib.data.datasets import SETS
from fslib.workbook.catalog import Notebook, find, notebooks
from fslib.workbook.refresh import README, discoveries, short_scoreboard
from fslib.workbook.results import gather

STUDIES = [notebook for notebook in notebooks() if notebook.is_study]


def tags(cell):
    return cell["metadata"].get("tags", ())


def code_cells(notebook):
    return [cell for cell in notebook.document["cells"] if cell["cell_type"] == "code"]


@pytest.mark.parametrize("notebook", notebooks(), ids=lambda notebook: notebook.name)
def test_every_cell_ran_in_order_without_warnings(notebook):
    cells = code_cells(notebook)
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell["outputs"]]
    assert not [out for out in outputs if out.get("name") == "stderr" or "ename" in out]
    assert not [line for cell in cells for line in cell["source"] if "NBVAL" in line]
    assert set(notebook.data_sets) <= set(SETS)


@pytest.mark.parametrize("notebook", STUDIES, ids=lambda notebook: notebook.name)
def test_every_claim_has_a_verdict_that_nbval_checks(notebook):
    for cell in code_cells(notebook):
        if "nbval-ignore-output" in tags(cell):  # only verdicts on measured time may go unchecked
            assert {claim["evidence"] for claim in gather({"cells": [cell]})["claims"]} <= {"cost"}
    claims = gather(notebook.document)["claims"]
    assert len({claim["id"] for claim in claims}) == len(claims)
    assert "not run" not in {claim["verdict"] for claim in claims}


@pytest.mark.parametrize("notebook", notebooks(), ids=lambda notebook: notebook.name)
def test_the_saved_parameters_are_the_published_ones(notebook):
    assert Notebook(notebook.path).parameter_source == notebook.parameter_source


@pytest.mark.parametrize("notebook", notebooks(), ids=lambda notebook: notebook.name)
def test_only_documented_names_are_imported(notebook):
    manual = "".join(page.read_text("utf-8") for page in README.parent.glob("docs/*.md"))
    documented = set(re.findall(r"`(\w+)[`(]", manual))
    tree = ast.parse("\n".join("".join(cell["source"]) for cell in code_cells(notebook)))
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("fslib"):
            assert node.module.count(".") <= 1 + node.module.startswith("fslib.studies")
            assert {alias.name for alias in node.names} <= documented


@pytest.mark.parametrize("notebook", STUDIES, ids=lambda notebook: notebook.name)
def test_each_exercise_has_an_attempt_and_a_folded_answer_that_shows_something(notebook):
    cells = notebook.document["cells"]
    answers = [k for k, cell in enumerate(cells) if "answer" in tags(cell)]
    assert len(answers) >= 3
    for k in answers:
        assert "attempt" in tags(cells[k - 1])
        assert cells[k]["metadata"]["jupyter"]["source_hidden"]
        assert "".join(cells[k]["source"])[0] != "#"  # JupyterLab shows the first line while folded
        assert any(output.get("data") or output.get("text") for output in cells[k]["outputs"])


@pytest.mark.parametrize("notebook", STUDIES, ids=lambda notebook: notebook.name)
def test_a_study_moves_in_small_steps(notebook):
    steps = [cell for cell in code_cells(notebook) if "attempt" not in tags(cell)]
    lines = [len("".join(cell["source"]).splitlines()) for cell in steps]
    assert median(lines) <= 8 and max(lines) <= 25


@pytest.mark.parametrize("notebook", STUDIES, ids=lambda notebook: notebook.name)
def test_the_lesson_with_its_sliders_and_exercises_comes_before_the_audit(notebook):
    cells = notebook.document["cells"]
    texts = ["".join(cell["source"]) for cell in cells]
    (start,) = [k for k, text in enumerate(texts) if "## Does it hold up?" in text]
    code = [texts[k] for k in range(start) if cells[k]["cell_type"] == "code"]
    assert any("explore(" in text for text in code)
    assert not [text for text in code if re.search(r"\b(protocol|claims)\.\w", text)]
    assert not [cell for cell in cells[start:] if "answer" in tags(cell)]


def test_the_front_pages_show_the_stored_results():
    readme = README.read_text("utf-8")
    assert short_scoreboard() in readme and discoveries("notebooks/") in readme
    assert discoveries("") and discoveries("") in "".join(
        find("overview").document["cells"][0]["source"]
    )
