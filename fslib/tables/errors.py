"""The error for a table that cannot be read, and the limits on a table's size."""

from collections.abc import Iterator
from contextlib import contextmanager

MAX_BYTES = 500_000_000
MAX_CELLS = 50_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 50_000


class TableError(ValueError):
    """The message names the cause and, where there is one, the option that settles it."""

    file = ""  # the one that the message begins with

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback."""
        return [str(self)]


@contextmanager
def errors_naming(file: str, sheet_option: str = "sheet") -> Iterator[None]:
    """Start each error with its file's name, since a run may read three."""
    try:
        yield
    except TableError as error:
        if not error.file:  # or else an inner block has named it
            error.args = (f"{file}: {error}".replace(" sheet=", f" {sheet_option}="),)
            error.file = file
        raise


def check_size(n_rows: int = 0, n_columns: int = 0, n_cells: float = 0) -> None:
    """``n_cells`` is for a compressed file, whose size when unpacked suggests that many."""
    if n_rows > MAX_ROWS or n_columns > MAX_COLUMNS or max(n_cells, n_rows * n_columns) > MAX_CELLS:
        limit = f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
        raise TableError(f"It is over the limit of {limit}. Save a part of the table.")
