"""A row's decision as the sum of what each of its cells, and each word of its texts, adds."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from textnb.classifier.explanation import Contribution, Explanation
from textnb.classifier.tables.scorer import Evidence, Scorer
from textnb.classifier.weighing import best_two, contrasted, odds, strongest, telling
from textnb.labels import label_name
from textnb.support.arrays import Array, Floats
from textnb.tables.cells import MISSING
from textnb.text.documents import chunks
from textnb.text.table import UNKNOWN
from textnb.text.vocabulary import WORD


class _Entries(NamedTuple):
    """What each feature of each row adds for the row's label against the other.

    The features are the slots of the categories, then the model's words, then each cell of `numbers`.
    """

    rows: Array
    features: Array
    occurrences: Array
    weights: Floats


def explain(scorer: Scorer, evidence: Evidence, label: Any, against: Any) -> Explanation:
    """Explain the one row."""
    (logs,), (unsure,) = scorer.posterior(evidence)
    first, second = contrasted(scorer.labels, logs, label, against)
    entries = _entries(scorer, evidence, np.array([first]), np.array([second]))
    names = _names(scorer, evidence, entries.features)
    parts = map(Contribution, names, entries.occurrences.tolist(), entries.weights.tolist())
    return Explanation(
        label=scorer.labels.values[first],
        against=scorer.labels.values[second],
        probability=float(np.exp(logs[first])),
        score=float(odds(logs[first], logs[second])),
        prior=float(odds(scorer.log_priors[first], scorer.log_priors[second])),
        words=tuple(sorted(parts, key=lambda part: -abs(part.weight))),
        absent=None,
        unknown=unknown(scorer, evidence),
        unsure=bool(unsure),
    )


def unknown(scorer: Scorer, evidence: Evidence) -> tuple[str, ...]:
    """The values and the words of the one row that training never saw."""
    cells = evidence.cells
    columns = zip(scorer.schema.categories, cells.categories, scorer.is_known(evidence.slots)[:, 0], strict=True)
    values = ((column, coded.values[coded.codes[0]]) for column, coded, known in columns if not known)
    names = [f"{column}={value}" for column, value in values if value != MISSING]
    if cells.texts:
        found = scorer.extractor.extract(next(chunks(cells.texts))).vocabulary
        names += found.names(np.flatnonzero((scorer.vocabulary.columns_of(found) == UNKNOWN) & (found.kinds() == WORD)))
    return tuple(names)


def deciding_cells(scorer: Scorer, evidence: Evidence, log_probabilities: Floats, most: int) -> list[str]:
    """For each row, what spoke most for its best label against the next, joined by commas."""
    best, second = best_two(log_probabilities)
    rows, features, _, weights = _entries(scorer, evidence, best, second)
    return strongest(rows, features, weights, lambda some: _names(scorer, evidence, some), count=len(best), most=most)


def telling_values(scorer: Scorer, most: int) -> dict[str, list[str]]:
    """For each label, the values and words that most set it apart, after its numbers that lie far from the others'."""
    words, normals = scorer.word_model.counts_, scorer.normals
    cells = sparse.vstack([sparse.csr_array(scorer.categories.counts.singles.T), words.cells / words.unit])
    found = telling(cells, scorer.labels, lambda features: _known_names(scorer, features), most)
    shares = scorer.documents / scorer.documents.sum()
    for place, name in enumerate(scorer.labels.names if len(shares) > 1 else ()):
        others = np.delete(shares, place) @ np.delete(normals.means, place, axis=0) / np.delete(shares, place).sum()
        gaps = (normals.means[place] - others) / np.where(normals.varies, shares @ normals.deviations, np.inf)
        far = [column for column in np.argsort(-np.abs(gaps), kind="stable")[:most] if abs(gaps[column]) > 0.5]
        numbers = [f"{scorer.schema.numbers[column]}={'high' if gaps[column] > 0 else 'low'}" for column in far]
        found[name] = (numbers + found[name])[:most]
    return found


def _entries(scorer: Scorer, evidence: Evidence, labels: Array, others: Array) -> _Entries:
    slots, words, numbers = evidence.slots, evidence.words, evidence.cells.dense_numbers()
    first_word = len(scorer.slot_names)
    number_features = first_word + len(scorer.vocabulary) + np.arange(numbers.size).reshape(numbers.shape)
    parts = []
    for terms, used, features in (
        (scorer.categories.terms(slots), scorer.is_known(slots), slots),
        (scorer.normals.terms(numbers), scorer.normals.used(numbers), number_features),
    ):
        columns, rows = np.nonzero(used)
        weights = odds(terms[labels[rows], columns, rows], terms[others[rows], columns, rows])
        parts.append(_Entries(rows, features[used], np.ones(len(rows), int), weights))
    if words is not None:
        rows = np.repeat(np.arange(len(labels)), np.diff(words.indptr))
        weights = odds(*(scorer.word_model.evidence(words.indices, side[rows]) for side in (labels, others)))
        parts.append(_Entries(rows, first_word + words.indices, words.data, words.data * weights))
    return _Entries(*map(np.concatenate, zip(*parts, strict=True)))


def _known_names(scorer: Scorer, features: Array) -> list[str]:
    first_word = len(scorer.slot_names)
    words = iter(scorer.vocabulary.names(features[features >= first_word] - first_word))
    return [scorer.slot_names[feature] if feature < first_word else next(words) for feature in features.tolist()]


def _names(scorer: Scorer, evidence: Evidence, features: Array) -> list[str]:
    first_number = len(scorer.slot_names) + len(scorer.vocabulary)
    is_number, names = features >= first_number, np.empty(len(features), object)
    names[~is_number] = _known_names(scorer, features[~is_number])
    columns, rows = np.divmod(features[is_number] - first_number, evidence.cells.length)
    cells = zip(columns.tolist(), evidence.cells.dense_numbers()[columns, rows].tolist(), strict=True)
    names[is_number] = [f"{scorer.schema.numbers[column]}={label_name(number)}" for column, number in cells]
    return list(names)
