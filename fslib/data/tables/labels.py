"""Which texts mean a gap, and which spell the same label."""

import re
from collections import defaultdict
from collections.abc import Iterable

from fslib.data.tables.numbers import is_number

GAPS = ("NA", "N/A", "n.a.", "#N/A", "NaN", "NULL", "<NA>", "?", "-", "--", "–", "—", ".")
_GAPS = {"", *map(str.lower, GAPS)}
_SIGN = re.compile(r"[-+±/–−]*[+±][-+±/–−]*")
_ALLELES = re.compile(r"(?:(\w)\1+\W?)+")


def is_gap(text: str) -> bool:
    """Among numbers, that is."""
    return text.lower() in _GAPS


def is_word(text: str) -> bool:
    return not is_gap(text) and not is_number(text)


def shape_of(text: str) -> str:
    """What labels such as S1 and T20 have in common."""
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", text))


def gaps_among(texts: Iterable[str]) -> set[str]:
    """The texts that mean a gap: not - beside +, nor NA beside EU and SA, nor Na beside Ca."""
    distinct = set(texts)
    gaps = set(filter(is_gap, distinct))
    others = distinct - gaps
    if gaps - {""} and any(map(_SIGN.fullmatch, others)):
        gaps -= {"-", "--", "–", "—"}
    for text in gaps & {"NA", "Na", "na"}:
        alike = [other for other in others if len(other) == 2 and other.isalpha()]
        alike = [other for other in alike if _case(other) == _case(text)]
        if len(alike) >= 2 and max(map(len, others)) <= 4:
            gaps.remove(text)
    return gaps


def spellings(texts: Iterable[str]) -> list[list[str]]:
    """The sets of texts that differ only in case, each in the order given."""
    found = defaultdict(list)
    for text in texts:
        found[text.casefold()].append(text)
    return [variants for variants in found.values() if len(variants) > 1]


def case_is_chance(variants: list[list[str]]) -> bool:
    """Whether these are words as people type them (clay, Clay, CLAY), not codes (AaBb, hId, Co)."""
    words = [word for each in variants for text in each for word in re.findall(r"[^\W\d_]+", text)]
    folded = [each[0].casefold() for each in variants]
    return (
        all(_case(word) != "mixed" for word in words)
        and not any(map(_ALLELES.fullmatch, folded))
        and any(text == "no" or re.search(r"[^\W\d_]{3}", text) for text in folded)
    )


def _case(word: str) -> str:
    forms = {word.capitalize(): "capitalised", word.lower(): "lower", word.upper(): "upper"}
    return forms.get(word, "mixed")
