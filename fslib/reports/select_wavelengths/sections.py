"""The sections of the report."""

import numpy as np
import pandas as pd

from fslib.auto.calibration import DERIVATIVES, longest_short_gap
from fslib.core.wording import count, listing
from fslib.display import publish, record, save, say, section, show, significant, style_for
from fslib.frog import prediction_statistics
from fslib.reports import frame, reading
from fslib.reports.measures import ERROR_RATE
from fslib.reports.reading import has_classes
from fslib.reports.select_wavelengths import figures
from fslib.reports.select_wavelengths.comparison import BLEND, FROG, FULL, Comparison
from fslib.reports.select_wavelengths.screening import GROSS, breaks
from fslib.reports.selection import ABOUT_STABILITY, STABLE, names, show_selection
from fslib.tables import Table

_UNEVEN = 1.5  # the widest spacing over the narrowest
_STRETCH = 5  # channels


def show_answer(study: Comparison) -> None:
    result, samples = study.result, study.samples
    frame.show_answer(result, _answer(study), name_wrong=False)
    if _found_replicates(study):
        say(
            f"The {len(samples):,} spectra seem to include repeated measurements, so they were "
            f"tested as {len(np.unique(result.units)):,} groups that are never split. If a column "
            "says which belong together, name it in groups=.",
            "notice",
        )
    if result.wrong.any():
        say(
            f"Set aside, and not learnt from: {_named(samples[result.wrong])}. "
            f"{_with_and_without(study, result.wrong)}",
            "notice",
        )
    if study.new:
        say(study.new.summary, "notice" if study.new.table["outside"].any() else "result")
        if study.new.errors is not None and (known := _learnt_from(study)):
            say(
                f"The calibration learnt from {known:,} of these new spectra, so their errors are "
                "too low for samples that it has not seen.",
                "notice",
            )
    steps = ["check the samples that were set aside"] * bool(result.wrong.any())
    if not _any_predicts(study):
        steps.append("check that each reference value belongs to its spectrum, or add samples")
    else:
        steps.append("test the saved calibration on another day's samples, with fslib predict")
    say(f"What to do next: {', then '.join(steps)}.")


def _answer(study: Comparison) -> str:
    result, chosen, target = study.result, study.selection, f"“{study.y.name}”"
    if not _any_predicts(study):
        return f"No calibration clearly predicts {target}, so no wavelengths can be recommended."
    kept, errors = names(chosen), result.errors()
    stable = (chosen["stability"][chosen["selected"]] >= STABLE).sum()
    worth = "about as well as"
    if result.beats(FROG, FULL) or result.beats(FULL, FROG):
        worth = "better than" if errors[FROG] < errors[FULL] else "worse than"
    return (
        f"To predict {target} {study.final.pretreatment_.phrase}, Random Frog keeps {len(kept):,} "
        f"of {len(chosen):,} wavelengths, led by {', '.join(kept[:5])}. This short list predicts "
        f"{worth} the full spectrum. Of its wavelengths, {stable or 'none'} "
        f"{'are' if stable > 1 else 'is'} selected again in at least {STABLE:.0%} of the "
        "subsamples."
    )


def _any_predicts(study: Comparison) -> bool:
    return any(study.result.beats(name, study.result.naive) for name in study.result.models)


def _found_replicates(study: Comparison) -> bool:
    return study.result.table.groups is not study.spectra.table.groups


def _learnt_from(study: Comparison) -> int:
    """How many of the new spectra are copies of the calibration's."""
    assert study.spectra.new
    learnt = study.spectra.table.X[~study.result.wrong]
    new, old = (
        pd.util.hash_pandas_object(X[learnt.columns].astype(float), index=False)
        for X in (study.spectra.new.X, learnt)
    )
    return int(new.isin(old).sum())


def _named(samples: pd.DataFrame) -> str:
    return f"{samples.index.name} {listing(list(map(str, samples.index)))}"


def _with_and_without(study: Comparison, rows: np.ndarray) -> str:
    """A sentence on the recommended model's error with these rows, and without them."""
    result, them = study.result, "it" if rows.sum() == 1 else "them"
    measure = ERROR_RATE if has_classes(result.table) else result.measure
    losses = result.losses(result.recommended, measure)
    both, rest = (
        f"{error:.1%}" if measure is ERROR_RATE else significant(error)
        for error in (measure.of(losses), measure.of(losses[~rows]))
    )
    return f"The {measure.name} is {both} with {them}, and {rest} without."


def show_reading(study: Comparison) -> None:
    table, final = study.spectra.table, study.final
    reading.show_reading(
        table,
        f"A gap of up to {longest_short_gap(table.X.shape[1])} channels is interpolated along its "
        "spectrum. A sample with a longer one is set aside.",
    )
    text = f"The axis runs from {table.axis[0]:g} to {table.axis[-1]:g}. "
    tried = final.models_[BLEND].models_["pretreatment"].nunique()
    if tried > 1:
        folds = [fit[-1].pretreatment_ for fit in study.result.subsample_models]
        text += (
            f"Among {tried} pretreatments, the full spectrum does best "
            f"{final.pretreatment_.phrase}; "
            f"{folds.count(final.pretreatment_)} of {len(folds)} subsamples agree."
        )
    else:
        text += f"Every model is fitted {final.pretreatment_.phrase}."
    steps = {step for each in final.equations_ for p in each.parts for step in p.pretreatment.steps}
    if "snv" in steps:
        text += " SNV centres each spectrum and scales it to a standard deviation of 1."
    if steps & set(DERIVATIVES):
        text += " Derivatives are Savitzky-Golay's, per channel along the ascending axis."
        if _is_uneven(table):
            text += " The axis is uneven, so they are not true derivatives by wavelength."
    say(f"{text} {_about_scaling(study)}")
    record(pretreatment=str(final.pretreatment_))


def _is_uneven(table: Table) -> bool:
    """The spacing is averaged over a few channels, since a file may round their positions."""
    spacing = np.delete(np.diff(table.axis), breaks(table) - 1)
    if len(spacing) < 2:
        return False
    means = np.convolve(spacing, np.ones(min(_STRETCH, len(spacing) // 2)), "valid")
    return bool(means.max() > _UNEVEN * means.min())


def _about_scaling(study: Comparison) -> str:
    scaled = ["Random Frog's search"] * any(frog.standardize_ for frog in study.final.frogs_)
    for name, model in study.final.models_.items():
        share = model.models_["weight"] @ model.models_["region"].str.endswith("autoscaled")
        if share > 0.005:
            label = f"{share:.0%} of {name}" if name == BLEND else name
            scaled.append("Random Frog's calibration" if name == FROG else label)
    if not scaled:
        return "Channels are centred, and not autoscaled."
    return (
        "Channels are centred. Where their spreads differ over 30-fold, they may also be "
        f"autoscaled (divided by their standard deviations). They are in: {listing(scaled)}."
    )


def show_errors(study: Comparison) -> None:
    """The frame's errors, and the figures that a calibration is usually reported with."""
    result = study.result
    frame.show_errors(result, (study.samples["why"] != "").to_numpy())
    say(
        "The AutoPLS blend is a weighted average of PLS models. The other two are single models, "
        "of Random Frog's short list and of every channel."
    )
    if not has_classes(result.table):
        measured, used = study.y.to_numpy()[~result.wrong], ~result.wrong
        statistics = {
            name: pd.DataFrame(
                [prediction_statistics(measured, each[used]) for each in deals]
            ).mean()
            for name, deals in list(result.held_out.items())[:-1]
        }
        style = frame.target_style(result)
        table = pd.DataFrame(statistics).T.drop(columns="RMSE").rename_axis("model")
        say("SEP is the standard deviation of the errors, and RPD that of the target over SEP.")
        show(table, "statistics", {"bias": style, "SEP": style, "RPD": 1})
    of_what = " of the class indicators" * has_classes(result.table)
    say(
        f"RMSECV is the error{of_what} in the inner folds, which choose the number of components. "
        "It is too hopeful wherever the same samples also chose the wavelengths."
    )
    figures.components(study)


def show_outliers(study: Comparison) -> None:
    section(
        "Which samples stand out?",
        "Each spectrum is compared with the others, in the bands that the calibration uses. T² is "
        "how extreme it is in the usual ways of varying, and Q how much of it is new. Both are "
        "given as multiples of their limits, so above 1 is outside.",
    )
    samples = study.samples
    odd = (samples["why"] != "").to_numpy()
    outliers = samples[odd].sort_values("used", kind="stable")
    if odd.any():
        text = f"Standing out: {_named(outliers)}. "
        text += "" if odd.all() else f"{_with_and_without(study, odd)} "
        if (study.result.wrong & ~study.unfit).any():
            text += f"A sample is not used if PLS misses it by over {GROSS} times its usual error. "
        if outliers["used"].any():
            text += "Those marked as used were learnt from. If one is faulty, name it in "
            text += "drop_samples=; dropping sound ones makes the error look better than it is."
        say(text.strip())
        show(outliers, "outliers", _digits(study), rows=12)
    else:
        say("No spectrum and no reference value stands out.")
        save(outliers, "outliers")
    record(outliers=len(outliers), set_aside=study.result.wrong.sum())
    figures.distances(study)


def show_wavelengths(study: Comparison) -> None:
    section(
        "The wavelengths",
        "A channel's probability is the share of the random walk's steps that held it. "
        f"{ABOUT_STABILITY} Neighbouring channels stand in for each other, so look for bands "
        "rather than single lines.",
    )
    final = study.final
    rhat = max(np.nanmax(frog.rhat_[frog.ranking_ <= 10]) for frog in final.frogs_)
    agree = (
        "they agree" if rhat <= 1.1 else "they disagree, and a larger n_iter may settle the list"
    )
    text = f"Among the ten leading wavelengths, the chains' largest R-hat is {rhat:.2f}: {agree}."
    if not _any_predicts(study):
        text = "No calibration clearly predicts the target, so this list may be mere chance."
    elif final.pretreatment_.steps:
        text += (
            " The list is of the pretreated spectrum, which is computed from other channels too. "
            "For a list of the only channels to measure, set preprocess=none."
        )
    say(text)
    record(components=final.models_[FROG].models_["components"].iloc[0], rhat=rhat)
    figures.wavelengths(study)
    show_selection(study.selection, {"probability": 2, "standard error": 2})


def show_calibration(study: Comparison) -> None:
    name, equation, calibration = study.result.recommended, study.equation, study.calibration
    section("The calibration")
    publish(files={"calibration.json": calibration.to_json()})
    outputs = [f"coefficient of {label}" for label in calibration.classes] or ["coefficient"]
    terms = [pd.DataFrame([equation.intercept], ["intercept"], outputs)]
    for part in equation.parts:
        term = pd.DataFrame(part.coefficients.T, calibration.channels, outputs)
        terms.append(term[term.any(axis=1)].assign(pretreatment=str(part.pretreatment)))
    save(pd.concat(terms).rename_axis("wavelength"), "coefficients")
    other = "To deliver another, set model= to random_frog, blend or full_spectrum."
    if name == study.result.naive:
        say(f"The saved calibration is only {name}, and uses no wavelength. {other}")
        return
    models = study.final.models_[name].models_
    if name == BLEND:
        shares = [f"{part.share:.0%} {part.pretreatment.phrase}" for part in equation.parts]
        made = f"an average of {count((models['weight'] > 0).sum(), 'model')}: {'; '.join(shares)}"
    else:
        made = f"with {count(models['components'].iloc[0], 'component')}"
    say(
        f"The saved calibration is {name}, {made}. Its coefficients apply to the pretreated "
        f"spectrum, in its own units. {other}"
    )
    figures.coefficients(study)


def show_predictions(study: Comparison) -> None:
    frame.show_predictions(study.result, None)
    if not study.new:
        return
    about = f"The new samples, predicted by {study.result.recommended}."
    if not study.calibration.classes:
        about += " Unless a spectrum is outside, lower and upper bound a 95% interval."
    say(about)
    show(study.new.table, "new_predictions", _digits(study), rows=15)
    record(new_outside=study.new.table["outside"].sum())
    if study.new.errors is not None:
        say("Their errors against the reference values that came with them:")
        style = style_for(study.result.errors()[study.result.recommended])
        digits = dict.fromkeys(["RMSEP", "bias", "SEP"], style)
        show(
            study.new.errors, "new_errors", digits | {"within interval": ".0%", "error rate": ".1%"}
        )


def _digits(study: Comparison) -> dict[str, int | str]:
    digits: dict[str, int | str] = {"probability": 2, "T2": ",.1f", "Q": ",.1f"}
    style = frame.target_style(study.result)
    return digits | dict.fromkeys(["measured", "predicted", "lower", "upper"], style)
