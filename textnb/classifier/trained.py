"""What a classifier holds, and the one way in which that learns, forgets, merges and is saved."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from textnb.encoded import Encoded, Encoder, Result
from textnb.errors import TextnbError
from textnb.examples import Examples, Origin, Provenance
from textnb.label_sets import Indicator, are_label_sets
from textnb.models import fingerprints as prints
from textnb.models.counting import Counted, blank_known, count
from textnb.models.memory import Memory
from textnb.models.protocol import Change, ChangeKind, Model
from textnb.support.arrays import Array, Floats
from textnb.support.frames import Documents
from textnb.text.dependence import dependence, harmful_changes

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Trained:
    """An encoder, a model and its memory. Each change makes a new one, so a failure leaves the old one whole."""

    encoder: Encoder
    model: Model
    provenance: Provenance = Provenance()  # noqa: RUF009 - it is a tuple
    updated: bool = False  # since it was trained, so that training again would not restore it
    outdated: Mapping[str, str] | None = None  # the versions of the data that cut its words, if ours cut them otherwise
    indicator: Indicator | None = None  # the form of its labels, if they were given as a matrix

    @property
    def memory(self) -> Memory:
        return self.model.memory

    def trained(self, examples: Iterable[Examples]) -> "Trained":
        """What these settings make of the examples alone. The first say whether a document may have several labels."""
        blank, examples = self, iter(examples)
        if first := next(examples, None):
            first = first.with_labels_held()
            examples = chain(iter([first]), examples)  # which lets go of the first once it is counted
            if are_label_sets(first.labels):
                blank = replace(self, model=self.model.for_several_labels(), indicator=Indicator.of(first.labels))
            del first
        counted, provenance = blank._counted(examples, "train")
        return replace(blank, model=counted.trained(blank.model), provenance=provenance)

    def imitating(self, guesses: Iterable[Examples]) -> "Trained":
        """Trained on a machine's labels alone. For want of others a blend is fitted to them, but never judged."""
        model = (trained := self.trained(replace(batch, origin=Origin.PICKED) for batch in guesses)).model
        memory = replace(model.memory, picked=prints.NONE, machine_taught=True)
        return replace(trained, model=replace(model, memory=memory))

    def learnt(self, examples: Iterable[Examples]) -> "Trained":
        self._require_changeable()
        counted, provenance = self._counted(examples, "learn")
        memory = (self.memory + counted.memory).trimmed()
        return self._changed(memory, Change("learn", counted.sample_in(memory)), provenance)

    def forgotten(self, examples: Iterable[Examples]) -> "Trained":
        self._require_changeable()
        counted, _ = self._counted(examples, "forget")
        if len(missing := prints.missing(self.memory.fingerprints, counted.arrivals)):
            more = f" (nor were {len(missing) - 1:,} more)" if len(missing) > 1 else ""
            raise TextnbError(
                f"document {missing[0] + 1:,} was never learnt with this label, or is already forgotten{more}; "
                "nothing was changed"
            )
        memory = self.memory - counted.memory
        return self._changed(memory, Change("forget", counted.sample_in(memory)), self.provenance)

    def merged(self, other: "Trained") -> "Trained":
        self._require_changeable()
        if self.model.multi_label != other.model.multi_label:
            raise TextnbError("only one of the models gives several labels a document; train both with --multi-label")
        if self.encoder.tokenizer.rules != other.encoder.tokenizer.rules:
            return self._modernised().merged(other._modernised())
        ours, theirs = self.settings(), other.settings()
        if ours["model"] == theirs["model"] and ours.get("detailed") != theirs.get("detailed"):
            raise TextnbError(
                "one model is from textnb 0.1, and counts other features than the newer one does; "
                "train it again, or have it learn the newer one's documents"
            )
        for name in ours:
            if ours[name] != theirs[name]:
                values = f"({ours[name]!r:.40} and {theirs[name]!r:.40})"
                raise TextnbError(f"the models differ in {name} {values}; train them with the same settings")
        other._require_changeable()
        self.encoder.require_alike(other.encoder)
        our_fields, their_fields = self.memory.known.fields, other.memory.known.fields
        if our_fields and their_fields and our_fields.isdisjoint(their_fields):
            raise TextnbError("the models read different fields; train them on the same text columns")
        change = Change("merge", other=other.model)
        merged = self._changed(self.memory + other.memory, change, self.provenance.joined(other.provenance))
        return replace(merged, outdated=self.outdated or other.outdated)

    def calibrated(self, examples: Iterable[Examples]) -> "Trained":
        """The memory stays as it is."""
        if self.model.calibration is None:
            raise TextnbError(f"a {self.model.name} model has no blend to calibrate; train an auto model instead")
        counted, _ = self._counted(examples, "calibrate")
        return self._changed(self.memory, Change("calibrate", counted.sample_in(self.memory)), self.provenance)

    def has_learnt(self, examples: Examples) -> Array:
        """For each example, how many times it was learnt with that label and weight."""
        parts = self.encoder.learning([examples], blank_known(self.encoder, self.memory.known.fields))
        found = [prints.labelled(encoded.fingerprints, targets) for encoded, targets in parts]
        return prints.copies(self.memory.fingerprints, np.concatenate([prints.NONE, *found]))

    def each(
        self, documents: Documents, work: Callable[[Encoded], Result], *, worded: bool = False
    ) -> Iterator[Result]:
        """The work on each part of the documents, on threads. There is at least one part."""
        self.model.require_enough_labels()
        most_rows = self.model.rows_at_once(with_terms=worded)
        return self.encoder.each(documents, self.memory.known, work, most_rows=most_rows, worded=worded)

    def log_probabilities(self, documents: Documents) -> Floats:
        return np.concatenate(list(self.each(documents, lambda part: self.model.posterior(self.model.scores(part)))))

    def settings(self) -> dict[str, Any]:
        return self.model.settings() | self.encoder.settings()

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        memory, memory_arrays, order = self.memory.to_saved()
        model, model_arrays = self.model.to_saved(order)
        columns = {"text": list(self.provenance.text), "label": self.provenance.label}
        header = {"settings": self.settings(), "columns": columns, "updated": self.updated}
        header["versions"] = self.outdated or self._dependence()
        if self.indicator:
            header["indicator"] = self.indicator.to_json()
        return header | self.encoder.to_saved() | memory | model, memory_arrays | model_arrays

    def checked_against(self, versions: Mapping[str, str]) -> "Trained":
        """Warn if the data that cut its words, when it was saved with `versions`, has since changed for them."""
        if not (changed := harmful_changes(versions, self._dependence)):
            return self
        log.warning(
            "%s changed since this model was made, and cuts some of its words otherwise; "
            "restore the earlier version, or train the model again",
            " and ".join(changed),
        )
        return replace(self, outdated=versions)

    def _dependence(self) -> dict[str, str]:
        return dependence(self.encoder.tokenizer, self.encoder.words_beyond_ascii(self.memory.vocabulary))

    def _modernised(self) -> "Trained":
        tokenizer = self.encoder.tokenizer.modernised(self.encoder.words_beyond_ascii(self.memory.vocabulary))
        return replace(self, encoder=self.encoder.with_tokenizer(tokenizer))

    def _counted(self, examples: Iterable[Examples], kind: ChangeKind) -> tuple[Counted, Provenance]:
        provenance = self.provenance

        def noted(batch: Examples) -> Examples:
            nonlocal provenance
            provenance = provenance.joined(batch.provenance)
            return batch

        return count(map(noted, examples), self.encoder, self.model, kind, self.memory.known.fields), provenance

    def _changed(self, memory: Memory, change: Change, provenance: Provenance) -> "Trained":
        model = self.model.fitted(memory, change)
        indicator = self.indicator and self.indicator.including(model.labels)
        return replace(self, model=model, provenance=provenance, updated=True, indicator=indicator)

    def _require_changeable(self) -> None:
        if reason := self.model.why_fixed or self.encoder.why_fixed:
            raise TextnbError(f"this model cannot learn, forget or merge, as {reason}; train it again on all the data")
