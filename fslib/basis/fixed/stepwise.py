"""Backward and forward selection of whole terms by an information criterion, as R's ``step``."""

import warnings
from collections.abc import Sequence
from itertools import count
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.special import entr
from sklearn.exceptions import ConvergenceWarning

from fslib.basis.effects import Predictor
from fslib.basis.families import Gaussian
from fslib.basis.fixed.likelihood import ALIASED, Family, Fit, Likelihood, weighted_root
from fslib.basis.fixed.terms import CALLER, Design, Term
from fslib.basis.groups import intraclass_correlation, moulton_factor
from fslib.core.arrays import Floats, Ints
from fslib.core.progress import progress
from fslib.core.ranking import best_first

SHORTLIST = 10  # logistic refits in a forward step

Move: TypeAlias = tuple[int, Fit] | None  # a term that is added or dropped, and the fit after that


def select(
    design: Design, family: Family, selection: str | None, criterion: str, groups: Ints
) -> tuple[Predictor, dict[str, Any]]:
    """The fit without a penalty, and the estimator's attributes that describe it.

    A parameter costs 2, or log n. Among ``groups`` a useless one gains more than among independent
    rows, by its column's Moulton factor, and so it costs that much more.
    """
    (n, width), model = design.matrix.shape, Likelihood(design.matrix, family)
    costs = np.full(width, 2.0 if criterion == "aic" else np.log(n))
    if groups.max() < n - 1:
        alike = np.array([intraclass_correlation(column, groups) for column in design.matrix.T[1:]])
        costs[1:] *= moulton_factor(alike, family.residuals(family.null_eta), groups)
    terms = [] if selection == "forward" else list(range(len(design.terms)))
    best_move = _best_entry if selection == "forward" else _best_drop
    name, fit, rows = "none", model.fit(design.columns(terms)), []
    for _ in progress(count(), "Selecting terms"):
        rows.append((name, len(fit.columns), fit.deviance, _criterion(model, fit, costs)))
        if not (move := selection and best_move(design, model, terms, fit, costs)):
            break
        moved, fit = move
        name, terms = design.terms[moved].name, sorted(set(terms) ^ {moved})
    if fit.separated:
        warnings.warn(
            "The terms separate the classes in some or all rows, so the likelihood has no "
            "maximum. The fit stopped at finite values, but its probabilities there are "
            "overconfident. Leave out df and selection to get a penalised fit.",
            ConvergenceWarning,
            stacklevel=CALLER,
        )
    noise = fit.deviance / (n - len(fit.columns)) if isinstance(family, Gaussian) else 1.0
    coef, place = np.zeros(width), np.full(width, -1)
    coef[fit.columns], place[fit.columns] = fit.coef, np.arange(len(fit.columns))
    padded = np.pad(noise * fit.inverse, (0, 1))  # place -1, a column left out, is zero
    covariances = [padded[place[block, None], place[block]] for block in design.blocks]
    path = pd.DataFrame(rows, columns=["term", "parameters", "deviance", criterion])
    found = {"path_": path, "n_parameters_": len(fit.columns), "separated_": fit.separated}
    return design.predictor(coef, covariances, fit.deviance), found


def drop_each(terms: Sequence[Term], table: Floats, family: Family) -> list[tuple[float, float]]:
    """The deviance and the parameters of the fit of all terms, and then without each in turn."""
    design = Design(terms, table, family.prior)
    if design.matrix.shape[1] >= len(table):
        raise ValueError(f"{len(table)} rows are too few to fit these terms without a penalty.")
    model, every = Likelihood(design.matrix, family), range(len(terms))
    full = model.fit(design.columns(every))
    fits = [model.fit(design.columns([k for k in every if k != j]), full) for j in every]
    return [(fit.deviance, len(fit.columns)) for fit in [full, *fits]]


def _criterion(model: Likelihood, fit: Fit, costs: Floats) -> float:
    return float(model.family.misfit(fit.deviance) + costs[fit.columns].sum())


def _best_drop(
    design: Design, model: Likelihood, terms: list[int], fit: Fit, costs: Floats
) -> Move:
    """The term whose loss lowers the criterion most, if any does.

    Terms are refitted in the order of a lower bound on their criterion, and only while that bound
    beats the best so far. The choices are those of refitting every term.
    """
    move, lowest = None, _criterion(model, fit, costs)
    bounds, rises = _drop_bounds(design, model, terms, fit, costs)
    for index in np.lexsort((-np.arange(len(terms)), rises, bounds)):
        if bounds[index] >= lowest:
            break
        trial = model.fit(design.columns(terms[:index] + terms[index + 1 :]), near=fit)
        redundant = len(trial.columns) >= len(fit.columns)
        if (value := -np.inf if redundant else _criterion(model, trial, costs)) < lowest:
            move, lowest = (terms[index], trial), value
    return move


def _best_entry(
    design: Design, model: Likelihood, terms: list[int], fit: Fit, costs: Floats
) -> Move:
    """The term whose entry lowers the criterion most, if any does.

    The score test ranks the candidates. It is exact for least squares; a logistic model refits
    the best ``SHORTLIST``.
    """
    n, width = design.matrix.shape
    # As a model nears interpolation its criterion falls without limit.
    most_columns = n - 1 if width < n else n // 2
    shortlist = 1 if isinstance(model.family, Gaussian) else SHORTLIST
    move, lowest = None, _criterion(model, fit, costs)
    gains, ranks = _score_tests(design, model, fit)
    prices = ranks * [costs[block].mean() for block in design.blocks]
    allowed = (ranks > 0) & (len(fit.columns) + ranks <= most_columns)
    allowed[terms] = False
    order = best_first(-model.family.misfit(fit.deviance - gains) - prices)
    for term in order[allowed[order]][:shortlist].tolist():
        trial = model.fit(design.columns(sorted([*terms, term])), near=fit)
        if (value := _criterion(model, trial, costs)) < lowest - 1e-7:
            move, lowest = (term, trial), value
    return move


def _drop_bounds(
    design: Design, model: Likelihood, terms: list[int], fit: Fit, costs: Floats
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
    prices = costs[fit.columns].sum() - np.array([costs[block].sum() for block in blocks])
    return family.misfit(deviances) + prices, rises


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
