"""Finding the wrong targets of a regression table, and predicting without them."""

from fslib.auto.audit.estimator import TargetAudit

__all__ = ["TargetAudit"]
