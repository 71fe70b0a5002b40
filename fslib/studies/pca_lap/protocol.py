"""The experiments: the lesson's four steps, repeated over splits. Each gives a tidy table."""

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
from fslib.laplacian import (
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
TABLE_FRACTION = 0.75  # Table 3.3 has 1,238 test rows, which is about what these draws leave
TABLE_MAX_COUNT = 50  # room above the printed f of 37; each further f costs a clustering
_TRY_ALL = 20  # with so few features, every f is cheap


class Study:
    """A data set with its principal components, which all splits share, as in the thesis."""

    def __init__(self, name: str, X: ArrayLike, y: ArrayLike) -> None:
        self.title = TITLES.get(name, name)
        self.X, self.y = np.array(X, dtype=float, order="C"), np.array(y)
        self.n_classes = len(np.unique(self.y))

    @cached_property
    def pca(self) -> dict[str, PrincipalComponents]:
        return {each: PrincipalComponents(self.X, each == "standardised") for each in SCALINGS}

    def q(self, scaling: str, eps: float) -> int:
        """The number of components, by the reading that can give Table 3.3 under this scaling."""
        values = self.pca[scaling].eigenvalues
        if scaling == "standardised":
            return count_components(values, eps, "eigenvalue", "first")
        return count_components(values, eps / 100, "ratio", "last")  # ratios in per cent


def component_counts(study: Study, eps: float = 1e-3) -> pd.DataFrame:
    """q under each scaling: by the rule as worded, stopped in two ways, and by our reading."""
    counts = {
        scaling: {
            "as worded, first small gap": count_components(pca.eigenvalues, eps, "ratio", "first"),
            "as worded, last large gap": count_components(pca.eigenvalues, eps, "ratio", "last"),
            "our reading": study.q(scaling, eps),
        }
        for scaling, pca in study.pca.items()
    }
    return pd.DataFrame(counts).rename_axis("rule")


def over_thresholds(
    study: Study, ranker: Any, linkage: str, n_splits: int, seed: int
) -> pd.DataFrame:
    """PCA-LAP's curve of errors against f, for each split, scaling and threshold."""
    tables = {each: study.pca[each].scores(study.X.shape[1]) for each in SCALINGS}

    def run(random: np.random.RandomState) -> Iterator[pd.DataFrame]:
        train, test = bootstrap_split(len(study.y), TABLE_FRACTION, random)
        for scaling, table in tables.items():
            counts = {eps: study.q(scaling, eps) for eps in THRESHOLDS}
            orders = {q: _order(ranker, table[train, :q]) for q in set(counts.values())}
            # The thresholds' best f components are often the same set, which is clustered once.
            found: dict[frozenset[int], Any] = {}
            for eps, q in counts.items():
                order = orders[q][:TABLE_MAX_COUNT]
                sets = [frozenset(order[:f].tolist()) for f in range(1, len(order) + 1)]
                if new := [each for each in sets if each not in found]:
                    sizes = [len(each) for each in new]
                    curve = _curve(study, table[np.ix_(test, order)], test, linkage, sizes)
                    found |= zip(new, curve.to_dict("records"), strict=True)
                curve = pd.DataFrame([found[each] for each in sets])
                yield curve.assign(method="PCA-LAP", scaling=scaling, eps=eps)

    return _over_splits(run, study, n_splits, seed)


def over_methods(
    study: Study,
    rankers: Mapping[str, Any],
    *,
    eps: float,
    linkage: str,
    n_splits: int,
    seed: int,
    max_rows: int,
    n_counts: int,
) -> pd.DataFrame:
    """The curves of every method, for each split and scaling. "Laplacian score" serves PCA-LAP too.

    A split uses at most ``max_rows`` rows. On a wide table, f takes ``n_counts`` values that are
    spread on a logarithmic scale; 0 takes all. "PCA order" skips the Laplacian score.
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
                counts = np.arange(1, table.shape[1] + 1)
                if n_counts and len(counts) > _TRY_ALL:
                    counts = np.unique(np.geomspace(1, len(counts), n_counts).round().astype(int))
                curve = _curve(study, table, test, linkage, counts)
                yield curve.assign(method=method, scaling=scaling, eps=eps)

    return _over_splits(run, study, n_splits, seed)


def best(curves: pd.DataFrame) -> pd.DataFrame:
    """Each curve at the thesis's choice of f: the highest Rand index, then the smallest f.

    "fresh_error" is its classError at the f that the next split chose instead.
    """
    curves = curves.reset_index(drop=True)
    keys = ["data", "scaling", "method", "eps", "split"]
    chosen = curves.loc[curves.groupby(keys, sort=False)["rand"].idxmax()]
    other_f = chosen.groupby(keys[:-1])["f"].transform(lambda f: np.roll(f, -1))
    fresh = chosen[keys].assign(f=other_f).merge(curves, how="left")["class_error"]
    return chosen.assign(fresh_error=fresh.to_numpy())


def leads(results: pd.DataFrame) -> pd.DataFrame:
    """Each other method's classError less PCA-LAP's, by scaling, set and split."""
    errors = results.pivot_table("class_error", ["scaling", "data", "split"], "method", sort=False)
    return errors.drop(columns="PCA-LAP").sub(errors["PCA-LAP"], axis=0)


def _over_splits(
    run: Callable[..., Iterator[pd.DataFrame]], study: Study, count: int, seed: int
) -> pd.DataFrame:
    def one(split: int) -> pd.DataFrame:
        return pd.concat(run(np.random.RandomState([seed, split]))).assign(split=split)

    return pd.concat(parallel_map(one, range(count), -1, study.title)).assign(data=study.title)


def _order(ranker: Any, train: Floats) -> Ints:
    return np.argsort(clone(ranker).fit(train).ranking_)


def _curve(study: Study, ranked: Floats, test: Ints, linkage: str, counts: Any) -> pd.DataFrame:
    partitions = cluster_sweep(ranked, study.n_classes, counts, linkage)
    return pd.DataFrame({"f": counts} | agreement(study.y[test], partitions))
