"""Weka's ARFF files."""

import re

import arff
import pandas as pd

from fslib.tables.errors import TableError, check_size
from fslib.tables.sheet import Sheet, make_sheet

_ATTRIBUTE = r"""(?im)^[ \t]*(@attribute)\s+('[^']*'|"[^"]*"|[^\s{]+)\s*"""


def read_arff(text: str) -> Sheet:
    """Nominal attributes are categories, with their labels as they are declared."""
    parts = re.split(r"(?im)^[ \t]*@data\b", text, maxsplit=1)
    header, n_attributes = re.subn(_ATTRIBUTE, r"\1 \2 ", parts[0])
    check_size(parts[-1].count("\n") - 1, n_attributes)
    # The library refuses dates and ranges, and would cut the decimals off an "integer".
    header = re.sub(_ATTRIBUTE + r"(?<= )date\b.*", r"\1 \2 string", header)
    header = re.sub(_ATTRIBUTE + r"(?<= )(integer|real)\b.*", r"\1 \2 numeric", header)
    try:
        content = arff.loads("@data".join([header, *parts[1:]]))
    except (arff.ArffException, ValueError) as error:
        raise TableError(f"It does not open as ARFF: {error}") from None
    names = [name for name, _ in content["attributes"]]
    body = pd.DataFrame(content["data"], columns=range(len(names)))
    nominal = [j for j, (_, kind) in enumerate(content["attributes"]) if isinstance(kind, list)]
    return make_sheet(names, body.astype(dict.fromkeys(nominal, "category")), 0, ".")
