"""The notebooks that ship with the package."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fslib.workbook.errors import Refusal, suggestion

PACKAGE = Path(__file__).parents[1]
# A wheel carries the notebooks inside the package; a checkout keeps them beside it.
FOLDER = (PACKAGE if (PACKAGE / "notebooks").is_dir() else PACKAGE.parent) / "notebooks"
_EMPTY: dict[str, Any] = {"source": "", "metadata": {}, "outputs": [], "execution_count": None}


@dataclass(frozen=True)
class Notebook:
    path: Path
    is_shipped: bool = False

    @property
    def name(self) -> str:
        """The file's name without its number."""
        return self.path.stem.lstrip("0123456789_")

    @property
    def is_for_users_data(self) -> bool:
        return "(file)" in self.parameter_source

    @property
    def is_study(self) -> bool:
        return not self.is_for_users_data and self.name != "overview"

    @cached_property
    def document(self) -> dict[str, Any]:
        """Its content. One that ships with the package has its published parameters.

        ``make refresh`` keeps those in the metadata, so that values which were tried in
        JupyterLab, and saved by it, change no command.
        """
        try:
            document = json.loads(self.path.read_bytes())
        except ValueError:
            document = None
        if not (isinstance(document, dict) and document.get("cells")):
            raise Refusal(f"{self.path} is not a notebook.")
        if self.is_shipped and "parameters" in document["metadata"].get("fslib", {}):
            parameter_cell(document)["source"] = document["metadata"]["fslib"]["parameters"]
        return document

    def as_handout(self) -> bytes:
        """Its file with an empty cell in the place of each exercise's attempt and answer."""
        cells = []
        for cell in self.document["cells"]:
            if _has_tag(cell, "answer") and cell["cell_type"] == "code":
                cells.append(cell | _EMPTY)
            elif not (_has_tag(cell, "answer") or _has_tag(cell, "attempt")):
                cells.append(cell)
        handout = self.document | {"cells": cells}
        return json.dumps(handout, indent=1, ensure_ascii=False).encode() + b"\n"

    @property
    def title(self) -> str:
        return "".join(self.document["cells"][0]["source"]).splitlines()[0].lstrip("# ")

    @property
    def data_sets(self) -> list[str]:
        """The published data sets that it reads, as its metadata declare them."""
        return self.document["metadata"].get("fslib", {}).get("data", [])

    @property
    def source_digest(self) -> str:
        """Changes with the cells, but not with their outputs."""
        cells = ["".join(cell["source"]) for cell in self.document["cells"]]
        return hashlib.sha256(json.dumps(cells).encode()).hexdigest()[:16]

    @property
    def parameter_source(self) -> str:
        return "".join(parameter_cell(self.document)["source"])


def parameter_cell(document: dict[str, Any]) -> dict[str, Any]:
    tagged = (cell for cell in document["cells"] if _has_tag(cell, "parameters"))
    return next(tagged, {"source": ""})


def _has_tag(cell: dict[str, Any], tag: str) -> bool:
    return tag in cell["metadata"].get("tags", ())


def notebooks() -> list[Notebook]:
    """The overview, the studies, then the notebooks for users' own data."""
    paths = sorted(FOLDER.glob("*.ipynb")) + sorted(FOLDER.glob("your_data/*.ipynb"))
    return [Notebook(path, is_shipped=True) for path in paths]


def find(name: str) -> Notebook:
    """A notebook by its name, with or without its number, or an edited copy by its path."""
    if name.endswith(".ipynb"):
        if not (path := Path(name)).is_file():
            raise Refusal(f"There is no file {path.absolute()}. `fslib list` names the notebooks.")
        return Notebook(path)
    known = {notebook.name: notebook for notebook in notebooks()}
    wanted = Notebook(Path(name)).name
    if wanted not in known:
        raise Refusal(f"No notebook is named {name!r}. {suggestion(wanted, known)}")
    return known[wanted]
