"""What the logistic models share: two classes, predicted from their log-odds."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets

from fslib.core.arrays import Floats


def two_classes(y: NDArray[Any]) -> NDArray[Any]:
    """The two labels of y, in order."""
    check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) != 2:
        count = "1 class" if len(classes) == 1 else f"{len(classes)} classes"
        raise ValueError(f"Only binary classification is supported, but y has {count}.")
    return classes


def binomial_deviances(y: Floats, log_odds: Floats) -> Floats:
    """Minus twice each row's log-likelihood, without overflow."""
    return 2 * (np.log1p(np.exp(-np.abs(log_odds))) + (np.maximum(log_odds, 0) - y * log_odds))


class LogOddsClassifier(ClassifierMixin):
    """A subclass sets ``classes_``, and gives the second's log-odds in ``decision_function``."""

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each class."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likelier class."""
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
