"""Joint terms that are worth a test: the best of a scan of products, and of NCA's columns."""

from collections.abc import Iterator
from functools import reduce
from itertools import combinations

import numpy as np

from fslib.auto.selection.bases import DEGREES, Bases, Term, products
from fslib.core.arrays import Floats, Ints
from fslib.core.ranking import best_first
from fslib.nca import weights_for_pairs

_SCAN_WORK, _TRIPLE_WORK = 4e9, 2.6e9  # multiplications in one scan
_SCORE_WORK = 100  # to square and compare a sum costs as much as this many rows
_SCAN_CELLS = 2**22  # products that are held at once
_BEST = 5  # of each scan
_NCA_ROWS, _NCA_VARIABLES = 1000, 500
_HEAVIEST = 8


def propose(
    bases: Bases, residuals: Floats, selected: set[int], groups: Ints, rng: np.random.Generator
) -> set[Term]:
    residuals = residuals / np.sqrt(np.square(residuals).sum(axis=0).mean())
    order = _likeliest_first(bases, residuals, selected)
    heaviest = order
    if len(order) > _HEAVIEST:
        heaviest = _heaviest_in_nca(bases, order[:_NCA_VARIABLES], residuals, groups, rng)
    n_lines, n_rows = residuals.shape
    affordable = int(np.cbrt(_TRIPLE_WORK / n_lines / (n_rows + _SCORE_WORK)))
    scans = [(order, 2, DEGREES[2]), (order[:affordable], 3, (1,))]
    for few in (heaviest, order[: min(len(selected), 2 * _HEAVIEST)]):
        scans += [(few, size, DEGREES[size]) for size in (2, 3, 4) if size <= len(few)]
    found = set()
    for among, size, degrees in scans:
        for degree in degrees:
            for best in _scan(
                bases.polynomials[:degree, among], residuals.astype(np.float32), size
            ):
                variables = tuple(sorted(among[best].tolist()))
                # The scan sees only a few contrasts of a category, and so misjudges the degree.
                tried = DEGREES[size] if bases.categorical[among[best]].any() else [degree]
                found |= {Term(variables, each) for each in tried}
    return found


def _likeliest_first(bases: Bases, residuals: Floats, selected: set[int]) -> Ints:
    """The selected variables, then those with which the residuals' spread changes most.

    A variable that scales another's effect does that. The order matters where a table is too
    wide to scan in full.
    """
    spread = np.square(residuals).sum(axis=0).astype(np.float32)
    merit = np.square(bases.polynomials[:2] @ spread).sum(axis=0)
    merit[list(selected)] = np.inf
    return best_first(merit)


def _scan(factors: np.ndarray, residuals: np.ndarray, size: int) -> list[list[int]]:
    """The sets of ``size`` variables whose products have most in common with the residuals."""
    found = [each for block in _best_of_blocks(factors, residuals, size) for each in block]
    return [variables for score, variables in sorted(found, reverse=True)[:_BEST] if score > 0]


def _best_of_blocks(
    factors: np.ndarray, residuals: np.ndarray, size: int
) -> Iterator[list[tuple[float, list[int]]]]:
    """Sets in lexical order, a matrix product at a time, until the work is spent."""
    degree, width, n_rows = factors.shape
    work = 0.0
    for stem in combinations(range(width - 2), size - 2):
        weighted = reduce(products, (factors[:, j] for j in stem), residuals)
        step = int(
            np.clip(_SCAN_CELLS / max(n_rows, degree * width) / len(weighted) / degree, 1, 64)
        )
        for start in range(stem[-1] + 1 if stem else 0, width - 1, step):
            block, later = factors[:, start : start + step], factors[:, start:]
            sums = (weighted[:, None, None] * block).reshape(-1, n_rows) @ later.transpose(0, 2, 1)
            sums = sums.reshape(-1, block.shape[1], later.shape[1])
            scores = np.triu(np.einsum("kab,kab->ab", sums, sums), 1)
            partners, best = scores.argmax(axis=1), scores.max(axis=1)
            yield [
                (best[a], [*stem, start + a, start + partners[a]]) for a in best.argsort()[-_BEST:]
            ]
            work += sums.size * (n_rows + _SCORE_WORK)
            if work > _SCAN_WORK:
                return


def _heaviest_in_nca(
    bases: Bases, among: Ints, residuals: Floats, groups: Ints, rng: np.random.Generator
) -> Ints:
    """The variables under which close rows have residuals of the same sign."""
    rows = rng.permutation(len(groups))[:_NCA_ROWS]
    ranks = bases.polynomials[0][np.ix_(among, rows)].astype(np.float64)
    losses = -residuals[:, rows].T @ residuals[:, rows]
    weights = weights_for_pairs(ranks, losses, groups[rows], bases.categorical[among])
    heaviest = best_first(weights)[:_HEAVIEST]
    return among[heaviest[weights[heaviest] > 0.02]]
