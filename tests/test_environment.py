"""The conda environment asks for no less than the package does."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
ON_CONDA_FORGE = {"matplotlib": "matplotlib-base", "nbconvert": "nbconvert-core"}


def test_conda_has_the_same_lowest_versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = [line.partition(">=")[::2] for line in project["dependencies"]]
    text = (ROOT / "environment.yml").read_text("utf-8")
    listed = dict(re.findall(r"^  - ([\w-]+)(?:>=([\d.]+))?$", text, re.M))
    floors = {ON_CONDA_FORGE.get(name, name): floor for name, floor in wanted}
    shared = floors.keys() & listed.keys()
    assert {"numpy", "scipy", "numba", "scikit-learn"} <= shared
    assert {name: listed[name] for name in shared} == {name: floors[name] for name in shared}
