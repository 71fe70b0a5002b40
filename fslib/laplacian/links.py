"""Which columns are linked to another column by more than chance.

A graph that was built from a column says nothing about that column: its neighbours were chosen to
agree on it. So columns are compared in pairs, by a chi-square statistic that sees straight lines,
curves and categories, and that no unit, skew or wild value can move.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.linalg import svdvals
from numpy.typing import NDArray
from scipy import stats

from fslib.core.arrays import Floats, Ints
from fslib.core.progress import progress
from fslib.core.seeds import Seed, draw_seed

SHUFFLES = 99  # so that unrelated columns show a link in one table of a hundred
_LEVELS = 8  # the commonest categories of a column; the others count as one
_BLOCK = 256  # columns
_PEAKED = 3.0  # the kurtosis of a normal variable


class Links(NamedTuple):
    """For each column: its closest partner, the evidence as a z score, and the link's strength.

    The strength, from 0 to 1, is the pair's largest squared canonical correlation.
    """

    partner: Ints
    z: Floats
    strength: Floats


class Pairs:
    """All pairs of a table's columns. X may have gaps; ``categories`` are columns of codes."""

    def __init__(self, X: Floats, categories: Collection[int] = ()) -> None:
        self.bases = [_basis(column, j in categories) for j, column in enumerate(X.T)]
        self._has_gaps = [np.isnan(column).any() for column in X.T]

    def links(self, *, count_copies: bool = True) -> Links:
        """Without ``count_copies``, a column that only restates another is not its partner."""
        partner, z = _closest(self.bases, count_copies)
        # Shared gaps, or a value that under four rows share, would make any link look perfect.
        values = [
            basis[:-1] if gaps and len(basis) > 1 else basis
            for basis, gaps in zip(self.bases, self._has_gaps, strict=True)
        ]
        if any(self._has_gaps):
            by_values, evidence = _closest(values, count_copies)
            partner = np.where(evidence > self.bonferroni_limit(), by_values, partner)
        values = [basis[((basis**2) ** 2).sum(axis=1) <= 0.25] for basis in values]
        products = (own @ values[j].T for own, j in zip(values, partner, strict=True))
        strength = np.array([svdvals(product).max(initial=0) ** 2 for product in products], float)
        return Links(partner, z, np.where(np.isfinite(z), strength.clip(max=1), 0.0))

    def shuffled_limit(self, random_state: Seed) -> float:
        """The largest z in any of ``SHUFFLES`` tables whose columns are each shuffled alone."""
        random, n = np.random.default_rng(draw_seed(random_state)), self.bases[0].shape[1]
        tables = (
            [basis.take(random.permutation(n), axis=1) for basis in self.bases]
            for _ in progress(range(SHUFFLES), "Shuffling")
        )
        return max(float(_closest(table, True)[1].max()) for table in tables)

    def bonferroni_limit(self) -> float:
        """A cautious stand-in for ``shuffled_limit``, which costs nothing: two tests to a pair."""
        p = len(self.bases)
        return float(stats.norm.isf(1 / (SHUFFLES + 1) / max(p * (p - 1), 1)))


def _basis(column: Floats, is_category: bool) -> NDArray[np.float32]:
    """Centred orthonormal rows: the rank and its square, or indicators; and one for the gaps."""
    gaps = np.isnan(column)
    _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    if is_category:
        terms = [codes == code for code in np.argsort(-counts, kind="stable")[:_LEVELS]]
    else:
        u = (2 * np.cumsum(counts) - counts)[codes] / max(np.sum(~gaps), 1) - 1
        terms = [u, u**2]
    rows = [~gaps / np.sqrt(max(np.sum(~gaps), 1))]
    for term in terms:
        rest = term * ~gaps - sum((row @ term) * row for row in rows)
        if (size := np.linalg.norm(rest)) > 1e-6:
            rows.append(rest / size)
    if 0 < gaps.mean() < 1:
        rows.append((gaps - gaps.mean()) / np.linalg.norm(gaps - gaps.mean()))
    return np.array(rows[1:] or [np.zeros(len(column))], dtype=np.float32)


def _closest(bases: list[NDArray[np.float32]], count_copies: bool) -> tuple[Ints, Floats]:
    """Each column's partner of largest z, and that z."""
    p, n = len(bases), bases[0].shape[1]
    sizes = np.array([len(basis) for basis in bases])
    spans = [slice(start, min(start + _BLOCK, p)) for start in range(0, p, _BLOCK)]
    blocks = [np.vstack(bases[span]) for span in spans]
    peaked = [n * np.einsum("ij,ij->i", block**2, block**2).max() > _PEAKED for block in blocks]
    partner, best = np.arange(p), np.full(p, -np.inf)
    for a, b in zip(*np.triu_indices(len(spans)), strict=True):
        down, across = sizes[spans[a]], sizes[spans[b]]
        tops, lefts = np.cumsum(down) - down, np.cumsum(across) - across
        squares = n * (blocks[a] @ blocks[b].T) ** 2
        is_copy = squares[np.ix_(tops, lefts)] > 0.9999 * n
        if peaked[a] or peaked[b]:
            # Two rare values that meet in one row would look like overwhelming evidence. Dividing
            # by the observed variance of the products counts that row as the one row that it is.
            squares /= np.maximum(n * (blocks[a] ** 2 @ blocks[b].T ** 2) / _PEAKED, 1)
        whole = np.add.reduceat(np.add.reduceat(squares, lefts, axis=1), tops)
        straight = squares[np.ix_(tops, lefts)]  # alone, so that the curves do not dilute it
        z = np.maximum(_normal_score(whole, np.outer(down, across)), _normal_score(straight, 1))
        z[is_copy & (not count_copies)] = -np.inf
        if a == b:
            np.fill_diagonal(z, -np.inf)
        for own, other, scores in ((spans[a], spans[b], z), (spans[b], spans[a], z.T)):
            closer = scores.max(axis=1) > best[own]
            partner[own][closer] = other.start + scores.argmax(axis=1)[closer]
            best[own][closer] = scores.max(axis=1)[closer]
    return partner, best


def _normal_score(chi_square: Floats, df: Ints | int) -> Floats:
    """Wilson and Hilferty's approximation, which makes pairs of any size comparable."""
    variance = 2 / (9 * df)
    return (np.cbrt(chi_square / df) - 1 + variance) / np.sqrt(variance)
