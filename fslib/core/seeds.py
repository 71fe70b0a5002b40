"""What ``random_state`` means."""

from numbers import Integral
from typing import TypeAlias

import numpy as np

Seed: TypeAlias = int | np.integer | np.random.RandomState | np.random.Generator | None


def draw_seed(random_state: Seed) -> int:
    """A number from which every part of a fit can draw the same, on whichever thread.

    A generator is advanced, and None draws from NumPy's global one, as in scikit-learn.
    """
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31 - 1))
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state) % 2**32
    raise ValueError(
        "random_state must be None, a whole number from 0 up, a RandomState or a Generator; "
        f"got {random_state!r}."
    )


def random_stream(random_state: Seed) -> np.random.RandomState:
    """A RandomState, whose numbers no release of NumPy may change. One that is given is used."""
    if isinstance(random_state, np.random.RandomState):
        return random_state
    return np.random.RandomState(draw_seed(random_state))
