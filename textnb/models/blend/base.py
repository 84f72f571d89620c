"""What `auto` and `hybrid` do alike for one label a document and for several."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self

import numpy as np

from textnb.encoded import Encoded
from textnb.errors import TextnbError
from textnb.examples import Targets
from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.fit import sizes_of
from textnb.models.blend.history import FitKind, History, SheetKind
from textnb.models.blend.members import WORDS
from textnb.models.blend.sample import RESOLUTION, Sample, even_events
from textnb.models.blend.scoring import Demand, best_views, views_of
from textnb.models.blend.svm import svm_to_saved
from textnb.models.counts import Counts
from textnb.models.folds import Folds
from textnb.models.memory import Memory, Tally
from textnb.models.protocol import Change, Model
from textnb.models.telling import telling_words
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.support.threads import cached

_LEAST_TO_CALIBRATE = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class Blend(Model, Generic[FitKind, SheetKind]):
    """Counts, which stay exact through every change, and a fit, which is kept in step with them."""

    history: History[FitKind, SheetKind] = field(default_factory=History)
    svm: Matrix | None = None  # features by labels

    @property
    def is_hybrid(self) -> bool:
        return self.name == "hybrid"

    @property
    def why_fixed(self) -> str | None:
        return "the SVM of a hybrid model is not made of counts" if self.is_hybrid else None

    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        return Tally(even_events(encoded.words, targets))

    def unsure(self, encoded: Encoded, scores: Floats) -> Flags:
        """Marks the documents with no known word."""
        marks: Flags = best_views(encoded.words, self._counts.views) != WORDS
        return marks

    def telling_features(self, most: int) -> dict[str, list[str]]:
        return telling_words(self.memory, most, one=RESOLUTION / 10)  # what a usual document adds for each feature

    def to_saved(self, order: Array) -> tuple[dict[str, Any], dict[str, Array]]:
        header, arrays = self.history.to_saved()
        if self.svm is not None:
            arrays |= svm_to_saved(self.svm[order])
        return {"blend": header}, arrays

    @abstractmethod
    def _sheet_of(self, new: Sample, suiting: FitKind | None) -> SheetKind | None:
        """Documents that were just learnt, as scored without them; or None if their scores would be of no use."""

    @abstractmethod
    def _refitted(self, sheets: Sequence[SheetKind]) -> FitKind:
        """A fit for the present counts, with no documents at hand."""

    def _scoring_sizes(self, suiting: FitKind | None) -> Mapping[str, float]:
        """The labels' sizes in the counts that score new documents."""
        return sizes_of(self.memory.counts)

    def _following(self, before: Memory, change: Change) -> Self:
        """After a learn, forget or merge: with the sheets up to date, and a new fit if no old one suits."""
        history, memory = self.history, self.memory
        if change.kind == "forget":
            history = history.without_forgotten(before, memory)
        if isinstance(change.other, type(self)):
            history = history.merged(change.other.history, memory)
        if len(self.labels) < (1 if self.multi_label else 2):
            return replace(self, history=history)
        suiting = history.suiting(memory)
        if change.sample and (new := change.sample.new_to(memory)) and (sheet := self._sheet_of(new, suiting)):
            history = history.with_sheets(sheet)
        if not suiting:
            history = history.with_fit(self._refitted(history.sheets))
        return replace(self, history=history.trimmed(self._scoring_sizes(suiting)))

    def _with_first_fit(self, fit: FitKind, sheet: SheetKind, svm: Matrix | None) -> Self:
        """A model that cannot change needs no sheet."""
        history = History((fit,), () if self.why_fixed else (sheet,))
        return replace(self, history=history.trimmed(fit.sizes), svm=svm)

    def _counting_all(self, folds: Folds) -> Self:
        """With the counts of all the examples, and no fit to them."""
        examples = folds.examples
        counts = Counts.tally(*even_events(examples.encoded.words, examples.targets))
        return super().fitted(Memory(examples.known, counts), Change())

    def _to_calibrate_on(self, sample: Sample) -> Sample:
        memory, advice = self.memory, ""
        sample = sample.against(memory)
        needed = min(_LEAST_TO_CALIBRATE, 1 + int(np.count_nonzero(np.diff(memory.fingerprints[: 1 << 20]))))
        if self.is_hybrid or memory.machine_taught:
            reason = "its SVM cannot forget" if self.is_hybrid else "it has learnt from a machine's labels"
            sample, advice = sample.take(sample.rows["learnt"] == 0), f" that it was not trained on, since {reason}"
            sample = sample.take(sample.unechoed(memory))  # less those that it learnt under another label or weight
        if len(sample) < needed or len(np.unique(sample.codes)) < 2:
            raise TextnbError(
                f"calibrating this model takes at least {needed} different documents, of two labels or more{advice}; "
                f"there are {len(sample)}, of {len(np.unique(sample.codes))}"
            )
        return sample

    @cached
    def _suiting(self) -> FitKind | None:
        return self.history.suiting(self.memory)

    @cached
    def _fit(self) -> FitKind:
        return self._suiting or self.history.fits[-1]

    @cached
    def _counts(self) -> Excerpt:
        return Excerpt.of(self.memory.counts, views_of(self.memory.vocabulary))

    @cached
    def _demand(self) -> Demand:
        return Demand(self.memory.counts.stored.nnz)


def calibration_sample(sample: Sample | None) -> Sample:
    if not sample:
        raise TextnbError("there are no documents to calibrate with, other than any that a machine labelled")
    return sample
