"""Rows in time order: whether they are, and the search on their prewhitened values.

Two unrelated series that each drift slowly look related, since a hundred rows then hold only a few
independent facts. The cure is Cochrane and Orcutt's: take from the target what its last rows
predict, filter every term in the same way, and test what is left.
"""

import numpy as np

from fslib.auto.selection.bases import orthonormal
from fslib.auto.selection.model import ROUNDING
from fslib.auto.selection.search import Search
from fslib.core.arrays import Floats
from fslib.core.repeats import first_rows

_CLEAR_MEMORY = 0.35  # an autocorrelation; a parabola's misfit alone leaves less
# In deviance, for each unit root that terms claim to explain: Engle and Granger's 5% critical value
# of t squared, less the usual one.
_COINTEGRATION = 8.0
_NEAR_UNIT = 0.7  # short series understate a root of 1 by this much
_FEW_RUNS = 4  # of equal targets: so few changes leave prewhitening nothing to compare
_STRAY_STEPS = 0.1  # the share of y's steps that may go backwards in a file sorted within blocks


def in_time_order(search: Search) -> bool:
    """Whether the target and the selected columns both carry over from row to row.

    If either does not, the plain test is valid. Sorting by y makes the columns carry over too, but
    only through y. So they are judged by what a parabola in y leaves of them.
    """
    rows = first_rows(search.groups.codes)  # replicates that lie together are no time series
    y = search.target.vectors[:, rows]
    error = len(rows) ** -0.5  # of an autocorrelation
    own = _autocorrelation(y).mean()
    if not search.terms or search.model.is_exact or own < 2 * error:
        return False
    steps = np.diff(y)
    n_values, n_runs = np.unique(y, axis=1).shape[1], 1 + steps.any(axis=0).sum()
    if n_runs <= max(n_values, _FEW_RUNS) < len(rows) / 2:  # sorted by a class, or by a finer one
        return False
    looks_sorted = min(np.mean(steps > 0), np.mean(steps < 0)) < _STRAY_STEPS
    parabola = orthonormal(np.vstack([y**0, y, y**2]))
    columns = search.line[:, rows]
    memory = _autocorrelation(columns - columns @ parabola.T @ parabola)
    # A series that always grows looks sorted as well, so then it takes clear evidence. By
    # Bartlett's formula, the harm to the plain test goes with the product of the two memories.
    needed = max(2 * error, _CLEAR_MEMORY / own) if looks_sorted else error
    return bool(max(memory.mean(), memory[search.selected].mean()) > needed)


def _autocorrelation(vectors: Floats) -> Floats:
    """Of each vector, at a lag of one row: from the Durbin-Watson statistic."""
    return 1 - np.square(np.diff(vectors)).mean(axis=1) / (2 * vectors.var(axis=1) + ROUNDING)


def prewhitened_search(plain: Search, seed: int) -> Search:
    """The best of several searches, each with the memory that some of the plain terms leave.

    The memory of y itself would filter away a true trend. That of the last residuals is too short,
    since unrelated series have taken up a part of it. So the first 0, 1, 2, 4, ... terms are tried,
    and the search with the highest likelihood wins, after each term and lag has paid for itself.
    """
    y, n_rows = plain.target.vectors, len(plain.groups.codes)
    searches = {}
    for n_terms in [0, *(2**k for k in range(len(plain.terms).bit_length() + 1))]:
        span = orthonormal(np.vstack([y[:0], *map(plain.design, plain.terms[:n_terms])]), 1.0)
        lags = _autoregression(y - y @ span.T @ span)
        if not len(lags):
            searches[()] = plain
        elif tuple(lags) not in searches:
            search = Search(plain.bases, plain.target, plain.groups, plain.rate, lags)
            searches[tuple(lags)] = search.run(seed)

    longest = next(iter(searches.values()))
    n_roots = np.sum(np.abs(np.roots(np.r_[1, -longest.lags])) > _NEAR_UNIT)

    def criterion(search: Search) -> float:
        left = search.model.residuals[:, _most_lags(n_rows) :]
        levels = sum(search.log_level(term, set()) for term in search.terms)
        cost = len(search.lags) * np.log(n_rows) - 2 * levels
        if search is not longest:
            cost += _COINTEGRATION * n_roots**2
        return left.size * np.log(np.square(left).mean() + ROUNDING) + cost

    return min(searches.values(), key=criterion)


def _most_lags(n_rows: int) -> int:
    return min(int(np.cbrt(n_rows)), 12)  # Said and Dickey's rate, up to a year of months


def _autoregression(vectors: Floats) -> Floats:
    """The weights of the last rows in a least-squares forecast; as many as BIC asks for."""
    most = _most_lags(vectors.shape[1])
    windows = np.lib.stride_tricks.sliding_window_view(vectors, most + 1, axis=1)
    windows = (windows - windows.mean(axis=1, keepdims=True)).reshape(-1, most + 1)
    now, past = windows[:, -1], windows[:, -2::-1]

    def bic(weights: Floats) -> float:
        errors = now - past[:, : len(weights)] @ weights
        return len(now) * np.log(errors.var() + ROUNDING) + len(weights) * np.log(len(now))

    return min((np.linalg.lstsq(past[:, :order], now)[0] for order in range(most + 1)), key=bic)
