"""Everything that a text classifier has learnt, and the exact ways in which that can change."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from textnb.classifier import fingerprints as prints
from textnb.classifier.blending import BLENDS, calibration_sample, marked_fair, views_of
from textnb.classifier.learner import Batches, require_alike
from textnb.classifier.lessons import Lesson, lessons
from textnb.classifier.tallying import Tally, tallied
from textnb.errors import TextnbError
from textnb.models.blend.model import BlendModel
from textnb.models.blend.sample import Sample
from textnb.models.catalogue import EVENT_MODELS
from textnb.models.counts import Counts
from textnb.models.events.event_model import EventModel
from textnb.models.probability import Priors, priors_to_json
from textnb.support.arrays import Array, Matrix
from textnb.text.documents import Chunk
from textnb.text.features import Extractor, data_versions
from textnb.text.fields import matched
from textnb.text.tokenizer import Cut
from textnb.text.vectorizer import prunes
from textnb.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Knowledge:
    """Each change makes a new one, so a failure leaves the old intact, and other threads can go on reading it."""

    name: str
    model: EventModel | BlendModel
    extractor: Extractor
    min_count: int = 1
    max_features: int | None = None
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    fields: frozenset[str] = frozenset()
    fingerprints: Array = field(default_factory=prints.NONE.copy)
    reviewed: Array = field(default_factory=prints.NONE.copy)  # those of `fingerprints` that were picked for review
    machine_taught: bool = False  # its labels echo those of other rows, which so can no longer be left out
    updated: bool = False  # by learn, forget or merge, so that training again would not restore it
    versions: Mapping[str, str] = field(default_factory=data_versions)
    sample: Sample | None = None  # for a blend, between `counted` and `finished`

    @classmethod
    def blank(cls, options: Mapping[str, Any]) -> "Knowledge":
        """Check the options of a `Classifier`."""
        name, extractor = options["model"], Extractor.from_options(options)
        prunes(options["min_count"], options["max_features"])
        model = _blank_model(name, options["alpha"], options["priors"])
        if name in BLENDS:
            extractor = replace(extractor, pairs=True, pieces=True)
        return cls(name, model, extractor, options["min_count"], options["max_features"])

    @property
    def counts(self) -> Counts:
        return self.model.counts_

    def matrix(self, chunk: Chunk) -> Matrix:
        return self.extractor.known(matched(chunk, self.fields), self.vocabulary).matrix(len(self.vocabulary))

    def trained(self, batches: Batches) -> "Knowledge":
        """What a blank model knows after these documents."""
        return self.counted(batches).finished()

    def counted(self, batches: Batches) -> "Knowledge":
        """The part of training that shards can do apart. Their results are `merged`, and then `finished`."""
        pruning = prunes(self.min_count, self.max_features)
        vocabulary, fields, occurrences = Vocabulary(), set[str](), np.zeros(0)

        def noted(lesson: Lesson) -> Lesson:
            nonlocal occurrences
            if pruning:
                occurrences = np.pad(occurrences, (0, lesson.matrix.shape[1] - len(occurrences)))
                occurrences += lesson.matrix.sum(axis=0)
            return lesson

        stream = map(noted, lessons(batches, self.extractor, vocabulary, fields))
        found = tallied(self.model, stream, self.model.budget if isinstance(self.model, BlendModel) else None)
        kept = found.counts.used_features()
        if pruning:
            kept &= vocabulary.most_frequent(occurrences, min_count=self.min_count, max_features=self.max_features)
        return self._adding(found, vocabulary, fields, kept=kept)

    def finished(self) -> "Knowledge":
        if not self.counts.documents.any():
            raise TextnbError("there are no documents to learn from")
        if self.sample is None or not isinstance(self.model, BlendModel):
            return replace(self, updated=False)
        if not len(self.sample):
            log.warning("every label is a machine's, so the blend is not fitted; run calibrate on rows that are known")
        sample = marked_fair(self.sample, self.fingerprints if self.machine_taught else self.reviewed)
        return replace(self, model=self.model.fitted(sample, self.fingerprints), sample=None, updated=False)

    def calibrated(self, batches: Batches) -> "Knowledge":
        """The counts stay as they are."""
        model, vocabulary = self.model, self.vocabulary.copy()
        if not isinstance(model, BlendModel):
            raise TextnbError(f"a {self.name} model has no blend to calibrate; train an auto model instead")
        found = tallied(None, lessons(batches, self.extractor, vocabulary, set(self.fields)), model.budget)
        if not found.sample:
            raise TextnbError("there are no documents to calibrate with, other than any that a machine labelled")
        columns, width = np.arange(len(vocabulary)), len(self.vocabulary)
        sample = found.sample.renumbered(np.where(columns < width, columns, -1), width)
        sample = calibration_sample(sample, model, self.fingerprints, machine_taught=self.machine_taught)
        sample = marked_fair(sample, np.concatenate([self.reviewed, found.reviewed]))
        return replace(self, model=model.fitted(sample, self.fingerprints))

    def staleness(self) -> str | None:
        """Why the model should be calibrated again, if it should."""
        calibration = self.model.calibration if isinstance(self.model, BlendModel) else None
        return calibration.staleness(self.counts, self.fingerprints) if calibration else None

    def learnt(self, batches: Batches) -> "Knowledge":
        self.require_changeable()
        vocabulary, fields = self.vocabulary.copy(), set(self.fields)
        found = tallied(self.model, lessons(batches, self.extractor, vocabulary, fields))
        return self._adding(found, vocabulary, fields)

    def forgotten(self, batches: Batches) -> "Knowledge":
        self.require_changeable()
        vocabulary = self.vocabulary.copy()
        found = tallied(self.model, lessons(batches, self.extractor, vocabulary, set(self.fields)))
        rest = prints.removed(self.fingerprints, found.fingerprints)
        reviewed = self.reviewed[prints.copies(rest, self.reviewed) > 0]
        changed = replace(self, fingerprints=rest, reviewed=reviewed, updated=True)
        return self._changed_to(changed, vocabulary, self.counts - found.counts)

    def merged(self, other: "Knowledge") -> "Knowledge":
        """A blend stays this model's."""
        self.require_changeable(counting=self.sample is not None)
        require_alike(self.settings(), other.settings())
        if self.extractor != other.extractor:
            raise TextnbError("the models have different tokenizer functions; train them with the same one")
        if self.fields and other.fields and self.fields.isdisjoint(other.fields):
            raise TextnbError("the models read different fields; train them on the same text columns")
        vocabulary = self.vocabulary.copy()
        rows = vocabulary.columns_of(other.vocabulary, grow=True)
        counts, sample = other.counts.renumbered(rows, len(vocabulary)), None
        if self.sample is not None and other.sample is not None and isinstance(self.model, BlendModel):
            sample = Sample.joined([self.sample, other.sample.renumbered(rows, len(vocabulary))], self.model.budget)
        theirs = Tally(counts, other.fingerprints, other.reviewed, other.machine_taught, sample)
        return self._adding(theirs, vocabulary, self.fields | other.fields)

    def require_changeable(self, *, counting: bool = False) -> None:
        if self.name == "hybrid" and not counting:
            raise TextnbError(
                "a hybrid model cannot learn, forget or merge, because its SVM is not made of counts; "
                "train it again on all the documents, or use the auto model"
            )
        if prunes(self.min_count, self.max_features):
            raise TextnbError(
                "a model pruned by min_count or max_features has dropped counts, so it cannot learn, forget or "
                "merge exactly; train it again on all the documents"
            )

    def settings(self) -> dict[str, Any]:
        return {
            "model": self.name,
            "alpha": None if self.model.alpha is None else float(self.model.alpha),
            "priors": priors_to_json(self.model.priors),
            "min_count": int(self.min_count),
            "max_features": self.max_features and int(self.max_features),
            **self.extractor.to_json(),
        }

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        counts, arrays = self.counts.to_saved()
        header = {
            "settings": self.settings(),
            "counts": counts,
            "fields": sorted(self.fields),
            "machine_taught": self.machine_taught,
            "updated": self.updated,
            "versions": dict(self.versions),
        }
        if isinstance(self.model, BlendModel):
            header["blend"], blend_arrays = self.model.to_saved()
            arrays |= blend_arrays
        return header, arrays | self.vocabulary.to_arrays() | {
            "fingerprints": self.fingerprints,
            "reviewed": self.reviewed,
        }

    @classmethod
    def from_saved(cls, header: Mapping[str, Any], arrays: Mapping[str, Array], function: Cut | None) -> "Knowledge":
        settings, counts = header["settings"], Counts.from_saved(header["counts"], arrays)
        vocabulary = Vocabulary.from_arrays(arrays)
        if len(vocabulary) != counts.feature_count:
            raise ValueError("its vocabulary and its counts differ in size")
        made_with, installed = header["versions"]["dictionary"], data_versions()["dictionary"]
        if made_with != installed:
            log.warning("the model was made with %s, and %s may cut Chinese otherwise", made_with, installed)
        model = _holding(_blank_model(settings["model"], settings["alpha"], settings["priors"]), counts, vocabulary)
        knowledge = cls(
            settings["model"],
            model.with_saved(header["blend"], arrays) if isinstance(model, BlendModel) else model,
            Extractor.from_json(settings, function),
            settings["min_count"],
            settings["max_features"],
            vocabulary,
            frozenset(header["fields"]),
            prints.checked(arrays["fingerprints"]),
            prints.checked(arrays["reviewed"]),
            bool(header["machine_taught"]),
            header["updated"],
            header["versions"],
        )
        knowledge._warn_if_stale()
        return knowledge

    def _warn_if_stale(self) -> None:
        if reason := self.staleness():
            log.warning("%s since the blend was fitted, so its confidence may be off; run calibrate", reason)

    def _adding(
        self,
        more: Tally,
        vocabulary: Vocabulary,
        fields: Iterable[str],
        *,
        kept: Array | None = None,
    ) -> "Knowledge":
        changed = replace(
            self,
            fields=frozenset(fields),
            fingerprints=prints.added(self.fingerprints, more.fingerprints),
            reviewed=np.union1d(self.reviewed, more.reviewed),
            machine_taught=self.machine_taught or more.machine_taught,
            updated=True,
            sample=more.sample,
        )
        counts = self.counts + more.counts if len(self.counts.labels) else more.counts
        return self._changed_to(changed, vocabulary, counts, kept)

    def _changed_to(
        self, changed: "Knowledge", vocabulary: Vocabulary, counts: Counts, kept: Array | None = None
    ) -> "Knowledge":
        """A feature or a label that has no count left is dropped."""
        kept, sample = counts.used_features() if kept is None else kept, changed.sample
        if not kept.all():
            vocabulary, rows = vocabulary.keep(kept)
            counts = counts.renumbered(rows, len(vocabulary))
            sample = None if sample is None else sample.renumbered(rows, len(vocabulary))
        model = _holding(self.model, counts.without_empty_labels(), vocabulary)
        changed = replace(changed, model=model, vocabulary=vocabulary, sample=sample)
        if not self.staleness():
            changed._warn_if_stale()
        return changed


def _blank_model(name: str, alpha: float | None, priors: Priors) -> EventModel | BlendModel:
    if name in BLENDS:
        if alpha is not None:
            raise TextnbError(f"{name} chooses its own smoothing; leave out alpha, or name a model such as multinomial")
        return BlendModel(hybrid=name == "hybrid", priors=priors)
    if name not in EVENT_MODELS:
        raise TextnbError(f"there is no text model {name!r}; choose from {', '.join([*BLENDS, *EVENT_MODELS])}")
    return EVENT_MODELS[name](1.0 if alpha is None else alpha, priors=priors).with_counts(Counts.empty())


def _holding(model: EventModel | BlendModel, counts: Counts, vocabulary: Vocabulary) -> EventModel | BlendModel:
    return (
        model.with_counts(counts, views_of(vocabulary.kinds()))
        if isinstance(model, BlendModel)
        else model.with_counts(counts)
    )
