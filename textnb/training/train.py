"""From files to a trained classifier, as `textnb train` does it."""

import logging
from typing import TYPE_CHECKING, Any

from textnb.classifier.base import BaseClassifier
from textnb.classifier.choosing import classifier_for
from textnb.errors import TextnbError
from textnb.files.corpus import Corpus, Paths, as_corpus

if TYPE_CHECKING:
    from textnb.support.dask import Scheduler


def train(
    data: Corpus | Paths,
    *,
    unlabelled: Corpus | Paths | None = None,
    scheduler: "Scheduler | None" = None,
    **options: Any,
) -> BaseClassifier:
    """Train on files: a `Classifier` if they hold texts, and a `TableClassifier` if they hold a table.

    Parameters
    ----------
    data : paths, or a `Corpus`, which takes the options for reading them
    unlabelled : paths, or a `Corpus` made with `labelled=False`, to learn from too if that clearly helps
    scheduler : the address of a Dask cluster to train on, or a client of one
    **options : those of `Classifier` or of `TableClassifier`, such as `model`

    Examples
    --------
    >>> train("corpora/programmers.csv").describe()
    'mixed, 10 rows, 2 labels, 3 columns'
    """
    if unlabelled and scheduler:
        raise TextnbError("with --unlabelled it works on a sample that fits one machine, so it takes no --scheduler")
    corpus = as_corpus(data)
    classifier = classifier_for(corpus, options)
    if scheduler:
        from textnb.training.cluster import fit_on_cluster

        return fit_on_cluster(classifier, corpus, scheduler)
    if unlabelled:
        from textnb.training.unlabelled import fit_batches_with_unlabelled

        others = (batch.documents for batch in as_corpus(unlabelled, labelled=False).matching(corpus.hints))
        logging.getLogger(__name__).info(fit_batches_with_unlabelled(classifier, corpus.learning_batches(), others))
        return classifier
    return classifier.fit(corpus)
