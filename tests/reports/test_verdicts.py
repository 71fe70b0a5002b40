"""The frame's baselines and sentences, on tables that are odd."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fslib import read_table
from fslib.reports import BRIER, MAE, RMSE, evaluate, plain_baselines
from fslib.reports.evaluation import Evaluation
from fslib.reports.frame import target_style, verdict

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(100, 150))).add_prefix("v")
NOISE = RNG.normal(size=100)


def given(y, measure, units=None, **guesses):
    table = read_table(X[["v0"]].assign(y=y), "y")
    held_out = {name: [guess] for name, guess in guesses.items()}
    units = np.arange(100) if units is None else units
    return Evaluation(
        table, measure, guesses, ["ours"], units, np.zeros(100, bool), [], held_out, {}
    )


@pytest.mark.parametrize(("y", "measure"), [(NOISE, MAE), (np.where(NOISE > 0, "a", "b"), BRIER)])
def test_the_linear_baseline_does_not_fit_noise_in_a_wide_table(y, measure):
    table = read_table(X.assign(y=y), "y")
    models = plain_baselines(table, measure)
    del models["gradient boosting"]
    linear, naive = evaluate(table, models, measure, 0, n_deals=1).errors()
    assert linear < 1.1 * naive


def test_a_chosen_model_is_not_called_the_best():
    result = given(NOISE, MAE, ours=0.5 * NOISE, rival=0.9 * NOISE, naive=0 * NOISE)
    assert verdict(result).startswith("The predictions are by rival.")
    said = verdict(replace(result, chosen="ours"))
    assert said.startswith("The predictions are by ours.")
    assert f"Rival gets {np.abs(0.1 * NOISE).mean():.4f}: clearly better." in said


def test_ours_predicts_unless_a_lead_is_clear():
    gains = 1.5 / 10 + np.resize([1.0, -1.0], 100)  # their mean is 1.5 standard errors
    result = given(NOISE, MAE, ours=NOISE + 5, rival=NOISE + 5 - gains, naive=NOISE + 50)
    assert result.recommended == "ours"
    assert "is 5.00. Rival gets 4.85: no clear difference." in verdict(result)


def test_rounding_is_no_lead_and_sets_no_digits():
    y = 1000 + 100 * NOISE
    result = given(y, RMSE, ours=y + 1e-12, rival=y + 1e-10, naive=np.full(100, 1000))
    assert not result.beats("ours", "rival")
    assert format(1234.5678, target_style(result)) == "1,234.57"


def test_five_groups_need_a_larger_lead_than_a_hundred_rows():
    """The groups' gains are 1 to 5 less 1.2: t is 2.5, short of the 2.87 that 4 degrees need."""
    groups = np.arange(100) // 20
    guesses = {"ours": NOISE + 10.2 - groups, "rival": NOISE + 10, "naive": NOISE + 50}
    assert given(NOISE, MAE, **guesses).beats("ours", "rival")
    assert not given(NOISE, MAE, groups, **guesses).beats("ours", "rival")
