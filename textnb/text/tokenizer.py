"""Texts to tokens, under the user's settings."""

import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import regex

from textnb.errors import TextnbError, import_extra
from textnb.support.arrays import Array, bounds_of
from textnb.text.characters import normalise
from textnb.text.folding import fold
from textnb.text.lexicon import load_lexicon
from textnb.text.phrases import phrase_trie, split_at_phrases
from textnb.text.scanner import Tokens, scan
from textnb.text.stop_words import STOP_WORDS
from textnb.text.strings import Strings
from textnb.text.table import UNKNOWN, StringTable
from textnb.text.user_words import UserWord, parse_user_words

Cut: TypeAlias = Callable[[str], Iterable[str]]
WordList: TypeAlias = str | os.PathLike[str] | Iterable[str] | None


@dataclass(frozen=True)
class Tokenizer:
    """Every setting that tokenizing needs, with word lists read and folded. Equal ones give equal tokens."""

    simplify: bool = False
    user_words: tuple[UserWord, ...] = ()
    stop_words: tuple[str, ...] = ()
    token_pattern: str | None = None
    function: Cut | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(word, str) for word in self.stop_words):
            raise TextnbError("the stop words must be strings")
        if self.token_pattern is not None:
            try:
                regex.compile(self.token_pattern)
            except (regex.error, TypeError) as error:
                raise TextnbError(f"the token pattern is not a regular expression: {error}") from None

    @classmethod
    def from_options(
        cls,
        *,
        simplify: bool = False,
        user_words: WordList = None,
        stop_words: WordList = None,
        token_pattern: str | None = None,
        tokenizer: Cut | None = None,
    ) -> "Tokenizer":
        """Check the options as a user gives them. A word list is a file or an iterable of lines."""
        if sum(option is not None for option in (user_words, token_pattern, tokenizer)) > 1:
            raise TextnbError("user words, a token pattern and a tokenizer each decide the cuts; give only one")
        bare = cls(bool(simplify), token_pattern=token_pattern, function=tokenizer)
        stop_words = STOP_WORDS.get(stop_words, stop_words) if isinstance(stop_words, str) else stop_words
        stops = {bare._prepare(word.strip()) for word in _lines(stop_words)} - {""}
        source = str(user_words) if isinstance(user_words, str | os.PathLike) else "user_words"
        own = parse_user_words(_lines(user_words), source, bare._prepare)
        return replace(bare, user_words=own, stop_words=tuple(sorted(stops)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self.simplify, self.user_words, self.stop_words, self.token_pattern, self.function)

    def cut(self, texts: Strings) -> Tokens:
        if self.function is None:
            texts = fold(texts)
        if self.simplify:
            texts = Strings.encode(list(map(_simplified, texts.decode())))
        if self.function or self.token_pattern is not None:
            tokens = _cut_each(texts, self.function or self._matches)
        elif self._phrases is not None:
            stretches = split_at_phrases(texts, self._phrases)
            tokens = scan(stretches.strings, stretches.is_phrase, lambda: self._lexicon)
            tokens = Tokens(tokens.strings, tokens.bounds[stretches.first])
        else:
            tokens = scan(texts, np.zeros(texts.size, np.bool_), lambda: self._lexicon)
        if self.stop_words:
            kept = np.flatnonzero(self._stops.find(tokens.strings) == UNKNOWN)
            return Tokens(tokens.strings.take(kept), np.searchsorted(kept, tokens.bounds))
        return tokens

    def _prepare(self, word: str) -> str:
        """A listed word as it would stand in a text that is about to be cut."""
        word = word if self.function else normalise(word)
        return _simplified(word) if self.simplify else word

    def _matches(self, text: str) -> list[str]:
        return [found[0] for found in self._pattern.finditer(text)]

    @functools.cached_property
    def _pattern(self) -> Any:
        return regex.compile(self.token_pattern, regex.IGNORECASE)  # texts are case-folded before they meet it

    @functools.cached_property
    def _lexicon(self) -> Any:
        return load_lexicon([entry for entry in self.user_words if entry.is_chinese])

    @functools.cached_property
    def _phrases(self) -> Array | None:
        phrases = [entry.word for entry in self.user_words if not entry.is_chinese]
        return phrase_trie(phrases) if phrases else None

    @functools.cached_property
    def _stops(self) -> StringTable:
        return StringTable.of(Strings.encode(self.stop_words))


def tokenize(text: str, **options: Any) -> list[str]:
    """The tokens of one text. The options are those of `Vectorizer` that concern tokens.

    >>> tokenize("Win ＣＡＳＨ! 猫吃鱼")
    ['win', 'cash', '!', '猫', '吃', '鱼']
    """
    if not isinstance(text, str):
        raise TextnbError(f"tokenize takes one string, not {type(text).__name__}")
    return Tokenizer.from_options(**options).cut(Strings.encode([text])).strings.decode()


def _lines(words: WordList) -> Iterable[str]:
    if not isinstance(words, str | os.PathLike):
        return () if words is None else words
    try:
        return Path(words).read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise TextnbError(f"{words}: a word list must be UTF-8; save it in that encoding") from None


def _cut_each(texts: Strings, cut_text: Cut) -> Tokens:
    rows = []
    for text in texts.decode():
        tokens = cut_text(text)
        row = None if isinstance(tokens, str) else [token for token in tokens if token != ""]
        if row is None or not set(map(type, row)) <= {str, np.str_}:
            raise TextnbError("a tokenizer must return a list of strings")
        rows.append(row)
    return Tokens(Strings.encode(list(chain.from_iterable(rows))), bounds_of(list(map(len, rows))))


@functools.cache
def _converter() -> Any:
    return import_extra("opencc", "simplify").OpenCC("t2s")


def _simplified(text: str) -> str:
    if text.isascii():
        return text
    return str(_converter().convert(regex.sub(r"[\ud800-\udfff]", " ", text)))  # OpenCC takes only valid UTF-8
