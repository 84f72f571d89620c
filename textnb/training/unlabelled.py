"""Learning from unlabelled documents too, where cross-validation shows that it helps."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.classifier.text import Classifier
from textnb.classifier.trained import Trained
from textnb.errors import TextnbError
from textnb.examples import Examples, Origin, Provenance, Targets
from textnb.models.folds import dealt, shuffled_families
from textnb.models.predictor import require_two_labels
from textnb.support.arrays import Array, Flags, Floats, Matrix
from textnb.support.frames import Column, Documents
from textnb.text.documents import Shelf, chunks
from textnb.text.features import TOKEN_OPTIONS, Extractor
from textnb.text.fields import matched
from textnb.text.hashing import hashes
from textnb.text.rows import Rows
from textnb.text.tokenizer import Tokenizer
from textnb.text.vocabulary import Vocabulary
from textnb.training import expectation

MOST_DOCUMENTS, MOST_BYTES = 50_000, 50_000_000
_FOLDS = 5
_STANDARD_ERRORS = 2.0  # by which the gain must show
_DOUBTFUL_SHARE = 0.3  # of the guessed labels, which are not learnt
_WEIGHT_IN_BLEND = 0.2  # of a guess; a named model needs it whole, to outweigh its smoothing


class UnlabelledResult(NamedTuple):
    """The accuracies are cross-validated on the labelled documents, but not on any that were picked for review."""

    used: bool
    unlabelled: int  # different documents that were tried
    accuracy_without: float
    accuracy_with: float

    def __str__(self) -> str:
        gain = f"{100 * (self.accuracy_with - self.accuracy_without):+.1f} points in cross-validation"
        if self.used:
            return f"learnt from {self.unlabelled:,} unlabelled documents: {gain}, to {self.accuracy_with:.1%} right"
        return f"turned down {self.unlabelled:,} unlabelled documents, as no gain is clear: {gain}"


def fit_with_unlabelled(
    classifier: BaseClassifier, documents: Documents, labels: Column, unlabelled: Documents
) -> UnlabelledResult:
    """Fit the classifier, on the unlabelled documents too if that clearly helps, and say whether it did.

    Parameters
    ----------
    classifier : a `Classifier` of any model but `hybrid`
    documents, labels : at least ten labelled documents, as for `fit`
    unlabelled : more documents, of which up to 50,000 or 50 MB are used
    """
    return fit_batches_with_unlabelled(classifier, [Examples(documents, labels)], [unlabelled])


def fit_batches_with_unlabelled(
    classifier: BaseClassifier, batches: Iterable[Examples], unlabelled: Iterable[Documents]
) -> UnlabelledResult:
    """`unlabelled` gives batches of documents, of which only a sample is held."""
    study = _Study.of(classifier, batches, unlabelled)
    targets, everyone = study.targets, np.ones(len(study.targets), np.bool_)
    plain = study.blank.trained(study.examples(everyone, judging=True))
    first_guess = study.first_guess(plain, everyone)
    without, with_them = study.cross_validated()
    right_without, right_with = (logs.argmax(axis=1) == targets.codes for logs in (without, with_them))

    # A gain on evenly labelled rows can be a loss on a lopsided corpus, so it must show at the corpus's shares too.
    guesses = np.bincount(first_guess.argmax(axis=1), minlength=len(targets.labels))
    gains = right_with.astype(float) - right_without
    used = _is_clear(gains) and _is_clear(gains * (guesses / np.bincount(targets.codes))[targets.codes])

    one_each = np.unique(study.families, return_index=True)[1]
    is_fair = targets.origins[one_each] == Origin.GIVEN
    chosen = plain
    if used:  # the guesses echo the labelled rows, so only the folds can say how sure the model should be
        taught = study.taught(first_guess, everyone)
        model = taught.model.tempered(with_them[one_each], targets[one_each], np.flatnonzero(is_fair))
        chosen = replace(taught, model=model)
    classifier.adopt(replace(chosen, provenance=study.provenance))
    judged = one_each[is_fair] if is_fair.any() else one_each
    accuracies = float(right_without[judged].mean()), float(right_with[judged].mean())
    return UnlabelledResult(used, len(study.unlabelled), *accuracies)


def _is_clear(gains: Floats) -> bool:
    return bool(gains.sum() > 0 and gains.sum() >= _STANDARD_ERRORS * np.sqrt(gains @ gains))


@dataclass(frozen=True, eq=False)
class _Study:
    blank: Trained
    guide: Trained  # `auto` with the same tokens, since few labels make a textbook model a poor guide
    documents: Array  # of strings or dicts, as is `unlabelled`
    targets: Targets
    families: Array
    provenance: Provenance
    unlabelled: Array
    words: Matrix  # of both, the labelled first

    @classmethod
    def of(cls, classifier: BaseClassifier, batches: Iterable[Examples], unlabelled: Iterable[Documents]) -> "_Study":
        blank, options = classifier.blank(), classifier.get_params()
        if blank.model.why_fixed:
            raise TextnbError(f"a {classifier.model} model cannot learn from unlabelled documents; use auto")
        documents, parts, provenance = list[object](), list[Targets](), Provenance()
        for batch in batches:
            shelf, provenance = Shelf(list(chunks(batch.documents))), provenance.joined(batch.provenance)
            parts.append(batch.targets())
            parts[-1].check_count(len(shelf))
            documents += shelf
        targets = Targets.joined(parts)
        require_two_labels(targets.labels)
        if not (others := _sampled(unlabelled, set(next(chunks(documents))))):
            raise TextnbError("there are no unlabelled documents")

        extractor, vocabulary = (
            Extractor(Tokenizer.from_options(**{it: options[it] for it in TOKEN_OPTIONS})),
            Vocabulary(),
        )
        own = list(extractor.learn(chunks(documents), vocabulary, likeness=True))
        families = shuffled_families(
            *map(np.concatenate, ([it.fingerprints for it in own], [it.likeness for it in own]))
        )
        if len(np.unique(families)) < 2 * _FOLDS:
            raise TextnbError(f"learning from unlabelled documents takes at least {2 * _FOLDS} different labelled ones")
        rows = Rows.stack([found.rows for found in (*own, *extractor.learn(chunks(others), vocabulary))])
        words = expectation.weighted(rows.matrix(len(vocabulary)), len(targets.labels))
        guide = Classifier(**options).set_params(model="auto", alpha=None).blank()
        return cls(
            blank, guide, np.array(documents, object), targets, families, provenance, np.array(others, object), words
        )

    def examples(self, rows: Flags, *, judging: bool = False) -> Iterator[Examples]:
        """Without `judging` no row counts as fair, which spares a blend the judging of itself."""
        for origin in Origin:
            if (at := rows & (self.targets.origins == origin)).any():
                labels = self.targets.labels.array[self.targets.codes[at]]
                yield Examples(self.documents[at], labels, None, origin if judging else max(origin, Origin.PICKED))

    def first_guess(self, plain: Trained, rows: Flags) -> Floats:
        guide = plain if plain.model.name == self.guide.model.name else self.guide.trained(self.examples(rows))
        return self.log_probabilities(guide, self.unlabelled)

    def taught(self, first_guess: Floats, rows: Flags) -> Trained:
        """A model of these labelled rows, and of the unlabelled ones that EM is surest of."""
        labelled, unlabelled = self.words[np.flatnonzero(rows)], self.words[len(rows) :]
        posteriors = expectation.posteriors(labelled, self.targets.codes[rows], unlabelled, first_guess)
        sureness = posteriors.max(axis=1)
        kept = sureness >= np.quantile(sureness, _DOUBTFUL_SHARE)
        guesses = self.targets.labels.array[posteriors.argmax(axis=1)[kept]]
        weights = sureness[kept] * (_WEIGHT_IN_BLEND if self.blank.model.name == "auto" else 1)
        guessed = Examples(self.unlabelled[kept], guesses, weights, Origin.MACHINE)
        return self.blank.trained([*self.examples(rows, judging=True), guessed])

    def log_probabilities(self, trained: Trained, documents: Array) -> Floats:
        """Over all the labels, though a fold may have held a label's only document."""
        labels, own = self.targets.labels, trained.model.labels
        logs = np.full((len(documents), len(labels)), -50.0)
        logs[:, labels.places_of(own)] = trained.log_probabilities(documents) if len(own) > 1 else 0
        return logs

    def cross_validated(self) -> Floats:
        """Each labelled row as judged without its fold: by the plain model, and by the taught one."""
        folds = dealt(self.families, self.targets.codes, _FOLDS)
        logs = np.empty((2, len(self.targets), len(self.targets.labels)))
        for inside in (folds == fold for fold in range(_FOLDS)):
            plain = self.blank.trained(self.examples(~inside))
            taught = self.taught(self.first_guess(plain, ~inside), ~inside)
            logs[:, inside] = [self.log_probabilities(model, self.documents[inside]) for model in (plain, taught)]
        return logs


def _sampled(batches: Iterable[Documents], fields: Collection[str]) -> list[object]:
    """The different documents with the smallest hashes, so that their order does not matter."""
    kept: dict[int, tuple[int, object]] = {}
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


def _affordable(kept: dict[int, tuple[int, object]]) -> Iterator[tuple[int, tuple[int, object]]]:
    spent = 0
    for key in sorted(kept)[:MOST_DOCUMENTS]:
        yield key, kept[key]
        if (spent := spent + kept[key][0]) > MOST_BYTES:
            return
