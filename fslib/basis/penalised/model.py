"""The penalised additive model, which chooses its own smoothness."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import comb, log
from typing import Any

import numpy as np
import pandas as pd

from fslib.basis.effects import MAX_LEVELS, Effect, Predictor
from fslib.basis.families import AnyFamily, Binomial
from fslib.basis.groups import design_effect, group_size, intraclass_correlation, moulton_factor
from fslib.basis.penalised.pirls import Solution, solve
from fslib.basis.penalised.screening import screen
from fslib.basis.penalised.terms import Basis, Smooth, make_smooth, on_two_scales
from fslib.core.arrays import Floats, Ints
from fslib.core.linalg import weighted_gram
from fslib.core.progress import progress

MAX_COLUMNS = 6_000
_FEW_INPUTS, _MOST_INPUTS = 10, 150  # never screened, and always
_ROWS_PER_INPUT = 5
_MOST_SHARED = 2_500  # rows or columns, whichever are fewer, for which the ridge model competes
_COARSE = 6  # B-splines, which are enough to screen an input or to choose its scale
_SAMPLE = 2_000  # rows that choose the inputs' scale, on a table with over twice as many
_ALL_ALIKE = 0.999  # the intraclass correlation of a target that each group shares
_NEARLY_INDEPENDENT = 1.1  # a design effect that changes a standard error by under 5%


def fit(
    table: Floats,
    names: Sequence[str],
    levels: dict[int, pd.Index],
    family: AnyFamily,
    groups: Ints,
) -> Predictor:
    """Curves of all inputs, unless they are so many that a penalty for each would fit the noise.

    Then two models compete by their evidence: curves of a few screened inputs, and straight lines
    of all under one penalty. ``groups`` numbers each row's group, from 0.
    """
    (n, p), alike, repeats = table.shape, np.zeros(table.shape[1]), 1.0
    if _are_dependent(groups):  # for a typical input, ``repeats`` rows count as one
        alike = np.array([intraclass_correlation(x, groups) for x in table.T])
        repeats = moulton_factor(alike.mean(), family.residuals(family.null_eta), groups)

    def terms_of(positions: Sequence[int], size: int) -> list[Smooth]:
        made = (make_smooth(names[j], j, table[:, j], levels.get(j), size) for j in positions)
        return [term for term in made if term]

    def curves_of(positions: Sequence[int]) -> Predictor:
        size = _spline_size(n, len(positions))
        pairs = [on_two_scales(term, size) for term in terms_of(positions, size)]
        return _on_likelier_scale(pairs, table, family, repeats)

    rows = n
    if isinstance(family, Binomial):  # the rarer class sets how much can be learnt
        rows = min(family.y.sum(), n - family.y.sum())
    few = p <= min(_MOST_INPUTS, max(_FEW_INPUTS, rows / repeats / _ROWS_PER_INPUT))
    if few or not (coarse := terms_of(range(p), _COARSE)):
        return _for_new_groups(curves_of(range(p)), table, family, groups)
    basis = Basis(coarse, table)
    kept = screen(basis, table, family, groups, alike)
    curves = curves_of(kept)
    if min(n, p) <= _MOST_SHARED:
        lines = _Lines(basis, table, family.prior)
        # On spectra the evidence has two peaks, and the better one has the lighter penalty.
        solution = solve(lines, family, repeats, start=1 if isinstance(family, Binomial) else 1e3)
        # The curves pay for the choice of their inputs, and each model for its penalties.
        if solution.evidence - 4 > curves.evidence - 2 * log(comb(p, len(kept))) - 2 * len(kept):
            return lines.predictor(solution, family.prior)
    return _for_new_groups(curves, table, family, groups)


def drop_each(
    terms: Sequence[Smooth], table: Floats, family: AnyFamily, groups: Ints
) -> list[tuple[float, float]]:
    """The deviance and the parameters of the fit of all terms, and then without each in turn."""
    if len(terms) > _MOST_INPUTS:
        raise ValueError(f"drop_one takes at most {_MOST_INPUTS} terms; there are {len(terms):,}.")
    subsets = [terms, *([term for term in terms if term is not out] for out in terms)]
    plain = (_curves(some, table, family) for some in progress(subsets, "Refitting"))
    fits = (_for_new_groups(fit, table, family, groups) for fit in plain)
    return [(fit.deviance, fit.size) for fit in fits]


def _spline_size(rows: int, inputs: int) -> int:
    """16 B-splines for each input; more if they cost little, and fewer among many inputs."""
    inputs = max(inputs, 1)
    return max(min(40, 120 // inputs, rows // 20), min(16, 1200 // inputs), 4)


def _are_dependent(groups: Ints) -> bool:
    """Whether there are several groups, and they are large enough to matter."""
    return int(groups.max()) > 0 and group_size(groups) > _NEARLY_INDEPENDENT


def _on_likelier_scale(
    pairs: list[tuple[Smooth, Smooth]], table: Floats, family: AnyFamily, repeats: float
) -> Predictor:
    """The fit with all skewed inputs as they are, or with their logarithms, as evidence says."""
    scales = [[plain for plain, _ in pairs]]
    if any(logged.log_scale for _, logged in pairs):
        scales.append([logged for _, logged in pairs])
        if len(table) > 2 * _SAMPLE:  # rows spread evenly over y, so that both classes are there
            rows = np.argsort(family.y)[np.linspace(0, len(table) - 1, _SAMPLE).astype(int)]
            sample = table[rows], type(family)(family.y[rows], family.prior[rows])
            trials = [_curves([t.coarse(_COARSE) for t in terms], *sample) for terms in scales]
            scales = [scales[np.argmax([trial.evidence for trial in trials])]]
    fits = (_curves(terms, table, family, repeats) for terms in scales)
    return max(fits, key=lambda fit: fit.evidence)


def _for_new_groups(plain: Predictor, table: Floats, family: AnyFamily, groups: Ints) -> Predictor:
    """Refit the terms in two ways that cannot learn the groups by heart, and keep the closer fit.

    The pooled model counts each group as one row. The mixed model has a random intercept for each,
    and so sees weaker effects within groups; but those need not hold between groups, as among
    replicates. It is judged by its curves alone.
    """
    if not _are_dependent(groups):
        return plain
    terms, size = [effect.term for effect in plain.effects], group_size(groups)
    if groups.max() >= MAX_LEVELS or size < 2:
        # So many groups, or such small ones, leave residuals that show how alike their rows are.
        residuals = family.residuals(plain.values(table))
        return _curves(terms, table, family, design_effect(residuals, groups))
    pooled = _curves(terms, table, family, size)
    if intraclass_correlation(family.y, groups) > _ALL_ALIKE:  # nothing to learn within groups
        return pooled
    wider = np.asfortranarray(np.column_stack([table, groups]))
    random = make_smooth("groups", table.shape[1], wider[:, -1], pd.RangeIndex(groups.max() + 1), 0)
    assert random is not None
    mixed = _curves([*terms, random], wider, family)
    mixed = replace(mixed, effects=mixed.effects[:-1])
    mixed = replace(mixed, deviance=family.deviances(mixed.values(table)).sum())
    return min(pooled, mixed, key=lambda fit: fit.deviance)


def _curves(
    terms: Sequence[Smooth], table: Floats, family: AnyFamily, repeats: float = 1.0
) -> Predictor:
    """The model with a penalty for each block, in which ``repeats`` rows count as one."""
    if not terms:
        deviance = family.deviances(np.full(len(table), family.null_eta)).sum()
        return Predictor(
            float(family.null_eta), [], deviance, -float(family.misfit(deviance)) / repeats
        )
    basis = Basis(terms, table)
    if len(basis.block) > MAX_COLUMNS:
        widest = max(terms, key=lambda term: term.mixing.shape[1])
        raise ValueError(
            f"The terms need {len(basis.block):,} coefficients; the limit is {MAX_COLUMNS:,}. "
            f"Drop or merge categories, first those of {widest.name!r}."
        )
    solution = solve(basis, family, repeats, select=True)
    parts = (
        (term, solution.coef[own], solution.covariance(own), solution.edf[own].sum())
        for term, own in zip(terms, basis.columns, strict=True)
    )
    return _predictor(basis, solution, family.prior, parts)


def _predictor(basis: Basis, solution: Solution, prior: Floats, parts: Iterable[Any]) -> Predictor:
    """``parts`` has each term, its coefficients, their covariance and its degrees of freedom."""
    effects, shares = [], prior / prior.sum()
    for mean, (term, coef, covariance, edf) in zip(basis.sums(shares), parts, strict=True):
        mixing = term.mixing - mean @ term.mixing
        # An unseen level, or a gap in a column that had none, gets the average effect.
        mixing[(mean == 0) & ~term.mixing.any(axis=1)] = 0.0
        edf += term.log_scale is not None  # as for a fractional polynomial, the scale counts
        effects.append(Effect(term, mean, mixing @ coef, mixing @ covariance @ mixing.T, edf))
    return Predictor(float(shares @ solution.eta), effects, solution.deviance, solution.evidence)


class _Lines:
    """Every term's first block (a line, levels or a gap) as one block, in at most n columns."""

    def __init__(self, basis: Basis, table: Floats, prior: Floats) -> None:
        self.basis, self.terms, shares = basis, [], prior / prior.sum()
        rows: list[Floats] = []
        for term in basis.terms:
            mixing, x = term.mixing[:, : term.widths[0]], table[:, term.position]
            own = np.array([term.values(x, column.copy()) for column in mixing.T])
            own -= (own @ shares)[:, None]
            scale = (own**2 @ shares).sum() ** 0.5  # every term gets the same prior variance
            self.terms.append(replace(term, mixing=mixing / scale, widths=term.widths[:1]))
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
