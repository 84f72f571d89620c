"""Training on a Dask cluster. Each worker counts one shard as one machine counts them all, and the counts merge."""

import logging
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from textnb.classifier.base import BaseClassifier
from textnb.classifier.trained import Trained
from textnb.errors import TextnbError
from textnb.files.corpus import Corpus, Paths, as_corpus
from textnb.files.labels import LabelNames
from textnb.models.counting import Counted, count
from textnb.models.protocol import Model
from textnb.support.dask import Noted, Scheduler, connected, note_progress, noted

if TYPE_CHECKING:
    from distributed import Client, Future

AnyClassifier = TypeVar("AnyClassifier", bound=BaseClassifier)

_SHARDS_A_WORKER = 2  # that are counted ahead of the merging


def fit_on_cluster(classifier: AnyClassifier, data: Corpus | Paths, scheduler: Scheduler) -> AnyClassifier:
    """Train a classifier of texts on a Dask cluster, where each input file goes to one worker, and return it.

    Parameters
    ----------
    classifier : a `Classifier` that does not prune its features
    data : paths or a `Corpus`, which every worker can read
    scheduler : the cluster's address, or a Dask client
    """
    blank, corpus = classifier.blank(), as_corpus(data)
    if corpus.is_multi_label:
        blank = replace(blank, model=blank.model.for_several_labels())
    if blank.encoder.pruning:
        raise TextnbError("min_count and max_features need all the counts in one place; train on one machine")
    with connected(scheduler) as client:
        stack: list[tuple[int, Future]] = []  # parts of like size merge, so only a few are held at any time
        for part in _counted_shards(client, blank, corpus):
            shards = 1
            while stack and stack[-1][0] == shards:
                shards, part = 2 * shards, client.submit(_joined, blank, stack.pop()[1], part)
            stack.append((shards, part))
        if not stack:
            raise TextnbError(f"{corpus.inputs[0].name}: no row of any shard has both a text and a label")
        part = stack.pop()[1]
        while stack:
            part = client.submit(_joined, blank, stack.pop()[1], part)
        model = client.submit(noted, _trained, blank, part).result().told()
    return classifier.adopt(replace(blank, model=model, provenance=corpus.provenance))


def _counted_shards(client: "Client", blank: Trained, corpus: Corpus) -> Iterator["Future"]:
    """In order, without the empty ones. One machine keeps the first spelling of each label, and so does this."""
    shards, names = corpus.shards(), list[str]()
    ahead, running = _SHARDS_A_WORKER * max(len(client.nthreads()), 1), deque["Future"]()
    for number, shard in enumerate(shards):
        for later in shards[number + len(running) : number + ahead]:
            running.append(client.submit(noted, _counted, blank, later, pure=False))
        part = running.popleft()
        (found, documents), known = client.submit(_contents_of, part).result().told(), LabelNames(names)
        names += [name for name in found if name not in known]
        if not set(found) <= set(names):
            logging.getLogger(__name__).warning(f"{shard.inputs[0].name}: labels read as an earlier shard spells them")
            part = client.submit(noted, _counted, blank, corpus.shards(labels=names)[number], pure=False)
        note_progress("counted", number + 1, len(shards))
        if documents:
            yield part


def _counted(blank: Trained, shard: Corpus) -> Counted:
    return count(shard.learning_batches(), blank.encoder, blank.model, "train")


def _contents_of(part: Noted[Counted]) -> Noted[tuple[tuple[str, ...], int]]:
    """Its labels, and how many documents it has."""
    return Noted((part.result.memory.counts.labels.names, len(part.result.arrivals)), part.warnings)


def _joined(blank: Trained, earlier: Noted[Counted], later: Noted[Counted]) -> Noted[Counted]:
    return Noted(earlier.result.joined(later.result, blank.model.sample_budget("train")), [])


def _trained(blank: Trained, part: Noted[Counted]) -> Model:
    return part.result.trained(blank.model)
