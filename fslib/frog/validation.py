"""Validating a calibration: nested errors, their statistics, and the Kennard-Stone split."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, column_or_1d

from fslib.core import checks
from fslib.core.arrays import Floats, Ints
from fslib.core.folds import cross_fit, in_row_order, make_splits, target_order
from fslib.core.jit import kernel
from fslib.core.parameters import with_parameters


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
    *,
    groups: ArrayLike | None = None,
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
    checks.require_finite(y, name="y")
    checks.require_varying(y)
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
    and RPD the standard deviation of the measured values over SEP. A figure that needs
    the measured values to vary is NaN if they do not.

    Examples
    --------
    >>> prediction_statistics([1, 2, 3], [2, 2, 5])["bias"]
    1.0
    """
    y, fitted = column_or_1d(measured, dtype=np.float64), column_or_1d(predicted, dtype=np.float64)
    check_consistent_length(y, fitted)
    errors = fitted - y
    sep = float(errors.std(ddof=1)) if len(y) > 1 else np.nan
    spread = float(y.std()) if np.ptp(y) else np.nan
    return {
        "RMSE": float(np.sqrt(np.mean(errors**2))),
        "R2": float(1 - np.mean(errors**2) / spread**2),
        "bias": float(errors.mean()),
        "SEP": sep,
        "slope": float(np.mean((y - y.mean()) * (fitted - fitted.mean())) / spread**2),
        "RPD": spread / float(errors.std()) if errors.std() else np.inf,
    }


@with_parameters
class KennardStone(BaseCrossValidator):
    """One split whose calibration rows span the data.

    It starts with the two most distant rows, then keeps adding the row that is farthest from
    those chosen. With ``groups``, it chooses among the groups' mean rows.

    Parameters
    ----------
    test_size : float or int
        The share, or the number, of rows (or groups) that are left for the test.

    See Also
    --------
    nested_error : An error over all rows, which one split cannot give.

    References
    ----------
    Kennard and Stone (1969). Computer aided design of experiments. Technometrics 11(1), 137-148.

    Examples
    --------
    >>> calibration, test = next(KennardStone(test_size=2).split([[0], [1], [5], [9], [10]]))
    >>> calibration.tolist(), test.tolist()
    ([4, 0, 2], [1, 3])
    """

    test_size: float = 0.25

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return 1

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Yield the calibration rows, in the order of their choice, and the test rows."""
        X = checks.checked_numbers(X, type(self).__name__)
        codes = checks.group_codes(groups, len(X))
        n = codes.max() + 1
        if isinstance(self.test_size, Integral):
            checks.check_count("test_size", self.test_size)
            count = n - int(self.test_size)
        else:
            checks.check_number("test_size", self.test_size, 0, 1, above=True)
            count = n - int(np.ceil(self.test_size * n))
        if count < 2:
            raise ValueError(f"test_size={self.test_size} leaves fewer than 2 of {n} samples.")
        points = np.zeros((n, X.shape[1]))
        np.add.at(points, codes, X)
        points /= np.bincount(codes)[:, None]
        radii = np.linalg.norm(points - points.mean(axis=0), axis=1)
        turn = np.full(n, count)
        turn[_kennard_stone(points, radii, count)] = np.arange(count)
        rows = np.argsort(turn[codes], kind="stable")
        n_calibration = np.count_nonzero(turn[codes] < count)
        yield rows[:n_calibration], rows[n_calibration:]


@kernel(inner=True)
def _distance(X: Floats, i: int, j: int) -> float:
    total = 0.0
    for k in range(X.shape[1]):
        total += (X[i, k] - X[j, k]) ** 2
    return total


@kernel()
def _kennard_stone(X: Floats, radii: Floats, count: int) -> Ints:
    """The first ``count`` rows in Kennard-Stone order. ``radii`` are distances from any point."""
    n, order, widest = len(X), np.empty(count, np.intp), -1.0
    for i in range(n):
        for j in range(i):
            gap = _distance(X, i, j) if (radii[i] + radii[j]) ** 2 > widest else -1.0
            if gap > widest:
                widest, order[0], order[1] = gap, i, j
    nearest, compared = np.full(n, np.inf), np.zeros(n, np.intp)
    nearest[order[0]] = nearest[order[1]] = -1.0
    for chosen in range(2, count):
        widest = -1.0
        for i in range(n):  # a row catches up with the chosen ones only while it can still win
            while nearest[i] > widest and compared[i] < chosen:
                nearest[i] = min(nearest[i], _distance(X, i, order[compared[i]]))
                compared[i] += 1
            if nearest[i] > widest:
                widest, order[chosen] = nearest[i], i
        nearest[order[chosen]] = -1.0
    return order
