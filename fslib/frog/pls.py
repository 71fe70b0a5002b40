"""Cross-validated PLS, and the base of the selectors that end in one."""

from __future__ import annotations

import warnings
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from fslib.core import checks
from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.parameters import one_of, whole, with_parameters
from fslib.frog import kernels
from fslib.frog.calibration import Calibration


@with_parameters
class PLSCV(RegressorMixin, BaseEstimator):
    """Partial least squares for one target, with the components chosen by cross-validation.

    Parameters
    ----------
    max_components : int
        The most PLS components to try. Fits also stop at the rank of their rows.
    cv : int, splitter or list of splits
        The folds that choose the final model. A number deals the samples, or their groups, into
        that many folds in order of y.
    standardize : bool or "auto"
        Whether to autoscale X as well as centre it. "auto" does so if the columns' standard
        deviations differ more than 30-fold and scaling raises RMSECV by at most 5%.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The coefficients in the original units, with 0 for any channel that is left out.
    intercept_ : float
        ``X @ coef_ + intercept_`` is the prediction.
    rmsecv_ : ndarray
        The cross-validated root mean squared error with 1, 2, ... components.
    n_components_ : int
        The number of components with the lowest ``rmsecv_``.
    vip_ : ndarray of shape (n_features,)
        Each channel's variable importance in projection. Above 1 is more than average.
    selectivity_ratio_ : ndarray of shape (n_features,)
        Each channel's variance along the fitted values, over the rest of its variance.
    standardize_ : bool
        Whether X was autoscaled.

    See Also
    --------
    RandomFrog : Also selects the channels.
    nested_error : The error on samples that took no part in any choice.

    References
    ----------
    Wold, Sjöström and Eriksson (2001). PLS-regression: a basic tool of chemometrics.
    Chemometrics and Intelligent Laboratory Systems 58(2), 109-130.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(40, 3))
    >>> PLSCV().fit(X, X @ [1, 2, 3]).coef_.round(6).tolist()
    [1.0, 2.0, 3.0]
    """

    max_components: int = whole(20)
    _: KW_ONLY
    cv: Any = 10
    standardize: bool | str = one_of("auto", (True, False, "auto"))

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit the model.

        Rows with the same label in ``groups`` stay together in every split. ``sample_weight``
        multiplies each row's squared error; 0 leaves the row out.
        """
        X, y = checks.training_data(self, X, y, min_rows=3)
        weights = checks.row_weights(sample_weight, len(y))
        checks.require_varying(y[weights > 0])
        data = Calibration(X, y, groups, self.cv, self.max_components, self.standardize, weights)
        channels = self._choose_channels(data)

        self.standardize_ = data.standardize
        self.rmsecv_ = data.final_rmsecv(channels)
        self.n_components_ = int(self.rmsecv_.argmin()) + 1
        fit = kernels.fit_fold(data.folds, len(data.dealt), channels, self.n_components_)
        lines = np.zeros((3, data.n_channels))
        wanted = [kernels.COEFFICIENTS, kernels.EXPLAINED, kernels.SELECTIVITY]
        lines[:, channels] = fit[wanted, : len(channels)]
        coefficients, explained, self.selectivity_ratio_ = lines
        self.coef_ = coefficients * data.folds.factors[-1, :-1]
        self.intercept_ = float(np.average(y - X @ self.coef_, weights=weights))
        self.vip_ = np.sqrt(len(channels) * explained / (explained.sum() or 1.0))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Predict from all the columns seen in ``fit``."""
        return checks.new_inputs(self, X) @ self.coef_ + self.intercept_

    def _choose_channels(self, data: Calibration) -> Ints:
        return data.channels


@with_parameters
class PLSSelector(SelectorMixin, PLSCV):
    """Chooses channels in ``_select``, then is a ``PLSCV`` on them. Constant ones are left out.

    Attributes
    ----------
    support_ : ndarray of shape (n_features,)
        True for the selected channels.
    rmsecv_ : ndarray
        The cross-validated error with 1, 2, ... components. It is optimistic, because the same
        rows chose the channels: report `nested_error` instead.
    """

    _: KW_ONLY
    max_components: int = whole(10)

    def _select(self, data: Calibration) -> Ints:
        raise NotImplementedError

    def _choose_channels(self, data: Calibration) -> Ints:
        self.support_ = np.isin(data.channels, self._select(data)) & data.varies
        if not self.support_.any():
            raise ValueError("The search met only constant columns. Drop them, or search longer.")
        return np.flatnonzero(self.support_)

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def _keep_best(
        self, data: Calibration, ranked: Ints, count: int | None, width: int = 1
    ) -> Ints:
        """The channels of the first ``count`` items, or of the number with the lowest RMSECV."""
        if count is None:
            # Every count up to 13, then steps of 15%: about eight fits on all the items.
            steps = 1.15 ** np.arange(np.log(len(ranked)) / np.log(1.15))
            counts = np.unique(np.r_[1:14, steps.round(), len(ranked)].clip(max=len(ranked)))
        else:
            if count > len(ranked):
                warnings.warn(
                    f"{count} were asked for, but only {len(ranked)} were visited and are not "
                    "constant. Those are selected.",
                    stacklevel=5,
                )
            counts = np.array([min(count, len(ranked))])
        self.sizes_ = counts.astype(np.intp)
        subsets = [np.unique(ranked[:size, None] + np.arange(width)) for size in self.sizes_]
        self.size_rmsecv_ = data.scores(subsets)
        return subsets[self.size_rmsecv_.argmin()]
