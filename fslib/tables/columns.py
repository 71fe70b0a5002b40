"""From a sheet's cells to columns of numbers or of categories."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from fslib.core.arrays import Bools
from fslib.core.checks import MOST_CLASSES
from fslib.core.wording import listing
from fslib.tables.cells import are_lists, gaps_among, is_a_plain_word, is_gap, spellings
from fslib.tables.errors import TableError
from fslib.tables.sheet import Sheet

# A spreadsheet's error, a detection limit, or a number with its unit or a minus after it.
_FAILED_NUMBER = re.compile(
    r"#[A-Z/0]+[!?]|#{3,}|[<>≤≥]=? ?[\d.,]+|-?\d+([.,]\d+ ?| )[^\d\s.,-]{1,5}|\d+-"
)
NO_READING = re.compile(r"n[./]?d\.?|bdl|<? ?lo[dq]|not detected|traces?|missing|#.*", re.I)
_NO_LABEL = re.compile(f"{_FAILED_NUMBER.pattern}|{NO_READING.pattern}", re.I)
_DATE = re.compile(
    r"\d{1,4}([-/. ])(\d{1,2}|[A-Za-z]{3,9})\1\d{2,4}(?!\d)"
    r"|\d{1,2}:\d\d\b|[A-Z][a-z]{2,8} \d\d?, \d{4}|\d{4}[ -]([A-Z][a-z]{2}|[QW]\d\d?|[01]\d)$"
)
_MOST_LEVELS = 10  # of labels such as 5 mg
_FEW = 0.1  # words for each number; with no more, the words are slips
_MOST_STRAYS = 5  # different words; more of them make a column of text


def filled_texts(sheet: Sheet, j: int) -> np.ndarray:
    """The column's texts, with those that ``missing`` names emptied."""
    _, texts, values, _ = sheet.cells(j)
    named = np.array([text in sheet.missing for text in texts], dtype=bool)
    return np.where(named | np.isin(values, sheet.missing_numbers), "", texts)


def categories(sheet: Sheet, j: int, read_as: Mapping[str, str]) -> pd.Series:
    """Column j with its labels as they are written, or as in ``read_as``. An empty one is a gap."""
    labels = np.array([read_as.get(text, text) for text in filled_texts(sheet, j)], object)
    if doubtful := sorted(set(filter(is_gap, labels)) - {""}):
        advice = f"set {missing_option(sheet, doubtful)} if it is a gap"
        sheet.notes.append(f"In “{sheet.names[j]}”, {listing(doubtful)} is a label; {advice}.")
    return as_categories(sheet, j, labels)


def as_categories(sheet: Sheet, j: int, labels: np.ndarray) -> pd.Series:
    codes, levels = pd.factorize(pd.Series(labels).mask(labels == ""), sort=True)
    column = pd.Categorical.from_codes(codes[sheet.cells(j).codes], levels.tolist())
    return pd.Series(column, sheet.body.index)


def typed(sheet: Sheet, j: int, *, must_be_numbers: bool = False) -> pd.Series:
    """Column j as floats or as categories. Stray text among numbers is an error."""
    if not sheet.is_numeric[j]:
        if sheet.body.iloc[:, j].dtype.name == "category" and not must_be_numbers:
            return categories(sheet, j, {})
        if (words := words_in(sheet, j)).any():
            if must_be_numbers or not _holds_text(sheet, j, words):
                raise _stray_text(sheet, j, words)
            return guessed_categories(sheet, j)
        _require_one_reading(sheet, j)
    if (infinite := np.isinf(sheet.numbers[:, j])).any():
        option = missing_option(sheet, ["inf"])
        raise TableError(f"{sheet.place(infinite, j)} is infinite. Correct it, or set {option}.")
    return pd.Series(sheet.numbers[:, j], sheet.body.index)


def target_in(sheet: Sheet, j: int, as_text: bool, is_kept: bool) -> pd.Series:
    """Column j as a target, in which no class may vanish into a gap or into another class."""
    if as_text or sheet.body.iloc[:, j].dtype.name == "category":
        return categories(sheet, j, {})
    y, name = typed(sheet, j), sheet.names[j]
    if y.dtype != float:
        if words := [label for label in y.cat.categories if is_gap(label) and label.isalpha()]:
            raise TableError(
                f"In the target {name!r}, {words[0]} could be a class or a gap. Set "
                f"categories={name} for a class, or {missing_option(sheet, words)} for a gap."
            )
    elif not is_kept and y.nunique() <= min(MOST_CLASSES, len(y) / 2):
        written = pd.Series(sheet.texts(j), y.to_numpy())[y.to_numpy() % 1 > 0].drop_duplicates()
        if len(alike := written[written.index.duplicated(keep=False)].sort_index()):
            raise TableError(
                f"The target {name!r} has both {alike.iloc[0]} and {alike.iloc[1]}. Set "
                f"categories={name} if they are two classes, or keep={name} if one number."
            )
    return y


def is_dates(texts: pd.Index | np.ndarray) -> bool:
    are_dilutions = all(text.startswith("1:") for text in texts)
    return not are_dilutions and all(_DATE.match(text) or is_gap(text) for text in texts)


def are_readings(texts: np.ndarray) -> bool:
    """Whether most texts are numbers with a unit or a limit."""
    n_failed = sum(bool(_FAILED_NUMBER.fullmatch(text)) for text in texts)
    return 2 * n_failed > len(texts) and not is_dates(texts)


def missing_option(sheet: Sheet, codes: list[str]) -> str:
    """The option that makes gaps of these codes too."""
    option = f"missing={','.join([*sheet.missing, *codes])}"
    return f"'{option}'" if re.search(r"[<>!&|;() ]", option) else option  # for the shell


def words_in(sheet: Sheet, j: int) -> Bools:
    """Which of the column's texts are neither numbers nor gaps."""
    words = np.isnan(sheet.cells(j).values)
    words[words] = [not is_gap(text) for text in filled_texts(sheet, j)[words]]
    return words


def _holds_text(sheet: Sheet, j: int, words: Bools) -> bool:
    """Whether the words are labels, as any numbers beside them then are, or failed readings."""
    codes, texts, values, _ = sheet.cells(j)
    counts, numbers = np.bincount(codes), ~np.isnan(values) & (filled_texts(sheet, j) != "")
    if not (n_numbers := counts[numbers].sum()):  # labels such as 5 mg recur, and readings do not
        recur = words.sum() <= min(_MOST_LEVELS, counts[words].sum() / 2)
        return bool(recur or not are_readings(texts[words]))
    labels = [text for text in texts[words] if not _NO_LABEL.fullmatch(text)]
    n_labels = counts[pd.Index(texts).isin(labels)].sum()
    if are_lists(texts.tolist()) or (len(labels) > _MOST_STRAYS and n_labels > n_numbers):
        return True
    # Whole numbers may be codes, beside several labels or one such as 5+. One word may be a gap.
    are_classes = len(labels) > 1 or bool(re.search(r"\d", "".join(labels)))
    return are_classes and not (values[numbers] % 1).any() and n_labels > _FEW * n_numbers


def _stray_text(sheet: Sheet, j: int, words: Bools) -> TableError:
    codes, texts, _, _ = sheet.cells(j)
    strays, advice = texts[words].tolist(), "Correct or empty the cell."
    if len(strays) <= _MOST_STRAYS and not any(re.search(r",|\d", text) for text in strays):
        advice = f"Set {missing_option(sheet, strays)} if it means that there is no value."
    return TableError(
        f"{sheet.place(words[codes], j)}: {strays[0]!r} is not a number. {advice} If the column "
        "holds labels, name it in categories=."
    )


def _require_one_reading(sheet: Sheet, j: int) -> None:
    (codes, _, values, unclear), texts = sheet.cells(j), filled_texts(sheet, j)
    if unclear.any():
        raise TableError(
            f"{sheet.place(unclear[codes], j)}: {texts[unclear][0]} could have a decimal mark or a "
            "thousands separator. If it is a slip, correct the cell; if not, say which is the "
            "file's decimal mark, with decimal=. or decimal=,"
        )
    shares = np.array([text.endswith("%") for text in texts])
    if shares.any() and (bare := ~shares & (np.abs(values) > 0) & (texts != "")).any():
        raise TableError(
            f"{sheet.place(bare[codes], j)}: {texts[bare][0]} has no % sign, but "
            f"{texts[shares][0]} in the same column has. Write them alike."
        )


def guessed_categories(sheet: Sheet, j: int) -> pd.Series:
    """Column j without its words for a gap, and with the commonest spelling of each label."""
    texts = filled_texts(sheet, j)
    read_as = dict.fromkeys(gaps_among(texts), "")
    commonest_first = texts[np.argsort(-np.bincount(sheet.cells(j).codes), kind="stable")]
    variants = spellings(text for text in dict.fromkeys(commonest_first) if text not in read_as)
    if variants and all(map(is_a_plain_word, variants)):
        read_as |= {text: each[0] for each in variants for text in each}
    if changed := [text for text, label in read_as.items() if text != label]:
        how = listing([f"{text} as {read_as[text] or 'a gap'}" for text in sorted(changed)])
        sheet.notes.append(f"In “{sheet.names[j]}”, read {how}; categories= keeps all labels.")
    return categories(sheet, j, read_as)
