"""Labelling on a Dask cluster. Each worker runs on one shard what one machine runs on them all."""

import logging
import pickle
from typing import Any

from textnb.classifier.base import BaseClassifier
from textnb.errors import import_extra
from textnb.files.atomic import StrPath
from textnb.files.corpus import Corpus, Paths, as_corpus
from textnb.labelling.batch import Labeller, Summary
from textnb.labelling.shards import Job, jobs_for
from textnb.support.dask import Scheduler, connected, note_progress, noted


def label_on_cluster(
    classifier: BaseClassifier,
    data: Corpus | Paths,
    folder: StrPath,
    scheduler: Scheduler,
    *,
    to: str | None = None,
    verbatim: bool = False,
    force: bool = False,
    **options: Any,
) -> Summary:
    """Write a file in `folder` for each shard, unless it is there already.

    Parameters
    ----------
    classifier, data, to, verbatim, force, **options : as for `label`, but for `review`
    folder : where the outputs go, outside the input
    scheduler : the cluster's address, or a Dask client
    """
    corpus = as_corpus(data, labelled=False).matching(classifier.hints)
    labeller = Labeller.of(classifier, **options)
    jobs = jobs_for(labeller, corpus, folder, to=to, verbatim=verbatim, force=force)
    done = [job.finished() for job in jobs]
    summaries = [summary for summary in done if summary is not None]
    if summaries:
        logging.getLogger(__name__).info(f"skipping {len(summaries):,} of {len(jobs):,} shards, which are finished")
    if waiting := [job for job, summary in zip(jobs, done, strict=True) if summary is None]:
        with connected(scheduler) as client:
            # A task, not scattered data, so that the scheduler can hand it out again when a worker dies.
            model = client.submit(pickle.loads, import_extra("cloudpickle", "cluster").dumps(labeller), pure=False)
            tasks = [client.submit(noted, Job.run, job, model, pure=False) for job in waiting]
            for number, task in enumerate(import_extra("distributed", "cluster").as_completed(tasks, loop=client.loop)):
                summaries.append(task.result().told())
                note_progress("labelled", number + 1, len(tasks))
    return Summary.total(summaries)
