"""New samples to predict, matched to the columns of the table that a model learnt from."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fslib.core.wording import listing
from fslib.tables.cells import gaps_among, is_a_plain_word, spellings
from fslib.tables.columns import categories, filled_texts, typed
from fslib.tables.errors import TableError
from fslib.tables.gap_codes import refuse_gap_codes
from fslib.tables.identifiers import find_ids, sample_ids
from fslib.tables.layout import Source, errors_naming, name_of, open_sheet
from fslib.tables.rows import samples_only
from fslib.tables.sheet import Sheet, match_name
from fslib.tables.table import EXCLUDED, Table
from fslib.tables.wavelengths import LEAST_CHANNELS, wavelengths_in

_SAME_POSITION = 0.02  # of the closest spacing: exports round their headers differently


def read_new_samples(source: Source, like: Table, sheet: str | None = None) -> pd.DataFrame:
    """The inputs of ``like``, from a file that may order them otherwise and have more columns.

    ``attrs["notes"]`` of the result lists what was decided on the way, such as rows left out.
    """
    with errors_naming(name_of(source), "predict_sheet"):
        cells, own_name, ids = _matched(source, like, sheet)
        position = {name: j for j, name in enumerate(cells.names)}
        measured = [name for name in like.X.select_dtypes("number") if name not in like.kept]
        refuse_gap_codes(cells, {own_name[name] for name in measured})
        columns = {name: _read(cells, position[own_name[name]], like.X[name]) for name in like.X}
        new = pd.DataFrame(columns).set_axis(ids)
        new.attrs["notes"] = cells.notes
        return new


def read_new_targets(source: Source, like: Table, sheet: str | None = None) -> pd.Series | None:
    """The reference values in a file of new samples, or None if it has none.

    The index is that of ``read_new_samples``, and a sample without a value has NaN. Of ``like.y``,
    only the name and the type count. A class that it lacks is kept, as a further category.
    """
    if like.y is None:
        return None
    with errors_naming(name_of(source), "predict_sheet"):
        cells, _, ids = _matched(source, like, sheet)
        if (name := match_name(like.y.name, cells.names)) is None:
            return None
        y = _read(cells, cells.names.index(name), like.y, may_be_new=True)
        return y.set_axis(ids).rename(like.y.name) if y.notna().any() else None


def _matched(
    source: Source, like: Table, sheet: str | None
) -> tuple[Sheet, dict[str, Any], pd.Index]:
    """The new file's cells, its name for each input, and its samples' ids."""
    # The title rows of two files may differ; only the lack of a header carries over.
    header_row = 0 if like.layout.header_row == 0 else None
    layout = replace(like.layout, sheet=sheet, header_row=header_row)
    target = None if like.y is None else str(like.y.name)
    labels = [*like.X.select_dtypes("category"), like.X.index.name]
    labels += [target] if like.y is not None and like.y.dtype != float else []
    cells = open_sheet(source, layout, list(filter(None, labels)), target, is_second=True)
    others = [name for name in cells.names if name != target]
    if len(found := wavelengths_in(others, cells.decimal)) != len(like.wavelengths):
        found = wavelengths_in(others, cells.decimal, any_series=True)
    own_name = _needed_channels(cells, like, found)
    excluded = {name.casefold() for name, why in like.left_out.items() if why == EXCLUDED}
    unused = {name for name in cells.names if name.casefold() in excluded and name not in like.X}
    cells = samples_only(cells, unused, layout.keep, "predict_")
    own_name |= {name: match_name(name, cells.names) for name in like.X if name not in own_name}
    if absent := [name for name in like.X if own_name[name] is None]:
        raise TableError(f"It lacks columns that the model needs: {listing(absent)}.")
    if (id_name := match_name(like.X.index.name, cells.names)) is None:
        taken = [*own_name.values(), match_name(target, cells.names)]
        id_name = next(iter(find_ids(cells, set(taken))), None)
    return cells, own_name, sample_ids(cells, id_name)


def _needed_channels(cells: Sheet, like: Table, found: dict[str, float]) -> dict[str, Any]:
    """The new file's name for each channel among the inputs. It may have others as well."""
    needed = {name: like.wavelengths[name] for name in like.X if name in like.wavelengths}
    if len(like.wavelengths) < LEAST_CHANNELS or set(needed) <= set(cells.names):
        return {}
    tolerance = _SAME_POSITION * np.diff(sorted(like.wavelengths.values())).min()
    given, wanted = pd.Series(found, dtype=float).sort_values().drop_duplicates(), needed.values()
    nearest = pd.Index(given).get_indexer(list(wanted), "nearest", tolerance=tolerance)
    if (nearest >= 0).all():
        return dict(zip(needed, given.index[nearest], strict=True))
    if all((np.abs(cells.numbers[:, 0] - position) <= tolerance).any() for position in wanted):
        turned = "columns" if like.layout.samples_in == "rows" else "rows"
        raise TableError(f"Its spectra stand in {turned}. Set samples_in={turned}.")
    absent = [name for name, place in zip(needed, nearest, strict=True) if place < 0]
    raise TableError(
        f"Its wavelength axis ({_described(given.to_numpy())}) lacks channels that the model "
        f"needs: {listing(absent)}. Export or interpolate the spectra at those wavelengths."
    )


def _described(axis: np.ndarray) -> str:
    return f"{len(axis)} channels from {axis[0]:g} to {axis[-1]:g}" if len(axis) else "none"


def _read(cells: Sheet, j: int, known: pd.Series, *, may_be_new: bool = False) -> pd.Series:
    if known.dtype == float:
        return typed(cells, j, must_be_numbers=True)
    levels, labels = known.cat.categories.tolist(), filled_texts(cells, j)
    seen = set(levels)
    unseen = [text for text in labels if text not in seen]
    read_as = dict.fromkeys(gaps_among([*levels, *unseen]) - seen, "")
    for text in unseen:  # a saved table may write the code 1 as 1.0, or the reverse
        if (other := text[:-2] if text.endswith(".0") else f"{text}.0") in seen:
            read_as[text] = other
    if not spellings(levels) and all(map(is_a_plain_word, sets := spellings([*levels, *unseen]))):
        read_as |= {text: each[0] for each in sets if each[0] in seen for text in each}
    new = [text for text in unseen if text not in read_as]
    if new and not may_be_new:
        raise TableError(
            f"{cells.place(labels[cells.cells(j).codes] == new[0], j)}: the model knows "
            f"{listing(levels)}, but not {new[0]!r}. Correct or empty the cell."
        )
    return categories(cells, j, read_as).cat.set_categories([*levels, *dict.fromkeys(new)])
