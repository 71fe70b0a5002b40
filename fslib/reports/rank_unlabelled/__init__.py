"""Which columns or components carry a table's structure, without a target."""

from fslib.reports.rank_unlabelled.sections import (
    show_answer,
    show_columns,
    show_errors,
    show_reading,
    show_samples,
)
from fslib.reports.rank_unlabelled.structure import find_structure

__all__ = [
    "find_structure",
    "show_answer",
    "show_columns",
    "show_errors",
    "show_reading",
    "show_samples",
]
