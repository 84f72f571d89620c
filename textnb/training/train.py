"""From files to a trained classifier, as `textnb train` does it."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from textnb.classifier.base import BaseClassifier
from textnb.classifier.choosing import classifier_for
from textnb.classifier.text import Classifier
from textnb.errors import TextnbError
from textnb.examples import Examples
from textnb.files.atomic import StrPath
from textnb.files.corpus import Corpus, Paths, as_corpus
from textnb.training.pool import Progress
from textnb.training.pretrained import Embedder
from textnb.training.study import SEVERAL_LABELS
from textnb.training.unlabelled import Plan

if TYPE_CHECKING:
    from textnb.support.dask import Scheduler


def train(
    data: Corpus | Paths | None = None,
    *,
    unlabelled: Corpus | Paths | None = None,
    teacher: bool = False,
    encoder: StrPath | Embedder | None = None,
    label_names: Sequence[str] | None = None,
    progress: Progress | None = None,
    scheduler: "Scheduler | None" = None,
    **options: Any,
) -> BaseClassifier:
    """Train on files: a `Classifier` if they hold texts, and a `TableClassifier` if they hold a table.

    Parameters
    ----------
    data : paths, or a `Corpus`, which takes the options for reading them; with `label_names`, None
    unlabelled : paths, or a `Corpus` made with `labelled=False`, to learn from too if that helps
    teacher, encoder, label_names, progress : for learning from `unlabelled`, as `fit_with_unlabelled` takes them
    scheduler : the address of a Dask cluster to train on, or a client of one
    **options : those of `Classifier` or of `TableClassifier`, such as `model`

    Examples
    --------
    >>> train("corpora/programmers.csv").describe()
    'mixed, 10 rows, 2 labels, 3 columns'
    """
    if unlabelled and scheduler:
        raise TextnbError("with --unlabelled it works on a sample that fits one machine, so it takes no --scheduler")
    if not unlabelled and (teacher or encoder is not None or label_names is not None):
        raise TextnbError("a teacher labels the documents of --unlabelled, so give some")
    plan = Plan.checked(data is not None, teacher, encoder, label_names)
    corpus = None if data is None else as_corpus(data)
    classifier = Classifier().set_params(**options) if corpus is None else classifier_for(corpus, options)
    if unlabelled:
        others = as_corpus(unlabelled, labelled=False)
        if (corpus or others).is_multi_label:
            raise TextnbError(SEVERAL_LABELS)
        if corpus:
            others.matching(corpus.hints)
        batches = (Examples(batch.documents, None, provenance=others.provenance) for batch in others)
        result = plan.fit(classifier, corpus.learning_batches() if corpus else (), batches, progress)
        logging.getLogger(__name__).info(result)
        return classifier
    assert corpus
    if scheduler:
        from textnb.training.cluster import fit_on_cluster

        return fit_on_cluster(classifier, corpus, scheduler)
    return classifier.fit(corpus)
