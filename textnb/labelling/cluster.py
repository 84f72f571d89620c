"""Labelling on a Dask cluster. Each worker runs on one shard what one machine runs on them all."""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from textnb.classifier.base import BaseClassifier
from textnb.errors import import_extra
from textnb.files.atomic import StrPath
from textnb.files.corpus import Corpus, Paths, as_corpus
from textnb.files.writers.output import check_output
from textnb.labelling.labeller import Labeller, Written
from textnb.labelling.plan import Plan
from textnb.labelling.shards import Job, jobs_for
from textnb.labelling.summary import Summary
from textnb.labelling.survey import Survey
from textnb.support.dask import Scheduler, connected, note_progress, noted

Task = TypeVar("Task")
Shared = TypeVar("Shared")
Result = TypeVar("Result")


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
    """Label files as `label` does, on a Dask cluster. Each gets a file in `folder`, unless that is there already.

    Parameters
    ----------
    classifier, data, to, verbatim, force, **options : as for `label`, except that `review` is refused
    folder : where the outputs go, outside the input
    scheduler : the cluster's address, or a Dask client
    """
    corpus = as_corpus(data, labelled=False).matching(classifier.hints)
    plan, survey, findings = Plan(classifier, corpus, **options), Survey(), None
    if plan.surveys_first:
        for part in _on_workers(scheduler, "sampled", Survey.of, corpus.shards(), plan.known, telling=False):
            survey.sample.include(part.sample)
        findings = survey.findings(classifier)
    labeller = plan.labeller(findings)
    jobs = jobs_for(labeller, corpus, folder, to=to, verbatim=verbatim, force=force)
    for job in jobs:
        for answers in plan.sheets:
            check_output(job.output, answers, force=True)
    done = {job: job.finished() for job in jobs}
    written = [part for part in done.values() if part is not None]
    if written:
        logging.getLogger(__name__).info(f"skipping {len(written):,} of {len(jobs):,} shards, which are finished")
    surveying = plan.estimates_shares and not plan.surveys_first
    tasks = [(job, part is None, surveying) for job, part in done.items() if part is None or surveying]
    for counts, sampled in _on_workers(scheduler, "labelled", _labelled, tasks, labeller, telling=True):
        written += [counts] if counts else []
        if sampled:
            survey.sample.include(sampled.sample)
    return plan.summary(Written.total(written), survey.findings(classifier) if surveying else findings)


def _labelled(task: tuple[Job, bool, bool], labeller: Labeller) -> tuple[Written | None, Survey | None]:
    """A finished shard is only read, as the shares need its part of the sample."""
    job, is_waiting, surveying = task
    if not is_waiting:
        return None, Survey.of(job.shard, labeller.known)
    survey = Survey() if surveying else None
    return job.run(labeller, survey), survey


def _on_workers(
    scheduler: Scheduler,
    doing: str,
    work: Callable[[Task, Shared], Result],
    tasks: Sequence[Task],
    shared: Shared,
    *,
    telling: bool,
) -> Iterator[Result]:
    """The results as they come. With `telling`, the workers' notes are passed on."""
    if not tasks:
        return
    with connected(scheduler) as client:
        # A task, not scattered data, so that the scheduler can hand it out again when a worker dies.
        common = client.submit(pickle.loads, import_extra("cloudpickle", "cluster").dumps(shared), pure=False)
        futures = [client.submit(noted, work, task, common, pure=False) for task in tasks]
        for number, future in enumerate(import_extra("distributed", "cluster").as_completed(futures, loop=client.loop)):
            outcome = future.result()
            future.release()  # or the workers would hold every shard's sample to the end
            yield outcome.told() if telling else outcome.result
            note_progress(doing, number + 1, len(tasks))
