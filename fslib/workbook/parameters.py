"""A notebook's declared parameters, and values checked against them.

Each line of the cell tagged ``parameters`` reads ``name: type = literal  # help``, with no second
``=``. The type is int, float, bool, str, or a list of int, float or str. The help may end in what
is allowed: choices as ``{oil, protein}``, or an inclusive range as ``[0, 100]`` or ``[1, inf]``.
Help that ends in ``(file)`` marks the path of an input file, which may be left empty.
"""

import ast
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from fslib.workbook.catalog import Notebook
from fslib.workbook.errors import Refusal, suggestion

MAX_RUNS = 10_000  # of a sweep
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    default: Any
    help: str

    @property
    def is_list(self) -> bool:
        return self.type.startswith("list[")

    @property
    def is_file(self) -> bool:
        return self.help.endswith("(file)")

    @property
    def example(self) -> str:
        """The default, as one would type it on the command line."""
        text = ",".join(map(str, self.default)) if self.is_list else str(self.default)
        return f"{self.name}={text.lower() if self.type == 'bool' else text}"

    def convert(self, value: Any) -> Any:
        """A value, typed or as text, in the declared type and within the declared limits."""
        if hasattr(value, "columns"):  # a DataFrame, in a live notebook
            if not self.is_file:
                raise Refusal(f"{self.name} is a parameter. Give your DataFrame another name.")
            return value
        if not self.is_list:
            return self._item(value)
        if not isinstance(value, list | tuple):
            value = split_items(str(value).removeprefix("[").removesuffix("]"))
        if not value and self.default:
            raise Refusal(f"{self.name} needs at least one value.")
        return [self._item(item) for item in value]

    def _item(self, value: Any) -> Any:
        read, wanted = _TYPES[self.type.removeprefix("list[").removesuffix("]")]
        try:
            item = read(str(value))
        except (ValueError, KeyError):
            default = f"Its default is {self.default!r}."
            raise Refusal(f"{self.name} must be {wanted}, not {value!r}. {default}") from None
        if choices := re.search(r"\{(.*)\}$", self.help):
            known = choices[1].split(", ")
            if str(item) not in known:
                raise Refusal(f"{self.name} cannot be {item!r}. {suggestion(str(item), known)}")
        if bounds := re.search(r"\[(\S+), (\S+)\]$", self.help):
            low, high = bounds.groups()
            if not float(low) <= item <= float(high):
                limits = f"at least {low}" if high == "inf" else f"from {low} to {high}"
                raise Refusal(f"{self.name} must be {limits}, not {item!r}.")
        return item


def declared(notebook: Notebook) -> dict[str, Parameter]:
    source = notebook.parameter_source
    try:
        nodes: list[Any] = ast.parse(source).body
    except SyntaxError as error:
        raise Refusal(f"In {notebook.path.name}, the parameters have a {error!r}.") from None
    parameters = {}
    for node in nodes:
        try:
            name, kind, default = node.target.id, node.annotation, ast.literal_eval(node.value)
        except (AttributeError, ValueError):
            advice = f"write {ast.unparse(node)!r} as name: type = a plain number, text or list"
            raise Refusal(f"In {notebook.path.name}, {advice}.") from None
        comment = source.splitlines()[node.end_lineno - 1].partition("  # ")[2]
        parameters[name] = Parameter(name, ast.unparse(kind), default, comment)
    return parameters


def lookup(notebook: Notebook, name: str) -> Parameter:
    parameters = declared(notebook)
    if name not in parameters:
        advice = suggestion(name, parameters) if parameters else "It takes none."
        raise Refusal(f"{notebook.name} has no parameter {name!r}. {advice}")
    if name == "save_to":
        raise Refusal("save_to is for JupyterLab. A command writes to its --out.")
    return parameters[name]


def resolve(notebook: Notebook, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every parameter's value: the given one, checked, or else the default."""
    defaults = {name: parameter.default for name, parameter in declared(notebook).items()}
    if "save_to" in defaults:  # whatever a copy has saved there
        defaults["save_to"] = ""
    return defaults | {name: lookup(notebook, name).convert(given[name]) for name in given}


def combinations(notebook: Notebook, given: Mapping[str, str]) -> list[dict[str, Any]]:
    """From ``seed=1..20 key=a,b`` to each run's parameters. The last varies fastest."""
    axes = {name: _values(lookup(notebook, name), text) for name, text in given.items()}
    _check_size(math.prod(map(len, axes.values())))
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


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


def assignments(words: list[str] | None) -> dict[str, str]:
    """The ``key=value`` words of a command line."""
    given: dict[str, str] = {}
    for word in words or ():
        key, equals, value = word.partition("=")
        if not equals:
            raise Refusal(f"Write {word!r} as key=value, in quotes if the value has spaces.")
        if key in given:
            raise Refusal(f"{key} is given twice.")
        given[key] = value
    return given


def split_items(text: str) -> list[str]:
    """Split at the commas that stand outside quotes and brackets."""
    items = re.findall(r"""\s*("[^"]*"|'[^']*'|(?:\[[^\]]*\]|[^,])+)\s*(?:,|$)""", text)
    return [re.sub(r"""^(["'])(.*)\1$""", r"\2", item.strip()) for item in items]


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


# For each type, what reads its text and what to call it.
_TYPES: dict[str, tuple[Callable[[str], Any], str]] = {
    "int": (int, "a whole number"),
    "float": (_finite, "a number"),
    "bool": (lambda text: _BOOLEANS[text.lower()], "true or false"),
    "str": (str, "text"),
}
