"""What the text of a cell means: a gap, a word, or a number as people and spreadsheets write it."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, filterfalse, islice, pairwise
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from fslib.core.arrays import Floats

GAPS = ("NA", "N/A", "n.a.", "#N/A", "NaN", "NULL", "<NA>", "?", "-", "--", "–", "—", ".")
_GAPS = {"", *map(str.lower, GAPS)}
_SIGN = re.compile(r"[-+±/–−]*[+±][-+±/–−]*")
_SHORT_WORDS = {"no", "ja", "si", "ok", "m", "f", "y", "n"}
_DASHES = {"-", "--", "–", "—"}

# A number with a decimal point. One with a decimal comma is read by swapping the two marks.
_NUMBER = re.compile(
    r"""(?:'|=")?                                       # Excel's marks for text
    (?P<bracket>\()?                                    # an accountant's minus
    (?:\+|(?P<minus>[-−–]))?[$€£¥]?\s?(?P<late_minus>-?)(?=\.?\d)
    (?P<whole>\d*|[1-9]\d{0,2}(?:[,'’ ]\d{2,3})*[,'’ ]\d{3}(?![eE]))  # with thousands, if any
    (?:\.(?P<fraction>\d+)?)?(?:[eE](?P<power>[-+]?\d+))?\s?(?P<unit>[%$€£¥]?)
    (?(bracket)\)|(?(fraction)(?P<debit>-?)))"?         # 2.50- is a debit, but 2- a grade""",
    re.VERBOSE | re.ASCII,
)
_SWAPPED = str.maketrans(".,", ",.")
_PLAIN = re.compile(r"-?\d+(\.\d*)?([eE][-+]?\d+)?", re.ASCII)
_LIST = re.compile(r"[1-9]\d?(, ?[1-9]\d?)+")
_MOST_ANSWERS = 20  # that a question offers
_ENOUGH = 10  # cells that show a column's decimal mark, and columns that show a file's


def cell_text(cell: Any) -> str:
    """A cell as tidy text: no padding, 7 rather than 7.0, and nothing for a missing value."""
    if type(cell) is str and cell.isprintable() and " " not in cell:
        return normalize("NFC", cell)  # macOS may save é as an e and an accent
    if isinstance(cell, float | np.floating) and cell.is_integer() and abs(float(cell)) < 1e16:
        return str(int(cell))
    if not isinstance(cell, str) and pd.isna(cell) is True:
        return ""
    return " ".join(re.sub("[\ufeff\u200b\x1a]", "", normalize("NFC", str(cell))).split())


def is_blank(cell: Any) -> bool:
    """Whether a cell looks empty. This is quicker than making its text."""
    return not cell.strip(" \t\n\x1a\xa0\u200b\ufeff") if type(cell) is str else cell is None


def is_gap(text: str) -> bool:
    """Among numbers, that is."""
    return text.lower() in _GAPS


def is_word(text: str) -> bool:
    return not is_gap(text) and not is_number(text)


def tidied(texts: Sequence[str]) -> dict[str, str]:
    """The labels to read otherwise: a gap as nothing, and a word in its first spelling."""
    gaps, first = _gaps_among(set(texts)), dict[str, str]()
    spelling = {text: first.setdefault(text.casefold(), text) for text in texts if text not in gaps}
    variants = {text: usual for text, usual in spelling.items() if text != usual}
    # If case matters in one label, it may in all of them.
    are_words = all(map(_is_a_plain_word, [*variants, *variants.values()]))
    return dict.fromkeys(gaps, "") | (variants if are_words else {})


def _gaps_among(labels: set[str]) -> set[str]:
    """The texts that mean a gap: not - beside +, nor NA beside EU and SA, nor a name such as Na."""
    gaps = set(filter(is_gap, labels))
    others = labels - gaps
    if len(others) == 1 or any(map(_SIGN.fullmatch, others)):
        gaps -= _DASHES
    if any(re.fullmatch("[A-Z]{2}", text) for text in others - {"NO"}):
        gaps.discard("NA")
    return {text for text in gaps if not (text.isalpha() and text.istitle())}


def _is_a_plain_word(text: str) -> bool:
    """Whether a text spells a word (clay, Clay, CLAY) and no code (AaBb, Co)."""
    word = text.casefold()
    is_usual = text in (word, word.upper(), word.title(), word.capitalize())
    # Genotypes and chemical symbols have one or two different letters, and few words do.
    is_long = len(set(word)) > 2 or word in _SHORT_WORDS
    return is_usual and is_long and word.replace(" ", "").isalpha()


def parse_number(text: str, decimal: str | None) -> float | None:
    """The value of a cell, or None if it is no number. ``decimal`` decides cells like 1,234."""
    value = _value(text, decimal or ".")
    return _value(text, "." if decimal == "," else ",") if value is None else value


def _value(text: str, decimal: str) -> float | None:
    """The value of a cell that is a number with this decimal mark."""
    text = text.translate(_SWAPPED) if decimal == "," else text
    if _PLAIN.fullmatch(text):  # as most are, which is quicker
        return float(text)
    if not (parts := _NUMBER.fullmatch(text)):
        return None
    whole, power = re.sub(r"\D", "", parts["whole"]), int(parts["power"] or 0)
    value = float(f"{whole}.{parts['fraction'] or 0}e{power - 2 * (parts['unit'] == '%')}")
    return -value if any(parts.group("bracket", "minus", "late_minus", "debit")) else value


def is_number(text: str) -> bool:
    return parse_number(text, "," if "," in text else ".") is not None  # the likelier mark first


def decimal_mark(columns: Iterable[Sequence[str]]) -> str | None:
    """The mark that the columns of numbers show, if they agree. Lists of answers have no say."""
    marks = set(islice(chain.from_iterable(map(_marks_shown, columns)), _ENOUGH))
    return marks.pop() if len(marks) == 1 else None


def _marks_shown(cells: Sequence[str]) -> set[str]:
    """The marks of a column's first few cells that are a number with only one of the two."""
    first = list(islice(filterfalse(is_gap, cells), _ENOUGH))
    if 2 * sum(map(is_number, first)) < len(first) or are_lists(cells):
        return set()
    marked = (text for text in cells if "." in text or "," in text)
    fitting = ([mark for mark in ".," if _value(text, mark) is not None] for text in marked)
    return set(islice((marks[0] for marks in fitting if len(marks) == 1), _ENOUGH))


def are_lists(cells: Sequence[str]) -> bool:
    """Whether the commas part ticked answers, as in 1,3 and 2,3,4: small numbers, in order."""
    with_commas = {cell for cell in cells if "," in cell}
    if len(with_commas) < 2 or not all(map(_LIST.fullmatch, with_commas)):
        return False
    lists = [list(map(int, cell.split(","))) for cell in with_commas]
    are_halves = all(answers[1:] == [5] for answers in lists)
    are_ordered = all(a < b <= _MOST_ANSWERS for answers in lists for a, b in pairwise(answers))
    return are_ordered and not are_halves


def has_fractions(values: Floats) -> bool:
    return bool((values > np.floor(values)).any())


def is_sorted(values: Floats) -> bool:
    """Upwards or downwards."""
    return bool((np.diff(values) >= 0).all() or (np.diff(values) <= 0).all())


def last_digit(values: Floats) -> Floats:
    """What each value was rounded to, such as 0.01 for 2.75; at most 1, and 0 if it was not."""
    units = 10.0 ** -np.arange(9)
    scaled = values[..., None] / units
    return (units * (np.abs(scaled - scaled.round()) <= 1e-12 * np.abs(scaled))).max(axis=-1)
