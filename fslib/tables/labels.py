"""Which texts mean a gap, and which spell the same label."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from fslib.tables.numbers import is_number

GAPS = ("NA", "N/A", "n.a.", "#N/A", "NaN", "NULL", "<NA>", "?", "-", "--", "–", "—", ".")
_GAPS = {"", *map(str.lower, GAPS)}
_SIGN = re.compile(r"[-+±/–−]*[+±][-+±/–−]*")
_SHORT_WORDS = {"no", "ja", "si", "ok", "m", "f", "y", "n"}
_DASHES = {"-", "--", "–", "—"}


def is_gap(text: str) -> bool:
    """Among numbers, that is."""
    return text.lower() in _GAPS


def is_word(text: str) -> bool:
    return not is_gap(text) and not is_number(text)


def gaps_among(texts: Iterable[str]) -> set[str]:
    """The texts that mean a gap: not - beside +, nor NA beside EU and SA, nor a name such as Na."""
    distinct = set(texts)
    gaps = set(filter(is_gap, distinct))
    others = distinct - gaps
    if gaps - {""} and (len(others) == 1 or any(map(_SIGN.fullmatch, others))):
        gaps -= _DASHES
    codes = [text for text in others if len(text) == 2 and text.isalpha() and text.isupper()]
    if codes and not {"YES", "NO"} >= others:
        gaps.discard("NA")
    return {text for text in gaps if not (text.isalpha() and text.istitle())}


def spellings(texts: Iterable[str]) -> list[list[str]]:
    """The sets of texts that differ only in case, each in the order given."""
    found = defaultdict(list)
    for text in texts:
        found[text.casefold()].append(text)
    return [variants for variants in found.values() if len(variants) > 1]


def is_a_plain_word(variants: Sequence[str]) -> bool:
    """Whether texts that differ in case spell a word (clay, Clay, CLAY) and no code (AaBb, Co)."""
    word = variants[0].casefold()
    is_usual = all(
        text in (word, word.upper(), word.title(), word.capitalize()) for text in variants
    )
    # Genotypes and chemical symbols have one or two different letters, and few words do.
    return (
        is_usual
        and word.replace(" ", "").isalpha()
        and (len(set(word)) > 2 or word in _SHORT_WORDS)
    )
