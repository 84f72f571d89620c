"""One pass over encoded examples, which keeps only what a model needs of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from textnb.encoded import Encoded, Encoder, Known
from textnb.errors import TextnbError
from textnb.examples import Examples, Origin, Targets
from textnb.models import fingerprints as prints
from textnb.models.blend.sample import Budget, Gathering, Sample
from textnb.models.counts import Counts, Increments
from textnb.models.memory import Memory, Tally
from textnb.models.moments import Moments
from textnb.models.outcomes import Outcomes
from textnb.models.protocol import Change, ChangeKind, Model
from textnb.models.totals import prepared, total
from textnb.support.arrays import Array, Flags
from textnb.support.heap import give_back
from textnb.support.threads import in_order
from textnb.text.strings import Strings
from textnb.text.vocabulary import Vocabulary

_MANY_FEATURES = 2_000_000
_PARTS_TO_A_TIDY = 8


class Counted(NamedTuple):
    """Some documents as a memory of their own. Every change to a model starts from one."""

    memory: Memory
    sample: Sample | None  # in the memory's columns; never of rows that a machine labelled
    arrivals: Array  # the memory's fingerprints in the order of the documents
    kept: Flags | None = None  # the features that pruning leaves

    def joined(self, other: "Counted", budget: Budget | None) -> "Counted":
        memory = self.memory + other.memory
        samples = [sample for sample in (self.sample, other.sample_in(memory)) if sample is not None]
        return Counted(memory, Sample.joined(samples, budget) if budget and samples else None, memory.fingerprints)

    def sample_in(self, memory: Memory) -> Sample | None:
        """The sample in another memory's columns."""
        if self.sample is None or memory.vocabulary is self.memory.vocabulary:
            return self.sample
        return self.sample.renumbered(memory.vocabulary.columns_of(self.memory.vocabulary), len(memory.vocabulary))

    def trained(self, model: Model) -> Model:
        """The model of these documents alone."""
        if not self.memory.counts.documents.any():
            if self.memory.counts.disjoint.documents.any():
                raise TextnbError("no document has a label, so there is nothing to learn")
            reason = "every sample weight is zero" if len(self.arrivals) else "there are no documents"
            raise TextnbError(f"{reason}, so there is nothing to learn")
        memory = self.memory.trimmed(self.kept)
        _tidy(memory.known)
        model = model.fitted(memory, Change("train", self.sample_in(memory)))
        _tidy(memory.known)
        return model


def count(
    examples: Iterable[Examples], encoder: Encoder, model: Model, kind: ChangeKind, fields: Iterable[str] = ()
) -> Counted:
    """Stream the examples. `fields` are those that the model has learnt before."""
    known = blank_known(encoder, fields)
    occurrences = np.zeros(0)

    def parts() -> Iterator[tuple[Encoded, Targets]]:
        nonlocal occurrences
        for encoded, targets in encoder.learning(examples, known):
            if encoder.pruning:
                occurrences = np.pad(occurrences, (0, encoded.words.shape[1] - len(occurrences)))
                occurrences += encoded.words.sum(axis=0)
            yield encoded, targets

    counted = _counted(parts(), known, encoder.declared, model, kind)
    return counted._replace(kept=encoder.pruning.kept(known.vocabulary, occurrences)) if encoder.pruning else counted


@dataclass(frozen=True, eq=False)
class EncodedExamples:
    """A whole corpus, encoded once, for work that counts it many times."""

    encoded: Encoded
    targets: Targets
    known: Known
    declared: Sequence[str] = ()

    @classmethod
    def of(cls, examples: Iterable[Examples], encoder: Encoder, fields: Iterable[str] = ()) -> "EncodedExamples":
        known = blank_known(encoder, fields)
        if not (parts := list(encoder.learning(examples, known))):
            raise TextnbError("there are no documents")
        encoded, targets = zip(*parts, strict=True)
        return cls(Encoded.joined(encoded, len(known.vocabulary)), Targets.joined(targets), known, encoder.declared)

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: Array) -> "EncodedExamples":
        return replace(self, encoded=self.encoded[rows], targets=self.targets[rows])

    def only(self, kept: Flags) -> "EncodedExamples":
        """With the marked features alone."""
        return self if kept.all() else self._renumbered(*self.known.vocabulary.keep(kept))

    def in_columns_of(self, vocabulary: Vocabulary) -> "EncodedExamples":
        if vocabulary is self.known.vocabulary:
            return self
        return self._renumbered(vocabulary, vocabulary.columns_of(self.known.vocabulary))

    def _renumbered(self, vocabulary: Vocabulary, columns: Array) -> "EncodedExamples":
        encoded = self.encoded.renumbered(columns, len(vocabulary))
        return replace(self, encoded=encoded, known=self.known._replace(vocabulary=vocabulary))

    def counted(self, model: Model) -> Counted:
        return _counted([(self.encoded, self.targets)], self.known, self.declared, model, "train")

    def outcomes(self, model: Model) -> Outcomes:
        """How a fitted model does on these documents."""
        encoded, step = self.in_columns_of(model.memory.vocabulary).encoded, model.rows_at_once(with_terms=False)
        if len(self) <= step:
            return model.outcomes(model.scores(encoded), self.targets)
        parts = np.split(np.arange(len(self)), range(step, len(self), step))
        return Outcomes.joined([model.outcomes(model.scores(encoded[at]), self.targets[at]) for at in parts])


def blank_known(encoder: Encoder, fields: Iterable[str]) -> Known:
    known = Known(Vocabulary(), set(fields))
    if encoder.declared:
        known.vocabulary.table.add(Strings.encode(encoder.declared))
    return known


def _tidy(known: Known) -> None:
    """A small job is quicker if it keeps its freed memory for the next step."""
    if len(known.vocabulary) > _MANY_FEATURES:
        give_back()


class _Part(NamedTuple):
    """What a thread makes of one part of the stream."""

    encoded: Encoded
    targets: Targets
    fingerprints: Array
    sample: Sample | None
    tally: Tally | None  # calibrating counts nothing
    counts: Increments | Counts | None


def _counted(
    parts: Iterable[tuple[Encoded, Targets]], known: Known, declared: Sequence[str], model: Model, kind: ChangeKind
) -> Counted:
    budget = model.sample_budget(kind)
    gathering = Gathering(budget) if budget else None
    moments, machine_taught = Moments(), False
    arrivals, picked, likeness = [prints.NONE], [prints.NONE], [prints.NO_KEYS]

    def tallied(part: tuple[Encoded, Targets]) -> _Part:
        encoded, targets = part[0], part[1].of_kind(multi_label=model.multi_label)
        tally = None if kind == "calibrate" else model.tally(encoded, targets)
        sample = gathering.sample_of(encoded, targets) if gathering else None
        counts = prepared(tally.events) if tally else None
        return _Part(encoded, targets, prints.labelled(encoded.fingerprints, targets), sample, tally, counts)

    def all_counts() -> Iterator[Increments | Counts]:
        nonlocal moments, machine_taught
        for encoded, targets, fingerprints, sample, tally, counts in in_order(tallied, parts, most_waiting=2):
            arrivals.append(fingerprints)
            picked.append(fingerprints[targets.origins == Origin.PICKED])
            likeness.append(encoded.likeness[encoded.likeness != 0])
            machine_taught |= bool((targets.origins == Origin.MACHINE).any())
            if gathering and sample is not None:
                gathering.add(sample)
            if len(arrivals) % _PARTS_TO_A_TIDY == 0:
                _tidy(known)
            if tally is None or counts is None:
                continue
            moments += tally.moments
            yield counts
            if tally.pairs:
                keys, counts = tally.pairs
                yield counts.renumbered(known.vocabulary.table.add(keys), len(known.vocabulary))
        _tidy(known)  # before the table of counts is made

    counts = total(all_counts()).widened(len(known.vocabulary))
    in_arrival = np.concatenate(arrivals)
    documents = np.sort(in_arrival), np.unique(np.concatenate(picked)), np.sort(np.concatenate(likeness))
    memory = Memory(known, counts, moments, *documents, machine_taught, declared)
    return Counted(memory, gathering.joined() if gathering else None, in_arrival)
