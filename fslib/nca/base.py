"""What the four estimators share: preparing a table, minimising F and selecting columns."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from fslib.core import checks
from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.parallel import parallel_map
from fslib.core.parameters import number, one_of, whole, with_parameters
from fslib.core.ranking import top_mask
from fslib.core.repeats import merge_copies, same_sample
from fslib.core.scaling import WILD, ordinary_range, winsorised_mean_and_scale
from fslib.core.seeds import Seed, draw_seed
from fslib.nca.lbfgs import Solution, lbfgs, reactivate
from fslib.nca.objective import Objective, PairLoss, Sample
from fslib.nca.stochastic import minibatch_lbfgs, sgd

MIN_ROWS = 3  # of two rows, neither has a choice of neighbour
_EXACT_ROWS, _POOL_ROWS = 2000, 1000
# Each solver's default max_iter and batch_size.
_SOLVERS = {"auto": (1000, 0), "lbfgs": (1000, 0), "sgd": (5, 10), "minibatch_lbfgs": (20, 500)}


class Given(NamedTuple):
    """The table as the user passed it, and which of its rows are in the sample."""

    X: Floats
    y: Any
    groups: Ints | None
    kept: Ints
    last_weights: Floats | None  # of an earlier fit


@with_parameters
class NCABase(SelectorMixin, BaseEstimator):
    """One subclass says what the target is, and another how alpha is chosen.

    Parameters
    ----------
    solver : {"auto", "lbfgs", "sgd", "minibatch_lbfgs"}
        How the objective is minimised. "auto" is "lbfgs" with two short cuts. On standardised
        columns it lets weights reach zero, and drops them. Above 2,000 rows each row picks its
        neighbour within a random pool of about 1,000, so that time grows in step with the rows.
    standardize : bool
        Divide each column by its standard deviation, measured so that a few far values cannot
        flatten the column. It also lets ``solver="auto"`` drop the columns whose weight reaches
        zero. MATLAB's ``Standardize`` uses plain z-scores: for its answer, pass those and False.
    length_scale : float
        The kernel width (sigma), which divides every distance.
    initial_weights : array-like of shape (n_features,) or None
        The positive weights from which the solver starts. None starts from ones.
    categorical_features : names, positions, mask or None
        The columns whose distance is 0 for equal values and 1 otherwise. None takes the text
        and categorical columns.
    n_features_to_select : int or None
        The number of columns to keep. None applies ``threshold`` instead.
    threshold : float
        Keep the columns whose weight exceeds this share of the largest weight, or of 1 if that
        is more.
    n_partitions : int
        Fit this many random parts of the rows separately, and average their weights.
    max_iter : int or None
        The most steps of L-BFGS (1000 if None), the passes of "sgd" (5), or the batches of
        "minibatch_lbfgs" (20). 0 keeps the starting weights.
    batch_size : int or None
        The rows in a batch of "sgd" (10 if None) or "minibatch_lbfgs" (500).
    tol : float
        L-BFGS stops at a step this short, or a gradient this small relative to the first.

    Attributes
    ----------
    feature_weights_ : ndarray of shape (n_features,)
        Each column's weight in the distance between rows. A useless column gets about 0.
    alpha_ : float
        The penalty that was used.
    objective_history_ : ndarray
        The objective at the start and after each step of L-BFGS. Other solvers, and partitions,
        give the start and the end only.
    gradient_history_ : ndarray
        The largest absolute gradient at the same points.
    step_history_ : ndarray
        The length of the step that led to each of those points.
    n_iter_ : int
        The number of steps, passes or batches.
    categories_ : dict
        The levels of each categorical column, by the column's position.

    References
    ----------
    Yang, Wang and Zuo (2012). Neighborhood component feature selection for high-dimensional
    data. Journal of Computers 7(1), 161-168.
    """

    _: KW_ONLY
    solver: str = one_of("auto", _SOLVERS)
    standardize: bool = one_of(True)
    length_scale: float = number(1.0, above=True)
    initial_weights: ArrayLike | None = None
    categorical_features: ArrayLike | None = None
    n_features_to_select: int | None = None
    threshold: float = number(0.02, high=1)
    n_partitions: int = whole(1)
    max_iter: int | None = whole(None, low=0)
    batch_size: int | None = whole(None)
    tol: float = number(1e-6)
    random_state: Seed = 0
    n_jobs: int | None = None

    _takes_categories = _takes_unseen = True

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn a weight for each column.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies a row's loss in training, and its vote in predictions.
        groups : array-like of shape (n_samples,), optional
            Rows with the same label, such as replicates, are never each other's neighbours,
            and stay in one fold. Without groups, replicates are found from the rows themselves.
        """
        last_weights = getattr(self, "feature_weights_", None)
        table, y = checks.training_data(self, X, y, min_rows=MIN_ROWS)
        if self.n_features_to_select is not None:
            checks.check_count("n_features_to_select", self.n_features_to_select, 1, table.shape[1])
        weights = checks.row_weights(sample_weight, len(table))
        labels = None if groups is None else checks.group_codes(groups, len(table))
        target = self._as_numbers(y)
        weights = merge_copies(table, target, weights)
        kept = np.flatnonzero(weights)
        row_groups = same_sample(table[kept], y[kept]) if labels is None else labels[kept]
        target, weights, self._loss = self._learn_target(target[kept], weights[kept])
        if len(kept) < MIN_ROWS:
            raise ValueError(f"NCA needs {MIN_ROWS} distinct rows with weight; got {len(kept)}.")
        if row_groups.min() == row_groups.max():
            raise ValueError("All rows are in one group, so no row has a neighbour.")
        columns, categorical = self._learn_columns(table[kept])
        mismatch = 1 / float(self.length_scale)
        self._sample = Sample(columns, target, weights, row_groups, categorical, mismatch)
        self._seed = draw_seed(self.random_state)
        self._keep(self._search(Given(table, y, labels, kept, last_weights)))
        return self

    def _as_numbers(self, y: Any) -> Floats:
        """The target as it is, unless it is classes."""
        return y

    def _learn_target(self, y: Floats, weights: Floats) -> tuple[Floats, Floats, PairLoss]:
        """The target and the row weights as the objective is to see them, and the pair loss."""
        raise NotImplementedError

    def _errors(self, kind: str, q: Floats, known: Floats, truth: Floats) -> Floats:
        """The error of each held-out row, which picks the targets ``known`` with chances ``q``."""
        raise NotImplementedError

    def _search(self, given: Given) -> Solution:
        """Set ``alpha_`` and minimise F."""
        raise NotImplementedError

    def _learn_columns(self, X: Floats) -> tuple[Floats, Bools]:
        """Set the scales and the cold start; return the scaled columns, and which are codes."""
        spread = winsorised_mean_and_scale(X)[1]
        varies, categorical = spread < np.inf, np.zeros(X.shape[1], dtype=bool)
        if not varies.any():
            raise ValueError("Every column of X is constant, so none can explain y.")
        categorical[list(self.categories_)] = True
        as_given = (categorical | (not self.standardize)) & varies
        self._centre = np.where(categorical, 0.0, np.sort(X, axis=0)[len(X) // 2])
        self._scale = np.where(as_given, 1.0, spread) * self.length_scale
        self._limits = np.where(categorical, [[-np.inf], [np.inf]], ordinary_range(X, WILD))
        start = np.asarray(1.0 if self.initial_weights is None else self.initial_weights, float)
        if start.shape not in ((), varies.shape) or not (np.isfinite(start) & (start > 0)).all():
            raise ValueError(
                f"initial_weights must be {len(varies)} positive numbers, one for each column: "
                "a weight that starts at 0 stays there."
            )
        self._cold_start = start * varies
        return np.ascontiguousarray(self._scaled(X).T), categorical

    def _scaled(self, X: Floats) -> Floats:
        return (X.clip(*self._limits) - self._centre) / self._scale

    def _minimise(
        self, sample: Sample, alpha: float, n_jobs: int | None, warm: Floats | None = None
    ) -> Solution:
        """The solution, or the mean of the partitions' solutions."""
        if len(sample) < MIN_ROWS * self.n_partitions > MIN_ROWS:
            raise ValueError(f"{len(sample)} rows are too few for {self.n_partitions} partitions.")
        if self.n_partitions == 1:
            return self._solve(sample, alpha, n_jobs, warm)
        parts = sample.split(self.n_partitions, np.random.default_rng(self._seed))
        solve = partial(self._solve, alpha=alpha, n_jobs=None, warm=warm)
        solutions = parallel_map(solve, parts, n_jobs, "Partitions")
        weights, logs, n_iter, converged = zip(*solutions, strict=True)
        ends = np.mean([log[[0, -1]] for log in logs], axis=0)
        return Solution(np.mean(weights, axis=0), ends, max(n_iter), all(converged))

    def _solve(
        self, sample: Sample, alpha: float, n_jobs: int | None, warm: Floats | None
    ) -> Solution:
        rng = np.random.default_rng(self._seed)
        pooled = self.solver == "auto" and len(sample) > _EXACT_ROWS
        pools = sample.split(len(sample) // _POOL_ROWS if pooled else 1, rng)
        objective = Objective(pools, self._loss, alpha, n_jobs)
        cold = self._cold_start
        start = cold if warm is None else reactivate(objective, warm, cold)
        max_iter, batch_size = _SOLVERS[self.solver]
        max_iter = max_iter if self.max_iter is None else self.max_iter
        batch_size = self.batch_size or batch_size
        if self.solver == "sgd":
            return sgd(objective, start, batch_size, max_iter, rng)
        if self.solver == "minibatch_lbfgs":
            return minibatch_lbfgs(objective, start, cold, batch_size, max_iter, self.tol, rng)
        drops = self.solver == "auto" and self.standardize  # it expects weights of about 1
        return lbfgs(objective, start, max_iter, self.tol, cold > 0 if drops else None)

    def _keep(self, solution: Solution) -> None:
        if not np.isfinite(solution.log[:, :2]).all():
            raise ValueError("The objective overflows. Scale X and y, as the defaults do.")
        self.feature_weights_, self.n_iter_ = solution.weights, solution.n_iter
        self.objective_history_, self.gradient_history_, self.step_history_ = solution.log.T
        if not solution.converged and self.max_iter != 0:
            message = f"L-BFGS has not converged in {self.n_iter_} steps. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        if not self._above_threshold(solution.weights).any():
            message = f"Every weight vanished at alpha={self.alpha_:.3g}: none earns its penalty."
            warnings.warn(message, UserWarning, stacklevel=3)

    def _above_threshold(self, w: Floats) -> Bools:
        # The floor of 1 keeps a solution that is all but zero from selecting its rounding errors.
        return w > self.threshold * max(1.0, w.max())

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self, "feature_weights_")
        if self.n_features_to_select is None:
            return self._above_threshold(self.feature_weights_)
        merit = np.where(self._cold_start > 0, self.feature_weights_, -1)  # constant columns last
        return top_mask(merit, self.n_features_to_select)

    def _neighbours(self, X: ArrayLike) -> Iterator[Floats]:
        check_is_fitted(self, "feature_weights_")
        table = checks.new_inputs(self, X)
        return self._sample.neighbours(self._scaled(table), self.feature_weights_)
