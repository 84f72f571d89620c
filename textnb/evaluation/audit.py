"""Which labels are probably wrong, and which documents are there twice?"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from textnb.classifier.explanation import deciding_words
from textnb.errors import TextnbError
from textnb.examples import Examples
from textnb.labels import encode_labels
from textnb.models import fingerprints as prints
from textnb.models.blend.model import BlendModel
from textnb.models.counting import EncodedExamples
from textnb.models.folds import Folds
from textnb.models.predictor import require_two_labels
from textnb.models.protocol import Change, Model
from textnb.support.arrays import Array, Floats
from textnb.support.frames import Column, Documents
from textnb.support.threads import in_order
from textnb.text.documents import Shelf, chunks
from textnb.text.encoder import TextEncoder
from textnb.text.features import Extractor
from textnb.text.fields import matched
from textnb.text.tokenizer import Tokenizer

_FOLDS = 5
_WORDS = 5
_SHORT_BYTES, _FEW_LABELS = 500, 5


class Suspect(NamedTuple):
    row: int  # from 0
    label: Any
    suggested: Any
    probability: float  # of the label that it has
    confidence: float  # in the suggested one
    words: str  # that speak most for the suggested label against the other


class Copies(NamedTuple):
    """Documents with the same words in the same order."""

    rows: tuple[int, ...]
    labels: tuple[Any, ...]  # of each row
    test_rows: tuple[int, ...] = ()


@dataclass(frozen=True)
class Audit:
    documents: int
    doubted: int  # rows for which another label is likelier
    suspects: tuple[Suspect, ...]  # the first of those, from the least likely label
    conflicts: tuple[Copies, ...]  # with different labels
    overlaps: tuple[Copies, ...]  # that are in the test set too
    label_probabilities: Floats = field(repr=False, compare=False)  # for every row, judged without it

    def to_json(self) -> dict[str, Any]:
        listed = {
            name: [row._asdict() for row in getattr(self, name)] for name in ("suspects", "conflicts", "overlaps")
        }
        return {"documents": self.documents, "doubted": self.doubted, **listed}


def audit(
    documents: Documents, labels: Column, *, test: Documents | None = None, top: int = 100, **token_options: Any
) -> Audit:
    """Judge each label by an `auto` model that never saw its document. `test` holds documents, without labels.

    >>> texts = ["win cash", "win a prize", "cash prize", "win cash now", "team lunch", "lunch now", "a team meeting"]
    >>> audit(texts, ["spam", "spam", "spam", "ham", "ham", "ham", "ham"]).suspects[0][:3]
    (3, 'ham', 'spam')
    """
    if top < 0:
        raise TextnbError(f"top is {top}; give a whole number from 0")
    shelf, labels = Shelf(list(chunks(documents))), list(labels) if isinstance(labels, Iterator) else labels
    # Long documents have words enough. Pairs then matter for opinions, which have few labels, but not for topics.
    short = shelf.byte_count() < _SHORT_BYTES * len(shelf)
    pairs = short or len(encode_labels(labels)[0]) <= _FEW_LABELS
    encoder = TextEncoder(Extractor(Tokenizer.from_options(**token_options), pieces=short, pairs=pairs), likeness=True)
    corpus = EncodedExamples.of([Examples(shelf, labels)], encoder)
    require_two_labels(corpus.targets.labels)
    blank = BlendModel(name="auto", quick=True)
    model = corpus.counted(blank).trained(blank)
    found = model.held_out(Folds.of(corpus, count=_FOLDS)).outcomes
    doubted = np.flatnonzero(found.truth_probability < found.confidence)
    rows = doubted[np.argsort(found.truth_probability[doubted], kind="stable")][:top]
    _, truth, suggested, confidence, probability, _ = found.take(rows)
    columns = rows, found.labels.array[truth], found.labels.array[suggested], probability, confidence
    words = _words(model, encoder, corpus[rows], [shelf[row] for row in rows], suggested)
    suspects = tuple(map(Suspect, *(column.tolist() for column in columns), words))
    overlaps = () if test is None else _overlaps(corpus, Extractor(encoder.extractor.tokenizer), test)
    return Audit(len(corpus), len(doubted), suspects, _conflicts(corpus), overlaps, found.truth_probability)


def _words(
    model: Model, encoder: TextEncoder, suspects: EncodedExamples, documents: Documents, suggested: Array
) -> list[str]:
    """By a model without the suspects, whose own words would otherwise vouch for them."""
    if not len(suspects):
        return []
    rest = model.memory - suspects.counted(model).memory
    if len(rest.counts.labels) == len(model.labels):
        model = model.fitted(rest, Change("forget"))
    words: list[str] = []
    for chunk in chunks(documents):
        encoded = encoder.encode(chunk, model.memory.vocabulary, worded=True)
        span = slice(len(words), len(words) + len(encoded))
        words += deciding_words(model, encoded, suggested[span], suspects.targets.codes[span], _WORDS)
    return words


def _conflicts(corpus: EncodedExamples) -> tuple[Copies, ...]:
    order = np.argsort(corpus.encoded.fingerprints)
    fingerprints, codes = corpus.encoded.fingerprints[order], corpus.targets.codes[order]
    differing = fingerprints[1:][(fingerprints[1:] == fingerprints[:-1]) & (codes[1:] != codes[:-1])]
    return tuple(_copies(corpus, rows) for rows in _rows_by_text(corpus.encoded.fingerprints, differing).values())


def _overlaps(corpus: EncodedExamples, words: Extractor, test: Documents) -> tuple[Copies, ...]:
    found = in_order(lambda chunk: words.extract(matched(chunk, corpus.known.fields)).fingerprints, chunks(test))
    ours, theirs = corpus.encoded.fingerprints, np.concatenate([prints.NONE, *found])
    test_rows, shared = _rows_by_text(theirs, ours), _rows_by_text(ours, theirs)
    return tuple(_copies(corpus, rows)._replace(test_rows=tuple(test_rows[text])) for text, rows in shared.items())


def _rows_by_text(fingerprints: Array, wanted: Array) -> dict[int, list[int]]:
    """Documents with no words, whose fingerprint is 0, are not copies of anything."""
    rows: dict[int, list[int]] = {}
    for row in np.flatnonzero((prints.copies(np.sort(wanted), fingerprints) > 0) & (fingerprints != 0)).tolist():
        rows.setdefault(int(fingerprints[row]), []).append(row)
    return rows


def _copies(corpus: EncodedExamples, rows: list[int]) -> Copies:
    return Copies(tuple(rows), tuple(corpus.targets.labels.array[corpus.targets.codes[rows]].tolist()))
