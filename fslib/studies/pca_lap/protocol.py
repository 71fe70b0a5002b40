"""The experiments: the notebook's four steps, repeated over splits. Each gives a tidy table."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from fslib.core.arrays import Floats, Ints
from fslib.core.parallel import parallel_map
from fslib.core.scaling import mean_and_scale
from fslib.data import load, missing
from fslib.laplacian import (
    SPEC,
    LaplacianScore,
    MaxVariance,
    PrincipalComponents,
    agreement,
    bootstrap_split,
    cluster_sweep,
    count_components,
)

TITLES = {
    "madelon": "Madelon",
    "wine": "winequality-red",
    "isolet": "ISOLET1",
    "zoo": "ZOO",
    "coil20": "COIL20",
    "usps": "USPS",
}
SCALINGS = ("standardised", "unscaled")
RIVALS = ("Maximum variance", "Laplacian score", "SPEC")
THRESHOLDS = (1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2)
TABLE_FRACTION = 0.75  # Table 3.3 implies 1,238 test rows, which is what these draws leave
TABLE_MAX_COUNT = 50

_PUBLISHED = {"standardize": False, "merge_repeats": False}
_RANKERS = [
    MaxVariance(),
    LaplacianScore().set_params(**_PUBLISHED),
    SPEC(self_loops=True).set_params(**_PUBLISHED),
]


class Study:
    """A data set with its principal components, which all splits share, as in the thesis."""

    def __init__(self, name: str, X: ArrayLike, y: ArrayLike) -> None:
        self.name, self.title = name, TITLES.get(name, name)
        self.X, self.y = np.array(X, dtype=float, order="C"), np.array(y)
        self.n_classes = len(np.unique(self.y))

    @cached_property
    def is_published(self) -> bool:
        """Whether these are the thesis's data, unchanged."""
        if self.name not in TITLES or missing(self.name):
            return False
        X, y, _ = load(self.name)
        return np.array_equal(X, self.X) and np.array_equal(y, self.y)

    @cached_property
    def pca(self) -> dict[str, PrincipalComponents]:
        return {each: PrincipalComponents(self.X, each == "standardised") for each in SCALINGS}

    def q(self, scaling: str, eps: float) -> int:
        """The number of components, by the reading that can give Table 3.3 under this scaling."""
        values = self.pca[scaling].eigenvalues
        if scaling == "standardised":
            return count_components(values, eps, "eigenvalue", "first")
        return count_components(values, eps / 100, "ratio", "last")


def component_counts(study: Study) -> pd.DataFrame:
    """q at each of the thesis's thresholds: the rule as worded, then our two readings."""
    rows: dict[tuple[str, str, str], list[int]] = {}
    for scaling in SCALINGS:
        values = study.pca[scaling].eigenvalues
        for rule, stop in (("first", "first small gap"), ("last", "last large gap")):
            counts = [count_components(values, eps, "ratio", rule) for eps in THRESHOLDS]
            rows[scaling, "ratios", stop] = counts
    for reading in (
        ("standardised", "eigenvalues", "first small gap"),
        ("unscaled", "ratios in per cent", "last large gap"),
    ):
        rows[reading] = [study.q(reading[0], eps) for eps in THRESHOLDS]
    table = pd.DataFrame(rows, [f"{eps:.0e}" for eps in THRESHOLDS]).T
    return table.rename_axis(["columns", "gaps between", "stop at"])


def over_thresholds(
    study: Study, ranker: Any, linkage: str, n_splits: int, seed: int
) -> pd.DataFrame:
    """The curves of PCA-LAP and of plain PCA order, for each split, scaling and threshold."""
    tables = {each: study.pca[each].scores(study.X.shape[1]) for each in SCALINGS}

    def run(random: np.random.RandomState) -> Iterator[pd.DataFrame]:
        train, test = bootstrap_split(len(study.y), TABLE_FRACTION, random)
        for scaling, table in tables.items():
            counts = {eps: study.q(scaling, eps) for eps in THRESHOLDS}
            orders = {q: _order(ranker, table[train, :q]) for q in set(counts.values())}
            found: dict[frozenset[int], Any] = {}  # many lists begin with the same components
            for eps, q in counts.items():
                for method, order in (("PCA-LAP", orders[q]), ("PCA order", np.arange(q))):
                    order = order[:TABLE_MAX_COUNT]
                    sets = [frozenset(order[:f].tolist()) for f in range(1, len(order) + 1)]
                    if new := [each for each in sets if each not in found]:
                        ranked, sizes = table[np.ix_(test, order)], list(map(len, new))
                        partitions = cluster_sweep(ranked, study.n_classes, sizes, linkage)
                        measures = pd.DataFrame(agreement(study.y[test], partitions))
                        found |= zip(new, measures.to_dict("records"), strict=True)
                    curve = pd.DataFrame([found[each] | {"f": len(each)} for each in sets])
                    yield curve.assign(method=method, scaling=scaling, eps=eps, q=q)

    return _over_splits(run, study, n_splits, seed, _is_our_reading(linkage, ranker))


def over_methods(
    study: Study,
    rankers: Mapping[str, Any],
    eps: float,
    linkage: str,
    n_splits: int,
    seed: int,
    max_rows: int,
    n_counts: int,
) -> pd.DataFrame:
    """The curves of every method, for each split and scaling. "Laplacian score" serves PCA-LAP too.

    A split uses at most ``max_rows`` rows. Beyond 20 features, f takes ``n_counts`` values that are
    spread on a logarithmic scale; 0 takes all.
    """
    mean, scale = mean_and_scale(study.X)
    columns = {"standardised": (study.X - mean) / scale, "unscaled": study.X}
    components = {each: study.pca[each].scores(study.q(each, eps)) for each in SCALINGS}

    def run(random: np.random.RandomState) -> Iterator[pd.DataFrame]:
        rows = np.sort(random.permutation(len(study.y))[:max_rows])
        train, test = (rows[part] for part in bootstrap_split(len(rows), 1.0, random))
        for scaling, X in columns.items():
            Z = components[scaling]
            ranked = {"PCA-LAP": Z[test][:, _order(rankers["Laplacian score"], Z[train])]}
            for method, ranker in rankers.items():
                seen = study.X if isinstance(ranker, MaxVariance) else X  # or all would tie
                ranked[method] = X[test][:, _order(ranker, seen[train])]
            for method, table in (ranked | {"PCA order": Z[test]}).items():
                curve = _curve(study, table, test, linkage, n_counts)
                yield curve.assign(method=method, scaling=scaling, eps=eps)

    usual = tuple(rankers) == RIVALS and _is_our_reading(linkage, *rankers.values())
    return _over_splits(run, study, n_splits, seed, usual and eps == 1e-3)


def best(curves: pd.DataFrame) -> pd.DataFrame:
    """Each curve at the thesis's choice of f: the highest Rand index, then the smallest f.

    "fresh_error" is its classError at the f that the next split chose instead.
    """
    keys = ["data", "scaling", "method", "eps", "split"]
    chosen = curves.loc[curves.groupby(keys, sort=False)["rand"].idxmax()]
    other_f = chosen.groupby(keys[:-1])["f"].transform(lambda f: np.roll(f, -1))
    fresh = chosen[keys].assign(f=other_f).merge(curves, how="left")["class_error"]
    return chosen.assign(fresh_error=fresh.to_numpy())


def summary(results: pd.DataFrame, *groups: str) -> pd.DataFrame:
    """Means over the splits of what ``best`` gives."""
    measures = {
        "Rand": ("rand", "mean"),
        "classError": ("class_error", "mean"),
        "sd": ("class_error", "std"),
        "median f": ("f", "median"),
    }
    return results.groupby(list(groups), sort=False).agg(**measures)


def leads(results: pd.DataFrame) -> pd.DataFrame:
    """Each other method's classError less PCA-LAP's, by scaling, set and split."""
    errors = results.pivot_table("class_error", ["scaling", "data", "split"], "method", sort=False)
    return errors.drop(columns="PCA-LAP").sub(errors["PCA-LAP"], axis=0)


def _is_our_reading(linkage: str, *rankers: Any) -> bool:
    return linkage == "complete" and set(map(repr, rankers)) <= set(map(repr, _RANKERS))


def _over_splits(
    run: Callable[..., Iterator[pd.DataFrame]], study: Study, count: int, seed: int, usual: bool
) -> pd.DataFrame:
    """The results carry their origin, so that no later edit can put them under another name."""

    def one(split: int) -> pd.DataFrame:
        return pd.concat(run(np.random.RandomState([seed, split]))).assign(split=split)

    curves = pd.concat(parallel_map(one, range(count), -1, study.title), ignore_index=True)
    return curves.assign(data=study.title, published_data=study.is_published, usual_settings=usual)


def _order(ranker: Any, train: Floats) -> Ints:
    return np.argsort(clone(ranker).fit(train).ranking_)


def _curve(study: Study, ranked: Floats, test: Ints, linkage: str, n_counts: int) -> pd.DataFrame:
    counts = np.arange(1, ranked.shape[1] + 1)
    if n_counts and len(counts) > 20:
        counts = np.unique(np.geomspace(1, len(counts), n_counts).round().astype(int))
    partitions = cluster_sweep(ranked, study.n_classes, counts, linkage)
    return pd.DataFrame({"f": counts} | agreement(study.y[test], partitions))
