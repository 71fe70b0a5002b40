"""Joint terms that are worth a test: the best of a scan of products, and of NCA's columns."""

from functools import reduce
from itertools import combinations

import numpy as np

from fslib.auto.selection.bases import SHARES, Bases, Term, products
from fslib.auto.selection.model import Groups
from fslib.core.arrays import Floats, Ints
from fslib.core.ranking import best_first
from fslib.nca import weights_for_pairs

_SCAN_WORK, _TRIPLE_WORK = 4e9, 2.6e9  # multiplications in one scan
_SCORE_WORK = 100  # to square and compare a sum costs as much as this many rows
_SCAN_CELLS = 2**22  # products that are held at once
_BEST, _BLOCK = 5, 64  # sets of each scan; variables in a block, of which half the pairs are wasted
_NCA_ROWS, _NCA_VARIABLES = 1000, 500
_HEAVIEST = 8


def propose(
    bases: Bases, residuals: Floats, selected: list[int], groups: Groups, rng: np.random.Generator
) -> set[Term]:
    """The best pairs and triples of all, and the best sets among NCA's and the selected columns."""
    residuals = (residuals / np.sqrt(residuals.var(axis=1).sum())).astype(np.float32)
    order = _likeliest_first(bases, residuals, selected)
    heaviest = _heaviest_in_nca(bases, order[:_NCA_VARIABLES], residuals, groups.codes, rng)
    affordable = int(np.cbrt(_TRIPLE_WORK / (residuals.size + len(residuals) * _SCORE_WORK)))
    scans = [(order, 2, degree) for degree in SHARES[2]] + [(order[:affordable], 3, 1)]
    for few in (heaviest, order[: min(len(selected), 2 * _HEAVIEST)]):
        scans += [(few, size, degree) for size in (2, 3, 4) for degree in SHARES[size]]
    found = set()
    for among, size, degree in scans:
        for best in _scan(bases.polynomials[:degree, among], residuals, size):
            # The scan sees only a few contrasts of a category, and so misjudges the degree.
            tried = SHARES[size] if bases.categorical[among[best]].any() else [degree]
            found |= {Term(tuple(sorted(among[best].tolist())), each) for each in tried}
    return found


def _likeliest_first(bases: Bases, residuals: Floats, selected: list[int]) -> Ints:
    """The selected variables, then those with which the residuals' spread changes most.

    A variable that scales another's effect does that. The order matters where a table is too
    wide to scan in full.
    """
    spread = np.square(residuals).sum(axis=0)
    merit = np.square(bases.polynomials[:2] @ spread).sum(axis=0)
    merit[selected] = np.inf
    return best_first(merit)


def _scan(factors: np.ndarray, residuals: np.ndarray, size: int) -> list[list[int]]:
    """The sets of ``size`` variables whose products have most in common with the residuals.

    A set is a stem and two later variables. One matrix product scores a block of such pairs, and
    the stems come in lexical order until the work is spent.
    """
    degree, width, n_rows = factors.shape
    cells_each = max(n_rows, degree * width) * len(residuals) * degree ** (size - 1)
    step, work, found = int(np.clip(_SCAN_CELLS / cells_each, 1, _BLOCK)), 0.0, []
    for stem in combinations(range(width - 2), size - 2):
        weighted = reduce(products, (factors[:, j] for j in stem), residuals)
        for start in range(stem[-1] + 1 if stem else 0, width - 1, step):
            if work > _SCAN_WORK:
                break
            block, later = factors[:, start : start + step], factors[:, start:]
            sums = (weighted[:, None, None] * block).reshape(-1, n_rows) @ later.mT
            sums = sums.reshape(-1, block.shape[1], later.shape[1])
            scores = np.triu(np.einsum("kab,kab->ab", sums, sums), 1)
            partners, best = scores.argmax(axis=1), scores.max(axis=1)
            for a in best.argsort()[-_BEST:]:
                found.append((best[a], [*stem, start + a, start + partners[a]]))
            work += sums.size * (n_rows + _SCORE_WORK)
    return [variables for score, variables in sorted(found, reverse=True)[:_BEST] if score > 0]


def _heaviest_in_nca(
    bases: Bases, among: Ints, residuals: Floats, groups: Ints, rng: np.random.Generator
) -> Ints:
    """The variables under which close rows have residuals of the same sign."""
    if len(among) <= _HEAVIEST:
        return among
    rows = rng.permutation(len(groups))[:_NCA_ROWS]
    ranks = bases.polynomials[0][np.ix_(among, rows)].astype(np.float64)
    losses = -residuals[:, rows].T.astype(np.float64) @ residuals[:, rows]
    weights = weights_for_pairs(ranks, losses, groups[rows], bases.categorical[among])
    heaviest = best_first(weights)[:_HEAVIEST]
    return among[heaviest[weights[heaviest] > 0.02]]
