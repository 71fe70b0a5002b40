"""A frog that never looks at the data, and a frog whose first subset cannot be raised."""

from itertools import product
from unittest.mock import patch

import numpy as np

from fslib.data import CORN_INSTRUMENTS, CORN_TARGETS
from fslib.frog import RandomFrog
from fslib.studies.random_frog import claims, protocol
from fslib.workbook.catalog import find
from fslib.workbook.parameters import declared


class Blind(RandomFrog):
    """Visits and keeps every channel, and likes the last ones best."""

    def fit(self, X, y):
        self.probability_ = np.linspace(0.1, 0.2, X.shape[1])
        self.support_ = np.ones(X.shape[1], bool)
        return self


def judged():
    splits = [protocol.corn(*names) for names in product(CORN_TARGETS, CORN_INSTRUMENTS)]
    repeats = declared(find("random_frog"))["n_runs"].default
    with patch.object(protocol, "RandomFrog", Blind):
        blind = protocol.short_runs(splits, protocol.SMALL_Q, repeats, seed=0)
    small = protocol.short_runs(splits, protocol.SMALL_Q, repeats, seed=0)
    still_small = protocol.short_runs(splits, protocol.SMALL_Q, max(1, repeats // 4), seed=1)
    return [*claims.of_the_runs(blind), claims.of_the_first_subset(small, still_small)]
