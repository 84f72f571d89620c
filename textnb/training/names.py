"""Learning with no labelled document, from what the labels' names mean to a teacher."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.classifier.trained import Trained
from textnb.errors import TextnbError
from textnb.examples import Examples, Origin, Targets
from textnb.files.atomic import StrPath
from textnb.labels import Labels, spelling_key
from textnb.support.arrays import Array
from textnb.support.frames import Documents
from textnb.text.documents import chunks
from textnb.text.rows import Rows
from textnb.text.vocabulary import Vocabulary
from textnb.training import expectation, pool, teacher
from textnb.training.pretrained import Embedder

_WEIGHT_OF_WORDS = 0.5  # of a name's own words in a document, beside the cosine of their vectors
_BETWEEN_WORDS = re.compile(r"[_./-]+|(?<=[a-z])(?=[A-Z])")


def taught_from_names(
    classifier: BaseClassifier,
    names: Sequence[str],
    unlabelled: Iterable[Documents],
    encoder: StrPath | Embedder,
    progress: pool.Progress,
) -> tuple[Trained, int]:
    """A model, and the number of documents that it learnt. It has no held-out scores, as no label is known."""
    blank, labels = pool.learnable_blank(classifier), _checked(names)
    documents, phrases = pool.sampled(unlabelled, ()), [in_words(name) for name in labels.names]
    # Each name is also a document of its label, so that its words count, and no label is left without one.
    first = documents[0]
    named = [dict.fromkeys(first, phrase) if isinstance(first, Mapping) else phrase for phrase in phrases]

    extractor, vocabulary, count = pool.word_extractor(classifier.get_params()), Vocabulary(), len(labels)
    rows = Rows.stack([found.rows for found in extractor.learn(chunks([*named, *documents]), vocabulary)])
    words = expectation.weighted(rows.matrix(len(vocabulary)), count)
    vectors = teacher.vectors_of([*phrases, *documents[: teacher.MOST_EMBEDDED]], encoder, progress)

    progress("learning the teacher's labels", 0)
    by_cosine = teacher.padded(_above_usual(vectors[count:] @ vectors[:count].T), len(documents))
    first_guess = by_cosine + _WEIGHT_OF_WORDS * _above_usual((words[count:] @ words[:count].T).toarray())
    marks, white = np.eye(count, dtype=np.float32), teacher.whitened(vectors[count:])
    # A name is unlike a document, so its vector has no part in its label's mean.
    gaussian = teacher.Gaussian(white[:0], marks[:0], white)
    posteriors = teacher.posteriors(expectation.multinomial(words[:count], marks, words[count:]), gaussian, first_guess)
    guessed = Examples(documents, labels.array[posteriors.argmax(axis=1)], posteriors.max(axis=1), Origin.MACHINE)
    trained = blank.imitating([guessed, Examples(named, labels.array, None, Origin.MACHINE)])
    return _humbled(trained, documents[: len(white)], by_cosine[: len(white)].argmax(axis=1)), len(documents)


def in_words(name: str) -> str:
    """A label's name as an encoder should read it.

    >>> in_words("card_arrival"), in_words("rec.sport.hockey"), in_words("LostCard")
    ('card arrival', 'rec sport hockey', 'Lost Card')
    """
    return _BETWEEN_WORDS.sub(" ", name).strip()


def _humbled(trained: Trained, documents: Sequence[object], second_opinion: Array) -> Trained:
    """A model is as sure of its teacher's mistakes as of the rest. Make it only as sure as the nearest name agrees."""
    targets, no_rows = Targets.of(trained.model.labels, second_opinion), np.zeros(0, np.int64)
    return replace(trained, model=trained.model.tempered(trained.log_probabilities(documents), targets, fair=no_rows))


def _above_usual(likeness: Array) -> Array:
    """Some names are like every document, so each label's mean is taken off."""
    return expectation.standardised(likeness - likeness.mean(axis=0))


def _checked(names: Sequence[str]) -> Labels:
    if isinstance(names, str) or len(names) < 2:
        raise TextnbError("give --label-names a list of two names or more")
    seen: dict[str, str] = {}
    for name in names:
        if not isinstance(name, str) or not any(character.isalpha() for character in name):
            raise TextnbError(f"the label name {name!r} has no word for the teacher to go by; name it by its meaning")
        if (key := spelling_key(name)) in seen:
            raise TextnbError(f"the label names {seen[key]!r} and {name!r} are the same; give each once")
        seen[key] = name
    return Labels(names)
