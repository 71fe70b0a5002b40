"""What the example prints or asserts, our own checks, and the rules that test them."""

from typing import Any

import pandas as pd

from fslib.studies.claims import Claim, said_in
from fslib.studies.intervals import median_interval, share_interval
from fslib.studies.robust_nca.protocol import DEFAULT, RECIPE

_on_squared = said_in("MathWorks example, section on the non-robust loss")
_on_epsilon = said_in("MathWorks example, section on the built-in robust loss")
_on_bounded = said_in("MathWorks example, section on the custom loss")
_in_closing = said_in("MathWorks example, last section")

# The intact cells of our copy: step, F, largest gradient, step length. Step -1 is the summary
# under each log, which equals ours only if our solver stops at the same step.
_LOGS: dict[str, list[tuple[Any, ...]]] = {
    "squared": [
        (0, "6.414642", "8.430e-01", None),
        (1, "6.066100", None, None),
        (4, "4.808456", "2.505e-01", "9.352e-01"),
        (8, "4.258539", "3.629e-01", None),
        (12, "4.059690", "1.584e-01", "5.213e-01"),
        (13, "4.029208", "7.411e-02", None),
        (16, "3.986929", "6.158e-02", "2.993e-01"),
        (17, "3.976342", "4.966e-02", "2.213e-01"),
        (21, "3.945475", "3.119e-02", "1.698e-01"),
        (22, "3.941567", "2.350e-02", "1.293e-01"),
        (26, "3.938013", "5.449e-03", "6.773e-02"),
        (30, "3.937784", "2.448e-03", "1.265e-02"),
        (34, "3.937777", "1.959e-04", "1.537e-03"),
        (35, None, "1.162e-04", "1.464e-03"),
        (39, None, "8.614e-06", "3.698e-05"),
        (40, "3.937777", "3.159e-06", "5.299e-05"),
        (-1, None, "7.054e-07", "7.036e-06"),
    ],
    "bounded": [
        (0, None, "4.921e-02", None),
        (3, "0.5677090", "2.666e-02", "7.583e-01"),
        (4, "0.5620806", None, None),
        (7, "0.5614653", "4.118e-04", "2.466e-02"),
        (8, "0.5614620", "1.307e-04", "1.373e-02"),
        (12, "0.5614610", "3.174e-06", "4.742e-04"),
        (13, "0.5614610", "7.896e-07", "1.683e-04"),
        (-1, None, "7.896e-07", "1.683e-04"),
    ],
}

LOGS = {
    loss: Claim(
        f"{loss}_log",
        f"With the {loss} loss, NCA's solver takes the steps of the printed log.",
        "objectives, gradients and step lengths",
        "Every number that is intact in our copy is equal in every printed digit.",
        kind="printed",
        source=f"MathWorks example, the solver's log for the {loss} loss",
        evidence="solver_logs",
    )
    for loss in _LOGS
}
LAMBDA_MATTERS = _on_squared(
    "lambda_matters",
    "How well NCA selects depends heavily on its penalty, lambda.",
    rule="Over the source's positive lambdas, the number of features that the squared loss wrongly "
    "keeps or drops changes by at least 3.",
    evidence="wrong_features",
)
SQUARED_FOLLOWS = _on_squared(
    "squared_follows",
    "With the squared loss, the fit chases every row, the outliers too.",
    rule="The fitted values follow the outliers at least 90% of the way.",
    evidence="pull",
)
SQUARED_MISLED = _on_squared(
    "squared_misled",
    "With outliers in y, the squared loss selects many irrelevant features.",
    rule="At least 5 of the 17 irrelevant features are selected.",
    evidence="selections",
)
EPSILON_FEWER = _on_epsilon(
    "epsilon_fewer",
    "The epsilon-insensitive loss selects fewer features than the squared loss.",
    rule="The median run of the stochastic solver keeps at least one fewer.",
    evidence="selections",
)
EPSILON_PULLED = _on_epsilon(
    "epsilon_still_pulled",
    "With the epsilon-insensitive loss, the outliers still sway the selection.",
    rule="In the median run, deleting the outliers adds or removes at least one feature.",
    evidence="pull",
)
BOUNDED_UNMOVED = _on_bounded(
    "bounded_unmoved",
    "With the bounded loss, the outliers do not sway the selection.",
    rule="Some features are selected, and deleting the outliers adds or removes none.",
    evidence="pull",
)
BOUNDED_SELECTS = _on_bounded(
    "bounded_selects",
    "A bounded loss, written by the user as a function, selects just features 4, 7 and 13.",
    rule="At the printed lambda, no feature is wrongly kept or dropped.",
    evidence="selections",
)
ORDER = _in_closing(
    "robustness_order",
    "The bounded loss is the most robust of the three, and the squared loss the least.",
    rule="From each to the next, the median run wrongly keeps or drops at least one feature more.",
    evidence="selections",
)
# The source's recipe and our own default face one rule.
NEW_SAMPLES = {
    method: Claim(
        name,
        f"The bounded loss, {how}, selects just the relevant features in new samples.",
        "",
        "It does so in at least 9 samples of 10.",
        kind="ours",
        evidence="recovery",
    )
    for method, name, how in [
        (RECIPE, "other_samples", "tuned as published"),
        (DEFAULT, "robust_tuning", "with fslib's defaults"),
    ]
}
SOURCE_CLAIMS = [
    *LOGS.values(),
    *(LAMBDA_MATTERS, SQUARED_FOLLOWS, SQUARED_MISLED, EPSILON_FEWER, EPSILON_PULLED),
    *(BOUNDED_SELECTS, BOUNDED_UNMOVED, ORDER),
]


def solver_logs(fits: pd.DataFrame) -> pd.DataFrame:
    """Each intact number of the two printed logs, beside ours with the same digits."""
    lines = []
    for loss, log in _LOGS.items():
        model: Any = fits.loc[loss, "model"]
        histories = (model.objective_history_, model.gradient_history_, model.step_history_)
        columns = dict(zip(("F", "largest gradient", "step length"), histories, strict=True))
        for step, *texts in log:
            for (name, history), text in zip(columns.items(), texts, strict=True):
                if text:
                    ours = _with_digits_of(text, history[step]) if step < len(history) else ""
                    lines.append((loss, "last" if step < 0 else step, name, text, ours))
    table = pd.DataFrame(lines, columns=["loss", "step", "number", "printed", "ours"])
    return table.assign(equal=table["printed"] == table["ours"])


def _with_digits_of(printed: str, value: float) -> str:
    decimals = len(printed.partition(".")[2].partition("e")[0])
    return format(value, f".{decimals}{'e' if 'e' in printed else 'f'}")


def of_the_source(fits: pd.DataFrame, wrong: pd.Series) -> list[Claim]:
    """From what ``printed_fits`` and ``wrong_features`` give on the source's sample."""
    squared, bounded = (fits.loc[[loss]].iloc[0] for loss in ("squared", "bounded"))
    # A few runs of the stochastic solver change with the processor, so only medians are shown.
    kept, changed, middle = (
        median_interval(fits.loc[["epsilon-insensitive"]][name])
        for name in ("kept", "changed", "wrong")
    )
    logs = [
        LOGS[str(loss)].judge(f"{equal.sum()} of {len(equal)} numbers are equal", equal.all())
        for loss, equal in solver_logs(fits).groupby("loss", sort=False)["equal"]
    ]
    least, most = wrong.min(), wrong.max()
    return [
        *logs,
        LAMBDA_MATTERS.judge(f"from {least} to {most} wrong features", most - least >= 3),
        SQUARED_FOLLOWS.judge(f"{squared.followed:.0%} of the way", squared.followed >= 0.9),
        SQUARED_MISLED.judge(f"{squared.irrelevant} irrelevant features", squared.irrelevant >= 5),
        EPSILON_FEWER.judge_draws(
            f"{kept.estimate:g} against {squared.kept}", kept, high=squared.kept - 1
        ),
        EPSILON_PULLED.judge_draws(f"{changed.estimate:g} features change", changed, low=1),
        BOUNDED_SELECTS.judge(f"{bounded.wrong} wrong features", bounded.wrong == 0),
        BOUNDED_UNMOVED.judge(
            f"{bounded.changed} features change", bounded.kept > 0 and bounded.changed == 0
        ),
        ORDER.judge_draws(
            f"{bounded.wrong}, then {middle.estimate:g}, then {squared.wrong} wrong features",
            middle,
            low=bounded.wrong + 1,
            high=squared.wrong - 1,
        ),
    ]


def our_checks(trials: pd.DataFrame) -> list[Claim]:
    """From what ``recovery`` gives on new samples."""
    if trials.empty:
        return [claim.not_run("no new samples were drawn") for claim in NEW_SAMPLES.values()]
    exact = {method: trials.loc[trials["method"] == method, "exact"] for method in NEW_SAMPLES}
    return [
        NEW_SAMPLES[method].judge_draws(
            f"{hits.sum()} of {len(hits)} samples", share_interval(hits), low=0.9
        )
        for method, hits in exact.items()
    ]
