"""Independent jobs, side by side."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from fslib.core.progress import progress

T = TypeVar("T")
R = TypeVar("R")


def parallel_map(
    function: Callable[[T], R], items: Sequence[T], n_jobs: int | None, description: str
) -> list[R]:
    """``function`` of each item, in order.

    Kernels release the GIL, so threads are the default. Under another joblib backend, such as
    Dask, ``function`` runs in another process: it must return its results, not store them.
    """

    def results() -> Iterator[R]:  # starts inside the bar, so that no job shows one of its own
        streams = get_active_backend(prefer="threads")[0].supports_return_generator
        run = Parallel(n_jobs, prefer="threads", return_as="generator" if streams else "list")
        yield from run(delayed(function)(item) for item in items)

    return list(progress(results(), description, len(items)))
