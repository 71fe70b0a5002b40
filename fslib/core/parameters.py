"""How an estimator declares its parameters: their defaults, valid values and descriptions.

``whole``, ``number`` and ``one_of`` give a parameter a default and a check, which
``checks.training_inputs`` runs at the start of every fit. None passes if the annotation allows it.
"""

import inspect
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any, TypeVar, dataclass_transform

from fslib.core.checks import check_choice, check_count, check_number

T = TypeVar("T")
_ORDER = ("", "Parameters", "Attributes", "See Also", "Notes", "References", "Examples")

# What means the same in every estimator. A class may describe any of these itself.
_PARAMETERS = """\
random_state : int, RandomState, Generator or None
    Seeds the random draws. A number gives the same result every time, and None a new one.
n_jobs : int or None
    The number of threads; -1 uses all cores. The result does not depend on it.
cv : int, splitter or list of splits
    The folds of the cross-validation: their number, a scikit-learn splitter, or pairs of
    training and held-out rows. Rows that share a label in ``groups`` are never parted; without
    groups, a number keeps copies and replicates of a row together."""
_ATTRIBUTES = """\
n_features_in_ : int
    The number of columns seen in ``fit``.
feature_names_in_ : ndarray of shape (n_features,)
    Their names, if X had names."""


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def with_parameters(cls: type[T]) -> type[T]:
    """Turn the annotated class attributes, inherited ones too, into the arguments of ``__init__``.

    Those after ``_: KW_ONLY`` are keywords. scikit-learn's own repr and hash stay as they are.
    The docstring gains the entries that it inherits, so that Shift-Tab shows all of them.
    """
    written = cls.__doc__
    made: Any = dataclass(repr=False, eq=False)(cls)
    made.__init__.__annotations__ = {}  # the docstring gives the types, in words
    made.__doc__ = written and _completed(made)
    if hasattr(made, "fit") and "groups" in inspect.signature(made.fit).parameters:
        # Under metadata routing, ask for the groups without being told to.
        setattr(made, f"_{made.__name__}__metadata_request__fit", {"groups": True})
    return made


def whole(default: int | None, low: int = 1, high: float = inf) -> Any:
    """A whole number from ``low`` to ``high``."""
    return field(default=default, metadata={"check": partial(check_count, low=low, high=high)})


def number(default: float | None, low: float = 0.0, high: float = inf, above: bool = False) -> Any:
    """A finite number from ``low`` (excluded if ``above``) to ``high``."""
    check = partial(check_number, low=low, high=high, above=above)
    return field(default=default, metadata={"check": check})


def one_of(default: object, choices: Collection[object] = (True, False)) -> Any:
    """One of the ``choices``; without any, a flag."""
    return field(default=default, metadata={"check": partial(check_choice, choices=choices)})


def sections(docstring: str) -> dict[str, str]:
    """Each section's text by its heading. The opening paragraphs have the heading ""."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(docstring), flags=re.M)
    return dict(zip(["", *parts[1::2]], map(str.strip, parts[::2]), strict=True))


def entries(section: str) -> dict[str, str]:
    """The type and the description of each ``name : type`` entry."""
    return dict(re.findall(r"^(\w+) : (.*(?:\n +.*)*)", section, flags=re.M))


def _completed(cls: Any) -> str:
    """The docstring of ``cls`` with its bases' entries and references, and the real defaults."""
    parameters, references = entries(_PARAMETERS), ""
    attributes: dict[str, str] = {}
    for base in reversed(cls.__mro__):
        if base is cls or (base.__module__.startswith("fslib") and base.__doc__):
            found = sections(base.__doc__)
            parameters |= entries(found.get("Parameters", ""))
            inherited = entries(found.get("Attributes", ""))
            attributes = inherited | attributes | inherited  # the most particular come first
            references = found.get("References", references)
    own = sections(cls.__doc__) | {"References": references}

    described = {}
    for name, parameter in inspect.signature(cls).parameters.items():
        if name in parameters:
            kind, _, text = parameters[name].partition("\n")
            kind = kind.split(", default=")[0]  # a base's default may differ
            described[name] = f"{kind}, default={parameter.default!r}\n{text}"
    if hasattr(cls, "fit"):
        for name, text in entries(_ATTRIBUTES).items():  # last, even if a base has them
            attributes[name] = attributes.pop(name, text)
    for heading, listed in (("Parameters", described), ("Attributes", attributes)):
        own[heading] = "\n".join(f"{name} : {text}" for name, text in listed.items())
    titled = (f"{h}\n{'-' * len(h)}\n{own[h]}" if h else own[h] for h in _ORDER if own.get(h))
    return "\n\n".join(titled) + "\n"
