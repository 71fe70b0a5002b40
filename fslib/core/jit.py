"""The one way in which kernels are compiled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numba

# Sums may be reordered, so that loops vectorise. NaN and infinity keep their meaning.
_VECTORISING = {"reassoc", "contract", "nsz", "arcp"}


def kernel(*, reorder: bool = True) -> Callable[..., Callable[..., Any]]:
    """Compile a function on first call, release the GIL, and cache the result on disk.

    The cache notices changes to a kernel's own file only, so kernels that call each other
    belong in one file. ``reorder=False`` keeps floating-point operations as written.
    """

    def compile_lazily(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled = numba.njit(
            nogil=True,
            # Or a fresh and a cached kernel call differently optimised copies of their helpers.
            forceinline=True,
            error_model="numpy",
            fastmath=_VECTORISING if reorder else False,
        )(function)
        with suppress(RuntimeError):  # no folder is writable: compile in each process instead
            compiled.enable_caching()
        return compiled

    return compile_lazily


@contextmanager
def interruptible() -> Iterator[None]:
    """For callers of kernels that return tuples of arrays.

    numba turns Ctrl-C there into a SystemError, which a grid search would take for a failed fit.
    """
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise
