"""What the example prints or asserts, and our own checks."""

from typing import Any

import numpy as np
import pandas as pd

from fslib.studies.claims import Claim
from fslib.studies.intervals import mean_interval, median_interval, share_interval
from fslib.studies.robust_nca.protocol import (
    DEFAULT,
    PRINTED_POINT,
    RECIPE,
    Sample,
    listed,
    source_grid,
)

_SQUARED, _EPSILON, _BOUNDED = _LOSSES = tuple(PRINTED_POINT)
_SECTIONS = {
    _SQUARED: "MathWorks example, section on the non-robust loss",
    _EPSILON: "MathWorks example, section on the built-in robust loss",
    _BOUNDED: "MathWorks example, section on the custom loss",
    "why": "MathWorks example, last section, on why the loss matters",
}
# The rows that are legible in our copy: step, F, largest gradient, step length.
_LOGS: dict[str, list[tuple[Any, ...]]] = {
    _SQUARED: [
        (0, "6.414642", "8.430e-01", None),
        (4, "4.808456", "2.505e-01", "9.352e-01"),
        (12, "4.059690", "1.584e-01", "5.213e-01"),
        (13, "4.029208", "7.411e-02", None),
        (16, "3.986929", "6.158e-02", "2.993e-01"),
        (17, "3.976342", "4.966e-02", "2.213e-01"),
        (21, "3.945475", "3.119e-02", "1.698e-01"),
        (22, "3.941567", "2.350e-02", "1.293e-01"),
        (26, "3.938013", "5.449e-03", "6.773e-02"),
        (30, "3.937784", "2.448e-03", "1.265e-02"),
        (34, "3.937777", "1.959e-04", "1.537e-03"),
        (40, "3.937777", "3.159e-06", "5.299e-05"),
        (-1, None, "7.054e-07", "7.036e-06"),
    ],
    _BOUNDED: [
        (0, None, "4.921e-02", None),
        (3, "0.5677090", "2.666e-02", "7.583e-01"),
        (4, "0.5620806", None, None),
        (7, "0.5614653", "4.118e-04", "2.466e-02"),
        (8, "0.5614620", "1.307e-04", "1.373e-02"),
        (12, "0.5614610", "3.174e-06", "4.742e-04"),
        (13, "0.5614610", "7.896e-07", "1.683e-04"),
    ],
}
# By id: the loss, the fitted attribute, the place in it, the words, and the printed number.
_NUMBERS = {
    "squared_start": (_SQUARED, "objective_history_", 0, "the objective starts at", "6.414642"),
    "squared_end": (_SQUARED, "objective_history_", -1, "the objective ends at", "3.937777"),
    "bounded_end": (_BOUNDED, "objective_history_", -1, "the objective ends at", "0.5614610"),
    "bounded_steps": (_BOUNDED, "n_iter_", 0, "the solver's last step is number", "13"),
}


def judge(
    sample: Sample, searches: pd.DataFrame, path: pd.DataFrame, fits: pd.DataFrame
) -> tuple[list[Claim], str]:
    """The source's claims, and the findings in words. The tables hold lines of ``describe``."""
    whole = fits[fits["rows"] == "all"]
    by_loss = {loss: whole[whole["loss"] == loss] for loss in _LOSSES}
    squared, epsilon, bounded = by_loss.values()
    clean = fits[(fits["rows"] != "all") & (fits["loss"] == _BOUNDED)].iloc[0]
    claims = [
        *(_typical_lambda(loss, searches[searches["loss"] == loss]) for loss in _LOSSES),
        *(_number(name, by_loss) for name in _NUMBERS),
        *(_log(loss, by_loss[loss]["model"].iloc[0]) for loss in _LOGS),
        _lambda_matters(path),
        *_squared(squared.iloc[0]),
        *_epsilon(epsilon, squared.iloc[0]),
        *_bounded(bounded.iloc[0], clean),
        _most_robust(squared.iloc[0], epsilon, bounded.iloc[0]),
    ]
    printed = source_grid()[fits["loss"].map(PRINTED_POINT)]
    if not sample.is_published:
        reason = "the sample is not the source's"
    elif not all(table["published"].all() for table in (searches, path, fits)):
        reason = "a fit was made on another sample, or with settings that are not the source's"
    elif not np.allclose(fits["lambda"], printed):
        reason = "a fit was not made at the printed lambda"
    else:
        return claims, _findings(claims, searches, squared.iloc[0], epsilon, bounded.iloc[0])
    return [claim.not_run(reason) for claim in claims], f"No claim is judged, because {reason}."


def _findings(
    claims: list[Claim],
    searches: pd.DataFrame,
    squared: pd.Series,
    epsilon: pd.DataFrame,
    bounded: pd.Series,
) -> str:
    exact = [c.verdict == "reproduced" for c in claims if c.id in _NUMBERS or "_log" in c.id]
    return (
        f"At the printed penalties, {sum(exact)} of {len(exact)} checks of the solver's output "
        f"agree in every digit. The bounded loss selects features {listed(bounded['selected'])}, "
        f"while the squared loss keeps {squared['irrelevant kept']} irrelevant ones. "
        f"The epsilon-insensitive loss typically keeps {epsilon['kept'].median():g} features "
        f"against {squared['kept']}, but loses {epsilon['relevant missed'].median():g} of the 3 "
        "relevant ones, which the source does not mention. "
        "The printed penalties cannot be matched exactly, because the source does not give its "
        f"folds: ours choose anything from {searches['lambda'].min():.4f} to "
        f"{searches['lambda'].max():.4f}."
    )


def _typical_lambda(loss: str, searches: pd.DataFrame) -> Claim:
    printed, ours = source_grid()[PRINTED_POINT[loss]], searches["lambda"]
    near = (ours / printed).between(0.75, 1.25)
    return Claim(
        f"{loss.partition('-')[0]}_lambda",
        f"For the {loss} loss, the printed lambda is an ordinary result of cross-validation.",
        f"{printed:.4f}",
        "The source's folds are unknown. At least 1 in 20 random dealings of the folds must "
        "choose a lambda within 25% of it.",
        kind="printed",
        source=_SECTIONS[loss],
        evidence="cross_validation",
    ).judge_draws(
        f"{near.sum()} of {len(near)} dealings come within 25%; they range from "
        f"{ours.min():.4f} to {ours.max():.4f}",
        share_interval(near),
        low=0.05,
    )


def _like(printed: str, value: float) -> str:
    """A value with the digits of a printed number."""
    decimals = len(printed.partition(".")[2].partition("e")[0])
    return format(value, f".{decimals}{'e' if 'e' in printed else 'f'}")


def _number(name: str, by_loss: dict[str, pd.DataFrame]) -> Claim:
    loss, attribute, place, words, printed = _NUMBERS[name]
    ours = _like(printed, np.ravel(getattr(by_loss[loss]["model"].iloc[0], attribute))[place])
    return Claim(
        name,
        f"With the {loss} loss at its printed lambda, {words} {printed}.",
        printed,
        "Equal in every printed digit.",
        kind="printed",
        source=f"{_SECTIONS[loss]}, solver's log",
        evidence=loss,
    ).judge(ours, ours == printed)


def solver_log(loss: str, model: Any) -> pd.DataFrame:
    """Our log at the steps whose printed numbers are legible, and how many of those it matches."""
    ours = np.c_[model.objective_history_, model.gradient_history_, model.step_history_]
    lines = []
    for step, *printed in _LOGS[loss]:
        values = ours[step] if step < len(ours) else np.full(3, np.nan)
        legible = [pair for pair in zip(printed, values, strict=True) if pair[0]]
        equal = sum(_like(text, value) == text for text, value in legible)
        lines.append((loss, "last" if step < 0 else str(step), *values, len(legible), equal))
    columns = ["loss", "step", "F", "largest gradient", "step length", "legible", "equal"]
    return pd.DataFrame(lines, columns=columns)


def _log(loss: str, model: Any) -> Claim:
    legible, equal = solver_log(loss, model)[["legible", "equal"]].sum()
    return Claim(
        f"{loss}_log",
        f"With the {loss} loss, the solver takes the printed steps.",
        f"{legible} legible numbers",
        "Every legible objective, gradient and step length is equal in every printed digit.",
        kind="printed",
        source=f"{_SECTIONS[loss]}, solver's log",
        evidence="solver_log",
    ).judge(f"{equal} are equal", equal == legible)


def _wrong(fits: Any) -> Any:
    return fits["irrelevant kept"] + fits["relevant missed"]


def _lambda_matters(path: pd.DataFrame) -> Claim:
    fewest, most = _wrong(path).min(), _wrong(path).max()
    return Claim(
        "lambda_matters",
        "How well NCA selects depends heavily on lambda.",
        "heavily",
        "Along the source's grid, the number of features that the bounded loss wrongly keeps or "
        "drops changes by at least 3.",
        source=_SECTIONS[_SQUARED],
        evidence="path",
    ).judge(f"from {fewest} to {most} wrong features", most - fewest >= 3)


def _squared(fit: pd.Series) -> list[Claim]:
    followed, extra = fit["outliers followed"], fit["irrelevant kept"]
    return [
        Claim(
            "squared_follows",
            "With the squared loss, the fit chases every row, the outliers too.",
            "every row",
            "The fitted values follow the outliers at least 90% of the way.",
            source=_SECTIONS[_SQUARED],
            evidence="squared_fit",
        ).judge(f"{followed:.0%} of the way", followed >= 0.9),
        Claim(
            "squared_misled",
            "With outliers in y, the squared loss selects many irrelevant features.",
            "many",
            "At least 5 of the 17 irrelevant features are selected.",
            source=_SECTIONS[_SQUARED],
            evidence="squared_fit",
        ).judge(f"{extra} irrelevant features", extra >= 5),
    ]


def _epsilon(fits: pd.DataFrame, squared: pd.Series) -> list[Claim]:
    # A few runs of SGD change with the processor, so only medians and tenths are shown.
    kept, followed = median_interval(fits["kept"]), mean_interval(fits["outliers followed"])
    ceiling = squared["outliers followed"]
    return [
        Claim(
            "epsilon_fewer",
            "The epsilon-insensitive loss selects fewer features than the squared loss.",
            "fewer",
            "Over many runs of the stochastic solver, the median run keeps at least one fewer.",
            source=_SECTIONS[_EPSILON],
            evidence="comparison",
        ).judge_draws(
            f"{kept.estimate:g} against {squared['kept']}", kept, high=squared["kept"] - 1
        ),
        Claim(
            "epsilon_still_pulled",
            "The epsilon-insensitive fit resists the outliers better than the squared one, but "
            "they still pull it.",
            "more robust, yet still affected",
            "On average it follows the outliers at least 10% of the way, and at least 10 points "
            "less than the squared loss does.",
            source=_SECTIONS[_EPSILON],
            evidence="comparison",
        ).judge_draws(
            f"about {round(followed.estimate, 1):.0%} against {ceiling:.0%}",
            followed,
            low=0.1,
            high=ceiling - 0.1,
        ),
    ]


def _bounded(fit: pd.Series, clean: pd.Series) -> list[Claim]:
    model = fit["model"]
    selects = Claim(
        "bounded_selects",
        "A bounded loss, written by the user as a function, selects just the relevant features.",
        "4, 7, 13",
        "Given the function and the printed lambda, NCA keeps these and no other; partly if "
        "others come with them.",
        source=_SECTIONS[_BOUNDED],
        evidence="bounded_fit",
    ).judge(listed(fit["selected"]), fit["exact"], fit["relevant missed"] == 0)
    weights, without = model.feature_weights_, clean["model"].feature_weights_
    shift = np.abs(weights - without).max() / max(1, without.max())
    return [
        selects if callable(model.loss) else selects.not_run("the loss is not a user's function"),
        Claim(
            "bounded_unmoved",
            "With the bounded loss, the outliers do not sway the result.",
            "not affected",
            "Deleting the outlying rows leaves the selection as it is, and moves no weight by "
            "more than a quarter of the largest; partly if only one of these holds.",
            source=_SECTIONS[_BOUNDED],
            evidence="comparison",
        ).judge(
            f"without them it selects {listed(clean['selected'])}; weights move by up to "
            f"{shift:.0%}",
            fit["selected"] == clean["selected"] and shift <= 0.25,
            fit["selected"] == clean["selected"] or shift <= 0.25,
        ),
    ]


def _most_robust(squared: pd.Series, epsilon: pd.DataFrame, bounded: pd.Series) -> Claim:
    middle = median_interval(_wrong(epsilon))
    claim = Claim(
        "robustness_order",
        "The bounded loss is the most robust of the three, and the squared loss the least.",
        "bounded, then epsilon-insensitive, then squared",
        "The number of features wrongly kept or dropped rises by at least one from each to the "
        "next, in the median run of the stochastic solver.",
        source=_SECTIONS["why"],
        evidence="comparison",
    )
    measured = f"{_wrong(bounded)}, then {middle.estimate:g}, then {_wrong(squared)} wrong features"
    return claim.judge_draws(measured, middle, low=_wrong(bounded) + 1, high=_wrong(squared) - 1)


def checks(trials: pd.DataFrame, stress: pd.DataFrame) -> list[Claim]:
    """Our own checks, from the lines of ``outcome`` on new samples."""
    recipe = Claim(
        "other_samples",
        "The bounded loss, tuned as published, selects just the relevant features in new samples.",
        "shown for one sample",
        "It does so in at least 9 samples of 10.",
        kind="ours",
        evidence="recovery",
    )
    default = Claim(
        "robust_tuning",
        "When lambda is chosen by the bounded loss too, the relevant features come out on top.",
        "not tried",
        "They are kept, and have the largest weights, in at least 3 new samples of 4.",
        kind="ours",
        evidence="recovery",
    )
    order = Claim(
        "bounded_lasts",
        "With 50 outliers among 200 rows, the bounded loss beats both others in new samples.",
        "not tried",
        "On the same samples, it puts the relevant features on top at least 10 points more often.",
        kind="ours",
        evidence="stress",
    )
    if trials.empty or stress.empty:
        return [claim.not_run("no new samples were drawn") for claim in (recipe, default, order)]
    on_top = stress[stress["outliers"] == 50].pivot(index="sample", columns="loss", values="on top")
    gains = [mean_interval(1.0 * on_top[_BOUNDED] - on_top[loss]) for loss in (_SQUARED, _EPSILON)]
    counts = ", ".join(f"{loss} {on_top[loss].sum()}" for loss in _LOSSES)
    return [
        _often(recipe, trials[trials["method"] == RECIPE], "exact", 0.9),
        _often(default, trials[trials["method"] == DEFAULT], "on top", 0.75),
        order.judge_draws(f"of {len(on_top)} samples: {counts}", *gains, low=0.1),
    ]


def _often(claim: Claim, trials: pd.DataFrame, column: str, share: float) -> Claim:
    if trials.empty:
        return claim.not_run("this slow search runs only at the source's own settings")
    hits = trials[column]
    measured = f"{hits.sum()} of {len(hits)} samples with {trials['outliers'].iloc[0]} outliers"
    return claim.judge_draws(measured, share_interval(hits), low=share)
