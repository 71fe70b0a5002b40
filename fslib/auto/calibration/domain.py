"""Learning which spectra a calibration has seen."""

from math import ceil

import numpy as np
from scipy.linalg import eigh

from fslib.auto.calibration.equation import MARGIN, Domain
from fslib.core.arrays import Floats, Ints
from fslib.core.folds import make_splits, within

_MOST_ROWS = 500  # enough for 20 components and a 90th percentile
_QUANTILE = 0.9  # high, yet out of the reach of a few faulty spectra
_NEGLIGIBLE = 1e-12  # of the total variance


def fit_domain(Z: Floats, Y: Floats, groups: Ints, emphasis: Floats, n_components: int) -> Domain:
    """Principal components of the emphasised spectra, with limits of Hotelling's T² and of Q.

    The limits come from held-out rows, since a row lies too near components fitted to it. Every
    fold's components come from the one matrix X X', centred on that fold's training rows.
    """
    order = np.lexsort(Y.T)[:: ceil(len(Z) / _MOST_ROWS)]  # they span the targets
    rows = np.sort(order)
    dealt = make_splits(5, Z, None, groups if np.ptp(groups[rows]) else None, order)
    splits = within(rows, dealt)
    mean = Z[rows].mean(axis=0)
    X = (Z[rows] - mean) * emphasis
    gram = X @ X.T
    n_components = min(n_components, max(min(len(train) for train, _ in splits) // 3, 1))
    held_out = []
    for train, held in splits:
        centred = gram - gram[train].mean(axis=0)
        centred -= centred[:, train].mean(axis=1, keepdims=True)
        duals, variances = _components(centred[np.ix_(train, train)], n_components)
        squares = (centred[np.ix_(held, train)] @ duals) ** 2
        held_out.append(np.c_[squares @ (1 / variances), centred[held, held] - squares.sum(axis=1)])
    duals, variances = _components(gram, n_components)
    least = [1.0, _NEGLIGIBLE * np.trace(gram) / len(X) or np.finfo(float).tiny]
    limits = np.maximum(MARGIN * np.quantile(np.vstack(held_out), _QUANTILE, axis=0), least)
    # Nine decimals halve a saved calibration, and stay far below the least limit of Q.
    return Domain(mean, emphasis, (duals.T @ X).round(9), variances, limits)


def _components(gram: Floats, count: int) -> tuple[Floats, Floats]:
    """From X X' of centred rows: what X' turns into the loadings, and the scores' variances."""
    values, vectors = eigh(gram, subset_by_index=[len(gram) - count, len(gram) - 1])
    real = values > max(_NEGLIGIBLE * np.trace(gram), 0)
    return vectors[:, real] / np.sqrt(values[real]), values[real] / max(len(gram) - 1, 1)
