"""Additive models with a fixed number of basis functions for each input, and their selection."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from fslib.basis.effects import Effect, Predictor
from fslib.basis.families import Gaussian
from fslib.basis.fixed import paths, stepwise
from fslib.basis.fixed.likelihood import Family, Likelihood
from fslib.basis.fixed.terms import Design, Term, make_terms
from fslib.core.arrays import Floats
from fslib.core.folds import Splits

PATHS = ("stagewise", "lasso", "group_lasso")
_CALLER = 4  # the stack level of the user's call of fit


def affordable_terms(
    table: Floats, names: Sequence[str], levels: dict[int, pd.Index], wanted: int
) -> list[Term]:
    """Terms whose full model does not interpolate, with fewer than ``wanted`` df if need be."""
    n = len(table)
    for df in range(wanted, 0, -1):
        terms = make_terms(table, names, levels, df)
        size = 1 + sum(len(term.labels) for term in terms)
        if size < (n if df in (1, wanted) else n / 2):
            if df < wanted:
                message = f"{n} rows are too few for df={wanted} in every term; using df={df}."
                warnings.warn(message, stacklevel=_CALLER)
            return terms
        if len(terms) + 1 >= n:
            break
    raise ValueError(
        f"{n} rows are too few to fit all {len(terms)} terms, even as straight lines. "
        'Leave out df and selection, or use selection="group_lasso", "lasso" or "forward".'
    )


def fit_stepwise(
    design: Design, family: Family, selection: str | None, criterion: str
) -> tuple[Predictor, dict[str, Any]]:
    """The fit without a penalty, and the estimator's attributes that describe it."""
    n, width = design.matrix.shape
    model = Likelihood(design.matrix, family)
    penalty = 2.0 if criterion == "aic" else np.log(n)
    search = stepwise.forward if selection == "forward" else stepwise.backward
    rows = []
    for moved, _, fit in search(design, model, penalty):
        name = "none" if moved is None else design.terms[moved].name
        rows.append((name, len(fit.columns), fit.deviance, model.criterion(fit, penalty)))
        if selection is None:
            break
    if fit.separated:
        warnings.warn(
            "The terms separate the classes in some or all rows, so the likelihood has no "
            "maximum. The fit stopped at finite values, but its probabilities there are "
            "overconfident. Leave out df and selection to get a penalised fit.",
            ConvergenceWarning,
            stacklevel=_CALLER,
        )
    noise = fit.deviance / (n - len(fit.columns)) if isinstance(family, Gaussian) else 1.0
    coef, place = np.zeros(width), np.full(width, -1)
    coef[fit.columns], place[fit.columns] = fit.coef, np.arange(len(fit.columns))
    padded = np.pad(noise * fit.inverse, (0, 1))  # place -1, a column left out, is zero
    covariances = [padded[place[block, None], place[block]] for block in design.blocks]
    path = pd.DataFrame(rows, columns=["term", "parameters", "deviance", criterion])
    found = {"path_": path, "n_parameters_": len(fit.columns), "separated_": fit.separated}
    return _predictor(design, family, coef, covariances), found


def fit_path(
    design: Design,
    family: Family,
    selection: str,
    alphas: ArrayLike | None,
    folds: Callable[[], Splits],
) -> tuple[Predictor, dict[str, Any]]:
    """The best fit on a path, and the estimator's attributes that describe it."""
    H, by_steps = design.matrix, selection == "stagewise"
    path, grid = paths.make_path(selection, design, family)
    if given := alphas is not None and not by_steps:
        grid = np.unique(np.asarray(alphas, dtype=np.float64))[::-1]
        if not (grid.size and np.all(np.isfinite(grid) & (grid > 0))):
            raise ValueError(f"alphas must be finite and above 0; got {alphas!r}.")
    scores = np.array([np.nan])
    if len(grid) > 1:
        scores = paths.cross_validate(path, grid, H, family, folds(), stop=not given)
    grid, best = grid[: len(scores)], np.argmin(scores)
    coefs = np.array(list(path(grid, np.full(len(H), 1 / family.prior.sum()))))

    sizes = 1 + np.count_nonzero(coefs[:, 1:], axis=1)
    deviance = family.deviances(coefs @ H.T).sum(axis=1)
    summary = {"parameters": sizes, "deviance": deviance, "cv_deviance": scores}
    raw = [coefs[:, b] @ s.T for b, s in zip(design.blocks, design.scalings, strict=True)]
    found = {
        "path_": pd.DataFrame(summary, pd.Index(grid, name="steps" if by_steps else "alpha")),
        "coef_path_": np.hstack([coefs[:, :0], *raw]),
        "alpha_": np.nan if by_steps else float(grid[best]),
        "n_parameters_": int(sizes[best]),
    }
    unknown = [np.full((len(block),) * 2, np.nan) for block in design.blocks]
    return _predictor(design, family, coefs[best], unknown), found


def drop_each(terms: Sequence[Term], table: Floats, family: Family) -> list[tuple[float, float]]:
    """The deviance and the parameters of the fit of all terms, and then without each in turn."""
    design = Design(terms, table, family.prior)
    if design.matrix.shape[1] >= len(table):
        raise ValueError(f"{len(table)} rows are too few to fit these terms without a penalty.")
    model, every = Likelihood(design.matrix, family), range(len(terms))
    full = model.fit(design.columns(every))
    fits = [model.fit(design.columns([k for k in every if k != j]), full) for j in every]
    return [(fit.deviance, len(fit.columns)) for fit in [full, *fits]]


def _predictor(
    design: Design, family: Family, coef: Floats, covariances: list[Floats]
) -> Predictor:
    parts = zip(
        design.terms, design.blocks, design.means, design.scalings, covariances, strict=True
    )
    effects = [
        Effect(term, mean, s @ coef[block], s @ covariance @ s.T, sum(coef[block] != 0))
        for term, block, mean, s, covariance in parts
    ]
    return Predictor(coef[0], effects, family.deviances(design.matrix @ coef).sum())
