import numpy as np
import pytest

from fslib.data import load_corn
from fslib.frog import kernels
from fslib.frog.calibration import tabulate


@pytest.fixture(params=["no table", "cross-products"])
def prepare(request):
    """Each way of preparing folds for a walk."""
    return tabulate if request.param == "cross-products" else lambda folds: folds


@pytest.fixture(scope="session")
def corn():
    """``corn("oil")`` gives the m5 spectra and that property as arrays."""
    return lambda target: tuple(part.to_numpy() for part in load_corn(target)[:2])


@pytest.fixture
def planted():
    """Channels 7 and 30 of 40 make y."""
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 40))
    return X, 2 * X[:, 7] - X[:, 30] + 0.05 * random.normal(size=60)


@pytest.fixture
def replay(prepare):
    """Walks on given draws, and returns the last subset, the visits and the trace."""

    def replay(data, rules, first, draws, picks):
        folds, n_items = prepare(data.folds), data.n_channels - rules.width + 1
        score = data.rmsecv(np.unique(np.c_[first] + np.arange(rules.width)), folds).min()
        held = np.r_[first, np.zeros(n_items, np.intp), len(first)]
        visits, trace = np.zeros(n_items, np.intp), np.empty((len(draws), 2))
        assert kernels.walk(folds, rules, held, score, (draws, picks), (visits, trace)) == len(
            draws
        )
        return sorted(held[: held[-1]]), visits, trace

    return replay
