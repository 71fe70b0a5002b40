"""Checks of data and parameters, with errors that name the cause."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from fslib.core.arrays import Floats


def training_data(
    estimator: BaseEstimator, X: ArrayLike, y: ArrayLike, *, min_rows: int = 2, **options: Any
) -> tuple[Floats, Any]:
    """Finite float64 X and 1-D y for ``fit``; y is float64 unless the estimator classifies."""
    table, target = validate_data(estimator, X, y, **_array_options(min_rows, options))
    require_finite(table, column_names(estimator))
    if estimator.__sklearn_tags__().estimator_type != "classifier":
        target = np.asarray(target, dtype=np.float64)
        require_finite(target, name="y")
    return table, target


def training_inputs(
    estimator: BaseEstimator, X: ArrayLike, *, min_rows: int = 2, **options: Any
) -> Floats:
    """Finite float64 X for a ``fit`` that takes no target."""
    table = validate_data(estimator, X, **_array_options(min_rows, options))
    require_finite(table, column_names(estimator))
    return table


def new_inputs(estimator: BaseEstimator, X: ArrayLike, **options: Any) -> Floats:
    """Finite float64 X with the columns that the fitted estimator knows."""
    check_is_fitted(estimator)
    return training_inputs(estimator, X, min_rows=1, reset=False, **options)


def _array_options(min_rows: int, options: dict[str, Any]) -> dict[str, Any]:
    # require_finite takes over from scikit-learn's check, which does not say where.
    return {
        "dtype": np.float64,
        "ensure_all_finite": False,
        "ensure_min_samples": min_rows,
    } | options


def column_names(estimator: BaseEstimator) -> list[str]:
    """The names of the columns seen in ``fit``, or x0, x1, ... as in scikit-learn."""
    if hasattr(estimator, "feature_names_in_"):
        return list(estimator.feature_names_in_)
    return [f"x{index}" for index in range(estimator.n_features_in_)]


def require_finite(values: Any, columns: list[str] | None = None, *, name: str = "X") -> None:
    """Raise at the first NaN or infinity of a dense or sparse array, naming its place."""
    stored = values.data if sparse.issparse(values) else values
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(stored.sum()) or np.isfinite(stored).all():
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
        where = f"column {columns[place[1]] if columns else int(place[1])!r}, {where}"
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
