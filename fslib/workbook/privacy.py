"""Taking out of a run's files what belongs to the machine that made them."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from fslib.workbook.catalog import PACKAGE

_QUOTED_PATH = re.compile(r"""(?<=["'])(?:/|[A-Za-z]:[\\/])[^"'\n]+(?=["'])""")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # in a traceback


def shareable_path(path: str) -> str:
    """A relative path as it was typed; of any other, the file's name."""
    spelt = PureWindowsPath(path)  # which reads both spellings: a worker may get either
    return spelt.name if spelt.anchor or path.startswith("~") else path


def without_folders(paths: Iterable[Path]) -> Callable[[str], str]:
    """A function that drops from a text the folders of ``paths``, the user's, and Python's.

    Only folders that are known by name go, so a column such as "cost /usr/ unit" stays as typed.
    """
    places = {Path.home(), Path.cwd(), *(Path(entry).absolute() for entry in sys.path)}
    places |= {PACKAGE.parent, *(path.absolute().parent for path in paths)}
    known = {str(place) for place in places if place != place.parent}
    known |= {folder.replace("\\", spelling) for folder in known for spelling in ("/", "\\\\")}
    longest_first = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    # A folder that begins a path, or that ends a line or a quoted text.
    pattern = re.compile(rf"""(?m)(?<![\w/.<])(?:{longest_first})(?:[/\\]+(?=\S)|(?=["']|$))""")
    return partial(pattern.sub, "")


def make_shareable(document: Any, paths: Iterable[Path]) -> None:
    """Drop a notebook's warnings, and the folders of ``paths`` and of the paths in its code."""
    code = [cell for cell in document.cells if cell.cell_type == "code"]
    quoted = [Path(text) for cell in code for text in _QUOTED_PATH.findall(cell.source)]
    cleaned = without_folders([*paths, *(path for path in quoted if os.path.isdir(path.parent))])
    for cell in document.cells:
        cell.source = cleaned(cell.source)
    for cell in code:
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        for output in cell.outputs:
            for key in output.keys() & {"text", "evalue"}:
                output[key] = cleaned(output[key])
            if "traceback" in output:
                output.traceback = [cleaned(_COLOUR.sub("", line)) for line in output.traceback]
            for kind in output.get("data", ()):
                if kind.startswith("text/"):
                    output.data[kind] = cleaned(output.data[kind])
