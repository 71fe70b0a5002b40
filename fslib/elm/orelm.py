"""The outlier-robust extreme learning machine."""

from dataclasses import KW_ONLY

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.checks import check_choice, check_count
from fslib.core.parameters import with_parameters
from fslib.elm import search
from fslib.elm.alm import alm, annealed_alm
from fslib.elm.exact import exact
from fslib.elm.robust import RobustELM


@with_parameters
class ORELM(RobustELM):
    """Zhang and Luo's (2015) machine: minimise ||y - H beta||_1 + ||beta||^2 / C.

    H holds the outputs of a random hidden layer. Under the absolute loss, a target pulls on the
    fit no harder for being further away.

    Parameters
    ----------
    n_hidden : int, optional
        L, the number of nodes; it may exceed the number of rows. By default 100, and 4 more for
        each input after the first, up to 400.
    C : float or sequence of floats, optional
        The paper's C: larger values regularise less. Of several values, the one with the least
        cross-validated absolute error is used. The default tries 2^-4, 2^-2, ..., 2^30.
    solver : {"exact", "alm"}
        An interior-point method that finds the optimum, or the paper's augmented Lagrangian
        method, which is faster but approximate, and which one gross target can ruin.
    n_iter : int
        The steps of ``solver="alm"``. The paper takes 20.
    cv : int
        The number of folds in the choice of C.
    activation : {"sigmoid", "tanh"}
        The nodes' function g.
    standardize : bool
        Standardise X, centre and scale y by its median and median absolute deviation, and draw
        nodes that range from gentle to steep. False is the paper's setting: X and y as they are,
        with weights and biases from U(-1, 1).
    hidden_weights : pair of arrays of shapes (n_inputs, L) and (L,), optional
        The weights W and biases b to use instead of random ones; ``n_hidden`` is then ignored.
        They apply to the standardised X unless ``standardize=False``.
    random_state : int, Generator or RandomState, optional
        Seeds the hidden layer, the only random part.

    Attributes
    ----------
    coef_ : ndarray of shape (L,)
        The output weights beta, in the units of y.
    intercept_, target_scale_ : float
        The centre and scale of y. C applies to ``(y - intercept_) / target_scale_``.
    hidden_layer_ : HiddenLayer
        Has ``weights`` and ``biases``; its ``outputs(X)`` is H.
    C_ : float
        The value of C used.
    Cs_, cv_excess_ : ndarray
        After a search: the values tried, and each one's mean absolute error above the best.
    residuals_ : ndarray of shape (n_rows,)
        Each training target minus its fit. See also ``outliers_`` and ``residual_scale_``.
    gross_ : ndarray of shape (n_rows,)
        With ``standardize``, up to three targets that lie 20 times further from the median than
        all the others are left out of the fit. These are their rows.
    objective_ : float
        The objective reached on the other rows, in the units of y.
    duality_gap_ : float
        ``objective_`` is proven to lie at most this far above the optimum. NaN for "alm".
    n_iter_ : int
        The solver's steps. "exact" factorises a matrix in each, "alm" once in all.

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
    solver: str = "exact"
    n_iter: int = 20

    def _checked_candidates(self) -> Floats:
        check_choice("solver", self.solver, ("exact", "alm"))
        check_count("n_iter", self.n_iter)
        return search.candidates(self.C, allow_infinite=False)

    def _solve(self, H: Floats, y: Floats) -> Floats:
        if self.solver == "exact":
            coef, residuals, gap, self.n_iter_ = exact(H, y, self.C_)
        else:
            (coef,) = alm(H, y, np.array([self.C_]), int(self.n_iter))
            residuals, gap, self.n_iter_ = y - H @ coef, np.nan, self.n_iter
        unit = self.target_scale_
        self.residuals_ = unit * residuals
        self.objective_ = float(np.abs(self.residuals_).sum() + unit * (coef @ coef) / self.C_)
        self.duality_gap_ = unit * gap
        return coef

    def _path(self, H: Floats, y: Floats, Cs: Floats) -> Floats:
        return annealed_alm(H, y, Cs)
