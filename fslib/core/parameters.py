"""How an estimator declares its parameters."""

import inspect
from dataclasses import dataclass, field
from typing import Any, TypeVar, dataclass_transform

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
    made.__doc__ = written
    if written:
        made.__doc__ = completed(made)
    if hasattr(made, "fit") and "groups" in inspect.signature(made.fit).parameters:
        # Under metadata routing, ask for the groups without being told to.
        setattr(made, f"_{made.__name__}__metadata_request__fit", {"groups": True})
    return made
