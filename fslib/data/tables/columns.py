"""From a sheet's cells to columns of numbers or of categories."""

import re

import numpy as np
import pandas as pd

from fslib.core.arrays import Bools
from fslib.data.tables.errors import TableError, listing
from fslib.data.tables.labels import case_is_chance, gaps_among, is_gap, spellings
from fslib.data.tables.numbers import are_lists
from fslib.data.tables.sheet import Sheet

# A spreadsheet's error, a detection limit, or a number with its unit.
_FAILED_NUMBER = re.compile(
    r"#[A-Z/0]+[!?]|#{3,}|[<>≤≥]=? ?[\d.,]+|-?\d+([.,]\d+ ?| )[^\d\s.,-]{1,5}"
)
_NO_READING = re.compile(r"n[./]?d\.?|bdl|<? ?lo[dq]|not detected|traces?|missing|#.*", re.I)
_DATE = re.compile(
    r"\d{1,4}([-/. ])(\d{1,2}|[A-Za-z]{3,9})\1\d{2,4}(?!\d)"
    r"|\d{1,2}:\d\d\b|[A-Z][a-z]{2,8} \d\d?, \d{4}|\d{4}[ -]([A-Z][a-z]{2}|[QW]\d\d?|[01]\d)$"
)
_MOST_CODES = 10  # different whole numbers, which may stand among labels such as 5+
_MOST_STRAYS = 5  # different words; more of them make a column of text


def as_written(sheet: Sheet, j: int) -> np.ndarray:
    """Each row's text in column j."""
    return sheet.cells(j).texts[sheet.cells(j).codes]


def declared_gaps(sheet: Sheet, j: int) -> Bools:
    """Which of the column's texts are empty, or named in ``missing``."""
    _, texts, values, _ = sheet.cells(j)
    codes = {"", *sheet.missing}
    return np.array([text in codes for text in texts]) | np.isin(values, sheet.missing_numbers)


def categories(sheet: Sheet, j: int, labels: np.ndarray) -> pd.Series:
    """Column j with these labels in place of its texts; an empty one is a gap."""
    codes, levels = pd.factorize(pd.Series(labels).mask(labels == ""), sort=True)
    column = pd.Categorical.from_codes(codes[sheet.cells(j).codes], levels.tolist())
    return pd.Series(column, sheet.body.index)


def declared_categories(sheet: Sheet, j: int) -> pd.Series:
    """Column j with its labels exactly as they are written."""
    labels = np.where(declared_gaps(sheet, j), "", sheet.cells(j).texts)
    _note_labels(sheet, j, [label for label in labels if label and is_gap(label)])
    return categories(sheet, j, labels)


def typed(sheet: Sheet, j: int, *, must_be_numbers: bool = False) -> pd.Series:
    """Column j as floats or as categories. Stray text among numbers is an error."""
    if not sheet.is_numeric[j]:
        if sheet.body.iloc[:, j].dtype.name == "category" and not must_be_numbers:
            return declared_categories(sheet, j)
        if (words := words_in(sheet, j)).any():
            if must_be_numbers or not _holds_text(sheet, j, words):
                raise _stray_text(sheet, j, words)
            return _guessed_categories(sheet, j)
        _require_one_reading(sheet, j)
    numbers = sheet.numbers[:, j]
    if (infinite := np.isinf(numbers)).any():
        raise TableError(
            f"{sheet.place(infinite, j)} is infinite. Correct the cell, or set "
            f"{missing_option(sheet, ['inf'])}."
        )
    return pd.Series(numbers, sheet.body.index)


def is_dates(texts: pd.Index | np.ndarray) -> bool:
    return all(_DATE.match(text) or is_gap(text) for text in texts)


def are_readings(texts: np.ndarray) -> bool:
    """Whether most texts are numbers with a unit or a limit."""
    some = texts[:200]
    return 2 * sum(bool(_FAILED_NUMBER.fullmatch(t)) for t in some) > len(some) and not is_dates(
        some
    )


def missing_option(sheet: Sheet, codes: list[str]) -> str:
    """The option that makes gaps of these codes too."""
    return f"missing={','.join([*sheet.missing, *codes])}"


def words_in(sheet: Sheet, j: int) -> Bools:
    """Which of the column's texts are neither numbers nor gaps."""
    _, texts, values, _ = sheet.cells(j)
    words = np.isnan(values) & ~declared_gaps(sheet, j)
    words[words] = [not is_gap(text) for text in texts[words]]
    return words


def _holds_text(sheet: Sheet, j: int, words: Bools) -> bool:
    """Whether the words are labels, as any numbers beside them then are, or failed readings."""
    codes, texts, values, _ = sheet.cells(j)
    counts, numbers = np.bincount(codes), ~np.isnan(values) & ~declared_gaps(sheet, j)
    n_words, n_numbers = counts[words].sum(), counts[numbers].sum()
    if not n_numbers:  # labels such as <20 or 5 mg recur, and readings do not
        recur = words.sum() <= min(_MOST_CODES, n_words / 2)
        return bool(recur or not are_readings(texts[words]))
    if are_lists(texts.tolist()):
        return True
    plain = words.copy()
    plain[words] = [not _FAILED_NUMBER.fullmatch(text) for text in texts[words]]
    whole = not (values[numbers] % 1).any()
    if plain.sum() > _MOST_STRAYS and counts[plain].sum() > n_numbers * (0.1 if whole else 1):
        return True
    if any(map(_NO_READING.fullmatch, texts[words])):
        return False
    if plain.sum() > numbers.sum() and n_words > n_numbers:
        return True
    are_codes = whole and numbers.sum() <= min(_MOST_CODES, n_numbers / 2)
    are_ranges = n_words > 2 and all(re.search(r"\d", text) for text in texts[words])
    are_several = counts[words].min() > 2 and words.sum() > 2  # cards: 2 to 10, J, Q, K
    return bool(are_codes and (n_words > n_numbers or are_ranges or are_several))


def _stray_text(sheet: Sheet, j: int, words: Bools) -> TableError:
    codes, texts, _, _ = sheet.cells(j)
    strays, advice = texts[words].tolist(), "Correct or empty the cell."
    if len(strays) <= _MOST_STRAYS and not any(re.search(r",|\d", text) for text in strays):
        advice = f"If it means that there is no value, set {missing_option(sheet, strays)}."
    return TableError(
        f"{sheet.place(words[codes], j)}: {strays[0]!r} is not a number. {advice} If the column "
        "holds labels, name it in categories=."
    )


def _require_one_reading(sheet: Sheet, j: int) -> None:
    codes, texts, values, unclear = sheet.cells(j)
    if unclear.any():
        raise TableError(
            f"{sheet.place(unclear[codes], j)}: {texts[unclear][0]} could have a decimal mark or a "
            "thousands separator. Say which is the decimal mark, with decimal=. or decimal=,"
        )
    shares = np.array([text.endswith("%") for text in texts])
    if shares.any() and (bare := ~shares & (np.abs(values) > 1) & ~declared_gaps(sheet, j)).any():
        raise TableError(
            f"{sheet.place(bare[codes], j)}: {texts[bare][0]} has no % sign, but "
            f"{texts[shares][0]} in the same column has. Write them alike."
        )


def _guessed_categories(sheet: Sheet, j: int) -> pd.Series:
    """Column j without its words for a gap, and with the commonest spelling of each label."""
    codes, texts, _, _ = sheet.cells(j)
    name, texts = sheet.names[j], np.where(declared_gaps(sheet, j), "", texts)
    read_as = dict.fromkeys(gaps := gaps_among(texts), "")
    if words := sorted(gaps - {""}):
        sheet.notes.append(f"Among labels, {listing(words)} means a gap, unless in categories=.")
    _note_labels(sheet, j, [text for text in texts if is_gap(text) and text not in gaps])
    commonest_first = texts[np.argsort(-np.bincount(codes), kind="stable")]
    if variants := spellings(text for text in dict.fromkeys(commonest_first) if text not in gaps):
        sets = listing([" / ".join(each) for each in variants], 3)
        if case_is_chance(variants):
            read_as |= {text: each[0] for each in variants for text in each}
            sheet.notes.append(f"In “{name}”, case was ignored ({sets}); categories= keeps it.")
        else:
            sheet.notes.append(f"In “{name}”, case tells labels apart ({sets}).")
    return categories(sheet, j, np.array([read_as.get(text, text) for text in texts], dtype=object))


def _note_labels(sheet: Sheet, j: int, labels: list[str]) -> None:
    if labels := sorted(set(labels)):
        sheet.notes.append(
            f"In “{sheet.names[j]}”, {listing(labels)} was read as a label; if it is a gap, set "
            f"{missing_option(sheet, labels)}."
        )
