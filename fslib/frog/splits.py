"""Ways to split samples: interleaved folds and Kennard-Stone."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils import check_array

from fslib.core.arrays import Floats, Ints
from fslib.core.checks import check_count, check_number, group_codes, require_finite
from fslib.core.parameters import with_parameters
from fslib.frog import kernels

Splits: TypeAlias = list[tuple[Ints, Ints]]


def make_splits(cv: Any, X: Any, y: Floats, groups: ArrayLike | None) -> Splits:
    """Training and held-out rows. A number deals samples, or groups, into folds in order of y."""
    codes = group_codes(groups, len(y))
    if isinstance(cv, Integral):
        check_count("The number of folds", cv, 2)
        means = np.bincount(codes, y) / np.bincount(codes)
        if len(means) < 2:
            raise ValueError("Cross-validation needs at least 2 groups; all rows are in one.")
        fold = np.argsort(np.argsort(means, kind="stable"))[codes] % int(cv)
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
    rows = np.arange(len(y))  # indexing it checks the bounds, which kernels do not
    splits = [(rows[train], rows[held]) for train, held in check_cv(cv).split(X, y, groups)]
    if not splits or not all(len(train) and len(held) for train, held in splits):
        raise ValueError("cv must give splits that have both training and held-out rows.")
    if groups is not None and any(np.isin(codes[a], codes[b]).any() for a, b in splits):
        raise ValueError("cv splits a group. Pass a number of folds, or a splitter for groups.")
    return splits


@with_parameters
class KennardStone(BaseCrossValidator):
    """One split whose calibration rows span the data (Kennard and Stone, 1969).

    It starts with the two most distant rows, then keeps adding the row that is farthest from
    those chosen. With ``groups``, it chooses among the groups' mean rows.

    Parameters
    ----------
    test_size : float or int, default=0.25
        The share, or the number, of rows (or groups) that are left for the test.

    Examples
    --------
    >>> calibration, test = next(KennardStone(test_size=2).split([[0], [1], [5], [9], [10]]))
    >>> calibration.tolist(), test.tolist()
    ([4, 0, 2], [1, 3])
    """

    test_size: float = 0.25

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return 1

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Yield the calibration rows, in the order of their choice, and the test rows."""
        X = check_array(X, dtype=np.float64, ensure_all_finite=False)
        require_finite(X)
        codes = group_codes(groups, len(X))
        n = codes.max() + 1
        if isinstance(self.test_size, Integral):
            check_count("test_size", self.test_size)
            count = n - int(self.test_size)
        else:
            check_number("test_size", self.test_size, 0, 1, above=True)
            count = n - int(np.ceil(self.test_size * n))
        if count < 2:
            raise ValueError(f"test_size={self.test_size} leaves fewer than 2 of {n} samples.")
        points = np.zeros((n, X.shape[1]))
        np.add.at(points, codes, X)
        points /= np.bincount(codes)[:, None]
        radii = np.linalg.norm(points - points.mean(axis=0), axis=1)
        turn = np.full(n, count)
        turn[kernels.kennard_stone(points, radii, count)] = np.arange(count)
        rows = np.argsort(turn[codes], kind="stable")
        n_calibration = np.count_nonzero(turn[codes] < count)
        yield rows[:n_calibration], rows[n_calibration:]
