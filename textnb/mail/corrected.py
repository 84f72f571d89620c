"""Naive Bayes for two labels, with a learnt correction for the evidence that it counts twice.

A document has sections, such as a message's route and its text. Over the distinct features f of each, it adds

    share * BAYES_WEIGHT * mean of ln(P(f | yes) / P(f | no))  +  sum of correction(f) * rarity(f) / length

to the log-odds, so a long section cannot drown a short one. The first term comes from counts. The second is a
logistic regression, fitted by one AdaGrad step a document to what is wrong when it is left out of the counts.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from textnb.support.arrays import Array, Floats
from textnb.support.compiled import inlined, kernel, prefetch, signed

BAYES_WEIGHT = 1.5
_SMOOTHING = 0.15
_RATE = 0.55
_LEAST_SQUARES = 1e-5
_SILENT_FEATURES = 10  # that each section is taken to have as well, so that a very short one says little
# Unknown features lengthen a section by at most this factor, so random words cannot water its evidence down.
_MOST_DILUTION = 2.0
_LOOK_AHEAD = 16

_FEATURE = np.dtype([("no", "i4"), ("yes", "i4"), ("correction", "f4"), ("squares", "f4")], align=True)
_ENTRY = np.dtype([("term", "f8"), ("rarity", "f4"), ("correction", "f4")], align=True)
_SECTION = np.dtype([(name, "f8") for name in ("share", "known", "unknown", "squares", "per_ratio", "per_rarity")])


class SectionedDocuments(NamedTuple):
    """Document i has the distinct features `columns[bounds[i]:bounds[i + 1]]`; -1 is an unknown one."""

    columns: Array
    sections: Array  # the section of each entry of `columns`
    bounds: Array


class SummedTerms(NamedTuple):
    log_odds: Floats  # of each document
    terms: Floats  # what each entry of the documents' `columns` adds to it


class _Room(NamedTuple):
    """Where a kernel works on one document."""

    entries: Array
    sections: Array


class CorrectedBayes:
    """`count` documents, then `correct` on the same ones. The result depends on the order of correcting."""

    def __init__(self, shares: Sequence[float]) -> None:
        """`shares` is how much each section counts; they add up to 1."""
        self._shares = shares
        # The last one stands for every unknown feature, and stays zero.
        self._features = np.zeros(1, _FEATURE)
        self._totals = np.zeros(2, np.int64)

    def count(self, documents: SectionedDocuments, labels: Array) -> None:
        needed = int(documents.columns.max(initial=-1)) + 2
        if needed > len(self._features):
            grown = np.zeros(needed + needed // 4, _FEATURE)
            grown.view(np.int32)[: 4 * len(self._features)] = self._features.view(np.int32)
            self._features = grown
        _count(self._features, self._totals, documents, labels)

    def correct(self, documents: SectionedDocuments, labels: Array) -> None:
        _correct(self._features, self._totals, documents, labels, self._room_for(documents))

    def score(self, documents: SectionedDocuments) -> SummedTerms:
        scores = SummedTerms(np.empty(len(documents.bounds) - 1), np.empty(len(documents.columns)))
        _score(self._features, self._totals, documents, self._room_for(documents), scores)
        return scores

    def to_arrays(self, width: int) -> dict[str, Array]:
        return {"features": self._features[: width + 1].view(np.float32), "totals": self._totals}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        self._features = arrays["features"].view(_FEATURE)
        self._totals = arrays["totals"].astype(np.int64).reshape(2)

    def _room_for(self, documents: SectionedDocuments) -> _Room:
        assert documents.columns.max(initial=-1) + 1 < len(self._features)
        assert documents.sections.max(initial=0) < len(self._shares)
        sections = np.empty(len(self._shares), _SECTION)
        sections["share"] = self._shares
        return _Room(np.empty(len(documents.columns), _ENTRY), sections)


@inlined
def _weigh(features: Array, totals: Array, documents: SectionedDocuments, document: int, own: int, room: _Room) -> int:
    """Give each feature's entry in `room` its term and its scaled rarity. Returns how many there are.

    The counts are taken without one document of the label `own`, unless that is -1.
    """
    start, size = documents.bounds[document], documents.bounds[document + 1] - documents.bounds[document]
    all_no, all_yes = totals[0] - (own == 0) + 1.0, totals[1] - (own == 1) + 1.0
    rarest = math.log(all_no + all_yes) + 1
    for number in range(len(room.sections)):
        section = room.sections[number]
        section.known = section.unknown = section.squares = 0
    for index in range(size):
        prefetch(features, documents.columns[uint64(start + min(index + _LOOK_AHEAD, size - 1))])
        feature, entry = features[documents.columns[uint64(start + index)]], room.entries[uint64(index)]
        section = room.sections[documents.sections[uint64(start + index)]]
        no, yes = feature.no - (own == 0), feature.yes - (own == 1)
        seen, ratio, squared = no + yes, 0.0, rarest
        if seen:
            # Robinson's estimate: the share of the two rates, drawn towards a half while it is seldom seen.
            for_yes, for_no = yes * all_no, no * all_yes
            pull = _SMOOTHING * (for_yes + for_no)
            ratio = math.log(float32((pull + seen * for_yes) / (pull + seen * for_no)))
            squared -= math.log(float32(seen + 1))
            section.known += 1
            section.squares += squared
        else:
            section.unknown += 1
        entry.term, entry.rarity, entry.correction = ratio, math.sqrt(float32(squared)), feature.correction
    for number in range(len(room.sections)):
        section = room.sections[number]
        squares = min(section.squares + section.unknown * rarest, _MOST_DILUTION**2 * (section.squares + rarest))
        section.per_rarity = math.sqrt(section.share / (squares + _SILENT_FEATURES * rarest))
        section.per_ratio = BAYES_WEIGHT * section.share / (section.known + _SILENT_FEATURES)
    for index in range(size):
        entry, section = room.entries[uint64(index)], room.sections[documents.sections[uint64(start + index)]]
        entry.rarity *= section.per_rarity
        entry.term = entry.term * section.per_ratio + entry.correction * entry.rarity
    return int(size)


@kernel
def _score(features: Array, totals: Array, documents: SectionedDocuments, room: _Room, scores: SummedTerms) -> None:
    """Every column is within `features`, and `room` holds every section and the longest document."""
    for document in range(len(documents.bounds) - 1):
        start, log_odds = documents.bounds[document], 0.0
        for index in range(_weigh(features, totals, documents, document, -1, room)):
            scores.terms[uint64(start + index)] = room.entries[uint64(index)].term
            log_odds += room.entries[uint64(index)].term
        scores.log_odds[document] = log_odds


@kernel
def _correct(features: Array, totals: Array, documents: SectionedDocuments, labels: Array, room: _Room) -> None:
    """As for `_score`, with a label for each document."""
    for document in range(len(labels)):
        size = _weigh(features, totals, documents, document, signed(labels[document]), room)
        log_odds = 0.0
        for index in range(size):
            log_odds += room.entries[index].term
        error = labels[document] - 1 / (1 + math.exp(-log_odds))
        for index in range(size):
            feature = features[documents.columns[documents.bounds[document] + index]]
            gradient = error * room.entries[index].rarity
            feature.squares += gradient * gradient
            feature.correction += _RATE * gradient / math.sqrt(feature.squares + _LEAST_SQUARES)


@kernel
def _count(features: Array, totals: Array, documents: SectionedDocuments, labels: Array) -> None:
    """Every column is within `features`, and each label is 0 or 1."""
    for document in range(len(labels)):
        label = labels[document]
        totals[label] += 1
        for entry in range(documents.bounds[document], documents.bounds[document + 1]):
            feature = features[documents.columns[entry]]
            feature.yes += label
            feature.no += 1 - label
