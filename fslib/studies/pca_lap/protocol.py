"""The experiments. Each returns a tidy table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from fslib.core.arrays import Floats, Ints
from fslib.core.parallel import parallel_map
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
METHODS = ("PCA-LAP", "Maximum variance", "Laplacian score", "SPEC")
CONTROLS = ("PCA order", "PCA-LAP, unscaled", "Laplacian score, standardised")
THRESHOLDS = (1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2)
# Table 3.3 implies 1,238 test rows, which is what drawing 75% of Madelon's 2,600 leaves.
TABLE_FRACTION = 0.75
TABLE_MAX_COUNT = 60


@dataclass(frozen=True)
class Settings:
    """The notebook's parameters. The defaults are our reading of the thesis."""

    eps: float = 1e-3
    n_neighbors: int = 5
    linkage: str = "complete"
    n_splits: int = 3
    table_splits: int = 20
    usps_counts: int = 12
    seed: int = 0


class Study:
    """A data set with its principal components, which all splits share, as in the thesis."""

    def __init__(self, name: str) -> None:
        X, y, _ = load(name)
        self.name, self.title = name, TITLES[name]
        self.X, self.y = np.ascontiguousarray(X, dtype=float), y.to_numpy()
        self.n_classes = y.nunique()

    @cached_property
    def _pca(self) -> tuple[Floats, Floats]:
        pca = PrincipalComponents(self.X, standardize=True)
        return pca.eigenvalues, pca.scores(len(pca.axes))

    @property
    def eigenvalues(self) -> Floats:
        return self._pca[0]

    def components(self, eps: float) -> Floats:
        """The rows on the standardised components that the eigenvalue rule keeps."""
        return self._pca[1][:, : count_components(self.eigenvalues, eps, "eigenvalue")]


def load_studies(names: Sequence[str]) -> dict[str, Study]:
    """Those of the named sets that are available, or else the two bundled ones."""
    absent = missing(*names)
    present = [name for name in names if name not in absent] or ["wine", "zoo"]
    return {name: Study(name) for name in present}


def describe(studies: Mapping[str, Study], eps: float) -> pd.DataFrame:
    rows = [
        (s.title, *s.X.shape, s.n_classes, s.components(eps).shape[1]) for s in studies.values()
    ]
    return pd.DataFrame(rows, columns=["data", "rows", "columns", "classes", "components (q)"])


def two_groups(seed: int) -> pd.DataFrame:
    """A toy table: one column is wide noise, and the other is narrow and splits the rows in two."""
    random = np.random.default_rng(seed)
    groups = np.repeat([-1.0, 1.0], 40) + random.normal(scale=0.07, size=80)
    return pd.DataFrame({"noise": random.normal(scale=1.6, size=80), "groups": groups})


def component_counts(study: Study) -> pd.DataFrame:
    """q at each of the thesis's thresholds, under four readings of its rule."""
    rows = [
        {"gaps between": f"{gap}s", "stop at": stop}
        | {f"{eps:.0e}": count_components(study.eigenvalues, eps, gap, rule) for eps in THRESHOLDS}
        for gap in ("ratio", "eigenvalue")
        for rule, stop in (("first", "first small gap"), ("last", "last large gap"))
    ]
    return pd.DataFrame(rows)


def threshold_runs(study: Study, settings: Settings) -> pd.DataFrame:
    """Table 3.3's experiment: PCA-LAP's best result for each split and threshold."""
    kept = {eps: study.components(eps) for eps in THRESHOLDS}
    distinct = {table.shape[1]: table for table in kept.values()}

    def run(train: Ints, test: Ints, _: Any) -> Iterator[pd.DataFrame]:
        results = {}
        for q, table in distinct.items():
            order = _ranked(_laplacian(settings), table[train])[:TABLE_MAX_COUNT]
            results[q] = best(_curve(study, table[test][:, order], test, settings).assign(q=q), "q")
        return (results[table.shape[1]].assign(eps=eps) for eps, table in kept.items())

    return _over_splits(run, study, settings.table_splits, TABLE_FRACTION, settings.seed)


def curves(studies: Mapping[str, Study], settings: Settings) -> pd.DataFrame:
    """The four measures for each data set, split, method or control, and number of features f."""
    return pd.concat([_curves(study, settings) for study in studies.values()], ignore_index=True)


def _curves(study: Study, settings: Settings) -> pd.DataFrame:
    components = study.components(settings.eps)
    unscaled = PrincipalComponents(study.X, standardize=False).scores(components.shape[1])
    laplacian = partial(_laplacian, settings)
    entries: list[tuple[Floats, Any]] = [
        (components, laplacian),
        (study.X, MaxVariance),
        (study.X, laplacian),
        (study.X, partial(SPEC, self_loops=True, standardize=False)),
        (components, None),
        (unscaled, laplacian),
    ]
    if study.name in ("wine", "zoo"):  # the sets whose columns have different units
        entries.append((study.X / study.X.std(axis=0), laplacian))

    def run(train: Ints, test: Ints, _: Any) -> Iterator[pd.DataFrame]:
        for method, (table, selector) in zip(METHODS + CONTROLS, entries, strict=False):
            order = _ranked(selector(), table[train]) if selector else slice(None)
            yield _curve(study, table[test][:, order], test, settings).assign(method=method)

    return _over_splits(run, study, settings.n_splits, 1.0, settings.seed)


def best(results: pd.DataFrame, *groups: str) -> pd.DataFrame:
    """The thesis's choice of f in each group: the highest Rand index, then the smallest f."""
    return results.loc[results.groupby(list(groups), sort=False)["rand"].idxmax()]


def comparison(results: pd.DataFrame, methods: Sequence[str]) -> pd.DataFrame:
    """Each method's measures at its best f, over the splits."""
    chosen = best(results[results["method"].isin(methods)], "data", "method", "split")
    return chosen.groupby(["data", "method"], sort=False).agg(
        **{
            "Rand": ("rand", "mean"),
            "classError": ("class_error", "mean"),
            "sd": ("class_error", "std"),
            "adjusted Rand": ("adjusted_rand", "mean"),
            "Hungarian error": ("hungarian_error", "mean"),
            "median f": ("f", "median"),
        }
    )


def errors_by_method(results: pd.DataFrame, methods: Sequence[str]) -> pd.DataFrame:
    """Mean classError, with a row for each data set and a column for each method."""
    errors = comparison(results, methods)["classError"].unstack()
    return errors.loc[results["data"].unique(), [m for m in methods if m in errors]]


def optimism(studies: Mapping[str, Study], settings: Settings) -> pd.DataFrame:
    """PCA-LAP on one half of the test rows, with f chosen in four ways.

    f comes from the "same" half or the "other" half; the labels are "true" or "shuffled".
    Madelon has the splits of Table 3.3.
    """
    return pd.concat([_optimism(study, settings) for study in studies.values()], ignore_index=True)


def _optimism(study: Study, settings: Settings) -> pd.DataFrame:
    table = study.components(settings.eps)

    def run(train: Ints, test: Ints, random: np.random.RandomState) -> Iterator[pd.DataFrame]:
        order = _ranked(_laplacian(settings), table[train])
        counts = _counts(study, len(order), settings)
        halves = np.array_split(random.permutation(test), 2)
        partitions = [
            cluster_sweep(table[rows][:, order], study.n_classes, counts, settings.linkage)
            for rows in halves
        ]
        for labels, y in (("true", study.y), ("shuffled", random.permutation(study.y))):
            same, other = (
                pd.DataFrame({"f": counts} | agreement(y[rows], found))
                for rows, found in zip(halves, partitions, strict=True)
            )
            for name, chooser in (("same", same), ("other", other)):
                yield same.loc[[chooser["rand"].idxmax()]].assign(labels=labels, chosen_on=name)

    if study.name == "madelon":
        return _over_splits(run, study, settings.table_splits, TABLE_FRACTION, settings.seed)
    return _over_splits(run, study, settings.n_splits, 1.0, settings.seed)


def optimism_summary(runs: pd.DataFrame) -> pd.DataFrame:
    """Means over the splits."""

    def mean(measure: str, labels: str, chosen_on: str) -> pd.Series:
        rows = runs[(runs["labels"] == labels) & (runs["chosen_on"] == chosen_on)]
        return rows.groupby("data", sort=False)[measure].mean()

    return pd.DataFrame(
        {
            "splits": runs.groupby("data", sort=False)["split"].nunique(),
            "error, f from same rows": mean("class_error", "true", "same"),
            "error, f from other rows": mean("class_error", "true", "other"),
            "shuffled, same rows": mean("class_error", "shuffled", "same"),
            "shuffled, other rows": mean("class_error", "shuffled", "other"),
            "shuffled, Rand": mean("rand", "shuffled", "same"),
        }
    )


def _over_splits(
    run: Callable[..., Iterator[pd.DataFrame]], study: Study, count: int, fraction: float, seed: int
) -> pd.DataFrame:
    def one(split: int) -> pd.DataFrame:
        random = np.random.RandomState([seed, split])
        train, test = bootstrap_split(len(study.y), fraction, random)
        return pd.concat(run(train, test, random)).assign(data=study.title, split=split)

    n_jobs = 1 if study.name == "usps" else -1  # each of its splits takes 200 MB
    return pd.concat(parallel_map(one, range(count), n_jobs, study.title), ignore_index=True)


def _laplacian(settings: Settings) -> LaplacianScore:
    return LaplacianScore(n_neighbors=settings.n_neighbors, standardize=False, merge_repeats=False)


def _ranked(selector: Any, train: Floats) -> Ints:
    return np.argsort(selector.fit(train).ranking_)


def _counts(study: Study, n_columns: int, settings: Settings) -> Ints:
    if study.name == "usps" and settings.usps_counts:
        return np.unique(np.geomspace(1, n_columns, settings.usps_counts).round().astype(int))
    return np.arange(1, n_columns + 1)


def _curve(study: Study, ranked: Floats, test: Ints, settings: Settings) -> pd.DataFrame:
    counts = _counts(study, ranked.shape[1], settings)
    partitions = cluster_sweep(ranked, study.n_classes, counts, settings.linkage)
    return pd.DataFrame({"f": counts} | agreement(study.y[test], partitions))
