"""From scores to ranks and selections. Ties go to the lower index."""

import numpy as np

from fslib.core.arrays import Bools, Floats, Ints


def best_first(merit: Floats) -> Ints:
    """Indices by descending merit, NaN last."""
    return np.argsort(-merit, kind="stable")


def ranks(merit: Floats) -> Ints:
    """Each item's rank; 1 is best."""
    return np.argsort(best_first(merit)) + 1


def top_mask(merit: Floats, count: int) -> Bools:
    """True for the ``count`` best items."""
    return ranks(merit) <= count
