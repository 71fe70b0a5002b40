import json
import re

import pandas as pd
import papermill
import pytest

from fslib.workbook import catalog, check_parameters
from fslib.workbook.catalog import Notebook, find, notebooks
from fslib.workbook.errors import Refusal
from fslib.workbook.parameters import assignments, declared, resolve


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("seed", "12", 12),
        ("fail", "false", False),
        ("fail", "True", True),
        ("label", 1100, "1100"),
        ("levels", "[0, 0.5]", [0.0, 0.5]),
        ("levels", "0.25,1", [0.25, 1.0]),
        ("levels", 0.5, [0.5]),
    ],
)
def test_values_take_the_declared_type(toy, name, given, expected):
    value = resolve(Notebook(toy), {name: given})[name]
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("sede", "1", "no parameter 'sede'. Did you mean 'seed'"),
        ("seed", "1.5", "must be a whole number, not '1.5'"),
        ("seed", "-1", "at least 0"),
        ("crop", "weat", "Did you mean 'wheat'"),
        ("fail", "maybe", "true or false"),
        ("levels", "0.1,nan", "must be a number"),
        ("levels", "2", "from 0 to 1"),
        ("levels", "", "at least one value"),
        ("seed", pd.DataFrame(), "Give your DataFrame another name"),
    ],
)
def test_bad_values_are_refused(toy, name, given, message):
    with pytest.raises(Refusal, match=message):
        resolve(Notebook(toy), {name: given})


def test_assignments():
    assert assignments(["a=b=c", "d="]) == {"a": "b=c", "d": ""}
    with pytest.raises(Refusal, match="key=value"):
        assignments(["seed"])
    with pytest.raises(Refusal, match="twice"):
        assignments(["a=1", "a=2"])


def test_a_running_notebook_converts_what_papermill_left_as_text(toy):
    namespace = resolve(Notebook(toy), {}) | {"fail": "false", "levels": "[0.3,0.4]", "label": 7}
    check_parameters(str(toy), namespace)
    assert (namespace["fail"], namespace["levels"], namespace["label"]) == (False, [0.3, 0.4], "7")


def test_notebooks_are_found_with_or_without_their_number():
    assert find("01_robust_nca") == find("robust_nca")
    with pytest.raises(Refusal, match="Did you mean 'robust_nca'"):
        find("robust-nac")


@pytest.mark.parametrize("notebook", notebooks(), ids=lambda notebook: notebook.name)
def test_papermill_sees_the_same_parameters(notebook):
    parameters = declared(notebook)
    assert list(papermill.inspect_notebook(notebook.path)) == list(parameters)
    for parameter in parameters.values():
        assert parameter.help
        assert parameter.convert(parameter.default) == parameter.default


def test_values_saved_in_a_packaged_notebook_change_no_command(tmp_path, monkeypatch):
    saved = find("orelm").document
    cell = catalog.parameter_cell(saved)
    cell["source"] = re.sub(r"noise: float = \S+", "noise: float = 2/5", "".join(cell["source"]))
    (path := tmp_path / "04_orelm.ipynb").write_text(json.dumps(saved))
    with pytest.raises(Refusal, match=r"write 'noise: float = 2 / 5' as"):
        declared(Notebook(path))  # a copy of the user's own
    published = resolve(find("orelm"), {})
    monkeypatch.setattr(catalog, "FOLDER", tmp_path)
    assert resolve(find("orelm"), {}) == published


def test_a_command_writes_only_to_its_out(fslib, write_notebook, tmp_path):
    code = "from fslib.workbook import save_report\nsave_report(globals())"
    copy = write_notebook("copy.ipynb", 'save_to: str = "earlier"  # a folder', code)
    assert fslib("run", copy, "--out", "other").returncode == 0
    assert not (tmp_path / "earlier").exists()
    assert "--out" in fslib("run", copy, "save_to=earlier").stderr
