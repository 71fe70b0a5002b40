"""A permutation test says which columns carry structure, and the user's method ranks them."""

import warnings
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.neighbors import NearestNeighbors

from fslib.core.arrays import Floats, Ints
from fslib.core.folds import make_splits
from fslib.core.ranking import best_first
from fslib.core.repeats import first_rows
from fslib.core.scaling import winsorised_mean_and_scale
from fslib.laplacian import PCALAP, Pairs, PrincipalComponents
from fslib.reports.baselines import as_numbers
from fslib.reports.evaluation import FOLDS, units_of
from fslib.tables import Table

MOST_ROWS = 20_000
NEIGHBOURS = 10
MODELS = ("neighbours on the selected columns", "neighbours on all columns", "the column means")

_MOST_GUESSED, _MOST_KNOWN = 400, 2000  # rows of a fold
_MOST_SHUFFLING = 5e9  # products in one table's pairs: about six seconds for all the shuffles


@dataclass(frozen=True)
class Structure:
    """What was found in ``table``.

    ``rows`` are the samples that were used, out of ``n_independent``. A column is linked if its z
    is above ``limit``, which came from shuffled tables if ``shuffled``. ``columns`` describes each,
    best first. ``model`` is the fitted method, if anything was left to rank, and ``encoder`` makes
    its numbers.
    """

    table: Table
    rows: Ints
    n_independent: int
    limit: float
    shuffled: bool
    n_keep: int
    columns: pd.DataFrame
    encoder: ColumnTransformer | None
    model: Any
    errors: pd.Series


def find_structure(table: Table, method: Any, n_keep: int, seed: int) -> Structure:
    """Test and rank the columns, and do both again without each of five folds."""
    rng, units = np.random.default_rng(seed), units_of(table)
    order = rng.permutation(len(units))
    independent = order[first_rows(units[order])]  # a random row stands for each sample
    rows = np.sort(independent[:MOST_ROWS])
    X = table.X.iloc[rows]
    pairs = _pairs(X)
    shuffled = sum(map(len, pairs.bases)) ** 2 * (len(X) + 400) <= _MOST_SHUFFLING
    limit = pairs.shuffled_limit(seed) if shuffled else pairs.bonferroni_limit()
    columns, encoder, model = _ranked(X, _tested(X, pairs, limit), method, n_keep)

    again, losses = [], []
    for train, held in make_splits(FOLDS, X, None, rows, rng.permutation(len(X))):
        known = X.iloc[train]
        fold = _tested(known, _pairs(known), limit)
        if n_keep and not isinstance(method, PCALAP):
            fold = _ranked(known, fold, method, n_keep)[0]
        again.append(fold["selected"])
        losses.append(_guessing_losses(known, X.iloc[held], fold, method.standardize))
    columns["stability"] = pd.concat(again, axis=1).mean(axis=1)
    errors = pd.Series(np.sqrt(np.mean(losses, axis=0)), pd.Index(MODELS, name="model"))
    return Structure(
        table, rows, len(independent), limit, shuffled, n_keep, columns, encoder, model, errors
    )


def encode(encoder: ColumnTransformer, X: pd.DataFrame) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):  # of a category that only these rows have
        return encoder.transform(X)


def _pairs(X: pd.DataFrame) -> Pairs:
    text = X.select_dtypes("category")
    coded = X.assign(**{name: text[name].cat.codes.where(text[name].notna()) for name in text})
    return Pairs(coded.to_numpy(float), set(X.columns.get_indexer(text.columns).tolist()))


def _tested(X: pd.DataFrame, pairs: Pairs, limit: float) -> pd.DataFrame:
    """Each column's closest link, with the best evidence first."""
    partner, z, strength = pairs.links()
    found = {"linked": z > limit, "z": z, "closest": X.columns[partner], "strength": strength}
    tested = pd.DataFrame({"selected": z > limit} | found, X.columns.rename("column"))
    return tested.iloc[best_first(z.round(3))]


def _ranked(
    X: pd.DataFrame, tested: pd.DataFrame, method: Any, n_keep: int
) -> tuple[pd.DataFrame, ColumnTransformer | None, Any]:
    """The linked columns in the method's order. The next best fill up a list of ``n_keep``."""
    mixes = isinstance(method, PCALAP)
    name, columns = "share" if mixes else "score", tested.copy()
    columns.insert(1, name, np.nan)
    # Measurements fill up first: a column of few values would cut the samples into false clusters.
    n_values = X.nunique(dropna=False)[columns.index]
    is_measured = (n_values > 10) & (X.dtypes[columns.index] != "category")
    queue = (2 * columns["linked"] + is_measured)[n_values > 1]
    wanted = queue.index[best_first(queue.to_numpy())][: max(n_keep, columns["linked"].sum())]
    if wanted.empty:
        return columns, None, None
    encoder, numbers, owners = _encoded(X[X.columns[X.columns.isin(wanted)]])
    model = clone(method).set_params(n_features_to_select=None)
    if model.n_neighbors:
        model.set_params(n_neighbors=min(model.n_neighbors, len(X) - 1))
    if mixes:
        most = len(PrincipalComponents(numbers.to_numpy(), model.standardize).axes)
        usual = min(max(len(wanted) // 3, 2), 10)
        model.set_params(n_features_to_select=min(n_keep or usual, most)).fit(numbers)
        columns[name] = pd.Series(model.feature_importances_).groupby(owners).sum()
    else:  # a column's levels, and the flag of its gaps, count by their variance
        weights = np.where(numbers.columns == owners, 1.0, numbers.var())
        totals = pd.DataFrame({"score": model.fit(numbers).scores_ * weights, "weight": weights})
        columns[name] = totals.groupby(owners).sum().eval("score / weight")
        # The levels of one column vouch for each other, so it earns only what its partner explains.
        text = X[wanted].select_dtypes("category").columns
        columns.loc[text, name] = np.maximum(columns[name], 1 - columns["strength"])[text]
    columns = columns.round({name: 10}).sort_values(["linked", name], ascending=[False, not mixes])
    if n_keep and not mixes:
        columns["selected"] = np.arange(len(columns)) < min(n_keep, len(wanted))
    return columns, encoder, model


def _encoded(X: pd.DataFrame) -> tuple[ColumnTransformer, pd.DataFrame, np.ndarray]:
    """The encoder, the numbers that it makes, and the column from which each comes."""
    encoder = as_numbers()
    numbers = encoder.fit_transform(X).astype(float)
    measured, text = X.select_dtypes("number"), X.select_dtypes("category")
    levels = [count - (count == 2) for count in text.nunique(dropna=False)]
    owners = [*measured, *measured.columns[measured.isna().any()], *text.columns.repeat(levels)]
    return encoder, numbers, np.array(owners, dtype=object)


def _guessing_losses(
    known: pd.DataFrame, held: pd.DataFrame, fold: pd.DataFrame, standardize: bool
) -> Floats:
    """Each of ``MODELS``'s mean squared error on hidden columns of the held-out rows.

    Whole columns are hidden, a fifth at a time, so that none helps to guess itself. Only the linked
    ones are guessed, if there are any.
    """
    known, held = (
        X.iloc[:: ceil(len(X) / most)] for X, most in ((known, _MOST_KNOWN), (held, _MOST_GUESSED))
    )
    encoder, numbers, owners = _encoded(known)
    values = np.vstack([numbers, encode(encoder, held)])
    mean, scale = winsorised_mean_and_scale(numbers.to_numpy())
    if not standardize:
        scale = np.sqrt(np.mean(np.nan_to_num(scale, posinf=0) ** 2))
    old, new = np.split(((values - mean) / scale).clip(-10, 10), [len(known)])
    about = fold.assign(part=np.arange(len(fold)) % FOLDS).loc[owners]
    wanted = about["linked"].to_numpy() | (not about["linked"].any())
    # A fixed, tiny jitter breaks ties the same way on every machine.
    points = old + 1e-5 * np.random.default_rng(0).normal(size=old.shape)
    losses = np.zeros(len(MODELS))
    for part in np.unique(about["part"][wanted]):
        visible = (about["part"] != part).to_numpy()
        hidden = wanted & ~visible
        for model, used in enumerate([about["selected"].to_numpy(), True, False]):
            guess: Any = 0.0
            if (seen := visible & used).any():
                finder = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(old)), algorithm="brute")
                nearest = finder.fit(points[:, seen]).kneighbors(new[:, seen])[1]
                guess = old[:, hidden][nearest].mean(axis=1)
            losses[model] += np.sum((new[:, hidden] - guess) ** 2)
    return losses / (len(new) * wanted.sum())
