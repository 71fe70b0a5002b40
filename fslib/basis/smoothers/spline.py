"""The cubic smoothing spline, of a numeric target or of the log odds of two classes."""

from __future__ import annotations

import warnings
from dataclasses import KW_ONLY
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import expit
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from fslib.basis.families import binomial_deviances, two_classes
from fslib.basis.smoothers import tuning
from fslib.basis.smoothers.curve import CurveEstimator
from fslib.basis.smoothers.state_space import Axis, Spline, posterior_variance
from fslib.basis.smoothers.tuning import DECADE
from fslib.core.arrays import Floats
from fslib.core.checks import check_choice, row_weights
from fslib.core.parameters import number, one_of, with_parameters
from fslib.core.repeats import merge_copies
from fslib.core.scaling import is_far

_STEP = 1e-4  # in the log penalty, for a central difference
_MAX_STEPS, _MAX_HALVINGS = 100, 30
_FARTHEST = 1e10  # the limit on a working response's distance from the curve
_HOPELESS = 50  # a rise in left-out deviance after which rougher curves are not tried


@with_parameters
class SmoothingSpline(RegressorMixin, CurveEstimator):
    """The curve f that minimises sum w (y - f(x))² + lambda * integral of f''².

    It is a natural cubic spline with a knot at every distinct x, and a straight line beyond the
    data. X is a vector or a table with one column, in any order and with any ties.

    Parameters
    ----------
    df : float or None
        The effective degrees of freedom, from 2 (a line) to the number of distinct x.
    alpha : float or None
        The penalty lambda, in the units of x cubed. Give this or ``df``, or neither.
    criterion : {"gcv", "loocv"}
        What chooses lambda if neither is given: generalised or leave-one-out cross-validation.

    Attributes
    ----------
    df_ : float
        The effective degrees of freedom of the fit.
    alpha_ : float
        The penalty that was used.
    gcv_ : float
        The squared prediction error by generalised cross-validation; NaN if no residual is left.
    loocv_ : float
        The same by leave-one-out cross-validation.
    sigma_ : float
        The standard deviation of the noise at weight 1: sqrt(RSS / (n - df)).
    leverage_ : ndarray
        The diagonal of the smoother matrix, in the order of the training rows.

    See Also
    --------
    LogisticSmoothingSpline : The same for two classes.
    WaveletShrinkage : For signals with spikes and jumps.
    ThinPlateSpline : For two inputs.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009). The Elements of Statistical Learning, 2nd edition,
    section 5.4.

    Examples
    --------
    >>> x = np.linspace(0, 6, 200)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(0, 0.1, 200)
    >>> model = SmoothingSpline(df=8).fit(x, y)
    >>> model.predict([np.pi / 2]).round(1), model.predict([np.pi], derivative=1).round()
    (array([1.]), array([-1.]))
    """

    df: float | None = number(None)
    _: KW_ONLY
    alpha: float | None = number(None)
    criterion: str = one_of("gcv", ("gcv", "loocv"))

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the curve. A weight is a row's precision, 1 / variance; zero leaves the row out."""
        x, target = self._training_xy(X, y)
        weights = row_weights(sample_weight, len(x))
        order = x.argsort()
        order = order[weights[order] > 0]
        axis, weights, level = Axis(x[order]), weights[order], float(target[order].mean())
        centred = target[order] - level

        self._axis, self._weights = axis, weights
        self._penalty = self._choose_penalty(centred)
        rows, sums = axis.fit(centred, weights, self._penalty)
        self._spline = Spline(axis, rows, level)
        self.leverage_ = np.zeros(len(x))
        self.leverage_[order] = weights * rows.variance
        self.df_, self.alpha_ = float(len(order) - sums.residual_df), axis.to_alpha(self._penalty)
        residual_df = float(sums.residual_df) if sums.residual_df > 1e-9 else np.nan
        self.sigma_ = float(np.sqrt(sums.rss / residual_df))
        self.gcv_ = len(order) * self.sigma_**2 / residual_df
        self.loocv_ = float(sums.press / len(order))
        return self

    def predict(self, X: ArrayLike, derivative: int = 0) -> Floats:
        """The curve, or its first or second derivative."""
        x = self._new_x(X)
        return self._spline(x, derivative)

    def standard_error(self, X: ArrayLike, kind: str = "sampling") -> Floats:
        """The curve's pointwise standard error.

        "sampling" is its spread over repeated noise; "bayes" is wider and allows for bias too.
        """
        check_choice("kind", kind, ("sampling", "bayes"))
        x = self._new_x(X)
        steps = np.array([0.0] if kind == "bayes" else [-_STEP, _STEP])
        variances = posterior_variance(self._axis, self._weights, x, self._penalty + steps)
        if kind == "bayes":
            return self.sigma_ * np.sqrt(variances[0])
        # The sampling variance is the derivative of lambda times the posterior one in lambda.
        scaled = variances * np.exp(steps)[:, None]
        return self.sigma_ * np.sqrt((scaled[1] - scaled[0]).clip(0) / (2 * np.sinh(_STEP)))

    def _choose_penalty(self, y: Floats) -> float:
        axis, weights = self._axis, self._weights
        tuning.check_smoothness(self.df, self.alpha, 2, axis.n_distinct)
        if self.alpha is not None:
            return axis.from_alpha(self.alpha, weights)

        def df_at(penalty: float) -> float:
            return len(y) - axis.sums(y, weights, np.array([penalty])).residual_df[0]

        if axis.n_distinct == 2 or (self.df is None and len(y) == 3):  # nothing to choose by
            return axis.full_range(weights)[1]
        if self.df is not None:
            return tuning.penalty_for_df(df_at, self.df, *axis.full_range(weights))
        return self._cross_validated_penalty(y)

    def _cross_validated_penalty(self, y: Floats) -> float:
        axis, weights = self._axis, self._weights
        # Cross-validation would reward a curve for predicting a row from its own copy.
        used = merge_copies(axis.x[:, None], y, weights) > 0
        if self.criterion == "loocv":  # no curve through the others predicts a far row
            used &= ~is_far(axis.x)
        if not used.all():  # the same total weight, so that the penalty means the same
            weights = weights[used] * (weights.sum() / weights[used].sum())
            axis, y = Axis(axis.x[used], axis.span), y[used]
        floor = tuning.rounding_variance(y) * weights.mean()
        exact = 1e-24 * (weights @ y**2) / len(y)  # so that an exact line stays a line

        def scores_at(penalties: Floats) -> tuple[Floats, Floats]:
            rss, press, residual_df = axis.sums(y, weights, penalties)
            score = len(y) * rss / residual_df**2 if self.criterion == "gcv" else press / len(y)
            return np.maximum(score, exact), residual_df

        return tuning.best_penalty(scores_at, *axis.search_range(weights.sum()), floor)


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
        tuning.check_smoothness(self.df, self.alpha, 2, axis.n_distinct)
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
        self._spline = Spline(axis, newton.rows)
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
                    return tuning.penalty_for_df(newton.solve, self.df, penalty, above)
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
