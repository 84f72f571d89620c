"""Each document's scores under a model that never saw it, by subtraction instead of retraining.

The result is what retraining without the document and its copies would give. Nothing is held fixed: a word
found only there leaves the vocabulary, a label found only there becomes impossible, and the priors shift.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from textnb.labels import Labels
from textnb.models.counts import Counts
from textnb.models.events.event_model import EventModel
from textnb.models.events.likelihood import Measure, Seen, log, with_zeros, zeros
from textnb.models.probability import impossible, log_normalised
from textnb.models.weights import Weights
from textnb.support.arrays import Array, Floats, Matrix
from textnb.text.strings import PADDING, Strings
from textnb.text.table import StringTable


class LeaveOneOut:
    """Prepared once from a matrix of whole events, it scores any event model that counts those.

    Leaving a text out lowers the totals of its words, and the cells of its own labels. Few of those changes
    are distinct, so each is weighed once, and the documents are summed by the usual scoring path.
    """

    def __init__(self, events: Matrix, labels: Labels, codes: Array, fingerprints: Array, scored: Array) -> None:
        """Rows with one fingerprint are copies. `scored` lists the rows to score; every row is counted."""
        self.counts = counts = Counts.tally(events, labels, codes)
        _, first_copy, groups = np.unique(fingerprints, return_index=True, return_inverse=True)
        chosen, self._text_of_row = np.unique(groups[scored], return_inverse=True)
        removed = csr_array((np.ones(len(codes), np.int64), (groups, codes)), (len(first_copy), len(labels)))[chosen]
        self._removed = removed.toarray()  # texts by labels: the copies that leave
        by_word, by_label, rows = counts.cells.sum(axis=1), counts.cells.sum(axis=0), events[first_copy[chosen]]
        self._by_label, self._lengths = by_label, rows.sum(axis=1)[:, None]

        taken = rows.data * np.repeat(removed.sum(axis=1), np.diff(rows.indptr))
        known = _filtered(rows, by_word[rows.indices] > taken)
        self._vanished = (np.diff(rows.indptr) - np.diff(known.indptr))[:, None]
        self._vocabulary, self._known_lengths = np.count_nonzero(by_word), known.sum(axis=1)[:, None]

        # A word that loses a given amount is a feature of its own, with the word's cells.
        taken = known.data * np.repeat(removed.sum(axis=1), np.diff(known.indptr))
        numbers, (features, taken) = _distinct(known.indices, taken)
        self._events = csr_array((known.data.astype(float), numbers, known.indptr), (len(chosen), len(features)))
        self._cells, self._word_left = counts.cells[features], by_word[features] - taken

        # So is each way of lowering an own label's cell. There is a row here for each text and own label.
        self._own_texts, self._own_labels = removed.tocoo().coords
        own = self._events[self._own_texts]
        spread = np.diff(own.indptr)
        numbers, (lowered, label, amount, copies) = _distinct(
            own.indices, np.repeat(self._own_labels, spread), own.data, np.repeat(removed.data, spread)
        )
        self._own = csr_array((own.data, numbers, own.indptr), (own.shape[0], len(lowered)))
        together = self._cells[lowered, label] if len(lowered) else np.zeros(0)
        self._before = _cell(together, self._word_left[lowered], counts.documents[label])
        self._after = _cell(together - amount * copies, self._before.word, self._before.documents - copies)

        # How many words have each count under each label, which is all that absent words depend on.
        numbers, (label, together) = _distinct(counts.cells.indices, counts.cells.data)
        unseen = self._vocabulary - np.bincount(counts.cells.indices, minlength=len(labels))
        self._histogram = (
            np.r_[label, : len(labels)],
            np.r_[together, np.zeros(len(labels))],
            np.r_[np.bincount(numbers), unseen],
        )

    def log_probabilities(self, model: EventModel) -> Floats:
        """The scored rows by labels."""
        documents = self.counts.documents
        left = documents - self._removed
        with np.errstate(divide="ignore"):
            priors = model.log_priors(self.counts.labels, documents) + np.log(
                left / documents if model.learns_priors else np.sign(left)
            )
        priors[impossible(priors)] = 0  # the text was the whole corpus
        scores = self._likelihoods(model, log) + priors
        if model.alpha == 0:
            scores = with_zeros(scores, np.where(left > 0, self._likelihoods(model, zeros), np.inf))
            scores = np.where(impossible(scores)[:, None], priors, scores)
        logs: Floats = log_normalised(scores)[self._text_of_row]
        return logs

    def _likelihoods(self, model: EventModel, measure: Measure) -> Floats:
        """Texts by labels, up to a term that all labels share."""

        def beyond_unseen(seen: Seen) -> Floats:
            return model.word_weight(seen, measure) - model.word_weight(seen._replace(together=0.0), measure)

        cells, documents, removed = self._cells, self.counts.documents, self._removed
        label_count = len(documents)
        seen = _cell(cells.data, np.repeat(self._word_left, np.diff(cells.indptr)), documents[cells.indices])
        table = csr_array((beyond_unseen(seen), cells.indices, cells.indptr), cells.shape)
        no_factors = np.zeros((cells.shape[0], 0)), np.zeros((0, label_count))
        scores = Weights(table, *no_factors, np.zeros(label_count)).scores(self._events)

        before, after = self._before, self._after
        absent = model.absent_weight(after, measure) - model.absent_weight(
            after._replace(together=before.together), measure
        )
        scores[self._own_texts, self._own_labels] += self._own @ (beyond_unseen(after) - beyond_unseen(before) + absent)

        by_label = self._by_label - removed * self._lengths
        vocabulary = self._vocabulary - self._vanished
        unseen = Seen(0.0, 1.0, by_label, by_label.sum(axis=1, keepdims=True), documents - removed, vocabulary)
        scores += self._known_lengths * model.word_weight(unseen, measure)

        label, together, words = self._histogram
        amounts = np.flatnonzero(np.bincount(removed.ravel()))
        empty = [
            np.bincount(label, words * model.absent_weight(_cell(together, 1.0, documents[label] - copies), measure))
            for copies in amounts
        ]
        scores += np.array(empty)[np.searchsorted(amounts, removed), np.arange(label_count)]
        scores -= self._vanished * model.absent_weight(unseen._replace(together=removed), measure)
        return scores


def _cell(together: Any, word: Any, documents: Any) -> Seen:
    """The labels' totals cancel wherever this is used, so any will do."""
    return Seen(together, word, 1.0, 2.0, documents, 1.0)


def _filtered(matrix: Matrix, kept: Array) -> Matrix:
    places = np.flatnonzero(kept)
    bounds = np.searchsorted(places, matrix.indptr).astype(matrix.indptr.dtype)
    return csr_array((matrix.data[places], matrix.indices[places], bounds), matrix.shape)


def _distinct(*columns: Array) -> tuple[Array, Array]:
    """Number the distinct rows of these columns of whole numbers, and give those rows' columns. It beats sorting."""
    width, count = 4 * len(columns), len(columns[0])
    data = np.empty(count * width + PADDING, np.uint8)
    for place, column in enumerate(columns):
        data[: count * width].view(np.uint32)[place :: len(columns)] = column
    table = StringTable(expected=count // 8)
    numbers = table.add(Strings.consecutive(data, np.arange(count + 1) * width))
    return numbers, table.strings().data[: len(table) * width].view(np.uint32).reshape(-1, len(columns)).T.astype(
        np.int64
    )
