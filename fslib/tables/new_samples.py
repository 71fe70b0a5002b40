"""New samples to predict, matched to the columns of the table that a model learnt from."""

from dataclasses import replace

import pandas as pd

from fslib.core.wording import listing
from fslib.tables.cells import tidied
from fslib.tables.columns import categories, refuse_gap_codes, typed
from fslib.tables.errors import TableError, errors_naming
from fslib.tables.identifiers import id_like, sample_ids
from fslib.tables.sheet import Sheet, match_name, match_names
from fslib.tables.sources import Source, open_sheet
from fslib.tables.table import EXCLUDED, Table
from fslib.tables.wavelengths import LEAST_CHANNELS, wavelengths_in

_SAME_POSITION = 0.02  # of the closest spacing: exports round their headers differently


def read_new_samples(source: Source, like: Table, sheet: str | None = None) -> pd.DataFrame:
    """The inputs of ``like``, from a file that may order them otherwise and have more columns.

    ``attrs["notes"]`` of the result lists what was decided on the way, such as rows left out.
    """
    cells = _opened(source, like, sheet)
    with errors_naming(cells.file):
        own_name = _own_names(cells, like)
        position = {name: j for j, name in enumerate(cells.names)}
        measured = [name for name in like.X.select_dtypes("number") if name not in like.kept]
        refuse_gap_codes(cells, {own_name[name] for name in measured})
        columns = {name: _read(cells, position[own_name[name]], like.X[name]) for name in like.X}
    new = pd.DataFrame(columns).set_axis(_ids(cells, like))
    new.attrs["notes"] = cells.notes
    return new


def read_new_targets(source: Source, like: Table, sheet: str | None = None) -> pd.Series | None:
    """The reference values in a file of new samples, or None if it has none.

    The index is that of ``read_new_samples``, and a sample without a value has NaN. Of ``like.y``,
    only the name and the type count. A class that it lacks is kept, as a further category.
    """
    cells = _opened(source, like, sheet)
    if like.y is None or (name := cells.roles.get("target")) is None:
        return None
    with errors_naming(cells.file):
        y = _read(cells, cells.names.index(name), like.y, may_be_new=True)
    return y.set_axis(_ids(cells, like)).rename(like.y.name) if y.notna().any() else None


def _opened(source: Source, like: Table, sheet: str | None) -> Sheet:
    """The new file, read with the table's options, and with its labels as they are written."""
    labels = [*like.X.select_dtypes("category"), str(like.X.index.name)]
    labels += [str(like.y.name)] if like.y is not None and like.y.dtype != float else []
    layout = replace(
        like.layout,
        sheet=sheet,
        header_row=0 if like.layout.header_row == 0 else None,  # two files' titles may differ
        categories=labels,
        exclude=[name for name, why in like.left_out.items() if why == EXCLUDED],
        roles={} if like.y is None else {"target": str(like.y.name)},
    )
    return open_sheet(source, layout, "predict_")


def _ids(cells: Sheet, like: Table) -> pd.Index:
    taken = {*match_names(list(like.X), cells.names), *cells.roles.values()}
    return sample_ids(cells, id_like(cells, like.X.index.name, taken))


def _own_names(cells: Sheet, like: Table) -> dict[str, str]:
    """The new file's name for each input. Channels are matched by their wavelengths."""
    own = {}
    if len(like.wavelengths) >= LEAST_CHANNELS and not set(like.X) <= set(cells.names):
        tolerance = _SAME_POSITION * pd.Series(like.wavelengths).sort_values().diff().min()
        # Look up each of the table's wavelengths on the new file's axis.
        axis = wavelengths_in(cells.names, cells.decimal)
        names = pd.Series(list(axis), pd.Index(axis.values(), float)).groupby(level=0).first()
        nearest = names.reindex(like.wavelengths.values(), method="nearest", tolerance=tolerance)
        own = nearest.set_axis(list(like.wavelengths)).dropna().to_dict()
    own = {name: own.get(name) or match_name(name, cells.names) for name in like.X}
    if absent := [name for name in own if own[name] is None]:
        needs = f"that the model needs: {listing(absent)}"
        if absent[0] not in like.wavelengths:
            raise TableError(f"It lacks columns {needs}.")
        advice = "Export the spectra with them, or set samples_in= if the file is turned."
        raise TableError(f"Its wavelength axis differs, and lacks channels {needs}. {advice}")
    return own


def _read(cells: Sheet, j: int, known: pd.Series, *, may_be_new: bool = False) -> pd.Series:
    """Column j, with the type and the categories of the ``known`` column."""
    if known.dtype == float:
        return typed(cells, j, must_be_numbers=True)
    levels = known.cat.categories.tolist()
    read_as = tidied([*levels, *cells.cells(j).labels])
    for level in levels:  # a saved table may write the code 1 as 1.0, or the reverse
        read_as[level[:-2] if level.endswith(".0") else f"{level}.0"] = level
    column = categories(cells, j, read_as | dict(zip(levels, levels, strict=True)))
    new = column.cat.categories.difference(levels).tolist()
    if new and not may_be_new:
        raise TableError(
            f"{cells.place((column == new[0]).to_numpy(), j)}: the model knows "
            f"{listing(levels)}, but not {new[0]!r}. Correct or empty the cell."
        )
    return column.cat.set_categories([*levels, *new])
