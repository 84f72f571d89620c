"""One text a line, plain or after fastText's `__label__` marks."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textnb.files.label_cells import FASTTEXT_MARK
from textnb.files.source import Block, Records, Source
from textnb.support.arrow import batch_of, cut, from_numpy, matches, to_numpy
from textnb.support.threads import in_order

_SPACE = r"\s\pZ"


def split_lines(block: Block) -> pa.Array:
    """Each line with its line end. A lone carriage return ends lines only where nothing else does."""
    line_end = 10 if b"\n" in block.data else 13
    return cut(block.data, np.append(0, np.flatnonzero(np.frombuffer(block.data, np.uint8) == line_end) + 1))


def read_plain(source: Source) -> Iterator[Records]:
    def parse(block: Block) -> Records:
        texts = pc.ascii_rtrim(split_lines(block), "\r\n")
        return Records(batch_of({"text": texts}), lambda row: f"line {block.line + row}")

    return in_order(parse, source.blocks())


def read_fasttext(source: Source) -> Iterator[Records]:
    # A label may have a comma or a semicolon in it, unless every label ends at one, as in CSV.
    ends, start = _SPACE, source.first_block.data
    for sign in ",;":
        if not re.search(rf"{FASTTEXT_MARK}[^\s{sign}]*+(?!{sign}|\s+{FASTTEXT_MARK})".encode(), start):
            ends += sign
    marks = f"(?:(?:^|[{ends}]){FASTTEXT_MARK}[^{ends}]*)+[,;]?"

    def parse(block: Block) -> Records:
        lines = split_lines(block)
        texts = pc.ascii_trim_whitespace(pc.replace_substring_regex(lines, marks, ""))
        return Records(batch_of({"label": _marked(lines, ends), "text": texts}), lambda row: f"line {block.line + row}")

    return in_order(parse, source.blocks())


def may_have_several_marks(source: Source) -> bool:
    """Whether a line may. This is far quicker than reading them."""
    return any(matches(block.data, rf"(?s:.*){FASTTEXT_MARK}.*{FASTTEXT_MARK}(?s:.*)") for block in source.blocks())


def _marked(lines: pa.Array, ends: str) -> pa.Array:
    """The list of each line's labels, which stop at the characters `ends`."""
    pieces = pc.split_pattern(lines, FASTTEXT_MARK)
    bounds = to_numpy(pieces.offsets)
    is_label = np.ones(bounds[-1], bool)
    is_label[bounds[:-1]] = False
    before = pieces.values.take(from_numpy(np.flatnonzero(is_label) - 1))
    is_label[is_label] = to_numpy(pc.match_substring_regex(before, f"(?:^|[{ends}])$"))  # not inside a word
    found = pc.extract_regex(pieces.values.filter(from_numpy(is_label)), f"^(?P<label>[^{ends}]*)")
    starts = np.append(0, np.cumsum(is_label))[bounds].astype(np.int32)
    return pa.ListArray.from_arrays(from_numpy(starts), pc.struct_field(found, "label"))
