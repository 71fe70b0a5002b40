from .estimators import NCAClassifier as NCAClassifier
from .estimators import NCAClassifierCV as NCAClassifierCV
from .estimators import NCARegressor as NCARegressor
from .estimators import NCARegressorCV as NCARegressorCV
from .lbfgs import weights_for_pairs as weights_for_pairs
