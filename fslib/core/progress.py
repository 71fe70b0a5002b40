"""A progress bar for work that turns out to be long."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

_QUIET_SECONDS = 3.0
_one_bar = threading.Lock()


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, with a bar after three seconds. Of nested loops, the outermost has it.

    The bar shows in terminals and notebooks; ``FSLIB_PROGRESS=0`` or ``1`` overrides that.
    """
    if not (_someone_is_watching() and _one_bar.acquire(blocking=False)):
        yield from items
        return
    # A notebook would keep a red box for whatever was written to stderr.
    in_notebook = "ipykernel" in sys.modules and "FSLIB_PROGRESS" not in os.environ
    stream = sys.stdout if in_notebook else sys.stderr
    bar = tqdm(items, description, total, leave=False, file=stream, delay=_QUIET_SECONDS)
    # tqdm draws only when an item is done, and the first may take minutes.
    first_drawing = threading.Timer(_QUIET_SECONDS, bar.update, [0])
    try:
        first_drawing.start()
        for item in items:
            yield item
            bar.update()
    finally:
        first_drawing.cancel()
        bar.close()
        _one_bar.release()


def _someone_is_watching() -> bool:
    if setting := os.environ.get("FSLIB_PROGRESS"):
        return setting != "0"
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
