"""The cubic smoothing spline."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from fslib.basis.smoothers import tuning
from fslib.basis.smoothers.curve import CurveEstimator
from fslib.basis.smoothers.state_space import Axis, Spline, posterior_variance
from fslib.core.arrays import Floats
from fslib.core.checks import check_choice, row_weights
from fslib.core.parameters import number, one_of, with_parameters
from fslib.core.repeats import merge_copies
from fslib.core.scaling import is_far

_STEP = 1e-4  # in the log penalty, for a central difference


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
        self._spline = Spline.through(axis, rows, level)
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
