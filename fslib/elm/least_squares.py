"""The four machines that minimise squared errors."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, field
from typing import Any

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.linalg import row_blocks, weighted_gram
from fslib.core.parameters import number, one_of, whole, with_parameters
from fslib.elm.alm import absolute_weighted, annealed_alm
from fslib.elm.base import BaseELM
from fslib.elm.ridge import invert, ridge
from fslib.elm.robust import Noise, RobustELM, noise_of

_FAR = 10.0  # robust standard deviations
_WEAKEST_PENALTY = 2.0**40  # the C that stands for none in the fit by absolute errors
_HUGE = 1e3  # so far off that even the ramp's least weight would pull the fit away
WEIGHTINGS: dict[str, Callable[[Floats], Floats]] = {
    "ramp": lambda z: np.where(z < 3.0, np.minimum(2.0 * (3.0 - z), 1.0), 1e-4 * (z < _HUGE)),
    "bisquare": lambda z: (1.0 - np.minimum(z / 4.685, 1.0) ** 2) ** 2,
    "huber": lambda z: 1.345 / np.maximum(z, 1.345),
}


@with_parameters
class RegularizedELM(BaseELM):
    """Ridge regression on a random hidden layer: minimise ||y - H beta||^2 + ||beta||^2 / C.

    H holds the outputs of the hidden nodes. The fit never holds all of H, so its memory does not
    grow with rows times nodes.

    See Also
    --------
    ELM : The same without a penalty.
    ORELM : Absolute errors, for targets of which some are wrong.

    Examples
    --------
    >>> X = np.linspace(-10, 10, 200)[:, None]
    >>> RegularizedELM(random_state=0).fit(X, np.sin(X[:, 0])).predict([[1.57]]).round(2)
    array([1.])
    """

    _holds_outputs = False

    def _fit_coef(self, X: Floats, y: Floats, weights: Floats | None) -> Floats:
        n_hidden = len(self.hidden_layer_.biases)
        if n_hidden > len(y):
            return super()._fit_coef(X, y, weights)
        gram, moment = np.zeros((n_hidden, n_hidden)), np.zeros(n_hidden)
        weighted = y if weights is None else weights * y
        for rows in row_blocks(len(X)):
            block = self.hidden_layer_.outputs(X[rows])
            moment += weighted[rows] @ block
            gram += block.T @ block if weights is None else weighted_gram(block, weights[rows])
        return invert(gram, np.array([1.0 / self.C_])).solve(moment)[0]

    def _solve(self, H: Floats, y: Floats, weights: Floats | None) -> Floats:
        return ridge(H, y, np.array([self.C_]), weights)[0]

    def _path(self, H: Floats, y: Floats, weights: Floats | None, Cs: Floats) -> Floats:
        return ridge(H, y, Cs, weights)


@with_parameters
class ELM(RegularizedELM):
    """The extreme learning machine: least squares on a random hidden layer, with no penalty.

    Parameters
    ----------
    n_hidden : int or None
        The number of hidden nodes. Nothing else restrains this fit, so None gives few: 20, and 2
        more for each input, but at most 400, and at most one for every ten rows.

    Attributes
    ----------
    C_ : float
        Infinite, since there is no penalty.

    See Also
    --------
    RegularizedELM : Adds a ridge penalty, which is usually more accurate.

    Examples
    --------
    >>> X = np.linspace(-3, 3, 200)[:, None]
    >>> ELM(random_state=0).fit(X, X[:, 0] ** 2).predict([[2.0]]).round(1)
    array([4.])
    """

    C: Any = field(default=np.inf, init=False)
    cv: Any = field(default=5, init=False)

    def _default_nodes(self, n_rows: int, n_inputs: int) -> int:
        return min(20 + 2 * n_inputs, max(n_rows // 10, 2), 400)


@with_parameters
class ReweightedELM(RobustELM):
    """An extreme learning machine that resists outliers by iteratively reweighted least squares.

    Each round weights the rows by their residuals and fits again. The source has no penalty:
    that is ``C=numpy.inf``. The first fit leaves out the rows that lie far from a fit by absolute
    errors, so that huge targets cannot ruin it. With ``standardize=False`` it uses all rows, as in
    the source.

    Parameters
    ----------
    weighting : {"bisquare", "huber", "ramp"}
        A row's weight, given its residual z in robust standard deviations. Tukey's bisquare
        falls to 0 at z = 4.685. Huber's is min(1, 1.345 / z). The ramp is 1 up to z = 2.5, falls
        to 0 at z = 3, and is 0.0001 beyond.
    max_iter : int
        The most rounds of reweighting.
    tol : float
        Stop sooner when no weight changes by more than this.

    Attributes
    ----------
    weights_ : ndarray of shape (n_rows,)
        The weight that each row's residual earned it in the last round.
    n_iter_ : int
        The rounds made. Each costs one factorisation.

    See Also
    --------
    WeightedELM : One round only.
    ORELM : Minimises absolute errors instead.

    References
    ----------
    Horata, Chiewchanwattana and Sunat (2013). Robust extreme learning machine.
    Neurocomputing 102, 31-44.

    Examples
    --------
    >>> X = np.linspace(-3, 3, 200)[:, None]
    >>> y = X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 200)
    >>> y[50] = 40.0
    >>> float(ReweightedELM(random_state=0).fit(X, y).weights_[50])
    0.0
    """

    _: KW_ONLY
    weighting: str = one_of("bisquare", WEIGHTINGS)
    max_iter: int = whole(20)
    tol: float = number(1e-4)

    def _solve(self, H: Floats, y: Floats, weights: Floats | None) -> Floats:
        fits = self._fits(H, y, weights, np.array([self.C_]), self.max_iter)
        coef, earned, self.n_iter_ = next(fits)
        self.weights_ = np.zeros(len(self.gross_))
        self.weights_[self._used], self.residuals_ = earned, self.target_scale_ * (y - H @ coef)
        return coef

    def _path(self, H: Floats, y: Floats, weights: Floats | None, Cs: Floats) -> Floats:
        rounds = min(self.max_iter, 2)  # enough to compare the values of C
        return np.array([coef for coef, _, _ in self._fits(H, y, weights, Cs, rounds)])

    def _fits(
        self, H: Floats, y: Floats, weights: Floats | None, Cs: Floats, rounds: int
    ) -> Iterator[tuple[Floats, Floats, int]]:
        """For each C, IRLS: the coefficients, the weights that the rows earned, and the rounds."""
        noise, prior = self._noise(y), 1.0 if weights is None else weights
        if self.standardize:
            starts = annealed_alm(*absolute_weighted(H, y, weights), Cs.clip(max=_WEAKEST_PENALTY))
        else:
            starts = ridge(H, y, Cs, weights)
        for coef, C in zip(starts, Cs[:, None], strict=True):
            if self.standardize:  # least squares on the rows near the fit by absolute errors
                (coef,) = ridge(H, y, C, np.where(noise.z_scores(y - H @ coef) > _FAR, 0, prior))
            earned, n_iter = np.ones(len(y)), 0
            while n_iter < rounds:
                proposed = WEIGHTINGS[self.weighting](noise.z_scores(y - H @ coef))
                if n_iter and np.abs(proposed - earned).max() <= self.tol:
                    break
                earned, n_iter = proposed, n_iter + 1
                (coef,) = ridge(H, y, C, prior * earned)
            yield coef, earned, n_iter

    def _noise(self, y: Floats) -> Noise:
        return noise_of(y)


@with_parameters
class WeightedELM(ReweightedELM):
    """An extreme learning machine that fits once, lowers the weight of outliers, and fits again.

    See Also
    --------
    ReweightedELM : Repeats the reweighting until it settles.
    ORELM : Minimises absolute errors instead.

    References
    ----------
    Deng, Zheng and Chen (2009). Regularized extreme learning machine. IEEE Symposium on
    Computational Intelligence and Data Mining, 389-395.

    Examples
    --------
    >>> X = np.linspace(-3, 3, 200)[:, None]
    >>> y = X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 200)
    >>> y[50] = 4.0
    >>> float(WeightedELM(random_state=0).fit(X, y).weights_[50])
    0.0001
    """

    _: KW_ONLY
    weighting: str = one_of("ramp", WEIGHTINGS)
    max_iter: int = field(default=1, init=False)
    tol: float = field(default=0.0, init=False)

    def _noise(self, y: Floats) -> Noise:
        return noise_of(y) if self.standardize else Noise()  # the authors' code knows no floor
