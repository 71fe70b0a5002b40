"""How an estimator declares its parameters, and the values that each may take.

``whole``, ``number`` and ``one_of`` give a parameter a default and a check, which
``checks.training_inputs`` runs at the start of every fit. None passes if the annotation allows it.
"""

import inspect
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any, TypeVar, dataclass_transform

from fslib.core.checks import check_choice, check_count, check_number
from fslib.core.docstrings import completed

T = TypeVar("T")


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def with_parameters(cls: type[T]) -> type[T]:
    """Turn the annotated class attributes, inherited ones too, into the arguments of ``__init__``.

    Those after ``_: KW_ONLY`` are keywords. scikit-learn's own repr and hash stay as they are.
    The docstring gains the entries that it inherits, so that Shift-Tab shows all of them.
    """
    written = cls.__doc__
    made: Any = dataclass(repr=False, eq=False)(cls)
    made.__init__.__annotations__ = {}  # the docstring gives the types, in words
    made.__doc__ = written and completed(made)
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
