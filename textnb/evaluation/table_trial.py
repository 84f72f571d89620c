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
from textnb.models.counting import EncodedExamples
from textnb.tables.catalogue import CATEGORY, IGNORE, NUMBER
from textnb.tables.encoder import TableEncoder
from textnb.tables.frames import frame_of
from textnb.tables.limits import TooLargeError

# Columns for aode and tan, whose work on their pairs is done again for each fold and each alpha.
_MOST_PAIRED, _MOST_PAIRED_IF_NAMED = 100, 300

log = logging.getLogger(__name__)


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
    attempts, refusals = list[Attempt](), dict[str, TooLargeError]()
    for name in dict.fromkeys(models or _suitable(encoder_for("mixed", noting=True).schema.types)):
        candidates = [Candidate(name)] if name == "gaussian" else [Candidate(name, alpha) for alpha in alphas]
        try:
            encoder = encoder_for(name, noting=bool(models) and not attempts)
            if encoder.options.counts_pairs and not test and len(encoder.schema.categories) > _MOST_PAIRED_IF_NAMED:
                raise TooLargeError(f"cross-validation takes at most {_MOST_PAIRED_IF_NAMED} columns; give --test")
            encoded = EncodedExamples.of(train, encoder)
            each_alone = np.random.default_rng(0).permutation(len(encoded))  # equal rows are separate observations
            trial = Trial.of(encoded, EncodedExamples.of(test, encoder) if test else None, each_alone)
            attempts += trial.attempts(
                {it: TableClassifier(**it.options, **options).model_of(encoder) for it in candidates}
            )
        except TooLargeError as error:
            refusals[name] = error
    if not attempts:
        name, refusal = refusals.popitem()
        raise TextnbError(f"the table has too many values for {name}: {refusal.for_command}")
    for name, refusal in refusals.items():
        log.warning("%s is not tried: %s", name, refusal)
    return attempts, trial


def _suitable(types: Mapping[str, str]) -> list[str]:
    """On columns of one type, the mixed model is the one that is named for that type."""
    kinds = [kind for kind in types.values() if kind != IGNORE]
    naive = "categorical" if set(kinds) == {CATEGORY} else "gaussian" if set(kinds) == {NUMBER} else "mixed"
    if (paired := kinds.count(CATEGORY) + kinds.count(NUMBER)) > _MOST_PAIRED:
        log.info(f"aode and tan are slow on more than {_MOST_PAIRED} columns, so they are tried only when named")
    return [naive, "aode", "tan"] if 1 < paired <= _MOST_PAIRED else [naive]
