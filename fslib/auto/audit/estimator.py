"""The estimator that audits a target."""

from __future__ import annotations

import re
from bisect import bisect_left
from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin

from fslib.auto.audit.machine import Inputs, unusual
from fslib.auto.audit.mixture import RIGHT, SHIFTED, SLIPS, Sample
from fslib.auto.audit.noise import Scatter
from fslib.auto.audit.search import best_mixture
from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.checks import LEVEL, check_number, new_inputs, row_weights, training_data
from fslib.core.folds import make_splits, samples_in_use, shuffled_order, within
from fslib.core.parameters import with_parameters
from fslib.core.repeats import copies, first_rows, row_codes
from fslib.core.scaling import median_and_scale
from fslib.core.seeds import Seed, draw_seed

_LEAST_ROWS = 5  # with fewer, the others cannot outvote a wrong one
_LARGEST = 1e96  # so that a target can still be squared
_FURTHEST = 1e12  # spreads from the median, beyond which a target is no more wrong for being larger
_STANDS_OUT = 0.8  # of the posterior of all errors, for a cause to be named
_CODE = re.compile(r"0|-1|-9|-?9{2,}(\.9+)?")  # names a suspect's cause, and lists nothing
_TYPICAL_ROWS = 100  # enough to find the error with which half of the rows are listed
_ERROR_SIZES = 2 ** np.arange(-8, 16, 0.125)  # in spreads; each is 9% larger than the last


@with_parameters
class TargetAudit(RegressorMixin, BaseEstimator):
    """Find the training rows whose target is probably wrong, and predict without them.

    Each target is compared with its prediction from the other rows, by an extreme learning machine.
    A mixture then weighs the noise of right values, which may be skewed and differ from row to row,
    against slips of the decimal point or the sign, a batch of shifted values, and values that have
    nothing to do with their row. A line, by least trimmed squares, takes over where wrong rows have
    bent the curve. Text and categorical columns are used as categories.

    Parameters
    ----------
    cutoff : float or None
        None lists the rows that are more likely wrong than right, and lie outside ``interval_``.
        A number, from 1 up, lists those whose ``distance_`` exceeds it instead.
    cv : int, splitter or list of splits
        The folds from which rows are predicted. With a number, only the rows that have replicates
        or share a group are dealt into folds; every other row is left out alone.

    Attributes
    ----------
    suspects_ : ndarray of shape (n_rows,)
        True for each training row that is listed.
    probability_ : ndarray of shape (n_rows,)
        The posterior probability that its target is wrong; 0 for a row without weight.
    expected_ : ndarray of shape (n_rows,)
        Its target, as predicted from the other rows.
    interval_ : ndarray of shape (n_rows, 2)
        The lower and upper ends of the range in which 95% of correct targets would lie.
    distance_ : ndarray of shape (n_rows,)
        How far its target lies from ``expected_``, in robust standard deviations of the
        noise of rows like it.
    causes_ : ndarray of shape (n_rows,)
        A suspect's likely cause in words, such as "ten times too large", or else "".
    batch_ : ndarray of shape (n_rows,)
        True for the suspects that are off alike. They may instead be a real group of samples.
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
        """Judge every target, and fit the predictions to those that are probably right.

        Rows with the same label in ``groups``, such as replicates of one sample, never vouch for
        each other; nor do the copies and replicates that are found without it. ``sample_weight``
        multiplies each row's loss in the model that predicts; 0 leaves the row out.
        """
        if self.cutoff is not None:
            check_number("cutoff", self.cutoff, 1)
        seed = draw_seed(self.random_state)
        X, y = training_data(self, X, y, min_rows=_LEAST_ROWS)
        given = row_weights(sample_weight, len(y))
        counted = np.flatnonzero(given)
        if len(counted) < _LEAST_ROWS:
            raise ValueError(f"An audit needs {_LEAST_ROWS} rows with weight; got {len(counted)}.")
        # Of its copies, only a row's first is fitted, and it gets their weight.
        original = row_codes(copies(X[counted], y[counted])[:, None])
        used = counted[first_rows(original)]
        weights = np.bincount(original, given[counted]).astype(np.float64)
        y = y.clip(-_LARGEST, _LARGEST)
        middle, spread = median_and_scale(y[used])
        y = y.clip(middle - _FURTHEST * spread, middle + _FURTHEST * spread)

        units = samples_in_use(X, y, groups, used)
        folds = self._folds(X, y, groups, units, used[shuffled_order(units[used], None, seed)])
        self._inputs = inputs = Inputs(X[used], list(self.categories_), seed)
        Z = inputs.standardised(X)
        sample = Sample(Z[used], y[used], weights, folds, inputs.curved, inputs.curved(Z[used]))
        self._mixture = mixture = best_mixture(sample, units[used], seed)

        # A row that was fitted, or is a copy of one, is judged by the forecast made without it.
        scatter, held_out = mixture.scatter(Z), mixture.held_out_scatter
        for name in ("centre", "width", "inflation"):
            getattr(scatter, name)[counted] = getattr(held_out, name)[original]
        self._describe(Z, y, scatter, given > 0)
        del mixture.sample  # predictions do not need it, and it is large
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The median of a correct target: for ratings a rating, and often 0 among many zeros."""
        scatter = self._scatter(X)  # which checks that the audit is fitted
        return self._mixture.quantile(scatter, 0.5)

    def predict_interval(self, X: ArrayLike, level: float = LEVEL) -> Floats:
        """Lower and upper limits, as two columns, that hold a share ``level`` of right targets."""
        check_number("level", level, 0, 1, above=True)
        return self._interval(self._scatter(X), level)

    def _scatter(self, X: ArrayLike) -> Scatter:
        table = new_inputs(self, X)
        return self._mixture.scatter(self._inputs.standardised(table))

    def _interval(self, scatter: Scatter, level: float = LEVEL) -> Floats:
        ends = (1 - level) / 2, (1 + level) / 2
        return np.column_stack([self._mixture.quantile(scatter, end) for end in ends])

    def _folds(self, X: Floats, y: Floats, groups: Any, units: Ints, order: Ints) -> list[Ints]:
        """The rows that are held out together, as positions among the rows in use."""
        used, splits = np.sort(order), make_splits(self.cv, X, y, groups, order, units)
        folds = [held for _, held in within(used, splits)]
        once = np.array_equal(np.sort(np.concatenate(folds)), np.arange(len(used)))
        if not once or any(len(train) + len(held) != len(used) for train, held in splits):
            raise ValueError("cv must hold out every row once, and train on all the others.")
        if isinstance(self.cv, Integral):  # a row without replicates is better left out alone
            has_replicates = np.bincount(units[used])[units[used]] > 1
            folds = [held[has_replicates[held]] for held in folds]
        return [held for held in folds if len(held)]

    def _judge(self, scatter: Scatter, y: Floats) -> tuple[Bools, Floats, Floats]:
        """Which values are listed, the posterior of their explanations, and their distances."""
        mixture, recording = self._mixture, self._mixture.recording
        joint = mixture.joint(scatter, y)
        posterior = joint / joint.sum(axis=0)
        # To the nearer end of the value's cell; 0 if the cell holds the median.
        low, high = scatter.standardised(mixture.scale.forward(recording.cells(y)))[0]
        distance = np.maximum(low, -high).clip(min=0) * ~recording.is_inflated(y)
        if self.cutoff is not None:
            return distance > self.cutoff, posterior, distance
        (lower, upper), half = self._interval(scatter).T, recording.resolution(y) / 2
        outside = (y < lower - half) | (y > upper + half)
        return outside & (posterior[RIGHT] < 0.5), posterior, distance

    def _describe(self, Z: Floats, y: Floats, scatter: Scatter, counted: Bools) -> None:
        mixture = self._mixture
        listed, posterior, self.distance_ = self._judge(scatter, y)
        self.suspects_, self.probability_ = listed & counted, (1 - posterior[RIGHT]) * counted
        self.expected_, self.interval_ = mixture.quantile(scatter, 0.5), self._interval(scatter)
        self.causes_ = np.full(len(y), "", dtype=object)
        self.causes_[self.suspects_] = self._causes(y[self.suspects_], posterior[:, self.suspects_])
        self.batch_ = self.suspects_ & (posterior.argmax(axis=0) == SHIFTED)
        kept = counted & ~listed
        self.unusual_ = unusual(Z, kept if kept.any() else counted)

        typical = mixture.scatter(Z[counted][:: 1 + counted.sum() // _TYPICAL_ROWS])
        self.unseen_ = self._unseen(typical, -1), self._unseen(typical, 1)

    def _causes(self, y: Floats, posterior: Floats) -> NDArray[np.object_]:
        """The explanation that stands out among the wrong ones, for each of these suspects."""
        mixture, wrong = self._mixture, posterior[RIGHT + 1 :]
        batch = f"one of a batch that is too {'high' if mixture.shift > 0 else 'low'}"
        if abs(mixture.shift) <= mixture.shift_width:  # it has no one side
            batch = ""
        names = np.array(["", batch, *SLIPS], dtype=object)[wrong.argmax(axis=0)]
        names[wrong.max(axis=0) < _STANDS_OUT * wrong.sum(axis=0)] = ""
        is_code = np.array([_CODE.fullmatch(f"{value:.12g}") for value in y], dtype=bool)
        names[is_code & (y != y.clip(*mixture.range))] = "a code for a missing value"
        return names

    def _unseen(self, scatter: Scatter, side: int) -> float:
        """The least error, on that side, with which half of these rows would be listed."""
        true = self._mixture.quantile(scatter, 0.5)

        def is_seen(size: float) -> bool:
            return bool(self._judge(scatter, true + side * size)[0].mean() >= 0.5)

        _, spread, step, *_ = self._mixture.recording
        sizes = step * np.ceil(spread * _ERROR_SIZES / step) if step else spread * _ERROR_SIZES
        return float(np.r_[sizes, np.inf][bisect_left(sizes, True, key=is_seen)])
