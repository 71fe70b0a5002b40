"""Which columns or components carry a table's structure, without a target.

The test of a short list: if rows are close on it, are they close on the other columns too? A part
of a held-out row is hidden, and guessed from its nearest training rows on what is left of the
list. No column helps to guess itself, so noise earns nothing.
"""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import Pipeline, make_pipeline

from fslib.core.arrays import Floats, Ints
from fslib.core.parameters import with_parameters
from fslib.core.ranking import best_first, ranks
from fslib.core.scaling import mean_and_scale
from fslib.data import Table
from fslib.data.tables.errors import listing
from fslib.display import BLUE, figure, literal, save, say, section, show
from fslib.laplacian import PCALAP
from fslib.reports import figures
from fslib.reports.evaluation import Evaluation, evaluate
from fslib.reports.measures import Measure
from fslib.reports.preparation import as_numbers
from fslib.reports.selection import ABOUT_STABILITY, inputs_of, names, show_selection, steadiness

NEXT = "plot or cluster the samples on the short list."

_NEIGHBOURS = 5
_PARTS = 5
_RANDOM_LISTS = 5
_MOST_KNOWN = 2000  # training rows among which neighbours are sought

GUESSING = Measure("error in guessing hidden columns", lambda _, losses: losses, root=True)


@with_parameters
class ShortList(BaseEstimator):
    """Guesses rows from their neighbours under ``method``; None is ``n_keep`` random columns."""

    method: Any
    n_keep: int
    standardize: bool
    seed: int

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.mean_, scale = mean_and_scale(X.to_numpy())
        self.scale_ = scale if self.standardize else np.sqrt(X.var().mean())
        self.rows_ = self._scaled(X.iloc[:: -(-len(X) // _MOST_KNOWN)])
        if self.method is not None:
            self.method_ = clone(self.method).fit(
                self._scaled(X) if isinstance(self.method, PCA) else X
            )
        return self

    def transform(self, X: pd.DataFrame) -> Floats:
        return self.method_.transform(X)

    def losses(self, X: pd.DataFrame) -> Floats:
        """Each row's mean squared error, over its columns and over the lists."""
        rows, lists = self._scaled(X), self._lists()
        if not self.n_keep:
            return (rows**2).mean(axis=1)
        losses = np.zeros(len(rows))
        for loadings in lists:
            # Dealt by weight, so that each part hides only a little of the list.
            order = best_first((loadings**2).sum(axis=0).round(8))
            for part in range(min(_PARTS, len(order))):
                hidden, visible = order[part::_PARTS], loadings.copy()
                visible[:, hidden] = 0.0
                losses += ((rows[:, hidden] - self._guess(rows, visible, hidden)) ** 2).sum(axis=1)
        return losses / (rows.shape[1] * len(lists))

    def _guess(self, rows: Floats, visible: Floats, hidden: Ints) -> Floats:
        known = self.rows_ @ visible.T
        # A fixed, tiny jitter breaks ties the same way on every machine.
        known += 1e-5 * np.random.default_rng(0).normal(size=known.shape)
        finder = NearestNeighbors(n_neighbors=_NEIGHBOURS, algorithm="brute").fit(known)
        nearest, truth = finder.kneighbors(rows @ visible.T)[1], self.rows_[:, hidden]
        return np.add.reduce([truth[column] for column in nearest.T]) / _NEIGHBOURS

    def _scaled(self, X: pd.DataFrame) -> Floats:
        return (X.to_numpy() - self.mean_) / self.scale_

    def _lists(self) -> list[Floats]:
        """Each list as loadings: a row for each of its columns or components."""
        if self.method is None:
            random, width = np.random.default_rng(self.seed), len(self.mean_)
            picks = [random.permutation(width)[: self.n_keep] for _ in range(_RANDOM_LISTS)]
        elif hasattr(self.method_, "components_"):
            return [self.method_.components_]
        else:
            picks = [self.method_.get_support(indices=True)]
        return [1.0 * (pick[:, None] == np.arange(len(self.mean_))) for pick in picks]


def list_length(table: Table, n_keep: int) -> int:
    """``n_keep``, or for 0 a third of the columns and at most ten."""
    width = as_numbers().fit_transform(table.X).shape[1]
    return min(n_keep or min(max(width // 3, 1), 10), width, len(table.X) // 3)


def assess(table: Table, name: str, method: Any, seed: int) -> Evaluation:
    """Columns compete with random columns, and components with the first principal ones."""
    n_keep = method.n_features_to_select

    def model(chooser: Any, length: int = n_keep) -> Pipeline:
        short_list = ShortList(chooser, length, method.standardize, seed)
        return make_pipeline(as_numbers(), short_list)

    models = {name: model(method), "as many random columns": model(None)}
    if isinstance(method, PCALAP):
        models["as many leading principal components"] = model(PCA(n_keep, random_state=seed))
    models["the column means"] = model(None, 0)
    return evaluate(table, models, GUESSING, seed, _held_out_losses)


def selection(result: Evaluation) -> pd.DataFrame:
    """Every column, best first. For PCA-LAP, by its share of the chosen components."""
    short_list = result.model[-1]

    def ranking(fit: ShortList) -> Any:
        if isinstance(fit.method_, PCALAP):
            return ranks(fit.method_.feature_importances_)
        return fit.method_.ranking_

    inputs = inputs_of(result.model)
    method, rank = short_list.method_, ranking(short_list)
    score = (
        ("share", method.feature_importances_)
        if isinstance(method, PCALAP)
        else ("score", method.scores_)
    )
    columns = {
        "selected": rank <= short_list.n_keep,
        score[0]: score[1],
        "stability": result.stability(
            lambda fit: inputs_of(fit)[ranking(fit[-1]) <= fit[-1].n_keep], inputs
        ),
    }
    return pd.DataFrame(columns, inputs_of(result.model)).iloc[np.argsort(rank)]


def answer(result: Evaluation, chosen: pd.DataFrame) -> str:
    method, name = result.model[-1].method_, next(iter(result.held_out))
    found = f"By {name}, these of the {len(chosen):,} columns best carry the table's structure"
    if isinstance(method, PCALAP):
        components = listing(list(method.get_feature_names_out()))
        found = f"PCA-LAP keeps the components {components}. The columns with most weight in them"
    rival = result.errors().iloc[1:].idxmin()
    lead = "better than" if result.outcome() == "beats" else "no better than"
    verdict = f"This list tells the rest of an unseen row {lead} {rival}."
    return f"{found}: {listing(names(chosen), 10)}. {steadiness(chosen)} {verdict}"


def show_columns(chosen: pd.DataFrame) -> None:
    section(
        "The columns",
        "A low score is good: the column changes little between neighbouring rows. For PCA-LAP, a "
        f"column's share is its part of the chosen components' variance. {ABOUT_STABILITY}",
    )
    figures.ranking(chosen, chosen.columns[1])
    show_selection(chosen, {})


def show_samples(result: Evaluation, chosen: pd.DataFrame, new: pd.DataFrame | None) -> None:
    """The samples on the short list; for components, the loadings too."""
    section("The samples")
    method = result.model[-1].method_

    def scores(X: pd.DataFrame) -> pd.DataFrame:
        table = pd.DataFrame(result.model.transform(X), X.index, method.get_feature_names_out())
        return table if isinstance(method, PCALAP) else table[names(chosen)]

    known = scores(result.table.X)
    varied = known.loc[:, known.nunique() > 2]
    if varied.shape[1] > 1:
        across, up = varied.columns[:2]
        with figure("The samples on the two best features that are not yes-or-no.") as ax:
            alpha = min(0.7, 12 / len(known) ** 0.5)
            ax.plot(known[across], known[up], "o", color=BLUE, mew=0, alpha=alpha)
            ax.set(xlabel=literal(across), ylabel=literal(up))
    save(known, "scores")
    if isinstance(method, PCALAP):
        columns = inputs_of(result.model)
        loadings = pd.DataFrame(method.components_.T, columns, method.get_feature_names_out())
        save(loadings.assign(mean=method.mean_, scale=method.scale_), "coefficients")
    if new is not None:
        say("The new samples on the short list:")
        show(scores(new), "new_predictions", ".4g", rows=15)


def _held_out_losses(model: Pipeline, X: pd.DataFrame) -> Floats:
    return model[-1].losses(model[:-1].transform(X))
