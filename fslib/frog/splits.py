"""The Kennard-Stone split."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from fslib.core.arrays import Ints
from fslib.core.checks import check_count, check_number, checked_numbers, group_codes
from fslib.core.parameters import with_parameters
from fslib.frog import kernels


@with_parameters
class KennardStone(BaseCrossValidator):
    """One split whose calibration rows span the data.

    It starts with the two most distant rows, then keeps adding the row that is farthest from
    those chosen. With ``groups``, it chooses among the groups' mean rows.

    Parameters
    ----------
    test_size : float or int
        The share, or the number, of rows (or groups) that are left for the test.

    See Also
    --------
    nested_error : An error over all rows, which one split cannot give.

    References
    ----------
    Kennard and Stone (1969). Computer aided design of experiments. Technometrics 11(1), 137-148.

    Examples
    --------
    >>> calibration, test = next(KennardStone(test_size=2).split([[0], [1], [5], [9], [10]]))
    >>> calibration.tolist(), test.tolist()
    ([4, 0, 2], [1, 3])
    """

    test_size: float = 0.25

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return 1

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Yield the calibration rows, in the order of their choice, and the test rows."""
        X = checked_numbers(X, type(self).__name__)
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
