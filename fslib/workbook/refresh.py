"""``make refresh``: re-execute a checkout's notebooks, and update the README from them."""

import re
import sys
from base64 import b64decode

import nbformat

from fslib.data import HOW_TO_GET, missing
from fslib.workbook.catalog import FOLDER, Notebook, find, notebooks, parameter_cell
from fslib.workbook.executed import failure
from fslib.workbook.kernel import execute
from fslib.workbook.pool import available_cores, side_by_side
from fslib.workbook.results import gather, of_the_source, tally

README = FOLDER.parent / "README.md"


def short_scoreboard() -> str:
    """A Markdown table of the verdicts stored in the notebooks."""
    lines = [
        "| Study | Reproduced | Partly | Not reproduced | Undecided |",
        "|---|--:|--:|--:|--:|",
    ]
    for notebook in notebooks():
        if notebook.is_study:
            *counts, _ = tally(of_the_source(gather(notebook.document)["claims"])).values()
            link = f"[{notebook.title}](notebooks/{notebook.path.name})"
            lines.append(f"| {' | '.join(map(str, [link, *counts]))} |")
    return "\n".join(lines)


def front_figure() -> bytes:
    """The picture under the cell that is tagged ``readme``."""
    cells = find("robust_nca").document["cells"]
    (cell,) = [cell for cell in cells if "readme" in cell["metadata"].get("tags", ())]
    return b64decode(cell["outputs"][-1]["data"]["image/png"])


def _publish_parameters(notebook: Notebook) -> Notebook:
    """Make the values in its cell of parameters the ones that the commands use."""
    document = nbformat.read(notebook.path, 4)
    if source := parameter_cell(document)["source"]:
        document.metadata.setdefault("fslib", {})["parameters"] = source
        nbformat.write(document, notebook.path)
    return Notebook(notebook.path)


def refresh(names: list[str]) -> None:
    chosen = [find(name) for name in names] or notebooks()
    if absent := missing(*{name for notebook in chosen for name in notebook.data_sets}):
        sys.exit(f"The stored outputs need the data sets {', '.join(absent)}. {HOW_TO_GET}")
    chosen = [_publish_parameters(notebook) for notebook in chosen]
    failed = 0
    for position, document in side_by_side(execute, chosen, available_cores()):
        path = chosen[position].path
        if stopped := failure(document):
            failed += 1
            print(f"{path.name} is left as it was. {': '.join(stopped)}", file=sys.stderr)
            continue
        for output in (output for cell in document.cells for output in cell.get("outputs", ())):
            output.get("metadata", {}).get("fslib", {}).pop("files", None)  # only a run needs them
        fresh = path.with_suffix(".new")
        nbformat.write(document, fresh)
        fresh.replace(path)
        print(f"{path.name}: done", file=sys.stderr)
    if names:  # the README waits for a refresh of all
        sys.exit(bool(failed))
    between_markers = r"(?s)(?<=<!-- scoreboard -->\n).*(?=<!-- /scoreboard -->)"
    text = re.sub(between_markers, lambda _: short_scoreboard() + "\n", README.read_text("utf-8"))
    README.write_text(text, "utf-8")
    (README.parent / "docs/figures/robust_nca.png").write_bytes(front_figure())
    sys.exit(bool(failed))


if __name__ == "__main__":
    refresh(sys.argv[1:])
