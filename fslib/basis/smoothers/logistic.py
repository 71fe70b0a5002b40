"""Nonparametric logistic regression: a smoothing spline for the log odds."""

from __future__ import annotations

import warnings
from dataclasses import KW_ONLY
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from fslib.basis.families import binomial_deviances, two_classes
from fslib.basis.smoothers.curve import CurveEstimator
from fslib.basis.smoothers.state_space import Axis, Spline, posterior_variance
from fslib.basis.smoothers.tuning import DECADE, check_smoothness, penalty_for_df
from fslib.core.arrays import Floats
from fslib.core.checks import row_weights
from fslib.core.parameters import number, with_parameters
from fslib.core.repeats import merge_copies
from fslib.core.scaling import is_far

_MAX_STEPS, _MAX_HALVINGS = 100, 30
_FARTHEST = 1e10  # the limit on a working response's distance from the curve
_HOPELESS = 50  # a rise in left-out deviance after which rougher curves are not tried


@with_parameters
class LogisticSmoothingSpline(ClassifierMixin, CurveEstimator):
    """The log odds f of two classes that minimise deviance + lambda * integral of f''².

    If a threshold on x, or the curve that tuning leads to, separates the classes, the log odds
    run off to infinity. The fit then warns, and moves the labels of a class of m rows inwards by
    1 / (m + 2), which keeps them finite.

    Parameters
    ----------
    df : float or None
        The effective degrees of freedom, from 2 (linear logistic regression) upwards.
    alpha : float or None
        The penalty lambda, in the units of x cubed. With neither this nor ``df``, it minimises
        the leave-one-out deviance, approximated by one Newton step.

    Attributes
    ----------
    classes_ : ndarray
        The two labels; f is the log odds of the second.
    df_ : float
        The effective degrees of freedom of the fit.
    alpha_ : float
        The penalty that was used.
    deviance_ : float
        Minus twice the log-likelihood of the training rows.
    separated_ : bool
        Whether the classes were found to be separated.

    See Also
    --------
    SmoothingSpline : The same for a numeric target.
    AdditiveClassifier : Several inputs.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009). The Elements of Statistical Learning, 2nd edition,
    section 5.6.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-3, 3, 500)
    >>> y = rng.random(500) < expit(2 - x**2)
    >>> LogisticSmoothingSpline().fit(x, y).predict([-2.5, 0, 2.5])
    array([False,  True, False])
    """

    df: float | None = number(None)
    _: KW_ONLY
    alpha: float | None = number(None)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the log odds by Newton steps, each a weighted smoothing spline.

        ``sample_weight`` multiplies each row's deviance; 0 leaves the row out.
        """
        x, labels = self._training_xy(X, y)
        weights, order = row_weights(sample_weight, len(x)), x.argsort()
        order = order[weights[order] > 0]
        self.classes_, weights = two_classes(labels[order]), weights[order]
        axis, second = Axis(x[order]), labels[order] == self.classes_[1]
        check_smoothness(self.df, self.alpha, 2, axis.n_distinct)
        zeros, ones = axis.x[~second], axis.x[second]
        self.separated_ = bool(zeros[-1] <= ones[0] or ones[-1] <= zeros[0])
        if not self.separated_:
            newton = self._solve(axis, second.astype(float), weights)
            all_right = np.array_equal(newton.rows.value > 0, second)
            self.separated_ = all_right and self.alpha is None
        if self.separated_:
            warnings.warn(
                "x separates the classes, so the log odds have no finite estimate. The labels "
                "were moved slightly inwards; do not rely on the standard errors.",
                ConvergenceWarning,
                stacklevel=2,
            )
            inwards = np.where(second, 1 - 1 / (len(ones) + 2), 1 / (len(zeros) + 2))
            newton = self._solve(axis, inwards, weights)
        if self.df is not None and self.df_ < self.df - 1e-3:
            raise ValueError(
                f"df={self.df:g} is impossible here: by df={self.df_:.1f} the curve already "
                "follows single rows."
            )
        self.deviance_ = float(weights @ binomial_deviances(1.0 * second, newton.rows.value))
        self._axis, self._weights = axis, newton.weights
        self._spline = Spline.through(axis, newton.rows)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log odds of the second class."""
        x = self._new_x(X)
        return self._spline(x)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each class."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likelier class."""
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def standard_error(self, X: ArrayLike) -> Floats:
        """The pointwise Bayesian standard error of the log odds."""
        x, penalties = self._new_x(X), np.array([self._penalty])
        return np.sqrt(posterior_variance(self._axis, self._weights, x, penalties)[0])

    def _solve(self, axis: Axis, target: Floats, prior: Floats) -> _Newton:
        newton = _Newton(axis, target, prior)
        self._penalty = self._choose_penalty(newton)
        self.df_, self.alpha_ = newton.solve(self._penalty), axis.to_alpha(self._penalty)
        return newton

    def _choose_penalty(self, newton: _Newton) -> float:
        axis = newton.axis
        linear = axis.full_range(newton.weights)[1]
        if self.alpha is not None:
            return axis.from_alpha(self.alpha, newton.weights)
        if self.df == 2 or axis.n_distinct == 2:
            return linear

        # Both searches walk from smooth to rough, so that each fit starts near its answer.
        low, high = axis.search_range(newton.weights.sum())
        if self.df is not None:
            for penalty in np.arange(high, low - 6 * DECADE, -DECADE):
                if newton.solve(penalty) >= self.df:
                    above = linear if penalty == high else penalty + DECADE
                    return penalty_for_df(newton.solve, self.df, penalty, above)
            return penalty
        counted = merge_copies(axis.x[:, None], newton.y, newton.prior) * ~is_far(axis.x)
        score_at = partial(newton.left_out_deviance, counted)
        best, least = high, np.inf
        for penalty in np.arange(high, low, -DECADE):
            score = score_at(penalty)
            if score < least:
                best, least = penalty, score
            elif score > least + _HOPELESS:
                break
        bounds, options = (best - DECADE, best + DECADE), {"xatol": 0.01}
        return minimize_scalar(score_at, bounds=bounds, options=options).x


class _Newton:
    """Penalised fits to one sample, each starting from the last."""

    def __init__(self, axis: Axis, y: Floats, prior: Floats) -> None:
        self.axis, self.y, self.prior = axis, y, prior
        mean = np.average(y, weights=prior)
        self.logit = np.full(len(y), np.log(mean / (1 - mean)))
        self.weights = prior * mean * (1 - mean)
        self.bending = np.zeros(len(y))  # K f, where f' K f is the integral of f''²

    def solve(self, penalty: float) -> float:
        """Converge at this log penalty, and return the degrees of freedom."""
        alpha = np.exp(penalty)

        def objective(logit: Floats, bending: Floats) -> float:
            return self.prior @ binomial_deviances(self.y, logit) + alpha * (logit @ bending)

        current = np.inf  # the first step is always taken: it puts f' K f on this penalty's scale
        for _ in range(_MAX_STEPS):
            bounded = self.logit.clip(-100, 100)  # so that no weight is zero
            p, not_p = expit(bounded), expit(-bounded)
            residuals = self.y * not_p - (1 - self.y) * p
            variances = np.maximum(p * not_p, np.abs(residuals) / _FARTHEST)
            self.weights, working = self.prior * variances, self.logit + residuals / variances
            self.rows, sums = self.axis.fit(working, self.weights, penalty)
            logit = self.rows.value
            bending = self.weights * (working - logit) / alpha
            if self.weights @ (logit - self.logit) ** 2 < 1e-18 * len(logit):
                break
            for _ in range(_MAX_HALVINGS):
                if (reached := objective(logit, bending)) <= current * (1 + 1e-9):
                    break
                logit, bending = (logit + self.logit) / 2, (bending + self.bending) / 2
            self.logit, self.bending, current = logit, bending, reached
        else:
            warnings.warn("The logistic spline did not converge.", ConvergenceWarning, stacklevel=2)
        return float(len(self.y) - sums.residual_df)

    def left_out_deviance(self, counted: Floats, penalty: float) -> float:
        """The deviance of each row when its weight in ``counted`` is left out of the fit."""
        self.solve(penalty)
        logit, variance = self.rows.value, self.rows.variance
        leverage = counted / self.prior * self.weights * variance
        shift = variance * counted * (self.y - expit(logit)) / np.maximum(1 - leverage, 1e-12)
        return float(counted @ binomial_deviances(self.y, logit - shift))
