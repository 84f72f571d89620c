"""spaCy's `.spacy` files, read by spaCy itself, as their words are stored as its own hashes."""

import zlib
from collections.abc import Iterator
from itertools import islice

from textnb.errors import TextnbError, import_extra
from textnb.files.source import BLOCK_BYTES, Records, Source
from textnb.support.arrow import cell_text

_DOCUMENTS_AT_ONCE = 2_000


def read(source: Source) -> Iterator[Records]:
    tokens, vocab = import_extra("spacy.tokens", "spacy"), import_extra("spacy.vocab", "spacy")
    packed = b"".join(source.pieces())
    try:
        _check_expansion(packed, source)
        documents, done = tokens.DocBin().from_bytes(packed).get_docs(vocab.Vocab()), 0
        while some := [(each.text, cell_text(each.cats)) for each in islice(documents, _DOCUMENTS_AT_ONCE)]:
            places = [f"document {done + number}" for number in range(1, len(some) + 1)]
            yield Records.of(dict(zip(("text", "cats"), zip(*some, strict=True), strict=True)), places)
            done += len(some)
    except (zlib.error, ValueError, LookupError, TypeError) as error:
        raise error if isinstance(error, TextnbError) else source.damaged(error) from None


def _check_expansion(packed: bytes, source: Source) -> None:
    unpacker, size, step = zlib.decompressobj(), 0, BLOCK_BYTES // 100
    for start in range(0, len(packed), step):
        size += len(unpacker.decompress(packed[start : start + step]))
        source.check_expansion(len(packed), size)
