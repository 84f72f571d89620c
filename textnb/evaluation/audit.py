"""Which labels are probably wrong, and which documents are there twice?"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from textnb.classifier.explanation import deciding_words
from textnb.errors import TextnbError
from textnb.evaluation.doubts import Doubts
from textnb.evaluation.metrics import Measures
from textnb.evaluation.tables import listed
from textnb.evaluation.trial import small_labels
from textnb.examples import Examples
from textnb.files.atomic import StrPath
from textnb.files.corpus import Corpus, as_corpus, names_files
from textnb.files.held import Held
from textnb.files.hints import Hints
from textnb.label_sets import LABEL_JOINER
from textnb.labels import label_name
from textnb.models import fingerprints as prints
from textnb.models.blend.model import BlendModel
from textnb.models.counting import EncodedExamples
from textnb.models.folds import Folds
from textnb.models.outcomes import Outcomes
from textnb.models.protocol import Change, Model
from textnb.support.arrays import Array, Flags, Floats
from textnb.support.frames import Column, Documents
from textnb.support.threads import in_order
from textnb.text.documents import Shelf, chunks
from textnb.text.encoder import TextEncoder
from textnb.text.features import Extractor
from textnb.text.fields import matched
from textnb.text.tokenizer import Tokenizer

_FOLDS = 5
_WORDS = 5
_LEAST_TO_JUDGE = 3  # different documents of a label
_SHORT_BYTES, _FEW_LABELS = 500, 5


class Suspect(NamedTuple):
    """A row for which another label is likelier.

    With several labels a document, `label` and `suggested` are lists, and the probabilities are of the one label
    that is most plainly missing or out of place.

    Attributes
    ----------
    row : its number, from 0
    label, probability : the label that it has, and how likely that is
    suggested, confidence : the likeliest label, and how likely that is
    words : those that speak most for the suggested label against the other
    """

    row: int
    label: Any
    suggested: Any
    probability: float
    confidence: float
    words: str


class Copies(NamedTuple):
    """Documents with the same words in the same order."""

    rows: tuple[int, ...]
    labels: tuple[Any, ...]  # of each row
    test_rows: tuple[int, ...] = ()


@dataclass(frozen=True)
class Audit:
    """What `audit` found.

    Attributes
    ----------
    documents : how many there are
    doubted : the number of rows for which another label is likelier
    suspects : the most doubtful of those rows first, each with its `row`, its `label` and that label's `probability`,
        the `suggested` label and its `confidence`, and the `words` behind the suggestion
    too_small : the labels that have too few different documents to judge
    conflicts : the `rows` and the `labels` of each text that has more than one label
    overlaps : the `rows`, the `labels` and the `test_rows` of each text that is in the test set too
    label_probabilities : the probability of every row's label, judged without the row; NaN if it could not be judged
    texts : each row's document
    """

    documents: int
    doubted: int
    suspects: tuple[Suspect, ...]
    too_small: tuple[str, ...]
    conflicts: tuple[Copies, ...]
    overlaps: tuple[Copies, ...]
    label_probabilities: Floats = field(repr=False, compare=False)
    texts: Shelf = field(repr=False, compare=False)
    _files: tuple[Held | None, Held | None] = field(repr=False, compare=False)

    def place(self, row: int, *, test: bool = False) -> str | None:
        """The file and the line of the row numbered `row`, if it came from a file. With `test`, it is a test row."""
        files = self._files[1] if test else self._files[0]
        return files.place(row) if files else None

    def summary(self) -> str:
        if not (judged := np.count_nonzero(~np.isnan(self.label_probabilities))):
            return "There are too few different texts to judge: a model of some cannot tell the labels of the others."
        small = f" Too small to judge: {listed(self.too_small)}." if self.too_small else ""
        return f"Another label is likelier for {self.doubted:,} of {judged:,} documents.{small}"

    def to_json(self) -> dict[str, Any]:
        """The same facts in plain dicts and lists, as in the output of `--json`."""
        return {
            "documents": self.documents,
            "doubted": self.doubted,
            "suspects": [suspect._asdict() | {"place": self.place(suspect.row)} for suspect in self.suspects],
            "too_small": self.too_small,
            "conflicts": [copies._asdict() for copies in self.conflicts],
            "overlaps": [copies._asdict() for copies in self.overlaps],
        }


def audit(
    documents: Documents | Corpus | StrPath,
    labels: Column | None = None,
    *,
    test: Documents | Corpus | None = None,
    top: int | None = 100,
    **token_options: Any,
) -> Audit:
    """Judge each label by an `auto` model that saw neither its document nor any near-copy.

    Parameters
    ----------
    documents : texts, dicts of fields or a data frame; or a `Corpus` or a path, which bring their labels
    labels : one for each document
    test : documents, or a `Corpus` made with `labelled=False`, in which to look for the same texts
    top : how many suspects to list, or None for all
    **token_options : `simplify`, `user_words`, `stop_words`, `token_pattern` and `tokenizer`, as for `Classifier`

    Examples
    --------
    >>> texts = ["win cash", "win a prize", "cash prize", "win cash now", "team lunch", "lunch now", "a team meeting"]
    >>> audit(texts, ["spam", "spam", "spam", "ham", "ham", "ham", "ham"]).suspects[0][:3]
    (3, 'ham', 'spam')
    """
    if top is not None and top < 0:
        raise TextnbError(f"top is {top}; give a whole number from 0")
    ours, theirs, hints = None, None, Hints()
    if labels is None and names_files(documents):
        ours = Held(files := as_corpus(documents))
        documents, labels, hints = ours.documents, ours.labels, files.hints
    if isinstance(test, Corpus):
        theirs = Held(as_corpus(test, labelled=False).matching(hints))
        test = theirs.documents
    documents, labels = Examples.held(documents, labels)
    shelf = Shelf(list(chunks(documents)))
    # Long documents have words enough. Pairs then matter for opinions, which have few labels, but not for topics.
    short = shelf.byte_count() < _SHORT_BYTES * len(shelf)
    pairs = short or len(Examples(shelf, labels).targets().labels) <= _FEW_LABELS
    encoder = TextEncoder(Extractor(Tokenizer.from_options(**token_options), pieces=short, pairs=pairs), likeness=True)
    corpus = EncodedExamples.of([Examples(shelf, labels)], encoder)
    blank: Model = BlendModel(name="auto", quick=True)
    blank = blank.for_several_labels() if corpus.targets.multi_label else blank
    model = corpus.counted(blank).trained(blank)
    model.require_enough_labels()
    folds = Folds.of(corpus, count=_FOLDS)
    found = model.held_out(folds).outcomes
    too_small = _too_small(folds, found)
    doubts = Doubts.of(found, too_small)
    doubted, probabilities = np.flatnonzero(doubts.is_doubted), doubts.probabilities
    rows = doubted[np.argsort(probabilities[doubted], kind="stable")][:top]
    suggested = replace(corpus.targets, labels=found.labels, matrix=doubts.suggested)
    columns = rows.tolist(), corpus.targets[rows].as_given(), suggested[rows].as_given()
    texts = [shelf[row] for row in rows]
    words = _words(model, encoder, corpus[rows], texts, doubts.favoured[rows], doubts.against[rows])
    suspects = tuple(map(Suspect, *columns, probabilities[rows].tolist(), doubts.confidence[rows].tolist(), words))
    overlaps = () if test is None else _overlaps(corpus, Extractor(encoder.extractor.tokenizer), test)
    findings = len(doubted), suspects, found.labels.take(too_small).names, _conflicts(corpus), overlaps
    return Audit(len(corpus), *findings, probabilities, shelf, (ours, theirs))


def shown(label: object) -> str:
    """A label, or a list of them, on one line."""
    if isinstance(label, list):
        return LABEL_JOINER.join(map(label_name, label)) or "(none)"
    return label_name(label)


def _too_small(folds: Folds, found: Outcomes) -> Flags:
    """Marks the labels that cannot be judged. That is all of them if the model does no better than guessing."""
    small = small_labels(folds, _LEAST_TO_JUDGE)
    distinct = found.take(np.unique(folds.families, return_index=True)[1])
    if distinct.sets:
        by_guessing = distinct.sets.truth.mean(axis=0).max()
        return np.ones_like(small) if distinct.best_is_right.mean() <= by_guessing < 0.5 else small
    distinct = distinct.take(np.flatnonzero(~small[distinct.truth]))
    judged = np.count_nonzero(~small)
    if judged < 2 or Measures.of(distinct, None).balanced_accuracy <= 1 / judged:
        return np.ones_like(small)
    return small


def _words(
    model: Model, encoder: TextEncoder, suspects: EncodedExamples, documents: Documents, favoured: Array, against: Array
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
        words += deciding_words(model, encoded, favoured[span], against[span], _WORDS)
    return words


def _conflicts(corpus: EncodedExamples) -> tuple[Copies, ...]:
    order = np.argsort(corpus.encoded.fingerprints)
    fingerprints, codes = corpus.encoded.fingerprints[order], prints.of_labels(corpus.targets)[order]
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
    return Copies(tuple(rows), tuple(corpus.targets[np.array(rows)].as_given()))
