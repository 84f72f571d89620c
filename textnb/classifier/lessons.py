"""A stream of labelled documents as matrices that are large enough to count efficiently, and no larger."""

import enum
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from textnb.labels import Labels, encode_labels
from textnb.models.validation import check_label_count, checked_weights
from textnb.support.arrays import Array, Floats, Matrix
from textnb.text.documents import Chunk, chunks, size_of
from textnb.text.features import Extracted, Extractor
from textnb.text.fields import recorded
from textnb.text.rows import Rows
from textnb.text.vocabulary import Vocabulary

_LEAST_ENTRIES = 1 << 20


class Origin(enum.IntEnum):
    """Where labels came from. All are learnt alike, but only the first kind can show how often a model is right."""

    GIVEN = 0
    REVIEW = 1  # the rows were picked for being hard
    MACHINE = 2


class Batch(NamedTuple):
    """Documents in any form that `fit` takes, with a label and perhaps a weight for each."""

    documents: Any
    labels: Any
    weights: Any = None
    origin: Origin = Origin.GIVEN


class Lesson(NamedTuple):
    """Consecutive documents, in the columns that the vocabulary had by then."""

    matrix: Matrix
    labels: Labels
    codes: Array
    weights: Floats | None
    fingerprints: Array  # of the texts alone
    origins: Array


class _Answers(NamedTuple):
    labels: Labels
    codes: Array
    weights: Floats | None
    origin: Origin


def lessons(
    batches: Iterable[Sequence[Any]], extractor: Extractor, vocabulary: Vocabulary, fields: set[str]
) -> Iterator[Lesson]:
    """`vocabulary` and `fields` gain what the documents bring."""
    waiting: deque[_Answers] = deque()  # for the chunks that are on the threads
    group: list[tuple[Extracted, _Answers]] = []
    entries = 0
    for found in extractor.learn(recorded(_chunks(batches, waiting), fields), vocabulary):
        group.append((found, waiting.popleft()))
        entries += len(found.rows.columns) + len(found.fingerprints)
        if entries > max(_LEAST_ENTRIES, len(vocabulary)):  # counting costs a pass over the vocabulary
            yield _joined(group, len(vocabulary))
            group, entries = [], 0
    if group:
        yield _joined(group, len(vocabulary))


def _chunks(batches: Iterable[Sequence[Any]], waiting: deque[_Answers]) -> Iterator[Chunk]:
    for batch in batches:
        documents, given, given_weights, origin = Batch(*batch)
        labels, codes = encode_labels(given)
        weights = checked_weights(given_weights, len(codes))
        count = 0
        for chunk in chunks(documents):
            span = slice(count, count := count + size_of(chunk))
            if count <= len(codes):
                waiting.append(_Answers(labels, codes[span], None if weights is None else weights[span], origin))
                yield chunk
        check_label_count(count, len(codes))


def _joined(group: list[tuple[Extracted, _Answers]], width: int) -> Lesson:
    extracted, answers = zip(*group, strict=True)
    distinct = {id(part.labels): part.labels for part in answers}
    labels = Labels(value for part in distinct.values() for value in part.values)
    places = {key: labels.places(part.names) for key, part in distinct.items()}
    weights = None
    if any(part.weights is not None for part in answers):
        weights = np.concatenate([np.ones(len(a.codes)) if a.weights is None else a.weights for a in answers])
    return Lesson(
        Rows.stack([found.rows for found in extracted]).matrix(width),
        labels,
        np.concatenate([places[id(part.labels)][part.codes] for part in answers]),
        weights,
        np.concatenate([found.fingerprints for found in extracted]),
        np.repeat(np.array([part.origin for part in answers], np.uint8), [len(part.codes) for part in answers]),
    )
