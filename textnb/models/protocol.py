"""What every model does, whether of text or of a table. Nothing above `models/` asks which kind it holds."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from textnb.encoded import Encoded, Terms, Wording
from textnb.errors import TextnbError
from textnb.examples import Targets
from textnb.labels import Labels
from textnb.models.memory import Memory, Tally
from textnb.models.outcomes import Outcomes
from textnb.models.predictor import require_two_labels
from textnb.models.probability import Priors, impossible, log_normalised, log_priors, priors_to_json
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.support.threads import cached

if TYPE_CHECKING:
    from textnb.models.blend.fit import Calibration
    from textnb.models.blend.sample import Budget, Sample
    from textnb.models.derivation import Derivation
    from textnb.models.folds import Folds

ChangeKind: TypeAlias = Literal["train", "calibrate", "learn", "forget", "merge"]

REST = -1  # in place of a label to weigh another against: the documents that lack that other
_SCORES_AT_ONCE = 1 << 22


class Change(NamedTuple):
    """Why a model is being fitted, and what is at hand that the memory does not keep."""

    kind: ChangeKind = "train"
    sample: "Sample | None" = None  # of the documents, in the new memory's columns, if the model asked for one
    other: "Model | None" = None  # the model that is being merged in


class Odds(NamedTuple):
    """For each document, the log odds of one label against another: its prior, its terms and `absent` sum to them."""

    priors: Floats
    terms: Terms
    absent: Floats | None = None  # what the features that it lacks add, where the model counts that


class HeldOut(NamedTuple):
    outcomes: Outcomes  # of `Folds.judged`, in that order
    method: str  # in words, such as "10-fold cross-validation"


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ABC):
    """Settings, a memory, and whatever is derived from the two. It never changes: `fitted` gives a new one."""

    multi_label: ClassVar[bool] = False  # it gives a document any number of labels, each weighed against the rest

    name: str
    priors: Priors = None
    memory: Memory = field(default_factory=Memory)

    def __getstate__(self) -> dict[str, object]:
        return {part.name: getattr(self, part.name) for part in fields(self)}  # the rest can be derived again

    @property
    def labels(self) -> Labels:
        return self.memory.counts.labels

    @cached
    def log_priors(self) -> Floats:
        return log_priors(self.priors, self.labels, self.memory.counts.documents)

    @property
    def calibration(self) -> "Calibration | None":
        """How it did on documents that it had not seen. Only a model whose probabilities are calibrated has one."""
        return None

    @property
    def cut_offs(self) -> Floats | None:
        """With several labels a document, the probability above which each is given."""
        return None

    @property
    def why_fixed(self) -> str | None:
        """Why it cannot learn more, forget or merge, if it cannot."""
        return None

    @property
    @abstractmethod
    def counting(self) -> Hashable:
        """Equal for models whose `tally` is the same, so that they can share it."""

    @abstractmethod
    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        """What these documents add to a memory. It does not depend on what the model has learnt."""

    def for_several_labels(self) -> "Model":
        """The model with these settings that gives a document any number of labels."""
        raise TextnbError(f"the {self.name} model gives a row one label; for several, choose a model of text")

    def require_enough_labels(self) -> None:
        require_two_labels(self.labels)

    def sample_budget(self, kind: ChangeKind) -> "Budget | None":
        """How many of the documents `fitted` wants at hand, if any."""
        return None

    def fitted(self, memory: Memory, change: Change) -> Self:
        """The model of this memory. Settings that do not suit it are refused here, not at the first prediction."""
        model = replace(self, memory=memory)
        if len(model.labels):
            _ = model.log_priors
        return model

    def tempered(self, log_probabilities: Floats, targets: Targets, fair: Array) -> Self:
        """Calibrated by scores that the caller has held out. The rows at `fair` stand for the documents to come."""
        return self

    @abstractmethod
    def scores(self, encoded: Encoded) -> Floats:
        """Documents by labels: log probabilities, up to a term that a document's labels share."""

    def decisive(self, scores: Floats) -> Floats:
        """The scores, but the priors for a document that no label could have given."""
        if scores.min(initial=0) > -np.inf:
            return scores
        return np.where(impossible(scores)[:, None], self.log_priors, scores)

    def posterior(self, scores: Floats) -> Floats:
        return log_normalised(self.decisive(scores))

    def chosen(self, scores: Floats) -> Matrix:
        """Documents by labels: the probability of each label that is given, the likeliest first."""
        logs = self.posterior(scores)
        return csr_array((np.exp(logs.max(axis=1)), logs.argmax(axis=1), np.arange(len(logs) + 1)), logs.shape)

    def outcomes(self, scores: Floats, targets: Targets) -> Outcomes:
        return Outcomes.of(self.labels, self.posterior(scores), targets)

    def rivals(self, log_probabilities: Floats, labels: Array) -> Array:
        """What to weigh each document's label against, unless another is asked for: the best of the others."""
        others = np.maximum(log_probabilities, np.finfo(float).min)
        others[np.arange(len(labels)), labels] = -np.inf
        rivals: Array = others.argmax(axis=1)
        return rivals

    @abstractmethod
    def unsure(self, encoded: Encoded, scores: Floats) -> Flags:
        """Marks the documents that give no evidence: nothing in them is known, or every label is impossible."""

    def rows_at_once(self, *, with_terms: bool) -> int:
        """How many documents to score together, so that memory does not follow documents times labels."""
        return max(_SCORES_AT_ONCE // max(len(self.labels), 1), 1)

    @abstractmethod
    def terms(self, encoded: Encoded, labels: Array, against: Array) -> Odds:
        """Why each document has the label at its place in `labels` rather than that in `against`."""

    def held_out(self, folds: "Folds") -> HeldOut:
        """Each judged document as scored without its fold, whose counts are subtracted. The settings alone matter."""
        whole = folds.counted(self).memory
        examples = [folds.examples[rows] for rows in folds.parts]
        rests = folds.shared(("rests", self.counting), lambda: [whole - it.counted(self).memory for it in examples])
        parts = [fold.outcomes(self.fitted(rest, Change())) for fold, rest in zip(examples, rests, strict=True)]
        return HeldOut(folds.in_order(parts), folds.method)

    def derivation(self, encoded: Encoded, wording: Wording, most: int) -> "Derivation":
        """Bayes' rule for the one document, step by step. The words past the `most` telling share one step."""
        raise TextnbError(
            f"the {self.name} model is a blend of several, with no one rule to work through; "
            "explain it without steps, or train a named model such as multinomial"
        )

    @abstractmethod
    def telling_features(self, most: int) -> dict[str, list[str]]:
        """For each label's name, the features that most set it apart."""

    def facts(self) -> dict[str, Any]:
        """What `textnb info` shows besides the settings and the labels."""
        return {}

    def settings(self) -> dict[str, Any]:
        """As JSON, under the names of the classifier's options."""
        return {"model": self.name, "alpha": None, "priors": priors_to_json(self.priors)}

    def to_saved(self, order: Array) -> tuple[dict[str, Any], dict[str, Array]]:
        """What cannot be derived from the settings and the memory. Rows for features go in `order`."""
        return {}, {}

    def from_saved(self, memory: Memory, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """Raises ValueError unless these describe a model of the memory."""
        return self.fitted(memory, Change())
