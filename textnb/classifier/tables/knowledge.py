"""Everything that a table classifier has learnt, and the exact ways in which that can change."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from textnb.classifier import fingerprints as prints
from textnb.classifier.learner import Batches, require_alike
from textnb.classifier.lessons import Batch
from textnb.classifier.tables.scorer import Scorer
from textnb.classifier.tables.tally import Tally, value_features
from textnb.errors import TextnbError
from textnb.labels import Labels, encode_labels
from textnb.models.counts import Counts
from textnb.models.moments import Moments
from textnb.models.probability import checked_alpha
from textnb.models.validation import check_label_count, checked_weights
from textnb.support.arrays import Array, Floats
from textnb.support.threads import in_order
from textnb.tables.catalogue import CATEGORY, IGNORE
from textnb.tables.cells import Cells
from textnb.tables.frames import Frame, frame_of
from textnb.tables.inference import infer, note_doubts, with_bins
from textnb.tables.schema import Schema, find, listed
from textnb.tables.settings import Settings
from textnb.text.features import Extractor, data_versions
from textnb.text.tokenizer import Cut
from textnb.text.vocabulary import Vocabulary

_CELLS_AT_ONCE = 1 << 20
# Types are judged from the batches that reach this many cells.
_CELLS_JUDGED = 1 << 22


class _Labelled(NamedTuple):
    frame: Frame
    labels: Labels
    codes: Array
    weights: Floats | None


@dataclass(frozen=True, eq=False)
class TableKnowledge:
    """Each change makes a new one, so a failure leaves the old intact, and other threads can go on reading it."""

    options: Settings
    schema: Schema = field(default_factory=Schema)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    counts: Counts = field(default_factory=Counts.empty)
    moments: Moments = field(default_factory=Moments)
    fingerprints: Array = field(default_factory=prints.NONE.copy)
    updated: bool = False  # by learn, forget or merge, so that training again would not restore it
    versions: Mapping[str, str] = field(default_factory=dict)  # of what cuts the text columns

    @functools.cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.options, self.schema, self.vocabulary, self.counts, self.moments)

    def trained(self, batches: Batches, *, noting: bool = True) -> "TableKnowledge":
        """What a blank model knows after these rows."""
        stream, first, cells = _labelled(batches), [], 0
        while cells < _CELLS_JUDGED and (batch := next(stream, None)):
            first.append(batch)
            cells += batch.frame.length * len(batch.frame.names)
        if not first:
            raise TextnbError("there are no rows to learn from")
        schema = infer([batch.frame for batch in first], self.options, noting=noting)
        if schema.numbers and self.options.bins_numbers:
            first += stream  # bins that were cut to fit the start of a sorted file would not fit the rest
            weights = [np.ones(batch.frame.length) if batch.weights is None else batch.weights for batch in first]
            schema = with_bins(schema, [batch.frame for batch in first], np.concatenate(weights), self.options.bins)
        values = {find(column, list(schema.types)): values for column, values in self.options.values.items()}
        if wrong := [column for column in values if schema.types[column] != CATEGORY]:
            raise TextnbError(f"values are declared for {wrong[0]!r}, which is not a column of categories")
        versions = data_versions() if schema.texts else {}
        blank = replace(self, options=replace(self.options, values=values), schema=schema, versions=versions)
        tally = blank._tallied(chain((first.pop(0) for _ in range(len(first))), stream))
        if not tally.counts.documents.any():
            raise TextnbError("every sample weight is zero, so there is nothing to learn")
        tally.fingerprints.sort()
        learnt = blank._with(tally, updated=False)
        if noting:
            note_doubts(schema, learnt.scorer.values, self.options)
        return learnt

    def emptied(self) -> "TableKnowledge":
        """A blank model that takes the columns as this one does."""
        return TableKnowledge(replace(self.options, types=self.schema.types, decimal=self.schema.decimal))

    def smoothed(self, alpha: float) -> "TableKnowledge":
        return replace(self, options=replace(self.options, alpha=checked_alpha(alpha)))

    def learnt(self, batches: Batches) -> "TableKnowledge":
        self.require_changeable()
        return self._plus(self._tallied(_labelled(batches)))

    def forgotten(self, batches: Batches) -> "TableKnowledge":
        self.require_changeable()
        vocabulary, counts, moments, unwanted = self._tallied(_labelled(batches))
        rest = prints.removed(self.fingerprints, unwanted)
        return self._with(Tally(vocabulary, self.counts - counts, self.moments - moments, rest))

    def merged(self, other: "TableKnowledge") -> "TableKnowledge":
        self.require_changeable()
        other.require_changeable()
        require_alike(self.settings(), other.settings())
        if self.options.extractor != other.options.extractor:
            raise TextnbError("the models have different tokenizer functions; train them with the same one")
        for column in (*self.schema.used, *other.schema.used):
            ours, theirs = (knowledge.schema.types.get(column, IGNORE) for knowledge in (self, other))
            if ours != theirs:
                raise TextnbError(
                    f"the models differ in the type of {column!r} ({ours} and {theirs}); "
                    "train them on the same columns, and give that one its type"
                )
        vocabulary = self.vocabulary.copy()
        rows = vocabulary.columns_of(other.vocabulary, grow=True)
        places = {name: place for place, name in enumerate(other.schema.numbers)}
        moments = other.moments.reordered([places[name] for name in self.schema.numbers])
        return self._plus(
            Tally(vocabulary, other.counts.renumbered(rows, len(vocabulary)), moments, other.fingerprints)
        )

    def require_changeable(self) -> None:
        if self.schema.edges:
            raise TextnbError(
                f"the bins of {listed(self.schema.edges, 3)} were cut to fit the training rows, so this model cannot "
                "learn, forget or merge exactly; train it again on all the rows, or use the mixed model"
            )

    def settings(self) -> dict[str, Any]:
        return self.options.to_json()

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        counts, arrays = self.counts.to_saved()
        header = {
            "settings": self.settings(),
            "schema": self.schema.to_json(),
            "counts": counts,
            "moments": self.moments.to_json(),
            "updated": self.updated,
            "versions": dict(self.versions),
        }
        return header, arrays | self.vocabulary.to_arrays() | {"fingerprints": self.fingerprints}

    @classmethod
    def from_saved(
        cls, header: Mapping[str, Any], arrays: Mapping[str, Array], function: Cut | None
    ) -> "TableKnowledge":
        """Raises ValueError unless these describe a model."""
        saved, schema = header["settings"], Schema.from_json(header["schema"])
        options = {**saved, "types": schema.types, "decimal": schema.decimal if schema.decimal_is_given else None}
        knowledge = cls(
            Settings.checked(options, Extractor.from_json(saved, function)),
            schema,
            Vocabulary.from_arrays(arrays),
            Counts.from_saved(header["counts"], arrays),
            Moments.from_json(header["moments"], len(schema.numbers)),
            arrays["fingerprints"].astype(np.uint64, casting="safe", copy=False).ravel(),
            header["updated"],
            dict(header["versions"]),
        )
        if len(knowledge.vocabulary) != knowledge.counts.feature_count or saved["values"].keys() - schema.categories:
            raise ValueError("its columns, its values and its counts do not agree")
        return knowledge._checked()

    def _tallied(self, stream: Iterable[_Labelled]) -> Tally:
        """The rows of a stream, in a copy of this vocabulary that has gained what they bring."""
        vocabulary, moments, fingerprints = self.vocabulary.copy(), Moments(), [prints.NONE]

        def slices() -> Iterator[tuple[_Labelled, Any]]:
            for frame, labels, codes, weights in stream:
                places = self.schema.places_in(frame)
                most_rows = frame.length if frame.is_sparse else _CELLS_AT_ONCE // len(places) + 1000
                for span, part in frame.slices(most_rows):
                    yield _Labelled(part, labels, codes[span], None if weights is None else weights[span]), places

        def count(work: tuple[_Labelled, Any]) -> Tally:
            (frame, labels, codes, weights), places = work
            return Tally.of(Cells.of(frame, self.schema, places), labels, codes, weights, self.schema, self.options)

        def parts() -> Iterator[Counts]:
            nonlocal moments
            for part in in_order(count, slices()):
                moments += part.moments
                fingerprints.append(part.fingerprints)
                rows = vocabulary.columns_of(part.vocabulary, grow=True)
                yield part.counts.renumbered(rows, len(vocabulary))

        counts = Counts.total(parts())
        return Tally(vocabulary, counts, moments, np.concatenate(fingerprints))

    def _plus(self, more: Tally) -> "TableKnowledge":
        learnt = prints.added(self.fingerprints, more.fingerprints)
        return self._with(Tally(more.vocabulary, self.counts + more.counts, self.moments + more.moments, learnt))

    def _with(self, tally: Tally, *, updated: bool = True) -> "TableKnowledge":
        """A label that has no count left is dropped, and so is a feature unless it is a declared value."""
        vocabulary, counts = tally.vocabulary, tally.counts
        vocabulary, rows = vocabulary.keep(counts.used_features())
        for column, values in self.options.values.items():
            vocabulary.table.add(value_features(self.schema.categories.index(column), values))
        counts = counts.renumbered(rows, len(vocabulary)).without_empty_labels()
        changes = tally._replace(vocabulary=vocabulary, counts=counts)._asdict()
        return replace(self, **changes, updated=updated)._checked()

    def _checked(self) -> "TableKnowledge":
        """Making the scorer finds priors that do not fit, and too many pairs, before the model is kept."""
        if len(self.counts.labels):
            _ = self.scorer
        return self


def _labelled(batches: Batches) -> Iterator[_Labelled]:
    """The batches that have rows."""
    first_row = 1
    for batch in batches:
        rows, given, weights, _ = Batch(*batch)
        frame, (labels, codes) = frame_of(rows), encode_labels(given)
        check_label_count(frame.length, len(codes))
        if frame.length:
            yield _Labelled(replace(frame, first_row=first_row), labels, codes, checked_weights(weights, len(codes)))
        first_row += frame.length
