"""The ORELM study's rules, on machines that lack their key step."""

import numpy as np
import pandas as pd

from fslib import ELM, ORELM, RegularizedELM
from fslib.studies.orelm import claims, protocol
from fslib.workbook.catalog import find
from fslib.workbook.parameters import resolve

DEFAULT = resolve(find("orelm"), {})
RAW = {"n_hidden": 20, "standardize": False}
SOUND = ORELM(C=2.0**30, solver="alm", **RAW)
SQUARES = ORELM(C=2.0**30, solver="alm", n_iter=1, **RAW)  # its first step is least squares


def sinc(rng, share, data=""):
    x, grid = rng.uniform(-10, 10, (600, 1)), np.linspace(-10, 10, 101)[:, None]
    shifts = (np.arange(600) < 600 * share) * np.resize([1, -1], 600)
    y = np.sinc(x[:, 0] / np.pi) + shifts
    return x, y, grid, np.sinc(grid[:, 0] / np.pi)


def accuracy(**models):
    """SinC stands in for the tables too, with as many draws as they have splits."""
    cases = {"data": ["no noise"], "share": [0.0, 0.2, 0.4]}
    errors = protocol.repeat(models, sinc, DEFAULT["draws"], 0, **cases)
    real = errors.query(f"draw < {DEFAULT['splits']}")
    return claims.on_accuracy(errors, real.query("share > 0"), real.query("share == 0"))


def solver():
    rows = []
    for draw in range(DEFAULT["draws"]):
        X, y, *_ = sinc(np.random.default_rng(draw), 0.4)
        fit, least = SQUARES.fit(X, y), ORELM(C=2.0**30, **RAW).fit(X, y).objective_
        rows.append((0.4, np.mean(abs(fit.residuals_[240:]) < 0.01), fit.objective_ / least - 1))
    return claims.on_the_solver(pd.DataFrame(rows, columns=["share", "on the fit", "excess"]))


def judged():
    flat = RegularizedELM(C=1e-6, **RAW)  # a penalty that flattens the fit
    tiny, squares = ELM(3, standardize=False), RegularizedELM(C=2.0**30, **RAW)
    # ORELM without its loop, beside earlier machines that have it.
    backwards = dict.fromkeys(["ELM", "regularised", "weighted", "reweighted", "SVM"], SOUND)
    # Each machine that should win is flattened, and the plain one has too few nodes.
    rivals = {"ORELM": flat, "reweighted": squares, "SVM": squares}
    # No test depends on a clock: these are typical times, with the two machines' labels swapped.
    times = pd.DataFrame({"nodes": 50, "ORELM": np.linspace(9, 13, 9), "reweighted": 1.2})
    return [
        *accuracy(ORELM=SQUARES, **backwards),
        *accuracy(ELM=tiny, regularised=squares, weighted=flat, **rivals),
        *accuracy(ELM=squares, regularised=flat, weighted=flat, **rivals),
        *solver(),
        *claims.on_cost(times),
    ]
