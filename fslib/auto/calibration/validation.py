"""Does a calibration keep its promise on new samples that have reference values?

The bias gets a t test, the error an F test, and the share of misses a beta-binomial test. Each
allows for the promise being only an estimate, from the calibration's own samples.
"""

import numpy as np
import pandas as pd
from scipy import stats

from fslib.auto.calibration.equation import Equation
from fslib.auto.calibration.pretreatment import without_scatter
from fslib.core.arrays import Floats
from fslib.core.checks import LEVEL
from fslib.core.repeats import same_sample
from fslib.core.wording import count

_CHANCE = 0.05 / 3  # for each of three tests, so that a sound calibration passes 19 times in 20
_LEAST_SAMPLES = 5  # fewer would let an error of twice the promise pass


def validate(rows: pd.DataFrame, X: Floats, equation: Equation) -> tuple[str, pd.DataFrame, bool]:
    """A verdict in words, the errors, and whether these predictions of X are as promised.

    Nothing was promised for a row that is ``outside``, and one that is ``learnt`` is no test. The
    verdict rests on the others, with replicates as one sample.
    """
    inside = ~rows[["outside", "learnt"]].any(axis=1).to_numpy()
    judged = "not flagged or learnt from" if rows["learnt"].any() else "not flagged"
    sets = {"all": rows} if inside.all() else {"all": rows, judged: rows[inside]}
    figures = {name: _figures(part) for name, part in sets.items() if len(part)}
    errors = pd.DataFrame.from_dict(figures, orient="index").rename_axis("samples")
    n = inside.sum()
    if n >= _LEAST_SAMPLES:
        n = same_sample(without_scatter(X[inside]), rows["measured"][inside]).max() + 1
    if equation.is_constant:
        holds, words = False, "It does not use the spectra."
    elif n < _LEAST_SAMPLES:
        holds, words = False, f"A verdict needs {_LEAST_SAMPLES} or more."
    else:
        holds, words = _tested(rows[inside], n, equation)
    verdict = f"{'Validated' if holds else 'Not validated'} on {count(n, 'distinct sample')}"
    return f"{verdict} with a reference value and no flag. {words}", errors, holds


def _figures(rows: pd.DataFrame) -> dict[str, float]:
    """The errors of rows that are ``measured`` and ``predicted``, with intervals for a number."""
    if "lower" not in rows:
        return {"count": len(rows), "error rate": (rows["predicted"] != rows["measured"]).mean()}
    misses = rows["predicted"] - rows["measured"]
    figures = {"RMSEP": (misses**2).mean() ** 0.5, "bias": misses.mean(), "SEP": misses.std()}
    covered = rows["measured"].between(rows["lower"], rows["upper"]).mean()
    return {"count": len(rows)} | figures | {"within interval": covered}


def _tested(rows: pd.DataFrame, n_samples: int, equation: Equation) -> tuple[bool, str]:
    found = _figures(rows)
    if "error rate" in found:
        wrong, promised = found["error rate"], 1 - rows["probability"].mean()
        holds = not _too_often(wrong, promised, n_samples, equation)
        return holds, (
            f"The class is wrong for {wrong:.1%}, {_clearly(not holds)} more than the "
            f"{promised:.1%} that the probabilities promised."
        )

    error, bias, covered = found["RMSEP"], found["bias"], found["within interval"]
    promised = equation.expected_error
    most = promised * np.sqrt(stats.f.isf(_CHANCE, n_samples, equation.freedom))
    # The intercept is a mean of the calibration's samples, so it has a standard error too.
    bias_error = np.sqrt(found["SEP"] ** 2 / n_samples + promised**2 / equation.n_samples)
    most_bias = stats.t.isf(_CHANCE / 2, n_samples - 1) * bias_error
    too_large, biased = error > most, abs(bias) > most_bias
    too_few = _too_often(1 - covered, 1 - LEVEL, n_samples, equation)
    return not (too_large or biased or too_few), (
        f"RMSEP is {error:.3g}, {_clearly(too_large)} worse than the expected {promised:.3g} (the "
        f"limit is {most:.3g}). The bias is {bias:+.3g}, {'beyond' if biased else 'within'} chance "
        f"(±{most_bias:.3g}). The {LEVEL:.0%} intervals hold {covered:.0%} of the values, "
        f"{'which is too few' if too_few else 'which is enough'}."
    )


def _clearly(fails: bool) -> str:
    return "clearly" if fails else "not clearly"


def _too_often(share: float, promised: float, n_samples: int, equation: Equation) -> bool:
    """A beta-binomial test of a share of misses, with Jeffreys' prior for the promised share."""
    missed, hit = equation.n_samples * np.array([promised, 1 - promised]) + 0.5
    misses = round(share * n_samples)
    return bool(stats.betabinom.sf(misses - 1, n_samples, missed, hit) < _CHANCE)
