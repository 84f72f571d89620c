"""Matching the fields of documents to those that a model was trained on."""

from collections.abc import Collection, Iterable, Iterator

from textnb.errors import TextnbError
from textnb.labels import plain_name
from textnb.text.documents import PLAIN, Chunk


def matched(chunk: Chunk, fields: Collection[str]) -> Chunk:
    """The chunk under the model's names. Letter case is forgiven, and a lone column stands for a lone field.

    A document may leave a field out. But if it has one that the model lacks as well, a column was probably renamed.
    """
    if not fields or all(map(fields.__contains__, chunk)):
        return chunk
    if len(chunk) == len(fields) == 1:
        return dict(zip(fields, chunk.values(), strict=True))
    absent = {plain_name(field): field for field in fields if field not in chunk}
    chunk = {absent.pop(plain_name(name), name): texts for name, texts in chunk.items()}
    if absent and any(texts.byte_count() for name, texts in chunk.items() if name not in fields):
        lacking = "" if PLAIN in (*fields, *chunk) else f", and lack {min(absent.values())!r}"
        raise TextnbError(f"the model reads {_described(fields)}, but these are {_described(chunk)}{lacking}")
    return chunk


def recorded(chunks: Iterable[Chunk], fields: set[str], established: Collection[str]) -> Iterator[Chunk]:
    """Pass chunks on for learning, and add their fields to `fields`. `established` are those of earlier training."""
    for chunk in chunks:
        chunk = matched(chunk, fields if PLAIN in chunk or PLAIN in fields else established)
        fields.update(name for name, texts in chunk.items() if name != PLAIN or texts.byte_count())
        yield chunk


def as_fields(text: str, fields: Collection[str]) -> str | dict[str, str]:
    """A bare text for a model that reads several fields: it is the body, or fills each field if there is none."""
    return text if len(fields) < 2 else dict.fromkeys(["body"] if "body" in fields else sorted(fields), text)


def _described(fields: Collection[str]) -> str:
    return "plain texts" if PLAIN in fields else f"documents with the fields {', '.join(sorted(fields))}"
