"""Whole numpydoc docstrings, from entries that are each written once."""

import inspect
import re
from typing import Any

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


def sections(docstring: str) -> dict[str, str]:
    """Each section's text by its heading. The opening paragraphs have the heading ""."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(docstring), flags=re.M)
    return dict(zip(["", *parts[1::2]], map(str.strip, parts[::2]), strict=True))


def entries(section: str) -> dict[str, str]:
    """The type and the description of each ``name : type`` entry."""
    return dict(re.findall(r"^(\w+) : (.*(?:\n +.*)*)", section, flags=re.M))


def completed(cls: Any) -> str:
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
        common = entries(_ATTRIBUTES)
        attributes = {
            name: text for name, text in attributes.items() if name not in common
        } | common
    for heading, listed in (("Parameters", described), ("Attributes", attributes)):
        own[heading] = "\n".join(f"{name} : {text}" for name, text in listed.items())
    titled = (f"{h}\n{'-' * len(h)}\n{own[h]}" if h else own[h] for h in _ORDER if own.get(h))
    return "\n\n".join(titled) + "\n"
