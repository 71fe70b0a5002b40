"""Running one chain, and judging whether several agree."""

from typing import NamedTuple

import numpy as np

from fslib.core.arrays import Floats, Ints
from fslib.frog.calibration import Calibration
from fslib.frog.kernels import Folds, Rules, walk

_STEPS_AT_ONCE = 2500  # the kernel returns this often, so that an interrupt is noticed


class Chain(NamedTuple):
    visits: Ints  # (2, items): the counts in the first and the second half
    trace: Floats  # (steps, 2): subset size and RMSECV


def run_chain(
    data: Calibration, folds: Folds, rules: Rules, n_iter: int, n_initial: int, seed: int
) -> Chain:
    """One walk from a random subset."""
    random = np.random.default_rng(seed)
    n_items = len(folds.columns) - rules.width
    first = random.choice(n_items, min(max(n_initial, 2), rules.max_size), replace=False)
    held = np.r_[first, np.zeros(n_items - len(first), np.intp), len(first)]
    score = data.rmsecv(np.unique(first[:, None] + np.arange(rules.width)), folds).min()
    draws = np.column_stack([random.standard_normal(n_iter), random.random(n_iter)])
    chain = Chain(np.zeros((2, n_items), np.intp), np.empty((n_iter, 2)))
    step = 0
    for visits, end in zip(chain.visits, (n_iter // 2, n_iter), strict=True):
        while step < end:
            span = slice(step, min(step + _STEPS_AT_ONCE, end))
            # Enough, as a rule, even for a step that needs every item.
            picks = random.integers(n_items, size=16 * (n_items + span.stop - step))
            step += walk(
                folds, rules, held, score, (draws[span], picks), (visits, chain.trace[span])
            )
            score = chain.trace[step - 1, 1] if step else score
    return chain


def split_rhat(visits: Ints, n_iter: int) -> Floats:
    """Gelman and Rubin's R-hat for each item, from visits of shape (chains, 2, items).

    It is 1 where all half-chains agree, and infinite where they differ yet none ever changed.
    """
    if n_iter < 4:
        return np.full(visits.shape[-1], np.nan)
    half = n_iter // 2
    shares = (visits / [[half], [n_iter - half]]).reshape(-1, visits.shape[-1])
    within = (shares * (1 - shares)).mean(axis=0) * half / (half - 1)
    between = shares.var(axis=0, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        rhat = np.sqrt((half - 1) / half + between / within)
    return np.where(within + between > 0, rhat, 1.0)
