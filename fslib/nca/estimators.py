"""The four estimators: for numbers or classes, at a given penalty or a cross-validated one."""

from __future__ import annotations

import warnings
from dataclasses import KW_ONLY
from functools import partial
from itertools import product
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from fslib.core.arrays import Floats
from fslib.core.checks import check_choice
from fslib.core.folds import Split, Splits, make_splits, shuffled_order
from fslib.core.parallel import parallel_map
from fslib.core.parameters import number, one_of, with_parameters
from fslib.nca.base import Given, NCABase
from fslib.nca.lbfgs import Solution
from fslib.nca.targets import Classification, Regression

# In units of loss x column spread / sqrt(n), the size of what a column of noise gains by chance.
_FIRST_GRID = 2.0 ** np.arange(-4, 1)
# Small penalties keep most columns, and take ten times as long. A table with more cells than this
# starts without the two smallest, and reaches them only if the curve leads there.
_LARGE = 100_000
_REACH = 16  # alphas that the search may add
_LEVEL = 1e-3  # a gain below this part of the curve's range is not worth a wider grid
_MOST_LEVELS = 256


@with_parameters
class GivenAlpha(NCABase):
    """The penalty is a parameter.

    Parameters
    ----------
    alpha : float or None
        The penalty on the squared weights (lambda). A larger value keeps fewer columns. None is
        one over the number of rows.
    warm_start : bool
        Start from the last fit's weights. A vanished weight returns if that lowers the objective.
    """

    _: KW_ONLY
    alpha: float | None = number(None)
    warm_start: bool = one_of(False)

    def _search(self, given: Given) -> Solution:
        usual = self.n_partitions / len(self._sample)
        self.alpha_ = usual if self.alpha is None else float(self.alpha)
        warm = given.last_weights if self.warm_start else None
        if warm is not None and len(warm) != self.n_features_in_:
            raise ValueError(f"warm_start needs the {len(warm)} columns of the last fit.")
        return self._minimise(self._sample, self.alpha_, self.n_jobs, warm)


@with_parameters
class NCARegressor(Regression, GivenAlpha):
    """Select the columns under which rows that are close have similar targets.

    Row i picks row j as its neighbour with a probability p_ij that falls with their distance,
    sum_r w_r^2 |x_ir - x_jr|. The column weights w minimise::

        mean_i sum_j p_ij loss(y_i, y_j) + alpha * sum_r w_r^2

    Copies of a row count as one row with their total weight.

    See Also
    --------
    NCARegressorCV : Chooses ``alpha`` by cross-validation.
    NCAClassifier : The same for classes.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 8))
    >>> NCARegressor(alpha=0.02).fit(X, X[:, 2] * X[:, 5]).get_support(indices=True)
    array([2, 5])
    """


@with_parameters
class NCAClassifier(Classification, GivenAlpha):
    """Select the columns under which rows that are close have the same class.

    Row i picks row j as its neighbour with a probability that falls with their distance,
    sum_r w_r^2 |x_ir - x_jr|. The column weights w maximise the chance of picking a row of the
    same class, less ``alpha`` times the sum of their squares.

    See Also
    --------
    NCAClassifierCV : Chooses ``alpha`` by cross-validation.
    NCARegressor : The same for a numeric target.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 8))
    >>> y = np.where(X[:, 2] * X[:, 5] > 0, "same sign", "opposite")
    >>> NCAClassifier(alpha=0.01).fit(X, y).get_support(indices=True)
    array([2, 5])
    """


@with_parameters
class SearchedAlpha(NCABase):
    """Cross-validation chooses the penalty.

    Parameters
    ----------
    alphas : array-like or None
        The penalties to try. None tries five that double (three above 100,000 cells), placed by
        the number of rows and the size of the loss, and then more in either direction while the
        best is at the edge.
    cv : int, splitter or list of splits
        The folds. A number gives shuffled ones that keep groups, and copies of a row, together.
        For classes, they are stratified.

    Attributes
    ----------
    alphas_ : ndarray of shape (n_alphas,)
        The penalties that were tried.
    cv_loss_ : ndarray of shape (n_alphas,)
        The mean held-out loss of each.
    fold_loss_ : ndarray of shape (n_alphas, n_folds)
        The same for each fold.
    """

    _: KW_ONLY
    alphas: ArrayLike | None = None
    cv: Any = 5
    scoring: str = "training_loss"

    _ERRORS: ClassVar[tuple[str, ...]]

    def _search(self, given: Given) -> Solution:
        check_choice("scoring", self.scoring, ("training_loss", *self._ERRORS))
        folds = self._folds(given)
        if self.alphas is None:
            self.alphas_, self.fold_loss_, best = self._search_outwards(folds)
        else:
            self.alphas_ = _checked_alphas(self.alphas)
            self.fold_loss_ = self._fold_losses(self.alphas_, folds)
            best = int(self.fold_loss_.mean(axis=1).argmin())
        self.cv_loss_, self.alpha_ = self.fold_loss_.mean(axis=1), float(self.alphas_[best])
        low, high = self.alphas_.min(), self.alphas_.max()
        if low < high and self.alpha_ > 0 and self.alpha_ in (low, high):
            message = f"The best alpha, {self.alpha_:.3g}, is at the edge of the grid. Widen it."
            warnings.warn(message, UserWarning, stacklevel=3)
        return self._minimise(self._sample, self.alpha_, self.n_jobs)

    def _search_outwards(self, folds: Splits) -> tuple[Floats, Floats, int]:
        """Double or halve alpha past the edge of the grid, for as long as the edge is best."""
        sample = self._sample
        spread = 1 / self.length_scale
        if not self.standardize:
            spread = np.median(sample.columns.std(axis=1)[self._cold_start > 0])
        unit = self._loss_at_stake() * spread / len(sample) ** 0.5
        alphas = unit * (_FIRST_GRID[2:] if sample.columns.size > _LARGE else _FIRST_GRID)
        losses = self._fold_losses(alphas, folds)
        for _ in range(_REACH):
            curve = losses.mean(axis=1)
            inner = 1 + int(curve[1:-1].argmin())
            if curve[inner] - curve.min() <= _LEVEL * np.ptp(curve) + 1e-9 * abs(curve[inner]):
                return alphas, losses, inner
            place = 0 if curve[0] < curve[-1] else len(alphas)
            alpha = alphas[-1] * 2 if place else alphas[0] / 2
            losses = np.insert(losses, place, self._fold_losses(np.array([alpha]), folds), axis=0)
            alphas = np.insert(alphas, place, alpha)
        return alphas, losses, int(losses.mean(axis=1).argmin())

    def _loss_at_stake(self) -> float:
        """How much more a random neighbour costs than a perfect one; 1 if that is nothing."""
        y = np.sort(self._sample.y)
        y = y[np.linspace(0, len(y) - 1, min(len(y), _MOST_LEVELS)).round().astype(int)]
        costs = self._loss(y, y)
        return abs(costs.mean() - costs.diagonal().mean()) or 1.0

    def _fold_losses(self, alphas: Floats, folds: Splits) -> Floats:
        jobs = list(product(alphas, folds))
        losses = parallel_map(self._held_out_loss, jobs, self.n_jobs, "Cross-validation")
        return np.reshape(losses, (len(alphas), len(folds)))

    def _held_out_loss(self, job: tuple[float, Split]) -> float:
        alpha, rows = job
        train, test = map(self._sample.take, rows)
        # Always from the cold start: a weight that has vanished at one alpha would never return.
        w = self._minimise(train, alpha, None).weights
        own = self.scoring == "training_loss"
        score = self._kernel_scores if own else partial(self._errors, self.scoring)
        train = train.take(train.y.argsort(kind="stable"))
        errors, done = [], 0
        for q in train.neighbours(test.columns.T, w):
            errors.append(score(q, train.y, test.y[done : done + len(q)]))
            done += len(q)
        return np.average(np.concatenate(errors), weights=test.weights)

    def _kernel_scores(self, q: Floats, known: Floats, truth: Floats) -> Floats:
        """The expected loss against the truth, less half of that between two picks.

        The first term alone rewards trusting the nearest row, and so keeps columns of noise.
        ``known`` is sorted; a long list of numbers is pooled into levels of equal count.
        """
        starts = np.flatnonzero(np.diff(known, prepend=-np.inf))
        levels = known[starts]
        if len(starts) > _MOST_LEVELS and not is_classifier(self):
            starts = np.arange(_MOST_LEVELS) * len(known) // _MOST_LEVELS
            levels = np.add.reduceat(known, starts) / np.diff(starts, append=len(known))
        q = np.add.reduceat(q, starts, axis=1)
        return np.vecdot(q, self._loss(truth, levels) - q @ self._loss(levels, levels) / 2)

    def _folds(self, given: Given) -> Splits:
        """Training and held-out rows, as positions in the sample."""
        sample, kept = self._sample, given.kept
        order = shuffled_order(sample.groups, sample.y if is_classifier(self) else None, self._seed)
        units, place = np.zeros((2, len(given.X)), np.intp)
        units[kept], place[kept] = sample.groups, np.arange(len(kept))
        splits = make_splits(self.cv, given.X, given.y, given.groups, kept[order], units)
        if any(len(np.unique(units[train])) < 2 for train, _ in splits):
            raise ValueError(
                "Too few rows or groups for cv: each fold must train on at least two distinct "
                "rows of different groups."
            )
        return [(np.unique(place[train]), np.unique(place[held])) for train, held in splits]


def _checked_alphas(given: ArrayLike) -> Floats:
    alphas = np.array(given, dtype=np.float64)
    if alphas.ndim != 1 or not len(alphas) or not (np.isfinite(alphas) & (alphas >= 0)).all():
        raise ValueError(f"alphas must be a list of numbers from 0 up; got {given!r}.")
    return alphas


@with_parameters
class NCARegressorCV(Regression, SearchedAlpha):
    """Select the columns under which close rows have similar targets, and tune the penalty.

    This is `NCARegressor` with ``alpha`` chosen by cross-validation. The scales of X and y are
    measured once, on all rows.

    Parameters
    ----------
    scoring : {"training_loss", "squared_error", "absolute_error"}
        The held-out loss to minimise. "training_loss" is the kernel score of ``loss``, and as
        robust as it: E loss(y, Y) - E loss(Y, Y') / 2, where Y and Y' are the targets of two
        independently picked neighbours. The others compare y with the prediction.

    See Also
    --------
    NCARegressor : The objective, at a given penalty.
    NCAClassifierCV : The same for classes.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 8))
    >>> y = X[:, 2] * X[:, 5]
    >>> y[:20] = 50
    >>> NCARegressorCV(loss="bounded").fit(X, y).get_support(indices=True)
    array([2, 5])
    """


@with_parameters
class NCAClassifierCV(Classification, SearchedAlpha):
    """Select the columns under which close rows have the same class, and tune the penalty.

    This is `NCAClassifier` with ``alpha`` chosen by cross-validation.

    Parameters
    ----------
    scoring : {"training_loss", "error_rate", "brier"}
        The held-out loss to minimise: the kernel score of ``loss``, the share of wrong classes,
        or the squared error of the probabilities.

    See Also
    --------
    NCAClassifier : The objective, at a given penalty.
    NCARegressorCV : The same for a numeric target.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 8))
    >>> model = NCAClassifierCV(n_features_to_select=2).fit(X, X[:, 2] * X[:, 5] > 0)
    >>> model.get_support(indices=True)
    array([2, 5])
    """
