"""The outlier-robust extreme learning machine."""

from dataclasses import KW_ONLY

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.parameters import one_of, whole, with_parameters
from fslib.core.seeds import draw_seed
from fslib.elm.alm import absolute_weighted, alm, annealed_alm
from fslib.elm.base import Rows
from fslib.elm.exact import exact
from fslib.elm.robust import RobustELM, rating_step


@with_parameters
class ORELM(RobustELM):
    """The outlier-robust extreme learning machine: minimise ||y - H beta||_1 + ||beta||^2 / C.

    H holds the outputs of a random hidden layer. Under the absolute loss, a target pulls on the
    fit no harder for being further away. With ``standardize``, ratings such as 1 to 5 are first
    jittered by half a step, since the median of whole numbers would move in jumps.

    Parameters
    ----------
    C : float, sequence of floats or None
        The inverse of the penalty: larger values regularise less. Of several values, the one with
        the least cross-validated absolute error is used. None tries 2^-4, 2^-2, ..., 2^30.
    solver : {"exact", "alm"}
        An interior-point method that finds the optimum, or the paper's augmented Lagrangian
        method, which is faster but approximate, and which one gross target can ruin.
    n_iter : int
        The steps of ``solver="alm"``. The paper takes 20.

    Attributes
    ----------
    objective_ : float
        The objective reached on the rows that were fitted, in the units of y.
    duality_gap_ : float
        ``objective_`` is proven to lie at most this far above the optimum. NaN for "alm".
    n_iter_ : int
        The solver's steps. "exact" factorises a matrix in each, "alm" once in all.

    See Also
    --------
    RegularizedELM : Squared errors, for clean targets.
    ReweightedELM : Resists outliers by reweighting instead.

    References
    ----------
    Zhang and Luo (2015). Outlier-robust extreme learning machine for regression problems.
    Neurocomputing 151, 1519-1527.

    Examples
    --------
    >>> X = np.linspace(-3, 3, 200)[:, None]
    >>> y = X[:, 0] ** 2 + np.random.default_rng(0).uniform(-0.1, 0.1, 200)
    >>> y[50] = 1e12
    >>> model = ORELM(random_state=0).fit(X, y)
    >>> model.predict([[2.0]]).round(1), np.flatnonzero(model.outliers_)
    (array([4.]), array([50]))
    """

    _: KW_ONLY
    solver: str = one_of("exact", ("exact", "alm"))
    n_iter: int = whole(20)

    _takes_infinite_C = False

    def _targets(self, data: Rows) -> Floats:
        if not (self.standardize and (step := rating_step(data.y[data.used]))):
            return data.y
        y, random = data.y.copy(), np.random.default_rng([draw_seed(self.random_state), 1])
        y[data.used] += step * random.uniform(-0.5, 0.5, len(data.used))
        return y

    def _solve(self, H: Floats, y: Floats, weights: Floats | None) -> Floats:
        H, y = absolute_weighted(H, y, weights)
        if self.solver == "exact":
            coef, residuals, gap, self.n_iter_ = exact(H, y, self.C_)
        else:
            (coef,) = alm(H, y, np.array([self.C_]), int(self.n_iter))
            residuals, gap, self.n_iter_ = y - H @ coef, np.nan, self.n_iter
        unit = self.target_scale_
        self.residuals_ = unit * residuals / (1.0 if weights is None else weights)
        self.objective_ = float(unit * (np.abs(residuals).sum() + coef @ coef / self.C_))
        self.duality_gap_ = unit * gap
        return coef

    def _path(self, H: Floats, y: Floats, weights: Floats | None, Cs: Floats) -> Floats:
        return annealed_alm(*absolute_weighted(H, y, weights), Cs)
