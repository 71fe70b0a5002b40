"""The thesis's data with each column shuffled on its own, which leaves no structure to find."""

import numpy as np

from fslib.data import load
from fslib.laplacian import LaplacianScore
from fslib.studies.pca_lap import claims, protocol
from fslib.workbook.catalog import find
from fslib.workbook.parameters import declared


def judged():
    random, studies = np.random.default_rng(0), {}
    for name in ("madelon", "isolet"):
        X, y, _ = load(name)
        studies[name] = protocol.Study(name, random.permuted(X.to_numpy(), axis=0), y)
    madelon = studies["madelon"]
    # All the rows, since they set a run's scatter. Fewer columns of noise are quicker.
    small = protocol.Study("madelon", madelon.X[:, :20], madelon.y)
    ranker = LaplacianScore(standardize=False, merge_repeats=False)
    n_splits = declared(find("pca_lap"))["table_splits"].default
    runs = protocol.best(protocol.over_thresholds(small, ranker, "complete", n_splits, 0))
    return [*claims.of_the_plots(studies), claims.of_the_table(runs)]
