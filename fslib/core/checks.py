"""Checks of data and parameters, with errors that name the cause."""

from collections.abc import Collection
from dataclasses import fields, is_dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, get_tags
from sklearn.utils.validation import assert_all_finite, check_is_fitted, column_or_1d, validate_data

from fslib.core import columns
from fslib.core.arrays import Floats, Ints

LEVEL = 0.95  # of every ``predict_interval``, unless another is asked for
MOST_CLASSES = 50


def training_data(
    estimator: BaseEstimator, X: ArrayLike, y: ArrayLike, *, min_rows: int = 2, reset: bool = True
) -> tuple[Floats, Any]:
    """X as ``training_inputs`` gives it, and 1-D y: float64 unless the estimator classifies."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    table = training_inputs(estimator, X, min_rows=min_rows, reset=reset)
    target = column_or_1d(y, warn=True)
    if len(target) != len(table):
        raise ValueError(f"X has {len(table)} rows, but y has {len(target)}.")
    if not isinstance(estimator, ClassifierMixin):
        columns.refuse_times(target, "y")
        target = np.ascontiguousarray(target, dtype=np.float64)
    if target.dtype.kind == "f":
        require_finite(target, name="y")
    elif target.dtype == object:
        assert_all_finite(target, input_name="y")
    return table, target


def training_inputs(
    estimator: BaseEstimator, X: Any, *, min_rows: int = 2, reset: bool = True, **options: Any
) -> Floats:
    """Finite float64 X. With ``reset``, as in ``fit``, it checks and resets the estimator too.

    An estimator that sets ``_takes_categories`` gets codes for them, and the levels in
    ``categories_``. If it also sets ``_takes_unseen``, a new category has the code
    ``columns.UNSEEN``. One with scikit-learn's tag ``allow_nan`` gets gaps as NaN.
    """
    if reset:
        _start_afresh(estimator)
    X = columns.as_pandas(X)
    # require_finite takes over from scikit-learn's check, which does not say where.
    options |= {"dtype": np.float64, "ensure_all_finite": False, "ensure_min_samples": min_rows}
    frame = columns.as_frame(X)
    if getattr(estimator, "categorical_features", None) is not None and np.ndim(X) == 2:
        frame = pd.DataFrame(X) if frame is None else frame
    if reset and getattr(estimator, "_takes_categories", False):
        estimator.categories_ = {} if frame is None else _learn_categories(estimator, frame)
    if frame is None and not getattr(estimator, "categories_", None):
        table = validate_data(estimator, X, reset=reset, **options)
    else:  # the columns must be the right ones before they are read by position
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        frame = pd.DataFrame(X) if frame is None else frame
        table = check_array(_coded(estimator, frame), **options)
    names = getattr(estimator, "feature_names_in_", None)
    if not get_tags(estimator).input_tags.allow_nan:
        require_finite(table, names)
    elif np.isinf(table).any():
        require_finite(np.where(np.isnan(table), 0.0, table), names)
    return table


def _start_afresh(estimator: Any) -> None:
    """Run the checks that the parameters declare, and drop all that an earlier fit learnt."""
    for parameter in fields(estimator) if is_dataclass(estimator) else ():
        value, check = getattr(estimator, parameter.name), parameter.metadata.get("check")
        if check and not (value is None and "None" in str(parameter.type)):
            check(parameter.name, value)
    for name in [name for name in vars(estimator) if name.endswith("_") and name[0] != "_"]:
        delattr(estimator, name)


def _learn_categories(estimator: BaseEstimator, frame: pd.DataFrame) -> dict[int, pd.Index]:
    positions = columns.category_positions(frame)
    if (named := getattr(estimator, "categorical_features", None)) is not None:
        positions = columns.named_positions(frame, named)
    else:
        for position in positions:
            columns.refuse_mistyped_numbers(frame.iloc[:, position])
    return {j: pd.Categorical(frame.iloc[:, j]).categories for j in positions}


def _coded(estimator: BaseEstimator, frame: pd.DataFrame) -> Any:
    levels = getattr(estimator, "categories_", {})
    for position in columns.category_positions(frame):
        if position not in levels:
            advice = "Encode it first, as OneHotEncoder does, or drop it."
            if hasattr(estimator, "categories_"):
                advice = "Give it as numbers, or as categories in fit as well."
            raise ValueError(
                f"Column {columns.label(frame.columns[position])} holds text or categories, but "
                f"{type(estimator).__name__} needs numbers there. {advice}"
            )
    coded = frame.copy(deep=False) if levels else frame
    unseen = getattr(estimator, "_takes_unseen", False)
    for position, known in levels.items():
        column = frame.iloc[:, position]
        coded.isetitem(position, columns.category_codes(column, known, column.name, unseen))
    # check_array inspects a DataFrame column by column, which is slow on spectra.
    is_real = all(dtype.kind in "fiub" for dtype in set(coded.dtypes))
    return coded.to_numpy(np.float64, na_value=np.nan) if is_real else coded


def new_inputs(estimator: BaseEstimator, X: ArrayLike) -> Floats:
    """X as ``training_inputs`` gives it, with the columns that the fitted estimator knows."""
    check_is_fitted(estimator)
    return training_inputs(estimator, X, min_rows=1, reset=False)


def checked_numbers(X: ArrayLike, user: str) -> Floats:
    """Finite float64 X, for a ``user`` that is no estimator."""
    return training_inputs(type(user, (BaseEstimator,), {})(), X, min_rows=1)


def target_kind(y: Any) -> str:
    """Whether y holds "classes", "numbers", or "codes": a few whole numbers that may be either.

    Text, categories and any two values are classes.
    """
    labelled = str(getattr(y, "dtype", "")).lower().startswith(("categor", "enum"))
    values = pd.Series(np.asarray(y).ravel()).infer_objects()
    sizes = values.value_counts()
    if labelled or values.dtype.kind not in "fiu" or len(sizes) == 2:
        return "classes"
    few = len(sizes) <= min(2 * len(values) ** 0.5, MOST_CLASSES)
    recurring = len(sizes) <= 10 or sizes.min() > 1
    return "codes" if few and recurring and (sizes.index % 1 == 0).all() else "numbers"


def column_names(estimator: BaseEstimator) -> list[str]:
    """The names of the columns seen in ``fit``, or x0, x1, ... as in scikit-learn."""
    if hasattr(estimator, "feature_names_in_"):
        return list(estimator.feature_names_in_)
    return [f"x{index}" for index in range(estimator.n_features_in_)]


def require_finite(values: Any, names: Any = None, *, name: str = "X") -> None:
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
        column = f"x{place[1]}" if names is None else names[place[1]]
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


def group_codes(groups: ArrayLike | None, n_rows: int, name: str = "groups") -> Ints:
    """Each row's group as 0, 1, ... in the labels' order; without groups, each row is its own."""
    if groups is None:
        return np.arange(n_rows)
    labels = np.asarray(groups)
    if labels.shape != (n_rows,):
        raise ValueError(f"{name} has shape {labels.shape}, but there are {n_rows} rows.")
    if (blank := pd.isna(labels)).any():
        raise ValueError(f"{name} has no label in row {blank.argmax()} (from 0).")
    sortable = labels.astype(str) if labels.dtype == object else labels
    return np.unique(sortable, return_inverse=True)[1]


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    value = bool(value) if isinstance(value, np.bool_) else value
    # Comparing with == alone would take 1 for True.
    if not (isinstance(value, str | bool | None) and value in choices):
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
