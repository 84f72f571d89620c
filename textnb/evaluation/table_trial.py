"""The table models that suit some rows, each tried on the same folds or test rows."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from textnb.classifier.table import TableClassifier
from textnb.errors import TextnbError
from textnb.evaluation.ranking import Attempt, Candidate
from textnb.evaluation.trial import Trial
from textnb.examples import Examples
from textnb.models.columns.pairs import TooLargeError
from textnb.models.counting import EncodedExamples
from textnb.tables.catalogue import CATEGORY, IGNORE, NUMBER
from textnb.tables.encoder import TableEncoder
from textnb.tables.frames import frame_of


def table_attempts(
    train: Sequence[Examples],
    test: Sequence[Examples],
    models: Sequence[str] | None,
    alphas: Sequence[float],
    options: Mapping[str, Any],
) -> tuple[list[Attempt], Trial]:
    """Types and bins take no label, and come from the whole table."""

    def encoder_for(model: str, *, noting: bool = False) -> TableEncoder:
        return TableEncoder.suited_to(train, TableClassifier(model, **options).settings(), noting=noting)[0]

    if not models and frame_of(train[0].documents).is_sparse:
        models = ["gaussian"]
    types, attempts = encoder_for(models[0] if models else "mixed", noting=True).schema.types, list[Attempt]()
    for name in dict.fromkeys(models or _suitable(types)):
        encoder = encoder_for(name)
        encoded = EncodedExamples.of(train, encoder)
        each_alone = np.random.default_rng(0).permutation(len(encoded))  # equal rows are separate observations
        trial = Trial.of(encoded, EncodedExamples.of(test, encoder) if test else None, each_alone)
        candidates = [Candidate(name)] if name == "gaussian" else [Candidate(name, alpha) for alpha in alphas]
        try:
            attempts += trial.attempts(
                {it: TableClassifier(**it.options, **options).model_of(encoder) for it in candidates}
            )
        except TooLargeError as error:
            logging.getLogger(__name__).warning("%s is not tried: %s", name, error)
    if not attempts:
        raise TextnbError("the table has too many values for these models; leave out a column, or try the mixed model")
    return attempts, trial


def _suitable(types: Mapping[str, str]) -> list[str]:
    """On columns of one type, the mixed model is the one that is named for that type."""
    kinds = [kind for kind in types.values() if kind != IGNORE]
    naive = "categorical" if set(kinds) == {CATEGORY} else "gaussian" if set(kinds) == {NUMBER} else "mixed"
    return [naive, "aode", "tan"] if kinds.count(CATEGORY) + kinds.count(NUMBER) > 1 else [naive]
