"""The sections of the report."""

import pandas as pd

from fslib.auto.calibration import GROSS
from fslib.calibration import named
from fslib.core.wording import count
from fslib.display import publish, record, save, say, section, show, significant
from fslib.frog import prediction_statistics
from fslib.reports import frame, reading
from fslib.reports.reading import has_classes
from fslib.reports.select_wavelengths import figures
from fslib.reports.select_wavelengths.comparison import FROG, Comparison
from fslib.reports.selection import names

COMMAND = "fslib predict result/calibration.json new.csv --out predictions"


def show_answer(study: Comparison) -> None:
    result = study.result
    frame.show_answer(result, _answer(study), _next_step(study), name_wrong=False)
    if result.table.groups is not study.spectra.table.groups:
        say(
            f"The {len(result.y):,} spectra seem to include replicates, and were tested as "
            f"{len(set(result.units)):,} groups. If a column marks those, name it in groups=.",
            "notice",
        )
    if result.wrong.any():
        error = significant(result.errors(with_wrong=True)[result.recommended])
        aside = f"Set aside, and to be checked: {named(result.y.index[result.wrong])}."
        say(f"{aside} Counting those too, the {result.measure.name} is {error}.", "notice")
    if new := study.new:
        is_sound = new.validated is not False and not new.table["outside"].any()
        say(new.summary, "result" if is_sound else "notice")


def _next_step(study: Comparison) -> str:
    result, validated = study.result, study.new.validated if study.new else None
    if not result.beats(result.recommended, result.naive):
        return "add samples, and check that each has its own reference value."
    if validated:
        return f"predict further samples with “{COMMAND}”."
    again = "" if validated is None else "do not rely on it yet. Find the cause, and "
    return f"{again}validate it on another day's samples with “{COMMAND}”."


def _answer(study: Comparison) -> str:
    """The calibration that was saved, and then Random Frog's list if that is another."""
    result, bands, name = study.result, study.bands, study.result.recommended
    if name == result.naive:
        return f"No calibration clearly predicts “{result.y.name}”, so only {name} was saved."
    leading = [f"{a:g}" if a == b else f"{a:g}–{b:g}" for a, b in bands[["from", "to"]].values[:3]]
    short_list = (
        f"{bands['channels'].sum():,} of {len(study.selection):,} channels, in "
        f"{count(len(bands), 'band')}{', led by' if len(bands) > 3 else ':'} {', '.join(leading)}"
    )
    doubt = "" if result.beats(name, result.naive) else "is not clearly better than a guess. It "
    saved = f"The saved calibration of “{result.y.name}” {doubt}is"
    if name != FROG:
        return f"{saved} {name}. Random Frog's short list, which was not saved, has {short_list}."
    return f"{saved} Random Frog's, {study.short_list.pretreatment_.phrase}: {short_list}."


def show_reading(study: Comparison) -> None:
    gaps = "A gap of up to 3 channels, or 1% of the axis, is interpolated along its spectrum."
    reading.show_reading(study.spectra.table, f"{gaps} A sample with a longer one is set aside.")


def show_errors(study: Comparison) -> None:
    """The frame's errors, and the figures that a calibration is usually reported with."""
    result, y, used = study.result, study.result.y, ~study.result.wrong
    frame.show_errors(result, (study.screened["why"] != "").to_numpy())
    if has_classes(result.table):
        return
    statistics = {
        name: pd.DataFrame(prediction_statistics(y[used], each[used]) for each in deals).mean()
        for name, deals in result.held_out.items()
    }
    table = pd.DataFrame(statistics).T.drop(index=result.naive, columns="RMSE").rename_axis("model")
    say("SEP is the standard deviation of the errors, and RPD that of the target over SEP.")
    show(table, "statistics", _digits(study))


def show_outliers(study: Comparison) -> None:
    section(
        "Which samples stand out?",
        "Each was held out from PLS on the full spectrum. T2 is how extreme its spectrum is in the "
        "usual ways of varying, and Q how much of it is new; above 1 is outside. Its miss is its "
        f"error as a multiple of the others'; above {GROSS}, it is not used.",
    )
    outliers = study.screened.query("why != ''").sort_values("used", kind="stable")
    if outliers.empty:
        say("No sample stands out.")
        save(outliers, "outliers")
    else:
        say("Name a faulty one in drop_samples=. Dropping sound ones only flatters the error.")
        show(outliers, "outliers", _digits(study), rows=12)
    record(outliers=len(outliers), set_aside=study.result.wrong.sum())
    figures.distances(study)


def show_wavelengths(study: Comparison) -> None:
    section(
        "Random Frog's wavelengths",
        "A channel's probability is the share of the random walk's steps that held it. Neighbours "
        "stand in for each other, so the list is given as bands. A band's stability is the share "
        "of the training folds that select a channel in it or beside it.",
    )
    listed, selection = study.short_list, study.selection
    needed = f"a new spectrum needs {count(selection['to measure'].sum(), 'channel')} for it"
    text = f"The list was chosen {listed.pretreatment_.phrase}, and {needed}. n_keep shortens it."
    if listed.pretreatment_.steps:
        text += " To measure only the listed channels, set preprocess=none model=random_frog."
    if not study.result.beats(FROG, study.result.naive):
        text = "Random Frog does not clearly predict the target, so its list may be mere chance."
    say(text)
    show(study.bands, "bands", _digits(study), rows=12)
    figures.wavelengths(study)
    save(selection, "selection")
    publish(selected=names(selection))
    record(n_selected=len(listed.channels_), pretreatment=str(listed.pretreatment_))


def show_calibration(study: Comparison) -> None:
    calibration, equation = study.calibration, study.calibration.equation
    section("The calibration")
    publish(files={"calibration.json": calibration.to_json()})
    outputs = [f"coefficient of {label}" for label in calibration.classes] or ["coefficient"]
    terms = [pd.DataFrame([equation.intercept], ["intercept"], outputs)]
    for part in equation.parts:
        term = pd.DataFrame(part.coefficients.T, calibration.channels, outputs)
        terms.append(term[term.any(axis=1)].assign(pretreatment=str(part.pretreatment)))
    save(pd.concat(terms).rename_axis("wavelength"), "coefficients")

    models = study.model.models_.query("weight > 0")
    shares = [f"{part.share:.0%} {part.pretreatment.phrase}" for part in equation.parts]
    made = f"averages {len(models)} PLS models: {'; '.join(shares)}"
    if len(models) == 1:
        components = count(models["components"].item(), "PLS component")
        made = f"has {components}, {equation.parts[0].pretreatment.phrase}"
    say(
        f"The saved calibration {'ignores the spectrum' if equation.is_constant else made}. To "
        f"save another, set model= to random_frog, blend or full_spectrum. To apply it, run "
        f"“{COMMAND}”, with this report's folder for result and your file for new.csv."
    )
    if not equation.is_constant:
        figures.coefficients(study)


def show_predictions(study: Comparison) -> None:
    frame.show_predictions(study.result, None)
    if not study.new:
        return
    say(f"The new samples, predicted by {study.calibration.model}. {study.calibration.legend}")
    show(study.new.table, "new_predictions", _digits(study), rows=15)
    record(new_outside=study.new.table["outside"].sum())
    if study.new.validated is not None:
        record(validated=study.new.validated)
    if study.new.errors is not None:
        say("Their errors against the reference values that came with them:")
        show(study.new.errors, "new_errors", _digits(study))


def _digits(study: Comparison) -> dict[str, int | str]:
    """The format of each column in this report's tables."""
    target, error = frame.target_style(study.result), frame.error_style(study.result.errors())
    return {
        **dict.fromkeys(["from", "to"], "g"),
        **dict.fromkeys(["miss", "T2", "Q", "RPD"], ",.1f"),
        **dict.fromkeys(["within interval", "stability"], ".0%"),
        **dict.fromkeys(["measured", "predicted", "lower", "upper"], target),
        **dict.fromkeys(["RMSEP", "bias", "SEP"], error),
        "error rate": ".1%",
        "probability": 2,
    }
