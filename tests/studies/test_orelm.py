"""The ORELM study: its data, the errors that the notebook cannot pin, and its rules."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

from fslib import ELM, ORELM, RegularizedELM, ReweightedELM, WeightedELM
from fslib.studies.orelm import claims, protocol

NAMES = ["ELM", "regularised", "weighted", "reweighted", "ORELM"]


def machines(C):
    models = ELM(), RegularizedELM(C=C), WeightedELM(C=C), ReweightedELM(C=np.inf)
    models += (ORELM(C=C, solver="alm"),)
    settings = {"n_hidden": 20, "standardize": False}
    return {name: model.set_params(**settings) for name, model in zip(NAMES, models, strict=True)}


def test_outliers_are_added_to_one_sample():
    clean, spoilt = protocol.sinc_sample(0, 0.2, 3), protocol.sinc_sample(0.1 * 3, 0.2, 3)
    shifts = (spoilt.y - clean.y).round(12)
    assert [(shifts == value).sum() for value in (-1, 0, 1)] == [90, 420, 90]
    assert np.array_equal(spoilt.is_outlier, shifts != 0)
    assert 0.19 < np.abs(clean.y - np.sin(clean.X[:, 0]) / clean.X[:, 0]).max() <= 0.2


def test_noisy_sinc_agrees_with_a_separate_implementation():
    # Means over 50 other draws at 20% outliers of ±1, from plain NumPy versions of the methods.
    expected = [0.0849, 0.0599, 0.0212, 0.0269, 0.0356]
    errors = protocol.sinc_errors(machines(2.0**20), 0.4, 0.2, draws=20, seed=0)
    means = protocol.mean_errors(errors, "recipe").loc["±1", "20%"]
    np.testing.assert_allclose(means[NAMES], expected, rtol=0.25)


def test_without_noise_orelm_all_but_ignores_outliers():
    errors = protocol.sinc_errors(machines(2.0**30), 0.4, 0.0, draws=5, seed=0)
    means = protocol.mean_errors(errors, "recipe").loc["±1", "40%"]
    assert means["ELM"] == pytest.approx(0.1176, rel=0.25)
    assert means["ORELM"] < 0.005


def test_real_data_spoils_training_targets_only():
    models = {"zero": DummyRegressor(strategy="constant", constant=0), "ORELM": ORELM(50)}
    means = protocol.mean_errors(protocol.real_errors(models, 0.4, splits=1, seed=0), "data")
    assert (means["zero"].groupby("data").nunique() == 1).all()
    assert (means["ORELM"].groupby("data").nunique() == 3).all()
    assert means.loc[("abalone", "40%"), "ORELM"] == pytest.approx(0.0825, rel=0.15)


@pytest.mark.parametrize(("good", "verdict"), [(True, "reproduced"), (False, "not reproduced")])
def test_every_rule_can_go_either_way(good, verdict):
    def error(method, share, run):
        harmed = method.startswith("ORELM") != good
        return 1 + harmed * 10 * share * (1 + run)

    sinc = pd.DataFrame(
        product([0.0, 0.2], protocol.RECIPES, [0.0, 0.4], [0, 1], NAMES),
        columns=["noise", "recipe", "share", "draw", "method"],
    ).assign(n_iter=9 if good else 1)
    sinc["rmse"] = list(map(error, sinc["method"], sinc["share"], sinc["draw"]))
    real = sinc.rename(columns={"recipe": "data"}).replace("ORELM", "ORELM, exact")
    assert [claim.verdict for claim in claims.judge(sinc, real)] == [verdict] * 6
    assert len(claims.where_orelm_loses(sinc, "recipe", "ORELM")) == (0 if good else 2)
