"""One pass over a stream of lessons, keeping only what a model needs of them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from textnb.classifier import fingerprints as prints
from textnb.classifier.lessons import Lesson, Origin
from textnb.models.blend.model import BlendModel
from textnb.models.blend.sample import Budget, Gathering, Sample
from textnb.models.counts import Counts
from textnb.models.events.event_model import EventModel
from textnb.support.arrays import Array
from textnb.support.threads import in_order


class Tally(NamedTuple):
    counts: Counts
    fingerprints: Array  # of each document with its label, in order
    reviewed: Array  # those of the rows that were picked for review
    machine_taught: bool
    sample: Sample | None  # never of rows that a machine labelled


def tallied(model: EventModel | BlendModel | None, stream: Iterable[Lesson], budget: Budget | None = None) -> Tally:
    """There are counts if there is a model, and a sample if there is a budget."""

    gathering = Gathering(budget) if budget else None

    def tally(lesson: Lesson) -> Tally:
        matrix, labels, codes, weights, texts, origins = lesson
        learnt, by_machine = prints.labelled(texts, labels, codes, weights), origins == Origin.MACHINE
        counts, sample = model.tally(matrix, labels, codes, weights) if model else Counts.empty(), None
        if gathering:  # a row of no weight is left out
            weights = (~by_machine & (texts <= gathering.highest)) * (1.0 if weights is None else weights)
            sample = Sample.of(matrix, labels, codes, weights, texts, gathering.budget)
        return Tally(counts, learnt, learnt[origins == Origin.REVIEW], bool(by_machine.any()), sample)

    fingerprints, reviewed, machine_taught = [prints.NONE], [prints.NONE], False

    def counts() -> Iterator[Counts]:
        nonlocal machine_taught
        for part in in_order(tally, stream, most_waiting=2):
            fingerprints.append(part.fingerprints)
            reviewed.append(part.reviewed)
            machine_taught |= part.machine_taught
            if gathering and part.sample is not None:
                gathering.add(part.sample)
            yield part.counts

    total = Counts.total(counts())
    sample = gathering.joined() if gathering else None
    return Tally(total, np.concatenate(fingerprints), np.concatenate(reviewed), machine_taught, sample)
