"""From a sheet's cells to columns of numbers or of text."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from fslib.data.tables.errors import TableError
from fslib.data.tables.numbers import Ambiguous, decimal_mark, parse_number
from fslib.data.tables.sheet import Sheet, cell_text

_MISSING = {"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "<na>", "?", "-", "--", "–", "—", "."}
# A spreadsheet's error, a detection limit, or a number with its unit.
_FAILED_NUMBER = re.compile(
    r"#[A-Z/0]+[!?]|#{3,}|[<>≤≥] ?[\d.,]+|-?\d+([.,]\d+ ?| )[^\d\s.,-]{1,5}"
)
_DATE = re.compile(
    r"\d{1,4}([-/. ])(\d{1,2}|[A-Za-z]{3,9})\1\d{2,4}(?!\d)"
    r"|\d{1,2}:\d\d\b|[A-Z][a-z]{2,8} \d\d?, \d{4}"
)
_ID_NAME = re.compile(
    r"(?i:|#|id|idx|index|level_0|row|no\.?|nr\.?|name|unnamed: ?\d+"
    r"|(sample|specimen|subject|patient|participant|case|record|obs|row|serial)"
    r"[ _.-]?(id|name|no\.?|nr\.?|number|code|#)?|.*[ _.-]id|id[ _.-].*)|.*[a-z](ID|Id)"
)


def has_an_ids_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def labels(sheet: Sheet, j: int) -> pd.Series:
    """Column j as text, with None for what is missing."""
    codes, texts = _distinct(sheet, j)
    return pd.Series(np.array(texts, dtype=object)[codes], sheet.body.index, dtype=object)


def categories(sheet: Sheet, j: int) -> pd.Series:
    """Column j as categories. Words that differ only in case take their commonest spelling."""
    codes, texts = _distinct(sheet, j)
    counts = Counter(np.array(texts, dtype=object)[codes].tolist())
    spellings: dict[str, str] = {}
    usual = {
        text: spellings.setdefault(same_word(text), text)
        for text, _ in counts.most_common()
        if text
    }
    words = pd.Categorical([usual.get(text) for text in texts], sorted(spellings.values()))
    return pd.Series(words[codes], sheet.body.index)


def same_word(text: str) -> str:
    """Short codes, such as the genotypes AA and Aa, keep their case."""
    return text.casefold() if len(text) > 2 or text.lower() == "no" else text


def is_dates(column: pd.Series) -> bool:
    return all(_DATE.match(text) for text in column.cat.categories)


def typed(sheet: Sheet, j: int, *, must_be_numbers: bool = False) -> pd.Series:
    """Column j as floats or as categories. Stray text among numbers is an error."""
    column = sheet.body.iloc[:, j]
    if column.dtype.name == "category" and not must_be_numbers:
        return categories(sheet, j)
    if column.dtype.kind in "fiu":
        numbers = column.astype(float)
    else:
        codes, texts = _distinct(sheet, j)
        values = _parsed(sheet, j, codes, texts)
        stray = np.array([text is not None for text in texts]) & np.isnan(values)
        failed = np.array([bool(text and _FAILED_NUMBER.fullmatch(text)) for text in texts])
        n_stray, n_numbers = stray[codes].sum(), np.isfinite(values[codes]).sum()
        if n_stray and (
            must_be_numbers or n_stray <= n_numbers or failed[codes].sum() * 2 > n_stray
        ):
            row = stray[codes].argmax()
            raise TableError(
                f"{place(sheet, row, j)}: {texts[codes[row]]!r} is not a number. Correct or empty "
                "the cell, or name the column in categories= or exclude=."
            )
        if n_stray:
            return categories(sheet, j)
        numbers = pd.Series(values[codes], column.index)
    if np.isinf(numbers).any():
        row = np.isinf(numbers.to_numpy()).argmax()
        raise TableError(f"{place(sheet, row, j)} is infinite. Correct or empty the cell.")
    return numbers


def typed_leniently(sheet: Sheet, j: int) -> pd.Series:
    """For ids, which may mix numbers and text."""
    try:
        return typed(sheet, j)
    except TableError:
        return categories(sheet, j)


def is_mostly_numbers(column: pd.Series) -> bool:
    texts = column.cat.categories[:200]
    return 2 * sum(
        parse_number(text, ".") is not None or bool(_FAILED_NUMBER.fullmatch(text))
        for text in texts
    ) >= len(texts)


def place(sheet: Sheet, row: int, j: int) -> str:
    across = "column" if sheet.line == "row" else "row"
    return f"{sheet.line.capitalize()} {sheet.body.index[row]}, {across} {sheet.names[j]!r}"


def _distinct(sheet: Sheet, j: int) -> tuple[np.ndarray, list[str | None]]:
    """Each row's code, and each code's text, so that a repeated cell is looked at once."""
    if j not in sheet.tidied:
        codes, cells = pd.factorize(sheet.body.iloc[:, j], use_na_sentinel=False)
        texts = map(cell_text, cells.tolist())
        sheet.tidied[j] = codes, [None if text.lower() in _MISSING else text for text in texts]
    return sheet.tidied[j]


def _parsed(sheet: Sheet, j: int, codes: np.ndarray, texts: list[str | None]) -> np.ndarray:
    """The value of each text; NaN if it has none."""
    cells = sheet.body.iloc[:, j].to_numpy()[np.unique(codes, return_index=True)[1]]
    written = [
        text for cell, text in zip(cells, texts, strict=True) if text and isinstance(cell, str)
    ]
    decimal = decimal_mark(written[:200]) or sheet.decimal
    values = np.full(len(texts), np.nan)
    for code, (cell, text) in enumerate(zip(cells, texts, strict=True)):
        try:
            if isinstance(cell, float):
                values[code] = cell
            elif (
                text
                and not text[0].isalpha()
                and (value := parse_number(text, decimal)) is not None
            ):
                values[code] = value
        except Ambiguous:
            raise TableError(
                f"{place(sheet, (codes == code).argmax(), j)}: {text} could have a decimal mark "
                "or a thousands separator. Say which is the decimal mark, with decimal=. or "
                "decimal=,"
            ) from None
    return values
