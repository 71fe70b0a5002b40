"""Principal components, and how many of them to keep."""

import numpy as np
from sklearn.decomposition import PCA

from fslib.core.arrays import Floats
from fslib.core.checks import check_choice, check_number
from fslib.core.scaling import mean_and_scale
from fslib.laplacian.columns import constants


class PrincipalComponents:
    """The PCA of a float64 table, without the components that have no variance.

    ``eigenvalues`` has divisor n - 1 and is sorted largest first. ``axes`` has the eigenvectors
    as rows, each with its largest loading positive.
    """

    def __init__(self, X: Floats, standardize: bool) -> None:
        n, p = X.shape
        constant = constants(X)
        if constant.all():
            raise ValueError("Every column of X is constant, so it has no principal components.")
        self.mean, scale = mean_and_scale(X)
        self.scale = scale if standardize else np.where(constant, np.inf, 1.0)
        self._centred = Z = (X - self.mean) / self.scale
        pca = PCA(svd_solver="covariance_eigh" if n >= p else "full").fit(Z)
        values = pca.explained_variance_
        real = values > values[0] * min(n, p) * 4 * np.finfo(float).eps
        axes = pca.components_[real]
        # scikit-learn leaves the sign to rounding where two loadings tie.
        largest = axes[np.arange(len(axes)), np.abs(axes).round(9).argmax(axis=1)]
        self.eigenvalues, self.axes = values[real], axes * np.sign(largest)[:, None]

    def scores(self, q: int) -> Floats:
        """The rows on the first q components, to seven digits.

        Discrete data have tied distances. Without the rounding, the last bits of the linear
        algebra would break those ties, differently on each machine.
        """
        return (self._centred @ self.axes[:q].T).astype(np.float32).astype(np.float64)


def count_components(eigenvalues: Floats, eps: float, gap: str, rule: str = "first") -> int:
    """q, from the gaps between adjacent eigenvalues. ``PCALAP`` describes the parameters.

    Examples
    --------
    >>> values = np.array([9.0, 5.0, 4.9, 4.8, 1.0])
    >>> [count_components(values, 0.5, "eigenvalue", rule) for rule in ("first", "last")]
    [2, 4]
    """
    check_number("eps", eps)
    check_choice("gap", gap, ("ratio", "eigenvalue"))
    check_choice("rule", rule, ("first", "last"))
    large = -np.diff(eigenvalues / eigenvalues.sum() if gap == "ratio" else eigenvalues) > eps
    if rule == "last":
        return int(np.flatnonzero(large).max(initial=0)) + 1
    return len(eigenvalues) if large.all() else int(large.argmin()) + 1
