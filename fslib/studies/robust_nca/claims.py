"""What the example prints or asserts."""

import pandas as pd

from fslib.nca import NCARegressorCV
from fslib.studies.claims import Claim
from fslib.studies.robust_nca.protocol import RECIPE, RELEVANT, listed, selected

_DIGITS = "equal in every printed digit"

# Each printed number, by the id of its claim.
_PRINTED = {
    "squared_lambda": ("Cross-validation of the squared loss picks this lambda.", "0.0231"),
    "squared_start": ("With the squared loss, the objective starts at this value.", "6.414642"),
    "squared_end": ("With the squared loss, the objective ends at this value.", "3.937777"),
    "epsilon_lambda": (
        "Cross-validation of the epsilon-insensitive loss picks this lambda.",
        "0.0187",
    ),
    "bounded_lambda": ("Cross-validation of the bounded loss picks this lambda.", "0.0165"),
    "bounded_end": ("With the bounded loss, the objective ends at this value.", "0.5614610"),
    "bounded_steps": ("With the bounded loss, L-BFGS stops after this many steps.", "13"),
}
_CAVEATS = {
    "epsilon_lambda": ", by another solver on other folds",
    "bounded_lambda": ", but on other folds",
}
SQUARED_MISLED = Claim(
    "squared_misled",
    "With outliers in y, the squared loss selects irrelevant features.",
    "many irrelevant features",
    "at least 3 of the 17 irrelevant features are selected",
)
BOUNDED_SELECTS = Claim(
    "bounded_selects",
    "The bounded loss selects exactly the relevant features.",
    listed(RELEVANT),
    "exactly these; partly if others come with them",
)
OTHER_SAMPLES = Claim(
    "other_samples",
    "The bounded loss, tuned as published, finds the relevant features in other samples too.",
    "shown for one sample",
    "exactly 4, 7, 13 in 90% of new samples; partly if they lead in half",
)


def judge(
    squared: NCARegressorCV,
    epsilon: NCARegressorCV,
    bounded: NCARegressorCV,
    trials: pd.DataFrame,
    *,
    published: bool,
    n_outliers: int,
) -> list[Claim]:
    ours = {
        "squared_lambda": squared.alpha_,
        "squared_start": squared.objective_history_[0],
        "squared_end": squared.objective_history_[-1],
        "epsilon_lambda": epsilon.alpha_,
        "bounded_lambda": bounded.alpha_,
        "bounded_end": bounded.objective_history_[-1],
        "bounded_steps": bounded.n_iter_,
    }
    kept = selected(bounded)
    return [
        *(_printed(name, value, published) for name, value in ours.items()),
        _misled(squared) if n_outliers else SQUARED_MISLED.not_run("the sample has no outliers"),
        BOUNDED_SELECTS.judge(listed(kept), kept == RELEVANT, set(kept) >= set(RELEVANT)),
        _other_samples(trials[trials["method"] == RECIPE]),
    ]


def _printed(name: str, value: float, published: bool) -> Claim:
    statement, printed = _PRINTED[name]
    claim = Claim(name, statement, printed, _DIGITS)
    if not published:
        return claim.not_run("needs the published sample")
    ours = f"{value:.{len(printed.partition('.')[2])}f}"
    return claim.judge(ours + _CAVEATS.get(name, ""), ours == printed)


def _misled(squared: NCARegressorCV) -> Claim:
    extra = len(set(selected(squared)) - set(RELEVANT))
    return SQUARED_MISLED.judge(f"{extra} irrelevant features", extra >= 3)


def _other_samples(trials: pd.DataFrame) -> Claim:
    if trials.empty:
        return OTHER_SAMPLES.not_run("no other samples were drawn")
    exact, leads = trials["exact"], trials["leads"]
    return OTHER_SAMPLES.judge(
        f"exactly these in {exact.sum()} of {len(trials)} samples; they lead in {leads.sum()}",
        exact.mean() >= 0.9,
        leads.mean() >= 0.5,
    )
