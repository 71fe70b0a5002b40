"""Runs side by side on this machine."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def available_cores() -> int:
    """The cores that this process may use, within any container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def side_by_side(
    run: Callable[[T, Callable[[], bool]], R], items: Sequence[T], jobs: int
) -> Generator[tuple[int, R], None, None]:
    """Each item's position and result, as they finish.

    The work happens in kernels, so a thread for each is enough. ``run`` gets an item, and a
    function that says whether its result is no longer wanted.
    """
    pool, abandoned = ThreadPoolExecutor(jobs), threading.Event()
    try:
        waiting = {pool.submit(run, item, abandoned.is_set): k for k, item in enumerate(items)}
        while waiting:
            # On Windows, a wait without a timeout does not hear Ctrl-C.
            for future in wait(waiting, 0.25, FIRST_COMPLETED).done:
                yield waiting.pop(future), future.result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
