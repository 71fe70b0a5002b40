"""Dealing rows into folds, and fitting without one."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fslib.core.arrays import Ints


def deal_shuffled(groups: Ints, classes: Any, n_folds: int, seed: Any) -> Ints:
    """Each row's fold. Whole groups are shuffled, sorted by class if any, and dealt like cards."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    order = np.argsort(first)[np.random.default_rng(seed).permutation(len(first))]
    if classes is not None:
        order = order[np.argsort(classes[first[order]], kind="stable")]
    return (np.argsort(order) % n_folds)[group]


def fit_with_groups(estimator: Any, X: Any, y: Any, groups: Any) -> Any:
    """A fitted clone. ``groups`` reaches every step of a Pipeline whose ``fit`` takes it."""
    extra = {} if groups is None else dict.fromkeys(_group_arguments(estimator), groups)
    with config_context(enable_metadata_routing=False):
        return clone(estimator).fit(X, y, **extra)


def _group_arguments(estimator: Any) -> list[str]:
    if isinstance(estimator, Pipeline):
        steps = estimator.steps
        return [f"{name}__{key}" for name, step in steps for key in _group_arguments(step)]
    return ["groups"] if has_fit_parameter(estimator, "groups") else []
