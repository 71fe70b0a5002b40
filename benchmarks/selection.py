"""AutoSelector beside forward selection by BIC on real columns, and beside Boruta for speed."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.datasets import make_friedman1
from sklearn.metrics import f1_score

from benchmarks.harness import Comparison, Finding, Footprint, Trial, compare, footprint
from benchmarks.nca import madelon, timed_fit
from benchmarks.tasks.selection import REAL_TABLES, noise, planted, real_table, tasks
from fslib import AutoSelector
from fslib.data import missing

FRESH_SEEDS = range(1000, 1010)  # none of them had a part in the design
_NOISE_RUNS = 100


def ours(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    return AutoSelector().fit(X, y).get_support()


def _linear_fits(X: pd.DataFrame, y: np.ndarray) -> Callable:
    """A function from a mask of columns to their fit's squared error and degrees of freedom."""
    coded = partial(pd.get_dummies, drop_first=True, dtype=float)
    blocks = [coded(X[[name]]).to_numpy(float) for name in X]
    Y = stats.zscore(pd.get_dummies(y).to_numpy(float)) if y.dtype.kind == "U" else y[:, None]

    def fit(kept: np.ndarray) -> tuple[float, int]:
        A = np.column_stack([np.ones(len(Y)), *(blocks[j] for j in np.flatnonzero(kept))])
        slopes, _, rank, _ = np.linalg.lstsq(A, Y)
        return np.square(Y - A @ slopes).sum(), len(Y) - rank

    return fit


def forward_bic(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Forward selection of whole columns in a linear model, for as long as BIC falls."""
    fit, (n, p) = _linear_fits(X, y), X.shape

    def bic(kept: np.ndarray) -> float:
        error, freedom = fit(kept)
        return n * np.log(error) + (n - freedom) * np.log(n) if freedom > 1 else np.inf

    kept = np.zeros(p, bool)
    while bic(best := min(kept | np.eye(p, dtype=bool), key=bic)) < bic(kept):
        kept = best
    return kept


def overwhelming(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """The columns with p < 1e-4 beside all the others in a linear model."""
    fit, p = _linear_fits(X, y), X.shape[1]
    lines = len(set(y)) if y.dtype.kind == "U" else 1
    full, free = fit(np.ones(p, bool))
    errors, freedoms = np.transpose([fit(others) for others in ~np.eye(p, dtype=bool)])
    used = np.maximum(freedoms - free, 1)
    return stats.f.sf((errors - full) / used / (full / free), used * lines, free * lines) < 1e-4


def boruta(X: pd.DataFrame, y: np.ndarray, greedy: bool = False) -> np.ndarray:
    """bankai-boruta, which needs numbers and classes: a numeric y is cut at its quartiles."""
    from bankai_boruta import BankaiBoruta

    coded = X.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    classes = y if len(set(y)) == 2 else np.digitize(y, np.quantile(y, [0.25, 0.5, 0.75]))
    model = BankaiBoruta(random_state=0, greedy=greedy).fit(
        coded.fillna(coded.median()).to_numpy(), 1 * classes
    )
    return np.asarray(model.support_)


@cache
def real_results(select: Callable) -> pd.DataFrame:
    """One row for each measurement on each real table."""
    rows = []
    for table in REAL_TABLES:
        X, y, rng = real_table(table)
        made = planted(X, y.dtype.kind == "U", rng)
        found = [("F1", f1_score(true, select(X, target))) for target, true in made]
        for _ in range(10):
            found.append(("shuffled", select(X, rng.permutation(y)).any()))
            found.append(("unequal", select(X, noise(X, "unequal", rng)).any()))
        kept = select(X, y)
        found += [("empty", not kept.any()), *(("missed", not k) for k in kept[overwhelming(X, y)])]
        rows += [(table.split()[1], measure, float(value)) for measure, value in found]
    return pd.DataFrame(rows, columns=["table", "measure", "value"])


def trials() -> Iterator[Trial]:
    mine, theirs = (
        real_results(select).query("measure == 'F1'").groupby("table", sort=False)["value"].mean()
        for select in (ours, forward_bic)
    )
    for table, score in mine.items():
        yield Trial(table, "F1 of the planted columns", score, "forward BIC", theirs[table], False)


def _task(name: str) -> tuple:
    return next(task[1:4] for task in tasks(FRESH_SEEDS[0]) if task[0] == name)


def comparisons() -> Iterator[Comparison]:
    for name in ("friedman", "xor3", "mixed"):
        yield _against_boruta(name, greedy=False)
    yield _against_boruta("friedman", greedy=True)


def _against_boruta(name: str, greedy: bool) -> Comparison:
    X, y, relevant = _task(name)
    return compare(
        f"AutoSelector.fit, {name}",
        "{} x {}".format(*X.shape),
        lambda: ours(X, y),
        "bankai-boruta, greedy" if greedy else "bankai-boruta",
        lambda: boruta(X, y, greedy),
        target=10,
        answers=lambda a, b: f"F1 {f1_score(relevant, a):.2f} against {f1_score(relevant, b):.2f}",
    )


def footprints() -> Iterator[Footprint]:
    for n, p in [(20_000, 50), (300, 20_000)]:
        yield footprint("AutoSelector().fit", f"{n} x {p}", partial(_fit, n, p), limit_mb=800)


def _friedman(n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    return make_friedman1(n, p, noise=1.0, random_state=0)


def _fit(n: int, p: int) -> None:
    AutoSelector().fit(*_friedman(n, p))


def _noise(kind: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng([seed, FRESH_SEEDS[0]])
    X, y = rng.normal(size=(200, 50)), rng.normal(size=200)
    rows = np.repeat(np.arange(66), 3)
    repeated = X[rows] + 0.05 * rng.normal(size=(198, 50)), y[rows] + 0.3 * rng.normal(size=198)
    return {
        "numbers": (X, y),
        "triplicates that are not declared": repeated,
        "random walks": (X[:, :8].cumsum(axis=0), y.cumsum()),
    }[kind]


def findings() -> Iterator[Finding]:
    mine, theirs = (real_results(s).groupby("measure")["value"].mean() for s in (ours, forward_bic))
    for measure, question, target in [
        ("shuffled", "how often is anything selected for a shuffled target?", "at most 5%"),
        ("unequal", "how often is anything selected for unequal noise?", "at most 5%"),
        ("empty", "how often is the list for the real target empty?", "never"),
        ("missed", "how many columns with p < 0.0001 in a linear model are missed?", "at most 10%"),
    ]:
        measured = f"{mine[measure]:.1%}; forward BIC {theirs[measure]:.1%}"
        yield Finding(f"On {len(REAL_TABLES)} real tables, {question}", measured, target)
    known = (task[1:4] for seed in FRESH_SEEDS for task in tasks(seed) if task[3] is not None)
    score = np.mean([f1_score(relevant, ours(X, y)) for X, y, relevant in known])
    question = "What is the F1 on generated tasks with curved and joint effects?"
    yield Finding(question, f"{score:.3f}", "at least 0.96")
    for kind in ("numbers", "triplicates that are not declared", "random walks"):
        alarms = sum(ours(*_noise(kind, seed)).any() for seed in range(_NOISE_RUNS))
        question = f"How often is anything selected from pure noise ({kind})?"
        yield Finding(question, f"in {alarms} of {_NOISE_RUNS} runs", "at most 5%")
    model, seconds = timed_fit(AutoSelector(), *_friedman(20_000, 50))
    measured = f"{', '.join(sorted(model.reasons_))} in {seconds:.1f} s"
    yield Finding("What is selected from Friedman's 20,000 x 50?", measured, "x0 to x4 in 1 s")
    if not missing("madelon"):
        X, y, true = madelon()
        model, seconds = timed_fit(AutoSelector(), X, y)
        named = {*model.reasons_, *model.stand_ins_}
        yield Finding(
            "Are Madelon's 20 true columns selected, or named as stand-ins?",
            f"{len(named & true)} true and {len(named - true)} false, in {seconds:.1f} s",
            "all 20 in 3 s",
        )
