"""What the models of several labels a document share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array

from textnb.encoded import Encoded, Wording
from textnb.errors import TextnbError
from textnb.examples import Targets
from textnb.models.outcomes import Outcomes
from textnb.models.probability import log_sigmoid
from textnb.models.protocol import REST, Model
from textnb.support.arrays import Array, Floats, Matrix, bounds_of, narrowed
from textnb.support.threads import cached

if TYPE_CHECKING:
    from textnb.models.derivation import Derivation


@dataclass(frozen=True, eq=False, kw_only=True)
class AgainstRest(Model):
    """A label's score is its log odds against the documents that lack it, whatever the other labels' scores."""

    multi_label = True

    @property
    def cut_offs(self) -> Floats:
        return np.full(len(self.labels), 0.5)

    @cached
    def log_priors(self) -> Floats:
        """Each label's own; they need not sum to 1."""
        counts = self.memory.counts
        if self.priors is None:
            logs: Floats = np.log(counts.documents / counts.disjoint.documents.sum())
            return logs
        if isinstance(self.priors, str) and self.priors == "uniform":
            return np.full(len(self.labels), np.log(0.5))
        raise TextnbError("with several labels a document the priors are learnt, or uniform; leave out --priors")

    def for_several_labels(self) -> Model:
        return self

    def require_enough_labels(self) -> None:
        if not len(self.labels):
            raise TextnbError("the model knows no label; learn documents that have one")

    def decisive(self, scores: Floats) -> Floats:
        return scores

    def posterior(self, scores: Floats) -> Floats:
        return log_sigmoid(scores)

    def chosen(self, scores: Floats) -> Matrix:
        return above(scores, self.cut_offs)

    def outcomes(self, scores: Floats, targets: Targets) -> Outcomes:
        return Outcomes.of_sets(self.labels, scores, self.chosen(scores), targets)

    def rivals(self, log_probabilities: Floats, labels: Array) -> Array:
        return np.full(len(labels), REST)

    def derivation(self, encoded: Encoded, wording: Wording, most: int) -> "Derivation":
        raise TextnbError("the option --steps needs one label a document; explain this model without it")

    def facts(self) -> dict[str, Any]:
        return {"cut_off": round(float(self.cut_offs.max(initial=0)), 4)}

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"multi_label": True}


def above(log_odds: Floats, cut_offs: Floats) -> Matrix:
    """The probabilities that pass their cut-offs, with each document's likeliest first."""
    rows, codes = np.divmod(np.flatnonzero(log_odds > np.log(cut_offs / (1 - cut_offs))), log_odds.shape[1])
    order = np.lexsort((-log_odds[rows, codes], rows))
    probabilities = np.exp(log_sigmoid(log_odds[rows, codes[order]]))
    bounds = narrowed(bounds_of(np.bincount(rows, minlength=len(log_odds))))
    return csr_array((probabilities, codes[order].astype(np.int32), bounds), shape=log_odds.shape)
