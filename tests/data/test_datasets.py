import numpy as np
import pytest

from fslib.data import load, load_corn
from fslib.data.datasets import SETS

SHAPES = {
    "nca_outliers": (200, 20), "corn_oil": (80, 700), "saheart": (462, 9), "wine": (1599, 11),
    "zoo": (101, 16), "ionosphere": (351, 34), "abalone": (4177, 8), "auto_mpg": (392, 7),
    "concrete": (1030, 8), "machine_cpu": (209, 6), "servo": (167, 4), "madelon": (2600, 500),
    "isolet": (1560, 617), "coil20": (1440, 1024), "usps": (9298, 256), "phoneme": (4509, 256),
    "bone": (485, 2), "mixture": (200, 2), "mixture_lattice": (6831, 2), "nmr": (1024, 1),
    "corn": (80, 700),
}  # fmt: skip


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.downloads(name)) for name in SETS]
)
def test_each_set_has_its_published_size(name):
    X, y, notes = load(name)
    assert X.shape == SHAPES[name]
    assert len(y) == len(notes) == len(X)
    assert X.notna().all(axis=None)


@pytest.mark.downloads("corn")
def test_corn_properties_and_instruments():
    means = [
        load_corn(target, "mp5").y.mean() for target in ("moisture", "oil", "protein", "starch")
    ]
    np.testing.assert_allclose(means, [10.2335375, 3.4983875, 8.6683, 64.6956])
    sums = [load_corn("oil", name).X.to_numpy().sum() for name in ("m5", "mp5", "mp6")]
    np.testing.assert_allclose(sums, [21784.3755859, 19314.9656098, 18656.62861])
    assert load_corn("oil").X.equals(load_corn("moisture").X)
    assert list(load_corn().X.columns[[404, 504]]) == ["1908", "2108"]
