"""The one way in which kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

# Sums may be reordered, so that loops vectorise. NaN and infinity keep their meaning.
_VECTORISING = {"reassoc", "contract", "nsz", "arcp"}

# For a step of one kernel: its source is pasted in, and it is never compiled on its own.
spliced = numba.njit(inline="always")


def kernel(*, reorder: bool = True, inner: bool = False) -> Callable[..., Callable[..., Any]]:
    """Compile a function on first call, release the GIL, and cache the result on disk.

    The cache notices changes to a kernel's own file only, so kernels that call each other
    belong in one file. ``reorder=False`` keeps floating-point operations as written. An
    ``inner`` kernel can be called by other kernels only, and compiles faster. No kernel may return
    a tuple of arrays: numba turns a Ctrl-C there into a SystemError.
    """

    def compile_lazily(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled = numba.njit(  # type: ignore[call-overload]
            nogil=True,
            forceinline=inner,
            no_cpython_wrapper=inner,
            no_cfunc_wrapper=True,
            error_model="numpy",
            fastmath=_VECTORISING if reorder else False,
        )(function)
        if not inner:  # which is stored within its caller
            with suppress(RuntimeError):  # no folder is writable: compile in each process instead
                compiled.enable_caching()
        return compiled

    return compile_lazily
