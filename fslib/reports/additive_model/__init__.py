"""A readable curve for each input, by an additive model."""

from fslib.reports.additive_model.curves import Curves, candidates
from fslib.reports.additive_model.sections import selection, show_answer, show_curves, show_inputs

__all__ = ["Curves", "candidates", "selection", "show_answer", "show_curves", "show_inputs"]
