"""The ORELM study: its errors beside a separate implementation's, and its discovery."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from fslib import ELM, ORELM, RegularizedELM, ReweightedELM, WeightedELM
from fslib.studies.orelm import claims, protocol

PAPER = {"n_hidden": 20, "standardize": False}
MACHINES = {
    "ELM": ELM(**PAPER),
    "regularised": RegularizedELM(C=2.0**20, **PAPER),
    "weighted": WeightedELM(C=2.0**20, **PAPER),
    "reweighted": ReweightedELM(C=np.inf, **PAPER),
    "ORELM": ORELM(C=2.0**20, solver="alm", **PAPER),
}


def sinc(rng, share):
    x, grid = rng.uniform(-10, 10, (600, 1)), np.linspace(-10, 10, 201)[:, None]
    shifts = (np.arange(600) < 600 * share) * np.resize([1, -1], 600)
    y = np.sinc(x[:, 0] / np.pi) + 0.2 * rng.uniform(-1, 1, 600) + shifts
    return x, y, grid, np.sinc(grid[:, 0] / np.pi)


def test_noisy_sinc_agrees_with_a_separate_implementation():
    # Means over 50 other draws at 20% outliers of ±1, from plain NumPy versions of the methods.
    errors = protocol.repeat(MACHINES, sinc, 20, 0, share=[0.2])
    assert_allclose(errors.mean(), [0.0849, 0.0599, 0.0212, 0.0269, 0.0356], rtol=0.25)


def table(**levels):
    rows = pd.MultiIndex.from_product(levels.values(), names=levels)
    return pd.DataFrame({"weighted": 1.0}, rows)


def test_tables_are_averaged_within_a_draw_and_do_not_count_as_draws():
    errors = table(data=["real"], table=["a", "b"], share=[0.1], draw=[0, 1])
    (ratio,) = protocol.ratios(errors.assign(ORELM=[1, 2, 4, 8]), "ORELM", "weighted").values()
    # The two draws have the geometric means 2 and 4; Student's t with one df is 63.657 at 99%.
    assert_allclose(np.log2(ratio), [1.5, 1.5 - 63.657 / 2, 1.5 + 63.657 / 2], rtol=1e-4)


def test_the_discovery_needs_both_the_losses_and_the_wins():
    errors = table(data=["uniform", "normal", "normal, +1"], share=[0.1, 0.2, 0.4], draw=range(3))
    heavy = errors.index.get_level_values("share") == 0.4

    def verdict(few, many):
        return claims.on_noise(errors.assign(ORELM=np.where(heavy, many, few))).verdict

    assert verdict(1.3, 0.5) == "reproduced"
    assert verdict(0.9, 0.5) == verdict(1.3, 1.1) == "partly"
