"""NCA feature selection at a given penalty."""

from __future__ import annotations

from dataclasses import KW_ONLY

from fslib.core.checks import check_flag, check_number
from fslib.core.parameters import with_parameters
from fslib.nca.base import Given, NCABase
from fslib.nca.lbfgs import Solution
from fslib.nca.targets import Classification, Regression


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
    alpha: float | None = None
    warm_start: bool = False

    def _search(self, given: Given) -> Solution:
        check_flag("warm_start", self.warm_start)
        if self.alpha is not None:
            check_number("alpha", self.alpha)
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
