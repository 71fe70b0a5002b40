"""The report's sentences, tables and figures."""

import numpy as np
import pandas as pd

from fslib.core.wording import count, listing
from fslib.display import BLUE, GREY, RED, figure, literal, record, save, say, section, show
from fslib.laplacian import PCALAP, SHUFFLES, SPEC
from fslib.reports import reading
from fslib.reports.rank_unlabelled.structure import MOST_ROWS, NEIGHBOURS, Structure, encode
from fslib.reports.reading import LEAST_SAMPLES
from fslib.reports.selection import ABOUT_STABILITY, names, show_selection, steadiness

_WEAK, _COPY = 0.1, 0.995  # strengths of a link
_MOST_BARS, _MOST_DOTS = 20, 5000


def show_answer(found: Structure) -> None:
    """The first screen: which columns carry structure, how far to trust that, and what next."""
    section("The answer")
    say(answer(found), "answer")
    if about := _about_the_list(found):
        say(about)
    notices = cautions(found)
    for notice in notices:
        say(notice, "notice")
    linked = found.columns["linked"]
    record(cautions=len(notices), n_linked=linked.sum())
    step = "do not read clusters into this table. More samples, or other measurements, may help."
    if linked.any():
        kind = "components" if isinstance(found.model, PCALAP) else "selected columns"
        step = (
            f"plot or cluster the samples on the {kind}. Links may come from groups of samples or "
            "from a gradual trend, so look at the picture before you trust any clusters."
        )
    say(f"What to do next: {step}")


def answer(found: Structure) -> str:
    columns = found.columns
    linked = list(columns.index[columns["linked"]])
    rest = list(found.table.X.columns.difference(linked, sort=False))
    if len(columns) == 1:
        return "No structure found: it shows in how columns go together, and there is only one."
    if not linked:
        return (
            f"No structure found: no two of the {len(columns):,} columns go together more than "
            "unrelated columns do by chance."
        )
    share = f"{len(linked):,} of the {len(columns):,}" if rest else f"All {len(columns):,}"
    share = "Both" if len(columns) == len(linked) == 2 else share
    text = (
        f"{share} columns carry structure: each goes together with another column, by more "
        f"than chance explains. Best first: {listing(linked, 15)}."
    )
    return f"{text} No link was found for {listing(rest, 5)}." if rest else text


def cautions(found: Structure) -> list[str]:
    """Reasons why the test may see too much, or too little."""
    X, columns = found.table.X.iloc[found.rows], found.columns
    notices = []
    if len(X) < 2 * LEAST_SAMPLES:
        notices.append(f"With {len(X)} independent samples, only very strong links can be found.")
    linked = columns[columns["linked"]]
    ranks = X[linked.index].select_dtypes("number").rank()
    close = linked.loc[ranks.columns].query(f"strength > {_COPY}")["closest"].items()
    copies = {tuple(sorted(pair)) for pair in close if pair[1] in ranks}
    if 0 < len(copies) <= 5:  # more are the nature of the table, as in spectra
        pairs = "; ".join(map(" and ".join, sorted(copies)))
        notices.append(
            f"These columns almost restate each other: {pairs}. "
            "If one is computed from the other, name it in exclude= and run again."
        )
    steps = ranks.diff().pow(2).mean() / (2 * ranks.var())  # about 1 if the order is random
    if (steps < min(0.5, 1 - 4 / len(X) ** 0.5)).sum() > 1:
        notices.append(
            "Neighbouring rows of the file are alike. That is harmless if the file was only "
            "sorted. If the rows are in order of time, columns that drift look linked even when "
            "they are unrelated. If they are repeated measurements, name the column that they "
            "share in groups= and run again."
        )
    return notices


def _about_the_list(found: Structure) -> str:
    columns, model, sentences = found.columns, found.model, []
    used = columns[columns.iloc[:, 1].notna()]
    if found.n_keep and not isinstance(model, PCALAP):
        sentences.append(f"The short list that you asked for is {listing(names(columns), 15)}.")
    if columns["linked"].any():
        sentences.append(steadiness(columns))
    if isinstance(model, PCALAP):
        kept = listing(list(model.get_feature_names_out()), 10)
        sentences.append(
            f"PCA-LAP mixes {count(len(used), 'column')} into "
            f"{count(model.n_selected_, 'component')}, best first: {kept}."
        )
    if fillers := list(used.index[~used["linked"]]):
        sentences.append(f"There only to reach n_keep, with no link found: {listing(fillers)}.")
    if weak := list(columns.index[columns["linked"] & (columns["strength"] < _WEAK)]):
        sentences.append(f"Linked, but too weakly to help much: {listing(weak)}.")
    return " ".join(sentences)


def show_reading(found: Structure) -> None:
    """What was read, and which rows count as samples."""
    table = found.table
    reading.show_reading(
        table,
        "A gap counts as a value of its own, so columns that are empty in the same rows can be "
        "linked. For the ranking, a gap gets the column's median and a flag.",
    )
    if found.n_independent < len(table.X):
        cause = "Some rows are copies or close replicates of others"
        if table.groups is not None:
            cause = "The rows of a group are not independent"
        say(
            f"{cause}, which would pass for structure. So one row stands for each such set, and "
            f"that leaves {count(found.n_independent, 'sample')}."
        )
    if found.n_independent > MOST_ROWS:
        say(f"The test and the ranking use {MOST_ROWS:,} of the samples, drawn at random.")
    record(independent_samples=found.n_independent)


def show_columns(found: Structure) -> None:
    """The test and the ranking, for every column."""
    columns, score = found.columns, found.columns.columns[1]
    origin = f"the largest z in {SHUFFLES} copies of the table with each column shuffled on its own"
    if not found.shuffled:
        origin = "from Bonferroni's bound, because the table is too wide to shuffle many times"
    method = "SPEC's" if isinstance(found.model, SPEC) else "the Laplacian"
    ranking = (
        f"The ranking is by {method} score, which is low if a column changes little between "
        "similar samples, and about 1 for noise."
    )
    if score == "share":
        ranking = "A column's share is its part of the variance of PCA-LAP's components."
    section(
        "The columns",
        "Each column is compared with every other, for a straight or curved relation or a "
        "difference between categories. z is the evidence for its closest link, and strength runs "
        f"from 0 to 1, like a squared correlation. A column is linked if z is above "
        f"{found.limit:.1f}. That limit is {origin}. At most about one table of unrelated columns "
        f"in {SHUFFLES + 1} would show a link. {ranking * (found.model is not None)} "
        f"{ABOUT_STABILITY}",
    )
    if len(columns) > 1:
        _bars(columns.iloc[:_MOST_BARS].iloc[::-1], found.limit)
    show_selection(columns, {"z": 1, "strength": 2})


def _bars(top: pd.DataFrame, limit: float) -> None:
    measures = ["z", top.columns[1]] if top.iloc[:, 1].notna().any() else ["z"]
    alt = f"Bars of the leading columns' {' and '.join(measures)}, with the limit of chance."
    layout = {"sharey": True, "squeeze": False}
    with figure(alt, 1, len(measures), height=1.3 + 0.2 * len(top), name="columns", **layout) as (
        axes,
    ):
        for ax, measure in zip(axes, measures, strict=True):
            ax.barh(range(len(top)), top[measure], color=np.where(top["linked"], BLUE, GREY))
            ax.set_xlabel(
                {"z": "evidence of a link (z)", "score": "score (low is good)"}.get(
                    measure, measure
                )
            )
        axes[0].axvline(limit, color=RED, label="the most that chance gives")
        axes[0].set_yticks(range(len(top)), map(literal, top.index))
        axes[0].set_ylim(-0.6, len(top) - 0.4)
        axes[0].figure.legend(loc="outside upper left")


def show_errors(found: Structure) -> None:
    """How well the selected columns tell the linked ones, on rows that no step has seen."""
    ours, _, means = found.errors
    errors = found.errors.rename("error in guessing hidden columns").to_frame()
    linked = found.columns["linked"].any()
    record(error=ours, baseline_error=means, beats_baseline=linked and ours < means)
    if not linked:
        save(errors, "errors")
        return
    section(
        "How much do the columns tell about each other?",
        "The samples are dealt into five folds, and the columns are selected again without each. "
        "Then each linked column of a held-out sample is hidden, and guessed from the "
        f"{NEIGHBOURS} samples that are nearest on the columns still visible. Errors are in "
        "standard deviations, with values capped at ten: 0 is perfect, and the column means give "
        "about 1.",
    )
    show(errors, "errors", 2)


def show_samples(found: Structure, new: pd.DataFrame | None) -> None:
    """The samples on the selected columns, or on the components with their loadings."""
    model, encoder = found.model, found.encoder

    def scores(X: pd.DataFrame) -> pd.DataFrame:
        if encoder is None or not isinstance(model, PCALAP):
            return X[names(found.columns)]
        values = model.transform(encode(encoder, X))
        return pd.DataFrame(values, X.index, model.get_feature_names_out())

    known = scores(found.table.X)
    save(known, "scores")
    if isinstance(model, PCALAP):
        columns = pd.Index(model.feature_names_in_, name="column")
        loadings = pd.DataFrame(model.components_.T, columns, model.get_feature_names_out())
        save(loadings.assign(mean=model.mean_, scale=model.scale_), "coefficients")
    if known.shape[1] > 1:
        section("The samples")
        _picture(known.iloc[:: -(-len(known) // _MOST_DOTS)])
    if new is not None and known.shape[1]:
        section("The new samples")
        show(scores(new), "new_predictions", ".4g", rows=15)
    elif new is not None:
        say("With no column selected, there is nothing to show for the new samples.")
        save(scores(new), "new_predictions")


def _picture(known: pd.DataFrame) -> None:
    """Dots on the two best measurements; without two, counts of the two best columns."""
    numbers = known.select_dtypes("number")
    measured = numbers.loc[:, numbers.nunique() > 10]
    if measured.shape[1] > 1:
        with figure("The samples on the two best measurements.") as ax:
            alpha = min(0.7, 12 / len(known) ** 0.5)
            ax.plot(*measured.iloc[:, :2].to_numpy().T, "o", color=BLUE, mew=0, alpha=alpha)
            ax.set(xlabel=literal(measured.columns[0]), ylabel=literal(measured.columns[1]))
        return
    down, across = (
        pd.qcut(known[name], 4, duplicates="drop") if name in measured else known[name]
        for name in known.columns[:2]
    )
    say(f"The number of samples for each “{down.name}” (rows) and “{across.name}” (columns):")
    counts = pd.crosstab(down.to_numpy(), across.to_numpy()).rename_axis(index=down.name)
    show(counts.rename(columns=str).iloc[:, :12], "counts", "g", rows=12)
