"""Coefficient paths (Lasso, group Lasso, forward stagewise) and their cross-validation.

A path yields one coefficient vector for each point of a grid. ``share`` gives each row's share
of the loss: one over the total weight, or 0 for a held-out row, so that all folds use one
design matrix.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import lapack
from scipy.optimize import nnls

from fslib.basis.effects import Predictor
from fslib.basis.families import Gaussian
from fslib.basis.fixed.likelihood import Family
from fslib.basis.fixed.terms import Design
from fslib.core.arrays import Floats, Ints
from fslib.core.folds import Splits
from fslib.core.jit import kernel
from fslib.core.linalg import weighted_gram
from fslib.core.progress import progress
from fslib.core.ranking import best_first

Path = Callable[[Floats, Floats], Iterator[Floats]]

PATHS = ("stagewise", "lasso", "group_lasso")
STAGEWISE_STEP = 0.02  # in standard deviations of y, or in log-odds
_GRID_POINTS = 41
_PATIENCE = 5  # grid points past the best score before cross-validation may stop
_MOST_ENTERING = 20
_MOST_COLUMNS = 1_000  # for which it pays to multiply all columns by each other
_MAX_STEPS = 100


def fit_path(
    design: Design, family: Family, selection: str, alphas: Any, folds: Callable[[], Splits]
) -> tuple[Predictor, dict[str, Any]]:
    """The best fit on a path, and the estimator's attributes that describe it."""
    H, by_steps = design.matrix, selection == "stagewise"
    path, grid = _make_path(selection, design, family)
    if given := alphas is not None and not by_steps:
        grid = np.unique(np.asarray(alphas, dtype=np.float64))[::-1]
        if not (grid.size and np.all(np.isfinite(grid) & (grid > 0))):
            raise ValueError(f"alphas must be finite and above 0; got {alphas!r}.")
    scores = np.array([np.nan])
    if len(grid) > 1:
        scores = _cross_validate(path, grid, H, family, folds(), stop=not given)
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
    return design.predictor(coefs[best], unknown, deviance[best]), found


def _make_path(selection: str, design: Design, family: Family) -> tuple[Path, Floats]:
    """The path, as a function of the grid and the rows' shares, and its default grid."""
    H = design.matrix
    if selection == "stagewise":
        steps = np.unique(np.geomspace(10, 4010, _GRID_POINTS).astype(int)) - 10
        return partial(_stagewise, H, family), steps
    grouped = selection == "group_lasso"
    widths = np.array([len(b) for b in design.blocks] if grouped else [1] * (H.shape[1] - 1), int)
    score = family.residuals(np.full(len(H), family.null_eta)) @ H[:, 1:] / family.prior.sum()
    largest = np.max(_norms(score, widths) / np.sqrt(widths), initial=1e-9 * float(family.unit))
    grid = largest * np.geomspace(1, 1e-4, _GRID_POINTS)
    if not grouped and isinstance(family, Gaussian) and H.shape[1] <= min(len(H), _MOST_COLUMNS):
        return partial(_tall_lasso, H, family, weighted_gram(H, family.prior)), grid
    return partial(_penalised, H, family, widths), grid


def _cross_validate(
    path: Path, grid: Floats, H: Floats, family: Family, folds: Splits, stop: bool
) -> Floats:
    """The mean held-out deviance along the grid; if ``stop``, only until it has passed its best."""
    counts = [np.bincount(train, minlength=len(H)) for train, _ in folds]
    runs = [path(grid, count / (count @ family.prior)) for count in counts]
    held_weight = sum(family.prior[test].sum() for _, test in folds)
    scores: list[float] = []
    for coefs in progress(zip(*runs, strict=True), "Cross-validating", len(grid)):
        etas = np.array(coefs) @ H.T
        held_out = [family.deviances(eta)[test] for eta, (_, test) in zip(etas, folds, strict=True)]
        scores.append(np.concatenate(held_out).sum() / held_weight)
        # Spectra give long plateaus, so a rise counts only if it is worth ten rows' deviance.
        worse = scores[-1] > min(scores) * (1 + 10 / len(H))
        if stop and worse and len(scores) - np.argmin(scores) > _PATIENCE:
            break
    return np.array(scores)


def _stagewise(H: Floats, family: Family, grid: Floats, share: Floats) -> Iterator[Floats]:
    """Move the coefficient of the column most correlated with the residuals by a small step."""
    coef, eta = np.zeros(H.shape[1]), np.full(len(H), family.null_eta)
    coef[0] = family.null_eta
    curvature = family.max_weight * np.einsum("ij,ij,i->j", H, H, share * family.prior)
    limit = STAGEWISE_STEP * family.unit
    for steps in np.diff(grid, prepend=0):
        for _ in range(steps):
            score = (share * family.residuals(eta)) @ H
            best = np.abs(score).argmax()
            # Near the optimum a full step would overshoot.
            move = min(max(score[best] / curvature[best], -limit), limit)
            coef[best] += move
            eta += move * H[:, best]
        yield coef.copy()


def _penalised(
    H: Floats, family: Family, widths: Ints, grid: Floats, share: Floats
) -> Iterator[Floats]:
    """Minimise half the mean deviance plus alpha sum sqrt(width) |b| by proximal Newton steps.

    The Lasso has groups of width 1. Each step solves a quadratic model on a working set: the
    groups in use, and those that most want to be.
    """
    coef, eta = np.zeros(H.shape[1]), np.full(len(H), family.null_eta)
    coef[0] = family.null_eta
    score = (share * family.residuals(eta)) @ H
    tolerance = _tolerance(share)
    working = np.zeros(len(widths), dtype=bool)
    for alpha in grid:
        costs = alpha * np.sqrt(widths)
        previous = np.inf if working.any() else 0.0
        for _ in range(_MAX_STEPS):
            lengths = _norms(coef[1:], widths)
            subgradient = np.repeat(costs / np.where(lengths, lengths, np.inf), widths) * coef[1:]
            excess = _norms(score[1:] - subgradient, widths) / costs - (lengths == 0)
            error = np.max(excess, initial=abs(score[0]) / alpha)
            if error < tolerance:
                break
            # The curvature is costly and changes slowly: keep it while the steps do well.
            if error > previous / 2 or np.any(excess[~working] >= tolerance):
                working = lengths > 0
                entering = best_first(np.where(working, -np.inf, excess))[:_MOST_ENTERING]
                working[entering[excess[entering] > -0.2]] = True
                columns = np.flatnonzero(np.append(True, np.repeat(working, widths)))
                part = H[:, columns]
                weights = share * family.weights(eta)
                total, centre, curvature = _curvature(weighted_gram(part, weights))
            previous, old = error, coef[columns[1:]]
            slope = score[columns[1:]] - centre * score[0]
            move = _group_step(curvature, slope, old, widths[working], costs[working]) - old
            step = np.append(score[0] / total - centre @ move, move)
            change = part @ step
            before = share @ family.deviances(eta) / 2 + costs @ lengths
            for size in 0.5 ** np.arange(30):
                penalty = costs[working] @ _norms(old + size * move, widths[working])
                after = share @ family.deviances(eta + size * change) / 2 + penalty
                if after <= before * (1 + 1e-13):
                    break
            else:  # rounding hides whatever is left to gain
                break
            coef[columns] += size * step
            eta += size * change
            score = (share * family.residuals(eta)) @ H
        yield coef.copy()


def _tall_lasso(
    H: Floats, family: Gaussian, gram: Floats, grid: Floats, share: Floats
) -> Iterator[Floats]:
    """The least-squares Lasso from the columns' products: ``gram``, less the held-out rows'.

    Coordinate descent does the work, and a Newton step helps it where it stalls.
    """
    spare = (share.max() - share) * family.prior
    out = np.flatnonzero(spare)
    total, centre, A = _curvature(share.max() * gram - weighted_gram(H[out], spare[out]))
    start = (share * family.residuals(np.full(len(H), family.null_eta))) @ H
    target, coef, tolerance = start[1:] - centre * start[0], np.zeros(len(A)), _tolerance(share)
    for alpha in grid:
        for _ in range(_MAX_STEPS):
            score = target - A @ coef
            if _lasso_sweeps(A, score, coef, alpha, tolerance):
                break
            used = np.flatnonzero(coef)
            ones = np.ones_like(used)
            coef[used] = _group_step(A[used][:, used], score[used], coef[used], ones, alpha * ones)
        yield np.append(family.null_eta + start[0] / total - centre @ coef, coef)


def _tolerance(share: Floats) -> float:
    """Of the optimality conditions, relative to alpha. A fold only has to rank the grid points."""
    return 1e-7 if share.all() else 1e-3


def _curvature(full: Floats) -> tuple[float, Floats, Floats]:
    """From H'WH: the total weight, the columns' means, and H'WH with the intercept solved for."""
    centre = full[0, 1:] / full[0, 0]
    ridge = 1e-12 * full.trace() * np.eye(len(centre))
    return full[0, 0], centre, full[1:, 1:] - np.outer(centre, full[0, 1:]) + ridge


def _group_step(A: Floats, slope: Floats, start: Floats, widths: Ints, costs: Floats) -> Floats:
    """The b = start + d that minimises d'Ad/2 - slope'd + sum cost |b|, a norm for each group.

    The solution is a ridge fit with one prior variance v >= 0 for each group. The objective is
    smooth and convex in v, so Newton's method finds them, zeros included, in a few steps however
    correlated the groups are. Coordinate descent stalls on spectra.
    """
    if not start.size:
        return start
    target = slope + A @ start
    group = np.repeat(np.arange(len(widths)), widths)
    member, identity = group[:, None] == np.arange(len(widths)), np.eye(len(A))

    def ridge(variances: Floats) -> tuple[float, Floats, list[Floats]]:
        *factors, score, _ = lapack.dgesv(identity + A * variances[group], target)
        return costs**2 @ variances - target @ (variances[group] * score), score, factors

    variances = _norms(start, widths) / costs
    value, score, factors = ridge(variances)
    for _ in range(_MAX_STEPS):
        gradient = costs**2 - _norms(score, widths) ** 2
        scores = member * score[:, None]
        hessian = 2 * scores.T @ lapack.dgetrs(*factors, A @ scores)[0]
        step = _non_negative_step(hessian, gradient, variances)
        while (trial := ridge(variances + step))[0] > value + 1e-9 * abs(value):
            step /= 2
        variances, (value, score, factors) = variances + step, trial
        if np.abs(step).sum() <= 0.1 * variances.sum():  # the caller checks, and goes on
            break
    return variances[group] * score


def _non_negative_step(hessian: Floats, gradient: Floats, start: Floats) -> Floats:
    """Newton's step, kept where start + step >= 0; zeros that are pushed downwards stay."""
    free, step = (start > 0) | (gradient < 0), np.zeros_like(start)
    if free.any():
        block = hessian[free][:, free]
        root = lapack.dpotrf(block + 1e-12 * block.trace() * np.eye(len(block)))[0]
        end = start[free] - lapack.dpotrs(root, gradient[free])[0]
        if end.min() < 0:
            end = nnls(root, root @ end, maxiter=30 * len(end))[0]
        step[free] = end - start[free]
    return step


def _norms(values: Floats, widths: Ints) -> Floats:
    """The length of each run of ``widths`` consecutive values."""
    return np.sqrt(np.add.reduceat(values**2, np.cumsum(widths) - widths))


@kernel()
def _lasso_sweeps(
    gram: Floats, score: Floats, coef: Floats, alpha: float, tolerance: float
) -> bool:
    """Coordinate descent on ``coef`` and its ``score``. Says if 100 sweeps were enough."""
    for _ in range(100):
        moved = False
        for j in range(len(coef)):
            pull = score[j] + gram[j, j] * coef[j]
            change = pull - min(max(pull, -alpha), alpha) - gram[j, j] * coef[j]
            if abs(change) > tolerance * alpha or (coef[j] != 0 and abs(pull) <= alpha):
                moved, step = True, -coef[j] if abs(pull) <= alpha else change / gram[j, j]
                coef[j] += step
                for k in range(len(coef)):
                    score[k] -= step * gram[j, k]
        if not moved:
            return True
    return False
