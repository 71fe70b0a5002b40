"""How a target varies about its linear predictor ``eta``.

``residuals`` is the slope of each row's log-likelihood in eta, and ``weights`` its expected
curvature. ``prior`` holds the sample weights.
"""

import numpy as np
from scipy.special import expit, logit, xlogy
from sklearn.utils.multiclass import check_classification_targets

from fslib.core.arrays import Floats

PERFECT = 1e-3  # a logistic deviance below this has every row on its own side


class Gaussian:
    """A numeric target. Its deviance is the residual sum of squares, weighted by ``prior``."""

    max_weight = 1.0
    least_noise = offset = 0.0

    def __init__(self, y: Floats, prior: Floats) -> None:
        self.y, self.prior = y, prior
        self.null_eta = prior @ y / prior.sum()
        self.unit = (prior @ (y - self.null_eta) ** 2 / prior.sum()) ** 0.5  # of eta

    def residuals(self, eta: Floats) -> Floats:
        return self.prior * (self.y - eta)

    def weights(self, eta: Floats) -> Floats:
        return self.prior

    def deviances(self, eta: Floats) -> Floats:
        return self.prior * (self.y - eta) ** 2

    def misfit(self, deviance: Floats | float) -> Floats:
        """The criterion before its penalty. Fits that are exact but for rounding tie."""
        n = len(self.y)
        return n * np.log(np.maximum(deviance / n, 1e-20 * self.unit**2 * self.prior.mean()))


class Binomial:
    """A target of zeros and ones. A row counts ``prior`` times.

    If the classes are to weigh as they do in ``wanted``, the fitted log-odds need an ``offset``:
    the prior correction of King and Zeng (2001).
    """

    max_weight = 0.25
    unit = least_noise = 1.0

    def __init__(self, y: Floats, prior: Floats, wanted: Floats | None = None) -> None:
        self.y, self.prior = y, prior
        self.null_eta = logit(np.average(y, weights=prior))
        wanted = prior if wanted is None else wanted
        self.offset = logit(np.average(y, weights=wanted)) - self.null_eta
        self.sign = 2 * y - 1

    def residuals(self, eta: Floats) -> Floats:
        return self.prior * self.sign * expit(-self.sign * eta)

    def weights(self, eta: Floats) -> Floats:
        odds = np.exp(-np.abs(eta))
        return self.prior * odds / (1 + odds) ** 2

    def deviances(self, eta: Floats) -> Floats:
        return self.prior * binomial_deviances(self.y, eta)

    def misfit(self, deviance: Floats | float) -> Floats:
        """The criterion before its penalty. Perfect fits tie."""
        return np.where(deviance < PERFECT * self.prior.mean(), 0.0, deviance)


class _Logarithmic:
    """A target whose mean is exp(eta), and whose noise is estimated as for a Gaussian."""

    least_noise = offset = 0.0

    def __init__(self, y: Floats, prior: Floats) -> None:
        self.y, self.prior = y, prior
        self.null_eta = np.log(np.average(y, weights=prior))

    def misfit(self, deviance: Floats | float) -> Floats:
        return len(self.y) * np.log(np.maximum(deviance / len(self.y), np.finfo(float).tiny))


class Poisson(_Logarithmic):
    """Counts. Their variance is some multiple of their mean."""

    def __init__(self, y: Floats, prior: Floats) -> None:
        if y.min() < 0:
            raise ValueError(f'family="poisson" needs y of at least 0, but y has {y.min():g}.')
        super().__init__(y, prior)
        self._saturated = xlogy(y, y) - y
        # Long runs of zeros would make counts look less noisy than any counts are.
        self.least_noise = prior.mean() * (y % 1 == 0).all()

    def residuals(self, eta: Floats) -> Floats:
        return self.prior * (self.y - np.exp(eta))

    def weights(self, eta: Floats) -> Floats:
        return self.prior * np.exp(np.maximum(eta, self.null_eta - 50))  # never 0

    def deviances(self, eta: Floats) -> Floats:
        return 2 * self.prior * (self._saturated - self.y * eta + np.exp(eta))


class Gamma(_Logarithmic):
    """Positive amounts. Their standard deviation is some multiple of their mean."""

    def __init__(self, y: Floats, prior: Floats) -> None:
        if y.min() <= 0:
            raise ValueError(f'family="gamma" needs y above 0, but y has {y.min():g}.')
        super().__init__(y, prior)
        self._log_y = np.log(y)

    def residuals(self, eta: Floats) -> Floats:
        return self.prior * np.expm1(self._log_y - eta)

    def weights(self, eta: Floats) -> Floats:
        return self.prior

    def deviances(self, eta: Floats) -> Floats:
        return 2 * (self.residuals(eta) - self.prior * (self._log_y - eta))


AnyFamily = Gaussian | Binomial | Poisson | Gamma


def two_classes(y: np.ndarray) -> np.ndarray:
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
