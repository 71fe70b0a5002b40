"""Numbers as people type them and as spreadsheets display them."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise

import numpy as np

from fslib.core.arrays import Floats

# A number in Excel's text marks, in an accountant's brackets, or with a currency or a % sign.
_DRESSED = re.compile(
    r"""(?:'|=")?(?P<open>\()?(?P<sign>[-+−–]?)[$€£¥]?\s?(?P<late_sign>-?)
    (?P<digits>[.,]?\d(?:[\d.,'’\s]*\d)?[.,]?)(?P<exponent>[eE][-+]?\d+)?
    \s?(?P<unit>[%$€£¥]?)(?(open)\))"?""",
    re.VERBOSE | re.ASCII,
)
_TWO_READINGS = re.compile(r"[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*")
# For each decimal mark, the whole part with any thousands separators, and the fraction.
_SHAPES = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{other}'’ ]\d{{2,3}})*[{other}'’ ]\d{{3}})(?:[{mark}](\d*))?"
    )
    for mark, other in (".,", ",.")
}
_SPACES = str.maketrans("\xa0\u202f\u2009", "   ")
_PLAIN = {mark: re.compile(rf"-?\d+([{mark}]\d*)?([eE][-+]?\d+)?", re.ASCII) for mark in ".,"}
_LIST = re.compile(r"[1-9]\d?(, ?[1-9]\d?)+")
_ENOUGH = 10  # cells that show a column's mark, and columns that show a file's


def parse_number(text: str, decimal: str | None) -> float | None:
    """The value of a cell, or None if it is no number. ``decimal`` decides cells like 1,234."""
    decimal = decimal or "."
    if _PLAIN[decimal].fullmatch(text):
        return float(text.replace(",", "."))
    if not (parts := _DRESSED.fullmatch(text.translate(_SPACES))):
        return None
    for mark in (",", ".") if parts["exponent"] else (decimal, ".", ","):
        if shape := _SHAPES[mark].fullmatch(parts["digits"]):
            whole = re.sub(r"\D", "", shape[1])
            power = int((parts["exponent"] or "e0")[1:]) - 2 * (parts["unit"] == "%")
            value = float(f"{whole}.{shape[2] or 0}e{power}")
            is_negative = parts["open"] or parts["sign"].strip("+") or parts["late_sign"]
            return -value if is_negative else value
    return None


def is_number(text: str) -> bool:
    return bool(_PLAIN[","].fullmatch(text)) or parse_number(text, ".") is not None


def unclear_cells(numbers: list[str], decimal: str | None, file_has_thousands: bool) -> set[str]:
    """The cells of a column, such as 1,234, whose mark could be a decimal or a thousands one."""
    doubtful = {text for text in numbers if _TWO_READINGS.fullmatch(text)}
    if decimal is None or not (doubtful := {text for text in doubtful if decimal not in text}):
        return doubtful
    other = "," if decimal == "." else "."
    if with_decimals := [text for text in numbers if decimal in text]:
        # Beside 1,234.5 it is over a thousand, but beside 6.876 it may be a slip.
        return set() if any(other in text for text in with_decimals) else doubtful
    # Among whole numbers, a 987 or mostly round hundreds show the mark to part thousands.
    are_round = 2 * sum(text.endswith("00") for text in doubtful) > len(doubtful)
    return set() if len(doubtful) < len(numbers) or are_round or file_has_thousands else doubtful


def decimal_mark(columns: Iterable[Sequence[str]]) -> str | None:
    """The mark that the columns of numbers show, if they agree. Lists of answers have no say."""
    marks: list[str | None] = []
    for cells in columns:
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


def _mark_shown(text: str) -> str | None:
    """The only decimal mark with which the text is a number, if there is just one."""
    if "." not in text and "," not in text:
        return None
    parts = _DRESSED.fullmatch(text.translate(_SPACES).strip())
    if not parts:
        return None
    fitting = [mark for mark, shape in _SHAPES.items() if shape.fullmatch(parts["digits"])]
    return fitting[0] if len(fitting) == 1 else None
