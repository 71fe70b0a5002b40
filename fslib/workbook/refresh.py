"""``make refresh``: re-execute a checkout's notebooks, and update the front pages from them."""

import re
import sys
from base64 import b64decode

import nbformat

from fslib.data import HOW_TO_GET, missing
from fslib.workbook.catalog import FOLDER, Notebook, find, notebooks
from fslib.workbook.kernel import execute
from fslib.workbook.results import failure, gather, of_kind, tally
from fslib.workbook.runs import cpu_count, side_by_side

README = FOLDER.parent / "README.md"


def _stored() -> list[tuple[Notebook, list[dict[str, str]]]]:
    return [(each, gather(each.document)["claims"]) for each in notebooks() if each.is_study]


def short_scoreboard() -> str:
    """A Markdown table of the verdicts stored in the notebooks."""
    lines = ["| Study | Numbers that the source prints | What it says in words |", "|---|---|---|"]
    for notebook, claims in _stored():
        printed, words = (
            ", ".join(f"{n} {verdict}" for verdict, n in tally(of_kind(claims, kind)).items())
            for kind in ("printed", "asserted")
        )
        link = f"[{notebook.title}](notebooks/{notebook.path.name})"
        lines.append(f"| {link} | {printed or 'none: we had words only'} | {words} |")
    return "\n".join(lines)


def discoveries(folder: str) -> str:
    """A Markdown list of the stored discoveries that hold, with links into ``folder``."""
    return "\n".join(
        f"- **[{claim['statement']}]({folder}{notebook.path.name}#Does-it-hold-up?)** "
        + claim["measured"]
        for notebook, claims in _stored()
        for claim in of_kind(claims, "discovery")
        if claim["verdict"] == "reproduced"
    )


def _between(marker: str, new: str, text: str) -> str:
    inside = f"(?s)(?<=<!-- {marker} -->).*(?=<!-- /{marker} -->)"
    return re.sub(inside, lambda _: f"\n{new}\n", text)


def front_pages() -> None:
    """Copy the stored results into the README, its picture, and the overview's first cell."""
    text = _between("scoreboard", short_scoreboard(), README.read_text("utf-8"))
    README.write_text(_between("discoveries", discoveries("notebooks/"), text), "utf-8")
    overview = nbformat.read(find("overview").path, 4)
    overview.cells[0].source = _between("discoveries", discoveries(""), overview.cells[0].source)
    nbformat.write(overview, find("overview").path)
    cells = find("robust_nca").document["cells"]
    (cell,) = [cell for cell in cells if "readme" in cell["metadata"].get("tags", ())]
    picture = b64decode(cell["outputs"][-1]["data"]["image/png"])
    (README.parent / "docs/figures/robust_nca.png").write_bytes(picture)


def refresh(names: list[str]) -> None:
    """Run the notebooks as they are saved, and publish those parameters for the commands."""
    chosen = [Notebook(each.path) for each in list(map(find, names)) or notebooks()]
    if absent := missing(*{name for notebook in chosen for name in notebook.data_sets}):
        sys.exit(f"The stored outputs need the data sets {', '.join(absent)}. {HOW_TO_GET}")
    failed = 0
    for position, document in side_by_side(execute, chosen, cpu_count()):
        path = chosen[position].path
        if stopped := failure(document):
            failed += 1
            print(f"{path.name} is left as it was. {': '.join(stopped)}", file=sys.stderr)
            continue
        for output in (output for cell in document.cells for output in cell.get("outputs", ())):
            output.get("metadata", {}).get("fslib", {}).pop("files", None)  # only a run needs them
        if source := chosen[position].parameter_source:
            document.metadata.setdefault("fslib", {})["parameters"] = source
        nbformat.write(document, path)
        print(f"{path.name}: done", file=sys.stderr)
    if not names:
        front_pages()
    sys.exit(bool(failed))


if __name__ == "__main__":
    refresh(sys.argv[1:])
