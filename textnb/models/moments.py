"""Exact sums of numbers and of their squares, by label and column.

Every float is a whole multiple of 2**-1074, so these sums are whole numbers. They add, subtract and merge as counts
do, in any order, and a variance worked out from them loses nothing to cancellation.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic
from numpy import uint64

from textnb.errors import TextnbError
from textnb.examples import Targets
from textnb.labels import Labels
from textnb.models.counts import FIXED_POINT
from textnb.support.arrays import Array, Floats, Matrix
from textnb.support.compiled import kernel, signed
from textnb.tables.entries import Entries, column_of

FRACTION_BITS = 1074
_LARGEST_BITS = 1024 + FRACTION_BITS
_MOST_WEIGHT = 1 << 62

# Floats whose exponents differ by less than 8 share a band, in which each is a whole number of at most 60 bits.
_BAND_BITS = 8
_MISSING_BAND = 2048 // _BAND_BITS
_BANDS = _MISSING_BAND + 1
# The kernel keeps a record of 64-bit words for each column, label and band that it meets.
_KEY, _SUM, _SQUARES, _RECORD = 0, 1, 3, 6


@dataclass(frozen=True, eq=False)
class Moments:
    """For each label's name, Python integers in three rows: each column's weight, sum and sum of squares."""

    by_label: Mapping[str, Array] = field(default_factory=dict)
    columns: Sequence[str] = ()

    @classmethod
    def tally(cls, numbers: Floats | Matrix, columns: Sequence[str], targets: Targets) -> "Moments":
        """`numbers` is columns by rows, dense or sparse: finite floats, or NaN where a value is missing."""
        (width, length), labels, codes, weights = numbers.shape, targets.labels, targets.codes, targets.weights
        if not width:
            return cls()
        if weights is not None and weights.sum() * FIXED_POINT >= _MOST_WEIGHT:
            raise TextnbError("the weights of rows with numbers add up to more than 2**30; scale them down")
        whole = np.full(length, FIXED_POINT) if weights is None else np.rint(weights * FIXED_POINT).astype(np.int64)
        by_label, totals = np.zeros(len(labels), np.int64), np.zeros((len(labels), 3, width), object)
        np.add.at(by_label, codes, whole)
        totals[:, 0] = by_label.astype(object)[:, None]
        _add_sums(Entries.of(numbers), codes.astype(np.int32), whole, totals)
        return cls(dict(zip(labels.names, totals, strict=True)), tuple(columns))

    def __add__(self, other: "Moments") -> "Moments":
        """The other may have the columns in another order."""
        columns, ours = self.columns or other.columns, self.by_label
        places = {name: place for place, name in enumerate(other.columns)}
        theirs = {label: sums[:, [places[name] for name in columns]] for label, sums in other.by_label.items()}
        both = {**ours, **theirs} | {label: ours[label] + theirs[label] for label in ours.keys() & theirs.keys()}
        return Moments({label: sums for label, sums in both.items() if sums.any()}, columns)

    def __sub__(self, other: "Moments") -> "Moments":
        return self + Moments({label: -sums for label, sums in other.by_label.items()}, other.columns)

    def stacked(self, labels: Labels, width: int) -> Array:
        """Weights, sums and squares, each labels by columns."""
        nothing = np.zeros((3, width), object)
        return np.stack([self.by_label.get(name, nothing) for name in labels.names], axis=1)

    def to_json(self) -> dict[str, Any]:
        sums = {label: list(map(_written, self.by_label[label].ravel())) for label in sorted(self.by_label)}
        return {"columns": list(self.columns), "sums": sums}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Moments":
        """Raises ValueError unless some numbers could have these sums."""
        columns = tuple(map(str, saved["columns"]))
        by_label = {
            label: np.array(list(map(_read, sums)), object).reshape(3, len(columns))
            for label, sums in saved["sums"].items()
        }
        for weight, total, squares in by_label.values():
            if ((weight < 0) | (total * total > weight * squares) | (squares > weight << 2 * _LARGEST_BITS)).any():
                raise ValueError("its sums are inconsistent")
        return cls(by_label, columns)


def _written(number: int) -> str:
    """Hexadecimal, with the number of trailing zero bits after `p`."""
    zeros = max((number & -number).bit_length() - 1, 0)
    return f"{number >> zeros:x}p{zeros}"


def _read(written: str) -> int:
    digits, zeros = written.split("p")
    if len(digits) + int(zeros) > 2 * _LARGEST_BITS + 128:
        raise ValueError("a sum is too large")
    return int(digits, 16) << int(zeros)


def _add_sums(entries: Entries, codes: Array, weights: Array, totals: Array) -> None:
    """`totals` is labels by 3 by columns, and has the weight of every row. A missing value's is taken off."""
    label_count, _, width = totals.shape
    records = np.zeros((min(len(entries.bits), width * label_count * _BANDS), _RECORD), np.int64)
    records = records[: _fill_records(entries, codes, weights, np.full(label_count * _BANDS, -1), records)]
    columns, labels, bands = np.unravel_index(records[:, _KEY], (width, label_count, _BANDS))
    sums, squares = _joined(records[:, _SUM:_SQUARES]), _joined(records[:, _SQUARES:])
    missing, shifts = bands == _MISSING_BAND, (bands * _BAND_BITS).astype(object)
    np.subtract.at(totals[:, 0], (labels[missing], columns[missing]), sums[missing])
    np.add.at(totals[:, 1], (labels, columns), np.where(missing, 0, sums << shifts))
    np.add.at(totals[:, 2], (labels, columns), np.where(missing, 0, squares << 2 * shifts))


def _joined(words: Array) -> Array:
    """Each row, the low word first, as one signed integer."""
    joined: Array = words[:, -1].astype(object)
    for word in words.T[-2::-1]:
        joined = joined << 64 | word.view(np.uint64).astype(object)
    return joined


def _wide_addition(_typing_context: Any, words: Any, start: Any, factors: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        wide = ir.IntType(64 * len(factors))
        first = builder.gep(context.make_array(words)(context, builder, arguments[0]).data, [arguments[1]])
        address, product = builder.bitcast(first, wide.as_pointer()), wide(1)
        for place in range(len(factors)):
            product = builder.mul(product, builder.sext(builder.extract_value(arguments[2], place), wide))
        builder.store(builder.add(builder.load(address, align=8), product), address, align=8)

    return types.void(words, start, factors), generate


# Adds the product of n factors to the integer in the n words from `start`. Numba has no integers that wide.
_add_product: Callable[[Array, int, tuple[int, ...]], None] = intrinsic(_wide_addition)


@kernel
def _fill_records(entries: Entries, codes: Array, weights: Array, latest: Array, records: Array) -> int:
    """Returns how many it filled. `latest` has each label's and band's last record, which may be another column's.

    `rows` index `codes`, which are below the number of labels. The weights sum to under 2**62, so nothing overflows.
    """
    filled = 0
    for column in range(len(entries.bounds) - 1):
        first, (floats, rows) = filled, column_of(entries, column)
        for entry in range(len(floats)):
            bits, row = floats[entry], uint64(rows[entry])
            exponent, size, sign = bits >> 52 & 0x7FF, bits & (1 << 52) - 1, bits >> 63 | 1
            if exponent:
                exponent, size = exponent - 1, size | 1 << 52
            band, size = exponent // _BAND_BITS, size << (exponent & _BAND_BITS - 1)
            if exponent == 0x7FE:
                band, size, sign = _MISSING_BAND, 1, 1
            key = uint64(codes[row] * _BANDS + band)
            if latest[key] < first:
                latest[key], records[filled, _KEY] = filled, column * len(latest) + signed(key)
                filled += 1
            record, weight = records[uint64(latest[key])], weights[row] & _MOST_WEIGHT - 1  # known to have no sign
            _add_product(record, _SUM, (sign * size, weight))
            _add_product(record, _SQUARES, (size, size, weight))
    return filled
