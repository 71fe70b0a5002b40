"""A calibration set, laid out once for the many PLS fits that a selector makes."""

from collections.abc import Sequence
from functools import reduce
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fslib.core.arrays import Floats, Ints
from fslib.core.checks import group_codes
from fslib.core.folds import Splits, make_splits, samples_in_use, target_order
from fslib.core.scaling import constant_columns
from fslib.frog import kernels
from fslib.frog.dual import DualFolds

UNLIKE_UNITS = 30  # a ratio of standard deviations that raw spectra do not reach
_SCALING_MAY_COST = 1.05  # times the RMSECV
_FEW_ROWS = 100  # up to here, fitting the rows is as quick as looking up their cross-products
_PAIRS_IN_A_FIT = 250  # as many cross-products take as long to tabulate as a small fit saves
_TINY = 1e-290
_TABLE_BYTES = 400e6


class Calibration:
    """Answers questions about PLS on subsets of the channels of X."""

    def __init__(
        self,
        X: Floats,
        y: Floats,
        groups: ArrayLike | None,
        cv: Any,
        max_components: int,
        standardize: bool | str,
        weights: Floats | None = None,
    ) -> None:
        self.X, self.y, self.groups = X, y, groups
        self.n_rows, self.n_channels = X.shape
        self.weights = np.ones(len(y)) if weights is None else weights
        self.used = np.flatnonzero(self.weights)
        # Splits that the user has made are taken as they are.
        self.units = samples_in_use(X, y, groups, self.used) if isinstance(cv, Number) else None
        units = group_codes(groups, len(y)) if self.units is None else self.units
        self.codes = np.unique(units[self.used], return_inverse=True)[1]
        self.channels = np.arange(self.n_channels)
        self.max_components = min(int(max_components), len(self.used) - 1)
        self.columns = np.empty((self.n_channels + 1, self.n_rows))
        self.columns[:-1], self.columns[-1] = X.T, y
        self.varies = ~constant_columns(self.columns[:-1].T if self.weights.all() else X[self.used])
        if not self.varies.any():
            raise ValueError("Every column of X is constant, so none can explain y.")
        # About a typical row, sums of squares keep their digits and a constant stays exactly 0.
        self.columns -= np.sort(self.columns[:, self.used[:3]])[:, 1:2]
        self.columns[:-1][~self.varies] = 0.0
        self.squares = self.columns**2
        self.order = self.used[target_order(y[self.used], self.codes)]
        self.dealt = self.splits(cv)
        self.standardize = standardize != "auto" and bool(standardize)
        is_tall = self.n_rows > max(4 * self.n_channels, _FEW_ROWS)  # a table repays itself at once
        self.folds = self.lay_out(self.dealt, n_fits=10_000 if is_tall else 0)
        if standardize == "auto" and self._units_differ():
            plain, error, self.standardize = self.folds, self.scores([self.channels]), True
            self.folds = self.lay_out(self.dealt, n_fits=10_000 if is_tall else 0)
            if self.scores([self.channels]) > _SCALING_MAY_COST * error:
                self.folds, self.standardize = plain, False

    def splits(self, cv: Any) -> Splits:
        """A number deals the samples, or their groups, in order of y, as libPLS does."""
        return make_splits(cv, self.X, self.y, self.groups, self.order, self.units)

    def lay_out(self, splits: Splits, n_fits: int = 0) -> kernels.Folds:
        """Splits as the kernels read them, with the table that ``n_fits`` small fits will repay."""
        folds = self._folds([*splits, (self.used, self.used[:0])])
        n_pairs, room = (self.n_channels + 1) ** 2 / 2, _TABLE_BYTES / (8 * len(folds.bounds))
        is_repaid = self.n_rows > _FEW_ROWS and n_pairs < min(_PAIRS_IN_A_FIT * n_fits, room)
        return tabulate(folds) if is_repaid else folds

    def _folds(self, splits: Splits) -> kernels.Folds:
        """Each fold centres the channels by its own training rows, and may scale them too."""
        parts = [rows for split in splits for rows in split]
        weights = self.weights * [np.bincount(train, minlength=self.n_rows) for train, _ in splits]
        totals = weights.sum(axis=1, keepdims=True)
        means, about_zero = weights @ self.columns.T / totals, weights @ self.squares.T
        squares = about_zero - totals * means**2
        factors = 1.0 * (squares > kernels.NEGLIGIBLE * about_zero)  # 0 for a constant
        if self.standardize:
            factors *= np.sqrt([[len(train) - 1] for train, _ in splits] / squares.clip(_TINY))
        factors[:, -1] = 1.0
        rows, bounds = np.concatenate(parts), np.cumsum([0, *map(len, parts)])
        held_weight = float(sum(self.weights[held].sum() for _, held in splits))
        roots = np.sqrt(self.weights)[rows]
        return kernels.Folds(self.columns, rows, roots, bounds, means, factors, held_weight)

    def rmsecv(self, channels: Ints, folds: kernels.Folds | None = None) -> Floats:
        """The error with 1, 2, ... components."""
        folds, most = folds or self.folds, min(self.max_components, len(channels))
        fits = (kernels.fit_fold(folds, k, channels, most) for k in range(len(folds.means) - 1))
        return np.sqrt(sum(fit[kernels.ERRORS, :most] for fit in fits) / folds.held_weight)

    def final_rmsecv(self, channels: Ints) -> Floats:
        """As ``rmsecv``. A large, wide spectrum is read once, for all folds and components."""
        if self.standardize or not _FEW_ROWS < self.n_rows < len(channels) == self.n_channels:
            return self.rmsecv(channels)
        roots = np.sqrt(self.weights)
        Z = self.X - self.weights @ self.X / self.weights.sum()
        gram = Z @ Z.T * np.outer(roots, roots)
        folds = DualFolds.of(self.dealt, self.y[:, None], self.weights)
        return folds.on_grams(gram[None], self.max_components).rmsecv[0]

    def scores(self, subsets: Sequence[Ints]) -> Floats:
        """Each subset's lowest RMSECV."""
        return np.array([self.rmsecv(channels).min() for channels in subsets])

    def coefficients(self, channels: Ints, rows: Ints | None = None) -> Floats:
        """Of the pretreated channels on these rows (or all), with as many components as allowed."""
        folds = self.folds if rows is None else self._folds([(rows, rows[:0])])
        fit = kernels.fit_fold(folds, len(folds.means) - 1, channels, self.max_components)
        return fit[kernels.COEFFICIENTS, : len(channels)].copy()  # a view would keep the whole fit

    def _units_differ(self) -> bool:
        variances = self.squares @ self.weights / self.weights.sum() - self.folds.means[-1] ** 2
        variances = variances[:-1][self.varies]
        return bool(variances.max() > UNLIKE_UNITS**2 * variances.min())


def tabulate(folds: kernels.Folds) -> kernels.Folds:
    """The folds with a table of every part's cross-products.

    Where the held-out parts share out the rows, a training part is the sum of the others, and the
    data are read only once.
    """
    cuts = folds.bounds[1:-1]
    parts, roots = np.split(folds.rows, cuts), np.split(folds.roots, cuts)

    def raw(part: int) -> Floats:  # with a line of ones last, which makes centring a product
        lines = np.vstack([folds.columns.take(parts[part], axis=1), np.ones(len(parts[part]))])
        lines *= roots[part]
        return lines @ lines.T

    held = {part: raw(part) for part in range(1, len(parts), 2)}
    lower, n_rows = np.tri(len(folds.columns), dtype=bool), folds.columns.shape[1]
    counts = np.array([np.bincount(rows, minlength=n_rows) for rows in parts])
    all_held = counts[1::2].sum(axis=0)
    table = np.empty((np.count_nonzero(lower), len(parts)))  # one trip to memory serves every fold
    for part in range(len(parts)):
        if part in held:
            gram = held[part]
        elif np.array_equal(counts[part] + counts[part + 1], all_held):
            gram = reduce(np.add, (each for other, each in held.items() if other != part + 1))
        else:
            gram = raw(part)
        mean, factor = folds.means[part // 2], folds.factors[part // 2]
        gram = gram[:-1] - np.outer(mean, gram[-1])
        gram = gram[:, :-1] - np.outer(gram[:, -1], mean)
        table[:, part] = (gram * factor * factor[:, None])[lower]
    return folds._replace(table=table)
