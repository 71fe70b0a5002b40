"""The penalised additive model, which chooses its own smoothness."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import comb, log

import numpy as np
import pandas as pd

from fslib.basis.effects import Effect, Predictor
from fslib.basis.families import AnyFamily, Binomial
from fslib.basis.penalised.pirls import Solution, solve
from fslib.basis.penalised.screening import screen
from fslib.basis.penalised.terms import Basis, Smooth, make_smooth
from fslib.core.arrays import Floats
from fslib.core.linalg import weighted_gram
from fslib.core.progress import progress

MAX_COLUMNS = 6_000
_FEW_INPUTS, _MOST_INPUTS = 10, 150  # never screened, and always
_ROWS_PER_INPUT = 5
_MOST_SCREENED = 600
_MOST_SHARED = 2_500  # rows or columns, whichever are fewer


def fit(
    table: Floats, names: Sequence[str], levels: dict[int, pd.Index], family: AnyFamily
) -> Predictor:
    """Curves of all inputs, unless they are so many that a penalty for each would fit the noise.

    Then two models compete by their evidence: curves of a few screened inputs, and straight lines
    of all under one penalty.
    """
    n, p = table.shape

    def basis_of(positions: Sequence[int], size: int = 0) -> Basis:
        size = size or _spline_size(n, len(positions))
        made = (make_smooth(names[j], j, table[:, j], levels.get(j), size) for j in positions)
        return Basis([term for term in made if term], table)

    rows = n
    if isinstance(family, Binomial):  # the rarer class sets how much can be learnt
        rows = min(family.y.sum(), n - family.y.sum())
    if p <= min(_MOST_INPUTS, max(_FEW_INPUTS, rows / _ROWS_PER_INPUT)):
        return _curves(basis_of(range(p)), family)[0]
    coarse = basis_of(range(p), 6)
    kept = screen(coarse, table, family, _MOST_SCREENED) if coarse.terms else []
    curves, evidence = _curves(basis_of(kept), family)
    if not coarse.terms or min(n, p) > _MOST_SHARED:
        return curves
    # The curves pay for the choice of their inputs, and each model for its penalties.
    evidence -= 2 * log(comb(p, len(kept))) + 2 * len(kept)
    lines = _Lines(coarse, table, family.prior)
    # On spectra the evidence has two peaks, and the better one has the lighter penalty.
    solution = solve(lines, family, start=1.0 if isinstance(family, Binomial) else 1e3)
    if solution.evidence(family) - 4 > evidence:
        return lines.predictor(solution, family.prior)
    return curves


def drop_each(
    terms: Sequence[Smooth], table: Floats, family: AnyFamily
) -> list[tuple[float, float]]:
    """The deviance and the parameters of the fit of all terms, and then without each in turn."""
    if len(terms) > _MOST_INPUTS:
        raise ValueError(f"drop_one takes at most {_MOST_INPUTS} terms; there are {len(terms):,}.")
    subsets = [terms, *([term for term in terms if term is not out] for out in terms)]
    fits = (_curves(Basis(some, table), family)[0] for some in progress(subsets, "Refitting"))
    return [(fit.deviance, fit.size) for fit in fits]


def _spline_size(rows: int, inputs: int) -> int:
    """16 B-splines for each input; more if they cost little, and fewer among many inputs."""
    inputs = max(inputs, 1)
    return max(min(40, 120 // inputs, rows // 20), min(16, 1200 // inputs), 4)


def _curves(basis: Basis, family: AnyFamily) -> tuple[Predictor, float]:
    """The model with a penalty for each block, and its evidence."""
    if not basis.terms:
        deviance = family.deviances(np.full(len(family.y), family.null_eta)).sum()
        return Predictor(family.null_eta, [], deviance), -float(family.misfit(deviance))
    if len(basis.block) > MAX_COLUMNS:
        widest = max(basis.terms, key=lambda term: term.mixing.shape[1])
        raise ValueError(
            f"The terms need {len(basis.block):,} coefficients; the limit is {MAX_COLUMNS:,}. "
            f"Drop or merge categories, first those of {widest.name!r}."
        )
    solution = solve(basis, family, basis.columns)
    parts = (
        (term, solution.coef[own], solution.covariance(own), solution.edf[own].sum())
        for term, own in zip(basis.terms, basis.columns, strict=True)
    )
    return _predictor(basis, solution, family.prior, parts), solution.evidence(family)


def _predictor(
    basis: Basis,
    solution: Solution,
    prior: Floats,
    parts: Iterable[tuple[Smooth, Floats, Floats, float]],
) -> Predictor:
    """From each term's coefficients, their covariance and its degrees of freedom."""
    effects, shares = [], prior / prior.sum()
    for mean, (term, coef, covariance, edf) in zip(basis.sums(shares), parts, strict=True):
        if not coef.any():
            effects.append(Effect(term, mean, 0 * mean, np.zeros((len(mean),) * 2), 0.0))
            continue
        mixing = term.mixing - mean @ term.mixing
        mixing[term.blank] = 0.0
        effects.append(Effect(term, mean, mixing @ coef, mixing @ covariance @ mixing.T, edf))
    return Predictor(shares @ solution.eta, effects, solution.deviance)


class _Lines:
    """Every term's first block (a line, levels or a gap) as one block, in at most n columns."""

    def __init__(self, basis: Basis, table: Floats, prior: Floats) -> None:
        self.basis, self.terms, rows, shares = basis, [], [], prior / prior.sum()
        for term in basis.terms:
            mixing, x = term.plainest(), table[:, term.position]
            own = np.array([term.values(x, column.copy()) for column in mixing.T])
            own -= (own @ shares)[:, None]
            scale = (own**2 @ shares).sum() ** 0.5  # every term gets the same prior variance
            self.terms.append(replace(term, mixing=mixing / scale))
            rows.extend(own / scale)
        self.rotation, lengths, directions = np.linalg.svd(rows, full_matrices=False)
        self.matrix, self.block = directions.T * lengths, np.zeros(len(lengths), np.intp)

    def times(self, coef: Floats) -> Floats:
        return self.matrix @ coef

    def products(self, values: Floats) -> Floats:
        return values @ self.matrix

    def gram(self, weights: Floats) -> tuple[Floats, Floats]:
        mean = weights @ self.matrix / weights.sum()
        return mean, weighted_gram(self.matrix - mean, weights)

    def predictor(self, solution: Solution, prior: Floats) -> Predictor:
        ridge = solution.ridge
        variance = ridge.noise * ridge.variances[0]  # of each coefficient, before the data
        learnt = self.rotation - self.rotation @ ridge.covariance(slice(None)) / variance
        ends = np.cumsum([term.widths[0] for term in self.terms])[:-1]
        pieces = zip(self.terms, np.split(self.rotation, ends), np.split(learnt, ends), strict=True)
        parts = (
            (term, own @ solution.coef, variance * (np.eye(len(own)) - a @ own.T), np.vdot(a, own))
            for term, own, a in pieces
        )
        return _predictor(self.basis, solution, prior, parts)
