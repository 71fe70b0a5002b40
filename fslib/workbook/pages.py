"""HTML pages that need nothing from the network: maths is MathML and figures are embedded."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from latex2mathml.converter import convert as mathml
from markupsafe import Markup
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from fslib.data import HOW_TO_GET
from fslib.workbook.catalog import FOLDER, Notebook
from fslib.workbook.job import Job
from fslib.workbook.results import SCOREBOARD, anchors, gather, of_kind, tally


class _Prose(IPythonRenderer):
    has_siblings = False

    def heading(self, text: str, level: int, **_: Any) -> str:
        """With the id that Jupyter gives it."""
        name = Markup.escape(Markup(text).striptags().replace(" ", "-"))
        return f'<h{level} id="{name}">{text}</h{level}>\n'

    def inline_math(self, body: str) -> str:
        return _formula(body, "inline")

    def block_math(self, body: str) -> str:
        return _formula(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return _formula(rf"\begin{{{name}}}{body}\end{{{name}}}", "block")

    def image(self, text: str, url: str, title: str | None = None) -> str:
        """A pasted picture is embedded. Of one that has lost its attachment, the alt text stays."""
        is_lost = url.startswith("attachment:") and url.partition(":")[2] not in self.attachments
        return text if is_lost else super().image(text, url, title)

    def link(self, text: str, url: str, title: str | None = None) -> str:
        """Point a link to another study at its report; other local links would lead nowhere."""
        study = re.fullmatch(r"\d+_(\w+)\.ipynb(#.*)?", url)
        if study and self.has_siblings:
            return super().link(text, f"../{study[1]}/report.html{study[2] or ''}", title)
        return super().link(text, url, title) if url.startswith(("http", "#")) else text


def _formula(latex: str, display: str) -> str:
    try:
        return mathml(latex, display=display)
    except Exception:  # the converter's errors, as for x_a_b, have no common class
        return f"<code>{Markup.escape(latex)}</code>"


def _markdown(source: str, attachments: Any = None, *, has_siblings: bool) -> Markup:
    renderer = _Prose(escape=False, attachments=attachments)
    renderer.has_siblings = has_siblings
    return Markup(MarkdownWithMath(renderer=renderer).render(source))


def _python(source: str) -> Markup:
    return Markup(highlight(source, PythonLexer(), HtmlFormatter()))


_templates = Environment(
    loader=PackageLoader("fslib.workbook"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"python": _python, "tally": tally, "anchors": anchors, "of_kind": of_kind}
_CODE_STYLE = HtmlFormatter(style="friendly").get_style_defs(".highlight")
_templates.globals |= {"HOW_TO_GET": HOW_TO_GET, "CODE_STYLE": _CODE_STYLE}


def page(template: str, **values: Any) -> str:
    return _templates.get_template(f"{template}.html").render(values)


def report(job: Job, document: NotebookNode, files: Sequence[str]) -> str:
    """A run as a page. A study shows its code; a report on a table only what the user added."""
    shipped = [Notebook(path).document["cells"] for path in FOLDER.glob("your_data/*.ipynb")]
    stock = {"".join(cell["source"]) for cells in shipped for cell in cells}
    # The first cell has the title. On a report, its stock text only says how to run the notebook.
    first, title, cells = document.cells[0], job.notebook.title, list(document.cells)
    if first.cell_type == "markdown" and first.source.startswith("# "):
        title, _, text = first.source[2:].partition("\n")
        is_stock = text in {source.partition("\n")[2] for source in stock}
        cells[0] = NotebookNode(first, source="" if is_stock else text)
    in_site = job.home == SCOREBOARD
    return page(
        "report",
        job=job,
        title=title,
        cells=cells,
        results=gather(document),
        stock=stock,
        files=files,
        claims_page=SCOREBOARD.link if in_site else "",
        markdown=partial(_markdown, has_siblings=in_site),
    )


def scoreboard(studies: Sequence[tuple[Notebook, Mapping[str, Any], str]]) -> str:
    """Every claim on one page, from each study's notebook, results and error."""
    claims = [
        claim | {"study": notebook.name, "subject": notebook.title.partition(":")[0]}
        for notebook, results, _ in studies
        for claim in results.get("claims", ())
    ]
    missing = [name for _, results, _ in studies for name in results.get("missing", ())]
    return page("scoreboard", studies=studies, claims=claims, missing=missing)
