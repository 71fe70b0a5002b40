"""The ORELM study: its errors beside a separate implementation's, and rules that can fail."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

from fslib import ELM, ORELM, RegularizedELM, ReweightedELM, WeightedELM
from fslib.studies.orelm import claims, protocol

PAPER = {"n_hidden": 20, "standardize": False}


def machines(C):
    return {
        "ELM": ELM(**PAPER),
        "regularised": RegularizedELM(C=C, **PAPER),
        "weighted": WeightedELM(C=C, **PAPER),
        "reweighted": ReweightedELM(C=np.inf, **PAPER),
        "ORELM": ORELM(C=C, solver="alm", **PAPER),
    }


def sinc(rng, share, noise=0.2, **_):
    x, grid = rng.uniform(-10, 10, (600, 1)), np.linspace(-10, 10, 201)[:, None]
    shifts = (np.arange(600) < 600 * share) * np.resize([1, -1], 600)
    y = np.sinc(x[:, 0] / np.pi) + noise * rng.uniform(-1, 1, 600) + shifts
    return x, y, grid, np.sinc(grid[:, 0] / np.pi)


def test_noisy_sinc_agrees_with_a_separate_implementation():
    # Means over 50 other draws at 20% outliers of ±1, from plain NumPy versions of the methods.
    errors = protocol.repeat(machines(2.0**20), sinc, 20, 0, share=[0.2])
    np.testing.assert_allclose(errors.mean(), [0.0849, 0.0599, 0.0212, 0.0269, 0.0356], rtol=0.25)


def test_multiplications_follow_what_a_fit_does():
    X, y = sinc(np.random.default_rng(0), 0.2)[:2]
    counts = [
        protocol.multiplications(machines(9.0)[name], X, y) for name in ("ELM", "weighted", "ORELM")
    ]
    assert counts == [600 * 20 * 20, 2 * 600 * 20 * 20, 600 * 20 * (20 + 2 * 20)]


def verdicts(draws=9, **broken):
    """With some machines swapped for others. SinC serves as the one table too."""
    models = machines(2.0**30) | broken
    shares, X_y = [0.0, 0.2, 0.4], sinc(np.random.default_rng(0), 0.4, 0.0)[:2]
    errors = protocol.repeat(
        models, sinc, draws, 0, noise=[0.0, 0.05], outliers=["±1"], share=shares
    )
    real = errors.xs(0.05, level="noise").rename_axis(["table", "share", "draw"])
    fit, optimum = models["ORELM"].fit(*X_y), ORELM(C=2.0**30, **PAPER).fit(*X_y)
    misses = np.abs(X_y[1] - fit.predict(X_y[0]))
    solver = {"good rows on the fit": np.mean(misses[240:] < 0.01)}
    solver["excess"] = misses.sum() / optimum.objective_ - 1
    cost = {
        name: protocol.multiplications(model, *X_y)
        for name, model in models.items()
        if hasattr(model, "n_hidden")
    }
    solver, cost = (pd.DataFrame([row] * 9) for row in (solver, cost))
    top, clean = (real.xs(share, level="share") for share in (0.4, 0.0))
    judged = claims.of_the_source(errors, real, solver, cost)
    judged += claims.of_our_own(
        errors, top[["ORELM", "weighted"]], clean.assign(SVM=clean["weighted"])
    )
    return {claim.id: claim.verdict for claim in judged}


def test_the_sound_methods_pass():
    found = verdicts()
    names = "elm_approximates elm_unreliable l1_beats_l2 errors_are_sparse alm_accurate"
    assert {found[name] for name in names.split()} == {"reproduced"}


SOUND = machines(2.0**30)


@pytest.mark.parametrize(
    ("broken", "failing"),
    [
        ({"ELM": ELM(2, standardize=False)}, "elm_approximates elm_unreliable"),
        ({"regularised": RegularizedELM(C=1e-6, **PAPER)}, "penalty_matters elm_beats_svm_here"),
        ({"weighted": DummyRegressor()}, "weighting_helps reweighting_lacks_penalty"),
        (
            {
                "reweighted": SOUND["weighted"],
                "ORELM": ORELM(C=9, solver="alm", n_iter=99, **PAPER),
            },
            "orelm_cheap orelm_keeps_speed",
        ),
        (
            {"ORELM": RegularizedELM(C=1e-6, **PAPER)},
            "l1_beats_l2 errors_are_sparse alm_accurate orelm_beats_elm orelm_real_data "
            "orelm_beats_weighting orelm_free_when_clean orelm_beats_later_rivals",
        ),
    ],
)
def test_each_rule_fails_on_a_broken_method(broken, failing):
    found = verdicts(**broken)
    assert {name: found[name] for name in failing.split()} == dict.fromkeys(
        failing.split(), "not reproduced"
    )


def test_an_erratic_method_is_not_called_stable():
    assert verdicts(30, ORELM=ELM(**PAPER), ELM=SOUND["ORELM"])["orelm_stable"] == "not reproduced"


def test_findings_name_their_settings_and_follow_the_verdicts():
    errors = protocol.repeat({}, sinc, 1, 0, noise=[0.6, 0.0], share=[0.0, 0.025])
    main = (claims.UNRELIABLE, claims.ACCURATE, claims.REAL, claims.FAST, claims.CHEAP, claims.FREE)
    held, failed = (
        claims.findings([claim.judge("", holds) for claim in main], errors)
        for holds in (True, False)
    )
    assert "up to 2.5% outliers, and noise of 0.6" in held
    assert "main point holds" in held and "loses accuracy" not in held
    assert "main point" not in failed and "keeps" not in failed
    assert "loses accuracy" in failed and failed.endswith("Not borne out: 5 claims.")
