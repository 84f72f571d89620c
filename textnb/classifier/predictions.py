"""What a classifier says of a batch of documents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textnb.support.arrays import Array, Flags, Floats


class Predictions(NamedTuple):
    """Each array has an entry for each document."""

    classes: Array
    best: Array  # the place in `classes` of the likeliest label
    confidence: Floats  # its probability
    unsure: Flags  # there was no evidence: no known word, or every label was impossible
    probabilities: Floats | None = None  # documents by classes, on request
    words: list[str] | None = None  # the words that spoke most for the best label, on request

    @property
    def predicted(self) -> Array:
        labels: Array = self.classes[self.best]
        return labels

    @classmethod
    def of(cls, classes: Array, log_probabilities: Floats, unsure: Flags, *, probabilities: bool) -> "Predictions":
        best = log_probabilities.argmax(axis=1)
        confidence = np.exp(log_probabilities[np.arange(len(best)), best])
        return cls(classes, best, confidence, unsure, np.exp(log_probabilities) if probabilities else None)

    @classmethod
    def join(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """There is at least one part, and all were asked for alike."""
        first = parts[0]
        if len(parts) == 1:
            return first
        _, best, confidence, unsure, probabilities, words = zip(*parts, strict=True)
        return cls(
            first.classes,
            np.concatenate(best),
            np.concatenate(confidence),
            np.concatenate(unsure),
            None if first.probabilities is None else np.concatenate(probabilities),
            None if first.words is None else [line for part in words for line in part],
        )
