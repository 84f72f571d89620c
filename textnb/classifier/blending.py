"""Where the blend, which knows only matrices, meets a vocabulary."""

from dataclasses import replace
from typing import Any

import numpy as np

from textnb.classifier import fingerprints as prints
from textnb.errors import TextnbError
from textnb.labels import Labels
from textnb.models.base import require_two_labels
from textnb.models.blend import crossfit, members
from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.model import BlendModel
from textnb.models.blend.sample import Budget, Sample, with_columns
from textnb.models.blend.svm import fitted_svm
from textnb.support.arrays import Array, Matrix
from textnb.text.vocabulary import PIECE, WORD

BLENDS = ("auto", "hybrid")
_LEAST_TO_CALIBRATE = 100


def views_of(kinds: Array) -> Array:
    """Exact n-grams, where a model has them, are weighed with the pairs."""
    by_kind = np.full(256, members.PAIRS, np.uint8)
    by_kind[[WORD, PIECE]] = members.WORDS, members.PIECES
    return by_kind.take(kinds)


def held_out(
    matrix: Matrix,
    kinds: Array,
    labels: Labels,
    codes: Array,
    fingerprints: Array,
    *,
    rows: Array,
    hybrid: bool = False,
) -> crossfit.HeldOut:
    """Each document as judged by a model made without the tenth of the documents that it and its copies are in.

    The matrix has the features of `Extractor(pairs=True, pieces=True)`, and `kinds` has each column's kind.
    All are counted, and `rows` are judged: all of them, or those with the smallest fingerprints.
    """
    require_two_labels(labels)
    table = Excerpt.of(BlendModel().tally(matrix, labels, codes, None), views_of(kinds))
    budget = Budget(documents=len(codes), entries=1 << 62)
    sample = Sample.of(matrix, labels, codes, None, fingerprints, budget)
    judged = np.flatnonzero(sample.rows["fingerprint"] <= fingerprints[rows].max())
    svm_sums = fitted_svm(sample, table.views)[1][judged] if hybrid else None
    found = crossfit.held_out(table, sample.take(judged), svm_sums)
    places = np.searchsorted(sample.rows["fingerprint"], fingerprints[rows])
    return crossfit.HeldOut(found.log_probabilities[places], found.unsure[places])


def tested(
    matrix: Matrix,
    kinds: Array,
    labels: Labels,
    codes: Array,
    fingerprints: Array,
    test: Matrix,
    *,
    hybrid: bool = False,
) -> crossfit.HeldOut:
    """The documents of `test` as judged by a model of all the others. The arguments are those of `held_out`."""
    model = BlendModel(hybrid)
    counts = model.tally(matrix, labels, codes, None)
    sample = Sample.of(matrix, labels, codes, None, fingerprints, model.budget)
    model = model.with_counts(counts, views_of(kinds)).fitted(sample, np.sort(fingerprints))
    test = with_columns(test, np.where(counts.used_features(), np.arange(len(kinds)), -1), len(kinds))
    return crossfit.HeldOut(model.posterior(model.scores(test)), model.unsure(test))


def marked_fair(sample: Sample, unfair: Array) -> Sample:
    """Keep the rows with these fingerprints out of the record of how often the model is right."""
    rows = sample.rows.copy()
    rows["fair"] = prints.copies(np.sort(unfair), _fingerprints(sample)) == 0
    return replace(sample, rows=rows)


def calibration_sample(sample: Sample, model: BlendModel, learnt: Array, *, machine_taught: bool) -> Sample:
    """Mark the rows that the model has learnt, so that they are left out of the counts that judge them."""
    sample = sample.relabelled(model.labels)
    sample.rows["learnt"] = prints.copies(learnt, _fingerprints(sample))
    needed = min(_LEAST_TO_CALIBRATE, 1 + int(np.count_nonzero(np.diff(learnt[: 1 << 20]))))
    advice = ""
    if model.hybrid or machine_taught:
        reason = "its SVM cannot forget" if model.hybrid else "it has learnt from a machine's labels"
        sample, advice = sample.take(sample.rows["learnt"] == 0), f" that it was not trained on, since {reason}"
    if len(sample) < needed or len(np.unique(sample.codes)) < 2:
        raise TextnbError(
            f"calibrating this model takes at least {needed} different documents, of two labels or more{advice}; "
            f"there are {len(sample)}, of {len(np.unique(sample.codes))}"
        )
    return sample


def _fingerprints(sample: Sample) -> Array:
    return prints.labelled(sample.rows["fingerprint"], sample.labels, sample.codes, sample.rows["weight"].copy())


def facts(model: BlendModel, learnt: Array) -> dict[str, Any]:
    assert model.calibration
    right = model.calibration.right
    return {
        "members": [*members.MEMBERS, *["SVM"] * model.hybrid],
        "views": list(members.VIEWS),
        "held_out_documents": len(right),
        "held_out_accuracy": round(float(right.mean()), 4) if len(right) else None,
        "changed_since_calibration": round(model.calibration.changed(model.counts_, learnt), 2),
        "stale": model.calibration.staleness(model.counts_, learnt) is not None,
    }
