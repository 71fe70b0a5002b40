"""Which samples stand out, before any calibration is compared?"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from fslib.auto.calibration.estimators import Blend
from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.folds import cross_fit, in_row_order, make_splits
from fslib.core.scaling import gross_values

DOUBTFUL, GROSS = 4, 6  # times the others' error; normal errors pass the first once in 16,000

_FOLDS, _ROUNDS = 10, 3
_EXACT = 1e-3  # of the targets' spread: a smaller miss is never large, however small the others


def screen(full: Blend, X: Floats, y: Any, units: Ints, usable: Bools) -> pd.DataFrame:
    """Each row's target, and its miss, T² and Q while held out from the ``full`` spectrum's PLS.

    T² and Q are multiples of their limits, and the miss is one of the others' RMSE (0 for classes).
    One wrong sample spoils the predictions of the rest, and so hides another. Each round therefore
    learns without the doubtful samples of the round before. Only a few can be doubtful: a
    twentieth of the rows, or three.
    """
    most, misses = max(len(y) // 20, 3 if len(y) >= 30 else 1), np.zeros(len(y))
    doubtful = np.zeros_like(usable) if is_classifier(full) else gross_values(y, most)
    dealt = make_splits(_FOLDS, X, y, units, np.argsort(y, kind="stable"))
    for _ in range(_ROUNDS):
        sound = usable & ~doubtful
        best = clone(full).fit(X[sound], y[sound], groups=units[sound]).pretreatment_
        fixed = clone(full).set_params(preprocess=best.steps, window=best.window)
        splits = [(train[sound[train]], held) for train, held in dealt]
        models, guesses = cross_fit(fixed, X, y, units, splits)
        if is_classifier(full):
            break
        misses = np.abs(in_row_order(splits, guesses) - y) * usable
        worst = misses > np.sort(misses)[-most - 1]
        usual = max(_rms(misses[usable & ~worst]), _EXACT * y[sound].std())
        before, doubtful = doubtful, worst & (misses > DOUBTFUL * usual)
        misses /= max(_rms(misses[usable & ~doubtful]), usual)
        if (doubtful == before).all():
            break
    held_out = zip(models, splits, strict=True)
    T2, Q = in_row_order(splits, [fit.equation_.distances(X[at]) for fit, (_, at) in held_out]).T
    return pd.DataFrame({"measured": y, "miss": misses, "T2": T2, "Q": Q})


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
