"""From the columns of a table to the terms of an additive model and their design matrix."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import blas

from fslib.basis.effects import Effect, Predictor
from fslib.basis.splines import ROUNDING, Spline, distinct_values, quantile_knots
from fslib.core.arrays import Floats, Ints
from fslib.core.scaling import constant_columns

CALLER = 4  # the stack level of the user's call of fit
_RANK_TOLERANCE = 1e-9  # of a term's singular values, relative to the largest


@dataclass(frozen=True)
class Term:
    """One input's basis: a natural spline, indicators of its categories, or the input itself."""

    name: str
    position: int
    labels: list[str]
    span: tuple[float, float]
    spline: Spline | None = None
    levels: pd.Index | None = None
    indicators: Floats | None = None

    def basis(self, x: Floats) -> Floats:
        if self.indicators is not None:
            return self.indicators[x.astype(np.intp)]
        return x[:, None] if self.spline is None else self.spline(x)

    def values(self, x: Floats, coef: Floats) -> Floats:
        return self.basis(x) @ coef


def make_terms(
    table: Floats, names: Sequence[str], levels: dict[int, pd.Index], df: int
) -> list[Term]:
    """A term for each column that varies."""
    return [
        _categorical(names[j], j, table[:, j], levels[j])
        if j in levels
        else _numeric(names[j], j, table[:, j], df)
        for j in np.flatnonzero(~constant_columns(table)).tolist()
    ]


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
                warnings.warn(message, stacklevel=CALLER)
            return terms
        if len(terms) + 1 >= n:
            break
    raise ValueError(
        f"{n} rows are too few to fit all {len(terms)} terms, even as straight lines. "
        'Leave out df and selection, or use selection="group_lasso", "lasso" or "forward".'
    )


def _numeric(name: str, position: int, x: Floats, df: int) -> Term:
    low, high = span = x.min(), x.max()
    if df > 1:
        ordered = np.sort(x)
        distinct = distinct_values(ordered)
        df = min(df, len(distinct) - 1)
    if df <= 1:
        return Term(name, position, [name], span)
    knots = quantile_knots(ordered, df - 1)
    edges = np.concatenate([[low], knots, [high]])
    tied = np.any(edges[1:] - edges[:-1] <= ROUNDING * np.abs(edges[1:]))
    if tied or len(distinct) == df + 1:
        knots = quantile_knots(distinct, df - 1)
    labels = [f"{name}_{number}" for number in range(1, df + 1)]
    spline = Spline(knots, low, high, degree=3, natural=True, intercept=False)
    return Term(name, position, labels, span, spline)


def _categorical(name: str, position: int, codes: Floats, levels: pd.Index) -> Term:
    shares = np.bincount(codes.astype(np.intp), minlength=len(levels)) / len(codes)
    contrasts = np.flatnonzero(shares)[1:]
    indicators = np.eye(len(levels))[:, contrasts]
    indicators[shares == 0] = shares[contrasts]  # declared but absent: the average effect
    labels = [f"{name}_{level}" for level in levels[contrasts]]
    return Term(name, position, labels, (0, len(levels) - 1), None, levels, indicators)


class Design:
    """A column of ones, then each term's centred basis, as a block of columns with unit variance.

    Term j's block is ``matrix[:, blocks[j]] = (basis - means[j]) @ scalings[j]``. Its columns are
    uncorrelated if ``orthogonal``, so that nothing depends on how the term's basis was written.
    """

    def __init__(
        self, terms: Sequence[Term], table: Floats, weights: Floats, orthogonal: bool = True
    ) -> None:
        matrix = np.empty((len(table), 1 + sum(len(term.labels) for term in terms)), order="F")
        matrix[:, 0] = 1.0
        self.terms = terms
        self.blocks: list[Ints] = []
        self.means: list[Floats] = []
        self.scalings: list[Floats] = []
        end, roots = 1, np.sqrt(weights / weights.mean())[:, None]
        for term in terms:
            basis = np.asfortranarray(term.basis(table[:, term.position]))
            mean = weights @ basis / weights.sum()
            centred = basis - mean
            scaling = _scaling(centred * roots, orthogonal)
            start, end = end, end + scaling.shape[1]
            matrix[:, start:end] = centred.dot(scaling)
            self.blocks.append(np.arange(start, end))
            self.means.append(mean)
            self.scalings.append(scaling)
        self.matrix = matrix[:, :end]

    def columns(self, terms: Sequence[int]) -> Ints:
        """The intercept's column and those of the terms."""
        return np.concatenate([[0], *(self.blocks[term] for term in terms)])

    def predictor(self, coef: Floats, covariances: list[Floats], deviance: float) -> Predictor:
        """The model with these coefficients of ``matrix``, given each block's covariance."""
        parts = zip(self.terms, self.blocks, self.means, self.scalings, covariances, strict=True)
        effects = [
            Effect(term, mean, s @ coef[block], s @ covariance @ s.T, sum(coef[block] != 0))
            for term, block, mean, s, covariance in parts
        ]
        return Predictor(coef[0], effects, deviance)


def _scaling(centred: Floats, orthogonal: bool) -> Floats:
    size = np.sqrt(len(centred))
    if not orthogonal or centred.shape[1] == 1:
        return np.diag([size / (blas.dnrm2(column) or np.inf) for column in centred.T])
    _, lengths, directions = np.linalg.svd(centred, full_matrices=False)
    kept = lengths > _RANK_TOLERANCE * lengths[0]
    return directions[kept].T * (size / lengths[kept])
