"""A calibration set, laid out once for the many PLS fits that a selector makes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fslib.core.arrays import Floats, Ints
from fslib.core.scaling import constant_columns
from fslib.frog import kernels
from fslib.frog.splits import Splits, make_splits

_UNLIKE_UNITS = 30  # a ratio of standard deviations that raw spectra do not reach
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
    ) -> None:
        self.X, self.y, self.groups = X, y, groups
        self.n_rows, self.n_channels = X.shape
        self.channels = np.arange(self.n_channels)
        self.varies = ~constant_columns(X)
        if not self.varies.any():
            raise ValueError("Every column of X is constant, so none can explain y.")
        self.max_components = min(int(max_components), self.n_rows - 1)
        self.columns = np.empty((self.n_channels + 1, self.n_rows))
        self.columns[:-1], self.columns[-1] = X.T, y
        self.standardize = standardize is True
        self.splits = make_splits(cv, X, y, groups)
        self.folds = self.lay_out(self.splits)
        if standardize == "auto" and self._scaling_is_called_for():
            self.standardize, self.folds = True, self.folds._replace(standardize=True)

    def lay_out(self, splits: Splits, n_fits: int = 0) -> kernels.Folds:
        """Splits as the kernels read them, with cross-products if ``n_fits`` will repay them."""
        every_row = np.arange(self.n_rows)
        parts = [rows for split in splits for rows in split] + [every_row, every_row[:0]]
        bounds = np.cumsum([0, *map(len, parts)])
        folds = kernels.Folds(
            self.columns, np.concatenate(parts), bounds, np.empty((0, 0)), self.standardize
        )
        n_pairs = (self.n_channels + 1) * (self.n_channels + 2) // 2
        if n_pairs > 250 * n_fits or 8 * n_pairs * len(parts) > _TABLE_BYTES:
            return folds
        # A pair's parts lie side by side, so that one trip to memory serves every fold.
        products, lower = np.empty((n_pairs, len(parts))), np.tri(self.n_channels + 1, dtype=bool)
        for fold in range(len(splits) + 1):
            for side, block in enumerate(kernels.pretreat(folds, fold, self.channels)[:2]):
                products[:, 2 * fold + side] = (block @ block.T)[lower]
        return folds._replace(products=products)

    def rmsecv(self, channels: Ints) -> Floats:
        """The error with 1, 2, ... components."""
        return kernels.rmsecv(self.folds, channels, self.max_components, np.inf)

    def scores(self, subsets: Sequence[Ints]) -> Floats:
        """Each subset's lowest RMSECV."""
        if len(subsets) > 1 and self.n_rows > 4 * self.n_channels and not self.folds.products.size:
            self.folds = self.lay_out(self.splits, n_fits=10_000)  # many rows repay a table at once
        return np.array([self.rmsecv(channels).min() for channels in subsets])

    def block(self, channels: Ints, rows: Ints | None = None) -> tuple[Floats, Floats]:
        """The pretreated channels and y on these rows (or all), and each channel's factor."""
        rows = np.arange(self.n_rows) if rows is None else rows
        folds = self.folds._replace(rows=rows, bounds=np.array([0, len(rows), len(rows)]))
        block, _, factors = kernels.pretreat(folds, 0, channels)
        return block, factors[:-1]

    def coefficients(self, channels: Ints, rows: Ints | None = None) -> Floats:
        """Coefficients of the pretreated channels, with as many components as allowed."""
        path = kernels.pls(self.block(channels, rows)[0], False, self.max_components)[0]
        return path[-1, : len(channels)]

    def _scaling_is_called_for(self) -> bool:
        """Whether the columns seem to differ in unit, and scaling them does not predict worse."""
        spreads = self.X.std(axis=0)[self.varies]
        if spreads.max() <= _UNLIKE_UNITS * spreads.min():
            return False
        scaled = self.folds._replace(standardize=True)
        error = kernels.rmsecv(scaled, self.channels, self.max_components, np.inf).min()
        return error <= 1.05 * self.rmsecv(self.channels).min()
