"""A decision as the sum of its terms."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from textnb.classifier.knowledge import Knowledge
from textnb.classifier.weighing import best_two, contrasted, odds, strongest, telling
from textnb.models.blend.model import BlendModel
from textnb.models.blend.sample import RESOLUTION
from textnb.models.probability import impossible
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.support.compiled import kernel
from textnb.text.documents import Chunk
from textnb.text.fields import matched
from textnb.text.rows import Joined, Rows
from textnb.text.table import UNKNOWN
from textnb.text.vocabulary import NGRAM, WORD, Vocabulary


class Contribution(NamedTuple):
    feature: str
    occurrences: int
    weight: float  # of all its occurrences together


@dataclass(frozen=True)
class Explanation:
    """Why `label` rather than `against`, in natural log odds: `prior`, the `words` and `absent` sum to `score`."""

    label: Any
    against: Any
    probability: float  # of `label`, among all the labels
    score: float
    prior: float
    words: tuple[Contribution, ...]  # the strongest first, for or against
    absent: float | None  # what the vocabulary's other words add by being absent, where the model counts that
    unknown: tuple[str, ...]  # words that training never saw; they are ignored, though auto may know their pieces
    unsure: bool

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"words": [word._asdict() for word in self.words]}


class _Evidence(NamedTuple):
    """What each readable feature of each document adds for the document's label against the other."""

    vocabulary: Vocabulary
    documents: Array  # ascending
    features: Array
    occurrences: Array
    weights: Array


def unsure(knowledge: Knowledge, matrix: Matrix, scores: Floats) -> Flags:
    """Marks the documents that give no evidence: they have no known word, or every label is impossible."""
    model = knowledge.model
    if isinstance(model, BlendModel):
        return model.unsure(matrix)
    empty: Flags = matrix.indptr[1:] == matrix.indptr[:-1]
    return empty | impossible(scores) if model.alpha == 0 else empty


def explain(knowledge: Knowledge, chunk: Chunk, label: Any, against: Any) -> Explanation:
    """Explain the chunk's one document. By default, the best label against the next."""
    model, labels = knowledge.model, knowledge.counts.labels
    found = knowledge.extractor.extract(matched(chunk, knowledge.fields))
    columns = knowledge.vocabulary.columns_of(found.vocabulary)
    matrix = found.rows.renumbered(columns).matrix(len(knowledge.vocabulary))
    scores = model.scores(matrix)
    log_probabilities = model.posterior(scores)[0]

    first, second = contrasted(labels, log_probabilities, label, against)
    evidence = _evidence(knowledge, chunk, matrix, np.array([first]), np.array([second]))
    order = np.argsort(-np.abs(evidence.weights), kind="stable")
    names = evidence.vocabulary.names(evidence.features[order])
    words = map(Contribution, names, evidence.occurrences[order].tolist(), evidence.weights[order].tolist())
    if isinstance(model, BlendModel):
        absence, priors = None, model.terms(matrix).priors[0]
    else:
        absence, priors = model.absence(matrix.indices), model.class_log_prior_
    return Explanation(
        label=labels.values[first],
        against=labels.values[second],
        probability=float(np.exp(log_probabilities[first])),
        score=float(odds(log_probabilities[first], log_probabilities[second])),
        prior=float(odds(priors[first], priors[second])),
        words=tuple(words),
        absent=None if absence is None else float(odds(absence[first], absence[second])),
        unknown=tuple(
            found.vocabulary.names(np.flatnonzero((columns == UNKNOWN) & (found.vocabulary.kinds() == WORD)))
        ),
        unsure=bool(unsure(knowledge, matrix, scores)[0]),
    )


def deciding_words(
    knowledge: Knowledge, chunk: Chunk, matrix: Matrix, log_probabilities: Floats, most: int
) -> list[str]:
    """For each document, the features that spoke most for its best label against the next, joined by commas."""
    return words_for(knowledge, chunk, matrix, best_two(log_probabilities), most)


def words_for(knowledge: Knowledge, chunk: Chunk, matrix: Matrix, sides: tuple[Array, Array], most: int) -> list[str]:
    """The same for any label of each document against any other."""
    vocabulary, documents, features, _, weights = _evidence(knowledge, chunk, matrix, *sides)
    return strongest(documents, features, weights, vocabulary.names, count=matrix.shape[0], most=most)


def telling_words(knowledge: Knowledge, most: int) -> dict[str, list[str]]:
    """For each label, the words that most set it apart from the rest."""
    counts, vocabulary = knowledge.counts, knowledge.vocabulary
    words = np.flatnonzero(vocabulary.kinds() == WORD)
    # The score needs about one for each occurrence; a blend counts a tenth of its resolution in a usual document.
    one = counts.unit * (RESOLUTION / 10 if isinstance(knowledge.model, BlendModel) else 1)
    return telling(counts.cells[words] / one, counts.labels, lambda rows: vocabulary.names(words[rows]), most)


def _evidence(knowledge: Knowledge, chunk: Chunk, matrix: Matrix, labels: Array, others: Array) -> _Evidence:
    model, lengths = knowledge.model, np.diff(matrix.indptr)
    documents = np.repeat(np.arange(len(labels)), lengths)
    if isinstance(model, BlendModel):
        weights = model.odds(matrix, labels, others) * model.terms(matrix).per_feature[documents]
        return _in_words(knowledge, chunk, weights)
    for_label, for_other = (model.evidence(matrix.indices, np.repeat(side, lengths)) for side in (labels, others))
    weights = model.events(matrix).data * odds(for_label, for_other)
    return _Evidence(knowledge.vocabulary, documents, matrix.indices, matrix.data, weights)


def _in_words(knowledge: Knowledge, chunk: Chunk, weights: Floats) -> _Evidence:
    """Share the weight of each entry of the chunk's matrix among the words and pairs that gave rise to it."""
    rows, vocabulary, occurrences, owners = knowledge.extractor.credited(matched(chunk, knowledge.fields))
    known, kinds = knowledge.vocabulary.columns_of(vocabulary) != UNKNOWN, vocabulary.kinds()
    shares = np.full(len(rows.columns), np.nan)
    shares[known.take(rows.columns)] = weights
    # A word occurs as itself, and a pair as its bucket; pieces and the pairs at a text's ends add only weight.
    is_whole = occurrences.columns == owners
    if knowledge.extractor.ngrams == 1:
        is_whole |= kinds.take(owners) == NGRAM
    credits = Rows.of(occurrences._replace(columns=owners), len(vocabulary))
    sums, times = np.full(len(credits.columns), np.nan), np.zeros(len(credits.columns), np.int32)
    scratch = np.empty(len(vocabulary)), np.empty(len(vocabulary), np.int64)
    _credit(rows, shares, occurrences, owners, is_whole, credits, *scratch, sums, times)
    kept = np.flatnonzero(~np.isnan(sums))
    documents = np.repeat(np.arange(len(credits.bounds) - 1), np.diff(credits.bounds))
    return _Evidence(vocabulary, documents[kept], credits.columns[kept], times[kept], sums[kept])


@kernel
def _credit(
    rows: Rows,
    shares: Floats,
    occurrences: Joined,
    owners: Array,
    is_whole: Flags,
    credits: Rows,
    share_of: Floats,
    place_of: Array,
    sums: Floats,
    times: Array,
) -> None:
    """`rows` counts the occurrences' features, and `credits` their owners. NaN stands for no known feature."""
    for document in range(len(rows.bounds) - 1):
        for entry in range(rows.bounds[document], rows.bounds[document + 1]):
            share_of[rows.columns[entry]] = shares[entry] / rows.counts[entry]
        for entry in range(credits.bounds[document], credits.bounds[document + 1]):
            place_of[credits.columns[entry]] = entry
        for part in range(len(occurrences.bounds)):
            for position in range(occurrences.bounds[part, document], occurrences.bounds[part, document + 1]):
                place, share = place_of[owners[position]], share_of[occurrences.columns[position]]
                times[place] += is_whole[position]
                if share == share:
                    sums[place] = sums[place] + share if sums[place] == sums[place] else share
