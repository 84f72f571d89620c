"""A person's answers on a review sheet cannot be made again, so no output may replace them."""

import contextlib
from pathlib import Path

from textnb.errors import TextnbError
from textnb.files.column_names import PICKED, PREDICTED
from textnb.files.formats.detect import READERS, detect
from textnb.files.source import Source
from textnb.labels import plain_name
from textnb.support.arrow import as_text, content


def refuse_answered_sheet(path: Path) -> None:
    if path.is_file() and _has_answers(path):
        raise TextnbError(f"{path} is a review sheet with answers, and is never replaced; give another name")


def _has_answers(path: Path) -> bool:
    """A sheet that was rearranged, or can no longer be read, is taken to have some."""
    # Whatever the encoding, the header is found, and a cell that is filled in stays so.
    source = Source(path, str(path), encoding="utf-8", known_names={PICKED, PREDICTED})
    is_sheet = False
    with contextlib.suppress(TextnbError, OSError):
        format = detect(source)
        if format not in ("excel", "parquet"):
            is_sheet = PICKED.encode() in source.first_block.data and format != "lines"
            if not is_sheet:
                return False
        for records in READERS[format](source):
            names = list(map(plain_name, records.rows.schema.names))
            if not (is_sheet := PICKED in names):
                return False
            # As it is written, a sheet has the answers before any prediction, and ends with how its rows were chosen.
            predicted = [at for at, name in enumerate(names) if name.endswith(PREDICTED)]
            is_sample = names[-2:] == ["label", PICKED]
            if names[-1] != PICKED or not (is_sample or predicted):
                return True
            if content(as_text(records.rows.column(len(names) - 2 if is_sample else predicted[-1] - 1))):
                return True
        return False
    return is_sheet
