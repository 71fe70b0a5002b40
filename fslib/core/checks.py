"""Checks of data and parameters, with errors that name the cause."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import assert_all_finite, check_is_fitted, column_or_1d, validate_data

from fslib.core.arrays import Floats, Ints


def training_data(
    estimator: BaseEstimator, X: ArrayLike, y: ArrayLike, *, min_rows: int = 2, reset: bool = True
) -> tuple[Floats, Any]:
    """Finite float64 X and 1-D y for ``fit``; y is float64 unless the estimator classifies."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    table = training_inputs(estimator, X, min_rows=min_rows, reset=reset)
    plain = type(y) is np.ndarray and y.ndim == 1 and y.dtype == np.float64
    target: Any = y if plain else column_or_1d(y, warn=True)
    if len(target) != len(table):
        raise ValueError(f"X has {len(table)} rows, but y has {len(target)}.")
    if not isinstance(estimator, ClassifierMixin):
        target = np.ascontiguousarray(target, dtype=np.float64)
    if target.dtype.kind == "f":
        require_finite(target, name="y")
    elif target.dtype == object:
        assert_all_finite(target, input_name="y")
    return table, target


def training_inputs(
    estimator: BaseEstimator, X: Any, *, min_rows: int = 2, reset: bool = True, **options: Any
) -> Floats:
    """Finite float64 X for a ``fit`` that takes no target."""
    # scikit-learn's checks outlast a small fit, and a plain table of numbers needs few of them.
    if _is_plain(X) and len(X) >= min_rows:
        if reset and type(X) is np.ndarray:
            vars(estimator).pop("feature_names_in_", None)
            estimator.n_features_in_ = X.shape[1]
        elif not _has_known_columns(estimator, X):
            validate_data(estimator, X, reset=reset, skip_check_array=True)
        table = X.astype(np.float64, copy=False) if type(X) is np.ndarray else X.to_numpy(float)
    else:
        # require_finite takes over from scikit-learn's check, which does not say where.
        options |= {"dtype": np.float64, "ensure_all_finite": False, "ensure_min_samples": min_rows}
        table = validate_data(estimator, X, reset=reset, **options)
    require_finite(table, getattr(estimator, "feature_names_in_", None))
    return table


def _is_plain(X: Any) -> bool:
    if type(X) is pd.DataFrame:
        dtypes = set(X.dtypes.to_numpy())
    elif type(X) is np.ndarray and X.ndim == 2:
        dtypes = {X.dtype}
    else:
        return False
    return X.shape[1] > 0 and all(isinstance(t, np.dtype) and t.kind in "fiub" for t in dtypes)


def _has_known_columns(estimator: BaseEstimator, X: Any) -> bool:
    known = getattr(estimator, "feature_names_in_", None)
    if type(X) is pd.DataFrame:
        return known is not None and known.tolist() == X.columns.tolist()
    return known is None and X.shape[1] == getattr(estimator, "n_features_in_", None)


def new_inputs(estimator: BaseEstimator, X: ArrayLike) -> Floats:
    """Finite float64 X with the columns that the fitted estimator knows."""
    check_is_fitted(estimator)
    return training_inputs(estimator, X, min_rows=1, reset=False)


def column_names(estimator: BaseEstimator) -> list[str]:
    """The names of the columns seen in ``fit``, or x0, x1, ... as in scikit-learn."""
    if hasattr(estimator, "feature_names_in_"):
        return list(estimator.feature_names_in_)
    return [f"x{index}" for index in range(estimator.n_features_in_)]


def require_finite(values: Any, columns: Any = None, *, name: str = "X") -> None:
    """Raise at the first NaN or infinity of a dense or sparse array, naming its place."""
    stored = values if isinstance(values, np.ndarray) else values.data
    if np.isfinite(stored).all():
        return
    if sparse.issparse(values):
        entries = values.tocoo()
        first = np.argmin(np.isfinite(entries.data))
        place, value = (entries.row[first], entries.col[first]), entries.data[first]
    else:
        place = tuple(np.argwhere(~np.isfinite(values))[0])
        value = values[place]
    where = f"row {place[0]}"
    if len(place) > 1:
        column = f"x{place[1]}" if columns is None else columns[place[1]]
        where = f"column {column!r}, {where}"
    kind = "NaN" if np.isnan(value) else "infinity"
    raise ValueError(f"{name} contains {kind} in {where} (from 0). Impute it or drop the row.")


def require_varying(y: Floats) -> None:
    if y.min() == y.max():
        raise ValueError(f"y is constant (always {y[0]:g}), so no column can explain it.")


def row_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """One finite, non-negative weight for each row; ones if none are given."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.array(sample_weight, dtype=np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    require_finite(weights, name="sample_weight")
    if weights.min() < 0 or weights.max() == 0:
        raise ValueError("Sample weights must be non-negative, and not all weights may be zero.")
    return weights


def group_codes(groups: ArrayLike | None, n_rows: int) -> Ints:
    """Each row's group as 0, 1, ... in the labels' order; without groups, each row is its own."""
    if groups is None:
        return np.arange(n_rows)
    labels = np.asarray(groups)
    if labels.shape != (n_rows,):
        raise ValueError(f"groups has shape {labels.shape}, but X has {n_rows} rows.")
    names = labels.astype(str)
    if labels.dtype.kind in "fO" and (blank := np.isin(names, ["nan", "None", "<NA>"])).any():
        raise ValueError(f"groups has no label in row {blank.argmax()} (from 0).")
    return np.unique(names if labels.dtype == object else labels, return_inverse=True)[1]


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not any(
        value is choice or (isinstance(value, str) and value == choice) for choice in choices
    ):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_count(name: str, value: Any, low: int = 1, high: float = np.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        limits = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be a whole number {limits}; got {value!r}.")


def check_number(
    name: str, value: Any, low: float = 0.0, high: float = np.inf, *, above: bool = False
) -> None:
    """Require a finite number from ``low`` (excluded if ``above``) to ``high``."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
    if not (np.isfinite(number) and low <= number <= high) or (above and number == low):
        limits = f"above {low:g}" if above else f"of at least {low:g}"
        if high < np.inf:
            limits += f" and at most {high:g}"
        raise ValueError(f"{name} must be a finite number {limits}; got {value!r}.")
