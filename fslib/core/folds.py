"""What ``cv`` and ``groups`` mean: the one dealer of folds, and fitting without each fold."""

from collections.abc import Callable, Sequence
from numbers import Number
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from fslib.core.arrays import Floats, Ints
from fslib.core.checks import check_count, group_codes
from fslib.core.columns import as_pandas
from fslib.core.parallel import parallel_map
from fslib.core.repeats import same_sample

Split: TypeAlias = tuple[Ints, Ints]
Splits: TypeAlias = list[Split]


def make_splits(
    cv: Any, X: Any, y: Any, groups: ArrayLike | None, order: Ints, units: Ints | None = None
) -> Splits:
    """The training and held-out rows of each fold. No group is on both sides.

    ``order`` lists the rows in use. A number for ``cv`` deals them out like cards, in that order,
    each with the rest of its group; or without groups, with the rest of its sample. A caller that
    has asked ``same_sample`` already passes the answer as ``units``. A splitter, or a list of
    splits, sees all of X, and then loses the rows that are not in use.
    """
    codes = group_codes(groups, len(X))
    if isinstance(cv, Number | str):
        cv = cast(int, cv)
        check_count("cv", cv, 2)
        units = samples_in_use(X, y, groups, np.sort(order)) if units is None else units
        _, first, unit = np.unique(units[order], return_index=True, return_inverse=True)
        if len(first) < 2:
            raise ValueError("Cross-validation needs at least 2 groups; all rows are in one.")
        fold = np.full(len(X), -1)
        fold[order] = np.argsort(np.argsort(first))[unit] % cv
        return [
            (np.flatnonzero((fold != k) & (fold >= 0)), np.flatnonzero(fold == k))
            for k in range(fold.max() + 1)
        ]
    rows = np.arange(len(X))  # indexing it checks the bounds, which kernels do not
    used = np.isin(rows, order)
    given = [(rows[train], rows[held]) for train, held in check_cv(cv).split(X, y, groups)]
    splits = [(train[used[train]], held[used[held]]) for train, held in given if used[held].any()]
    if not splits or not all(len(train) for train, _ in splits):
        raise ValueError("cv must give splits that have both training and held-out rows.")
    if groups is not None and any(np.isin(codes[a], codes[b]).any() for a, b in splits):
        raise ValueError("cv splits a group. Pass a number of folds, or a splitter for groups.")
    return splits


def samples_in_use(X: Any, y: Any, groups: ArrayLike | None, used: Ints) -> Ints:
    """As ``same_sample``, but rows that are not among the sorted ``used`` have no say."""
    if groups is not None or len(used) == len(X):
        return same_sample(X, y, groups)
    samples = np.full(len(X), -1)
    samples[used] = same_sample(_safe_indexing(X, used), _safe_indexing(y, used))
    return samples


def within(used: Ints, splits: Splits) -> Splits:
    """The splits as positions among the sorted rows that are in use."""
    return [(used.searchsorted(train), used.searchsorted(held)) for train, held in splits]


def shuffled_order(groups: Ints, classes: Any, seed: Any) -> Ints:
    """The rows with their groups shuffled, and then sorted by class if there are classes."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    turns = np.argsort(first)[np.random.default_rng(seed).permutation(len(first))]
    if classes is not None:
        turns = turns[np.argsort(classes[first[turns]], kind="stable")]
    return np.argsort(np.argsort(turns)[group], kind="stable")


def target_order(y: Floats, groups: ArrayLike | None) -> Ints:
    """The rows by the mean target of their group, so that every fold spans the targets."""
    codes = group_codes(groups, len(y))
    return np.lexsort((codes, (np.bincount(codes, y) / np.bincount(codes))[codes]))


def cross_fit(
    estimator: Any,
    X: Any,
    y: Any,
    groups: ArrayLike | None,
    splits: Sequence[Split],
    predict: Callable[[Any, Any], Any] | None = None,
    n_jobs: int | None = None,
) -> tuple[list[Any], list[Any]]:
    """For each split: a clone fitted to its training rows, and its predictions of the others.

    ``predict(model, rows)`` replaces the model's own ``predict``.
    """
    X = as_pandas(X)
    rows = X.iloc if hasattr(X, "iloc") else np.asarray(X)

    def run(split: Split) -> tuple[Any, Any]:
        train, held = split
        target, own = (None if part is None else np.asarray(part)[train] for part in (y, groups))
        model = fit_with_groups(estimator, rows[train], target, own)
        return model, predict(model, rows[held]) if predict else model.predict(rows[held])

    models, predictions = zip(*parallel_map(run, splits, n_jobs, "Outer folds"), strict=True)
    return list(models), list(predictions)


def in_row_order(splits: Sequence[Split], parts: Sequence[Any]) -> Any:
    """The held-out ``parts`` of the splits, joined in the order of the rows."""
    return np.concatenate(parts)[np.argsort(np.concatenate([held for _, held in splits]))]


def fit_with_groups(estimator: Any, X: Any, y: Any, groups: Any) -> Any:
    """A fitted clone. ``groups`` reaches every step of a Pipeline whose ``fit`` takes it."""
    extra = {} if groups is None else dict.fromkeys(_group_arguments(estimator), groups)
    with config_context(enable_metadata_routing=False):
        return clone(estimator).fit(X, y, **extra)


def _group_arguments(estimator: Any) -> list[str]:
    if isinstance(estimator, Pipeline):
        steps = estimator.steps
        return [f"{name}__{key}" for name, step in steps for key in _group_arguments(step)]
    if not hasattr(estimator, "fit"):  # "passthrough"
        return []
    if has_fit_parameter(estimator, "groups"):
        return ["groups"]
    # A search takes them among its keywords, and gives them to its splitter.
    return ["groups"] if hasattr(estimator, "cv") and hasattr(estimator, "refit") else []
