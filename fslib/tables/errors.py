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


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows > MAX_ROWS or n_columns > MAX_COLUMNS or n_rows * n_columns > MAX_CELLS:
        raise TableError(
            f"{n_rows:,} rows by {n_columns:,} columns is over the limit of {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Save a part of the table."
        )


def check_cells(n_cells: float) -> None:
    """For a compressed file, whose size when unpacked suggests this many cells."""
    if n_cells > MAX_CELLS:
        raise TableError(f"It is over the limit of {MAX_CELLS:,} cells. Save a part of it.")
