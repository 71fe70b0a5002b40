"""Taking out of a run's files what belongs to the machine that made them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Any

# Folders up to a last separator, in Unix's or Windows's spelling, and not within a URL or a tag.
_FOLDERS = re.compile(r"""(?<![\w:/.<>~])(?:/|[A-Za-z]:[\\/]+)(?:[^\s"'<>/\\]+[/\\]+)+""")


def shareable_path(path: str) -> str:
    """A relative path as it was typed; of any other, the file's name."""
    spelt = PureWindowsPath(path)  # which reads both spellings: a worker may get either
    return spelt.name if spelt.anchor or path.startswith("~") else path


def make_shareable(document: Any, paths: Iterable[Path]) -> None:
    """Drop a notebook's warnings, and the folders from the absolute paths in its text.

    The folders of ``paths`` are known by name, spaces and all. Others are known by existing.
    """
    places = {Path.home(), Path.cwd(), *(path.expanduser().absolute().parent for path in paths)}
    known = [str(place) + os.sep for place in places if place != place.parent]
    known += [folder.replace("\\", spelling) for folder in known for spelling in ("/", "\\\\")]
    named = "|".join(map(re.escape, sorted(set(known), key=len, reverse=True)))

    def cleaned(text: Any) -> Any:
        if not isinstance(text, str):
            return text
        text = re.sub(rf"(?<![\w/.])(?:{named})", "", text) if named else text
        return _FOLDERS.sub(lambda found: "" if os.path.isdir(found[0]) else found[0], text)

    for cell in document.cells:
        cell.source = cleaned(cell.source)
        if cell.cell_type != "code":
            continue
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        for output in cell.outputs:
            if "text" in output:
                output.text = cleaned(output.text)
            for kind in output.get("data", ()):
                if kind.startswith("text/"):
                    output.data[kind] = cleaned(output.data[kind])
