"""Labelled and unlabelled documents in memory, and the models that can be made of them, with or without a fold."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.classifier.text import Classifier
from textnb.classifier.trained import Trained
from textnb.errors import TextnbError
from textnb.examples import Examples, Origin, Provenance, Targets
from textnb.files.atomic import StrPath
from textnb.models.folds import dealt, shuffled_families
from textnb.models.predictor import require_two_labels
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.support.frames import Documents
from textnb.text.documents import Shelf, chunks
from textnb.text.rows import Rows
from textnb.text.vocabulary import Vocabulary
from textnb.training import expectation, pool, teacher
from textnb.training.pretrained import Embedder

# Who labels the unlabelled documents: nobody, EM on their words, or EM on their words and their vectors.
Method: TypeAlias = Literal["plain", "words", "teacher"]

SEVERAL_LABELS = "learning from unlabelled documents takes one label a document; leave out --unlabelled"
_FOLDS = 5
_DOUBTFUL_SHARE = 0.3  # of the guesses from words alone, which are not learnt
# The weight of a guess. A named model needs it whole, to outweigh its smoothing.
_WEIGHT_IN_BLEND = {"words": 0.2, "teacher": 0.5}


@dataclass(frozen=True, eq=False)
class Study:
    blank: Trained
    guide: Trained  # `auto` with the same tokens, since few labels make a textbook model a poor guide
    documents: Array  # of strings or dicts, as is `unlabelled`
    targets: Targets
    families: Array
    provenance: Provenance
    unlabelled: Array
    is_new: Flags  # for each of `unlabelled`: it is not among the labelled
    words: Matrix  # of both, the labelled first
    embedded: Array | None = None  # the labelled rows that have vectors
    vectors: Array | None = None  # whitened: of those rows, and then of the first unlabelled ones

    @classmethod
    def of(cls, classifier: BaseClassifier, batches: Iterable[Examples], unlabelled: Iterable[Documents]) -> Self:
        blank, options = pool.learnable_blank(classifier), classifier.get_params()
        documents, parts, provenance = list[object](), list[Targets](), Provenance()
        for batch in batches:
            shelf, provenance = Shelf(list(chunks(batch.documents))), provenance.joined(batch.provenance)
            parts.append(batch.targets())
            parts[-1].check_count(len(shelf))
            documents += shelf
        targets = Targets.joined(parts)
        if targets.multi_label:
            raise TextnbError(SEVERAL_LABELS)
        require_two_labels(targets.labels)
        others = pool.sampled(unlabelled, set(next(chunks(documents))))

        extractor, vocabulary = pool.word_extractor(options), Vocabulary()
        own = list(extractor.learn(chunks(documents), vocabulary, likeness=True))
        fingerprints = np.concatenate([found.fingerprints for found in own])
        families = shuffled_families(fingerprints, np.concatenate([found.likeness for found in own]))
        if len(np.unique(families)) < 2 * _FOLDS:
            raise TextnbError(f"learning from unlabelled documents takes at least {2 * _FOLDS} different labelled ones")
        theirs = list(extractor.learn(chunks(others), vocabulary))
        rows = Rows.stack([found.rows for found in (*own, *theirs)])
        return cls(
            blank=blank,
            guide=Classifier(**options).set_params(model="auto", alpha=None).blank(),
            documents=np.array(documents, object),
            targets=targets,
            families=families,
            provenance=provenance,
            unlabelled=np.array(others, object),
            is_new=~np.isin(np.concatenate([found.fingerprints for found in theirs]), fingerprints),
            words=expectation.weighted(rows.matrix(len(vocabulary)), len(targets.labels)),
        )

    def with_teacher(self, encoder: StrPath | Embedder, progress: pool.Progress) -> Self:
        embedded = np.argsort(self.families, kind="stable")[: teacher.MOST_EMBEDDED]
        documents = [*self.documents[embedded], *self.unlabelled[: teacher.MOST_EMBEDDED]]
        vectors = teacher.whitened(teacher.vectors_of(documents, encoder, progress))
        return replace(self, embedded=embedded, vectors=vectors)

    def examples(self, rows: Flags, *, judging: bool = False) -> Iterator[Examples]:
        """Without `judging` no row counts as fair, which spares a blend the judging of itself."""
        for origin in Origin:
            if (at := rows & (self.targets.origins == origin)).any():
                labels = self.targets.labels.array[self.targets.codes[at]]
                yield Examples(self.documents[at], labels, None, origin if judging else max(origin, Origin.PICKED))

    def first_guess(self, plain: Trained, rows: Flags) -> Array:
        """Standardised scores of the unlabelled documents. `plain` is the model of these labelled rows alone."""
        guide = plain if plain.model.name == self.guide.model.name else self.guide.trained(self.examples(rows))
        logs = self._log_probabilities(guide, self.unlabelled)
        return expectation.standardised(np.maximum(logs, -50).astype(np.float32))

    def taught(self, method: Method, first_guess: Array, rows: Flags) -> Trained:
        """A model of these labelled rows, and of the unlabelled ones as the method labels them."""
        marks = self.targets.matrix.toarray().astype(np.float32) * rows[:, None]
        by_words = expectation.multinomial(self.words[np.flatnonzero(rows)], marks[rows], self.words[len(rows) :])
        kept = self.is_new
        if method == "teacher":
            assert self.embedded is not None and self.vectors is not None
            labelled, unlabelled = np.split(self.vectors, [len(self.embedded)])
            gaussian = teacher.Gaussian(labelled, marks[self.embedded], unlabelled)
            by_labelled_alone = gaussian.scores(np.zeros_like(first_guess))
            posteriors = teacher.posteriors(by_words, gaussian, first_guess + by_labelled_alone)
            sureness = posteriors.max(axis=1)
        else:
            posteriors = expectation.posteriors(by_words, first_guess)
            sureness = posteriors.max(axis=1)
            kept = kept & (sureness >= np.quantile(sureness, _DOUBTFUL_SHARE))
        guesses = self.targets.labels.array[posteriors.argmax(axis=1)[kept]]
        weights = sureness[kept] * (_WEIGHT_IN_BLEND[method] if self.blank.model.name == "auto" else 1)
        guessed = Examples(self.unlabelled[kept], guesses, weights, Origin.MACHINE)
        return self.blank.trained([*self.examples(rows, judging=True), guessed])

    def cross_validated(self, progress: pool.Progress) -> dict[Method, Floats]:
        """For each method, the log probabilities of each labelled row. No step of the method saw the row's label."""
        methods: list[Method] = ["words"] if self.vectors is None else ["words", "teacher"]
        folds, shape = dealt(self.families, self.targets.codes, _FOLDS), self.targets.matrix.shape
        logs = {method: np.empty(shape) for method in methods}
        logs["plain"] = np.empty(shape)
        for fold in range(_FOLDS):
            progress("cross-validating", fold / _FOLDS)
            inside = folds == fold
            plain = self.blank.trained(self.examples(~inside))
            logs["plain"][inside] = self._log_probabilities(plain, self.documents[inside])
            first_guess = self.first_guess(plain, ~inside)
            for method in methods:
                taught = self.taught(method, first_guess, ~inside)
                logs[method][inside] = self._log_probabilities(taught, self.documents[inside])
        return logs

    def _log_probabilities(self, trained: Trained, documents: Array) -> Floats:
        """Over all the labels, though a fold may have held a label's only document."""
        labels, own = self.targets.labels, trained.model.labels
        logs = np.full((len(documents), len(labels)), -50.0)
        logs[:, labels.places_of(own)] = trained.log_probabilities(documents) if len(own) > 1 else 0
        return logs
