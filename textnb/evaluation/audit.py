"""Which labels are probably wrong, and which documents are there twice?"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from textnb.classifier import blending, explanation
from textnb.classifier import fingerprints as prints
from textnb.classifier.knowledge import Knowledge
from textnb.errors import TextnbError
from textnb.evaluation.tokenized import Shelf, Tokenized
from textnb.labels import encode_labels
from textnb.models.base import require_two_labels
from textnb.models.blend import crossfit
from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.model import BlendModel
from textnb.models.blend.sample import Budget, Sample
from textnb.support.arrays import Array, Floats
from textnb.text.documents import chunks
from textnb.text.features import Extractor
from textnb.text.tokenizer import Tokenizer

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


def audit(documents: Any, labels: Any, *, test: Any = None, top: int = 100, **token_options: Any) -> Audit:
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
    corpus = Tokenized.of(shelf, labels, Extractor(Tokenizer.from_options(**token_options), pieces=short, pairs=pairs))
    require_two_labels(corpus.labels)
    model, logs = _judged(corpus)
    own, best = logs[np.arange(len(logs)), corpus.codes], logs.argmax(axis=1)
    doubted = np.flatnonzero(own < logs.max(axis=1))
    rows = doubted[np.argsort(own[doubted], kind="stable")][:top]
    values = corpus.labels.array
    columns = rows, values[corpus.codes[rows]], values[best[rows]], np.exp(own[rows]), np.exp(logs[rows, best[rows]])
    suspects = map(Suspect, *(column.tolist() for column in columns), _words(corpus, model, rows, best[rows]))
    overlaps = () if test is None else _overlaps(corpus, test)
    return Audit(len(logs), len(doubted), tuple(suspects), _conflicts(corpus), overlaps, np.exp(own))


def _judged(corpus: Tokenized) -> tuple[BlendModel, Floats]:
    """The model, and each row's log probabilities from the counts of the other folds."""
    lesson = corpus.matrix, corpus.labels, corpus.codes, None
    model = BlendModel().with_counts(BlendModel().tally(*lesson), blending.views_of(corpus.vocabulary.kinds()))
    table = Excerpt.of(model.counts_, model.views)
    sample = Sample.of(*lesson, corpus.fingerprints, Budget(len(corpus.codes), 1 << 62))
    mixture, (logs, _) = crossfit.ranked(table, sample)
    return replace(model, mixture=mixture), logs[np.searchsorted(sample.rows["fingerprint"], corpus.fingerprints)]


def _words(corpus: Tokenized, model: BlendModel, rows: Array, suggested: Array) -> list[str]:
    """By a model without the suspects, whose own words would otherwise vouch for them."""
    if not len(rows):
        return []
    counts = model.counts_ - model.tally(corpus.matrix[rows], corpus.labels, corpus.codes[rows], None)
    vocabulary, columns = corpus.vocabulary.keep(counts.used_features())
    model = model.with_counts(counts.renumbered(columns, len(vocabulary)), model.views[columns >= 0])
    knowledge = Knowledge("auto", model, corpus.extractor, vocabulary=vocabulary)
    words: list[str] = []
    for chunk in chunks([corpus.documents[row] for row in rows]):
        matrix = knowledge.matrix(chunk)
        span = slice(len(words), len(words) + matrix.shape[0])
        words += explanation.words_for(knowledge, chunk, matrix, (suggested[span], corpus.codes[rows[span]]), _WORDS)
    return words


def _conflicts(corpus: Tokenized) -> tuple[Copies, ...]:
    order = np.argsort(corpus.fingerprints)
    fingerprints, codes = corpus.fingerprints[order], corpus.codes[order]
    differing = fingerprints[1:][(fingerprints[1:] == fingerprints[:-1]) & (codes[1:] != codes[:-1])]
    return tuple(_copies(corpus, rows) for rows in _rows_by_text(corpus.fingerprints, differing).values())


def _overlaps(corpus: Tokenized, test: Any) -> tuple[Copies, ...]:
    theirs = corpus.fingerprints_of(test)
    test_rows = _rows_by_text(theirs, corpus.fingerprints)
    shared = _rows_by_text(corpus.fingerprints, theirs)
    return tuple(_copies(corpus, rows)._replace(test_rows=tuple(test_rows[text])) for text, rows in shared.items())


def _rows_by_text(fingerprints: Array, wanted: Array) -> dict[int, list[int]]:
    """Documents with no words, whose fingerprint is 0, are not copies of anything."""
    rows: dict[int, list[int]] = {}
    for row in np.flatnonzero((prints.copies(np.sort(wanted), fingerprints) > 0) & (fingerprints != 0)).tolist():
        rows.setdefault(int(fingerprints[row]), []).append(row)
    return rows


def _copies(corpus: Tokenized, rows: list[int]) -> Copies:
    return Copies(tuple(rows), tuple(corpus.labels.array[corpus.codes[rows]].tolist()))
