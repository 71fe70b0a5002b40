"""Weka's ARFF files.

SciPy's reader does not serve: it refuses string attributes, sparse rows and labels with accents.
"""

import re

import pandas as pd

from fslib.tables.errors import TableError, check_size
from fslib.tables.sheet import Sheet, make_sheet

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*|\w+)")
_VALUE = re.compile(rf"{_QUOTED}|%.*|[^\s,{{}}%]+")  # or a comment, up to the line's end


def read_arff(text: str) -> Sheet:
    """Nominal attributes are categories, with their labels as they are written."""
    header, *data = re.split(r"(?im)^[ \t]*@data\b", text, maxsplit=1)
    attributes, lines = _ATTRIBUTE.findall(header), "".join(data).split("\n")
    check_size(len(lines) - 2, len(attributes))
    nominal = {j: _values(kind) for j, (_, kind) in enumerate(attributes) if kind.startswith("{")}
    # A sparse row lists positions and values, and leaves out each 0 and each first label.
    zeros, rows = [(nominal.get(j) or ["0"])[0] for j in range(len(attributes))], []
    for number, line in enumerate(lines, header.count("\n") + 1):
        values = _values(line)
        if line.lstrip().startswith("{"):
            given = dict(zip(values[::2], values[1::2], strict=False))
            values = [given.get(str(j), zero) for j, zero in enumerate(zeros)]
        if values and len(values) != len(zeros):
            raise TableError(f"Line {number} has {len(values)} values for {len(zeros)} attributes.")
        rows += [values] if values else []
    body = pd.DataFrame(rows, columns=range(len(zeros))).replace("?", None)
    names = [_values(name)[0] for name, _ in attributes]
    return make_sheet(names, body.astype(dict.fromkeys(nominal, "category")), 0, ".")


def _values(line: str) -> list[str]:
    values = [value for value in _VALUE.findall(line) if not value.startswith("%")]
    return [re.sub(r"\\(.)", r"\1", v[1:-1]) if v[0] in "'\"" else v for v in values]
