"""Learning from unlabelled documents too, where cross-validation shows that it helps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from textnb.classifier.lessons import Batch, Origin
from textnb.classifier.text import Classifier
from textnb.errors import TextnbError
from textnb.evaluation.tokenized import Shelf
from textnb.labels import Labels, encode_labels
from textnb.models.base import require_two_labels
from textnb.models.blend.calibration import Calibration
from textnb.models.blend.model import BlendModel
from textnb.models.blend.regression import fitted_temper, tempering
from textnb.models.blend.sample import dealt
from textnb.models.probability import log_normalised
from textnb.models.validation import check_label_count
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.text.documents import chunks
from textnb.text.features import Extractor
from textnb.text.fields import matched
from textnb.text.hashing import hashes
from textnb.text.rows import Rows
from textnb.text.vocabulary import Vocabulary
from textnb.training import expectation

MOST_DOCUMENTS, MOST_BYTES = 50_000, 50_000_000
_FOLDS = 5
_STANDARD_ERRORS = 2.0  # by which the gain must show
_DOUBTFUL_SHARE = 0.3  # of the guessed labels, which are not learnt
_WEIGHT_IN_BLEND = 0.2  # of a guess; a named model needs it whole, to outweigh its smoothing


class Verdict(NamedTuple):
    """The accuracies are cross-validated on the labelled documents."""

    used: bool
    unlabelled: int  # different documents that were tried
    accuracy_without: float
    accuracy_with: float

    def __str__(self) -> str:
        figures = f"cross-validated accuracy {self.accuracy_without:.1%} without them, {self.accuracy_with:.1%} with"
        if self.used:
            return f"learnt from {self.unlabelled:,} unlabelled documents: {figures}"
        return f"turned down {self.unlabelled:,} unlabelled documents, as no gain is clear for their labels: {figures}"


def fit_with_unlabelled(classifier: Classifier, documents: Any, labels: Any, unlabelled: Any) -> Verdict:
    """Fit the classifier, on the unlabelled documents too if that clearly helps. docs/labelling.md has the method."""
    return fit_batches_with_unlabelled(classifier, [Batch(documents, labels)], [unlabelled])


def fit_batches_with_unlabelled(classifier: Classifier, batches: Iterable[Batch], unlabelled: Iterable[Any]) -> Verdict:
    """`unlabelled` gives batches of documents, of which only a sample is held."""
    if not isinstance(classifier, Classifier) or classifier.model == "hybrid":
        raise TextnbError(f"a {classifier.model} model cannot learn from unlabelled documents; use auto")
    study = _Study.of(classifier, batches, unlabelled)
    everyone = np.ones(len(study.codes), np.bool_)
    plain = study.fitted(everyone, study.origins)
    first_guess = study.first_guess(plain, everyone)
    without, with_them = study.cross_validated()
    right_without, right_with = (logs.argmax(axis=1) == study.codes for logs in (without, with_them))
    # A gain on evenly labelled rows can be a loss on a lopsided corpus, so it must show at the corpus's shares too.
    guesses = first_guess.argmax(axis=1)
    to_corpus = (np.bincount(guesses, minlength=len(study.labels)) / np.bincount(study.codes))[study.codes]
    gains = right_with.astype(float) - right_without
    used = _is_clear(gains) and _is_clear(gains * to_corpus)
    chosen = study.calibrated(study.taught(first_guess, everyone), with_them) if used else plain
    classifier.knowledge_ = chosen.knowledge_
    return Verdict(used, len(study.unlabelled), float(right_without.mean()), float(right_with.mean()))


def _is_clear(gains: Floats) -> bool:
    return bool(0 < gains.sum() >= _STANDARD_ERRORS * np.sqrt(gains @ gains))


@dataclass(frozen=True, eq=False)
class _Study:
    settings: dict[str, Any]
    documents: Array  # of strings or dicts, as is `unlabelled`
    labels: Labels
    codes: Array
    origins: Array
    fingerprints: Array
    unlabelled: Array
    words: Matrix  # of both, the labelled first

    @classmethod
    def of(cls, classifier: Classifier, batches: Iterable[Batch], unlabelled: Iterable[Any]) -> "_Study":
        documents, values, origins = [], [], []
        for batch in batches:
            shelf, (labels, codes) = Shelf(list(chunks(batch.documents))), encode_labels(batch.labels)
            check_label_count(len(shelf), len(codes))
            documents += [shelf[row] for row in range(len(shelf))]
            values += labels.array[codes].tolist()
            origins += [batch.origin] * len(codes)
        labels, codes = encode_labels(values)
        require_two_labels(labels)
        if not (others := _sampled(unlabelled, set(next(chunks(documents))))):
            raise TextnbError("there are no unlabelled documents")
        extractor, vocabulary = Extractor(classifier._blank().extractor.tokenizer), Vocabulary()
        parts = list(extractor.learn(chunks(documents + others), vocabulary))
        fingerprints = np.concatenate([part.fingerprints for part in parts])[: len(codes)]
        if len(np.unique(fingerprints)) < 2 * _FOLDS:
            raise TextnbError(f"learning from unlabelled documents takes at least {2 * _FOLDS} labelled ones")
        words = expectation.weighted(Rows.stack([part.rows for part in parts]).matrix(len(vocabulary)), len(labels))
        kept = np.array(documents, object), labels, codes, np.array(origins), fingerprints, np.array(others, object)
        return cls(classifier.get_params(), *kept, words)

    def fitted(self, rows: Flags, origins: Array | None = None, *more: Batch, **changes: Any) -> Classifier:
        """Without `origins` no row counts as fair, which spares a blend the judging of itself."""
        groups = [(Origin.REVIEW, rows)] if origins is None else [(it, rows & (origins == it)) for it in Origin]
        own = [Batch(self.documents[at], self.labels.array[self.codes[at]], None, origin) for origin, at in groups]
        return Classifier(**self.settings | changes).fit_batches([*(part for part in own if len(part.labels)), *more])

    def first_guess(self, plain: Classifier, rows: Flags) -> Floats:
        """It is auto's whatever the model, since few labels make a textbook model a poor guide."""
        guide = plain if plain.model == "auto" else self.fitted(rows, model="auto", alpha=None)
        return self.log_probabilities(guide, self.unlabelled)

    def taught(self, first_guess: Floats, rows: Flags) -> Classifier:
        """A model of these labelled rows, and of the unlabelled ones that EM is surest of."""
        labelled, unlabelled = self.words[np.flatnonzero(rows)], self.words[len(rows) :]
        posteriors = expectation.posteriors(labelled, self.codes[rows], unlabelled, first_guess)
        sureness = posteriors.max(axis=1)
        kept = sureness >= np.quantile(sureness, _DOUBTFUL_SHARE)
        guesses = self.labels.array[posteriors.argmax(axis=1)[kept]]
        weights = sureness[kept] * (_WEIGHT_IN_BLEND if self.settings["model"] == "auto" else 1)
        return self.fitted(rows, self.origins, Batch(self.unlabelled[kept], guesses, weights, Origin.MACHINE))

    def log_probabilities(self, classifier: Classifier, documents: Array) -> Floats:
        """Over all the labels, though a fold may have held a label's only document."""
        logs = np.full((len(documents), len(self.labels)), -50.0)
        known = classifier.predict_log_proba(documents) if len(classifier.labels) > 1 else 0
        logs[:, self.labels.places(classifier.labels.names)] = known
        return logs

    def cross_validated(self) -> Floats:
        """Each labelled row as judged without its fold: by the plain model, and by the taught one before tempering."""
        folds, logs = dealt(self.fingerprints, self.codes, _FOLDS), np.empty((2, len(self.codes), len(self.labels)))
        for inside in (folds == fold for fold in range(_FOLDS)):
            plain = self.fitted(~inside)
            taught = _tempered(self.taught(self.first_guess(plain, ~inside), ~inside), (0.0, 0.0))
            logs[:, inside] = [self.log_probabilities(model, self.documents[inside]) for model in (plain, taught)]
        return logs

    def calibrated(self, taught: Classifier, logs: Floats) -> Classifier:
        """The guesses echo the labelled rows, so only the folds can say how sure a blend should be."""
        if not isinstance(taught.knowledge_.model, BlendModel):
            return taught
        _, first = np.unique(self.fingerprints, return_index=True)
        temper = fitted_temper(logs[first], self.codes[first], np.ones(len(first)))
        fair = first[self.origins[first] == Origin.GIVEN]
        logs, knowledge = log_normalised(logs * tempering(logs, temper)[:, None])[fair], taught.knowledge_
        unsure = np.diff(self.words.indptr)[fair] == 0
        calibration = Calibration.of(logs, self.codes[fair], unsure, knowledge.counts, knowledge.fingerprints)
        return _tempered(taught, temper, calibration=calibration)


def _tempered(classifier: Classifier, temper: tuple[float, float], **changes: Any) -> Classifier:
    if isinstance(model := classifier.knowledge_.model, BlendModel):
        model = replace(model, mixture=model.mixture._replace(temper=temper), **changes)
        classifier.knowledge_ = replace(classifier.knowledge_, model=model)
    return classifier


def _sampled(batches: Iterable[Any], fields: set[str]) -> list[Any]:
    """The different documents with the smallest hashes, so that their order does not matter."""
    kept: dict[int, tuple[int, Any]] = {}
    highest, spent = 2**64 - 1, 0
    for chunk in (matched(chunk, fields) for batch in batches for chunk in chunks(batch)):
        shelf, keys = Shelf([chunk]), np.add.reduce([hashes(texts) for texts in chunk.values()])
        sizes = np.add.reduce([texts.lengths() for texts in chunk.values()])
        rows = np.flatnonzero((keys <= highest) & (sizes > 0))
        kept |= {int(keys[row]): (int(sizes[row]), shelf[row]) for row in rows.tolist()}
        spent += int(sizes[rows].sum())
        if len(kept) > 2 * MOST_DOCUMENTS or spent > 2 * MOST_BYTES:
            smaller = dict(_affordable(kept))
            highest = max(smaller) if len(smaller) < len(kept) else highest
            kept, spent = smaller, sum(size for size, _ in smaller.values())
    return [document for _, (_, document) in _affordable(kept)]


def _affordable(kept: dict[int, tuple[int, Any]]) -> Iterator[tuple[int, tuple[int, Any]]]:
    spent = 0
    for key in sorted(kept)[:MOST_DOCUMENTS]:
        yield key, kept[key]
        if (spent := spent + kept[key][0]) > MOST_BYTES:
            return
