"""Errors on samples that neither the preprocessing nor the selection has seen."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length, column_or_1d

from fslib.core.arrays import Floats, Ints
from fslib.core.checks import require_finite, require_varying
from fslib.core.folds import fit_with_groups
from fslib.core.parallel import parallel_map
from fslib.frog.splits import make_splits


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
        As in `PLSCV`. It must hold out each row exactly once.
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
    X = X if hasattr(X, "iloc") else np.asarray(X)
    y = column_or_1d(y, dtype=np.float64)
    check_consistent_length(X, y)
    require_finite(y, name="y")
    require_varying(y)
    splits = make_splits(cv, X, y, groups)
    if not np.array_equal(np.sort(np.concatenate([held for _, held in splits])), range(len(y))):
        raise ValueError("cv must hold out each row exactly once.")
    run = partial(_fit_and_predict, estimator, X, y, groups)
    models, parts = zip(*parallel_map(run, splits, n_jobs, "Outer folds"), strict=True)
    predictions, fold = np.empty(len(y)), np.empty(len(y), np.intp)
    for number, (_, held) in enumerate(splits):
        predictions[held], fold[held] = parts[number], number
    rmse = float(np.sqrt(np.mean((predictions - y) ** 2)))
    return NestedError(rmse, predictions, fold, list(models))


def _fit_and_predict(
    estimator: Any, X: Any, y: Floats, groups: ArrayLike | None, split: tuple[Ints, Ints]
) -> tuple[Any, Floats]:
    train, held = split
    rows = getattr(X, "iloc", X)
    kept = None if groups is None else np.asarray(groups)[train]
    model = fit_with_groups(estimator, rows[train], y[train], kept)
    return model, np.ravel(model.predict(rows[held]))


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
