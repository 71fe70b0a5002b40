"""Three p-values for an effect, as logs: of the F test, of sign flips, and of permutations.

The last two would need millions of random draws to reach the levels that a search asks for. So
each is a saddlepoint approximation: twice the exponent of Chernoff's bound is taken as chi-square.
"""

import numpy as np
from scipy.special import chdtrc, fdtrc

from fslib.core.arrays import Floats

_LEAST_P = 1e-300  # below it, floats underflow
_NEWTON_STEPS = 8
_TILTS = np.geomspace(1, 100, 40)  # the saddlepoint is near the z score, or above it
_GRID = 1e-3 * np.sinh(np.linspace(-12.3, 12.3, 129))  # one draw's tilts, to just beyond 100


def f_test(gain: float, n_effects: int, variance: float, freedom: float) -> float:
    """For a sum of squares ``gain``. Where p underflows, a number that still falls with it."""
    p = fdtrc(n_effects, freedom, gain / n_effects / variance)
    return np.log(p) if p > _LEAST_P else np.log(_LEAST_P) - np.log1p(gain / variance)


def sign_flip_test(scores: Floats, n_effects: int) -> float:
    """For the scores' sum, if each was as likely to have the other sign: a wild bootstrap.

    Each score keeps its size, so neither unequal noise nor a few coincidences of rare values can
    pass for an effect. The price is that k rows, however far out, never give p below 2 ** -k.
    """
    scores, tilt = scores / np.linalg.norm(scores), 0.0
    # The saddlepoint: the tilt at which the flipped sum is expected to equal the observed one.
    for _ in range(_NEWTON_STEPS):
        lean = np.tanh(tilt * scores)
        tilt += scores @ (1 - lean) / max(np.square(scores) @ (1 - lean**2), 1e-18)
    deviance = 2 * (np.log(2) - np.logaddexp(0, -2 * tilt * scores)).sum()
    return _chi_square_tail(deviance, n_effects)


def permutation_test(
    weights: Floats, values: Floats, n_effects: int, inflation: float = 1
) -> float:
    """For the weighted sum of the values, if each was drawn at random from among them all.

    Unlike sign flips, it can tell that four rows are the highest of a hundred, or that one gene
    picks out a rare class. ``inflation`` is how many times more the sum varies than such draws do.
    """
    weights, values = _unit(weights), _unit(values) * len(values) ** 0.5
    # The cumulant generating function of one draw. It is convex, so chords err on the safe side.
    powers = np.outer(_GRID, values)
    highest = powers.max(axis=1)
    cumulants = highest + np.log(np.exp(powers - highest[:, None]).mean(axis=1))
    of_sum = np.interp(np.outer(_TILTS, weights), _GRID, cumulants).sum(axis=1)
    deviance = 2 * (_TILTS * (weights @ values) - of_sum).max()
    return _chi_square_tail(deviance / max(inflation, 1), n_effects)


def _unit(v: Floats) -> Floats:
    v = v - v.mean()
    return v / max(np.linalg.norm(v), 1e-12)


def _chi_square_tail(deviance: float, freedom: int) -> float:
    return np.log(max(chdtrc(freedom, max(deviance, 0)), _LEAST_P))
