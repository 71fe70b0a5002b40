"""Feature selection at a stated rate of false alarms: scans and NCA propose, and a test decides."""

from fslib.auto.selection.estimator import AutoSelector

__all__ = ["AutoSelector"]
