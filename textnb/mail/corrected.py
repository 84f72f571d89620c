"""Naive Bayes for two labels, with a learnt correction for the evidence that it counts twice.

A document has sections, such as a message's route and its text. Over the distinct features f of each, it adds

    share * weighted mean of ln(P(f | yes) / P(f | no))    and    sum of correction(f) * rarity(f) / length

to its two scores, so a long section cannot drown a short one. The first comes from counts. The second is a logistic
regression, fitted by one AdaGrad step a document to what is wrong when the document is left out of the counts.

Its *strangeness* is its evidence for no, times its share of unknown features. A document of a kind that was never
learnt has much of both, however high it scores. So its odds shrink to even once it is stranger than a yes usually is.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uint64

from textnb.support.arrays import Array, Floats
from textnb.support.compiled import inlined, kernel, prefetch, signed
from textnb.text.hashing import STABLE_SEED

_BAYES_WEIGHT = 3.0
_SMOOTHING = 0.1
_MISFILED = 0.02  # the share of each label's documents that is taken to belong to the other
_RATE = 0.55
_LEAST_SQUARES = 1e-4
_WEIGHT_OF_NO = 3.0  # a wrong yes is the worse mistake
_DOUBTED_BELOW = -1.5  # the log-odds of a document's own label at which that label is as likely wrong as right
_RARE = 3  # a feature of no more documents than this is corrected even by a doubted one
# What each section is taken to have as well, so that a very short one says little.
_SILENT_WEIGHT, _SILENT_FEATURES = 5, 10
# Unknown features lengthen a section by at most this factor, so random words cannot water its evidence down.
_MOST_DILUTION = 2.0
# A section counts in full if this share of its features is known, or else this many. So chance matches in a new
# language decide little.
_FAMILIAR_SHARE, _FAMILIAR_FEATURES = 0.4, 100
# The same, of features that were seen with a no. Spam alone does not show what good mail in its language is like.
_INNOCENT_SHARE, _INNOCENT_FEATURES = 0.25, 120
# What each factor of the strangeness starts from, so that either can raise it alone.
_LEAST_AGAINST, _LEAST_UNKNOWN = 0.15, 0.1
_STRANGENESS_POWER = 8  # at a tenth past the usual strangeness, the log-odds are about halved
_LOOK_AHEAD = 16

_FEATURE = np.dtype([("no", "i4"), ("yes", "i4"), ("correction", "f4"), ("squares", "f4")], align=True)
_ENTRY = np.dtype([("bayes", "f8"), ("rarity", "f4"), ("correction", "f4")], align=True)
# What follows from a feature's two counts. Few pairs of counts are common, so each is worked out about once a call.
_WORTH_VALUES = ("weighted", "weight", "against", "squared", "rarity", "known", "innocent")
_WORTH = np.dtype([("counts", "i8"), *((name, "f8") for name in _WORTH_VALUES)])
_MOST_WORTHS = 1 << 13
_SECTION_SUMS = ("known", "innocent", "unknown", "weight", "against", "squares")
_SECTION_SCALES = ("share", "per_ratio", "per_rarity", "per_feature", "familiarity")
_SECTION = np.dtype([(name, "f8") for name in _SECTION_SUMS + _SECTION_SCALES])


class SectionedDocuments(NamedTuple):
    """Document i has the distinct features `columns[bounds[i]:bounds[i + 1]]`; -1 is an unknown one."""

    columns: Array
    sections: Array  # the section of each entry of `columns`
    bounds: Array


class Weights(NamedTuple):
    """From a document's two scores to its log-odds."""

    bayes: float
    correction: float
    bias: float
    boldness: float = 1.0  # multiplies log-odds that are above 0
    usual_strangeness: float = math.inf  # the most that a yes usually has


class SummedTerms(NamedTuple):
    log_odds: Floats  # of each document
    terms: Floats  # what each entry of the documents' `columns` adds to it
    likeness: Floats  # what being like a usual yes, or unlike one, adds to it; the rest is the bias


class _Room(NamedTuple):
    """Where a kernel works on one document."""

    entries: Array
    sections: Array
    worths: Array  # a hash table, whose length is a power of two


class CorrectedBayes:
    """`count` documents, then `correct` on the same ones. The result depends on the order of correcting."""

    def __init__(self, shares: Sequence[float]) -> None:
        """`shares` is how much each section counts."""
        self._shares = shares
        # The last one stands for every unknown feature, and stays zero.
        self._features = np.zeros(1, _FEATURE)
        self._totals = np.zeros(2, np.int64)

    def count(self, documents: SectionedDocuments, labels: Array, *, times: int = 1) -> None:
        """With `times` at -1, it takes the documents out again."""
        needed = int(documents.columns.max(initial=-1)) + 2
        if needed > len(self._features):
            grown = np.zeros(needed + needed // 4, _FEATURE)
            grown.view(np.int32)[: 4 * len(self._features)] = self._features.view(np.int32)
            self._features = grown
        _count(self._features, self._totals, documents, labels, times)

    def correct(self, documents: SectionedDocuments, labels: Array) -> Floats:
        """Gives each document's two scores and its strangeness from just before its own step, so they are held out."""
        held_out = np.empty((len(labels), 3))
        _correct(self._features, self._totals, documents, labels, self._room_for(documents), held_out)
        return held_out

    def score(self, documents: SectionedDocuments, weights: Weights) -> SummedTerms:
        count = len(documents.bounds) - 1
        scores = SummedTerms(np.empty(count), np.empty(len(documents.columns)), np.empty(count))
        _score(self._features, self._totals, documents, weights, self._room_for(documents), scores)
        return scores

    def selected(self, columns: Array) -> "CorrectedBayes":
        """A copy whose features are these, numbered from 0."""
        chosen = CorrectedBayes(self._shares)
        chosen._features, chosen._totals = self._features.take(np.append(columns, -1)), self._totals.copy()
        return chosen

    def add_counts(self, other: "CorrectedBayes") -> None:
        """`other` has the same features."""
        self._totals += other._totals
        for label in "no", "yes":
            self._features[label] += other._features[label]

    def to_arrays(self, width: int) -> tuple[Array, dict[str, Array]]:
        """The features' new order, and the arrays. Features with the same counts come together, and share them."""
        features = self._features[:width]
        both_counts = features["no"].astype(np.int64) << 32 | features["yes"]
        order = np.argsort(both_counts, kind="stable")
        distinct, runs = np.unique(both_counts, return_counts=True)
        counts = {"no": distinct >> 32, "yes": distinct & 0xFFFFFFFF, "runs": runs, "totals": self._totals.copy()}
        # The features that only one document has are neighbours, and were corrected alike.
        corrections = features["correction"].astype(np.float16)[order]
        bits = corrections.view(np.int16)
        starts = np.flatnonzero(np.diff(bits, prepend=~bits[:1]))
        return order, counts | {"corrections": corrections[starts], "repeats": np.diff(starts, append=len(bits))}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Later documents correct only rare features, as the step sizes of the others are not kept."""
        distinct = np.zeros(len(arrays["runs"]) + 1, _FEATURE)
        distinct["no"][:-1], distinct["yes"][:-1] = arrays["no"], arrays["yes"]
        distinct["squares"][distinct["no"] + distinct["yes"] > _RARE] = np.inf
        self._features = distinct.repeat(np.append(arrays["runs"], 1))
        self._features["correction"][:-1] = arrays["corrections"].astype(float32).repeat(arrays["repeats"])
        self._totals = arrays["totals"].astype(np.int64).reshape(2)

    def _room_for(self, documents: SectionedDocuments) -> _Room:
        assert documents.columns.max(initial=-1) + 1 < len(self._features)
        assert documents.sections.max(initial=0) < len(self._shares)
        sections = np.empty(len(self._shares), _SECTION)
        sections["share"] = self._shares
        worths = np.zeros(min(_MOST_WORTHS, 1 << (len(documents.columns) // 4).bit_length()), _WORTH)
        longest = int(np.diff(documents.bounds).max(initial=0))
        return _Room(np.empty(longest, _ENTRY), sections, worths)


@inlined
def _log_ratio(for_yes: float, for_no: float, seen: int) -> float:
    """Robinson's estimate: the share of a feature's two rates, drawn towards a half while it is seldom seen.

    Each rate first loses what misfiled documents would explain, so a few of them do not blunt a sure feature.
    """
    for_yes, for_no = max(0.0, for_yes - _MISFILED * for_no), max(0.0, for_no - _MISFILED * for_yes)
    pull = _SMOOTHING * (for_yes + for_no)
    return math.log(float32((pull + seen * for_yes) / (pull + seen * for_no)))


@inlined
def _appraise(worth: Any, no: int, yes: int, all_no: float, all_yes: float) -> None:
    """Fill in the worth of a feature that so many documents of each label have."""
    seen = no + yes
    squared = max(1.0, math.log(all_no + all_yes) + 1 - math.log(float32(seen + 1)))
    worth.known, worth.innocent, worth.rarity = seen > 0, no > 0, math.sqrt(float32(squared))
    worth.weight = worth.weighted = worth.against = worth.squared = 0
    if seen:
        ratio = _log_ratio(yes * all_no, no * all_yes, seen)
        worth.weight = 1 + abs(ratio)  # so that words which tell nothing do not drown those that do
        worth.weighted, worth.squared = worth.weight * ratio, squared
        worth.against = max(0.0, -worth.weighted)


@inlined
def _weigh(features: Array, totals: Array, documents: SectionedDocuments, document: int, own: int, room: _Room) -> int:
    """Give each feature's entry in `room` its two terms and its scaled rarity. Returns how many there are.

    The counts are taken without one document of the label `own`, unless that is -1.
    """
    start, size = documents.bounds[document], documents.bounds[document + 1] - documents.bounds[document]
    all_no, all_yes = totals[0] - (own == 0) + 1.0, totals[1] - (own == 1) + 1.0
    rarest = math.log(all_no + all_yes) + 1
    for number in range(len(room.sections)):
        section = room.sections[number]
        section.known = section.innocent = section.unknown = section.weight = section.against = section.squares = 0
    for index in range(size):
        prefetch(features, documents.columns[uint64(start + min(index + _LOOK_AHEAD, size - 1))])
        feature, entry = features[documents.columns[uint64(start + index)]], room.entries[uint64(index)]
        section = room.sections[documents.sections[uint64(start + index)]]
        no, yes = feature.no - (own == 0), feature.yes - (own == 1)
        counts = no << 32 | yes << 2 | own + 2  # never 0, which marks a free place
        worth = room.worths[uint64(counts) * STABLE_SEED >> uint64(40) & uint64(len(room.worths) - 1)]
        if worth.counts != counts:
            worth.counts = counts
            _appraise(worth, no, yes, all_no, all_yes)
        section.known += worth.known
        section.unknown += 1 - worth.known
        section.innocent += worth.innocent
        section.weight += worth.weight
        section.against += worth.against
        section.squares += worth.squared
        entry.bayes, entry.rarity, entry.correction = worth.weighted, worth.rarity, feature.correction
    present = 0.0  # the sections that a document has share what the absent ones would count
    for number in range(len(room.sections)):
        section = room.sections[number]
        if section.known or section.unknown:
            present += section.share
    for number in range(len(room.sections)):
        section = room.sections[number]
        squares = min(section.squares + section.unknown * rarest, _MOST_DILUTION**2 * (section.squares + rarest))
        section.per_rarity = math.sqrt(section.share / present / (squares + _SILENT_FEATURES * rarest))
        section.per_ratio = _BAYES_WEIGHT * section.share / present / (section.weight + _SILENT_WEIGHT)
        length = section.known + section.unknown
        section.per_feature = section.share / present / (length + _SILENT_WEIGHT)
        known = (section.known + 1) / (min(_FAMILIAR_SHARE * length, _FAMILIAR_FEATURES) + 1)
        expected = min(_INNOCENT_SHARE * length, _INNOCENT_FEATURES)
        innocent = (section.innocent + _SILENT_FEATURES) / (expected + _SILENT_FEATURES)
        # A fit would make up for this caution with bolder weights, so it is kept from the fit.
        section.familiarity = min(1.0, known, innocent if own < 0 else 1.0) ** 2
    for index in range(size):
        entry, section = room.entries[uint64(index)], room.sections[documents.sections[uint64(start + index)]]
        entry.bayes *= section.per_ratio * section.familiarity
        entry.rarity *= section.per_rarity
        entry.correction *= entry.rarity * section.familiarity
    return int(size)


@inlined
def _strangeness(room: _Room) -> float:
    """Of the document that was weighed last."""
    against, unknown = _LEAST_AGAINST, _LEAST_UNKNOWN
    for number in range(len(room.sections)):
        section = room.sections[number]
        if section.known or section.unknown:
            against += section.against * section.per_ratio * section.familiarity
            unknown += section.unknown * section.per_feature
    return against * unknown


@inlined
def _tempered(log_odds: float, weights: Weights, room: _Room) -> float:
    """The odds of a yes for the document that was weighed last, given how like a usual yes it is."""
    present = unfamiliar = 0.0
    for number in range(len(room.sections)):
        section = room.sections[number]
        if section.known or section.unknown:
            present += section.share
            unfamiliar += section.share * (1 - section.familiarity)
    if weights.bias > 0 and present:  # which was fitted to familiar documents
        log_odds = max(0.0, log_odds - weights.bias * unfamiliar / present)
    excess = max(1.0, _strangeness(room) / weights.usual_strangeness)
    return weights.boldness * log_odds / excess**_STRANGENESS_POWER


@kernel
def _score(
    features: Array, totals: Array, documents: SectionedDocuments, weights: Weights, room: _Room, scores: SummedTerms
) -> None:
    """Every column is within `features`, and `room` holds every section and the longest document."""
    for document in range(len(documents.bounds) - 1):
        start, log_odds = documents.bounds[document], weights.bias
        for index in range(_weigh(features, totals, documents, document, -1, room)):
            entry = room.entries[uint64(index)]
            term = weights.bayes * entry.bayes + weights.correction * entry.correction
            scores.terms[uint64(start + index)] = term
            log_odds += term
        scores.log_odds[document] = _tempered(log_odds, weights, room) if log_odds > 0 else log_odds
        scores.likeness[document] = scores.log_odds[document] - log_odds


@kernel
def _correct(
    features: Array, totals: Array, documents: SectionedDocuments, labels: Array, room: _Room, held_out: Floats
) -> None:
    """As for `_score`, with a label and a row of `held_out` for each document.

    A label that the other documents contradict is doubted. It still teaches the features that they say little of, so
    the first document of a new kind counts, while a misfiled copy of a familiar one does not.
    """
    for document in range(len(labels)):
        size = _weigh(features, totals, documents, document, signed(labels[document]), room)
        bayes = correction = 0.0
        for index in range(size):
            bayes += room.entries[index].bayes
            correction += room.entries[index].correction
        held_out[document, 0], held_out[document, 1], held_out[document, 2] = bayes, correction, _strangeness(room)
        own_odds = (bayes + correction) * (1 if labels[document] else -1)
        error = (1.0 if labels[document] else -_WEIGHT_OF_NO) / (1 + math.exp(own_odds))
        trust = 1 / (1 + math.exp(2 * (_DOUBTED_BELOW - own_odds)))
        for index in range(size):
            feature = features[documents.columns[documents.bounds[document] + index]]
            gradient = error * room.entries[index].rarity * (trust if feature.no + feature.yes > _RARE else 1.0)
            feature.squares += gradient * gradient
            feature.correction += _RATE * gradient / math.sqrt(feature.squares + _LEAST_SQUARES)


@kernel
def _count(features: Array, totals: Array, documents: SectionedDocuments, labels: Array, times: int) -> None:
    """Every column is within `features`, and each label is 0 or 1."""
    for document in range(len(labels)):
        label = labels[document]
        totals[label] += times
        for entry in range(documents.bounds[document], documents.bounds[document + 1]):
            feature = features[documents.columns[entry]]
            feature.yes = max(0, feature.yes + times * label)
            feature.no = max(0, feature.no + times * (1 - label))
            if feature.yes + feature.no == 0:
                feature.correction = feature.squares = 0
