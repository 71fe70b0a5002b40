"""From ``seed=1..20 key=a,b`` to every combination of the values."""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from itertools import product
from typing import Any

from fslib.workbook.catalog import Notebook
from fslib.workbook.errors import Refusal
from fslib.workbook.parameters import Parameter, lookup, split_items

MAX_RUNS = 10_000


def combinations(notebook: Notebook, given: Mapping[str, str]) -> list[dict[str, Any]]:
    """Each run's parameters, converted and checked. The last parameter varies fastest."""
    axes = {name: _values(lookup(notebook, name), text) for name, text in given.items()}
    _check_size(math.prod(map(len, axes.values())))
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def folder_name(changed: Mapping[str, Any]) -> str:
    """Readable, safe on any file system, and the same for this run in any grid."""
    words = (
        f"{name}={value}".replace("\\", "/").rpartition("/")[2] for name, value in changed.items()
    )
    readable = re.sub(r"[^\w=.-]+", "_", "_".join(words), flags=re.ASCII)[:60].strip("._")
    digest = hashlib.sha256(json.dumps(changed, sort_keys=True).encode()).hexdigest()[:10]
    return f"{readable or 'defaults'}-{digest}"


def _values(parameter: Parameter, text: str) -> list[Any]:
    """A list's commas separate its own items, unless brackets mark several lists."""
    if parameter.is_list and not text.startswith("["):
        return [parameter.convert(text)]
    items: list[Any] = []
    for item in split_items(text) or [text]:
        span = re.fullmatch(r"(-?\d+)\.\.(-?\d+)", item)
        if not span or parameter.type not in ("int", "float"):
            items.append(item)
            continue
        first, last = map(int, span.groups())
        if last < first:
            raise Refusal(f"{parameter.name}={item} is empty. Did you mean {last}..{first}?")
        _check_size(len(items) + last - first + 1)
        items += range(first, last + 1)
    return list({repr(value): value for value in map(parameter.convert, items)}.values())


def _check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise Refusal(f"The grid has {runs:,} runs; the limit is {MAX_RUNS:,}.")
