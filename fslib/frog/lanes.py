"""Two loops over the lines of 2-D arrays, eight numbers at a time, for use inside kernels.

A frog's subset has about a dozen channels. At that length, the checks and leftover iterations
around an automatically vectorised loop cost more than its arithmetic, so these two are written
as LLVM vectors, which fit any processor. Lines must be a multiple of ``LANES`` long.

numba's cache does not notice edits to this file: touch kernels.py after one.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_LINES = types.float64[:, ::1]
_intrinsic: Any = intrinsic  # its annotation counts the first argument, which callers never pass


@_intrinsic
def dot(_: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """``left[i] @ right[j]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, i, right, j = args
        sums = cgutils.alloca_once_value(builder, _VECTOR([0.0] * LANES))
        with _along(context, builder, left) as at:
            product = builder.fmul(_load(builder, at(left, i)), _load(builder, at(right, j)))
            builder.store(builder.fadd(builder.load(sums), product), sums)
        kind = ir.FunctionType(_VECTOR.element, [_VECTOR.element, _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{LANES}f64"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [_VECTOR.element(-0.0), builder.load(sums)])

    return types.float64(_LINES, types.intp, _LINES, types.intp), emit


@_intrinsic
def blend(_: Any, out: Any, i: Any, keep: Any, factors: Any, source: Any, first: Any) -> Any:
    """``out[i] = keep * out[i] + factors @ source[first : first + len(factors)]``, for a tuple."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        out, i, keep, factors, source, first = args
        with _along(context, builder, out) as at:
            value = builder.fmul(_spread(builder, keep), _load(builder, at(out, i)))
            for offset, factor in enumerate(cgutils.unpack_tuple(builder, factors)):
                line = _load(builder, at(source, builder.add(first, first.type(offset))))
                value = builder.fadd(value, builder.fmul(_spread(builder, factor), line))
            builder.store(value, at(out, i), align=8)

    numbers = types.UniTuple(types.float64, len(factors))
    return types.void(_LINES, types.intp, types.float64, numbers, _LINES, types.intp), emit


@contextmanager
def _along(context: Any, builder: Any, array: Any) -> Iterator[Any]:
    """Loop along a line of ``array``; yields ``at(array, line)``, the current lanes' address."""

    def at(value: Any, line: Any) -> Any:
        lines = context.make_array(_LINES)(context, builder, value)
        item = cgutils.get_item_pointer(context, builder, _LINES, lines, [line, start])
        return builder.bitcast(item, _VECTOR.as_pointer())

    length = builder.extract_value(context.make_array(_LINES)(context, builder, array).shape, 1)
    with cgutils.for_range_slice(builder, length.type(0), length, length.type(LANES)) as (start, _):
        yield at
        body = builder.block
    # Unrolling would bring back the leftover iterations. A loop's metadata must point to itself.
    no_unrolling = builder.module.add_metadata(["llvm.loop.unroll.disable"])
    hints = ir.MDValue(builder.module, [], name=str(len(builder.module.metadata)))
    hints.operands = (hints, no_unrolling)
    body.terminator.set_metadata("llvm.loop", hints)


def _load(builder: Any, address: Any) -> Any:
    return builder.load(address, align=8)


def _spread(builder: Any, number: Any) -> Any:
    vector = _VECTOR(None)
    for lane in range(LANES):
        vector = builder.insert_element(vector, number, cgutils.int32_t(lane))
    return vector
