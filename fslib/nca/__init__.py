"""Feature selection by neighbourhood component analysis (Yang, Wang and Zuo, 2012)."""

from fslib.nca.cross_validated import NCAClassifierCV, NCARegressorCV
from fslib.nca.estimators import NCAClassifier, NCARegressor

__all__ = ["NCAClassifier", "NCAClassifierCV", "NCARegressor", "NCARegressorCV"]
