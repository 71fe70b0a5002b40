"""What nbval cannot see: that the committed notebooks were executed, and are in shape."""

import ast
import re

import pytest

from fslib.data.files import FILES_OF
from fslib.workbook.catalog import notebooks, parameter_cell
from fslib.workbook.refresh import README, short_scoreboard
from fslib.workbook.results import gather

STUDIES = [notebook for notebook in notebooks() if notebook.is_study]


def code_cells(notebook):
    return [cell for cell in notebook.document["cells"] if cell["cell_type"] == "code"]


@pytest.mark.parametrize("notebook", notebooks(), ids=lambda notebook: notebook.name)
def test_every_cell_ran_in_order_without_warnings(notebook):
    cells = code_cells(notebook)
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell["outputs"]]
    assert not [out for out in outputs if out.get("name") == "stderr" or "ename" in out]
    assert not [line for cell in cells for line in cell["source"] if "NBVAL" in line]
    assert set(notebook.data_sets) <= set(FILES_OF)


@pytest.mark.parametrize("notebook", STUDIES, ids=lambda notebook: notebook.name)
def test_every_claim_has_a_verdict_that_nbval_checks(notebook):
    for cell in code_cells(notebook):
        if gather({"cells": [cell]})["claims"]:
            assert "nbval-ignore-output" not in cell["metadata"].get("tags", ())
    claims = gather(notebook.document)["claims"]
    assert len({claim["id"] for claim in claims}) == len(claims)
    assert "not run" not in {claim["verdict"] for claim in claims}


@pytest.mark.parametrize("notebook", notebooks(), ids=lambda notebook: notebook.name)
def test_the_saved_parameters_are_the_published_ones(notebook):
    assert "".join(parameter_cell(notebook.as_saved())["source"]) == notebook.parameter_source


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
def test_a_study_has_sliders_and_three_folded_answers(notebook):
    cells = code_cells(notebook)
    assert any("explore(" in "".join(cell["source"]) for cell in cells)
    answers = [cell for cell in cells if "answer" in cell["metadata"].get("tags", ())]
    assert len(answers) == 3
    for cell in answers:
        assert not cell["source"][0].startswith("#")  # JupyterLab shows this line while folded
        assert cell["metadata"]["jupyter"]["source_hidden"] and "assert" in "".join(cell["source"])


def test_the_readme_shows_the_stored_verdicts():
    assert short_scoreboard() in README.read_text("utf-8")
