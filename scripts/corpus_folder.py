"""A corpus as the benchmarks read it: a folder with train.jsonl.gz and test.jsonl.gz, keys text and label.

With several labels a document, the key is labels, and holds a list.
"""

import gzip
import json
import re
from pathlib import Path
from typing import Any, NamedTuple


class Part(NamedTuple):
    texts: list[str]
    labels: list[Any]

    @property
    def megabytes(self) -> float:
        return sum(len(text.encode()) for text in self.texts) / 1e6

    @property
    def is_chinese(self) -> bool:
        sample = "".join(self.texts[:200])
        return len(re.findall("[\u4e00-\u9fff]", sample)) > len(sample) / 5


def read_part(folder: Path, name: str) -> Part:
    with gzip.open(folder / f"{name}.jsonl.gz") as lines:
        rows = list(map(json.loads, lines))
    return Part(
        [row["text"] for row in rows], [row["labels"] if "labels" in row else str(row["label"]) for row in rows]
    )
