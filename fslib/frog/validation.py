"""Errors on samples that neither the preprocessing nor the selection has seen."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length, column_or_1d

from fslib.core.arrays import Floats, Ints
from fslib.core.checks import require_finite, require_varying
from fslib.core.folds import cross_fit, in_row_order, make_splits, target_order


class NestedError(NamedTuple):
    """The result of `nested_error`."""

    rmse: float
    predictions: Floats  # out of fold, in the order of the rows
    fold: Ints  # the fold that held each row out
    models: list[Any]  # fitted without fold 0, without fold 1, ...


def nested_error(
    estimator: Any,
    X: Any,
    y: Any,
    groups: ArrayLike | None = None,
    *,
    cv: Any = 5,
    n_jobs: int | None = None,
) -> NestedError:
    """Refit everything without each fold in turn, and predict that fold.

    Parameters
    ----------
    estimator : regressor or Pipeline
        Cloned for each fold, so preprocessing, selection and tuning never see the held-out rows.
    X, y : array or DataFrame, and 1-D array
        X reaches the estimator unchecked, so a Pipeline may impute it.
    groups : array of labels or None, default=None
        Rows with one label stay together, here and in each step whose ``fit`` takes ``groups``.
    cv : int, splitter or iterable of splits, default=5
        The outer folds. A number deals the samples in order of y. They must
        hold out each row exactly once.
    n_jobs : int or None, default=None
        Folds to fit at once.

    Examples
    --------
    >>> from fslib import CARS
    >>> noise = np.random.default_rng(0).normal(size=(40, 301))
    >>> X, y = noise[:, 1:], noise[:, 0]
    >>> bool(CARS().fit(X, y).rmsecv_.min() < y.std() / 2 < nested_error(CARS(), X, y).rmse)
    True
    """
    y = column_or_1d(y, dtype=np.float64)
    check_consistent_length(X, y)
    require_finite(y, name="y")
    require_varying(y)
    splits = make_splits(cv, X, y, groups, target_order(y, groups))
    if not np.array_equal(np.sort(np.concatenate([held for _, held in splits])), range(len(y))):
        raise ValueError("cv must hold out each row exactly once.")
    models, parts = cross_fit(estimator, X, y, groups, splits, n_jobs=n_jobs)
    predictions = in_row_order(splits, parts).ravel()
    fold = in_row_order(splits, [np.full(len(part), k) for k, part in enumerate(parts)])
    return NestedError(float(np.sqrt(np.mean((predictions - y) ** 2))), predictions, fold, models)


def prediction_statistics(measured: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """RMSE, R2, bias, SEP, the slope of predicted on measured, and RPD.

    The bias is the mean of predicted minus measured, SEP the standard deviation of those errors,
    and RPD the standard deviation of the measured values over SEP.

    Examples
    --------
    >>> prediction_statistics([1, 2, 3], [2, 2, 5])["bias"]
    1.0
    """
    y, fitted = column_or_1d(measured, dtype=np.float64), column_or_1d(predicted, dtype=np.float64)
    check_consistent_length(y, fitted)
    require_varying(y)
    errors = fitted - y
    sep = float(errors.std(ddof=1))
    return {
        "RMSE": float(np.sqrt(np.mean(errors**2))),
        "R2": float(1 - np.mean(errors**2) / y.var()),
        "bias": float(errors.mean()),
        "SEP": sep,
        "slope": float(np.cov(y, fitted)[0, 1] / y.var(ddof=1)),
        "RPD": float(y.std(ddof=1)) / sep if sep else np.inf,
    }
