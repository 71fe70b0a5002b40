"""Numbers as people type them and as spreadsheets display them."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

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
_VOTES = 200


class Ambiguous(ValueError):
    """A cell such as 1,234, with no other to show which mark is the decimal one."""


def parse_number(text: str, decimal: str | None) -> float | None:
    """The value of a cell, or None if it is no number. ``decimal`` decides cells like 1,234."""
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


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the unambiguous numbers use, if any do."""
    votes = Counter(islice(filter(None, map(_mark_shown, cells)), _VOTES))
    return votes.most_common(1)[0][0] if votes else None


def _mark_shown(text: str) -> str | None:
    if "." not in text and "," not in text:
        return None
    parts = _DRESSED.fullmatch(text.translate(_SPACES).strip())
    if not parts:
        return None
    fitting = [mark for mark, shape in _SHAPES.items() if shape.fullmatch(parts["digits"])]
    return fitting[0] if len(fitting) == 1 else None
