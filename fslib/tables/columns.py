"""From a sheet's cells to columns of numbers or of categories, with no code left for a gap."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Set

import numpy as np
import pandas as pd

from fslib.core.arrays import Bools, Floats
from fslib.core.checks import MOST_CLASSES
from fslib.core.wording import listing
from fslib.tables.cells import are_lists, cell_text, decimal_mark, has_fractions, is_gap, tidied
from fslib.tables.errors import TableError
from fslib.tables.sheet import Cells, Sheet, match_name, match_names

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
_TWO_READINGS = re.compile(r"[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*")
_MOST_LEVELS = 10  # of labels such as 5 mg
_FEW = 0.1  # words for each number; with no more, the words are slips
_MOST_STRAYS = 5  # different words; more of them make a column of text

# Numbers that people write for a gap: -1, -200, 99.9, 777, 88, 998.
_CODE = re.compile(r"-\d+|-?99+\.9+|77+|88+|9+[789]")
_LEAST_CELLS = 3
_MANY_VALUES = 10  # enough to show that a column is never negative


def categories(sheet: Sheet, j: int, read_as: Mapping[str, str]) -> pd.Series:
    """Column j with its labels as they are written, or as in ``read_as``. An empty one is a gap."""
    labels = [read_as.get(text, text) or None for text in sheet.cells(j).labels]
    column = pd.Series(labels, sheet.body.index, "category")
    if doubtful := list(filter(is_gap, column.cat.categories)):
        advice = f"set {missing_option(sheet, doubtful)} if it is a gap"
        sheet.notes.append(f"In “{sheet.names[j]}”, {listing(doubtful)} is a label; {advice}.")
    return column


def guessed_categories(sheet: Sheet, j: int) -> pd.Series:
    """Column j without its words for a gap, and with the commonest spelling of each label."""
    read_as = tidied([label for label, _ in Counter(sheet.cells(j).labels).most_common()])
    if changes := [f"{text} as {read_as[text] or 'a gap'}" for text in sorted(read_as) if text]:
        how = f"read {listing(changes)}; categories= keeps all labels"
        sheet.notes.append(f"In “{sheet.names[j]}”, {how}.")
    return categories(sheet, j, read_as)


def _is_declared(sheet: Sheet, j: int) -> bool:
    """Whether the user or the file says that column j holds categories."""
    is_named = sheet.names[j] in match_names(sheet.layout.categories, sheet.names)
    return is_named or sheet.body.iloc[:, j].dtype.name == "category"


def typed(sheet: Sheet, j: int, *, must_be_numbers: bool = False) -> pd.Series:
    """Column j as floats or as categories. Stray text among numbers is an error."""
    if not must_be_numbers and _is_declared(sheet, j):
        return categories(sheet, j, {})
    if not sheet.is_numeric[j]:
        if sheet.cells(j).is_word.any():
            if must_be_numbers or not _holds_text(sheet.cells(j)):
                raise _stray_text(sheet, j)
            return guessed_categories(sheet, j)
        _require_one_reading(sheet, j)
    if (infinite := np.isinf(sheet.numbers[:, j])).any():
        option = missing_option(sheet, np.unique(sheet.numbers[infinite, j]).astype(str).tolist())
        raise TableError(f"{sheet.place(infinite, j)} is infinite. Correct it, or set {option}.")
    return pd.Series(sheet.numbers[:, j], sheet.body.index)


def target_in(sheet: Sheet, j: int) -> pd.Series:
    """Column j as a target, in which no class may vanish into a gap or into another class."""
    y, name = typed(sheet, j), sheet.names[j]
    if _is_declared(sheet, j):
        return y
    if y.dtype != float:
        if words := [label for label in y.cat.categories if is_gap(label) and label.isalpha()]:
            raise TableError(
                f"In the target {name!r}, {words[0]} could be a class or a gap. Set "
                f"categories={name} for a class, or {missing_option(sheet, words)} for a gap."
            )
    elif y.nunique() <= min(MOST_CLASSES, len(y) / 2) and not match_name(name, sheet.layout.keep):
        # Each way in which a fraction is written, under its value.
        written = pd.Series(sheet.cells(j).texts, y)[y.to_numpy() % 1 > 0].drop_duplicates()
        if len(alike := written[written.index.duplicated(keep=False)].sort_index()):
            raise TableError(
                f"The target {name!r} has both {alike.iloc[0]} and {alike.iloc[1]}. Set "
                f"categories={name} if they are two classes, or keep={name} if one number."
            )
    return y


def is_dates(texts: Collection[str]) -> bool:
    are_dilutions = all(text.startswith("1:") for text in texts)
    return not are_dilutions and all(_DATE.match(text) or is_gap(text) for text in texts)


def are_readings(texts: Collection[str]) -> bool:
    """Whether most texts are numbers with a unit or a limit."""
    n_failed = sum(bool(_FAILED_NUMBER.fullmatch(text)) for text in texts)
    return 2 * n_failed > len(texts) and not is_dates(texts)


def missing_option(sheet: Sheet, codes: list[str]) -> str:
    """The option that makes gaps of these codes too."""
    option = f"missing={','.join([*sheet.layout.missing, *codes])}"
    return f"'{option}'" if re.search(r"[<>!&|;() ]", option) else option  # for the shell


def _holds_text(cells: Cells) -> bool:
    """Whether the words are labels, as any numbers beside them then are, or failed readings."""
    words, numbers = Counter(cells.texts[cells.is_word]), cells.values[~np.isnan(cells.values)]
    if not len(numbers):  # labels such as 5 mg recur, and readings do not
        return len(words) <= min(_MOST_LEVELS, words.total() / 2) or not are_readings(words)
    labels = [word for word in words if not _NO_LABEL.fullmatch(word)]
    share = sum(words[label] for label in labels) / len(numbers)
    if are_lists(list(words)) or (len(labels) > _MOST_STRAYS and share > 1):
        return True
    # Whole numbers may be codes, beside several labels or one such as 5+. One word may be a gap.
    are_classes = len(labels) > 1 or bool(re.search(r"\d", "".join(labels)))
    return are_classes and not has_fractions(numbers) and share > _FEW


def _stray_text(sheet: Sheet, j: int) -> TableError:
    cells, advice = sheet.cells(j), "Correct or empty the cell."
    strays = list(dict.fromkeys(cells.texts[cells.is_word]))
    if len(strays) <= _MOST_STRAYS and not any(re.search(r",|\d", text) for text in strays):
        advice = f"Set {missing_option(sheet, strays)} if it means that there is no value."
    return TableError(
        f"{sheet.place(cells.is_word, j)}: {strays[0]!r} is not a number. {advice} If the column "
        "holds labels, name it in categories=."
    )


def _require_one_reading(sheet: Sheet, j: int) -> None:
    """Refuse a cell such as 1,234 that nothing explains, and a share without its sign."""
    texts, values = sheet.cells(j).texts, sheet.cells(j).values
    if not sheet.layout.decimal and (doubtful := _unclear_cells(sheet, j)).any():
        raise TableError(
            f"{sheet.place(doubtful, j)}: {texts[doubtful][0]} could have a decimal mark or a "
            "thousands separator. If it is a slip, correct the cell; if not, say which is the "
            "file's decimal mark, with decimal=. or decimal=,"
        )
    shares = np.array([text.endswith("%") for text in texts])
    if shares.any() and (bare := ~shares & (np.abs(values) > 0)).any():
        raise TableError(
            f"{sheet.place(bare, j)}: {texts[bare][0]} has no % sign, but "
            f"{texts[shares][0]} in the same column has. Write them alike."
        )


def _unclear_cells(sheet: Sheet, j: int) -> Bools:
    """The cells, such as 1,234, whose mark could be a decimal or a thousands one."""
    texts, _, values, _, is_parsed = sheet.cells(j)
    doubtful = is_parsed & [bool(_TWO_READINGS.fullmatch(text)) for text in texts]
    if not (decimal := decimal_mark([texts[is_parsed].tolist()]) or sheet.decimal):
        return doubtful
    doubtful &= [decimal not in text for text in texts]
    if has_fractions(values):  # beside 1,234.5 it is over a thousand, but beside 6.876 a slip
        return doubtful & (not any("." in text and "," in text for text in texts))
    # Among whole numbers a 987 shows that it parts thousands. So do points in other columns, but
    # decimal commas do not, since many instruments write points in any country.
    are_all = doubtful.any() and doubtful[~np.isnan(values)].all()
    return doubtful & (are_all and not (decimal == "." and has_fractions(sheet.numbers)))


def refuse_gap_codes(sheet: Sheet, inputs: Set[str], targets: Set[str] = frozenset()) -> None:
    """Refuse a code that recurs far from the values of several columns, or -999 in one input.

    Other nines in a single column may be real, and get a note.
    """
    columns = np.flatnonzero([name in inputs or name in targets for name in sheet.names])
    low, high = np.fmin.reduce(sheet.numbers)[columns], np.fmax.reduce(sheet.numbers)[columns]
    # A code is the lowest or the highest value of its column.
    for end in np.unique([low, high])[::-1]:
        if not _CODE.fullmatch(code := cell_text(end)):
            continue
        with_it = columns[(low == end) | (high == end)]
        found = {sheet.names[j]: _far_values(sheet.numbers[:, j], end) for j in with_it}
        names, values = [n for n in found if len(found[n])], np.concatenate(list(found.values()))
        if len(values) < _LEAST_CELLS or (len(names) == 1 and "99" not in code):
            continue
        texts = list(map(cell_text, np.unique(values)))
        about = (
            f"{' or '.join(texts)} stands in {len(values):,} cells, far from the other values of "
            f"{listing(names, 4)}. Set {missing_option(sheet, texts)} if it means a gap."
        )
        if len(names) > 1 or (end < 0 and targets.isdisjoint(names)):
            raise TableError(f"{about} If it is a real value, name those columns in keep=.")
        sheet.notes.append(about)


def _far_values(column: Floats, end: float) -> Floats:
    """The cells that hold the column's extreme, or a code beside it (98 and 99), if it is far."""
    at_end = np.isin(column, [end, end - 1, end - 2] if end > 0 else [end])
    rest = np.unique(column[~at_end & np.isfinite(column)])
    if len(rest) < 2 or (at_end.sum() == 1 and "9" not in cell_text(end)):  # only an outlier
        return column[:0]
    distance = np.abs(rest - end).min()
    is_the_only_negative = end < 0 <= rest[0] and len(rest) >= _MANY_VALUES
    is_far = distance > (np.diff(rest).min() if is_the_only_negative else 2 * np.ptp(rest))
    return column[at_end & is_far]
