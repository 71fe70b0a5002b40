"""Runs side by side on this machine."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def available_cores() -> int:
    """The cores that this process may use, within any container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def side_by_side(
    run: Callable[[T], R], items: Sequence[T], jobs: int
) -> Generator[tuple[int, R], None, None]:
    """Each item's position and result, as they finish. Closing the iterator ends the kernels.

    The work happens in the kernels' processes, so a thread for each is enough.
    """
    from fslib.workbook.kernel import stop_kernels

    pool = ThreadPoolExecutor(jobs)
    waiting = {pool.submit(run, item): position for position, item in enumerate(items)}
    try:
        for future in as_completed(waiting):
            yield waiting.pop(future), future.result()
    finally:
        started = {future for future in waiting if not future.cancel()}
        while started:  # a kernel that is only now starting needs another try
            stop_kernels()
            started = wait(started, timeout=0.2).not_done
        pool.shutdown()
