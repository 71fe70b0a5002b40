"""The rules on bases, for a natural spline with bent ends, and for a shuffled target."""

import numpy as np

from fslib import AdditiveClassifier, BSplineBasis
from fslib.data import load
from fslib.studies.basis_expansion import claims, protocol
from fslib.workbook.catalog import find
from fslib.workbook.parameters import resolve


def judged():
    draws = resolve(find("basis_expansion"), {})["n_samples"]
    bent = BSplineBasis(knots=[0.26, 0.42, 0.58, 0.74], boundary_knots=(0, 1), intercept=True)
    edges = protocol.edge_variances(draws, 0, protocol.BOOK_BASES | {"natural spline": bent})
    X, y, _ = load("saheart")
    X, y = X[claims.BOOK_INPUTS], np.random.default_rng(0).permutation(y)
    model = AdditiveClassifier(df=4, selection="backward").fit(X, y)
    return [claims.edge_variance(edges), *claims.heart(model, X, y)]
