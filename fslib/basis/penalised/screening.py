"""Which of very many inputs the penalised model should be offered.

With a free penalty for each of thousands of terms, REML would fit the noise.
"""

import numpy as np

from fslib.basis.families import AnyFamily
from fslib.basis.groups import moulton_factor
from fslib.basis.penalised.terms import Basis
from fslib.core.arrays import Floats, Ints
from fslib.core.progress import progress

_MOST_STEPS = 600
_PATIENCE = 5  # columns' worth of cost above the best, at which the search stops


def screen(
    basis: Basis, table: Floats, family: AnyFamily, groups: Ints, alike: Floats
) -> list[int]:
    """The positions of the inputs that forward selection of single columns keeps.

    A column costs twice the logarithm of the number on offer, which the best of so many useless
    ones seldom gains (Foster and George's risk inflation criterion). Its gain is discounted as
    far as ``groups`` repeat it; ``alike`` holds the inputs' intraclass correlations.
    """
    n, prior, roots = len(table), family.prior, np.sqrt(family.prior)
    owners = [(term, column) for term in basis.terms for column in term.mixing.T]
    alike = alike[[term.position for term, _ in owners]]
    sizes = np.concatenate([Basis([term], table).gram(prior)[1].diagonal() for term in basis.terms])
    least, cost = 1e-9 * sizes + 1e-12 * prior.sum(), 2 * np.log(len(sizes) + 1)
    null = np.full(n, family.null_eta)
    left = np.sign(family.residuals(null)) * np.sqrt(np.abs(family.deviances(null)))
    # Orthonormal rows that span the chosen columns.
    taken = np.empty((min(_MOST_STEPS, n // 3) + 1, n))
    taken[0] = roots / np.linalg.norm(roots)
    left -= taken[0] * (taken[0] @ left)
    scores, floor = basis.products(roots * left), 1e-12 * left @ left
    positions, criteria = [], [0.0]
    for k in progress(range(1, len(taken)), "Screening inputs"):
        repeats = moulton_factor(alike, left, groups)
        gains = scores**2 / np.where(sizes > least, sizes, np.inf) / repeats
        if not gains.any() or criteria[-1] > min(criteria) + _PATIENCE * cost:
            break
        term, column = owners[gains.argmax()]
        new = roots * term.values(table[:, term.position], np.ascontiguousarray(column))
        new -= (taken[:k] @ new) @ taken[:k]
        taken[k] = new / np.linalg.norm(new)
        along, overlaps = taken[k] @ left, basis.products(roots * taken[k])
        left -= along * taken[k]
        scores -= along * overlaps
        sizes -= overlaps**2
        positions.append(term.position)
        gain = (n - k - 1) * np.log1p(along**2 / (left @ left + floor)) / repeats[gains.argmax()]
        criteria.append(criteria[-1] + cost - gain)
    return sorted(set(positions[: np.argmin(criteria)]))
