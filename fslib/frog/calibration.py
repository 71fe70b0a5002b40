"""A calibration set, laid out once for the many PLS fits that a selector makes."""

from collections.abc import Sequence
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
from fslib.frog.kernels import LANES

UNLIKE_UNITS = 30  # a ratio of standard deviations that raw spectra do not reach
_FEW_ROWS = 100  # up to here, fitting the rows is as quick as looking up their cross-products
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
        self.varies = ~constant_columns(X if self.weights.all() else X[self.used])
        if not self.varies.any():
            raise ValueError("Every column of X is constant, so none can explain y.")
        self.dealt = splits = self.splits(cv)
        self.standardize = standardize != "auto" and bool(standardize)
        self.folds = self.lay_out(splits)
        if standardize == "auto":
            self.standardize = self._scaling_is_called_for()
        is_tall = self.n_rows > max(4 * self.n_channels, _FEW_ROWS)  # a table repays itself at once
        self.folds = self.lay_out(splits, n_fits=10_000 if is_tall else 0)

    def splits(self, cv: Any) -> Splits:
        """A number deals the samples, or their groups, in order of y, as libPLS does."""
        order = self.used[target_order(self.y[self.used], self.codes)]
        return make_splits(cv, self.X, self.y, self.groups, order, self.units)

    def lay_out(self, splits: Splits, n_fits: int = 0) -> kernels.Folds:
        """Splits as the kernels read them, with the table that ``n_fits`` small fits will repay."""
        parts = [rows for split in splits for rows in split] + [self.used, self.used[:0]]
        bounds = np.cumsum([0, *map(len, parts)])
        folds = kernels.Folds(
            self.columns, np.concatenate(parts), bounds, self.standardize, self.weights
        )
        n_lines, room = self.n_channels + 1, _TABLE_BYTES / (8 * len(parts))
        if self.n_rows > _FEW_ROWS and n_lines**2 / 2 < min(250 * n_fits, room):
            return tabulate(folds, crossed=True)
        if n_lines < n_fits and n_lines * self.n_rows < room:
            return tabulate(folds, crossed=False)
        return folds

    def rmsecv(self, channels: Ints) -> Floats:
        """The error with 1, 2, ... components."""
        return kernels.rmsecv(self.folds, channels, self.max_components, np.inf)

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

    def block(self, channels: Ints, rows: Ints | None = None) -> tuple[Floats, Floats]:
        """The pretreated channels and y on these rows (or all), and each channel's factor."""
        rows = self.used if rows is None else rows
        folds = self.folds._replace(rows=rows, bounds=np.array([0, len(rows), len(rows)]))
        block, _, factors = kernels.pretreat(folds, 0, channels)
        return block, factors[:-1]

    def coefficients(self, channels: Ints, rows: Ints | None = None) -> Floats:
        """Coefficients of the pretreated channels, with as many components as allowed."""
        path = kernels.pls(self.block(channels, rows)[0], False, self.max_components)[0]
        return path[-1, : len(channels)]

    def _scaling_is_called_for(self) -> bool:
        """Whether the columns seem to differ in unit, and scaling them does not predict worse."""
        spreads = self.columns[:-1, self.used].std(axis=1)[self.varies]
        if spreads.max() <= UNLIKE_UNITS * spreads.min():
            return False
        scaled = self.folds._replace(standardize=True)
        error = kernels.rmsecv(scaled, self.channels, self.max_components, np.inf).min()
        return bool(error <= 1.05 * self.rmsecv(self.channels).min())


def tabulate(folds: kernels.Folds, crossed: bool) -> kernels.Folds:
    """The folds with a table of every part's block, or of its cross-products."""
    n_lines, n_parts = len(folds.columns), len(folds.bounds) - 1
    blocks = (
        block
        for fold in range(n_parts // 2)
        for block in kernels.pretreat(folds, fold, np.arange(n_lines - 1))[:2]
    )
    if crossed:  # a pair's parts lie side by side, so that one trip to memory serves every fold
        lower = np.tri(n_lines, dtype=bool)
        table = np.empty((np.count_nonzero(lower), n_parts))
        for part, block in enumerate(blocks):
            table[:, part] = (block @ block.T)[lower]
    else:
        table = np.zeros((n_parts * n_lines, (np.diff(folds.bounds).max() // LANES + 1) * LANES))
        for lines, block in zip(np.split(table, n_parts), blocks, strict=True):
            lines[:, : block.shape[1]] = block
    return folds._replace(table=table, crossed=crossed)
