"""A readable curve for each input, by an additive model."""

from fslib.reports.additive_model.model import for_table, settings
from fslib.reports.additive_model.sections import (
    answer,
    next_step,
    selection,
    show_curves,
    show_family,
    show_gaps,
    show_inputs,
)

__all__ = [
    "answer",
    "for_table",
    "next_step",
    "selection",
    "settings",
    "show_curves",
    "show_family",
    "show_gaps",
    "show_inputs",
]
