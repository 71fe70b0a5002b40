"""Backward and forward selection of whole terms by an information criterion, as R's ``step``."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import entr

from fslib.basis.families import Gaussian
from fslib.basis.fixed.likelihood import ALIASED, Fit, Likelihood, weighted_root
from fslib.basis.fixed.terms import Design
from fslib.core.arrays import Floats
from fslib.core.progress import progress
from fslib.core.ranking import best_first

SHORTLIST = 10  # logistic refits in a forward step


class Step(NamedTuple):
    """The model after the term ``moved`` was added or dropped; None marks the start."""

    moved: int | None
    terms: list[int]
    fit: Fit


def backward(design: Design, model: Likelihood, penalty: float) -> Iterator[Step]:
    """From all terms, drop the one that lowers the criterion most, until none does.

    Terms are refitted in the order of a lower bound on their criterion, and only while that bound
    beats the best so far. The choices are those of refitting every term.
    """
    terms = list(range(len(design.blocks)))
    step = Step(None, terms, model.fit(design.columns(terms)))
    for _ in progress(count(), "Dropping terms"):
        yield step
        _, terms, fit = step
        lowest = model.criterion(fit, penalty)
        bounds, rises = _drop_bounds(design, model, terms, fit, penalty)
        for index in np.lexsort((-np.arange(len(terms)), rises, bounds)):
            if bounds[index] >= lowest:
                break
            rest = terms[:index] + terms[index + 1 :]
            trial = model.fit(design.columns(rest), near=fit)
            redundant = len(trial.columns) >= len(fit.columns)
            value = -np.inf if redundant else model.criterion(trial, penalty)
            if value < lowest:
                step, lowest = Step(terms[index], rest, trial), value
        if step.fit is fit:
            return


def forward(design: Design, model: Likelihood, penalty: float) -> Iterator[Step]:
    """From the intercept, add the term that lowers the criterion most, until none does.

    The score test ranks the candidates. It is exact for least squares; a logistic model refits
    the best ``SHORTLIST``.
    """
    n, width = design.matrix.shape
    # As a model nears interpolation its criterion falls without limit.
    most_columns = n - 1 if width < n else n // 2
    shortlist = 1 if isinstance(model.family, Gaussian) else SHORTLIST
    step = Step(None, [], model.fit(design.columns([])))
    for _ in progress(count(), "Adding terms"):
        yield step
        _, terms, fit = step
        lowest = model.criterion(fit, penalty)
        gains, ranks = _score_tests(design, model, fit)
        estimates = model.family.misfit(fit.deviance - gains) + penalty * ranks
        allowed = (ranks > 0) & (len(fit.columns) + ranks <= most_columns)
        allowed[terms] = False
        order = best_first(-estimates)
        for term in order[allowed[order]][:shortlist].tolist():
            more = sorted([*terms, term])
            trial = model.fit(design.columns(more), near=fit)
            if (value := model.criterion(trial, penalty)) < lowest - 1e-7:
                step, lowest = Step(term, more, trial), value
        if step.fit is fit:
            return


def _drop_bounds(
    design: Design, model: Likelihood, terms: list[int], fit: Fit, penalty: float
) -> tuple[Floats, Floats]:
    """For each term, a lower bound on the criterion without it, and its Wald statistic."""
    family, blocks = model.family, [design.blocks[term] for term in terms]
    rises = np.zeros(len(terms))
    if len(fit.columns) < len(design.columns(terms)):  # terms stand in for each other: no bound
        return rises - np.inf, rises
    moves = np.zeros((len(terms), design.matrix.shape[1]))  # Newton's first step without the term
    for index, block in enumerate(blocks):
        own = slice(*fit.columns.searchsorted([block[0], block[-1] + 1]))
        multiplier = np.linalg.lstsq(fit.inverse[own, own], fit.coef[own])[0]
        rises[index] = multiplier @ fit.coef[own]
        moves[index, fit.columns] = -multiplier @ fit.inverse[own]
    if isinstance(family, Gaussian):
        deviances = fit.deviance + rises
    else:
        # Duality: twice the entropy of any probabilities that solve the smaller model's score
        # equations is at most its deviance. The present fit solves them, so does the linearised
        # Newton step, and so does every point between: go as far as [0, 1] allows.
        wrong = np.abs(family.residuals(fit.eta)) / family.prior
        changes = moves @ design.matrix.T * -family.sign
        reach = np.maximum(changes * wrong, changes * (wrong - 1)).max(axis=1, initial=1.0)
        wrong = np.clip(wrong + wrong * (1 - wrong) * changes / reach[:, None], 0.0, 1.0)
        deviances = 2 * (entr(wrong) + entr(1 - wrong)) @ family.prior
        deviances = np.where(family.misfit(fit.deviance), deviances, 0.0)
    sizes = len(fit.columns) - np.array([len(block) for block in blocks])
    return family.misfit(deviances) + penalty * sizes, rises


def _score_tests(design: Design, model: Likelihood, fit: Fit) -> tuple[Floats, Floats]:
    """For each term, the fall in deviance that a Newton step promises, and the rank it adds."""
    H, weights = design.matrix, model.family.weights(fit.eta)
    present = H[:, fit.columns]
    root = fit.root if isinstance(model.family, Gaussian) else weighted_root(present, weights)
    weighted = H if (weights == 1).all() else H * weights[:, None]
    shared = solve_triangular(root, present.T @ weighted, trans="T", check_finite=False)
    score = model.family.residuals(fit.eta) @ H
    widths = np.array([len(block) for block in design.blocks])
    gains, ranks = np.zeros((2, len(widths)))
    for width in np.unique(widths):  # terms of one width are solved together
        alike = np.flatnonzero(widths == width)
        columns = np.array([design.blocks[term] for term in alike])
        own = np.array([H[:, a : a + width].T @ weighted[:, a : a + width] for a in columns[:, 0]])
        overlap = shared.T[columns]
        values, vectors = np.linalg.eigh(own - overlap @ overlap.mT)
        new = values > ALIASED * weights.sum()
        along = np.einsum("tij,ti->tj", vectors, score[columns])
        gains[alike] = (along**2 / np.where(new, values, np.inf)).sum(axis=1)
        ranks[alike] = new.sum(axis=1)
    return gains, ranks
