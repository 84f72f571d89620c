"""The members of the blend: eight ways to turn a feature's count under a label into a weight.

Each is 0 where the count is, so the blend of them all is one table with the same cells as the counts.
Each is weighted separately for words, pieces of words, pairs and openings, which are the four views of a document.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic
from numpy import float32, uint64

from textnb.support.arrays import Array, Floats
from textnb.support.compiled import kernel

VIEWS = ("words", "pieces", "pairs", "openings")
WORDS, PIECES, PAIRS, OPENINGS = range(len(VIEWS))
MEMBERS = (
    "multinomial",
    "multinomial × focus",
    "smoothed × focus",
    "smoothed × rarity",
    "per document",
    "vote",
    "balanced vote × rarity",
    "clear vote",
)
RANKING = np.array([0, 0, 1, 1, 0, 0, 1, 1], np.float32)  # the members that best find a label's rivals
_WIDTH = len(MEMBERS)


class CellArrays(NamedTuple):
    """The arrays of a valid CSR table of features by labels."""

    values: Array
    labels: Array
    bounds: Array


class Scales(NamedTuple):
    documents: float  # in all
    per_count: Floats  # for each label, turns a count into documents of average length
    by_text: Floats  # for each label, evens out how much text it has
    by_documents: Floats  # for each label, evens out how many documents it has


@kernel
def weigh(counts: CellArrays, scales: Scales, weights: Array) -> None:
    """Fill `weights`, which is cells by members. `counts.bounds` may be a stretch of the table's."""
    label_count, filled = len(scales.by_text), 0
    for feature in range(len(counts.bounds) - 1):
        start, end = uint64(counts.bounds[feature]), uint64(counts.bounds[feature + 1])
        if start == end:
            continue
        seen = balanced_sum = balanced_squares = 0.0
        for cell in range(start, end):
            label = uint64(counts.labels[cell])
            count = counts.values[cell] * scales.per_count[label]
            balanced = count * scales.by_text[label]
            seen += count
            balanced_sum += balanced
            balanced_squares += balanced * balanced
        rarity = math.log(float32(1 + scales.documents / seen))
        # 0 for a feature that is spread evenly over the labels, and 1 for a feature of one label.
        focus = (label_count * balanced_squares / balanced_sum**2 - 1) / (label_count - 1)
        reliability = seen / (seen + 2)
        for cell in range(start, end):
            label = uint64(counts.labels[cell])
            count = counts.values[cell] * scales.per_count[label]
            balanced = count * scales.by_text[label]
            # log P(feature | label) less a constant, with alpha 0.5 or 8 shared out by the labels' sizes.
            multinomial, smoothed = math.log(float32(1 + balanced / 0.5)), math.log(float32(1 + balanced / 8))
            vote = reliability * balanced / balanced_sum
            weights[filled, 0] = multinomial
            weights[filled, 1] = multinomial * focus
            weights[filled, 2] = smoothed * focus
            weights[filled, 3] = smoothed * rarity
            weights[filled, 4] = math.log(float32(1 + count * scales.by_documents[label] / 0.5))
            weights[filled, 5] = reliability * count / seen
            weights[filled, 6] = vote * rarity
            weights[filled, 7] = vote**4
            filled += 1


def _add_members(_typing_context: Any, sums: Any, label: Any, weights: Any, cell: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, places = ir.VectorType(ir.FloatType(), _WIDTH), []
        for array in 0, 2:
            start = context.make_array(signature.args[array])(context, builder, arguments[array]).data
            places.append(builder.gep(builder.bitcast(start, vector.as_pointer()), [arguments[array + 1]]))
        builder.store(builder.fadd(*(builder.load(place, align=4) for place in places)), places[0], align=4)

    return types.void(sums, label, weights, cell), generate


# `sums[label] += weights[cell]` on rows of float32 members, as one instruction. Numba would add them one by one.
add_members = intrinsic(_add_members)
