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

from fslib.data.files import HOW_TO_GET
from fslib.workbook.catalog import Notebook
from fslib.workbook.results import VERDICTS, gather, tally


class _Prose(IPythonRenderer):
    def inline_math(self, body: str) -> str:
        return mathml(body)

    def block_math(self, body: str) -> str:
        return mathml(body, display="block")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        """Point a link to another study at its report; other local links would lead nowhere."""
        if study := re.fullmatch(r"\d+_(\w+)\.ipynb", url):
            return super().link(text, f"../{study[1]}/report.html", title)
        return super().link(text, url, title) if url.startswith(("http", "#")) else text


def _markdown(source: str) -> Markup:
    return Markup(
        MarkdownWithMath(renderer=_Prose(escape=False, exclude_anchor_links=True)).render(source)
    )


def _python(source: str) -> Markup:
    for_readers = re.sub(r"# NBVAL_.*\n", "", source)
    return Markup(highlight(for_readers, PythonLexer(), HtmlFormatter()))


_templates = Environment(
    loader=PackageLoader("fslib.workbook"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"markdown": _markdown, "python": _python, "tally": tally}
_templates.globals |= {
    "VERDICTS": VERDICTS,
    "HOW_TO_GET": HOW_TO_GET,
    "code_style": partial(HtmlFormatter(style="friendly").get_style_defs, ".highlight"),
}


def page(template: str, **values: Any) -> str:
    return _templates.get_template(f"{template}.html").render(values)


def report(
    notebook: Notebook, document: NotebookNode, changed: Mapping[str, Any], files: Sequence[str]
) -> str:
    """A run as a page. A study shows its code; a report on a table only what the user added."""
    stock = {"".join(cell["source"]) for cell in notebook.document["cells"]}
    values = {"cells": document.cells, "changed": changed, "results": gather(document)}
    return page("report", notebook=notebook, stock=stock, files=files, **values)


def scoreboard(studies: Sequence[tuple[Notebook, Mapping[str, Any], str]]) -> str:
    """Every claim on one page, from each study's notebook, results and error."""
    claims = [claim for _, results, _ in studies for claim in results.get("claims", ())]
    missing = [name for _, results, _ in studies for name in results.get("missing", ())]
    return page("scoreboard", studies=studies, claims=claims, missing=missing)
