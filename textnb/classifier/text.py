"""The text classifier."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from textnb.classifier import blending, explanation
from textnb.classifier.knowledge import Knowledge
from textnb.classifier.learner import Batches, Learner
from textnb.classifier.predictions import Predictions
from textnb.models.base import require_two_labels
from textnb.models.blend.model import BlendModel
from textnb.models.probability import Priors
from textnb.support.arrays import Array, Floats, Matrix
from textnb.support.threads import in_order
from textnb.text.documents import PLAIN, Chunk, chunks
from textnb.text.strings import Strings
from textnb.text.tokenizer import Cut, WordList

if TYPE_CHECKING:
    from textnb.classifier.working import Working

Result = TypeVar("Result")


class Classifier(Learner[Knowledge]):
    """Learns labels from documents. docs/models.md and docs/text.md have the options.

    Documents come in a list, an iterator, or a column of pandas, Polars or Arrow. For named fields, give dicts or
    a data frame. Any number of threads may use one classifier.

    >>> classifier = Classifier("multinomial").fit(["win cash", "win prize", "team lunch"], ["spam", "spam", "ham"])
    >>> classifier.predict(["Win!", "lunch?"]).tolist()
    ['spam', 'ham']
    """

    kind = "text"

    def __init__(
        self,
        model: str = "auto",
        *,
        alpha: float | None = None,
        priors: Priors = None,
        ngrams: int = 1,
        pieces: bool = False,
        min_count: int = 1,
        max_features: int | None = None,
        simplify: bool = False,
        user_words: WordList = None,
        stop_words: WordList = None,
        token_pattern: str | None = None,
        tokenizer: Cut | None = None,
    ) -> None:
        self.model = model
        self.alpha = alpha
        self.priors = priors
        self.ngrams = ngrams
        self.pieces = pieces
        self.min_count = min_count
        self.max_features = max_features
        self.simplify = simplify
        self.user_words = user_words
        self.stop_words = stop_words
        self.token_pattern = token_pattern
        self.tokenizer = tokenizer

    def calibrate(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the blend of `auto` or `hybrid` again, without learning these documents.

        They may be new, or learnt already: then give them the labels and the weights that they were learnt with.
        """
        return self.calibrate_batches([(X, y, sample_weight)])

    def calibrate_batches(self, batches: Batches) -> Self:
        with self._updating():
            self.knowledge_ = self._knowledge().calibrated(batches)
        return self

    def summary(self) -> dict[str, Any]:
        """Plain facts about the blend, such as its held-out accuracy and whether it is stale; none for other models."""
        knowledge = self._knowledge()
        model = knowledge.model
        return blending.facts(model, knowledge.fingerprints) if isinstance(model, BlendModel) else {}

    def predict(self, X: Any) -> Array:
        return self.classify(X).predicted

    def predict_log_proba(self, X: Any) -> Floats:
        knowledge = self._knowledge()
        model = knowledge.model
        return np.concatenate(list(_each(knowledge, X, lambda _, matrix: model.posterior(model.scores(matrix)))))

    def classify(self, X: Any, *, probabilities: bool = False, words: int = 0) -> Predictions:
        """The best label with its confidence; on request all probabilities, or that many deciding words."""
        knowledge = self._knowledge()
        model, classes = knowledge.model, knowledge.counts.labels.array

        def decide(chunk: Chunk, matrix: Matrix) -> Predictions:
            scores = model.scores(matrix)
            logs, unsure = model.posterior(scores), explanation.unsure(knowledge, matrix, scores)
            found = Predictions.of(classes, logs, unsure, probabilities=probabilities)
            if words:
                return found._replace(words=explanation.deciding_words(knowledge, chunk, matrix, logs, words))
            return found

        return Predictions.join(list(_each(knowledge, X, decide)))

    def explain(self, document: Any, *, label: Any = None, against: Any = None) -> explanation.Explanation:
        """The terms that sum to the log odds of `label` (the best) against another (the next best)."""
        return explanation.explain(self._knowledge(), next(chunks([document])), label, against)

    def telling_words(self, most: int = 10) -> dict[str, list[str]]:
        """For each label's name, the words that most set it apart."""
        return explanation.telling_words(self._knowledge(), most)

    def steps(self, document: Any, *, most: int = 20) -> "Working":
        """Bayes' rule for a document, worked step by step. The words past the `most` telling share one step."""
        from textnb.classifier.text_working import text_working

        return text_working(self._knowledge(), next(chunks([document])), self.explain(document).unknown, most)

    @classmethod
    def from_saved(cls, header: Mapping[str, Any], arrays: Mapping[str, Array], tokenizer: Cut | None) -> Self:
        knowledge = Knowledge.from_saved(header, arrays, tokenizer)
        settings, classifier = knowledge.settings(), cls(tokenizer=tokenizer)
        user_words = knowledge.extractor.tokenizer.user_words
        settings["user_words"] = [entry.line() for entry in user_words] or None
        settings["stop_words"] = list(settings["stop_words"]) or None
        classifier.set_params(**{name: settings[name] for name in settings.keys() & cls._defaults().keys()})
        classifier.knowledge_, classifier.columns = knowledge, dict(header["columns"])
        return classifier

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _blank(self) -> Knowledge:
        return Knowledge.blank(self.get_params())


def _each(knowledge: Knowledge, documents: Any, work: Callable[[Chunk, Matrix], Result]) -> Iterator[Result]:
    """The work on each chunk and its matrix, on threads; on an empty one if there are no documents."""
    require_two_labels(knowledge.counts.labels)
    stream, empty = chunks(documents), {PLAIN: Strings.encode([])}
    return in_order(lambda chunk: work(chunk, knowledge.matrix(chunk)), chain([next(stream, empty)], stream))
