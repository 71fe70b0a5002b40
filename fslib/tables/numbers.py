"""Numbers as people type them and as spreadsheets display them."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, pairwise

import numpy as np

from fslib.core.arrays import Floats

_DRESSED = re.compile(
    r"""(?:'|=")?(?P<open>\()?(?P<sign>[-+−–]?)[$€£¥]?\s?(?P<late_sign>-?)
    (?P<digits>[.,]?\d(?:[\d.,'’\s]*\d)?[.,]?)(?P<exponent>[eE][-+]?\d+)?
    \s?(?P<unit>[%$€£¥]?)(?(open)\)|(?P<trailing_sign>-?))"?""",
    re.VERBOSE | re.ASCII,
)
_TWO_READINGS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_SHAPES = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{other}'’ ]\d{{2,3}})*[{other}'’ ]\d{{3}})(?:[{mark}](\d*))?"
    )
    for mark, other in (".,", ",.")
}
_SPACES = str.maketrans("\xa0\u202f\u2009", "   ")
_PLAIN = {mark: re.compile(rf"-?\d+([{mark}]\d*)?([eE][-+]?\d+)?", re.ASCII) for mark in ".,"}
_LIST = re.compile(r"[1-9]\d?(, ?[1-9]\d?)+")
_VOTES = 200  # the cells of a column that are asked for its decimal mark
_ENOUGH = 10  # cells that show a column's mark, and columns that show a file's
_CONVERSIONS: list[tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = [
    (np.positive, np.positive),
    (np.positive, np.reciprocal),
    (np.positive, np.log),
    (np.log, np.positive),
]


class Ambiguous(ValueError):
    """A cell such as 1,234, with no other to show which mark is the decimal one."""


def parse_number(text: str, decimal: str | None) -> float | None:
    """The value of a cell, or None if it is no number. ``decimal`` decides cells like 1,234."""
    if decimal and _PLAIN[decimal].fullmatch(text):
        return float(text.replace(",", "."))
    parts = _DRESSED.fullmatch(text.translate(_SPACES))
    if not parts:
        return None
    marks = ".,"
    if _TWO_READINGS.fullmatch(parts["digits"]) and not parts["exponent"]:
        if decimal is None:
            raise Ambiguous(text)
        marks = decimal
    for mark in marks:
        if shape := _SHAPES[mark].fullmatch(parts["digits"]):
            whole = re.sub(r"\D", "", shape[1])
            power = int((parts["exponent"] or "e0")[1:]) - 2 * (parts["unit"] == "%")
            value = float(f"{whole}.{shape[2] or 0}e{power}")
            signs = parts["open"] or parts["sign"].strip("+") or parts["late_sign"]
            return -value if signs or parts["trailing_sign"] else value
    return None


def is_number(text: str) -> bool:
    return bool(_PLAIN[","].fullmatch(text)) or parse_number(text, ".") is not None


def could_be_thousands(texts: Iterable[str]) -> bool:
    """Whether all numbers are like 1.069, with no 987 or round thousands to explain the dot."""
    cells = list(filter(is_number, texts))
    alike = all("." in cell and _TWO_READINGS.fullmatch(cell.lstrip("-")) for cell in cells)
    return alike and 2 * sum(cell.endswith("00") for cell in cells) <= len(cells)


def decimal_mark(columns: Iterable[Sequence[str]]) -> str | None:
    """The mark that the columns of numbers show, if they agree. Lists of answers have no say."""
    marks: list[str | None] = []
    for column in columns:
        cells = column[:_VOTES]
        shown = set(islice(filter(None, map(_mark_shown, cells)), _ENOUGH))
        if shown and 2 * sum(map(is_number, cells[:8])) >= len(cells[:8]) and not are_lists(cells):
            marks += shown
        if len(marks) >= _ENOUGH:
            break
    return marks[0] if len(set(marks)) == 1 else None


def are_lists(cells: Sequence[str]) -> bool:
    """Whether the commas part ticked answers, as in 1,3 and 2,3,4: small numbers, in order."""
    with_commas = {cell for cell in cells if "," in cell}
    if len(with_commas) < 2 or not all(map(_LIST.fullmatch, with_commas)):
        return False
    lists = [list(map(int, cell.split(","))) for cell in with_commas]
    are_halves = all(answers[1:] == [5] for answers in lists)
    return not are_halves and all(a < b <= 20 for answers in lists for a, b in pairwise(answers))


def is_sorted(values: Floats) -> bool:
    """Upwards or downwards."""
    return bool((np.diff(values) >= 0).all() or (np.diff(values) <= 0).all())


def last_digit(values: Floats) -> Floats:
    """What each value was rounded to, such as 0.01 for 2.75; at most 1, and 0 if it was not."""
    units = 10.0 ** -np.arange(9)
    scaled = values[..., None] / units
    return (units * (np.abs(scaled - scaled.round()) <= 1e-12 * np.abs(scaled))).max(axis=-1)


def is_converted(x: Floats, y: Floats) -> bool:
    """Whether x is y in other units but for rounding: linear, reciprocal or logarithmic."""
    known = ~np.isnan(x + y)
    x, y = x[known], y[known]
    n_values = min(len(np.unique(x)), len(np.unique(y)))
    if len(x) < 8 or n_values < 3:
        return False
    x_step, y_step = last_digit(x).min() / 2, last_digit(y).min() / 2
    for f, g in _CONVERSIONS if n_values >= 10 else _CONVERSIONS[:1]:
        with np.errstate(all="ignore"):
            u, v = f(x), g(y)
            # A few levels, such as those of standards, could fit within their rounding by chance.
            least = 1 - 1e-9 if n_values < 10 else 0.995 if f is g and x_step != y_step else 0.998
            if not np.corrcoef(u, v)[0, 1] ** 2 > least:
                continue
        slack = np.abs(f(x + x_step) - u) + np.abs(g(y + y_step) - v) * u.std() / v.std()
        slack += 1e-5 * np.ptp(u)
        line = np.polynomial.Polynomial.fit(v, u, 1, w=1 / slack)
        if (np.abs(u - line(v)) <= 1.5 * slack).all():
            return True
    return False


def _mark_shown(text: str) -> str | None:
    if "." not in text and "," not in text:
        return None
    parts = _DRESSED.fullmatch(text.translate(_SPACES).strip())
    if not parts:
        return None
    fitting = [mark for mark, shape in _SHAPES.items() if shape.fullmatch(parts["digits"])]
    return fitting[0] if len(fitting) == 1 else None
