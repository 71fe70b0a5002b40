"""How an estimator declares its parameters."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def with_parameters(cls: type[T]) -> type[T]:
    """Turn the annotated class attributes, inherited ones too, into the arguments of ``__init__``.

    Those after ``_: KW_ONLY`` are keywords. scikit-learn's own repr and hash stay as they are.
    """
    return dataclass(repr=False, eq=False)(cls)
