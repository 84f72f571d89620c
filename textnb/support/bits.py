"""Looking at 64 bytes at once in a kernel, as the bits of one number. LLVM picks the processor's own instructions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from textnb.support.arrays import Array

BLOCK = 64


def _bytes_between(_typing_context: Any, data: Any, start: Any, lowest: Any, highest: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, vector = signature.args[0], ir.VectorType(cgutils.int8_t, BLOCK)
        array, first = context.make_array(kind)(context, builder, arguments[0]), arguments[1]
        last = builder.add(first, first.type(BLOCK - 1))
        cgutils.get_item_pointer(context, builder, kind, array, [last], boundscheck=context.enable_boundscheck)
        block = builder.load(builder.bitcast(builder.gep(array.data, [first]), vector.as_pointer()), align=1)
        low, high = (ir.Constant(vector, [limit.literal_value] * BLOCK) for limit in (lowest, highest))
        inside = builder.and_(builder.icmp_unsigned(">=", block, low), builder.icmp_unsigned("<=", block, high))
        return builder.bitcast(inside, ir.IntType(BLOCK))

    return types.uint64(data, types.intp, lowest, highest), generate


def _trailing_zeros(_typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), generate


# Bit i says whether data[start + i] lies from one constant to another. The array must have all BLOCK bytes.
bytes_between: Callable[[Array, int, int, int], np.uint64] = intrinsic(prefer_literal=True)(_bytes_between)
# The place of the lowest bit that is set, or 64.
trailing_zeros: Callable[[np.uint64], int] = intrinsic(_trailing_zeros)
