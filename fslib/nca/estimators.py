"""NCA feature selection at a given penalty."""

from dataclasses import KW_ONLY

from fslib.core.checks import check_number
from fslib.core.parameters import with_parameters
from fslib.nca.base import Given, NCABase
from fslib.nca.lbfgs import Solution
from fslib.nca.targets import Classification, Regression


@with_parameters
class GivenAlpha(NCABase):
    _: KW_ONLY
    alpha: float | None = None
    warm_start: bool = False

    def _search(self, given: Given) -> Solution:
        if self.alpha is not None:
            check_number("alpha", self.alpha)
        usual = self.n_partitions / len(self._sample)
        self.alpha_ = usual if self.alpha is None else float(self.alpha)
        warm = getattr(self, "feature_weights_", None) if self.warm_start else None
        if warm is not None and len(warm) != self.n_features_in_:
            raise ValueError(f"warm_start needs the {len(warm)} columns of the last fit.")
        return self._minimise(self._sample, self.alpha_, self.n_jobs, warm)


@with_parameters
class NCARegressor(Regression, GivenAlpha):
    """Select the columns under which rows that are close have similar targets.

    Row i picks row j with a probability p_ij that falls with the distance
    sum_r w_r^2 |x_ir - x_jr|. The weights minimise F, the mean of sum_j p_ij loss(y_i, y_j) plus
    ``alpha`` sum_r w_r^2. Copies of a row count as one row with their total weight.

    Parameters
    ----------
    loss : {"absolute", "squared", "epsilon_insensitive", "bounded"} or callable
        l. "bounded" is 1 - exp(-|a - b|), the choice for outliers in y. A callable takes
        vectors of N and M scaled targets and returns an N x M matrix.
    alpha : float, optional
        lambda; 1/n by default. A larger value keeps fewer columns.
    epsilon : float, optional
        The difference, in units of y, that "epsilon_insensitive" forgives; iqr(y)/13.49 by default.
    target_scale : "auto" or float, default="auto"
        The loss sees y divided by this. "auto" is a robust standard deviation.
    standardize : bool, default=True
        Divide each column by its standard deviation, capped so that a few wild values cannot
        flatten it.
    length_scale : float, default=1.0
        sigma, which divides every distance.
    initial_weights : array-like of shape (n_features,), optional
        The positive starting w; ones by default.
    categorical_features : names, positions or mask, optional
        Columns whose distance is 0 for equal values and 1 otherwise. They may hold text.
        By default, those of pandas' category type.
    n_features_to_select : int, optional
        Keep this many columns, instead of applying ``threshold``.
    threshold : float, default=0.02
        Keep the columns with w_r > threshold * max(1, max w).
    solver : {"auto", "lbfgs", "sgd", "minibatch_lbfgs"}, default="auto"
        "auto" is "lbfgs" with two short cuts. On standardised columns it lets weights reach
        zero, and drops them. Above 2,000 rows each row picks its neighbour within a random
        pool of about 1,000, so that time grows with n and not with its square.
    n_partitions : int, default=1
        Fit this many random parts of the rows separately, and average their weights.
    max_iter : int, optional
        The most steps of L-BFGS (1000), or the passes of "sgd" (5), or the batches of
        "minibatch_lbfgs" (20). 0 keeps the starting weights.
    batch_size : int, optional
        Rows in a batch of "sgd" (10) or "minibatch_lbfgs" (500).
    tol : float, default=1e-6
        L-BFGS stops at a step this short, or a gradient this small relative to the first.
    warm_start : bool, default=False
        Start from the last fit's weights. A vanished weight returns if that lowers F.
    random_state : int, RandomState or None, default=0
        Draws pools, partitions and batches.
    n_jobs : int, optional
        Threads for large fits. The result does not depend on it.

    Attributes
    ----------
    feature_weights_ : ndarray of shape (n_features,)
        |w|.
    objective_history_, gradient_history_, step_history_ : ndarray
        F, the largest absolute gradient and the step's length, at the start and after each
        step of L-BFGS. Other solvers, and partitions, give the start and the end.
    alpha_, target_scale_ : float
        The values used.
    n_iter_ : int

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

    Takes the parameters of :class:`NCARegressor`, without ``epsilon`` and ``target_scale``,
    and has its attributes and ``classes_``.

    Parameters
    ----------
    loss : "match" or callable, default="match"
        l. "match" is -1 for equal labels and otherwise 0, so F is minus the leave-one-out
        accuracy plus the penalty. A callable takes vectors of N and M labels and returns an
        N x M matrix.
    priors : {"empirical", "uniform"}, dict or array-like, default="empirical"
        Each class's share of the total row weight, in training and in predictions.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 8))
    >>> y = np.where(X[:, 2] * X[:, 5] > 0, "same sign", "opposite")
    >>> NCAClassifier(alpha=0.01).fit(X, y).get_support(indices=True)
    array([2, 5])
    """
