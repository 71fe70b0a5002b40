"""Notebook output: rounded text for the reader, with the exact results in its metadata.

nbval compares the text and ignores the metadata; ``fslib run`` turns the metadata into
``results.json`` and CSV files. All text is escaped, so it never becomes markup or maths.
"""

import json
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, Literal

import numpy as np
import pandas as pd
from IPython.display import display

from fslib.core.spreadsheet import csv_text
from fslib.data import HOW_TO_GET

Digits = int | str | Mapping[str, int | str]

_NO_MATHS = "tex2jax_ignore mathjax_ignore"


def show(table: pd.DataFrame, name: str, digits: Digits = 3, *, rows: int | None = None) -> None:
    """Display a table, which a run also saves whole as ``name``.csv.

    ``digits`` is a number of decimals or a format such as ".2g" or ".0%", for all columns or by
    column. A named index is shown and any other is dropped. ``rows`` limits the rows displayed.
    """
    table = _flat(table)
    shown = table.iloc[:rows]
    html, text = render(shown, digits)
    if len(shown) < len(table):
        rest = f"The first {len(shown)} of {len(table):,} rows."
        html, text = f'{html}<p class="aside">{rest}</p>', f"{text}\n{rest}"
    publish(html, text, tables={name: csv_text(table)})


def save(table: pd.DataFrame, name: str) -> None:
    """Have a run save a table as ``name``.csv, without displaying it."""
    publish(tables={name: csv_text(_flat(table))})


def say(text: str, kind: Literal["result", "answer", "notice"] = "result") -> None:
    """Display a computed sentence. An answer or a notice stands out."""
    publish(_paragraph(text, kind), text)


def section(title: str, text: str = "") -> None:
    """Display a heading and a paragraph."""
    body = f'<p class="{_NO_MATHS}">{escape(text)}</p>' if text else ""
    publish(f'<h2 class="{_NO_MATHS}">{escape(title)}</h2>{body}', f"{title}\n{text}")


def notice_missing(names: Sequence[str], instead: str) -> None:
    """If any data sets are missing, say so, what happens ``instead``, and how to get them."""
    if names:
        text = f"Data not available: {', '.join(names)}. {instead} {HOW_TO_GET}"
        publish(_paragraph(text, "notice"), text, missing=list(names), notices=[text])


def record(**metrics: Any) -> None:
    """Add numbers, strings or lists to the run's metrics, without displaying them."""
    publish(metrics=metrics)


def publish(html: str = "", text: str = "", **results: Any) -> None:
    """Display ``html``, with ``results`` for the run's files riding along."""
    written = json.dumps(results, default=lambda value: value.tolist())
    plain = json.loads(written, parse_constant=lambda _: None)  # JSON has no NaN or infinity
    bundle = {"text/html": html, "text/plain": text} if html else {}
    display(bundle, raw=True, metadata={"fslib": plain} if plain else {})


def number(value: float, digits: int | str = 3) -> str:
    """A rounded number that is never "-0.000"; NaN is blank."""
    style = f".{digits}f" if isinstance(digits, int) else digits
    return "" if np.isnan(value) else format(value, f"z{style}")


def style_for(size: float, digits: int = 3) -> str:
    """The format that shows numbers to the first ``digits`` digits of ``size``."""
    if not 1e-5 < size < 1e9:
        return f".{digits}g"
    return f",.{max(digits - 1 - int(np.floor(np.log10(size))), 0)}f"


def significant(value: float, digits: int = 3) -> str:
    return number(value, style_for(abs(value), digits))


def render(table: pd.DataFrame, digits: Digits = 3) -> tuple[str, str]:
    """A table as HTML and as plain text, with numbers to the right and words to the left."""
    columns, sides = [], []
    for name, values in table.items():
        style = digits.get(name, 3) if isinstance(digits, Mapping) else digits
        columns.append([str(name), *(_cell(value, style) for value in values)])
        sides.append("right" if values.dtype.kind in "iuf" else "left")
    lines = list(zip(*columns, strict=True))

    def html_row(cells: Sequence[str], tag: str) -> str:
        pairs = zip(cells, sides, strict=True)
        inner = "".join(f'<{tag} style="text-align:{s}">{escape(c)}</{tag}>' for c, s in pairs)
        return f"<tr>{inner}</tr>\n"

    head, body = html_row(lines[0], "th"), "".join(html_row(line, "td") for line in lines[1:])
    html = f'<table class="{_NO_MATHS}"><thead>{head}</thead><tbody>{body}</tbody></table>'
    return html, "\n".join(" | ".join(line) for line in lines)


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index(drop=not any(table.index.names), allow_duplicates=True)


def _paragraph(text: str, kind: str) -> str:
    body = escape(text) if kind == "result" else f"<strong>{escape(text)}</strong>"
    return f'<p class="{kind} {_NO_MATHS}">{body}</p>'


def _cell(value: Any, digits: int | str) -> str:
    if isinstance(value, float | np.floating):
        return number(float(value), digits)
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return "" if value is None or value is pd.NA else str(value)
