"""The four machines that minimise squared errors."""

from dataclasses import KW_ONLY, field
from typing import Any

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.checks import check_choice, check_count, check_number
from fslib.core.parameters import with_parameters
from fslib.elm.base import BaseELM
from fslib.elm.ridge import WEIGHTINGS, invert, reweight, ridge
from fslib.elm.robust import RobustELM

_SEARCH_ROUNDS = 36  # in each fold, over all values of C


class RegularizedELM(BaseELM):
    """Ridge regression on a random hidden layer: minimise ||y - H beta||^2 + ||beta||^2 / C.

    The fit never holds all of H, so its memory does not grow with rows times nodes.

    Parameters
    ----------
    n_hidden, C, cv, activation, standardize, hidden_weights, random_state
        As for :class:`ORELM`. C may also be ``numpy.inf``, for no penalty.

    Attributes
    ----------
    coef_, intercept_, C_, Cs_, cv_excess_, hidden_layer_, target_scale_
        As for :class:`ORELM`.

    Examples
    --------
    >>> X = np.linspace(-10, 10, 200)[:, None]
    >>> RegularizedELM(random_state=0).fit(X, np.sin(X[:, 0])).predict([[1.57]]).round(2)
    array([1.])
    """

    _holds_outputs = False

    def _fit_coef(self, X: Floats, y: Floats) -> Floats:
        n_hidden = len(self.hidden_layer_.biases)
        if n_hidden > len(y):
            return super()._fit_coef(X, y)
        gram, moment = np.zeros((n_hidden, n_hidden)), np.zeros(n_hidden)
        for rows, block in self.hidden_layer_.blocks(X):
            moment += y[rows] @ block
            gram += block.T @ block
        return invert(gram, np.array([1.0 / self.C_])).solve(moment)[0]

    def _solve(self, H: Floats, y: Floats) -> Floats:
        return ridge(H, y, np.array([self.C_]))[0]

    def _path(self, H: Floats, y: Floats, Cs: Floats) -> Floats:
        return ridge(H, y, Cs)


@with_parameters
class ELM(RegularizedELM):
    """The extreme learning machine of Huang, Zhu and Siew (2006): least squares with no penalty.

    Parameters
    ----------
    n_hidden : int, optional
        L, the number of nodes. Nothing else restrains this fit, so the default is small: 20, and
        2 more for each input, but at most 400, and at most one for every ten rows.
    activation, standardize, hidden_weights, random_state
        As for :class:`ORELM`.

    Attributes
    ----------
    coef_, intercept_, hidden_layer_, target_scale_
        As for :class:`ORELM`. ``C_`` is infinite.

    Examples
    --------
    >>> X = np.linspace(-3, 3, 200)[:, None]
    >>> ELM(random_state=0).fit(X, X[:, 0] ** 2).predict([[2.0]]).round(1)
    array([4.])
    """

    C: Any = field(default=np.inf, init=False)
    cv: int = field(default=5, init=False)

    def _default_nodes(self, n_rows: int, n_inputs: int) -> int:
        return min(20 + 2 * n_inputs, max(n_rows // 10, 2), 400)


@with_parameters
class ReweightedELM(RobustELM):
    """Iteratively reweighted least squares, after Horata, Chiewchanwattana and Sunat (2013).

    Each round weights the rows by their residuals and fits again. The source has no penalty:
    that is ``C=numpy.inf``.

    Parameters
    ----------
    n_hidden, C, cv, activation, standardize, hidden_weights, random_state
        As for :class:`ORELM`.
    weighting : {"bisquare", "huber", "ramp"}
        A row's weight, given its residual z in robust standard deviations: Tukey's bisquare
        (0 from z = 4.685), Huber's min(1, 1.345 / z), or the ramp of :class:`WeightedELM`.
    max_iter : int
        The most rounds.
    tol : float
        Stop sooner when no weight changes by more than this.

    Attributes
    ----------
    weights_ : ndarray of shape (n_rows,)
        The weights of the last fit.
    n_iter_ : int
        The rounds made. Each costs one factorisation, as does the unweighted start.
    coef_, intercept_, C_, Cs_, cv_excess_, residuals_, residual_scale_, outliers_, gross_
        As for :class:`ORELM`.

    Examples
    --------
    >>> X = np.linspace(-3, 3, 200)[:, None]
    >>> y = X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 200)
    >>> y[50] = 40.0
    >>> float(ReweightedELM(random_state=0).fit(X, y).weights_[50])
    0.0
    """

    _: KW_ONLY
    weighting: str = "bisquare"
    max_iter: int = 20
    tol: float = 1e-4

    def _checked_candidates(self) -> Floats:
        check_choice("weighting", self.weighting, WEIGHTINGS)
        check_count("max_iter", self.max_iter)
        check_number("tol", self.tol)
        return super()._checked_candidates()

    def _solve(self, H: Floats, y: Floats) -> Floats:
        (start,) = ridge(H, y, np.array([self.C_]))
        coef, weights, self.n_iter_ = reweight(
            H, y, start, self.C_, self.weighting, self.max_iter, self.tol
        )
        self.weights_ = np.zeros(len(self.gross_))
        self.weights_[~self.gross_] = weights
        self.residuals_ = self.target_scale_ * (y - H @ coef)
        return coef

    def _path(self, H: Floats, y: Floats, Cs: Floats) -> Floats:
        # Each C carries on from the fit at the next larger one, so a round or two is enough.
        coefs = [ridge(H, y, Cs[-1:])[0]]
        rounds = min(self.max_iter, -(-_SEARCH_ROUNDS // len(Cs)))
        for C in Cs[::-1]:
            coefs.append(reweight(H, y, coefs[-1], C, self.weighting, rounds, self.tol)[0])
        return np.array(coefs[:0:-1])


@with_parameters
class WeightedELM(ReweightedELM):
    """The weighted regularised ELM of Deng, Zheng and Chen (2009): a ridge fit and one refit.

    Parameters
    ----------
    n_hidden, C, cv, activation, standardize, hidden_weights, random_state
        As for :class:`ORELM`.
    weighting : {"ramp", "bisquare", "huber"}
        The ramp gives weight 1 up to c1 = 2.5 robust standard deviations, falls to 0 at c2 = 3,
        and gives 1e-4 beyond. For the others see :class:`ReweightedELM`.

    Attributes
    ----------
    weights_, coef_, intercept_, C_, Cs_, cv_excess_, residuals_, residual_scale_, outliers_, gross_
        As for :class:`ReweightedELM`.

    Examples
    --------
    >>> X = np.linspace(-3, 3, 200)[:, None]
    >>> y = X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 200)
    >>> y[50] = 4.0
    >>> float(WeightedELM(random_state=0).fit(X, y).weights_[50])
    0.0001
    """

    _: KW_ONLY
    weighting: str = "ramp"
    max_iter: int = field(default=1, init=False)
    tol: float = field(default=0.0, init=False)

    def _path(self, H: Floats, y: Floats, Cs: Floats) -> Floats:
        starts = zip(ridge(H, y, Cs), Cs, strict=True)
        return np.array(
            [reweight(H, y, start, C, self.weighting, 1, 0.0)[0] for start, C in starts]
        )
