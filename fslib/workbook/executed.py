"""An executed notebook: whether it failed, and what of it is kept."""

import re
from typing import Any

PASSING = "fslib_live"  # in the metadata of an output that only a live notebook needs


def failure(document: Any) -> tuple[str, str] | None:
    """The kind and the message of the error that stopped an executed notebook, if any."""
    for cell in document.cells:
        for output in cell.get("outputs", ()):
            if output.output_type == "error":
                return output.ename, output.evalue
    return None


def without_traces_of_the_run(document: Any) -> Any:
    """Drop times, random ids, versions and progress bars, so that equal runs give equal files."""
    for key in ("papermill", "widgets"):
        document.metadata.pop(key, None)
    document.metadata.language_info = {"name": "python"}
    for cell in document.cells:
        tags = cell.metadata.get("tags")
        cell.metadata = {"tags": tags} if tags else {}
        if "answer" in (tags or ()):  # to an exercise: folded until it is clicked
            cell.metadata["jupyter"] = {"source_hidden": True, "outputs_hidden": True}
        if tags == ["injected-parameters"]:
            cell.id = "injected-parameters"
        if cell.cell_type == "code":
            cell.outputs = _as_on_screen(cell.outputs)
    return document


def _as_on_screen(outputs: list[Any]) -> list[Any]:
    """Join the pieces of each stream, and drop the text that a carriage return has erased."""
    joined: list[Any] = []
    for output in outputs:
        if "text" in output and joined and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        elif PASSING not in output.get("metadata", {}):
            joined.append(output)
    for output in joined:
        if "text" in output:
            output.text = re.sub(r"(?m)^.*\r(?!\n)", "", output.text)
    return [output for output in joined if output.get("text") != ""]
