"""The estimator that audits a target."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from fslib.auto.audit.causes import likely_causes
from fslib.auto.audit.learners import Learner
from fslib.auto.audit.line import unusual
from fslib.auto.audit.mixture import Expected
from fslib.auto.audit.search import audit
from fslib.auto.audit.target import missing_codes
from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.checks import (
    LEVEL,
    check_number,
    new_inputs,
    row_weights,
    training_data,
)
from fslib.core.folds import make_splits, samples_in_use, shuffled_order, within
from fslib.core.parameters import with_parameters
from fslib.core.scaling import median_and_scale
from fslib.core.seeds import Seed, draw_seed

_LEAST_ROWS = 5
_MOST_RATINGS = 12
_FURTHEST = 1e25  # spreads from 0, beyond which a target is no more wrong for being larger


@with_parameters
class TargetAudit(RegressorMixin, BaseEstimator):
    """Find the training rows whose target is probably wrong, and predict without them.

    Each target is compared with its prediction from the other rows, by an extreme learning machine
    and gradient boosting. A mixture then weighs the noise of correct values, which may be skewed
    and differ from row to row, against slips of the decimal point or the sign, and against values
    that have nothing to do with their row. A small table that a straight line fits is judged by
    that line. Text and categorical columns are used as categories.

    Parameters
    ----------
    cutoff : float or None
        None lists the rows that are more likely wrong than right. A number, from 1 up, lists
        those whose ``distance_`` exceeds it instead.

    Attributes
    ----------
    suspects_ : ndarray of shape (n_rows,)
        True for each training row that is listed.
    probability_ : ndarray of shape (n_rows,)
        The probability that its target is wrong; 0 for a row without weight.
    expected_ : ndarray of shape (n_rows,)
        Its target, as predicted from the other rows.
    interval_ : ndarray of shape (n_rows, 2)
        The lower and upper ends of the range in which 95% of correct targets would lie.
    distance_ : ndarray of shape (n_rows,)
        How far its target lies from the likeliest value, in robust standard deviations of the
        noise of rows like it.
    causes_ : ndarray of shape (n_rows,)
        A suspect's likely cause in words, such as "ten times too large", or else "".
    unusual_ : ndarray of shape (n_rows,)
        True where the inputs are unusual, so that they, or the prediction, may be at fault.
    unseen_ : pair of floats
        How far too low, and how far too high, a typical target can be without being listed.
    categories_ : dict
        The levels of each categorical column, by its position.

    See Also
    --------
    ORELM : The robust fit from which the audit starts.

    References
    ----------
    Rousseeuw and Van Driessen (2006). Computing LTS regression for large data sets. Data Mining
    and Knowledge Discovery 12, 29-45.

    Examples
    --------
    >>> X = np.linspace(1, 5, 200)[:, None]
    >>> y = X[:, 0] ** 2 + np.random.default_rng(0).normal(0, 0.2, 200)
    >>> y[150] *= 10
    >>> model = TargetAudit().fit(X, y)
    >>> np.flatnonzero(model.suspects_), model.causes_[150]
    (array([150]), 'ten times too large')
    >>> model.predict([[4.0]]).round()
    array([16.])
    """

    _: KW_ONLY
    cutoff: float | None = None
    cv: Any = 5
    random_state: Seed = 0

    _takes_categories = _takes_unseen = True

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Judge every target, and fit the predictions to the rows that are not listed.

        Rows with the same label in ``groups``, such as replicates of one sample, never vouch for
        each other. ``sample_weight`` multiplies each row's loss in the models that predict; 0
        leaves the row out.
        """
        if self.cutoff is not None:
            check_number("cutoff", self.cutoff, 1)
        seed = draw_seed(self.random_state)
        X, given = training_data(self, X, y, min_rows=_LEAST_ROWS)
        X, weights = self._with_indicators(X), row_weights(sample_weight, len(given))
        coded = weights > 0
        coded[coded] = missing_codes(given[coded])
        used = np.flatnonzero((weights > 0) & ~coded)
        if len(used) < _LEAST_ROWS:
            raise ValueError(f"An audit needs {_LEAST_ROWS} rows with weight; got {len(used)}.")
        limit = _FURTHEST * median_and_scale(given[used])[1]
        y = given.clip(-limit, limit)

        units = samples_in_use(X, y, groups, used)[used]
        folds = self._folds(X, y, groups, used[shuffled_order(units, None, seed)])
        learner = Learner(X[used], weights[used], units, folds, seed)
        self._model, held_out, probability = audit(X[used], y[used], learner, self._listed)
        expected = self._model.expected(X)
        for own, better in zip(expected[1:5], held_out[1:5], strict=True):
            own[used] = better
        self.probability_ = coded.astype(float)
        self.probability_[used] = probability
        self.suspects_ = self._listed(expected, self.probability_, y) & (weights > 0)
        kept = (weights > 0) & ~self.suspects_
        self._describe(X, y, expected, kept if kept.any() else weights > 0)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The median of a correct target: for ratings a rating, and often 0 among many zeros."""
        return self._quantile(self._expected(X), 0.5)

    def predict_interval(self, X: ArrayLike, level: float = LEVEL) -> Floats:
        """Lower and upper limits, as two columns, that hold a share ``level`` of right targets."""
        check_number("level", level, 0, 1, above=True)
        return self._interval(self._expected(X), level)

    def _expected(self, X: ArrayLike) -> Expected:
        X = self._with_indicators(new_inputs(self, X))
        return self._model.expected(X)

    def _with_indicators(self, X: Floats) -> Floats:
        """A column for each category but the first."""
        columns = [np.delete(X, list(self.categories_), axis=1)]
        columns += [
            X[:, [j]] == np.arange(len(levels) > 1, len(levels))
            for j, levels in self.categories_.items()
        ]
        return np.hstack(columns)

    def _folds(self, X: Floats, y: Floats, groups: Any, order: Ints) -> list[Ints]:
        """The held-out rows of each fold, as positions among the rows in use."""
        used, splits = np.sort(order), make_splits(self.cv, X, y, groups, order)
        folds = [held for _, held in within(used, splits)]
        once = np.array_equal(np.sort(np.concatenate(folds)), np.arange(len(used)))
        if not once or any(len(train) + len(held) != len(used) for train, held in splits):
            raise ValueError("cv must hold out every row once, and train on all the others.")
        return folds

    def _listed(self, expected: Expected, probability: Floats, y: Floats) -> Bools:
        return (
            probability > 0.5 if self.cutoff is None else np.abs(expected.distance(y)) > self.cutoff
        )

    def _describe(self, X: Floats, y: Floats, expected: Expected, kept: Bools) -> None:
        self._values = np.unique(y[kept])
        self._is_rating = len(self._values) <= min(_MOST_RATINGS, kept.sum() / 10)
        self.expected_ = self._quantile(expected, 0.5)
        self.interval_ = self._interval(expected)
        self.distance_ = np.abs(expected.distance(y))
        self.unusual_ = unusual(self._model.inputs.apply(X), kept)
        self.causes_ = likely_causes(expected, y, self.suspects_)
        rows = np.flatnonzero(y != expected.target.heap)
        typical = expected.take(rows[:: -(-len(rows) // 200)])
        self.unseen_ = self._unseen(typical, -1), self._unseen(typical, 1)

    def _unseen(self, expected: Expected, side: int) -> float:
        """The least error, on that side, with which half of these rows would be listed."""
        true = expected.target.unwarp(expected.centre)
        for size in expected.target.spread * 2 ** np.arange(-8, 16, 0.125):
            y = true + side * size
            if self._listed(expected, self._model.probability(expected, y), y).mean() >= 0.5:
                return float(size)
        return np.inf

    def _interval(self, expected: Expected, level: float = LEVEL) -> Floats:
        tail = (1 - level) / 2
        return np.column_stack([self._quantile(expected, tail), self._quantile(expected, 1 - tail)])

    def _quantile(self, expected: Expected, level: float) -> Floats:
        """Ratings are rounded to one. Others stay on their side of 0, and near the known values."""
        found, values = expected.quantile(level), self._values
        if self._is_rating:
            return values[np.searchsorted((values[1:] + values[:-1]) / 2, found)]
        low, high = values[0] - np.ptp(values), values[-1] + np.ptp(values)
        heap = expected.target.heap
        low = heap if values[0] == heap else max(low, 0) if values[0] >= 0 else low
        return found.clip(low, heap if values[-1] == heap else high)
