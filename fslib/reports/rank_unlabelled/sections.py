"""The report's sentences, tables and figures."""

from math import ceil

import numpy as np
import pandas as pd

from fslib.core.wording import count, listing
from fslib.display import BLUE, figure, literal, record, save, say, section, show
from fslib.laplacian import PCALAP, SHUFFLES, SPEC
from fslib.reports import cautions, figures, frame, reading
from fslib.reports.rank_unlabelled.structure import MOST_ROWS, NEIGHBOURS, Structure, encode
from fslib.reports.selection import ABOUT_STABILITY, names, show_selection, steadiness

_MOST_DOTS, _FEW_VALUES = 5000, 10


def show_answer(found: Structure) -> None:
    """Which columns carry structure, what to do with them, and how far to trust that."""
    columns, X = found.columns, found.table.X.iloc[found.rows]
    linked, notices = list(columns.index[columns["linked"]]), []
    answer = f"In {count(len(X), 'sample')}, no two columns go together more than by chance."
    step = "do not read clusters into this table. A weak link may need more samples to show."
    if linked:
        answer = (
            f"{len(linked):,} of {count(len(columns), 'column')} carry structure: each goes "
            "together with another by more than chance. Best first: "
            f"{cautions.with_copies(X, linked)}."
        )
        step = "look at the samples on these columns. A link may be clusters, or a gradual trend."
    if found.table.groups is None and cautions.in_runs(X[linked].select_dtypes("number")).sum() > 1:
        notices.append(
            "Neighbouring rows are alike. Sorting does that harmlessly. In order of time, "
            "unrelated columns that drift look linked; for repeated measurements, set groups=."
        )
    frame.show_first_screen(found.table, answer, step, [_about_the_list(found)], notices)
    record(n_linked=len(linked))


def _about_the_list(found: Structure) -> str:
    columns, model = found.columns, found.model
    used = columns[columns.iloc[:, 1].notna()]
    sentences = [steadiness(columns)] if columns["linked"].any() else []
    if isinstance(model, PCALAP):
        kept = listing(list(model.get_feature_names_out()))
        sentences.append(f"PCA-LAP mixes {count(len(used), 'column')} into {kept}, best first.")
    elif found.n_keep:
        sentences.append(f"The short list that you asked for is {listing(names(columns), 15)}.")
    if fillers := list(used.index[~used["linked"]]):
        sentences.append(f"There only to reach n_keep, with no link found: {listing(fillers)}.")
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
        say(
            "Rows of one group or sample would pass for structure. So one row stands for each, "
            f"and that leaves {count(found.n_independent, 'sample')}."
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
        f"in {SHUFFLES + 1} would show a link. {ranking} "
        f"{ABOUT_STABILITY}",
    )
    if len(columns) > 1:
        figures.ranking(columns, "strength")
    show_selection(columns, {"z": 1, "strength": 2})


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
        section("The samples", "The two best columns. Categories and ties are spread a little.")
        _picture(known.iloc[:: ceil(len(known) / _MOST_DOTS), :2])
    if new is not None:
        section("The new samples")
        show(scores(new), "new_predictions", ".4g", rows=15)


def _picture(pair: pd.DataFrame) -> None:
    with figure("The samples on the two best columns.", height=3.4) as ax:
        places: list[np.ndarray] = []
        for axis, (name, column) in zip((ax.xaxis, ax.yaxis), pair.items(), strict=True):
            axis.set_label_text(literal(name))
            if column.dtype != float or column.nunique() <= _FEW_VALUES:
                codes, levels = pd.factorize(column, sort=True, use_na_sentinel=False)
                axis.set_ticks(range(len(levels)), [literal(level, 10) for level in levels])
                column = codes + np.random.default_rng(len(places)).uniform(-0.3, 0.3, len(codes))
            places.append(column)
        ax.plot(*places, "o", color=BLUE, mew=0, alpha=min(0.7, 12 / len(pair) ** 0.5))
        ax.set(anchor="W", box_aspect=1)
