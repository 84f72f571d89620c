"""Held-out scores of any models, on one footing: the same test documents, or else the same folds."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self, TypeAlias

import numpy as np

from textnb.classifier.text import Classifier
from textnb.errors import TextnbError
from textnb.evaluation.ranking import Attempt, Candidate
from textnb.examples import Examples
from textnb.models.catalogue import BLENDS, EVENT_MODELS, text_model
from textnb.models.counting import Counted, EncodedExamples
from textnb.models.folds import Folds, shuffled_families
from textnb.models.outcomes import Outcomes
from textnb.models.predictor import require_two_labels
from textnb.models.probability import Priors, by_label
from textnb.models.protocol import Model
from textnb.support.arrays import Array, Flags
from textnb.support.frames import named_columns
from textnb.support.sparse import row_of_each_entry
from textnb.support.threads import cached, in_order
from textnb.text.documents import Shelf, chunks
from textnb.text.encoder import TextEncoder
from textnb.text.features import Extractor
from textnb.text.vectorizer import Pruning
from textnb.text.vocabulary import LONG_PIECE, NGRAM, OPENING, PAIR, PIECE, WORD

Split: TypeAlias = tuple[EncodedExamples, EncodedExamples]  # to learn, and to judge

# More would narrow the interval, already within 0.6 of a point, less than it would lengthen the wait.
MOST_JUDGED = 25_000
_MOST_SCORES = 2_500_000  # documents × labels


def small_labels(folds: Folds, least: int) -> Flags:
    """Marks the labels that have fewer than `least` different documents, too few to learn once one is held out."""
    targets, family = folds.examples.targets, np.unique(folds.families, return_inverse=True)[1]
    pairs = np.unique(family[row_of_each_entry(targets.matrix)] * len(targets.labels) + targets.matrix.indices)
    return np.bincount(pairs % len(targets.labels), minlength=len(targets.labels)) < least


def _judgeable(folds: Folds, too_small: Flags) -> Array:
    """The judged rows, but for those that have only labels that are too small."""
    marks = folds.examples.targets.matrix[folds.judged]
    rows: Array = folds.judged[(marks @ ~too_small) | (np.diff(marks.indptr) == 0)]
    return rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial:
    folds: Folds  # of the training examples
    test: EncodedExamples | None
    too_small: Flags  # for each label; its documents are learnt, but not judged
    pruning: Pruning = field(default_factory=Pruning)

    @classmethod
    def of(cls, train: EncodedExamples, test: EncodedExamples | None, families: Array | None, **more: Any) -> Self:
        """`families` are by default the groups of near-copies."""
        least_labels = 1 if train.targets.multi_label and len(train.targets.labels) else 2
        if least_labels == 2:
            require_two_labels(train.targets.labels)
        most = min(MOST_JUDGED, max(_MOST_SCORES // len(train.targets.labels), 1_000))
        folds = Folds.of(train, most=most, families=families)
        too_small = small_labels(folds, 2 if test is None else 0)
        if np.count_nonzero(~too_small) < least_labels or not len(_judgeable(folds, too_small)):
            raise TextnbError(
                "there are too few different documents to judge: two labels need at least two each, not counting "
                "copies; add more, or give test data"
            )
        return cls(folds=folds, test=test, too_small=too_small, **more)

    @property
    def train(self) -> EncodedExamples:
        return self.folds.examples

    @property
    def judged(self) -> EncodedExamples:
        return self.test or self.train

    @cached
    def rows(self) -> Array:
        """Those of `judged` that are scored."""
        if self.test:
            return np.arange(len(self.test))
        return _judgeable(self.folds, self.too_small)

    @cached
    def families(self) -> Array:
        """Of the scored rows."""
        if self.test is None:
            return self.folds.families[self.rows]
        return shuffled_families(self.test.encoded.fingerprints, self.test.encoded.likeness)

    def splits(self, count: int) -> Iterator[Split]:
        """The test documents, or else the folds, joined into `count` parts."""
        if self.test:
            yield self.train, self.test
            return
        part_of = np.where(self.folds.fold_of < 0, -1, self.folds.fold_of % count)
        for part in np.unique(part_of[self.rows]):
            yield self.train[np.flatnonzero(part_of != part)], self.train[self.rows[part_of[self.rows] == part]]

    def counted(self, examples: EncodedExamples, model: Model) -> Counted:
        counted = examples.counted(model)
        if not self.pruning:
            return counted
        return counted._replace(kept=self.pruning.kept(examples.known.vocabulary, examples.encoded.words.sum(axis=0)))

    def model_without(self, row: int, blank: Model) -> Model:
        """The model that judged this row."""
        learnt = self.train if self.test else self.train[np.flatnonzero(self.folds.fold_of != self.folds.fold_of[row])]
        return self.counted(learnt, blank).trained(blank)

    def attempts(self, models: Mapping[Candidate, Model]) -> Iterator[Attempt]:
        """The models count alike, and so share the counting."""
        folds = replace(self.folds)  # what they share is let go afterwards
        for candidate, model in models.items():
            start = time.perf_counter()
            if self.test or self.pruning:
                outcomes, method = self._retrained(model, folds), "test" if self.test else folds.method
            else:
                outcomes, method = model.held_out(folds)
                outcomes = outcomes.take(np.searchsorted(folds.judged, self.rows))
            yield Attempt(candidate, outcomes, time.perf_counter() - start, method)

    def _retrained(self, model: Model, folds: Folds) -> Outcomes:
        """A fold cannot be subtracted from a pruned model, since its words would still have a say in what is kept."""
        parts = folds.shared(
            "splits", lambda: [(self.counted(train, model), test) for train, test in self.splits(len(folds.parts))]
        )
        outcomes = Outcomes.joined([test.outcomes(counted.trained(model)) for counted, test in parts])
        if self.test:
            return outcomes
        return outcomes.take(np.argsort(np.argsort(folds.fold_of[self.rows], kind="stable")))


@dataclass(frozen=True, eq=False, kw_only=True)
class TextTrial(Trial):
    """A corpus that was tokenized once, with every candidate's features."""

    documents: Shelf  # those that are judged
    priors: Priors = None

    def model(self, candidate: Candidate) -> Model:
        model = text_model(candidate.model, candidate.alpha, self.priors)
        return model.for_several_labels() if self.train.targets.multi_label else model

    def with_features_of(self, candidate: Candidate) -> Self:
        train = self.train.only(np.isin(self.train.known.vocabulary.kinds(), _kinds(candidate)))
        test = self.test and self.test.in_columns_of(train.known.vocabulary)
        return replace(self, folds=replace(self.folds, examples=train), test=test)

    def attempts_of(self, candidates: Iterable[Candidate]) -> list[Attempt]:
        groups: dict[tuple[tuple[int, ...], object], dict[Candidate, Model]] = {}
        trials = {}
        for candidate in candidates:
            model, kinds = self.model(candidate), _kinds(candidate)
            groups.setdefault((kinds, model.counting), {})[candidate] = model
            if kinds not in trials:
                trials[kinds] = self.with_features_of(candidate)
        return list(chain.from_iterable(in_order(lambda key: list(trials[key[0]].attempts(groups[key])), groups)))


def text_attempts(
    train: Sequence[Examples],
    test: Sequence[Examples],
    models: Sequence[str] | None,
    alphas: Sequence[float],
    options: Mapping[str, Any],
) -> tuple[list[Attempt], TextTrial]:
    """`options` are those of `Classifier`."""
    options = {name: value for name, value in options.items() if value is not None}
    settings = Classifier().set_params(**options).get_params()
    features = [(1, False), (2, False), (1, True)]  # ngrams and pieces
    if "ngrams" in options or settings["pieces"]:
        features = [(settings["ngrams"], settings["pieces"])]
    candidates = []
    for name in models or ("auto", *EVENT_MODELS):
        tried = [Candidate(name, alpha, *each) for each in features for alpha in alphas]
        candidates += [Candidate(name)] if name in BLENDS else tried
    kinds = {kind for candidate in candidates for kind in _kinds(candidate)}
    longest = max(ngrams for ngrams, _ in features) if NGRAM in kinds else 1
    extractor = Extractor.from_options(settings | {"ngrams": longest, "pieces": PIECE in kinds})
    encoder = TextEncoder(replace(extractor, pairs=PAIR in kinds, detailed=OPENING in kinds), likeness=True)
    learnt, documents = _encoded(train, encoder)
    tested, documents = _encoded(test, encoder, learnt.known.fields) if test else (None, documents)
    priors = by_label(settings["priors"], learnt.targets.labels)
    pruning = Pruning(settings["min_count"], settings["max_features"])
    trial = TextTrial.of(learnt, tested, None, pruning=pruning, documents=documents, priors=priors)
    return trial.attempts_of(candidates), trial


def _encoded(
    examples: Sequence[Examples], encoder: TextEncoder, fields: Iterable[str] = ()
) -> tuple[EncodedExamples, Shelf]:
    """Also gives the texts themselves, for quoting. A frame's lone column is plain text, as it would be in a file."""
    shelves = []
    for batch in examples:
        columns = list((named_columns(batch.documents) or {}).values())
        shelves.append(Shelf(list(chunks(columns[0] if len(columns) == 1 and not fields else batch.documents))))
    shelved = (replace(batch, documents=shelf) for batch, shelf in zip(examples, shelves, strict=True))
    return EncodedExamples.of(shelved, encoder, fields), Shelf([chunk for it in shelves for chunk in it.chunks])


def _kinds(candidate: Candidate) -> tuple[int, ...]:
    if candidate.model in BLENDS:
        return WORD, PAIR, OPENING, LONG_PIECE
    return WORD, *([NGRAM] if candidate.ngrams != 1 else []), *([PIECE] if candidate.pieces else [])
