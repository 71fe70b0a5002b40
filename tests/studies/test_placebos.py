"""Every rule that counts for or against a source fails on a placebo, at the default draws."""

from pathlib import Path
from runpy import run_path

import pytest

from fslib.workbook.catalog import notebooks
from fslib.workbook.results import gather, of_kind

STUDIES = [
    pytest.param(each, id=each.name, marks=pytest.mark.downloads(*each.data_sets))
    for each in notebooks()
    if each.is_study
]


@pytest.mark.parametrize("notebook", STUDIES)
def test_every_counted_rule_fails_on_a_placebo(notebook):
    judged = run_path(str(Path(__file__).parent / f"placebos/{notebook.name}.py"))["judged"]()
    failed = {claim.id for claim in judged if claim.verdict == "not reproduced"}
    counted = {claim["id"] for claim in of_kind(gather(notebook.document)["claims"])}
    assert counted and not counted - failed
