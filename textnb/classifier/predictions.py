"""What a classifier says of a batch of documents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import vstack

from textnb.label_sets import as_lists
from textnb.labels import Labels
from textnb.support.arrays import Array, Flags, Floats, Matrix


@dataclass(frozen=True, eq=False)
class Predictions(Sequence[dict[str, Any]]):
    """What `classify` found. It is also a sequence with a dict for each document, so a data frame can take it.

    Attributes
    ----------
    confidence : the probability of each document's predicted label
    unsure : whether each document gave no evidence, because no word was known or every label was impossible
    probabilities : a row for each document and a column for each of `classes`, if they were asked for
    words : for each document, the words that spoke most for its label, if they were asked for
    """

    labels: Labels
    best: Array  # the place in `classes` of the likeliest label
    confidence: Floats  # its probability; with several labels a document, see `with_chosen`
    unsure: Flags  # there was no evidence: no known word, or every label was impossible
    probabilities: Floats | None = None  # documents by classes, on request
    words: list[str] | None = None  # the words that spoke most for the best label, on request
    chosen: Matrix | None = None  # with several labels a document: the probability of each that is given

    @property
    def classes(self) -> Array:
        """All the labels, in the order of the columns of `probabilities`."""
        return self.labels.array

    @property
    def predicted(self) -> Any:
        """Each document's label, in an array. With several labels a document, a list for each, the likeliest first."""
        return self.classes[self.best] if self.chosen is None else as_lists(self.labels.values, self.chosen)

    @property
    def given(self) -> Array:
        """The place in `classes` of every label that is given, for each document in turn."""
        return self.best if self.chosen is None else self.chosen.indices

    def with_chosen(self, chosen: Matrix) -> "Predictions":
        """Its confidence becomes that of the least likely label given or, with none, that the likeliest is false."""
        confidence, has_any = 1 - self.confidence, np.diff(chosen.indptr) > 0
        confidence[has_any] = chosen.data[chosen.indptr[1:][has_any] - 1]
        return replace(self, confidence=confidence, chosen=chosen)

    def __len__(self) -> int:
        return len(self.best)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return [self[each] for each in range(len(self))[row]]
        found = {"predicted": self.labels.values[self.best[row]], "confidence": float(self.confidence[row])}
        if self.chosen is not None:
            start, end = self.chosen.indptr[:-1][row], self.chosen.indptr[1:][row]
            found["predicted"] = [self.labels.values[code] for code in self.chosen.indices[start:end]]
        found["unsure"] = bool(self.unsure[row])
        if self.probabilities is not None:
            shares = zip(self.labels.names, self.probabilities[row].tolist(), strict=True)
            found |= {f"probability_{name}": share for name, share in shares}
        return found if self.words is None else found | {"deciding_words": self.words[row]}

    def take(self, rows: Array) -> "Predictions":
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        words = None if self.words is None else [self.words[row] for row in rows]
        each = self.best[rows], self.confidence[rows], self.unsure[rows]
        return Predictions(self.labels, *each, probabilities, words, None if self.chosen is None else self.chosen[rows])

    @classmethod
    def of(cls, labels: Labels, log_probabilities: Floats, unsure: Flags, *, probabilities: bool) -> "Predictions":
        best = log_probabilities.argmax(axis=1)
        confidence = np.exp(log_probabilities[np.arange(len(best)), best])
        return cls(labels, best, confidence, unsure, np.exp(log_probabilities) if probabilities else None)

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """There is at least one part, and all were asked for alike."""
        if len(parts) == 1:
            return parts[0]
        probabilities = [part.probabilities for part in parts if part.probabilities is not None]
        chosen = [part.chosen for part in parts if part.chosen is not None]
        return cls(
            parts[0].labels,
            np.concatenate([part.best for part in parts]),
            np.concatenate([part.confidence for part in parts]),
            np.concatenate([part.unsure for part in parts]),
            np.concatenate(probabilities) if probabilities else None,
            None if parts[0].words is None else [line for part in parts for line in part.words or ()],
            vstack(chosen, "csr") if chosen else None,
        )
