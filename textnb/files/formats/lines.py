"""One text a line, plain or after fastText's `__label__` marks."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textnb.files.labels import SEVERAL_LABELS
from textnb.files.source import Block, Records, Source
from textnb.support.arrow import as_text, batch_of, cut, to_numpy
from textnb.support.threads import in_order

_MARK, _LABEL = r"(?:^|[\s\pZ])__label__", r"[^\s\pZ]*"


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
    def parse(block: Block) -> Records:
        lines = split_lines(block)
        several = np.flatnonzero(to_numpy(pc.match_substring_regex(lines, f"{_MARK}.*{_MARK}")))
        source.irregularities.add(SEVERAL_LABELS, len(several), (f"line {block.line + row}" for row in several))
        labels = pc.struct_field(pc.extract_regex(lines, f"{_MARK}(?P<label>{_LABEL})"), "label")
        texts = pc.ascii_trim_whitespace(pc.replace_substring_regex(lines, _MARK + _LABEL, ""))
        return Records(batch_of({"label": as_text(labels), "text": texts}), lambda row: f"line {block.line + row}")

    return in_order(parse, source.blocks())
