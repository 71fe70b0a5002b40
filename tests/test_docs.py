"""Every example in the manual runs, and every link in it leads somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)
    return [dedent(block) for block in found]


def commands(page):
    """The lines of the shell examples, but for `make`, which is what runs these tests."""
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    return [shlex.split(line) for line in lines if not line.startswith("make ")]


@pytest.fixture
def users_files(tmp_path):
    random = np.random.default_rng(0)
    spectra = pd.DataFrame(random.random((30, 16)), columns=range(1100, 1132, 2))
    spectra.head(3).to_csv(tmp_path / "new.csv")
    spectra.assign(protein=spectra[1110] * 9).to_excel(tmp_path / "spectra.xlsx")
    plots = pd.DataFrame(random.random((60, 3)), columns=["rain", "protein", "operator"])
    plots["field"] = random.choice(list("abcdefg"), 60)
    plots["yield"] = plots["rain"] ** 2 + random.normal(0, 0.1, 60)
    plots.to_csv(tmp_path / "plots.csv")
    return tmp_path


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda p: p.name)
def test_shell_examples_run(page, users_files):
    for words in commands(page):
        command = [sys.executable, "-m", *words]
        done = subprocess.run(command, cwd=users_files, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), str(page), "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
