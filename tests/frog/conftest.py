import numpy as np
import pytest

from fslib.data import load_corn
from fslib.frog.calibration import tabulate


@pytest.fixture(params=["no table", "blocks", "cross-products"])
def prepare(request):
    """Each way of preparing folds for a walk."""
    if request.param == "no table":
        return lambda folds: folds
    return lambda folds: tabulate(folds, crossed=request.param == "cross-products")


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
