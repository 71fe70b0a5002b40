from .estimators import AutoPLS as AutoPLS
from .estimators import AutoPLSClassifier as AutoPLSClassifier
