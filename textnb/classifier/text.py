"""The text classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from textnb.classifier.base import BaseClassifier
from textnb.classifier.trained import Trained
from textnb.encoded import Encoder
from textnb.examples import Examples
from textnb.models.catalogue import BLENDS, text_model
from textnb.models.probability import Priors
from textnb.models.protocol import Model
from textnb.support.arrays import Flags
from textnb.text.documents import chunks
from textnb.text.encoder import TextEncoder
from textnb.text.features import Extractor
from textnb.text.fields import as_fields, matched
from textnb.text.tokenizer import Cut, Tokenizer, WordList
from textnb.text.vectorizer import Pruning

if TYPE_CHECKING:
    from sklearn.utils import Tags


class Classifier(BaseClassifier):
    """Learns labels from texts.

    Documents come in a list, an iterator, or a column of pandas, Polars or Arrow. For named fields, give dicts or
    a data frame.

    Parameters
    ----------
    model : "auto", "hybrid", "multinomial", "binarized", "bernoulli" or "complement"
    alpha : added to every count of a named event model; by default 1. `auto` and `hybrid` take none.
    priors : "uniform", or a share for each label; by default they are learnt
    ngrams : also count runs of up to this many words, at most 10
    pieces : also count pieces of words; `auto` and `hybrid` always count pieces of their own
    min_count : drop features that occur fewer times in all
    max_features : keep only so many of the most frequent features
    simplify : read Traditional Chinese as Simplified
    user_words : words to keep whole: a file or lines in the format of jieba's dictionaries
    stop_words : words to drop: a file, a list, "english" or "chinese"
    token_pattern : take the matches of this regular expression as the tokens
    tokenizer : your own function from a text to its tokens

    Examples
    --------
    >>> classifier = Classifier("multinomial").fit(["win cash", "win prize", "team lunch"], ["spam", "spam", "ham"])
    >>> classifier.predict(["Win!", "lunch?"]).tolist()
    ['spam', 'ham']
    """

    kind = "text"
    units = "document", "feature"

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

    def blank(self) -> Trained:
        extractor, blends = Extractor.from_options(self.get_params()), self.model in BLENDS
        if blends:
            extractor = replace(extractor, pieces=False, pairs=True, detailed=True)
        encoder = TextEncoder(extractor, Pruning(self.min_count, self.max_features), likeness=blends)
        return Trained(encoder, text_model(self.model, self.alpha, self.priors))

    def has_learnt(self, examples: Examples) -> Flags:
        """Marks the examples that were learnt with that label and weight."""
        trained = self._trained()
        assert isinstance(trained.encoder, TextEncoder)
        words_alone = TextEncoder(Extractor(trained.encoder.extractor.tokenizer))  # they make the fingerprint
        return replace(trained, encoder=words_alone).has_learnt(examples) > 0

    def parse(self, arguments: Sequence[str]) -> list[object]:
        """Each argument is a text, except that FIELD=TEXT arguments make one document."""
        fields, pairs = self._trained().memory.known.fields, [argument.partition("=") for argument in arguments]
        if len(fields) > 1 and all(equals and name in fields for name, equals, _ in pairs):
            return [{name: text for name, _, text in pairs}]
        return self.parse_lines(arguments)

    def parse_lines(self, lines: Sequence[str]) -> list[object]:
        fields = self._trained().memory.known.fields
        return [as_fields(line, fields) for line in lines]

    def reading(self, document: object) -> tuple[Tokenizer, dict[str, str]]:
        trained = self._trained()
        assert isinstance(trained.encoder, TextEncoder)
        fields = matched(next(chunks([document])), trained.memory.known.fields)
        return trained.encoder.extractor.tokenizer, {name: texts.decode()[0] for name, texts in fields.items()}

    @classmethod
    def _restored(cls, header: Mapping[str, Any], tokenizer: Cut | None) -> tuple[Encoder, Model, dict[str, Any]]:
        saved = header["settings"]
        pruning, blends = Pruning(saved["min_count"], saved["max_features"]), saved["model"] in BLENDS
        encoder = TextEncoder(Extractor.from_json(saved, tokenizer), pruning, blends)
        return encoder, text_model(saved["model"], saved["alpha"], saved["priors"]), {}

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        assert tags.classifier_tags
        tags.classifier_tags.multi_label = True
        return tags
