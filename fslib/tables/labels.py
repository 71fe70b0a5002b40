"""Which texts mean a gap, and which spell the same label."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from fslib.tables.numbers import is_number

GAPS = ("NA", "N/A", "n.a.", "#N/A", "NaN", "NULL", "<NA>", "?", "-", "--", "–", "—", ".")
_GAPS = {"", *map(str.lower, GAPS)}
_SIGN = re.compile(r"[-+±/–−]*[+±][-+±/–−]*")
_LETTERS = re.compile(r"[^\W\d_]+")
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
    """The texts that mean a gap: not - beside +, nor NA beside EU and SA, nor a name such as Na."""
    distinct = set(texts)
    gaps = set(filter(is_gap, distinct))
    others = distinct - gaps
    if gaps - {""} and (len(others) == 1 or any(map(_SIGN.fullmatch, others))):
        gaps -= {"-", "--", "–", "—"}
    for na in gaps & {"NA", "na"}:
        lengths = [len(text) for text in others if text.isalpha() and _case(text) == _case(na)]
        are_codes = lengths.count(2) >= 2 or (na == "NA" and 2 in lengths and len(lengths) > 2)
        if are_codes and max(map(len, others)) <= 5:
            gaps.remove(na)
    return {text for text in gaps if not (text.isalpha() and _case(text) == "capitalised")}


def spellings(texts: Iterable[str]) -> list[list[str]]:
    """The sets of texts that differ only in case, each in the order given."""
    found = defaultdict(list)
    for text in texts:
        found[text.casefold()].append(text)
    return [variants for variants in found.values() if len(variants) > 1]


def case_is_chance(labels: Sequence[str]) -> bool:
    """Whether those that differ in case are words (clay, Clay, CLAY), not codes (AaBb, hId, Co)."""
    variants = [text for each in spellings(labels) for text in each]
    words = [_LETTERS.findall(text) for text in variants]
    for text, each in zip(variants, words, strict=True):
        has_alleles = _ALLELES.fullmatch(text.casefold()) or ("/" in text and spellings(set(each)))
        if has_alleles or "mixed" in map(_case, each):
            return False
    # Short ones need company to show it: ja and Ja beside nein, or M and m beside F.
    is_beside_a_word = any(len(text) > 2 and text[1:].islower() for text in labels)
    return (
        any(len(word) > 2 or word.casefold() == "no" for each in words for word in each)
        or (is_beside_a_word and all(text.isalpha() and text[1:].islower() for text in variants))
        or {text.casefold() for text in labels} in ({"m", "f"}, {"y", "n"})
    )


def _case(word: str) -> str:
    forms = {word.capitalize(): "capitalised", word.lower(): "lower", word.upper(): "upper"}
    return forms.get(word, "mixed")
