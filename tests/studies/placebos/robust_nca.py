"""NCA with its losses mixed up, and with a penalty that ignores lambda."""

import warnings
from unittest.mock import patch

import numpy as np

from fslib.studies.robust_nca import claims, protocol

MIXED_UP = {
    "squared": {"loss": "bounded", "solver": "lbfgs"},
    "epsilon-insensitive": {"loss": "bounded", "solver": "lbfgs"},
    "bounded": {"loss": "squared", "solver": "lbfgs"},
}


def judged():
    sample = protocol.source_sample()
    with warnings.catch_warnings(action="ignore"):
        # The penalties stay where the bounded loss works, so that it is the loss that differs.
        points = dict.fromkeys(MIXED_UP, protocol.PRINTED_POINT["bounded"])
        with patch.dict(protocol._SETTINGS, MIXED_UP), patch.dict(protocol.PRINTED_POINT, points):
            fits = protocol.printed_fits(sample, seed=0)
        with patch.object(protocol, "grid", lambda y: np.full(50, 0.02)):
            wrong = protocol.wrong_features(sample)
    return claims.of_the_source(fits, wrong)
