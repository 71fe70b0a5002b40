"""The five reports on a user's table, and the frame that they share."""

from fslib.reports.baselines import plain_baselines
from fslib.reports.evaluation import evaluate
from fslib.reports.frame import show_answer, show_errors, show_predictions
from fslib.reports.measures import BRIER, MAE, RMSE
from fslib.reports.preparation import as_numbers, without_gaps
from fslib.reports.reading import has_classes, read, show_reading

__all__ = [
    "BRIER",
    "MAE",
    "RMSE",
    "as_numbers",
    "evaluate",
    "has_classes",
    "plain_baselines",
    "read",
    "show_answer",
    "show_errors",
    "show_predictions",
    "show_reading",
    "without_gaps",
]
