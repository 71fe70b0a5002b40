"""Column arithmetic that is the same for dense and sparse tables."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.repeats import first_rows, same_sample
from fslib.core.scaling import constant_columns

Table: TypeAlias = Any  # a float64 ndarray or csr_array
_PROJECTED = 50  # columns, which keep the distances between rows well enough


def dense(X: Table) -> Floats:
    return X.toarray() if sparse.issparse(X) else X


def constants(X: Table) -> Bools:
    """The constant columns. Raises if another column's variance is beyond floating point."""
    ends = np.vstack([dense(X.min(axis=0)), dense(X.max(axis=0))])
    constant, largest = constant_columns(ends), np.abs(ends).max(axis=0)
    for column in np.flatnonzero(~constant & ((largest > 1e140) | (largest < 1e-140))):
        raise ValueError(
            f"Column {column} (from 0) reaches {largest[column]:.0e}, "
            "which is too large or too small to square. Change its unit."
        )
    return constant


def variances(X: Table) -> Floats:
    """With divisor n."""
    return mean_variance_axis(X, axis=0)[1] if sparse.issparse(X) else X.var(axis=0)


def recentred(X: Table) -> tuple[Table, Floats]:
    """A copy of X less a typical value of each column, and those values.

    Sums of squares keep their digits about a median. Unlike the mean, it ignores outliers, leaves
    whole numbers whole, and leaves a sparse column sparse. A few rows locate it well enough.
    """
    n, p = X.shape
    sample = X[np.random.default_rng(0).choice(n, min(n, 101), replace=False)]
    if not sparse.issparse(X):
        centre = np.sort(sample, axis=0)[len(sample) // 2]
        return np.subtract(X, centre, order="C"), centre
    centre, full = np.zeros(p), np.flatnonzero(2 * (X != 0).sum(axis=0) >= n)
    centre[full] = np.sort(dense(sample[:, full]), axis=0)[sample.shape[0] // 2]
    return X - sparse.csr_array(np.ones((n, 1))) @ sparse.csr_array(centre[None]), centre


def scales(Z: Table) -> Floats:
    """The standard deviation of each recentred column, or half its usual step if that is more.

    The step is the mean distance from the median of the rows that leave it, and counts only where
    most rows share one value. By its standard deviation alone, a rare flag would put its few
    rows on an island of the graph, and then rank first for describing that island.

    This is not ``winsorised_mean_and_scale``: clipping lowers a scale, which would isolate rare
    rows further, and it would make a sparse table dense.
    """
    n = Z.shape[0]
    ones = np.ones(n)
    variance = weighted_squares(Z, ones) / n - (ones @ Z / n) ** 2
    step = ones @ abs(Z) / np.maximum((Z != 0).sum(axis=0), 1)
    return np.sqrt(np.maximum(variance, step**2 / 4))


def rescale(X: Table, factors: Floats) -> None:
    """Multiply each column by its factor, in place."""
    if sparse.issparse(X):
        X.data *= factors[X.indices]
    else:
        X *= factors


def squared_norms(X: Table) -> Floats:
    """Of the rows."""
    return (X * X).sum(axis=1) if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)


def weighted_squares(X: Table, weights: Floats) -> Floats:
    """x'Dx for each column x, with the weights on the diagonal of D."""
    return weights @ (X * X) if sparse.issparse(X) else np.einsum("i,ij,ij->j", weights, X, X)


def bilinear(left: Table, W: Table, right: Table) -> Floats:
    """a'Wb for each pair of matching columns a and b."""
    if not sparse.issparse(left):
        return np.einsum("ij,ij->j", left, W @ right)
    shared = np.intersect1d(left.indices, right.indices)  # keeps a dense product narrow
    forms = np.zeros(left.shape[1])
    forms[shared] = (left[:, shared] * (W @ right[:, shared])).sum(axis=0)
    return forms


def distinct_rows(X: Table) -> Ints:
    """The first row of each sample. A wide sparse table is seen through a random projection."""
    if sparse.issparse(X) and X.shape[1] > _PROJECTED:
        X = X @ np.random.default_rng(0).normal(size=(X.shape[1], _PROJECTED))
    return first_rows(same_sample(dense(X)))
