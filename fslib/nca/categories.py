"""Categorical columns as integer codes, of which only equality matters."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import OrdinalEncoder


class CategoryCodes:
    """Learns the levels of the columns ``named`` (None: those of pandas' category type)."""

    def __init__(self, X: Any, named: ArrayLike | None) -> None:
        self.positions = _positions(X, named)
        if self.positions:
            self._width = np.shape(X)[1]
            self._encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
            self._encoder.fit(self._levels(X))

    def encode(self, X: Any) -> Any:
        """X with codes in those columns. A new level differs from all that were learnt."""
        if not self.positions or np.shape(X)[1:] != (self._width,):
            return X  # the checks that follow explain a wrong shape
        codes = self._encoder.transform(levels := self._levels(X))
        codes[levels != levels] = np.nan  # missing, not new
        if not hasattr(X, "iloc"):
            X = np.array(X, dtype=object)
            X[:, self.positions] = codes
            return X
        X = X.copy()
        X.isetitem(self.positions, codes)
        return X

    def _levels(self, X: Any) -> Any:
        if hasattr(X, "iloc"):
            return X.iloc[:, self.positions].astype(object).to_numpy(na_value=np.nan, copy=True)
        return np.asarray(X, dtype=object)[:, self.positions]


def _positions(X: Any, named: ArrayLike | None) -> list[int]:
    if named is None:
        types = X.dtypes if hasattr(X, "iloc") and X.ndim == 2 else []
        return [position for position, kind in enumerate(types) if kind.name == "category"]
    wanted, width = np.atleast_1d(named), np.shape(X)[-1]
    if wanted.dtype == bool and wanted.shape == (width,):
        return np.flatnonzero(wanted).tolist()
    known = list(range(width) if wanted.dtype.kind in "iu" else getattr(X, "columns", []))
    if unknown := [item for item in wanted.tolist() if item not in known]:
        raise ValueError(
            f"categorical_features names {unknown[0]!r}, which is no column of X. Give column "
            f"names, positions from 0 to {width - 1}, or a mask of length {width}."
        )
    return sorted({known.index(item) for item in wanted.tolist()})
