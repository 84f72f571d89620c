"""A bounded sample of a stream of documents, chosen by their hashes."""

import numpy as np

from textnb.support.arrays import Array
from textnb.support.sampling import Lowest
from textnb.text.documents import Chunk, Shelf
from textnb.text.hashing import STABLE_SEED, hashes
from textnb.text.strings import Strings


class DocumentSample:
    def __init__(self, most_documents: int, most_bytes: int) -> None:
        self._lowest = Lowest(_copied, most_documents, most_bytes)

    def offer(self, chunk: Chunk, *, start: int | None = None, among: Array | None = None) -> None:
        """Copies of a text count once, unless the rows are numbered from `start`. `among` marks those that may stay."""
        keys = np.add.reduce([hashes(texts) for texts in chunk.values()])
        if start is not None:
            numbers = np.arange(start, start + len(keys), dtype=np.uint64)
            keys = hashes(Strings.of_keys(np.append(keys + numbers * STABLE_SEED, np.uint64(0))))
        self._lowest.offer(keys, chunk, sizes_of(chunk), among=among)

    def include(self, other: "DocumentSample") -> None:
        for keys, sizes, chunk in other._lowest:
            self._lowest.offer(keys, chunk, sizes)

    def documents(self) -> Shelf:
        """In the order of the stream."""
        return Shelf([part.rows for part in self._lowest])

    def keys(self) -> Array:
        return self._lowest.keys()


def sizes_of(chunk: Chunk) -> Array:
    """The bytes of each document."""
    sizes: Array = np.add.reduce([texts.lengths() for texts in chunk.values()])
    return sizes


def _copied(chunk: Chunk, rows: Array) -> Chunk:
    return {field: texts.take(rows).prefixed(b"") for field, texts in chunk.items()}
