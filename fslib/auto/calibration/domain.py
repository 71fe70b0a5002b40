"""Learning which spectra a calibration has seen."""

from dataclasses import replace
from math import ceil

import numpy as np
from scipy.linalg import eigh

from fslib.auto.calibration.equation import MARGIN, Domain
from fslib.core.arrays import Floats, Ints
from fslib.core.folds import make_splits

_MOST_ROWS = 500  # enough for 20 components and a 90th percentile
_QUANTILE = 0.9  # high, yet out of the reach of a few faulty spectra
_NEGLIGIBLE = 1e-12  # of the total variance


def fit_domain(Z: Floats, Y: Floats, groups: Ints, emphasis: Floats, n_components: int) -> Domain:
    """Principal components of the emphasised spectra, with limits of Hotelling's T² and of Q.

    The limits come from held-out rows, since a row lies too near components fitted to it.
    """
    order = np.lexsort(Y.T)[:: ceil(len(Z) / _MOST_ROWS)]  # they span the targets
    splits = make_splits(5, Z, None, groups if np.ptp(groups[order]) else None, order)
    count = min(n_components, max(min(len(train) for train, _ in splits) // 3, 1))
    held_out = [_pca(Z[train], emphasis, count).distances(Z[held]) for train, held in splits]
    domain = _pca(Z[np.sort(order)], emphasis, count)
    limits = MARGIN * np.quantile(np.vstack(held_out), _QUANTILE, axis=0)
    return replace(domain, limits=np.maximum(limits, domain.limits))


def _pca(Z: Floats, emphasis: Floats, count: int) -> Domain:
    """By the eigenvectors of X X', which is small. Its limits are the least that make sense."""
    X = (Z - Z.mean(axis=0)) * emphasis
    gram = X @ X.T
    values, vectors = eigh(gram, subset_by_index=[len(X) - count, len(X) - 1])
    rounding = _NEGLIGIBLE * np.trace(gram)
    values, vectors = values[values > rounding], vectors[:, values > rounding]
    # Nine decimals halve a saved calibration, and stay far below the least limit of Q.
    loadings = ((vectors / np.sqrt(values)).T @ X).round(9)
    least = np.array([1.0, rounding / len(X) or np.finfo(float).tiny])
    return Domain(Z.mean(axis=0), emphasis, loadings, values / max(len(X) - 1, 1), least)
