"""Labels for unlabelled documents from their vectors and their words together.

The vectors get a Gaussian event model: a mean for each label, and one covariance. That covariance is of all the
vectors, so it needs no labels, and whitening them once takes it out of every later sum.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from textnb.errors import TextnbError
from textnb.files.atomic import StrPath
from textnb.support.arrays import Array, Floats
from textnb.training import pretrained
from textnb.training.expectation import ROUNDS, UNLABELLED_WEIGHT, softened, standardised
from textnb.training.pool import Progress
from textnb.training.pretrained import Embedder

MOST_EMBEDDED = 10_000  # of the unlabelled documents, and of the labelled
MOST_CHARACTERS = 2_000  # of each, which is more than most encoders read
_AT_ONCE = 256
_SHRINKAGE = 0.8  # of the covariance, towards the identity
_LEAN = 0.5  # on the first guess


def chosen_encoder(teacher: bool, encoder: StrPath | Embedder | None) -> StrPath | Embedder | None:
    """What the two options ask for, or None for no teacher."""
    if not isinstance(teacher, bool):
        raise TextnbError("teacher is True or False; give a name, a folder or a function as encoder")
    if not teacher:
        if encoder is not None:
            raise TextnbError("the option --encoder chooses the teacher, so it takes --teacher too")
        return None
    return pretrained.DEFAULT if encoder is None else encoder


def vectors_of(documents: Sequence[object], encoder: StrPath | Embedder, progress: Progress) -> Array:
    """A row of length 1 for each document."""
    progress("loading the encoder", 0)
    embedder = encoder if callable(encoder) else pretrained.load_embedder(encoder)
    parts: list[Array] = []
    for start in range(0, len(documents), _AT_ONCE):
        progress(f"encoding {len(documents):,} documents", start / len(documents))
        texts = [_opening(document) for document in documents[start : start + _AT_ONCE]]
        parts.append(_checked(embedder(texts), len(texts), parts[0].shape[1] if parts else None))
    return _of_length_1(np.concatenate(parts))


def whitened(vectors: Array) -> Array:
    """Centred, of length 1, and in axes where the shrunk covariance is the identity."""
    coordinates, spreads, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    variances = (1 - _SHRINKAGE) * spreads**2 + _SHRINKAGE * (spreads @ spreads) / vectors.shape[1]
    return _of_length_1(coordinates * spreads / np.sqrt(variances + 1e-9))


@dataclass(frozen=True, eq=False)
class Gaussian:
    """The vectors are `whitened`. Unlabelled documents beyond those that have one score 0 for every label."""

    labelled: Array
    marks: Array  # the labelled documents by labels
    unlabelled: Array

    def scores(self, posteriors: Array) -> Array:
        """A round of EM: from the unlabelled documents' posteriors to their scores."""
        guessed = UNLABELLED_WEIGHT * posteriors[: len(self.unlabelled)]
        sizes = self.marks.sum(axis=0) + guessed.sum(axis=0) + 1e-6
        means = (self.marks.T @ self.labelled + guessed.T @ self.unlabelled) / sizes[:, None]
        # The mean of a few vectors is too long, which would count against a small label. So its squared length
        # is estimated from the products of different vectors alone.
        own_products = (self.marks.sum(axis=0) + (guessed**2).sum(axis=0)) / sizes**2
        squared_lengths = ((means**2).sum(axis=1) - own_products) / np.maximum(1 - own_products, 0.5)
        return padded(standardised(self.unlabelled @ means.T - squared_lengths / 2), len(posteriors))


def posteriors(by_words: Callable[[Array], Array], gaussian: Gaussian, first_guess: Array) -> Floats:
    """EM with both models, which also estimates the labels' shares, as a few labelled rows do not show those."""
    found = softened(first_guess)
    for _ in range(ROUNDS):
        scores = by_words(found) + gaussian.scores(found) + _LEAN * first_guess
        found = softened(scores, np.log(found.sum(axis=0) + 1))
    return found.astype(np.float64)


def padded(scores: Array, rows: int) -> Array:
    return np.pad(scores, ((0, rows - len(scores)), (0, 0)))


def _opening(document: object) -> str:
    texts = document.values() if isinstance(document, Mapping) else [document]
    return "\n".join(str(text)[:MOST_CHARACTERS] for text in texts if text)[:MOST_CHARACTERS]


def _checked(given: object, count: int, width: int | None) -> Array:
    rule = "the encoder must give a row of finite numbers for each text, all of one length"
    try:
        vectors = np.asarray(given, np.float32)
    except (TypeError, ValueError) as error:
        raise TextnbError(f"{rule}; it gave a {type(given).__name__} that is not such rows") from error
    if vectors.ndim != 2 or not vectors.size or vectors.shape != (count, width or vectors.shape[1]):
        raise TextnbError(f"{rule}; for {count} texts it gave the shape {vectors.shape}")
    if not np.isfinite(vectors).all():
        raise TextnbError(f"{rule}; it gave NaN or infinity")
    return vectors


def _of_length_1(vectors: Array) -> Array:
    scaled: Array = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
    return scaled
